"""The solved games: the known facts are computed here from the compiled rules."""

import functools
import os

import numpy as np
import pytest

import ludotheque
from ludotheque.core import flow
from ludotheque.evaluation.exact import _distinct
from ludotheque.evaluation.exam import exam
from ludotheque.games.solitaire import solver as peg_solver
from ludotheque.games.solitaire.rules import CENTRE, FULL, HOLES, JUMPS, NAMES, lay_out, pegs_after
from ludotheque.jit.compiler import Ints, States
from ludotheque.solving.answers import Solution
from ludotheque.solving.solver import Solver, after_each, solve
from tests import known_answers, reference
from tests.matchsticks import Matchsticks

ROW = np.zeros(1, np.int64)


def is_won(state):
    return bool(state.game.solver().is_won(state.data, ROW, ROW)[0])


def played_out(state, agent):
    state, moves = state.clone(), 0
    while not state.is_over:
        state.apply(agent.act(state))
        moves += 1
    return state, moves


@pytest.mark.parametrize("start", [29, 30, 31, 32])
def test_the_cats_win_in_the_known_number_of_moves(start):
    game = ludotheque.game("cat_and_mouse", mouse_start=start)
    state = game.initial_state(0)
    assert solve(state) == Solution("loss", known_answers.CATS_WIN_IN_MOVES)
    end, moves = played_out(state, ludotheque.agent("perfect", game))
    assert (end.winner, moves) == (1, known_answers.CATS_WIN_IN_MOVES)
    assert solve(end) == Solution("loss", 0)


@pytest.mark.slow
def test_the_number_of_cat_and_mouse_positions():
    game = ludotheque.game("cat_and_mouse")
    states, total = game.initial_state(0).data, 1
    while True:
        masks = ludotheque.core.arrays.observe(game, states, np.arange(len(states)))[1]
        if not masks.any():
            break
        parents, actions = np.divmod(np.flatnonzero(masks), game.num_actions)
        children = after_each(game, states[parents], actions)
        states = children[_distinct(children)]  # the cats' rows tell the depth, so none recurs
        total += len(states)
    assert total == known_answers.CAT_AND_MOUSE_POSITIONS_FROM_30


def list_successors(scratch: States, positions: Ints, successors: Ints, parents: Ints) -> int:
    count = 0
    for index in range(len(positions)):
        lay_out(scratch[0], positions[index])
        action = flow.next_legal(scratch[0], flow.NO_ACTION)
        while action != flow.NO_ACTION:
            successors[count] = peg_solver.canonical(pegs_after(positions[index], action))
            parents[count] = index
            count += 1
            action = flow.next_legal(scratch[0], action)
    return count


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("LUDOTHEQUE_CENSUS"), reason="it takes over a minute")
def test_the_census_of_solitaire():
    game = ludotheque.game("solitaire")

    def successors(positions):
        found, parents = np.empty((2, 20 * len(positions)), np.int64)
        count = game.kernels[list_successors](game.allocate(1), positions, found, parents)
        return found[:count], parents[:count]

    levels = [np.array([FULL ^ 1 << CENTRE])]
    for _ in range(31):
        found = np.sort(successors(levels[-1])[0])
        levels.append(found[np.diff(found, prepend=-1) != 0])
    assert sum(map(len, levels)) == known_answers.SOLITAIRE_POSITIONS_UP_TO_SYMMETRY
    images = peg_solver.SYMMETRIES[:, [int(last).bit_length() - 1 for last in levels[-1]]]
    assert {NAMES[hole] for hole in images.ravel()} == known_answers.SOLITAIRE_LAST_HOLES

    # Backwards is forwards with pegs and holes exchanged, which finds each level's winners.
    canonical = functools.partial(canonical_forms, game)
    winners, ways, total = np.array([1 << CENTRE]), np.array([1]), 1
    for level in reversed(levels[:-1]):
        before = np.unique(canonical(FULL ^ successors(FULL ^ winners)[0]))
        before = before[np.isin(before, level, assume_unique=True)]
        found, parents = successors(before)
        places = np.searchsorted(winners, found).clip(max=len(winners) - 1)
        new_ways = np.zeros(len(before), np.int64)
        np.add.at(new_ways, parents, ways[places] * (winners[places] == found))
        winners, ways, total = before, new_ways, total + len(before)
    assert total == known_answers.SOLITAIRE_CENTRE_WINNABLE_UP_TO_SYMMETRY
    assert ways.tolist() == [known_answers.SOLITAIRE_WAYS_TO_END_ON_CENTRE]


def make_canonical(positions: Ints) -> None:
    for index in range(len(positions)):
        positions[index] = peg_solver.canonical(positions[index])


def canonical_forms(game, positions):
    game.kernels[make_canonical](positions)
    return positions


def test_no_jump_raises_a_pagoda_function():
    assert len(peg_solver.PAGODAS) > 0
    for origin, over, target in JUMPS:
        weights = peg_solver.PAGODAS
        assert (weights[:, origin] + weights[:, over] >= weights[:, target]).all()


@pytest.mark.parametrize("goal", ["any", "centre"])
@pytest.mark.slow
def test_the_solitaire_solver_agrees_with_plain_search(goal):
    @functools.cache
    def can_win(text):
        plain = reference.load("solitaire", text, goal=goal)
        for move in plain.moves():
            after = plain.copy()
            after.play(move)
            if can_win(after.text()):
                return True
        return plain.returns() == [1]

    game, answers = ludotheque.game("solitaire", goal=goal, pegs=(6, 11)), []
    for seed in range(250):
        state = game.initial_state(seed)
        state.apply(state.legal_actions()[seed % len(state.legal_actions())])
        answers.append(is_won(state))
        assert answers[-1] == can_win(state.text()), state.text()
        won = Solution("win", state.text().count("o") - 1)
        assert solve(state) == (
            won if answers[-1] else Solution("loss", 0 if state.is_over else None)
        )
    assert 0.2 < np.mean(answers) < 0.8


@pytest.mark.parametrize("goal", ["any", "centre"])
@pytest.mark.parametrize("pegs", [2, 9, 16, 24, 31, 32])
@pytest.mark.slow
def test_random_starts_can_be_won(goal, pegs):
    game = ludotheque.game("solitaire", goal=goal, pegs=pegs)
    starts = [game.initial_state(seed) for seed in range(12)]
    assert len({start.text() for start in starts}) > 2
    for start in starts:
        assert start.text().count("o") == pegs
        assert played_out(start, ludotheque.agent("perfect", game))[0].returns() == [1]


@pytest.mark.slow
def test_only_five_vacancies_can_end_on_the_centre():
    games = [ludotheque.game("solitaire", goal="centre", vacancy=name) for name in NAMES]
    won = {game.options["vacancy"] for game in games if is_won(game.initial_state(0))}
    assert won == known_answers.SOLITAIRE_LAST_HOLES  # the same games, played backwards


def test_the_solver_says_when_it_gives_up(monkeypatch):
    monkeypatch.setattr(peg_solver, "MAX_POSITIONS", 5)
    monkeypatch.setattr(peg_solver, "_table", lambda *rules: np.zeros(1 << 26, np.int64))
    with pytest.raises(ludotheque.GaveUpError, match=rf"gave up on [o.]{{{HOLES}}} after 5"):
        is_won(ludotheque.game("solitaire").initial_state(0))
    assert solve(ludotheque.game("solitaire").initial_state(0)) is None


def test_a_game_without_a_solver_has_no_answer():
    assert solve(ludotheque.game("mouse_race").initial_state(0)) is None
    with pytest.raises(ludotheque.InputError, match="expected a State"):
        solve("B:W21:B1")


def test_perfect_analyses_what_it_would_play():
    game = ludotheque.game("cat_and_mouse")
    state, (agent, twin) = game.initial_state(0), (ludotheque.agent("perfect", game) for _ in "ab")
    while not state.is_over:
        found, now = agent.analyse(state), solve(state)
        assert found.action == agent.act(state) == twin.act(state)
        assert (found.value, len(found.line)) == (2 * state.current_player - 1, now.distance)
        assert found.line[0] == state.action_text(found.action)
        assert found.weights.sum() == pytest.approx(1)
        for action in state.legal_actions():
            after = state.clone()
            after.apply(action)
            theirs = solve(after)
            is_best = theirs.result != now.result and theirs.distance == now.distance - 1
            assert (found.weights[action] > 0) == is_best
        state.apply(found.action)


class HeapSolver(Solver):
    """It has only the two methods that a solver must: a multiple of four is lost."""

    def __init__(self, game):
        self.heap = lambda states, row: game.view(states[row : row + 1])

    def is_won(self, states, rows, players):
        heaps = [self.heap(states, row) for row in rows]
        wins = [
            (heap.sticks % 4 > 0) == (heap.player == seat)
            for heap, seat in zip(heaps, players, strict=True)
        ]
        return np.array(wins, bool)

    def choose(self, states, rows, streams, actions):
        for row in rows:
            actions[row] = max(self.heap(states, row).sticks % 4 - 1, 0)


class SolvedMatchsticks(Matchsticks):
    def solver(self):
        return HeapSolver(self)


@pytest.mark.slow
def test_a_solver_that_says_only_who_wins():
    game = SolvedMatchsticks()
    assert solve(game.parse("1:10")) == Solution("win", None)
    assert solve(game.parse("1:8")) == Solution("loss", None)
    found = ludotheque.agent("perfect", game).analyse(game.parse("0:10"))
    assert (found.value, found.weights.tolist()) == (1, [0, 1, 0])
    perfect, chance = ludotheque.evaluate(game, ["perfect", "random"], 40, exact=True).agents
    assert (perfect.blunders.rate, perfect.best_response.beatable) == (0, False)
    assert chance.blunders.count > 0
    report = exam(game, "perfect", 100)
    assert (report.score, list(report.parts)) == (1, ["play"])
    assert f"only {report.positions} distinct" in report.warnings[-1]


@pytest.mark.slow
@pytest.mark.parametrize("good_turns", [2, 100])
def test_the_search_for_a_losing_line_follows_an_agents_memory(good_turns):
    """If it finds no line, it claims nothing, since it has not tried every past."""

    class Tiring(ludotheque.Agent):
        def act(self, state):
            memory = self.game_memory(state)
            memory["turns"] = memory.get("turns", 0) + 1
            return perfect.act(state) if memory["turns"] <= good_turns else state.legal_actions()[0]

    game = ludotheque.game("cat_and_mouse", position="C:M30:C13,14,15,16")
    perfect = ludotheque.agent("perfect", game)
    response = ludotheque.evaluate(game, [Tiring], 2, exact=True).agents[0].best_response
    assert (response and response.beatable) is (True if good_turns == 2 else None)
