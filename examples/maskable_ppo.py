"""Plain MaskablePPO on `gymnasium.make`: one seat of Dames, against a random player.

pip install ".[train]"
python examples/maskable_ppo.py [STEPS]
"""

import sys

import gymnasium
from sb3_contrib import MaskablePPO

import ludotheque

STEPS = int(sys.argv[1]) if sys.argv[1:] else 15_000

# MaskablePPO finds the environment's action_masks() by itself.
env = gymnasium.make("ludotheque/Dames-v0", opponent="random")
model = MaskablePPO(
    "MlpPolicy", env, n_steps=1024, batch_size=256, n_epochs=4, learning_rate=2e-3, seed=0
)
model.learn(STEPS)


def trained(observations, masks):
    return model.predict(observations, action_masks=masks, deterministic=True)[0]


print(ludotheque.evaluate("dames", [trained, "random"]))
