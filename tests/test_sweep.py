"""Sweeps and tournaments on Ray. Every node is on loopback, and is stopped by whoever began it."""

import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, stdev
from unittest import mock

import filelock
import pytest

from ludotheque import GaveUpError, InputError
from ludotheque.cli import main
from ludotheque_training import cluster, load_config, train
from ludotheque_training.run.config_files import read_config
from ludotheque_training.sweep import plan_runs, split_values

ROOT = Path(__file__).parent.parent
PATIENCE = 600  # seconds; only there so that a hang ends
CONFIG = """
game: cat_and_mouse
recipe: plain
total_steps: 512
num_envs: 16
threads: 1
precision: float32
network: {policy: 16, value: 16}
ppo: {n_steps: 8, batch_size: 64}
evaluation: {against: random, times: 2, games: 10, final_games: 50}
"""
GRID = ("--grid", "seed=0,1", "--grid", "ppo.gamma=0.9,1")
TOURNAMENT = ("tournament", "cat_and_mouse", "random", "perfect", "mcts:5", "--games", "20")


@pytest.fixture(scope="module")
def variables():
    """A Ray of the tests' own, which no other can be mistaken for."""
    with tempfile.TemporaryDirectory() as folder:  # short, as the paths of Ray's sockets must be
        paths = [str(ROOT), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        yield {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
            "RAY_TMPDIR": folder,
            "RAY_worker_niceness": "0",  # by default, workers starve on a busy machine
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }


@contextlib.contextmanager
def started(module, *arguments, folder, variables):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-m", module, *arguments]
    with subprocess.Popen(command, cwd=folder, env=variables, text=True, **pipes) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.terminate()


def command(*arguments, folder, variables, status=0):
    with started("ludotheque", *arguments, folder=folder, variables=variables) as process:
        out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == status, err
    return out, err


@contextlib.contextmanager
def node(folder, variables, *head):
    """With a working folder and temporary files that nobody else knows of."""
    folder.mkdir()
    own = {**variables, "TMPDIR": str(folder)}
    with started("tests.ray_node", *head, folder=folder, variables=own) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("127.0.0.1:"), process.communicate(timeout=PATIENCE)
            yield address
        finally:
            process.communicate(timeout=PATIENCE)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tiny.yaml").write_text(CONFIG)
    return tmp_path


@pytest.fixture(scope="module")
def swept(tmp_path_factory, variables):
    folder = tmp_path_factory.mktemp("swept")
    (folder / "tiny.yaml").write_text(CONFIG)
    out, _ = command("sweep", "tiny.yaml", *GRID, "--cpus", "1", folder=folder, variables=variables)
    return folder / "sweeps/tiny", out


@pytest.fixture
def finished(here, swept):
    return shutil.copytree(swept[0], here / "sweeps/tiny")


@pytest.mark.slow
def test_a_sweep_ends_with_a_table_and_a_plot_across_seeds(swept):
    folder, table = swept
    rows = json.loads((folder / "sweep.json").read_text())["results"]
    assert [row["setting"] for row in rows] == ["ppo.gamma=0.9", "ppo.gamma=1"]
    for row, line in zip(rows, table.splitlines()[1:], strict=True):
        runs = [folder / f"{row['setting']},seed={seed}" for seed in (0, 1)]
        summaries = [json.loads((run / "summary.json").read_text()) for run in runs]
        scores = [summary["results"]["random"]["score"] for summary in summaries]
        mean, margin = fmean(scores), 12.706 * stdev(scores) / 2**0.5  # Student's t for two seeds
        assert line.split()[:4] == [row["setting"], "random", "2", f"{mean:.3f}"]
        assert row["interval"][0] <= max(mean - margin, 0) + 1e-3
        assert row["interval"][1] >= min(mean + margin, 1) - 1e-3
    assert len((folder / "results.csv").read_text().splitlines()) == 3
    assert (folder / "results.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_run_of_a_sweep_is_the_run_that_train_makes(swept, here):
    train(load_config("tiny.yaml", {"seed": 1, "ppo.gamma": 0.9}), "alone", progress=False)
    policy = swept[0] / "ppo.gamma=0.9,seed=1/policy.safetensors"
    assert policy.read_bytes() == Path("alone/policy.safetensors").read_bytes()


@pytest.fixture
def silent_address():
    with socket.socket() as bound:  # ours, and not listening
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


@pytest.mark.slow
def test_a_finished_sweep_is_reported_again_without_ray(finished, swept, silent_address, capsys):
    reordered = [*GRID[2:], *GRID[:2], "--set", "threads=2", "--address", silent_address]
    assert main(["sweep", "tiny.yaml", *reordered]) == 0
    out, err = capsys.readouterr()
    assert out == swept[1]
    assert "0 to train, 4 already finished" in err


@pytest.mark.slow
def test_a_rerun_trains_only_what_is_missing_and_survives_a_failure(finished, here, variables):
    run = (finished / "ppo.gamma=1,seed=0").rename(finished / "opponents=random")
    kept = run / "policy.safetensors"
    before = kept.stat().st_mtime_ns
    (here / "faulty.py").write_text("def play(observations, masks):\n    raise OSError('oops')\n")
    grid = ("--grid", "opponents=faulty:play,random,heuristic", "--set", "ppo.gamma=1")
    grid += ("threads=8", "device=auto")  # more cores than Ray has, and no GPU
    arguments = ("sweep", "tiny.yaml", *grid, "--cpus", "1", "--json")
    out, err = command(*arguments, folder=here, variables=variables, status=1)
    assert "2 to train, 1 already finished" in err
    assert kept.stat().st_mtime_ns == before
    report = json.loads(out)
    assert [why.splitlines()[0] for why in report["failures"].values()] == ["OSError: oops"]
    assert [(row["setting"], row["interval"]) for row in report["results"]] == [
        ("opponents=random", None),
        ("opponents=heuristic", None),
    ]


@pytest.mark.slow
def test_a_users_game_and_network_and_a_hosted_game_reach_the_workers(here, variables):
    (here / "my_things.py").write_text(
        "from tests.matchsticks import Matchsticks\n"
        "from tests.own_networks import Net\n"
        "class Mine(Matchsticks):\n"
        "    name = 'mine'\n"
    )
    changes = ("--set", "network={module: 'my_things:Net'}", "--cpus", "1")
    grid = ("--grid", "game=my_things:Mine,openspiel:tic_tac_toe")
    where = {"folder": here, "variables": variables}
    command("sweep", "tiny.yaml", *grid, *changes, **where)
    runs = {read_config(run).game: run for run in here.glob("sweeps/tiny/game=*")}
    assert set(runs) == {"my_things:Mine", "openspiel:tic_tac_toe"}
    run = runs["my_things:Mine"]
    match = ("evaluate", "my_things:Mine", str(run), "random", "--games", "4")
    assert "--trust" in command(*match, **where, status=2)[1]


@pytest.mark.slow
def test_on_two_nodes_with_one_stopped_midway(swept, here, variables, capsys):
    # Only the command's own folder has this opponent.
    shutil.copy(swept[0] / "ppo.gamma=1,seed=0/policy.safetensors", "rival.safetensors")
    settings = {"opponents": "rival.safetensors", "total_steps": "8192"}
    sweep = ["sweep", "tiny.yaml", "--grid", "seed=0,1", "--set", *map("=".join, settings.items())]

    with node(here / "head", variables) as address, contextlib.ExitStack() as second:
        second.enter_context(node(here / "second", variables, address))
        where = {"folder": here, "variables": variables}
        standings, _ = command(*TOURNAMENT, "--json", "--address", address, **where)
        with started("ludotheque", *sweep, "--address", address, **where) as process:
            deadline = time.monotonic() + PATIENCE
            while not any((here / "second").glob("*/agents")):
                assert process.poll() is None, process.communicate()
                assert time.monotonic() < deadline
                time.sleep(0.05)
            second.close()
            _, err = process.communicate(timeout=PATIENCE)

    assert process.returncode == 0, err
    assert "retrying" in err
    for seed in (0, 1):
        alone = here / f"alone-{seed}"
        train(load_config("tiny.yaml", {**settings, "seed": seed}), alone, progress=False)
        policy = here / f"sweeps/tiny/seed={seed}/policy.safetensors"
        assert policy.read_bytes() == (alone / "policy.safetensors").read_bytes()
    assert main([*TOURNAMENT, "--json"]) == 0
    assert standings == capsys.readouterr().out


@pytest.mark.slow
def test_a_local_ray_stays_on_loopback_with_no_api_server_and_no_torch(here, variables):
    (here / "inspect_ray.py").write_text(
        "import os, signal, sys\n"
        "from ludotheque.support.threads import signals_as_ctrl_c\n"
        "from ludotheque_training import cluster\n"
        "import ray\n"
        "with signals_as_ctrl_c(), cluster.connected(None, 1):\n"
        "    host = ray.nodes()[0]['NodeManagerAddress']\n"
        "    serves = 'dashboard' in ray._private.worker._global_node.all_processes\n"
        "    [(_, failure)] = cluster.run_jobs([cluster.Job('doomed', os._exit, 1)])\n"
        "    try:\n"
        "        signal.raise_signal(signal.SIGTERM)\n"
        "    except KeyboardInterrupt:\n"
        "        print('SIGTERM is Ctrl-C')\n"
        "print(host, serves, failure.is_lost, 'torch' in sys.modules)\n"
    )
    with started("inspect_ray", folder=here, variables=variables) as process:
        out, err = process.communicate(timeout=PATIENCE)
    assert out.split() == ["127.0.0.1", "False", "True", "False"], err
    assert "SIGTERM is Ctrl-C" in err
    assert err.count("doomed: its worker was lost") == 3  # and then it is given up


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "needs a --grid"),
        (["--grid", "seed"], "takes key=value"),
        (["--grid", "seed=0,,1"], "an empty value"),
        (["--grid", "network.policy=[8,8"], "brackets that do not match"),
        (["--grid", "seed=0", "seed=1"], "twice"),
        (["--grid", "ppo.learning_rate=1e-3,0.001"], "the same run twice"),
        (["--grid", "sead=0,1"], "did you mean 'seed'"),
        (["--grid", "ppo.gamma=0.9,2"], "ppo.gamma"),
        (["--grid", "seed=0", "--set", "seed=1"], "both --grid and --set"),
        (["--grid", *(f"{key}={'1,' * 30}1" for key in "abc")], "the limit is 10,000"),
        (["--grid", "device=cuda:1"], "CUDA_VISIBLE_DEVICES"),
        (["--grid", "init=missing/run"], "init: cannot read"),
        (["--grid", "seed=0", "--cpus", "0"], "--cpus must be a whole number"),
        (["--grid", "seed=0", "--out", "."], "holds no sweep"),
        (["--grid", "seed=0", "--out", "tiny.yaml"], "is a file"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(here, arguments, words, capsys):
    assert main(["sweep", "tiny.yaml", *arguments]) == 2
    assert words in capsys.readouterr().err
    assert os.listdir() == ["tiny.yaml"]


def test_a_ray_that_cannot_start_is_explained(monkeypatch):
    monkeypatch.setattr(cluster.ray, "init", mock.Mock(side_effect=Exception("timed out")))
    with pytest.raises(GaveUpError, match="Ray could not start: timed out"):
        list(cluster.spread(abs, [1]))


def test_a_bad_address_is_explained(silent_address, capsys):
    assert main([*TOURNAMENT, "--address", silent_address]) == 2
    assert "no Ray head answers" in capsys.readouterr().err
    assert main([*TOURNAMENT, "--address", "6379"]) == 2
    assert "HOST:PORT" in capsys.readouterr().err


@pytest.mark.slow
def test_runs_of_another_config_are_neither_reused_nor_overwritten(finished, capsys):
    assert main(["sweep", "tiny.yaml", *GRID, "--set", "total_steps=1024"]) == 2
    assert "was trained with total_steps: 512, not 1024" in capsys.readouterr().err


@pytest.mark.slow
def test_a_damaged_run_is_named(finished, capsys):
    (finished / "ppo.gamma=1,seed=0/summary.json").write_text('{"resu')
    assert main(["sweep", "tiny.yaml", *GRID]) == 2
    assert "ppo.gamma=1,seed=0 is damaged" in capsys.readouterr().err


@pytest.mark.slow
def test_two_sweeps_cannot_share_a_folder(finished, capsys):
    with filelock.FileLock(finished / ".lock"):
        assert main(["sweep", "tiny.yaml", *GRID]) == 2
    assert "another sweep is running" in capsys.readouterr().err


def test_values_may_be_lists_and_still_name_distinct_folders(here):
    assert split_values("key", "[8, 8], {a: 1, b: 2},c") == ["[8, 8]", "{a: 1, b: 2}", "c"]
    runs = plan_runs(Path("tiny.yaml"), {"network.policy": "[8,8],[8],16"}, {})
    assert [run.config.network.policy for run in runs] == [[8, 8], [8], [16]]
    assert len({run.name for run in runs}) == 3
    assert not set("[]/ ") & set("".join(run.name for run in runs))


@pytest.mark.slow
def test_every_policy_file_of_a_config_travels_with_its_run(finished):
    path = str(finished / "ppo.gamma=1,seed=0")
    fixed = dict.fromkeys(("opponents", "imitation.agent", "init"), path)
    (run,) = plan_runs(
        Path("tiny.yaml"), {"seed": "0"}, fixed | {"evaluation.against": f"{path}@8"}
    )
    config, (packed,) = run.config, run.agents
    assert {config.opponents[0].agent, config.imitation.agent, config.init} == {packed}
    assert config.evaluation.against[0].agent == f"{packed}@8"


@pytest.mark.parametrize(
    ("nodes", "gpus", "reserved"),
    [
        ([{"CPU": 64}, {"CPU": 4, "GPU": 2}], 1, 4),
        ([{"CPU": 64}, {"CPU": 4, "GPU": 2}], 0, 8),
        ([{"CPU": 6}], 0, 6),
        ([{}], 0, 8),  # a head whose workers have not joined yet
    ],
)
def test_a_job_reserves_no_more_than_some_node_has(nodes, gpus, reserved):
    assert cluster.cpus_for(cluster.Job("run", abs, 0, cpus=8, gpus=gpus), nodes) == reserved


def test_a_job_for_a_gpu_is_refused_where_there_is_none():
    with pytest.raises(InputError, match="needs a GPU, and Ray has none"):
        cluster.cpus_for(cluster.Job("run", abs, 0, gpus=1), [{"CPU": 6}])


def test_an_agent_in_a_file_is_named_so_that_a_worker_finds_it(here):
    Path("bob.py").write_text("from tests.test_ppo import TakesMost\nclass Bob(TakesMost): pass\n")
    (run,) = plan_runs(Path("tiny.yaml"), {"seed": "0"}, {"opponents": "bob.py:Bob"})
    assert run.config.opponents[0].agent == f"{Path.cwd() / 'bob.py'}:Bob"
