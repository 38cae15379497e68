"""OpenSpiel's bots and policies as agents."""

import contextlib
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyspiel

from ludotheque.agents.base import Agent, BuiltInAgent, HandedState, ask_one
from ludotheque.agents.live_games import LiveGames
from ludotheque.core.chance import fractions, weighted_choice
from ludotheque.core.game import Game
from ludotheque.core.state import State, checked_action
from ludotheque.hosted.game import HostedGame
from ludotheque.hosted.openspiel import OpenSpielHost
from ludotheque.jit.compiler import Floats, FloatTable, Ints
from ludotheque.support.errors import InputError, shorten

# A bridge gives the game in a row as a `pyspiel.State`, with what is hidden drawn from a seed.
Bridge = Callable[[LiveGames, int, int], Any]


class _OpenSpielAgent(BuiltInAgent):
    """An agent that sees its games through a `bridge`, unless they are OpenSpiel's own."""

    def __init__(self, game: Game[Any], name: str, bridge: Bridge | None) -> None:
        super().__init__(game, name)
        self._bridge = bridge

    @property
    def reads_history(self) -> bool:
        return self._bridge is not None

    def act(self, state: State) -> int:
        """As `Agent.act`. A state that another agent was handed brings its past with it."""
        if not isinstance(state, HandedState):
            return int(super().act(state))
        return ask_one(self, LiveGames.of(state, self._rngs_outside_matches, state.context.history))

    def _state_for(self, games: LiveGames, row: int) -> Any:
        game, seed = self.game, 0
        if game.type.has_chance_or_secrets:
            seed = int(fractions(games.rngs, np.array([row]))[0] * 2**32)
        if self._bridge:
            return self._bridge(games, row, seed)
        assert isinstance(game, HostedGame)
        state = games.state(row)
        if game.type.can_search:  # or else this is a policy, which reads an information state
            state = state.resample_hidden(state.current_player, seed)
        return game.true_native(state)


class _SeatAsked(Exception):
    """Carries the seat whose legal actions a bot has asked for, or -1."""


class _ProbeGame(pyspiel.Game):  # type: ignore[misc]
    def make_py_observer(self, *_: object) -> None:
        raise _SeatAsked(-1)


class _Probe(pyspiel.State):  # type: ignore[misc]
    """A state in which everybody may act, and which stops a bot that asks what it may do."""

    def current_player(self) -> int:
        return int(pyspiel.PlayerId.SIMULTANEOUS)

    def is_terminal(self) -> bool:
        return False

    def _legal_actions(self, player: int) -> list[int]:
        raise _SeatAsked(player)


def _seat_of(bot: Any, spiel: Any) -> int | None:
    """The seat for which a bot was made. In any other, a bot in C++ would crash Python."""
    if type(bot) is not pyspiel.Bot:
        return bot.player_id() if callable(getattr(bot, "player_id", None)) else None
    info = pyspiel.GameInfo(spiel.num_distinct_actions(), 0, spiel.num_players(), -1, 1, None, 1)
    probed = _ProbeGame(spiel.get_type(), info, {})
    with contextlib.suppress(RuntimeError):
        try:
            bot.step(_Probe(probed))
        except _SeatAsked as asked:
            return int(asked.args[0]) if asked.args[0] >= 0 else None
    return None


class _BotAgent(_OpenSpielAgent):
    """Plays as the one of `bots` that has the mover's seat. `spiel` is the game that they know."""

    def __init__(
        self, game: Game[Any], name: str, bridge: Bridge | None, bots: Sequence[Any], spiel: Any
    ) -> None:
        super().__init__(game, name, bridge)
        game.require_copies("an OpenSpiel bot")
        self._bots, self._seats = bots, [_seat_of(bot, spiel) for bot in bots]

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        for row in rows.tolist():
            mover = games.state(row).current_player
            bot, seat, state = self._bots[mover], self._seats[mover], self._state_for(games, row)
            if seat not in (None, mover):
                raise InputError(
                    f"its bot was made for seat {seat}, and cannot play seat {mover}; "
                    "make the agent from a list with a bot for each seat, in their order"
                )
            # Their own `step` lets go of the GIL, and then crashes on any game written in Python.
            is_native_search = isinstance(bot, pyspiel.MCTSBot | pyspiel.ISMCTSBot)
            action = pyspiel.Bot.step(bot, state) if is_native_search else bot.step(state)
            actions[row] = checked_action(self.game, int(action))


class _OpenSpielPolicyAgent(_OpenSpielAgent):
    """Draws each action with the probabilities of an OpenSpiel `policy`, such as CFR finds."""

    def __init__(self, game: Game[Any], name: str, bridge: Bridge | None, policy: Any) -> None:
        super().__init__(game, name, bridge)
        self._policy = policy

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        chances = self.action_chances(games, rows)
        actions[rows] = weighted_choice(chances, fractions(games.rngs, rows))

    def action_chances(self, games: LiveGames, rows: Ints) -> FloatTable:
        chances = np.zeros((len(rows), self.game.num_actions))
        for index, row in enumerate(rows.tolist()):
            state = games.state(row)
            given = self._weights(self._state_for(games, row), state.current_player)
            chances[index] = self._normalised(given, state)
        return chances

    def _weights(self, state: Any, mover: int) -> Mapping[int, float]:
        policy, given = self._policy, {}
        with contextlib.suppress(KeyError, pyspiel.SpielError):
            if not state.is_simultaneous_node():
                given = policy.action_probabilities(state)
            elif isinstance(policy, pyspiel.Policy):
                given = dict(policy.get_state_policy(state, mover))
            else:
                given = policy.action_probabilities(state, mover)
        if not given:
            raise InputError(
                "its policy does not know this information state; it must have been made for "
                "this game, and the game must be played from its start"
            )
        return given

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


def original_game(game: Game[Any]) -> Any:
    """The `pyspiel.Game` that `game` hosts, or None if it is not one of OpenSpiel's."""
    host = game.host if isinstance(game, HostedGame) else None
    return host.game if isinstance(host, OpenSpielHost) else None


def openspiel_agent(
    player: Any,
    game: Game[Any],
    name: str | None = None,
    spiel: Any = None,
    bridge: Bridge | None = None,
) -> Agent:
    """An agent of `game` from a `player`: a policy, a bot, or a list with a bot for each seat.

    A game that is not OpenSpiel's own needs the `spiel` that stands for it, and a `bridge` to that.
    """
    if spiel is None and (spiel := original_game(game)) is None:
        raise InputError(
            f"{game.name} is not one of OpenSpiel's games, so make your bot or policy for "
            "spiel = ludotheque.openspiel(game), and pass spiel.agent(bot)"
        )
    if hasattr(player, "action_probabilities") and not hasattr(player, "step"):
        return _OpenSpielPolicyAgent(game, name or type(player).__name__, bridge, player)
    bots = list(player) if isinstance(player, Sequence) else [player] * game.players
    if len(bots) != game.players or not all(hasattr(each, "step") for each in bots):
        raise InputError(f"expected a policy, a bot, or one for each seat, not {shorten(player)}")
    return _BotAgent(game, name or type(bots[0]).__name__, bridge, bots, spiel)
