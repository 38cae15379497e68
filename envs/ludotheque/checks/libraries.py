"""The checks that PettingZoo, Gymnasium and Stable-Baselines3 ship."""

import functools
import importlib
import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from gymnasium.error import DependencyNotInstalled
from gymnasium.utils.env_checker import check_env
from pettingzoo import AECEnv
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

from ludotheque.checks.episodes import allowed_actions
from ludotheque.checks.trial import Trial
from ludotheque.checks.verdicts import Failed, Skipped, describe
from ludotheque.support.errors import import_extra
from ludotheque.support.importing import import_callable

MISSING_LIBRARY = (ImportError, DependencyNotInstalled)
RESET = "reset"  # among the actions: a reset with no seed

EXPECTED_WARNINGS = (
    # An agent whose game is over has no legal action, and api_test looks at its mask all the same.
    # has_action checks the masks of live agents.
    "Action mask numpy array is all zeros",
    # A dict of observation and mask is PettingZoo's own convention, but its older releases
    # excuse only their own games, by name.
    "Observation is not a NumPy array",
    "Observation space for each agent probably should be",
    # A user's wrappers are part of what is being checked.
    ".*is different from the unwrapped version",
)


class _Spy:
    """Makes environments for a library, and notes what it last did with one."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self.history: list[Any] = []  # a seed, then the actions since
        self.is_stepping = False

    def make(self, **arguments: Any) -> Any:
        env, seed = self._trial.make(**arguments), self._trial.effort.seed
        # Libraries reset and sample without a seed; these make their failures repeat.
        if isinstance(env, AECEnv):
            for agent in getattr(env, "possible_agents", ()):
                env.action_space(agent).seed(seed)
        else:
            env.action_space.seed(seed)
        self._watch(env)
        env.reset(seed=seed)
        return env

    def _watch(self, env: Any) -> None:
        history: list[Any] = []
        reset, step = env.reset, env.step

        @functools.wraps(reset)
        def watched_reset(*arguments: Any, **named: Any) -> Any:
            seed = arguments[0] if arguments else named.get("seed")
            history[:] = [*history, RESET] if seed is None else [seed]
            self.history = history
            return reset(*arguments, **named)

        @functools.wraps(step)
        def watched_step(action: Any) -> Any:
            history.append(action)
            self.history, self.is_stepping = history, True
            result = step(action)
            self.is_stepping = False
            return result

        env.reset, env.step = watched_reset, watched_step

    def broke_the_mask(self) -> bool:
        """Whether the step that raised had been given an action that the mask forbids."""
        if not self.is_stepping:
            return False
        seed, *earlier, last = self.history
        driver = self._trial.new_driver()
        try:
            driver.reset(seed)
            for action in earlier:
                driver.reset(None) if action is RESET else driver.step(action)
            turn = driver.turn()
        except Exception:
            return False
        if turn is None or turn.is_done:
            return False
        allowed = allowed_actions(turn, driver.action_space(turn.agent))
        return allowed is not None and last not in allowed


@contextmanager
def _spying(trial: Trial) -> Iterator[Callable[..., Any]]:
    spy = _Spy(trial)
    for message in EXPECTED_WARNINGS:
        warnings.filterwarnings("ignore", message)
    try:
        yield spy.make
    except (Skipped, *MISSING_LIBRARY):
        raise
    except Exception as error:
        if not trial.subject.is_ours and spy.broke_the_mask():
            raise Skipped("it ignores the mask, and illegal actions raise here") from error
        seed, *actions = spy.history or [None]
        raise Failed(describe(error), seed, actions if spy.history else None) from error


def _pettingzoo_tests() -> ModuleType:
    # Where pytest is installed, they import a game of PettingZoo's by a name that it deprecates.
    with warnings.catch_warnings(action="ignore"):
        return importlib.import_module("pettingzoo.test")


def api_test(trial: Trial) -> None:
    with _spying(trial) as make:
        _pettingzoo_tests().api_test(make())


def seed_test(trial: Trial) -> None:
    with _spying(trial) as make:
        _pettingzoo_tests().seed_test(make)


def state_test(trial: Trial) -> None:
    if not hasattr(trial.driver.env, "state_space"):
        raise Skipped("it has no state_space")
    with _spying(trial) as make:
        _pettingzoo_tests().state_test(make(), turn_based_aec_to_parallel(make()))


def render_test(trial: Trial) -> None:
    if "human" not in trial.driver.env.metadata.get("render_modes", ()):
        raise Skipped('it needs the render mode "human", which is not in the metadata')
    try:
        inspect.signature(import_callable(trial.subject.factory)).bind_partial(render_mode=None)
    except TypeError:
        raise Skipped("the factory takes no render_mode") from None
    with _spying(trial) as make:
        _pettingzoo_tests().render_test(make)


def gymnasium_check_env(trial: Trial) -> None:
    with _spying(trial) as make:
        check_env(make(), skip_render_check=True)


def gymnasium_render(trial: Trial) -> None:
    """Apart from the rest of check_env, which needs no library for drawing."""
    if trial.driver.env.spec is None:
        raise Skipped("it has no spec from gymnasium.make, with which to try its render modes")
    with _spying(trial) as make:
        check_env(make())


def sb3_check_env(trial: Trial) -> None:
    with warnings.catch_warnings(action="ignore"):  # those of its imports are not about the game
        checker = import_extra("stable_baselines3.common.env_checker", "train")
    with _spying(trial) as make:
        checker.check_env(make())
