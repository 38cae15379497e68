"""Training runs that take a second."""

import csv

import ludotheque
from ludotheque_training import load_config

SMALL = {
    "total_steps": 4096,
    "num_envs": 32,
    "threads": 1,
    "precision": "float32",
    "ppo.n_steps": 16,
    "ppo.batch_size": 128,
    "ppo.n_epochs": 1,
    "network.policy": [32],
    "network.value": [16],
    "evaluation.times": 2,
    "evaluation.games": 10,
    "evaluation.final_games": 10,
}


def small(name="quickstart", **changes):
    """A `network` among the changes takes the place of the small perceptrons."""
    return load_config(name, {**SMALL, **changes})


def metrics(folder):
    with (folder / "metrics.csv").open() as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path: path.read_bytes() for path in folder.glob("*.*")}


def positions(name, count=200, **options):
    batch = ludotheque.batch(name, count, **options)
    batch.reset(seed=0)
    for _ in range(15):
        step = batch.step(batch.random_actions())
    return batch, step.observation, step.action_mask
