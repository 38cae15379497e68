"""The gradient of the default network's loss, in compiled code, for a processor.

Most inputs are zero, most units are off and most actions are illegal. Skipping them all is several
times quicker than autograd's dense products, against which the tests check it.
"""

import math
from typing import NamedTuple

import numpy as np

from ludotheque.jit.bits import lowest_bit, without_lowest
from ludotheque.jit.compiler import (
    Bytes,
    Float32s,
    Float32Table,
    Floats,
    Ints,
    IntTable,
    rule,
    view_rule,
)
from ludotheque.jit.compiler import unsigned_range as span
from ludotheque.jit.vectors import (
    BLOCK,
    dot,
    filled_block,
    flags_at,
    load_block,
    multiply_add,
    quick_exp,
    store_block,
    store_rectified,
)
from ludotheque.networks.policy import copy_inputs, list_inputs

# A row of `layers`. The first stands for the observation, and the last two are the outputs.
# A local network has only the policy's output. Its inputs are a window and a one-hot action.
SOURCE, AT, WIDTH, WEIGHTS_AT, BIASES_AT = range(5)
VALUE_LAYER, POLICY_LAYER = -2, -1
_ONE, _ZERO, _FACTOR = range(3)


class Workspace(NamedTuple):
    """Weights have a row for each input in a hidden layer, and for each output in the others."""

    weights: Float32s
    gradient: Float32s
    layers: IntTable
    local: IntTable  # the local network's layers, once for each action, with units of its own
    windows: IntTable  # [action]; no rows without a local network
    units: Float32s
    errors: Float32s  # the loss's derivative for each unit
    active: Ints  # at each layer's place: its units that are not zero
    counts: Ints  # at each layer's place: how many those are
    shares: Floats  # the policy's, then the target's
    constants: Float32s
    losses: Floats  # the policy's and the value's, summed
    is_squashed: bool  # the values pass through a tanh


class FlatBatch(NamedTuple):
    """A batch of `Examples`. All but the values are flat, and bytes have 64 more to spare."""

    is_nonzero: Bytes  # for each entry of the observations
    reals: Float32s  # the observations; empty if they are zeros and ones
    weights: Bytes
    values: Float32Table


@rule
def _list_nonzero(flags: Bytes, start: int, count: int, out: Ints, at: int) -> int:
    listed = 0
    for word in range((count + 63) >> 6):
        bits = flags_at(flags, start + 64 * word)
        bits &= (1 << (count & 63)) - 1 if word == count >> 6 else -1
        while bits:
            out[np.uint64(at + listed)] = 64 * word + lowest_bit(bits)
            listed, bits = listed + 1, without_lowest(bits)
    return listed


@rule
def _forward(work: Workspace, layers: IntTable, index: int) -> None:
    layer = layers[index]
    source, at, width = layers[layer[SOURCE], AT], layer[AT], layer[WIDTH]
    for block in range(width >> 5):
        total = load_block(work.weights, layer[BIASES_AT] + block * BLOCK)
        weights = layer[WEIGHTS_AT] + block * BLOCK
        for place in span(source, source + work.counts[source]):
            unit = work.active[place]
            row = load_block(work.weights, weights + unit * width)
            total = multiply_add(filled_block(work.units, source + unit), row, total)
        store_rectified(total, work.units, at + block * BLOCK)
        store_block(filled_block(work.constants, _ZERO), work.errors, at + block * BLOCK)
    count = 0
    for unit in range(width):
        work.active[np.uint64(at + count)] = unit
        count += work.units[np.uint64(at + unit)] > 0
    work.counts[at] = count


@rule
def _add_scaled(
    target: Float32s,
    at: int,
    factor: Float32s,
    factor_at: int,
    source: Float32s,
    source_at: int,
    width: int,
) -> None:
    scale, done = filled_block(factor, factor_at), 0
    while done < width:
        before = load_block(target, at + done)
        store_block(
            multiply_add(scale, load_block(source, source_at + done), before), target, at + done
        )
        done += BLOCK


@rule
def _product(work: Workspace, weights_at: int, vector: Float32s, at: int, width: int) -> float:
    total, done = filled_block(work.constants, _ZERO), 0
    while done < width:
        row = load_block(work.weights, weights_at + done)
        total = multiply_add(row, load_block(vector, at + done), total)
        done += BLOCK
    return float(dot(total, filled_block(work.constants, _ONE)))


@rule
def _backward(work: Workspace, layers: IntTable, index: int, penalty: float) -> None:
    """`penalty` is the derivative of the loss for the sparsity, for each unit that is on."""
    layer = layers[index]
    source, at, width = layers[layer[SOURCE], AT], layer[AT], layer[WIDTH]
    for unit in span(at, at + width):
        is_on = work.units[unit] > 0
        work.errors[unit] = work.errors[unit] + np.float32(penalty) if is_on else np.float32(0)
    _add_scaled(work.gradient, layer[BIASES_AT], work.constants, _ONE, work.errors, at, width)
    for place in span(source, source + work.counts[source]):
        unit = work.active[place]
        row = layer[WEIGHTS_AT] + unit * width
        _add_scaled(work.gradient, row, work.units, source + unit, work.errors, at, width)
        if layer[SOURCE]:
            work.errors[np.uint64(source + unit)] += _product(work, row, work.errors, at, width)


@rule
def _output(work: Workspace, layers: IntTable, head: int, index: int) -> float:
    layer = layers[head]
    at, width = layers[layer[SOURCE], AT], layers[layer[SOURCE], WIDTH]
    product = _product(work, layer[WEIGHTS_AT] + index * width, work.units, at, width)
    return product + float(work.weights[layer[BIASES_AT] + index])


@rule
def _pass_back(work: Workspace, layers: IntTable, head: int, index: int, error: float) -> None:
    """Pass back the loss's derivative for one output."""
    layer = layers[head]
    at, width = layers[layer[SOURCE], AT], layers[layer[SOURCE], WIDTH]
    row = layer[WEIGHTS_AT] + index * width
    work.constants[_FACTOR] = error
    work.gradient[layer[BIASES_AT] + index] += error
    _add_scaled(work.gradient, row, work.constants, _FACTOR, work.units, at, width)
    _add_scaled(work.errors, at, work.constants, _FACTOR, work.weights, row, width)


@view_rule
def _local_layers(work: Workspace, action: int) -> IntTable:
    depth = len(work.local) // len(work.windows)
    return work.local[action * depth : (action + 1) * depth]


@rule
def _local_logit(work: Workspace, batch: FlatBatch, start: int, action: int) -> float:
    layers = _local_layers(work, action)
    at = layers[0, AT]
    count = list_inputs(work.windows[action], batch.is_nonzero, start, work.active, at)
    if len(batch.reals):
        copy_inputs(work.windows[action], batch.reals, start, work.units, at)
    work.active[at + count] = layers[0, WIDTH] - len(work.windows) + action
    work.counts[at] = count + 1
    for index in range(1, len(layers) - 1):
        _forward(work, layers, index)
    return _output(work, layers, POLICY_LAYER, 0)


@rule
def _pass_back_locally(work: Workspace, action: int, error: float) -> None:
    layers = _local_layers(work, action)
    _pass_back(work, layers, POLICY_LAYER, 0, error)
    for index in range(len(layers) - 2, 0, -1):
        _backward(work, layers, index, 0.0)


@rule
def _policy_loss(
    work: Workspace, batch: FlatBatch, row: int, scale: float, conviction: float
) -> None:
    layers, targets, has_local = work.layers, batch.weights, len(work.windows) > 0
    at, actions = layers[POLICY_LAYER, AT], layers[POLICY_LAYER, WIDTH]
    start = row * actions
    count = _list_nonzero(targets, start, actions, work.active, at)
    highest, levels, matched, total = -math.inf, 0, 0.0, 0.0
    for rank in span(0, count):
        action = work.active[at + rank]
        logit = _output(work, layers, POLICY_LAYER, action)
        if has_local:
            logit += _local_logit(work, batch, row * layers[0, WIDTH], action)
        level, work.shares[rank] = (targets[start + action] & 0xFF) - 1, logit
        highest, levels, matched = max(highest, logit), levels + level, matched + level * logit
    if not levels:
        return
    wanted, wanted_total = work.shares[actions:], 0.0
    for rank in span(0, count):
        level = (targets[start + work.active[at + rank]] & 0xFF) - 1
        wanted[rank] = level * quick_exp(conviction * (work.shares[rank] - highest))
        work.shares[rank] = quick_exp(work.shares[rank] - highest)
        total, wanted_total = total + work.shares[rank], wanted_total + wanted[rank]
    work.losses[0] += highest + math.log(total) - matched / levels
    for rank in span(0, count):
        action = work.active[at + rank]
        error = work.shares[rank] / total - wanted[rank] / wanted_total
        if abs(error) > 1e-7:  # smaller ones would breed subnormal floats, which are slow
            _pass_back(work, layers, POLICY_LAYER, action, scale * error)
            if has_local:
                _pass_back_locally(work, action, scale * error)


def add_gradient(
    work: Workspace,
    batch: FlatBatch,
    first: int,
    last: int,
    value_weight: float,
    sparsity: float,
    conviction: float,
) -> None:
    """Add the gradient of the rows of `batch` from `first` up to `last`."""
    layers, values, scale = work.layers, batch.values, 1 / len(batch.values)
    entries, hidden, head = layers[0, WIDTH], len(layers) + VALUE_LAYER, layers[VALUE_LAYER]
    for row in range(first, last):
        work.counts[0] = _list_nonzero(batch.is_nonzero, row * entries, entries, work.active, 0)
        for entry in span(0, entries if len(batch.reals) else 0):
            work.units[entry] = batch.reals[np.uint64(row * entries) + entry]
        for index in range(1, hidden):
            _forward(work, layers, index)
        for seat in range(head[WIDTH]):
            value = _output(work, layers, VALUE_LAYER, seat)
            miss = (math.tanh(value) if work.is_squashed else value) - values[row, seat]
            work.losses[1] += miss * miss / head[WIDTH]
            _pass_back(
                work, layers, VALUE_LAYER, seat, scale * 2 * value_weight * miss / head[WIDTH]
            )
        _policy_loss(work, batch, row, scale, conviction)
        for index in range(hidden - 1, 0, -1):
            _backward(work, layers, index, scale * sparsity * (index == 1))
