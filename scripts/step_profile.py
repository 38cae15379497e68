"""Where the time of a batch's step goes, with each part of it in a kernel of its own."""

import time
from typing import Any

import numpy as np

import ludotheque
from ludotheque.core import flow, rules
from ludotheque.jit.compiler import ByteTable, Ints, States, unsigned_range
from ludotheque.jit.fields import PLAYING

PARTS = ["random choice", "rules", "resets", "observation", "mask"]
_GAMES, _STEPS, _WARM_UP = 1024, 3000, 500


def _play(states: States, actions: Ints) -> None:
    for row in unsigned_range(0, len(states)):
        flow.play(states[row], actions[row])


def _restart(states: States, template: States) -> None:
    for row in unsigned_range(0, len(states)):
        if states[row].status != PLAYING:
            flow.start(states[row], template[0])


def _observe(states: States, observations: ByteTable) -> None:
    for row in unsigned_range(0, len(states)):
        rules.observe(states[row], states[row].player, observations[row])


def _mask(states: States, masks: ByteTable) -> None:
    for row in unsigned_range(0, len(states)):
        flow.write_mask(states[row], states[row].player, masks[row])


def nanoseconds_by_part(name: str, **options: Any) -> list[float]:
    batch = ludotheque.batch(name, _GAMES, **options)
    step, game = batch.reset(seed=0), batch.game
    outputs = (_restart, game.template), (_observe, step.observation), (_mask, step.action_mask)
    laps = []
    for _ in range(_STEPS):
        marks = [time.perf_counter_ns()]
        actions = batch.random_actions()
        marks.append(time.perf_counter_ns())
        for kernel, argument in ((_play, actions), *outputs):
            game.kernels[kernel](batch._states, argument)
            marks.append(time.perf_counter_ns())
        laps.append(np.diff(marks))
    medians: list[float] = (np.median(laps[_WARM_UP:], axis=0) / _GAMES).tolist()
    return medians
