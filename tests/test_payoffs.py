"""Every search, and AlphaZero, maximises the return, and gives values in the game's own units."""

from itertools import combinations

import numpy as np
import pytest

import ludotheque
from examples.kuhn_poker import KuhnPoker
from ludotheque import InputError
from ludotheque.agents.policy import searcher
from ludotheque_training import load_config, train
from tests.payoff_games import COINS, Coins, best_totals
from tests.test_compiled_network import random_policy

ROWS = [row for row in combinations(range(len(COINS) + 1), 2) if row[1] - row[0] > 1]


def lead(left, right):
    mine, theirs = best_totals(left, right)
    return mine - theirs


def lead_after(action, left, right):
    return (
        COINS[right - 1] - lead(left, right - 1) if action else COINS[left] - lead(left + 1, right)
    )


@pytest.mark.slow
@pytest.mark.parametrize("payer", ["opponent", "bank"])
@pytest.mark.parametrize("spec", ["alphabeta:6", "mcts:3000", "heuristic@3000"])
def test_a_search_takes_the_most_coins(spec, payer):
    game = Coins(payer=payer)
    agent = ludotheque.agent(spec, game)
    for row in ROWS:
        assert lead_after(agent.act(game.parse("{}:{}".format(*row))), *row) == lead(*row), row


@pytest.mark.slow
@pytest.mark.parametrize(("search", "within"), [("alphabeta", 1e-4), ("gumbel", 0.5)])
def test_a_value_is_what_is_still_to_be_paid(search, within):
    game = type("Bounded", (Coins,), {"return_bounds": (-15, 15)})()  # they set alpha-beta's unit
    agent, state = ludotheque.agent(f"heuristic@3000:{search}", game), game.initial_state(0)
    while not state.is_over:
        row = map(int, state.text().split(":"))
        assert agent.analyse(state).value == pytest.approx(lead(*row), abs=within)
        state.apply(1)


def test_what_cannot_handle_payoffs_that_do_not_cancel_says_so():
    game = Coins(payer="bank")
    with pytest.raises(InputError, match="add up to zero"):
        ludotheque.agent("heuristic@100:alphabeta", game)
    with pytest.raises(InputError, match="a value for each player"):
        ludotheque.search([game.initial_state(0)], lambda seen, masks: (0 * masks, [0]))


@pytest.mark.slow
def test_with_secrets_a_search_counts_the_chips():
    """Facing a bet, a fold loses 1. A call wins 2 with a king, and loses 2 with a jack."""
    game = KuhnPoker()
    agent = ludotheque.agent("heuristic@32", game)
    for position, values in [("QK:b", [-1, 2]), ("QJ:b", [-1, -2])]:
        found = agent.analyse(game.parse(position))
        assert found.action_values == pytest.approx(values)
        assert found.action == np.argmax(values)


def test_a_puzzle_that_is_certainly_lost_has_the_value_zero():
    game = ludotheque.game("solitaire", goal="centre")
    state = game.parse("oo" + "." * 31)  # the one jump leaves a last peg in a corner
    found = ludotheque.search([state], lambda seen, masks: (0 * masks, [0]))
    assert found.values[0] == 0 == ludotheque.agent("heuristic@50", game).analyse(state).value


def test_the_batched_search_cuts_a_critic_to_what_the_game_can_pay():
    game = ludotheque.game("dames")
    states, policy = [game.initial_state(0)] * 4, random_policy(game, [], [8], [8])

    def loud(observations, masks):
        logits, values = policy.outputs(observations, masks)
        return logits, 30 * values

    def cut(observations, masks):
        logits, values = loud(observations, masks)
        return logits, values.clip(-1, 1)

    one, other = (ludotheque.search(states, each, 16, seed=0) for each in (loud, cut))
    assert (one.weights == other.weights).all()
    assert (one.values == other.values).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("payer", "teacher"), [("opponent", "gumbel"), ("opponent", "alphabeta"), ("bank", "gumbel")]
)
def test_alphazero_learns_the_values_in_coins(payer, teacher, tmp_path):
    (tmp_path / "coins.yaml").write_text(
        f"""
        game: tests.payoff_games:Coins
        options: {{payer: {payer}}}
        algorithm: alphazero
        total_steps: 30_000
        threads: 1
        starts: [{{opening_moves: 0}}, {{opening_moves: 1}}, {{opening_moves: 2}}]
        alphazero: {{teacher: {teacher}, nodes: 64, games: 64, trunk: [32], discount: 1}}
        evaluation: {{times: 1, games: 4, final_games: 4}}
        """
    )
    train(load_config(tmp_path / "coins.yaml"), tmp_path / "run", progress=False)
    game = Coins(payer=payer)
    alone = ludotheque.agent(tmp_path / "run", game)
    for agent in (alone, searcher(game, "searching", alone.policy, "8")):
        for row in [(0, 6), (1, 6), (0, 5), (1, 5)]:
            found = agent.analyse(game.parse("{}:{}".format(*row)))
            expected = lead(*row) if payer == "opponent" else best_totals(*row)[0]
            assert found.value == pytest.approx(expected, abs=1), row
            assert lead_after(found.action, *row) == lead(*row), row


@pytest.mark.slow
def test_alphazero_learns_a_best_response_to_a_fixed_opponent(tmp_path):
    """Against `random`, the best first move is not that of minimax."""

    def against_random(left, right):
        def after(left, right):
            if left == right:
                return 0
            replies = (COINS[left], left + 1, right), (COINS[right - 1], left, right - 1)
            return sum(against_random(*row) - coin for coin, *row in replies) / 2

        if left == right:
            return 0
        return max(COINS[left] + after(left + 1, right), COINS[right - 1] + after(left, right - 1))

    (tmp_path / "coins.yaml").write_text(
        """
        game: tests.payoff_games:Coins
        algorithm: alphazero
        opponents: [{agent: random, learner_seat: 0}]  # its observation omits whose turn it is
        total_steps: 100_000
        threads: 1
        starts: [{opening_moves: 0}]
        alphazero: {nodes: 8, trunk: [32], td_lambda: 1, reuse: 2}
        evaluation: {times: 1, games: 4, final_games: 4}
        """
    )
    train(load_config(tmp_path / "coins.yaml"), tmp_path / "run", progress=False)
    match = ludotheque.evaluate(Coins(), [tmp_path / "run", "random"], 4000, fixed_seats=True)
    assert match.agents[0].mean_return == pytest.approx(against_random(0, 6), abs=0.4)
    assert against_random(0, 6) > lead(0, 6) + 2
