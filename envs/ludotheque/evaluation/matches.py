"""A match between agents, from its settings to its report."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from tqdm import tqdm

from ludotheque.agents import AgentSpec
from ludotheque.agents.base import search_text
from ludotheque.agents.perfect import solver_for
from ludotheque.arena.openings import Openings
from ludotheque.arena.playing import Match, Progress, Recorder, blocks_between_looks, play_match
from ludotheque.core.game import Game
from ludotheque.evaluation.entrants import (
    agent_warnings,
    game_for,
    make_agents,
    names_apart,
    policy_sha256,
)
from ludotheque.evaluation.exact import BestResponse, BlunderCounter, Blunders, best_response
from ludotheque.evaluation.report import (
    AgentResult,
    Collector,
    Report,
    Results,
    attach_partial,
    ranked_by,
)
from ludotheque.evaluation.settings import (
    RANDOM,
    Settings,
    fill_seats,
    make_match,
    package_version,
)
from ludotheque.evaluation.statistics import (
    Hypotheses,
    Sprt,
    block_totals,
    checked_hypotheses,
    sequential_test,
)
from ludotheque.support.options import whole_number
from ludotheque.support.threads import Threads

_DELAY_SECONDS = 2
# The games of a batch advance together and end late, so a forecast would mislead.
_FORMAT = "{percentage:3.0f}%|{bar}| {n:,}/{total:,} games [{elapsed}{postfix}]"


@contextmanager
def progress_bar(games: int, is_wanted: bool) -> Iterator[Progress | None]:
    """If it `is_wanted`, a bar that counts these `games` appears after a short while."""
    if not is_wanted:
        yield None
        return
    lock = threading.Lock()
    with tqdm(
        total=games, delay=_DELAY_SECONDS, leave=False, miniters=0, bar_format=_FORMAT
    ) as bar:

        def advance(ended: int, move: int) -> None:
            with lock:
                bar.set_postfix_str(f"move {move}", refresh=False)
                bar.update(ended)

        yield advance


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
    sprt: tuple[float, float] | None = None,
    exact: bool = False,
    sample: bool = False,
    trust: bool = False,
    record: str | os.PathLike[str] | None = None,
    keep: int = 0,
    threads: int = 1,
    progress: bool = False,
) -> Report:
    """Play a match, and return a `Report` with each agent's score and its 95% interval.

    Give one agent for each seat, and the last one fills any seats left over. If you give the game
    by name, it takes the training options of the first run folder or policy file. `sample` and
    `trust` are as for `agent`.

    `openings` is "random", "balanced", or a file or list that holds positions, move sequences or
    records. `opening_moves` is the number of moves in each opening. The agents play each opening
    from every seat, unless you set `fixed_seats`. `max_moves` cuts long games off.

    `sprt` is the first agent's lead in Elo under the hypotheses H0 and H1. The match stops when a
    sequential test accepts one, or after `games` games.

    `exact` also counts blunders, wherever a solver knows the best move. `record` names a new file
    for all the games, and `keep` is how many to put in the report's `records`. The number of
    `threads` does not change the result.

    If an error or Ctrl-C stops the match, the games that had ended are still recorded, and the
    exception's attribute `report` holds their result.
    """
    game = game_for(game, agents)
    hypotheses = None if sprt is None else checked_hypotheses(game, sprt)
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
    match = replace(match, is_sequential=hypotheses is not None)
    keep = whole_number("keep", keep, 0, None)
    solver = solver_for(game, "an exact evaluation") if exact else None
    evaluation = _Evaluation(
        match,
        Settings.of(match, sample, trust, exact),
        fill_seats(game, list(map(policy_sha256, seated, agents))),
        Collector(match, keep),
        None if record is None else Recorder(match, record),
        BlunderCounter(solver) if solver else None,
        hypotheses,
    )
    try:
        evaluation.play(record is not None or keep > 0, threads, progress)
        if solver and not game.solo:
            evaluation.responses = {
                id(agent): best_response(agent, solver, match.seed) for agent in seated
            }
    except BaseException as error:
        if evaluation.collector.games:
            attach_partial(error, evaluation.report(is_partial=True))
        raise
    return evaluation.report()


@dataclass
class _Evaluation:
    """A match in progress, which can be reported on at any time."""

    match: Match
    settings: Settings
    digests: Sequence[str | None]
    collector: Collector
    recorder: Recorder | None
    counter: BlunderCounter | None
    hypotheses: Hypotheses | None
    responses: dict[int, BestResponse | None] = field(default_factory=dict)

    def play(self, keep_actions: bool, threads: int, progress: bool) -> None:
        """Play until the match is over or decided. Its records are written whatever happens."""
        match, next_look = self.match, 0
        try:
            with Threads(threads) as pool, progress_bar(match.games, progress) as advance:
                for played in play_match(match, self.counter, keep_actions, pool, advance):
                    self.collector.add(played)
                    if self.recorder:
                        self.recorder.add(played)
                    blocks = self.collector.games // match.block_size
                    # The games of a batch that was cut short are the quickest, not a fair sample.
                    if self.hypotheses and played.is_whole_batch and blocks >= next_look:
                        next_look = blocks + blocks_between_looks(blocks)
                        if self._test(self.collector.results(), self.hypotheses).decision:
                            break
        finally:
            if self.recorder:
                self.recorder.write()

    def _test(self, results: Results, hypotheses: Hypotheses) -> Sprt:
        totals, sizes = block_totals(results.scores(0), results.blocks)
        is_whole = sizes == self.match.block_size
        scores, counts = np.unique((totals / sizes)[is_whole], return_counts=True)
        evidence = counts.astype(np.float64) * results.independence
        return sequential_test(scores, evidence, hypotheses, self.match.game.players - 1)

    def _agent_result(self, results: Results, index: int) -> AgentResult:
        game, agent, tally = self.match.game, self.match.agents[index], results.tally(index)
        of_score, of_return = results.intervals(self.match, index)
        return AgentResult(
            **asdict(tally),
            name=self.match.names[index],
            interval=of_score,
            return_interval=of_return,
            performance=getattr(tally, ranked_by(game)),
            performance_interval=of_score if ranked_by(game) == "score" else of_return,
            search=search_text(agent),
            by_seat=[results.tally(index, seat) for seat in range(game.players)],
            blunders=self.counter.by_agent.get(agent, Blunders()) if self.counter else None,
            best_response=self.responses.get(id(agent)),
            policy_sha256=self.digests[index],
        )

    def _stopping_warnings(self, games: int, test: Sprt | None, is_partial: bool) -> list[str]:
        planned = self.match.games
        if is_partial and games < planned:
            return [
                f"this result is partial: the match was cut short when {games:,} of {planned:,} "
                "games had ended. Quick games end first, so its figures may be biased"
            ]
        if is_partial:
            return ["this result is partial: it was cut short after the last game"]
        if test and not test.decision:
            return [f"the test was still undecided after {games:,} games; allow more games"]
        if games < planned:
            return [
                "the test stopped the match early, so the score and its interval are biased "
                "towards the decision; to publish a score, play a fixed number of games"
            ]
        return []

    def report(self, is_partial: bool = False) -> Report:
        """The report on the games that have ended."""
        match, game, results = self.match, self.match.game, self.collector.results()
        test = self._test(results, self.hypotheses) if self.hypotheses else None
        if test and is_partial and results.games < match.games:
            test = replace(test, decision=None)
        agents = range(game.players)
        return Report(
            game=game.name,
            options=game.changed_options(),
            seed=match.seed,
            opening_moves=match.opening_moves,
            games=results.games,
            distinct_games=results.distinct,
            independent_games=results.independent,
            truncated=int(results.truncated.sum()),
            mean_moves=results.mean_moves,
            measures=results.measures,
            ranked_by=ranked_by(game),
            agents=[self._agent_result(results, index) for index in agents],
            sprt=test,
            partial=is_partial,
            warnings=[
                *self._stopping_warnings(results.games, test, is_partial),
                *results.warnings(match),
                *agent_warnings(game, match.agents, match.names),
            ],
            version=package_version(),
            settings=self.settings,
            _block_scores=results.block_means([results.scores(index) for index in agents]),
            _block_returns=results.block_means(list(results.returns.T)),
            records=[each.game.record(match) for each in results.worst],
            record_numbers=[each.number for each in results.worst],
        )
