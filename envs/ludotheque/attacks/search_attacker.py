"""The agent that carries out the search attack within a match."""

import math
from collections.abc import Callable

import numpy as np

from ludotheque.agents.base import Agent, BuiltInAgent
from ludotheque.agents.live_games import LiveGames
from ludotheque.attacks.beam import BeamSearch, Plan
from ludotheque.attacks.guides import Guide
from ludotheque.attacks.lines import Explorer
from ludotheque.core.chance import hashed_seed
from ludotheque.jit.compiler import Ints

_QUERIES_AT_ONCE = 25_000  # every answer is kept, with the victim's memory


def _start_of(games: LiveGames, row: int) -> tuple[int, bytes]:
    """What tells a start from the others, and is the same if the match is played again."""
    return int(games.rngs[row]), games.states[row].tobytes()


class SearchAttacker(BuiltInAgent):
    """At its first turn of a game it searches for a line that beats the `victim`, and plays it.

    So the match itself replays every line against the real victim. Where a line fails or none was
    found, the guide plays on. Once it `was_interrupted`, it plays only the lines that it has.
    """

    def __init__(
        self,
        victim: Agent,
        queries: int,
        advance: Callable[[int], object],
        guide: Guide | None = None,
    ) -> None:
        self._guide = guide or Guide(victim.game)
        super().__init__(victim.game, f"search with {self._guide.name}")
        self.was_interrupted, self.broken_lines = False, 0
        self._victim, self._queries, self._advance = victim, queries, advance
        self._searches: list[BeamSearch] = []
        self._plans: dict[tuple[int, bytes], Plan] = {}

    @property
    def reads_history(self) -> bool:
        return True

    @property
    def plans(self) -> list[Plan]:
        """What was found from each start."""
        return list(self._plans.values())

    def check_plans(self, seed: int) -> None:
        """Replay the draws, which the match may not have played, and the wins on other seeds."""
        for number, search in enumerate(self._searches):
            search.check_plans(hashed_seed(("other seeds", seed, number)))

    def _search(self, games: LiveGames, rows: Ints) -> None:
        search = BeamSearch(Explorer(self._victim, games, rows, self._queries), self._guide)
        self._searches.append(search)
        self._plans.update(zip((_start_of(games, row) for row in rows), search.plans, strict=True))
        search.run()
        self._advance(len(rows))

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        assert games.histories is not None
        new = np.array([row for row in rows.tolist() if self not in games.slot(row)], np.int64)
        at_once = math.ceil(_QUERIES_AT_ONCE / max(self._queries, 1000))
        for first in range(0, 0 if self.was_interrupted else len(new), at_once):
            self._search(games, new[first : first + at_once])
        for row in new.tolist():
            plan = self._plans.get(_start_of(games, row), Plan())
            games.slot(row)[self] = plan, games.histories[row].actions + plan.actions
        unplanned = []
        for row in rows.tolist():
            (plan, line), played = games.slot(row)[self], games.histories[row].actions
            if len(played) < len(line) and line[: len(played)] == played:
                actions[row] = line[len(played)]
            else:
                unplanned.append(row)
                self.broken_lines += plan.wins
                plan.wins = False
        if unplanned:
            actions[unplanned] = self._guide.best_actions(games.states[unplanned])
