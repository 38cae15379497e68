"""Balanced openings, and openings that the user gives."""

import re
from collections import Counter

import numpy as np
import pytest

import ludotheque
from ludotheque import InputError
from tests.support import first_legal

AMERICAN = ludotheque.game("dames", rules="american")
ENDINGS = ["B:W21,K22:B1,2", "W:W30,31:B3,K9", "B:W25:B5,6"]


def played(game, games, agents=("random",), **settings):
    return ludotheque.evaluate(game, agents, games, keep=games, **settings).records


def after_opening(record):
    return [state for state, _ in record.positions()][record.opening]


def is_lopsided(state):
    _, white, black, *huffable = state.text().split(":")
    return bool(huffable) or white.count(",") != black.count(",")


def material(state, player):
    _, white, black, *_ = state.text().split(":")
    return (black.count(",") - white.count(",")) * (-1 if player else 1)


def best_material(state, player, moves):
    """By plain minimax, which goes on for as long as a capture is forced."""
    legal = state.legal_moves()
    if moves <= 0 and "x" not in legal[0]:
        return material(state, player)
    values = []
    for move in legal:
        after = state.clone()
        after.play(move)
        values.append(best_material(after, player, moves - 1))
    return max(values) if state.current_player == player else min(values)


@pytest.mark.slow
def test_balanced_openings_leave_no_huff_and_no_lead():
    usual = [after_opening(each) for each in played("dames", 300)]
    assert 0.3 < sum(map(is_lopsided, usual)) / 300 < 0.6
    level = [after_opening(each) for each in played("dames", 300, openings="balanced")]
    assert not any(map(is_lopsided, level))
    counts = Counter(state.text() for state in level)
    assert len(counts) > 90
    assert all(count % 2 == 0 for count in counts.values())  # each from both seats


@pytest.mark.slow
def test_balanced_openings_hide_no_short_combination():
    records = played(AMERICAN, 40, openings="balanced", opening_moves=6, fixed_seats=True)
    assert {best_material(after_opening(each), 0, 2) for each in records} == {0}


def test_a_seed_keeps_its_balanced_openings():
    """Recorded, as a guard against change."""
    records = played("dames", 3, openings="balanced", fixed_seats=True)
    assert sorted(" ".join(each.moves[:4]) for each in records) == [
        "11-15 23-18 8-11 21-17",
        "11-16 23-19 16-20 22-17",
        "9-13 24-20 6-9 28-24",
    ]


@pytest.mark.slow
def test_openings_are_balanced_for_more_than_two_players():
    """With this shaping, a player's return is how far they have come."""
    game = ludotheque.game("chinese_checkers", players=3, pegs=3, max_turns=10, reward="progress")
    usual, level = (
        [after_opening(each) for each in played(game, 90, openings=kind, opening_moves=6)]
        for kind in ("random", "balanced")
    )
    assert len({state.text() for state in level}) == 30
    usual_lead, level_lead = (
        np.mean([np.ptp(it.returns()) for it in its]) for its in (usual, level)
    )
    assert level_lead < usual_lead / 2


def test_each_position_of_a_file_is_played_from_both_seats(tmp_path, command):
    path = tmp_path / "endings.txt"
    path.write_text("# three endings\n\n" + "\r\n".join(ENDINGS), "utf-16")
    for out in (tmp_path / "games.txt", tmp_path / "games.pdn"):
        agents = ("heuristic", "random", "--games", 6)
        status, text, _ = command("evaluate", "dames", *agents, "--openings", path, "--record", out)
        assert (status, f"3 openings from {path}" in text) == (0, True)
        starts = [(after_opening(it).text(), it.agents[0]) for it in ludotheque.read_records(out)]
        assert sorted(starts) == sorted((at, who) for at in ENDINGS for who in agents[:2])


def test_random_moves_may_follow_given_positions():
    records = played("dames", 6, openings=ENDINGS, opening_moves=2)
    assert {(each.game.options["position"], each.opening) for each in records} == {
        (position, 2) for position in ENDINGS
    }


def test_unfinished_games_are_openings_as_they_stand(tmp_path):
    lines = ["11-15 23-19 8-11", "9-14 22-18 5-9", "11-15 22-18 15x22 25x18"]
    path = tmp_path / "ballot.pdn"
    path.write_text("".join(f'[Event "ballot"]\n{line} *\n\n' for line in lines))
    records = played(AMERICAN, 6, openings=path)
    assert Counter(" ".join(it.moves[: it.opening]) for it in records) == dict.fromkeys(lines, 2)
    assert {each.game for each in records} == {AMERICAN}
    standings = ludotheque.tournament(AMERICAN, ["random", "heuristic"], 6, openings=path, keep=6)
    assert {" ".join(it.moves[: it.opening]) for it in standings.records} == set(lines)


BALLOTS = ["9-13 21-17 5-9", "11-15 22-18 15x22"]


@pytest.mark.parametrize("suffix", [".txt", ".pdn"])
@pytest.mark.parametrize(
    "text",
    [
        "9-13 21-17 5-9\n11-15 22-18 15x22\n",
        "1. 9-13 21-17 2. 5-9\r\n\r\n1.11-15 1...22-18 2.15-22 *",
        "# a deck\n001 09-13 21-17 05-09  # hard\n2\t11-15, 22-18, 15x22 (Single Corner)",
        "1) 9-13;21-17;5-9 // hard\n(2) 11-15 {Old Faithful} 22-18 15x22#easy",
    ],
)
def test_a_file_may_have_a_line_of_moves_for_each_opening(tmp_path, text, suffix):
    (path := tmp_path / f"deck{suffix}").write_text(text, "utf-8-sig")
    report = ludotheque.evaluate(AMERICAN, ["heuristic", "random"], 4, openings=path, keep=4)
    assert report.settings.openings_count == 2
    assert sorted(" ".join(it.moves[: it.opening]) for it in report.records) == sorted(BALLOTS * 2)


def test_lines_of_moves_work_in_a_list_and_in_any_notation(matchsticks):
    records = played(AMERICAN, 4, openings=BALLOTS, opening_moves=2)
    assert {it.moves[: it.opening] for it in records} == {("9-13", "21-17"), ("11-15", "22-18")}
    (record,) = played(matchsticks, 1, openings=["1. take 3 take 1 2. take 2"])
    assert record.moves[: record.opening] == ("take 3", "take 1", "take 2")


def test_a_comment_may_follow_a_position(tmp_path):
    (path := tmp_path / "book").write_text(f"{ENDINGS[0]}  # a king\n{ENDINGS[1]} {{level}}")
    assert {after_opening(it).text() for it in played("dames", 4, openings=path)} == {*ENDINGS[:2]}


@pytest.mark.parametrize("suffix", [".txt", ".pdn"])
def test_finished_games_give_their_first_moves(tmp_path, suffix):
    path = (tmp_path / "games").with_suffix(suffix)
    ludotheque.evaluate(AMERICAN, ["heuristic"], 4, record=path)
    games = ludotheque.read_records(path)
    for moves, taken in ((None, 4), (9, 9)):
        records = played(AMERICAN, 8, openings=path, opening_moves=moves)
        assert {it.moves[: it.opening] for it in records} == {it.moves[:taken] for it in games}
    with pytest.raises(InputError, match="game 1: it is over within 1000 moves"):
        played(AMERICAN, 8, openings=path, opening_moves=1000)


def test_games_with_dice_or_a_drawn_start_give_their_positions():
    for game in (ludotheque.game("mouse_race", players=2), ludotheque.game("solitaire", pegs=12)):
        games = played(game, 2, fixed_seats=True)
        records = played(game, 2, openings=games, opening_moves=2, fixed_seats=True)
        expected = {[state for state, _ in each.positions()][2].text() for each in games}
        assert {after_opening(each).text() for each in records} == expected


def test_a_short_book_is_not_mistaken_for_a_long_match():
    once, often = (
        ludotheque.evaluate("dames", [first_legal, "baseline"], games, openings=ENDINGS)
        for games in (6, 600)
    )
    assert often.agents[0].interval == pytest.approx(once.agents[0].interval)
    assert "more openings would vary them" in often.warnings[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# nothing\n", "holds no opening"),
        (f"{ENDINGS[0]}\nB:W99:B1\n", "line 2: bad dames position"),
        (f"{ENDINGS[0]}\nB:W21:B\n", "line 2: cannot start from"),
        ("B:W99:B1\n", "line 1: bad dames position"),
        ("11-15 23-19\n11-15 11-15\n", "line 2: bad dames position"),
        ("11-15 11-15\n", "Nor is it moves from the start: move '11-15' is illegal"),
        ("11-15 23-19 7 8-11\n", "move '7' is illegal"),
        ("1.\n", "holds no move"),
        ('[Event "x"]\n11-15 11-15 *\n', "11-15"),
    ],
)
def test_a_bad_file_of_openings_is_refused(tmp_path, content, cause):
    (tmp_path / "book").write_text(content)
    with pytest.raises(InputError, match=re.escape(cause)):
        ludotheque.evaluate("dames", ["random"], openings=tmp_path / "book")


def test_other_bad_openings_are_refused():
    for name, openings, cause in [
        ("dames", "balansed", "random, balanced or a file, and there is no balansed"),
        ("dames", 4, "random, balanced, a file or a list"),
        ("dames", [4], "opening 1: a position must be text"),
        ("dames", played("cat_and_mouse", 1), "a game of cat_and_mouse"),
        ("mouse_race", ["stay"], "those would depend on chance"),
        ("mouse_race", "balanced", "no opening to balance"),
    ]:
        with pytest.raises(InputError, match=cause):
            ludotheque.evaluate(name, ["random"], openings=openings)


def test_max_moves_counts_the_opening():
    report = ludotheque.evaluate("dames", ["random"], 10, max_moves=2, keep=10)
    assert {(len(each.moves), each.opening) for each in report.records} == {(2, 1)}
    for opening in ({"opening_moves": 2}, {"openings": ["11-15 22-18"]}):
        with pytest.raises(InputError, match="nothing to play after an opening of 2 moves"):
            ludotheque.evaluate("dames", ["random"], 10, max_moves=2, **opening)
