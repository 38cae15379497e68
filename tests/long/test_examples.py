"""Train each example in an environment of its own, and require that it beats random play."""

import os
import re
import subprocess

import pytest

from tests.long.environments import ROOT, python_with

# The environment of each example, and what it holds besides Ludothèque and torch.
EXAMPLES = {
    "maskable_ppo": ("sb3", ["sb3-contrib"]),
    "masked_dqn": ("torch", []),
    "own_loop": ("torch", []),
    "rllib_ppo": ("rllib", ["ray[rllib]"]),
    "tianshou_ppo": ("tianshou", ["tianshou"]),
    "torchrl_ppo": ("torchrl", ["torchrl"]),
    "value_iteration": ("torch", []),
}
LEAST_SCORE = 0.8  # for the low end of the interval; an untrained network stays well below


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_learns_to_beat_random_play(example):
    printed = subprocess.check_output(
        [python_with(*EXAMPLES[example]), ROOT / "examples" / f"{example}.py"],
        env={"OMP_NUM_THREADS": "1", **os.environ},  # the networks are too small for more
        text=True,
    )
    print(printed)
    assert float(re.search(r"^trained .* (\S+) to ", printed, re.MULTILINE)[1]) >= LEAST_SCORE
