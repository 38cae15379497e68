"""Tournaments: who meets whom, and the standings that their matches give."""

import math
import os
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np

from ludotheque.agents import AgentSpec
from ludotheque.agents.entrants import game_for, names_apart
from ludotheque.agents.files import AgentFile
from ludotheque.arena.clocks import Clock, Conduct
from ludotheque.arena.openings import Openings
from ludotheque.arena.playing import Advance, Match, play_match
from ludotheque.core.chance import hashed_seed
from ludotheque.core.game import Game
from ludotheque.core.record import Record
from ludotheque.evaluation.collecting import Collector, MatchResults, forfeit_warnings
from ludotheque.evaluation.leagues import (
    KEPT_IN_A_PAIRING,
    SHOWN_GAMES,
    LeagueFolder,
    PairingResult,
    digest_of,
    opened_league,
)
from ludotheque.evaluation.matches import counting_games
from ludotheque.evaluation.ratings import Estimates, Pairing, fit_ratings
from ludotheque.evaluation.report import Rating, Standings, Thinking, attach_partial, ranked_by
from ludotheque.evaluation.settings import (
    RANDOM,
    Entrant,
    Referee,
    Settings,
    conducts_of,
    entrant_warnings,
    fill_seats,
    make_match,
    package_version,
)
from ludotheque.evaluation.statistics import Vector, clear_sign, return_interval
from ludotheque.games.registry import GameSpec
from ludotheque.jit.compiler import Ints
from ludotheque.support.errors import InputError
from ludotheque.support.files import PathName
from ludotheque.support.options import whole_number
from ludotheque.support.threads import MAX_THREADS, Threads

_SEEDS_APART = 2**32  # more than there can be pairings, so that two tournaments share no match
_MOST_WARNINGS = 10  # about single matches

Spread = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]


class Fixture(NamedTuple):
    """A `match` between the `entrants` that have the places `lineup` in their tournament."""

    lineup: tuple[int, ...]
    match: Match
    entrants: Sequence[Entrant]


class PlayedMatch(NamedTuple):
    """A finished match between the entrants of a `lineup`."""

    lineup: tuple[int, ...]
    match: Match
    results: MatchResults
    conducts: dict[str, Conduct]


class _Returns(NamedTuple):
    """What one agent was paid in each game of one match."""

    values: Vector
    independence: float


def _lineups(game: Game[Any], count: int) -> list[tuple[int, ...]]:
    """The entrants of each match. Entrant 0 meets all the others first, in their order."""
    if game.players > 2:
        return list(permutations(range(count), 2))
    return list(combinations(range(count), game.players))


def _first_scores(results: MatchResults) -> Vector:
    """The first agent's points for the ratings. A game that all its agents forfeit is shared."""
    scores = results.scores(0)
    scores[results.forfeiters.all(axis=1)] = 1 / results.seats.shape[1]
    return scores


def _pairings(game: Game[Any], played: Sequence[PlayedMatch]) -> list[Pairing]:
    if not game.solo:
        return [
            Pairing(
                lineup[0], lineup[1], _first_scores(results), game.players, results.independence
            )
            for lineup, _, results, _ in played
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
        for lineup, _, results, _ in played:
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


def _is_forfeit_priced(game: Game[Any]) -> bool:
    """Whether the returns alone make a forfeit the worst result, and the best one for a rival."""
    return math.isfinite(game.type.min_return) and (game.type.is_zero_sum or game.solo)


def _match_points(game: Game[Any], results: MatchResults) -> Ints:
    """What a match with payoffs counts for each side: 1 if clearly won, -1 if lost, and else 0.

    A side that forfeits a game loses the match, unless it has paid the full price and still clearly
    won. Otherwise a forfeit could deny a rival its gains, or add enough noise to hide a loss.
    """
    leads = results.returns[:, 0] - results.returns[:, 1:].mean(axis=1)
    points = clear_sign(leads, results.blocks) * np.array([1, -1])
    loses = results.forfeiters[:, :2].any(axis=0) & ~((points > 0) & _is_forfeit_priced(game))
    return np.where(loses, -1, 1) if loses.any() else points


def _order_with_payoffs(game: Game[Any], played: Sequence[PlayedMatch], means: Vector) -> Ints:
    """The agents from the best down: by their match points, and then by their mean returns.

    The mean return alone would reward beating weak agents heavily more than beating them all.
    Where a forfeit has no sure price, fewer forfeits count before the mean return.
    """
    points, forfeits = np.zeros((2, len(means)))
    for lineup, _, results, _ in played:
        if not game.solo:
            points[list(lineup)] += _match_points(game, results)
        if not _is_forfeit_priced(game):
            forfeits[list(lineup)] += results.forfeiters[:, : len(lineup)].sum(axis=0)
    return np.lexsort([-means, forfeits, -points])


def _upsets_first(played: Sequence[PlayedMatch], places: Ints, keep: int) -> list[Record]:
    """Return the `keep` games that went worst for the higher-placed side, with forfeits last.

    Among equal results, each match gives one game before any gives a second.
    """
    ranked = []
    for number, (lineup, _, results, _) in enumerate(played):
        is_favourite = places[lineup[0]] <= places[lineup[-1]]
        turns: Counter[float] = Counter()
        for kept in results.worst if is_favourite else results.best:
            result = kept.first_return if is_favourite else -kept.first_return
            is_forfeit = bool(results.forfeiters[kept.number - 1].any())
            ranked.append((is_forfeit, result, turns[result], number, kept.game))
            turns[result] += 1
    return [game.record(played[number].match) for *_, number, game in sorted(ranked)[:keep]]


@dataclass(frozen=True)
class _RoundRobin:
    """A tournament's entrants and settings, which are all that it needs besides the results."""

    common: Match  # what all its matches have in common
    names: Sequence[str]
    entrants: Sequence[Entrant]
    anchor: int | None
    settings: Settings

    def fixtures(self, is_league: bool) -> Iterator[Fixture]:
        """Its matches. In a solo game, they all have the same starts.

        In a league, a match's seed comes from its names, so that a late entry changes no other.
        """
        common, game = self.common, self.common.game
        for number, lineup in enumerate(_lineups(game, len(self.entrants))):
            names = [self.names[index] for index in lineup]
            seed = common.seed * _SEEDS_APART + number
            if is_league:
                seed = hashed_seed((common.seed, names))
            entrants = [self.entrants[index] for index in lineup]
            match = replace(
                common,
                agents=fill_seats(game, [each.agent for each in entrants]),
                names=fill_seats(game, names),
                seed=common.seed if game.solo else seed,
                may_fork=True,
            )
            yield Fixture(lineup, match, entrants)

    def _warnings(self, played: Sequence[PlayedMatch], count: int) -> list[str]:
        game, warnings = self.common.game, []
        if len(played) < (planned := len(_lineups(game, len(self.entrants)))):
            warnings.append(
                f"this result is partial: the tournament was cut short when {len(played):,} of "
                f"{planned:,} matches had ended"
            )
        of_matches = [
            f"{' against '.join(self.names[index] for index in lineup)}: {warning}"
            for lineup, match, results, _ in played
            for warning in results.warnings(match)
        ]
        if (more := len(of_matches) - _MOST_WARNINGS) > 1:
            of_matches[_MOST_WARNINGS:] = [f"and {more:,} more warnings about single matches"]
        warnings += of_matches + forfeit_warnings(game, [each.results for each in played])
        return warnings + entrant_warnings(self.names[:count], self.entrants[:count])

    def standings(self, played: Sequence[PlayedMatch], keep: int) -> Standings:
        """The standings after these first matches, with so many games to `keep`."""
        game, size, names = self.common.game, self.common.block_size, self.names
        count, pairings = 1 + max(max(each.lineup) for each in played), _pairings(game, played)
        anchor = self.anchor if self.anchor in range(count) else None
        ratings = fit_ratings(count, pairings, max(game.players - 1, 1), anchor, game.solo)
        intervals = ratings.intervals(np.eye(count)).tolist()
        scores = {(each.rival, each.agent): 1 - float(each.scores.mean()) for each in pairings}
        scores |= {(each.agent, each.rival): float(each.scores.mean()) for each in pairings}
        returns = _returns(count, played)
        means = mean_returns(
            [[it.values for it in own.values()] for own in returns], size, game.solo
        )
        if game.type.has_payoffs:
            ranking, order = means, _order_with_payoffs(game, played, means.values).tolist()
        else:
            ranking, order = ratings, np.argsort(-ratings.values, kind="stable").tolist()

        def rating(index: int) -> Rating:
            name, profile = names[index], self.entrants[index].profile
            matches = [each for each in played if index in each.lineup]
            own, bounds = returns[index], (game.type.min_return, game.type.max_return)
            values, independences = map(np.array, zip(*own.values(), strict=True))
            against = {
                rival: float(it.values.mean()) for rival, it in own.items() if rival != index
            }
            return Rating(
                name=name,
                rating=float(ratings.values[index]),
                interval=(intervals[index][0], intervals[index][1]),
                scores=[scores.get((index, rival)) for rival in order],
                truncated=sum(int(each.results.truncated.sum()) for each in matches),
                policy_sha256=profile.policy_sha256,
                mean_return=float(means.values[index]),
                return_interval=return_interval(values, size, bounds, float(independences.mean())),
                returns=[against.get(rival) for rival in order],
                search=profile.search,
                sampled=profile.sampled,
                faults=_faults_of(name, matches),
                thinking=Thinking.of([it.conducts[name] for it in matches if name in it.conducts]),
                log=self.entrants[index].failure or _log_of(name, matches),
            )

        return Standings(
            game=game.name,
            options=game.changed_options(),
            seed=self.common.seed,
            games_per_pairing=self.common.games,
            ranked_by=ranked_by(game),
            agents=list(map(rating, order)),
            partial=len(played) < len(_lineups(game, len(self.entrants))),
            warnings=self._warnings(played, count),
            games=self.common.games * len(played),
            truncated=sum(int(each.results.truncated.sum()) for each in played),
            anchor=None if anchor is None else names[anchor],
            version=package_version(),
            settings=self.settings,
            _estimates=ranking,
            _estimated=list(names[:count]),
            records=_upsets_first(played, np.argsort(order), keep),
        )


def _faults_of(name: str, played: Sequence[PlayedMatch]) -> dict[str, int]:
    faults = Counter[str]()
    for _, match, results, _ in played:
        faults.update(results.fault_counts(*np.flatnonzero(np.equal(match.names, name))))
    return dict(faults)


def _log_of(name: str, played: Sequence[PlayedMatch]) -> str:
    logs = {tuple(dict.fromkeys(it.match.names)): it.conducts.get(name) for it in played}
    return "".join(
        f"== {' against '.join(names)}\n\n{text}"
        for names, conduct in logs.items()
        if conduct and (text := conduct.log())
    )


def _play(
    referee: Referee,
    keep: int,
    fixture: Fixture,
    threads: Threads | None = None,
    advance: Advance | None = None,
) -> PairingResult:
    """The result of one `fixture`, with its `keep` best and worst games."""
    collector = Collector(fixture.match, keep)
    with referee.seated(fixture.match, fixture.entrants) as match:
        for played in play_match(match, None, keep > 0, threads, advance):
            collector.add(played)
    return PairingResult(collector.results(), conducts_of(match))


def _play_here(
    referee: Referee, keep: int, fixtures: Sequence[Fixture], threads: int, progress: bool
) -> Iterator[PairingResult]:
    """The result of each of the `fixtures`. On a clock, each thread takes a match, and a core."""
    threads = whole_number("threads", threads, 1, MAX_THREADS)
    if referee.clock:
        threads = min(threads, os.cpu_count() or 1)
    games = sum(each.match.games for each in fixtures)
    can_overlap = all(entrant.can_be_shared for each in fixtures for entrant in each.entrants)
    with Threads(threads) as pool, counting_games(games, progress) as advance:
        play = partial(_play, referee, keep, advance=advance)
        if referee.clock and can_overlap:
            yield from pool.map(play, fixtures)
        else:
            yield from (play(each, pool) for each in fixtures)


def _played_matches(
    fixtures: Sequence[Fixture],
    play_all: Callable[[list[Fixture]], Iterable[PairingResult]],
    folder: LeagueFolder | None,
) -> Generator[PlayedMatch, None, None]:
    """Each of the `fixtures` in turn: from the `folder`, or else played now and stored there."""
    stored = [folder.stored(each.match) if folder else None for each in fixtures]

    def new_results() -> Generator[PairingResult, None, None]:
        yield from play_all([each for each, it in zip(fixtures, stored, strict=True) if not it])

    with closing(new_results()) as results:
        for (lineup, match, _), result in zip(fixtures, stored, strict=True):
            if not result:
                result = next(results)
                if folder:
                    folder.store(match, result)
            yield PlayedMatch(lineup, match, *result)


def _find_anchor(
    anchor: AgentSpec, specs: list[AgentSpec], entrants: list[Entrant], referee: Referee
) -> int:
    """The `anchor`'s place among the `specs` and their `entrants`. It joins them if need be."""
    agents = [each.agent for each in entrants]
    for labels in (specs, list[AgentSpec](names_apart(agents, specs, share=False))):
        if anchor in labels:
            return labels.index(anchor)
    made = referee.enter(anchor)
    if isinstance(anchor, str | os.PathLike):  # it may be another spelling of an entrant
        places = [
            str(AgentFile.named(it.spec) or os.path.abspath(it.agent.name))
            for it in (*entrants, made)
        ]
        if places[-1] in places[:-1]:
            return places.index(places[-1])
    specs.append(anchor)
    entrants.append(made)
    return len(entrants) - 1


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
    move_time: float | None = None,
    bank: float | None = None,
    out: PathName | None = None,
    sample: bool | None = None,
    trust: bool = False,
    keep: int = 0,
    threads: int = 1,
    progress: bool = False,
    spread: Spread = map,
) -> Standings:
    """Play a match of `games` games between each pair of agents, and return the `Standings`.

    With more than two players, each agent faces copies of the other. In a game for one player, all
    agents play the same starts.

    `anchor` is the agent whose rating is zero, and it joins the others if it is not among them.
    `spread` is a function like `map` that runs the matches, perhaps in other processes; it then
    takes the place of `threads` and `progress`. The other arguments are as for `evaluate`.

    `out` is the folder of a league, which keeps each match as it ends, and gets a leaderboard.
    Matches that it holds already are not played again, unless one of their agents has changed.

    If an error or Ctrl-C stops the tournament, the exception's attribute `report` holds the
    standings of the matches that had ended.
    """
    game = game_for(game, agents)
    clock, keep = Clock.checked(move_time, bank), whole_number("keep", keep, 0, None)
    with ExitStack() as stack:
        referee = stack.enter_context(Referee(game, sample, trust, clock, out is not None))
        entrants, specs = referee.enter_all(agents), list(agents)
        zero = None if anchor is None else _find_anchor(anchor, specs, entrants, referee)
        if (count := len(entrants)) < 2:
            raise InputError(f"a tournament needs at least 2 agents, not {count}")
        # They play in the order of their names, so that the order given changes nothing.
        names = names_apart([each.agent for each in entrants], specs, share=False)
        order = sorted(range(count), key=names.__getitem__)
        names, entrants = [names[at] for at in order], [entrants[at] for at in order]
        zero = None if zero is None else order.index(zero)
        common = make_match(
            game,
            [entrants[0].agent],
            games,
            seed,
            opening_moves,
            openings=openings,
            max_moves=max_moves,
        )
        settings = Settings.of(common, sample, trust, clock)
        event, folder = _RoundRobin(common, names, entrants, zero, settings), None
        if out is not None:
            digests = dict(zip(names, map(digest_of, entrants), strict=True))
            folder = stack.enter_context(opened_league(out, common, settings, digests))

        kept = max(keep, KEPT_IN_A_PAIRING) if folder else keep
        play_all: Callable[[list[Fixture]], Iterable[PairingResult]]
        play_all = partial(_play_here, referee, kept, threads=threads, progress=progress)
        if spread is not map:
            play_all = partial(spread, partial(_play, referee, kept))
        played: list[PlayedMatch] = []
        try:
            fixtures = list(event.fixtures(is_league=folder is not None))
            with closing(_played_matches(fixtures, play_all, folder)) as matches:
                played.extend(matches)
            if folder:
                folder.publish(event.standings(played, SHOWN_GAMES))
        except BaseException as error:
            if any(max(each.lineup) for each in played):  # a solo agent alone cannot be rated
                attach_partial(error, event.standings(played, keep))
            raise
    return event.standings(played, keep)
