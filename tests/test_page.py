"""The HTML page, driven in a real browser."""

import importlib.util
import io
import json
import os
import re
from dataclasses import replace

import numpy as np
import pytest

import ludotheque
from ludotheque.display.frames import board_scene
from ludotheque.review import page as page_module
from tests.browser import chromium, chromium_path
from tests.reviewed_games import HOSTILE, SMALL_JUDGE, random_record, record_of

pytestmark = pytest.mark.slow
FIVE_GAMES = ["cat_and_mouse", "chinese_checkers", "dames", "mouse_race", "solitaire"]
DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def tab():
    missing = "Chromium is not on the PATH" * (not chromium_path())
    missing = missing or "playwright is not installed" * (
        not importlib.util.find_spec("playwright")
    )
    if missing:
        (pytest.fail if os.environ.get("LUDOTHEQUE_REQUIRE_BROWSER") else pytest.skip)(missing)
    with chromium() as browser:
        yield browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "page.html"


@pytest.fixture
def visit(tab, path):
    """Opens the page. It must end the test with no error, and no request but for itself."""
    errors, requests = [], []
    listeners = {
        "console": lambda message: errors.append(message.text),
        "pageerror": lambda error: errors.append(error),
        "request": lambda request: requests.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(size=DESKTOP):
        tab.set_viewport_size(size)
        tab.emulate_media(color_scheme="light")
        tab.goto(path.as_uri())
        return tab

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert (errors, requests) == ([], [path.as_uri()])


def step_of(page):
    return int(page.text_content("#step").split("/")[0])


def data_of(path):
    return json.loads(re.search('application/json">(.*?)</script>', path.read_text("utf-8"))[1])


def write(path, records, **settings):
    ludotheque.analyse(records, judge=SMALL_JUDGE, **settings).save_html(path)


@pytest.mark.parametrize("name", FIVE_GAMES)
def test_a_game_is_stepped_through_by_buttons_keys_list_and_graph(name, path, visit):
    game = ludotheque.game(name, **({"pegs": 14} if name == "solitaire" else {}))
    record = random_record(game, 6)
    write(path, record, agent="baseline")
    page, states = visit(), [state for state, _ in record.positions()]
    assert page.locator("#weight-marks > g").count()
    assert "baseline" in page.text_content("#weights-title")
    boards = {page.inner_html("#pieces")}

    def is_at(step):
        boards.add(page.inner_html("#pieces"))
        shown = game.parse(page.input_value("#position"))
        return step_of(page) == step and shown.render(0) == states[step].render(0)

    for button, step in (("next", 1), ("last", 6), ("back", 5), ("first", 0)):
        page.click(f"#{button}")
        assert is_at(step)
    keys = ("ArrowLeft", "ArrowRight", "ArrowRight", "End", "ArrowRight", "ArrowLeft", "Home")
    for key, step in zip(keys, (0, 1, 2, 6, 6, 5, 0), strict=True):
        page.keyboard.press(key)
        assert is_at(step)
    page.click("#moves li:nth-child(5) button")
    assert is_at(4)
    assert f"5. {record.moves[4]}" in page.text_content("#played")
    page.click("#graph")  # in its middle
    assert is_at(3)
    assert len(boards) == 7
    page.click("#copy")
    page.get_by_text("Copied", exact=True).wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == page.input_value("#position")


@pytest.mark.parametrize("name", FIVE_GAMES)
def test_the_board_is_the_picture_that_pygame_paints(name, path, visit):
    pytest.importorskip("pygame")
    image = pytest.importorskip("PIL.Image")
    from ludotheque.viewer.painter import pixels

    record = random_record(ludotheque.game(name), 2)
    write(path, record)
    page = visit()
    page.keyboard.press("End")
    *_, (state, last) = record.positions()
    wanted = image.fromarray(pixels(board_scene(state, 0, last))).resize((70, 70), image.BOX)
    shot = image.open(io.BytesIO(page.locator("#board").screenshot())).convert("RGB")
    difference = np.abs(np.asarray(shot.resize((70, 70), image.BOX), int) - np.asarray(wanted))
    assert difference.mean() < 5
    assert difference[1:-1, 1:-1].max() < 100  # the fonts differ


def test_a_mistake_is_marked_and_can_be_jumped_to(matchsticks, path, visit):
    # Whoever leaves a multiple of four wins, so the third move, from 7 to 6, loses.
    record = record_of(matchsticks, ["take 2", "take 1", "take 1", "take 2"])
    ludotheque.analyse(record).save_html(path)
    page = visit()
    assert page.locator("#moves .blunder").all_text_contents() == ["3take 1??"]
    assert page.locator("#graph circle.blunder").count() == 1
    for jump in (lambda: page.keyboard.press("m"), lambda: page.click("#worst button")):
        page.keyboard.press("Home")
        jump()
        assert (step_of(page), page.text_content("#line b")) == (2, "take 3")
    assert page.text_content("#pieces") == "|" * 7


def test_names_and_tags_stay_plain_text(path, visit):
    game = ludotheque.game("cat_and_mouse")
    agent = ludotheque.agent("perfect", game)
    agent.name = HOSTILE
    record = random_record(game, 60, names=[HOSTILE] * 2, tags={HOSTILE: HOSTILE})
    write(path, record, agent=agent)
    page = visit()
    for place in ("#results", "#games", "#seats", "#tags", "#weights-title", "#legend", "#worst"):
        assert HOSTILE in page.text_content(place)
    assert (page.locator("script").count(), page.locator("b:not(#line b)").count()) == (2, 0)


def test_it_fits_a_phone_and_follows_dark_mode(path, visit):
    write(path, [random_record(ludotheque.game("mouse_race"), 3, names=["n" * 300] * 4)] * 3)
    page = visit(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert page.locator("#board").bounding_box()["width"] > 300
    lightness = {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        style = [
            page.evaluate(f"getComputedStyle(document.body).{part}")
            for part in ("color", "backgroundColor")
        ]
        lightness[scheme] = [np.mean(list(map(int, re.findall(r"\d+", each)))) for each in style]
    assert lightness["light"][0] < 60 < 200 < lightness["light"][1]
    assert lightness["dark"][1] < 60 < 200 < lightness["dark"][0]


def test_a_match_lists_its_losses_first_and_says_how_many_it_keeps(command, path, visit):
    match = ("evaluate", "cat_and_mouse", "heuristic", "perfect", "--games", 40, "--json")
    status, out, _ = command(*match, "--html", path, "--html-games", 3)
    assert (status, json.loads(out)["agents"]) == (0, json.loads(command(*match)[1])["agents"])
    page = visit()
    assert f"{json.loads(out)['agents'][0]['score']:.3f}" in page.text_content("#results table")
    assert page.text_content("#notice") == "This page keeps 3 of the 40 games, losses first."
    assert page.locator("#games .badge").all_text_contents() == ["loss"] * 3
    for key, game in (("ArrowDown", 2), ("ArrowDown", 3), ("ArrowDown", 3), ("ArrowUp", 2)):
        page.keyboard.press(key)
        assert page.text_content("#games [aria-current]").startswith(f"Game {game} ")
    assert "heuristic" in page.text_content("#graph-title")


def test_a_tournament_has_a_page(command, path, visit):
    agents = ("random", "heuristic", "baseline")
    assert command("tournament", "cat_and_mouse", *agents, "--games", 2, "--html", path)[0] == 0
    page = visit()
    assert page.locator("#results tbody tr").count() == 3
    assert page.locator("#games li").count() == 6


def test_a_file_lists_its_losses_first(matchsticks, path):
    won, lost = ["take 3"] * 2 + ["take 1", "take 2", "take 1"], ["take 3"] * 3 + ["take 1"]
    write(path, [record_of(matchsticks, moves) for moves in (won, won[:2], lost)])
    listed = [(game["number"], game["outcome"]) for game in data_of(path)["games"]]
    assert listed == [(3, "loss"), (2, "unfinished"), (1, "win")]


def test_the_race_is_shown_from_one_seat(path):
    game = ludotheque.game("mouse_race")
    record = random_record(game, 8)
    review = ludotheque.analyse(record, judge=SMALL_JUDGE)
    replace(review, games=[replace(review.games[0], seat=2)]).save_html(path)
    steps = data_of(path)["games"][0]["steps"]
    assert {step["player"] for step in steps if "weights" in step} == {2}
    for step, (state, _) in zip(steps, record.positions(), strict=True):
        assert step["position"] != state.text()
        assert game.parse(step["position"]).render(2) == state.render(2)


@pytest.mark.parametrize(("limit", "is_whole"), [(200_000, True), (75_000, False)])
def test_a_page_keeps_what_fits_and_says_so(limit, is_whole, path, visit, monkeypatch):
    monkeypatch.setattr(page_module, "MOST_BYTES", limit)
    write(path, [random_record(ludotheque.game("dames"), 30, seed) for seed in range(8)])
    assert limit / 2 < path.stat().st_size <= limit
    page = visit()
    kept = page.locator("#games li").count()
    assert f"keeps {kept} of the 8 games" in page.text_content("#notice")
    page.click("#games li:last-child button")
    page.keyboard.press("End")
    assert (step_of(page) == 30) == is_whole == ("keeps" not in page.text_content("#played"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--html", "a.html", "--judge", "random"], "no analysis"),
        (["--html", "a.html", "--record", "a.html"], "same file"),
        (["--html", "."], "already exists"),
        (["--judge", "perfect"], "need --html"),
    ],
)
def test_a_page_that_cannot_be_made_is_refused_before_playing(
    command, tmp_path, monkeypatch, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    status, out, err = command("evaluate", "cat_and_mouse", "random", *arguments)
    assert (status, out, cause in err) == (2, "", True), err
