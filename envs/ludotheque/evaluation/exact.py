"""The exact truth about an agent, wherever a solver knows it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ludotheque.agents.base import Agent, ask
from ludotheque.agents.live_games import LiveGames
from ludotheque.arena.table import Table
from ludotheque.core import arrays
from ludotheque.core.chance import CHOICES, DICE, generators
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Ints, States
from ludotheque.jit.fields import PLAYING
from ludotheque.solving import answers
from ludotheque.solving.solver import Grader, Solver, after_each

EXAMPLES = 5
_START_SAMPLES = 256  # enough to meet each of a game's few random starts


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
        self.by_agent: dict[Agent, Blunders] = {}

    def __call__(self, table: Table, rows: Ints, actions: Ints) -> None:
        """Judge `actions[rows]`, which one agent is about to play at `table`."""
        game = table.game
        grader = Grader(game, self._solver)
        movers = arrays.progress(game, table.states)[1]
        agent = table.agents[table.seating[rows[0], movers[rows[0]]]]  # all rows are one agent's
        rows = rows[arrays.observe(game, table.states, rows)[1].sum(axis=1) > 1]
        before = grader.codes(table.states[rows])
        rows, before = rows[before >= answers.DRAW], before[before >= answers.DRAW]
        after = grader.codes_after(table.states[rows], actions[rows])
        thrown = rows[grader.losses(before, after) > 0]

        blunders = self.by_agent.setdefault(agent, Blunders())
        blunders.decisions += len(rows)
        blunders.count += len(thrown)
        for row in thrown:
            if len(blunders.examples) == EXAMPLES:
                break
            state = arrays.state_at(game, table.states, row)
            example = {"position": state.text(), "move": state.action_text(actions[row])}
            if example not in blunders.examples:
                blunders.examples.append(example)


def _distinct(states: States) -> Ints:
    arrays.seed_dice(states, np.zeros(len(states), np.int64))
    return np.unique(states, return_index=True)[1]


def best_response(agent: Agent, solver: Solver, seed: int) -> BestResponse | None:
    """Try every line against the agent, breadth first.

    It gives None if `solver` finds no seat with a forced win, or the game has too many lines. The
    agent chooses once in each position, with random numbers from `seed`. So for an agent that plays
    at random, this tests only one of its ways to play.
    """
    if not solver.is_small:
        return None
    game = agent.game
    table = Table(game, _START_SAMPLES, [])
    arrays.seed_dice(table.states, generators(0, _START_SAMPLES, DICE))
    table.start(table.rows, game.template)
    for seat in range(game.players):
        if solver.is_won(table.states, table.rows, np.full(_START_SAMPLES, seat)).all():
            return _search_lines(agent, seat, table.states[_distinct(table.states)], seed)
    return None


def _search_lines(agent: Agent, seat: int, starts: States, seed: int) -> BestResponse:
    game, states, positions = agent.game, starts, 0
    history: list[tuple[Ints, Ints]] = []  # for each depth: each position's parent and action
    while len(states):
        status, movers, winners = arrays.progress(game, states)
        beaten = np.flatnonzero((status != PLAYING) & (winners != seat))
        if len(beaten):
            start, line = _trace_back(game, starts, history, int(beaten[0]))
            return BestResponse(seat, True, positions + len(states), start, line)
        options = arrays.observe(game, states, np.arange(len(states)))[1]
        own = np.flatnonzero((status == PLAYING) & (movers == seat))
        if len(own):
            chosen = np.empty(len(states), np.int64)
            rngs = generators(seed + positions, len(states), CHOICES)
            ask(agent, LiveGames(game, states, rngs), own, chosen)
            options[own] = False
            options[own, chosen[own]] = True
        positions += len(states)
        parents, actions = arrays.legal_pairs(options)
        if not len(parents):
            break
        children = after_each(game, states[parents], actions)
        kept = _distinct(children)
        history.append((parents[kept], actions[kept]))
        states = children[kept]
    return BestResponse(seat, False, positions)


def _trace_back(
    game: Game[Any], starts: States, history: list[tuple[Ints, Ints]], row: int
) -> tuple[str, list[str]]:
    backwards = []
    for parents, actions in reversed(history):
        backwards.append(int(actions[row]))
        row = parents[row]
    state = arrays.state_at(game, starts, row)
    start, line = state.text(), []
    for action in reversed(backwards):
        line.append(state.action_text(action))
        state.apply(action)
    return start, line
