"""Reviewed games as one HTML file, which needs no server and fetches nothing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ludotheque.core.record import TRUNCATED, Played, Record, win_for
from ludotheque.core.state import State
from ludotheque.render.frames import (
    board_scene,
    ending_of,
    move_numbers,
    pairing,
    player_names,
    result_text,
    result_words,
    rules_text,
    seats_of,
    short,
    story_of,
    with_sides,
)
from ludotheque.render.pages import ShapeStore, build_page, to_json
from ludotheque.render.palette import TRAIL
from ludotheque.render.scene import Scene
from ludotheque.render.weights import move_shapes, percent
from ludotheque.review.judge import FRESH_SEED, paid_so_far
from ludotheque.review.moves import (
    GameReview,
    MoveReview,
    outcome,
    returns_of,
    without_repeats,
    worst_first,
)
from ludotheque.support.errors import InputError
from ludotheque.support.text import ResultTable, printable

KEPT_GAMES = 20  # by default
MOST_GAMES = 1000
MOST_MOVES = 1000  # of one game
MOST_BYTES = 5_000_000
_RANKED = 10
_RESERVE = 12_000  # bytes, for the notice and the lists of worst moves
_MOST_TAGS, _LINE_SHOWN, _WEIGHTS_SHOWN = 20, 8, 4
_FILES = [Path(__file__).with_name("static") / f"page.{kind}" for kind in ("html", "css", "js")]


class Front(NamedTuple):
    """What a page says above its games. A small window folds the table, unless it `stays_open`."""

    title: str
    table: ResultTable
    summary: str = ""
    warnings: Sequence[str] = ()
    stays_open: bool = False


@dataclass(frozen=True, repr=False)
class Viewer:
    """A page that shows itself in a notebook. `html` is its text."""

    html: str

    def _repr_html_(self) -> str:
        style = "width:100%;height:720px;border:0"
        return f'<iframe srcdoc="{escape(self.html)}" style="{style}" title="Games"></iframe>'


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def judged_move(move: MoveReview, board: Scene, store: ShapeStore) -> dict[str, Any]:
    """Return what a page says of a move, and what it paints over the board of its position."""
    weights = islice(move.weights.items(), _WEIGHTS_SHOWN)
    # After a chance event, the rest of a line is only one of the ways that the game may go.
    rest = [] if move.state.game.type.has_chance else move.line[1:_LINE_SHOWN]
    return {
        "words": board.describe(move.move),
        "verdict": move.verdict,
        "loss": _rounded(move.loss) if move.is_costly else 0,
        "exact": move.exact,
        "solution": move.solution,
        "value": _rounded(move.value),
        "line": [board.describe(move.best), *map(board.notation, rest)],
        "agent": move.agent and short(move.agent),
        "agentValue": move.agent_value and _rounded(move.agent_value),
        "weights": [[board.describe(text), percent(share)] for text, share in weights],
        "playedMarks": store.runs(move.played_marks(board)),
        "betterMarks": store.runs(move.better_marks(board)),
        "weightMarks": store.runs(move.weight_marks(board)),
    }


def _curves(move: MoveReview, follows_a_solution: bool) -> dict[str, float]:
    """The return that the mover can expect in all, according to the judge and to the agent."""
    paid = paid_so_far(move.state, move.player)
    curves = {}
    # Between exact values, an estimate would draw a rise or a fall that never happened.
    if move.solution or not follows_a_solution:
        curves["judged"] = _rounded(paid + move.value)
    if move.agent_value is not None:
        curves["believed"] = _rounded(paid + move.agent_value)
    return curves


def _copied_position(state: State, seat: int) -> str:
    """The position as text, with all that the seat cannot see drawn afresh, if that can be done."""
    kind = state.game.type
    if not kind.has_secrets:
        return state.text()
    return state.resample_hidden(seat, FRESH_SEED).text() if kind.can_search else ""


def _steps(review: GameReview, store: ShapeStore) -> Iterator[dict[str, Any]]:
    """Yield each position of a game, with the move made in it. Its shapes go to the `store`.

    A judged move is shown as its mover saw it, and any other as the review's seat did.
    """
    game, judged = review.record.game, {move.number: move for move in review.moves}
    positions = list(review.record.positions())
    made: list[Played | None] = [played for _, played in positions[1:]]
    numbers = move_numbers(game, (played.player for played in made if played))
    previous: dict[str, Any] | None = None
    was_solved = False
    for index, ((state, last), played) in enumerate(zip(positions, [*made, None], strict=True)):
        move = judged.get(index + 1)
        viewer = move.player if move else review.seat
        # Only one move is drawn at a time: the one to be played, or at the end the last one.
        board = board_scene(state, viewer, None if played else last)
        if previous:
            yield previous | {"story": story_of(state, board)}
        step: dict[str, Any] = {
            "board": store.runs(board.shapes),
            "position": _copied_position(state, viewer),
            "player": state.current_player,
        }
        if played:
            step |= {"number": numbers[index], "words": board.describe(played.move)}
        if move:
            step |= judged_move(move, board, store) | _curves(move, was_solved)
            was_solved |= move.solution is not None
        elif played:
            step["playedMarks"] = store.runs(move_shapes(board, played.move, TRAIL))
        elif state.is_over:
            step["returns"] = [paid_so_far(state, seat) for seat in range(game.players)]
            step["ending"] = with_sides(ending_of(state), board)
        previous = step
    yield step


def _result(record: Record, board: Scene) -> str:
    """The result, with the winner's name as well as its side."""
    if record.result == TRUNCATED:
        return "stopped at the length cap" + ("" if record.game.solo else ", and so a draw")
    if record.game.solo and record.result == win_for(0):
        return "solved"
    text = result_words(result_text(record), board)
    for seat, each in enumerate(seats_of(record.game, player_names(record))):
        if record.result == win_for(seat) and each["name"] != each["side"]:
            return text.replace(each["side"], f"{each['side']} ({each['name']})", 1)
    return text


def _heading(review: GameReview) -> dict[str, Any]:
    """All that a page knows of a game, but its steps."""
    record, game = review.record, review.record.game
    board = board_scene(game.initial_state(record.seed), review.seat)
    tags = islice(record.tags.items(), _MOST_TAGS)
    is_named = player_names(record) == list(record.agents)
    return {
        "number": review.number,
        "rules": rules_text(game),
        "seats": seats_of(game, player_names(record)),
        "pairing": short((not is_named and record.tags.get("Event")) or pairing(record)),
        "seat": review.seat,
        "hasSecrets": game.type.has_secrets,
        "areOpposed": game.type.is_duel and game.type.is_zero_sum,
        "scale": game.type.return_scale,
        "result": _result(record, board),
        "lostByOpening": review.lost_by_opening,
        "outcome": outcome(record, review.seat),
        "paid": returns_of(record)[review.seat] if game.type.has_payoffs else None,
        "moves": len(record.moves),
        "judge": short(review.judge),
        "tags": [[short(name), short(value)] for name, value in tags],
        "size": [board.width, board.height],
    }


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
        game: dict[str, Any] = _heading(review) | {"steps": []}
        self._room -= len(to_json(game)) + 1
        counts, fits = (self._forms, self._shapes), True
        for step in islice(_steps(review, store), MOST_MOVES + 1):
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


def _worst_table(data: dict[str, Any]) -> str:
    """The worst moves, for a reader whose browser or mail program runs no scripts."""
    rows = []
    for place, index in data["worst"]:
        game = data["games"][place]
        step = game["steps"][index]
        move, mover = f"{step['number']} {step['words']}", game["seats"][step["player"]]["name"]
        cells = step["verdict"], f"{step['loss']:.2f}", step["line"][0]
        rows.append([game["number"], move, mover, *cells])
    header = ["game", "move", "by", "verdict", "loss", "better"]
    return ResultTable(header, rows, len(header)).to_html() if rows else "<p>None was found.</p>"


def review_page(
    front: Front,
    reviews: Iterable[GameReview],
    played: int,
    ranks_every_seat: bool = True,
    server_files: Sequence[Path] = (),
) -> bytes:
    """Return a page with as many of the `reviews` as fit. `played` counts all the games.

    Unless `ranks_every_seat`, the worst moves are only those of the seat that a game is shown from.
    A server adds its own script and style as `server_files`.
    """

    def page(table: str, notice: str, worst: str, data: dict[str, Any]) -> bytes:
        warnings = "\n".join(f"Warning: {printable(warning)}." for warning in front.warnings)
        texts = {"summary": printable(front.summary), "warnings": warnings, "notice": notice}
        markup = {name: escape(text) for name, text in texts.items()}
        markup |= {"table": table, "worst": worst}
        return build_page(front.title, [*_FILES, *server_files], data, markup, bool(server_files))

    table, reason = front.table.to_html(), ""
    content = _Content(MOST_BYTES - _RESERVE - len(page(table, "", "", {})))
    for review in reviews:
        if not content.add(review):
            reason = f" More would take it past {MOST_BYTES / 1e6:g} MB."
            break
    if not content.games:
        raise InputError(f"no game fits in a page of {MOST_BYTES:,} bytes beside this table")
    kept, data = len(content.games), content.data(ranks_every_seat)
    notice = f"This page keeps {kept:,} of the {played:,} games, losses first.{reason}"
    if kept == played:
        notice = f"All {played:,} games, losses first." if played > 1 else ""
    table = with_sides(table, board_scene(content.reviews[0].record.game.initial_state(0)), escape)
    return page(table, notice, _worst_table(data), data | {"staysOpen": front.stays_open})
