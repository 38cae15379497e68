"""The example that wraps an outside engine: on mock engines, and on the real one."""

import importlib
import json
import shutil
import sys
from pathlib import Path

import pytest

import ludotheque
from ludotheque import GaveUpError, IllegalActionError, InputError

EXAMPLES = Path(__file__).parent.parent / "examples"
AMERICAN = ludotheque.game("dames", rules="american")
needs_engine = pytest.mark.skipif(
    not (shutil.which("node") and (EXAMPLES / "node_modules" / "rapid-draughts").is_dir()),
    reason="needs Node, and: npm install --prefix examples --no-save rapid-draughts@1.0.6",
)


@pytest.fixture
def engine(monkeypatch):
    """Starts the real engine, or a mock that runs `code` for each `line`."""
    monkeypatch.syspath_prepend(EXAMPLES)
    kind, started = importlib.import_module("outside_engine").Engine, []

    def start(code=None):
        if code:
            program = f"import os, sys, time\nfor line in sys.stdin: {code}"
            monkeypatch.setattr(kind, "command", [sys.executable, "-Suc", program])
        started.append(kind(AMERICAN))
        return started[-1]

    yield start
    for each in started:
        each.close()


def test_an_engine_plays_whole_games(engine):
    report = ludotheque.evaluate(AMERICAN, [engine("print(line.split()[1])"), "random"], 2, keep=2)
    for record in report.records:
        for _, played in list(record.positions())[record.opening + 1 :]:
            is_engine = record.agents[played.player] != "random"
            assert not is_engine or played.move == played.before.legal_moves()[0]
    assert len(report.records) == 2


@pytest.mark.parametrize(
    ("code", "error", "cause"),
    [
        ("sys.exit(1)", GaveUpError, "the engine has died"),
        ("os.close(0); print(line.split()[1]); os._exit(0)", GaveUpError, "the engine has died"),
        ("print('banana')", IllegalActionError, "move 'banana' is illegal here"),
        ("print('1-32')", IllegalActionError, "move '1-32' is illegal here"),
        ("print()", IllegalActionError, "move '' is illegal here"),
        (r"os.write(1, b'\xff\x1b[2J\n')", IllegalActionError, r"move '.\\x1b"),
    ],
)
def test_an_engine_that_dies_or_talks_nonsense_gives_a_clear_error(engine, code, error, cause):
    with pytest.raises(error, match=f"agent rapid-draughts:4: {cause}.*in the position [BW]:W"):
        ludotheque.evaluate(AMERICAN, [engine(code), "random"], 2)


def test_an_engine_that_hangs_is_stopped(engine):
    agent = engine("print('11', end=''); time.sleep(600)")
    agent.seconds = 0.05
    with pytest.raises(GaveUpError, match=r"no answer within 0\.05 seconds"):
        ludotheque.evaluate(AMERICAN, [agent, "random"], 2)
    assert agent.process.poll() is not None
    with pytest.raises(GaveUpError, match="has died"):
        agent.act(AMERICAN.initial_state(0))


def test_an_engine_refuses_other_rules(engine):
    with pytest.raises(InputError, match="only dames with rules=american"):
        type(engine("pass"))(ludotheque.game("dames"))


@needs_engine
@pytest.mark.slow
def test_the_real_engine_understands_positions(engine):
    agent = engine()
    for position, move in [
        ("B:W14,15,23,29,32:B1,2,3,10", "10x19x26"),  # two men rather than one
        ("W:WK10,32:B14,1,4", "10x17"),  # a king goes backwards
        ("B:W14,15,22,23,32:BK10", ("10x17x26x19x10", "10x19x26x17x10")),  # and round
    ]:
        assert agent.act(AMERICAN.parse(position)) in move


@needs_engine
@pytest.mark.slow
def test_the_real_engine_takes_its_place_on_the_ladder(engine, command):
    # The engine's play varies from run to run, so a few games may not put it above `heuristic`.
    arguments = ("dames", "outside_engine:Engine", "random", "heuristic", "--games", 30, "--json")
    status, out, _ = command("tournament", *arguments, "--option", "rules=american")
    names = [each["name"] for each in json.loads(out)["agents"]]
    assert (status, names) == (0, ["outside_engine:Engine", "heuristic", "random"])
