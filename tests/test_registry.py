"""Users' games by name, by version, by `module:Class` and from installed packages."""

import os
import pickle
import subprocess
import sys

import gymnasium
import pettingzoo
import pytest

import ludotheque
from ludotheque import InputError
from ludotheque.games import game_class, importable_name
from ludotheque_training import make_vec_env
from tests.matchsticks import Matchsticks
from tests.support import MATCHSTICKS, edited, typed_in

RECORD = """ludotheque record 1
game: {}
version: {}
seed: 0
agents: ["a", "b"]
moves: take 3; take 3; take 3; take 1
result: player_1 wins
"""


class Later(Matchsticks):
    version = 1


def read(folder, game="matchsticks", version=0):
    (folder / "game.txt").write_text(RECORD.format(game, version))
    return list(ludotheque.read_records(folder / "game.txt"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["matchsticks", "tests.matchsticks:Matchsticks", Matchsticks])
def test_a_game_works_wherever_one_is_named(name, tmp_path):
    if name == "matchsticks":
        assert ludotheque.register(Matchsticks) is Matchsticks
    assert ludotheque.game(name, sticks=5).initial_state(0).text() == "0:5"
    assert ludotheque.env(name).possible_agents == ["player_0", "player_1"]
    assert ludotheque.batch(name, 2).reset(seed=0).action_mask.all()
    assert ludotheque.evaluate(name, ["heuristic", "random"], games=4).games == 4
    assert gymnasium.make("ludotheque/Matchsticks-v0").action_space.n == 3
    assert gymnasium.make_vec("ludotheque/Matchsticks-v0", 2).num_envs == 2
    if hasattr(pettingzoo, "make"):
        assert pettingzoo.make("aec", "ludotheque/Matchsticks-v0").unwrapped.game == Matchsticks()
    assert read(tmp_path)[0].game == Matchsticks()


@pytest.mark.slow
@pytest.mark.parametrize("form", ["text", "class", "game"])
def test_every_function_takes_a_game_in_every_form(form):
    game = ludotheque.game("cat_and_mouse")
    given = {"text": "cat_and_mouse", "class": type(game), "game": game}[form]
    made = [
        ludotheque.game(given),
        ludotheque.batch(given, 2).game,
        ludotheque.env(given).game,
        ludotheque.agent("random", given).game,
        ludotheque.evaluate(given, ["random"] * 2, 2, keep=1).records[0].game,
        make_vec_env(given, 2).game,
    ]
    assert made == [game] * len(made)
    assert ludotheque.parallel_env(given).possible_agents == ["player_0", "player_1"]
    assert len(ludotheque.tournament(given, ["random", "heuristic"], 2).table().rows) == 2
    assert ludotheque.exam(given, "random", 4).to_dict()["game"] == game.name
    assert ludotheque.exploit(given, "random", starts=2, queries=5).to_dict()["game"] == game.name
    assert ludotheque.openspiel(given).num_distinct_actions() == game.num_actions
    checked = ludotheque.check(given, minutes=0.001).environments
    assert {each.environment for each in checked} == {game.name}


def test_a_game_keeps_its_options_unless_others_are_given():
    czech = ludotheque.game("dames", rules="czech")
    assert ludotheque.batch(czech, 2).game is czech
    assert ludotheque.game(czech, draw_after=6) == ludotheque.game(
        "dames", rules="czech", draw_after=6
    )
    assert ludotheque.env(ludotheque.game("solitaire", pegs=4)).game.options["pegs"] == 4


@pytest.mark.filterwarnings("ignore:.*is out of date")
@pytest.mark.parametrize("order", [(Matchsticks, Later), (Later, Matchsticks)])
def test_a_later_version_stands_beside_the_first_and_changes_no_name(order, tmp_path):
    for kind in order:
        ludotheque.register(kind)
    assert game_class("matchsticks") is game_class("matchsticks-v0") is Matchsticks
    for version, kind in enumerate((Matchsticks, Later)):
        assert game_class(f"ludotheque/Matchsticks-v{version}") is kind
        assert game_class(importable_name(kind)) is kind
        assert type(gymnasium.make(kind.env_id()).unwrapped.game) is kind
        assert type(read(tmp_path, version=version)[0].game) is kind
    assert repr(Later()) == "ludotheque.game('matchsticks-v1')"
    assert Later() != Matchsticks()
    with pytest.raises(InputError, match="matchsticks v2 is not registered, only v0 and v1"):
        ludotheque.game("matchsticks-v2")


@pytest.mark.parametrize("name", ["dames", "Dames", "da_mes"])
def test_a_name_cannot_be_taken_from_another_game(name):
    with pytest.raises(InputError, match=r"dames v0 is .*:Dames; give yours another name"):
        ludotheque.register(type("Mine", (Matchsticks,), {"name": name}))
    assert ludotheque.game("dames").num_actions == 161


def test_a_class_typed_again_replaces_itself():
    first, second = (typed_in(MATCHSTICKS)["Matchsticks"] for _ in range(2))
    ludotheque.register(first)
    ludotheque.register(second)
    assert game_class(importable_name(second)) is second
    assert first() == second()


def test_a_state_of_other_rules_is_refused_though_the_name_is_the_same(matchsticks):
    other = typed_in(edited(MATCHSTICKS, ("    sticks: int", "    sticks: int\n    more: int")))
    game, batch = other["Matchsticks"](), ludotheque.batch("matchsticks", 1)
    batch.reset()
    with pytest.raises(InputError, match="expected a state of"):
        batch.set_state(0, ludotheque.State(game, game.template.copy()))


def test_a_stored_file_imports_nothing_and_says_what_to_do(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text(MATCHSTICKS)
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("planted", "matchsticks"):
        with pytest.raises(InputError, match=rf"unknown game '{name}'.*register.*module:Class"):
            read(tmp_path, name)
    with pytest.raises(InputError, match=r"imports a module.*trust=True"):
        read(tmp_path, "planted:Matchsticks")
    assert "planted" not in sys.modules


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nowhere:Game", "No module named 'nowhere'"),
        ("tests.matchsticks:Missing", "has no attribute 'Missing'"),
        ("tests.matchsticks:Heap", "is no subclass of ludotheque.Game"),
        ("examples/connect_four.py:ConnectFour", "as Python imports it, not its file"),
        (":Game", "is not module:factory"),
        (None, "expected a name"),
        (int, "is no subclass of ludotheque.Game"),
    ],
)
def test_what_is_not_a_game_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        ludotheque.game(name)


def test_rules_that_were_compiled_can_be_pickled(matchsticks):
    matchsticks.initial_state(0)
    assert pickle.loads(pickle.dumps(Matchsticks.rules)) == Matchsticks.rules


@pytest.mark.slow
def test_an_installed_package_brings_its_games_and_a_script_is_not_run_twice(tmp_path):
    (tmp_path / "packaged.py").write_text(MATCHSTICKS)
    about = tmp_path / "packaged-1.0.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: packaged\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text(
        "[ludotheque.games]\nmatchsticks = packaged:Matchsticks\nbroken = missing:Game\n"
    )
    (tmp_path / "script.py").write_text("""
import sys, gymnasium, ludotheque
from ludotheque.games import game_class, importable_name
print("packaged" in sys.modules)
print(gymnasium.make("ludotheque/Matchsticks-v0").unwrapped.game)

@ludotheque.register
class Mine(game_class("matchsticks")):
    name = "mine"

print(importable_name(Mine), game_class(importable_name(Mine)) is Mine)
""")
    path = os.pathsep.join([str(tmp_path), *map(os.path.abspath, sys.path)])
    finished = subprocess.run(
        [sys.executable, tmp_path / "script.py"],
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert finished.stdout == "False\nludotheque.game('matchsticks')\nscript:Mine True\n"
    assert "cannot load the game broken (missing:Game): No module named" in finished.stderr


def test_ids_are_there_before_any_game_is_imported_and_stay_the_same():
    script = """
import sys, gymnasium, pettingzoo, ludotheque
def ids():
    registries = gymnasium.registry, pettingzoo.aec_registry
    return [{key: spec.kwargs for key, spec in it.items() if "ludoth" in key} for it in registries]
before = ids()
assert "numba" not in sys.modules
import ludotheque.searches.gumbel
assert callable(ludotheque.search) and "evaluate" in dir(ludotheque)
assert list(map(len, before)) == [5, 4] and ids() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("words", "said"),
    [(["--help"], "exploit"), (["train", "quickstart", "--set", "sed=1"], "seed")],
)
def test_help_and_a_misspelt_key_do_not_wait_for_the_compiler(words, said):
    command = [sys.executable, "-X", "importtime", "-m", "ludotheque", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert said in done.stdout + done.stderr.splitlines()[-1]
    assert "numba" not in done.stderr
