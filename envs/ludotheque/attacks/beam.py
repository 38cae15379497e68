"""The search attack: a beam search over the attacker's moves and the victim's real replies.

The beam starts with a width of one, which is plain play by the guide, and is searched again ever
wider until a start is won or its queries are spent.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ludotheque.agents.base import Agent, BuiltInAgent
from ludotheque.agents.live_games import LiveGames
from ludotheque.attacks.guides import Guide
from ludotheque.attacks.lines import Explorer, Flags, Lines
from ludotheque.attacks.playing import attacker_wins
from ludotheque.core import arrays, rules
from ludotheque.core.chance import CHOICES, generators, hashed_seed
from ludotheque.core.rules import NO_CLOCK
from ludotheque.jit.compiler import Floats, Ints, States
from ludotheque.jit.fields import NOBODY, PLAYING, TRUNCATED

_STARTS_AT_ONCE = 25
_OTHER_SEEDS = 4
_QUERIED_PER_KEPT = 3  # moves that the victim is asked about, for each line that the beam keeps
_GROWTH = 2
_MOST_MOVES = 1000

Ranking = Callable[[Lines, bool], Floats]  # higher is better; the flag is for before the reply


def _read_clocks_and_hashes(states: States, clocks: Ints, hashes: Ints) -> None:
    for row in range(len(states)):
        clocks[row], hashes[row] = rules.moves_left(states[row]), rules.position_hash(states[row])


def _best_of_each_start(lines: Lines, scores: Floats, most: int) -> Lines:
    order = np.lexsort((-scores, lines.starts))
    starts = lines.starts[order]
    return lines.at(order[np.arange(len(order)) - np.searchsorted(starts, starts) < most])


@dataclass
class Plan:
    """The best line that was found from one start."""

    actions: list[int] = field(default_factory=list)  # the victim's included
    value: float = -np.inf
    wins: bool = False
    queries_to_win: int = 0
    queries: int = 0
    stalling: list[int] | None = None  # a line that runs the game's clock out
    other_seeds: float = 1.0  # the share of them on which the victim plays the same replies


class _Attack:
    """The search from some starts."""

    def __init__(self, explorer: Explorer, guide: Guide) -> None:
        self._explorer, self._guide, self._game = explorer, guide, explorer.game
        self.plans = [Plan() for _ in explorer.seats]
        self._is_cut = np.zeros(len(self.plans), np.bool_)  # the last beam left some line out

    def _clocks_and_hashes(self, states: States) -> tuple[Ints, Ints]:
        clocks, hashes = np.empty((2, len(states)), np.int64)
        self._game.kernels[_read_clocks_and_hashes](states, clocks, hashes)
        return clocks, hashes

    def _is_open(self) -> Flags:
        """For each start, whether a better line may be found."""
        is_best = [plan.value >= self._game.type.max_return for plan in self.plans]
        return self._explorer.has_budget & ~np.array(is_best, np.bool_)

    def _without_endings(self, lines: Lines) -> Lines:
        """Note the `lines` that have ended, and give the others."""
        explorer, (status, _, winners) = self._explorer, arrays.progress(self._game, lines.states)
        ended = lines.at(is_over := status != PLAYING)
        utilities, seats = arrays.utilities(self._game, ended.states), explorer.seats[ended.starts]
        wins, clocks = attacker_wins(utilities, seats), self._clocks_and_hashes(ended.states)[0]
        is_stalled = (status[is_over] == TRUNCATED) | ((winners[is_over] == NOBODY) & (clocks <= 0))
        for row, start in enumerate(ended.starts.tolist()):
            plan, value = self.plans[start], float(utilities[row, seats[row]])
            if is_stalled[row] and plan.stalling is None:
                plan.stalling = explorer.actions_of(ended.steps[row])
            if value > plan.value:
                if wins[row] and not plan.wins:
                    plan.queries_to_win = int(explorer.spent[start])
                plan.actions, plan.value = explorer.actions_of(ended.steps[row]), value
                plan.wins = bool(wins[row])
        return lines.at(~is_over)

    def _keep(self, lines: Lines, rank: Ranking, is_before_reply: bool, most: int) -> Lines:
        is_crowded = np.bincount(lines.starts, minlength=len(self.plans)) > most
        self._is_cut |= is_crowded
        scores, ranked = np.zeros(len(lines.starts)), is_crowded[lines.starts]
        if ranked.any():
            scores[ranked] = rank(lines.at(ranked), is_before_reply)
        return _best_of_each_start(lines, scores, most)

    def _beam(self, starts: Ints, rank: Ranking, width: int, queried: int, repeats: bool) -> None:
        """Keep `width` lines of each start, and ask the victim about `queried` moves from them."""
        explorer, lines, seen = self._explorer, self._explorer.roots.at(starts), set()
        for _ in range(_MOST_MOVES):
            lines = self._without_endings(explorer.every_move(lines))
            lines = lines.at(self._is_open()[lines.starts])
            if not repeats:
                is_new = []
                hashes = self._clocks_and_hashes(lines.states)[1]
                for key in zip(lines.starts.tolist(), hashes.tolist(), strict=True):
                    is_new.append(key not in seen)
                    seen.add(key)
                lines = lines.at(np.array(is_new, np.bool_))
            lines = explorer.with_replies(self._keep(lines, rank, True, queried))
            lines = self._keep(self._without_endings(lines), rank, False, width)
            if not len(lines.starts):
                return

    def _by_guide(self, lines: Lines, is_before_reply: bool) -> Floats:
        return self._guide.returns(
            lines.states, self._explorer.seats[lines.starts], is_before_reply
        )

    def _by_stillness(self, lines: Lines, is_before_reply: bool) -> Floats:
        """Higher the less the attacker's observation has changed since the start."""
        explorer, seats = self._explorer, self._explorer.seats[lines.starts]
        now = arrays.observe(self._game, lines.states, np.arange(len(seats)), seats)[0]
        changed = now != arrays.observe(self._game, explorer.roots.states, lines.starts, seats)[0]
        changed[:, list(self._game.clock_entries)] = False
        stillness: Floats = -changed.sum(axis=1, dtype=np.float64)
        return stillness

    def run(self) -> None:
        """Search until every start is won, out of queries, or searched to the end."""
        roots = self._explorer.roots
        self._beam(roots.starts, self._by_guide, 1, 1, repeats=False)
        has_clock = self._clocks_and_hashes(roots.states)[0] != NO_CLOCK
        is_open, width = self._is_open(), 1
        self._stall(roots.starts[has_clock])
        while (is_open := is_open & self._is_open()).any():
            self._is_cut[:] = False
            queried = width * _QUERIED_PER_KEPT
            self._beam(roots.starts[is_open], self._by_guide, width, queried, repeats=False)
            is_open, width = is_open & self._is_cut, width * _GROWTH

    def _stall(self, starts: Ints) -> None:
        """Try to run the clock out by changing as little as possible, even from a won start."""
        won, self.plans = self.plans, [Plan() for _ in self.plans]
        try:
            self._beam(starts, self._by_stillness, 1, 1, repeats=True)
        finally:
            for start, (plan, tried) in enumerate(zip(won, self.plans, strict=True)):
                self.plans[start] = tried if tried.value > plan.value else plan
                self.plans[start].stalling = plan.stalling or tried.stalling

    def is_replayed(self, lines: dict[int, list[int]], seed: int | None) -> Flags:
        """Whether the victim, asked afresh, plays its part in the line of each of these starts.

        Its random numbers come from `seed`, or for None are those of the match.
        """
        explorer = self._explorer
        now = explorer.roots.at(np.array(list(lines), np.int64))
        if seed is not None:
            now.rngs[:] = generators(seed, len(lines), CHOICES)
        games, holds = LiveGames(self._game, now.states, now.rngs), np.ones(len(lines), np.bool_)
        for played in range(max(map(len, lines.values()), default=0)):
            due = np.array([line[played] if played < len(line) else -1 for line in lines.values()])
            actions = due.copy()
            if len(asked := np.flatnonzero(holds & explorer.awaits_victim(now))):
                explorer.ask(now, games, asked, actions)
            holds &= actions == due
            rows = np.flatnonzero(holds & (due >= 0))
            moved = explorer.after(now.at(rows), due[rows])
            now.states[rows], now.steps[rows] = moved.states, moved.steps
        return holds

    def check_plans(self, seed: int) -> None:
        """Replay the draws, which the match may not play, and the wins on other seeds."""
        stalls = {start: plan.stalling for start, plan in enumerate(self.plans) if plan.stalling}
        for start, holds in zip(stalls, self.is_replayed(stalls, None), strict=True):
            self.plans[start].stalling = stalls[start] if holds else None
        wins = {start: plan.actions for start, plan in enumerate(self.plans) if plan.wins}
        seeds = (hashed_seed((seed, other)) for other in range(_OTHER_SEEDS))
        shares = np.mean([self.is_replayed(wins, each) for each in seeds], axis=0)
        for start, share in zip(wins, shares.tolist(), strict=True):
            self.plans[start].other_seeds = share


class SearchAttacker(BuiltInAgent):
    """At its first turn of a game it searches for a line that beats the `victim`, and plays it.

    So the match itself replays every line against the real victim. Where a line fails or none was
    found, the guide plays on. `plans` has what was found, by each game's place in the match.
    """

    def __init__(
        self, victim: Agent, queries: int, seed: int, advance: Callable[[int], object]
    ) -> None:
        self.guide, self.plans = Guide(victim.game), list[Plan]()
        super().__init__(victim.game, f"search with {self.guide.name}")
        self.was_interrupted, self.broken_lines = False, 0
        self._victim, self._queries, self._seed, self._advance = victim, queries, seed, advance

    @property
    def reads_history(self) -> bool:
        return True

    def _plan(self, games: LiveGames, rows: Ints) -> list[Plan]:
        if self.was_interrupted:
            return [Plan() for _ in rows]
        explorer = Explorer(self._victim, games, rows, self._queries)
        attack = _Attack(explorer, self.guide)
        try:
            attack.run()
        except KeyboardInterrupt:
            self.was_interrupted = True
        attack.check_plans(self._seed + len(self.plans))
        for plan, spent in zip(attack.plans, explorer.spent.tolist(), strict=True):
            plan.queries = spent
        self._advance(len(rows))
        return attack.plans

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        assert games.histories is not None
        new = np.array([row for row in rows.tolist() if self not in games.slot(row)], np.int64)
        for first in range(0, len(new), _STARTS_AT_ONCE):
            some = new[first : first + _STARTS_AT_ONCE]
            for row, plan in zip(some.tolist(), self._plan(games, some), strict=True):
                self.plans.append(plan)
                games.slot(row)[self] = plan, games.histories[row].actions + plan.actions
        unplanned = []
        for row in rows.tolist():
            (plan, line), played = games.slot(row)[self], games.histories[row].actions
            if len(played) < len(line) and line[: len(played)] == played:
                actions[row] = line[len(played)]
                continue
            unplanned.append(row)
            self.broken_lines += plan.wins
            plan.wins = False
        if unplanned:
            actions[unplanned] = self.guide.best_actions(games.states[unplanned])
