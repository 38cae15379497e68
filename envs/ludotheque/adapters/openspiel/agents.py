"""OpenSpiel's bots and policies as our agents."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyspiel

from ludotheque.adapters.openspiel.state import Node, SpielState, node_at
from ludotheque.agents.base import BuiltInAgent, HandedState
from ludotheque.agents.live_games import History, LiveGames, only_row
from ludotheque.attacks.strategies import TreeHistory
from ludotheque.core.chance import fractions, weighted_choice
from ludotheque.core.state import State, checked_action
from ludotheque.jit.compiler import Floats, FloatTable, Ints
from ludotheque.support.errors import InputError, shorten


def _with_draws(node: Node, draws: Iterator[int]) -> Node:
    while node.draw:
        node = node.answered(node.draw.action, (*node.draw.answers, next(draws)))
    return node


class _SpielAgent(BuiltInAgent):
    """An agent that follows each of its games in `spiel`, the same game as OpenSpiel has it."""

    def __init__(self, spiel: Any, name: str) -> None:
        super().__init__(spiel.game, name)
        self._spiel = spiel

    @property
    def reads_history(self) -> bool:
        return True

    def act(self, state: State) -> int:
        """As `Agent.act`. A state that another agent was handed brings its past with it."""
        if not isinstance(state, HandedState):
            return int(super().act(state))
        games = LiveGames.of(state, self._rngs_outside_matches, state.context.history)
        self.write_actions(games, only_row(), action := only_row())
        return int(action[0])

    def _followed(self, history: History, slot: dict[object, Any]) -> SpielState:
        """The state after a `history`. Its `slot` keeps how far the game has been followed."""
        root = self._spiel.root
        if root.memories and isinstance(history, TreeHistory):
            node = _with_draws(root, draws := iter(history.draws))
            for action in history.actions:
                node = _with_draws(node.after_action(action), draws)
            return SpielState(self._spiel, node)
        state: SpielState
        followed, state = slot.get(self, (None, None))
        if followed is not history:
            state = SpielState(self._spiel, node_at(root, history.start()))
        for action in history.actions[state.node.actions :]:
            if root.memories:  # the game's own dice have decided, so there is no chance node
                after = state.node.state.clone()
                after.apply(action)
                state.node = state.node.arrived(after, action)
            else:
                state.apply_action(action)
        slot[self] = history, state
        return state

    def _state_for(self, games: LiveGames, row: int) -> SpielState:
        """The game in `row` with its past, if that is known, and without its hidden information."""
        position, state = games.state(row), None
        mover = position.current_player
        if games.histories is not None:
            state = self._followed(games.histories[row], games.slot(row)).clone()
        if state is None or not np.array_equal(state.node.state.observe(), position.observe()):
            state = SpielState(self._spiel, node_at(self._spiel.root, position))
        if self.game.type.has_chance_or_secrets:
            seed = int(fractions(games.rngs, np.array([row]))[0] * 2**32)
            state.node = state.node.resampled(mover, seed)
        return state


class _SeatAsked(Exception):
    """Carries the seat whose legal actions a bot has asked for."""


class _Probe(SpielState):
    """A state in which everybody may act, and which stops a bot that asks what it may do."""

    def current_player(self) -> int:
        return int(pyspiel.PlayerId.SIMULTANEOUS)

    def _legal_actions(self, player: int) -> list[int]:
        raise _SeatAsked(player)


def _seat_of(bot: Any, spiel: Any) -> int | None:
    """The seat for which a bot of OpenSpiel's C++ was made. In any other, it would crash Python."""
    if type(bot) is pyspiel.Bot:
        with contextlib.suppress(pyspiel.SpielError):
            try:
                bot.step(_Probe(spiel, node_at(spiel.root, spiel.game.initial_state(0))))
            except _SeatAsked as asked:
                return int(asked.args[0]) if asked.args[0] >= 0 else None
    return None


class BotAgent(_SpielAgent):
    """Plays as the one of `bots` that has the mover's seat."""

    def __init__(self, spiel: Any, bots: Sequence[Any], name: str) -> None:
        super().__init__(spiel, name)
        self._bots, self._seats = bots, [_seat_of(bot, spiel) for bot in bots]

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        """As `Agent.write_actions`."""
        for row in rows.tolist():
            state = self._state_for(games, row)
            bot, seat = self._bots[mover := state.current_player()], self._seats[mover]
            if seat not in (None, mover):
                raise InputError(
                    f"its bot was made for seat {seat}, and cannot play seat {mover}; "
                    "give spiel.agent a list with a bot for each seat, in their order"
                )
            # Their own `step` lets go of the GIL, and then crashes on any game written in Python.
            is_native_search = isinstance(bot, pyspiel.MCTSBot | pyspiel.ISMCTSBot)
            action = pyspiel.Bot.step(bot, state) if is_native_search else bot.step(state)
            actions[row] = checked_action(self.game, int(action))


class PolicyAgent(_SpielAgent):
    """Draws each action with the probabilities of an OpenSpiel `policy`, such as CFR finds."""

    def __init__(self, spiel: Any, policy: Any, name: str) -> None:
        super().__init__(spiel, name)
        self._policy = policy

    def action_chances(self, games: LiveGames, rows: Ints) -> FloatTable:
        """As `BuiltInAgent.action_chances`."""
        chances = np.zeros((len(rows), self.game.num_actions))
        for index, row in enumerate(rows.tolist()):
            try:
                given = self._policy.action_probabilities(self._state_for(games, row))
            except (KeyError, pyspiel.SpielError):
                given = {}
            if not given:
                raise InputError(
                    "its policy does not know this information state; it needs a game that is "
                    "played from its start, and must come from this ludotheque.openspiel game"
                )
            chances[index] = self._normalised(given, games.state(row))
        return chances

    def _normalised(self, given: Mapping[int, float], state: State) -> Floats:
        """The weights that the policy has `given` as probabilities, whatever they sum to."""
        weights, legal = np.zeros(self.game.num_actions), state.legal_actions()
        weights[legal] = [given.get(action, 0.0) for action in legal]
        has_illegal = any(given[action] for action in given.keys() - legal)
        if has_illegal or weights.min() < 0 or not 0 < weights.sum() < math.inf:
            raise InputError(
                f"its policy gave {shorten(dict(given))}, which are not weights of the legal "
                f"actions {shorten(legal)}"
            )
        return weights / float(weights.sum())

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        """As `Agent.write_actions`."""
        chances = self.action_chances(games, rows)
        actions[rows] = weighted_choice(chances, fractions(games.rngs, rows))
