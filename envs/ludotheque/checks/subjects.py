"""An environment to check: how to make it, here or in another process, and how to write that."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv
from pettingzoo import AECEnv, ParallelEnv

from ludotheque.checks.drivers import Driver
from ludotheque.checks.gymnasium_drivers import GymDriver, VectorDriver
from ludotheque.checks.pettingzoo_drivers import AecDriver, ParallelDriver
from ludotheque.core.game import Game
from ludotheque.support.errors import InputError

DRIVERS: dict[type, type[Driver]] = {
    AECEnv: AecDriver,
    ParallelEnv: ParallelDriver,
    gymnasium.Env: GymDriver,
    VectorEnv: VectorDriver,
}


def label(name: str, options: Mapping[str, Any]) -> str:
    """What a report calls the environment of this `name`, with these `options`."""
    return " ".join([name, *(f"{key}={value}" for key, value in options.items())])


def call_code(function: str, positional: Sequence[Any], named: Mapping[str, Any]) -> str:
    """Python for a call of a `function`."""
    arguments = [*map(repr, positional), *(f"{key}={value!r}" for key, value in named.items())]
    return f"{function}({', '.join(arguments)})"


@dataclass(frozen=True)
class Subject:
    """An environment, which reports call by its `name`, and which `factory(**arguments)` makes.

    A reproduction makes it with the `imports`, and a call of the `function` that has the
    `positional` arguments as well. `game` is given if it plays a `Game` through our own adapters.
    """

    name: str
    factory: Callable[..., Any]
    arguments: Mapping[str, Any]
    imports: str
    function: str
    positional: Sequence[Any] = ()
    game: Game[Any] | None = None

    def new_driver(self, **more: Any) -> Driver:
        """Make the environment with `more` arguments, and give its driver."""
        env = self.factory(**{**self.arguments, **more})
        for interface, kind in DRIVERS.items():
            if isinstance(env, interface):
                return kind(env)
        raise InputError(
            "expected a PettingZoo AECEnv or ParallelEnv, or a Gymnasium Env or VectorEnv, "
            f"not {type(env).__name__}"
        )

    def code(self, **more: Any) -> str:
        """Python that makes the environment with `more` arguments."""
        return call_code(self.function, self.positional, {**self.arguments, **more})

    @property
    def takes_render_mode(self) -> bool:
        """Whether the factory can be given a `render_mode`."""
        try:
            inspect.signature(self.factory).bind_partial(render_mode=None)
        except (TypeError, ValueError):
            return False
        return True
