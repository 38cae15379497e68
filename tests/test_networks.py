import dataclasses

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

import ludotheque
from ludotheque import InputError
from ludotheque.networks.policy import Policy
from ludotheque_training import load_config, train
from ludotheque_training.run.config import game_of
from tests.small_runs import positions, small
from tests.support import random_states

pytestmark = pytest.mark.slow
CONFIGS = ["quickstart", "chinese_checkers_5", "mouse_race_2"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    for name in CONFIGS:
        train(small(name, **{"evaluation.times": 1}), folder / name, progress=False)
    return folder


def positions_for(run):
    game = game_of(load_config(run))
    return positions(game.name, **game.options)


@pytest.mark.parametrize("name", CONFIGS)
def test_the_policy_file_chooses_as_the_torch_model_does(runs, name):
    model = MaskablePPO.load(runs / name / "checkpoint.zip")
    batch, observations, masks = positions_for(runs / name)
    agent = ludotheque.agent(runs / name, batch.game, sample=False)
    expected = model.predict(observations, action_masks=masks, deterministic=True)[0]
    assert [agent.act(batch.state(index)) for index in range(200)] == expected.tolist()
    with torch.no_grad():
        inputs = torch.as_tensor(observations)
        chances = model.policy.get_distribution(inputs, masks).distribution.probs.numpy()
        values = model.policy.predict_values(inputs).numpy()[:, 0]
        actions, _, log_chances = model.policy(inputs, action_masks=masks)
    assert agent.probabilities(observations, masks) == pytest.approx(chances, abs=1e-5)
    assert agent.probabilities(observations[0], masks[0]) == pytest.approx(chances[0], abs=1e-5)
    assert agent.values(observations) == pytest.approx(values, abs=1e-5)
    assert log_chances.exp().numpy() == pytest.approx(chances[range(200), actions], abs=1e-5)


def test_the_quick_policy_has_the_outputs_and_gradients_of_sb3s_own(runs):
    policy = MaskablePPO.load(runs / "quickstart" / "checkpoint.zip").policy
    _, observations, masks = positions("dames")
    inputs = torch.as_tensor(observations)
    with torch.no_grad():
        actions = policy(inputs, action_masks=masks)[0]
        drawn = policy(inputs[:1].repeat(20_000, 1), action_masks=masks[:1].repeat(20_000, 0))[0]
        chances = policy.get_distribution(inputs[:1], masks[:1]).distribution.probs[0].numpy()
    assert np.bincount(drawn, minlength=161) / 20_000 == pytest.approx(chances, abs=0.015)

    def with_gradients(outputs):
        loss = sum(output.square().mean() for output in outputs)
        return [*outputs, *torch.autograd.grad(loss, list(policy.parameters()))]

    ours = policy.evaluate_actions(inputs, actions, torch.as_tensor(masks))
    theirs = MaskableActorCriticPolicy.evaluate_actions(policy, inputs, actions, masks)
    for mine, reference in zip(with_gradients(ours), with_gradients(theirs), strict=True):
        assert torch.allclose(mine, reference, atol=1e-5)


def test_a_local_network_scores_each_action_as_the_format_says(runs):
    policy = Policy.load(runs / "chinese_checkers_5")
    _, observations, masks = positions("chinese_checkers", 3, players=5)
    plain = dataclasses.replace(policy, local=None).logits(observations, masks)
    logits, local = policy.logits(observations, masks), policy.local
    assert local.places.any()
    for row, action in zip(*masks.nonzero(), strict=True):
        seen = np.append(observations[row], [0, 1])[local.windows[action]]
        values = local.layers[0][0] @ seen + local.layers[0][1] + local.places[action]
        for weight, bias in local.layers[1:]:
            values = weight @ np.maximum(values, 0) + bias
        assert logits[row, action] == pytest.approx(plain[row, action] + values[0], abs=1e-4)


def test_a_local_network_that_looks_outside_the_observation_is_refused(runs, tmp_path):
    policy = Policy.load(runs / "mouse_race_2")
    local = policy.local
    for damage in [
        {"windows": local.windows + 2},
        {"windows": local.windows - 1},
        {"windows": local.windows[1:]},
        {"places": local.places[1:]},
        {"layers": local.layers[:1]},
    ]:
        dataclasses.replace(policy, local=local._replace(**damage)).save(tmp_path / "damaged")
        with pytest.raises(InputError, match="its local network does not fit"):
            Policy.load(tmp_path / "damaged")
    with pytest.raises(InputError, match=r"local\.places holds values that are not finite"):
        dataclasses.replace(policy, local=local._replace(places=local.places * np.nan)).to_bytes()


def test_a_policy_with_a_local_network_is_saved_and_loaded_again_by_sb3(runs, tmp_path):
    model = MaskablePPO.load(runs / "mouse_race_2" / "checkpoint.zip")
    model.save(tmp_path / "again.zip")
    model.policy.save(tmp_path / "policy.pth")
    _, observations, masks = positions_for(runs / "mouse_race_2")
    expected, *again = (
        policy.get_distribution(torch.as_tensor(observations), masks).distribution.probs
        for policy in (
            model.policy,
            MaskablePPO.load(tmp_path / "again.zip").policy,
            type(model.policy).load(tmp_path / "policy.pth"),
        )
    )
    assert all(torch.equal(expected, each) for each in again)


def through_windows(state):
    return np.append(state.observe(), [0, 1])[np.array(state.game.windows())]


@pytest.mark.parametrize("players", [2, 5])
def test_the_window_on_a_peg_shows_where_it_can_step(players):
    """A hexagon read row by row has its centre in the middle, and rows that grow by one."""
    game = ludotheque.game("chinese_checkers", players=players, max_turns=20)
    for state in random_states(game, 0):
        if state.is_over or not state.mid_move:
            continue
        windows = through_windows(state)
        mine, others, picked = windows[:, :61], windows[:, 61:188], windows[:, 188:]
        (peg,) = picked[:, 9].nonzero()[0]
        blocked = mine[peg, [21, 22, 29, 31, 38, 39]] | others[peg, [50, 51, 62, 64, 75, 76]]
        beside_it = picked[:, [4, 5, 8, 10, 13, 14]].any(axis=1)
        assert mine[peg, 30] == 1
        assert 6 - blocked.sum() == state.action_mask()[beside_it].sum()


def test_the_window_on_a_square_shows_the_mice_behind_it():
    for state in random_states(ludotheque.game("mouse_race", players=3), 0):
        mice = through_windows(state)[8:, :39].reshape(37, 3, 13)
        for square, seats, entry in np.ndindex(mice.shape):
            stands_on = state.fields.mice[(state.current_player + seats) % 3]
            assert mice[square, seats, entry] == (square - stands_on == entry - 3)


def test_a_symmetric_network_stays_symmetric(tmp_path):
    train(small("solitaire"), tmp_path, progress=False)
    batch, observations, _ = positions("solitaire")
    policy, everything = Policy.load(tmp_path), np.ones((200, 76), bool)
    bias = policy.actor[-1][1]
    for symmetry in batch.game.symmetries():
        images = np.empty_like(observations)
        images[:, symmetry.observation] = observations
        turned = (policy.logits(images, everything) - bias)[:, symmetry.actions]
        assert turned == pytest.approx(policy.logits(observations, everything) - bias, abs=1e-4)
        assert policy.values(images) == pytest.approx(policy.values(observations), abs=1e-4)
