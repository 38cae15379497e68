"""Observations as boards, where actions lie, symmetries, and what a player knows."""

import random
from itertools import islice

import numpy as np
import pytest
import torch

import ludotheque
from examples.connect_four import ConnectFour
from ludotheque import InputError
from ludotheque.authoring import PlaneLayout, RulesError
from ludotheque.games import GAMES
from tests.support import for_variants, random_states

SYMMETRIC = ["chinese_checkers", "solitaire", ConnectFour]


def observations_of(game, count=40):
    return np.array([state.observe() for state in islice(random_states(game, 0), count)])


def expected_planes(game, observations):
    padded = np.pad(observations, [(0, 0), (0, 2)])
    padded[:, -1] = 1
    return padded[:, game.plane_entries]


@for_variants()
def test_planes_hold_every_entry_and_each_action_has_a_place_of_its_own(name, options):
    game = ludotheque.game(name, **options)
    entries, places = game.plane_entries, game.action_places
    assert set(entries.ravel()) >= set(range(game.observation_size))
    placed = places[places[:, 0] >= 0]
    assert len(places) == game.num_actions
    assert len(np.unique(placed, axis=0)) == len(placed)
    assert (entries[-1, placed[:, 1], placed[:, 2]] == game.observation_size + 1).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", [*GAMES, ConnectFour])
def test_the_compiled_planes_follow_the_table(name):
    game = ludotheque.game(name)
    observations = np.random.default_rng(0).integers(0, 100, (9, game.observation_size), np.int8)
    assert np.array_equal(game.planes(observations), expected_planes(game, observations))


@pytest.mark.slow
@pytest.mark.parametrize("given", ["int8", "float32", "bool", "float64", ">f4"])
@pytest.mark.parametrize("wanted", [None, "float32"])
def test_planes_take_any_type_shape_and_strides(given, wanted):
    game = ludotheque.game("cat_and_mouse")
    observations = observations_of(game, 12).astype(given)
    expected = expected_planes(game, observations)
    planes = game.planes(observations, wanted)
    assert planes.dtype.name == np.dtype(wanted or given).name
    assert np.array_equal(planes, expected)
    assert np.array_equal(game.planes(observations[::-2], wanted), expected[::-2])
    assert np.array_equal(game.planes(observations[0], wanted), expected[0])
    assert np.array_equal(game.planes(observations.reshape(3, 4, -1), wanted)[2, 3], expected[-1])
    assert game.planes(observations[:0], wanted).shape == (0, 5, 8, 8)


def test_planes_of_a_tensor_carry_gradients():
    game = ludotheque.game("cat_and_mouse")
    observations = observations_of(game, 3)
    tensor = torch.tensor(observations, dtype=torch.float32, requires_grad=True)
    planes = game.planes(tensor)
    assert np.array_equal(planes.detach(), expected_planes(game, observations))
    planes.sum().backward()
    assert tensor.grad[0].tolist() == [1] * 64 + [64] * 2


def test_dames_planes_are_as_documented():
    game = ludotheque.game("dames")
    planes = game.planes(game.parse("B:W21,K32:B1,K5").observe())
    assert planes.shape == game.plane_shape == (25, 8, 8)
    pieces = [np.argwhere(plane).tolist() for plane in planes[:4]]
    assert pieces == [[[0, 6]], [[1, 7]], [[5, 7]], [[7, 1]]]
    assert (planes[23].all(), planes[7:23].any(), planes[24].sum()) == (True, False, 32)


@pytest.mark.parametrize(
    ("name", "plane", "before", "after"),
    [("cat_and_mouse", 0, 0, 1), ("solitaire", 0, 1, 0), ("dames", 0, 0, 1)],
)
def test_an_action_lies_where_it_changes_the_board(name, plane, before, after):
    game = ludotheque.game(name)
    for state in islice(random_states(game, 1), 3):
        mover = state.current_player
        for action in (each for each in state.legal_actions() if each < 128):
            _, row, column = game.action_places[action]
            later = state.clone()
            later.apply(action)
            planes = game.planes(np.array([state.observe(mover), later.observe(mover)]))
            assert planes[:, plane, row, column].tolist() == [before, after]


def test_a_peg_is_picked_where_it_stands_and_steps_within_a_small_kernel():
    game = ludotheque.game("chinese_checkers")
    state = game.initial_state(0)
    for _, row, column in game.action_places[state.legal_actions()]:
        assert game.planes(state.observe())[0, row, column] == 1
    origin, target = game.action_places[state.find_move("6-14")[1]]
    assert np.abs(origin - target).max() == 1


def test_the_race_shows_each_mouse_on_its_square():
    game = ludotheque.game("mouse_race", players=2)
    for state in islice(random_states(game, 0), 12):
        planes = game.planes(state.observe(0), np.int64)
        assert [planes[0].argmax(), planes[2].argmax()] == state.fields.mice[:2]
    assert game.action_places[8 + 17].tolist() == [0, 0, 17]


@pytest.mark.parametrize("name", SYMMETRIC)
def test_mirrored_positions_give_mirrored_masks_along_random_games(name):
    game, chooser = ludotheque.game(name), random.Random(0)
    count = len(game.symmetries())
    assert count > 1
    for _ in range(3):
        played, images = game.initial_state(0), [game.initial_state(0) for _ in range(count)]
        for _ in range(60):
            if played.is_over:
                break
            action, mask = chooser.choice(played.legal_actions()), played.action_mask()
            rows = played.observe(), mask, np.eye(game.num_actions)[action], action, 0.5
            observations, masks, targets, actions, values = game.apply_symmetry(
                np.arange(count), *(np.array([row] * count) for row in rows)
            )
            assert np.array_equal(observations, [image.observe() for image in images])
            assert np.array_equal(masks, [image.action_mask() for image in images])
            assert np.array_equal(targets.argmax(axis=1), actions)
            assert values.tolist() == [0.5] * count
            played.apply(action)
            for image, each in zip(images, actions, strict=True):
                image.apply(each)


def test_a_game_without_symmetries_has_the_identity():
    game = ludotheque.game("dames")
    observations = observations_of(game, 3)
    assert np.array_equal(game.apply_symmetry(0, observations)[0], observations)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda game, rows: game.planes(rows[:, 1:]), "expected observations of 84 entries"),
        (lambda game, rows: game.planes(3), "expected observations of 84 entries"),
        (lambda game, rows: game.planes(rows.astype(str)), "planes are numbers"),
        (lambda game, rows: game.apply_symmetry(2, rows), "an index from 0 to 1"),
        (lambda game, rows: game.apply_symmetry(-1, rows), "an index from 0 to 1"),
        (lambda game, rows: game.apply_symmetry([0], rows), "one for each observation"),
        (lambda game, rows: game.apply_symmetry(1, rows, rows), r"targets of shape \(2, 7\)"),
        (lambda game, rows: game.apply_symmetry(1, rows, [0, 7]), "or an action"),
    ],
)
def test_bad_arrays_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(ConnectFour(), np.zeros((2, 84), np.int8))


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        (PlaneLayout([(0, 0), (0, 0)], [0], [None] * 7), "distinct"),
        (PlaneLayout([(0, 0), (0, 1)], [83], [None] * 7), "within the 84 entries"),
        (PlaneLayout([(0, 0)], [0], [None] * 6), "places 6 actions"),
        (PlaneLayout([(0, 0)], [0], [(0, 0)] * 7), "of its own"),
    ],
)
def test_a_wrong_layout_is_refused(layout, message, monkeypatch):
    monkeypatch.setattr(ConnectFour, "plane_layout", lambda game: layout)
    with pytest.raises(RulesError, match=message):
        ConnectFour().planes(np.zeros(84))


def test_a_game_without_a_layout_says_so(matchsticks):
    assert not matchsticks.has_planes
    with pytest.raises(InputError, match="no plane_layout"):
        matchsticks.planes(np.zeros(22))


def test_a_players_key_holds_their_own_house_and_no_other_secret_or_clock():
    game = ludotheque.game("mouse_race", players=2)
    for state in islice(random_states(game, 3), 25):
        if state.is_over:
            break
        keys = [state.knowledge_key(player) for player in range(2)]
        assert state.knowledge_key() == keys[state.current_player]
        assert game.parse(state.text()).knowledge_key(0) == keys[0]  # which forgets the turn count
        worlds = [state.resample_hidden(0, seed) for seed in range(8)]
        assert {world.knowledge_key(0) for world in worlds} == {keys[0]}
        assert len({world.key() for world in worlds}) > 1
    start = game.initial_state(0)
    assert len({start.resample_hidden(0, seed).knowledge_key(1) for seed in range(40)}) >= 3
