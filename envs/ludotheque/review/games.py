"""`analyse`, the ranking of the worst moves, and the review of a match or a tournament."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

from ludotheque.agents import AgentSpec, make_agent
from ludotheque.agents.base import Agent
from ludotheque.agents.entrants import agent_warnings
from ludotheque.core.game import Game
from ludotheque.core.record import Record
from ludotheque.records.files import read_records
from ludotheque.render.frames import board_scene, move_numbers, pairing, player_names, side_names
from ludotheque.render.notebook import as_image
from ludotheque.review.judge import can_analyse, judge_warnings, make_judge
from ludotheque.review.moves import (
    MISTAKES,
    GameReview,
    MoveReview,
    outcome,
    rank_of,
    returns_of,
    review_moves,
    was_lost_by_opening,
    without_repeats,
    worst_first,
)
from ludotheque.review.page import KEPT_GAMES, MOST_GAMES, MOST_MOVES, Front, Viewer, review_page
from ludotheque.support.errors import InputError, shorten, unknown
from ludotheque.support.files import NewFile, PathName
from ludotheque.support.options import whole_number
from ludotheque.support.progress import progress_bar
from ludotheque.support.text import Result, ResultTable, printable

RANKED = 10
_MOST_PLAYERS = 20  # rows of the table of players
_LINE_SHOWN, _WEIGHTS_SHOWN = 5, 3


def _signed(value: float | None) -> str:
    return "" if value is None else f"{round(value, 2) + 0.0:+.2f}"


def _names(record: Record) -> list[str]:
    """The name in each seat, with its side if another seat bears the same."""
    names = player_names(record)
    if len(set(names)) == len(names):
        return names
    return [
        f"{name} ({side})" if names.count(name) > 1 else name
        for name, side in zip(names, side_names(record.game), strict=True)
    ]


def _rows(game: GameReview, moves: Iterable[MoveReview]) -> list[list[object]]:
    record, names = game.record, _names(game.record)
    in_file = move_numbers(record.game, (last.player for _, last in record.positions() if last))
    notation, rows = board_scene(record.game.initial_state(0)).notation, []
    for move in moves:
        number = str(move.number)
        if in_file[move.number - 1] != f"{number}.":
            number += f" ({in_file[move.number - 1]})"
        rows.append([number, names[move.player], *_cells(move, notation)])
    return rows


def _cells(move: MoveReview, notation: Callable[[str], str]) -> list[object]:
    weights = list(move.weights.items())[:_WEIGHTS_SHOWN]
    loss = f"{move.loss:.2f} exact" if move.exact else f"{move.loss:.2f}"
    return [
        notation(move.move),
        move.verdict,
        loss if move.is_costly else "",
        move.solution or _signed(move.value),
        ", ".join(map(notation, move.line[:_LINE_SHOWN])) if move.is_costly else "",
        *([_signed(move.agent_value)] if move.agent else []),
        ", ".join(f"{notation(text)} ({share:.0%})" for text, share in weights),
    ]


@dataclass(frozen=True)
class Review(Result):
    """The judged moves of some games. `analyse` returns it.

    `agent` is the name of the agent whose values and weights it shows, if any. `warnings` say why
    that agent or the judge may not be at its best in these games.
    """

    games: list[GameReview]
    agent: str | None
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def worst(self) -> list[MoveReview]:
        """Every move that was worse than the judge's best, beginning with the costliest."""
        return worst_first(move for game in self.games for move in game.moves)

    def to_dict(self, top: int = RANKED) -> dict[str, Any]:
        """Return what `--json` prints: the `top` worst moves, and every move of every game."""
        worst = [move.to_dict() for move in without_repeats(self.worst)[:top]]
        games = [game.to_dict() for game in self.games]
        return {"agent": self.agent, "worst": worst, "games": games, "warnings": self.warnings}

    def _judges(self) -> str:
        return " and ".join(dict.fromkeys(game.judge for game in self.games))

    def _header(self) -> list[str]:
        thoughts = ["agent's value", "agent's weights"] if self.agent else ["judge's weights"]
        return ["move", "by", "played", "verdict", "loss", "value", "better line", *thoughts]

    def moves_table(self, game: GameReview) -> ResultTable:
        """Return a table of every judged move in one game."""
        title = f"Game {game.number}: {pairing(game.record)}; {game.record.result}"
        header = self._header()
        return ResultTable(header, _rows(game, game.moves), len(header), [title])

    def table(self, top: int = RANKED) -> ResultTable:
        """Return a table of the `top` worst moves, in which a repeated mistake appears once."""
        judged = sum(len(game.moves) for game in self.games)
        title = (
            f"The worst of {judged:,} moves; exact where solved, else judged by {self._judges()}"
        )
        games = {game.number: game for game in self.games}
        ranked = without_repeats(self.worst)[:top]
        rows = [[move.game, *_rows(games[move.game], [move])[0]] for move in ranked]
        header, notes = ["game", *self._header()], [] if rows else ["No move lost anything."]
        return ResultTable(header, rows, len(header), [title], notes)

    def players_table(self) -> ResultTable:
        """Return a table of each judged player's results and mistakes."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        losses, returns = defaultdict(list), defaultdict(list)
        for game in self.games:
            seated = _names(game.record)
            for seat in sorted({move.player for move in game.moves} or {game.seat}):
                counts[seated[seat]][outcome(game.record, seat)] += 1
                if game.record.game.type.has_payoffs:
                    returns[seated[seat]].append(returns_of(game.record)[seat])
            for move in game.moves:
                if move.verdict != "opening":
                    counts[seated[move.player]][move.verdict] += 1
                    losses[seated[move.player]].append(move.loss)
        names = sorted(counts, key=lambda name: -len(losses[name]))
        rows = [
            [name, *(counts[name][each] for each in ("win", "draw", "loss")), len(losses[name])]
            + [counts[name][each] for each in MISTAKES]
            + [f"{fmean(losses[name] or [0]):.3f}"]
            for name in names[:_MOST_PLAYERS]
        ]
        header = ["player", "wins", "draws", "losses", "moves"]
        header += ["blunders", "mistakes", "inaccuracies", "mean loss"]
        if returns:
            header.insert(1, "mean return")
            for name, row in zip(names, rows, strict=False):
                row.insert(1, _signed(fmean(returns[name])) if returns[name] else "")
        left_out = len(names) - len(rows)
        notes = [f"and {left_out:,} players with fewer moves"] if left_out else []
        return ResultTable(header, rows, notes=notes)

    def _page(self, games: int) -> bytes:
        ordered = sorted(self.games, key=lambda it: rank_of(it.record, it.seat))
        kept = ordered[: whole_number("games", games, 1, MOST_GAMES)]
        judged = sum(len(game.moves) for game in self.games)
        summary = f"{judged:,} moves, judged by {self._judges()}."
        front = Front("Analysis", self.players_table(), summary, self.warnings)
        reviews = progress_bar(kept, desc="writing the page", unit="game")
        return review_page(front, reviews, len(self.games))

    def save_html(self, path: PathName | NewFile, games: int = KEPT_GAMES) -> None:
        """Write a new HTML file of at most `games` games, the reviewed player's losses first."""
        file = path if isinstance(path, NewFile) else NewFile(path)
        file.write(self._page(games))

    def viewer(self, games: int = KEPT_GAMES) -> Viewer:
        """Return the page of `save_html` as an object that shows itself in a notebook."""
        return Viewer(self._page(games).decode())

    def __str__(self) -> str:
        warnings = "\n".join(f"warning: {printable(warning)}" for warning in self.warnings)
        return "\n\n".join(filter(None, [str(self.players_table()), str(self.table()), warnings]))

    def __repr__(self) -> str:
        return f"<review of {len(self.games):,} games>"

    def _repr_html_(self) -> str:
        picture = as_image(self.worst[0]._repr_svg_(), "The worst move") if self.worst else ""
        return self.players_table().to_html() + self.table().to_html() + picture


def _judged_seats(record: Record, player: int | str | None) -> list[int]:
    seats = range(record.game.players)
    return [seat for seat in seats if player in (None, seat, str(seat), record.agents[seat])]


def _shown_seat(record: Record, seats: Sequence[int], names: Iterable[str | None]) -> int:
    named = (seat for name in names for seat in seats if record.agents[seat] == name)
    return next(named, seats[0])


def review_game(
    number: int,
    record: Record,
    seat: int,
    judge: Agent | None,
    agents: Sequence[Agent | None],
    seats: Sequence[int],
    limit: int | None = None,
    advance: Callable[[], object] = lambda: None,
) -> GameReview:
    """Review a game that is shown from `seat`, if there is a judge. See `review_moves`."""
    if judge is None:
        return GameReview(number, record, seat, "", [])
    moves = review_moves(number, record, judge, agents, seats, limit, advance)
    was_lost = was_lost_by_opening(record, seat, judge)
    return GameReview(number, record, seat, judge.name, moves, was_lost)


def review_games(
    records: Mapping[int, Record],
    agent: AgentSpec | None,
    judge: AgentSpec | None,
    player: int | str | None,
    trust: bool,
    progress: bool,
) -> Review:
    """Do as `analyse` does, for records that keep their numbers in a file."""
    made: list[tuple[Agent | None, Agent]] = []

    def agents_for(game: Game[Any]) -> tuple[Agent | None, Agent]:
        """Make the agents once for each set of rules, however many starts the file has."""
        if pair := next((pair for pair in made if pair[1].game.has_rules_of(game)), None):
            return pair
        explained = None if agent is None else make_agent(agent, game, trust=trust)
        made.append((explained, make_judge(judge, game, trust)))
        return made[-1]

    if not records:
        raise InputError("there is no game to analyse")
    chosen = {number: record for number, record in records.items() if _judged_seats(record, player)}
    first = next(iter(records.values()))
    if not chosen:
        names = dict.fromkeys(name for record in records.values() for name in record.agents)
        raise unknown("player", player, [*range(first.game.players), *list(names)[:_MOST_PLAYERS]])
    games, name = [], None
    for number, record in progress_bar(chosen.items(), shown=progress, desc="judging", unit="game"):
        explained, referee = agents_for(record.game)
        name, seats = explained.name if explained else None, _judged_seats(record, player)
        seat = _shown_seat(record, seats, [name, first.agents[0]])
        agents = [explained] * record.game.players
        games.append(review_game(number, record, seat, referee, agents, seats))
    warnings = []
    for explained, referee in made:
        warnings += agent_warnings(referee.game, [explained] if explained else [])
        warnings += judge_warnings(referee)
    return Review(games, name, list(dict.fromkeys(warnings)))


def analyse(
    games: PathName | Record | Iterable[Record],
    agent: AgentSpec | None = None,
    judge: AgentSpec | None = None,
    *,
    player: int | str | None = None,
    trust: bool = False,
    progress: bool = False,
) -> Review:
    """Judge each move of some games, and return a `Review`.

    `games` is a record or PDN file, a `Record`, or a list of records. Verdicts are exact where
    `solve` knows the answer. Elsewhere they come from `judge`, by default a search with the agent
    "master" or "heuristic".

    If you name an `agent`, the review also shows its value estimates and move probabilities. Give
    `player`, as a seat or a name in the records, to judge only that player's moves. `trust` is as
    for `ludotheque.agent`.
    """
    if isinstance(games, str | os.PathLike):
        games = read_records(games, trust=trust)
    records = list(games) if isinstance(games, Iterable) else [games]
    for record in records:
        if not isinstance(record, Record):
            raise InputError(f"expected a file's name or records, not {shorten(record)}")
    return review_games(dict(enumerate(records, 1)), agent, judge, player, trust, progress)


def judge_if_any(
    spec: AgentSpec | None, game: Game[Any], trust: bool
) -> tuple[Agent | None, list[str]]:
    """Return a page's judge and the warnings about it. A game that allows no search has none."""
    try:
        judge = make_judge(spec, game, trust)
    except InputError as error:
        if spec is not None or game.type.can_search:
            raise
        return None, [f"no move is judged: {error}"]
    return judge, judge_warnings(judge)


def page_of_match(
    front: Front,
    records: Sequence[Record],
    played: int,
    agents: Mapping[str, Agent | None],
    judge: Agent | None,
    numbers: Sequence[int] | None = None,
) -> bytes:
    """Return a page of the `records` that were kept of `played` games.

    A game is shown from the seat of the first name of `agents` that plays in it. Only that seat is
    judged, unless two play with no chance and no hidden information. The games bear their `numbers`
    in the match, or by default their places among the records.
    """
    speaking = {
        name: agent for name, agent in agents.items() if judge and agent and can_analyse(agent)
    }

    def seat_of(record: Record) -> int:
        name = next((name for name in agents if name in record.agents), record.agents[0])
        seats = [seat for seat, seated in enumerate(record.agents) if seated == name]
        # A table of one agent has not lost to its lone rival if any of its seats won.
        winning = [seat for seat in seats if outcome(record, seat) == "win"]
        return winning[0] if winning and len(seats) < len(record.agents) else seats[0]

    def reviews() -> Iterator[GameReview]:
        numbered = zip(numbers or range(1, len(records) + 1), records, strict=True)
        ordered = sorted(numbered, key=lambda each: rank_of(each[1], seat_of(each[1])))
        for number, record in progress_bar(ordered, desc="judging", unit="game"):
            seat, seated = seat_of(record), list(map(speaking.get, record.agents))
            seats = [0, 1] if record.game.type.is_duel else [seat]
            yield review_game(number, record, seat, judge, seated, seats, MOST_MOVES)

    return review_page(front, reviews(), played, ranks_every_seat=False)
