"""`game.type`, for our games and for games that declare nothing."""

import math

import pytest

import ludotheque
from examples.kuhn_poker import KuhnPoker
from tests.payoff_games import COINS, Coins, Guess, Rolls


def facts(game):
    kind = game.type
    return kind.has_chance, kind.has_secrets, kind.has_payoffs, kind.min_return, kind.max_return


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("dames", {"first_player": "random"}, (False, False, False, -1, 1)),
        ("cat_and_mouse", {"mouse_start": "random"}, (False, False, False, -1, 1)),
        ("chinese_checkers", {"players": 5}, (False, False, False, -1 / 4, 1)),
        ("chinese_checkers", {"reward": "progress"}, (False, False, False, -1, 1)),
        ("solitaire", {"pegs": 5, "reward": "dense"}, (False, False, False, 0, 1)),
        ("mouse_race", {"players": 3}, (True, True, False, -1 / 2, 1)),
    ],
)
def test_the_types_of_our_games(name, options, expected):
    assert facts(ludotheque.game(name, **options)) == expected


def test_payoffs_and_their_bounds_are_read_from_the_rules():
    class Undeclared(KuhnPoker):
        return_bounds = None

    assert facts(Undeclared()) == (True, True, True, -2, 2)
    assert Undeclared().type.is_zero_sum
    assert Coins().type.is_zero_sum
    assert not Coins(payer="bank").type.is_zero_sum
    # The worst for the first player is 3, 1 and 2, which leaves the other 9, 8 and 4.
    assert facts(Coins(payer="bank")) == (False, False, True, 6, sum(COINS) - 6)


def test_bounds_that_random_play_does_not_settle_are_not_claimed():
    assert facts(Rolls()) == (True, False, True, -math.inf, math.inf)


def test_an_award_that_is_only_shaping_is_no_payoff():
    class Undeclared(type(ludotheque.game("solitaire"))):
        has_payoffs = None

    assert not Undeclared(pegs=4).type.has_payoffs
    assert not Undeclared(reward="dense").type.has_payoffs


def test_bounds_in_the_wrong_order_are_refused():
    class Reversed(Coins):
        return_bounds = 5, -5

    with pytest.raises(ludotheque.InputError, match=r"return_bounds = \(least, most\)"):
        Reversed()


def test_a_game_that_gives_resample_keeps_its_secret_from_every_search():
    game = Guess()
    assert facts(game) == (True, True, False, -1, 1)
    for spec in ("alphabeta:1", "heuristic@50:alphabeta"):
        with pytest.raises(ludotheque.InputError, match="two players and no dice"):
            ludotheque.agent(spec, game)
    for spec in ("mcts:50", "heuristic@50"):
        report = ludotheque.evaluate(game, [spec, "random"], 1000, fixed_seats=True)
        assert 0.44 < report.agents[0].score < 0.56
