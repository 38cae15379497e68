"""Tournaments: every agent against every other, and their ratings."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import combinations, permutations
from typing import Any

from ludotheque.agents import AgentSpec, make_agent
from ludotheque.agents.base import Agent
from ludotheque.arena.book import Openings
from ludotheque.arena.playing import Match, Progress, play_match
from ludotheque.core.game import Game
from ludotheque.core.record import Record
from ludotheque.evaluation.entrants import (
    agent_warnings,
    game_for,
    make_agents,
    names_apart,
    policy_sha256,
)
from ludotheque.evaluation.fitting import Pairing, fit_ratings
from ludotheque.evaluation.progress import progress_bar
from ludotheque.evaluation.results import Results
from ludotheque.evaluation.settings import (
    RANDOM,
    Settings,
    describe_game,
    fill_seats,
    make_match,
    package_version,
)
from ludotheque.evaluation.statistics import Z_95
from ludotheque.support.errors import InputError
from ludotheque.support.options import whole_number
from ludotheque.support.tables import ResultTable
from ludotheque.support.text import format_csv
from ludotheque.support.threads import Threads

_SEEDS_APART = 2**32  # more than there can be pairings, so that two tournaments share no match

Spread = Callable[[Callable[[Match], Results], list[Match]], Iterable[Results]]


@dataclass(frozen=True)
class Rating:
    """An agent's `rating` on Elo's scale, with its 95% `interval`."""

    name: str
    rating: float
    interval: tuple[float, float]
    scores: list[float | None]  # alone against each agent of the standings, in their order
    truncated: int  # of the games that it played in
    policy_sha256: str | None


@dataclass(frozen=True)
class Standings:
    """The answer of `tournament`. `records` are the games that `keep` asked for, upsets first."""

    game: str  # its name
    options: dict[str, Any]  # those that are not the default
    seed: int  # which repeats the games
    games_per_pairing: int  # as `games` asked
    agents: list[Rating]  # best first
    warnings: list[str]  # why the figures may mislead
    games: int  # in all
    truncated: int  # games that a length cap ended
    anchor: str | None  # the agent whose rating is zero
    version: str  # of the package
    settings: Settings  # all else that decides the result
    records: list[Record] = field(default_factory=list, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints: everything but the records."""
        content = asdict(replace(self, records=[]))
        del content["records"]
        return content

    def to_csv(self) -> str:
        """What `--csv` prints: a row for each agent, with its score against each other."""
        header = ["agent", "rating", "low", "high", *(agent.name for agent in self.agents)]
        rows = [[agent.name, agent.rating, *agent.interval, *agent.scores] for agent in self.agents]
        return format_csv([header, *rows])

    def table(self) -> ResultTable:
        """What `print` shows, which can also be had as HTML, Markdown or LaTeX."""
        places = [str(place + 1) for place in range(len(self.agents))]
        rows = [
            [place, agent.name, f"{agent.rating:.0f}"]
            + [
                "anchor"
                if agent.name == self.anchor
                else "{:.0f} to {:.0f}".format(*agent.interval)
            ]
            + ["" if score is None else f"{score:.3f}" for score in agent.scores]
            for place, agent in zip(places, self.agents, strict=True)
        ]
        header = ["", "agent", "rating", "95% interval", *(f"vs {place}" for place in places)]
        title = (
            f"{describe_game(self.game, self.options)}: {self.games_per_pairing:,} games for each "
            f"pairing, seed {self.seed}"
        )
        notes = [
            f"{self.games:,} games, {self.truncated:,} truncated, "
            + self.settings.describe_openings(),
            *(f"warning: {warning}" for warning in self.warnings),
        ]
        return ResultTable(header, rows, 2, [title], notes)

    def __str__(self) -> str:
        return str(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html()


def play_whole(
    match: Match, keep: int = 0, threads: Threads | None = None, progress: Progress | None = None
) -> Results:
    """The results of one `match`, with `keep` games of each outcome."""
    return Results.collect(match, play_match(match, None, keep > 0, threads, progress), keep)


def _find_anchor(
    anchor: AgentSpec,
    specs: list[AgentSpec],
    agents: list[Agent],
    make: Callable[[AgentSpec], Agent],
) -> int:
    """Its place among the `specs` and their `agents`, which it joins if it is not there."""
    for labels in (specs, list[AgentSpec](names_apart(agents))):
        if anchor in labels:
            return labels.index(anchor)
    made = make(anchor)
    if isinstance(anchor, str | os.PathLike):  # it may be another spelling of an entrant
        names = [os.path.abspath(agent.name) for agent in agents]
        if os.path.abspath(made.name) in names:
            return names.index(os.path.abspath(made.name))
    specs.append(anchor)
    agents.append(made)
    return len(agents) - 1


def _pairings(game: Game[Any], count: int, results: Sequence[Results]) -> list[Pairing]:
    if not game.solo:
        return [
            Pairing(agent, rival, game.players - 1, each.scores(0), game.players, each.novelty)
            for (agent, rival), each in zip(_lineups(game, count), results, strict=True)
        ]
    return [
        Pairing(agent, rival, 1, (1 + own.scores(0) - other.scores(0)) / 2, 1, novelty)
        for (agent, own), (rival, other) in combinations(enumerate(results), 2)
        for novelty in [max(own.novelty, other.novelty)]
    ]


def _lineups(game: Game[Any], count: int) -> list[tuple[int, ...]]:
    """The entrants of each match."""
    if game.players > 2:
        return list(permutations(range(count), 2))
    return list(combinations(range(count), game.players))


def _upsets_first(
    matches: Sequence[Match], results: Sequence[Results], favoured: Sequence[bool], keep: int
) -> list[Record]:
    """A game of each match in turn. `favoured` says if its first agent is the higher rated."""
    ranked = [
        (outcome if is_favoured else -outcome + len(each.kept) - 1, turn, number, game)
        for number, (each, is_favoured) in enumerate(zip(results, favoured, strict=True))
        for outcome, games in enumerate(each.kept)
        for turn, game in enumerate(games)
    ]
    return [game.record(matches[number]) for *_, number, game in sorted(ranked)[:keep]]


def tournament(
    game: Game[Any] | str,
    agents: Sequence[AgentSpec],
    games: int = 200,
    seed: int | None = 0,
    *,
    opening_moves: int | None = None,
    openings: Openings = RANDOM,
    max_moves: int | None = None,
    anchor: AgentSpec | None = None,
    sample: bool = False,
    trust: bool = False,
    keep: int = 0,
    threads: int = 1,
    progress: bool = False,
    spread: Spread = map,
) -> Standings:
    """Play `games` games of `game` for each pairing of the `agents`, and rate them.

    With more than two players, each agent plays alone against a table of each other one. With
    one, agents play the same starts, and whoever alone solves a start wins it.

    `anchor` is the agent whose rating is zero; it joins the others if it is not among them.
    `spread` is a `map` over the matches, which may use other processes in place of `threads` and
    `progress`. `seed`, `opening_moves`, `openings`, `max_moves`, `sample`, `trust` and `keep` are
    as in `evaluate`.
    """
    game = game_for(game, agents)
    made, specs = make_agents(agents, game, sample, trust), list(agents)
    make = partial(make_agent, game=game, sample=sample, trust=trust)
    given_anchor = None if anchor is None else _find_anchor(anchor, specs, made, make)
    if (count := len(made)) < 2:
        raise InputError(f"a tournament needs at least 2 agents, not {count}")
    # In the order of their names, so that the order given changes nothing.
    by_name = sorted(range(count), key=names_apart(made).__getitem__)
    entrants, names = [made[at] for at in by_name], sorted(names_apart(made))
    digests = [policy_sha256(made[at], specs[at]) for at in by_name]
    zero = None if given_anchor is None else by_name.index(given_anchor)

    keep, lineups = whole_number("keep", keep, 0, None), _lineups(game, count)
    common = make_match(
        game, entrants[:1], games, seed, opening_moves, openings=openings, max_moves=max_moves
    )
    matches = [
        replace(
            common,
            agents=fill_seats(game, [entrants[index] for index in lineup]),
            names=fill_seats(game, [names[index] for index in lineup]),
            seed=common.seed if game.solo else common.seed * _SEEDS_APART + number,
        )
        for number, lineup in enumerate(lineups)
    ]
    total, is_here = common.games * len(matches), spread is map
    with Threads(threads) as pool, progress_bar(total, progress and is_here) as advance:
        play = partial(play_whole, keep=keep)
        play = partial(play, threads=pool, progress=advance) if is_here else play
        results = list(spread(play, matches))

    pairings = _pairings(game, count, results)
    cross = {(each.rival, each.agent): 1 - float(each.scores.mean()) for each in pairings}
    cross |= {(each.agent, each.rival): float(each.scores.mean()) for each in pairings}
    ratings, errors, _ = (values.tolist() for values in fit_ratings(count, pairings, zero))
    order = sorted(range(count), key=lambda index: -ratings[index])
    truncated = [int(each.truncated.sum()) for each in results]
    rated = [
        Rating(
            names[index],
            ratings[index],
            (ratings[index] - Z_95 * errors[index], ratings[index] + Z_95 * errors[index]),
            [cross.get((index, rival)) for rival in order],
            sum(some for some, lineup in zip(truncated, lineups, strict=True) if index in lineup),
            digests[index],
        )
        for index in order
    ]
    warnings = [
        f"{' against '.join(names[index] for index in lineup)}: {warning}"
        for lineup, match, each in zip(lineups, matches, results, strict=True)
        for warning in each.warnings(match)
    ]
    favoured = [ratings[lineup[0]] >= ratings[lineup[-1]] for lineup in lineups]
    return Standings(
        game=game.name,
        options=game.changed_options(),
        seed=common.seed,
        games_per_pairing=common.games,
        agents=rated,
        warnings=warnings + agent_warnings(game, entrants, names),
        games=total,
        truncated=sum(truncated),
        anchor=None if zero is None else names[zero],
        version=package_version(),
        settings=Settings.of(common, sample, trust),
        records=_upsets_first(matches, results, favoured, keep),
    )
