"""Tournaments: every agent against every other, and their ratings."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from ludotheque.agents import AgentSpec, make_agent
from ludotheque.agents.base import Agent
from ludotheque.arena.book import Openings
from ludotheque.arena.playing import Match, Progress, play_match
from ludotheque.core.game import Game
from ludotheque.evaluation.entrants import (
    game_for,
    make_agents,
    names_apart,
    policy_sha256,
)
from ludotheque.evaluation.progress import progress_bar
from ludotheque.evaluation.report import attach_partial
from ludotheque.evaluation.results import Collector, Results
from ludotheque.evaluation.round_robin import Entrant, PlayedMatch, RoundRobin
from ludotheque.evaluation.settings import RANDOM, Settings, make_match
from ludotheque.evaluation.standings import Rating, Standings
from ludotheque.support.errors import InputError
from ludotheque.support.options import whole_number
from ludotheque.support.threads import Threads

__all__ = ["Rating", "Spread", "Standings", "tournament"]

Spread = Callable[[Callable[[Match], Results], list[Match]], Iterable[Results]]


def play_whole(
    match: Match, keep: int = 0, threads: Threads | None = None, progress: Progress | None = None
) -> Results:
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
        with Threads(threads) as pool, progress_bar(total, progress and is_here) as advance:
            play = partial(play_whole, keep=keep)
            play = partial(play, threads=pool, progress=advance) if is_here else play
            for lineup, results in zip(matches, spread(play, [*matches.values()]), strict=True):
                played.append(PlayedMatch(lineup, matches[lineup], results))
    except BaseException as error:
        if any(max(each.lineup) for each in played):  # a solo agent alone cannot be rated
            attach_partial(error, event.standings(played))
        raise
    return event.standings(played)
