"""Random games in a new process with bounds checks, where wrong rules can crash or hang safely."""

import faulthandler
import json
import random
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any, TextIO

from ludotheque.checks import rules
from ludotheque.checks.episodes import Effort
from ludotheque.checks.new_process import run_module
from ludotheque.checks.report import FAILED, PASSED, Result
from ludotheque.checks.verdicts import describe
from ludotheque.core.game import Game
from ludotheque.core.vetting import Problem
from ludotheque.games import make_game
from ludotheque.support.errors import RulesError, users_line

INTERFACE = "rules"
COMPILES, IN_BOUNDS = "compiles", "in_bounds"
NAMES = (
    COMPILES,
    IN_BOUNDS,
    *(
        check.__name__
        for check in (*rules.AT_EVERY_TURN, *rules.AT_SOME_TURNS, *rules.AT_FEW_TURNS)
    ),
    rules.symmetries_hold.__name__,
)
_ACTIONS_PER_EPISODE = 500  # short games are played more often, to make up this many
_HANG_SECONDS = 30
_FIRST_TURNS, _STRIDE = 100, 11  # the slower checks see the first turns, then one in so many


class _Examiner:
    """Plays one game's episodes up to the first fault. Its `log` outlives a crash."""

    def __init__(self, game: Game[Any], log: TextIO) -> None:
        self._game, self._log = game, log
        self._check, self._turns = COMPILES, 0
        self._seed: int | None = None
        self._actions: list[int] = []

    def first_fault(self, effort: Effort, seed: int | None) -> Result | None:
        try:
            rules.compile_all(self._game)
            problem = self._episodes(effort) if seed is None else self._episode(seed, effort)
        except RulesError as error:
            problem = str(error)
        except Exception as error:
            problem = users_line(error) + describe(error)
            if problem.startswith("IndexError"):  # from machine code, so it has no line
                self._check = IN_BOUNDS
        finally:
            faulthandler.cancel_dump_traceback_later()
        actions = None if self._seed is None else self._actions
        return Result(self._check, FAILED, problem, self._seed, actions) if problem else None

    def _episodes(self, effort: Effort) -> Problem:
        left = effort.episodes * _ACTIONS_PER_EPISODE
        for number in count():
            if number >= effort.episodes and left <= 0:
                break
            if problem := self._episode(effort.seed + number, effort):
                return problem
            left -= 1 + len(self._actions)
        return None

    def _episode(self, seed: int, effort: Effort) -> Problem:
        self._check, self._seed, self._actions = IN_BOUNDS, seed, []
        self._log.write(f"\n{seed}")
        self._log.flush()
        faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True)  # it needs no GIL
        state, chooser = self._game.initial_state(seed), random.Random(seed)
        for _ in range(effort.max_steps):
            self._turns += 1
            checks = list(rules.AT_EVERY_TURN)
            if self._turns < _FIRST_TURNS or self._turns % _STRIDE == 0 or state.is_over:
                faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True)
                checks += rules.AT_SOME_TURNS
            if self._turns.bit_count() == 1:
                checks += rules.AT_FEW_TURNS
            for check in checks:
                self._check = check.__name__
                if problem := check(state):
                    return problem
            if state.is_over:
                break
            self._check = IN_BOUNDS
            self._actions.append(chooser.choice(state.legal_actions()))
            self._log.write(f" {self._actions[-1]}")
            self._log.flush()
            state.apply(self._actions[-1])
        self._check = rules.symmetries_hold.__name__
        return rules.symmetries_hold(self._game, seed, self._actions)


def _answer_request() -> None:
    request, folder = json.load(sys.stdin), Path(sys.argv[1])
    effort = Effort(**request["effort"])
    for settings in request["games"]:
        with (folder / "log").open("w") as log:
            game = make_game(settings.pop("game"), **settings)
            fault = _Examiner(game, log).first_fault(effort, request["seed"])
        with (folder / "faults").open("a") as faults:
            print(json.dumps(fault and asdict(fault)), file=faults)


def _faults(
    games: Sequence[dict[str, Any]], effort: Effort, seed: int | None = None, **variables: str
) -> list[Result | None]:
    """Each game's first fault, up to the one that ends the process."""
    request = {"games": games, "effort": asdict(effort), "seed": seed}
    with tempfile.TemporaryDirectory() as name:
        faults, log = Path(name, "faults"), Path(name, "log")
        faults.touch()
        log.touch()
        process = run_module(__name__, name, request, **variables)
        found = [
            each and Result(**each) for each in map(json.loads, faults.read_text().splitlines())
        ]
        reached = [int(word) for word in log.read_text().split("\n")[-1].split()]
    if len(found) < len(games):
        problem = f"the process ended with status {process.returncode}. {process.stderr[-300:]}"
        if "Timeout (" in process.stderr:
            problem = f"the rules did not return within {_HANG_SECONDS} s; is a loop endless?"
        place = (reached[0], reached[1:]) if reached else (None, None)
        found.append(Result(IN_BOUNDS if reached else COMPILES, FAILED, problem.strip(), *place))
    return found


def _with_line(fault: Result, game: dict[str, Any], effort: Effort) -> Result:
    """Machine code does not say where an index was wrong, but the same game in Python does."""
    if not fault.detail.startswith("IndexError"):
        return fault
    (again,) = _faults([game], effort, fault.seed, NUMBA_DISABLE_JIT="1")
    is_the_same = again and again.actions == fault.actions and "IndexError" in again.detail
    return replace(fault, detail=again.detail) if again and is_the_same else fault


def check_rules(games: Sequence[dict[str, Any]], effort: Effort) -> list[list[Result]]:
    """The results for each of the `games`, which are given as a name, `game`, and options."""
    faults: list[Result | None] = []
    while len(faults) < len(games):
        faults += _faults(games[len(faults) :], effort, NUMBA_BOUNDSCHECK="1")
    return [
        _results(fault and _with_line(fault, game, effort))
        for game, fault in zip(games, faults, strict=True)
    ]


def _results(fault: Result | None) -> list[Result]:
    """After a fault, the other checks have not seen enough to pass, so they are left out."""
    return [fault] if fault else [Result(name, PASSED) for name in NAMES]


if __name__ == "__main__":
    _answer_request()
