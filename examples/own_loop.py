"""A loop of one's own on `Batch`: an actor-critic plays both sides of Dames.

pip install torch
python examples/own_loop.py [STEPS]
"""

import sys

import torch
from torch import nn

import ludotheque

STEPS = int(sys.argv[1]) if sys.argv[1:] else 500_000
GAMES, HORIZON, GAMMA, LAMBDA = 256, 16, 0.99, 0.9

torch.manual_seed(0)
batch = ludotheque.batch("dames", num_envs=GAMES)
game = batch.game
network = nn.Sequential(
    nn.Linear(game.observation_size, 128), nn.ReLU(), nn.Linear(128, game.num_actions + 1)
)
optimiser = torch.optim.Adam(network.parameters(), lr=3e-3)


def think(observations, masks):
    """The policy and the value of whoever is to act."""
    outputs = network(torch.from_numpy(observations).float())
    logits = outputs[:, :-1].masked_fill(~torch.from_numpy(masks).bool(), -1e9)
    return torch.distributions.Categorical(logits=logits), outputs[:, -1]


step = batch.reset(seed=0)
for _ in range(STEPS // (GAMES * HORIZON)):
    history = []
    for _ in range(HORIZON):
        policy, value = think(step.observation, step.action_mask)
        action, mover = policy.sample(), step.player
        step = batch.step(action.numpy())
        reward = torch.from_numpy(step.rewards[range(GAMES), mover])
        # The next value is the next mover's: our own if we act again, else the opposite of ours.
        # After the end it is a new game's, and does not count.
        carry = torch.where(torch.from_numpy(step.player == mover), GAMMA, -GAMMA)
        carry[step.terminated | step.truncated] = 0
        history.append((policy.log_prob(action), policy.entropy(), value, reward, carry))

    ahead = think(step.observation, step.action_mask)[1].detach()
    loss = 0
    for log_probability, entropy, value, reward, carry in reversed(history):
        target = reward + carry * ahead
        advantage = target - value.detach()
        loss += (-advantage * log_probability + (target - value) ** 2 / 2 - 0.003 * entropy).mean()
        ahead = LAMBDA * target + (1 - LAMBDA) * value.detach()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def trained(observations, masks):
    return think(observations, masks)[0].mode.numpy()


print(ludotheque.evaluate(game, [trained, "random"]))
