"""The references are trusted only as far as they agree with what is known about the games."""

import itertools
import math
import random
import statistics

import pytest

from tests import known_answers, reference
from tests.race_scenarios import BLANK, SCENARIOS, check, position
from tests.reference import mouse_race

PERFT_LIMIT = 10_000  # keeps plain Python quick


def played(name, text, moves, **options):
    game = reference.load(name, text, **options)
    for move in moves:
        game.play(move)
    return game


def fair_dice(rng):
    while True:
        yield rng.randint(1, 6)


def assert_mean(sample, expected, rounding):
    """Allow four standard errors, and the rounding of the known figure."""
    error = statistics.stdev(sample) / math.sqrt(len(sample))
    assert statistics.fmean(sample) == pytest.approx(expected, abs=4 * error + rounding)


@pytest.mark.parametrize("vector", known_answers.POSITIONS, ids=lambda vector: vector["why"])
def test_known_position(vector):
    game = reference.load(vector["game"], vector["position"], **vector["options"])
    assert sorted(game.moves()) == sorted(vector["moves"])
    assert game.over == (not vector["moves"])
    for move, text in vector["moves"].items():
        after = game.copy()
        after.play(move)
        assert after.text() == text
    assert game.text() == vector["position"]


@pytest.mark.parametrize(("name", "options", "counts"), known_answers.PERFT)
@pytest.mark.slow
def test_shallow_perft(name, options, counts):
    game = reference.start(name, **options)
    shallow = [count for count in counts if count <= PERFT_LIMIT]
    assert [reference.perft(game, depth + 1) for depth in range(len(shallow))] == shallow


def test_an_illegal_move_is_refused():
    with pytest.raises(ValueError, match="legal"):
        reference.start("dames").play("1-5")


@pytest.mark.parametrize(
    ("name", "options", "text", "moves", "returns"),
    [
        ("cat_and_mouse", {}, "M:M14:C9,11,12,15", ["14-10"], [1, -1]),
        ("cat_and_mouse", {}, "C:M29:C17,18,19,21", ["21-25"], [-1, 1]),
        ("dames", {}, "W:W14:B15:H15", ["*15"], [-1, 1]),
        ("dames", {}, "W:W5:B1,15:H15", ["*15"], [1, -1]),
        ("dames", {}, "B:W15,23:B10", ["10x26"], [1, -1]),
        ("dames", {"allow_resign": True}, "B:W32:B1", ["resign"], [-1, 1]),
        ("dames", {"draw_after": 2}, "B:WK32:BK4", ["4-8", "32-28"], [0, 0]),
        # The move that reaches the draw count also blocks the last white man.
        ("dames", {"draw_after": 1}, "B:W5:BK6", ["6-1"], [1, -1]),
        ("solitaire", {}, "....o....o" + "." * 23, ["d3-d1"], [1]),
        ("solitaire", {"goal": "centre"}, "....o....o" + "." * 23, ["d3-d1"], [0]),
        ("solitaire", {"reward": "dense"}, "....o....o" + "." * 23, ["d2-d4"], [1 + 1 / 31]),
    ],
)
def test_ending(name, options, text, moves, returns):
    game = played(name, text, moves, **options)
    assert (game.over, game.truncated, game.moves()) == (True, False, [])
    assert game.returns() == pytest.approx(returns)


def test_a_huff_resets_the_draw_count():
    game = played("dames", "B:WK18,K32:BK1,K4", ["4-8", "*8", "32-28"], draw_after=2)
    assert not game.over


def small_star(owners):
    return "0:" + "".join(str(owners.get(hole, ".")) for hole in range(37))


@pytest.mark.parametrize(("win_rule", "returns"), [("all", [0, 0]), ("filled", [1, -1])])
def test_a_peg_left_at_home_blocks_only_the_leaflets_win(win_rule, returns):
    text = small_star({18: 0, 30: 0, 35: 0, 10: 1, 11: 1, 36: 1})
    game = played("chinese_checkers", text, ["30-34"], pegs=3, win_rule=win_rule)
    assert game.returns() == returns


def test_shaping_sums_to_zero_over_a_round_trip_that_reaches_the_cap():
    game = reference.start("chinese_checkers", reward="progress", max_turns=2)
    game.play("3-14")
    game.play("111-102")
    assert game.returns() == pytest.approx([0.1, 0.05])
    game.play("14-3")
    game.play("102-111")
    assert (game.over, game.truncated, game.returns()) == (True, True, [0, 0])


@pytest.mark.slow
def test_pegs_left_by_random_solitaire():
    rng = random.Random(0)
    pegs_left = []
    for _ in range(1000):
        game = reference.start("solitaire")
        while not game.over:
            game.play(rng.choice(game.moves()))
        pegs_left.append(game.text().count("o"))
    assert_mean(pegs_left, known_answers.SOLITAIRE_MEAN_PEGS_AFTER_RANDOM_PLAY, rounding=0.005)


def raced(text, moves, dice, **options):
    game = reference.load("mouse_race", text, dice=dice, **options)
    for move in moves:
        game.play(move, dice)
    return game


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.why)
def test_race_scenario(scenario):
    start = reference.load("mouse_race", scenario.position)
    assert not start.over
    assert start.fields() == mouse_race.parse_fields(scenario.position)
    for later_rolls in range(1, 7):  # no expectation may depend on them
        dice = itertools.repeat(later_rolls)
        game = raced(scenario.position, scenario.moves, dice, players=scenario.players)
        check(scenario, game.fields(), game.moves(), game.returns())


@pytest.mark.parametrize(("rolls", "player", "turns"), [([4], 1, 2), ([3, 2], 0, 3)])
def test_a_caught_mouse_needs_a_four(rolls, player, turns):
    game = raced(position("0,7", 3, {3: BLANK}, trap=7), ["forward"], iter(rolls))
    assert (game.player, game.fields()["roll"], game.turns) == (player, str(rolls[-1]), turns)


def test_a_missed_turn_uses_no_roll_and_counts_towards_the_cap():
    game = raced(position("0,0", 3, {3: BLANK}, misses=1), ["forward"], iter([]), max_turns=1)
    assert (game.over, game.truncated, game.turns, game.returns()) == (True, True, 2, [0, 0])


@pytest.mark.parametrize(
    ("text", "moves", "holder", "houses"),
    [
        (position("0,0", 1), [], 0, {27, 30, 36}),
        (position("29,0", 1), ["forward"], 0, {27, 36}),  # stopped on 30 without winning
        (position("32,0", 1, {31: BLANK}), ["back"], 0, {27, 30}),
        (position("32,0", 2, {34: BLANK}), ["forward"], 0, {27, 30, 36}),
        (position("0,0", 3, {3: "swap"}), ["forward", "house 1"], 0, {33}),
        # Player 2 received player 0's card and, standing on 36, did not win.
        (position("0,0,36", 3, {3: "swap"}), ["forward", "house 2"], 2, {27, 30}),
    ],
)
def test_what_player_1_knows_of_a_house_card(text, moves, holder, houses):
    game = raced(text, moves, itertools.repeat(1))
    assert {deal[holder] for deal in game.possible_deals(1)} == houses


def random_race(players, rng):
    """Yield the game at the start and after each step."""
    dice = fair_dice(rng)
    game = reference.load("mouse_race", mouse_race.deal(players, rng), dice=dice)
    yield game
    while not game.over:
        game.play(rng.choice(game.moves()), dice)
        yield game


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.slow
def test_race_positions_reload_and_nobody_rules_out_the_true_deal(players):
    rng = random.Random(players)
    for _ in range(30):
        for game in random_race(players, rng):
            text = " ".join(f"{key}={value}" for key, value in game.fields().items())
            twin = reference.load("mouse_race", text)
            assert (twin.fields(), twin.moves()) == (game.fields(), game.moves())
            assert all(game.houses in game.possible_deals(player) for player in range(players))


@pytest.mark.slow
def test_race_statistics():
    rng = random.Random(0)
    steps, turns, first_player_wins = [], [], []
    for _ in range(5000):
        *before_each_step, finished = random_race(2, rng)
        steps.append(len(before_each_step))
        turns.append(finished.turns)
        first_player_wins.append(int(finished.winner == 0))
    assert_mean(steps, known_answers.RACE_MEAN_STEPS, rounding=0.05)
    assert_mean(turns, known_answers.RACE_MEAN_TURNS, rounding=0.05)
    assert_mean(first_player_wins, known_answers.RACE_FIRST_PLAYER_SHARE, rounding=0.0005)
    # The variance is a mean too, so it gets the same treatment.
    deviations = [(count - known_answers.RACE_MEAN_STEPS) ** 2 for count in steps]
    sd = known_answers.RACE_STEPS_SD
    assert_mean(deviations, sd**2, rounding=2 * sd * 0.05)
