"""An efficiently updatable neural network (NNUE). `packing` lays a perceptron out as one.

Observations are zeros and ones, so the first layer is a sum of rows. Each player's sums are kept
from one call to the next, and only the rows that changed are added or taken away. They are 16-bit
integers, so no error builds up. The second layer skips the many units that the ReLU left at zero.
"""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from ludotheque.core import rules
from ludotheque.jit.bits import lowest_bit, without_lowest
from ludotheque.jit.compiler import Bytes, Float32s, Ints, IntTable, rule, unsigned_range
from ludotheque.jit.fields import MAX_PLAYERS, Fields, array_type
from ludotheque.jit.vectors import (
    BLOCK,
    INT16_BLOCK,
    Int16s,
    add_blocks,
    add_int16s,
    add_pair,
    as_block,
    dot,
    filled_block,
    flags_at,
    load_block,
    load_int16s,
    multiply_add,
    no_sums,
    rectify_int16s,
    store_block,
    store_rectified,
)
from ludotheque.networks.windows import list_ones

# A row of `layers`. Widths are padded to whole blocks.
KIND, INPUT_AT, INPUTS, OUTPUT_AT, OUTPUTS, WEIGHTS_AT, BIASES_AT = range(7)
FROM_INT16, AS_FLOAT32, FROM_FLOAT32 = range(3)  # kinds of hidden layer
VALUE_HEAD, POLICY_HEAD, FIRST_HIDDEN = range(3)  # rows
RECTIFIED = MAX_PLAYERS  # the row of `sums` that the later layers read


class Change:
    """An entry of the observation that has changed."""

    row: int  # where its weights begin in `Network.int16s`
    sign: int  # 1 if it is now 1, and otherwise -1


Changes = Annotated[Sequence[Change], array_type(Change)]


class Network(NamedTuple):
    """Weights, then scratch space, which no two threads may share. A `width` of 0 is no network."""

    int16s: Int16s
    float32s: Float32s
    layers: IntTable
    width: int  # of the first layer
    first_policy_layer: int  # those before it lead to the value
    first_local_layer: int  # from there on they are the local network's, if it has one
    windows: IntTable  # [action]: what the local network sees
    is_squashed: bool
    lowest_value: float

    observation: Bytes
    seen: IntTable  # [player]: the observation that the sums stand for, as bits
    changes: Changes
    sums: Int16s
    active: Ints  # a bit for each pair of rectified units that is not zero
    units: Float32s
    ones: Ints  # the local network's inputs that are 1


@rule
def _list_changes(network: Network, player: int) -> int:
    """List where the observation differs from the player's last one. Give how many entries do."""
    count = 0
    for word in unsigned_range(0, network.seen.shape[1]):
        now = flags_at(network.observation, 64 * word)
        changed = now ^ network.seen[player & 7, word]
        network.seen[player & 7, word] = now
        while changed:
            bit = lowest_bit(changed)
            change = network.changes[count]
            change.row, change.sign = (64 * word + bit) * network.width, 2 * (now >> bit & 1) - 1
            count, changed = count + 1, without_lowest(changed)
    return count


@rule
def _look(network: Network, state: Fields, player: int) -> None:
    rules.observe(state, player, network.observation)
    width, sums, count = network.width, network.sums, _list_changes(network, player)
    for block in unsigned_range(0, len(network.active)):
        at = block * INT16_BLOCK
        total = load_int16s(sums, player * width + at)
        for index in unsigned_range(0, count):
            change = network.changes[index]
            total = add_int16s(total, network.int16s, change.row + at, change.sign)
        store_block(total, sums, player * width + at)
        network.active[block] = rectify_int16s(total, sums, RECTIFIED * width + at)


@rule
def _from_int16s(network: Network, layer: Ints) -> None:
    first, weights, biases = layer[INPUT_AT], layer[WEIGHTS_AT], layer[BIASES_AT]
    for out in range(layer[OUTPUTS] >> 5):
        total = no_sums()
        for block in unsigned_range(first >> 7, (first + layer[INPUTS]) >> 7):
            units = RECTIFIED * network.width + block * INT16_BLOCK
            pairs = network.active[block]
            while pairs:
                unit = 2 * lowest_bit(pairs)
                row = weights + unit * BLOCK
                total = add_pair(total, network.sums, units + unit, network.int16s, row)
                pairs = without_lowest(pairs)
            weights += INT16_BLOCK * BLOCK
        at = biases + out * BLOCK
        scales = load_block(network.float32s, at + layer[OUTPUTS])
        outputs = multiply_add(as_block(total), scales, load_block(network.float32s, at))
        store_rectified(outputs, network.units, layer[OUTPUT_AT] + out * BLOCK)


@rule
def _from_float32s(network: Network, layer: Ints) -> None:
    weights = layer[WEIGHTS_AT]
    for out in range(layer[OUTPUTS] >> 5):
        total = load_block(network.float32s, layer[BIASES_AT] + out * BLOCK)
        for unit in range(layer[INPUT_AT], layer[INPUT_AT] + layer[INPUTS]):
            row = load_block(network.float32s, weights)
            total = multiply_add(filled_block(network.units, unit), row, total)
            weights += BLOCK
        store_rectified(total, network.units, layer[OUTPUT_AT] + out * BLOCK)


@rule
def _run_layers(network: Network, first: int, last: int) -> None:
    for index in unsigned_range(first, last):
        layer = network.layers[index]
        if layer[KIND] == FROM_INT16:
            _from_int16s(network, layer)
        elif layer[KIND] == FROM_FLOAT32:
            _from_float32s(network, layer)
        else:
            sums = network.sums[RECTIFIED * network.width + layer[INPUT_AT] :]
            units = network.units[layer[OUTPUT_AT] :]
            for unit in unsigned_range(0, layer[OUTPUTS]):
                units[unit] = sums[unit]


@rule
def _output(network: Network, head: int, index: int) -> float:
    layer = network.layers[head]
    total = float(network.float32s[layer[BIASES_AT] + index])
    weights = layer[WEIGHTS_AT] + index * layer[INPUTS]
    at = 0
    while at < layer[INPUTS]:
        units = load_block(network.units, layer[INPUT_AT] + at)
        total += dot(units, load_block(network.float32s, weights + at))
        at += BLOCK
    return total


@rule
def _local_logit(network: Network, action: int) -> float:
    first, last = network.first_local_layer, len(network.layers) - 1
    layer, ones = network.layers[first], network.ones
    count = list_ones(network.windows[action], network.observation, 0, ones, 0)
    width = layer[OUTPUTS]
    for out in range(width >> 5):
        total = load_block(network.float32s, layer[BIASES_AT] + action * width + out * BLOCK)
        weights = layer[WEIGHTS_AT] + out * BLOCK
        for index in unsigned_range(0, count):
            total = add_blocks(total, load_block(network.float32s, weights + ones[index] * width))
        store_rectified(total, network.units, layer[OUTPUT_AT] + out * BLOCK)
    for index in unsigned_range(first + 1, last):
        _from_float32s(network, network.layers[index])
    return _output(network, last, 0)


@rule
def _tanh(x: float) -> float:
    """Lambert's continued fraction: within 1e-4, in a fifth of the library's time."""
    x = min(max(x, -4.97), 4.97)
    square = x * x
    above = x * (135135.0 + square * (17325.0 + square * (378.0 + square)))
    return above / (135135.0 + square * (62370.0 + square * (3150.0 + square * 28.0)))


@rule
def show(network: Network, state: Fields, player: int) -> None:
    """Give the network what `player` sees of `state`. `value` may then be asked."""
    _look(network, state, player)
    _run_layers(network, FIRST_HIDDEN, network.first_policy_layer)


@rule
def value_count(network: Network) -> int:
    """How many values the network gives. The first is the observer's."""
    return int(network.layers[VALUE_HEAD, OUTPUTS])


@rule
def value(network: Network, seats_on: int) -> float:
    """The value for the player who sits that many seats after the observer."""
    raw = _output(network, VALUE_HEAD, seats_on)
    if not network.is_squashed:
        return raw
    return 0.5 * (_tanh(raw) * (1 - network.lowest_value) + (1 + network.lowest_value))


@rule
def prepare_logits(network: Network) -> None:
    """Run the policy's own layers. Call it after `show`, and before `logit`."""
    _run_layers(network, network.first_policy_layer, network.first_local_layer)


@rule
def logit(network: Network, action: int) -> float:
    """The logit of one action, so that the illegal ones cost nothing."""
    total = _output(network, POLICY_HEAD, action)
    return total + _local_logit(network, action) if len(network.windows) else total
