"""In a game with payoffs, verdicts and hints follow the return, in the game's own units."""

import numpy as np
import pytest

import ludotheque
from ludotheque.authoring import Bytes, Fields, Game, Rules, Solver, award, end_without_winner, rule
from ludotheque.play.session import hint_for
from ludotheque.review.judge import Judge
from tests.reviewed_games import record_of

pytestmark = pytest.mark.slow
COINS = np.array([0, 25, 95, 100])


class Purse(Fields):
    made: int


@rule
def begin(purse: Purse) -> None:
    purse.legal[0] = 15
    if purse.made == 3:
        end_without_winner(purse)


def take(purse: Purse, action: int) -> None:
    award(purse, purse.player, COINS[action])
    award(purse, 1 - purse.player, -COINS[action])
    purse.made += 1
    purse.player = 1 - purse.player
    begin(purse)


def observe(purse: Purse, player: int, out: Bytes) -> None:
    out[0] = purse.made & 1


class Coins(Game[Purse]):
    """Three times, the mover takes coins from the other. Best play takes 100 each time."""

    name, return_bounds = "coins", (-200, 200)
    rules = Rules(Purse, begin, take, observe)

    def configure(self):
        self.players, self.num_actions, self.observation_size = 2, 4, 1

    def read_position(self, state, text):
        state.made, state.player = int(text), int(text) % 2

    def write_position(self, state):
        return str(state.made)


class NobodyWins(Solver):
    def is_won(self, states, rows, players):
        return np.zeros(len(rows), bool)

    def choose(self, states, rows, streams, actions):
        actions[rows] = 0


class SolvedCoins(Coins):
    def solver(self):
        return NobodyWins()


class Greedy(ludotheque.Agent):
    """It knows best play: the mover gains 100 if an odd number of moves is left."""

    def act(self, state):
        return 3

    def analyse(self, state):
        return ludotheque.Analysis(3, 100 * (1 - state.current_player), np.eye(4)[3], [], 1, state)


@pytest.mark.parametrize("kind", [Coins, SolvedCoins])
def test_losses_are_in_coins_and_verdicts_in_shares_of_a_large_return(kind):
    review = ludotheque.analyse(record_of(kind(), ["2", "0", "1"]), judge=Greedy)
    moves = review.games[0].moves
    assert [move.best for move in moves] == ["3"] * 3
    assert [move.loss for move in moves] == [5, 100, 75]
    assert [move.verdict for move in moves] == ["good", "blunder", "blunder"]
    assert [move.value for move in moves] == [100, 0, 100]
    assert [move.solution for move in moves] == [None] * 3
    assert any("knows only who wins" in each for each in review.warnings) == (kind is SolvedCoins)


def test_a_hint_counts_what_a_move_pays_and_not_what_was_paid_before():
    state = Coins().initial_state(0)
    state.play("1")
    assert hint_for(Judge(Greedy(state.game)), state).values == [("3", 0), ("2", -5), ("1", -75)]


@pytest.mark.parametrize(
    "grade",
    [
        lambda game: ludotheque.exam(game, "random"),
        lambda game: ludotheque.evaluate(game, ["random"], 2, exact=True),
        lambda game: ludotheque.analyse(record_of(game, ["0"]), judge="perfect"),
    ],
)
def test_a_solver_that_knows_only_wins_refuses_to_grade(grade):
    with pytest.raises(ludotheque.InputError, match="has payoffs, and its solver knows only who"):
        grade(SolvedCoins())
    assert ludotheque.agent("perfect", SolvedCoins()).act(SolvedCoins().initial_state(0)) == 0
