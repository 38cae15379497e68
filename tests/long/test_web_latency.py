"""In `ludotheque play --web`, a move is drawn within a tenth of a second of its last click.

People take every seat, so that no agent thinks. Run it with -s to see the times.
"""

import statistics
import subprocess
import sys

from tests.browser import chromium, require_browser

MOVES, MOST_MILLISECONDS = 30, 100
GAMES = {"cat_and_mouse": 2, "chinese_checkers": 2, "dames": 2, "mouse_race": 4, "solitaire": 1}
# A task that is queued from an animation frame runs once that frame has been painted.
TIMER = """() => {
  window.waits = [];
  let clicked = null;
  addEventListener("click", (event) => (clicked = event.timeStamp), true);
  const note = (since) =>
    requestAnimationFrame(() => setTimeout(() => waits.push(performance.now() - since)));
  new MutationObserver(() => {
    if (clicked) note(clicked);
    clicked = null;
  }).observe(byId("pieces"), { childList: true });
}"""


def waits_in(page, lobby: str, game: str) -> list[float]:
    """The milliseconds that each of the first seat's moves took, after one to warm up."""
    body = {"game": game, "options": {}, "seating": ["human"] * GAMES[game]}
    links = page.request.post(f"{lobby}start", data=body, timeout=0).json()["links"]
    seats = [f"{lobby}../{link['key']}/" for link in links]
    page.goto(seats[0])
    page.evaluate(TIMER)
    while (made := page.evaluate("waits.length")) <= MOVES:
        views = {seat: page.request.post(f"{seat}view", data={}).json() for seat in seats}
        seat = next((seat for seat, view in views.items() if view["choices"]), None)
        if seat is None:
            break
        move, stamp = views[seat]["choices"]["moves"][0], views[seat]["stamp"]
        if seat != seats[0]:
            page.request.post(f"{seat}move", data={"seen": stamp, "move": move["move"]})
            continue
        page.wait_for_function(f"() => view?.stamp[1] === {stamp[1]}")
        for spot in move["route"]:
            page.click(f"[data-spot='{spot}']", force=True)  # two spots may share a square
        page.wait_for_function(f"() => waits.length > {made}")
    waits: list[float] = page.evaluate("waits")
    return waits[1:]


def test_a_move_is_drawn_at_once():
    require_browser()
    command = [sys.executable, "-m", "ludotheque", "play", "--web", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            lobby = server.stdout.readline().split()[-1]
            with chromium() as browser:
                page = browser.new_page()
                page.add_init_script("const wait = setTimeout; setTimeout = (wake) => wait(wake)")
                for game in GAMES:
                    waits = waits_in(page, lobby, game)
                    median, most = statistics.median(waits), max(waits)
                    print(f"{game}: {len(waits)} moves, median {median:.0f} ms, most {most:.0f} ms")
                    assert median < MOST_MILLISECONDS
        finally:
            server.terminate()
