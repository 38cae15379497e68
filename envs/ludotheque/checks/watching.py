"""Watching what a library's test does with an environment, to say what led to a failure."""

import functools
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest import mock

from pettingzoo import AECEnv, ParallelEnv

from ludotheque.checks.examination import Examination

RESET = "reset"  # among the actions, it stands for a reset with no seed


class Watcher(ExitStack):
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
