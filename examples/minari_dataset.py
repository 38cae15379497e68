"""Load one seat's games into Minari, for offline reinforcement learning.

pip install "minari[hdf5]"
ludotheque dataset dames heuristic --games 1000 --out games.npz
python examples/minari_dataset.py games.npz [SEAT]
"""

import json
import sys

import gymnasium
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer

import ludotheque

SEAT = int(sys.argv[2]) if sys.argv[2:] else 0

with np.load(sys.argv[1]) as file:
    data = dict(file)
metadata = json.loads(data["metadata"].item())
game = ludotheque.game(metadata["game"], **metadata["options"])

own = np.flatnonzero(data["seat"] == SEAT)
episodes = []
for rows in np.split(own, np.flatnonzero(np.diff(data["episode"][own])) + 1):
    # Minari wants an observation and an info after the last action too.
    final_observation = data["final_observation"][data["episode"][rows[0]], SEAT]
    masks = np.vstack([data["action_mask"][rows], np.zeros(game.num_actions)])
    episodes.append(
        EpisodeBuffer(
            observations=np.vstack([data["observation"][rows], final_observation]),
            actions=data["action"][rows],
            rewards=data["reward"][rows],
            terminations=data["terminated"][rows],
            truncations=data["truncated"][rows],
            infos={"action_mask": masks.astype(np.int8)},  # as `action_space.sample` takes it
        )
    )

# Minari offers this environment to score policies in. Add `opponent=` for another than `random`.
env = gymnasium.make(game.env_id(), seat=SEAT, **metadata["options"])
dataset = minari.create_dataset_from_buffers(
    f"ludotheque/{game.name}/seat{SEAT}-v0",
    episodes,
    env=env,
    algorithm_name=", ".join(metadata["agents"]),
    description=f"The games of player_{SEAT} in {sys.argv[1]}",
)
print(f"{dataset.id}: {dataset.total_episodes:,} episodes, {dataset.total_steps:,} steps")
