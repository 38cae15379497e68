"""The interface of every search, its output, and the value of a leaf."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ludotheque.core import rules
from ludotheque.core.flow import NO_ACTION, utility
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Float32Table, Ints, IntTable, States, rule
from ludotheque.jit.fields import NOBODY, PLAYING, Fields
from ludotheque.networks.compiled import CompiledNetwork, with_own_scratch
from ludotheque.support.threads import check_interrupt

LINE_LENGTH = 24  # actions
_SLICE_SECONDS = 0.02


def value_columns(game: Game[Any]) -> int:
    """How many values a position has in a search: one for each seat, and in a puzzle a second.

    That second one grades lost games by the game's `evaluate`, since a puzzle is otherwise all
    zeros until it is first solved. The search chooses by it, and users never see it.
    """
    return 2 if game.solo and not game.type.has_payoffs else game.players


class SearchOutput(NamedTuple):
    """The result of a search, with a row for each position. Values are rewards still to come."""

    actions: Ints
    weights: Float32Table  # [row, action]: the improved policy
    values: Float32Table  # [row, one of the `value_columns`]
    action_values: Float32Table  # [row, action]: the mover's Q, or NaN
    nodes: Ints
    lines: IntTable  # the principal variation without its forced actions, ended by NO_ACTION

    @classmethod
    def blank(cls, game: Game[Any], count: int) -> Self:
        """Room for `count` positions of `game`."""
        return cls(
            np.zeros(count, np.int64),
            np.zeros((count, game.num_actions), np.float32),
            np.zeros((count, value_columns(game)), np.float32),
            np.full((count, game.num_actions), np.nan, np.float32),
            np.zeros(count, np.int64),
            np.full((count, LINE_LENGTH), NO_ACTION, np.int64),
        )


class Search(ABC):
    """An algorithm that searches `game`, with its `settings`.

    A call never changes a search, so threads may share it and a seed repeats it.
    """

    name: ClassVar[str]  # as it follows the colon of AGENT@N
    most_nodes: ClassVar[int]
    game: Game[Any]
    settings: Any  # a NamedTuple

    def with_settings(self, **changes: Any) -> Self:
        """The same search, with some of its `settings` changed."""
        return replace(self, settings=self.settings._replace(**changes))  # type: ignore[type-var]

    @abstractmethod
    def run(self, states: States, rows: Ints, rngs: Ints, nodes: int) -> SearchOutput:
        """Search `nodes` positions from each of `states[rows]`, with the generator `rngs[row]`."""

    @abstractmethod
    def run_for(self, states: States, rows: Ints, rngs: Ints, seconds: float) -> SearchOutput:
        """Search one row as `run` does, for so many `seconds`."""


def runnable(
    network: CompiledNetwork, opponent: CompiledNetwork | None
) -> tuple[CompiledNetwork, CompiledNetwork]:
    """The searcher's network and that of the other seats, with scratch space for one call."""
    own = with_own_scratch(network)
    return own, own if opponent is None else with_own_scratch(opponent)


def in_slices(advance: Callable[[int], bool], seconds: float = np.inf) -> bool:
    """Call `advance(nodes)` until it returns True, and return False if the time is up first.

    Compiled code hears no Ctrl-C, so each call is kept brief.
    """
    nodes, began = 2048 if seconds == np.inf else 64, time.perf_counter()
    deadline = began + seconds
    check_interrupt()
    while not advance(nodes):
        check_interrupt()
        now = time.perf_counter()
        if now >= deadline:
            return False
        allowed = min(_SLICE_SECONDS, deadline - now)
        nodes, began = int(nodes * min(allowed / max(now - began, 1e-9), 8)) + 16, now
    return True


class Returns(NamedTuple):
    """What compiled code needs to know of a game's `type`."""

    has_payoffs: bool
    lowest: float
    highest: float
    scale: float

    @classmethod
    def of(cls, game: Game[Any]) -> Self:
        """Those of `game`."""
        kind = game.type
        # A game that starts from a given position may have nothing left to pay.
        lowest, highest = min(kind.min_return, 0.0), max(kind.max_return, 0.0)
        return cls(kind.has_payoffs, lowest, highest, kind.return_scale)


@rule
def is_lost_puzzle(state: Fields, has_payoffs: bool) -> bool:
    """Whether a game of one player without payoffs has ended unsolved."""
    is_unwon = state.status != PLAYING and state.winner == NOBODY
    return is_unwon and state.players == 1 and not has_payoffs


@rule
def leaf_value(state: Fields, player: int, has_payoffs: bool) -> float:
    """The utility for `player`, plus the game's guess at what an unfinished game has still to pay.

    A lost puzzle gets that guess too, or a search would see nothing but zeros. That grade only
    guides the search, and is not a value to report.
    """
    value = utility(state, player, has_payoffs)
    if state.status == PLAYING or is_lost_puzzle(state, has_payoffs):
        value += rules.evaluate(state, player)
    return value


@rule
def within_bounds(value: float, state: Fields, player: int, returns: Returns) -> float:
    """A critic's `value` for `player`, cut to what the unfinished `state` can still pay."""
    if not returns.has_payoffs:  # a critic's estimates below a loss still rank the positions
        return min(max(value, -1.0), 1.0)
    paid = state.returns[player]
    return min(max(value, returns.lowest - paid), returns.highest - paid)
