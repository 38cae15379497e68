import random
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MATCHSTICKS = (ROOT / "tests" / "matchsticks" / "__init__.py").read_text("utf-8")

# Each game at its defaults, at its other player counts and presets, and with its options turned.
VARIANTS = [
    ("cat_and_mouse", {}),
    ("cat_and_mouse", {"mouse_start": "random"}),
    ("dames", {}),
    ("dames", {"rules": "american"}),
    ("dames", {"rules": "czech"}),
    ("dames", {"huffing": False, "first_player": "random", "draw_after": 6}),
    ("dames", {"rules": "american", "huffing": True, "draw_after": None}),
    ("dames", {"rules": "czech", "huffing": True}),
    ("dames", {"allow_resign": True}),
    ("solitaire", {}),
    ("solitaire", {"goal": "centre", "reward": "dense", "pegs": (2, 12)}),
    ("solitaire", {"vacancy": "c1"}),
    *(("chinese_checkers", {"players": count, "max_turns": 12}) for count in range(2, 7)),
    ("chinese_checkers", {"pegs": 3, "win_rule": "filled", "reward": "progress"}),
    ("chinese_checkers", {"pegs": 3, "players": 6, "win_rule": "filled", "max_turns": 40}),
    ("chinese_checkers", {"pegs": 6, "players": 3, "first_player": "random", "max_turns": 40}),
    *(("mouse_race", {"players": count}) for count in range(2, 5)),
    ("mouse_race", {"players": 3, "max_turns": 5}),
]


def label(name, options):
    return "-".join([name, *(f"{key}={value}" for key, value in options.items())])


def for_variants(keep=lambda name: True):
    chosen = [variant for variant in VARIANTS if keep(variant[0])]
    return pytest.mark.parametrize(
        ("name", "options"), chosen, ids=[label(*each) for each in chosen]
    )


def random_states(game, seed):
    """One state, yielded before each action of a random game and at its end."""
    rng, state = random.Random(seed), game.initial_state(seed)
    while not state.is_over:
        yield state
        state.apply(rng.choice(state.legal_actions()))
    yield state


def first_legal(observations, masks):
    return masks.argmax(axis=1)


def edited(source, *changes):
    """The source with each (old, new) replaced. The old text must be there."""
    for old, new in changes:
        assert old in source, old
        source = source.replace(old, new)
    return source


def typed_in(source):
    """The names that a notebook has after running this source, which is in no file."""
    names = {"__name__": "notebook"}
    exec(compile(source, "<cell>", "exec"), names)
    return names
