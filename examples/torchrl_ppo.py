"""TorchRL's PPO plays both sides of Chinese Checkers, through TorchRL's own PettingZoo adapter.

A player acts twice in a row in every move: it picks a peg, then places it.

pip install . torchrl
python examples/torchrl_ppo.py [STEPS]
"""

import sys

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import ludotheque

STEPS = int(sys.argv[1]) if sys.argv[1:] else 8000
ROLLOUT = 500
OPTIONS = {"pegs": 3, "win_rule": "filled", "reward": "progress", "max_turns": 40}
game = ludotheque.game("chinese_checkers", **OPTIONS)


class Network(nn.Sequential):
    def __init__(self, outputs):
        super().__init__(nn.Linear(game.observation_size, 128), nn.ReLU(), nn.Linear(128, outputs))

    def forward(self, observations):
        return super().forward(observations.float())


torch.manual_seed(0)
aec = ludotheque.env("chinese_checkers", **OPTIONS)
env = PettingZooWrapper(aec, use_mask=True, group_map={"players": aec.possible_agents}, seed=0)

OBSERVATION = ("observation", "observation")
actor = ProbabilisticActor(
    TensorDictModule(Network(game.num_actions), [OBSERVATION], ["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=MaskedCategorical,
    default_interaction_type="random",
    return_log_prob=True,
)
critic = TensorDictModule(Network(1), [OBSERVATION], ["state_value"])
estimate = GAE(gamma=0.9, lmbda=0.8, value_network=critic)
ppo = ClipPPOLoss(actor, critic, normalize_advantage=True)
optimiser = torch.optim.Adam(ppo.parameters(), lr=3e-3)


def act(step):
    actor(step["players"])
    return step


for _ in range(STEPS // ROLLOUT):
    with torch.no_grad():
        rollout = env.rollout(ROLLOUT, act, break_when_any_done=False, trust_policy=True)
        steps = rollout["players"].set("next", rollout["next", "players"])
        # Each player's returns run over all steps, since the other's move can end the game.
        steps = estimate(steps.permute(1, 0).contiguous(), time_dim=1)
    # The adapter asks every player for an action at every step, and plays one. Learn from those.
    played = steps[steps["mask"]]
    for _ in range(4):
        for rows in torch.randperm(ROLLOUT).chunk(4):
            losses = ppo(played[rows])
            optimiser.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimiser.step()


def trained(observations, masks):
    inputs = TensorDict({OBSERVATION: observations, "action_mask": masks.astype(bool)}, len(masks))
    return actor.get_dist(inputs).mode.numpy()


print(ludotheque.evaluate(game, [trained, "random"]))
