"""Kernels trust their arrays, so pickles, threads and platforms must not hand them bad ones."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest

import ludotheque
from ludotheque.jit import compiler
from ludotheque.jit.compiler import Ints, Kernels
from ludotheque.jit.fields import Fields


def copies_over_buffers(original, kind):
    buffers = []
    data = pickle.dumps(original, protocol=5, buffer_callback=buffers.append)
    lent = [kind(buffer.raw()) for buffer in buffers]
    before = [bytes(each) for each in lent]
    assert lent
    return [pickle.loads(data, buffers=lent) for _ in range(2)], lambda: lent == before


@pytest.mark.parametrize("kind", [bytes, bytearray])
def test_an_unpickled_state_owns_its_memory(kind):
    state = ludotheque.game("dames").initial_state(0)
    (first, second), are_untouched = copies_over_buffers(state, kind)
    first.play("11-15")
    assert second.text() == state.text() != first.text()
    assert are_untouched()


@pytest.mark.parametrize("kind", [bytes, bytearray])
def test_an_unpickled_batch_owns_its_memory(kind):
    batch = ludotheque.batch("cat_and_mouse", 4, reuse_buffers=True)
    batch.reset(seed=0)
    copies, are_untouched = copies_over_buffers(batch, kind)
    played = [
        [each.step(each.random_actions()).observation.tolist() for _ in range(60)]
        for each in (batch, *copies)
    ]
    assert played[0] == played[1] == played[2]
    assert are_untouched()


@pytest.mark.slow
@pytest.mark.parametrize("threads", [1, 2])
def test_a_batch_stepped_from_two_threads_holds_only_possible_positions(threads):
    batch = ludotheque.batch("cat_and_mouse", 2048, threads)
    batch.reset(seed=0)

    def play(_):
        for _ in range(100):
            step = batch.step(batch.random_actions())
            assert (step.observation[:, :64].sum(axis=1) == 5).all()
            assert step.action_mask.any(axis=1).all()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(play, range(2)))
    finally:
        sys.setswitchinterval(interval)


class Outputs(NamedTuple):
    doubled: Ints
    offset: int


def double(rows: Ints, outputs: Outputs) -> None:
    for row in rows:
        outputs.doubled[row] = 2 * row + outputs.offset


def test_kernels_take_the_default_integers_of_numpy_1_on_windows(monkeypatch):
    monkeypatch.setattr(compiler, "DEFAULT_IS_NARROW", True)
    rows, doubled = np.array([3, 1], np.int32), np.full(4, -1, np.int32)
    rows.flags.writeable = False
    Kernels(Fields, {})[double](rows, Outputs(doubled, 1))
    assert doubled.tolist() == [-1, 3, -1, 7]
