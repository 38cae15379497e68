"""The compiled rules against the known answers and against the independent reading."""

import random

import numpy as np
import pytest

import ludotheque
from ludotheque.core import flow, rules
from ludotheque.jit.compiler import Ints, States
from tests import known_answers, reference
from tests.support import for_variants, label, random_states


def count_move_sequences(line: States, actions: Ints, depths: Ints, counts: Ints) -> None:
    level = 0
    actions[0] = flow.NO_ACTION
    while level >= 0:
        action = actions[level] = flow.next_legal(line[level], actions[level])
        if action == flow.NO_ACTION:
            level -= 1
            continue
        flow.copy_state(line[level + 1], line[level])
        rules.apply(line[level + 1], action)
        is_whole = 1 - line[level + 1].mid_move
        counts[depths[level]] += is_whole
        if depths[level] + is_whole < len(counts):
            level += 1
            actions[level], depths[level] = flow.NO_ACTION, depths[level - 1] + is_whole


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    known_answers.PERFT,
    ids=[label(*row[:2]) for row in known_answers.PERFT],
)
@pytest.mark.slow
def test_move_counts(name, options, expected):
    game = ludotheque.game(name, **options)
    line = np.repeat(game.initial_state(0).data, 100)
    counts = np.zeros(len(expected), np.int64)
    game.kernels[count_move_sequences](line, *np.zeros((2, 100), np.int64), counts)
    assert counts.tolist() == expected


@pytest.mark.parametrize("vector", known_answers.POSITIONS, ids=lambda vector: vector["why"])
def test_known_position(vector):
    state = ludotheque.game(vector["game"], **vector["options"]).parse(vector["position"])
    assert state.text() == vector["position"]
    assert sorted(state.legal_moves()) == sorted(vector["moves"])
    assert state.is_over == (not vector["moves"])
    for move, text in vector["moves"].items():
        after = state.clone()
        after.play(move)
        assert after.text() == text


def assert_same_game(state, plain, choose):
    while True:
        assert state.text() == plain.text()
        moves = state.move_actions()
        assert sorted(moves) == sorted(plain.moves()), state.text()
        assert (state.is_over, state.is_truncated) == (plain.over, plain.truncated)
        returns = zip(state.returns(), plain.returns(), strict=True)
        assert all(abs(ours - theirs) < 1e-8 for ours, theirs in returns)
        if plain.over:
            return
        assert state.current_player == plain.player
        move = choose(moves)
        plain.apply(move)  # it is known to be legal
        for action in moves[move]:
            state.apply(action)


GAMES_COMPARED = {"cat_and_mouse": 400, "dames": 100, "solitaire": 300, "chinese_checkers": 20}


@for_variants(lambda name: name in GAMES_COMPARED)
@pytest.mark.slow
def test_random_games_agree_with_the_reference(name, options):
    game, rng = ludotheque.game(name, **options), random.Random(0)
    for seed in range(GAMES_COMPARED[name]):
        state = game.initial_state(seed)
        plain = reference.load(name, state.text(), **options)
        assert_same_game(state, plain, lambda moves: rng.choice(list(moves)))


@pytest.mark.parametrize("win_rule", ["all", "filled"])
@pytest.mark.parametrize("players", range(2, 7))
@pytest.mark.parametrize(("pegs", "games"), [(3, 60), (10, 2)])
@pytest.mark.slow
def test_chinese_checkers_played_to_a_win_agrees_with_the_reference(pegs, games, players, win_rule):
    """Random play seldom reaches a goal, so most moves here are the heuristic's."""
    options = {"pegs": pegs, "players": players, "win_rule": win_rule, "reward": "progress"}
    options["max_turns"] = 10 * pegs
    game, rng = ludotheque.game("chinese_checkers", **options), random.Random(0)
    agent, wins = ludotheque.agent("heuristic", game), 0

    def choose(moves):
        ahead = state.clone()
        actions = [agent.act(ahead)]
        ahead.apply(actions[0])
        if ahead.mid_move:
            actions.append(agent.act(ahead))
        sensible = next(move for move in moves if moves[move] == actions)
        return sensible if rng.random() < 0.9 else rng.choice(list(moves))

    for seed in range(games):
        state = game.initial_state(seed)
        assert_same_game(state, reference.start("chinese_checkers", **options), choose)
        wins += state.winner is not None
    assert wins > 0


@for_variants()
@pytest.mark.slow
def test_text_and_observation_decide_the_mask(name, options):
    game, masks = ludotheque.game(name, **options), {}
    for seed in range(15):
        for state in random_states(game, seed):
            if state.is_over:
                break
            mask = state.action_mask()
            assert np.flatnonzero(mask).tolist() == state.legal_actions() != []
            assert masks.setdefault(state.observe().tobytes(), mask.tobytes()) == mask.tobytes()
            again = game.parse(state.text())
            assert (again.text(), again.legal_actions()) == (state.text(), state.legal_actions())


@pytest.mark.parametrize(
    ("name", "options"),
    [("dames", {}), ("chinese_checkers", {}), ("chinese_checkers", {"players": 6})],
)
def test_every_seat_sees_the_same_start(name, options):
    game = ludotheque.game(name, first_player="random", **options)
    starts = [game.initial_state(seed) for seed in range(60)]
    assert {state.current_player for state in starts} == set(range(game.players))
    assert len({(state.observe().tobytes(), tuple(state.legal_actions())) for state in starts}) == 1
    assert len({state.text()[1:] for state in starts}) == 1  # the colours stay


def test_dames_observation_is_laid_out_as_documented():
    state = ludotheque.game("dames").parse("W:W14,K32:B5,9,K10:H9,10")
    for player, expected in [
        (0, [[5, 9], [10], [14], [32], [], [], [9, 10]]),
        (1, [[19], [1], [24, 28], [23], [], [], [23, 24]]),  # square s shows as 33 - s
    ]:
        planes = state.observe(player)[:224].reshape(7, 32)
        assert [(np.flatnonzero(plane) + 1).tolist() for plane in planes] == expected
        assert state.observe(player)[-1] == player


def test_dames_counts_quiet_moves_to_a_draw():
    state = ludotheque.game("dames", draw_after=6).parse("B:WK29:BK1")
    for count, move in enumerate(["1-5", "29-25", "5-1", "25-29", "1-5", "29-25"]):
        assert not state.is_over
        assert state.observe()[224:240] @ 2 ** np.arange(16) == count
        state.play(move)
    assert (state.is_over, state.is_truncated, state.returns()) == (True, False, [0, 0])


def test_a_short_capture_is_accepted_only_when_one_fits():
    state = ludotheque.game("dames", huffing=False).parse("B:W14,15,23,32:B10")
    state.play("10x26")
    assert state.text() == "W:W14,32:B26"
    state = ludotheque.game("dames", huffing=False).parse("B:W11,22:BK15")
    with pytest.raises(ludotheque.IllegalActionError, match=r"could be 15x2\dx4 or 15x2\dx4"):
        state.play("15x4")


def test_a_player_who_cannot_move_passes():
    game = ludotheque.game("chinese_checkers", pegs=3, players=4)
    state = game.parse("0:000" + ".11123." + ".2233." + "." * 21)
    assert state.legal_moves() == ["pass"]
    state.play("pass")
    assert state.current_player == 1
    assert "pass" not in state.legal_moves()


def test_shaping_pays_for_progress_and_a_round_trip_sums_to_zero():
    game = ludotheque.game("chinese_checkers", reward="progress", shaping_weight=0.5)
    state = game.initial_state(0)
    state.play("7-16")
    assert state.returns() == [0.5, 0]
    for move in ("111-102", "16-7", "102-111"):
        state.play(move)
    assert state.returns() == [0, 0]


def test_discounted_shaping_is_the_change_of_a_potential():
    game = ludotheque.game("chinese_checkers", reward="progress", shaping_discount=0.9)
    state = game.initial_state(0)
    distance = (16 + 2 * 15 + 3 * 14 + 4 * 13) - (2 * 1 + 3 * 2 + 4 * 3)
    state.play("7-16")
    picking, placing = distance - 0.9 * distance, distance - 0.9 * (distance - 1)
    assert state.returns()[0] == pytest.approx(0.05 * (picking + placing))


@pytest.mark.slow
def test_random_solitaire_leaves_the_known_number_of_pegs():
    report = ludotheque.evaluate("solitaire", ["random"], 40_000)
    expected = known_answers.SOLITAIRE_MEAN_PEGS_AFTER_RANDOM_PLAY
    assert report.measures["pegs_left"] == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("name", ["solitaire", "chinese_checkers"])
@pytest.mark.slow
def test_a_symmetry_maps_games_to_games(name):
    game = ludotheque.game(name)
    assert len(game.symmetries()) == {"solitaire": 8, "chinese_checkers": 2}[name]
    for seed, symmetry in enumerate(game.symmetries()):
        state, image, rng = game.initial_state(0), game.initial_state(0), random.Random(seed)
        while not state.is_over:
            assert (image.observe()[list(symmetry.observation)] == state.observe()).all()
            action = rng.choice(state.legal_actions())
            state.apply(action)
            image.apply(symmetry.actions[action])
