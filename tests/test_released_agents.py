"""Users' agents as the manual of release 6c2e988 describes them, through public names alone.

Never change these agents to suit the package: programs like them must keep working.
"""

import copy
import pickle
import threading

import gymnasium
import numpy as np
import pytest

import ludotheque

DAMES = ludotheque.game("dames", rules="american")
RACE = ludotheque.game("mouse_race", players=2)


def first_legal(observations, masks):
    return masks.argmax(axis=1)


def last_legal(observations, masks):
    return (masks * np.arange(masks.shape[1])).argmax(axis=1)


class ByAct(ludotheque.Agent):
    def act(self, state):
        return state.legal_actions()[0]


class ByText(ludotheque.Agent):
    def act(self, state):
        move = state.legal_moves()[0]
        state.play(move)  # the state is the agent's own copy
        return move


class ByBatch(ludotheque.Agent):
    def act_batch(self, states):
        return (np.argmax(state.action_mask()) for state in states)


class ByChoose(ludotheque.Agent):
    def choose(self, states, rows, streams, actions):
        assert len(streams) == len(actions) == len(states)
        for row in rows:
            actions[row] = ludotheque.State(self.game, states[row : row + 1]).legal_actions()[0]


class ByBatchOverAct(ByAct):
    def act_batch(self, states):
        return list(super().act_batch(states))


class ByChooseOverAct(ByAct):
    def choose(self, states, rows, streams, actions):
        super().choose(states, rows, streams, actions)


class Wrapper(ludotheque.Agent):
    """Has a constructor of its own, and passes each question on to another agent."""

    def __init__(self, game, inner=first_legal):
        super().__init__(game, name="wrapper")
        self.inner = ludotheque.agent(inner, game)


class WrapsAct(Wrapper):
    def act(self, state):
        return self.inner.act(state)


class WrapsBatch(Wrapper):
    def act_batch(self, states):
        return self.inner.act_batch(states)


class WrapsChoose(Wrapper):
    def choose(self, states, rows, streams, actions):
        self.inner.choose(states, rows, streams, actions)


KINDS = [ByAct, ByText, ByBatch, ByChoose, ByBatchOverAct, ByChooseOverAct]
KINDS += [WrapsAct, WrapsBatch, WrapsChoose]


def games_of(game, agent, **settings):
    report = ludotheque.evaluate(game, [agent, last_legal], 4, keep=4, max_moves=40, **settings)
    return sorted(record.moves for record in report.records)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("game", [DAMES, RACE], ids=["dames", "race"])
def test_each_kind_of_agent_plays_a_match(game, kind):
    expected = games_of(game, first_legal)
    assert games_of(game, kind) == games_of(game, kind(game), threads=2) == expected


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind is not ByText])
def test_each_kind_of_agent_answers_all_three_calls(kind):
    agent, state = kind(DAMES), DAMES.initial_state(0)
    first, text = state.legal_actions()[0], state.text()
    rows, streams, actions = np.zeros((3, 1), np.int64)
    agent.seed(1)
    agent.choose(state.data, rows, streams, actions)
    answers = [agent.act(state), *agent.act_batch([state, state.clone()]), actions[0]]
    assert (answers, state.text()) == ([first] * 4, text)


@pytest.mark.parametrize("spec", ["random", "heuristic", "alphabeta:2", "mcts:10", "baseline"])
def test_a_built_in_agent_plays_the_same_games_through_a_users_choose(spec):
    assert games_of(DAMES, WrapsChoose(DAMES, spec)) == games_of(DAMES, spec)


@pytest.mark.parametrize("kind", [ByAct, ByText, ByBatch, ByChoose])
def test_each_kind_of_agent_is_an_opponent_that_copies_and_sits_a_tournament(kind):
    env = gymnasium.make("ludotheque/Dames-v0", opponent=kind, seat=1).unwrapped
    twin = gymnasium.make("ludotheque/Dames-v0", opponent=first_legal, seat=1).unwrapped
    env.reset(seed=0)
    twin.reset(seed=0)
    envs = [twin, env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    for each in envs:
        each.step(each.action_masks().argmax())
    assert len({each.game_state.text() for each in envs}) == 1
    standings = ludotheque.tournament(DAMES, [kind, "random"], 2, max_moves=10)
    assert {each.name for each in standings.agents} == {kind.__name__, "random"}


class Historian(ludotheque.Agent):
    """Notes each position with the one that its past leads to."""

    def __init__(self, game):
        super().__init__(game)
        self.noted, self.threads = [], set()

    def note(self, state):
        replayed, moves = self.starting_state(state), self.moves_so_far(state)
        for move in moves:
            replayed.play(move)
        self.noted.append((len(moves), replayed.text(), state.text()))
        self.threads.add(threading.get_ident())
        return state.legal_moves()[-1]

    def act(self, state):
        return self.note(state)


class BatchHistorian(Historian):
    def act_batch(self, states):
        return [self.note(state) for state in states]


@pytest.mark.parametrize("kind", [Historian, BatchHistorian])
@pytest.mark.parametrize("concurrency", ["none", "batches", "rows"])
def test_the_moves_so_far_include_the_opening_on_any_thread(kind, concurrency):
    alone, agent = kind(DAMES), kind(DAMES)
    agent.concurrency = concurrency
    expected = games_of(DAMES, alone, opening_moves=3)
    assert games_of(DAMES, agent, opening_moves=3, threads=2) == expected
    assert agent.reads_history
    assert min(agent.noted)[0] == 3
    assert all(replayed == shown for _, replayed, shown in agent.noted)
    assert concurrency != "none" or agent.threads == {threading.get_ident()}


def test_an_opponent_in_an_environment_is_told_the_moves_so_far():
    agent = Historian(DAMES)
    env = gymnasium.make("ludotheque/Dames-v0", rules="american", opponent=agent, seat=1)
    for _ in range(2):
        info = env.reset(seed=0)[1]
        env.step(info["action_mask"].argmax())
    assert [count for count, _, _ in agent.noted] == [0, 2, 0, 2]


def test_a_state_that_the_user_passes_has_no_past_and_keeps_its_secrets():
    agent, state = Historian(RACE), RACE.initial_state(0)
    state.apply(state.legal_actions()[0])
    agent.act(state)
    assert agent.noted == [(0, state.text(), state.text())]


def test_neither_act_nor_choose_is_shown_the_true_secrets():
    shown = []

    class SpyByAct(ByAct):
        def act(self, state):
            shown.append(state.text())
            return super().act(state)

    class SpyByChoose(ByChoose):
        def choose(self, states, rows, streams, actions):
            shown.extend(ludotheque.State(RACE, states[row : row + 1]).text() for row in rows)
            super().choose(states, rows, streams, actions)

    for kind in (SpyByAct, SpyByChoose):
        shown.clear()
        (record,) = ludotheque.evaluate(RACE, [kind], 1, keep=1).records
        assert shown
        assert not {state.text() for state, _ in record.positions()} & set(shown)


def test_a_users_analysis_is_shown_in_a_review():
    class Thinker(ByAct):
        name = "my thinker"

        def analyse(self, state):
            asked.append(state.text())
            return ludotheque.agent("heuristic@8", self.game).analyse(state)

    game, asked = ludotheque.game("cat_and_mouse"), []
    report = ludotheque.evaluate(game, [Thinker, "random"], 1, keep=1)
    assert report.agents[0].name == "my thinker"
    assert ludotheque.analyse(report.records, agent=Thinker(game)).agent == "my thinker"
    assert asked


@pytest.mark.parametrize("base", [ByAct, ByBatch, ByChoose])
def test_an_illegal_answer_names_the_agent_and_the_position(base):
    answers = {
        ByAct: {"act": lambda self, state: 0},
        ByBatch: {"act_batch": lambda self, states: [0] * len(states)},
        ByChoose: {"choose": lambda self, states, rows, streams, actions: actions.fill(0)},
    }
    with pytest.raises(ludotheque.IllegalActionError, match="Wrong") as caught:
        ludotheque.evaluate(DAMES, [type("Wrong", (base,), answers[base])], 2, opening_moves=0)
    assert DAMES.initial_state(0).text() in str(caught.value)
