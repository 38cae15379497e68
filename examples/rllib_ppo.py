"""RLlib's PPO plays both sides of Chinese Checkers, through RLlib's own PettingZoo adapter.

A player acts twice in a row in every move: it picks a peg, then places it.

pip install . "ray[rllib]" torch
python examples/rllib_ppo.py [STEPS]
"""

import os
import sys
from unittest import mock

# Ray reads these on import. The second keeps it on loopback, on Linux too.
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env
from torch import nn

import ludotheque

STEPS = int(sys.argv[1]) if sys.argv[1:] else 12_000
ROLLOUT = 1000
OPTIONS = {"pegs": 3, "win_rule": "filled", "reward": "progress", "max_turns": 40}
game = ludotheque.game("chinese_checkers", **OPTIONS)


def network(outputs):
    return nn.Sequential(nn.Linear(game.observation_size, 128), nn.ReLU(), nn.Linear(128, outputs))


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """RLlib's default modules do not apply a mask."""

    def setup(self):
        self.actor, self.critic = network(game.num_actions), network(1)

    def _forward(self, batch, **kwargs):
        seen = batch[Columns.OBS]
        logits = self.actor(seen["observation"].float())
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(seen["action_mask"] == 0, -1e9)}

    def compute_values(self, batch, embeddings=None):
        return self.critic(batch[Columns.OBS]["observation"].float()).squeeze(-1)


# Even without the dashboard, Ray's API server would probe for cloud metadata.
with mock.patch("ray._private.node.Node.start_api_server"):
    ray.init("local", num_cpus=1, include_dashboard=False)

register_env("game", lambda _: PettingZooEnv(ludotheque.env("chinese_checkers", **OPTIONS)))
algorithm = (
    PPOConfig()
    .environment("game")
    .env_runners(num_env_runners=0, batch_mode="complete_episodes")
    .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
    .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
    .training(
        train_batch_size_per_learner=ROLLOUT,
        minibatch_size=250,
        num_epochs=4,
        lr=3e-3,
        gamma=0.9,
        lambda_=0.8,
        entropy_coeff=0.01,
        use_kl_loss=False,
    )
    .debugging(seed=0)
    .build_algo()
)
for _ in range(STEPS // ROLLOUT):
    algorithm.train()
module = algorithm.get_module("shared")


def trained(observations, masks):
    seen = {"observation": torch.from_numpy(observations), "action_mask": torch.from_numpy(masks)}
    logits = module.forward_inference({Columns.OBS: seen})[Columns.ACTION_DIST_INPUTS]
    return logits.argmax(dim=1).numpy()


print(ludotheque.evaluate(game, [trained, "random"]))
algorithm.stop()
