"""In a game with payoffs, reports and tournaments go by the mean return."""

import csv
import json

import numpy as np
import pytest

import ludotheque
from examples.kuhn_poker import KuhnPoker
from ludotheque import InputError

KUHN = KuhnPoker()
# The chance of a bet with a jack, a queen and a king, after each history (Kuhn, 1950).
EQUILIBRIUM = {"": (0, 0, 0), "p": (1 / 3, 0, 1), "b": (0, 1 / 3, 1), "pb": (0, 1 / 3, 1)}


def equilibrium(seed=0):
    rng, chances = np.random.default_rng(seed), np.array(list(EQUILIBRIUM.values()))

    def nash(observations, masks):
        history = observations[:, 3:7].argmax(axis=1) + observations[:, 7:9].any(axis=1)
        chance = chances[history, observations[:, :3].argmax(axis=1)]
        return (rng.random(len(masks)) < chance).astype(int)

    return nash


def always_bet(observations, masks):
    return np.ones(len(masks), int)


def always_pass(observations, masks):
    return np.zeros(len(masks), int)


def chips(record, name):
    *_, (final, _) = record.positions()
    return final.returns()[record.agents.index(name)]


def test_the_equilibrium_wins_fewer_hands_than_always_betting_and_more_chips():
    report = ludotheque.evaluate(KUHN, [equilibrium(), always_bet], 200_000)
    nash, bettor = report.agents
    assert nash.interval[1] < 0.5
    assert nash.return_interval[0] < 1 / 9 < nash.return_interval[1]
    assert nash.mean_return == pytest.approx(-bettor.mean_return)
    assert (nash.performance, nash.performance_interval) == (nash.mean_return, nash.return_interval)
    assert str(report).splitlines()[3].split()[:3] == ["agent", "mean", "return"]
    # There are few distinct hands, but each deal is new evidence.
    assert (report.distinct_games < 25, report.independent_games) == (True, 200_000)
    assert np.ptp(nash.return_interval) < 0.02
    assert np.ptp(nash.interval) < 0.005
    assert report.warnings == []


def test_a_tournament_ranks_by_the_mean_return():
    standings = ludotheque.tournament(KUHN, [always_bet, equilibrium()], 100_000)
    nash, bettor = standings.agents
    assert (nash.name, standings.ranked_by) == ("nash", "mean_return")
    assert nash.rating < bettor.rating
    assert nash.return_interval[0] < 1 / 9 < nash.return_interval[1]
    assert bettor.returns == [pytest.approx(-nash.mean_return), None]
    assert "mean return" in str(standings)
    first = next(csv.DictReader(standings.to_csv().splitlines()))
    assert float(first["mean_return"]) == nash.mean_return


def test_a_mean_return_in_a_tournament_is_over_all_the_opponents():
    """Whoever always passes loses its ante to every bet, and breaks even at a showdown."""
    agents = [always_bet, always_pass, lambda seen, masks: always_pass(seen, masks)]
    standings = ludotheque.tournament(KUHN, agents, 50)
    assert [each.mean_return for each in standings.agents] == [1, -0.5, -0.5]


def test_kept_games_are_ordered_by_return():
    report = ludotheque.evaluate(KUHN, ["random", always_bet], 5000, keep=100)
    returns = [chips(each, "random") for each in report.records]
    assert (returns, set(returns)) == (sorted(returns), {-2, -1, 2})
    standings = ludotheque.tournament(KUHN, ["random", always_bet], 400, keep=3)
    assert [chips(each, standings.agents[0].name) for each in standings.records] == [-2] * 3


def test_without_payoffs_the_return_is_the_score_on_another_scale():
    game = ludotheque.game("mouse_race", players=3)
    report = ludotheque.evaluate(game, ["heuristic", "random"], 300)
    first = report.agents[0]
    assert first.mean_return == pytest.approx((first.wins - first.losses / 2) / 300)
    assert first.return_interval == pytest.approx([1.5 * end - 0.5 for end in first.interval])
    assert (report.ranked_by, first.performance) == ("score", first.score)
    assert "return" not in str(report)


def test_each_blocks_result_is_given(command):
    """Each deal is played from both seats, so equal players split every block."""
    report = ludotheque.evaluate(KUHN, [always_bet, always_pass], 6)
    assert (report.blocks, report.block_returns) == ([[1, 0]] * 3, [[1, -1]] * 3)
    assert ludotheque.evaluate(KUHN, [always_bet], 40).blocks == [[0.5, 0.5]] * 20
    printed = json.loads(command("evaluate", "dames", "random", "--games", 50, "--json")[1])
    assert np.mean(printed["blocks"], axis=0)[0] == pytest.approx(printed["agents"][0]["score"])


def test_luck_that_cancels_within_a_block_does_not_widen_the_interval():
    """All that is left is the rule of three, for a block that pays 2 chips a hand."""
    result = ludotheque.evaluate(KUHN, [always_bet], 1200).agents[0]
    assert result.return_interval == pytest.approx((-2 * 3 / 600, 2 * 3 / 600), rel=0.01)


def test_luck_that_cancels_within_a_block_does_not_widen_a_scores_interval():
    """All that is left is the 3.84 imaginary blocks, each of which is 0.5 from the mean."""
    margin = 1.96 * 3.84**0.5 * 0.5 / (600 + 3.84)
    result = ludotheque.evaluate(KUHN, [always_bet], 1200).agents[0]
    assert result.interval == pytest.approx((0.5 - margin, 0.5 + margin), abs=1e-5)


def test_results_name_the_search_that_ran():
    report = ludotheque.evaluate("dames", ["heuristic@20:gumbel", "mcts:5"], 2)
    assert [each.search for each in report.agents] == ["20:gumbel", "mcts:5"]
    standings = ludotheque.tournament("dames", ["heuristic@20", "random"], 2)
    assert {each.search for each in standings.agents} == {"20:alphabeta", None}
    assert "the search of heuristic@20 is 20:alphabeta" in str(standings)


def test_a_test_of_elo_refuses_payoffs():
    with pytest.raises(InputError, match="has payoffs"):
        ludotheque.evaluate(KUHN, ["random"], sprt=(0, 20))
