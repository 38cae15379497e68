"""Train each example in an environment of its own, and require that it beats random play.

python scripts/test_examples.py [EXAMPLE...]
"""

import argparse
import os
import re
import subprocess
import sys

from environments import ROOT, python_with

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


def passes(example: str) -> bool:
    try:
        python = python_with(*EXAMPLES[example])
    except subprocess.CalledProcessError:
        return False
    finished = subprocess.run(
        [python, ROOT / "examples" / f"{example}.py"],
        env={"OMP_NUM_THREADS": "1", **os.environ},  # the networks are too small for more
        stdout=subprocess.PIPE,
        text=True,
    )
    print(finished.stdout, flush=True)
    low = re.search(r"^trained .* (\S+) to ", finished.stdout, re.MULTILINE)
    return finished.returncode == 0 and low is not None and float(low[1]) >= LEAST_SCORE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("examples", metavar="EXAMPLE", nargs="*", help=", ".join(EXAMPLES))
    chosen = parser.parse_args().examples or list(EXAMPLES)
    if unknown := set(chosen) - set(EXAMPLES):
        parser.error(f"unknown example {min(unknown)}; choose from: {', '.join(EXAMPLES)}")
    verdicts = {example: passes(example) for example in chosen}
    for example, passed in verdicts.items():
        print(f"{example}: {'passed' if passed else 'FAILED'}")
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
