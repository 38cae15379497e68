"""Matches that end early: by a sequential test, by an error, or by Ctrl-C."""

import json
import math
import signal
from collections import Counter

import gymnasium
import numpy as np
import pytest

import ludotheque
from ludotheque import InputError
from ludotheque.evaluation.statistics import score_interval, sequential_test, stopped_score_interval
from tests.coverage_cases import sequential_match
from tests.support import first_legal

PAIR_SCORES = np.linspace(0, 1, 5)


@pytest.mark.parametrize(
    ("pairs", "hypotheses", "llr"),
    [
        ((223, 9863, 20279 + 1000, 10037, 246), (0.5, 2.5), -3.07),
        ((871, 26175, 55003 + 980, 26678, 821), (0, 2), -4.98),
    ],
)
def test_the_ratios_are_those_of_fastchess(pairs, hypotheses, llr):
    test = sequential_test(PAIR_SCORES, np.array(pairs, float), hypotheses)
    assert (test.llr, test.decision) == (pytest.approx(llr, rel=0.01), "H0")


@pytest.mark.parametrize("rival_seats", [1, 3])
def test_with_only_wins_and_losses_the_ratio_is_walds(rival_seats):
    under_h0, under_h1 = 1 / (1 + rival_seats), 10 / (10 + rival_seats)
    for wins, losses in ((5, 2), (3, 0)):
        walds = wins * math.log(under_h1 / under_h0)
        walds += losses * math.log((1 - under_h1) / (1 - under_h0))
        counts = np.array([wins, losses], float)
        test = sequential_test(np.array([1.0, 0.0]), counts, (0, 400), rival_seats)
        assert test.llr == pytest.approx(walds)


@pytest.mark.parametrize(
    ("llr", "decision"), [(2.95, "H1"), (2.94, None), (-2.94, None), (-2.95, "H0")]
)
def test_the_bounds_are_walds(llr, decision):
    """They are at log(0.95 / 0.05). Here a win multiplies the ratio by 10, and a loss divides."""
    counts = np.array([5 + llr / math.log(10), 5])
    assert sequential_test(np.array([1.0, 0.0]), counts, (-400, 400)).decision == decision


@pytest.mark.slow
@pytest.mark.parametrize(("lead", "wrong"), [(0, "H1"), (40, "H0")])
def test_the_error_rates_are_at_most_one_in_twenty(lead, wrong):
    rng = np.random.default_rng(0)
    decisions = [sequential_match(rng, lead, (0, 40), 0.3)[0] for _ in range(500)]
    assert 0.01 < decisions.count(wrong) / 500 < 0.065


def test_a_match_stops_once_it_is_decided(command, tmp_path):
    flags = ("--sprt", "-10", "10", "--json", "--record", tmp_path / "games.txt")
    report = json.loads(command("evaluate", "dames", "heuristic", "random", *flags)[1])
    assert (report["sprt"]["decision"], report["partial"]) == ("H1", False)
    assert report["games"] == len(ludotheque.read_records(tmp_path / "games.txt")) < 200
    scores, counts = np.unique(np.array(report["blocks"])[:, 0], return_counts=True)
    assert report["sprt"]["llr"] == pytest.approx(sequential_test(scores, counts, (-10, 10)).llr)


@pytest.mark.parametrize("agents", [["random", "random"], ["alphabeta:1", "alphabeta:2"]])
def test_a_sequential_test_is_the_same_on_any_number_of_threads(agents):
    one, three = (
        ludotheque.evaluate("dames", agents, 9999, sprt=(0, 50), threads=n) for n in (1, 3)
    )
    assert (one, one.blocks, one.sprt.decision) == (three, three.blocks, "H0")
    assert one.blocks == ludotheque.evaluate("dames", agents, one.games).blocks


def test_among_three_players_equal_strength_is_a_third_of_the_wins():
    game = ludotheque.game("mouse_race", players=3)
    report = ludotheque.evaluate(game, ["random"], 16, fixed_seats=True, sprt=(0, 400))
    first = report.agents[0]
    walds = first.wins * math.log((10 / 12) / (1 / 3)) + first.losses * math.log((2 / 12) / (2 / 3))
    assert report.sprt.llr == pytest.approx(walds)


def test_replays_of_one_game_decide_nothing():
    report = ludotheque.evaluate(
        "dames", ["baseline", first_legal], 400, opening_moves=0, sprt=(0, 20)
    )
    assert (report.agents[0].score, report.games, report.sprt.decision) == (1, 400, None)
    assert "undecided after 400 games" in report.warnings[0]


@pytest.mark.parametrize(
    ("game", "sprt", "cause"),
    [
        ("dames", (5, 5), "a lower Elo under H0"),
        ("dames", 20, "such as"),
        ("dames", "02", "such as"),
        ("dames", (0, math.nan), "must be a number"),
        ("solitaire", (0, 20), "one player"),
    ],
)
def test_a_bad_test_is_refused(game, sprt, cause):
    with pytest.raises(InputError, match=cause):
        ludotheque.evaluate(game, ["random"], sprt=sprt)


class Dying(ludotheque.Agent):
    error, calls_left = RuntimeError, 1200

    def act(self, state):
        self.calls_left -= 1
        if self.calls_left < 0:
            raise self.error
        return state.legal_actions()[0]


class Interrupted(Dying):
    error = KeyboardInterrupt


AMERICAN = ludotheque.game("dames", rules="american")


@pytest.mark.parametrize("agent", [Dying, Interrupted])
def test_the_games_that_ended_before_an_error_are_kept(agent, tmp_path):
    path = tmp_path / "games.txt"
    with pytest.raises(agent.error) as raised:
        ludotheque.evaluate(AMERICAN, [agent, "random"], 50, record=path, keep=50)
    report, records = raised.value.report, ludotheque.read_records(path)
    assert report.partial
    assert 0 < report.games == len(records) < 50
    assert f"{report.games} of 50 games had ended" in report.warnings[0]
    assert [records[number - 1] for number in report.record_numbers] == report.records
    results = Counter(
        it.result == f"player_{it.agents.index(agent.__name__)} wins" for it in records
    )
    assert report.agents[0].wins == results[True]
    survivor = agent(AMERICAN)
    survivor.calls_left = math.inf
    whole = ludotheque.evaluate(AMERICAN, [survivor, "random"], 50, keep=50)
    assert all(each in whole.records for each in records)


class Terminated(Dying):
    def act(self, state):
        if self.calls_left == 1:
            signal.raise_signal(signal.SIGTERM)
        return super().act(state)


def test_a_signal_keeps_the_games_that_had_ended(command, tmp_path):
    flags = "--option", "rules=american", "--games", 50, "--record", tmp_path / "games.txt"
    status, out, _ = command("evaluate", "dames", f"{__name__}:Terminated", "random", *flags)
    games = len(ludotheque.read_records(tmp_path / "games.txt"))
    assert (status, games > 0, f"{games} games (partial)" in out) == (130, True, True)


@pytest.mark.slow
def test_the_games_that_ended_before_an_error_in_a_hosted_game_are_kept():
    class Ledge(gymnasium.Env):
        """Stop for half a point a step. The observation is no zero or one."""

        observation_space, action_space = gymnasium.spaces.Box(0, 9), gymnasium.spaces.Discrete(2)
        breaks_at = math.inf

        def reset(self, seed=None, options=None):
            self.place = 0.0
            return np.float32([self.place]), {}

        def step(self, action):
            self.place += 0.5
            if self.place == self.breaks_at:
                raise ZeroDivisionError
            return np.float32([self.place]), 0.5, action == 0 or self.place == 4, False, {}

    game = ludotheque.game(Ledge)
    stops_at_two = ludotheque.evaluate(game, [lambda seen, _: (seen[:, 0] < 1.5).astype(int)], 10)
    assert (stops_at_two.agents[0].mean_return, stops_at_two.distinct_games) == (2, 1)
    Ledge.breaks_at = 1.5
    with pytest.raises(ZeroDivisionError) as raised:
        ludotheque.evaluate(game, ["random"], 30, seed=1)
    assert 0.5 < raised.value.report.agents[0].mean_return < 1  # the games of one step or two


def test_an_error_before_any_game_has_ended_leaves_no_file(tmp_path):
    with pytest.raises(RuntimeError) as raised:
        ludotheque.evaluate(AMERICAN, [Dying, "random"], 2000, record=tmp_path / "games.txt")
    assert (hasattr(raised.value, "report"), list(tmp_path.iterdir())) == (False, [])


def test_the_command_prints_a_partial_result(command):
    agents = (f"{__name__}:Interrupted", "random", "--option", "rules=american")
    status, out, errors = command("evaluate", "dames", *agents, "--games", 50)
    assert (status, "games (partial)" in out, "interrupted" in errors) == (130, True, True)


@pytest.mark.parametrize(
    ("name", "options", "agents"),
    [
        ("dames", {}, ["heuristic", "random"]),
        ("mouse_race", {"players": 3}, ["heuristic", "random"]),
        ("solitaire", {"pegs": 8}, ["heuristic", "random"]),
    ],
)
def test_a_tournament_keeps_the_matches_that_ended(name, options, agents):
    def unwell(observations, masks):
        raise RuntimeError

    with pytest.raises(RuntimeError) as raised:
        ludotheque.tournament(
            ludotheque.game(name, **options), [unwell, *agents], 30, anchor=unwell
        )
    standings = raised.value.report
    assert (standings.partial, standings.anchor) == (True, None)
    assert {each.name for each in standings.agents} == set(agents)
    assert "cut short" in str(standings)


@pytest.mark.slow
def test_the_interval_holds_when_the_match_stops_as_soon_as_it_misleads():
    """That is the worst rule for stopping. An interval for a fixed length fails it far more."""
    rng, looks, misses = np.random.default_rng(0), range(32, 1024, 96), []
    for _ in range(100):
        scores = rng.choice([0, 0.5, 1], 1024, p=[0.3, 0.2, 0.5])
        misses.append(
            [
                any(not low <= 0.6 <= high for low, high in (kind(scores[:n], 2) for n in looks))
                for kind in (stopped_score_interval, score_interval)
            ]
        )
    stopped, fixed = np.mean(misses, axis=0)
    assert stopped <= 0.05 < fixed


def test_a_sequential_match_reports_that_interval():
    report = ludotheque.evaluate("dames", ["heuristic", "alphabeta:2"], 2000, sprt=(0, 100))
    fixed = ludotheque.evaluate("dames", ["heuristic", "alphabeta:2"], report.games)
    (low, high), (fixed_low, fixed_high) = report.agents[0].interval, fixed.agents[0].interval
    assert low < fixed_low < report.agents[0].score == fixed.agents[0].score < fixed_high < high
    assert high - low < 2 * (fixed_high - fixed_low)
