"""`play --web`, played in a real browser."""

import re

import pytest

import ludotheque
from ludotheque.agents.base import ask_move
from tests.browser import DESKTOP, PHONE, chromium, require_browser
from tests.reviewed_games import SOLUTION
from tests.web_server import click_move, serving

pytestmark = pytest.mark.slow
pytest.importorskip("ludotheque.play.web.server")
PEOPLE = ["human", "human"]
NO_PAUSES = "const wait = setTimeout; setTimeout = (wake, time) => wait(wake, Math.min(time, 5))"


@pytest.fixture(scope="module")
def browser():
    require_browser()
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a link in a browser of its own. No script may fail, or ask another server."""
    contexts, faults = [], []

    def open_link(link, size=DESKTOP, before=lambda page: None):
        contexts.append(browser.new_context(viewport=size, has_touch=size is PHONE))
        page, home = contexts[-1].new_page(), link.rsplit("/", 2)[0]
        page.set_default_timeout(240_000)  # the server may have to compile
        page.add_init_script(NO_PAUSES)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda it: it.url.startswith(home) or faults.append(it.url))
        before(page)
        page.goto(link)
        return page

    yield open_link
    for context in contexts:
        context.close()
    assert faults == []


def wait_for_moves(page, count):
    page.wait_for_function(f"() => view?.stamp[1] >= {count}")


def wait_for_turn(page, moves):
    page.wait_for_function(f"() => view?.stamp[1] >= {moves} && (view.choices || view.result)")


def listed(page):
    return page.locator("#moves .clipped").all_text_contents()


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Cat and mouse", {}),
        ("Chinese checkers", {"pegs": "3", "win_rule": "filled"}),
        ("Dames", {}),
        ("Mouse race", {"players": "2"}),
        ("Solitaire", {}),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_whole_game_by_clicks(visit, name, options, size):
    with serving(agents=["random"], seed=1) as (lobby, hall):
        page = visit(lobby, size)
        page.get_by_role("button", name=name).click()
        page.click("#more summary")
        for option, value in options.items():
            page.select_option(f"[name={option}]", value)
        page.wait_for_selector("#start:enabled")
        if name != "Solitaire":
            page.locator("#seating select").last.select_option("random")
        page.click("#start")
        page.wait_for_selector("#status")
        session = hall.rooms()[0].session
        player, wanted = ludotheque.agent("heuristic", session.game), []
        wait_for_turn(page, 0)
        while not session.state.is_over:
            made = len(session.history)
            wanted.append(SOLUTION[made] if session.game.solo else ask_move(player, session.state))
            click_move(page, session.state, wanted[-1], size is PHONE)
            wait_for_turn(page, made + 1)
        assert [played.move for played in session.history if played.player == 0] == wanted
        assert len(listed(page)) == len(session.history)
        assert re.search("won|Solved|Draw", page.text_content("#status"))
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]


def test_a_capture_by_keys_a_huff_by_its_button_and_a_typed_move(visit):
    with serving() as (lobby, _):
        page = visit(lobby.start("dames", PEOPLE, position="B:W15,21,23,30:B1,10")[0])
        page.focus("[data-spot='1']")
        for key in ("Enter", "Escape", "ArrowRight", "Enter"):  # piece 1, then piece 10 instead
            page.keyboard.press(key)
        assert page.locator(".legal").evaluate_all("all => all.map(it => it.ariaLabel)") == [
            "14",
            "19",
        ]
        for key in ("ArrowRight", "Enter", "Enter"):
            page.keyboard.press(key)
        wait_for_moves(page, 1)
        page.fill("#typed", "21-18")
        page.keyboard.press("Enter")
        page.get_by_text("illegal here").wait_for()
        page.fill("#typed", "21-17")  # it overlooks 30x23
        page.keyboard.press("Enter")
        page.get_by_text("overlooked a capture").wait_for()
        page.get_by_role("button", name="huff 30").click()
        wait_for_moves(page, 3)
        assert listed(page) == ["10x19x26", "21-17", "huff 30"]


def test_a_reload_and_a_dropped_connection_lose_nothing(visit):
    with serving() as (lobby, _):
        _, black, white = lobby.start("dames", PEOPLE)
        page = visit(black)
        black.play("11-15")
        page.reload()
        wait_for_moves(page, 1)
        page.route("**/view", lambda route: route.abort())
        white.play("22-18")
        page.get_by_text("connection is lost").wait_for()
        black.play("15x22")
        page.unroute("**/view")
        wait_for_moves(page, 3)
        assert (listed(page), page.text_content("#message")) == (["11-15", "22-18", "15x22"], "")


def test_hints_thoughts_undo_rules_saving_and_opening(visit, tmp_path):
    # Three pegs, on b4, c4 and e4: b4-d4 and then d4-f4 leaves one, and c4-a4 leaves two apart.
    start = "." * 13 + ".oo.o.." + "." * 13
    with serving(agents=["perfect"]) as (lobby, _):
        page = visit(lobby.start("solitaire", ["human"], position=start)[0])
        wait_for_turn(page, 0)
        page.click("#hint")
        assert page.text_content("#advice b") == "b4-d4 (+1.00)"
        page.check("#think")
        assert page.text_content("#weights .share") == "100%"
        assert "perfect expects +1.00" in page.text_content("#analyst")
        assert "100%" in page.text_content("#weight-marks")
        page.get_by_role("button", name="c4-a4").click()
        page.get_by_text("No move is left").wait_for()
        page.click("#undo")
        page.get_by_role("button", name="b4-d4").click()
        wait_for_moves(page, 1)
        page.click("#rules")
        assert "33 holes" in page.text_content("dialog")
        page.keyboard.press("Escape")
        with page.expect_download() as download:
            page.click("#save")
        download.value.save_as(tmp_path / "saved.txt")
        assert ludotheque.read_records(tmp_path / "saved.txt")[0].moves == ("b4-d4",)
        page.goto(lobby)
        page.set_input_files("#file", tmp_path / "saved.txt")
        page.wait_for_selector("#moves li")
        assert listed(page) == ["b4-d4"]


def test_a_review_judges_a_move_that_is_tried_and_plays_on(visit, matchsticks):
    with serving() as (lobby, hall):
        both, *_ = lobby.start("matchsticks", PEOPLE)
        # Whoever leaves a multiple of four wins, so the third move, from 7 to 6, loses.
        both.play("take 2", "take 1", "take 1", "take 2", "take 1", "take 3")
        page = visit(both)
        page.get_by_role("button", name="Review the game").click()
        page.click("#worst-move")
        assert page.text_content("#played") == "3. take 1blunder"
        page.check("#trying")
        for move, verdict in (("take 3", "best"), ("take 2", "blunder")):
            page.locator("#trial").get_by_role("button", name=move).click()
            page.get_by_text(f"Your try: {move}").wait_for()
            assert page.text_content("#played .badge") == verdict
        page.click("#play-on")
        page.wait_for_selector("#status")
        wait_for_turn(page, 2)
        assert (listed(page), hall.rooms()[0].seating) == (
            ["take 2", "take 1"],
            ["human", "medium"],
        )


def race_as_red_receives_it(visit, start):
    """Two browsers play until the mice near the houses. Red uses every button at each turn."""
    received = []

    def keep(route):
        answer = route.fetch(timeout=0)
        if answer.text() != "{}" and not route.request.url.endswith("progress"):
            received.append((route.request.url.rsplit("/", 1)[1], answer.text()))
        route.fulfill(response=answer)

    with serving(game=start, seed=7) as (lobby, hall):
        red, blue = lobby.start("mouse_race", PEOPLE)
        pages = [visit(red, PHONE, lambda page: page.route("**/*", keep)), visit(blue, PHONE)]
        session = hall.rooms()[0].session
        for made in range(6):
            for page in pages:
                wait_for_moves(page, made)
            if session.state.current_player == 0:
                pages[0].click("#hint")
                pages[0].wait_for_selector("#advice b")
                pages[0].check("#think")
                pages[0].wait_for_selector("#weights .bar")
                pages[0].uncheck("#think")
            move = session.state.legal_moves()[0]
            click_move(pages[session.state.current_player], session.state, move, True)
        wait_for_moves(pages[0], 6)
        pages[0].click("#review")
        pages[0].wait_for_selector("#graph")
        pages[0].unroute_all(behavior="ignoreErrors")
        turned = re.search(r" up=(\S+)", session.state.text())[1]
        return received, pages[1].inner_html("#pieces"), list(map(int, turned.split(",")))


def test_nothing_that_one_browser_receives_depends_on_the_others_secrets(visit):
    def race(houses, cards):
        position = f"player=0 mice=0,0 houses={houses} cards={','.join(cards)}"
        return ludotheque.game("mouse_race", players=2, position=position)

    dealt = ludotheque.game("mouse_race", players=2).initial_state(2).text()
    cards = re.search(r"cards=(\S+)", dealt)[1].split(",")
    red, blue, turned = race_as_red_receives_it(visit, race("27,30,33,36", cards))
    # The last cards stayed face down, so the second race may have them in another order.
    assert max(turned) < 26
    other = race("27,36,30,33", cards[:24] + cards[:23:-1])
    red_again, other_blue, _ = race_as_red_receives_it(visit, other)
    assert {name for name, _ in red} == {"", "view", "hint", "thoughts", "review"}
    assert (red == red_again, blue == other_blue) == (True, False)
