"""Reviewed games as one HTML file, which needs no server and fetches nothing."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from ludotheque.display.pages import build_page, to_json
from ludotheque.display.shapes import ShapeStore
from ludotheque.review.moves import GameReview, without_repeats, worst_first
from ludotheque.review.page_data import heading, steps
from ludotheque.support.errors import InputError
from ludotheque.support.tables import ResultTable

KEPT_GAMES = 20  # by default
MOST_GAMES = 1000
MOST_MOVES = 1000  # of one game
MOST_BYTES = 5_000_000
_RESERVE = 10_000  # bytes, for the notice and the list of worst moves
_RANKED = 10

_FILES = [Path(__file__).with_name("static") / f"page.{kind}" for kind in ("html", "css", "js")]

Item = TypeVar("Item")


class _Content:
    """As many games as fit in `room` bytes. Only a first game is ever cut short to fit."""

    def __init__(self, room: int) -> None:
        self.reviews: list[GameReview] = []
        self.games: list[dict[str, Any]] = []
        self._room, self._store = room, ShapeStore()
        self._forms = self._shapes = 0  # those that the kept steps use

    def add(self, review: GameReview) -> bool:
        """Add the game of a `review`, and say whether it fitted whole."""
        store = self._store
        game: dict[str, Any] = heading(review) | {"steps": []}
        self._room -= len(to_json(game)) + 1
        counts, fits = (self._forms, self._shapes), True
        for step in islice(steps(review, store), MOST_MOVES + 1):
            self._room -= len(to_json(step)) + 1
            if not (fits := store.size <= self._room):
                break
            game["steps"].append(step)
            counts = len(store.forms), len(store.shapes)
        if game["steps"] and (fits or not self.games):
            self.reviews.append(review)
            self.games.append(game)
            self._forms, self._shapes = counts
        return fits

    def data(self, ranks_every_seat: bool) -> dict[str, Any]:
        """What the page's script reads."""
        places = {review.number: place for place, review in enumerate(self.reviews)}
        ranked = worst_first(
            move
            for review, game in zip(self.reviews, self.games, strict=True)
            for move in review.moves
            if move.number < len(game["steps"])
            if move.player == review.seat or ranks_every_seat
        )
        return {
            "forms": list(self._store.forms)[: self._forms],
            "shapes": self._store.shapes[: self._shapes],
            "games": self.games,
            "worst": [
                [places[move.game], move.number - 1] for move in without_repeats(ranked)[:_RANKED]
            ],
        }


def review_page(
    title: str,
    table: ResultTable,
    reviews: Iterable[GameReview],
    played: int,
    ranks_every_seat: bool = True,
    server_files: Sequence[Path] = (),
) -> bytes:
    """A page with a `title`, a result `table`, and the `reviews` that fit, of `played` games.

    Unless `ranks_every_seat`, the worst moves are only those of the seat that a game is shown from.
    A server adds its own script and style as `server_files`.
    """

    def page(notice: str, data: dict[str, Any]) -> bytes:
        markup = {"table": table.to_html(), "notice": escape(notice)}
        return build_page(title, [*_FILES, *server_files], data, markup, bool(server_files))

    content, reason = _Content(MOST_BYTES - _RESERVE - len(page("", {}))), ""
    for review in reviews:
        if not content.add(review):
            reason = f" More would take it past {MOST_BYTES / 1e6:g} MB."
            break
    if not content.games:
        raise InputError(f"no game fits in a page of {MOST_BYTES:,} bytes beside this table")
    kept = len(content.games)
    notice = f"This page keeps {kept:,} of the {played:,} games, losses first.{reason}"
    if kept == played:
        notice = f"All {played:,} games, losses first." if played > 1 else ""
    return page(notice, content.data(ranks_every_seat))


def games_bar(games: Iterable[Item], title: str, is_shown: bool = True) -> Iterable[Item]:
    """The same `games`, under a progress bar if they take over a second in a terminal."""
    bar: Iterable[Item] = tqdm(
        games, title, unit="game", delay=1, leave=False, disable=None if is_shown else True
    )
    return bar
