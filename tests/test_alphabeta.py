"""The alpha-beta of AGENT@N, against plain minimax and against the solver."""

import dataclasses
import random

import numpy as np
import pytest

import ludotheque
from ludotheque.agents.live_games import LiveGames
from ludotheque.agents.policy import searcher
from ludotheque.core import rules
from ludotheque.core.chance import CHOICES, generators
from ludotheque.jit.compiler import States
from ludotheque.networks.compiled import no_network
from ludotheque.searches import stack
from ludotheque.searches.alphabeta import AlphaBetaSearch
from ludotheque.searches.spec import make_search
from ludotheque.searches.stack import DepthSettings
from tests.support import random_states
from tests.test_compiled_network import random_policy


def evaluation(states: States) -> float:
    return rules.evaluate(states[0], states[0].player)


def minimax(state, depth, is_root=False):
    """Over whole moves as text. A forced move is free, and captures and huffs are followed out."""
    if state.is_over:
        return 0 if state.winner is None else 1 if state.winner == state.current_player else -1
    moves = state.legal_moves()
    tried = moves if depth else [move for move in moves if "x" in move or "*" in move]
    values = [state.game.kernels[evaluation](state.data)] if len(tried) < len(moves) else []
    for move in tried:
        after = state.clone()
        after.play(move)
        value = minimax(after, max(depth - (is_root or len(moves) > 1), 0))
        values.append(value if after.current_player == state.current_player else -value)
    return max(values)


def searched(state, uses_table, **settings):
    game = state.game
    search = AlphaBetaSearch(
        game, DepthSettings(1.0, **settings), no_network(game), uses_table=uses_table
    )
    found = search.run(state.data, np.arange(1), generators(0, 1, CHOICES), 10**7)
    return found.values[0, state.current_player], found.nodes[0]


def sampled(game, count):
    states = [
        state.clone()
        for seed in range(4)
        for state in random_states(game, seed)
        if not (state.is_over or state.mid_move)
    ]
    return random.Random(0).sample(states, count)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "depth"),
    [
        ("dames", {"rules": "american"}, 3),
        ("dames", {"rules": "czech", "draw_after": 3}, 3),
        ("dames", {}, 2),
        ("cat_and_mouse", {}, 4),
        ("chinese_checkers", {"pegs": 3, "max_turns": 10}, 2),
    ],
)
def test_without_reductions_it_is_minimax_with_or_without_the_table(name, options, depth):
    for state in sampled(ludotheque.game(name, **options), 8):
        expected = minimax(state, depth, is_root=True)
        for uses_table in (True, False):
            value, _ = searched(state, most_depth=depth, is_selective=False, uses_table=uses_table)
            assert value == pytest.approx(expected, abs=1e-5), state


def best_for_one_seat(state, policy, seat, depth):
    """The seat tries every whole move, and each of the others plays the policy's likeliest."""
    if state.is_over:
        return 0 if state.winner is None else 1 if state.winner == seat else policy.lowest_value
    if not depth:
        return float(policy.values(state.observe(seat)))
    if state.current_player != seat:
        after = state.clone()
        after.apply(int(policy.logits(state.observe(), state.action_mask()).argmax()))
        return best_for_one_seat(after, policy, seat, depth)
    values = []
    for move in state.legal_moves():
        after = state.clone()
        after.play(move)
        values.append(best_for_one_seat(after, policy, seat, depth - 1))
    return max(values)


@pytest.mark.slow
@pytest.mark.parametrize("depth", [1, 2])
def test_with_three_players_it_chooses_for_one_and_predicts_the_others(depth):
    game = ludotheque.game("chinese_checkers", pegs=3, players=3, max_turns=12)
    policy = dataclasses.replace(random_policy(game, [32], [], []), lowest_value=-0.5)
    search = make_search(game, policy, None).with_settings(most_depth=depth, is_selective=False)
    for state in sampled(game, 12):
        seat = state.current_player
        found = search.run(state.data, np.arange(1), generators(0, 1, CHOICES), 10**7)
        expected = best_for_one_seat(state, policy, seat, depth)
        assert found.values[0, seat] == pytest.approx(expected, abs=0.005), state
    assert searcher(game, "one seat", policy, "10:alphabeta").search_text == "10:forecast"


@pytest.mark.slow
def test_pruning_saves_work_and_proves_nothing_false():
    """The priors are random, so they often prune the only good move."""
    game = ludotheque.game("cat_and_mouse")
    whole = make_search(game, random_policy(game, [32], [], []), None)
    whole = whole.with_settings(most_depth=4, breadth=0.0)
    narrow, proofs, saved = whole.with_settings(breadth=0.01), 0, 0
    for state in sampled(game, 60):
        arguments = state.data, np.arange(1), generators(0, 1, CHOICES), 10**7
        found = narrow.run(*arguments)
        saved += whole.run(*arguments).nodes[0] - found.nodes[0]
        if abs(value := found.values[0, state.current_player]) == 1:
            assert value == {"win": 1, "loss": -1}[ludotheque.solve(state).result], state
            proofs += 1
    assert proofs
    assert saved > 0


def test_the_table_saves_work_and_changes_no_value():
    states = sampled(ludotheque.game("dames", rules="american", draw_after=7), 30)
    with_table, without = (
        np.array(
            [searched(each, most_depth=7, is_selective=False, uses_table=on) for each in states]
        )
        for on in (True, False)
    )
    assert (with_table[:, 0] == without[:, 0]).all()
    assert with_table[:, 1].sum() < 0.8 * without[:, 1].sum()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("dames", {"rules": "american", "draw_after": 20}),
        ("chinese_checkers", {"pegs": 3, "players": 3, "max_turns": 7}),
    ],
)
def test_the_cache_of_evaluations_changes_no_search(name, options, monkeypatch):
    """The draw is near, so the key holds the clock, which the network sees."""
    game = ludotheque.game(name, **options)
    policy = random_policy(game, [32], [], [])
    if game.players > 2:
        policy = dataclasses.replace(policy, lowest_value=-0.5)
    search, states = make_search(game, policy, None), sampled(game, 12)
    data, rows = np.concatenate([state.data for state in states]), np.arange(len(states))
    cached = search.run(data, rows, generators(0, len(rows), CHOICES), 3000)
    monkeypatch.setattr(stack, "_MOST_EVALUATIONS", 1)
    plain = search.run(data, rows, generators(0, len(rows), CHOICES), 3000)
    for field in ("actions", "values", "nodes", "lines"):
        assert getattr(cached, field).tolist() == getattr(plain, field).tolist()


@pytest.mark.slow
def test_a_search_consults_the_tablebase_that_it_is_asked_for():
    game = ludotheque.game("dames", rules="american")
    win_in_61 = game.parse("W:WK19,K23:B12,K28")
    proves = {
        name: ludotheque.agent(name, game).analyse(win_in_61).value == 1
        for name in ("master@50", "master@50:pieces=3", "heuristic@50", "heuristic@50: Pieces = 4")
    }
    assert [*proves.values()] == [True, False, False, True]
    assert ludotheque.agent("master@50:pieces=3", game).search_text == "50:alphabeta:pieces=3"


@pytest.mark.parametrize(
    ("game", "agent", "cause"),
    [
        ("dames", "master@50:pieces=7", r"`ludotheque solve dames --pieces \d` builds"),
        ("dames", "master@50:pieces=2", "pieces must be .* 3"),
        ("dames", "master@50:pieces=many", "pieces must be"),
        ("dames", "master@50:gumbel:pieces=4", "needs the search alphabeta"),
        ("cat_and_mouse", "heuristic@50:pieces=4", "no tablebases by number of pieces"),
    ],
)
def test_a_tablebase_that_cannot_be_had_is_refused(game, agent, cause):
    with pytest.raises(ludotheque.InputError, match=cause):
        ludotheque.agent(agent, ludotheque.game(game))


@pytest.mark.slow
def test_it_agrees_with_the_solver_at_cat_and_mouse():
    game = ludotheque.game("cat_and_mouse")
    agent = ludotheque.agent("heuristic@3000000", game)
    for state in sampled(game, 25):
        found, result = agent.analyse(state), ludotheque.solve(state).result
        assert found.value == {"win": 1, "loss": -1}[result], state
        state.apply(found.action)
        assert ludotheque.solve(state).result != result


def test_it_sees_the_draw_clock():
    far_ahead = "B:WK32:BK1,K2,K3"
    values = [
        ludotheque.agent("heuristic@5000", game).analyse(game.parse(far_ahead)).value
        for game in (ludotheque.game("dames", rules="american", draw_after=n) for n in (3, 80))
    ]
    assert values[0] == 0 < 0.5 < values[1]


def test_it_gives_a_man_to_take_two():
    game = ludotheque.game("dames", rules="american")
    state = game.parse("B:W19,27,29:B4,7,10,11")
    found = ludotheque.agent("heuristic@2000", game).analyse(state)
    assert found.nodes <= 2000
    assert found.weights[found.action] == 1 == found.weights.sum()
    assert found.value > game.kernels[evaluation](state.data)
    for move in found.line:
        state.play(move)


def test_keys_are_equal_exactly_where_positions_are():
    for name, options in [
        ("dames", {}),
        ("dames", {"rules": "czech"}),
        ("chinese_checkers", {"pegs": 3, "players": 3, "max_turns": 30}),
        ("cat_and_mouse", {}),
        ("mouse_race", {"players": 2}),
        ("solitaire", {}),
    ]:
        game, pairs = ludotheque.game(name, **options), set()
        for seed in range(4):
            for state in random_states(game, seed):
                pairs.add((state.text(), state.key()))
                if not state.is_over:
                    assert game.parse(state.text(), seed + 1).key() == state.key()
        assert len(pairs) == len(dict(pairs)) == len({key for _, key in pairs})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("position", "moves"),
    [
        ("B:WK6,19,K23,24:B8,12,K14,K17", ["8-11"]),
        ("B:W5,18,21,22,27,28,30,31:B1,2,7,11,12,15,16,20", ["2-6"]),
        ("W:W18,20,21,22,23,24,26,31,32:B2,3,4,5,9,11,12,14,15", ["32-28", "22-17"]),  # not 24-19
    ],
)
def test_it_does_not_play_a_move_that_it_has_just_refuted(position, moves):
    game = ludotheque.game("dames", rules="american")
    assert ludotheque.agent("master@5700", game).analyse(game.parse(position)).line[0] in moves


def searches_of_a_game(agent, games, moves):
    """It plays both sides of the one game, and gives the result of each search."""
    for _ in range(moves):
        state = games.state(0)
        if len(state.legal_actions()) > 1:
            yield (found := agent.run(games, np.arange(1)))
            state.apply(int(found.actions[0]))
        else:
            state.apply(state.legal_actions()[0])
        games.states = state.data


def test_the_budget_is_a_mean_over_the_game():
    game = ludotheque.game("dames", rules="american")
    games = LiveGames.of(game.initial_state(0), generators(0, 1, CHOICES))
    searches = searches_of_a_game(ludotheque.agent("heuristic@1000", game), games, 50)
    nodes = np.array([found.nodes[0] for found in searches])
    assert nodes.min() < 900 < 1100 < nodes.max()
    assert nodes.mean() == pytest.approx(1000, rel=0.1)


def test_a_search_builds_on_the_last_one_of_its_own_game_and_seat():
    game = ludotheque.game("dames", rules="american")
    agent, rows = ludotheque.agent("heuristic@4000", game), np.arange(1)
    agent.search = agent.search.with_settings(most_depth=7)

    def nodes(keeps):
        games = LiveGames.of(game.initial_state(0), generators(0, 1, CHOICES))
        total = 0
        for found in searches_of_a_game(agent, games, 30):
            total += found.nodes[0]
            if not keeps:
                games.clear_slots(rows)
        return total

    assert nodes(keeps=True) < 0.95 * nodes(keeps=False)


def test_coming_back_to_a_position_of_the_game_scores_as_a_draw():
    """White is a king ahead, but Black can answer each move with a position that White has had."""
    game = ludotheque.game("dames", rules="american", draw_after=None)
    agent, root = ludotheque.agent("heuristic@3000", game), game.parse("W:WK29,K32:BK1")
    games = LiveGames.of(root, generators(0, 1, CHOICES))
    for move in root.legal_moves():
        earlier = root.clone()
        earlier.play(move)
        earlier.play("1-5")
        games.states = earlier.data
        agent.run(games, np.arange(1))
    games.states = root.data
    assert agent.run(games, np.arange(1)).values[0, 1] == 0 < agent.analyse(root).value
