"""Runs, checkpoints and a sweep that the releases wrote. Never edit the stored files."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

import ludotheque
from ludotheque.networks.policy import Policy
from ludotheque_training import cluster, load_config, train
from ludotheque_training.run.config import config_for_run
from tests.small_runs import metrics, positions

DATA = Path(__file__).parent / "data"
RUNS = DATA / "checkpoints_format_1"
OUTPUTS = json.loads((RUNS / "outputs.json").read_text("utf-8"))
SECOND = DATA / "release_6c2e988"
# The runs of each release since the second, with what their policies answered then.
STORED = {
    path.parent / kind: answers
    for path in sorted(DATA.glob("release_*/trained/outputs.json"))
    for kind, answers in json.loads(path.read_text("utf-8")).items()
}
for_stored_runs = pytest.mark.parametrize(
    "source", STORED, ids=lambda run: f"{run.parents[1].name}-{run.name}"
)
# A key of no effect may be reported, but the run must open.
may_warn = pytest.mark.filterwarnings("ignore::UserWarning")
# SB3's own loader unpickles arrays. Ours does not, so the tests of resuming need no such mark.
needs_numpy_2 = pytest.mark.skipif(
    np.__version__.startswith("1."), reason="NumPy 1 cannot unpickle the arrays of NumPy 2"
)


@pytest.mark.slow
@needs_numpy_2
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
@needs_numpy_2
@pytest.mark.usefixtures("released_net")
def test_sb3_loads_a_checkpoint_of_the_second_release_as_it_is():
    assert MaskablePPO.load(SECOND / "trained/module_ppo/checkpoint.zip").num_timesteps == 256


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


@pytest.fixture
def released_net(tmp_path, monkeypatch):
    """Puts the module that some of the stored runs name in the working folder."""
    shutil.copy(SECOND / "released_net.txt", tmp_path / "released_net.py")
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("released_net", None)


def outputs(spec, config):
    """What a policy answers in a few positions of the game of `config`."""
    batch, observations, masks = positions(config.game, 6, **config.options)
    agent = ludotheque.agent(spec, batch.game, sample=False, trust=True)
    return {
        "actions": [agent.act(batch.state(index)) for index in range(6)],
        "chances": agent.probabilities(observations, masks).max(axis=1).tolist(),
        "values": agent.values(observations).ravel().tolist(),
    }


def close_to(expected, tolerance=1e-5):
    return {key: pytest.approx(value, abs=tolerance) for key, value in expected.items()}


@may_warn
@pytest.mark.slow
@pytest.mark.usefixtures("released_net")
@for_stored_runs
def test_a_stored_run_plays_searches_and_resumes(source, tmp_path):
    folder = shutil.copytree(source, tmp_path / source.name)
    config, before = load_config(folder), metrics(folder)
    assert outputs(folder, config) == close_to(STORED[source])
    state = ludotheque.game(config.game, **config.options).initial_state(0)
    searcher = ludotheque.agent(f"{folder}@8", state.game, trust=True)
    assert searcher.act(state) in state.legal_actions()

    assert train(config, folder, resume=True, progress=False).steps == 256
    assert outputs(folder, config) == close_to(STORED[source])
    train(load_config(folder, {"total_steps": 384}), folder, resume=True, progress=False)
    after = metrics(folder)
    assert [row["steps"] for row in after] == ["128", "256", "384"]
    assert all(old.items() <= new.items() for old, new in zip(before, after, strict=False))


@may_warn
@pytest.mark.slow
@pytest.mark.usefixtures("released_net")
@for_stored_runs
def test_a_new_run_starts_from_a_stored_run(source, tmp_path):
    frozen = {"init": str(source), f"{load_config(source).algorithm}.learning_rate": 0}
    config = load_config(source, frozen | {"total_steps": 128})
    train(config, tmp_path / "run", progress=False)
    assert outputs(tmp_path / "run", config) == close_to(STORED[source])


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(DATA.glob("release_*/*.onnx")), ids=lambda path: path.stem)
def test_a_stored_onnx_file_plays_as_the_run_that_it_was_exported_from(path):
    source = path.parent / "trained" / path.stem
    assert outputs(path, load_config(source)) == close_to(STORED[source])


@may_warn
@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["dames", "dames_american", "dames_czech", "chinese_checkers_3", "mouse_race_2"]
)
def test_a_released_config_of_a_master_starts_from_the_master(name, tmp_path):
    brief = {"games": 4, "horizon": 4, "nodes": 4, "buffer": 64, "batch_size": 8, "endings": False}
    changes = {f"alphazero.{key}": value for key, value in brief.items()}
    changes |= {"init": "master", "alphazero.learning_rate": 0, "total_steps": 16}
    changes["alphazero.local"] = []  # as a run folder of that release spells it out
    changes["evaluation"] = {"against": "heuristic", "times": 1, "games": 1, "final_games": 1}
    config = load_config(SECOND / "configs" / f"master_{name}.yaml", changes)
    train(config, tmp_path / "run", progress=False)
    assert outputs(tmp_path / "run", config) == close_to(outputs("master", config), 1e-4)
    train(config, tmp_path / "run", resume=True, progress=False)


def test_layers_that_the_master_no_longer_has_give_way_with_a_warning():
    config = load_config(SECOND / "configs" / "master_dames.yaml", {"init": "master"})
    with pytest.warns(UserWarning, match=r"master's alphazero.trunk, \[640\], and not \[512\]"):
        assert config_for_run(config, None).alphazero.trunk == [640]


@pytest.mark.slow
@may_warn
def test_a_residual_policy_of_the_second_release_plays_as_it_did():
    expected = json.loads((SECOND / "residual.json").read_text("utf-8"))
    config = load_config(SECOND / "trained" / "module_alphazero")
    assert outputs(SECOND / "residual.safetensors", config) == close_to(expected)
