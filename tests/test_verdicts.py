"""What a result must say, so that it misleads nobody."""

import hashlib
import json
import math
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest

import ludotheque
from ludotheque import InputError
from ludotheque.agents import live_games
from ludotheque.agents.base import let_agents_play
from ludotheque.agents.entrants import agent_warnings
from ludotheque.agents.policy import BASELINES_FOLDER, PolicyAgent
from ludotheque.evaluation.statistics import score_interval
from tests.support import first_legal

AMERICAN, LEAFLET = (
    BASELINES_FOLDER / "dames_american.safetensors",
    BASELINES_FOLDER / "dames.safetensors",
)
# Kings in opposite corners, which `shuffling` walks to and fro.
ENDLESS = ludotheque.game("dames", rules="american", draw_after=None, position="B:WK32:BK1")


def shuffling(observations, masks):
    """The highest action, which for a lone king is a step back towards its own edge."""
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def test_an_overflowing_policy_is_an_error_that_names_it_and_the_position():
    game = ludotheque.game("dames")
    policy = ludotheque.agent("baseline", game).policy
    huge = replace(policy, activation="relu", actor=[(w * 1e20, b) for w, b in policy.actor])
    with pytest.raises(InputError, match=r"agent huge: .*not finite \(in the position B:W"):
        ludotheque.evaluate(game, [PolicyAgent(game, "huge", huge), "random"], 10)


@pytest.mark.slow
def test_a_game_given_by_name_takes_the_options_of_a_policy(tmp_path, command):
    path = shutil.copy(AMERICAN, tmp_path / "mine.safetensors")
    game = ludotheque.game("dames", rules="american")
    for agents in ([path, "heuristic"], ["heuristic", str(path)], [ludotheque.agent(path, game)]):
        assert ludotheque.evaluate("dames", agents, 20) == ludotheque.evaluate(game, agents, 20)
    assert ludotheque.tournament("dames", ["random", path], 2).options == {"rules": "american"}
    printed = json.loads(command("evaluate", "dames", "random", path, "--games", 20, "--json")[1])
    assert (printed["options"], printed["warnings"]) == ({"rules": "american"}, [])


def test_a_policy_under_other_rules_gets_a_warning_that_names_both():
    for first, second, own, played in [
        (AMERICAN, LEAFLET, "leaflet", "american"),
        (LEAFLET, AMERICAN, "american", "leaflet"),
    ]:
        warning = f"{second} was trained with rules={own}, but plays with rules={played}"
        for compare in (ludotheque.evaluate, ludotheque.tournament):
            result = compare("dames", [first, second], 4)
            assert result.warnings == [warning]
            assert f"warning: {warning}" in str(result)


@pytest.mark.parametrize(
    ("options", "trained", "playing"),
    [
        ({"huffing": False}, "huffing=true", "huffing=false"),
        ({"rules": "czech", "huffing": True}, "rules=leaflet", "rules=czech"),
        ({"draw_after": None}, "draw_after=80", "no draw_after"),
    ],
)
def test_a_warning_says_what_an_option_of_none_means(options, trained, playing):
    game = ludotheque.game("dames", **options)
    warnings = agent_warnings(game, [ludotheque.agent("baseline", game)])
    assert warnings == [f"baseline was trained with {trained}, but plays with {playing}"]


def test_other_starts_and_shaping_are_not_other_rules():
    game = ludotheque.game("chinese_checkers", win_rule="filled", first_player="random")
    assert ludotheque.evaluate(game, ["baseline", "heuristic"], 2).warnings == []


def test_repeats_do_not_narrow_an_interval():
    agents = ["baseline", first_legal]
    two, many = (ludotheque.evaluate("dames", agents, n, opening_moves=0) for n in (2, 1000))
    assert (many.distinct_games, many.agents[0].score) == (2, 1)
    assert many.agents[0].interval == pytest.approx(two.agents[0].interval)
    assert many.agents[0].interval[0] < 0.5
    assert "warning: only 2 of 1,000 games are distinct" in str(many)
    two, many = (ludotheque.tournament("dames", agents, n, opening_moves=0) for n in (2, 200))
    assert many.agents[0].interval == pytest.approx(two.agents[0].interval)
    assert "warning: baseline against first_legal: only 2 of 200" in str(many)


def test_games_played_three_times_give_the_interval_of_once():
    scores = np.random.default_rng(0).integers(0, 3, 80) / 2
    assert score_interval(np.tile(scores, 3), 2, 1 / 3) == pytest.approx(score_interval(scores, 2))


def test_truncations_are_counted_and_explained():
    report = ludotheque.evaluate("chinese_checkers", ["heuristic", "random"], 20)
    standings = ludotheque.tournament("chinese_checkers", ["heuristic", "random"], 20)
    assert report.truncated == standings.truncated == standings.agents[0].truncated > 10
    for result in (report, standings):
        assert f"{result.truncated} truncated" in str(result)
        assert f"{result.truncated} of 20 games were truncated" in result.warnings[0]
        assert "win_rule=filled" in result.warnings[0]


def test_tournaments_with_neighbouring_seeds_share_no_game():
    first, second = (
        {
            each.seed
            for each in ludotheque.tournament("dames", ["random"] * 3, 4, n, keep=12).records
        }
        for n in (0, 1)
    )
    assert (len(first), len(second), first & second) == (6, 6, set())


def test_a_tournament_travels_to_other_processes():
    def spread(function, matches):
        return [
            pickle.loads(pickle.dumps(function))(pickle.loads(pickle.dumps(it))) for it in matches
        ]

    settings = {"games": 4, "openings": ["B:W21,K22:B1,2", "W:W30,31:B3,K9"], "keep": 3}
    here = ludotheque.tournament("dames", ["random", "baseline"], **settings)
    there = ludotheque.tournament("dames", ["random", "baseline"], **settings, spread=spread)
    assert (here, here.records) == (there, there.records)


def test_json_holds_all_that_decides_a_result(tmp_path, command):
    book = tmp_path / "book.txt"
    book.write_text("B:W21-32:B1-11,15")
    flags = ("--games", 2, "--sample", "--openings", book, "--max-moves", 30, "--json")
    for name in ("evaluate", "tournament"):
        result = json.loads(command(name, "dames", AMERICAN, "baseline", *flags)[1])
        settings = result["settings"]
        assert result["version"] == ludotheque.__version__
        assert settings["options"] == ludotheque.game("dames", rules="american").options
        assert (settings["sample"], settings["max_moves"]) == (True, 30)
        assert (settings["openings"], settings["openings_count"]) == (str(book), 1)
        digest = hashlib.sha256(AMERICAN.read_bytes()).hexdigest()
        assert [each["policy_sha256"] for each in result["agents"]] == [digest, digest]


@pytest.mark.parametrize(
    "change",
    [
        {"fixed_seats": True},
        {"exact": True},
        {"sample": True},
        {"opening_moves": 2},
        {"max_moves": 99},
        {"openings": ["C:M26:C1,2,3,4"]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_each_setting_leaves_a_trace(change):
    usual, other = (
        ludotheque.evaluate("cat_and_mouse", ["random"], 2, **it) for it in ({}, change)
    )
    assert usual.to_dict()["settings"] != other.to_dict()["settings"]


def test_two_lambdas_get_two_names():
    agents = [lambda seen, masks: masks.argmax(axis=1), lambda seen, masks: shuffling(seen, masks)]
    report = ludotheque.evaluate("dames", agents, 2, keep=2)
    standings = ludotheque.tournament("dames", agents, 2)
    assert [each.name for each in report.agents] == ["<lambda> #1", "<lambda> #2"]
    assert {each.name for each in standings.agents} == set(report.records[0].agents)
    same = ludotheque.evaluate("dames", ["random", "random"], 2)
    assert [each.name for each in same.agents] == ["random", "random"]


@pytest.mark.slow
def test_a_game_with_no_end_stops_at_the_safety_cap(tmp_path):
    path = tmp_path / "games.txt"
    report = ludotheque.evaluate(ENDLESS, [shuffling], 2, record=path, threads=2)
    assert (report.truncated, report.agents[0].draws, report.mean_moves) == (2, 2, 2000)
    assert "truncated by the safety cap, after 2,000 moves" in report.warnings[-1]
    assert {(len(it.moves), it.result) for it in ludotheque.read_records(path)} == {
        (2000, "unfinished")
    }
    assert ludotheque.tournament(ENDLESS, [shuffling, shuffling], 2).truncated == 2


@pytest.mark.slow
def test_games_without_their_limits_end(command):
    arguments = ("dames", "heuristic", "--option", "draw_after=none", "--games", 100, "--json")
    assert 0 < json.loads(command("evaluate", *arguments)[1])["truncated"] < 100
    game = ludotheque.game("chinese_checkers", players=3, max_turns=None)
    assert ludotheque.evaluate(game, ["random"], 3).mean_moves == 3000


def test_the_safety_cap_yields_to_a_games_own_limit_and_max_moves_does_not():
    game = ludotheque.game("dames", **{**ENDLESS.options, "draw_after": 2100})
    report = ludotheque.evaluate(game, [shuffling], 1)
    assert (report.truncated, report.mean_moves) == (0, 2100)
    report = ludotheque.evaluate(game, [shuffling], 1, max_moves=7)
    assert (report.truncated, report.mean_moves) == (1, 7)


@pytest.mark.parametrize("keep_history", [False, True])
def test_games_that_wait_for_nobody_are_cut_off_too(monkeypatch, keep_history):
    monkeypatch.setattr(live_games, "SAFETY_CAP", 10)
    games = live_games.LiveGames.blank(ENDLESS, 1, keep_history)
    games.start(games.rows, ENDLESS.template)
    let_agents_play(games, [ludotheque.agent(shuffling, ENDLESS)], skip_forced=True)
    assert ludotheque.State(ENDLESS, games.states).is_truncated


def test_an_anchor_is_the_zero_of_the_ratings(command):
    agents = ["random", "heuristic", "alphabeta:2"]
    free = {it.name: it.rating for it in ludotheque.tournament("dames", agents, 40).agents}
    anchored = ludotheque.tournament("dames", agents, 40, anchor="Heuristic")
    for each in anchored.agents:
        assert each.rating == pytest.approx(free[each.name] - free["heuristic"], abs=1e-6)
        assert (each.interval == (0, 0)) == (each.name == "heuristic")
    assert ludotheque.tournament("dames", agents[::2], 40, anchor="heuristic") == anchored
    out = command("tournament", "dames", *agents, "--games", 2, "--anchor", "random", "--json")[1]
    assert json.loads(out)["anchor"] == "random"
    with pytest.raises(InputError, match="unknown agent 'randm'"):
        ludotheque.tournament("dames", agents, anchor="randm")


@pytest.mark.slow
def test_an_anchored_rating_is_the_elo_of_the_score():
    best, _ = ludotheque.tournament(
        "dames", ["alphabeta:3", "heuristic"], 400, anchor="heuristic"
    ).agents
    score = best.scores[1]
    assert best.rating == pytest.approx(400 * math.log10(score / (1 - score)), rel=0.03)


def test_kept_games_are_bounded_and_losses_come_first():
    def results(records, name):
        seats = [each.agents.index(name) for each in records]
        return [
            0.5 if each.result == "draw" else float(each.result == f"player_{seat} wins")
            for each, seat in zip(records, seats, strict=True)
        ]

    agents = ["alphabeta:3", "heuristic"]
    report = ludotheque.evaluate("dames", agents, 40, keep=30)
    first = report.agents[0]
    assert 0 < first.losses < 30
    expected = [0] * first.losses + [0.5] * first.draws + [1] * first.wins
    assert results(report.records, agents[0]) == expected[:30]
    standings = ludotheque.tournament("dames", ["random", *agents], 40, keep=5)
    rating = {each.name: each.rating for each in standings.agents}
    assert len(standings.records) == 5
    upset = standings.records[0]
    assert results([upset], max(upset.agents, key=rating.get)) == [0]
    assert "records" not in {*report.to_dict(), *standings.to_dict()}


def test_results_show_themselves_in_a_notebook_with_names_as_plain_text():
    agent = ludotheque.agent("random", ludotheque.game("dames"))
    agent.name = "</script><b>"
    for compare in (ludotheque.evaluate, ludotheque.tournament):
        html = compare("dames", [agent, "heuristic"], 2)._repr_html_()
        assert ("<table>" in html, "&lt;/script&gt;&lt;b&gt;" in html) == (True, True)
        assert "<b>" not in html


@pytest.mark.slow
@pytest.mark.parametrize("name", ["evaluate", "tournament"])
def test_a_command_writes_its_page(tmp_path, command, name):
    page = tmp_path / "page.html"
    arguments = ("cat_and_mouse", "heuristic", "random", "--games", 4, "--html", page, "--json")
    status, out, _ = command(name, *arguments)
    assert (status, json.loads(out)["games"]) == (0, 4)
    assert "heuristic" in page.read_text("utf-8")
