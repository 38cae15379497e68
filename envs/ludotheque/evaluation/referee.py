"""Who plays in an evaluation or a tournament, and their seating for each match."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

from ludotheque.agents import AgentSpec, is_users, make_agent
from ludotheque.agents.base import Agent, BuiltInAgent, file_of
from ludotheque.agents.entrants import Profile, as_list
from ludotheque.agents.files import AgentFile
from ludotheque.arena.clocks import Clock, Conduct, Recipe, TimedAgent, server_for
from ludotheque.arena.playing import ForfeitError, Match
from ludotheque.core.game import Game
from ludotheque.evaluation.settings import fill_seats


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
