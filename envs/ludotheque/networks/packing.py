"""From a trained policy to the flat arrays that `compiled` reads."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.jit.fields import MAX_PLAYERS, new_records
from ludotheque.jit.vectors import BLOCK, INT16_BLOCK, aligned
from ludotheque.networks import compiled
from ludotheque.networks.base import NotFiniteError, Tensor, TrainedPolicy
from ludotheque.networks.compiled import Change, Network
from ludotheque.networks.policy import Layers, LocalNetwork, Policy
from ludotheque.networks.windows import without_constants

_MOST_INT16, _MOST_SUM = 2**15 - 1, 2**31 - 1
_LARGEST_OUTPUT = 1e30  # below the overflow of a float32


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
    def __init__(self) -> None:
        self.rows: list[NDArray[Any]] = []  # of the first layer, side by side; the biases last
        self.int16s: list[NDArray[Any]] = []
        self.float32s: list[NDArray[Any]] = []
        self.hidden: list[list[int]] = []
        self.units = 0

    def first(self, weight: Tensor, bias: Tensor) -> _Source:
        """Each unit is scaled so that no observation at all can overflow it."""
        exact = np.column_stack([weight, bias]).astype(np.float64)
        reach = np.maximum(exact.clip(min=0).sum(axis=1), -exact.clip(max=0).sum(axis=1))
        steps = np.maximum(reach, 1e-30) / (_MOST_INT16 - min(exact.shape[1], _MOST_INT16) / 2)
        at = sum(rows.shape[1] for rows in self.rows)
        self.rows.append(_padded(np.rint(exact / steps[:, None]).T, 1, INT16_BLOCK))
        return _Source(at, reach, steps)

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
                kind, weights_at = compiled.FROM_FLOAT32, self._keep(self.float32s, blocks)
            else:
                exact = np.abs(scaled := weight * source.steps)
                room = _MOST_SUM / _MOST_INT16 - exact.shape[1] / 2
                steps = np.maximum(exact.sum(axis=1) / room, exact.max(axis=1) / _MOST_INT16)
                whole = np.rint(scaled / np.maximum(steps, 1e-300)[:, None])
                table = _padded(whole, BLOCK, INT16_BLOCK)
                pairs = table.reshape(-1, BLOCK, table.shape[1] // 2, 2).transpose(0, 2, 1, 3)
                kind, weights_at = compiled.FROM_INT16, self._keep(self.int16s, pairs)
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
            at = self._add(compiled.AS_FLOAT32, source, inputs, inputs, 0, 0)
        places = self._keep(self.float32s, table), self._keep(self.float32s, bias)
        return [compiled.FROM_FLOAT32, at, inputs, 0, len(bias), *places]

    def local(self, local: LocalNetwork, entries: int) -> None:
        """Its first layer has biases for each action, which absorb the constant inputs."""
        (weight, bias), *later = local.layers
        biases = bias + local.places + (local.windows > entries) @ weight.T
        bounds = self._bounds(_Source(0, np.ones(weight.shape[1])), weight, abs(biases).max(axis=0))
        rows = _padded(weight.T, 1, BLOCK)
        places = (self._keep(self.float32s, each) for each in (rows, _padded(biases, 1, BLOCK)))
        at = self._add(compiled.FROM_FLOAT32, _Source(0, bounds), *rows.shape, *places)
        self.hidden.append(self.head(_Source(at, bounds), later))


def pack(policy: TrainedPolicy) -> Network:
    """The network of a `policy` that `can_compile`."""
    assert isinstance(policy, Policy)
    packer, critic, actor = _Packer(), policy.critic, policy.actor
    if policy.trunk:
        for_value = for_policy = packer.through(packer.first(*policy.trunk[0]), policy.trunk[1:])
    else:
        for_value, for_policy = packer.first(*critic[0]), packer.first(*actor[0])
        critic, actor = critic[1:], actor[1:]
    value_head = packer.head(for_value, critic)
    first_policy_layer = compiled.FIRST_HIDDEN + len(packer.hidden)
    policy_head = packer.head(for_policy, actor)
    first_local_layer = compiled.FIRST_HIDDEN + len(packer.hidden)
    windows = np.zeros((0, 0), np.int64)
    if policy.local:
        packer.local(policy.local, policy.shape[0])
        windows = without_constants(policy.local.windows, policy.shape[0])
    layers = np.array([value_head, policy_head, *packer.hidden], np.int64)
    rows = np.hstack(packer.rows)
    layers[layers[:, compiled.KIND] == compiled.FROM_INT16, compiled.WEIGHTS_AT] += rows[:-1].size
    words, width = -(-policy.shape[0] // 64), rows.shape[1]
    return Network(
        aligned(np.concatenate([rows[:-1].ravel(), *packer.int16s]), np.int16),
        aligned(np.concatenate(packer.float32s), np.float32),
        layers,
        width,
        first_policy_layer,
        first_local_layer,
        windows,
        policy.lowest_value is not None,
        float(policy.lowest_value or 0),
        np.zeros(policy.shape[0], np.int8),
        np.zeros((MAX_PLAYERS, words), np.int64),
        new_records(Change, policy.shape[0], np.zeros),
        np.tile(rows[-1], MAX_PLAYERS + 1).astype(np.int16),
        np.zeros(width // INT16_BLOCK, np.int64),
        np.zeros(packer.units, np.float32),
        np.zeros(windows.shape[1], np.int64),
    )


def no_network() -> Network:
    """The empty network of a search that has only the game's own heuristic."""
    int16s, float32s, table = (
        np.zeros(0, np.int16),
        np.zeros(0, np.float32),
        np.zeros((0, 0), np.int64),
    )
    ints = np.zeros(0, np.int64)
    changes = new_records(Change, 0, np.zeros)
    scratch = np.zeros(0, np.int8), table, changes, int16s, ints, float32s, ints
    return Network(int16s, float32s, table, 0, 0, 0, table, False, -1.0, *scratch)


def with_own_scratch(network: Network) -> Network:
    """The same weights, for one thread to run. The original is never run itself."""
    room = aligned(np.zeros(64 * network.seen.shape[1]), np.int8)  # whole words are read
    return network._replace(
        observation=room[: len(network.observation)],
        seen=network.seen.copy(),
        changes=new_records(Change, len(network.changes), np.zeros),
        sums=aligned(network.sums, np.int16),
        active=network.active.copy(),
        units=aligned(network.units, np.float32),
        ones=network.ones.copy(),
    )
