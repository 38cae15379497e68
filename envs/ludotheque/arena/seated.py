"""One learner's seat in many games, with the other seats played inside the step."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents import AgentSpec, make_agent
from ludotheque.agents.base import Agent
from ludotheque.arena.table import OUTSIDE, Table
from ludotheque.core import arrays
from ludotheque.core.chance import CHOICES, DICE, check_seed, generators
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.games import make_game
from ludotheque.jit.compiler import ByteTable, Ints, States
from ludotheque.jit.fields import FORFEITED, PLAYING, TRUNCATED
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.options import one_of

_START_ATTEMPTS = 100


class Outcome(NamedTuple):
    rewards: NDArray[np.float64]  # all that the learner earned since its last action
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    forfeited: NDArray[np.bool_]


class SeatedGames:
    """Finished games stay as they are until `restart`, since each adapter has its own custom."""

    def __init__(
        self,
        game: Game[Any],
        count: int,
        opponents: Sequence[Agent],
        seat: int | str = "rotate",
        illegal_action: str = "forfeit",
    ) -> None:
        self.game = game
        self.count = arrays.check_num_envs(count)
        self.table = Table(game, self.count, opponents)
        self.seats = np.zeros(self.count, np.int64)
        valid_seats: list[int | str] = ["rotate", *range(game.players)]
        self._seat = one_of("seat", seat, valid_seats)
        self._episodes = np.zeros(self.count, np.int64)
        self._must_be_legal = not arrays.forfeits(illegal_action)
        self._is_seeded = self._is_started = False

    @staticmethod
    def named(
        game: str,
        count: int,
        opponent: AgentSpec = "random",
        seat: int | str = "rotate",
        illegal_action: str = "forfeit",
        **options: Any,
    ) -> "SeatedGames":
        """From the arguments that the environments take."""
        made = make_game(game, **options)
        return SeatedGames(made, count, [make_agent(opponent, made)], seat, illegal_action)

    def reset(self, seed: int | None, options: Mapping[str, Any] | None = None) -> None:
        template = self.game.start_template(options)
        if seed is not None or not self._is_seeded:
            seed = check_seed(seed)
            arrays.seed_dice(self.table.states, generators(seed, self.count, DICE))
            self.table.streams = generators(seed, self.count, CHOICES)
            self._episodes[:] = 0
            self._is_seeded = True
        self.restart(self.table.rows, template)
        self._is_started = True

    def restart(self, rows: Ints, template: States | None = None) -> None:
        """Begin new games, and play up to the learner's first turn."""
        for _ in range(_START_ATTEMPTS):
            rotated = (rows + self._episodes[rows]) % self.game.players
            self.seats[rows] = rotated if self._seat == "rotate" else self._seat
            self._episodes[rows] += 1
            self.start_games(rows, self.game.template if template is None else template)
            self.table.seating[rows, self.seats[rows]] = OUTSIDE
            self.table.let_agents_play()
            rows = rows[arrays.progress(self.game, self.table.states)[0][rows] != PLAYING]
            if not len(rows):
                return
        raise InputError(f"the games keep ending before seat {shorten(self._seat)} gets to act")

    def start_games(self, rows: Ints, template: States) -> None:
        """Lay out these games and seat the opponents. Training draws both by lot."""
        self.table.start(rows, template)
        self.table.seating[rows] = 0

    def step(self, actions: Any) -> Outcome:
        self.require_reset()
        table = self.table
        actions = arrays.checked_actions(self.game, table.states, actions, self._must_be_legal)
        table.earned.fill(0.0)
        table.play(table.rows, actions)
        table.let_agents_play()
        status = arrays.progress(self.game, table.states)[0]
        truncated = status == TRUNCATED
        rewards = table.earned[table.rows, self.seats]
        return Outcome(rewards, (status != PLAYING) ^ truncated, truncated, status == FORFEITED)

    def observe(self, rows: Ints | None = None) -> tuple[ByteTable, ByteTable]:
        """The learner's observations and int8 masks."""
        self.require_reset()
        rows = self.table.rows if rows is None else rows
        observations, masks = arrays.observe(self.game, self.table.states, rows, self.seats[rows])
        return observations, masks.view(np.int8)

    def state(self, index: int) -> State:
        self.require_reset()
        return arrays.state_at(self.game, self.table.states, index)

    def require_reset(self) -> None:
        if not self._is_started:
            raise InputError("call reset() first")
