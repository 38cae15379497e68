"""Our games as `pyspiel.Game`s."""

import json
import math
import random
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, ClassVar
from urllib.parse import quote, unquote

import numpy as np
import pyspiel

from ludotheque.adapters.observations import ObservationFormat
from ludotheque.adapters.openspiel.state import (
    MAX_ACTIONS,
    MOST_OUTCOMES,
    Observer,
    Recall,
    SpielNode,
    SpielState,
    node_at,
    root_of,
)
from ludotheque.agents.base import Agent
from ludotheque.agents.live_games import History, LiveGames
from ludotheque.agents.openspiel import openspiel_agent
from ludotheque.agents.perfect import TreeHistory
from ludotheque.core.batch import check_state
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.support.errors import InputError, shorten

_SEEDS_TRIED = 32  # to learn when a game pays
_Type = pyspiel.GameType
# The options are quoted JSON, since OpenSpiel's text for a game cannot hold a comma.
_PARAMETERS = {"options": "", "planes": False}


def _pays_before_the_end(game: Game[Any]) -> bool:
    """OpenSpiel's searches refuse such a game, so one that pays only at its end must not say so."""
    if not game.type.has_payoffs:
        return game.type.has_shaping
    for seed in range(_SEEDS_TRIED):
        state, chooser = game.initial_state(seed), random.Random(seed)
        for _ in range(MAX_ACTIONS):
            if state.is_over:
                break
            if any(state.returns()):
                return True
            state.apply(chooser.choice(state.legal_actions()))
    return False


def _is_zero_sum(game: Game[Any]) -> bool:
    return game.type.is_zero_sum and not game.type.has_shaping


def _game_type(game: Game[Any], is_random: bool) -> Any:
    chance = _Type.ChanceMode.EXPLICIT_STOCHASTIC if is_random else _Type.ChanceMode.DETERMINISTIC
    information = _Type.Information.PERFECT_INFORMATION
    if game.type.has_secrets:
        information = _Type.Information.IMPERFECT_INFORMATION
    pays_early = _pays_before_the_end(game)
    return _Type(
        short_name=re.sub(r"\W", "_", f"ludotheque_{game.name}_v{game.version}"),
        long_name=game.env_id(),
        dynamics=_Type.Dynamics.SEQUENTIAL,
        chance_mode=chance,
        information=information,
        utility=_Type.Utility.ZERO_SUM if _is_zero_sum(game) else _Type.Utility.GENERAL_SUM,
        reward_model=_Type.RewardModel.REWARDS if pays_early else _Type.RewardModel.TERMINAL,
        max_num_players=game.players,
        min_num_players=game.players,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_PARAMETERS,
    )


def _game_info(game: Game[Any], is_random: bool) -> Any:
    kind = game.type  # OpenSpiel's returns include the shaping, for which no bounds are known
    return pyspiel.GameInfo(
        num_distinct_actions=game.num_actions,
        max_chance_outcomes=MOST_OUTCOMES if is_random else 0,
        num_players=game.players,
        min_utility=-math.inf if kind.has_shaping else kind.min_return,
        max_utility=math.inf if kind.has_shaping else kind.max_return,
        utility_sum=0.0 if _is_zero_sum(game) else None,
        max_game_length=MAX_ACTIONS,
    )


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    """One of our games, which is its `game`, made from OpenSpiel's `parameters`."""

    kind: ClassVar[type[Game[Any]]]

    def __init__(self, parameters: dict[str, Any] | None = None) -> None:
        given: dict[str, Any] = {**_PARAMETERS, **(parameters or {})}
        self.game = game = self.kind(**json.loads(unquote(given["options"]) or "{}"))
        self._planes = given["planes"]
        self._form = ObservationFormat(game, "float32", self._planes)
        self.root = root_of(game)
        is_random = self.root.is_dealing or game.type.has_chance
        changed = {name: value for name, value in given.items() if value}
        super().__init__(_game_type(game, is_random), _game_info(game, is_random), changed)

    def __reduce__(self) -> tuple[Any, ...]:
        return spiel_game, (self.game, self._planes)

    def new_initial_state(self, position: State | str | None = None) -> SpielState:
        """The start of a game; or a `position`, one of our states or its text, with no history."""
        if position is None:
            return SpielState(self, self.root)
        state = self.game.parse(position) if isinstance(position, str) else position
        check_state(self.game, state)
        return SpielState(self, node_at(self.root, state.clone()))

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Observer:
        """What OpenSpiel observes states with, for its `iig_obs_type`. There are no `params`."""
        if params:
            raise InputError(f"the observer takes no parameters, not {shorten(params)}")
        if iig_obs_type is None:
            return Observer(self._form)
        is_a_players = iig_obs_type.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        if self.game.type.has_secrets and not (is_a_players and iig_obs_type.public_info):
            raise InputError(f"{self.game.name} can only be observed as one of its players sees it")
        if iig_obs_type.perfect_recall:
            return Recall(self._form, self.game.type.has_secrets)
        return Observer(self._form)

    def agent(self, bot: Any, name: str | None = None) -> Agent:
        """An OpenSpiel `bot` or policy, or a list with a bot for each seat, as our agent.

        Reports call it by this `name`. One bot plays many games at once, so it must rely only on
        the state that `step` is given. A policy's actions are drawn with its probabilities.
        """
        return openspiel_agent(bot, self.game, name, self, self._state_for)

    def _state_for(self, games: LiveGames, row: int, seed: int) -> SpielState:
        """The game in `row`, with its past if that is known. What is hidden comes from `seed`."""
        position, state = games.state(row), None
        if games.histories is not None:
            state = self._followed(games.histories[row], games.slot(row)).clone()
        if state is None or not np.array_equal(state.node.state.observe(), position.observe()):
            state = SpielState(self, node_at(self.root, position))
        if self.game.type.has_chance_or_secrets:
            return SpielState(self, state.node.resampled(position.current_player, seed))
        return state

    def _followed(self, history: History, slot: dict[object, Any]) -> SpielState:
        """The state after a `history`. Its `slot` keeps how far the game has been followed."""
        root = self.root
        if root.memories and isinstance(history, TreeHistory):
            node = _with_draws(root, draws := iter(history.draws))
            for action in history.actions:
                node = _with_draws(node.after_action(action), draws)
            return SpielState(self, node)
        state: SpielState
        followed, state = slot.get(id(self), (None, None))
        if followed is not history:
            state = SpielState(self, node_at(root, history.start()))
        for action in history.actions[state.node.actions :]:
            if root.memories:  # the game's own dice have decided, so there is no chance node
                after = state.node.state.clone()
                after.apply(action)
                state.node = state.node.arrived(after, action)
            else:
                state.apply_action(action)
        slot[id(self)] = history, state
        return state


def _with_draws(node: SpielNode, draws: Iterator[int]) -> SpielNode:
    while node.draw:
        node = node.answered(node.draw.action, (*node.draw.answers, next(draws)))
    return node


@cache
def _class_for(kind: Any) -> Any:
    """OpenSpiel keeps a game's maker until after Python has shut down. Only a class survives so."""
    return type(f"Spiel{kind.__name__}", (SpielGame,), {"kind": kind})


def spiel_game(game: Game[Any], planes: bool) -> SpielGame:
    """`game` for OpenSpiel, with or without `planes`. `pyspiel.load_game` then knows it too."""
    maker, changed = _class_for(type(game)), game.changed_options()
    options = quote(json.dumps(changed, separators=(",", ":")), safe="") if changed else ""
    made: SpielGame = maker({"options": options, "planes": planes})
    pyspiel.register_game(made.get_type(), maker)
    return made
