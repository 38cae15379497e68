"""`ludotheque check`: the project's compliance test, and each check against a broken game."""

import builtins
import contextlib
import inspect
import io
import json
import os
import re
import sys
import time
import warnings
from unittest import mock

import gymnasium
import pytest

import ludotheque
from ludotheque.adapters.aec import BoardGameEnv, ParallelBoardGameEnv
from ludotheque.checks import check_all, checked_effort, running
from ludotheque.checks.subjects import subjects_for
from ludotheque.cli import main
from ludotheque.games import GAMES
from tests import broken_envs
from tests.support import MATCHSTICKS, typed_in

pytestmark = pytest.mark.slow

OWN = {
    *("no_exception", "legal_accepted", "has_action", "in_space", "not_overwritten"),
    *("rewards_finite", "final_reward", "games_end", "seed_repeats", "reset_clears"),
    *("reset_varies", "instances_independent", "copy_repeats"),
}
CHECKS = {
    "rules": {
        *("compiles", "in_bounds", "player_can_act", "observation_written", "guesses_in_range"),
        *("position_reads_back", "moves_named", "chance_declared", "symmetries_hold"),
        *("returns_in_bounds", "secrets_kept", "secrets_not_drawn"),
    },
    "pettingzoo": {
        *(*OWN, "illegal_refused", "final_observation", "rendering"),
        *("bare_steps", "truncated_leaves"),
        *("api_test", "seed_test", "state_test", "render_test"),
    },
    "gymnasium": {
        *(*OWN, "illegal_refused", "rendering", "bare_steps"),
        *("gymnasium_check_env", "gymnasium_render", "sb3_check_env"),
    },
    "vector": {*OWN, "illegal_refused"},
}
VARIANTS = {
    "chinese_checkers": [f" players={count}" for count in range(2, 7)],
    "dames": [f" rules={preset}" for preset in ("leaflet", "american", "czech")],
    "mouse_race": [f" players={count}" for count in range(2, 5)],
}
FAULTS = [
    ("ForfeitsALegalAction", "legal_accepted", "allows action 0, but it forfeited"),
    ("RaisesOnALegalAction", "legal_accepted", "in is_legal: ValueError: a bug"),
    ("PlaysAnIllegalAction", "illegal_refused", "forbids action"),
    ("CountsFromOneAndPlaysFour", "illegal_refused", "forbids action 4"),
    ("LeavesNoAction", "has_action", "allows nothing"),
    ("MaskOfTheWrongSize", "has_action", "shape (3,), for 4 actions"),
    ("MasksDisagree", "has_action", "in the info and in action_masks() differ"),
    ("LeavesItsSpace", "in_space", "entry [1] is 100, not from 0 to 99"),
    ("BystanderLeavesItsSpace", "in_space", "who is not to act"),
    ("ReusesItsBuffer", "not_overwritten", "changed by a later step"),
    ("DependsOnItsProcess", "seed_repeats", "differ in a new process"),
    ("CopyForgets", "copy_repeats", "a copy made by deepcopy plays differently"),
    ("PickleForgets", "copy_repeats", "a copy made by pickle plays differently"),
    ("CopySharesItsGame", "copy_repeats", "the original"),
    ("LoserNeverHears", "final_reward", "told of the end 0 times"),
    ("LoserHearsTwice", "final_reward", "told of the end 2 times"),
    ("PaysTwice", "final_reward", "but its rewards add up to"),
    ("PaysAgainOnLeaving", "final_reward", "paid again"),
    ("SwapsTheRewards", "final_reward", "but the rules give it"),
    ("ForgetsTheLoss", "final_reward", "received 0, but the rules give it -1"),
    ("VectorPaysOnRestart", "final_reward", "paid again"),
    ("NeverEnds", "games_end", "not ended after 300 steps"),
    ("IgnoresItsSeed", "seed_repeats", "a second environment plays differently"),
    ("ResetForgets", "reset_clears", "has played before"),
    ("ResetForgetsAnAbandonedGame", "reset_clears", "has played before"),
    ("SeedsEveryResetAlike", "reset_varies", "gave one start"),
    ("UsesTheGlobalGenerator", "instances_independent", "a second one is reset beside it"),
    ("SeatFromTheLiving", "final_observation", "changed when player_"),
    ("CrashesAtTheEnd", "no_exception", "in observe: KeyError: 'gone'"),
    ("pickle_drops_an_argument", "copy_repeats", "EzPickle may not have been given"),
    ("RenderChangesTheGame", "rendering", "rendered as ansi plays differently"),
    ("RenderCrashesAtTheEnd", "rendering", "in render: ZeroDivisionError"),
    ("RendersNothing", "rendering", "all of one colour"),
    ("PaysNanAtTheEnd", "rewards_finite", "a reward of nan"),
    ("PaysInfinityAtTheEnd", "rewards_finite", "a reward of inf"),
    ("ParallelRaisesOnALegalAction", "legal_accepted", "in step: ValueError: a bug"),
    ("ParallelDropsAnAgent", "final_reward", "player_1 was told of the end 0 times"),
    (
        "ParallelForgetsAReward",
        "legal_accepted",
        "player_1 is in the game, but was given no reward",
    ),
    ("ParallelIgnoresItsSeed", "seed_repeats", "a second environment plays differently"),
    ("EveryoneVanishes", "final_reward", "told of the end 0 times"),
    ("NeverLeaves", "final_reward", "step(None) does not remove it"),
    ("NeedsObserving", "bare_steps", "in is_legal: RuntimeError"),
    ("ObservingChangesTheGame", "bare_steps", "goes differently"),
    ("UnseededCoin", "seed_repeats", "a second environment plays differently"),
    ("CutOffAtOnce", "games_end", "truncated by its first action"),
    ("TruncatedCannotLeave", "truncated_leaves", "in step: TypeError"),
    ("TruncatedCannotLeaveAtItsLimit", "truncated_leaves", "in step: TypeError"),
    ("PlaysAnIllegalActionLate", "illegal_refused", "forbids action 3"),
    ("SeldomForbids", "illegal_refused", "forbids action 3"),
    ("DrawsNonsense", "render_test", "AssertionError"),
]
# The libraries' tests meet these only if our own checks, which come first, are waived.
LIBRARY_FAULTS = [
    ("ParallelDropsAnAgent", "parallel_api_test", "AssertionError"),
    ("ParallelIgnoresItsSeed", "parallel_seed_test", "Incorrect values for rewards"),
    ("PaysTwice", "api_test", "not the accumulated rewards"),
    ("IgnoresItsSeed", "seed_test", "Incorrect observation"),
    ("StateLeavesItsSpace", "state_test", "outside of it's state space"),
    ("WrongObservationType", "gymnasium_check_env", "not within the observation space"),
]
SKIPS = [
    ("RaisesOnIllegal", "state_test", "ignores the mask"),
    ("HoldsALock", "copy_repeats", "deepcopy cannot copy it"),
    ("NeedsALibraryToDraw", "render_test", "no_such_drawing_library"),
    ("wrapped", "final_reward", "no total to compare"),
    ("unmasked", "illegal_refused", "no action_mask"),
    ("PlainlyWrapped", "gymnasium_render", "no spec"),
    ("DeclaresNoRenderModes", "rendering", "metadata declares neither"),
    ("ReadOnlyTurnThatShows", "final_observation", "read-only"),
    ("ParallelSharesItsSpaces", "parallel_seed_test", "share one action space"),
]
WARNINGS = [
    ("AlwaysCutOff", "games_end", "ended by its rules; each was truncated"),
    ("AlwaysCutOff", "final_reward", "nobody was rewarded"),
    ("KnowsNoTruncation", "truncated_leaves", "if a wrapper sets truncations"),
    ("ForgetsItsSeed", "reset_varies", "a different start from run to run"),
]
SOUND = ["Nim", "Heap", "LooksAheadOnACopy", "ShowsWhoseTurnItIs", "Matching"]
SOUND += ["ReadOnlyTurn", "LastOneStanding"]


def check(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        status = main(["check", *arguments, "--json"])
    return status, json.loads(out.getvalue())


def results(environment, status):
    return {each["check"]: each for each in environment["checks"] if each["status"] == status}


@pytest.mark.parametrize("game", GAMES)
def test_a_game_stands_for_all_its_variants(game):
    names = dict.fromkeys(each.name for each in subjects_for([game], {}))
    assert list(names) == [game + variant for variant in VARIANTS.get(game, [""])]


@pytest.mark.parametrize("game", GAMES)
def test_every_game_passes_every_check(game):
    """Each number of players takes long, so one that is not the default stands for them."""
    players = {"chinese_checkers": "players=5", "mouse_race": "players=3"}.get(game)
    status, report = check(game, *(["--option", players] if players else []))
    interfaces = [name for name in CHECKS if name != "pettingzoo" or not GAMES[game].solo]
    names = [game + each for each in ([f" {players}"] if players else VARIANTS.get(game, [""]))]
    assert [(each["environment"], each["interface"]) for each in report["environments"]] == [
        *((name, "rules") for name in names),
        *((name, interface) for name in names for interface in interfaces if interface != "rules"),
    ]
    for environment in report["environments"]:
        checks = environment["checks"]
        assert [each for each in checks if each["status"] != "passed" or each["warnings"]] == []
        assert set(results(environment, "passed")) == CHECKS[environment["interface"]]
    assert status == 0


def verdicts_on(names, *arguments):
    names = list(dict.fromkeys(names))
    with mock.patch.dict(os.environ, CHECKING_PID=str(os.getpid())):
        targets = [f"tests.broken_envs:{name}" for name in names]
        status, report = check(*targets, "--max-steps", "300", "--waive", "hosting", *arguments)
    assert status == 1
    return dict(zip(names, report["environments"], strict=True))


@pytest.fixture(scope="module")
def verdicts():
    return verdicts_on([*SOUND, *(name for name, _, _ in FAULTS + SKIPS + WARNINGS)])


@pytest.mark.filterwarnings("ignore")
def test_the_libraries_failures_come_with_a_reproduction():
    found = verdicts_on([name for name, _, _ in LIBRARY_FAULTS], "--waive", ",".join(OWN))
    for name, catcher, words in LIBRARY_FAULTS:
        failure = results(found[name], "failed")[catcher]
        assert words in failure["detail"]
        with pytest.raises(AssertionError):
            typed_in(failure["reproduction"])


def test_stable_baselines_checks_too():
    waived = [*OWN, "gymnasium_check_env", "gymnasium_render"]
    report = ludotheque.check(broken_envs.WrongObservationType, waive=waived)
    assert re.search(r"FAILED sb3_check_env.*\n.*does not match the data type", str(report))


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


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_environment_raises_no_alarm(verdicts, name):
    assert results(verdicts[name], "failed") == {}
    assert {"seed_repeats", "copy_repeats"} <= set(results(verdicts[name], "passed"))


@pytest.mark.parametrize(("name", "warner", "words"), WARNINGS)
def test_what_may_be_meant_gets_a_warning(verdicts, name, warner, words):
    (warning,) = results(verdicts[name], "passed")[warner]["warnings"]
    assert words in warning


@pytest.mark.parametrize(("name", "catcher"), [fault[:2] for fault in FAULTS])
def test_one_fault_is_one_failure(verdicts, name, catcher):
    assert list(results(verdicts[name], "failed")) == [catcher]


def test_an_unseeded_coin_gets_the_same_report_each_time(verdicts):
    assert verdicts_on(["UnseededCoin"]) == {"UnseededCoin": verdicts["UnseededCoin"]}


@pytest.mark.parametrize("name", ["EveryoneVanishes", "NeverLeaves"])
def test_a_game_that_ends_badly_is_not_called_truncated_or_endless(verdicts, name):
    assert results(verdicts[name], "passed")["games_end"]["warnings"] == []


@pytest.mark.parametrize(
    ("name", "can_train", "can_search", "words"),
    [
        ("Nim", True, True, "with the option perfect_information=true"),
        ("PlainlyWrapped", True, False, "perfect_information=true is false"),
        ("UnseededCoin", False, False, "does not replay from its seed"),
        ("unmasked", False, False, "continuous"),
    ],
)
def test_the_report_says_whether_it_can_be_hosted(name, can_train, can_search, words):
    waived = [each.__name__ for each in running.CHECKS]
    report = ludotheque.check(getattr(broken_envs, name), waive=waived)
    hosting = report.to_dict()["environments"][0]["hosting"]
    assert hosting["detail"][:50] in str(report)
    assert (hosting["can_train"], hosting["can_search"]) == (can_train, can_search)
    assert words in hosting["detail"]


def test_a_hosted_game_is_checked_as_its_environment():
    game = ludotheque.game(broken_envs.Nim, stones=5, perfect_information=True)
    nim, hexagons = (
        subjects_for([each], {})[0]
        for each in (game, ludotheque.game("openspiel:hex", board_size=3))
    )
    assert (type(env := nim.new_driver().env), env.start) == (broken_envs.Nim, 5)
    assert hexagons.new_driver().action_space("player_0").n == 9


@pytest.fixture
def slow_steps(monkeypatch):
    """Each step of Nim takes a seventeenth of a second, by a clock that needs no waiting."""
    now, step = [0.0], broken_envs.Nim.step

    def slow_step(env, action):
        now[0] += 1 / 17
        return step(env, action)

    monkeypatch.setattr(broken_envs.Nim, "step", slow_step)
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return now


def test_a_slow_environment_gets_the_most_telling_verdicts_within_two_minutes(slow_steps):
    lines = []
    report = check_all(
        ["tests.broken_envs:PlaysAnIllegalAction"],
        {"stones": 60},
        checked_effort(0, 3, 20_000, 2),
        "hosting",  # only a real alarm can interrupt it
        lambda line: lines.append((slow_steps[0], line.split())),
    )
    assert slow_steps[0] < 121
    assert next(when for when, words in lines if words == ["passed", "final_reward"]) < 30
    checks = report.to_dict()["environments"][0]
    assert list(results(checks, "failed")) == ["illegal_refused"]
    assert "seed_repeats" in results(checks, "passed")
    assert results(checks, "cut")


def test_a_check_that_was_cut_has_not_passed(slow_steps, command):
    status, out, _ = command(
        "check", "tests.broken_envs:Nim", "--minutes", "0.01", "--waive", "hosting"
    )
    assert status == 3
    assert "  cut     in_space\n" in out
    assert "raise --minutes" in out
    with pytest.raises(AssertionError, match=r"\d+ cut, 0 failed"):
        ludotheque.check(broken_envs.Nim, minutes=0.01, waive="hosting").assert_ok()


@pytest.mark.skipif(sys.platform == "win32", reason="it has no alarm signal")
def test_a_step_that_never_returns_is_interrupted(monkeypatch):
    monkeypatch.setattr(running, "_GRACE_SECONDS", 0.1)
    monkeypatch.setattr(broken_envs.Nim, "step", lambda env, action: time.sleep(1000))
    report = ludotheque.check(broken_envs.Nim, minutes=0.002).to_dict()
    assert (report["passed"], report["failed"]) == (0, 0)
    assert report["environments"][0]["hosting"]["can_train"] is None


def test_state_that_outlasts_a_reset_makes_no_other_check_skip(verdicts):
    assert results(verdicts["ResetForgets"], "skipped") == {}


def test_an_exception_is_reported_with_its_file_and_line(verdicts):
    line = inspect.getsourcelines(broken_envs.CrashesAtTheEnd.observe)[1] + 1
    failure = results(verdicts["CrashesAtTheEnd"], "failed")["no_exception"]
    assert failure["detail"].startswith(f"{broken_envs.__file__}, line {line}, in observe")


@pytest.mark.parametrize(
    ("name", "catcher", "actions"),
    [
        ("PlaysAnIllegalAction", "illegal_refused", 1),
        ("LeavesItsSpace", "in_space", 3),  # seven of twelve stones must go, three at a time
        ("CrashesAtTheEnd", "no_exception", 5),  # all twelve must go, and then an agent leaves
        ("ParallelRaisesOnALegalAction", "legal_accepted", 2),
    ],
)
def test_a_failing_line_is_shortened(verdicts, name, catcher, actions):
    assert actions <= len(results(verdicts[name], "failed")[catcher]["actions"]) <= actions + 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "catcher"), [fault[:2] for fault in FAULTS])
def test_the_reproduction_shows_the_fault(verdicts, name, catcher, capsys):
    """It raises what was reported, or prints two lines that differ, or just prints the place."""
    failure = results(verdicts[name], "failed")[catcher]
    code, raised = failure["reproduction"], re.search(r"in \w+: (\w+Error)", failure["detail"])
    assert "ludotheque.checks" not in code
    if raised:
        with pytest.raises(getattr(builtins, raised[1])):
            typed_in(code)
        return
    typed_in(code)
    lines = capsys.readouterr().out.splitlines()
    assert lines
    if "second_time" in code or catcher in ("not_overwritten", "final_observation"):
        assert lines[0].partition("{")[2] != lines[-1].partition("{")[2]


def test_an_environment_that_cannot_be_copied_is_sampled(monkeypatch):
    monkeypatch.setattr(broken_envs.WideAndUncopied, "steps", 0)
    report = ludotheque.check(broken_envs.WideAndUncopied, episodes=1)
    assert report.ok
    assert re.search(
        r"illegal_refused passed: it tried \d+ of the [\d,]{6,} forbidden", str(report)
    )
    assert broken_envs.WideAndUncopied.steps < 20_000  # every action would take two million


def test_an_environments_output_is_hidden_and_its_warning_is_given_once(capfd):
    assert main(["check", "tests.broken_envs:Noisy"]) == 0
    out, err = capfd.readouterr()
    assert ("chatter" in out + err, out.count("stones are left")) == (False, 1)


def test_one_line_in_a_test_fails_with_the_reproduction_until_the_check_is_waived():
    def factory(stones):
        return broken_envs.PlaysAnIllegalAction(stones=stones)

    report = ludotheque.check(factory, stones=5)
    assert not report
    with pytest.raises(AssertionError, match=r"(?s)FAILED illegal_refused.*factory\(stones=5\)"):
        report.assert_ok()
    waived = ludotheque.check(factory, stones=5, waive="illegal_refused")
    waived.assert_ok()
    checks = waived.to_dict()["environments"][0]
    assert results(checks, "skipped")["illegal_refused"]["detail"] == "waived"
    assert "seed_repeats" in results(checks, "passed")  # so a local function reached a new process


def test_an_environment_instead_of_its_factory_is_refused():
    with pytest.raises(ludotheque.InputError, match="a function that makes a new environment"):
        ludotheque.check(broken_envs.Nim())


def test_a_game_that_is_typed_in_is_checked_from_python():
    report = ludotheque.check(typed_in(MATCHSTICKS)["Matchsticks"], episodes=1, sticks=5)
    interfaces = [each.interface for each in report.environments]
    assert (interfaces, report.ok) == (list(CHECKS), True), report
    skipped = {name for it in report.to_dict()["environments"] for name in results(it, "skipped")}
    assert skipped == {"copy_repeats"}  # since pickle cannot find such a class


def test_a_turn_based_parallel_environment_passes():
    report = ludotheque.check(lambda: ParallelBoardGameEnv("cat_and_mouse"), episodes=1)
    assert report.ok, report
    assert "legal_accepted" in results(report.to_dict()["environments"][0], "passed")


def test_environment_ids_and_modules_work_as_they_are(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Heap-v0", broken_envs.Heap)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    targets = ["Heap-v0", "tests.broken_envs:Heap-v0", "classic/rps_v2", "rps-v2"]
    subjects = subjects_for([*targets, "pettingzoo.classic.rps.rps"], {})
    interfaces = [subject.new_driver().interface for subject in subjects]
    assert interfaces == ["gymnasium"] * 2 + ["pettingzoo", "parallel"] * 3
    for subject in subjects:
        env = typed_in(f"{subject.factory.imports}\nenv = {subject.code()}")["env"]
        assert type(env.unwrapped) is type(subject.new_driver().env.unwrapped)
    assert check("FrozenLake-v1", "--episodes", "1", "--waive", "gymnasium_render")[0] == 0


def replay(name, failure):
    env = getattr(broken_envs, name)()
    env.reset(seed=failure["seed"])
    for action in failure["actions"]:
        env.reset() if action == "reset" else env.step(action)
    return env


@pytest.mark.parametrize("name", ["RaisesOnALegalAction", "ParallelRaisesOnALegalAction"])
def test_the_seed_and_actions_reproduce_a_crash(verdicts, name):
    with pytest.raises(ValueError, match="a bug"):
        replay(name, results(verdicts[name], "failed")["legal_accepted"])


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
    assert "env = PlaysAnIllegalAction(stones=20)\nenv.reset(seed=7)\n" in out
    assert out.endswith("21 passed, 0 skipped, 1 failed\n")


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
        (["Taxy-v4"], "did you mean 'Taxi-v"),
        (["CartPole-v9"], "v1"),
        (["dames", "--waive", "in_spaces"], "did you mean 'in_space'"),
        (["dames", "--waive", "in_bounds"], "cannot be waived"),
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
