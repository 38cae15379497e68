"""`game.type`, for our games and for games that declare nothing."""

import math
from dataclasses import replace

import pytest

import ludotheque
from examples.kuhn_poker import KuhnPoker
from tests.payoff_games import Coins, Guess, Rolls
from tests.support import MATCHSTICKS, edited, typed_in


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


def test_payoffs_are_read_from_the_rules_and_bounds_are_never_guessed():
    class Undeclared(KuhnPoker):
        return_bounds = None

    assert facts(KuhnPoker()) == (True, True, True, -2, 2)
    assert facts(Undeclared()) == (True, True, True, -math.inf, math.inf)
    assert (Undeclared().type.is_zero_sum, Undeclared().type.return_scale) == (True, 2)
    assert Coins().type.is_zero_sum
    assert not Coins(payer="bank").type.is_zero_sum
    assert facts(Rolls()) == (True, False, True, -math.inf, math.inf)


@pytest.mark.parametrize("has_dice", [True, False])
def test_a_class_that_still_sets_has_dice_works(has_dice):
    kind = type("Old", (KuhnPoker,), {"has_dice": has_dice})
    assert kind().type == KuhnPoker().type


def test_no_rollouts_does_not_make_a_game_long():
    assert not type("Brief", (Coins,), {"playout_actions": 0})().type.is_long
    assert ludotheque.game("chinese_checkers").type.is_long


def test_a_game_may_state_its_type():
    class Stated(Coins):
        def configure(self):
            super().configure()
            self.type = replace(Coins().type, is_long=True)

    assert Stated().type.is_long


@pytest.mark.slow
def test_chance_is_found_in_rules_that_cannot_be_traced():
    preamble = """
from numba.extending import overload
from ludotheque.authoring import draw
def rolled(heap): ...
overload(rolled)(lambda heap: lambda heap: draw(heap, 2))
"""
    source = edited(MATCHSTICKS, ("-= action + 1", "-= min(action + rolled(heap), heap.sticks)"))
    assert typed_in(preamble + source)["Matchsticks"]().type.has_chance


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
