"""Many games stepped together, with every seat played by the caller."""

import copy
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.core import arrays, flow, rules
from ludotheque.core.chance import CHOICES, DICE, check_seed, generators, split_each
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.jit.compiler import (
    Bytes,
    ByteTable,
    Float32Table,
    Ints,
    Observations,
    States,
    unsigned_range,
)
from ludotheque.jit.fields import FORFEITED, PLAYING, TRUNCATED
from ludotheque.jit.workers import Workers
from ludotheque.support.errors import InputError
from ludotheque.support.options import whole_number
from ludotheque.support.threads import MAX_THREADS

_BLOCK = 32  # games, whose states then stay in the first-level cache


class Step(NamedTuple):
    """What a `Batch` returns. Each array has a row for each game.

    The first three fields are for the next action, which is in a new game if one has just ended.
    The others are the results of the last action.
    """

    observation: NDArray[Any]
    """The observations, of shape `(num_envs, observation_size)`."""
    action_mask: NDArray[np.bool_]
    """True for each legal action, of shape `(num_envs, num_actions)`."""
    player: NDArray[np.int64]
    """The player to act."""
    rewards: NDArray[np.float32]
    """Every player's reward, of shape `(num_envs, players)`."""
    terminated: NDArray[np.bool_]
    """A rule or a forfeit ended the game, and a new one has begun."""
    truncated: NDArray[np.bool_]
    """A length cap ended the game, and a new one has begun."""
    forfeited: NDArray[np.bool_]
    """An illegal action ended the game."""


def _step_games(
    first: int,
    last: int,
    states: States,
    finals: States,
    template: States,
    actions: Ints,
    observations: Observations,
    masks: ByteTable,
    players: Ints,
    rewards: Float32Table,
    terminated: Bytes,
    truncated: Bytes,
    forfeited: Bytes,
) -> None:
    # Short loops let the processor overlap neighbouring games, which one long loop does not.
    for begin in range(first, last, _BLOCK):
        rows = unsigned_range(begin, min(begin + _BLOCK, last))
        for row in rows:
            flow.play(states[row], actions[row])
        for player in range(rewards.shape[1]):
            for row in rows:
                rewards[row, player] = states[row].rewards[player]
        for row in rows:
            state, status = states[row], states[row].status
            terminated[row] = truncated[row] = forfeited[row] = False
            if status != PLAYING:
                terminated[row], truncated[row] = status != TRUNCATED, status == TRUNCATED
                forfeited[row] = status == FORFEITED
                flow.copy_state(finals[row], state)
                flow.start(state, template[0])
            players[row] = state.player
        for row in rows:
            rules.observe(states[row], states[row].player, observations[row])
        for row in rows:
            flow.write_mask(states[row], states[row].player, masks[row])


def _draw_actions(first: int, last: int, states: States, rngs: Ints, actions: Ints) -> None:
    for row in unsigned_range(first, last):
        actions[row] = flow.random_action(states[row], rngs, row)


class Batch(arrays.OwnsArrays):
    """Many copies of a game that are stepped together. Get one from `ludotheque.batch`.

    After a reset with seed `s`, game `i` is the game of `initial_state(seed=s + i)`. A game that
    ends is reset in the same step. If several Python threads call a batch, they take turns.
    """

    def __init__(
        self,
        game: Game[Any],
        num_envs: int,
        threads: int = 1,
        illegal_action: str = "forfeit",
        reuse_buffers: bool = False,
    ) -> None:
        self.game = game
        self.num_envs = arrays.check_num_envs(num_envs)
        self._must_be_legal = not arrays.forfeits(illegal_action)
        self._workers = Workers(whole_number("threads", threads, 1, MAX_THREADS), self.num_envs)
        self._states = game.allocate(self.num_envs)
        self._finals = game.allocate(self.num_envs)
        self._rngs: Ints | None = None
        self._buffers = self._new_step() if reuse_buffers else None
        self._lock = threading.RLock()  # kernels let go of the GIL

    def _new_step(self) -> Step:
        game, count = self.game, self.num_envs
        return Step(
            np.empty((count, game.observation_size), game.observation_dtype),
            np.empty((count, game.num_actions), np.bool_),
            np.empty(count, np.int64),
            np.empty((count, game.players), np.float32),
            np.empty(count, np.bool_),
            np.empty(count, np.bool_),
            np.empty(count, np.bool_),
        )

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:  # copies, so that a step in another thread cannot tear them
            changing = ("_states", "_finals", "_rngs", "_workers")
            state = vars(self) | {name: copy.copy(vars(self)[name]) for name in changing}
        del state["_lock"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._lock = threading.RLock()

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Step:
        """Start every game anew, from `options["position"]` if that is given.

        Without a seed, the random numbers continue from the previous games.
        """
        template = self.game.start_template(options)
        with self._lock:
            if seed is not None or self._rngs is None:
                seed = check_seed(seed)
                arrays.seed_dice(self._states, generators(seed, self.num_envs, DICE))
                self._rngs = generators(seed, self.num_envs, CHOICES)
            self.game.kernels[arrays.start_rows](self._states, np.arange(self.num_envs), template)
            self._finals = self.game.allocate(self.num_envs)
            return self.observe()

    def observe(self) -> Step:
        """Return a `Step` of the games as they stand, with no rewards, as after `set_state`."""
        with self._lock:
            self._require_reset()
            step, rows = self._buffers or self._new_step(), np.arange(self.num_envs)
            step.player[:] = arrays.progress(self.game, self._states)[1]
            self.game.kernels[arrays.observe_rows](
                self._states, rows, step.player, step.observation, step.action_mask
            )
            for outcome in (step.rewards, step.terminated, step.truncated, step.forfeited):
                outcome.fill(0)
            return step

    def step(self, actions: Any) -> Step:
        """Play one action in each game, and return a `Step`. If it raises, no game has changed."""
        with self._lock:
            self._require_reset()
            game, states = self.game, self._states
            actions = arrays.checked_actions(game, states, actions, self._must_be_legal)
            step = self._buffers or self._new_step()
            self._workers.run(
                game.kernels[_step_games], states, self._finals, game.template, actions, *step
            )
            return step

    def random_actions(self) -> NDArray[np.int64]:
        """Return a uniformly random legal action for each game. This does not affect the dice."""
        actions = np.empty(self.num_envs, np.int64)
        with self._lock:
            self._require_reset()
            kernel = self.game.kernels[_draw_actions]
            self._workers.run(kernel, self._states, self._rngs, actions)
        return actions

    def state(self, index: int) -> State:
        """Return a copy of one game, as a `State`."""
        with self._lock:
            self._require_reset()
            return arrays.state_at(self.game, self._states, index)

    def copy_states(self) -> States:
        """A copy of the raw records of all the games, for kernels."""
        with self._lock:
            self._require_reset()
            return self._states.copy()

    def new_generators(self) -> Ints:
        """A new generator for each game, split from those of `random_actions`."""
        with self._lock:
            self._require_reset()
            assert self._rngs is not None
            return split_each(self._rngs)

    def set_state(self, index: int, state: State) -> None:
        """Replace one game with a copy of `state`, including its dice."""
        with self._lock:
            self._require_reset()
            row = whole_number("index", index, 0, self.num_envs - 1)
            check_state(self.game, state)
            self._states[row : row + 1] = state.data

    def final_state(self, index: int) -> State:
        """Return the final state of the last game that ended at this index."""
        with self._lock:
            state = arrays.state_at(self.game, self._finals, index)
        if not state.is_over:
            raise InputError(f"no game has ended at index {index} since the last reset")
        return state

    def final_observation(self, index: int, player: int) -> NDArray[Any]:
        """Return what a player observed at the end of the last game that ended at this index."""
        return self.final_state(index).observe(player)

    def _require_reset(self) -> None:
        if self._rngs is None:
            raise InputError("call reset() first")


def check_state(game: Game[Any], state: object) -> None:
    """Refuse anything but an unfinished state of this game, wherever it started."""
    if not isinstance(state, State):
        raise InputError(f"expected a State, not {type(state).__name__}")
    if not state.game.has_rules_of(game):
        raise InputError(f"expected a state of {game!r}, not of {state.game!r}")
    if state.is_over:
        raise InputError("that game is over")
