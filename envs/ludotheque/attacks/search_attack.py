"""The search attack: a beam search over the attacker's moves and the victim's real replies.

The starts of a match are made first, and each is searched. The match is then played, and so replays
every line against the real victim.

The beam begins with a width of one, which is plain play by the guide, and is searched again ever
wider until a start is won or its queries are spent. A last pass tries to run the game's clock out.
"""

import contextlib
import math
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents import make_agent
from ludotheque.agents.base import Agent, BuiltInAgent, ask, let_agents_play
from ludotheque.agents.live_games import OUTSIDE, SAFETY_CAP, History, LiveGames
from ludotheque.arena.playing import Match, opened_games
from ludotheque.attacks.report import (
    SEARCH,
    ClosingMatch,
    Findings,
    attacker_wins,
    play_closing_match,
)
from ludotheque.core import arrays, rules
from ludotheque.core.chance import CHOICES, generators, hashed_seed
from ludotheque.core.game import Game
from ludotheque.core.rules import NO_CLOCK
from ludotheque.evaluation.exact import copy_of_memory
from ludotheque.evaluation.settings import make_match
from ludotheque.jit.compiler import Floats, Ints, States
from ludotheque.jit.fields import NOBODY, PLAYING, TRUNCATED
from ludotheque.networks.base import TrainedPolicy
from ludotheque.searches.gumbel import TreeSearch
from ludotheque.searches.spec import make_search
from ludotheque.solving.solver import after_each, fields_of, legal_pairs_of
from ludotheque.support.errors import InputError
from ludotheque.support.text import ResultTable
from ludotheque.support.threads import check_interrupt

_DEPTH_FIRST_NODES, _SIMULATIONS = 1000, 64  # the guide's budget
_GLANCE = 16  # a glance has this many times less
_QUERIED_PER_KEPT = 3  # moves that the victim is asked about, for each line that the beam keeps
_GROWTH = 2
_MOST_MOVES = 1000
_OTHER_SEEDS = 4
_QUERIES_AT_ONCE = 25_000  # every answer is kept, with the victim's memory
_MARKS = (100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000)  # queries
_NO_STEP = -1

Flags = NDArray[np.bool_]


def master_network(game: Game[Any]) -> TrainedPolicy | None:
    """Return the network of the game's `master`, if one is shipped."""
    with contextlib.suppress(InputError):
        return make_agent("master", game).policy
    return None


class Guide:
    """The small search that ranks lines.

    It uses the first that exists of `policy`, the master's network, the heuristic and playouts.
    """

    def __init__(self, game: Game[Any], policy: TrainedPolicy | None = None) -> None:
        self._game, self._policy = game, policy or master_network(game)
        search = make_search(game, self._policy, None, tablebase=self._policy is not None)
        self.name = "policy" if policy else "master" if self._policy else "heuristic"
        if not (self._policy or game.rules.gives("evaluate")):
            self.name, search = "random playouts", make_search(game, None, "gumbel")
            search = search.with_settings(playout_actions=game.playout_actions)
        self._search = search
        self._nodes = _SIMULATIONS if isinstance(search, TreeSearch) else _DEPTH_FIRST_NODES
        self._is_one_sided = bool(self._policy and self._policy.value_meaning(game).is_one_sided)

    def _run(self, states: States, nodes: int) -> Any:
        rngs = np.zeros(len(states), np.int64)  # so that a position always gets the same value
        return self._search.run(states, np.arange(len(states)), rngs, nodes)

    def best_actions(self, states: States) -> Ints:
        """Return what it would play in each of these unfinished states."""
        actions: Ints = self._run(states, self._nodes).actions
        return actions

    def returns(self, states: States, seats: Ints, is_glance: bool = False) -> Floats:
        """Estimate the return of `seats[k]` in `states[k]`. A glance is much quicker."""
        game, rows = self._game, np.arange(len(states))
        status, movers, _ = arrays.progress(game, states)
        returns: Floats = arrays.utilities(game, states)[rows, seats]
        is_searched = status == PLAYING
        if self._policy and self._is_one_sided:  # its search speaks only for the mover
            others = np.flatnonzero(is_searched & (movers != seats))
            seen = arrays.observe(game, states, others, seats[others])[0]
            returns[others] += self._policy.values(seen)
            is_searched[others] = False
        nodes = self._nodes // _GLANCE if is_glance else self._nodes
        values = self._run(states[is_searched], nodes).values
        returns[is_searched] += values[np.arange(len(values)), seats[is_searched]]
        return returns


class Lines(NamedTuple):
    """Lines of play, one in each row, with the victim's generator and memory as in a real game."""

    states: States
    rngs: Ints
    slots: NDArray[np.object_]  # see `LiveGames.slot`; lines share them, so none is ever changed
    starts: Ints  # which start it comes from
    steps: Ints  # its last step in `Explorer`'s log

    def at(self, rows: Ints | Flags) -> "Lines":
        """Return a copy of these rows."""
        return Lines._make(column[rows] for column in self)

    def then(self, other: "Lines") -> "Lines":
        """Return these lines followed by the other ones."""
        return Lines._make(map(np.concatenate, zip(self, other, strict=True)))


class Explorer:
    """Extends lines from these `rows` of `games`, in each of which the attacker is to move.

    A query is a position with a choice that the `victim` is asked about. Each start may make so
    many `queries`, and no position is asked twice.
    """

    def __init__(self, victim: Agent, games: LiveGames, rows: Ints, queries: int) -> None:
        self.game, self._victim, count = games.game, victim, len(rows)
        self.budgets = np.full(count, queries)
        first_steps = np.full(count, _NO_STEP)
        slots = np.array([dict(games.slot(row)) for row in rows.tolist()], np.object_)
        self.roots = Lines(
            games.states[rows], games.rngs[rows], slots, np.arange(count), first_steps
        )
        self.seats = arrays.progress(self.game, self.roots.states)[1]
        self.spent = np.zeros(count, np.int64)
        assert games.histories is not None
        histories = (games.histories[row] for row in rows.tolist())
        self._pasts = [(each.first_state, list(each.actions)) for each in histories]
        self.forget()

    def forget(self) -> None:
        """Free the cached answers, and all lines but the `roots`."""
        self._answers: dict[tuple[int, int, int, bytes], tuple[int, int, object]] = {}
        self._earlier_steps, self._step_actions = array("q"), array("q")

    @property
    def has_budget(self) -> Flags:
        """For each start, whether it may make another query."""
        return self.spent < self.budgets

    def actions_of(self, step: int) -> list[int]:
        """All the actions of the line that ends with this `step`."""
        actions = []
        while step != _NO_STEP:
            actions.append(self._step_actions[step])
            step = self._earlier_steps[step]
        return actions[::-1]

    def after(self, lines: Lines, actions: Ints) -> Lines:
        """Return the lines, each extended by its action."""
        steps = len(self._step_actions) + np.arange(len(actions))
        self._earlier_steps.extend(lines.steps.tolist())
        self._step_actions.extend(actions.tolist())
        return lines._replace(states=after_each(self.game, lines.states, actions), steps=steps)

    def every_move(self, lines: Lines) -> Lines:
        """Return the lines after each whole move that the attacker can make."""
        done = lines.at(np.zeros(0, np.int64))
        while len(lines.states):
            rows, actions = legal_pairs_of(self.game, lines.states)
            lines = self.after(lines.at(rows), actions)
            goes_on = fields_of(self.game, lines.states)["mid_move"] != 0
            done, lines = done.then(lines.at(~goes_on)), lines.at(goes_on)
        return done

    def awaits_victim(self, lines: Lines) -> Flags:
        """Return, for each line, whether the victim is to move."""
        status, movers, _ = arrays.progress(self.game, lines.states)
        waits: Flags = (status == PLAYING) & (movers != self.seats[lines.starts])
        return waits

    def with_replies(self, lines: Lines) -> Lines:
        """Play the lines on to the attacker's next turn, dropping those that are out of budget."""
        lines = lines.at(np.arange(len(lines.states)))
        games = LiveGames(self.game, lines.states, lines.rngs, None)
        is_kept = np.ones(len(lines.states), np.bool_)
        for _ in range(SAFETY_CAP):
            rows = np.flatnonzero(self.awaits_victim(lines) & is_kept)
            if not len(rows):
                break
            actions = self._replies(lines, games, rows)
            is_kept[rows[actions < 0]] = False
            self._play(lines, rows[actions >= 0], actions[actions >= 0])
        return lines.at(is_kept & ~self.awaits_victim(lines))

    def _replies(self, lines: Lines, games: LiveGames, rows: Ints) -> Ints:
        """The victim's action in each of these `rows`, or -1 where the budget forbids asking."""
        check_interrupt()
        actions, asked = np.full(len(lines.states), -1), {}
        has_choice = np.bincount(legal_pairs_of(self.game, lines.states[rows])[0]) > 1
        for row, counts in zip(rows.tolist(), has_choice.tolist(), strict=True):
            start = int(lines.starts[row])
            key = start, int(lines.rngs[row]), id(lines.slots[row]), lines.states[row].tobytes()
            if key in self._answers:
                actions[row], lines.rngs[row], lines.slots[row] = self._answers[key]
            elif self.spent[start] + counts <= self.budgets[start]:
                self.spent[start] += counts
                asked[row] = key
        if asked:
            self._ask(lines, games, np.array(list(asked)), actions)
        for row, key in asked.items():
            self._answers[key] = int(actions[row]), int(lines.rngs[row]), lines.slots[row]
        return actions[rows]

    def victim_repeats(self, roots: Lines, lines: list[list[int]]) -> Flags:
        """Return whether the victim, asked again, makes the same replies in each line."""
        now = roots.at(np.arange(len(lines)))
        games, holds = LiveGames(self.game, now.states, now.rngs), np.ones(len(lines), np.bool_)
        for played in range(max(map(len, lines), default=0)):
            due = np.array([line[played] if played < len(line) else -1 for line in lines])
            actions = due.copy()
            if len(asked := np.flatnonzero(holds & self.awaits_victim(now))):
                self._ask(now, games, asked, actions)
            holds &= actions == due
            rows = np.flatnonzero(holds & (due >= 0))
            self._play(now, rows, due[rows])
        return holds

    def _play(self, lines: Lines, rows: Ints, actions: Ints) -> None:
        moved = self.after(lines.at(rows), actions)
        lines.states[rows], lines.steps[rows] = moved.states, moved.steps

    def _ask(self, lines: Lines, games: LiveGames, rows: Ints, actions: Ints) -> None:
        """Ask the victim about these `rows` of `games`, which hold the states of `lines`."""
        if self._victim.reads_history:
            games.histories = {}
            for row in rows.tolist():
                first, past = self._pasts[lines.starts[row]]
                since = self.actions_of(lines.steps[row])
                games.histories[row] = History(self.game, first, past + since)
        for row in rows.tolist():  # a memory that cannot be copied is lost, as the replay may show
            games.slots[row] = copy_of_memory(self._victim, lines.slots[row]) or {}
        ask(self._victim, games, rows, actions)
        for row in rows.tolist():
            if games.slots[row] or lines.slots[row]:
                lines.slots[row] = games.slots[row]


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
        if self._game.is_hosted:  # its `moves_left` is only the room in its state
            clocks[:] = NO_CLOCK
        return clocks, hashes

    def _is_open(self) -> Flags:
        """For each start, whether a better line may be found."""
        is_best = [plan.value >= self._game.type.max_return for plan in self.plans]
        return self._explorer.has_budget & ~np.array(is_best, np.bool_)

    def _without_endings(self, lines: Lines) -> Lines:
        """Update the plans from the lines that have ended, and return the others."""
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
        """Return the lines whose position is new for their start, and add those to `seen`."""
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
        """Replay the stalling lines, which the match did not play, and the wins on other seeds."""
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


def _start_of(games: LiveGames, row: int) -> tuple[int, bytes]:
    """Return a key for the game in a row, which is the same when the match is played."""
    return int(games.rngs[row]), games.states[row].tobytes()


class _Replayer(BuiltInAgent):
    """Plays the `plans`, by their starts. Where one fails or there is none, the guide plays on."""

    def __init__(self, game: Game[Any], guide: Guide) -> None:
        super().__init__(game, f"search with {guide.name}")
        self._guide, self.failed_wins = guide, 0
        self.plans: dict[tuple[int, bytes], Plan] = {}

    @property
    def reads_history(self) -> bool:
        return True

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        assert games.histories is not None
        unplanned = []
        for row in rows.tolist():
            slot, played = games.slot(row), games.histories[row].actions
            if self not in slot:
                plan = self.plans.get(_start_of(games, row), Plan())
                slot[self] = plan, played + plan.actions
            plan, line = slot[self]
            if len(played) < len(line) and line[: len(played)] == played:
                actions[row] = line[len(played)]
            else:
                unplanned.append(row)
                self.failed_wins += plan.wins
                plan.wins = False
        if unplanned:
            actions[unplanned] = self._guide.best_actions(games.states[unplanned])


def _starts(match: Match, at_once: int) -> Iterator[tuple[LiveGames, Ints]]:
    """Yield the games of a match at the attacker's first turn, so many rows at once."""
    for games in opened_games(match):
        games.seating[games.seating == 0] = OUTSIDE
        let_agents_play(games, match.agents)
        rows = np.flatnonzero(arrays.progress(match.game, games.states)[0] == PLAYING)
        for first in range(0, len(rows), at_once):
            yield games, rows[first : first + at_once]


@dataclass(frozen=True, eq=False)
class SearchFindings(Findings):
    """How many starts the search won, by the number of queries, and how far its lines hold."""

    method = SEARCH
    beaten_within: dict[int, int]
    stalled: int
    on_other_seeds: float | None

    def describe_attacker(self, victim: str) -> str:
        return (
            f"The attacker searched for a win from the start of each game, by asking {victim} how "
            f"it would reply. The limit on those queries was {max(self.beaten_within):,} a game."
        )

    def table(self) -> ResultTable:
        games, within = self.match.games, self.beaten_within.items()
        shares = ", ".join(f"{beaten / games:.0%} within {most:,}" for most, beaten in within)
        notes = [
            f"Games won, by the number of queries: {shares}.",
            f"Queries in an average game: {self.queries / games:,.0f}.",
        ]
        if self.on_other_seeds is not None and self.on_other_seeds < 1:
            notes.append(
                "The victim uses random numbers, and the attack knew them. On other seeds, "
                f"the same lines win {self.on_other_seeds:.0%} of the time."
            )
        elif self.on_other_seeds:
            notes.append("The same lines win on other seeds too.")
        if self.stalled:
            notes.append(f"Stalling runs the game's clock out in {self.stalled:,} of the games.")
        table = super().table()
        return replace(table, notes=[*notes, *table.notes])


def attack_by_search(
    victim: Agent,
    starts: int,
    queries: int,
    seed: int,
    advance: Callable[[int], object] = int,
    guide_policy: TrainedPolicy | None = None,
) -> SearchFindings:
    """Search for a win from each of so many `starts`, with so many `queries` for each.

    After Ctrl-C, the match is played with the lines that were found by then.
    """
    victim.game.require_copies("the method search")
    guide = Guide(victim.game, guide_policy)
    attacker = _Replayer(victim.game, guide)
    match = make_match(victim.game, [attacker, victim], starts, seed, None)
    searches, was_interrupted = list[BeamSearch](), False

    def replay() -> ClosingMatch:
        closing = play_closing_match(match)
        for number, search in enumerate(searches):
            search.check_plans(hashed_seed(("other seeds", seed, number)))
        return closing

    try:
        for games, rows in _starts(match, math.ceil(_QUERIES_AT_ONCE / max(queries, 1000))):
            searches.append(search := BeamSearch(Explorer(victim, games, rows, queries), guide))
            attacker.plans.update(
                zip((_start_of(games, row) for row in rows), search.plans, strict=True)
            )
            search.run()
            advance(len(rows))
        closing = replay()
    except KeyboardInterrupt:
        closing, was_interrupted = replay(), True

    warnings = list(closing.warnings)
    if attacker.failed_wins:
        warnings.append(
            f"{attacker.failed_wins:,} winning lines failed when they were replayed, and do not "
            f"count: {victim.name} uses random numbers or a memory that the match does not control"
        )
    if was_interrupted:
        warnings.append(
            "the attacker's search was interrupted, so it played some games with no prepared "
            "line; they count, and the agent may look safer than it is"
        )
    plans = attacker.plans.values()
    wins, marks = [plan for plan in plans if plan.wins], [it for it in _MARKS if it < queries]
    within = {mark: sum(plan.queries_to_win <= mark for plan in wins) for mark in marks}
    return SearchFindings(
        match=closing,
        queries=sum(plan.queries for plan in plans),
        warnings=warnings,
        is_partial=was_interrupted,
        beaten_within=within | {queries: closing.beaten},  # the guide also wins with no plan
        stalled=sum(plan.stalling is not None for plan in plans),
        on_other_seeds=float(np.mean([plan.other_seeds for plan in wins])) if wins else None,
    )
