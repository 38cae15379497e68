"""The effect of PPO's settings, and its checkpoints in SB3's hands."""

import json

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

import ludotheque
from ludotheque import Agent, InputError
from ludotheque.core.game import Symmetry
from ludotheque.networks.policy import Policy
from ludotheque_training import make_vec_env, train
from ludotheque_training.ppo.export import export_policy
from ludotheque_training.ppo.league import League
from ludotheque_training.ppo.learner import PPOLearner
from ludotheque_training.run.config import config_from
from ludotheque_training.run.folder import RunFolder
from ludotheque_training.run.trainer import learn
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
    before = export_policy(model.policy, batch.game).values(observations)
    model.learn(512)
    assert model.policy.optimizer.param_groups[0]["lr"] == pytest.approx(2e-3)
    assert model.clip_range(1) == pytest.approx(0.15)
    policy = export_policy(model.policy, batch.game)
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


class Larger(gymnasium.Env):
    """Say which of two numbers is the larger. They lie between `low` and `low + span`."""

    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,))

    def __init__(self, low=0.0, span=1.0, prize=3.0):
        self.low, self.span, self.prize = low, span, prize

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.numbers = (self.low + self.span * self.np_random.random(2)).astype(np.float32)
        return self.numbers, {}

    def step(self, action):
        return self.numbers, self.prize * (action == self.numbers.argmax()), True, False, {}


@pytest.mark.parametrize(
    ("low", "span", "network"),
    [(0, 1e-4, {}), (5000, 100, {"symmetric": True}), (-1e6, 3e6, {"local": 8})],
)
def test_ppo_learns_from_real_numbers_of_any_scale(tmp_path, monkeypatch, low, span, network):
    game = ludotheque.game(Larger, low=low, span=span)
    swap = [Symmetry([0, 1, 2], [0, 1]), Symmetry([1, 0, 2], [1, 0])]
    monkeypatch.setattr(type(game), "symmetries", lambda _: swap)
    monkeypatch.setattr(type(game), "windows", lambda _: [[0, 1], [1, 0]])
    keys = {"game": game, "network": {"policy": 8, "value": 8, **network}, "total_steps": 2048}
    keys |= {"ppo.learning_rate": 0.02, "ppo.n_epochs": 2, "evaluation.times": 1}
    train(small(**keys), tmp_path / "run", progress=False)
    numbers = low + span * np.float32([[0.2, 0.7], [0.9, 0.5], [0.1, 0.4], [0.5, 0.2]])
    seen, masks = np.array([game.encode(each) for each in numbers]), np.ones((4, 2), bool)
    policy = Policy.load(tmp_path / "run")
    assert policy.logits(seen, masks).argmax(axis=1).tolist() == [1, 0, 1, 0]

    saved = MaskablePPO.load(tmp_path / "run/checkpoint.zip").policy
    chances = saved.get_distribution(torch.tensor(seen), masks).distribution.probs
    assert policy.probabilities(seen, masks) == pytest.approx(chances.detach().numpy(), abs=1e-3)
    values = saved.predict_values(torch.tensor(seen))[:, 0].detach().numpy()
    assert policy.values(seen) == pytest.approx(values, abs=1e-2)
    frozen = {"init": str(tmp_path / "run"), "ppo.learning_rate": 0, "total_steps": 512}
    again = learn(small(**keys | frozen)).policy
    assert again.values(seen) == pytest.approx(values, abs=1e-2)
    assert again.logits(seen, masks) == pytest.approx(policy.logits(seen, masks), abs=1e-2)


@pytest.mark.parametrize("network", [{"policy": 8}, {"module": "tests.own_networks:Net"}])
def test_ppo_learns_the_same_whatever_the_units_of_the_payoffs(network):
    """A power of two changes no rounding. Values are in the game's own units."""
    seen, masks = np.eye(3), np.ones((3, 2))
    games = [ludotheque.game(Larger, prize=prize) for prize in (3, 3 * 512)]
    usual, large = (learn(small(game=it, network=network, total_steps=1024)).policy for it in games)
    assert large.logits(seen, masks) == pytest.approx(usual.logits(seen, masks), abs=1e-4)
    assert large.values(seen) == pytest.approx(512 * usual.values(seen), rel=1e-3)


class Wait(gymnasium.Env):
    """Stop at once for 1, or wait ten steps for 1.5."""

    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Discrete(11)

    def reset(self, *, seed=None, options=None):
        self.waited = 0
        return 0, {}

    def step(self, action):
        if not (self.waited or action):
            return 0, 1.0, True, False, {}
        self.waited += 1
        return self.waited, 1.5 * (self.waited == 10), self.waited == 10, False, {}


def test_the_default_recipe_prefers_more_later_to_less_now():
    game = ludotheque.game(Wait)
    keys = {"total_steps": 8192, "num_envs": 16, "threads": 1, "ppo": {"batch_size": 64}}
    policy = learn(config_from(keys, game)).policy
    assert policy.logits(game.encode(0), [1, 1]).argmax() == 1


def test_a_hosted_game_of_general_sums_and_rewards_during_play_is_trained_and_compared(
    tmp_path, command
):
    game = ludotheque.game("openspiel:coop_box_pushing", horizon=4)
    config = config_from({"total_steps": 512, "num_envs": 16, "threads": 1}, game)
    config.evaluation.games = config.evaluation.final_games = 4
    config.evaluation.exploitability = False
    summary = train(config, tmp_path, progress=False)
    assert [float(row["rollout/ep_rew_mean"]) < -0.3 for row in metrics(tmp_path)] == [True] * 2
    assert "rating/return" not in metrics(tmp_path)[-1]  # a match ranks only zero-sum players
    (row,) = json.loads(command("compare", tmp_path, "--json")[1])["results"]
    assert row["mean"] == summary.reports["random"].agents[0].mean_return < 0


def test_shaping_changes_the_training_games_and_not_the_game_that_is_judged(tmp_path):
    keys = {"game": "chinese_checkers", "shaping": True, "total_steps": 512}
    league = League(small(**keys))
    league.reset(0)
    outcomes = [league.step(league.observe()[1].argmax(axis=1)) for _ in range(6)]
    assert any(each.rewards.any() for each in outcomes)
    keys["evaluation.against"] = ["random", {"options": {"win_rule": "filled"}}]
    summary = train(small(**keys), tmp_path, progress=False)
    assert "was trained with" not in str(summary)
    policy = Policy.load(tmp_path)
    assert policy.options == summary.reports["random"].options == {}
    assert not policy.declared_values.predicts_return


def test_with_no_snapshots_the_learner_plays_its_current_self(tmp_path):
    learner = PPOLearner(small(opponents="self", **{"self_play.snapshots": 0}), tmp_path)
    learner.begin(0, 0)
    learner.update(0)
    learner.after_update(None)
    assert learner._league.opponents[0].policy.to_bytes() == learner.policy().to_bytes()
    assert learner._league.opponent_chances()[0] == 1
    assert not list(tmp_path.iterdir())


def test_averaging_gives_the_moving_mean_of_the_weights_and_survives_a_resumption(tmp_path):
    """Over all of the run so far, it is the plain mean of the weights after each update."""
    biases = {}
    for share in (0, 1):
        heard, config = [], small(averaging=share, total_steps=1536, **{"evaluation.keep": "last"})
        folder = tmp_path / str(share)
        train(config, folder, progress=False, callback=lambda it, to=heard: to.append(it.policy()))
        biases[share] = [agent.policy.actor[-1][1] for agent in heard]
    assert biases[1][-1] == pytest.approx(np.mean(biases[0], axis=0), abs=1e-7)
    assert biases[1][-1] != pytest.approx(biases[0][-1], abs=1e-4)
    RunFolder(folder).restore(learner := PPOLearner(config, folder))
    assert learner.policy().to_bytes() == Policy.load(folder).to_bytes()
    assert MaskablePPO.load(folder / "checkpoint.zip").num_timesteps == 1536


@pytest.mark.parametrize("norm_obs", [True, False])
def test_a_model_that_saw_normalised_observations_is_refused(tmp_path, norm_obs):
    envs = VecNormalize(make_vec_env("dames", 2, seed=0, dtype="float32"), norm_obs=norm_obs)
    model = MaskablePPO("MlpPolicy", envs, n_steps=8, batch_size=16, n_epochs=1, seed=0)
    model.learn(16).save(path := tmp_path / "model.zip")
    batch, observations, masks = positions("dames", 20)
    if norm_obs:
        with pytest.raises(InputError, match="trained under VecNormalize"):
            ludotheque.agent(path, batch.game, trust=True)
    else:
        chances = ludotheque.agent(path, batch.game, trust=True).probabilities(observations, masks)
        trained = model.predict(observations, action_masks=masks, deterministic=True)[0]
        assert chances.argmax(axis=1).tolist() == trained.tolist()
