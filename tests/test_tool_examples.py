"""The examples that take datasets and runs to other tools, briefly."""

import os
import re
import runpy
import subprocess
import sys

import gymnasium
import minari
import numpy as np
import pytest

from tests.small_runs import metrics
from tests.support import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    """Runs an example in an empty folder, and gives its variables and its output."""
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        return runpy.run_path(str(ROOT / "examples" / f"{name}.py")), capsys.readouterr().out

    return run


def test_a_clone_of_the_master_beats_random_play(example, command):
    command("dataset", "dames", "master", "--games", 200, "--skip-forced", "--out", "games.npz")
    output = example("clone_master", "games.npz")[1]
    assert float(re.search(r"^trained .* (\S+) to ", output, re.MULTILINE)[1]) > 0.8


@pytest.mark.filterwarnings("ignore:`.*` is set to None")  # Minari asks for an author, and so on
def test_minari_loads_one_seats_games(example, command, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    command("dataset", "dames", "heuristic", "random", "--games", 6, "--out", "games.npz")
    data = example("minari_dataset", "games.npz", 1)[0]["data"]
    dataset = minari.load_dataset("ludotheque/dames/seat1-v0")
    assert [each.rewards.sum() for each in dataset] == data["final_return"][:, 1].tolist()
    for episode in dataset:
        assert episode.terminations.tolist() == [False] * (len(episode) - 1) + [True]
        assert len(episode.observations) == len(episode) + 1
        assert episode.infos["action_mask"][np.arange(len(episode)), episode.actions].all()
        mask = episode.infos["action_mask"][0]
        assert mask[dataset.action_space.sample(mask)]
    assert dataset.recover_environment().reset(seed=0)[1]["seat"] == 1


@pytest.mark.filterwarnings("ignore:`.*` is set to None", "ignore::ResourceWarning")
def test_minari_collects_infos_across_a_forfeit(tmp_path, monkeypatch):
    pytest.importorskip("jax", reason="Minari's collector needs it")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(gymnasium.make("ludotheque/Dames-v0"), record_infos=True)
    _, info = env.reset(seed=0)
    info = env.step(info["action_mask"].argmax())[-1]
    env.step(info["action_mask"].argmin())
    (episode,) = env.create_dataset("forfeit-v0")
    env.close()
    assert episode.infos["forfeit"].tolist() == [False, False, True]


def test_optuna_prunes_a_run_before_its_end(example, monkeypatch):
    monkeypatch.setattr("optuna.Trial.should_prune", lambda trial: trial.number == 1)
    trials = example("optuna_search", 8192, 2)[0]["study"].trials
    found = [(each.state.name, list(each.intermediate_values)) for each in trials]
    assert found == [("COMPLETE", [2048, 4096, 6144, 8192]), ("PRUNED", [2048])]


def test_weights_and_biases_gets_every_update_offline(tmp_path):
    folders = ("WANDB_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR")
    variables = os.environ | dict.fromkeys(folders, str(tmp_path))
    variables |= {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    script = [sys.executable, ROOT / "examples/wandb_logging.py", "32768"]
    subprocess.run(script, cwd=tmp_path, env=variables, check=True, capture_output=True)
    (log,), (run,) = tmp_path.glob("wandb/offline-run-*/*.wandb"), tmp_path.glob("runs/*")
    losses = [row["train/value_loss"].encode() for row in metrics(run)]
    assert [loss in log.read_bytes() for loss in losses] == [True, True]
