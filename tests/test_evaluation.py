import csv
import json
import math

import numpy as np
import pytest

import ludotheque
from ludotheque.evaluation.ratings import Pairing, fit_ratings
from ludotheque.evaluation.statistics import score_interval
from tests.support import first_legal


def paired_scores(rng, blocks, strength, opening_spread):
    """Each opening favours one seat, and is played from both."""
    edge = rng.uniform(-opening_spread, opening_spread, blocks)
    chances = np.stack([strength + edge, strength - edge], axis=1)
    return (rng.random(chances.shape) < chances).ravel().astype(float)


@pytest.mark.parametrize(
    ("blocks", "strength", "spread"),
    [(500, 0.5, 0.5), (100, 0.7, 0.3), (25, 0.6, 0), (200, 0.97, 0)],
)
@pytest.mark.slow
def test_intervals_cover_a_known_score(blocks, strength, spread):
    rng = np.random.default_rng(0)
    intervals = [
        score_interval(paired_scores(rng, blocks, strength, spread), 2) for _ in range(4000)
    ]
    assert 0.94 <= np.mean([low <= strength <= high for low, high in intervals]) <= 0.975


def test_intervals_cover_when_the_games_of_a_block_agree():
    rng = np.random.default_rng(0)
    intervals = [score_interval(np.repeat(rng.random(150) < 0.3, 4) * 1.0, 4) for _ in range(4000)]
    assert 0.94 <= np.mean([low <= 0.3 <= high for low, high in intervals]) <= 0.965


@pytest.mark.slow
def test_intervals_cover_the_true_score_of_real_matches(matchsticks):
    wins = [0.0]  # for the player to move, when both play at random
    for sticks in range(1, 21):
        wins.append(np.mean([1 - wins[sticks - take] for take in (1, 2, 3) if take <= sticks]))
    game = type(matchsticks)(sticks=20)
    intervals = [
        ludotheque.evaluate(game, ["random"], 200, seed, fixed_seats=True).agents[0].interval
        for seed in range(600)
    ]
    assert 0.925 <= np.mean([low <= wins[20] <= high for low, high in intervals]) <= 0.975


def test_a_clean_sweep_still_has_an_interval():
    low, high = score_interval(np.ones(100), 1)
    assert (low, high) == (pytest.approx(0.9556, abs=1e-4), 1)  # Agresti and Coull's, by hand


def test_the_report_adds_up_and_repeats():
    game = ludotheque.game("mouse_race", players=3, max_turns=9)
    report = ludotheque.evaluate(game, ["heuristic", "random"], 3500, seed=1)
    assert report == ludotheque.evaluate(game, ["heuristic", "random"], 3500, seed=1)
    assert report.agents != ludotheque.evaluate(game, ["heuristic", "random"], 3500, seed=2).agents
    assert [agent.name for agent in report.agents] == ["heuristic", "random", "random"]
    assert sum(agent.score for agent in report.agents) == pytest.approx(1)
    assert 0 < report.truncated < 3500
    for agent in report.agents:
        assert agent.wins + agent.draws + agent.losses == 3500
        assert agent.draws == agent.truncated == report.truncated
        assert agent.score == pytest.approx((agent.wins + agent.draws / 3) / 3500)
        assert sum(seat.wins for seat in agent.by_seat) == agent.wins
        assert {seat.wins + seat.draws + seat.losses for seat in agent.by_seat} == {1166, 1167}


def test_a_draw_among_four_players_is_a_quarter_of_a_win_in_every_figure():
    report = ludotheque.evaluate("mouse_race", ["random"], 400, max_moves=1)
    first = report.agents[0]
    assert (first.draws, first.score, report.blocks) == (400, 0.25, [[0.25] * 4] * 100)
    assert first.interval == pytest.approx((0.25, 0.25), abs=0.04)


def test_repeated_games_are_counted_and_openings_vary_them():
    repeated = ludotheque.evaluate("dames", [first_legal], 200, opening_moves=0)
    assert repeated.distinct_games == 1
    assert "only 1 of 200 games are distinct" in repeated.warnings[0]
    varied = ludotheque.evaluate("dames", [first_legal], 200, opening_moves=12)
    assert varied.distinct_games == 100  # each opening is played from both seats
    assert (varied.agents[0].score, varied.warnings) == (0.5, [])


def test_an_opening_never_changes_a_solved_result():
    report = ludotheque.evaluate("cat_and_mouse", ["perfect"], 400, opening_moves=10)
    assert [seat.wins for seat in report.agents[0].by_seat] == [0, 200]


def test_solitaire_reports_its_own_measures():
    game = ludotheque.game("solitaire", position="....o....o.......................")
    report = ludotheque.evaluate(game, ["random"], 4000)
    expected = {"solved": 1, "solved_on_centre": 0.5, "pegs_left": 1}
    assert report.measures == pytest.approx(expected, abs=0.03)
    assert ludotheque.evaluate("solitaire", ["random"], 10).agents[0].losses == 10


@pytest.mark.parametrize(
    ("name", "options"), [("cat_and_mouse", {}), ("solitaire", {"pegs": 14, "goal": "centre"})]
)
def test_perfect_never_blunders(name, options):
    game = ludotheque.game(name, **options)
    agents = ["perfect", "random"][: game.players]
    result = ludotheque.evaluate(game, agents, 100, exact=True).agents[0]
    assert result.blunders.decisions > 300
    assert result.blunders.rate == 0
    assert game.solo or not result.best_response.beatable


def test_a_planted_mistake_is_caught_by_both_exact_measures():
    game = ludotheque.game("cat_and_mouse")
    perfect, trap = ludotheque.agent("perfect", game), game.parse("C:M26:C1,2,3,4")
    row = np.zeros(1, np.int64)

    def loses(action):
        state = trap.clone()
        state.apply(action)
        return game.solver().is_won(state.data, row, row)[0]

    mistake = next(filter(loses, trap.legal_actions()))

    class Flawed(ludotheque.Agent):
        def choose(self, states, rows, rngs, actions):
            perfect.choose(states, rows, rngs, actions)
            for row in rows:
                if game.write_position(game.view(states[row : row + 1])) == trap.text():
                    actions[row] = mistake

    agents = [Flawed(game, "flawed"), "random"]
    result = ludotheque.evaluate(game, agents, 100, opening_moves=0, exact=True).agents[0]
    assert result.blunders.examples == [
        {"position": trap.text(), "move": trap.action_text(mistake)}
    ]
    assert 0 < result.blunders.rate < 0.2
    response = result.best_response
    assert response.line[:2] == ["30-26", trap.action_text(mistake)]
    state = game.parse(response.start)
    for move in response.line:
        state.play(move)
    assert state.winner == 0


def test_a_solitaire_blunder_can_be_pasted_back():
    game = ludotheque.game("solitaire", goal="centre", position="....o....o.......................")
    blunders = ludotheque.evaluate(game, ["random"], 1000, exact=True).agents[0].blunders
    assert blunders.rate == pytest.approx(0.5, abs=0.06)
    assert blunders.examples == [{"position": game.options["position"], "move": "d3-d1"}]


@pytest.mark.parametrize(
    ("name", "options", "games"),
    [
        ("dames", {}, 40),
        ("chinese_checkers", {"players": 3, "pegs": 3}, 12),
        ("solitaire", {"pegs": 10}, 100),
    ],
)
@pytest.mark.slow
def test_a_tournament_ignores_the_order_of_its_agents(name, options, games):
    game, agents = ludotheque.game(name, **options), ["random", "heuristic", "mcts:20"]
    standings = ludotheque.tournament(game, agents, games)
    assert standings == ludotheque.tournament(game, agents[::-1], games)
    assert standings.agents[-1].name == "random"
    assert standings.agents[0].rating > 0 > standings.agents[-1].rating


def test_a_clean_sweep_does_not_blur_the_other_ratings():
    close = Pairing(0, 1, np.tile([1.0, 1.0, 0.0], 200), 1)
    sweeps = [Pairing(winner, 2, np.ones(600), 1) for winner in (0, 1)]
    ratings = fit_ratings(3, [close, *sweeps])
    first, second, swept = ratings.intervals(np.eye(3))
    assert ratings.values[0] - ratings.values[1] == pytest.approx(400 * math.log10(2), abs=2)
    assert first[0] > second[1] > second[0] > swept[1] > swept[0] == -math.inf


def test_the_commands_print_json_and_csv(command):
    status, out, _ = command("evaluate", "DAMES", "heuristic", "random", "--games", 50, "--json")
    report = json.loads(out)
    assert (status, report["games"], report["truncated"]) == (0, 50, 0)
    assert {"name", "wins", "draws", "losses", "score", "interval"} <= set(report["agents"][0])
    arguments = ("tournament", "dames", "random", "heuristic", "--games", 20)
    standings = json.loads(command(*arguments, "--json")[1])
    rows = list(csv.DictReader(command(*arguments, "--csv")[1].splitlines()))
    assert [float(row["rating"]) for row in rows] == [
        each["rating"] for each in standings["agents"]
    ]
    assert "heuristic" in command(*arguments)[1].splitlines()[3]
    status, out, errors = command(
        "evaluate", "solitaire", "heuristic", "--option", "pegs=2", "goal=center", "--exact"
    )
    assert "solved on centre: 1.000" in out
    assert "warning: only 4 of 1,000 games are distinct" in out
    assert errors == ""
