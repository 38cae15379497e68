"""Draw the pictures of the docs: the five games side by side, and a GIF of an agent playing each.

python -m scripts.make_pictures [--agent baseline] [--no-gifs] [--page] [--out docs/images]
"""

import argparse
import io
import tempfile
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

import ludotheque
from ludotheque import cli
from ludotheque.render import require_extra
from ludotheque.render.frames import BACKGROUND, BRIGHT, CAPTION_HEIGHT, frame
from ludotheque.render.scene import BOARD_SIZE, Pen, Scene, rounded_box
from ludotheque.support.files import write_atomically


class Subject(NamedTuple):
    title: str
    moves: int  # played before the still picture
    still_options: dict[str, Any] = {}
    gif_options: dict[str, Any] = {}


SUBJECTS = {
    "cat_and_mouse": Subject("Cat and Mouse", 7),
    "chinese_checkers": Subject("Chinese Checkers", 21, {"players": 6}, {"win_rule": "filled"}),
    "dames": Subject("Dames", 37),
    "mouse_race": Subject("Mouse Race", 30),
    "solitaire": Subject("Solitaire", 9),
}
ROWS = (("cat_and_mouse", "chinese_checkers", "dames"), ("mouse_race", "solitaire"))
SHEET_SCALE, GIF_SCALE = 0.7, 0.65
GAP, TITLE_HEIGHT = 16, 44
CANDIDATES = 9
PAGE_MATCH = "evaluate dames baseline alphabeta:6 --games 100 --html-games 6"
ROOT = Path(__file__).parent.parent


def typical_game(name: str, agent: str, options: dict[str, Any]) -> ludotheque.Record:
    """Of a few games of an agent against itself, the won one of middling length."""
    game = ludotheque.game(name, **options)
    records = ludotheque.evaluate(
        game, [agent], CANDIDATES, fixed_seats=True, keep=CANDIDATES
    ).records
    won = [record for record in records if record.result.endswith("wins")] or records
    return sorted(won, key=lambda record: len(record.moves))[len(won) // 2]


def still(name: str) -> Image.Image:
    """A game in progress. The heuristic plays it, so that retraining does not change it."""
    from ludotheque.render.pixels import pixels

    subject = SUBJECTS[name]
    record = typical_game(name, "heuristic", subject.still_options)
    *_, (state, last) = islice(record.positions(), subject.moves + 1)
    board = frame(state, 0, last)
    # The title takes the caption's place.
    pen = Pen(list(board.shapes)).at((board.width / 2, BOARD_SIZE))
    pen.polygon(rounded_box((0, CAPTION_HEIGHT / 2), board.width, CAPTION_HEIGHT, 0), BACKGROUND)
    pen.label(subject.title, (0, 28), 25, BRIGHT)
    titled = Scene(board.width, BOARD_SIZE + TITLE_HEIGHT, pen.shapes)
    return Image.fromarray(pixels(titled, SHEET_SCALE))


def small_png(picture: Image.Image) -> bytes:
    out = io.BytesIO()
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(out, "PNG", optimize=True)
    return out.getvalue()


def sheet() -> bytes:
    rows = [[still(name) for name in row] for row in ROWS]
    widths = [sum(picture.width + GAP for picture in row) - GAP for row in rows]
    height = rows[0][0].height + GAP
    page = Image.new("RGB", (max(widths) + 2 * GAP, len(rows) * height + GAP), BACKGROUND)
    for index, (row, width) in enumerate(zip(rows, widths, strict=True)):
        left = (page.width - width) // 2
        for picture in row:
            page.paste(picture, (left, GAP + index * height))
            left += picture.width + GAP
    return small_png(page)


def page_picture() -> bytes:
    """The page of a match, at its worst move."""
    from tests.browser import chromium

    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        path = Path(folder, "match.html")
        if status := cli.main([*PAGE_MATCH.split(), "--html", str(path)]):
            raise SystemExit(status)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(path.as_uri())
        page.dispatch_event("#worst button", "click")
        return small_png(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))


def web_picture() -> bytes:
    """A game of Dames in a browser, with the agent's thoughts shown."""
    from tests.browser import DESKTOP, chromium
    from tests.web_server import serving

    with serving(seed=0) as (lobby, _), chromium() as browser:
        (seat,) = lobby.start("dames", ["human", "medium"])
        for moves in range(0, 10, 2):
            seat.play(seat.call("hint", seen=[0, moves])["values"][0][0].replace("huff ", "*"))
            seat.call("view", seen=[0, moves + 1])
        page = browser.new_page(viewport=DESKTOP)
        page.goto(seat)
        page.wait_for_selector(".legal")
        page.check("#think")
        page.wait_for_selector("#weights .bar")
        return small_png(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))


def save(path: Path, data: bytes) -> None:
    write_atomically(path, data)
    print(f"{path}: {len(data) // 1000} kB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="baseline", help="who plays in the GIFs")
    parser.add_argument("--no-gifs", action="store_true", help="draw only games.png")
    parser.add_argument("--page", action="store_true", help="draw only page.png and web.png")
    parser.add_argument("--out", type=Path, default=ROOT / "docs/images")
    given = parser.parse_args()
    require_extra()
    from ludotheque.render.pixels import animate

    given.out.mkdir(parents=True, exist_ok=True)
    if given.page:
        save(given.out / "page.png", page_picture())
        save(given.out / "web.png", web_picture())
        return
    save(given.out / "games.png", sheet())
    for name, subject in () if given.no_gifs else SUBJECTS.items():
        try:
            record = typical_game(name, given.agent, subject.gif_options)
        except ludotheque.InputError as error:
            parser.error(str(error))
        save(given.out / f"{name}.gif", animate(record, 0, GIF_SCALE))


if __name__ == "__main__":
    main()
