"""Tournaments: who meets whom, and the standings that their matches give."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np

from ludotheque.agents import AgentSpec, make_agent
from ludotheque.agents.base import Agent, is_sampled, search_text
from ludotheque.agents.entrants import (
    agent_warnings,
    game_for,
    make_agents,
    names_apart,
    policy_sha256,
)
from ludotheque.arena.openings import Openings
from ludotheque.arena.playing import Advance, Match, play_match
from ludotheque.core.game import Game
from ludotheque.core.record import Record
from ludotheque.evaluation.collecting import Collector, MatchResults
from ludotheque.evaluation.matches import counting_games
from ludotheque.evaluation.ratings import Estimates, Pairing, fit_ratings
from ludotheque.evaluation.report import attach_partial, ranked_by
from ludotheque.evaluation.settings import RANDOM, Settings, fill_seats, make_match, package_version
from ludotheque.evaluation.standings import Rating, Standings
from ludotheque.evaluation.statistics import Vector, return_interval
from ludotheque.games.registry import GameSpec
from ludotheque.support.errors import InputError
from ludotheque.support.options import whole_number
from ludotheque.support.threads import Threads

_SEEDS_APART = 2**32  # more than there can be pairings, so that two tournaments share no match


class Entrant(NamedTuple):
    """An `agent` of a tournament, under a `name` that no other has."""

    name: str
    agent: Agent
    policy_sha256: str | None


class PlayedMatch(NamedTuple):
    """A finished match between the entrants of a `lineup`."""

    lineup: tuple[int, ...]
    match: Match
    results: MatchResults


class _Returns(NamedTuple):
    """What one agent was paid in each game of one match."""

    values: Vector
    independence: float


def _lineups(game: Game[Any], count: int) -> list[tuple[int, ...]]:
    """The entrants of each match. Entrant 0 meets all the others first, in their order."""
    if game.players > 2:
        return list(permutations(range(count), 2))
    return list(combinations(range(count), game.players))


def _pairings(game: Game[Any], played: Sequence[PlayedMatch]) -> list[Pairing]:
    if not game.solo:
        return [
            Pairing(lineup[0], lineup[1], results.scores(0), game.players, results.independence)
            for lineup, _, results in played
        ]
    return [
        Pairing(agent, rival, (1 + own.scores(0) - other.scores(0)) / 2, 1, independence)
        for (agent, own), (rival, other) in combinations(enumerate(it.results for it in played), 2)
        for independence in [max(own.independence, other.independence)]
    ]


def _returns(count: int, played: Sequence[PlayedMatch]) -> list[dict[int, _Returns]]:
    """For each agent, its returns against each rival. A solo agent is its own rival."""
    returns: list[dict[int, _Returns]] = [{} for _ in range(count)]
    for side in (-1, 0):  # where it also played alone against that rival, those games count
        for lineup, _, results in played:
            own = _Returns(results.returns[:, side], results.independence)
            returns[lineup[side]][lineup[-1 - side]] = own
    return returns


def mean_returns(returns: Sequence[Sequence[Vector]], block_size: int, solo: bool) -> Estimates:
    """From each agent's `returns` in each of its matches: its mean, with their covariance."""
    by_game = np.array([np.mean(each, axis=0) for each in returns])
    means, count = by_game.mean(axis=1), len(returns)
    firsts = np.arange(0, by_game.shape[1], block_size)
    residuals = np.add.reduceat(by_game - means[:, None], firsts, axis=1) / by_game.shape[1]
    # With an opponent, a return is measured against the field.
    return Estimates(means, residuals @ residuals.T, np.full(count, 0.0 if solo else 1 / count))


def _upsets_first(played: Sequence[PlayedMatch], strengths: Vector, keep: int) -> list[Record]:
    """The games that went worst for the favourite. Among equals, the matches take turns."""
    ranked = []
    for number, (lineup, _, results) in enumerate(played):
        is_favourite = strengths[lineup[0]] >= strengths[lineup[-1]]
        turns: Counter[float] = Counter()
        for kept in results.worst if is_favourite else results.best:
            result = kept.first_return if is_favourite else -kept.first_return
            ranked.append((result, turns[result], number, kept.game))
            turns[result] += 1
    return [game.record(played[number].match) for *_, number, game in sorted(ranked)[:keep]]


@dataclass(frozen=True)
class RoundRobin:
    """A tournament's entrants and settings, which are all that it needs besides the results."""

    common: Match  # what all its matches have in common
    entrants: Sequence[Entrant]
    anchor: int | None
    settings: Settings
    keep: int

    def matches(self) -> dict[tuple[int, ...], Match]:
        """The match of each lineup. In a solo game, they all have the same starts."""
        common, game = self.common, self.common.game
        return {
            lineup: replace(
                common,
                agents=fill_seats(game, [self.entrants[index].agent for index in lineup]),
                names=fill_seats(game, [self.entrants[index].name for index in lineup]),
                seed=common.seed if game.solo else common.seed * _SEEDS_APART + number,
            )
            for number, lineup in enumerate(_lineups(game, len(self.entrants)))
        }

    def _warnings(self, played: Sequence[PlayedMatch], entrants: Sequence[Entrant]) -> list[str]:
        game, warnings = self.common.game, []
        if len(played) < (planned := len(_lineups(game, len(self.entrants)))):
            warnings.append(
                f"this result is partial: the tournament was cut short when {len(played):,} of "
                f"{planned:,} matches had ended"
            )
        warnings += [
            f"{' against '.join(entrants[index].name for index in lineup)}: {warning}"
            for lineup, match, results in played
            for warning in results.warnings(match)
        ]
        names, agents, _ = zip(*entrants, strict=True)
        return warnings + agent_warnings(game, agents, names)

    def standings(self, played: Sequence[PlayedMatch]) -> Standings:
        """The standings after these matches, among the entrants who took part in them."""
        game, size = self.common.game, self.common.block_size
        count = 1 + max(max(each.lineup) for each in played)
        entrants, pairings = self.entrants[:count], _pairings(game, played)
        anchor = self.anchor if self.anchor in range(count) else None
        ratings = fit_ratings(count, pairings, max(game.players - 1, 1), anchor, game.solo)
        intervals = ratings.intervals(np.eye(count)).tolist()
        scores = {(each.rival, each.agent): 1 - float(each.scores.mean()) for each in pairings}
        scores |= {(each.agent, each.rival): float(each.scores.mean()) for each in pairings}
        returns = _returns(count, played)
        means = mean_returns(
            [[it.values for it in own.values()] for own in returns], size, game.solo
        )
        ranking = ratings if ranked_by(game) == "score" else means
        order = np.argsort(-ranking.values, kind="stable").tolist()

        def rating(index: int) -> Rating:
            own, bounds = returns[index], (game.type.min_return, game.type.max_return)
            values, independences = map(np.array, zip(*own.values(), strict=True))
            against = {
                rival: float(it.values.mean()) for rival, it in own.items() if rival != index
            }
            return Rating(
                name=entrants[index].name,
                rating=float(ratings.values[index]),
                interval=(intervals[index][0], intervals[index][1]),
                scores=[scores.get((index, rival)) for rival in order],
                truncated=sum(
                    int(it.results.truncated.sum()) for it in played if index in it.lineup
                ),
                policy_sha256=entrants[index].policy_sha256,
                mean_return=float(means.values[index]),
                return_interval=return_interval(values, size, bounds, float(independences.mean())),
                returns=[against.get(rival) for rival in order],
                search=search_text(entrants[index].agent),
                sampled=is_sampled(entrants[index].agent),
                faults={},
            )

        return Standings(
            game=game.name,
            options=game.changed_options(),
            seed=self.common.seed,
            games_per_pairing=self.common.games,
            ranked_by=ranked_by(game),
            agents=list(map(rating, order)),
            partial=len(played) < len(_lineups(game, len(self.entrants))),
            warnings=self._warnings(played, entrants),
            games=self.common.games * len(played),
            truncated=sum(int(each.results.truncated.sum()) for each in played),
            anchor=None if anchor is None else entrants[anchor].name,
            version=package_version(),
            settings=self.settings,
            _estimates=ranking,
            _estimated=[each.name for each in entrants],
            records=_upsets_first(played, ranking.values, self.keep),
        )


__all__ = ["Rating", "Spread", "Standings", "tournament"]

Spread = Callable[[Callable[[Match], MatchResults], list[Match]], Iterable[MatchResults]]


def play_whole(
    match: Match, keep: int = 0, threads: Threads | None = None, progress: Advance | None = None
) -> MatchResults:
    """The results of one `match`, with its `keep` best and worst games."""
    collector = Collector(match, keep)
    for played in play_match(match, None, keep > 0, threads, progress):
        collector.add(played)
    return collector.results()


def _find_anchor(
    anchor: AgentSpec,
    specs: list[AgentSpec],
    agents: list[Agent],
    make: Callable[[AgentSpec], Agent],
) -> int:
    """The `anchor`'s place among the `specs` and their `agents`. It joins them if need be."""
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


def tournament(
    game: GameSpec,
    agents: Sequence[AgentSpec],
    games: int = 200,
    seed: int | None = 0,
    *,
    opening_moves: int | None = None,
    openings: Openings = RANDOM,
    max_moves: int | None = None,
    anchor: AgentSpec | None = None,
    sample: bool | None = None,
    trust: bool = False,
    keep: int = 0,
    threads: int = 1,
    progress: bool = False,
    spread: Spread = map,
) -> Standings:
    """Play a match of `games` games between each pair of agents, and return the `Standings`.

    With more than two players, each agent faces copies of the other. In a game for one player, all
    agents play the same starts. With payoffs, mean returns rank the agents.

    `anchor` is the agent whose rating is zero, and it joins the others if it is not among them.
    `spread` is a function like `map` that runs the matches, perhaps in other processes; it then
    takes the place of `threads` and `progress`. The other arguments are as for `evaluate`.

    If an error or Ctrl-C stops the tournament, the exception's attribute `report` holds the
    standings of the matches that had ended.
    """
    game = game_for(game, agents)
    made, specs = make_agents(agents, game, sample, trust), list(agents)
    make = partial(make_agent, game=game, sample=sample, trust=trust)
    given_anchor = None if anchor is None else _find_anchor(anchor, specs, made, make)
    if (count := len(made)) < 2:
        raise InputError(f"a tournament needs at least 2 agents, not {count}")
    # They play in the order of their names, so that the order given changes nothing.
    names = names_apart(made)
    by_name = sorted(range(count), key=names.__getitem__)
    entrants = [Entrant(names[at], made[at], policy_sha256(made[at], specs[at])) for at in by_name]
    zero = None if given_anchor is None else by_name.index(given_anchor)
    keep = whole_number("keep", keep, 0, None)
    common = make_match(
        game, made[:1], games, seed, opening_moves, openings=openings, max_moves=max_moves
    )
    event = RoundRobin(common, entrants, zero, Settings.of(common, sample, trust), keep)

    matches, played = event.matches(), list[PlayedMatch]()
    total, is_here = common.games * len(matches), spread is map
    try:
        with Threads(threads) as pool, counting_games(total, progress and is_here) as advance:
            play = partial(play_whole, keep=keep)
            play = partial(play, threads=pool, progress=advance) if is_here else play
            for lineup, results in zip(matches, spread(play, [*matches.values()]), strict=True):
                played.append(PlayedMatch(lineup, matches[lineup], results))
    except BaseException as error:
        if any(max(each.lineup) for each in played):  # a solo agent alone cannot be rated
            attach_partial(error, event.standings(played))
        raise
    return event.standings(played)
