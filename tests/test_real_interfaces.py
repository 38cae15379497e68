"""A compiled game that observes real numbers, as planes, in a dataset and in OpenSpiel."""

import numpy as np
import pyspiel
import pytest

import ludotheque
from ludotheque.authoring import Observation, PlaneLayout, Rules
from tests.matchsticks import Heap, Matchsticks, apply, begin

pytestmark = pytest.mark.slow


def observe(heap: Heap, player: int, out: Observation) -> None:
    out[0], out[1], out[2] = heap.sticks / 4, -300.5, player


class Weighed(Matchsticks):
    name = "weighed"
    rules = Rules(Heap, begin, apply, observe, real_observations=True)

    def configure(self):
        self.players, self.num_actions, self.observation_size = 2, 3, 3

    def plane_layout(self):
        return PlaneLayout([(0, 0), (0, 1)], [0], [None] * 3)


def test_planes_and_openspiel_keep_the_numbers():
    planes = [[[2.5, -300.5]], [[1, 1]], [[1, 1]]]
    env = ludotheque.env(Weighed, mask="info", planes=True)
    env.reset(seed=0)
    assert env.observe("player_1").tolist() == planes
    assert env.observation_space("player_1").contains(env.observe("player_1"))
    step = ludotheque.batch(Weighed, 2, planes="last").reset(seed=0)
    assert step.observation[1].tolist() == [[[2.5, 0, 1], [-300.5, 0, 1]]]
    spiel = ludotheque.openspiel(Weighed, planes=True)
    assert spiel.new_initial_state().observation_tensor(1) == np.ravel(planes).tolist()
    pyspiel.random_sim_test(spiel, 2, serialize=False, verbose=False)


def test_a_dataset_keeps_the_numbers(command, tmp_path):
    arguments = (f"{__name__}:Weighed", "tests.support:first_legal", "--option", "sticks=3")
    assert command("dataset", *arguments, "--games", 1, "--out", tmp_path / "a.npz")[0] == 0
    with np.load(tmp_path / "a.npz") as data:
        expected = [[0.75, -300.5, 0], [0.5, -300.5, 1], [0.25, -300.5, 0]]
        assert data["observation"].tolist() == expected
        assert data["final_observation"].tolist() == [[[0, -300.5, 0], [0, -300.5, 1]]]
