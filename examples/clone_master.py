"""Behaviour cloning: fit a small network to a dataset of games, and score it.

pip install torch
ludotheque dataset dames master --games 3000 --opening-moves 8 --skip-forced --out games.npz
python examples/clone_master.py games.npz
"""

import json
import sys

import numpy as np
import torch
from torch import nn

import ludotheque

EPOCHS, BATCH_SIZE = 6, 256

with np.load(sys.argv[1]) as data:
    metadata = json.loads(data["metadata"].item())
    observations, masks, actions = data["observation"], data["action_mask"], data["action"]
    # Whole games are held out, with their repeats, since the positions of a game are alike.
    is_held_out = data.get("group", data["episode"]) % 10 == 0  # format 1 has no groups

torch.manual_seed(0)
game = ludotheque.game(metadata["game"], **metadata["options"])
network = nn.Sequential(
    nn.Linear(game.observation_size, 256), nn.ReLU(), nn.Linear(256, game.num_actions)
)
optimiser = torch.optim.Adam(network.parameters(), lr=3e-3)


def logits(observations, masks):
    outputs = network(torch.from_numpy(observations).float())
    return outputs.masked_fill(~torch.from_numpy(masks).bool(), -1e9)


def trained(observations, masks):
    return logits(observations, masks).argmax(dim=1).numpy()


rng = np.random.default_rng(0)
for _ in range(EPOCHS):
    shuffled = rng.permutation(np.flatnonzero(~is_held_out))
    for rows in np.array_split(shuffled, len(shuffled) // BATCH_SIZE + 1):
        targets = torch.from_numpy(actions[rows])
        loss = nn.functional.cross_entropy(logits(observations[rows], masks[rows]), targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

guesses = trained(observations[is_held_out], masks[is_held_out])
print(f"It picks the teacher's action in {np.mean(guesses == actions[is_held_out]):.1%} of tests.")
for opponent in ("random", "baseline"):
    print(ludotheque.evaluate(game, [trained, opponent], games=400))
