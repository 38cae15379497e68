"""The effect of PPO's settings, and its checkpoints in SB3's hands."""

import json

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from ludotheque import Agent, InputError
from ludotheque.networks.policy import Policy
from ludotheque_training import make_vec_env, train
from ludotheque_training.ppo.export import export_policy
from ludotheque_training.ppo.league import League
from ludotheque_training.ppo.learner import PPOLearner
from tests.small_runs import metrics, positions, small

pytestmark = pytest.mark.slow


def test_rivalry_takes_its_share_of_the_others_rewards(matchsticks):
    """The other player gets the opposite reward, so taking half of that adds a half."""

    def rewards(rivalry):
        league, earned = League(small(game="matchsticks", rivalry=rivalry)), []
        league.reset(0)
        for _ in range(10):
            outcome = league.step(league.observe()[1].argmax(axis=1))
            league.restart(np.flatnonzero(outcome.terminated))
            earned.append(outcome.rewards.copy())
        return np.array(earned)

    assert set(rewards(0).ravel()) == {-1, 0, 1}
    assert (rewards(0.5) == 1.5 * rewards(0)).all()


@pytest.mark.parametrize("noise", [0, 0.3, 1])
def test_noise_is_the_share_of_an_opponents_actions_that_are_random(matchsticks, noise):
    """It opens by taking one stick of ten, where a random player takes more two times in three."""
    opponent = {"agent": "tests.support:first_legal", "noise": noise, "learner_seat": 1}
    league = League(small(game="matchsticks", opponents=[opponent], num_envs=4000))
    league.reset(0)
    took_more = (league.observe()[0] != matchsticks.parse("1:9").observe()).any(axis=1)
    assert took_more.mean() == pytest.approx(noise * 2 / 3, abs=0.025)


class TakesMost(Agent):
    def act(self, state):
        return state.legal_actions()[-1]


def test_a_users_agent_class_is_an_opponent_and_a_teacher(matchsticks):
    agent = {"agent": "tests.test_ppo:TakesMost"}
    opponents, imitation = [agent | {"learner_seat": 1}], agent | {"share": 1}
    league = League(small(game="matchsticks", opponents=opponents, imitation=imitation))
    league.reset(0)
    league.step(np.zeros(league.count, int))
    assert (league.state(0).text(), set(league.lessons[0])) == ("1:3", {2})


def test_bfloat16_rounds_the_products_but_not_the_weights(tmp_path):
    _, observations, masks = positions("dames")
    chances = {}
    for precision in ("float32", "bfloat16"):
        policy = PPOLearner(small(precision=precision), tmp_path)._model.policy
        policy.action_net.weight.data *= 100  # SB3 starts it near zero
        assert {parameter.dtype for parameter in policy.parameters()} == {torch.float32}
        actions = torch.as_tensor(masks.argmax(axis=1))
        chances[precision] = policy.evaluate_actions(torch.as_tensor(observations), actions, masks)[
            1
        ]
    assert 1e-5 < (chances["float32"] - chances["bfloat16"]).abs().max() < 0.02


@pytest.mark.parametrize(("is_quick", "chosen"), [(True, "bfloat16"), (False, "float32")])
def test_a_run_states_the_precision_that_auto_chose(tmp_path, monkeypatch, is_quick, chosen):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: is_quick)
    summary = train(small(precision="auto", total_steps=512), tmp_path, progress=False)
    assert f"(cpu, {chosen})" in str(summary)
    for name in ("summary.json", "versions.json"):
        assert json.loads((tmp_path / name).read_text())["precision"] == chosen


def test_a_last_minibatch_of_one_does_no_harm(tmp_path):
    changes = {"num_envs": 1, "ppo.n_steps": 65, "ppo.batch_size": 64, "total_steps": 130}
    assert train(small(**changes), tmp_path, progress=False).steps == 130


@pytest.mark.parametrize("rate", [1000, 1e20])
def test_divergence_is_called_so(tmp_path, rate):
    changes = {"ppo.learning_rate": rate, "network.policy": [32, 32]}
    with pytest.raises(InputError, match=r"training diverged.*lower ppo\.learning_rate"):
        train(small(**changes), tmp_path, progress=False)
    assert not (tmp_path / "policy.safetensors").exists()


def test_a_policy_that_overflows_late_is_neither_kept_nor_saved(tmp_path):
    changes = {"ppo.learning_rate": [1e-3, 1e-3, 1e20], "ppo.batch_size": 512}
    with pytest.raises(InputError, match="training diverged after 2,560 steps"):
        train(small(**changes, **{"evaluation.times": 8}), tmp_path, progress=False)
    assert max(abs(weight).max() for weight, _ in Policy.load(tmp_path).actor) < 10
    saved = MaskablePPO.load(tmp_path / "checkpoint.zip").policy
    assert max(parameter.abs().max() for parameter in saved.parameters()) < 10


def test_sb3_goes_on_from_our_checkpoint_with_its_schedules_and_its_ties(tmp_path):
    changes = {"ppo.learning_rate": "lin_8e-3", "ppo.clip_range": [0.3, 0.1], "total_steps": 2048}
    train(small("solitaire", **changes), tmp_path, progress=False)
    clip_ranges = [float(row["train/clip_range"]) for row in metrics(tmp_path)]
    assert clip_ranges == pytest.approx([0.3, 0.25, 0.2, 0.15])

    model = MaskablePPO.load(tmp_path / "checkpoint.zip", make_vec_env("solitaire", 32, seed=0))
    batch, observations, _ = positions("solitaire")
    before = export_policy(model, batch.game).values(observations)
    model.learn(512)
    assert model.policy.optimizer.param_groups[0]["lr"] == pytest.approx(2e-3)
    assert model.clip_range(1) == pytest.approx(0.15)
    policy = export_policy(model, batch.game)
    assert policy.values(observations) != pytest.approx(before, abs=1e-3)
    for symmetry in range(8):
        (images,) = batch.game.apply_symmetry(symmetry, observations)
        assert policy.values(images) == pytest.approx(policy.values(observations), abs=1e-4)


def test_resuming_on_the_cpu_leaves_cuda_alone(tmp_path, monkeypatch):
    train(small(total_steps=512), tmp_path, progress=False)
    load, places = torch.load, []

    def noted_load(file, map_location, **settings):
        places.append((str(map_location), settings["weights_only"]))
        return load(file, map_location, **settings)

    monkeypatch.setattr(torch, "load", noted_load)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    train(small(total_steps=512), tmp_path, resume=True, progress=False)
    assert set(places) == {("cpu", True)}
