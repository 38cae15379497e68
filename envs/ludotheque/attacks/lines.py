"""Lines of play from some starts, in which the victim's own replies stand for rules."""

from array import array
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents.asking import ask
from ludotheque.agents.base import Agent, BuiltInAgent
from ludotheque.agents.live_games import History, LiveGames
from ludotheque.arena.table import SAFETY_CAP
from ludotheque.core import arrays
from ludotheque.jit.compiler import Ints, States
from ludotheque.jit.fields import PLAYING
from ludotheque.solving.solver import after_each, fields_of, legal_pairs_of
from ludotheque.support.interrupts import check_interrupt

Flags = NDArray[np.bool_]
_NO_STEP = -1


class Lines(NamedTuple):
    """A row for each line. It carries the victim's generator and memory, as a real game does."""

    states: States
    rngs: Ints
    slots: NDArray[np.object_]  # see `LiveGames.slot`; lines share them, so none is ever changed
    starts: Ints  # which start it comes from
    steps: Ints  # its last step in `Explorer`'s log

    def at(self, rows: Ints | Flags) -> "Lines":
        """A copy of these `rows`."""
        return Lines._make(column[rows] for column in self)

    def then(self, other: "Lines") -> "Lines":
        """These lines, and then the `other` ones."""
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
        self._pasts = [(each.first_record, list(each.actions)) for each in histories]
        self.forget()

    def forget(self) -> None:
        """Let go of the answers and of all lines but the `roots`."""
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
        """The `lines`, each with one of `actions` more."""
        steps = len(self._step_actions) + np.arange(len(actions))
        self._earlier_steps.extend(lines.steps.tolist())
        self._step_actions.extend(actions.tolist())
        return lines._replace(states=after_each(self.game, lines.states, actions), steps=steps)

    def every_move(self, lines: Lines) -> Lines:
        """The `lines` after each whole move that the attacker can make."""
        done = lines.at(np.zeros(0, np.int64))
        while len(lines.states):
            rows, actions = legal_pairs_of(self.game, lines.states)
            lines = self.after(lines.at(rows), actions)
            goes_on = fields_of(self.game, lines.states)["mid_move"] != 0
            done, lines = done.then(lines.at(~goes_on)), lines.at(goes_on)
        return done

    def awaits_victim(self, lines: Lines) -> Flags:
        """For each of the `lines`, whether it goes on with another seat than the attacker's."""
        status, movers, _ = arrays.progress(self.game, lines.states)
        waits: Flags = (status == PLAYING) & (movers != self.seats[lines.starts])
        return waits

    def with_replies(self, lines: Lines) -> Lines:
        """The `lines` played on to the attacker's next turn. Those out of budget are dropped."""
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
        """Whether the victim, asked afresh, plays its part in each of the `lines` from `roots`."""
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
        # A user's agent may change what it keeps in place, so each of its turns gets a new slot.
        carried = rows.tolist() if isinstance(self._victim, BuiltInAgent) else []
        games.slots.update((row, dict(lines.slots[row])) for row in carried)
        ask(self._victim, games, rows, actions)
        for row in carried:
            if games.slots[row]:
                lines.slots[row] = games.slots[row]
