"""The Mouse Race: its rules, its statistics, its secrets and its layouts."""

import itertools
import random
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import ludotheque
from ludotheque.games import mouse_race
from tests import known_answers, reference
from tests.race_scenarios import SCENARIOS, check, position
from tests.reference.mouse_race import CARD_SQUARES, HOUSES, parse_fields
from tests.support import for_variants, random_states

SHIPPED_LAYOUT = Path(mouse_race.__file__).with_name("layout.yaml").read_text()
RACES_SEARCHED = 200  # for a leak


def race(players=2, **options):
    return ludotheque.game("mouse_race", players=players, **options)


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.why)
def test_scenario(scenario):
    state = race(scenario.players).parse(scenario.position)
    for move in scenario.moves:
        state.play(move)
    check(scenario, parse_fields(state.text()), state.legal_moves(), state.returns())


def dice_thrown(state):
    """Failed escapes from the trap, then the roll that awaits a direction."""
    failed = re.findall(r"threw (\d)", state.narrate())
    return iter(map(int, failed + re.findall(r"roll=(\d)", state.text())))


def possible_houses(state, player):
    """From the observation: for each holder, the houses that its card may show."""
    players = state.game.players
    chart = state.observe(player)[-32:-16].reshape(4, 4)
    holders = [(player + seats) % players for seats in range(players)] + list(range(players, 4))
    return [
        {HOUSES[house] for house in np.flatnonzero(chart[holders.index(at)])} for at in range(4)
    ]


@for_variants(lambda name: name == "mouse_race")
@pytest.mark.slow
def test_random_races_and_knowledge_agree_with_the_reference(name, options):
    game, rng = ludotheque.game(name, **options), random.Random(0)
    for seed in range(250):
        state = game.initial_state(seed)
        plain = reference.load(name, state.text(), dice=iter(()), **options)
        while not state.is_over:
            moves = state.legal_moves()
            assert sorted(moves) == sorted(plain.moves())
            move = rng.choice(moves)
            state.play(move)
            plain.play(move, dice_thrown(state))
            assert parse_fields(state.text()) == plain.fields()
            player = rng.randrange(game.players)
            known = possible_houses(state, player)
            fitting = {
                deal
                for deal in itertools.permutations(HOUSES)
                if all(house in houses for house, houses in zip(deal, known, strict=True))
            }
            assert fitting == plain.possible_deals(player)
        assert (plain.over, plain.truncated) == (True, state.is_truncated)
        assert state.returns() == pytest.approx(plain.returns())
        assert state.fields.turns == plain.turns


@pytest.mark.slow
def test_statistics_of_random_play():
    game = race()
    report = ludotheque.evaluate(game, ["random"], 200_000, fixed_seats=True)
    assert report.mean_moves == pytest.approx(known_answers.RACE_MEAN_STEPS, abs=0.25)
    assert report.agents[0].score == pytest.approx(known_answers.RACE_FIRST_PLAYER_SHARE, abs=0.006)
    ends = [list(random_states(game, seed)) for seed in range(10_000)]
    turns = np.mean([states[-1].fields.turns for states in ends])
    assert turns == pytest.approx(known_answers.RACE_MEAN_TURNS, abs=0.5)
    spread = np.std([len(states) - 1 for states in ends])
    assert spread == pytest.approx(known_answers.RACE_STEPS_SD, abs=2.5)  # long games make it noisy


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.slow
def test_every_random_race_ends_by_a_win_or_the_cap(players):
    report = ludotheque.evaluate(race(players), ["random"], 100_000)
    assert sum(agent.wins for agent in report.agents) + report.truncated == 100_000
    assert report.truncated < 100


def received(state, player):
    return (
        state.observe(player).tobytes(),
        state.action_mask(player).tobytes(),
        state.current_player,
        state.is_over,
        state.returns(),
        state.narrate(),
        state.render(player),
    )


def find_leak(game, races, receive=received):
    for seed in range(races):
        for step, state in enumerate(random_states(game, seed)):
            player = (seed + step) % game.players
            if receive(state.resample_hidden(player, step), player) != receive(state, player):
                return state.text()
    return None


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.slow
def test_nothing_received_depends_on_a_secret(players):
    assert find_leak(race(players), RACES_SEARCHED) is None


@pytest.mark.parametrize(
    "leak",
    [
        lambda state, player: state.fields.cards[35],
        lambda state, player: state.fields.houses[(player + 1) % 4],
        lambda state, player: state.fields.dice % 6,
        lambda state, player: state.legal_actions(),  # another's `back` betrays their house
    ],
    ids=["face-down card", "another's house", "coming dice", "another's mask"],
)
@pytest.mark.slow
def test_a_planted_leak_is_found(leak):
    def leaking(state, player):
        return received(state, player), leak(state, player)

    assert find_leak(race(4), RACES_SEARCHED, leaking) is not None


@pytest.mark.slow
def test_a_resampled_world_is_whole_and_keeps_nothing_of_the_old_one():
    game = race(4)
    for seed in range(20):
        for state in random_states(game, seed):
            other = state.resample_hidden(0, 1)
            again = other.resample_hidden(0, 2)
            assert again.data.tobytes() == state.resample_hidden(0, 2).data.tobytes()
            assert game.parse(other.text()).is_over == other.is_over
            houses = list(map(int, parse_fields(other.text())["houses"].split(",")))
            for player in range(4):
                assert all(map(set.__contains__, possible_houses(other, player), houses))


@pytest.mark.slow
def test_resampling_is_uniform_among_the_deals_that_fit():
    state = race().parse(position("3,30", 2, {1: "cat", 3: "dog"}, up=3))
    samples = [state.resample_hidden(0, seed) for seed in range(12_000)]
    fields = [parse_fields(sample.text()) for sample in samples]
    deals = Counter(each["houses"] for each in fields)  # mine is 27, and player 1's is not 30
    assert set(deals) == {"27,33,30,36", "27,33,36,30", "27,36,30,33", "27,36,33,30"}
    assert all(count == pytest.approx(3000, abs=200) for count in deals.values())
    for square in (1, 35):
        cards = Counter(each["cards"].split(",")[CARD_SQUARES.index(square)] for each in fields)
        assert cards["cat"] == pytest.approx(12_000 * 2 / 30, abs=110)
        assert cards["dog"] == pytest.approx(12_000 * 1 / 30, abs=80)
    rolls = Counter(
        re.findall(r"roll=(\d)", state.resample_hidden(0, seed).text())[0] for seed in range(50)
    )
    assert rolls == {"2": 50}  # the roll on show stays


def test_the_last_action_is_told_in_words():
    state = race().parse(position("0,0", 4, {4: "cat"}))
    state.play("forward")
    assert state.narrate() == "player_0 rolled 4, went to 4, turned a cat, back to the start"
    state = race().parse(position("0,25", 2, {2: "run1"}, houses="30,27,33,36"))
    state.play("forward")
    assert state.narrate().endswith("turned mouse 1's turn to run; player_1 went to 27, is home")


def test_a_player_sees_only_their_own_house():
    state = race().parse(position("0,0", 4))
    assert [state.render(viewer).count("MY HOUSE") for viewer in (0, 1, None)] == [1, 1, 0]
    assert state.render(0) != state.render(1)


@pytest.mark.parametrize("track", [8, 62])
def test_another_layout_plays(tmp_path, track):
    path = tmp_path / "boîte de jeu.yaml"
    path.write_text(
        f"track: {track}\nrocket: 1\nhouses: [2, 3, 5, 6]\n"
        f"cards: {{advance: [6], trap: 1, stop: {track - 7}}}"
    )
    game, moves = race(layout=path), set()
    for seed in range(300):
        for state in random_states(game, seed):
            moves.update(state.legal_moves())
            assert all(0 <= square <= track for square in state.fields.mice)
    assert {move for move in moves if "square" in move} == {
        f"square {square}" for square in (4, *range(7, track + 1))
    }
    assert ludotheque.game("mouse_race", **game.options) == game  # with no need of the file


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cat: 2 ", "cat: 3 ", "the deck has 32 cards, but the board has 31 squares"),
        ("dog:", "dogg:", "unknown card 'dogg' .did you mean 'dog'"),
        ("rocket: 10", "rocket: 27", "a square of its own"),
        ("rocket: 10", "", "'rocket' is missing"),
        ("track: 36", "track: 99", "track must be a whole number from 8 to 62"),
        ("format: 1", "format: 2", "it has format 2"),
    ],
)
def test_a_bad_layout_is_refused(tmp_path, old, new, message):
    path = tmp_path / "layout.yaml"
    path.write_text(SHIPPED_LAYOUT.replace(old, new))
    with pytest.raises(ludotheque.InputError, match=f"layout.yaml: .*{message}"):
        race(layout=str(path))
