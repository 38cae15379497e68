"""One game as arrays, with a row for each action."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.adapters.datasets.episodes import Episode
from ludotheque.core.state import State


class _Row(NamedTuple):
    index_in_game: int  # of its action
    seat: int
    observation: NDArray[np.int8]
    mask: NDArray[np.int8]
    earned: float  # by its seat, before the action


def _chosen_actions(episode: Episode, state: State, skip_forced: bool) -> Iterator[_Row]:
    """Play `episode` to its end on `state`."""
    opening_left = episode.opening_moves
    for index, action in enumerate(episode.actions):
        seat, mask = state.current_player, state.action_mask()
        if not opening_left and not (skip_forced and np.count_nonzero(mask) == 1):
            yield _Row(index, seat, state.observe(), mask, state.returns()[seat])
        state.apply(action)
        if opening_left and not state.mid_move:
            opening_left -= 1


def arrays_of(episode: Episode, skip_forced: bool, has_weights: bool) -> dict[str, NDArray[Any]]:
    """The arrays of `episode` by name, or none if no action of it was chosen.

    A row's reward is all that its seat earned until that seat's next row. So nothing is lost with
    `skip_forced`, which leaves out the actions that were the only legal one.
    """
    game, state = episode.game, episode.game.initial_state(episode.seed)
    if not (rows := list(_chosen_actions(episode, state, skip_forced))):
        return {}
    indices, seats, observations, masks, earned = map(np.array, zip(*rows, strict=True))
    returns = np.add(state.returns(), episode.declared_rewards or 0)
    rewards, is_last = np.zeros(len(rows)), np.zeros(len(rows), np.bool_)
    for seat in range(game.players):
        own = np.flatnonzero(seats == seat)
        rewards[own] = np.diff(earned[own], append=returns[seat])
        is_last[own[-1:]] = True
    has_ended = episode.declared_rewards is not None or (state.is_over and not state.is_truncated)
    columns = {
        "observation": observations,
        "action_mask": masks.astype(np.bool_),
        "action": np.take(episode.actions, indices).astype(np.int64),
        "seat": seats.astype(np.int8),
        "reward": rewards.astype(np.float32),
        "return_to_go": (returns[seats] - earned).astype(np.float32),
        "terminated": is_last & has_ended,
        "truncated": is_last & (not has_ended),
        "final_observation": np.array([[state.observe(seat) for seat in range(game.players)]]),
        "final_return": np.array([returns], np.float32),
    }
    if has_weights:
        columns["search_weights"] = weights = np.zeros(masks.shape, np.float32)
        for row, index in enumerate(indices):
            weights[row, columns["action_mask"][row]] = episode.weights.get(index, 0)
    return columns
