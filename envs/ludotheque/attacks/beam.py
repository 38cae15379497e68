"""The search attack: a beam search over the attacker's moves and the victim's real replies.

The beam starts with a width of one, which is plain play by the guide, and is searched again ever
wider until a start is won or its queries are spent. A last pass tries to run the game's clock out.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ludotheque.attacks.guides import Guide
from ludotheque.attacks.lines import Explorer, Flags, Lines
from ludotheque.attacks.playing import attacker_wins
from ludotheque.core import arrays, rules
from ludotheque.core.chance import CHOICES, generators
from ludotheque.core.rules import NO_CLOCK
from ludotheque.jit.compiler import Floats, Ints, States
from ludotheque.jit.fields import NOBODY, PLAYING, TRUNCATED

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
    other_seeds: float = 0.0  # the share of them on which the victim plays the same replies


class BeamSearch:
    """The search from the starts of an `explorer`. It fills in a plan for each."""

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

    def _new(self, lines: Lines, seen: set[tuple[int, int]]) -> Lines:
        """The `lines` that reach a position which their start has not `seen`, and now has."""
        is_new, hashes = [], self._clocks_and_hashes(lines.states)[1]
        for key in zip(lines.starts.tolist(), hashes.tolist(), strict=True):
            is_new.append(key not in seen)
            seen.add(key)
        return lines.at(np.array(is_new, np.bool_))

    def _beam(
        self, starts: Ints, rank: Ranking, width: int, queried: int, is_stalling: bool = False
    ) -> None:
        """Keep `width` lines of each start, and ask the victim about `queried` moves from them."""
        explorer, lines = self._explorer, self._explorer.roots.at(starts)
        seen: set[tuple[int, int]] = set()
        for _ in range(_MOST_MOVES):
            lines = self._without_endings(explorer.every_move(lines))
            if not is_stalling:  # stalling repeats positions, and is tried from won starts too
                lines = self._new(lines.at(self._is_open()[lines.starts]), seen)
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
        try:
            self._search()
        finally:
            for plan, spent in zip(self.plans, self._explorer.spent.tolist(), strict=True):
                plan.queries = spent
            self._explorer.forget()

    def _search(self) -> None:
        explorer, roots = self._explorer, self._explorer.roots
        clocks = self._clocks_and_hashes(roots.states)[0]
        for_stalling = np.minimum(clocks, explorer.budgets // 4) * (clocks != NO_CLOCK)
        explorer.budgets -= for_stalling
        self._beam(roots.starts, self._by_guide, 1, 1)
        is_open, width = self._is_open(), 1
        while is_open.any():
            self._is_cut[:] = False
            self._beam(roots.starts[is_open], self._by_guide, width, width * _QUERIED_PER_KEPT)
            is_open, width = is_open & self._is_cut & self._is_open(), width * _GROWTH
        explorer.budgets += for_stalling
        is_tried = (clocks != NO_CLOCK) & [plan.stalling is None for plan in self.plans]
        self._beam(roots.starts[is_tried], self._by_stillness, 1, 1, is_stalling=True)

    def check_plans(self, seed: int) -> None:
        """Replay the draws, and the wins on other seeds, which come from `seed`."""
        plans = list(enumerate(self.plans))
        draws = [(start, plan.stalling) for start, plan in plans if plan.stalling]
        wins = [(start, plan.actions) for start, plan in plans if plan.wins] * _OTHER_SEEDS
        roots = self._explorer.roots.at(np.array([start for start, _ in draws + wins], np.int64))
        roots.rngs[len(draws) :] = generators(seed, len(wins), CHOICES)
        holds = self._explorer.victim_repeats(roots, [line for _, line in draws + wins]).tolist()
        for (start, line), is_true in zip(draws, holds, strict=False):
            self.plans[start].stalling = line if is_true else None
        shares = np.reshape(holds[len(draws) :], (_OTHER_SEEDS, -1)).mean(axis=0)
        for (start, _), share in zip(wins, shares.tolist(), strict=False):
            self.plans[start].other_seeds = share
