"""AGENT@N as users name it."""

import dataclasses
import shutil
import signal
import threading

import numpy as np
import pytest

import ludotheque
from ludotheque import InputError
from ludotheque.agents.policy import BASELINES_FOLDER, searcher
from tests.test_compiled_network import random_policy


@pytest.fixture
def dames():
    return ludotheque.game("dames")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("heuristic@0", "the N of AGENT@N"),
        ("heuristic@", "the N of AGENT@N"),
        ("heuristic@1e3", "the N of AGENT@N"),
        ("heuristic@0ms", "time in ms"),
        ("heuristic@3601s", "from 0.001 to 3600"),
        ("heuristic@10000000001", "limit of 10,000,000,000"),
        ("heuristic@1000001:gumbel", "limit of 1,000,000"),
        ("heuristic@10:gumble", "did you mean 'gumbel'"),
        ("random@10", "cannot search with random"),
        ("mcts:10@10", "cannot search with mcts:10"),
    ],
)
def test_a_bad_budget_is_named(dames, spec, message):
    with pytest.raises(InputError, match=message):
        ludotheque.agent(spec, dames)


def test_alphabeta_says_what_it_cannot_do(dames):
    with pytest.raises(InputError, match="two players and no dice"):
        ludotheque.agent("heuristic@10:alphabeta", ludotheque.game("mouse_race", players=2))
    policy = dataclasses.replace(ludotheque.agent("baseline", dames).policy, activation="tanh")
    with pytest.raises(InputError, match="only plain ReLU"):
        searcher(dames, "tanh", policy, "10:alphabeta")


def test_a_path_may_hold_an_at_sign(dames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("run@5", "me@host/run", "master"):
        (tmp_path / folder).mkdir(parents=True)
        shutil.copy(
            BASELINES_FOLDER / "dames.safetensors", tmp_path / folder / "policy.safetensors"
        )
    state = dames.initial_state(0)
    own = ludotheque.agent("baseline", dames).analyse(state).value
    for spec in ("run@5", "me@host/run", "run@5/policy.safetensors", "./master"):
        assert ludotheque.agent(spec, dames).analyse(state).value == own
        assert ludotheque.agent(f"{spec}@70", dames).analyse(state).nodes == 70


@pytest.mark.parametrize(
    "budget", ["1:alphabeta", "300:alphabeta", "1:gumbel", "40:gumbel", "2ms", "2ms:gumbel"]
)
def test_an_analysis_is_of_the_action_played(dames, budget):
    agent, state = ludotheque.agent(f"baseline@{budget}", dames), dames.initial_state(0)
    for _ in range(25):
        found, before = agent.analyse(state), state.text()
        played = agent.act(state)
        assert state.text() == before
        assert found.action == played or "ms" in budget
        assert found.action == state.move_actions()[found.line[0]][0]
        assert -1 <= found.value <= 1
        assert found.weights.sum() == pytest.approx(1)
        for move in found.line:
            found.state.play(move)
        state.apply(played)


@pytest.mark.parametrize("search", ["alphabeta", "gumbel"])
def test_threads_and_neighbours_change_no_game(dames, search):
    agents = [f"baseline@30:{search}", f"heuristic@20:{search}"]
    one, many = (ludotheque.evaluate(dames, agents, 12, threads=count) for count in (1, 3))
    assert (one.agents, one.mean_moves) == (many.agents, many.mean_moves)


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["heuristic@{}0", "heuristic@{}:gumbel", "baseline@{}"])
def test_a_larger_budget_is_stronger(dames, spec):
    report = ludotheque.evaluate(dames, [spec.format(100), spec.format(5)], 60)
    assert report.agents[0].interval[0] > 0.5


@pytest.mark.slow
def test_a_critic_of_shaped_rewards_is_not_believed():
    game = ludotheque.game("chinese_checkers", pegs=3, players=6)
    policy, state = random_policy(game, [], [8], [8]), game.initial_state(0)
    other = dataclasses.replace(policy, critic=random_policy(game, [], [8], [8], seed=1).critic)

    def values(options):
        pair = (
            dataclasses.replace(each, options=policy.options | options) for each in (policy, other)
        )
        return {searcher(game, "a", each, "20").analyse(state).value for each in pair}

    assert (len(values({})), len(values({"reward": "progress"}))) == (2, 1)


def test_a_policys_analysis_is_its_own_outputs(dames):
    agent, state = ludotheque.agent("baseline", dames), dames.initial_state(0)
    found = agent.analyse(state)
    assert found.value == pytest.approx(agent.values(state.observe()))
    assert (found.weights == agent.probabilities(state.observe(), state.action_mask())).all()
    assert (found.action, found.nodes) == (agent.act(state), 1)
    with pytest.raises(InputError, match="random has no analysis"):
        ludotheque.agent("random", dames).analyse(state)


def test_a_finished_game_has_no_probabilities(dames):
    state = dames.parse("B:W21:B")
    chances = ludotheque.agent("baseline", dames).probabilities(
        state.observe(), state.action_mask()
    )
    assert (chances == np.zeros(dames.num_actions)).all()


@pytest.mark.parametrize(
    "spec", ["heuristic@10000000000", "baseline@3600s:gumbel", "alphabeta:30", "mcts:2000000"]
)
@pytest.mark.usefixtures("signals_are_heard")
def test_ctrl_c_stops_a_search_that_would_take_long(dames, spec):
    agent = ludotheque.agent(spec, dames)
    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    brief = {"heuristic": "heuristic@1", "baseline": "baseline@1:gumbel"}.get(spec.split("@")[0])
    ludotheque.agent(brief or spec.split(":")[0] + ":1", dames).act(dames.initial_state(0))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        agent.act(dames.initial_state(0))
