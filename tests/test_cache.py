"""Machine code belongs to the very rules that it was made from, in this process and later ones."""

import logging
import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core import event
from numba.core.compiler import CompileResult

from ludotheque.core.state import _play
from ludotheque.jit import cache, diagnostics
from ludotheque.jit.compiler import Kernels
from ludotheque.jit.fields import Fields
from tests.support import MATCHSTICKS, ROOT, edited, typed_in

pytestmark = pytest.mark.slow

# It plays with one kernel alone, since each costs a compilation.
REPORT = """
from numba.core import event
from ludotheque import State

def report(kind):
    game = kind()
    state = State(game, game.template.copy())
    state.fields.legal[0] = 1
    with event.install_recorder("numba:compile") as compiled:
        state.apply(0)
    return f"{state.fields.sticks} {'compiled' if compiled.buffer else 'loaded'}"
"""
PLAY = f"""{REPORT}
import importlib, sys
for name in sys.argv[1:]:
    print(report(getattr(importlib.import_module("game"), name)))
"""
report = typed_in(REPORT)["report"]

SUBCLASS = """
def apply_twice(heap, action):
    heap.sticks -= 2 * (action + 1)

class Twice(Matchsticks):
    rules = Rules(Heap, begin, apply_twice, observe, prefer)
"""
SUBFOLDER = (
    "MOST_TAKEN, MOST_STICKS =",
    "from game.parts import amounts\nMOST_TAKEN, MOST_STICKS =",
)
AMOUNTS = """
from ludotheque.authoring import large_rule

@large_rule
def taken(action):
    return action + 1
"""


def taking(amount, preamble=""):
    """Matchsticks in which the first action takes this amount."""
    return preamble + "\n" + edited(MATCHSTICKS, ("-= action + 1", f"-= {amount}"))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "game" / "parts").mkdir(parents=True)
    source = edited(taking("amounts.taken(action)"), SUBFOLDER) + SUBCLASS
    (tmp_path / "game" / "__init__.py").write_text(source)
    (tmp_path / "game" / "parts" / "amounts.py").write_text(AMOUNTS)
    return tmp_path


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


def launch(folder, *arguments, script=PLAY, **variables):
    environment = {
        **os.environ,
        "NUMBA_CACHE_DIR": str(folder / "cache"),
        "PYTHONDONTWRITEBYTECODE": "1",
        **variables,
    }
    command = [sys.executable, "-W", "error", "-c", script, *arguments]
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)


def output(process):
    lines = process.communicate()[0].splitlines()
    assert process.returncode == 0
    return lines


def play(folder, *arguments, **settings):
    return output(launch(folder, *arguments, **settings))


def fresh(source):
    return report(typed_in(source)["Matchsticks"])


def test_a_warm_start_compiles_nothing_until_a_rule_in_a_subfolder_changes(folder):
    racing = [launch(folder, "Matchsticks", "Twice"), launch(folder, "Matchsticks")]
    assert [[line[0] for line in output(each)] for each in racing] == [["9", "8"], ["9"]]
    assert play(folder, "Twice", "Matchsticks") == ["8 loaded", "9 loaded"]
    (folder / "game" / "parts" / "amounts.py").write_text(edited(AMOUNTS, ("+ 1", "+ 3")))
    assert play(folder, "Twice", "Matchsticks") == ["8 loaded", "7 compiled"]


def test_a_parent_keeps_its_rules_when_its_subclass_is_compiled_first(empty_cache):
    names = typed_in(MATCHSTICKS + SUBCLASS)
    assert [report(names["Twice"]), report(names["Matchsticks"])] == ["8 compiled", "9 compiled"]


def test_functions_of_one_name_from_different_processes_do_not_clash(tmp_path):
    """A rule and a kernel, typed after `python -c`, that differ only in a constant."""
    script = f"""{REPORT}
import sys
from ludotheque.jit.compiler import GAMELESS
for AMOUNT in map(int, sys.argv[1:]):
    exec({taking("taken(action)", edited(AMOUNTS, ("+ 1", "+ AMOUNT")))!r})
    def kernel() -> int:
        return AMOUNT
    print(report(Matchsticks), GAMELESS[kernel]())
"""
    assert play(tmp_path, "1", script=script) == ["9 compiled 1"]
    assert play(tmp_path, "2", script=script) == ["8 compiled 2"]
    assert play(tmp_path, "1", "2", script=script) == ["9 loaded 1", "8 loaded 2"]


@pytest.mark.parametrize("decorator", ["large_rule", "numba.njit"])
def test_a_constant_changed_between_two_definitions_reaches_only_the_second(empty_cache, decorator):
    helper = edited(AMOUNTS, ("@large_rule", f"import numba\n@{decorator}"), ("+ 1", "+ AMOUNT"))
    names = typed_in(taking("taken(action)", f"{helper}\nAMOUNT = 1"))
    first = names["Matchsticks"]
    assert names["taken"](0) == 1
    assert report(first) == "9 compiled"
    names["AMOUNT"] = 4
    exec("class Second(Matchsticks): rules = Rules(Heap, begin, apply, observe, prefer)", names)
    assert report(names["Second"]) == "6 compiled"
    later = first().initial_state(0)  # with kernels that are compiled only now
    later.apply(0)
    assert later.text() == "1:9"


@pytest.mark.parametrize(
    ("preamble", "amount"),
    [
        ("import numpy\nTABLE = numpy.array([1, {}])", "TABLE[1]"),
        ("import enum\nclass Size(enum.IntEnum):\n    ONE = {}", "Size.ONE.value"),
        ("import types\nsettings = types.ModuleType('settings')\nsettings.n = {}", "settings.n"),
        (edited(AMOUNTS, ("(action)", "(action, n={})"), ("+ 1", "+ n")), "taken(action)"),
    ],
    ids=["table", "enum", "module", "default"],
)
def test_whatever_a_rule_reads_is_part_of_its_digest(preamble, amount):
    def digest(number):
        return typed_in(taking(amount, preamble.format(number)))["Matchsticks"]().kernels.digest

    assert digest(1) is not None
    assert digest(1) == digest(1) != digest(2)


def test_rules_that_cannot_be_traced_are_never_stored(empty_cache):
    preamble = """
from numba.extending import overload
def taken(): ...
overload(taken)(lambda: lambda: {})
"""
    assert fresh(taking("taken()", preamble.format(1))) == "9 compiled"
    assert fresh(taking("taken()", preamble.format(2))) == "8 compiled"
    assert not empty_cache.exists()


def test_a_damaged_file_costs_only_time(empty_cache):
    assert [fresh(MATCHSTICKS), fresh(MATCHSTICKS)] == ["9 compiled", "9 loaded"]
    (stored,) = empty_cache.glob(f"*/*{_play.__name__}*.kernel")
    data = bytearray(stored.read_bytes())
    data[len(data) // 3] ^= 1
    for damaged in (data, data[:100]):
        stored.write_bytes(damaged)
        assert fresh(MATCHSTICKS) == "9 compiled"


@pytest.fixture
def compiler_warnings(monkeypatch, caplog):
    monkeypatch.setattr(diagnostics, "_reported", set())
    monkeypatch.setattr(logging.getLogger("ludotheque.compiler"), "disabled", False)
    return lambda: [each for each in caplog.messages if "first use" not in each]


def test_a_cache_that_cannot_be_written_is_reported_once(empty_cache, compiler_warnings):
    empty_cache.write_text("a file is in the way, which stops even root")
    assert [fresh(MATCHSTICKS), fresh(MATCHSTICKS)] == ["9 compiled"] * 2
    (warning,) = compiler_warnings()
    assert "cannot be cached" in warning
    assert str(empty_cache) in warning


def total(numbers: int) -> int:
    return np.int64(numbers) + 1


def is_compiled_anew():
    with event.install_recorder("numba:compile") as compiled:
        assert Kernels(Fields, {})[total](1) == 2
    return bool(compiled.buffer)


@pytest.mark.parametrize(
    ("change", "warnings"),
    [
        (lambda patch: patch.delattr(CompileResult, "_rebuild"), 1),
        (lambda patch: patch.setattr(CompileResult, "_rebuild", classmethod(lambda _: None)), 1),
        (lambda patch: patch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK), 0),
        (lambda patch: patch.setattr(numba, "__version__", "99.0"), 0),
    ],
    ids=["hook gone", "other arguments", "bounds", "version"],
)
def test_a_change_in_numba_costs_only_time(
    empty_cache, compiler_warnings, monkeypatch, change, warnings
):
    assert [is_compiled_anew(), is_compiled_anew()] == [True, False]
    change(monkeypatch)
    assert is_compiled_anew()
    assert len(compiler_warnings()) == warnings


GAMES_AND_SEARCHES = """
import zlib, ludotheque
batch = ludotheque.batch("cat_and_mouse", 8)
batch.reset(seed=0)
print([zlib.crc32(batch.step(batch.random_actions()).observation) for _ in range(60)])
for search in ("heuristic@40:gumbel", "heuristic@200:alphabeta"):
    analysis = ludotheque.agent(search, batch.game).analyse(batch.game.initial_state(0))
    print(analysis.action, round(analysis.value, 5), analysis.line)
"""
RENAMED_IMPORT = """
import numba.core.registry, numba.core.typed_passes
del numba.core.typed_passes.NopythonRewrites
"""
RENAMED_HOOK = """
from ludotheque.jit import pipelines
del pipelines._Lower.init
"""


def run_script(script, **variables):
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_numbas_own_pipeline_plays_the_same_games_and_searches_and_is_cached(tmp_path):
    script = RENAMED_IMPORT + GAMES_AND_SEARCHES
    first, second = (run_script(script, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.stdout == second.stdout == run_script(GAMES_AND_SEARCHES).stdout
    assert first.stderr.count("our faster compiler does not work") == 1
    assert second.stderr == ""


def test_a_hook_that_numba_no_longer_calls_makes_rules_and_kernels_fall_back(tmp_path):
    script = f"{RENAMED_HOOK}{REPORT}from tests.matchsticks import *\nprint(report(Matchsticks))"
    done = run_script(script, NUMBA_CACHE_DIR=str(tmp_path), PYTHONPATH=str(ROOT))
    assert done.stdout == "9 compiled\n"
    assert "our faster compiler does not work" in done.stderr


def test_a_processor_without_recent_instructions_plays_the_same_games():
    script = (
        "import ludotheque, zlib; batch = ludotheque.batch('solitaire', 64, pegs=20);"
        "batch.reset(seed=0); planes = batch.game.planes;"
        "print([zlib.crc32(planes(batch.step(batch.random_actions())[0])) for _ in range(30)])"
    )
    command = [sys.executable, "-c", script]
    generic = {**os.environ, "NUMBA_CPU_NAME": "generic"}
    assert subprocess.check_output(command, env=generic) == subprocess.check_output(command)


def test_a_rule_can_print(capfd, empty_cache):
    printing = "action + 1; print('taking', action + 1, heap.returns[0])"
    report(typed_in(taking(printing))["Matchsticks"])
    assert "taking 1 0.0" in capfd.readouterr().out


def test_compile_leaves_nothing_for_a_match_and_a_wait_is_announced(tmp_path):
    (tmp_path / "game.py").write_text(MATCHSTICKS)
    cached = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(*arguments):
        impatient = (
            "from ludotheque import cli; from ludotheque.jit import diagnostics;"
            "diagnostics._PATIENCE_SECONDS = 0; cli.main()"
        )
        command = [sys.executable, "-c", impatient, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=cached, capture_output=True, text=True)

    first = run("compile", "game:Matchsticks")
    assert first.stderr.count("compiling code for its first use") == 1, first.stderr
    match = run("evaluate", "game:Matchsticks", "heuristic@50", "mcts:20", "--games", "4")
    assert "4 games" in match.stdout
    assert "compiling" not in match.stderr
