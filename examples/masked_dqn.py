"""Double DQN with action masks, on `gymnasium.make_vec`: one seat of Dames, against random play.

pip install torch
python examples/masked_dqn.py [STEPS]
"""

import copy
import sys

import gymnasium
import torch
from torch import nn

import ludotheque

STEPS = int(sys.argv[1]) if sys.argv[1:] else 150_000
GAMES, MEMORY, BATCH, GAMMA, LOOK_AHEAD, TARGET_EVERY = 256, 256, 256, 0.97, 6, 25

torch.manual_seed(0)
envs = gymnasium.make_vec("ludotheque/Dames-v0", GAMES, dtype="float32", autoreset_mode="SameStep")
size, num_actions = envs.game.observation_size, envs.game.num_actions
online = nn.Sequential(nn.Linear(size, 128), nn.ReLU(), nn.Linear(128, 1 + num_actions))
optimiser = torch.optim.Adam(online.parameters(), lr=2e-3)

# The replay buffer: a ring of the last MEMORY steps of every game.
seen = torch.zeros(MEMORY, GAMES, size)
allowed = torch.zeros(MEMORY, GAMES, num_actions, dtype=torch.bool)
played = torch.zeros(MEMORY, GAMES, dtype=torch.long)
rewards, carries = torch.zeros(2, MEMORY, GAMES)


def q_values(network, observations, masks):
    """A duelling head. The mask belongs in every maximum, in the targets as much as in play."""
    outputs = network(observations)
    return (outputs[:, :1] + 0.1 * outputs[:, 1:]).masked_fill(~masks, -torch.inf)


def learn(step, target):
    times = torch.randint(max(0, step + 1 - MEMORY), step + 1 - LOOK_AHEAD, (BATCH,))
    games = torch.randint(GAMES, (BATCH,))
    now, later = (times % MEMORY, games), ((times + LOOK_AHEAD) % MEMORY, games)
    with torch.no_grad():
        best = q_values(online, seen[later], allowed[later]).argmax(1, keepdim=True)
        wanted = q_values(target, seen[later], allowed[later]).gather(1, best)[:, 0]
        for ahead in reversed(range(LOOK_AHEAD)):
            then = (times + ahead) % MEMORY, games
            wanted = rewards[then] + carries[then] * wanted
    found = q_values(online, seen[now], allowed[now]).gather(1, played[now][:, None])[:, 0]
    optimiser.zero_grad()
    nn.functional.mse_loss(found, wanted).backward()
    optimiser.step()


observations, infos = envs.reset(seed=0)
for step in range(STEPS // GAMES):
    slot, epsilon = step % MEMORY, max(0.05, 1 - 3 * step * GAMES / STEPS)
    seen[slot], allowed[slot] = map(torch.from_numpy, (observations, infos["action_mask"]))
    greedy = q_values(online, seen[slot], allowed[slot]).argmax(1)
    drawn = (allowed[slot] + torch.rand(GAMES, num_actions)).argmax(1)
    played[slot] = torch.where(torch.rand(GAMES) < epsilon, drawn, greedy)
    observations, reward, terminated, truncated, infos = envs.step(played[slot].numpy())
    rewards[slot] = torch.from_numpy(reward)
    carries[slot] = torch.from_numpy(GAMMA * ~(terminated | truncated))
    if step % TARGET_EVERY == 0:
        target = copy.deepcopy(online)
    if step > LOOK_AHEAD:
        learn(step, target)


def trained(observations, masks):
    inputs = torch.from_numpy(observations).float(), torch.from_numpy(masks).bool()
    return q_values(online, *inputs).argmax(1).numpy()


print(ludotheque.evaluate(envs.game, [trained, "random"]))
