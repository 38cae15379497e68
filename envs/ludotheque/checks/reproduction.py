"""A failure as a few lines of Python that can be pasted, and that do not use this checker."""

import textwrap
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any

import numpy as np

from ludotheque.checks.drivers import Driver
from ludotheque.checks.examination import play_line
from ludotheque.checks.subjects import Subject, call_code
from ludotheque.checks.verdicts import Demonstration, Failed
from ludotheque.core.game import Game
from ludotheque.games import importable_name

_WIDTH = 96


def sent_for(subject: Subject, seed: int, actions: Sequence[Any]) -> list[Any]:
    """The arguments of the environment's own `step` that a line of turns comes to."""
    driver = subject.new_driver()
    driver.sent = []
    with suppress(Exception), closing(driver.env):  # the line may end in the fault
        play_line(driver, seed, list(actions))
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


def _library_lines(subject: Subject, kind: type[Driver], seed: int, call: str) -> list[str]:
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
    subject: Subject, kind: type[Driver], seed: int, has_actions: bool, shown: Demonstration
) -> list[str]:
    def filled(code: str) -> str:
        return code.replace("{make}", subject.code()).replace("{view}", kind.view_code)

    def extra(code: str) -> str:
        return _block("if second_time:", filled(code)) if shown.compares else filled(code)

    before_reset = shown.before_reset
    if shown.earlier:
        loop = _block("for action in earlier:", kind.step_code)
        before_reset = f"{kind.reset_code.format(seed=shown.earlier[0])}\n{loop}"
    playing = _block("for action in actions:", extra(shown.before_step), kind.step_code)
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


def reproduce(failure: Failed, subject: Subject, kind: type[Driver], first_seed: int) -> str | None:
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
    imports = [shown.imports, "import numpy as np" if needs_numpy else "", subject.imports]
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
