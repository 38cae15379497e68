"""Exact chance: the rules run with a script of answers in place of the dice.

All chance goes through `draw`. The rules are compiled a second time with a `draw` that reads a
script, so ordinary play pays nothing for this. A script that is too short reveals the next draw and
how many outcomes it has, so every outcome of a deal or of an action can be listed.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ludotheque.core import flow
from ludotheque.core.chance import UNSETTLED, draw, draw_weighted, scramble, weigh_outcome
from ludotheque.core.game import Game
from ludotheque.core.rules import Rules
from ludotheque.core.state import State
from ludotheque.jit.compiler import Ints, Kernels, States, large_rule, rule
from ludotheque.jit.fields import Fields
from ludotheque.jit.memory import address_of, load, store

# A script is an array: how many answers it holds, how many draws were made, the number of outcomes
# of the first draw that it did not answer (or 0), the bits of `script_weight`, and the answers.
LENGTH, DRAWS, UNANSWERED, _WEIGHT, ANSWERS = range(5)
DEAL = flow.NO_ACTION  # in place of an action: start a game from a template


@large_rule
def _scripted_draw(state: Fields, limit: int) -> int:
    """`state.dice` holds the script's address."""
    if limit <= 1:
        return 0
    draws, length = load(state.dice, DRAWS), load(state.dice, LENGTH)
    store(state.dice, DRAWS, draws + 1)
    if draws < length:
        return load(state.dice, ANSWERS + draws) % limit
    if draws == length:
        store(state.dice, UNANSWERED, limit)
    # The outcome is thrown away. It varies so that rules which draw until they succeed still end.
    return (scramble(draws + 1) & 0xFFFFFFFF) % limit


@rule
def _scripted_weighted_draw(state: Fields, outcomes: int) -> int:
    answer = _scripted_draw(state, outcomes)
    return UNSETTLED if load(state.dice, UNANSWERED) else answer


@rule
def _note_weight(state: Fields, outcomes: int, probability: float) -> None:
    weight = np.int64(load(state.dice, _WEIGHT)).view(np.float64) * outcomes * probability
    store(state.dice, _WEIGHT, _bits_of(weight))


@rule
def _bits_of(number: Any) -> Any:
    return np.float64(number).view(np.int64)


@rule
def script_weight(script: Ints) -> float:
    """The probability of the last run's outcome, divided by what equally likely draws would give.

    It is 1 unless the game has weighted chance.
    """
    return float(np.int64(script[_WEIGHT]).view(np.float64))


@large_rule
def run_script(after: Fields, before: Fields, action: int, script: Ints) -> int:
    """Make `after` what a legal `action`, or DEAL, leads to from `before`, with its dice at zero.

    It gives 0 if the `script` answered every draw. Otherwise `after` means nothing, and it gives
    the number of outcomes of the next draw. It works only in the kernels of `scripted_kernels`.
    """
    script[DRAWS] = script[UNANSWERED] = 0
    script[_WEIGHT] = _bits_of(1.0)
    flow.copy_state(after, before)
    after.dice = address_of(script)
    if action == DEAL:
        flow.start(after, before)
    else:
        flow.play(after, action)
    after.dice = 0
    return int(script[UNANSWERED])


@cache
def scripted_kernels(rules: Rules[Any]) -> Kernels:
    """The kernels of these `rules`, in which `draw` reads a script."""
    return rules.kernels.with_substitutes(
        {draw: _scripted_draw, draw_weighted: _scripted_weighted_draw, weigh_outcome: _note_weight}
    )


def _run_once(after: States, before: States, action: int, script: Ints) -> int:
    return run_script(after[0], before[0], action, script)


def outcome_of(game: Game[Any], before: States, action: int, answers: Sequence[int]) -> State | int:
    """What a legal `action` in the state `before`, or DEAL from that template, comes to.

    It is a state if these `answers` settle every draw. Otherwise it is the number of equally likely
    outcomes of the next draw.
    """
    script, after = np.array([len(answers), 0, 0, 0, *answers], np.int64), game.allocate(1)
    outcomes: int = scripted_kernels(game.rules)[_run_once](after, before, action, script)
    return outcomes or State(game, after)
