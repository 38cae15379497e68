"""Tianshou's PPO plays both sides of Dames, through Tianshou's own PettingZoo adapter.

A player acts twice in a row when it huffs, or captures several pieces.

pip install . tianshou
python examples/tianshou_ppo.py [STEPS]
"""

import logging
import sys

import numpy as np
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OnPolicyTrainerParams
from torch import nn

import ludotheque

STEPS = int(sys.argv[1]) if sys.argv[1:] else 50_000
GAMES, ROLLOUT = 64, 4096
game = ludotheque.game("dames")


def sign(obs):
    return torch.as_tensor(np.where(obs.agent_id == "player_0", 1.0, -1.0), dtype=torch.float32)


class Network(nn.Sequential):
    def __init__(self, outputs):
        super().__init__(nn.Linear(game.observation_size, 128), nn.ReLU(), nn.Linear(128, outputs))

    def forward(self, obs):
        return super().forward(torch.as_tensor(obs.obs, dtype=torch.float32))


class Actor(Network):
    def forward(self, obs, state=None, info=None):
        """Tianshou's PPO does not apply the adapter's mask by itself."""
        return super().forward(obs).masked_fill(~torch.as_tensor(obs.mask), -1e9), state


class Critic(Network):
    def forward(self, obs):
        """The value for player_0, whoever is to act."""
        return super().forward(obs) * sign(obs)[:, None]


class SelfPlayPPO(PPO):
    """Counts returns over all steps, for player_0, and gives player_1 the opposite advantage.

    MultiAgentOnPolicyAlgorithm shows an agent only its own steps, so that it never sees
    a loss that the other's move brings.
    """

    def _preprocess_batch(self, batch, buffer, indices):
        batch.rew = batch.rew[:, 0]
        batch = super()._preprocess_batch(batch, buffer, indices)
        batch.adv *= sign(batch.obs)
        return batch


# Its statistics complain at every rollout that each game has two returns.
logging.getLogger("tianshou.data.stats").setLevel(logging.ERROR)
torch.manual_seed(0)
np.random.seed(0)
envs = DummyVectorEnv([lambda: PettingZooEnv(ludotheque.env("dames"))] * GAMES)
envs.seed(0)
actor = Actor(game.num_actions)
algorithm = SelfPlayPPO(
    policy=DiscreteActorPolicy(actor=actor, action_space=envs.action_space[0]),
    critic=Critic(1),
    optim=AdamOptimizerFactory(lr=2e-3),
    gae_lambda=0.9,
    max_batchsize=ROLLOUT,
)
algorithm.run_training(
    OnPolicyTrainerParams(
        training_collector=Collector(algorithm, envs, VectorReplayBuffer(ROLLOUT, GAMES)),
        max_epochs=1,
        epoch_num_steps=STEPS,
        collection_step_num_env_steps=ROLLOUT,
        update_step_num_repetitions=3,
        batch_size=512,
        multi_agent_return_reduction=lambda returns: returns[:, 0],
        show_progress=False,
        verbose=False,
    )
)


def trained(observations, masks):
    logits, _ = actor(Batch(obs=observations, mask=masks.astype(bool)))
    return logits.argmax(dim=1).numpy()


print(ludotheque.evaluate(game, [trained, "random"]))
