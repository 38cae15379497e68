"""A match between agents, from its settings to its report."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from itertools import chain, islice
from typing import Any

from ludotheque.agents import AgentSpec
from ludotheque.agents.perfect import solver_for
from ludotheque.arena.book import Openings
from ludotheque.arena.playing import play_match
from ludotheque.arena.recording import recorded
from ludotheque.core.game import Game
from ludotheque.evaluation.entrants import (
    agent_warnings,
    game_for,
    make_agents,
    names_apart,
    policy_sha256,
)
from ludotheque.evaluation.exact import BlunderCounter, Blunders, best_response
from ludotheque.evaluation.progress import progress_bar
from ludotheque.evaluation.report import AgentResult, Report
from ludotheque.evaluation.results import Results
from ludotheque.evaluation.settings import (
    RANDOM,
    Settings,
    fill_seats,
    make_match,
    package_version,
)
from ludotheque.evaluation.statistics import score_interval
from ludotheque.support.options import whole_number
from ludotheque.support.threads import Threads

__all__ = ["evaluate", "make_agents", "make_match"]


def evaluate(
    game: Game[Any] | str,
    agents: Sequence[AgentSpec],
    games: int = 1000,
    seed: int | None = 0,
    *,
    opening_moves: int | None = None,
    openings: Openings = RANDOM,
    fixed_seats: bool = False,
    max_moves: int | None = None,
    exact: bool = False,
    sample: bool = False,
    trust: bool = False,
    record: str | os.PathLike[str] | None = None,
    keep: int = 0,
    threads: int = 1,
    progress: bool = False,
) -> Report:
    """Play a match of `games` games, which `seed` fixes, and report on it.

    `agents` has one for each seat, and the last fills the seats left over. A `game` given by name
    takes the options of the first policy among them. `sample` and `trust` are as in `agent`.

    `openings` is "random", "balanced", or a file or list of positions or games. `opening_moves`
    is how many random moves there are, or how many are taken from each given game. Each opening
    is played from every rotation of the seats, unless `fixed_seats`. `max_moves` cuts every game
    off after so many moves, in place of the safety cap.

    `exact` adds what a solver knows. `record` names a new file for all the games, and `keep` puts
    up to so many in the report's `records`. The result is the same on any number of `threads`.
    `progress` shows a bar if the match is long.
    """
    game = game_for(game, agents)
    seated = make_agents(agents, game, sample, trust)
    match = make_match(
        game,
        seated,
        games,
        seed,
        opening_moves,
        fixed_seats,
        names=names_apart(seated, agents),
        openings=openings,
        max_moves=max_moves,
    )
    keep = whole_number("keep", keep, 0, None)
    digests = fill_seats(game, list(map(policy_sha256, seated, agents)))
    solver = solver_for(game, "an exact evaluation") if exact else None
    counter = BlunderCounter(solver) if solver else None
    with Threads(threads) as pool, progress_bar(match.games, progress) as advance:
        sittings = play_match(match, counter, record is not None or keep > 0, pool, advance)
        if record is not None:
            sittings = recorded(match, sittings, record)
        results = Results.collect(match, sittings, keep)
    responses = {
        id(agent): best_response(agent, solver, match.seed)
        for agent in seated
        if solver and not game.solo
    }
    return Report(
        game=game.name,
        options=game.changed_options(),
        seed=match.seed,
        opening_moves=match.opening_moves,
        games=match.games,
        distinct_games=results.distinct,
        truncated=int(results.truncated.sum()),
        mean_moves=results.mean_moves,
        measures=results.measures,
        agents=[
            AgentResult(
                **asdict(results.tally(index)),
                name=match.names[index],
                interval=score_interval(results.scores(index), match.block_size, results.novelty),
                by_seat=[results.tally(index, seat) for seat in range(game.players)],
                blunders=counter.by_agent.get(agent, Blunders()) if counter else None,
                best_response=responses.get(id(agent)),
                policy_sha256=digests[index],
            )
            for index, agent in enumerate(match.agents)
        ],
        warnings=results.warnings(match) + agent_warnings(game, match.agents, match.names),
        version=package_version(),
        settings=Settings.of(match, sample, trust, exact),
        records=[each.record(match) for each in islice(chain(*results.kept), keep)],
    )
