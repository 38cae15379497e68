"""Checkpoints and a sweep that the first release wrote. Never edit the stored files."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from sb3_contrib import MaskablePPO

from ludotheque.networks.policy import Policy
from ludotheque_training import cluster, load_config, train
from tests.small_runs import metrics, positions

DATA = Path(__file__).parent / "data"
RUNS = DATA / "checkpoints_format_1"
OUTPUTS = json.loads((RUNS / "outputs.json").read_text("utf-8"))


@pytest.mark.slow
@pytest.mark.parametrize("kind", OUTPUTS)
def test_sb3_loads_a_released_checkpoint_and_it_plays_as_it_did(kind):
    config, model = load_config(RUNS / kind), MaskablePPO.load(RUNS / kind / "checkpoint.zip")
    _, observations, masks = positions(config.game, 8, **config.options)
    with torch.no_grad():
        inputs = torch.as_tensor(observations)
        chances = model.policy.get_distribution(inputs, masks).distribution.probs.amax(dim=1)
        values = model.policy.predict_values(inputs)[:, 0]
    actions = model.predict(observations, action_masks=masks, deterministic=True)[0]
    assert actions.tolist() == OUTPUTS[kind]["actions"]
    assert chances.tolist() == pytest.approx(OUTPUTS[kind]["chances"], abs=1e-5)
    assert values.tolist() == pytest.approx(OUTPUTS[kind]["values"], abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("kind", OUTPUTS)
def test_a_released_checkpoint_resumes_with_its_policy_and_its_optimiser(kind, tmp_path):
    folder = shutil.copytree(RUNS / kind, tmp_path / kind)
    config = load_config(folder)
    assert train(config, folder, resume=True, progress=False).steps == 512
    observations = positions(config.game, 8, **config.options)[1]
    values = Policy.load(folder).values(observations)
    assert values == pytest.approx(OUTPUTS[kind]["values"], abs=1e-5)

    train(load_config(folder, {"total_steps": 768}), folder, resume=True, progress=False)
    assert [row["steps"] for row in metrics(folder)] == ["256", "512", "768"]
    optimiser = MaskablePPO.load(folder / "checkpoint.zip").policy.optimizer
    assert {int(state["step"]) for state in optimiser.state.values()} == {3 * 3 * 4}


@pytest.mark.slow
def test_a_released_sweep_is_found_finished_though_it_lacks_newer_keys(
    tmp_path, command, monkeypatch
):
    monkeypatch.delattr(cluster, "connected")
    folder = shutil.copytree(DATA / "sweep_format_1", tmp_path / "sweep")
    assert "algorithm" not in (folder / "seed=0/config.yaml").read_text()
    arguments = ("sweep", DATA / "sweep_format_1.yaml", "--grid", "seed=0,1", "--out", folder)
    status, out, err = command(*arguments, "--json")
    assert (status, err.split(", in")[0]) == (0, "0 to train, 2 already finished")
    (stored,) = json.loads((DATA / "sweep_format_1/sweep.json").read_text())["results"]
    assert stored.items() <= json.loads(out)["results"][0].items()
    assert "with ppo.gamma: 0.99, not 0.5" in command(*arguments, "--set", "ppo.gamma=0.5")[2]
