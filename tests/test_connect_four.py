"""The example game, against PettingZoo's."""

import ast
import random

import numpy as np
import pytest

import ludotheque
from examples.connect_four import ConnectFour
from ludotheque import authoring
from tests.support import ROOT

EXAMPLES = ("connect_four", "kuhn_poker", "leduc_poker")
EMPTY = "......./" * 5
# Six rows of this pattern hold no line of four.
FULL = "xxooxxo/ooxxoox/xxooxxo/ooxxoox/xxooxxo/ooxxoox"


@pytest.mark.slow
def test_it_agrees_with_pettingzoo_move_by_move():
    theirs = pytest.importorskip("pettingzoo.classic.connect_four.connect_four").raw_env()
    game, chooser, endings = ConnectFour(), random.Random(0), set()
    for episode in range(200):
        theirs.reset()
        state = game.initial_state(0)
        while not state.is_over:
            assert theirs.agent_selection == f"player_{state.current_player}"
            assert not any(theirs.terminations.values())
            for player, agent in enumerate(theirs.possible_agents):
                seen = theirs.observe(agent)
                boards = game.planes(state.observe(player))[:2]
                assert np.array_equal(boards, seen["observation"].transpose(2, 0, 1))
                assert np.array_equal(state.action_mask(player), seen["action_mask"])
            actions = state.legal_actions()
            if episode % 4 == 0:  # put off the end, so that boards fill up
                actions = [each for each in actions if not after(state, each).is_over] or actions
            action = chooser.choice(actions)
            state.apply(action)
            theirs.step(action)
        assert all(theirs.terminations.values())
        assert state.returns() == list(theirs.rewards.values())
        endings.add(state.winner)
    assert endings == {0, 1, None}


def after(state, action):
    state = state.clone()
    state.apply(action)
    return state


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (FULL, "draw"),
        (
            "......./......./......./......./o....xx/xx.o.oo",
            "player_0 to move",
        ),  # no wrap
        ("......./......./......./......./ooo..../xxxx...", "player_0 wins"),
    ],
)
def test_a_position_reads_back(text, status):
    state = ConnectFour().parse(text)
    assert (state.text(), state.status_text()) == (text, status)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EMPTY, "6 rows of 7"),
        (EMPTY + "...q...", "each x, o or a dot"),
        (EMPTY + "...o...", "x moves first"),
        ("...x.../" + EMPTY[:-1], "hangs over an empty cell"),
        ("......./......./......./......./ooo..../xxxx..o", "already won"),
    ],
)
def test_an_impossible_position_is_refused(text, message):
    with pytest.raises(ludotheque.InputError, match=message):
        ConnectFour().parse(text)


@pytest.mark.parametrize(
    "path", [*(f"examples/{name}.py" for name in EXAMPLES), "tests/matchsticks/__init__.py"]
)
def test_the_tutorials_games_import_only_public_names(path):
    tree = ast.parse((ROOT / path).read_text("utf-8"))
    (imported,) = (each for each in tree.body if "ludotheque" in getattr(each, "module", ""))
    assert imported.module == "ludotheque.authoring"
    assert {each.name for each in imported.names} <= set(authoring.__all__)
