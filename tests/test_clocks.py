"""Users' agents on a clock, in processes of their own, and what a forfeit pays."""

import math
import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

import ludotheque
from examples.kuhn_poker import KuhnPoker
from ludotheque import InputError
from ludotheque.agents.entrants import Profile
from ludotheque.agents.simple import RandomAgent
from ludotheque.arena.clocks import Overruns, TimedAgent
from ludotheque.arena.playing import ForfeitError, play_match
from ludotheque.arena.processes import Process
from ludotheque.evaluation.collecting import Collector
from ludotheque.evaluation.settings import make_match
from ludotheque.evaluation.statistics import clear_sign
from ludotheque.evaluation.tournaments import _match_points
from tests.payoff_games import COINS, Coins
from tests.support import ROOT

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="clocks need fork")
KUHN = KuhnPoker()
PLENTY = 20  # seconds, so that a busy machine forfeits nothing
ENTRY = """
import ctypes, os, sys, time
import ludotheque

class Bot(ludotheque.Agent):
    def act(self, state):
        {}
        return 1
"""


def entries(folder, **bodies):
    for name, body in bodies.items():
        (folder / f"{name}.py").write_text(ENTRY.format(body))
    return [str(folder / f"{name}.py") for name in bodies]


@pytest.mark.slow
def test_every_fault_forfeits_its_game_and_is_logged(tmp_path):
    bodies = {
        "chatty": "print('thinking', sys.stdin.read())",
        "raises": "raise TimeoutError('no answer')",
        "exits": "sys.exit(0)",
        "dies": "os._exit(9)",
        "crashes": "ctypes.string_at(0)",
        "illegal": "return 2",
        "mistypes": "return 'dance'",
        "unloadable": "(",
    }
    if sys.platform == "linux":
        bodies["greedy"] = "bytes(3 * 2**30)"
    specs, out = entries(tmp_path, **bodies), tmp_path / "league"
    standings = ludotheque.tournament(KUHN, specs, 2, move_time=PLENTY, out=out)
    by_name, rivals = {each.name: each for each in standings.agents}, len(bodies) - 1
    assert standings.agents[0].name == "chatty"
    assert (by_name["chatty"].mean_return, set(by_name["chatty"].faults.values())) == (2, {0})
    # The first to move forfeits, except against an entry that is not there.
    assert by_name["unloadable"].faults == {"time": 0, "error": 2 * rivals, "illegal": 0}
    causes = {
        "raises": "TimeoutError: no answer",
        "exits": "sys.exit(0)",
        "dies": "status 9",
        "crashes": "Segmentation fault",
        "greedy": "MemoryError",
        "illegal": "action 2 is outside",
        "mistypes": "'dance' is illegal",
    }
    for name in causes.keys() & bodies.keys():
        kind = "illegal" if name in ("illegal", "mistypes") else "error"
        assert by_name[name].faults == {"time": 0, "error": 0, "illegal": 0, kind: rivals}
        log = (out / "logs" / f"{name}.log").read_text()
        assert causes[name] in log
        assert not KUHN.parse(log.split("position: ")[1].splitlines()[0]).is_over
    assert "thinking" in (out / "logs" / "chatty.log").read_text()
    assert "SyntaxError" in by_name["unloadable"].log
    assert str(tmp_path) not in (out / "index.html").read_text("utf-8")


@pytest.mark.slow
def test_an_overrun_draws_on_the_bank_and_then_forfeits(tmp_path):
    """Its first move spends a third of the bank, and its second never ends."""
    body = "print(self.time_left()); time.sleep(99 if len(self.moves_so_far(state)) else 0.6)"
    (spec,) = entries(tmp_path, slow=f"{body}; return 0")
    report = ludotheque.evaluate(
        KUHN, [spec, lambda _, masks: [1]], 1, move_time=0.1, bank=1.5, record=tmp_path / "g.txt"
    )
    slow = report.agents[0]
    assert (slow.faults["time"], slow.mean_return, report.agents[1].wins) == (1, -2, 1)
    first, second = map(float, slow.log.split("It printed:\n")[1].splitlines()[:2])
    assert 1.1 < first <= 1.6
    assert second <= 1.1
    assert 'slow.py", line 7 in act' in slow.log
    ludotheque.register(KuhnPoker)
    (record,) = ludotheque.read_records(tmp_path / "g.txt")
    assert (record.result, record.tags["Termination"]) == ("player_1 wins", "slow forfeits (time)")


@pytest.mark.slow
def test_an_agent_plays_the_same_games_on_a_clock_with_all_its_tools():
    class Thorough(ludotheque.Agent):
        source_file = "book.txt"  # a user's attributes may have any name that is not documented

        def act(self, state):
            replayed, memory = self.starting_state(state), self.game_memory(state)
            for move in (moves := self.moves_so_far(state)):
                replayed.play(move)
            assert replayed.text() == state.text()
            assert memory.get("moves", len(moves) - 2) == len(moves) - 2
            assert bool(memory) == (len(moves) > 5)
            memory["moves"] = len(moves)
            return state.legal_moves()[len(moves) % len(state.legal_moves())]

    plain, timed = (
        ludotheque.evaluate("cat_and_mouse", [Thorough, "random"], 4, opening_moves=4, **clock)
        for clock in ({}, {"bank": PLENTY})
    )
    assert timed.agents == plain.agents
    assert (timed.mean_moves, timed.blocks) == (plain.mean_moves, plain.blocks)
    assert (plain.agents[0].thinking, timed.agents[0].thinking.longest < PLENTY) == (None, True)
    assert Thorough("cat_and_mouse").time_left() == math.inf


@pytest.mark.slow
def test_an_agent_is_told_only_its_own_view_of_a_hosted_game(tmp_path):
    """The hidden information of this game cannot be drawn again, so its states are sealed."""
    pytest.importorskip("pyspiel")
    game = ludotheque.game("openspiel:phantom_ttt")
    body = "print(self.moves_so_far(state), state.observe().sum()); return state.legal_moves()[0]"
    specs = entries(tmp_path, honest=body, peeks="state.observe(1 - state.current_player)")
    standings = ludotheque.tournament(game, [*specs, "random"], 2, bank=PLENTY)
    honest, peeks, _ = sorted(standings.agents, key=lambda each: each.name)
    assert (set(honest.faults.values()), "'?'" in honest.log) == ({0}, True)
    assert (peeks.faults["error"], "holds only what" in peeks.log) == (4, True)


@pytest.mark.slow
def test_an_agent_that_heeds_its_time_left_may_read_the_past_as_often_as_it_likes(tmp_path):
    body = "while self.time_left() > 19.5: self.moves_so_far(state), self.starting_state(state)"
    (spec,) = entries(tmp_path, reader=body)
    sent, send = [], Process.send
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Process, "send", lambda *it: (sent.append(it[1]), send(*it)))
        report = ludotheque.evaluate(KUHN, [spec, "random"], 1, move_time=PLENTY)
    assert not any(report.agents[0].faults.values())
    assert len(sent) <= 3  # the position, the moves and the start


@pytest.mark.slow
def test_no_process_sees_the_same_dice_from_two_seats(tmp_path):
    pytest.importorskip("pyspiel")
    specs = [*entries(tmp_path, roller="print(os.getpid()); return 0"), "random"]
    report = ludotheque.evaluate("openspiel:pig", specs, 2, max_moves=20, bank=PLENTY)
    assert len(set(filter(str.isdigit, report.agents[0].log.split()))) == 2


def test_an_agent_for_one_thread_plays_one_match_at_a_time():
    threads = set()

    class Unsafe(RandomAgent):
        concurrency = "none"

        def write_actions(self, *arguments):
            threads.add(threading.get_ident())
            super().write_actions(*arguments)

    agents = [Unsafe(KUHN, "unsafe"), "random", "heuristic"]
    ludotheque.tournament(KUHN, agents, 4, move_time=PLENTY, threads=2)
    assert threads == {threading.get_ident()}


def test_a_move_that_only_the_handed_state_allows_is_a_forfeit(monkeypatch):
    monkeypatch.setattr(TimedAgent, "load", lambda _: ("lucky", Profile()))
    monkeypatch.setattr(TimedAgent, "_timed_answer", lambda *_: "dance")
    lucky = ludotheque.evaluate(KUHN, [Quitter, "random"], 2, bank=PLENTY).agents[0]
    assert (lucky.faults["illegal"], "does not allow 'dance'" in lucky.log) == (2, True)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


@pytest.mark.slow
def test_no_process_outlives_a_command_that_is_killed(tmp_path):
    told = tmp_path / "pids"
    os.mkfifo(told)
    helper = "__import__('subprocess').Popen(['sleep', '99']).pid"
    body = f"print(os.getpid(), os.getppid(), {helper}, file=open({str(told)!r}, 'w'))"
    (spec,) = entries(tmp_path, hangs=f"{body}; time.sleep(99)")
    words = ["-m", "ludotheque", "evaluate", "cat_and_mouse", spec, "random", "--bank", "99"]
    with subprocess.Popen([sys.executable, *words], cwd=ROOT, start_new_session=True) as command:
        pids = told.read_text().split()
        assert list(map(is_running, pids)) == [True] * 3
        os.killpg(command.pid, signal.SIGKILL)
    for _ in range(400):
        if not any(map(is_running, pids)):
            return
        time.sleep(0.05)
    pytest.fail(f"some of {pids} are still running")


def test_a_hung_agent_is_tried_ever_more_seldom_until_it_keeps_its_time():
    overruns, tried = Overruns(), []
    for game in range(40):
        if overruns.is_tried_in(object()):
            tried.append(game)
        if game < 32:
            overruns.add()
    assert tried == [0, 1, 2, 3, 4, 8, 16, *range(32, 40)]


class Quitter(ludotheque.Agent):
    def act(self, state):
        raise ForfeitError("error")


def results_with_forfeits(game, specs, games):
    agents = [ludotheque.agent(spec, game) for spec in specs]
    match = replace(make_match(game, agents, games, 0, 0), is_timed=True)
    collector = Collector(match)
    for played in play_match(match):
        collector.add(played)
    return collector.results()


@pytest.mark.parametrize(
    ("specs", "scores", "returns"),
    [
        ([Quitter, "random"], [0, 0.5, 0.5], [-0.5, 0.25, 0.25]),
        (["random", Quitter], [1, 0, 0], [1, -0.5, -0.5]),
    ],
)
def test_among_three_a_forfeit_loses_in_all_its_agents_seats(specs, scores, returns):
    results = results_with_forfeits(ludotheque.game("mouse_race", players=3), specs, 3)
    assert [results.tally(agent).score for agent in range(3)] == scores
    assert [results.tally(agent).mean_return for agent in range(3)] == returns


def test_with_no_stated_bound_a_forfeit_pays_no_more_than_the_worst_play():
    game = Coins()
    assert game.type.min_return == -math.inf
    played = results_with_forfeits(game, ["random", "heuristic"], 40).returns
    forfeited = results_with_forfeits(game, [Quitter, "random"], 2).returns
    assert forfeited[:, 0].max() <= played.min() < 0
    assert np.array_equal(forfeited[:, 1], -forfeited[:, 0])


class BoundedCoins(Coins):
    return_bounds = -27, 27


@pytest.mark.parametrize("payer", ["opponent", "bank"])
@pytest.mark.parametrize("kind", [Coins, BoundedCoins])
def test_a_forfeit_never_lifts_an_agent_in_the_standings(kind, payer):
    """Without the forfeit, the agent that takes the smaller coins loses to the other two."""

    def taker(pick, name, quits=False):
        class Taker(ludotheque.Agent):
            def act_batch(self, states):
                if quits and len(states) == 1 and states[0].text() == "0:6":
                    raise ForfeitError("error")
                ends = [(COINS[it.fields.left], COINS[it.fields.right - 1]) for it in states]
                return [each.index(pick(each)) for each in ends]

        return Taker(game, name)

    game = kind(payer=payer)
    for quits in (False, True):
        agents = [taker(min, "a_modest", quits), taker(max, "greedy"), taker(max, "greedy too")]
        standings = ludotheque.tournament(game, agents, 2)
        assert standings.agents[-1].name == "a_modest"
        assert standings.agents[-1].faults["error"] == 2 * quits


def test_a_forfeit_that_hides_a_loss_in_noise_still_loses_the_match():
    results = results_with_forfeits(BoundedCoins(), [Quitter, "random"], 8)
    is_forfeit = np.arange(8) == 0
    first = np.where(is_forfeit, -27.0, -0.1)
    results = replace(
        results,
        returns=np.column_stack([first, -first]),
        forfeiters=np.column_stack([is_forfeit, np.zeros(8, bool)]),
    )
    assert clear_sign(first, results.blocks) == 0
    assert _match_points(BoundedCoins(), results).tolist() == [-1, 1]
    winning = replace(results, returns=np.abs(results.returns).clip(20) * [1, -1])
    assert _match_points(BoundedCoins(), winning).tolist() == [1, -1]
    assert _match_points(Coins(), winning).tolist() == [-1, 1]
    assert _match_points(BoundedCoins(payer="bank"), winning).tolist() == [-1, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"move_time": 0}, "leave no time"),
        ({"bank": "1,5"}, "bank must be a number"),
        ({"move_time": math.nan}, "move_time must be a number"),
        ({"move_time": 1, "exact": True}, "no clock runs"),
        ({"move_time": 1, "agents": ["randm"]}, "unknown agent"),
        ({"move_time": 1, "agents": ["missing.py"]}, "cannot read"),
    ],
)
def test_the_organisers_mistakes_are_errors_and_no_forfeits(arguments, message):
    with pytest.raises(InputError, match=message):
        ludotheque.evaluate("cat_and_mouse", **{"agents": ["random"], **arguments})
