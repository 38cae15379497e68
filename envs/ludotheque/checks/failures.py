"""How a check says that it failed, and how a failure becomes a few lines of Python that show it.

Those lines can be pasted anywhere, and do not use the checker.
"""

import textwrap
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np

from ludotheque.checks.processes import OutOfTime
from ludotheque.checks.subjects import CheckedDriver, Subject, call_code
from ludotheque.core.game import Game
from ludotheque.games import importable_name
from ludotheque.support.errors import RulesError, users_line

_MOST_ATTEMPTS, _RANDOM_ATTEMPTS, _MOST_CPU_SECONDS = 300, 30, 3.0  # of shortening
_WIDTH = 96


@dataclass(frozen=True)
class Demonstration:
    """What the reproduction of a failure does besides playing its actions. Texts are Python.

    In those texts, `{make}` makes an environment and `{view}` is what it has just said.
    """

    imports: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """Further arguments of the factory."""
    earlier: tuple[int, Sequence[Any]] | None = None
    """The seed and the actions of a game that is played first."""
    before_reset: str = ""
    before_step: str = ""
    step: str = ""
    """What plays an action, if it is not the driver's usual code."""
    at_end: str = ""
    show: str = "print({view})"
    compares: bool = False
    """Whether the actions are played twice: first plainly, and then with all of the above."""
    library_call: str = ""
    """A test of a library, which is called with `make` instead of playing the actions."""


class Failed(Exception):
    """A fault, to which `reset(seed=seed)` and then `actions` lead, if they are known.

    Raise it from the environment's own exception, if there was one.
    """

    def __init__(
        self,
        problem: str,
        seed: int | None = None,
        actions: Sequence[Any] | None = None,
        demonstration: Demonstration | None = None,
    ) -> None:
        super().__init__(problem)
        self.seed = seed
        self.actions = None if actions is None else list(actions)
        self.demonstration = demonstration or Demonstration()
        self.suspect: int | None = None  # the action about which the mask was wrong

    @property
    def origin(self) -> str | None:
        """The place and the type of the exception behind it. Equal ones are the same fault."""
        place = users_line(self.__cause__) if self.__cause__ else ""
        return place + type(self.__cause__).__name__ if place else None


class Skipped(Exception):
    """The check does not apply to this environment, or needs what is not installed."""


def describe(error: BaseException) -> str:
    """An exception with its type, after the file and the line that raised it."""
    if isinstance(error, Failed | RulesError):
        return str(error)
    return f"{users_line(error)}{type(error).__name__}: {error}".removesuffix(": ")


class _HasActions(Protocol):
    actions: list[Any] | None


Found = TypeVar("Found", bound=_HasActions)


def _scripts(actions: list[Any]) -> Iterator[list[Any]]:
    """The `actions` with one stretch left out, the longest stretches first; then no script."""
    for power in reversed(range(len(actions).bit_length())):
        size = 1 << power
        for start in range(0, len(actions) - size + 1, max(size // 2, 1)):
            yield actions[:start] + actions[start + size :]
    yield from [[]] * _RANDOM_ATTEMPTS


def shortened(fault: Found, attempt: Callable[[list[Any], int], Found | None]) -> Found:
    """Look for a few seconds for a shorter line of actions that shows the same `fault`.

    `attempt(script, limit)` plays what is legal of a script and then at random, for at most `limit`
    actions, and gives the fault if it shows again.
    """
    deadline, scripts = time.process_time() + _MOST_CPU_SECONDS, _scripts(fault.actions or [])
    for _ in range(_MOST_ATTEMPTS):
        script = next(scripts, None)
        if script is None or not fault.actions or time.process_time() > deadline:
            break
        try:
            found = attempt(script, len(fault.actions) - 1)
        except OutOfTime:
            break
        if found and found.actions is not None and len(found.actions) < len(fault.actions):
            fault, scripts = found, _scripts(found.actions)
    return fault


def sent_for(subject: Subject, seed: int, actions: Sequence[Any]) -> list[Any]:
    """The arguments of the environment's own `step` that a line of turns comes to."""
    driver = subject.new_driver()
    driver.sent = []
    with suppress(Exception), closing(driver.env):  # the line may end in the fault
        driver.play_line(seed, actions)
    return driver.sent


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_literal(part)}" for key, part in value.items()) + "}"
    if isinstance(value, tuple):
        return "(" + "".join(f"{_literal(part)}, " for part in value).rstrip() + ")"
    if isinstance(value, np.ndarray):
        return f"np.array({value.tolist()}, {str(value.dtype)!r})"
    return repr(value.item() if isinstance(value, np.generic) else value)


def _assignment(name: str, values: Sequence[Any]) -> str:
    """Python for a list, in lines that are broken only between its items."""
    lines = [f"{name} = ["]
    for literal in map(_literal, values):
        if len(lines[-1]) + len(literal) > _WIDTH:
            lines.append("    ")
        lines[-1] += f"{literal}, "
    return "\n".join(line.rstrip() for line in lines).removesuffix(",") + "]"


def _block(head: str, *body: str) -> str:
    """Python for a statement with a body; nothing if the body is empty."""
    lines = "\n".join(filter(None, body))
    return lines and f"{head}\n{textwrap.indent(lines, '    ')}"


def _library_lines(subject: Subject, kind: type[CheckedDriver], seed: int, call: str) -> list[str]:
    seeding = f"env.action_space.seed({seed})"
    if kind.interface in ("pettingzoo", "parallel"):
        seeding = _block(
            "for agent in env.possible_agents:", f"env.action_space(agent).seed({seed})"
        )
    making = f"env = {subject.code().removesuffix(')')}"
    making += "**more)" if making.endswith("(") else ", **more)"
    body = making, seeding, f"env.reset(seed={seed})", "return env"
    return [_block("def make(**more):", *body), "", call]


def _playing_lines(
    subject: Subject, kind: type[CheckedDriver], seed: int, has_actions: bool, shown: Demonstration
) -> list[str]:
    def filled(code: str) -> str:
        return code.replace("{make}", subject.code()).replace("{view}", kind.view_code)

    def extra(code: str) -> str:
        return _block("if second_time:", filled(code)) if shown.compares else filled(code)

    before_reset, step = shown.before_reset, shown.step or kind.step_code
    if shown.earlier:
        loop = _block("for action in earlier:", kind.step_code)
        before_reset = f"{kind.reset_code.format(seed=shown.earlier[0])}\n{loop}"
    playing = _block("for action in actions:", extra(shown.before_step), step)
    lines = [
        f"env = {subject.code(**shown.arguments)}",
        extra(before_reset),
        kind.reset_code.format(seed=seed),
        playing if has_actions else "",
        extra(shown.at_end),
        filled(shown.show),
    ]
    if shown.compares:
        return [_block("for second_time in (False, True):", *lines)]
    return list(filter(None, lines))


def reproduce(
    failure: Failed, subject: Subject, kind: type[CheckedDriver], first_seed: int
) -> str | None:
    """Python that shows a `failure` of a `subject`, whose driver is of this `kind`."""
    shown = failure.demonstration
    if shown.library_call:
        lines = _library_lines(subject, kind, first_seed, shown.library_call)
    elif failure.seed is None or failure.actions is None:
        return None
    else:
        sent = sent_for(subject, failure.seed, failure.actions)
        lines = [_assignment("actions", sent)] if sent else []
        if shown.earlier:
            lines.insert(0, _assignment("earlier", sent_for(subject, *shown.earlier)))
        lines += _playing_lines(subject, kind, failure.seed, bool(sent), shown)
    needs_numpy = any("np.array(" in line for line in lines)
    imports = [shown.imports, "import numpy as np" if needs_numpy else "", subject.factory.imports]
    return "\n".join([*dict.fromkeys(filter(None, imports)), "", *lines])


def reproduce_in_rules(game: Game[Any], seed: int, actions: list[int]) -> str:
    """Python that leads to a fault in the rules of a `game`."""
    name, options = importable_name(type(game)), game.changed_options()
    return "\n".join(
        [
            "import ludotheque  # with NUMBA_DISABLE_JIT=1, the rules run as plain Python",
            "",
            _assignment("actions", actions),
            f"state = {call_code('ludotheque.game', [name], options)}.initial_state({seed})",
            _block("for action in actions:", "state.apply(action)"),
            "print(state.text(), state.legal_actions(), state.returns(), state.observe())",
        ]
    )
