"""The cache of compiled kernels, seen from fresh processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PLAY = """
import importlib, sys
for package in sys.argv[1:]:
    game = importlib.import_module(package).Matchsticks()
    state = game.initial_state(0)
    state.apply(0)
    compiled = sum(sum(each.stats.cache_misses.values()) for each in game.kernels._dispatchers)
    print(state.text(), "compiled" if compiled else "loaded")
"""


@pytest.fixture
def folder(tmp_path):
    for package in ("first", "second"):
        shutil.copytree(ROOT / "tests" / "matchsticks", tmp_path / package)
    take_two_instead_of_one(tmp_path / "second")
    return tmp_path


def take_two_instead_of_one(package):
    source = package / "__init__.py"
    source.write_text(source.read_text().replace("-= action + 1", "-= action + 2"))


def launch(folder, *packages, **variables):
    environment = {
        **os.environ,
        "NUMBA_CACHE_DIR": str(folder / "cache"),
        "PYTHONDONTWRITEBYTECODE": "1",
        **variables,
    }
    command = [sys.executable, "-W", "error", "-c", PLAY, *packages]
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)


def output(process):
    lines = process.communicate()[0].splitlines()
    assert process.returncode == 0
    return lines


def play(folder, *packages, **variables):
    return output(launch(folder, *packages, **variables))


def test_a_warm_start_compiles_nothing_until_the_rules_change(folder):
    assert play(folder, "first") == ["1:9 compiled"]
    assert all("first" in path.name for path in folder.glob("cache/**/*.kernel"))
    assert play(folder, "first") == ["1:9 loaded"]
    take_two_instead_of_one(folder / "first")
    assert play(folder, "first") == ["1:8 compiled"]


def test_games_of_one_shape_never_run_each_others_rules(folder):
    assert play(folder, "first") + play(folder, "second") == ["1:9 compiled", "1:8 compiled"]
    assert play(folder, "first", "second") == ["1:9 loaded", "1:8 loaded"]


def test_a_cache_filled_by_several_processes_and_then_damaged_costs_only_time(folder):
    for process in [launch(folder, "first") for _ in range(3)]:
        assert output(process)[0].startswith("1:9")
    assert play(folder, "first") == ["1:9 loaded"]
    cut, flipped, *_ = folder.glob("cache/**/*.kernel")
    cut.write_bytes(cut.read_bytes()[:100])
    data = bytearray(flipped.read_bytes())
    data[len(data) // 3] ^= 1
    flipped.write_bytes(data)
    assert play(folder, "first") == ["1:9 compiled"]


def test_a_cache_that_cannot_be_written_costs_only_time(folder):
    (folder / "cache").write_text("a file is in the way, which stops even root")
    before = sorted(folder.rglob("*"))
    assert play(folder, "first") == ["1:9 compiled"]
    assert sorted(folder.rglob("*")) == before  # nothing is written beside the sources either


def test_bounds_checks_have_a_cache_of_their_own(folder):
    assert play(folder, "first", NUMBA_BOUNDSCHECK="0") == ["1:9 compiled"]
    assert play(folder, "first", NUMBA_BOUNDSCHECK="1") == ["1:9 compiled"]


def test_a_processor_without_recent_instructions_plays_the_same_games():
    script = (
        "import ludotheque, zlib; batch = ludotheque.batch('solitaire', 64, pegs=20);"
        "batch.reset(seed=0);"
        "print([zlib.crc32(batch.step(batch.random_actions()).observation) for _ in range(30)])"
    )
    command = [sys.executable, "-c", script]
    generic = {**os.environ, "NUMBA_CPU_NAME": "generic"}
    assert subprocess.check_output(command, env=generic) == subprocess.check_output(command)
