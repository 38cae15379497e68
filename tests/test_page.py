"""The HTML page, driven in a real browser."""

import io
import json
import re
from dataclasses import replace

import numpy as np
import pytest

import ludotheque
from ludotheque.agents import policy
from ludotheque.render.frames import board_scene
from ludotheque.render.pages import ShapeStore
from ludotheque.render.scene import Label
from ludotheque.review import page as page_module
from ludotheque.review.moves import without_repeats
from tests.browser import DESKTOP, PHONE, WINDOWS, boards_in_firefox, chromium, require_browser
from tests.reviewed_games import HOSTILE, SMALL_JUDGE, SOLUTION, random_record, record_of, texts

pytestmark = pytest.mark.slow
FIVE_GAMES = ["cat_and_mouse", "chinese_checkers", "dames", "mouse_race", "solitaire"]


@pytest.fixture(scope="module")
def tab():
    require_browser()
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
        tab.goto("about:blank")
        tab.goto(path.as_uri())
        return tab

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert (errors, {url.partition("#")[0] for url in requests}) == ([], {path.as_uri()})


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
        viewer = states[step].current_player if step < 6 else 0
        return step_of(page) == step and shown.render(viewer) == states[step].render(viewer)

    for button, step in (("next", 1), ("last", 6), ("back", 5), ("first", 0)):
        page.click(f"#{button}")
        assert is_at(step)
    keys = ("ArrowLeft", "ArrowRight", "ArrowRight", "End", "ArrowRight", "ArrowLeft", "Home")
    for key, step in zip(keys, (0, 1, 2, 6, 6, 5, 0), strict=True):
        page.keyboard.press(key)
        assert is_at(step)
    page.click("#moves li:nth-child(5) button")
    assert is_at(4)
    assert record.moves[4].split()[0] in page.text_content("#played")
    assert page.locator("#played-marks > g").count()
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
    from ludotheque.render.pixels import pixels

    record = random_record(ludotheque.game(name), 2)
    write(path, record)
    page = visit()
    page.keyboard.press("End")
    *_, (state, last) = record.positions()
    scene = board_scene(state, 0, last)
    # The two have different fonts.
    scene = replace(scene, shapes=[it for it in scene.shapes if not isinstance(it, Label)])
    page.locator("#board text").evaluate_all("all => all.forEach(it => it.remove())")
    wanted = image.fromarray(pixels(scene)).resize((70, 70), image.BOX)
    shot = image.open(io.BytesIO(page.locator("#board").screenshot())).convert("RGB")
    difference = np.abs(np.asarray(shot.resize((70, 70), image.BOX), int) - np.asarray(wanted))
    assert difference.mean() < 5
    assert difference[1:-1, 1:-1].max() < 100


def test_a_mistake_is_marked_and_can_be_jumped_to(matchsticks, path, visit):
    # Whoever leaves a multiple of four wins, so the third move, from 7 to 6, loses.
    record = record_of(matchsticks, ["take 2", "take 1", "take 1", "take 2"])
    ludotheque.analyse(record).save_html(path)
    page = visit()
    assert page.locator("#moves .blunder").all_text_contents() == ["3.take 1??"]
    assert page.locator("#graph circle.blunder").count() == 1
    for jump in ("#next-mistake", "#worst-move", "#worst button"):
        page.keyboard.press("Home")
        page.click(jump)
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
    assert (page.locator("script").count(), page.locator("b", has_text="$x$").count()) == (2, 0)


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
    assert page.locator("#games .badge").all_text_contents() == ["heuristic lost"] * 3
    listed = page.locator("#games button").all_text_contents()
    for key, place in (("ArrowDown", 1), ("ArrowDown", 2), ("ArrowDown", 2), ("ArrowUp", 1)):
        page.keyboard.press(key)
        assert page.text_content("#games [aria-current]") == listed[place]


def test_games_and_moves_bear_the_numbers_that_the_record_gives_them(command, path, tmp_path):
    file = tmp_path / "games.pdn"
    match = ("evaluate", "dames", "random", "random", "--games", 6, "--seed", 1)
    assert command(*match, "--html", path, "--record", file, "--judge", SMALL_JUDGE)[0] == 0
    games, written = data_of(path)["games"], file.read_text().split("[Black ")[1:]
    assert [game["number"] for game in games] != sorted(game["number"] for game in games)
    for game in games:
        movetext = " ".join(written[game["number"] - 1].split())
        quiet = [step for step in game["steps"][:-1] if "-" in step["words"]]
        for step in quiet:
            number, move = step["number"].rstrip("."), step["words"]
            between = r"\S+ (\{.*?\} )*" if step["number"].endswith("...") else ""
            assert re.search(rf"\b{number}\. {between}{move}\b", movetext), (number, move)


def test_a_move_has_a_link_that_outlasts_a_reload(path, visit):
    write(path, [random_record(ludotheque.game("cat_and_mouse"), 6, seed) for seed in range(2)])
    page = visit()
    for key in ("ArrowDown", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    page.wait_for_url("**#game=2&move=3")
    page.reload()
    assert (step_of(page), page.text_content("#games [aria-current]")[:6]) == (2, "Game 2")
    page.goto(f"{path.as_uri()}#game=1&move=5")
    page.wait_for_function("() => at === 4 && game.number === 1")


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_board_and_its_buttons_are_on_the_screen_when_a_move_is_chosen(size, path, visit):
    write(path, random_record(ludotheque.game("dames"), 30))
    page = visit(size)
    page.click("#moves li:last-child button")
    assert size is PHONE or page.evaluate("scrollY") == 0
    for part in ("#board", "#next"):
        box = page.locator(part).bounding_box()
        assert 0 <= box["y"] <= box["y"] + box["height"] <= size["height"]


def test_a_solitaire_that_is_still_won_keeps_its_value_and_its_moves_lose_nothing(path):
    game = ludotheque.game("solitaire")
    record = record_of(game, [*SOLUTION[:27], "d4-b4"])  # c4-e4 wins
    review = ludotheque.analyse(record, judge=SMALL_JUDGE)
    review.save_html(path)
    assert [step["judged"] for step in data_of(path)["games"][0]["steps"][:28]] == [1] * 28
    assert [move.number for move in review.worst] == [28]


def test_a_move_that_is_repeated_in_a_game_or_in_a_position_is_ranked_once(matchsticks):
    (move,) = ludotheque.analyse(record_of(matchsticks, ["take 1"])).worst
    repeats = [replace(move, number=1, position=f"another {count}") for count in range(5)]
    assert without_repeats([move, *repeats, replace(move, game=2)]) == [move]
    assert len(without_repeats([move, replace(repeats[0], game=2)])) == 2


def test_a_move_on_the_star_is_drawn_through_its_hops():
    state = ludotheque.game("chinese_checkers").initial_state(0)
    for move in ("6-14", "111-103"):
        state.play(move)
    # The peg on 1 hops over 3 to the hole that 6 has left, and then over 14.
    assert board_scene(state).passed("1-26") == ["1", "6", "26"]
    assert {str(hole) for hole in range(121)} <= set(texts(state.svg()))


def test_a_tournament_has_a_page(command, path, visit):
    agents = ("random", "heuristic", "baseline")
    assert command("tournament", "cat_and_mouse", *agents, "--games", 2, "--html", path)[0] == 0
    page = visit()
    assert page.locator("#table tbody tr").count() == 3
    assert page.locator("#games li").count() == 6


def test_a_file_lists_its_losses_first(matchsticks, path):
    won, lost = ["take 3"] * 2 + ["take 1", "take 2", "take 1"], ["take 3"] * 3 + ["take 1"]
    write(path, [record_of(matchsticks, moves) for moves in (won, won[:2], lost)])
    listed = [(game["number"], game["outcome"]) for game in data_of(path)["games"]]
    assert listed == [(3, "loss"), (2, "unfinished"), (1, "win")]


def test_the_race_is_shown_from_one_seat(path):
    game = ludotheque.game("mouse_race")
    record = random_record(game, 8)
    write(path, record, player=2)
    steps = data_of(path)["games"][0]["steps"]
    assert {step["player"] for step in steps if "weights" in step} == {2}
    for step, (state, _) in zip(steps, record.positions(), strict=True):
        assert step["position"] != state.text()
        assert game.parse(step["position"]).render(2) == state.render(2)


def test_a_race_shows_every_move_that_was_judged_with_one_name_for_each_player(path):
    record = random_record(ludotheque.game("mouse_race"), 40, names=["a", "b", "b", "b"])
    review = ludotheque.analyse(record, judge=SMALL_JUDGE)
    review.save_html(path)
    rows = review.players_table().rows
    assert {row[0] for row in rows} == {"a", "b (Blue)", "b (Yellow)", "b (Sky)"}
    steps = data_of(path)["games"][0]["steps"][:-1]
    assert [step["verdict"] for step in steps] == [move.verdict for move in review.games[0].moves]
    roll = re.search(r"roll=(\d)", record.game.initial_state(0).text())[1]
    assert steps[0]["words"] == f"forward {roll}, to {roll}"
    assert steps[0]["story"].startswith(f"Red rolled {roll}, went to {roll}, turned ")
    assert not re.search(r"player_\d|mouse \d", json.dumps(data_of(path)))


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


@pytest.fixture(scope="module")
def crowded_page(tmp_path_factory):
    """Six seats with long names, and several games."""
    game = ludotheque.game("chinese_checkers", players=6, pegs=3)
    names = ["runs/chinese_checkers/a-long-name-for-a-run", *["heuristic"] * 5]
    records = [random_record(game, 14, seed, names=names) for seed in range(3)]
    records[0] = replace(records[0], result="player_3 wins", declared=True)
    path = tmp_path_factory.mktemp("crowded") / "page.html"
    write(path, records)
    return path.read_text("utf-8")


def test_the_board_keeps_a_least_size_and_nothing_overflows(crowded_page, path, visit):
    path.write_text(crowded_page, "utf-8")
    for width, height, least in WINDOWS:
        page = visit({"width": width, "height": height})
        box, last = (page.locator(part).bounding_box() for part in ("#board", "#worst-move"))
        assert least <= box["width"] <= height - box["y"], (width, height)
        assert last["y"] + last["height"] <= height, (width, height)
        assert page.evaluate("byId('controls').scrollWidth <= byId('controls').clientWidth")
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator("#move-list").bounding_box()["height"] >= 150


def test_the_board_keeps_a_least_size_in_firefox(crowded_page, tmp_path):
    (widths,) = boards_in_firefox([crowded_page], tmp_path)
    assert [(it, width) for it, width in zip(WINDOWS, widths, strict=True) if width < it[2]] == []


def test_a_phone_shows_who_played_and_who_won(crowded_page, path, visit):
    path.write_text(crowded_page, "utf-8")
    page = visit(PHONE)
    assert [name.is_visible() for name in page.locator("#seats .dim").all()] == [True] * 6
    page.keyboard.press("End")
    assert page.text_content("#played") == "Sky (heuristic) won (declared)"
    assert (
        page.evaluate("(it => it.scrollHeight - it.scrollTop - it.clientHeight)(byId('move-list'))")
        < 2
    )
    assert "v heuristic ×5" in page.text_content("#games button")
    page = visit()
    badge, word = (
        page.locator(f"#games .badge{it}").first.bounding_box() for it in ("", " :last-child")
    )
    assert word["x"] + word["width"] <= badge["x"] + badge["width"]


def test_a_link_to_a_missing_game_says_so_and_shows_no_other(crowded_page, path, visit):
    path.write_text(crowded_page, "utf-8")
    page = visit()
    page.goto(f"{path.as_uri()}#game=9&move=2")
    page.get_by_text("game 9, which this page does not hold").wait_for()
    assert not page.is_visible("#board")
    page.click("#games button")
    assert (page.is_visible("#board"), page.is_visible("#missing")) == (True, False)


def test_without_scripts_the_worst_moves_are_listed(matchsticks, path, tab):
    ludotheque.analyse(record_of(matchsticks, ["take 2", "take 1", "take 1"])).save_html(path)
    with tab.context.browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(path.as_uri())
        shown = page.inner_text("body")
    assert re.search(r"3\. take 1\s+p0\s+blunder\s+[12]\.\d\d\s+take 3", shown)
    assert "No move lost" not in shown


def test_the_viewer_works_in_a_notebooks_frame(matchsticks, path, visit):
    review = ludotheque.analyse(record_of(matchsticks, ["take 2", "take 1"]))
    path.write_text(review.viewer()._repr_html_(), "utf-8")
    page = visit()
    page.frame_locator("iframe").locator("#next").click()
    page.wait_for_timeout(150)  # a page of its own would now change its address
    assert page.frame_locator("iframe").locator("#step").text_content() == "1 / 2"


def test_a_random_opening_move_shows_its_cost_and_can_be_the_worst(matchsticks, path, visit):
    # Taking two of ten wins. The random first move gives that away, and no later one matters.
    moves = ["take 1", "take 1", "take 1", "take 3", "take 1", "take 3"]
    ludotheque.analyse(record_of(matchsticks, moves, opening=2)).save_html(path)
    page = visit()
    page.keyboard.press("End")
    page.click("#worst-move")
    assert step_of(page) == 0
    assert re.search(r"drawn at random\. It loses \w+ [12]\.\d\d", page.text_content("#judgement"))
    assert "opening had already lost" in page.text_content("#opening")


def test_a_match_of_other_rules_has_the_judges_warning_and_colours_for_seats(command, path, visit):
    match = ("evaluate", "dames", "heuristic", "random", "--games", 2, "--option", "rules=czech")
    judge = f"{policy.BASELINES_FOLDER / 'dames_american.safetensors'}"
    assert command(*match, "--html", path, "--html-games", 1, "--judge", judge)[0] == 0
    page = visit(PHONE)
    assert "trained with rules=american" in page.inner_text("#warnings")
    assert re.fullmatch(
        r"Of 2 games, heuristic won \d, drew \d and lost \d\.", page.inner_text("#summary")
    )
    table = page.text_content("#table")
    assert ("as White" in table, "player_" in table) == (True, False)


CZECH = """[White "Novak"][Black "Dvorak"][Result "1-0"]
1. a3-b4 b6-c5 2. b2-a3 f6-e5 3. b4-a5 c5-d4 4. e3xc5 d6xb4 1-0

[Event "Problem 1"][White ""][Black ""][Result "*"]
1. c3-d4 *
"""


def test_a_file_is_shown_with_its_own_colours_squares_and_numbers(path, tmp_path):
    (tmp_path / "czech.pdn").write_text(CZECH)
    review = ludotheque.analyse(tmp_path / "czech.pdn", judge=SMALL_JUDGE)
    review.save_html(path)
    problem, game = data_of(path)["games"]
    assert (game["result"], problem["pairing"]) == ("White (Novak) won (declared)", "Problem 1")
    shown = [f"{step['number']} {step['words']}" for step in game["steps"][-3:-1]]
    assert shown == ["4. e3xc5", "4... d6xb4"]
    assert not re.search(r"\d[-x]\d", str([step.get("line") for step in game["steps"]]))
    assert "e3xc5" in str(review.moves_table(review.games[0]))
    start = review.games[0].record.game.initial_state()
    board = board_scene(start)
    (a1,) = (it for it in board.shapes if getattr(it, "text", "") == "a1")
    assert (a1.at[0] < 80, a1.at[1] > 480) == (True, True)


def test_a_share_is_rounded_alike_on_the_board_and_beside_it():
    (move,) = (
        ludotheque.analyse(random_record(ludotheque.game("dames"), 1), judge=SMALL_JUDGE)
        .games[0]
        .moves
    )
    store = ShapeStore()
    shown = page_module.judged_move(
        replace(move, weights={"11-15": 0.7849}), board_scene(move.state), store
    )
    assert (shown["weights"], ">78%<" in "".join(store.forms)) == ([["11-15", "78%"]], True)
