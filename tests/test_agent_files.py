"""Agents that are named by their Python files."""

import pickle
import sys

import pytest

import ludotheque
from ludotheque import GaveUpError, InputError
from ludotheque.agents import is_built_in
from tests.support import first_legal

DAMES = ludotheque.game("dames")
START = DAMES.initial_state(0)
BOT = """
import ludotheque

class Bot(ludotheque.Agent):
    def act(self, state):
        return state.legal_actions()[{}]
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        return name

    return write


def test_a_file_means_its_one_agent_and_gives_it_its_name(write):
    write("class/bob.v2.py", BOT.format(-1) + "\nclass Better(Bot): ...\n")
    for spec, kind in [("class/bob.v2.py", "Better"), ("class/bob.v2.py:Bot", "Bot")]:
        agent = ludotheque.agent(spec, DAMES)
        assert (agent.name, type(agent).__name__) == ("bob.v2", kind)
        assert pickle.loads(pickle.dumps(agent)).act(START) == START.legal_actions()[-1]


def test_a_file_is_read_again_when_it_has_changed(write):
    actions = [ludotheque.agent(write("b.py", BOT.format(at)), DAMES).act(START) for at in (0, 1)]
    assert actions == START.legal_actions()[:2]


def test_two_entries_keep_helpers_of_the_same_name_apart(write):
    late = BOT.format("helper.PLACE").replace("        return", "        import helper; return")
    for name, place in [("alice", 0), ("bob", -1)]:
        write(f"{name}/helper.py", f"PLACE = {place}")
        write(f"{name}/agent.py", late)

    def last_legal(observations, masks):
        return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)

    path = list(sys.path)
    report = ludotheque.evaluate(DAMES, ["alice/agent.py", "bob/agent.py"], 6)
    assert [each.name for each in report.agents] == ["alice/agent", "bob/agent"]
    expected = ludotheque.evaluate(DAMES, [first_legal, last_legal], 6)
    assert (report.mean_moves, report.blocks) == (expected.mean_moves, expected.blocks)
    assert ("helper" in sys.modules, sys.path) == (False, path)


@pytest.mark.parametrize(
    ("text", "spec", "message"),
    [
        ("", "other.py", "cannot read .*other.py"),
        ("x = 1", "bob.py", "no subclass of ludotheque.Agent"),
        (BOT.format(0), "bob.py:Bit", "no class or function named Bit"),
        (BOT.format(0) + BOT.replace("Bot", "Bat").format(0), "bob.py", "Bat, Bot; name one"),
        ("\nimport no_such_module", "bob.py", "bob.py, line 2.*ModuleNotFoundError"),
        ("def (", "bob.py", "SyntaxError"),
        ("raise SystemExit(0)", "bob.py", "cannot load .*SystemExit"),
        (BOT.format(0) + "    def __init__(self, game): ...", "bob.py", r"call super\(\)"),
    ],
)
def test_a_file_with_no_usable_agent_is_refused(write, text, spec, message):
    write("bob.py", text)
    with pytest.raises(InputError, match=message):
        ludotheque.agent(spec, DAMES)


def test_an_agent_that_exits_is_named_and_fails_the_command(write, command):
    write("quits.py", BOT.format("exit(0)").replace("exit(", "__import__('sys').exit("))
    with pytest.raises(GaveUpError, match=r"^agent quits: it called sys.exit\(0\)"):
        ludotheque.evaluate(DAMES, ["quits.py"], 2)
    status, _, errors = command("tournament", "dames", "random", "quits.py", "--games", 2)
    assert (status, "agent quits" in errors) == (1, True)


def test_a_built_in_name_loads_nothing_of_the_users(write):
    write("master/policy.safetensors", "")
    assert ludotheque.agent("master", DAMES).name == "master"
    assert all(map(is_built_in, ["random", " Master@20", "alphabeta:3"]))
    assert not any(map(is_built_in, ["random:choice", "./master", "mcts:x.py", "runs/a@20"]))
