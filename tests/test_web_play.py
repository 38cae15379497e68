"""`play --web`, played in a real browser."""

import re

import pytest

import ludotheque
from ludotheque.agents.base import ask_move
from tests.browser import DESKTOP, PHONE, WINDOWS, boards_in_firefox, chromium, require_browser
from tests.reviewed_games import SOLUTION
from tests.web_server import click_move, serving

pytestmark = pytest.mark.slow
pytest.importorskip("ludotheque.play.web.server")
PEOPLE, FLAKY = ["human", "human"], f"{__name__}:Flaky"
# The short pause between polls stays, or a page would keep the server busy.
NO_PAUSES = "const wait = setTimeout; setTimeout = (wake, ms) => wait(wake, ms > 300 ? 5 : ms)"


@pytest.fixture(scope="module")
def browser():
    require_browser()
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def server():
    with serving(agents=["perfect", "random", FLAKY], seed=1) as running:
        yield running


@pytest.fixture
def lobby(server):
    return server[0]


@pytest.fixture
def hall(server):
    return server[1]


class Flaky(ludotheque.Agent):
    is_broken = False

    def act(self, state):
        return "sideways" if self.is_broken else state.legal_actions()[0]


@pytest.fixture
def visit(browser):
    """Opens a link in a browser of its own. No script may fail, or ask another server."""
    contexts, faults = [], []

    def open_link(link, size=DESKTOP, before=lambda page: None, is_hurried=True):
        contexts.append(browser.new_context(viewport=size, has_touch=size is PHONE))
        page, home = contexts[-1].new_page(), link.rsplit("/", 2)[0]
        page.set_default_timeout(240_000)  # the server may have to compile
        if is_hurried:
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


@pytest.mark.parametrize(
    ("name", "options", "size"),
    [
        ("Cat and mouse", {}, DESKTOP),
        ("Chinese checkers", {"pegs": "3", "win_rule": "filled"}, PHONE),
        ("Dames", {}, DESKTOP),
        ("Mouse race", {"players": "2"}, PHONE),
        ("Solitaire", {}, PHONE),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_whole_game_by_clicks(visit, lobby, hall, name, options, size):
    page = visit(lobby, size)
    page.get_by_role("button", name=name).click()
    page.click("#more summary")
    for option, value in options.items():
        page.select_option(f"[name={option}]", value)
    page.evaluate("fetchPreview()")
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


def test_a_capture_by_keys_a_huff_by_its_button_and_a_typed_move(visit, lobby):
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


def test_a_reload_and_a_dropped_connection_lose_nothing(visit, lobby):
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


def test_hints_thoughts_undo_rules_saving_and_opening(visit, lobby, tmp_path):
    # Three pegs, on b4, c4 and e4: b4-d4 and then d4-f4 leaves one, and c4-a4 leaves two apart.
    start = "." * 13 + ".oo.o.." + "." * 13
    page = visit(lobby.start("solitaire", ["human"], position=start)[0])
    wait_for_turn(page, 0)
    page.click("#hint")
    assert page.text_content("#advice b") == "b4-d4 (+1.00)"
    page.check("#think")
    assert page.text_content("#weights .share") == "100%"
    assert "perfect expects +1.00" in page.text_content("#analyst")
    assert "100%" in page.text_content("#weight-marks")
    page.get_by_role("button", name="c4-a4").click()
    page.get_by_text("2 pegs are left, and none can jump.").wait_for()
    assert page.text_content("#status") == "Lost"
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


def test_a_review_judges_a_move_that_is_tried_and_plays_on(visit, lobby, hall, matchsticks):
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
    games = len(hall.rooms())
    page.evaluate("[0, 1].forEach(() => byId('play-on').click())")
    page.wait_for_selector("#status")
    assert len(hall.rooms()) == games + 1
    wait_for_turn(page, 2)
    assert (listed(page), hall.rooms()[0].session.seating) == (
        ["take 2", "take 1"],
        ["human", "medium"],
    )


def race_as_red_receives_it(visit, server, position):
    """Two browsers play until the mice near the houses. Red uses every button at each turn."""
    received = []

    def keep(route):
        answer = route.fetch(timeout=0)
        if answer.text() not in ("{}", "null") and not route.request.url.endswith("progress"):
            text = re.sub(r'"number":\d+,"rules"', "", answer.text())  # of the game on the server
            received.append((route.request.url.rsplit("/", 1)[1], text))
        route.fulfill(response=answer)

    lobby, hall = server
    red, blue = lobby.start("mouse_race", PEOPLE, players=2, position=position)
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


def test_nothing_that_one_browser_receives_depends_on_the_others_cards(visit, server):
    def race(houses, cards):
        return f"player=0 mice=0,0 houses={houses} cards={','.join(cards)}"

    dealt = ludotheque.game("mouse_race", players=2).initial_state(2).text()
    cards = re.search(r"cards=(\S+)", dealt)[1].split(",")
    red, blue, turned = race_as_red_receives_it(visit, server, race("27,30,33,36", cards))
    # The last cards stayed face down, so the second race may have them in another order.
    assert max(turned) < 26
    other = race("27,36,30,33", cards[:24] + cards[:23:-1])
    red_again, other_blue, _ = race_as_red_receives_it(visit, server, other)
    assert {name for name, _ in red} == {"", "view", "hint", "thoughts", "review"}
    assert [one[0] for one, other in zip(red, red_again, strict=True) if one != other] == []
    assert blue != other_blue


def test_a_double_tap_makes_one_move(visit, lobby, hall, matchsticks):
    page = visit(lobby.start("matchsticks", PEOPLE)[0], PHONE, is_hurried=False)
    box = page.get_by_role("button", name="take 1").bounding_box()
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)  # however slow this machine is
    for _ in range(2):
        page.touchscreen.tap(box["x"] + 20, box["y"] + 20)
        page.wait_for_selector("#moves li")
    page.clock.resume()
    page.wait_for_function("() => !picker.lastTap")
    page.get_by_role("button", name="take 2").tap()
    wait_for_moves(page, 2)
    assert listed(page) == ["take 1", "take 2"]


def test_resigning_asks_first_and_the_end_offers_both_players_one_new_game(visit, lobby, hall):
    _, *links = lobby.start("dames", PEOPLE, allow_resign=True)
    black, white = map(visit, links)
    resign = black.get_by_role("button", name="resign")
    assert "inviting" not in resign.get_attribute("class")
    resign.click()  # Playwright says no to a question that nobody handles
    assert hall.rooms()[0].session.history == []
    black.on("dialog", lambda dialog: dialog.accept())
    resign.click()
    for page in (white, black):
        page.get_by_text("Black resigned.").wait_for()
        page.get_by_role("button", name="Play again").click()
    black.get_by_text("Your move, Black").wait_for()
    white.get_by_text("Waiting for Black").wait_for()
    assert hall.rooms()[1].session.state.is_over  # so there is one new game


def test_an_option_that_was_just_typed_counts_for_start_and_for_enter(visit, lobby, hall):
    for turns, start in ((7, "#start"), (8, None)):
        page = visit(lobby)
        page.get_by_role("button", name="Mouse race").click()
        page.fill("[name=max_turns]", str(turns))
        page.click(start) if start else page.keyboard.press("Enter")
        page.wait_for_selector("#status")
        assert hall.rooms()[0].game.options["max_turns"] == turns


def test_messages_say_what_helps_and_go_when_they_no_longer_hold(visit, lobby, hall, monkeypatch):
    monkeypatch.setattr(Flaky, "is_broken", True)
    page = visit(lobby.start("dames", [FLAKY, "human"])[0])
    page.wait_for_selector("#retry")
    monkeypatch.setattr(Flaky, "is_broken", False)
    page.click("#retry")
    wait_for_turn(page, 1)
    page.route("**/hint", lambda route: route.abort())
    with page.expect_event("requestfailed"):
        page.click("#hint")
    page.wait_for_function("() => byId('message').textContent === ''")
    lobby.call("remove", number=hall.rooms()[0].number)
    page.get_by_text("This link no longer works").wait_for()
    assert ("Reload" in page.text_content("#message"), page.is_visible("#retry")) == (False, False)


def test_an_opponents_undo_is_told(visit, lobby):
    _, black, white = lobby.start("dames", PEOPLE)
    black.play("11-15")
    page = visit(white)
    wait_for_turn(page, 1)
    black.call("undo")
    page.get_by_text("Black took back 11-15.").wait_for()


def test_the_races_numbers_and_names_can_be_read_on_a_phone(visit, lobby):
    page = visit(lobby.start("mouse_race", PEOPLE, players=2)[0], PHONE)
    wait_for_turn(page, 0)
    sizes = page.locator("#pieces text").evaluate_all(
        "all => all.map(it => [it.textContent, it.getAttribute('font-size') * it.getScreenCTM().a])"
    )
    named = {text: size for text, size in sizes if text.isdigit() or text in ("Red", "Blue")}
    assert (len(named), min(named.values()) >= 11) == (39, True)


def test_the_board_keeps_a_least_size_in_every_window(visit, lobby, tmp_path):
    page = visit(lobby.start("chinese_checkers", ["human"] * 6, players=6)[0])
    wait_for_turn(page, 0)
    for width, height, least in WINDOWS:
        page.set_viewport_size({"width": width, "height": height})
        box = page.locator("#board").bounding_box()
        assert least <= box["width"] <= height - box["y"], (width, height)
        assert page.evaluate("document.documentElement.scrollWidth") == width
    still = re.sub(r"(?s)<script.*</script>|<noscript>.*?</noscript>", "", page.content())
    (widths,) = boards_in_firefox([still], tmp_path)
    assert [(it, width) for it, width in zip(WINDOWS, widths, strict=True) if width < it[2]] == []
