"""The examples Kuhn poker and Leduc poker, against OpenSpiel's over their whole trees."""

import re
from collections import Counter, defaultdict

import pyspiel
import pytest

from examples.kuhn_poker import KuhnPoker
from examples.leduc_poker import LeducPoker
from ludotheque import InputError
from tests.support import ROOT

pytestmark = pytest.mark.slow

CARDS = {"kuhn_poker": ["J", "Q", "K"], "leduc_poker": ["Js", "Jh", "Qs", "Qh", "Ks", "Kh"]}
both = pytest.mark.parametrize("game", [KuhnPoker(), LeducPoker()], ids=CARDS)


def text_of(theirs):
    """Our text for a state of OpenSpiel's."""
    name, text = theirs.get_game().get_type().short_name, ""
    for index, step in enumerate(theirs.full_history()):
        if step.player >= 0:
            text += ("pb" if name == "kuhn_poker" else "fcr")[step.action]
        else:
            text += "/" * (index > 1) + CARDS[name][step.action] + ":" * (index > 0)
    return text


def past_chance(theirs):
    """Each state to which chance leads from this one, with its probability."""
    if not theirs.is_chance_node():
        return [(theirs, 1.0)]
    return [
        (state, first * later)
        for outcome, first in theirs.chance_outcomes()
        for state, later in past_chance(theirs.child(outcome))
    ]


def tree(game):
    """Every decision and every ending of OpenSpiel's game."""
    waiting = [state for state, _ in past_chance(pyspiel.load_game(game.name).new_initial_state())]
    while waiting:
        yield (theirs := waiting.pop())
        for action in theirs.legal_actions():
            waiting += [state for state, _ in past_chance(theirs.child(action))]


def played(game, text, action, seed):
    state = game.parse(text, seed)
    state.apply(action)
    return state


def assert_same(ours, theirs):
    assert (ours.text(), ours.is_over) == (text_of(theirs), theirs.is_terminal())
    assert (ours.legal_actions(), ours.returns()) == (theirs.legal_actions(), theirs.returns())
    assert ours.is_over or ours.current_player == theirs.current_player()


def assert_even(texts, expected):
    """Each of the `expected` comes up, within five standard deviations of an equal share."""
    counts, share = Counter(texts), len(texts) / len(expected)
    assert set(counts) == set(expected)
    assert all(abs(count - share) < 5 * share**0.5 for count in counts.values())


@both
def test_every_position_and_action_agrees_with_openspiel(game):
    count = 0
    for theirs in tree(game):
        count, text = count + 1, text_of(theirs)
        assert_same(game.parse(text), theirs)
        for action in theirs.legal_actions():
            expected = {text_of(state): state for state, _ in past_chance(theirs.child(action))}
            tries = range(1 if len(expected) == 1 else 40)
            reached = [played(game, text, action, seed) for seed in tries]
            assert {state.text() for state in reached} == set(expected)
            for state in reached[:4]:
                assert_same(state, expected[state.text()])
    assert count == {"kuhn_poker": 54, "leduc_poker": 9300}[game.name]


@both
def test_observations_tell_apart_exactly_openspiels_information_states(game):
    pairs = set()
    for theirs in tree(game):
        ours = game.parse(text_of(theirs))
        for seat in range(0 if ours.is_over else 2):
            pairs.add(((seat, theirs.information_state_string(seat)), ours.observe(seat).tobytes()))
    assert len(pairs) == len({first for first, _ in pairs}) == len({last for _, last in pairs})


@both
def test_resample_draws_evenly_from_the_information_state(game):
    worlds = defaultdict(list)
    for theirs in tree(game):
        for seat in range(0 if theirs.is_terminal() else 2):
            worlds[seat, theirs.information_state_string(seat)].append(text_of(theirs))
    for index, ((seat, _), texts) in enumerate(worlds.items()):
        state, tries = game.parse(texts[0]), 2000 if index % 200 == 0 else 40
        assert_even([state.resample_hidden(seat, seed).text() for seed in range(tries)], texts)


@both
def test_the_deal_is_even(game):
    starts = past_chance(pyspiel.load_game(game.name).new_initial_state())
    dealt = [game.initial_state(seed).text() for seed in range(9000)]
    assert_even(dealt, [text_of(state) for state, _ in starts])


def test_the_board_is_drawn_evenly():
    game = LeducPoker()
    turned = [played(game, "JhKs:r", 1, seed).text() for seed in range(4000)]
    assert_even(turned, [f"JhKs:rc/{card}:" for card in ("Js", "Qs", "Qh", "Kh")])


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        *((KuhnPoker, text) for text in ("KK:", "KJ", "KJ:ppb", "KJ:pbbb", "AJ:")),
        *((LeducPoker, text) for text in ("KsKs:", "KsJs:f", "KsJs:rrr", "KsJs:cc", "KsJs:rfc")),
        *((LeducPoker, text) for text in ("KsJs:cc/Ks:", "KsJs:r/Qs:", "KsJs:cc/Qs:ccc")),
    ],
)
def test_an_impossible_position_is_refused(kind, text):
    with pytest.raises(InputError, match=re.escape(text)):
        kind().parse(text)


def test_the_tutorial_quotes_the_example_as_it_is():
    excerpts = re.findall(r"```py\n(.*?)```", (ROOT / "docs/your-own.md").read_text("utf-8"), re.S)
    source = (ROOT / "examples/kuhn_poker.py").read_text("utf-8")
    assert [excerpt in source for excerpt in excerpts] == [True, True]
