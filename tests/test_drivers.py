"""Finding, stepping and copying other people's environments."""

import pickle
import sys

import numpy as np
import pytest
from gymnasium.utils import EzPickle

from ludotheque.hosted.drivers import allowed_actions, driver_for
from ludotheque.hosted.targets import factories_for, imports_module, is_known_id
from tests.broken_envs import Matching, Nim


class NimByArguments(Nim, EzPickle):
    def __init__(self):
        EzPickle.__init__(self)
        super().__init__()
        self.taken = []
        self.same_list = [self.taken]


def test_a_copy_keeps_the_game_that_ezpickle_would_lose_and_shares_only_the_spaces():
    driver = driver_for(NimByArguments())
    driver.reset(0)
    driver.step(2)
    duplicate = driver.copy()
    duplicate.step(1)
    duplicate.env.taken.append(2)
    assert (driver.env.stones, duplicate.env.stones) == (9, 7)
    assert (driver.env.same_list, duplicate.env.same_list) == ([[]], [[2]])
    assert duplicate.env.actions is driver.env.actions


def test_an_aec_environment_may_give_its_mask_by_a_method():
    class ByMethod(Nim):
        observe, action_masks = (lambda self, agent: self.state()), Nim.mask

    driver = driver_for(ByMethod(stones=2))
    driver.reset(0)
    assert allowed_actions(driver.turn(), driver.action_space("player_0")) == [0, 1]


def test_simultaneous_choices_become_turns_and_the_last_one_steps():
    driver = driver_for(Matching())
    driver.reset(0)
    assert driver.step(1) == {}
    assert (driver.turn().agent, driver.turn().observation) == ("player_1", 0)
    assert driver.step(1) == {"player_0": 1, "player_1": 1}
    assert driver.observe("player_1") == 1


@pytest.mark.slow
@pytest.mark.parametrize("text", ["rps_v2", "classic/rps-v2", "pettingzoo.classic.rps.rps"])
def test_pettingzoos_games_go_by_their_ids_and_their_factories_pickle(text):
    factories = pickle.loads(pickle.dumps(factories_for(text, {"num_actions": 5})))
    drivers = [driver_for(factory()) for factory in factories]
    assert factories[0].name == "classic/rps_v2"
    assert [driver.interface for driver in drivers] == ["pettingzoo", "parallel"]
    assert np.all([driver.action_space("player_0").n == 5 for driver in drivers])


def test_a_text_is_judged_without_importing_its_module():
    texts = ["this:make", "this.env_v0", "this:Taxi-v4", "FrozenLake-v1", "this"]
    assert [imports_module(text) for text in texts] == [True, True, True, False, False]
    assert [is_known_id(text) for text in texts] == [False, False, False, True, False]
    assert "this" not in sys.modules
