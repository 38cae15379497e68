import math
import random

import gymnasium
import numpy as np
import pytest

import ludotheque
from ludotheque import IllegalActionError, InputError
from ludotheque.jit.compiler import States
from ludotheque.searches.base import leaf_value
from tests.race_scenarios import position
from tests.support import for_variants, random_states


@for_variants()
def test_built_in_agents_play_legally_repeatably_and_change_nothing(name, options):
    game = ludotheque.game(name, **options)
    specs = ["random", "heuristic", "mcts:20"]
    specs += ["alphabeta:2"] * game.type.is_duel
    for spec in specs:
        agent, twin = ludotheque.agent(spec, game, seed=1), ludotheque.agent(spec, game, seed=1)
        for state in random_states(game, 0):
            if not state.is_over:
                before = (state.text(), state.legal_actions(), state.fields.dice)
                action = agent.act(state)
                assert action in state.legal_actions()
                assert action == twin.act(state)
                assert (state.text(), state.legal_actions(), state.fields.dice) == before


def test_random_is_uniform():
    game = ludotheque.game("chinese_checkers")
    batch = ludotheque.batch("dames", 70_000)
    step = batch.reset(seed=0)
    counts = np.bincount(batch.random_actions(), minlength=161)[step.action_mask[0]]
    assert counts == pytest.approx([10_000] * 7, abs=400)
    state, agent = game.initial_state(0), ludotheque.agent("random", game)
    assert {agent.act(state) for _ in range(200)} == set(state.legal_actions())


@pytest.mark.parametrize("spec", ["heuristic", "mcts:60"])
def test_no_agent_sees_a_secret_or_the_coming_dice(spec):
    game = ludotheque.game("mouse_race")
    for seed in range(25):
        for state in random_states(game, seed):
            if not state.is_over:
                other = state.resample_hidden(state.current_player, seed)
                choices = [ludotheque.agent(spec, game, seed).act(each) for each in (state, other)]
                assert choices[0] == choices[1]


def value_of(states: States, player: int) -> float:
    return leaf_value(states[0], player, False)


def minimax(state, moves_left, me):
    if state.is_over or moves_left == 0:
        urgency = 1 if state.winner is None else 2 + moves_left
        return state.game.kernels[value_of](state.data, me) * urgency
    values = [minimax(after(state, move), moves_left - 1, me) for move in state.legal_moves()]
    return max(values) if state.current_player == me else min(values)


def after(state, move):
    state = state.clone()
    state.play(move)
    return state


@pytest.mark.parametrize(
    ("name", "options", "depth"),
    [("dames", {}, 2), ("dames", {"rules": "american"}, 3), ("chinese_checkers", {"pegs": 3}, 2)],
)
def test_alphabeta_finds_the_minimax_value_in_whole_moves(name, options, depth):
    game, rng = ludotheque.game(name, **options), random.Random(0)
    agent = ludotheque.agent(f"alphabeta:{depth}", game)
    positions = [state.clone() for seed in range(8) for state in random_states(game, seed)]
    between_moves = [each for each in positions if not (each.is_over or each.mid_move)]
    for state in rng.sample(between_moves, 25):
        me, best = state.current_player, minimax(state, depth, state.current_player)
        state.apply(agent.act(state))
        while state.mid_move:
            state.apply(agent.act(state))
        assert math.isclose(minimax(state, depth - 1, me), best, abs_tol=1e-9)


@pytest.mark.parametrize("spec", ["alphabeta:10", "mcts:5000"])
@pytest.mark.slow
def test_searches_find_the_known_strategy_of_a_tiny_game(matchsticks, spec):
    agent = ludotheque.agent(spec, matchsticks)
    for sticks in (1, 2, 3, 5, 6, 7, 9, 10):
        assert agent.act(matchsticks.parse(f"0:{sticks}")) + 1 == sticks % 4


@pytest.mark.parametrize("spec", ["heuristic", "mcts:200"])
def test_a_mouse_turns_back_to_reach_its_house(spec):
    game = ludotheque.game("mouse_race", players=2)
    state = game.parse(position("29,31", 2))
    assert state.action_text(ludotheque.agent(spec, game).act(state)) == "back"


@pytest.mark.parametrize(
    ("name", "options"), [("dames", {}), ("chinese_checkers", {"win_rule": "filled"})]
)
@pytest.mark.slow
def test_mcts_beats_random(name, options):
    report = ludotheque.evaluate(ludotheque.game(name, **options), ["mcts:1000", "random"], 20)
    assert report.agents[0].score >= 0.95


@pytest.mark.parametrize("name", ["cat_and_mouse", "chinese_checkers", "dames", "mouse_race"])
def test_the_heuristic_beats_random(name):
    game = ludotheque.game(name)
    result = ludotheque.evaluate(game, ["heuristic", "random"], 2000).agents[0]
    assert result.interval[0] > 1 / game.players


@pytest.mark.parametrize("opponent", ["heuristic", "alphabeta:2", "mcts:10", "perfect"])
def test_any_agent_can_be_the_opponent(opponent):
    """As the cats, each of these catches the mouse more often than `random` does."""

    def catches(spec):
        env = gymnasium.make("ludotheque/CatAndMouse-v0", opponent=spec, seat=0)
        rng, count = np.random.default_rng(0), 0
        for seed in range(40):
            info, terminated = env.reset(seed=seed)[1], False
            while not terminated:
                action = rng.choice(np.flatnonzero(info["action_mask"]))
                _, reward, terminated, _, info = env.step(action)
            count += reward == -1
        return count

    assert catches(opponent) >= (40 if opponent == "perfect" else catches("random") + 10)


def test_a_function_gets_observations_and_masks_and_must_play_legally():
    game = ludotheque.game("dames")
    state, shapes = game.initial_state(0), []

    def highest(observations, masks):
        shapes.append((observations.shape, masks.shape))
        return [np.flatnonzero(mask)[-1] for mask in masks]

    assert ludotheque.agent(highest, game).act(state) == state.legal_actions()[-1]
    assert shapes == [((1, 241), (1, 161))]
    named = ludotheque.agent("tests.support:first_legal", game)
    assert named.act(state) == state.legal_actions()[0]
    with pytest.raises(IllegalActionError, match="agent <lambda>: action 0 is illegal"):
        ludotheque.agent(lambda observations, masks: [0], game).act(state)


@pytest.mark.parametrize(
    ("name", "spec", "message"),
    [
        ("dames", "randm", "unknown agent 'randm' .did you mean 'random'"),
        ("dames", "mcts", "the N of mcts:N must be a whole number"),
        ("dames", "mcts:1000000000", "from 1 to 2,000,000"),
        ("dames", "alphabeta:0", "from 1 to 30"),
        ("mouse_race", "perfect", "only in a game for two"),
        ("mouse_race", "alphabeta:2", "needs two players and no dice"),
        ("dames", "no_such_module:act", "cannot load no_such_module:act"),
        ("dames", "runs/absent", "cannot read runs/absent"),
        ("dames", "model.zip", "pass trust=True"),
    ],
)
def test_a_bad_agent_is_refused(name, spec, message):
    with pytest.raises(InputError, match=message):
        ludotheque.agent(spec, ludotheque.game(name))


def test_an_agent_refuses_another_games_state():
    agent = ludotheque.agent("random", ludotheque.game("dames"))
    with pytest.raises(InputError, match="expected a state of"):
        agent.act(ludotheque.game("mouse_race").initial_state(0))
