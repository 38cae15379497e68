"""The environments to check: which ones a target means, and the drivers that examine them."""

import contextlib
import copy
import inspect
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.wrappers import BaseWrapper, TerminateIllegalWrapper

from ludotheque.adapters.aec import BoardGameEnv
from ludotheque.adapters.gym import SeatEnv
from ludotheque.adapters.vector import SeatVectorEnv
from ludotheque.checks.processes import require_time
from ludotheque.core.game import Game
from ludotheque.games import GAMES, game_class, importable_name, load_installed, make_game
from ludotheque.hosted.drivers import (
    LEARNER,
    MASK_KEY,
    AecDriver,
    Driver,
    GymDriver,
    ParallelDriver,
    Turn,
    allowed_actions,
    masks_in,
)
from ludotheque.hosted.game import HostedGame
from ludotheque.hosted.targets import (
    Factory,
    factories_for,
)
from ludotheque.jit.fields import MAX_PLAYERS
from ludotheque.support.errors import InputError
from ludotheque.support.options import CommandLineText, Option
from ludotheque.support.yaml_files import parse_yaml

_VARIED_OPTIONS = ("players", "rules")


class CheckedDriver(Driver):
    """What the checks need of a driver, besides playing. It stops playing at its `deadline`."""

    # For reproductions: the Python that resets, that steps, and that gives what was last said.
    reset_code: ClassVar[str] = "result = env.reset(seed={seed})"
    step_code: ClassVar[str] = "result = env.step(action)"
    view_code: ClassVar[str] = "result"

    deadline = math.inf
    sent: list[Any] | None = None  # if it is a list, it collects the arguments of `step`

    def send(self, action: Any) -> Any:
        require_time(self.deadline)
        if self.sent is not None:
            self.sent.append(action)
        return self.env.step(copy.deepcopy(action))  # the environment is free to change a copy

    def play_line(self, seed: int, actions: Sequence[Any]) -> None:
        """Reset and play `actions`, with the very calls that recorded them."""
        require_time(self.deadline)
        self.reset(seed)
        for action in actions:
            self.turn()
            self.step(action)

    @abstractmethod
    def reports_forfeit(self) -> bool:
        """Whether the environment says that the last action was illegal."""

    def done_agents(self) -> set[Any]:
        """The agents whose game is over, and who have yet to leave."""
        return set(self.possible_agents)

    def returns_by_the_rules(self) -> dict[Any, float] | None:
        """What each agent has earned, if the game is ours and no wrapper can have changed it."""
        return None

    def bystanders(self) -> list[Any]:
        """The agents who are not to act, where the interface can be asked what they see."""
        return []

    def other_actions(self) -> list[Any]:
        """Actions for the agents who must act after this one before the environment steps."""
        return []

    def is_allowed(self, sent: Any) -> bool:
        """Whether the masks allow this argument of the environment's `step`."""
        turn = self.turn()
        if turn is None or turn.is_done:
            return True
        allowed = allowed_actions(turn, self.action_space(turn.agent))
        return allowed is None or sent in allowed

    def play_sent(self, sent: Any) -> None:
        """Play an argument of the environment's `step`."""
        self.step(sent)


class CheckedAec(CheckedDriver, AecDriver):
    """Examines an `AECEnv`."""

    reset_code = "env.reset(seed={seed})"
    step_code = "env.last()\nenv.step(action)"
    view_code = "env.agents and (env.agent_selection, env.last())"

    def reports_forfeit(self) -> bool:
        layer = self.env
        while isinstance(layer, BaseWrapper):
            if isinstance(layer, TerminateIllegalWrapper) and layer._terminated:
                return True
            layer = layer.env
        return any(info.get("forfeit") for info in self.env.infos.values())

    def done_agents(self) -> set[Any]:
        endings = self.env.terminations, self.env.truncations
        return {agent for flags in endings for agent in flags if flags[agent]}

    def returns_by_the_rules(self) -> dict[Any, float] | None:
        if not isinstance(self.env, BoardGameEnv):
            return None
        return dict(zip(self.env.possible_agents, self.env.game_state.returns(), strict=True))

    def bystanders(self) -> list[Any]:
        return [agent for agent in self.env.agents if agent != self.env.agent_selection]


class CheckedParallel(CheckedDriver, ParallelDriver):
    """Examines a `ParallelEnv`."""

    def reports_forfeit(self) -> bool:
        return any(isinstance(info, dict) and info.get("forfeit") for info in self.infos.values())

    def done_agents(self) -> set[Any]:
        return {turn.agent for turn in self.queue if turn.is_done}

    def _allowed_in(self, turn: Turn) -> list[int] | None:
        return allowed_actions(turn, self.action_space(turn.agent))

    def other_actions(self) -> list[Any]:
        return [
            (self._allowed_in(turn) or [self.action_space(turn.agent).sample()])[0]
            for turn in self.queue[1:]
        ]

    def is_allowed(self, sent: Any) -> bool:
        allowed = {turn.agent: self._allowed_in(turn) for turn in self.queue}
        return all(each in (allowed.get(agent) or [each]) for agent, each in sent.items())

    def play_sent(self, sent: Any) -> None:
        self.step_together(sent)


class CheckedGym(CheckedDriver, GymDriver):
    """Examines a `gymnasium.Env`."""

    def reports_forfeit(self) -> bool:
        return bool(self.info.get("forfeit"))

    def returns_by_the_rules(self) -> dict[Any, float] | None:
        env = self.env
        while isinstance(env, OrderEnforcing | PassiveEnvChecker):  # those of gymnasium.make
            env = env.env
        if not isinstance(env, SeatEnv):
            return None
        return {LEARNER: env.game_state.returns()[self.info["seat"]]}


class CheckedVector(CheckedGym):
    """Follows the first game of a `VectorEnv`. The others play their lowest legal action."""

    interface = "vector"

    def reset(self, seed: int | None) -> None:
        observations, infos = self.env.reset(seed=seed)
        self._has_mask_method = hasattr(self.env, "action_masks")
        zeros = np.zeros(self.env.num_envs)
        self._note_first(observations, zeros, zeros, zeros, infos)

    def step(self, action: Any) -> dict[Any, float]:
        if action is not None:
            return {LEARNER: self._step_all(action)}
        # The step that restarts the game must not pay for it again.
        mode = self.env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        paid = self._step_all(self._spare_action(0)) if mode == AutoresetMode.NEXT_STEP else 0.0
        self._has_left = True
        return {LEARNER: paid}

    def _spare_action(self, index: int) -> Any:
        space = self.env.single_action_space
        if self._all_masks is None or not isinstance(space, spaces.Discrete):
            space.seed(index)
            return space.sample()
        return space.start + np.argmax(self._all_masks[index])

    def _step_all(self, action: Any) -> float:
        space, count = self.env.single_action_space, self.env.num_envs
        actions = [action, *map(self._spare_action, range(1, count))]
        batch: Any = create_empty_array(space, count)
        self._note_first(*self.send(concatenate(space, actions, batch)))
        return self._turn.reward

    def _note_first(
        self, observations: Any, rewards: Any, terminated: Any, truncated: Any, infos: Any
    ) -> None:
        self._all_masks = next(iter(masks_in(observations, infos).values()), None)
        observation = next(iterate(self.env.observation_space, observations))
        info = {key: infos[key][0] for key in (MASK_KEY, "forfeit", "seat") if key in infos}
        self._note(observation, rewards[0], terminated[0], truncated[0], info)

    def _requested_mask(self) -> Any:
        return self.env.action_masks()[0]

    def observation_space(self, agent: Any) -> Any:
        return self.env.single_observation_space

    def action_space(self, agent: Any) -> Any:
        return self.env.single_action_space

    def returns_by_the_rules(self) -> dict[Any, float] | None:
        if not isinstance(self.env, SeatVectorEnv):
            return None
        return {LEARNER: self.env._games.state(0).returns()[self.info["seat"]]}


_DRIVERS: dict[type, type[CheckedDriver]] = {
    AECEnv: CheckedAec,
    ParallelEnv: CheckedParallel,
    gymnasium.Env: CheckedGym,
    VectorEnv: CheckedVector,
}


@dataclass(frozen=True)
class Subject:
    """An environment to check. `game` is given if it plays a `Game` through our own adapters."""

    factory: Factory
    game: Game[Any] | None = None

    @property
    def name(self) -> str:
        """What the report calls it."""
        settings = (f"{key}={value}" for key, value in self.factory.arguments.items())
        return " ".join([self.factory.title, *settings])

    def new_driver(self, deadline: float = math.inf, /, **more: Any) -> CheckedDriver:
        """Make the environment with `more` arguments, and return its driver."""
        require_time(deadline)
        env = self.factory(**more)
        for interface, kind in _DRIVERS.items():
            if isinstance(env, interface):
                driver = kind(env)
                driver.deadline = deadline
                return driver
        raise InputError(
            "expected a PettingZoo AECEnv or ParallelEnv, or a Gymnasium Env or VectorEnv, "
            f"not {type(env).__name__}"
        )

    def code(self, **more: Any) -> str:
        """Python that makes the environment with `more` arguments."""
        factory = self.factory
        return call_code(factory.function, factory.positional, {**factory.arguments, **more})

    @property
    def takes_render_mode(self) -> bool:
        """Whether the factory can be given a `render_mode`."""
        try:
            inspect.signature(self.factory.make).bind_partial(render_mode=None)
        except (TypeError, ValueError):
            return False
        return True


def call_code(function: str, positional: Sequence[Any], named: Mapping[str, Any]) -> str:
    """Python for a call of a `function`."""
    arguments = [*map(repr, positional), *(f"{key}={value!r}" for key, value in named.items())]
    return f"{function}({', '.join(arguments)})"


def _aec_env(kind: Any, render_mode: str | None = None, **options: Any) -> Any:
    return BoardGameEnv(kind, render_mode, **options)


def _seat_env(kind: type[Game[Any]], **settings: Any) -> Any:
    return gymnasium.make(game_class(kind).env_id(), **settings).unwrapped


def _vector_env(kind: type[Game[Any]], **settings: Any) -> Any:
    return gymnasium.make_vec(game_class(kind).env_id(), num_envs=2, **settings)


def _every_value(name: str, option: Option) -> list[Any]:
    """The presets that an option lists, or the player counts that it accepts."""
    values = []
    for candidate in (*option.choices, *range(1, MAX_PLAYERS + 1)):
        with contextlib.suppress(InputError):
            values.append(option.check(name, candidate))
    return list(dict.fromkeys(values))


def _variant_subjects(kind: type[Game[Any]], options: Mapping[str, Any]) -> Iterator[Subject]:
    """One variant of a game, behind each of our interfaces."""
    game, found_as, env_id = kind(**options), importable_name(kind), kind.env_id()
    title = f"{kind.name}-v{kind.version}" if kind.version else kind.name
    imports = (
        f"import gymnasium\nimport ludotheque\n\nludotheque.game({found_as!r})  # registers it"
    )
    makers: list[tuple[Callable[..., Any], str, list[Any]]] = [
        (_aec_env, "ludotheque.env", [found_as]),
        (_seat_env, "gymnasium.make", [env_id]),
        (_vector_env, "gymnasium.make_vec", [env_id, 2]),
    ]
    for make, function, positional in makers[1:] if kind.solo else makers:
        factory = Factory(partial(make, kind), options, None, title, imports, function, positional)
        yield Subject(factory, game)


def _game_subjects(kind: type[Game[Any]], options: Mapping[str, Any]) -> Iterator[Subject]:
    varied = {
        name: _every_value(name, option)
        for name, option in kind.known_options().items()
        if name in _VARIED_OPTIONS and name not in options
    }
    for values in product(*varied.values()):
        yield from _variant_subjects(kind, {**dict(zip(varied, values, strict=True)), **options})


def _openspiel_subject(game: Game[Any]) -> Subject:
    """OpenSpiel has no environment of its own, so its game is put behind ours."""
    make = partial(SeatEnv if game.solo else _aec_env, game.name)
    code = "import ludotheque", "ludotheque.env", [game.name]
    return Subject(Factory(make, game.changed_options(), game.name, game.name, *code))


def _subjects_of(target: Any, options: Mapping[str, Any]) -> Iterable[Subject]:
    kind = game_class(target)
    own = target.changed_options() if isinstance(target, Game) else None
    if not issubclass(kind, HostedGame):
        if own is None:
            return _game_subjects(kind, options)
        return _variant_subjects(kind, {**own, **options})
    if not kind.source.factory:
        return [_openspiel_subject(make_game(target, **options))]
    arguments = {
        name: parse_yaml(value, f"--option {name}") if isinstance(value, CommandLineText) else value
        for name, value in options.items()
    }
    if own is None:
        return map(Subject, factories_for(target, arguments))
    theirs = {name: own[name] for name in own if name not in kind.known_options()}
    return [Subject(replace(kind.source.factory, arguments=theirs | arguments))]


def subjects_for(targets: Sequence[object], options: Mapping[str, Any]) -> list[Subject]:
    """Each compiled game in every variant and interface, and each other environment as it is.

    With no `targets`, it is every game.
    """
    if not targets:
        load_installed()
    return [each for target in targets or list(GAMES) for each in _subjects_of(target, options)]
