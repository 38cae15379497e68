"""The settings of a match: checking them, and keeping them with its result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any, Self

from ludotheque.agents.base import Agent
from ludotheque.arena.clocks import Clock
from ludotheque.arena.openings import Openings, read_book
from ludotheque.arena.playing import Match
from ludotheque.core.chance import check_seed
from ludotheque.core.game import Game
from ludotheque.support.errors import InputError, Setting, advice
from ludotheque.support.options import whole_number

MAX_GAMES = 10_000_000
MAX_OPENING_MOVES = 1000
RANDOM, BALANCED = "random", "balanced"


@cache
def package_version() -> str:
    """The same as `ludotheque.__version__`, which this layer cannot import."""
    return version("ludotheque")


def describe_game(name: str, options: Mapping[str, Any]) -> str:
    """A game's `name` and `options`, for a title."""
    return name + "".join(f", {option}={value}" for option, value in options.items())


def fill_seats(game: Game[Any], given: Sequence[Any]) -> list[Any]:
    """One of `given` for each seat of `game`: the last fills the seats left over."""
    if not 1 <= len(given) <= game.players:
        raise InputError(f"{game!r} seats 1 to {game.players} agents, not {len(given)}")
    return [*given, *[given[-1]] * (game.players - len(given))]


def make_match(
    game: Game[Any],
    agents: Sequence[Agent],
    games: int,
    seed: int | None,
    opening_moves: int | None,
    fixed_seats: bool = False,
    *,
    names: Sequence[str] | None = None,
    openings: Openings = RANDOM,
    max_moves: int | None = None,
) -> Match:
    """A match with these arguments of `evaluate`, checked. `names` replace the agents' own."""
    seated = fill_seats(game, agents)
    games, seed = whole_number("games", games, 1, MAX_GAMES), check_seed(seed)
    if opening_moves is not None:
        opening_moves = whole_number("opening_moves", opening_moves, 0, MAX_OPENING_MOVES)
    if max_moves is not None:
        max_moves = whole_number("max_moves", max_moves, 1, None)
    kind = openings.strip().lower() if isinstance(openings, str) else None
    book = None if kind in (RANDOM, BALANCED) else read_book(game, openings, opening_moves)
    if book:
        opening_moves = (opening_moves or 0) if book.positions else 0
    elif opening_moves is None:  # whoever gives a position wants the games to start there
        opening_moves = 0 if game.options["position"] else game.opening_moves
        if max_moves and max_moves <= opening_moves:
            opening_moves = max_moves // 2
    if kind == BALANCED and not opening_moves:
        remedy = advice("give {} too", Setting("opening_moves"))
        raise InputError(f"these games have no opening to balance{remedy}")
    if max_moves and max_moves <= (longest := opening_moves + (book.most_moves() if book else 0)):
        raise InputError(
            f"{Setting('max_moves', max_moves)} leaves the agents nothing to play "
            f"after an opening of {longest} moves"
        )
    return Match(
        game,
        seated,
        fill_seats(game, names or [agent.name for agent in agents]),
        games,
        seed,
        opening_moves,
        fixed_seats,
        book,
        kind == BALANCED,
        max_moves,
    )


@dataclass(frozen=True)
class Settings:
    """All that decides a result, besides the game, the agents, the seed and the number of games."""

    env_version: int
    options: dict[str, Any]  # all of them, as defaults may change
    openings: str  # random, balanced, or where they came from
    openings_count: int | None  # of given ones
    openings_sha256: str | None
    opening_moves: int  # drawn at random
    book_moves: int | None  # the most that were taken from a given game
    fixed_seats: bool
    max_moves: int | None
    sample: bool | None  # as it was asked for
    trust: bool
    exact: bool
    move_time: float | None
    bank: float | None

    @classmethod
    def of(
        cls,
        match: Match,
        sample: bool | None,
        trust: bool,
        clock: Clock | None,
        exact: bool = False,
    ) -> Self:
        """The settings of a `match`, with the other arguments of `evaluate`."""
        book = match.book
        return cls(
            env_version=match.game.version,
            options=dict(match.game.options),
            openings=book.source if book else BALANCED if match.balanced else RANDOM,
            openings_count=len(book.openings) if book else None,
            openings_sha256=book.sha256() if book else None,
            opening_moves=match.opening_moves,
            book_moves=book.moves if book else None,
            fixed_seats=bool(match.fixed_seats),
            max_moves=match.max_moves,
            sample=None if sample is None else bool(sample),
            trust=bool(trust),
            exact=bool(exact),
            move_time=clock.move_time if clock else None,
            bank=clock.bank if clock else None,
        )

    def describe(self) -> str:
        """The openings and any clock in words, for a title."""
        words = f"{self.opening_moves} {self.openings} opening moves"
        if self.openings_count is not None:
            words = f"{self.openings_count:,} openings from {self.openings}"
            words += f", then {self.opening_moves} random moves" if self.opening_moves else ""
        if self.move_time is None:
            return words
        return f"{words}, {self.move_time:g} s a move and a bank of {self.bank:g} s"
