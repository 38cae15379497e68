"""Reviewed games as one HTML file, which needs no server and fetches nothing."""

import base64
import hashlib
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from itertools import islice
from string import Template
from typing import Any

from ludotheque.drawing.svg import ROOT_ATTRIBUTES
from ludotheque.records.files import NewFile
from ludotheque.review.moves import GameReview, worst_first
from ludotheque.review.page_data import ShapeStore, heading, steps, to_json
from ludotheque.support.errors import InputError
from ludotheque.support.tables import ResultTable

KEPT_GAMES = 20  # by default
MOST_GAMES = 1000
MOST_MOVES = 1000  # of one game
MOST_BYTES = 5_000_000
_RESERVE = 10_000  # bytes, for the notice and the list of worst moves
_RANKED = 10


def _asset(name: str) -> str:
    return (files(__package__) / name).read_text("utf-8")


def _page(title: str, table: ResultTable, notice: str, data: dict[str, Any]) -> bytes:
    script = _asset("page.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    text = Template(_asset("page.html")).substitute(
        title=escape(title),
        table=table.to_html(),
        notice=escape(notice),
        board_attributes=" ".join(f'{name}="{value}"' for name, value in ROOT_ATTRIBUTES.items()),
        style=_asset("page.css"),
        data=to_json(data),
        script=script,
        script_digest=digest,
    )
    return text.encode()


class _Content:
    """As many games as fit in `room` bytes. Only a first game is ever cut short to fit."""

    def __init__(self, room: int) -> None:
        self.reviews: list[GameReview] = []
        self.games: list[dict[str, Any]] = []
        self._room, self._store = room, ShapeStore()
        self._forms = self._shapes = 0  # those that the kept steps use

    def add(self, review: GameReview) -> bool:
        """Whether the game fitted whole."""
        store = self._store
        game: dict[str, Any] = heading(review) | {"steps": []}
        self._room -= len(to_json(game)) + 1
        counts, fits = (self._forms, self._shapes), True
        for step in islice(steps(review, store), MOST_MOVES + 1):
            self._room -= len(to_json(step)) + 1
            if not (fits := store.size <= self._room):
                break
            game["steps"].append(step)
            counts = len(store.forms), len(store.placed)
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
            if move.player == review.seat or (ranks_every_seat and not game["hasSecrets"])
        )
        return {
            "forms": list(self._store.forms)[: self._forms],
            "shapes": self._store.placed[: self._shapes],
            "games": self.games,
            "worst": [[places[move.game], move.number - 1] for move in ranked[:_RANKED]],
        }


def write_page(
    file: NewFile,
    title: str,
    table: ResultTable,
    reviews: Iterable[GameReview],
    played: int,
    ranks_every_seat: bool = True,
) -> None:
    """Write to `file` a `title`, a result `table`, and the `reviews` that fit, of `played` games.

    Unless `ranks_every_seat`, the worst moves are only those of the seat that a game is shown from.
    """
    content, reason = _Content(MOST_BYTES - _RESERVE - len(_page(title, table, "", {}))), ""
    for review in reviews:
        if not content.add(review):
            reason = f" More would take it past {MOST_BYTES / 1e6:g} MB."
            break
    if not content.games:
        raise InputError(f"no game fits in a page of {MOST_BYTES:,} bytes beside this table")
    kept = len(content.games)
    notice = f"This page keeps {kept:,} of the {played:,} games, losses first.{reason}"
    if kept == played:
        notice = f"All {played:,} games, losses first." * (played > 1)
    file.write(_page(title, table, notice, content.data(ranks_every_seat)))
