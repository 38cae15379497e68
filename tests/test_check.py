"""`ludotheque check`: the project's compliance test, and each check against a broken game."""

import contextlib
import io
import json
import os
import sys
import warnings
from unittest import mock

import pytest

from ludotheque.adapters.aec import BoardGameEnv
from ludotheque.cli import main
from ludotheque.games import GAMES
from tests import broken_envs

pytestmark = pytest.mark.slow

OWN = {
    "legal_accepted",
    "illegal_refused",
    "has_action",
    "in_space",
    "not_overwritten",
    "seed_repeats",
    "copy_repeats",
    "final_reward",
    "games_end",
}
CHECKS = {
    "rules": {
        *("compiles", "in_bounds", "player_can_act", "observation_written", "guesses_in_range"),
        *("position_reads_back", "moves_named", "chance_declared", "symmetries_hold"),
        *("returns_in_bounds", "secrets_kept", "secrets_not_drawn"),
    },
    "pettingzoo": OWN | {"api_test", "seed_test", "state_test", "render_test"},
    "gymnasium": OWN | {"gymnasium_check_env", "gymnasium_render", "sb3_check_env"},
    "vector": OWN,
}
VARIANTS = {
    "chinese_checkers": [f" players={count}" for count in range(2, 7)],
    "dames": [f" rules={preset}" for preset in ("leaflet", "american", "czech")],
    "mouse_race": [f" players={count}" for count in range(2, 5)],
}
FAULTS = [
    ("ForfeitsALegalAction", "legal_accepted", "allows action 0, but it forfeited"),
    ("RaisesOnALegalAction", "legal_accepted", "raised ValueError: a bug"),
    ("PlaysAnIllegalAction", "illegal_refused", "forbids action"),
    ("LeavesNoAction", "has_action", "allows nothing"),
    ("MaskOfTheWrongSize", "has_action", "shape (3,), for 4 actions"),
    ("MasksDisagree", "has_action", "in the info and in action_masks() differ"),
    ("LeavesItsSpace", "in_space", "outside its space"),
    ("BystanderLeavesItsSpace", "in_space", "who is not to act"),
    ("ReusesItsBuffer", "not_overwritten", "changed by a later step"),
    ("DependsOnItsProcess", "seed_repeats", "differ in a new process"),
    ("CopyForgets", "copy_repeats", "plays on differently"),
    ("CopySharesItsGame", "copy_repeats", "the original"),
    ("LoserNeverHears", "final_reward", "told of the end 0 times"),
    ("PaysTwice", "final_reward", "but its rewards add up to"),
    ("PaysAgainOnLeaving", "final_reward", "paid again"),
    ("SwapsTheRewards", "final_reward", "but the rules give it"),
    ("ForgetsTheLoss", "final_reward", "received 0, but the rules give it -1"),
    ("VectorPaysOnRestart", "final_reward", "paid again"),
    ("NeverEnds", "games_end", "not ended after 300 steps"),
    ("PaysTwice", "api_test", "not the accumulated rewards"),
    ("IgnoresItsSeed", "seed_test", "Incorrect observation"),
    ("StateLeavesItsSpace", "state_test", "outside of it's state space"),
    ("DrawsNonsense", "render_test", "AssertionError"),
    ("WrongObservationType", "gymnasium_check_env", "not within the observation space"),
    ("WrongObservationType", "sb3_check_env", "does not match the data type"),
]
SKIPS = [
    ("RaisesOnIllegal", "state_test", "ignores the mask"),
    ("HoldsALock", "copy_repeats", "deepcopy cannot copy it"),
    ("NeedsALibraryToDraw", "render_test", "no_such_drawing_library"),
    ("wrapped", "final_reward", "only account of the rewards"),
    ("unmasked", "illegal_refused", "no action_mask"),
]


def check(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        status = main(["check", *arguments, "--json"])
    return status, json.loads(out.getvalue())


def results(environment, status):
    return {each["check"]: each for each in environment["checks"] if each["status"] == status}


@pytest.mark.parametrize("game", GAMES)
def test_every_game_passes_every_check(game):
    status, report = check(game)
    interfaces = [name for name in CHECKS if name != "pettingzoo" or not GAMES[game].solo]
    names = [game + variant for variant in VARIANTS.get(game, [""])]
    assert [(each["environment"], each["interface"]) for each in report["environments"]] == [
        *((name, "rules") for name in names),
        *((name, interface) for name in names for interface in interfaces if interface != "rules"),
    ]
    for environment in report["environments"]:
        checks = environment["checks"]
        assert [each for each in checks if each["status"] != "passed" or each["warnings"]] == []
        assert set(results(environment, "passed")) == CHECKS[environment["interface"]]
    assert status == 0


@pytest.fixture(scope="module")
def verdicts():
    names = list(dict.fromkeys(["Nim", *(name for name, _, _ in FAULTS + SKIPS)]))
    with mock.patch.dict(os.environ, CHECKING_PID=str(os.getpid())):
        status, report = check(*(f"tests.broken_envs:{n}" for n in names), "--max-steps", "300")
    assert status == 1
    return dict(zip(names, report["environments"], strict=True))


def test_the_unbroken_game_passes(verdicts):
    assert set(results(verdicts["Nim"], "passed")) == CHECKS["pettingzoo"]


@pytest.mark.parametrize(("name", "catcher", "words"), FAULTS)
def test_a_fault_is_caught(verdicts, name, catcher, words):
    failure = results(verdicts[name], "failed")[catcher]
    assert words in failure["detail"]
    assert isinstance(failure["seed"], int)
    assert isinstance(failure["actions"], list)


@pytest.mark.parametrize(("name", "skipped", "words"), SKIPS)
def test_what_does_not_apply_is_skipped_with_a_reason(verdicts, name, skipped, words):
    assert words in results(verdicts[name], "skipped")[skipped]["detail"]
    assert results(verdicts[name], "failed") == {}


def replay(name, failure):
    env = getattr(broken_envs, name)()
    env.reset(seed=failure["seed"])
    for action in failure["actions"]:
        env.reset() if action == "reset" else env.step(action)
    return env


@pytest.mark.parametrize("catcher", ["legal_accepted", "api_test"])
def test_the_seed_and_actions_reproduce_a_crash(verdicts, catcher):
    failure = results(verdicts["RaisesOnALegalAction"], "failed")[catcher]
    with pytest.raises(ValueError, match="a bug"):
        replay("RaisesOnALegalAction", failure)


def test_the_seed_and_actions_lead_to_the_faulty_position(verdicts):
    env = replay("LeavesNoAction", results(verdicts["LeavesNoAction"], "failed")["has_action"])
    observation, _, terminated, _, _ = env.last()
    assert not terminated
    assert not observation["action_mask"].any()


@pytest.mark.parametrize("game", ["connect_four", "tictactoe"])
def test_pettingzoos_own_games_pass(game, monkeypatch):
    module = f"pettingzoo.classic.{game}.{game}"
    monkeypatch.setitem(pytest.importorskip(module).raw_env.metadata, "render_fps", 0)  # no waits
    status, report = check(f"{module}:env")
    assert status == 0
    assert set(results(report["environments"][0], "skipped")) <= {"state_test", "copy_repeats"}


def test_the_table_says_how_to_reproduce_a_failure(capsys):
    target = "tests.broken_envs:PlaysAnIllegalAction"
    assert main(["check", target, "--option", "stones=20", "--seed", "7"]) == 1
    out = capsys.readouterr().out
    assert f"FAILED illegal_refused on {target} stones=20 (pettingzoo)" in out
    assert "to reproduce: reset(seed=7), then step through [" in out
    assert out.endswith("12 passed, 0 skipped, 1 failed\n")


def test_a_missing_library_skips_its_check_and_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "stable_baselines3.common.env_checker", None)
    assert main(["check", "solitaire", "--episodes", "1"]) == 0
    out = capsys.readouterr().out
    assert "sb3_check_env skipped" in out
    assert 'pip install ".[train]"' in out


def test_a_warning_is_reported(monkeypatch):
    state = BoardGameEnv.state
    monkeypatch.setattr(
        BoardGameEnv, "state", lambda env: warnings.warn("odd", stacklevel=1) or state(env)
    )
    status, report = check("cat_and_mouse", "--episodes", "1")
    assert status == 0
    aec = next(each for each in report["environments"] if each["interface"] == "pettingzoo")
    assert results(aec, "passed")["state_test"]["warnings"] == ["odd"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["dame"], "did you mean 'dames'"),
        (["dames", "--option", "players=3"], "unknown dames option 'players'"),
        (["dames", "--episodes", "0"], "--episodes must be a whole number"),
        ([":make"], "is not module:factory"),
        (["no_such_module:make"], "No module named 'no_such_module'"),
        (["tests.broken_envs:not_an_environment"], "not int"),
        (["tests.broken_envs:crashes"], "RuntimeError: no licence"),
        (["tests.broken_envs:Nim", "--option", "heaps=2"], "unexpected keyword argument 'heaps'"),
    ],
)
def test_bad_input_is_explained(arguments, words, capsys):
    assert main(["check", *arguments]) == 2
    assert words in capsys.readouterr().err
