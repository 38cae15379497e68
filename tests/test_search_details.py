"""Parts of the searches whose faults cost too little strength for a match to show them."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest

import ludotheque
from examples.kuhn_poker import KuhnPoker
from ludotheque.agents.policy import searcher
from ludotheque.core.chance import CHOICES, generators
from ludotheque.searches.spec import make_search
from tests.support import first_legal, random_states
from tests.test_alphabeta import best_for_one_seat, sampled
from tests.test_compiled_network import random_policy


def values_for_the_movers(search, states):
    rows, data = np.arange(len(states)), np.concatenate([state.data for state in states])
    found = search.run(data, rows, generators(0, len(states), CHOICES), 10**7)
    return found.values[rows, [state.current_player for state in states]]


@pytest.mark.slow
def test_with_one_simulation_the_action_is_a_sample_of_the_prior():
    """That is the Gumbel-max trick, which holds for no other noise."""
    state = ludotheque.game("dames").initial_state(0)
    legal, prior = state.legal_actions(), np.array([40, 20, 10, 10, 10, 5, 5]) / 100

    def network(observations, masks):
        logits = np.zeros(masks.shape)
        logits[:, legal] = np.log(prior)
        return logits, np.zeros(len(masks))

    actions = ludotheque.search([state] * 5000, network, 1, seed=0).actions
    assert [np.mean(actions == action) for action in legal] == pytest.approx(prior, abs=0.02)


@pytest.mark.slow
def test_an_actions_value_is_its_mean_over_what_is_hidden():
    """A call with the queen wins 2 chips from the jack, and loses 2 to the king."""
    game = KuhnPoker()
    found = ludotheque.agent("heuristic@2000", game).analyse(game.parse("KQ:b"))
    assert found.action_values == pytest.approx([-1, 0], abs=0.2)


@pytest.mark.slow
def test_without_a_heuristic_the_other_seat_plays_at_random_in_a_rollout():
    """A bet with the jack wins 1 chip if the other folds, and loses 2 to a call."""
    game = KuhnPoker()
    state = next(it for it in map(game.initial_state, range(20)) if it.text()[0] == "J")
    found = ludotheque.agent("heuristic@2000", game).analyse(state)
    assert found.action_values[1] == pytest.approx(-0.5, abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("players", [2, 3, 6])
def test_the_other_seats_share_the_opposite_of_a_networks_single_value(players):
    game = ludotheque.game("chinese_checkers", players=players)
    policy, state = random_policy(game, [], [8], [8]), game.initial_state(0)
    policy.critic[-1] = np.zeros((1, 8), np.float32), np.float32([0.6])
    state.apply(state.legal_actions()[0])  # it picks a peg, so the next action ends the turn
    found = searcher(game, "hopeful", policy, "1:gumbel").analyse(state)
    assert found.value == pytest.approx(-0.6 / (players - 1))


@pytest.mark.parametrize("position", ["W:WK29,K30:BK22", "W:WK3,K4:BK11"])
def test_a_king_that_holds_two_in_the_single_corner_draws_by_repetition(position):
    """The side to move is a king ahead, and there is no clock to end the game."""
    game = ludotheque.game("dames", rules="american", draw_after=None)
    assert ludotheque.agent("heuristic@20000", game).analyse(game.parse(position)).value == 0


@pytest.mark.slow
def test_a_loss_is_proven_only_once_the_pruned_actions_lose_too():
    """The prior is random and all but its best is pruned, so that is often the only good move."""
    game = ludotheque.game("cat_and_mouse")
    search = make_search(game, random_policy(game, [32], [], []), "alphabeta")
    games = (random_states(game, seed) for seed in range(300))
    states = [state.clone() for each in games for state in each if not state.is_over]
    values = values_for_the_movers(search.with_settings(most_depth=3, breadth=0.01), states)
    proofs = [(state, value) for state, value in zip(states, values, strict=True) if value**2 == 1]
    assert len(proofs) > 100
    for state, value in proofs:
        assert ludotheque.solve(state).result == ("win" if value > 0 else "loss"), state


@pytest.mark.slow
def test_a_forecast_has_the_other_seats_play_as_the_opponents_network_does():
    game = ludotheque.game("chinese_checkers", pegs=3, players=3, max_turns=12)
    own = dataclasses.replace(random_policy(game, [32], [], []), lowest_value=-0.5)
    opponent, states = random_policy(game, [32], [], [], seed=1), sampled(game, 6)
    search = make_search(game, own, None, opponent=opponent)
    values = values_for_the_movers(search.with_settings(most_depth=2, is_selective=False), states)
    both = SimpleNamespace(values=own.values, lowest_value=-0.5, logits=opponent.logits)
    expected = [best_for_one_seat(state, both, state.current_player, 2) for state in states]
    assert values == pytest.approx(expected, abs=0.005)


@pytest.mark.slow
def test_the_search_attack_wins_from_each_of_many_equal_starts(matchsticks):
    """Taking one stick loses to anyone who counts, from either seat."""
    found = ludotheque.exploit(matchsticks, first_legal, "search", starts=20, queries=50)
    assert found.beaten_within == {50: 20}
