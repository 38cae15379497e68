"""OpenSpiel's games as hosted games. The facts about each come from its `GameType`."""

import contextlib
import importlib
import math
import os
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pyspiel
from numpy.typing import NDArray
from open_spiel.python.observation import INFO_STATE_OBS_TYPE, make_observation

from ludotheque.hosted.positions import (
    CHANCE,
    LONGEST_LINE,
    TERMINATED,
    Grid,
    Host,
    Position,
    is_win_or_draw,
    line_of,
    numbers_of,
    width_of,
)
from ludotheque.hosted.trials import random_games, require_replay
from ludotheque.support.errors import InputError, shorten, unknown
from ludotheque.support.options import Option, flag, integer, number, whole_number

_Type = pyspiel.GameType
_SIMULTANEOUS, _TERMINAL = int(pyspiel.PlayerId.SIMULTANEOUS), int(pyspiel.PlayerId.TERMINAL)
_RESAMPLED_GAMES = 8


def game_type(short_name: str) -> Any:
    """OpenSpiel's `GameType` of this name."""
    if short_name.startswith("python_"):
        importlib.import_module("open_spiel.python.games")
    known = {each.short_name: each for each in pyspiel.registered_games()}
    if short_name not in known:
        raise unknown("OpenSpiel game", short_name, known)
    return known[short_name]


def parameter_options(short_name: str) -> dict[str, Option]:
    """A game's parameters as options. One that is None is left to OpenSpiel."""

    def unchanged(name: str, value: Any) -> Any:
        return str(value) if isinstance(value, str) else value

    options, meaning = {}, "a parameter of the OpenSpiel game"
    for name, default in game_type(short_name).parameter_specification.items():
        if isinstance(default, bool):
            options[name] = flag(None, meaning)
        elif isinstance(default, int):
            options[name] = integer(None, -(2**31), 2**31 - 1, meaning)
        elif isinstance(default, float):
            options[name] = number(None, -math.inf, math.inf, meaning)
        else:
            options[name] = Option(None, "text", meaning, unchanged)
    return options


def name_and_parameters(game: Any) -> tuple[str, dict[str, Any]]:
    """The short name of a `pyspiel.Game`, and those of its parameters that change it."""
    short_name, given = game.get_type().short_name, game.get_parameters()
    usual = {}
    with contextlib.suppress(pyspiel.SpielError), _quietly():  # some have no defaults
        usual = pyspiel.load_game(short_name).get_parameters()
    changed = {name: value for name, value in given.items() if usual.get(name) != value}
    # A default may depend on another parameter, as Hex's rows do on its size.
    if usual and pyspiel.load_game(short_name, changed).get_parameters() != given:
        changed = given
    return short_name, changed


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """OpenSpiel prints each error from C++ before it raises it."""
    kept, null = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(null, 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        os.close(null)


class OpenSpielPosition(Position):
    """A `pyspiel.State`. Simultaneous choices are made in turn, and wait in `chosen`, unseen."""

    def __init__(self, host: "OpenSpielHost", state: Any) -> None:
        self._host, self._state = host, state
        self.chosen: tuple[int, ...] = ()
        self._find_mover()

    def _find_mover(self) -> None:
        self._names: dict[int, str] | None = None
        self.mover = self._state.current_player()
        self._is_simultaneous = self.mover == _SIMULTANEOUS
        if self._is_simultaneous:
            self._find_chooser()
        elif self.mover < 0:
            self.mover = TERMINATED if self.mover == _TERMINAL else CHANCE

    def _find_chooser(self) -> None:
        for seat in range(len(self.chosen), self._host.players):
            if self._state.legal_actions(seat):
                self.mover = seat
                return
            self.chosen += (pyspiel.INVALID_ACTION,)
        self._state.apply_actions(list(self.chosen))
        self.chosen = ()
        self._find_mover()

    def legal_actions(self) -> Sequence[int]:
        actions: list[int] = self._state.legal_actions(self.mover)
        return actions

    def chance_outcomes(self) -> Sequence[tuple[int, float]]:
        outcomes: list[tuple[int, float]] = self._state.chance_outcomes()
        return outcomes

    def apply(self, number: int) -> None:
        if self._is_simultaneous:
            self.chosen += (number,)
        else:
            self._state.apply_action(number)
        self._find_mover()

    def returns(self) -> Sequence[float]:
        returns: list[float] = self._state.returns()
        return returns

    def observation(self, seat: int) -> NDArray[np.float32]:
        self._host.observer.set_from(self._state, seat)
        tensor: NDArray[np.float32] = self._host.observer.tensor
        return tensor

    def copy(self) -> Self:
        duplicate = object.__new__(type(self))  # in a fifth of the time of `copy.copy`
        vars(duplicate).update(vars(self))
        duplicate._state, duplicate.is_shared = self._state.clone(), False
        return duplicate

    def native(self) -> Any:
        return self._state

    def action_names(self) -> dict[int, str]:
        """A record separates moves by semicolons, and needs each name to mean one action."""
        if self._names is None:
            names = {
                action: " ".join(self._state.action_to_string(self.mover, action).split())
                for action in self.legal_actions()
            }
            uses = Counter(names.values())
            self._names = {
                action: (
                    name if name and uses[name] == 1 else f"{name} #{action}".lstrip()
                ).replace(";", ",")
                for action, name in names.items()
            }
        return self._names

    def text(self, viewer: int | None) -> str | None:
        kind = self._host.game.get_type()
        if kind.information == _Type.Information.PERFECT_INFORMATION:
            return str(self._state).rstrip()
        if viewer is not None and kind.provides_information_state_string:
            return str(self._state.information_state_string(viewer)).rstrip()
        if viewer is not None and kind.provides_observation_string:
            return str(self._state.observation_string(viewer)).rstrip()
        return None


class OpenSpielHost(Host):
    """An OpenSpiel game with these `parameters`."""

    can_copy = True

    def __init__(self, name: str, parameters: Mapping[str, Any], has_payoffs: bool | None) -> None:
        super().__init__(name)
        try:
            with _quietly():
                self.game = game = pyspiel.load_game(name.partition(":")[2], dict(parameters))
        except (pyspiel.SpielError, IndexError, TypeError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"cannot load {name} with {shorten(parameters)}: {cause}") from None
        kind = game.get_type()
        self._refuse_unusable(kind)
        self.players, self.num_actions = game.num_players(), game.num_distinct_actions()
        self.check_sizes()
        self._hides_state = kind.information == _Type.Information.IMPERFECT_INFORMATION
        self._choose_observer(kind)
        widest = width_of(max(self.num_actions, game.max_chance_outcomes()))
        self.longest_line = min(widest * self._most_steps(kind) + 1, LONGEST_LINE)
        self._state_type(kind, has_payoffs)

    def _refuse_unusable(self, kind: Any) -> None:
        if kind.dynamics == _Type.Dynamics.MEAN_FIELD:
            cause = "it is a mean-field game, whose player meets a crowd"
        elif kind.chance_mode == _Type.ChanceMode.SAMPLED_STOCHASTIC:
            cause = "it keeps its own generator of chance, so it does not replay from a seed"
        elif not (kind.provides_observation_tensor or kind.provides_information_state_tensor):
            cause = "it gives neither an observation tensor nor an information state tensor"
        else:
            return
        raise InputError(f"{self.name} cannot be hosted: {cause}")

    def _choose_observer(self, kind: Any) -> None:
        """With hidden information, the information state is the tensor with perfect recall."""
        recalls = kind.provides_information_state_tensor and (
            self._hides_state or not kind.provides_observation_tensor
        )
        game = self.game
        self.observer = make_observation(game, INFO_STATE_OBS_TYPE if recalls else None)
        shape = game.information_state_tensor_shape if recalls else game.observation_tensor_shape
        self.observation_shape = tuple(shape())
        if len(self.observation_shape) == 3:
            board = Grid(*self.observation_shape)
            per_cell, left = divmod(self.num_actions, board.height * board.width)
            self.plane_layout = board.layout(self.num_actions, 1 if left else per_cell)

    def _most_steps(self, kind: Any) -> int:
        turns: int = self.game.max_game_length()
        if kind.dynamics == _Type.Dynamics.SIMULTANEOUS:
            turns *= self.players
        if kind.chance_mode == _Type.ChanceMode.DETERMINISTIC:
            return turns
        return turns + max(int(self.game.max_history_length()) - turns, 2 * turns, 256)

    def _state_type(self, kind: Any, has_payoffs: bool | None) -> None:
        games = random_games(self)
        require_replay(self, games[:2])
        self.shortest_game = min(len(each.numbers) for each in games)
        self.pays_during_play = kind.reward_model == _Type.RewardModel.REWARDS or any(
            each.paid_early for each in games
        )
        returns = [each.returns for each in games]
        bounds = self.game.min_utility(), self.game.max_utility()
        is_zero_sum = kind.utility == _Type.Utility.ZERO_SUM
        if has_payoffs is None:
            is_won_or_lost = is_zero_sum and bounds[1] == 1 and not self.pays_during_play
            has_payoffs = not (is_won_or_lost and all(map(is_win_or_draw, returns)))
        if np.min(returns) < bounds[0] or np.max(returns) > bounds[1]:
            bounds = -math.inf, math.inf
        is_simultaneous = kind.dynamics == _Type.Dynamics.SIMULTANEOUS and self.players > 1
        can_search = not self._hides_state or (
            not is_simultaneous
            and all(self._resamples(each.numbers) for each in games[:_RESAMPLED_GAMES])
        )
        self.why_no_copies = (
            "a copy would show its hidden information, which OpenSpiel cannot draw again in this "
            "game. PPO, matches, tournaments and the exact and learnt attacks need no copies"
        )
        self.state_type(
            returns,
            has_payoffs,
            bounds,
            has_chance=kind.chance_mode != _Type.ChanceMode.DETERMINISTIC,
            has_secrets=self._hides_state or is_simultaneous,
            is_zero_sum=is_zero_sum,
            can_search=can_search,
        )

    def _resamples(self, numbers: Sequence[int]) -> bool:
        """Whether resampling works along a game: a sample's history must replay to that sample."""
        position, every = self.start(0), max(len(numbers) // 8, 1)
        try:
            with _quietly():
                for index, played in enumerate(numbers):
                    if position.mover >= 0 and index % every == 0:
                        seat, state = position.mover, position.native()
                        sample, again = (_sample(state, seat, index) for _ in range(2))
                        other = self.replay(self.start(0), sample.history())
                        seen = position.observation(seat).tobytes(), position.legal_actions()
                        if not (
                            str(other.native()) == str(sample) == str(again)
                            and other.mover == seat
                            and (other.observation(seat).tobytes(), other.legal_actions()) == seen
                        ):
                            return False
                    position.apply(played)
        except (RuntimeError, InputError):
            return False
        return True

    def start(self, seed: int, spare: Any = None) -> Position:
        return OpenSpielPosition(self, self.game.new_initial_state())

    def flatten(self, observation: Any, player: Any) -> tuple[NDArray[np.float32], int]:
        seat = whole_number("player", player, 0, self.players - 1)
        return np.asarray(observation, np.float32).ravel(), seat

    def resampled(self, line: bytes, seat: int, seed: int) -> bytes:
        position: Any = self.position(line)
        if position.mover < 0:
            return line
        if self._hides_state:
            return line_of(0, _sample(position.native(), seat, seed).history())
        choosers = [each for each, it in enumerate(position.chosen) if it != pyspiel.INVALID_ACTION]
        numbers, rng = numbers_of(line), random.Random(seed)
        for index, chooser in enumerate(choosers, len(numbers) - len(choosers)):
            if chooser != seat:
                numbers[index] = rng.choice(position.native().legal_actions(chooser))
        return line_of(0, numbers)


def _sample(state: Any, seat: int, seed: int) -> Any:
    return state.resample_from_infostate(seat, pyspiel.UniformProbabilitySampler(seed, 0.0, 1.0))
