"""What `evaluate` measures with a solver: an agent's blunders, and whether any line beats it."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from pickle import PicklingError
from typing import Any

import cloudpickle
import numpy as np

from ludotheque.agents.base import Agent, BuiltInAgent, ask
from ludotheque.agents.live_games import History, LiveGames
from ludotheque.core import arrays
from ludotheque.core.chance import CHOICES, DICE, generators
from ludotheque.jit.compiler import Ints, States
from ludotheque.jit.fields import PLAYING
from ludotheque.solving import answers
from ludotheque.solving.solver import Grader, Solver, after_each

EXAMPLES = 5
_START_SAMPLES = 256  # enough to meet each of a game's few random starts
_LARGEST_MEMORY = 100_000  # bytes; thousands of copies are kept at once

Slot = dict[object, Any]


@dataclass
class Blunders:
    """One agent's mistakes, in the positions of a match whose answer is known."""

    decisions: int = 0  # made in won or drawn positions, with more than one legal action
    count: int = 0  # of those, how many threw the win or the draw away
    examples: list[dict[str, str]] = field(default_factory=list)

    @property
    def rate(self) -> float | None:
        """The share of decisions that were blunders, or None if there was no decision."""
        return self.count / self.decisions if self.decisions else None


@dataclass(frozen=True)
class BestResponse:
    """Whether any line beats an agent in the seat that wins with best play."""

    seat: int
    beatable: bool
    positions: int  # searched
    start: str | None = None
    line: list[str] | None = None  # a shortest one, with both sides' moves


class BlunderCounter:
    """Watches a match, and keeps each agent's blunders as `solver` judges them."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self.by_agent: dict[int, Blunders] = {}  # by id, since a user's agent may be unhashable

    def __call__(self, agent: Agent, games: LiveGames, rows: Ints, actions: Ints) -> None:
        """Judge `actions[rows]`, which the `agent` is about to play in those `games`."""
        game = games.game
        grader = Grader(game, self._solver)
        rows = rows[arrays.observe(game, games.states, rows)[1].sum(axis=1) > 1]
        before = grader.codes(games.states[rows])
        rows, before = rows[before >= answers.DRAW], before[before >= answers.DRAW]
        after = grader.codes_after(games.states[rows], actions[rows])
        thrown = rows[grader.losses(before, after) > 0]

        blunders = self.by_agent.setdefault(id(agent), Blunders())
        blunders.decisions += len(rows)
        blunders.count += len(thrown)
        for row in thrown:
            if len(blunders.examples) == EXAMPLES:
                break
            state = arrays.state_at(game, games.states, row)
            example = {"position": state.text(), "move": state.action_text(actions[row])}
            if example not in blunders.examples:
                blunders.examples.append(example)


def used_the_past(games: LiveGames) -> bool:
    """Whether an agent has read the history of any of these games, or kept a memory of one."""
    return any(games.slots.values()) or any(it.was_read for it in (games.histories or {}).values())


def copy_of_memory(agent: Agent, slot: Slot) -> Slot | None:
    """Return a copy of what an agent keeps about a game, or None if that is large or uncopyable."""
    if isinstance(agent, BuiltInAgent) or not slot:  # these never change a memory in place
        return dict(slot)
    with suppress(TypeError, PicklingError):
        if len(cloudpickle.dumps(slot)) <= _LARGEST_MEMORY:
            return deepcopy(slot)
    return None


def _distinct(states: States) -> Ints:
    arrays.seed_dice(states, np.zeros(len(states), np.int64))
    return np.unique(states, return_index=True)[1]


def best_response(agent: Agent, solver: Solver, seed: int) -> BestResponse | None:
    """Try every line against the agent, breadth first, in the seat that has a forced win.

    The agent chooses once in each position, with random numbers from `seed`. So for an agent that
    plays at random, this tests only one of its ways to play.

    It returns None if no seat has a forced win, or if the game is large. So it does if it cannot
    beat an agent that uses the game's past, since that may slip on another way to a position.
    """
    if not solver.is_small:
        return None
    game = agent.game
    games = LiveGames.blank(game, _START_SAMPLES)
    arrays.seed_dice(games.states, generators(0, _START_SAMPLES, DICE))
    games.start(games.rows, game.template)
    for seat in range(game.players):
        if solver.is_won(games.states, games.rows, np.full(_START_SAMPLES, seat)).all():
            return _search_lines(agent, seat, games.states[_distinct(games.states)], seed)
    return None


def _search_lines(agent: Agent, seat: int, states: States, seed: int) -> BestResponse | None:
    game, positions, is_proof = agent.game, 0, True
    # For each position: its start, the actions that first led to it, and the agent's memory.
    lines = [(start.tobytes(), list[int](), Slot()) for start in states]
    while len(states):
        status, movers, winners = arrays.progress(game, states)
        if len(beaten := np.flatnonzero((status != PLAYING) & (winners != seat))):
            history = History(game, *lines[beaten[0]][:2])
            moves = [each.move for each in history.played()]
            return BestResponse(seat, True, positions + len(states), history.start().text(), moves)
        options = arrays.observe(game, states, np.arange(len(states)))[1]
        own = np.flatnonzero((status == PLAYING) & (movers == seat))
        histories = {row: History(game, *lines[row][:2]) for row in own.tolist()}
        rngs = generators(seed + positions, len(states), CHOICES)
        games = LiveGames(game, states, rngs, histories)
        for row in histories:
            if (memory := copy_of_memory(agent, lines[row][2])) is None:
                return None
            games.slots[row] = memory
        if len(own):
            ask(agent, games, own, chosen := np.empty(len(states), np.int64))
            options[own] = False
            options[own, chosen[own]] = True
        positions, is_proof = positions + len(states), is_proof and not used_the_past(games)
        parents, actions = arrays.legal_pairs(options)
        children = after_each(game, states[parents], actions)
        kept = _distinct(children)
        lines = [
            (lines[row][0], [*lines[row][1], action], games.slots.get(row, lines[row][2]))
            for row, action in zip(parents[kept].tolist(), actions[kept].tolist(), strict=True)
        ]
        states = children[kept]
    return BestResponse(seat, False, positions) if is_proof else None
