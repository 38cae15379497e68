"""Setting up a match: its checked settings, its entrants, and their seating."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import Any, Self

from ludotheque.agents import AgentSpec, is_users, make_agent
from ludotheque.agents.base import Agent, BuiltInAgent, file_of
from ludotheque.agents.entrants import Profile, as_list
from ludotheque.agents.files import AgentFile
from ludotheque.arena.clocks import Clock, Conduct, Recipe, TimedAgent, server_for
from ludotheque.arena.openings import Openings, read_book
from ludotheque.arena.playing import ForfeitError, Match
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


@dataclass
class Entrant:
    """The `agent` that `spec` names. On a clock, a user's agent is a `TimedAgent`."""

    spec: AgentSpec
    agent: Agent
    profile: Profile
    failure: str = ""  # why it could not be loaded
    # The games that it has lost on time in a row. After one game within its time, this is None,
    # and each match counts for itself.
    overruns: int | None = 0

    @property
    def can_be_shared(self) -> bool:
        """Whether it can play several matches at once."""
        return isinstance(self.agent, TimedAgent) or self.agent.concurrency != "none"


class Referee:
    """Makes the agents of `game` as `make_agent` does, and puts users' agents on a `clock`.

    With `remakes`, users' agents are made afresh for each match even without a clock. No process
    that it starts outlives its `with` block.
    """

    def __init__(
        self,
        game: Game[Any],
        sample: bool | None,
        trust: bool,
        clock: Clock | None,
        remakes: bool = False,
    ) -> None:
        self._game, self._sample, self._trust, self._remakes = game, sample, trust, remakes
        self.clock, self._server = clock, server_for(game)

    def __enter__(self) -> Self:
        self._server.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.__exit__()

    def _made(self, spec: AgentSpec) -> Agent:
        return make_agent(spec, self._game, sample=self._sample, trust=self._trust)

    def _timed(self, spec: AgentSpec, seed: object = 0, overruns: int = 0) -> TimedAgent:
        assert self.clock
        recipe = Recipe(spec, self._sample, self._trust)
        return TimedAgent(self._game, recipe, self.clock, self._server, seed, overruns)

    def enter(self, spec: AgentSpec) -> Entrant:
        """Make an entrant. One that will play on the clock is loaded once, to describe it."""
        if file := AgentFile.named(spec):
            file.source()  # a file that is not there is the organiser's mistake, and no forfeit
            spec = str(file)  # a worker of Ray may be in another folder
        if not (self.clock and is_users(spec)):
            agent = self._made(spec)
            return Entrant(spec, agent, Profile.of(agent, spec, self._game))
        with closing(self._timed(spec)) as timed:
            try:
                timed.name, profile = timed.load()
            except ForfeitError as fault:
                timed.name = file.path.stem if file else getattr(spec, "__name__", str(spec))
                profile = Profile(sources=[file.path] if file else [])
                return Entrant(spec, timed, profile, failure=str(fault))
        return Entrant(spec, timed, profile)

    def enter_all(self, specs: Sequence[AgentSpec]) -> list[Entrant]:
        """An entrant for each of `specs`."""
        return list(map(self.enter, as_list(specs)))

    @contextmanager
    def seated(self, match: Match, entrants: Sequence[Entrant]) -> Iterator[Match]:
        """The `match`, ready for these `entrants` to play in it."""
        named = list(zip(match.names, fill_seats(self._game, entrants), strict=True))
        timed: dict[str, TimedAgent] = {}
        with self._server, ExitStack() as processes:
            for name, each in named:
                if isinstance(each.agent, TimedAgent) and name not in timed:
                    timed[name] = self._timed(each.spec, (match.seed, name), each.overruns or 0)
                    timed[name].conduct.faults += filter(None, [each.failure])
                    processes.callback(timed[name].close)
            fresh = {id(each): self._fresh(each) for each in entrants}
            yield replace(
                match,
                agents=[timed.get(name) or fresh[id(each)] for name, each in named],
                is_timed=bool(timed),
                absent=frozenset(name for name, each in named if each.failure),
            )
        for name, each in named:
            if name in timed and each.overruns is not None:
                (overruns := timed[name].overruns).end_game()
                each.overruns = None if overruns.has_kept_time else overruns.in_a_row

    def _fresh(self, entrant: Entrant) -> Agent:
        agent = entrant.agent
        has_state = file_of(agent) or not isinstance(agent, BuiltInAgent | TimedAgent)
        return self._made(entrant.spec) if self._remakes and has_state else agent


def conducts_of(match: Match) -> dict[str, Conduct]:
    """The conduct of each timed agent of a `match` that a referee seated, by its name."""
    seats = zip(match.names, match.agents, strict=True)
    return {name: agent.conduct for name, agent in seats if isinstance(agent, TimedAgent)}


def entrant_warnings(names: Sequence[str], entrants: Sequence[Entrant]) -> list[str]:
    """What a report should say about the `entrants` who have these `names`."""
    warnings = [warning for each in entrants for warning in each.profile.warnings]
    warnings += [
        f"{name} could not be loaded, and forfeits its games"
        for name, each in zip(names, entrants, strict=True)
        if each.failure
    ]
    return list(dict.fromkeys(warnings))
