"""Intervals cover what they say. `python -m scripts.results coverage` runs them at length."""

import json
import math
from itertools import combinations

import numpy as np
import pytest

import ludotheque
from ludotheque.evaluation.collecting import count_independent
from ludotheque.evaluation.ratings import Pairing, fit_ratings
from ludotheque.evaluation.statistics import return_interval, student_95
from tests.coverage_cases import CASES, coverage
from tests.payoff_games import Rolls
from tests.support import first_legal


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.figure}, {case.name}")
def test_an_interval_covers_the_truth(case):
    """The limits are 93% and 98%. There are few trials here, so they get some room."""
    trials = 1000 if case.figure in ("score", "mean return") else 100
    shares = coverage(case, trials)
    error = math.sqrt(0.95 * 0.05 / trials)
    assert shares.mean() >= 0.93 - 2 * error
    assert case.wider or shares.mean() <= (0.98 if trials == 1000 else 0.995)


def test_the_padding_is_shared_among_the_opponents():
    """The winner's imaginary lost game is the only one in the 1,000 against five equal agents."""
    pairings = [
        Pairing(agent, rival, np.full(200, 0.5 if agent else 1.0), 2)
        for agent, rival in combinations(range(6), 2)
    ]
    assert fit_ratings(6, pairings, anchor=1).values[0] == pytest.approx(1200, abs=1)


def test_draws_narrow_a_ratings_interval():
    scores = np.tile([0.0, 1.0, *[0.5] * 8], 1000)
    margin = 1.96 * scores.std() / 100 * 1600 / math.log(10)  # by the slope of Elo's curve
    ends = fit_ratings(2, [Pairing(0, 1, scores, 1)], anchor=1).intervals(np.eye(2))[0]
    assert ends == pytest.approx([-margin, margin], rel=0.01)


def test_one_block_for_each_pairing_is_not_taken_to_have_no_scatter():
    pairings = [Pairing(*pair, np.array([1.0, 0.0]), 2) for pair in combinations(range(12), 2)]
    of_independent_games = 1.96 * 400 / math.log(10) * math.sqrt(11 / 12 / (12 * 2 / 4))
    assert fit_ratings(12, pairings).intervals(np.eye(12))[0, 1] > of_independent_games


def test_ratings_of_three_players_give_the_scores_of_one_against_two():
    game = ludotheque.game("mouse_race", players=3)
    best, worst = ludotheque.tournament(game, ["heuristic", "random"], 900).agents
    odds = 10 ** ((best.rating - worst.rating) / 400)
    expected = odds / (odds + 2) - 1 / (1 + 2 * odds)
    assert best.scores[1] - worst.scores[0] == pytest.approx(expected, rel=0.01)


def test_a_ratings_interval_is_that_of_the_likelihood_ratio():
    """For 30 wins in 100 independent games, that interval is 0.216 to 0.394."""
    scores = (np.arange(100) < 30).astype(float)
    ends = fit_ratings(2, [Pairing(0, 1, scores, 1)], anchor=1).intervals(np.eye(2))[0]
    assert 1 / (1 + 10 ** (-ends / 400)) == pytest.approx([0.216, 0.394], abs=0.002)


def test_after_a_clean_sweep_a_rating_has_one_bound(command):
    arguments = (
        "tournament",
        "dames",
        "random",
        "alphabeta:2",
        "--games",
        20,
        "--anchor",
        "random",
    )
    assert "at least" in command(*arguments)[1]
    printed = json.loads(command(*arguments, "--json")[1], parse_constant=pytest.fail)
    low, high = printed["agents"][0]["interval"]
    assert (50 < low < 300, high) == (True, math.inf)


@pytest.mark.parametrize("players", [2, 6])
def test_a_tournament_with_hardly_any_evidence_still_has_intervals(players):
    rng = np.random.default_rng(0)
    for _ in range(30):
        games = rng.choice([1, 3, 200])
        pairings = [
            Pairing(agent, rival, 1.0 * (rng.random(games) < rng.random() ** 4), players, 1 / games)
            for agent, rival in combinations(range(4), 2)
        ]
        ratings = fit_ratings(4, pairings, players - 1, anchor=0)
        lows, highs = ratings.intervals(np.eye(4))[1:].T
        assert (lows <= ratings.values[1:]).all()
        assert (highs >= ratings.values[1:]).all()
        assert (highs - lows > 400).all()


def test_the_interval_of_symmetric_returns_is_students():
    returns = np.tile([1.0, 2.0, 3.0, 4.0, 5.0], 4)
    margin = 2.093 * returns.std(ddof=1) / math.sqrt(20)
    assert return_interval(returns) == pytest.approx((3 - margin, 3 + margin), abs=1e-3)
    assert round(student_95(1000), 3) == 1.962


def test_the_interval_of_a_rare_prize_is_agresti_and_coulls():
    prizes = (np.arange(10_000) < 10).astype(float)
    centre = 10 + 1.96**2 / 2
    expected = (centre + np.array([-1.96, 1.96]) * math.sqrt(centre)) / 10_000
    assert return_interval(prizes) == pytest.approx(expected, rel=0.01)


def test_differences_between_opponents_are_not_noise():
    returns = np.tile([-1.0, 1.0], (2, 500))
    apart = returns + np.array([[-2], [2]])
    assert return_interval(apart) == pytest.approx(return_interval(returns))


def test_returns_that_never_vary_leave_room_for_a_rare_one():
    assert return_interval(np.zeros(300), 1, (-1, 10)) == pytest.approx((-0.01, 0.1), rel=0.01)
    assert return_interval(np.zeros(300)) == (-math.inf, math.inf)
    assert return_interval(np.array([1.0, 2.0]), 2, (-3, 3)) == (-3, 3)


def test_only_openings_with_nothing_random_count_once():
    openings, seats = np.repeat([0, 1], 6), np.tile([0, 1], 6)
    fingerprints = np.array([7, 8, 7, 8, 7, 8, 3, 4, 3, 4, 3, 5])
    assert count_independent(openings, seats, fingerprints) == 2 + 6


def test_an_opening_that_a_book_lists_twice_is_still_a_replay():
    report = ludotheque.evaluate("dames", [first_legal], 40, openings=["11-15", "1. 11-15", "9-13"])
    assert report.independent_games == 4


@pytest.mark.slow
def test_equal_agents_in_a_real_solo_tournament_are_covered():
    game = ludotheque.game("solitaire", pegs=8)

    def random_agent(seed):
        rng = np.random.default_rng(seed)
        return lambda seen, masks: (rng.random(masks.shape) * masks).argmax(axis=1)

    covered = [
        low <= 0 <= high
        for seed in range(40)
        for agents in [[random_agent([seed, number]) for number in range(8)]]
        for low, high in (
            it.interval for it in ludotheque.tournament(game, agents, 100, seed).agents
        )
    ]
    assert 0.91 <= np.mean(covered) <= 0.99


@pytest.mark.slow
def test_the_mean_return_of_a_game_with_no_bounds_is_covered():
    """It pays four dice on average, which makes 14."""
    reports = (ludotheque.evaluate(Rolls(), ["random"], 100, seed) for seed in range(200))
    ends = np.array([report.agents[0].return_interval for report in reports])
    assert np.mean((ends[:, 0] <= 14) & (ends[:, 1] >= 14)) == pytest.approx(0.95, abs=0.04)
