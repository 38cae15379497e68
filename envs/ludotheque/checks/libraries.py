"""The tests that PettingZoo, Gymnasium and Stable-Baselines3 ship, and a log of their calls."""

import functools
import importlib
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any
from unittest import mock

from gymnasium.error import DependencyNotInstalled
from gymnasium.utils.env_checker import check_env
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

from ludotheque.checks.episodes import Examination
from ludotheque.checks.failures import Demonstration, Failed, Skipped, describe
from ludotheque.checks.processes import require_time
from ludotheque.support.errors import import_extra

RESET = "reset"  # among the actions, it stands for a reset with no seed
MISSING_LIBRARY = (ImportError, DependencyNotInstalled)
_PETTINGZOO, _GYMNASIUM = "pettingzoo.test", "gymnasium.utils.env_checker"
_SB3 = "stable_baselines3.common.env_checker"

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


class _CallLog(ExitStack):
    """Makes environments for a library, and notes the latest calls of their `reset` and `step`.

    It wraps the methods of the class until its `with` block ends, and passes every argument on.
    So the environment itself gains no attribute, and copies and pickles as it always did.
    """

    def __init__(self, examination: Examination) -> None:
        super().__init__()
        self._examination = examination
        self._histories: dict[int, list[Any]] = {}  # by the id of the environment
        self._classes: set[type] = set()
        self._depth = 0
        self.history: list[Any] = []  # the latest seed, and then the actions since
        self._step_raised = False

    def make(self, **arguments: Any) -> Any:
        """A new environment. Libraries reset and sample without a seed, so this seeds both."""
        env, seed = self._examination.new_driver(**arguments).env, self._examination.effort.seed
        if isinstance(env, AECEnv | ParallelEnv):
            for agent in getattr(env, "possible_agents", ()):
                env.action_space(agent).seed(seed)
        else:
            env.action_space.seed(seed)
        self._histories[id(env)] = []
        if (kind := type(env)) not in self._classes:
            self._classes.add(kind)
            for name in ("reset", "step"):
                self.enter_context(mock.patch.object(kind, name, self._watched(kind, name)))
        env.reset(seed=seed)
        return env

    def _watched(self, kind: type, name: str) -> Callable[..., Any]:
        method = getattr(kind, name)

        @functools.wraps(method)
        def watched(env: Any, /, *arguments: Any, **named: Any) -> Any:
            if self._depth or id(env) not in self._histories:  # the environment's own call
                return method(env, *arguments, **named)
            require_time(self._examination.deadline)
            history = self.history = self._histories[id(env)]
            if name == "step":
                history.append(next(iter([*arguments, *named.values()]), None))
            else:
                seed = arguments[0] if arguments else named.get("seed")
                history[:] = [*history, RESET] if seed is None else [seed]
            self._depth, self._step_raised = 1, name == "step"
            try:
                result = method(env, *arguments, **named)
            finally:
                self._depth = 0
            self._step_raised = False
            return result

        return watched

    def broke_the_mask(self) -> bool:
        """Whether the last call was a step that raised, with an action that the mask forbids."""
        if not self._step_raised:
            return False
        seed, *earlier, last = self.history
        driver = self._examination.new_driver()
        try:
            driver.reset(seed)
            for action in earlier:
                driver.reset(None) if action is RESET else driver.play_sent(action)
            return not driver.is_allowed(last)
        except Exception:
            return False


@contextmanager
def _watching(
    examination: Examination, module: str, call: str, imports: str = ""
) -> Iterator[Callable[..., Any]]:
    """Yields the `make` for a test of this `module`. Its reproduction is the Python in `call`."""
    for message in EXPECTED_WARNINGS:
        warnings.filterwarnings("ignore", message)
    with _CallLog(examination) as log:
        try:
            yield log.make
        except (Skipped, *MISSING_LIBRARY):
            raise
        except Exception as error:
            if not examination.subject.game and log.broke_the_mask():
                raise Skipped("it ignores the mask, and illegal actions raise here") from error
            seed, *actions = log.history or [None]
            imports += f"from {module} import {call.partition('(')[0]}"
            shown = Demonstration(imports, library_call=call)
            raise Failed(describe(error), seed, actions if log.history else None, shown) from error


def _pettingzoo_tests() -> ModuleType:
    # Where pytest is installed, they import a game of PettingZoo's by a name that it deprecates.
    with warnings.catch_warnings(action="ignore"):
        return importlib.import_module(_PETTINGZOO)


def api_test(examination: Examination) -> None:
    """PettingZoo's test of the AEC interface."""
    with _watching(examination, _PETTINGZOO, "api_test(make())") as make:
        _pettingzoo_tests().api_test(make())


def _require_own_spaces(examination: Examination) -> None:
    """The seed tests sample from two environments in turn, and expect the same actions."""
    first, second = (examination.new_driver().env for _ in range(2))
    agents = getattr(first, "possible_agents", ())
    if any(first.action_space(agent) is second.action_space(agent) for agent in agents):
        raise Skipped("two environments share one action space object, which it cannot seed apart")


def seed_test(examination: Examination) -> None:
    """PettingZoo's test that two AEC environments with one seed play alike."""
    _require_own_spaces(examination)
    with _watching(examination, _PETTINGZOO, "seed_test(make)") as make:
        _pettingzoo_tests().seed_test(make)


def parallel_api_test(examination: Examination) -> None:
    """PettingZoo's test of the parallel interface."""
    with _watching(examination, _PETTINGZOO, "parallel_api_test(make())") as make:
        _pettingzoo_tests().parallel_api_test(make())


def parallel_seed_test(examination: Examination) -> None:
    """PettingZoo's test that two parallel environments with one seed play alike."""
    _require_own_spaces(examination)
    with _watching(examination, _PETTINGZOO, "parallel_seed_test(make)") as make:
        _pettingzoo_tests().parallel_seed_test(make)


def state_test(examination: Examination) -> None:
    """PettingZoo's test of `state()`."""
    if not hasattr(examination.new_driver().env, "state_space"):
        raise Skipped("it has no state_space")
    imports = "from pettingzoo.utils.conversions import turn_based_aec_to_parallel\n"
    call = "state_test(make(), turn_based_aec_to_parallel(make()))"
    with _watching(examination, _PETTINGZOO, call, imports) as make:
        _pettingzoo_tests().state_test(make(), turn_based_aec_to_parallel(make()))


def render_test(examination: Examination) -> None:
    """PettingZoo's test of every render mode."""
    if "human" not in examination.new_driver().env.metadata.get("render_modes", ()):
        raise Skipped('it needs the render mode "human", which is not in the metadata')
    if not examination.subject.takes_render_mode:
        raise Skipped("the factory takes no render_mode")
    with _watching(examination, _PETTINGZOO, "render_test(make)") as make:
        _pettingzoo_tests().render_test(make)


def _has_whole_spec(examination: Examination) -> bool:
    """Whether Gymnasium can make the environment again, which needs each wrapper's arguments."""
    spec = examination.new_driver().env.spec
    return spec is not None and all(each.kwargs is not None for each in spec.additional_wrappers)


def gymnasium_check_env(examination: Examination) -> None:
    """Gymnasium's test, without rendering."""
    skips = {"skip_render_check": True, "skip_close_check": not _has_whole_spec(examination)}
    flags = ", ".join(f"{name}=True" for name in skips if skips[name])
    with _watching(examination, _GYMNASIUM, f"check_env(make(), {flags})") as make:
        check_env(make(), **skips)


def gymnasium_render(examination: Examination) -> None:
    """Gymnasium's test with every render mode, which may need a library for drawing."""
    if not _has_whole_spec(examination):
        raise Skipped("it has no spec from which gymnasium.make can make it in each render mode")
    with _watching(examination, _GYMNASIUM, "check_env(make())") as make:
        check_env(make())


def sb3_check_env(examination: Examination) -> None:
    """The test of Stable-Baselines3."""
    with warnings.catch_warnings(action="ignore"):  # those of its imports are not about the game
        checker = import_extra(_SB3, "train")
    with _watching(examination, _SB3, "check_env(make())") as make:
        checker.check_env(make())
