"""Checks of a game's own code, beyond those that `core.validation` runs on every user's game.

They play random games in a new process with bounds checks, where wrong rules can crash or hang
safely. Most take a state, and return what is wrong with it, if anything.
"""

import faulthandler
import random
import tempfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from ludotheque.checks.failures import describe, reproduce_in_rules, shortened
from ludotheque.checks.processes import OtherProcess, ProcessEndedError
from ludotheque.checks.report import FAILED, PASSED, SKIPPED, Effort, Verdict
from ludotheque.core import validation
from ludotheque.core.game import Game
from ludotheque.core.state import KERNELS, State
from ludotheque.core.validation import STATE_CHECKS, Problem, StateCheck
from ludotheque.support.errors import InputError, place_of, shorten

INTERFACE = "rules"
COMPILES, IN_BOUNDS, SYMMETRIES = "compiles", "in_bounds", "symmetries_hold"
_ACTIONS_PER_EPISODE = 500  # short games are played more often, to make up this many
_HANG_SECONDS = 30
_FIRST_TURNS, _STRIDE = 100, 11  # the slower checks see the first turns, then one in so many


def compile_all(game: Game[Any]) -> None:
    """Compile every rule of `game`, and work out its planes."""
    for kernel in (*KERNELS, validation.call_heuristics):
        game.kernels[kernel]
    if game.has_planes:
        game.planes(np.zeros(game.observation_size, game.observation_dtype))


def position_reads_back(now: State) -> Problem:
    """Parsing the text of a position gives that position again."""
    if now.is_truncated:  # a counter did that, and counters are no part of a position
        return None
    text, where = now.text(), place_of(type(now.game).read_position)
    try:
        again = now.game.parse(text)
    except InputError as error:
        return f"{where}: read_position refuses what write_position wrote: {error}"
    for part in ("text",) if now.is_over else ("text", "legal_actions", "status_text", "key"):
        before, after = getattr(now, part)(), getattr(again, part)()
        if before != after:
            changed = f"{part}() {shorten(after)} instead of {shorten(before)}"
            return f"{where}: {shorten(text)} reads back with {changed}"
    return None


def moves_named(now: State) -> Problem:
    """The legal moves have distinct texts, which a record can hold."""
    game, fields = now.game, now.fields
    texts = [game.move_text(fields, actions) for actions in now.action_paths()]
    for text in texts:
        if not (isinstance(text, str) and text.strip() and text.isprintable()) or ";" in text:
            return f"a record cannot hold the move {shorten(text)}"
        if texts.count(text) > 1:
            return f"two legal moves are both written {text!r}"
    if texts and game.matching_moves(texts[-1], texts) != texts[-1:]:
        return f"typing {texts[-1]!r} does not choose that move alone"
    return None


def returns_in_bounds(now: State) -> Problem:
    """A game with payoffs pays finite amounts, and its results lie within its bounds."""
    if not np.isfinite(returns := now.returns()).all():
        return f"the rewards so far are not finite: {returns}"
    kind = now.game.type
    if not (now.is_over and kind.has_payoffs):
        return None
    slack = 1e-9 * kind.return_scale
    for player, amount in enumerate(returns):
        if not kind.min_return - slack <= amount <= kind.max_return + slack:
            bounds = f"{kind.min_return:g} to {kind.max_return:g}"
            return f"player {player} is paid {amount:g}, outside {bounds}; set return_bounds"
    return None


def chance_declared(now: State) -> Problem:
    """No action draws a random number in a game whose type says that it has no chance."""
    for action in [] if now.game.type.has_chance else now.legal_actions():
        after = now.clone()
        after.apply(action)
        if after.fields.dice != now.fields.dice:
            return f"action {action} draws a random number, so the class must set has_chance = True"
    return None


def _data_and_texts(player: int, now: State) -> dict[str, object]:
    actions = now.legal_actions() if player == now.current_player else []
    return {
        f"the observation of player {player}": now.observe(player).tobytes(),
        f"the mask of player {player}": now.action_mask(player).tobytes(),
        f"the text for player {player}": now.render(player),
        "the text for onlookers": now.render(),
        "the narration": now.narrate(),
        "the text of a legal action": [now.action_text(action) for action in actions],
    }


def _pictures(player: int, now: State) -> dict[str, object]:
    return {
        f"the picture for player {player}": now.game.draw(now.fields, player, None),
        "the picture for onlookers": now.game.draw(now.fields, None, None),
    }


def _secret_in(views: Callable[[int, State], dict[str, object]], now: State) -> Problem:
    """Which of the `views` of a player changes when what they cannot see is drawn again."""
    if now.is_over or not now.game.type.has_chance_or_secrets:
        return None
    for player in range(now.game.players):
        other = views(player, now.resample_hidden(player, seed=abs(now.fields.dice)))
        for name, value in views(player, now).items():
            if value != other[name]:
                return (
                    f"{name} changes with resample_hidden({player}): either it gives hidden "
                    "information away, or resample changes something that the player knows"
                )
    return None


def secrets_kept(now: State) -> Problem:
    """No observation, mask or text depends on what its receiver cannot see."""
    return _secret_in(_data_and_texts, now)


def secrets_not_drawn(now: State) -> Problem:
    """No picture depends on what its viewer cannot see."""
    return _secret_in(_pictures, now)


def symmetries_hold(game: Game[Any], seed: int, actions: Sequence[int]) -> Problem:
    """Play the image of a game, under each symmetry that leaves its start as it is."""
    for index, symmetry in enumerate(game.symmetries()):
        for part, size in zip(symmetry, (game.observation_size, game.num_actions), strict=True):
            if sorted(part) != list(range(size)):
                return f"symmetry {index} must reorder all of 0 to {size - 1}"
        played, image = game.initial_state(seed), game.initial_state(seed)
        for step, action in enumerate([] if game.type.has_chance_or_secrets else actions):
            seen, mask = game.apply_symmetry(index, played.observe(), played.action_mask())
            if not (np.array_equal(seen, image.observe()) and (mask == image.action_mask()).all()):
                if step == 0 and not np.array_equal(seen, image.observe()):
                    break
                return f"after {step} actions, symmetry {index} gives another observation or mask"
            played.apply(action)
            image.apply(symmetry.actions[action])
    return None


_AT_EVERY_TURN: Sequence[StateCheck] = (*STATE_CHECKS, returns_in_bounds)
_AT_SOME_TURNS = (position_reads_back, moves_named, chance_declared, secrets_kept)
_AT_FEW_TURNS = (secrets_not_drawn,)
_ON_STATES: Sequence[StateCheck] = (*_AT_EVERY_TURN, *_AT_SOME_TURNS, *_AT_FEW_TURNS)
NAMES = (COMPILES, IN_BOUNDS, *(check.__name__ for check in _ON_STATES), SYMMETRIES)
ESSENTIAL = (COMPILES, IN_BOUNDS, *(check.__name__ for check in STATE_CHECKS))


class _PlayedActions(NamedTuple):
    """What to play: the legal ones among some `actions` and then random ones, up to a `limit`."""

    seed: int
    actions: Sequence[int]
    limit: int


class _Examiner:
    """Plays one game's episodes up to the first fault.

    Its `log` and its record of a `hang` outlive a crash.
    """

    def __init__(self, game: Game[Any], waived: Collection[str], log: TextIO, hang: TextIO) -> None:
        self._game, self._waived, self._log, self._hang = game, waived, log, hang
        self._check, self._turns = COMPILES, 0
        self._actions: list[int] = []

    def first_fault(self, effort: Effort) -> Verdict | None:
        try:
            compile_all(self._game)
        except Exception as error:
            return Verdict(COMPILES, FAILED, describe(error))
        left = effort.episodes * _ACTIONS_PER_EPISODE
        for number in count():
            if number >= effort.episodes and left <= 0:
                break
            seed = effort.seed + number
            if fault := self.fault_in(
                _PlayedActions(seed, [], effort.max_steps), random.Random(seed)
            ):
                return self._shortened(fault, seed)
            left -= 1 + len(self._actions)
        return None

    def _shortened(self, fault: Verdict, seed: int) -> Verdict:
        rng = random.Random(0)

        def attempt(script: list[int], limit: int) -> Verdict | None:
            found = self.fault_in(_PlayedActions(seed, script, limit), rng, fault.check)
            return found if found and found.check == fault.check else None

        return shortened(fault, attempt)

    def fault_in(
        self, line: _PlayedActions, rng: random.Random, wanted: str | None = None
    ) -> Verdict | None:
        """The first fault in one episode. The check that is `wanted` sees every turn."""
        try:
            problem = self._play(line, rng, wanted)
        except Exception as error:
            problem = describe(error)
            if isinstance(error, IndexError):
                self._check = IN_BOUNDS
        finally:
            faulthandler.cancel_dump_traceback_later()
        return Verdict(self._check, FAILED, problem, line.seed, self._actions) if problem else None

    def _due_checks(self, state: State, wanted: str | None) -> list[StateCheck]:
        self._turns += 1
        due = list(_AT_EVERY_TURN)
        if self._turns < _FIRST_TURNS or self._turns % _STRIDE == 0 or state.is_over:
            self._watch_for_a_hang()
            due += _AT_SOME_TURNS
        if self._turns.bit_count() == 1:
            due += _AT_FEW_TURNS
        due += [check for check in _ON_STATES if check.__name__ == wanted and check not in due]
        return [check for check in due if check.__name__ not in self._waived]

    def _watch_for_a_hang(self) -> None:
        faulthandler.dump_traceback_later(
            _HANG_SECONDS, exit=True, file=self._hang
        )  # it needs no GIL

    def _note(self, text: str) -> None:
        self._log.write(text)
        self._log.flush()

    def _play(self, line: _PlayedActions, rng: random.Random, wanted: str | None) -> Problem:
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
        return symmetries_hold(self._game, line.seed, self._actions)


def _examine(
    game: Game[Any],
    effort: Effort,
    waived: Collection[str],
    line: _PlayedActions | None,
    folder: str,
) -> Verdict | None:
    with Path(folder, "log").open("w") as log, Path(folder, "hang").open("w") as hang:
        examiner = _Examiner(game, waived, log, hang)
        return examiner.fault_in(line, random.Random(0)) if line else examiner.first_fault(effort)


def first_fault(
    process: OtherProcess,
    game: Game[Any],
    effort: Effort,
    waived: Collection[str] = (),
    line: _PlayedActions | None = None,
) -> Verdict | None:
    """The first fault that a `process` finds in the rules, in random games or in one `line`."""
    with tempfile.TemporaryDirectory() as folder:
        log, hang = Path(folder, "log"), Path(folder, "hang")
        log.touch()
        hang.touch()
        try:
            return process.call(_examine, game, effort, list(waived), line, folder)
        except ProcessEndedError as error:
            endless = f"the rules did not return within {_HANG_SECONDS} s; is a loop endless?"
            problem = endless if hang.stat().st_size else str(error)
        reached = [int(word) for word in log.read_text().split("\n")[-1].split()]
    if not reached:
        return Verdict(COMPILES, FAILED, problem)
    return Verdict(IN_BOUNDS, FAILED, problem, reached[0], reached[1:])


def _completed(fault: Verdict, game: Game[Any], effort: Effort) -> Verdict:
    """A `fault` with its reproduction, and with the line of a wrong index."""
    if fault.seed is None or fault.actions is None:
        return fault
    line = _PlayedActions(fault.seed, fault.actions, len(fault.actions))
    fault = replace(fault, reproduction=reproduce_in_rules(game, fault.seed, fault.actions))
    if fault.check != IN_BOUNDS:
        return fault
    # Machine code does not say where it went wrong, but the same game in Python does.
    with OtherProcess(NUMBA_DISABLE_JIT="1") as process:
        again = first_fault(process, game, effort, (), line)
    if again and (again.check, again.actions) == (fault.check, fault.actions):
        fault.detail = again.detail
    return fault


def check_rules(
    process: OtherProcess, game: Game[Any], effort: Effort, waived: Collection[str]
) -> list[Verdict]:
    """The verdicts on the rules. After a fault, the other checks have seen too little to pass."""
    if fault := first_fault(process, game, effort, waived):
        return [_completed(fault, game, effort)]
    return [Verdict(it, SKIPPED, "waived") if it in waived else Verdict(it, PASSED) for it in NAMES]
