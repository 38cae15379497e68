"""SVG pictures, what shows itself in a notebook, and the example notebook."""

import ast
import base64
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import ludotheque
from ludotheque.games import GAMES
from ludotheque.render.frames import BACKGROUND, picture_scene
from ludotheque.render.palette import WEIGHT
from ludotheque.render.scene import Pen, Scene
from ludotheque.render.svg import hex_colour, to_svg
from tests.reviewed_games import HOSTILE, elements, random_record, texts

NOTEBOOK = Path(__file__).parent.parent / "examples" / "from_training_to_a_blunder.ipynb"


def marks(svg, paint):
    """The points of each path that has the weights' colour as its fill or its stroke."""
    paths = [
        path.get("d") for path in elements(svg, "path") if path.get(paint) == hex_colour(WEIGHT)
    ]
    return [
        np.array([pair.split(",") for pair in path.strip("MZ").split()], float) for path in paths
    ]


def test_shapes_keep_their_places_colours_and_opacity():
    pen = Pen().at((10, 20), 2)
    pen.disc((1, 1), 3, (255, 0, 16, 51))
    pen.line([(0, 0), (5, 0)], (0, 0, 0), 2)
    svg = to_svg(Scene(40, 30, pen.shapes), scale=2)
    (root,), (disc,), (line,) = (elements(svg, tag) for tag in ("svg", "circle", "path"))
    assert (root.get("viewBox"), root.get("width")) == ("0 0 40 30", "80")
    wanted = {"cx": "12", "cy": "22", "r": "6", "fill": "#ff0010", "fill-opacity": "0.20"}
    assert disc.attrib == wanted
    assert (line.get("d"), line.get("stroke-width")) == ("M10,20 20,20", "4")


def test_another_librarys_picture_keeps_its_shape_and_its_colours():
    pytest.importorskip("pygame")
    from ludotheque.render.pixels import pixels

    wide = np.zeros((50, 100, 3), np.uint8)
    wide[:, :50, 0] = wide[:, 50:, 2] = 255
    scene = picture_scene(wide)
    painted = pixels(scene, 0.1).astype(int)
    for place, colour in (((28, 9), (255, 0, 0)), ((28, 47), (0, 0, 255)), ((4, 28), BACKGROUND)):
        assert np.abs(painted[place] - colour).max() < 12
    assert elements(to_svg(scene), "image")[0].get("href").startswith("data:image/webp;base64,")


def test_a_label_stays_plain_text():
    pen = Pen()
    pen.label(HOSTILE + "\0", (0, 0), 10, (0, 0, 0))
    svg = to_svg(Scene(9, 9, pen.shapes), HOSTILE)
    assert (texts(svg), texts(svg, "title")) == ([HOSTILE + r"\x00"], [HOSTILE])


@pytest.mark.parametrize(
    "name", ["cat_and_mouse", "chinese_checkers", "dames", "mouse_race", "solitaire"]
)
def test_a_state_draws_itself_and_its_weights(name):
    state = GAMES[name]().initial_state(0)
    assert any(f"player_{state.current_player}" in text for text in texts(state._repr_svg_()))
    assert not marks(state._repr_svg_(), "fill")
    weights = np.eye(state.game.num_actions)[state.legal_actions()[0]]
    assert len(marks(state.svg(weights=weights), "fill")) == 2  # its mark and its badge
    assert "100%" in texts(state.svg(weights=weights))


def test_a_weight_is_an_arrow_from_square_to_square():
    state = ludotheque.game("dames", rules="american").initial_state()
    svg = state.svg(weights={"11-15": 3, "9-14": 1})
    light, heavy = marks(svg, "stroke")
    # Squares are 66 wide, after a margin of 16. Square 11 is in row 2 and 15 in row 3.
    assert (heavy[0][1], marks(svg, "fill")[1][0][1]) == (16 + 2.5 * 66, 16 + 3.5 * 66)
    assert abs(heavy[0][0] - light[0][0]) == 4 * 66
    assert "11-15 (75%), 9-14 (25%)" in texts(svg)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ([1, 2], "one for each action"),
        ("abc", "numbers"),
        ({"11-15": -1}, "negative"),
        ({"1-2": 1}, "illegal"),
    ],
)
def test_bad_weights_are_refused(weights, cause):
    with pytest.raises(ludotheque.InputError, match=cause):
        ludotheque.game("dames").initial_state().svg(weights=weights)


def test_a_picture_of_the_race_shows_nothing_hidden():
    state = ludotheque.game("mouse_race").initial_state(0)
    assert state._repr_svg_() == state.resample_hidden(1, 5)._repr_svg_()
    assert state.svg(1) == state.resample_hidden(1, 5).svg(1) != state.svg()


def test_a_game_without_a_drawing_names_its_weights(matchsticks):
    shown = texts(matchsticks.initial_state().svg(weights=[0.25, 0.75, 0]))
    assert (shown.count("|"), shown[-1]) == (10, "take 2 (75%), take 1 (25%)")


def test_a_record_shows_its_names_and_tags_as_plain_text():
    record = random_record(ludotheque.game("dames"), names=[HOSTILE, "b"], tags={HOSTILE: HOSTILE})
    shown = record._repr_html_()
    assert texts(shown, "td").count(HOSTILE) == 3
    assert f"12. {record.moves[-1]}" in texts(shown, "span")


def test_a_board_within_html_is_an_image_which_jupyter_keeps_in_a_notebook_that_it_distrusts():
    record = random_record(ludotheque.game("dames"))
    (image,) = elements(record._repr_html_(), "img")
    kind, content = image.get("src").split(",")
    assert (kind, elements(record._repr_html_(), "svg")) == ("data:image/svg+xml;base64", [])
    assert "32" in texts(base64.b64decode(content).decode())


@pytest.mark.slow
@pytest.mark.parametrize("play", [ludotheque.evaluate, ludotheque.tournament])
def test_results_show_themselves_as_tables(play):
    game = ludotheque.game("dames")
    named = ludotheque.agent("heuristic", game)
    named.name = HOSTILE
    assert {HOSTILE, "random"} <= set(texts(play(game, [named, "random"], 4)._repr_html_(), "td"))


@pytest.mark.slow
def test_svg_needs_no_pygame():
    code = (
        "import sys; sys.modules['pygame'] = sys.modules['PIL'] = None; import ludotheque;"
        "print(ludotheque.game('dames').initial_state().svg())"
    )
    printed = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout
    assert elements(printed.decode(), "circle")


def run_cell(source, names):
    """As a notebook does: the value of the last line, if it is an expression."""
    *body, last = ast.parse(source).body
    is_shown = isinstance(last, ast.Expr)
    exec(compile(ast.Module(body if is_shown else [*body, last], []), NOTEBOOK.name, "exec"), names)
    return (
        eval(compile(ast.Expression(last.value), NOTEBOOK.name, "eval"), names)
        if is_shown
        else None
    )


@pytest.mark.slow
def test_the_example_notebook_goes_to_a_blunder_and_its_cells_run_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    cells, names = json.loads(NOTEBOOK.read_text("utf-8"))["cells"], {}
    values = [run_cell("".join(cell["source"]), names) for cell in cells if "outputs" in cell]
    shown = [value for value in values if value is not None]
    assert len(shown) == 7
    for value in shown:
        markup = (getattr(value, "_repr_html_", None) or value._repr_svg_)()
        assert elements(markup, "svg") or elements(markup, "table") or elements(markup, "iframe")
    blunder = names["blunder"]
    assert (blunder.player, blunder.verdict, blunder.exact) == (1, "blunder", True)
    assert (
        ludotheque.solve(blunder.state).result == ludotheque.solve(names["after"]).result == "win"
    )
    for cell in [cell for cell in cells if "outputs" in cell][2:]:  # the training has a new folder
        run_cell("".join(cell["source"]), names)
