"""Invariants of every game, and fuzzing of the parsers. CI also runs these with bounds checks."""

import contextlib
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ludotheque
from ludotheque.games import GAMES
from ludotheque.support.files import shipped_configs
from ludotheque.support.yaml_files import parse_yaml
from ludotheque_training import load_config
from tests.support import for_variants

pytestmark = pytest.mark.slow

# For a long fuzzing run, raise this; the examples are then new ones each time.
SCALE = int(os.environ.get("LUDOTHEQUE_FUZZ_SCALE", "1"))


def examples(count):
    return settings(
        max_examples=count * SCALE, derandomize=SCALE == 1, deadline=None, database=None
    )


CHOICES = st.lists(st.integers(0, 200), max_size=120)
PIECES = st.sampled_from(
    [*"0123456789:,-.=/*xo KBWHJTMC\n\t[]{}&!'", "", "32", "99", "²", "٣", "é", "\0", "-1", "1e9"]
)
EDITS = st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 3), PIECES), min_size=1, max_size=4)


def reached(game, seed, choices):
    state = game.initial_state(seed)
    for choice in choices:
        if legal := state.legal_actions():
            state.apply(legal[choice % len(legal)])
    return state


def edited(text, edits):
    for place, removed, added in edits:
        place %= len(text) + 1
        text = text[:place] + added + text[place + removed :]
    return text


def assert_sound(state):
    game = state.game
    assert state.is_over == (not state.legal_actions())
    for player in range(game.players):
        assert set(np.unique(state.observe(player))) <= {0, 1}
        assert state.render(player)
    again = game.parse(state.text())
    if not state.is_over:
        assert (again.text(), again.legal_moves()) == (state.text(), state.legal_moves())


@for_variants()
@examples(15)
@given(seed=st.integers(0, 2**70), choices=CHOICES)
def test_invariants(name, options, seed, choices):
    game = ludotheque.game(name, **options)
    state = reached(game, seed, choices)
    assert_sound(state)
    if not game.solo and "reward" not in options:
        assert sum(state.returns()) == pytest.approx(0)
        assert state.is_over or not any(state.returns())
    for move, actions in list(state.move_actions().items())[:5]:
        by_text, by_actions = state.clone(), state.clone()
        by_text.play(move)
        for action in actions:
            by_actions.apply(action)
        assert by_text.data.tobytes() == by_actions.data.tobytes()


@for_variants()
def test_random_batches_always_have_a_legal_action(name, options):
    batch = ludotheque.batch(name, 256, **options)
    batch.reset(seed=0)
    for _ in range(400):
        step = batch.step(batch.random_actions())
        assert step.action_mask.any(axis=1).all()
        assert not step.forfeited.any()


@pytest.mark.parametrize("name", GAMES)
@examples(300)
@given(choices=CHOICES, edits=EDITS)
def test_a_damaged_position_is_refused_or_plays_soundly(name, choices, edits):
    game = ludotheque.game(name)
    try:
        state = game.parse(edited(reached(game, 0, choices).text(), edits))
    except ludotheque.InputError:
        return
    for choice in [*choices[:8], 0]:
        assert_sound(state)
        if legal := state.legal_actions():
            state.apply(legal[choice % len(legal)])


@pytest.mark.parametrize("name", GAMES)
@examples(100)
@given(edits=EDITS)
def test_a_damaged_move_is_played_or_changes_nothing(name, edits):
    state = ludotheque.game(name).initial_state(0)
    before = state.text()
    try:
        state.play(edited(state.legal_moves()[0], edits))
    except ludotheque.IllegalActionError:
        assert state.text() == before
    else:
        assert state.text() != before


@examples(200)
@given(name=st.sampled_from(sorted(shipped_configs())), edits=EDITS)
def test_a_damaged_config_is_read_or_refused(tmp_path_factory, name, edits):
    path = tmp_path_factory.getbasetemp() / "fuzzed.yaml"
    path.write_text(edited(shipped_configs()[name].read_text("utf-8"), edits), "utf-8")
    with contextlib.suppress(ludotheque.InputError):
        assert load_config(path).game in GAMES


@examples(200)
@given(st.one_of(st.integers(-(10**30), 10**30), st.floats(allow_nan=False, allow_infinity=False)))
def test_numbers_read_back_from_yaml(number):
    assert parse_yaml(repr(number), "a number") == number
