"""A perceptron in compiled code, as an efficiently updatable neural network (NNUE).

Where observations are zeros and ones, the first layer is a sum of rows. Each player's sums are kept
from one call to the next, and only the rows that changed are added or taken away. They are 16-bit
integers, so no error builds up. The second layer skips the many units that the ReLU left at zero.

Where observations are real numbers, every layer is computed afresh in 32-bit floats.
"""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.core import rules
from ludotheque.core.game import Game
from ludotheque.jit.bits import lowest_bit, without_lowest
from ludotheque.jit.compiler import Float32s, Ints, IntTable, Observation, rule, unsigned_range
from ludotheque.jit.fields import MAX_PLAYERS, Fields, array_type, new_records
from ludotheque.jit.vectors import (
    BLOCK,
    INT16_BLOCK,
    Int16s,
    add_int16s,
    add_pair,
    aligned,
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
from ludotheque.networks.base import NotFiniteError, Tensor, TrainedPolicy
from ludotheque.networks.policy import (
    Layers,
    LocalNetwork,
    Policy,
    copy_inputs,
    list_inputs,
    without_constants,
)

# A row of `layers`. Widths are padded to whole blocks.
KIND, INPUT_AT, INPUTS, OUTPUT_AT, OUTPUTS, WEIGHTS_AT, BIASES_AT = range(7)
FROM_INT16, AS_FLOAT32, FROM_FLOAT32 = range(3)  # kinds of hidden layer
VALUE_HEAD, POLICY_HEAD, REAL_FIRST_LAYER, FIRST_HIDDEN = range(4)  # rows
RECTIFIED = MAX_PLAYERS  # the row of `sums` that the later layers read

_MOST_INT16, _MOST_SUM = 2**15 - 1, 2**31 - 1
_LARGEST_OUTPUT = 1e30  # below the overflow of a float32


class Change:
    """An entry of the observation that has changed."""

    row: int  # where its weights begin in `Network.int16s`
    sign: int  # 1 if it is now 1, and otherwise -1


Changes = Annotated[Sequence[Change], array_type(Change)]


class CompiledNetwork(NamedTuple):
    """Weights, and then scratch space, which no two threads may share."""

    int16s: Int16s
    float32s: Float32s
    layers: IntTable
    width: int  # of the first layer's integer sums; 0 with real observations
    whole_window: Ints  # with real observations, a window on all their entries; otherwise empty
    first_policy_layer: int  # those before it lead to the value
    first_local_layer: int  # from there on they are the local network's, if it has one
    windows: IntTable  # [action]: what the local network sees
    is_squashed: bool
    lowest_value: float

    observation: Observation
    seen: IntTable  # [player]: the observation that the sums stand for, as bits
    changes: Changes
    sums: Int16s
    active: Ints  # a bit for each pair of rectified units that is not zero
    units: Float32s
    listed: Ints  # the inputs of a window that are not zero
    inputs: Float32s  # the values of a window's inputs; all ones unless the observations are real


@rule
def exists(network: CompiledNetwork) -> bool:
    """Whether this is a network, and not the stand-in from `no_network`."""
    return len(network.layers) > 0


@rule
def _list_changes(network: CompiledNetwork, player: int) -> int:
    """List the entries that differ from the player's last observation, and return their number."""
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
def _update_sums(network: CompiledNetwork, player: int) -> None:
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
def _from_int16s(network: CompiledNetwork, layer: Ints) -> None:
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
def _from_float32s(network: CompiledNetwork, layer: Ints) -> None:
    weights = layer[WEIGHTS_AT]
    for out in range(layer[OUTPUTS] >> 5):
        total = load_block(network.float32s, layer[BIASES_AT] + out * BLOCK)
        for unit in range(layer[INPUT_AT], layer[INPUT_AT] + layer[INPUTS]):
            row = load_block(network.float32s, weights)
            total = multiply_add(filled_block(network.units, unit), row, total)
            weights += BLOCK
        store_rectified(total, network.units, layer[OUTPUT_AT] + out * BLOCK)


@rule
def _run_layers(network: CompiledNetwork, first: int, last: int) -> None:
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
def _output(network: CompiledNetwork, head: int, index: int) -> float:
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
def _from_window(network: CompiledNetwork, layer: Ints, window: Ints, biases: int) -> None:
    listed, width = network.listed, layer[OUTPUTS]
    count = list_inputs(window, network.observation, 0, listed, 0)
    if len(network.whole_window):
        copy_inputs(window, network.observation, 0, network.inputs, 0)
    for out in range(width >> 5):
        total = load_block(network.float32s, biases + out * BLOCK)
        weights = layer[WEIGHTS_AT] + out * BLOCK
        for index in unsigned_range(0, count):
            row = load_block(network.float32s, weights + listed[index] * width)
            total = multiply_add(filled_block(network.inputs, listed[index]), row, total)
        store_rectified(total, network.units, layer[OUTPUT_AT] + out * BLOCK)


@rule
def _local_logit(network: CompiledNetwork, action: int) -> float:
    first, last = network.first_local_layer, len(network.layers) - 1
    layer = network.layers[first]
    biases = layer[BIASES_AT] + action * layer[OUTPUTS]
    _from_window(network, layer, network.windows[action], biases)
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
def show(network: CompiledNetwork, state: Fields, player: int) -> None:
    """Run the network on the observation of `player`, as far as `value` needs."""
    rules.observe(state, player, network.observation)
    if network.width:
        _update_sums(network, player)
    else:
        layer = network.layers[REAL_FIRST_LAYER]
        _from_window(network, layer, network.whole_window, layer[BIASES_AT])
    _run_layers(network, FIRST_HIDDEN, network.first_policy_layer)


@rule
def value_count(network: CompiledNetwork) -> int:
    """How many values the network gives. The first is the observer's."""
    return int(network.layers[VALUE_HEAD, OUTPUTS])


@rule
def value(network: CompiledNetwork, seats_on: int) -> float:
    """The value for the player who sits that many seats after the observer."""
    raw = _output(network, VALUE_HEAD, seats_on)
    if not network.is_squashed:
        return raw
    return 0.5 * (_tanh(raw) * (1 - network.lowest_value) + (1 + network.lowest_value))


@rule
def prepare_logits(network: CompiledNetwork) -> None:
    """Run the policy's own layers. Call it after `show`, and before `logit`."""
    _run_layers(network, network.first_policy_layer, network.first_local_layer)


@rule
def logit(network: CompiledNetwork, action: int) -> float:
    """The logit of one action, so that the illegal ones cost nothing."""
    total = _output(network, POLICY_HEAD, action)
    return total + _local_logit(network, action) if len(network.windows) else total


def can_compile(policy: TrainedPolicy) -> bool:
    """Whether `policy` is made of ReLU perceptrons, with a hidden layer before each output."""
    return (
        isinstance(policy, Policy)
        and policy.activation == "relu"
        and len(policy.trunk) + min(len(policy.actor), len(policy.critic)) > 1
    )


def _padded(values: NDArray[Any], *blocks: int) -> NDArray[Any]:
    ends = [(0, -size % block) for size, block in zip(values.shape, blocks, strict=True)]
    return np.pad(values, ends)


class _Source(NamedTuple):
    """A layer's outputs."""

    at: int
    bounds: NDArray[Any]  # the most that each can be
    steps: NDArray[Any] | None = None  # for integers: what 1 stands for in each


class _Packer:
    """Lays a policy's layers out in flat arrays. With `is_real`, none of them is quantised."""

    def __init__(self, is_real: bool) -> None:
        self._is_real = is_real
        self.rows: list[NDArray[Any]] = []  # of the first layer, side by side; the biases last
        self.int16s: list[NDArray[Any]] = []
        self.float32s: list[NDArray[Any]] = []
        self.hidden: list[list[int]] = []
        self.units = 0

    def first(self, weight: Tensor, bias: Tensor) -> _Source:
        """Add a first layer. It is quantised so that no observation can overflow a sum."""
        exact = np.column_stack([weight, bias]).astype(np.float64)
        reach = np.maximum(exact.clip(min=0).sum(axis=1), -exact.clip(max=0).sum(axis=1))
        at = sum(rows.shape[1] for rows in self.rows)
        if self._is_real:
            self.rows.append(_padded(exact.T, 1, BLOCK))
            self.units += self.rows[-1].shape[1]
            return _Source(at, reach)
        steps = np.maximum(reach, 1e-30) / (_MOST_INT16 - min(exact.shape[1], _MOST_INT16) / 2)
        self.rows.append(_padded(np.rint(exact / steps[:, None]).T, 1, INT16_BLOCK))
        return _Source(at, reach, steps)

    def real_first_layer(self) -> list[int]:
        """Take the first layers out of `rows`, as one layer of floats. It is empty for integers."""
        if not self._is_real:
            return [FROM_FLOAT32, 0, 0, 0, 0, 0, 0]
        rows = np.hstack(self.rows)
        self.rows = [rows[:, :0]]
        places = self._keep(self.float32s, rows[:-1]), self._keep(self.float32s, rows[-1])
        return [FROM_FLOAT32, 0, len(rows) - 1, 0, rows.shape[1], *places]

    def _keep(self, store: list[NDArray[Any]], values: NDArray[Any]) -> int:
        at = sum(map(len, store))
        store.append(_padded(values.ravel(), BLOCK))
        return at

    def _add(self, kind: int, source: _Source, inputs: int, outputs: int, *places: int) -> int:
        at, self.units = self.units, self.units + outputs
        self.hidden.append([kind, source.at, inputs, at, outputs, *places])
        return at

    def _bounds(self, source: _Source, weight: Tensor, bias: Tensor) -> NDArray[Any]:
        bounds: NDArray[Any] = np.abs(weight).astype(np.float64) @ source.bounds + np.abs(bias)
        if not bounds.max() < _LARGEST_OUTPUT:
            raise NotFiniteError("the network's weights are so large that its outputs overflow")
        return bounds

    def through(self, source: _Source, layers: Layers) -> _Source:
        for weight, bias in layers:
            bounds, biases = self._bounds(source, weight, bias), _padded(bias, BLOCK)
            if source.steps is None:
                table = _padded(weight, BLOCK, 1)
                blocks = table.reshape(-1, BLOCK, table.shape[1]).transpose(0, 2, 1)
                kind, weights_at = FROM_FLOAT32, self._keep(self.float32s, blocks)
            else:
                exact = np.abs(scaled := weight * source.steps)
                room = _MOST_SUM / _MOST_INT16 - exact.shape[1] / 2
                steps = np.maximum(exact.sum(axis=1) / room, exact.max(axis=1) / _MOST_INT16)
                whole = np.rint(scaled / np.maximum(steps, 1e-300)[:, None])
                table = _padded(whole, BLOCK, INT16_BLOCK)
                pairs = table.reshape(-1, BLOCK, table.shape[1] // 2, 2).transpose(0, 2, 1, 3)
                kind, weights_at = FROM_INT16, self._keep(self.int16s, pairs)
                biases = np.concatenate([biases, _padded(steps, BLOCK)])
            places = weights_at, self._keep(self.float32s, biases)
            source = _Source(self._add(kind, source, table.shape[1], len(table), *places), bounds)
        return source

    def head(self, source: _Source, layers: Layers) -> list[int]:
        source, (weight, bias) = self.through(source, layers[:-1]), layers[-1]
        self._bounds(source, weight, bias)
        table = _padded(weight if source.steps is None else weight * source.steps, 1, BLOCK)
        inputs, at = table.shape[1], source.at
        if source.steps is not None:
            at = self._add(AS_FLOAT32, source, inputs, inputs, 0, 0)
        places = self._keep(self.float32s, table), self._keep(self.float32s, bias)
        return [FROM_FLOAT32, at, inputs, 0, len(bias), *places]

    def local(self, local: LocalNetwork, entries: int) -> None:
        """Its first layer has biases for each action, which absorb the constant inputs."""
        (weight, bias), *later = local.layers
        biases = bias + local.places + (local.windows > entries) @ weight.T
        bounds = self._bounds(_Source(0, np.ones(weight.shape[1])), weight, abs(biases).max(axis=0))
        rows = _padded(weight.T, 1, BLOCK)
        places = (self._keep(self.float32s, each) for each in (rows, _padded(biases, 1, BLOCK)))
        at = self._add(FROM_FLOAT32, _Source(0, bounds), *rows.shape, *places)
        self.hidden.append(self.head(_Source(at, bounds), later))


def pack(policy: TrainedPolicy, game: Game[Any]) -> CompiledNetwork:
    """The network of a `policy` that `can_compile`, for the observations of `game`."""
    assert isinstance(policy, Policy)
    is_real, entries = game.rules.real_observations, game.observation_size
    packer, critic, actor = _Packer(is_real), policy.critic, policy.actor
    if policy.trunk:
        for_value = for_policy = packer.through(packer.first(*policy.trunk[0]), policy.trunk[1:])
    else:
        for_value, for_policy = packer.first(*critic[0]), packer.first(*actor[0])
        critic, actor = critic[1:], actor[1:]
    value_head = packer.head(for_value, critic)
    first_policy_layer = FIRST_HIDDEN + len(packer.hidden)
    policy_head = packer.head(for_policy, actor)
    first_local_layer = FIRST_HIDDEN + len(packer.hidden)
    windows = np.zeros((0, 0), np.int64)
    if policy.local:
        packer.local(policy.local, entries)
        windows = without_constants(policy.local.windows, entries)
    layers = np.array(
        [value_head, policy_head, packer.real_first_layer(), *packer.hidden], np.int64
    )
    rows = np.hstack(packer.rows)
    layers[layers[:, KIND] == FROM_INT16, WEIGHTS_AT] += rows[:-1].size
    width, inputs = rows.shape[1], max(entries, windows.shape[1])
    whole_window = without_constants(np.arange(entries)[None], entries)[0] if is_real else []
    return CompiledNetwork(
        int16s=aligned(np.concatenate([rows[:-1].ravel(), *packer.int16s]), np.int16),
        float32s=aligned(np.concatenate(packer.float32s), np.float32),
        layers=layers,
        width=width,
        whole_window=np.array(whole_window, np.int64),
        first_policy_layer=first_policy_layer,
        first_local_layer=first_local_layer,
        windows=windows,
        is_squashed=policy.lowest_value is not None,
        lowest_value=float(policy.lowest_value or 0),
        observation=np.zeros(entries, game.observation_dtype),
        seen=np.zeros((MAX_PLAYERS, -(-entries // 64)), np.int64),
        changes=new_records(Change, entries, np.zeros),
        sums=np.tile(rows[-1], MAX_PLAYERS + 1).astype(np.int16),
        active=np.zeros(width // INT16_BLOCK, np.int64),
        units=np.zeros(packer.units, np.float32),
        listed=np.zeros(inputs, np.int64),
        inputs=np.ones(inputs, np.float32),
    )


def no_network(game: Game[Any]) -> CompiledNetwork:
    """The stand-in for a network, in a search of `game` that has only the game's heuristic."""
    int16s, floats, ints = np.zeros(0, np.int16), np.zeros(0, np.float32), np.zeros(0, np.int64)
    table, observation = np.zeros((0, 0), np.int64), np.zeros(0, game.observation_dtype)
    changes = new_records(Change, 0, np.zeros)
    scratch = observation, table, changes, int16s, ints, floats, ints, floats
    return CompiledNetwork(int16s, floats, table, 0, ints, 0, 0, table, False, -1.0, *scratch)


def with_own_scratch(network: CompiledNetwork) -> CompiledNetwork:
    """The same weights, for one thread to run. The original is never run itself."""
    whole_words = aligned(np.zeros(64 * network.seen.shape[1]), network.observation.dtype)
    return network._replace(
        observation=whole_words[: len(network.observation)],
        seen=network.seen.copy(),
        changes=new_records(Change, len(network.changes), np.zeros),
        sums=aligned(network.sums, np.int16),
        active=network.active.copy(),
        units=aligned(network.units, np.float32),
        listed=network.listed.copy(),
        inputs=network.inputs.copy(),
    )
