"""What a release did, it must go on doing. These guard against change, and prove nothing else.

Never edit the stored files. A new environment version or file format gets new ones beside them.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import ludotheque
from ludotheque.games import GAMES
from ludotheque_training import load_config, train

DATA = Path(__file__).parent / "data"
PLAYTHROUGHS = json.loads((DATA / "playthroughs.json").read_text("utf-8"))


def playthrough(name, options):
    """A digest of all that players receive over many seeded games, and where the first one ends."""
    batch, digest = ludotheque.batch(name, 16, **options), hashlib.sha256()
    batch.reset(seed=2026)
    for _ in range(400):
        step = batch.step(batch.random_actions())
        for part in (*step[:3], step.rewards.round(5) + 0.0, step.terminated, step.truncated):
            digest.update(part.tobytes())
    for player in range(batch.game.players):
        digest.update(batch.state(0).observe(player).tobytes())
    return {"digest": digest.hexdigest()[:16], "position": batch.state(0).text()}


@pytest.mark.parametrize("stored", PLAYTHROUGHS, ids=lambda stored: stored["id"])
def test_an_environment_id_plays_as_it_did(stored):
    assert GAMES[stored["game"]].env_id() == stored["id"]
    assert playthrough(stored["game"], stored["options"]) == stored["result"]


def test_a_policy_of_format_1_plays_as_it_did():
    game = ludotheque.game("cat_and_mouse")
    agent, state = ludotheque.agent(DATA / "run_format_1", game), game.initial_state(0)
    expected = json.loads((DATA / "run_format_1_outputs.json").read_text("utf-8"))
    chances = agent.probabilities(state.observe(), state.action_mask())
    assert chances[np.flatnonzero(chances)] == pytest.approx(expected["probabilities"], abs=1e-5)
    assert agent.values(state.observe()) == pytest.approx(expected["value"], abs=1e-5)


def test_a_config_and_a_run_folder_of_format_1_resume(tmp_path):
    folder = shutil.copytree(DATA / "run_format_1", tmp_path / "run")
    config = load_config(folder, {"total_steps": 1024})
    assert (config.game, config.network.policy, config.seed) == ("cat_and_mouse", [4], 7)
    before = (folder / "metrics.csv").read_text().splitlines()
    assert train(config, folder, resume=True, progress=False).steps == 1024
    after = (folder / "metrics.csv").read_text().splitlines()
    assert (after[: len(before)], len(after)) == (before, len(before) + 2)


def test_the_public_names_stay():
    names = "Agent Batch Game GaveUpError IllegalActionError InputError State Step"
    functions = "agent batch env evaluate game tournament"
    assert {*names.split(), *functions.split()} <= set(ludotheque.__all__) <= set(dir(ludotheque))
