"""What an evaluation found, and how the games of a match are reduced to it."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.arena.playing import Match, PlayedGames, RawGame
from ludotheque.core import arrays
from ludotheque.core.game import Game
from ludotheque.core.record import Record
from ludotheque.evaluation.exact import BestResponse, Blunders
from ludotheque.evaluation.settings import Settings, describe_game
from ludotheque.evaluation.statistics import (
    Interval,
    Sprt,
    Vector,
    block_totals,
    return_interval,
    score_interval,
)
from ludotheque.jit.compiler import FloatTable, Ints
from ludotheque.jit.fields import NOBODY, TRUNCATED
from ludotheque.support.text import ResultTable

RankedBy = Literal["score", "mean_return"]


def ranked_by(game: Game[Any]) -> RankedBy:
    """The figure that says which agent did better in `game`."""
    return "mean_return" if game.type.has_payoffs else "score"


def describe_interval(interval: Interval | None, digits: int = 3) -> str:
    """An `interval` in words, with so many `digits` after the point. Its ends may be infinite."""
    if interval is None:
        return ""
    low, high = (f"{end:z.{digits}f}" for end in interval)
    if math.isinf(interval[0]):
        return "unbounded" if math.isinf(interval[1]) else f"at most {high}"
    return f"at least {low}" if math.isinf(interval[1]) else f"{low} to {high}"


def return_digits(intervals: Iterable[Interval | None]) -> int:
    """The digits after the point that these intervals need, since a game picks its own units."""
    widths = [each[1] - each[0] for each in intervals if each and each[1] > each[0]]
    return max(3, -math.floor(math.log10(min([1.0, *widths]))))


def describe_searches(searches: Iterable[tuple[str, str | None]]) -> list[str]:
    """A line for each (name, search) whose search cannot be read from the name."""
    unnamed = {name: search for name, search in searches if search not in (None, name)}
    return [f"the search of {name} is {search}" for name, search in unnamed.items()]


def plain_fields(result: Any) -> dict[str, Any]:
    """The fields of a dataclass that count when it is compared, as dictionaries and lists."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(plain, value))
        return asdict(value) if hasattr(value, "__dataclass_fields__") else value

    return {it.name: plain(getattr(result, it.name)) for it in fields(result) if it.compare}


def attach_partial(error: BaseException, result: object) -> None:
    """Let the `error` that stopped a match or a tournament carry the `result` of its games."""
    vars(error)["report"] = result
    error.add_note("The result of the games that had ended is in this exception's `report`.")


@dataclass(frozen=True)
class Tally:
    """How many `wins`, `draws` and `losses` an agent had, with its `score` and `mean_return`.

    The `truncated` games count as draws too, or as losses in a game for one player. For a seat
    never taken, the score and the return are None.
    """

    wins: int
    draws: int
    losses: int
    truncated: int
    score: float | None
    mean_return: float | None


@dataclass(frozen=True)
class AgentResult(Tally):
    """One agent's result in a match. It has the fields of a `Tally`, and its `name`."""

    score: float
    """The share of the games that it won, where a draw is shared equally among the players."""
    mean_return: float
    """Its mean return, without reward shaping."""
    name: str
    interval: Interval
    """The 95% interval of the score."""
    return_interval: Interval
    """The 95% interval of the mean return."""
    performance: float
    """The figure to rank by. It is the mean return in a game with payoffs, and else the score."""
    performance_interval: Interval
    """The 95% interval of that figure."""
    search: str | None
    """Its search's budget and algorithm, such as "200:gumbel", or None."""
    by_seat: list[Tally]
    """A `Tally` of its games in each seat."""
    blunders: Blunders | None = None
    """With `exact`, the `count`, `rate` and `examples` of moves that threw a win or draw away."""
    best_response: BestResponse | None = None
    """With `exact` in a small game, whether it is `beatable`, and by which `line`."""
    policy_sha256: str | None = None
    """The SHA-256 of its policy file, if it has one."""


@dataclass(frozen=True)
class Report:
    """The result of a match. `evaluate` returns it.

    `records` holds the games that `keep` asked for, beginning with the first agent's worst.
    `record_numbers` gives the place of each in the match, counted from 1.
    """

    game: str
    """The game's name."""
    options: dict[str, Any]
    """The options that do not have their default values."""
    seed: int
    """The seed, with which the match can be repeated."""
    opening_moves: int
    """How many random moves began each game."""
    games: int
    """How many games were played."""
    distinct_games: int
    """How many different games there were."""
    independent_games: int
    """How many games the intervals count: all, unless an opening always gave the same games, which
    then count once."""
    truncated: int
    """How many games a length cap ended."""
    mean_moves: float
    """The mean length of a game in whole moves, including the opening."""
    measures: dict[str, float]
    """The means of the game's own figures, such as the pegs left in Solitaire."""
    ranked_by: RankedBy
    """Which figure the agents' `performance` is: "score" or "mean_return"."""
    agents: list[AgentResult]
    """An `AgentResult` for each seat."""
    sprt: Sprt | None
    """The result of the sequential test, if one was asked for."""
    partial: bool
    """Whether an error or Ctrl-C cut the match short."""
    warnings: list[str]
    """Reasons why the figures may mislead."""
    version: str
    """The version of Ludothèque."""
    settings: Settings
    """The other settings that decide the result."""
    _block_scores: FloatTable = field(repr=False, compare=False)
    _block_returns: FloatTable = field(repr=False, compare=False)
    records: list[Record] = field(default_factory=list, repr=False, compare=False)
    record_numbers: list[int] = field(default_factory=list, repr=False, compare=False)

    @cached_property
    def blocks(self) -> list[list[float]]:
        """Each agent's mean score in each block, which is the games that share an opening."""
        return list(self._block_scores.tolist())

    @cached_property
    def block_returns(self) -> list[list[float]]:
        """Each agent's mean return in each block."""
        return list(self._block_returns.tolist())

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints, which is everything but the records."""
        content = plain_fields(self)
        for agent, entry in zip(self.agents, content["agents"], strict=True):
            if agent.blunders:
                entry["blunders"]["rate"] = agent.blunders.rate
        return content | {"blocks": self.blocks, "block_returns": self.block_returns}

    def _columns(self) -> list[tuple[str, list[object]]]:
        """Each column's heading and cells. With payoffs, the returns come first."""
        agents, seats = self.agents, range(len(self.agents) if len(self.agents) > 1 else 0)
        scores: list[tuple[str, list[object]]] = [
            ("wins", [each.wins for each in agents]),
            ("draws", [each.draws for each in agents]),
            ("losses", [each.losses for each in agents]),
            ("score", [f"{each.score:.3f}" for each in agents]),
            ("95% interval", [describe_interval(each.interval) for each in agents]),
        ]
        digits = return_digits(each.return_interval for each in agents)

        def mean_return(tally: Tally) -> str:
            return "" if tally.mean_return is None else f"{tally.mean_return:z.{digits}f}"

        def in_seat(tally: Tally) -> str:
            counts = f"{tally.wins}-{tally.draws}-{tally.losses}"
            return counts if self.ranked_by == "score" else mean_return(tally)

        by_seat: list[tuple[str, list[object]]] = [
            (f"as player_{seat}", [in_seat(each.by_seat[seat]) for each in agents])
            for seat in seats
        ]
        if self.ranked_by == "score":
            return scores + by_seat
        returns: list[tuple[str, list[object]]] = [
            ("mean return", [mean_return(each) for each in agents]),
            ("95% interval", [describe_interval(each.return_interval, digits) for each in agents]),
        ]
        names_winners = any(each.wins for each in agents)
        return returns + by_seat + (scores if names_winners else [])

    def table(self) -> ResultTable:
        """Return the table that `print` shows. It can be converted to HTML, Markdown or LaTeX."""
        games = f"{self.games:,} games (partial)" if self.partial else f"{self.games:,} games"
        title = [
            f"{describe_game(self.game, self.options)}: {games}, seed {self.seed}",
            f"{self.distinct_games:,} distinct, {self.truncated:,} truncated, "
            f"{self.mean_moves:.1f} moves on average, {self.settings.describe_openings()}",
        ]
        header, columns = zip(*self._columns(), strict=True)
        rows = list(zip([agent.name for agent in self.agents], *columns, strict=True))
        paragraphs = [
            [str(self.sprt)] if self.sprt else [],
            describe_searches((agent.name, agent.search) for agent in self.agents),
            [f"{name.replace('_', ' ')}: {mean:.3f}" for name, mean in self.measures.items()],
            *map(_exact_lines, {agent.name: agent for agent in self.agents}.values()),
            [f"warning: {warning}" for warning in self.warnings],
        ]
        notes = [line for lines in paragraphs if lines for line in ("", *lines)][1:]
        return ResultTable(["agent", *header], list(map(list, rows)), 1, title, notes)

    def __str__(self) -> str:
        return str(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html()


def _exact_lines(agent: AgentResult) -> list[str]:
    name, blunders, response = agent.name, agent.blunders, agent.best_response
    if blunders is None:
        return []
    if blunders.rate is None:
        lines = [f"{name} never had to choose in a position known to be won or drawn"]
    else:
        lines = [
            f"{name} blundered in {blunders.count:,} of {blunders.decisions:,} decisions "
            f"in won or drawn positions (rate {blunders.rate:.4f})",
        ]
    lines += [f"  {example['position']}  played {example['move']}" for example in blunders.examples]
    if response and response.line:
        lines.append(f"{name} as player_{response.seat} can be beaten from {response.start}:")
        lines.append(f"  {' '.join(response.line)}")
    elif response:
        searched = f"{response.positions:,} positions searched"
        lines.append(f"no line beats {name} as player_{response.seat} ({searched})")
    return lines


_MANY_TRUNCATED = 0.01


class KeptGame(NamedTuple):
    """A game that may become a record, with the return of the match's first agent."""

    first_return: float
    number: int  # its place among the match's games, from 1
    identity: tuple[int, int]  # its fingerprint, and the first agent's seat
    game: RawGame


@dataclass(frozen=True)
class Results:
    """A row for each finished game of a match."""

    blocks: Ints  # the number of each game's block
    seats: NDArray[np.int8]  # [game, agent]
    returns: FloatTable  # [game, agent]
    winners: NDArray[np.int8]  # the winning seat, or NOBODY
    truncated: NDArray[np.bool_]
    cut_off: int  # how many of the truncated games reached the match's own cap
    distinct: int
    independent: int  # how many games count as evidence; see `count_independent`
    mean_moves: float
    measures: dict[str, float]
    worst: list[KeptGame]  # distinct games, from the first agent's lowest return upwards
    best: list[KeptGame]  # the same, from its highest return downwards

    @property
    def games(self) -> int:
        """How many games there are."""
        return len(self.winners)

    @property
    def independence(self) -> float:
        """The share of the games that are not replays."""
        return self.independent / self.games

    @property
    def drawn(self) -> NDArray[np.bool_]:
        """Which games nobody won. A solo game that is not won is lost."""
        drawn: NDArray[np.bool_] = (self.winners == NOBODY) & (self.seats.shape[1] > 1)
        return drawn

    def scores(self, agent: int) -> Vector:
        """The points of the match's `agent` in each game."""
        scores: Vector = self.drawn / self.seats.shape[1]
        scores[self.winners == self.seats[:, agent]] = 1.0
        return scores

    def block_means(self, columns: list[Vector]) -> FloatTable:
        """The mean of each of `columns` in each block, as [block, column]."""
        return np.column_stack([np.divide(*block_totals(each, self.blocks)) for each in columns])

    def intervals(self, match: Match, agent: int) -> tuple[Interval, Interval]:
        """The intervals of the score and of the mean return of the `match`'s `agent`."""
        kind = match.game.type
        least, most = bounds = kind.min_return, kind.max_return
        low, high = of_score = score_interval(self.scores(agent), self.blocks, self.independence)
        if kind.has_payoffs:
            returns = self.returns[:, agent]
            return of_score, return_interval(returns, self.blocks, bounds, self.independence)
        # Without payoffs the return is the score on another scale, so the two must agree.
        return of_score, (least + low * (most - least), least + high * (most - least))

    def tally(self, agent: int, seat: int | None = None) -> Tally:
        """The results of the match's `agent`, in one `seat` or in all."""
        counted = self.seats[:, agent] == (self.seats[:, agent] if seat is None else seat)
        if not (games := int(counted.sum())):
            return Tally(0, 0, 0, 0, None, None)
        wins = int((self.winners == self.seats[:, agent])[counted].sum())
        draws, truncated = int(self.drawn[counted].sum()), int(self.truncated[counted].sum())
        score = (wins + draws / self.seats.shape[1]) / games
        mean_return = float(self.returns[counted, agent].mean())
        return Tally(wins, draws, games - wins - draws, truncated, score, mean_return)

    def warnings(self, match: Match) -> list[str]:
        """Why the results of this `match` may not mean what they seem to."""
        games, game, warnings = self.games, match.game, []
        # A small game of chance has few distinct games, however well it is sampled.
        varied = self.independent if game.type.has_chance else self.distinct
        if 2 * varied < games:
            warnings.append(
                f"only {self.distinct:,} of {games:,} games are distinct, so the result describes "
                f"just those few games; more {'openings' if match.book else 'opening moves'} "
                "would vary them"
            )
        counted = "count as lost" if game.solo else "count as draws"
        if game.type.has_payoffs:
            counted = "count with what they had paid so far"
        if self.cut_off:
            cap = "max_moves" if match.max_moves else "the safety cap"
            warnings.append(
                f"{self.cut_off:,} of {games:,} games were truncated by {cap}, after "
                f"{match.cap:,} moves, and {counted}"
            )
        at_own_cap = int(self.truncated.sum()) - self.cut_off
        if at_own_cap >= _MANY_TRUNCATED * games:
            warnings.append(
                f"{at_own_cap:,} of {games:,} games were truncated at the game's length cap, and "
                f"{counted}, however well they were going"
            )
        advice = game.truncation_advice
        if advice and (self.cut_off or at_own_cap >= _MANY_TRUNCATED * games):
            warnings[-1] += f"; {advice}"
        return warnings


def count_independent(openings: Ints, seats: Ints, fingerprints: Ints) -> int:
    """How many games count as evidence, given each one's book opening, seating and fingerprint.

    If the games of an opening are all alike in each seating, nothing random entered them, and
    they count once. Otherwise they are independent samples, even those that happen to be equal.
    """
    seatings = int(seats.max()) + 1
    cases = openings * seatings + seats
    counts = np.bincount(cases, minlength=(int(openings.max()) + 1) * seatings)
    example = np.zeros(len(counts), np.int64)
    example[cases] = fingerprints
    is_random = np.zeros(len(counts) // seatings, np.bool_)
    is_random[openings[fingerprints != example[cases]]] = True
    return int(np.where(is_random.repeat(seatings), counts, counts > 0).sum())


class Collector:
    """Gathers the games of a `match` as they are played, and `keep`s some for records."""

    def __init__(self, match: Match, keep: int = 0) -> None:
        self.games = 0
        self._match, self._keep = match, keep
        self._columns: list[tuple[NDArray[np.generic], ...]] = []
        self._moves = self._cut_off = 0
        self._measures: Counter[str] = Counter()
        self._worst: list[KeptGame] = []
        self._best: list[KeptGame] = []

    def add(self, played: PlayedGames) -> None:
        """Count these games too."""
        game, finals = self._match.game, played.finals
        status, _, winners = arrays.progress(game, finals)
        seats = played.seating.argsort(axis=1)
        returns = np.take_along_axis(arrays.utilities(game, finals), seats, axis=1)
        measures: Counter[str] = Counter()
        if game.measures(game.view(finals)):
            for row in range(len(finals)):
                measures.update(game.measures(game.view(finals[row : row + 1])))
        if self._keep:
            self._worst = self._extremes(self._worst, played, returns[:, 0], 1)
            self._best = self._extremes(self._best, played, returns[:, 0], -1)
        outcomes = seats.astype(np.int8), returns, winners.astype(np.int8), status == TRUNCATED
        self._columns.append((played.fingerprints, played.blocks, *outcomes))
        self._measures.update(measures)
        self._moves += int(played.moves.sum())
        self._cut_off += int(played.cut_off.sum())
        self.games += len(finals)

    def _extremes(
        self, kept: list[KeptGame], played: PlayedGames, returns: Vector, sign: int
    ) -> list[KeptGame]:
        """Of the games `kept` and those `played`, the distinct ones of least `sign` * return."""
        games = {each.identity: each for each in kept}
        seats = played.seating.argmin(axis=1)
        for row in np.argsort(sign * returns, kind="stable").tolist():
            if len(games) == len(kept) + self._keep:
                break
            identity = int(played.fingerprints[row]), int(seats[row])
            if identity not in games:
                number, game = self.games + row + 1, RawGame.at(played, row)
                games[identity] = KeptGame(float(returns[row]), number, identity, game)
        return sorted(games.values(), key=lambda each: sign * each.first_return)[: self._keep]

    def results(self) -> Results:
        """The results of the games so far, of which there must be some."""
        fingerprints, blocks, seats, returns, winners, truncated = map(
            np.concatenate, zip(*self._columns, strict=True)
        )
        games, openings = len(blocks), self._match.opening_numbers(blocks)
        return Results(
            blocks,
            seats,
            returns,
            winners,
            truncated,
            self._cut_off,
            distinct=len(np.unique(fingerprints)),
            independent=count_independent(openings, seats[:, 0], fingerprints),
            mean_moves=self._moves / games,
            measures={name: total / games for name, total in self._measures.items()},
            worst=self._worst,
            best=self._best,
        )
