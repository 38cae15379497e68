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
from ludotheque.core.chance import draw, scramble
from ludotheque.core.game import Game
from ludotheque.core.rules import Rules
from ludotheque.core.state import State
from ludotheque.jit.compiler import Ints, Kernels, States, large_rule
from ludotheque.jit.fields import Fields
from ludotheque.jit.memory import address_of, load, store

# A script is an array: how many answers it holds, how many draws were made, the number of outcomes
# of the first draw that it did not answer (or 0), and then the answers.
LENGTH, DRAWS, UNANSWERED, ANSWERS = range(4)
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


@large_rule
def run_script(after: Fields, before: Fields, action: int, script: Ints) -> int:
    """Make `after` what a legal `action`, or DEAL, leads to from `before`, with its dice at zero.

    It gives 0 if the `script` answered every draw. Otherwise `after` means nothing, and it gives
    the number of outcomes of the next draw. It works only in the kernels of `scripted_kernels`.
    """
    script[DRAWS] = script[UNANSWERED] = 0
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
    return rules.kernels.with_substitutes({draw: _scripted_draw})


def _run_once(after: States, before: States, action: int, script: Ints) -> int:
    return run_script(after[0], before[0], action, script)


def outcome_of(game: Game[Any], before: States, action: int, answers: Sequence[int]) -> State | int:
    """What a legal `action` in the state `before`, or DEAL from that template, comes to.

    It is a state if these `answers` settle every draw. Otherwise it is the number of equally likely
    outcomes of the next draw.
    """
    script, after = np.array([len(answers), 0, 0, *answers], np.int64), game.allocate(1)
    outcomes: int = scripted_kernels(game.rules)[_run_once](after, before, action, script)
    return outcomes or State(game, after)
