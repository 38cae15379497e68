"""The brief test that a user's rules get before they are first trusted."""

import numpy as np
import pytest

import ludotheque
from ludotheque.authoring import (
    Fields,
    Game,
    Rules,
    RulesError,
    end_without_winner,
    options,
    rule,
    win,
)
from ludotheque.core import validation
from tests.support import MATCHSTICKS, edited, typed_in

pytestmark = pytest.mark.slow

LINES = np.array([7, 56, 448, 73, 146, 292, 273, 84])
MISTAKES = {
    "no_draw": "the game goes on, but no action is legal",
    "minus_one": r"test_vetting.py, line \d+: entry \d of player \d's observation is -1",
    "big_value": r"line \d+: evaluate must be from -1 to 1, but it gives -?3 ",
    "nan_value": r"line \d+: evaluate must be from -1 to 1, but it gives nan",
    "infinite_preference": r"line \d+: prefer is not finite: it gives -inf for action 0",
    "long_observation": r"line \d+: it writes beyond observation_size, 18",
}
NO_DRAW, MINUS_ONE, BIG_VALUE, NAN_VALUE, INFINITE_PREFERENCE, LONG_OBSERVATION = range(1, 7)


class Grid(Fields):
    mine: int
    theirs: int
    mistake: int


@rule
def begin(grid):
    grid.legal[0] = 511 & ~(grid.mine | grid.theirs)
    for line in LINES:
        if grid.theirs & line == line:
            win(grid, 1 - grid.player)
            return
    if not grid.legal[0] and grid.mistake != NO_DRAW:
        end_without_winner(grid)


def apply(grid, action):
    grid.mine, grid.theirs, grid.player = grid.theirs, grid.mine | 1 << action, 1 - grid.player
    begin(grid)


def observe(grid, player, out):
    cells = grid.mine | grid.theirs << 9 if player == grid.player else grid.theirs | grid.mine << 9
    for entry in range(18 + (grid.mistake == LONG_OBSERVATION)):
        out[entry] = (cells >> entry & 1) * (-1 if grid.mistake == MINUS_ONE and entry < 9 else 1)


def prefer(grid, action):
    return -np.inf if grid.mistake == INFINITE_PREFERENCE else 0.0


def evaluate(grid, player):
    size = 3.0 if grid.mistake == BIG_VALUE else 0.1
    return np.nan if grid.mistake == NAN_VALUE else size * (grid.mine >> 4 & 1)


class TicTacToe(Game[Grid]):
    name, opening_moves = "tic_tac_toe_with_mistakes", 2
    own_options = {"mistake": options.integer(0, 0, len(MISTAKES), "which mistake, or 0 for none")}
    rules = Rules(Grid, begin, apply, observe, prefer, evaluate)

    def configure(self):
        self.players, self.num_actions, self.observation_size = 2, 9, 18

    def write_options(self, state):
        state.mistake = self.options["mistake"]

    def read_position(self, state, text):
        state.player, state.mine, state.theirs = map(int, text.split(":"))

    def write_position(self, state):
        return f"{state.player}:{state.mine}:{state.theirs}"


@pytest.fixture(autouse=True)
def nothing_remembered(tmp_path, monkeypatch):
    monkeypatch.setattr(validation, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(validation, "_passed", set())


@pytest.fixture
def games_played(monkeypatch):
    played, play = [], validation._play_random_games
    monkeypatch.setattr(validation, "_play_random_games", lambda game: played.append(play(game)))
    return played


@pytest.mark.parametrize(("number", "words"), list(enumerate(MISTAKES.values(), 1)), ids=MISTAKES)
def test_a_mistake_is_named_each_time_though_the_same_code_passed_with_other_options(number, words):
    validation.vet_rules(TicTacToe())
    for _ in range(2):
        with pytest.raises(RulesError, match=rf"{words}.*\n.*initial_state\(\d+\) after"):
            validation.vet_rules(TicTacToe(mistake=number))


def test_a_pass_is_remembered_by_later_processes(games_played):
    validation.vet_rules(TicTacToe())
    validation._passed.clear()
    validation.vet_rules(TicTacToe())
    validation.vet_rules(ludotheque.game("dames"))
    assert len(games_played) == 1


def test_a_cache_that_cannot_be_written_costs_one_test_in_each_process(games_played, tmp_path):
    (tmp_path / "vetted").write_text("a file, where a folder should be")
    validation.vet_rules(TicTacToe())
    validation.vet_rules(TicTacToe())
    assert len(games_played) == 1


REAL = (
    ("observe, prefer)", "observe, prefer, real_observations=True)"),
    ("    at = write_bits(out, 0, 1 << heap.sticks, MOST_STICKS + 1)", "    out[:] = 0; at = 1"),
)


@pytest.mark.slow
def test_real_observations_are_kept_whole_and_must_be_finite():
    def game_writing(value):
        source = edited(MATCHSTICKS, *REAL, ("= player == heap.player", f"= {value}"))
        return typed_in(source)["Matchsticks"]()

    game = game_writing("heap.sticks / 4")
    assert ludotheque.batch(game, 2).reset(seed=0).observation[:, :2].tolist() == [[0, 2.5]] * 2
    assert game.parse("0:3").knowledge_key() != game.parse("0:2").knowledge_key()
    assert ludotheque.agent("random", game).act(game.parse("0:1")) == 0
    with pytest.raises(ludotheque.InputError, match=r"entry 1 .* is inf, not finite"):
        ludotheque.agent("random", game_writing("1 / (heap.sticks - 9)"))
