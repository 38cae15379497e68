"""Random games in a new process with bounds checks, where wrong rules can crash or hang safely."""

import faulthandler
import json
import random
import sys
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from ludotheque.checks import rules
from ludotheque.checks.episodes import Effort
from ludotheque.checks.new_process import packed, run_module, unpacked
from ludotheque.checks.report import FAILED, PASSED, SKIPPED, Result
from ludotheque.checks.reproduction import reproduce_in_rules
from ludotheque.checks.shortening import shortened
from ludotheque.checks.verdicts import describe
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.core.validation import STATE_CHECKS, Problem, StateCheck
from ludotheque.support.errors import RulesError

INTERFACE = "rules"
COMPILES, IN_BOUNDS, SYMMETRIES = "compiles", "in_bounds", rules.symmetries_hold.__name__
_ON_STATES = (*rules.AT_EVERY_TURN, *rules.AT_SOME_TURNS, *rules.AT_FEW_TURNS)
NAMES = (COMPILES, IN_BOUNDS, *(check.__name__ for check in _ON_STATES), SYMMETRIES)
ESSENTIAL = (COMPILES, IN_BOUNDS, *(check.__name__ for check in STATE_CHECKS))
_ACTIONS_PER_EPISODE = 500  # short games are played more often, to make up this many
_HANG_SECONDS = 30
_FIRST_TURNS, _STRIDE = 100, 11  # the slower checks see the first turns, then one in so many


class _Line(NamedTuple):
    """What to play: the legal ones among some `actions` and then random ones, up to a `limit`."""

    seed: int
    actions: Sequence[int]
    limit: int


class _Examiner:
    """Plays one game's episodes up to the first fault. Its `log` outlives a crash."""

    def __init__(self, game: Game[Any], waived: Collection[str], log: TextIO) -> None:
        self._game, self._waived, self._log = game, waived, log
        self._check, self._turns = COMPILES, 0
        self._actions: list[int] = []

    def first_fault(self, effort: Effort) -> Result | None:
        try:
            rules.compile_all(self._game)
        except Exception as error:
            return Result(COMPILES, FAILED, _explained(error))
        left = effort.episodes * _ACTIONS_PER_EPISODE
        for number in count():
            if number >= effort.episodes and left <= 0:
                break
            seed = effort.seed + number
            if fault := self.fault_in(_Line(seed, [], effort.max_steps), random.Random(seed)):
                return self._shortened(fault, seed)
            left -= 1 + len(self._actions)
        return None

    def _shortened(self, fault: Result, seed: int) -> Result:
        rng = random.Random(0)

        def attempt(script: list[int], limit: int) -> Result | None:
            found = self.fault_in(_Line(seed, script, limit), rng, fault.check)
            return found if found and found.check == fault.check else None

        return shortened(fault, attempt)

    def fault_in(self, line: _Line, rng: random.Random, wanted: str | None = None) -> Result | None:
        """The first fault in one episode. The check that is `wanted` sees every turn."""
        try:
            problem = self._play(line, rng, wanted)
        except Exception as error:
            problem = _explained(error)
            if problem.startswith("IndexError"):  # it comes from machine code, so it has no line
                self._check = IN_BOUNDS
        finally:
            faulthandler.cancel_dump_traceback_later()
        return Result(self._check, FAILED, problem, line.seed, self._actions) if problem else None

    def _due_checks(self, state: State, wanted: str | None) -> list[StateCheck]:
        self._turns += 1
        due = list(rules.AT_EVERY_TURN)
        if self._turns < _FIRST_TURNS or self._turns % _STRIDE == 0 or state.is_over:
            self._watch_for_a_hang()
            due += rules.AT_SOME_TURNS
        if self._turns.bit_count() == 1:
            due += rules.AT_FEW_TURNS
        due += [check for check in _ON_STATES if check.__name__ == wanted and check not in due]
        return [check for check in due if check.__name__ not in self._waived]

    def _watch_for_a_hang(self) -> None:
        faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True)  # it needs no GIL

    def _note(self, text: str) -> None:
        self._log.write(text)
        self._log.flush()

    def _play(self, line: _Line, rng: random.Random, wanted: str | None) -> Problem:
        self._check, self._actions, script = IN_BOUNDS, [], iter(line.actions)
        self._note(f"\n{line.seed}")
        self._watch_for_a_hang()
        state = self._game.initial_state(line.seed)
        while True:
            for check in self._due_checks(state, wanted):
                self._check = check.__name__
                if problem := check(state):
                    return problem
            if state.is_over or len(self._actions) >= line.limit:
                break
            self._check, legal = IN_BOUNDS, state.legal_actions()
            scripted = next((action for action in script if action in legal), None)
            self._actions.append(rng.choice(legal) if scripted is None else scripted)
            self._note(f" {self._actions[-1]}")
            state.apply(self._actions[-1])
        self._check = SYMMETRIES
        if SYMMETRIES in self._waived:
            return None
        return rules.symmetries_hold(self._game, line.seed, self._actions)


def _explained(error: Exception) -> str:
    return str(error) if isinstance(error, RulesError) else describe(error)


def _answer_request() -> None:
    (games, effort, waived, line), folder = unpacked(sys.stdin.buffer.read()), Path(sys.argv[1])
    for game in games:
        with (folder / "log").open("w") as log:
            examiner = _Examiner(unpacked(game), waived, log)
            if line is None:
                fault = examiner.first_fault(effort)
            else:
                fault = examiner.fault_in(_Line(*line), random.Random(0))
        with (folder / "faults").open("a") as faults:
            print(json.dumps(fault and asdict(fault)), file=faults)


def _faults(
    games: Sequence[Game[Any]],
    effort: Effort,
    waived: Collection[str] = (),
    line: tuple[Any, ...] | None = None,
    **variables: str,
) -> list[Result | None]:
    """Each game's first fault, up to the one that ends the process. It may play just one `line`."""
    request = [packed(game) for game in games], effort, list(waived), line
    with tempfile.TemporaryDirectory() as name:
        faults, log = Path(name, "faults"), Path(name, "log")
        faults.touch()
        log.touch()
        status, errors = run_module(__name__, name, request, **variables)
        found = [
            each and Result(**each) for each in map(json.loads, faults.read_text().splitlines())
        ]
        reached = [int(word) for word in log.read_text().split("\n")[-1].split()]
    if len(found) < len(games):
        problem = f"the process ended with status {status}. {errors[-300:]}"
        if "Timeout (" in errors:
            problem = f"the rules did not return within {_HANG_SECONDS} s; is a loop endless?"
        place = (reached[0], reached[1:]) if reached else (None, None)
        found.append(Result(IN_BOUNDS if reached else COMPILES, FAILED, problem.strip(), *place))
    return found


def _completed(fault: Result, game: Game[Any], effort: Effort) -> Result:
    """A `fault` with its reproduction, and with the line of a wrong index."""
    if fault.seed is None or fault.actions is None:
        return fault
    fault = replace(fault, reproduction=reproduce_in_rules(game, fault.seed, fault.actions))
    if not fault.detail.startswith("IndexError"):
        return fault
    # Machine code does not say where an index was wrong, but the same game in Python does.
    line = fault.seed, fault.actions, len(fault.actions or ())
    (again,) = _faults([game], effort, (), line, NUMBA_DISABLE_JIT="1")
    is_the_same = again and again.actions == fault.actions and "IndexError" in again.detail
    return replace(fault, detail=again.detail) if again and is_the_same else fault


def check_rules(
    games: Sequence[Game[Any]], effort: Effort, waived: Collection[str]
) -> list[list[Result]]:
    """The results for each of the `games`.

    After a fault, the other checks have not seen enough to pass, so they are left out.
    """
    faults: list[Result | None] = []
    while len(faults) < len(games):
        faults += _faults(games[len(faults) :], effort, waived, NUMBA_BOUNDSCHECK="1")
    return [
        [_completed(fault, game, effort)]
        if fault
        else [Result(it, SKIPPED, "waived") if it in waived else Result(it, PASSED) for it in NAMES]
        for game, fault in zip(games, faults, strict=True)
    ]


if __name__ == "__main__":
    _answer_request()
