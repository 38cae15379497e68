"""What a seat is told of the others' moves, and how policies play where something is hidden."""

import numpy as np
import pytest

import ludotheque
from examples.kuhn_poker import KuhnPoker
from ludotheque import InputError
from ludotheque.agents.live_games import seen_move
from ludotheque.agents.policy import PolicyAgent
from ludotheque.core.record import play_move
from tests.support import random_states

KUHN = KuhnPoker()
RACE = ludotheque.game("mouse_race", players=2)


class Listener(ludotheque.Agent):
    def __init__(self, game):
        super().__init__(game)
        self.told = []

    def act(self, state):
        self.told.append((state.current_player, *self.moves_so_far(state)))
        return state.legal_actions()[len(self.told) % len(state.legal_actions())]


def hosted(name):
    pytest.importorskip("pyspiel")
    return ludotheque.game(f"openspiel:{name}")


@pytest.mark.slow
def test_a_hidden_throw_is_not_told():
    agent = Listener(hosted("matrix_rps"))
    ludotheque.evaluate(agent.game, [agent], 6)
    assert set(agent.told) == {(0,), (1, "?")}
    state = agent.game.initial_state(0)
    played, _ = play_move(state, "Paper")
    assert [seen_move(played, seat) for seat in (0, 1, None)] == ["Paper", "?", "?"]


@pytest.mark.slow
def test_nor_is_the_number_of_hidden_attempts():
    """In Phantom tic-tac-toe, a player who names a taken cell tries again, unseen."""
    agent = Listener(hosted("phantom_ttt"))
    ludotheque.evaluate(agent.game, [agent], 20)
    assert max(map(len, agent.told)) > 7
    for seat, *moves in agent.told:
        assert "??" not in "".join(moves)
        assert all(move == "?" or move[0] == "xo"[seat] for move in moves)


def test_public_bets_are_told():
    agent = Listener(KUHN)
    ludotheque.evaluate(KUHN, [agent, "random"], 40)
    assert set(agent.told) == {(0,), (1, "pass"), (1, "bet"), (0, "pass", "bet")}


def test_choose_is_not_handed_the_other_games_of_its_batch():
    seen = set()

    class Nosy(ludotheque.Agent):
        def choose(self, states, rows, streams, actions):
            seen.update({each.tobytes() for each in states} - {states[it].tobytes() for it in rows})
            actions[rows] = 0

    assert ludotheque.evaluate(KUHN, [Nosy, "random"], 10).games == 10
    assert not seen


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["mcts:5", "alphabeta:1", "heuristic@5"])
def test_a_search_refuses_a_game_that_it_would_cheat_in(spec):
    with pytest.raises(InputError, match="perfect_information"):
        ludotheque.agent(spec, "FrozenLake-v1")


def share_of_likeliest(agent):
    is_likeliest = []
    for state in (each for seed in range(30) for each in random_states(RACE, seed)):
        if len(state.legal_actions()) < 2:
            continue
        chances = agent.probabilities(state.observe(), state.action_mask())
        is_likeliest.append((agent.act(state) == chances.argmax(), chances.max()))
    return np.mean(is_likeliest, axis=0)


def test_a_policy_samples_by_default_only_with_hidden_information():
    shipped = ludotheque.agent("baseline", RACE)
    own = PolicyAgent(RACE, "own", shipped.policy)
    for agent in (own, ludotheque.agent(shipped, RACE, sample=True)):
        share, expected = share_of_likeliest(agent)
        assert share == pytest.approx(expected, abs=0.08)
        assert share < 1
    for agent in (shipped, ludotheque.agent(own, RACE, sample=False)):
        assert share_of_likeliest(agent)[0] == 1
    dames = ludotheque.agent("baseline", "dames")
    assert not PolicyAgent(dames.game, "own", dames.policy).samples


@pytest.mark.parametrize(
    ("sample", "sampled"), [(None, [True, False]), (True, [True, True]), (False, [False, False])]
)
def test_a_report_says_how_each_policy_played(sample, sampled):
    own = PolicyAgent(RACE, "own", ludotheque.agent("baseline", RACE).policy)
    report = ludotheque.evaluate(RACE, [own, "baseline"], 2, sample=sample)
    assert [each.sampled for each in report.agents] == sampled
    assert ("sampled actions: own" in str(report)) == sampled[0]
    assert own.samples  # the object itself is not changed
