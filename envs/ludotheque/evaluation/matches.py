"""A match between agents, from its settings to its report."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from ludotheque.agents import AgentSpec
from ludotheque.agents.entrants import game_for, names_apart
from ludotheque.agents.perfect import solver_for
from ludotheque.arena.clocks import Clock
from ludotheque.arena.openings import Openings
from ludotheque.arena.playing import (
    Advance,
    Match,
    PlayedGames,
    Recorder,
    blocks_between_looks,
    play_match,
)
from ludotheque.evaluation.collecting import Collector, MatchResults, forfeit_warnings
from ludotheque.evaluation.exact import BestResponse, BlunderCounter, Blunders, best_response
from ludotheque.evaluation.report import AgentResult, Report, Thinking, attach_partial, ranked_by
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
from ludotheque.evaluation.statistics import (
    Hypotheses,
    Sprt,
    block_totals,
    checked_hypotheses,
    sequential_test,
)
from ludotheque.games.registry import GameSpec
from ludotheque.support.errors import InputError, Setting
from ludotheque.support.options import whole_number
from ludotheque.support.progress import progress_bar
from ludotheque.support.threads import Threads, uninterrupted

# The games of a batch advance together and end late, so a forecast would mislead.
_FORMAT = "{percentage:3.0f}%|{bar}| {n:,}/{total:,} games [{elapsed}{postfix}]"


@contextmanager
def counting_games(games: int, is_shown: bool) -> Iterator[Advance | None]:
    """A progress bar that counts so many `games`, which any thread may advance."""
    lock = threading.Lock()
    with progress_bar(shown=is_shown, total=games, miniters=0, bar_format=_FORMAT) as bar:

        def advance(ended: int, move: int) -> None:
            with lock:
                bar.set_postfix_str(f"move {move}", refresh=False)
                bar.update(ended)

        yield None if bar.disable else advance


def evaluate(
    game: GameSpec,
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
    move_time: float | None = None,
    bank: float | None = None,
    sample: bool | None = None,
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

    `move_time` is the seconds for each move, and `bank` the seconds in each game from which longer
    moves draw. With either, each user's agent runs in a process of its own, and a fault or an
    overrun forfeits the game instead of raising an error.

    `exact` also counts blunders, wherever a solver knows the best move. `record` names a new file
    for all the games, and `keep` is how many to put in the report's `records`. The number of
    `threads` does not change the result.

    If an error or Ctrl-C stops the match, the games that had ended are still recorded, and the
    exception's attribute `report` holds their result.
    """
    game = game_for(game, agents)
    hypotheses = None if sprt is None else checked_hypotheses(game, sprt)
    clock, keep = Clock.checked(move_time, bank), whole_number("keep", keep, 0, None)
    if exact and clock:
        raise InputError(f"{Setting('exact')} asks agents outside their games, where no clock runs")
    solver = solver_for(game, "an exact evaluation") if exact else None
    with Referee(game, sample, trust, clock) as referee:
        entrants = referee.enter_all(agents)
        made = [each.agent for each in entrants]
        match = make_match(
            game,
            made,
            games,
            seed,
            opening_moves,
            fixed_seats,
            names=names_apart(made, agents),
            openings=openings,
            max_moves=max_moves,
        )
        match = replace(match, is_sequential=hypotheses is not None, may_fork=True)
        evaluation = _Evaluation(
            match,
            Settings.of(match, sample, trust, clock, exact),
            fill_seats(game, entrants),
            Collector(match, keep),
            None if record is None else Recorder(match, record),
            BlunderCounter(solver) if solver else None,
            hypotheses,
        )
        with (
            evaluation.keeping_finished_games(),
            referee.seated(match, entrants) as evaluation.match,
            Threads(threads) as pool,
            counting_games(match.games, progress) as advance,
        ):
            watcher, keep_actions = evaluation.counter, record is not None or keep > 0
            for played in play_match(evaluation.match, watcher, keep_actions, pool, advance):
                evaluation.add(played)
                if evaluation.is_decided(played):
                    break
            if solver and not game.solo:
                evaluation.responses = {
                    id(it): best_response(it, solver, match.seed) for it in made
                }
    return evaluation.report()


@dataclass
class _Evaluation:
    """A match in progress, which can be reported on at any time."""

    match: Match
    settings: Settings
    entrants: Sequence[Entrant]  # one for each seat
    collector: Collector
    recorder: Recorder | None
    counter: BlunderCounter | None
    hypotheses: Hypotheses | None
    responses: dict[int, BestResponse | None] = field(default_factory=dict)
    _next_look: int = blocks_between_looks(0)  # when the sequential test is due, in blocks

    def add(self, played: PlayedGames) -> None:
        """Count and record these games. A first Ctrl-C waits for that, so that none is lost."""
        with uninterrupted():
            self.collector.add(played)
            if self.recorder:
                self.recorder.add(played)

    @contextmanager
    def keeping_finished_games(self) -> Iterator[None]:
        """However the block ends, write the records. An error then carries the games' report."""
        try:
            try:
                yield
            finally:
                if self.recorder:
                    self.recorder.write()
        except BaseException as error:
            if self.collector.games:
                attach_partial(error, self.report(is_partial=True))
            raise

    def is_decided(self, latest: PlayedGames) -> bool:
        """Whether a sequential test stops the match after the `latest` games."""
        blocks = self.collector.games // self.match.block_size
        # The games of a batch that was cut short are the quickest, and no fair sample.
        if not self.hypotheses or latest.error or blocks < self._next_look:
            return False
        self._next_look = blocks + blocks_between_looks(blocks)
        return self._test(self.collector.results(), self.hypotheses).decision is not None

    def _test(self, results: MatchResults, hypotheses: Hypotheses) -> Sprt:
        totals, sizes = block_totals(results.scores(0), results.blocks)
        is_whole = sizes == self.match.block_size
        scores, counts = np.unique((totals / sizes)[is_whole], return_counts=True)
        evidence = counts.astype(np.float64) * results.independence
        return sequential_test(scores, evidence, hypotheses, self.match.game.players - 1)

    def _agent_result(self, results: MatchResults, index: int) -> AgentResult:
        game, agent, tally = self.match.game, self.match.agents[index], results.tally(index)
        name, profile = self.match.names[index], self.entrants[index].profile
        conduct = conducts_of(self.match).get(name)
        of_score, of_return = results.intervals(self.match, index)
        return AgentResult(
            **asdict(tally),
            name=name,
            interval=of_score,
            return_interval=of_return,
            performance=getattr(tally, ranked_by(game)),
            performance_interval=of_score if ranked_by(game) == "score" else of_return,
            search=profile.search,
            sampled=profile.sampled,
            faults=results.fault_counts(index),
            by_seat=[results.tally(index, seat) for seat in range(game.players)],
            blunders=self.counter.by_agent.get(id(agent), Blunders()) if self.counter else None,
            best_response=self.responses.get(id(agent)),
            policy_sha256=profile.policy_sha256,
            thinking=Thinking.of([conduct] if conduct else []),
            log=conduct.log() if conduct else "",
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
                *forfeit_warnings(game, [results]),
                *entrant_warnings(match.names, self.entrants),
            ],
            version=package_version(),
            settings=self.settings,
            _block_scores=results.block_means([results.scores(index) for index in agents]),
            _block_returns=results.block_means(list(results.returns.T)),
            records=[each.game.record(match) for each in results.worst],
            record_numbers=[each.number for each in results.worst],
        )
