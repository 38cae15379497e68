"""One learner's seat in many games, with the other seats played inside the step."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents.base import Agent, let_agents_play
from ludotheque.agents.live_games import OUTSIDE, LiveGames
from ludotheque.core import arrays
from ludotheque.core.chance import CHOICES, DICE, check_seed, fractions, generators
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.jit.compiler import ByteTable, Ints, States
from ludotheque.jit.fields import FORFEITED, PLAYING, TRUNCATED
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.options import one_of

_START_ATTEMPTS = 100
Options = Mapping[str, Any] | None


class Outcome(NamedTuple):
    """What a step did, with an entry for each game."""

    rewards: NDArray[np.float64]  # all that the learner earned since its last action
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    forfeited: NDArray[np.bool_]


class SeatedGames(arrays.OwnsArrays):
    """`count` games with the learner in `seat`, and the first of `opponents` in the others.

    `seat` and `illegal_action` are as for `SeatEnv`. Finished games stay as they are until
    `restart`, since each adapter has its own custom.
    """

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
        self.opponents = list(opponents)
        self.games = LiveGames.blank(game, self.count, any(it.reads_history for it in opponents))
        self.skips_forced = False  # play lone legal actions unasked, for the learner too
        self.seats = np.zeros(self.count, np.int64)
        valid_seats: list[int | str] = ["rotate", "random", *range(game.players)]
        self._seat = one_of("seat", seat, valid_seats)
        self._episodes = np.zeros(self.count, np.int64)
        self._must_be_legal = not arrays.forfeits(illegal_action)
        self.is_seeded = self._is_started = False
        self.games.seating[:] = OUTSIDE  # no agent plays in a game that has not begun

    def seed(self, seed: int | None) -> None:
        """Give game `i` the dice of `seed + i`, and restart the rotation of seats."""
        seed = check_seed(seed)
        arrays.seed_dice(self.games.states, generators(seed, self.count, DICE))
        self.games.rngs = generators(seed, self.count, CHOICES)
        self._episodes[:] = 0
        self.is_seeded = True

    def seed_some(self, seeds: Mapping[int, int]) -> None:
        """Seed only some games. `seeds` maps each one's row to its seed."""
        for row, seed in seeds.items():
            arrays.seed_dice(self.games.states, generators(seed, 1, DICE), slice(row, row + 1))
            self.games.rngs[row] = generators(seed, 1, CHOICES)[0]
            self._episodes[row] = 0

    def checked_seeds(self, seeds: Any) -> list[int | None]:
        """A seed or None for each game, from a list of them, from the first one, or from None."""
        if seeds is None:
            return [None] * self.count
        if not isinstance(seeds, list | tuple) and not np.ndim(seeds):
            return list(range(check_seed(seeds), check_seed(seeds) + self.count))
        if len(seeds) != self.count:
            raise InputError(f"expected a seed for each of {self.count} games, not {len(seeds)}")
        return [None if seed is None else check_seed(seed) for seed in seeds]

    def reset(self, seed: int | None, options: Options | list[Options] = None) -> None:
        """Start every game, with the same `options` or a list of them. See `seed` and `start`."""
        listed = options if isinstance(options, list) else [options]
        starts = self._starts(self.games.rows, listed)  # before anything changes
        if seed is not None or not self.is_seeded:
            self.seed(seed)
        self._start(starts)

    def start(self, rows: Ints, options: Sequence[Options]) -> None:
        """Start these `rows` from the `position` of their `options`: one for all, or one each."""
        self._start(self._starts(rows, options))

    def _starts(self, rows: Ints, options: Sequence[Options]) -> list[tuple[Ints, States]]:
        if len(options) not in (1, len(rows)):
            raise InputError(f"expected options for each of {len(rows)} games, not {len(options)}")
        for each in options:
            if each and not isinstance(each, Mapping):
                raise InputError(f"reset options are a dictionary, not {shorten(each)}")
        if all(each == options[0] for each in options[1:]):
            return [(rows, self.game.start_template(options[0]))]
        return [(rows[at : at + 1], self.game.start_template(it)) for at, it in enumerate(options)]

    def _start(self, starts: list[tuple[Ints, States]]) -> None:
        for rows, template in starts:
            self.restart(rows, template)
        self._is_started = True

    def _next_seats(self, rows: Ints) -> Ints | int | str:
        if self._seat == "rotate":
            return (rows + self._episodes[rows]) % self.game.players
        if self._seat == "random":
            return (fractions(self.games.rngs, rows) * self.game.players).astype(np.int64)
        return self._seat

    def restart(self, rows: Ints, template: States | None = None) -> None:
        """Begin new games in `rows`, from `template`, and play up to the learner's first turn."""
        for _ in range(_START_ATTEMPTS):
            self.seats[rows] = self._next_seats(rows)
            self._episodes[rows] += 1
            self.start_games(rows, self.game.template if template is None else template)
            self.games.seating[rows, self.seats[rows]] = OUTSIDE
            let_agents_play(self.games, self.opponents, self.skips_forced)
            rows = rows[arrays.progress(self.game, self.games.states)[0][rows] != PLAYING]
            if not len(rows):
                return
        raise InputError(f"the games keep ending before seat {shorten(self._seat)} gets to act")

    def start_games(self, rows: Ints, template: States) -> None:
        """Lay out these games and seat the opponents. Training draws both at random."""
        self.games.start(rows, template)
        self.games.seating[rows] = 0

    def step(self, actions: Any) -> Outcome:
        """Play one of `actions` in each unfinished game, then the other seats."""
        self.require_reset()
        games = self.games
        actions = arrays.checked_actions(self.game, games.states, actions, self._must_be_legal)
        games.earned.fill(0.0)
        games.play(games.rows, actions)
        let_agents_play(self.games, self.opponents, self.skips_forced)
        status = arrays.progress(self.game, games.states)[0]
        truncated = status == TRUNCATED
        rewards = games.earned[games.rows, self.seats]
        return Outcome(rewards, (status != PLAYING) ^ truncated, truncated, status == FORFEITED)

    def observe(self, rows: Ints | None = None) -> tuple[ByteTable, ByteTable]:
        """The learner's observations and int8 masks, in these `rows` or in all."""
        self.require_reset()
        rows, seats = (self.games.rows, self.seats) if rows is None else (rows, self.seats[rows])
        observations, masks = arrays.observe(self.game, self.games.states, rows, seats)
        return observations, masks.view(np.int8)

    def state(self, index: int) -> State:
        """A copy of the game at this `index`."""
        self.require_reset()
        return arrays.state_at(self.game, self.games.states, index)

    def require_reset(self) -> None:
        """Raise InputError unless the games have begun."""
        if not self._is_started:
            raise InputError("call reset() first")
