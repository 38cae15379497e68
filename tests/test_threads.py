"""Matches on several threads, stopping them, and agents that several threads use."""

import random
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import ludotheque
from ludotheque import InputError
from ludotheque.arena import playing
from ludotheque.support import progress
from ludotheque.support.threads import stopped_by
from tests.support import random_states

DAMES = ludotheque.game("dames")


class Capricious(ludotheque.Agent):
    """Its play depends on the order of its calls."""

    def __init__(self, game):
        super().__init__(game)
        self.rng, self.threads = random.Random(0), set()

    def act(self, state):
        self.threads.add(threading.get_ident())
        return self.rng.choice(state.legal_actions())


class Shared(ludotheque.Agent):
    """Its first calls return only once two threads are in it."""

    concurrency = "rows"

    def __init__(self, game, then=lambda: None):
        super().__init__(game)
        self.meeting, self.met, self.then, self.calls = threading.Barrier(2), False, then, 0

    def act(self, state):
        if not self.met:
            self.meeting.wait(60)
            self.met = True
        self.calls += 1
        self.then()
        return state.legal_actions()[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "agents", "games"),
    [
        ("dames", ["alphabeta:3", "baseline"], 50),
        ("dames", ["heuristic", "random"], 5000),  # three batches
        ("mouse_race", ["mcts:20", "heuristic"], 21),
    ],
)
def test_threads_play_the_games_of_one(name, agents, games):
    one, three = (ludotheque.evaluate(name, agents, games, threads=n, keep=20) for n in (1, 3))
    assert (one, one.records) == (three, three.records)


@pytest.mark.slow
def test_threads_change_no_tournament_and_no_exact_measure():
    agents = ["random", "alphabeta:2", "perfect"]
    assert ludotheque.tournament("cat_and_mouse", agents, 20, threads=2) == (
        ludotheque.tournament("cat_and_mouse", agents, 20)
    )
    assert ludotheque.evaluate("cat_and_mouse", agents[1:], 20, exact=True, threads=2) == (
        ludotheque.evaluate("cat_and_mouse", agents[1:], 20, exact=True)
    )


@pytest.mark.parametrize("spec", ["alphabeta:2", "mcts:10"])
def test_the_searches_let_threads_share_their_rows(spec):
    assert ludotheque.agent(spec, DAMES).concurrency == "rows"


def test_a_users_agent_need_not_be_thread_safe():
    agents = [Capricious(DAMES), Capricious(DAMES)]
    one, four = (
        ludotheque.evaluate(DAMES, [agent, "alphabeta:2"], 20, threads=threads)
        for agent, threads in zip(agents, (1, 4), strict=True)
    )
    assert one == four
    assert agents[1].threads == {threading.get_ident()}


def test_a_short_match_keeps_two_threads_busy():
    agent = Shared(DAMES)
    assert ludotheque.evaluate(DAMES, [agent, "random"], 4, threads=2).games == 4
    assert agent.met


def test_a_fault_on_another_thread_is_raised_and_leaves_no_thread():
    def fail():
        if threading.current_thread() is not threading.main_thread():
            raise ZeroDivisionError

    before = threading.active_count()
    with pytest.raises(ZeroDivisionError):
        ludotheque.evaluate(DAMES, [Shared(DAMES, fail)], 50, threads=2)
    assert threading.active_count() == before


@pytest.mark.usefixtures("signals_are_heard")
def test_ctrl_c_stops_all_threads():
    def interrupt():
        if threading.current_thread() is threading.main_thread():
            signal.raise_signal(signal.SIGINT)
        threading.Event().wait(0.01)

    agent, before = Shared(DAMES, interrupt), threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        ludotheque.evaluate(DAMES, [agent], 2000, threads=2)
    assert threading.active_count() == before
    assert agent.calls < 1000  # of the 2,000 games that were waiting


@pytest.mark.parametrize("threads", [1, 2])
def test_a_requested_stop_is_heard(threads):
    stop = threading.Event()
    stop.set()
    with stopped_by(stop), pytest.raises(KeyboardInterrupt):
        ludotheque.evaluate(DAMES, ["random"], 10_000_000, threads=threads)


@pytest.mark.parametrize("threads", [0, "many", 1.5, 257])
def test_a_bad_number_of_threads_is_refused(threads):
    with pytest.raises(InputError, match="threads must be a whole number from 1"):
        ludotheque.evaluate(DAMES, ["random"], threads=threads)


def test_a_bar_counts_the_games_if_asked(monkeypatch, capsys):
    bars, tqdm = [], progress.tqdm
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    monkeypatch.setattr(progress, "tqdm", lambda _, **it: bars.append(tqdm(**it)) or bars[-1])
    ludotheque.evaluate(DAMES, ["random"], 10)
    assert capsys.readouterr() == ("", "")
    ludotheque.tournament(DAMES, ["random", "heuristic", "alphabeta:1"], 10, progress=True)
    assert "/30 games" in capsys.readouterr().err
    assert [bar.n for bar in bars] == [0, 30]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "spec"),
    [
        *(("dames", {}, spec) for spec in ("random", "alphabeta:4", "mcts:50", "baseline")),
        ("solitaire", {"pegs": 14}, "perfect"),
    ],
)
def test_one_agent_serves_several_threads_at_once(name, options, spec):
    game = ludotheque.game(name, **options)
    agent = ludotheque.agent(spec, game)
    states = [each.clone() for each in random_states(game, 0) if not each.is_over] * 4

    def match(seed):
        return ludotheque.evaluate(game, [agent], 4, seed)

    with ThreadPoolExecutor(4) as pool:
        actions, reports = list(pool.map(agent.act, states)), list(pool.map(match, range(4)))
    assert all(action in it.legal_actions() for action, it in zip(actions, states, strict=True))
    assert reports == list(map(match, range(4)))


@pytest.mark.slow
def test_a_hosted_game_is_played_in_processes_with_the_same_result(monkeypatch):
    pytest.importorskip("pyspiel")
    game, agents = ludotheque.game("openspiel:tic_tac_toe"), ["mcts:5", "random"]
    one = ludotheque.evaluate(game, agents, 260, keep=260)
    here, play = [], playing._MatchBatch.play
    monkeypatch.setattr(playing, "_WORTH_FORKING_SECONDS", 0)
    monkeypatch.setattr(playing._MatchBatch, "play", lambda *it: here.append(1) or play(*it))
    two = ludotheque.evaluate(game, agents, 260, keep=260, threads=2)
    assert (two, two.records, len(here)) == (one, one.records, 2)
