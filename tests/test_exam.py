"""The exam, marked again from the plain rules."""

import json

import pytest

import ludotheque
from ludotheque.evaluation.exam import PLAY, UNIFORM, exam, exam_positions
from ludotheque.solving.solver import solve
from tests import reference
from tests.support import first_legal

pytestmark = pytest.mark.slow

GAMES = pytest.mark.parametrize(
    ("name", "options"), [("cat_and_mouse", {}), ("solitaire", {}), ("dames", {})]
)


def right_moves(game, text):
    """Each move, and whether it keeps the result."""
    plain, result = reference.load(game.name, text), solve(game.parse(text)).result
    assert result != "loss"
    marks = {}
    for move in plain.moves():
        after = plain.copy()
        after.play(move)
        kept = result if result == "draw" or after.player == plain.player else "loss"
        marks[move] = solve(game.parse(after.text())).result == kept
    return marks


@GAMES
def test_an_exam_is_marked_by_the_rules(name, options):
    game = ludotheque.game(name, **options)
    agent = ludotheque.agent(first_legal, game)
    report = exam(game, agent, 120)
    for kind, part in report.parts.items():
        texts, failures = exam_positions(game, kind, 60, 0), []
        for text in texts:
            marks, state = right_moves(game, text), game.parse(text)
            assert set(marks.values()) == {True, False}
            move = min(state.move_actions().items(), key=lambda pair: pair[1])[0]
            failures += [] if marks[move] else [(text, move)]
        assert len(set(texts)) == part.positions == 60
        assert part.score == pytest.approx(1 - len(failures) / 60)
        assert [(each.position, each.move) for each in part.failures] == failures[:5]
        assert all(right_moves(game, each.position)[each.best] for each in part.failures)
        assert sum(band.positions for band in part.by_distance.values()) == 60
    assert report.score == pytest.approx(sum(part.score for part in report.parts.values()) / 2)
    centre = (120 * report.score + 1.92) / 123.84  # Agresti and Coull's interval
    margin = 1.96 * (centre * (1 - centre) / 123.84) ** 0.5
    assert report.interval == pytest.approx((centre - margin, centre + margin), abs=1e-4)


@GAMES
def test_perfect_scores_one_and_random_what_chance_does(name, options):
    game = ludotheque.game(name, **options)
    perfect, chance = exam(game, "perfect", 600), exam(game, "random", 600)
    assert perfect.curves() == {"exam": 1, "exam play": 1, "exam uniform": 1}
    assert perfect.chance == chance.chance == pytest.approx(chance.score, abs=0.06)


def test_the_seed_alone_chooses_the_positions():
    game, other_start = (ludotheque.game("cat_and_mouse", mouse_start=at) for at in (30, 31))
    for kind in (PLAY, UNIFORM):
        texts = exam_positions(game, kind, 20, 0)
        assert texts == exam_positions(other_start, kind, 30, 0)[:20]
        assert texts != exam_positions(game, kind, 20, 1)


def test_the_exam_command(command):
    status, output, _ = command("exam", "cat_and_mouse", "heuristic", "--positions", 101, "--json")
    content = json.loads(output)
    assert (status, content["positions"], len(content["interval"])) == (0, 101, 2)
    text = command("exam", "cat_and_mouse", "heuristic", "--positions", 101)[1]
    assert f"{content['score']:.3f}" in text
    assert content["parts"]["uniform"]["failures"][0]["position"] in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["exam", "mouse_race", "random"], "an exam needs a solved game"),
        (["exam", "chinese_checkers", "random", "--option", "pegs=3", "players=3"], "players=3"),
        (["exam", "dames", "random", "--positions", "0"], "positions must be a whole number"),
        (["solve", "solitaire", "--pieces", "4"], "takes no --pieces"),
        (["solve", "chinese_checkers", "--pieces", "4", "--option", "pegs=3"], "solved whole"),
        (["solve", "dames", "--pieces", "1"], "pieces must be a whole number"),
        (["solve", "dames", "--threads", "0"], "--threads must be a whole number"),
    ],
)
def test_bad_requests_are_refused(command, arguments, message):
    status, _, error = command(*arguments)
    assert status == 2
    assert message in error
