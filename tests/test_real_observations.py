"""Networks, searches and AlphaZero in a game whose observations and payoffs are real numbers."""

import contextlib
import dataclasses
import json
from itertools import pairwise
from typing import Annotated

import numpy as np
import pytest
import torch

import ludotheque
from ludotheque.agents.policy import searcher
from ludotheque.authoring import (
    Fields,
    FloatRow,
    Game,
    PlaneLayout,
    Rules,
    award,
    draw,
    end_without_winner,
    options,
)
from ludotheque.core import arrays
from ludotheque.core.batch import Batch
from ludotheque.networks.base import ValueMeaning
from ludotheque.networks.policy import LocalNetwork
from ludotheque_training import load_config
from ludotheque_training.alphazero.fitting import Fitter
from ludotheque_training.alphazero.network import Perceptron
from ludotheque_training.alphazero.replay import Examples, ReplayBuffer
from ludotheque_training.alphazero.settings import AlphaZero
from ludotheque_training.run.learner import make_learner
from tests.test_compiled_network import compiled_answers, random_policy

pytestmark = pytest.mark.slow

PILES, TAKES = 5, 4
AMOUNTS = np.array([1.0, 2.0, 5.0, 11.0, 12.0])


class Row(Fields):
    piles: Annotated[FloatRow, PILES]
    taken: int
    unit: float
    zoom: float


def deal(row):
    for pile in range(PILES):
        other = draw(row, pile + 1)
        row.piles[pile] = row.piles[other]
        row.piles[other] = AMOUNTS[pile]


def begin(row):
    row.legal[0] = (1 << PILES) - 1


def apply(row, pile):
    award(row, row.player, row.unit * row.piles[pile])
    if row.piles[pile] != 11:
        row.player = 1 - row.player
    row.piles[pile] = 0
    row.legal[0] &= ~(1 << pile)
    row.taken += 1
    if row.taken == TAKES:
        end_without_winner(row)


def observe(row, player, out):
    for pile in range(PILES):
        out[pile] = row.zoom * row.piles[pile]
    out[PILES], out[PILES + 1] = -2000.5 + row.taken, player == row.player


class Piles(Game[Row]):
    """The players take four of five piles, and keep them. Whoever takes 11 goes again."""

    name = "piles"
    rules = Rules(Row, begin, apply, observe, deal=deal, real_observations=True)
    own_options = {
        "unit": options.number(1.0, 0, 1e9, "what a coin pays"),
        "zoom": options.number(1.0, 0, 1e9, "how large a coin looks"),
    }

    def configure(self):
        self.players, self.num_actions, self.observation_size = 2, PILES, PILES + 2

    def write_options(self, state):
        state.unit, state.zoom = self.options["unit"], self.options["zoom"]

    def read_position(self, state, text):
        raise ludotheque.InputError("it has no notation")

    def write_position(self, state):
        return str(list(state.piles))

    def plane_layout(self):
        return PlaneLayout([(0, at) for at in range(PILES)], [0], [(0, at) for at in range(PILES)])

    def windows(self):
        return [[at - 1 if at else PILES + 2, at, PILES] for at in range(PILES)]


def positions(game, count):
    batch = Batch(game, count)
    batch.reset(seed=0)
    states = [batch.copy_states()]
    for _ in range(TAKES - 1):
        batch.step(batch.random_actions())
        states.append(batch.copy_states())
    states = np.concatenate(states)
    return states, *arrays.observe(game, states, np.arange(len(states)))


def pile_of(amount, state):
    return list(state.fields.piles).index(amount)


@pytest.mark.parametrize("zoom", [1e-4, 1e5])
@pytest.mark.parametrize("trunk", [[40], []])
def test_the_compiled_network_gives_numpys_answers(zoom, trunk):
    game, rng = Piles(zoom=zoom), np.random.default_rng(0)
    states, observations, masks = positions(game, 10)
    layers = [
        (rng.normal(size=(outputs, inputs)).astype(np.float32), np.ones(outputs, np.float32))
        for inputs, outputs in pairwise([3, 33, 1])
    ]
    local = LocalNetwork(np.array(game.windows()), np.ones((PILES, 33), np.float32), layers)
    policy = random_policy(game, trunk, [9], [35, 4], value_count=2)
    policy = dataclasses.replace(policy, local=local, lowest_value=None)
    expected = policy.outputs(observations, np.ones_like(masks))
    for ours, theirs in zip(compiled_answers(game, policy, states), expected, strict=True):
        assert ours == pytest.approx(theirs, abs=1e-5 * float(np.abs(theirs).max()))


@pytest.mark.parametrize("local", [[], [6]])
def test_the_gradient_is_autograds_and_the_scales_fold_into_the_policy(local):
    game, settings = Piles(zoom=1e4, unit=300), AlphaZero(trunk=[20], local=local)
    _, observations, masks = positions(game, 10)
    torch.manual_seed(0)
    network, other = (Perceptron(game, settings, ValueMeaning.learnt(game, "gumbel")) for _ in "ab")
    fitter, rng = Fitter(network, torch.device("cpu"), settings, 1), np.random.default_rng(0)
    weights = Examples.encode_weights(rng.random(masks.shape, np.float32) * masks, masks)
    examples = Examples(observations, weights, rng.uniform(0, 6000, (40, 2)).astype(np.float32))
    for _ in range(5):
        fitter.step(examples, 0.01)
    inputs = network.as_inputs(observations)
    assert np.abs(inputs).max() == pytest.approx(1)
    scaled = Examples(inputs, weights, network.as_targets(examples.values))
    losses, gradient = fitter.by_kernel(scaled), network.weights.grad.clone().numpy()
    assert losses == pytest.approx(fitter.by_autograd(scaled), rel=1e-4)
    assert gradient == pytest.approx(network.weights.grad.numpy(), abs=1e-5)

    logits, values, _ = (each.detach().numpy() for each in network(torch.from_numpy(inputs)))
    policy = network.export()
    assert policy.logits(observations, masks)[masks] == pytest.approx(logits[masks], abs=1e-3)
    assert policy.values(observations) / game.type.return_scale == pytest.approx(
        values[:, 0], abs=1e-3
    )
    other.take_weights(policy)
    assert torch.allclose(other.weights, network.weights, atol=1e-3)


def test_the_buffer_loses_nothing_when_an_entry_first_leaves_zero_and_one():
    rows = np.eye(3, PILES + 2, dtype=np.float32)
    rows[1, 0], rows[2, 1] = -1e-20, 3e20
    buffer = ReplayBuffer(Piles(), 3, 1)
    for index in range(3):
        buffer.add(Examples(rows[[index]], np.ones((1, PILES), np.uint8), np.float32([[index]])))
    observations, _, indices = buffer.sample(30, np.random.default_rng(0))
    assert set(indices.ravel()) == {0, 1, 2}
    assert (observations == rows[indices.ravel().astype(int)]).all()


def test_a_search_counts_rewards_during_play_and_extra_turns():
    """Whoever begins with 12 leaves 11 and then 5 to the other, and so gets only 2 more."""
    game = Piles(zoom=1000)
    state, policy = game.initial_state(0), random_policy(game, [8], [], [], value_count=2)
    for array in (*policy.actor[-1], *policy.critic[-1]):
        array[:] = 0
    policy = dataclasses.replace(policy, lowest_value=None)
    for network in (policy, dataclasses.replace(policy, activation="tanh")):  # compiled, batched
        found = searcher(game, "search", network, "3000").analyse(state)
        assert found.action == pile_of(11, state)
        assert found.action_values[pile_of(12, state)] == pytest.approx(14, abs=0.1)


def learnt(tmp_path, keys, **game_options):
    content = {"game": f"{__name__}:Piles", "options": game_options, "algorithm": "alphazero"}
    content |= {"threads": 1, "starts": [{}], **keys}
    content["alphazero"] = {"games": 64, "horizon": 4, "nodes": 16, "batch_size": 64}
    (tmp_path / "piles.yaml").write_text(json.dumps(content))
    with contextlib.closing(
        make_learner(load_config(tmp_path / "piles.yaml"), tmp_path)
    ) as learner:
        learner.begin(0, 0)
        for update in range(25):
            learner.update(update / 25)
        return learner.policy()


RESIDUAL = {"module": "residual", "arguments": {"channels": 8, "blocks": 0}}


@pytest.mark.parametrize("keys", [{}, {"network": RESIDUAL, "opponents": "random"}])
def test_alphazero_learns_the_same_in_any_units(tmp_path, keys):
    """The units are powers of two, so that not even the rounding differs."""
    answers = []
    for unit, zoom in ((1, 1), (1024, 1 / 4096)):
        game, policy = Piles(unit=unit, zoom=zoom), learnt(tmp_path, keys, unit=unit, zoom=zoom)
        _, observations, masks = (each[:50] for each in positions(game, 50))
        chances, values = policy.probabilities(observations, masks), policy.values(observations)
        assert np.mean(observations[range(50), chances.argmax(axis=1)] / zoom >= 11) > 0.9
        assert values.mean() / unit > 15
        answers.append(np.c_[chances, values / unit])
    assert answers[0] == pytest.approx(answers[1], abs=1e-3)
