"""The network that compiled code calls, against the same policy in NumPy."""

import dataclasses
import os
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

import ludotheque
from ludotheque import InputError
from ludotheque.core import arrays
from ludotheque.jit.compiler import FloatTable, States
from ludotheque.networks import compiled
from ludotheque.networks.compiled import CompiledNetwork, can_compile, pack, with_own_scratch
from ludotheque.networks.policy import LocalNetwork, Policy


def answer_each(
    states: States, network: CompiledNetwork, values: FloatTable, logits: FloatTable
) -> None:
    for row in range(len(states)):
        compiled.show(network, states[row], states[row].player)
        for seat in range(compiled.value_count(network)):
            values[row, seat] = compiled.value(network, seat)
        compiled.prepare_logits(network)
        for action in range(logits.shape[1]):
            logits[row, action] = compiled.logit(network, action)


def random_policy(game, trunk, actor, critic, value_count=1, seed=0):
    rng = np.random.default_rng(seed)

    def layers(*widths):
        return [
            (
                rng.normal(0, 2 / inputs**0.5, (outputs, inputs)).astype(np.float32),
                rng.normal(0, 0.1, outputs).astype(np.float32),
            )
            for inputs, outputs in pairwise(widths)
        ]

    *_, shared = widths = [game.observation_size, *trunk]
    heads = layers(shared, *actor, game.num_actions), layers(shared, *critic, value_count)
    shape = "relu", *heads, None, layers(*widths), -1.0 if trunk else None
    return Policy(game.name, game.changed_options(), 0, *shape)


def some_states(count=200, name="dames"):
    batch = ludotheque.batch(name, count)
    batch.reset(seed=0)
    for _ in range(41):
        batch.step(batch.random_actions())
    return batch.game, batch.copy_states()


def compiled_answers(game, policy, states):
    values = np.zeros((len(states), len(policy.critic[-1][1])))
    logits = np.zeros((len(states), game.num_actions))
    game.kernels[answer_each](states, with_own_scratch(pack(policy, game)), values, logits)
    return logits, values


def assert_agrees(game, policy, states):
    observations, masks = arrays.observe(game, states, np.arange(len(states)))
    logits, values = policy.outputs(observations, np.ones_like(masks))
    found = compiled_answers(game, policy, states)
    assert found[0] == pytest.approx(logits, abs=0.005 * float(np.abs(logits).max()))
    assert found[1] == pytest.approx(values.reshape(len(states), -1), abs=0.02)
    assert np.abs(found[1].ravel() - values.ravel()).mean() < 0.004


@pytest.mark.parametrize(
    ("trunk", "actor", "critic", "value_count"),
    [
        ([256], [64], [32], 1),
        ([128, 64], [], [], 1),
        ([1], [], [], 1),
        ([131], [], [33, 7], 3),
        ([], [300, 45], [5], 1),
        ([], [17], [129, 65, 3], 1),
    ],
)
def test_any_widths_give_numpys_answers(trunk, actor, critic, value_count):
    game, states = some_states()
    assert_agrees(game, random_policy(game, trunk, actor, critic, value_count), states)


def test_the_lowest_value_is_stored_and_stretches_both_answers(tmp_path):
    game, states = some_states()
    plain = random_policy(game, [64], [], [])
    dataclasses.replace(plain, lowest_value=-0.25).save(tmp_path / "policy.safetensors")
    stretched, seen = Policy.load(tmp_path), arrays.observe(game, states, np.arange(200))[0]
    chances = (plain.values(seen) + 1) / 2
    assert stretched.values(seen) == pytest.approx(chances - 0.25 * (1 - chances), abs=1e-6)
    assert_agrees(game, stretched, states)
    dataclasses.replace(plain, lowest_value=3.0).save(tmp_path / "policy.safetensors")
    with pytest.raises(InputError, match="lowest_value is not between"):
        Policy.load(tmp_path)


def test_a_policy_file_with_any_part_changed_is_refused(tmp_path):
    data = random_policy(ludotheque.game("dames"), [64], [], []).to_bytes()
    for damaged in (data[:9000] + bytes(4096) + data[13096:], data.replace(b"relu", b"tanh")):
        (tmp_path / "policy.safetensors").write_bytes(damaged)
        with pytest.raises(InputError, match="does not match its checksum"):
            Policy.load(tmp_path)


def test_a_released_policy_gives_numpys_answers():
    game, states = some_states()
    assert_agrees(game, ludotheque.agent("baseline", game).policy, states)


@pytest.mark.parametrize("widths", [[5], [70, 33, 2]])
def test_a_local_network_gives_numpys_answers_and_is_stored_beside_a_trunk(widths, tmp_path):
    game, states = some_states(20, "chinese_checkers")
    windows, rng = np.array(game.windows()), np.random.default_rng(0)
    layers = [
        (rng.normal(0, 0.5, (outputs, inputs)), rng.normal(0, 0.5, outputs))
        for inputs, outputs in pairwise([windows.shape[1], *widths, 1])
    ]
    local = LocalNetwork(windows, rng.normal(0, 1, (len(windows), widths[0])), layers)
    plain = random_policy(game, [16], [], [])
    dataclasses.replace(plain, local=local).save(tmp_path / "policy.safetensors")
    policy = Policy.load(tmp_path)
    assert_agrees(game, policy, states)
    added = compiled_answers(game, policy, states)[0] - compiled_answers(game, plain, states)[0]
    assert added.std() > 1


def test_an_answer_ignores_the_positions_that_came_before():
    game, states = some_states()
    policy = random_policy(game, [200], [20], [20])
    forward = compiled_answers(game, policy, states)
    backward = compiled_answers(game, policy, states[::-1].copy())
    assert all((one == other[::-1]).all() for one, other in zip(forward, backward, strict=True))


def test_sums_of_one_sign_do_not_overflow():
    game, states = some_states()
    policy = random_policy(game, [256], [32], [32])
    occupied = arrays.observe(game, states, np.arange(1))[0].astype(np.float32)
    trunk = [(np.repeat(occupied, 256, axis=0), np.zeros(256, np.float32))]
    actor = [(np.ones((32, 256), np.float32), np.zeros(32, np.float32)), policy.actor[1]]
    policy = dataclasses.replace(policy, trunk=trunk, actor=actor)
    expected = policy.outputs(occupied, None)[0]
    assert compiled_answers(game, policy, states[:1])[0] == pytest.approx(expected, rel=0.01, abs=1)


def test_what_it_cannot_run_is_told_apart():
    game = ludotheque.game("dames")
    policy = random_policy(game, [8], [], [])
    assert can_compile(policy)
    assert not can_compile(dataclasses.replace(policy, activation="tanh"))
    assert not can_compile(random_policy(game, [], [], [8]))
    huge = [(np.full_like(weight, 1e20), bias) for weight, bias in policy.trunk]
    vast = [(np.full_like(weight, 1e20), bias) for weight, bias in policy.actor]
    with pytest.raises(InputError, match="overflow"):
        pack(dataclasses.replace(policy, trunk=huge, actor=vast), game)


@pytest.mark.slow
def test_a_processor_without_avx_gives_the_same_answers():
    script = (
        "from tests.test_compiled_network import *; game = ludotheque.game('cat_and_mouse');"
        "states = np.concatenate([game.initial_state().data, game.parse('C:M9:C1,2,3,4').data]);"
        "assert_agrees(game, random_policy(game, [150], [40, 9], []), states)"
    )
    generic = {**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert subprocess.run([sys.executable, "-c", script], env=generic).returncode == 0
