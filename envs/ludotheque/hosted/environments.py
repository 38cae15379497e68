"""PettingZoo's and Gymnasium's environments as hosted games.

They say nothing of what they hide, so they are taken to hide something until the user says not.
"""

import copy
import inspect
import math
import random
import re
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ludotheque.hosted import trials
from ludotheque.hosted.drivers import Driver, Turn, driver_for, without_guards, without_mask
from ludotheque.hosted.positions import (
    LONGEST_LINE,
    TERMINATED,
    TRUNCATED,
    Grid,
    Host,
    Position,
    is_win_or_draw,
    line_of,
    numbers_of,
    seed_of,
    width_of,
)
from ludotheque.hosted.targets import Factory
from ludotheque.support.errors import InputError, RulesError
from ludotheque.support.options import whole_number

# PettingZoo's own board games hide nothing. Each is given with the most actions that it can take.
_BOARD_GAMES = {
    "classic/chess": None,
    "classic/connect_four": 42,
    "classic/go": None,
    "classic/tictactoe": 9,
}
_BRIEF_TRIAL = 40  # steps, which are enough for those
_USUAL_LINE = 4096
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_HIGHLIGHT = re.compile(rf"\x1b\[4\dm(?:{_COLOUR.pattern})*.")


def _parts(space: Any) -> list[Any]:
    """The spaces that are flattened one after another, without the action mask's."""
    if isinstance(space, spaces.Dict):
        return [leaf for part in without_mask(space).values() for leaf in _parts(part)]
    if isinstance(space, spaces.Tuple):
        return [leaf for part in space for leaf in _parts(part)]
    return [space]


def _flattener(space: Any) -> Callable[[Any], NDArray[Any]]:
    """As `gymnasium.spaces.flatten`, without the action mask, and with no change of dtype."""
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return np.ravel
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return lambda observation: np.asarray(spaces.flatten(space, observation))
    keyed = without_mask(space).items() if isinstance(space, spaces.Dict) else enumerate(space)
    parts = [(key, _flattener(part)) for key, part in keyed]

    def flatten(observation: Any) -> NDArray[Any]:
        entries = [flatten_part(observation[key]) for key, flatten_part in parts]
        return entries[0] if len(entries) == 1 else np.concatenate([[], *entries])

    return flatten


def _board_in(space: Any) -> Grid | None:
    """The first part of an observation that has three axes, or two that could be a grid."""
    first = 0
    for part in _parts(space):
        shape = part.shape if isinstance(part, spaces.Box | spaces.MultiBinary) else ()
        if len(shape) == 2 and min(shape) > 2:
            return Grid(1, shape[0], shape[1], first=first)
        if len(shape) == 3:
            one, two, three = shape
            if one == two or (two != three and three < one):
                return Grid(three, one, two, True, first)
            return Grid(one, two, three, first=first)
        first += spaces.flatdim(part)
    return None


class EnvironmentPosition(Position):
    """An environment in play. Agents who are done take their last turns without being asked."""

    def __init__(self, host: "EnvironmentHost", driver: Driver, seed: int) -> None:
        self._host, self.driver = host, driver
        self._returns = [0.0] * host.players
        self._last_observations: dict[int, NDArray[np.float32]] = {}
        self._was_truncated = False
        driver.reset(seed)
        self._find_mover()

    def _find_mover(self) -> None:
        host = self._host
        while (turn := self.driver.turn()) is not None:
            seat = host.seats[turn.agent]
            if not turn.is_done:
                self.mover, self._observation = seat, host.flatten(turn.observation, seat)[0]
                self._legal = host.legal_actions(turn, seat)
                return
            if seat in self._last_observations:
                raise RulesError(f"{host.name} keeps {turn.agent} after its step(None)")
            self._last_observations[seat] = host.flatten(turn.observation, seat)[0]
            self._was_truncated = not turn.terminated
            self._step(None)
        self.mover = TRUNCATED if self._was_truncated else TERMINATED

    def _step(self, action: Any) -> None:
        for agent, reward in self.driver.step(action).items():
            self._returns[self._host.seats[agent]] += reward

    def legal_actions(self) -> Sequence[int]:
        return self._legal

    def apply(self, number: int) -> None:
        self._step(self._host.own_action(number, self.mover))
        self._find_mover()

    def returns(self) -> Sequence[float]:
        return self._returns

    def observation(self, seat: int) -> NDArray[np.float32]:
        host = self._host
        if seat == self.mover:
            return self._observation
        if seat in self._last_observations:
            return self._last_observations[seat]
        if host.agents[seat] not in self.driver.env.agents:  # it left with no last turn
            return np.zeros(math.prod(host.observation_shape), np.float32)
        return host.flatten(self.driver.observe(host.agents[seat]), seat)[0]

    def copy(self) -> Self:
        duplicate = copy.copy(self)
        duplicate.driver, duplicate.is_shared = self.driver.copy(), False
        duplicate._returns = [*self._returns]
        duplicate._last_observations = dict(self._last_observations)
        return duplicate

    def native(self) -> Any:
        return self.driver.env

    def reseed(self, seed: int) -> None:
        for value in vars(self.driver.env.unwrapped).values():
            if isinstance(value, np.random.Generator):
                value.bit_generator.state = type(value.bit_generator)(seed).state
            elif isinstance(value, np.random.RandomState | random.Random):
                value.seed(seed)


class EnvironmentHost(Host):
    """The environments of a `factory`. The other arguments are the options of a hosted game."""

    draws_seed = True

    def __init__(
        self,
        name: str,
        factory: Factory,
        perfect_information: bool | None,
        has_payoffs: bool | None,
        max_actions: int | None,
    ) -> None:
        super().__init__(name)
        self._factory = factory
        self._renderers: dict[str, tuple[bytes, EnvironmentPosition]] = {}
        driver = self._new_driver()
        self._read_spaces(driver)
        kind = type(driver.env.unwrapped)
        # PettingZoo describes each of its games in the docstring of the module.
        documented = inspect.getmodule(kind) if kind.__module__.startswith("pettingzoo.") else kind
        self.description = documented.__doc__
        family = name.rpartition("_v")[0]
        if perfect_information and name.startswith("classic/") and family not in _BOARD_GAMES:
            raise InputError(f"{name} has hidden information, so perfect_information is false")
        self._hides_nothing = (
            family in _BOARD_GAMES if perfect_information is None else perfect_information
        )
        stated = getattr(getattr(driver.env, "spec", None), "max_episode_steps", None)
        most = max_actions or _BOARD_GAMES.get(family) or stated
        self.longest_line = (
            min(width_of(self.num_actions) * most, LONGEST_LINE) if most else _USUAL_LINE
        )
        self.limits_length = bool(max_actions) or not most
        self._try_out(has_payoffs, is_known=family in _BOARD_GAMES)

    def _new_driver(self, **more: Any) -> Driver:
        try:
            env = self._factory(**more)
        except (TypeError, ImportError) as error:
            raise InputError(f"cannot make {self.name}: {type(error).__name__}: {error}") from error
        try:
            return driver_for(env)
        except InputError as error:
            raise InputError(
                f"{self.name} is no subclass of ludotheque.Game, and makes no environment: {error}"
            ) from None

    def _read_spaces(self, driver: Driver) -> None:
        self.agents = list(driver.possible_agents)
        self.seats = {agent: seat for seat, agent in enumerate(self.agents)}
        self.players = len(self.agents)
        self._metadata = getattr(driver.env, "metadata", {})
        meanings: list[str] = getattr(driver.env.unwrapped, "get_action_meanings", list)()
        self._meanings = meanings if len(set(meanings)) == len(meanings) else []
        self._action_spaces = [driver.action_space(agent) for agent in self.agents]
        self._counts = [self._count_actions(space) for space in self._action_spaces]
        self.num_actions = max(self._counts)
        self.check_sizes()
        observed = [driver.observation_space(agent) for agent in self.agents]
        for part in (part for space in observed for part in _parts(space)):
            if not part.is_np_flattenable:
                raise InputError(f"{self.name} cannot be hosted: its {part} has no fixed size")
        self._flatteners = [*map(_flattener, observed)]
        self._sizes = [sum(map(spaces.flatdim, _parts(space))) for space in observed]
        self.observation_shape = (max(self._sizes),)
        if len(set(self._sizes)) == 1:
            part, *others = _parts(observed[0]) or [None]
            if not others and isinstance(part, spaces.Box | spaces.MultiBinary) and part.shape:
                self.observation_shape = part.shape
            if board := _board_in(observed[0]):
                self.plane_layout = board.layout(self.num_actions)

    def _count_actions(self, space: Any) -> int:
        if isinstance(space, spaces.Discrete):
            return int(space.n)
        if isinstance(space, spaces.MultiDiscrete):
            return math.prod(space.nvec.ravel().tolist())
        kind = "continuous" if isinstance(space, spaces.Box) else "not Discrete or MultiDiscrete"
        raise InputError(f"{self.name} cannot be hosted: its actions are {kind} ({space})")

    def _try_out(self, has_payoffs: bool | None, is_known: bool) -> None:
        games = trials.random_games(self, _BRIEF_TRIAL if is_known else trials.MOST_STEPS)
        trials.require_replay(self, games)
        if (
            self._hides_nothing
            and not is_known
            and (sign := trials.sign_of_hidden_information(self, games))
        ):
            raise InputError(
                f"perfect_information=true is false of {self.name}: {sign}. Leave it out; PPO, "
                "matches, tournaments and learnt attacks do not need it"
            )
        self.can_copy = self._hides_nothing and trials.copies_are_true(self, games)
        self.shortest_game = min(len(game.numbers) for game in games)
        self.draws_seed = not (self._hides_nothing and (is_known or trials.has_one_start(self)))
        returns = [game.returns for game in games]
        if has_payoffs is None:
            pays_early = any(game.paid_early for game in games)
            has_payoffs = not is_known and (
                pays_early or not np.any(returns) or not all(map(is_win_or_draw, returns))
            )
        self.why_no_copies = (
            "its start is drawn at random, and the possible starts cannot be listed"
            if self._hides_nothing
            else "a copy of it may hold hidden information or future chance. If it has neither, "
            "say so with the option perfect_information=true"
        )
        sums = np.sum(returns, axis=1) / (np.abs(returns).max() or 1)
        self.state_type(
            returns,
            has_payoffs,
            (-math.inf, math.inf),
            has_chance=not self._hides_nothing,
            has_secrets=not self._hides_nothing,
            is_zero_sum=self.players > 1 and bool(np.allclose(sums, 0)),
            can_search=self._hides_nothing,
            can_enumerate=not self.draws_seed,
        )

    def start(self, seed: int, spare: Any = None) -> EnvironmentPosition:
        driver = spare.driver if spare else driver_for(without_guards(self._new_driver().env))
        return EnvironmentPosition(self, driver, seed)

    def native(self, line: bytes) -> Any:
        start = EnvironmentPosition(self, self._new_driver(), seed_of(line))
        return self.replay(start, numbers_of(line)).native()

    def flatten(self, observation: Any, player: Any) -> tuple[NDArray[np.float32], int]:
        is_name = isinstance(player, str) and player in self.seats
        seat = (
            self.seats[player] if is_name else whole_number("player", player, 0, self.players - 1)
        )
        entries, size = self._flatteners[seat](observation), self._sizes[seat]
        if len(entries) != size:
            raise RulesError(
                f"an observation of {self.name} has {len(entries)} entries, and its space {size}"
            )
        row = np.zeros(math.prod(self.observation_shape), np.float32)
        row[:size] = entries
        return row, seat

    def legal_actions(self, turn: Turn, seat: int) -> Sequence[int]:
        """The actions that a turn's mask allows, counted from 0. Without a mask, all are legal."""
        if turn.mask is None:
            return range(self._counts[seat])
        if np.shape(turn.mask) != (self._counts[seat],):
            raise RulesError(
                f"{self.name} has {self._counts[seat]} actions, and a mask of {np.shape(turn.mask)}"
            )
        legal: list[int] = np.asarray(turn.mask).nonzero()[0].tolist()
        return legal

    def own_action(self, action: int, seat: int) -> Any:
        """What the environment's `step` takes for an action."""
        space = self._action_spaces[seat]
        if isinstance(space, spaces.Discrete):
            return action + int(space.start)
        digits = np.unravel_index(action, space.nvec.ravel())
        return (np.reshape(digits, space.shape) + space.start).astype(space.dtype)

    def action_name(self, line: bytes, action: int) -> str:
        return str(self._meanings[action] if action < len(self._meanings) else action)

    def text(self, line: bytes, viewer: int | None) -> str | None:
        text = self._render(line, "ansi")
        if not isinstance(text, str):
            return None
        # The toy text games show where the player stands by a cell's background colour alone.
        return _COLOUR.sub("", _HIGHLIGHT.sub("@", text)).rstrip()

    def picture(self, line: bytes) -> NDArray[np.uint8] | None:
        picture = self._render(line, "rgb_array")
        return None if picture is None else np.array(picture, np.uint8)

    def _render(self, line: bytes, mode: str) -> Any:
        """A render shows every hand, so it is used only where no other player hides anything."""
        if mode not in self._metadata.get("render_modes", ()) or (
            self.players > 1 and not self._hides_nothing
        ):
            return None
        shown, position = self._renderers.pop(mode, (b"", None))
        if position is None or not line.startswith(shown):
            driver = position.driver if position else self._new_driver(render_mode=mode)
            shown, position = (
                line_of(seed_of(line)),
                EnvironmentPosition(self, driver, seed_of(line)),
            )
        self.replay(position, numbers_of(line, len(shown)))
        self._renderers[mode] = line, position
        return position.native().render()
