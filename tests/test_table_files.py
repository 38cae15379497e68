"""The store of tables: what it keeps, what it builds again, and what it refuses."""

import errno
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import ludotheque
from ludotheque.games.dames.game import Dames
from ludotheque.jit.compiler import Kernels
from ludotheque.solving import table_files
from ludotheque.solving.answers import Solution
from ludotheque.solving.solver import solve
from ludotheque.solving.table_files import open_table, table_path

SQUARES = [number**2 for number in range(100)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(table_files, "cache_folder", lambda: tmp_path / "ludotheque")
    monkeypatch.setattr(table_files, "_opened", {})
    return tmp_path / "ludotheque" / "tables"


def open_afresh(name="squares", **settings):
    """As a new process would. Returns whether it had to build."""
    built = []

    def fill(codes):
        built.append(name)
        codes[:] = SQUARES

    table_files._opened.clear()
    assert open_table(name, len(SQUARES), fill, **settings).tolist() == SQUARES
    table_files._opened.clear()  # Windows cannot change a mapped file
    return bool(built)


def test_a_table_is_built_once_and_mapped():
    assert [open_afresh(), open_afresh()] == [True, False]
    codes = open_table("squares", len(SQUARES), None)
    assert not codes.flags.writeable
    while isinstance(codes.base, np.ndarray):
        codes = codes.base
    assert isinstance(codes, np.memmap)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-2],
        lambda data: data + b"\0\0",
        lambda data: data[:-1] + b"\x7f",
        lambda data: data[:16] + b"\x01" + data[17:],
    ],
    ids=["emptied", "cut", "longer", "a code", "the version"],
)
def test_a_damaged_table_is_built_again(damage, caplog):
    open_afresh()
    path = table_path("squares")
    path.write_bytes(damage(path.read_bytes()))
    assert [open_afresh(), open_afresh()] == [True, False]
    assert "is damaged" in caplog.text


def test_a_table_under_another_name_is_not_believed():
    open_afresh()
    shutil.copy(table_path("squares"), table_path("cubes"))
    assert open_afresh("cubes")


def test_a_full_disk_costs_only_time(folder, monkeypatch, caplog):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", no_space)
    assert open_afresh()
    assert "could not be saved" in caplog.text
    with pytest.raises(OSError, match="No space"):
        open_afresh(must_keep=True)
    assert [path.name for path in folder.iterdir() if path.suffix != ".lock"] == []


def test_a_cache_folder_that_cannot_be_made_costs_only_time(folder):
    folder.parent.write_text("a file in the way")
    assert [open_afresh(), open_afresh()] == [True, True]


BUILDER = """
import sys
from ludotheque.solving.table_files import open_table

def fill(codes):
    print("building", flush=True)
    sys.stdin.readline()
    codes[:] = 7

print(open_table("sevens", 10, fill).sum())
"""


@pytest.mark.slow
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_second_builder_waits_and_takes_over_after_a_kill(folder, tmp_path, is_killed):
    def start():
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.Popen(
            [sys.executable, "-c", BUILDER], env=environment, text=True, **pipes
        )

    with start() as first:
        assert first.stdout.readline() == "building\n"
        with start() as second:
            assert "waiting for another process" in second.stderr.readline()
            if is_killed:
                (folder / f".{table_path('sevens').name}.1234.partial").write_text("half")
                first.kill()
            first.communicate("\n")
            assert second.communicate("\n")[0] == "building\n" * is_killed + "70\n"
    assert not list(folder.glob(".*.partial"))


@pytest.mark.parametrize("pieces", [8, 24])
def test_too_many_pieces_for_the_memory_are_refused(command, monkeypatch, pieces):
    monkeypatch.setattr(table_files, "_free_memory", lambda: 16e9)
    status, _, error = command("solve", "dames", "--pieces", pieces)
    assert status == 2
    assert "TB, and" in error
    assert "of memory to build; 16.0 GB is free" in error


def test_too_many_pieces_for_the_disk_are_refused(command, monkeypatch, folder):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**6))
    status, _, error = command("solve", "dames")
    assert status == 2
    assert f"takes 17.0 MB; 1.0 MB is free in {folder}" in error
    assert not list(folder.glob("*.table"))


@pytest.mark.slow
def test_nothing_is_built_until_a_table_is_needed(folder):
    dames, star = ludotheque.game("dames"), ludotheque.game("chinese_checkers", pegs=3)
    for game in (dames, star):
        ludotheque.agent("perfect", game)
        ludotheque.evaluate(game, ["heuristic", "random"], 10)
    assert solve(dames.initial_state(0)) is None
    assert solve(dames.parse("B:W30,31,32:B1,2")) is None
    assert solve(star.initial_state(0), quick=True) is None
    with pytest.raises(ludotheque.InputError, match=r"not solved beyond 4 pieces; .* --pieces 5"):
        ludotheque.agent("perfect", dames).act(dames.initial_state(0))
    assert not folder.exists()


class FlyingDames(Dames):
    def write_options(self, state):
        super().write_options(state)
        state.flying_kings = True


def two_kings_against_one(game):
    return solve(game.parse("B:WK14:BK1,K2"))


@pytest.mark.slow
def test_a_subclass_with_another_rule_has_its_own_tables(folder):
    assert two_kings_against_one(FlyingDames(rules="american")) == Solution("draw", None)
    assert two_kings_against_one(Dames(rules="american")) == Solution("win", 33)
    assert len(list(folder.glob("*.table"))) == 2


def test_a_table_is_named_after_the_rules_and_not_after_the_options_that_it_ignores(monkeypatch):
    usual = Dames().solver().path(4)
    assert Dames(draw_after=9, allow_resign=True, first_player="random").solver().path(4) == usual
    monkeypatch.setattr(Kernels, "digest", b"that of other compiled rules")
    assert Dames().solver().path(4) != usual


@pytest.mark.slow
def test_a_table_that_was_stored_without_the_key_of_its_rules_is_not_trusted(folder):
    flying, stock = (kind(rules="american").solver() for kind in (FlyingDames, Dames))
    codes = flying.table(3)
    open_table("dames-american-3", len(codes), lambda out: np.copyto(out, codes))
    shutil.copy(table_path("dames-american-3"), stock.path(3))
    assert two_kings_against_one(stock.game) == Solution("win", 33)


@pytest.mark.slow
def test_rules_that_cannot_be_traced_store_no_table(folder, monkeypatch):
    monkeypatch.setattr("ludotheque.solving.retrograde._steps_digest", lambda steps: None)
    game = Dames(rules="american")
    assert two_kings_against_one(game) == Solution("win", 33)
    assert not folder.exists()
    with pytest.raises(ludotheque.InputError, match="cannot be traced"):
        game.solver().build_table(3, 1)
