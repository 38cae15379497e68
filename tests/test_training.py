import dataclasses
import errno
import json
import os
import signal
import subprocess
import sys
import time

import gymnasium
import numpy as np
import pytest
import safetensors.numpy
import torch
from sb3_contrib import MaskablePPO

import ludotheque
from ludotheque import InputError
from ludotheque.networks.policy import Policy, load_policy
from ludotheque.support.files import shipped_configs
from ludotheque_training import load_config, make_vec_env, train
from ludotheque_training.ppo.league import League
from ludotheque_training.run.config_files import read_config
from tests.small_runs import SMALL, contents, metrics, positions, small

pytestmark = pytest.mark.slow
SELF_PLAY = {**SMALL, "opponents": ["random", "self"], "self_play.snapshots": 4}


def flags(changes):
    return ["--set", *(f"{key}={json.dumps(value)}" for key, value in changes.items())]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "été 1"
    changes = {**SELF_PLAY, "options.rules": "american", "evaluation.times": 1}
    train(load_config("quickstart", changes), folder, progress=False)
    return folder


def test_the_run_folder_is_complete(run):
    assert {path.name for path in run.iterdir()} - {".lock"} == {
        *("config.yaml", "versions.json", "metrics.csv", "tensorboard", "checkpoint.zip"),
        *("policy.safetensors", "snapshots", "summary.json", "learning_curve.png"),
    }
    assert [int(row["steps"]) for row in metrics(run)] == list(range(512, 4097, 512))
    seconds = [float(row["cpu_seconds"]) for row in metrics(run)]
    assert 0 < seconds[0] < seconds[-1]
    assert load_config(run).options["rules"] == "american"
    assert json.loads((run / "versions.json").read_text())["torch"] == torch.__version__
    policy = Policy.load(run)
    assert (policy.game, policy.options, policy.env_version) == ("dames", {"rules": "american"}, 0)


def test_a_policy_plays_without_torch_and_lends_its_options(run):
    script = (
        "import sys; sys.modules['torch'] = None; from ludotheque.cli import main;"
        "main(['evaluate', 'dames', sys.argv[1], 'random', '--games', '4', '--json'])"
    )
    report = json.loads(subprocess.check_output([sys.executable, "-c", script, run]))
    assert (report["games"], report["options"]) == (4, {"rules": "american"})


def test_the_same_seed_gives_the_same_policy(tmp_path):
    def weights(name, seed):
        train(
            load_config("quickstart", {**SELF_PLAY, "seed": seed}), tmp_path / name, progress=False
        )
        return (tmp_path / name / "policy.safetensors").read_bytes()

    assert weights("a", 1) == weights("b", 1) != weights("c", 2)


def test_self_play_learns_the_known_strategy_of_a_tiny_game(matchsticks, tmp_path):
    """Leave a multiple of four. A loss comes only after the opponent's move, and must be seen."""
    changes = {"game": "matchsticks", "opponents": ["self"], "total_steps": 60_000}
    changes |= {"ppo.learning_rate": 0.01, "ppo.n_epochs": 2, "evaluation.times": 1}
    changes |= {"starts": [{"opening_moves": 0}, {"opening_moves": 2}]}
    train(small(**changes), tmp_path, progress=False)
    agent = ludotheque.agent(tmp_path, matchsticks)
    for sticks in range(1, 10):
        state = matchsticks.parse(f"1:{sticks}")
        if sticks % 4:
            assert agent.act(state) + 1 == sticks % 4
            assert agent.values(state.observe()) > 0.5
        else:
            assert agent.values(state.observe()) < -0.5


def test_imitation_copies_the_teacher(matchsticks, tmp_path):
    """The teacher always takes one, which no reward would teach."""
    teacher = {"agent": "tests.support:first_legal", "share": 1}
    changes = {"game": "matchsticks", "imitation": teacher, "ppo.learning_rate": 0.01}
    train(small(**changes), tmp_path, progress=False)
    agent = ludotheque.agent(tmp_path, matchsticks)
    assert {agent.act(matchsticks.parse(f"0:{sticks}")) for sticks in range(1, 11)} == {0}


@pytest.mark.parametrize(
    "name", [name for name in shipped_configs() if read_config(name).algorithm == "ppo"]
)
def test_every_shipped_config_of_ppo_trains(name, tmp_path):
    changes = {"evaluation.times": 1}
    if module := read_config(name).network.module:
        changes["network"] = {"module": module, "arguments": {"channels": 4}}
    assert train(small(name, **changes), tmp_path, progress=False).steps == 4096
    assert load_policy(tmp_path).game == load_config(name).game


def test_opponents_follow_their_schedules_and_the_harder_are_drawn_more():
    opponents = [
        "random",
        "heuristic",
        {"agent": "alphabeta:1", "weight": [0, 2], "learner_seat": 1},
    ]
    league = League(small(opponents=opponents, num_envs=2000, prefer_hard=1))
    assert league.opponent_chances() == pytest.approx([0.5, 0.5, 0])
    league.set_progress(0.5)
    league.reset(0)
    assert np.bincount(league._slots) / 2000 == pytest.approx([1 / 3] * 3, abs=0.04)
    assert (league.seats[league._slots == 2] == 1).all()
    for _ in range(100):
        outcome = league.step(league.observe()[1].argmax(axis=1))
        league.restart(np.flatnonzero(outcome.terminated))
    assert league.scores[0] > league.scores[1]
    assert league.opponent_chances()[0] < league.opponent_chances()[1]


def test_skipping_forced_actions_leaves_only_choices_and_loses_no_reward():
    league = League(small("mouse_race", num_envs=200))
    league.reset(0)
    for _ in range(30):
        masks = league.observe()[1]
        assert (masks.sum(axis=1) > 1).all()
        outcome = league.step(masks.argmax(axis=1))
        ended = np.flatnonzero(outcome.terminated | outcome.truncated)
        returns = [league.state(row).returns()[league.seats[row]] for row in range(200)]
        assert outcome.rewards.tolist() == returns
        league.restart(ended)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.usefixtures("signals_are_heard")
def test_a_stopped_run_resumes(tmp_path, command, stop):
    changes = {**SELF_PLAY, "total_steps": 512 * 60, "evaluation.times": 12}
    arguments = ["train", "quickstart", "--out", str(tmp_path), *flags(changes)]
    process = subprocess.Popen(
        [sys.executable, "-m", "ludotheque", *arguments], stderr=subprocess.PIPE
    )
    while not (tmp_path / "metrics.csv").exists() and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(stop)
    errors = process.communicate()[1].decode()
    assert "Traceback" not in errors
    assert "--resume" in errors
    before = metrics(tmp_path)
    assert 0 < len(before) < 60

    assert command("train", tmp_path, "--resume")[0] == 0
    after = metrics(tmp_path)
    assert after[: len(before) - 1] == before[:-1]  # the last may have awaited its evaluation
    assert sum(bool(row["eval/random"]) for row in after) == 12
    assert [int(row["steps"]) for row in after] == list(range(512, 512 * 61, 512))
    assert len(list((tmp_path / "snapshots").iterdir())) == 5
    optimiser = MaskablePPO.load(tmp_path / "checkpoint.zip").policy.optimizer
    assert {int(state["step"]) for state in optimiser.state.values()} == {60 * 4}


def test_a_run_is_never_overwritten(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    assert command("train", "quickstart", *flags(SMALL))[0] == 0
    first = tmp_path / "runs" / "quickstart"
    before = contents(first)
    assert "runs/quickstart-2" in command("train", "quickstart", *flags(SMALL))[1]
    with pytest.raises(InputError, match="is not empty; add resume=True"):
        train(small(), first)
    with pytest.raises(InputError, match="was trained with seed: 0, not 1"):
        train(small(seed=1), first, resume=True)
    assert contents(first) == before


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    train(small(), tmp_path, progress=False)
    before = (tmp_path / "checkpoint.zip").read_bytes()

    def fail_on_large_files(descriptor):
        if os.fstat(descriptor).st_size > 20_000:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail_on_large_files)
        with pytest.raises(OSError, match="No space left"):
            train(small(total_steps=8192), tmp_path, resume=True, progress=False)
    assert (tmp_path / "checkpoint.zip").read_bytes() == before
    assert train(small(total_steps=8192), tmp_path, resume=True, progress=False).steps == 8192
    (tmp_path / "checkpoint.zip").write_bytes(before[:5000])
    with pytest.raises(InputError, match=r"checkpoint\.zip is cut off"):
        train(small(), tmp_path, resume=True, progress=False)


def test_a_foreign_or_damaged_policy_is_named_as_such(run, tmp_path):
    path, policy = tmp_path / "policy.safetensors", Policy.load(run)
    race = dataclasses.replace(policy, game="mouse_race").to_bytes()
    for data, name, message in [
        (policy.to_bytes(), "solitaire", "made for dames v0, not for solitaire v0"),
        (dataclasses.replace(policy, env_version=1).to_bytes(), "dames", "made for dames v1"),
        (race, "mouse_race", "made for 241 observation entries and 161 actions"),
        (policy.to_bytes()[:-9], "dames", "is cut off"),
        (b"", "dames", "is cut off"),
        (safetensors.numpy.save({"w": np.zeros(3)}), "dames", "not a Ludothèque policy"),
        (policy.to_bytes().replace(b'format\\": 4', b'format\\": 7'), "dames", "policy format 7"),
        (dataclasses.replace(policy, critic=[]).to_bytes(), "dames", "has no critic layers"),
    ]:
        path.write_bytes(data)
        with pytest.raises(InputError, match=message):
            ludotheque.agent(path, ludotheque.game(name))


@pytest.mark.parametrize("activation", [torch.nn.Tanh, torch.nn.ELU])
def test_a_users_own_model_trains_with_no_wrapper_and_loads_with_trust(tmp_path, activation):
    env = (
        gymnasium.make("ludotheque/Dames-v0")
        if activation is torch.nn.Tanh
        else make_vec_env("dames", 2)
    )
    model = MaskablePPO(
        "MlpPolicy", env, n_steps=64, policy_kwargs={"activation_fn": activation}, seed=0
    )
    model.learn(64).save(tmp_path / "mine.zip")
    batch, observations, masks = positions("dames", 20)
    agent = ludotheque.agent(tmp_path / "mine.zip", batch.game, trust=True)
    expected = model.predict(observations, action_masks=masks, deterministic=True)[0]
    assert [agent.act(batch.state(index)) for index in range(20)] == expected.tolist()
    with pytest.raises(InputError, match=r"made for observations of shape \(241,\)"):
        ludotheque.agent(tmp_path / "mine.zip", ludotheque.game("solitaire"), trust=True)
