"""The games as OpenSpiel's own tests and algorithms see them."""

import copy
import pickle
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy, rl_environment
from open_spiel.python.algorithms import cfr, exploitability, ismcts, mcts, tabular_qlearner

import ludotheque
from examples.kuhn_poker import KuhnPoker
from examples.leduc_poker import LeducPoker
from ludotheque import IllegalActionError, InputError
from ludotheque.adapters.openspiel import openspiel
from ludotheque.adapters.openspiel.state import Draw
from tests.support import random_states
from tests.test_poker import text_of

SMALL = {
    "cat_and_mouse": {},
    "chinese_checkers": {"pegs": 3, "max_turns": 5},
    "dames": {"position": "B:W18,27:B5,K14", "draw_after": 10},
    "solitaire": {"pegs": 6},
    "mouse_race": {"players": 2, "max_turns": 4},
}


@pytest.fixture(autouse=True)
def _openspiels_global_generator_is_seeded():
    np.random.seed(0)


def seeded_environment(spiel):
    sampler = rl_environment.ChanceEventSampler(seed=0)
    return rl_environment.Environment(spiel, chance_event_sampler=sampler)


def search_bot(spiel, simulations, kind=mcts.MCTSBot):
    rng = np.random.RandomState(0)
    evaluator = mcts.RandomRolloutEvaluator(1, rng)
    settings = {"uct_c": 2, "max_simulations": simulations, "random_state": rng}
    return kind(spiel, evaluator=evaluator, **settings)


def past_chance(state, rng):
    while state.is_chance_node():
        state.apply_action(rng.choice(state.legal_actions()))
    return state


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cat_and_mouse", {}),
        ("cat_and_mouse", {"mouse_start": "random"}),
        ("chinese_checkers", {"max_turns": 10}),
        ("chinese_checkers", {"players": 4, "max_turns": 4}),
        ("chinese_checkers", {"max_turns": 4, "reward": "progress"}),
        ("dames", {}),
        ("dames", {"rules": "american", "position": "B:W21,22:B1,2", "planes": True}),
        ("solitaire", {}),
        ("solitaire", {"pegs": (4, 9), "reward": "dense"}),
        ("mouse_race", {"players": 3, "max_turns": 6}),
    ],
)
def test_random_sim_test(name, options):
    spiel = openspiel(name, **options)
    pyspiel.random_sim_test(spiel, 3, serialize=True, verbose=False)


@pytest.mark.parametrize("name", ["cat_and_mouse", "dames", "solitaire"])
def test_it_is_the_same_game(name):
    game = ludotheque.game(name)
    theirs, rng = openspiel(game).new_initial_state(), np.random.default_rng(0)
    ours = game.initial_state(0)
    while not ours.is_over:
        assert theirs.current_player() == ours.current_player
        assert theirs.legal_actions() == ours.legal_actions()
        assert theirs.observation_tensor(0) == ours.observe(0).tolist()
        action = rng.choice(ours.legal_actions())
        ours.apply(action)
        theirs.apply_action(action)
    assert (theirs.is_terminal(), theirs.returns()) == (True, ours.returns())


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
def test_its_mcts_and_q_learning_play_each_game(name):
    spiel = openspiel(name, **SMALL[name])
    bot, state, rng = search_bot(spiel, 8), spiel.new_initial_state(), np.random.default_rng(0)
    while not past_chance(state, rng).is_terminal():
        state.apply_action(bot.step(state))
    assert state.game_state.is_over
    env = seeded_environment(spiel)
    assert q_learn(env, 3)[1][-1] == env.get_state.game_state.returns()


def q_learn(env, episodes):
    actions = env.action_spec()["num_actions"]
    agents = [tabular_qlearner.QLearner(seat, actions) for seat in range(env.num_players)]
    results = []
    for _ in range(episodes):
        step, movers = env.reset(), set()
        while not step.last():
            movers.add(mover := step.observations["current_player"])
            step = env.step([agents[mover].step(step).action])
        for mover in movers:  # a learner that is shown the end before it has acted breaks
            agents[mover].step(step)
        results.append(step.rewards)
    return agents, results


@pytest.mark.slow
def test_its_q_learning_solves_a_small_solitaire():
    position = "".join("o" if hole in (4, 8, 9, 10, 16, 23) else "." for hole in range(33))
    env = seeded_environment(openspiel("solitaire", position=position))
    (agent,), _ = q_learn(env, 300)
    step = env.reset()
    while not step.last():
        step = env.step([agent.step(step, is_evaluation=True).action])
    assert step.rewards == [1]


@pytest.mark.slow
def test_its_bots_are_agents():
    spiel = openspiel("dames", rules="american", position="B:W21,22,23:B9,10,11", draw_after=20)
    evaluator = pyspiel.RandomRolloutEvaluator(1, 0)
    searcher = spiel.agent(pyspiel.MCTSBot(spiel, evaluator, 2, 30, 10, True, 0, False))
    random = spiel.agent([pyspiel.make_uniform_random_bot(seat, 0) for seat in (0, 1)], "uniform")
    report = ludotheque.evaluate(spiel.game, [searcher, random], 12)
    assert [agent.name for agent in report.agents] == ["MCTSBot", "uniform"]
    assert report.agents[0].score > 0.6
    with pytest.raises(InputError, match="one for each seat"):
        spiel.agent("mcts")


@pytest.mark.slow
def test_a_bot_is_given_the_history_even_in_the_middle_of_a_move():
    spiel, seen = openspiel("chinese_checkers", pegs=3, max_turns=3), []

    class Watcher:
        def step(self, state):
            replayed = spiel.new_initial_state()
            for action in state.history():
                replayed.apply_action(action)
            seen.append((str(replayed), str(state)))
            return state.legal_actions()[0]

    ludotheque.evaluate(spiel.game, [spiel.agent(Watcher()), "random"], 2)
    assert len(seen) > 3
    assert all(replayed == given for replayed, given in seen)


@pytest.mark.slow
def test_the_race_keeps_its_dice_and_its_secrets():
    spiel, rng = openspiel("mouse_race", **SMALL["mouse_race"]), np.random.default_rng(0)
    assert spiel.get_type().chance_mode == pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC
    state = past_chance(spiel.new_initial_state(), rng)
    for _ in range(10):  # until an action throws the die
        futures = [past_chance(state.child(state.legal_actions()[0]), rng) for _ in range(30)]
        if len(set(map(str, futures))) > 2:
            break
        state = futures[0]
    else:
        pytest.fail("clones of a state share their dice")
    player = state.current_player()
    worlds = [state.resample_from_infostate(player, rng.random) for _ in range(10)]
    assert len(set(map(str, worlds))) > 1
    assert not any(it.history() for it in worlds)  # there are too many deals to list
    assert str(copy.deepcopy(state)) == str(state)
    views = "information_state_string", "information_state_tensor"
    for view in (*views, "observation_string", "observation_tensor"):
        assert all(getattr(it, view)(player) == getattr(state, view)(player) for it in worlds)
    assert search_bot(spiel, 10, ismcts.ISMCTSBot).step(state) in state.legal_actions()
    with pytest.raises(IllegalActionError):
        state.apply_action(state.legal_actions_mask().index(0))
    agent = spiel.agent(search_bot(spiel, 4))
    for ours in random_states(spiel.game, 0):
        assert ours.is_over or agent.act(ours) in ours.legal_actions()


def test_a_game_is_found_again_by_its_text_and_by_pickle():
    spiel = openspiel("dames", rules="czech", position="B:W21,22:B1,2")
    for again in (pyspiel.load_game(str(spiel)), pickle.loads(pickle.dumps(spiel))):
        assert again.game == spiel.game


@pytest.mark.slow
def test_python_exits_cleanly_after_a_game_is_registered():
    script = "import ludotheque; ludotheque.openspiel('dames').new_initial_state().clone()"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "bounds"),
    [
        ("dames", {}, (-1, 1, 0)),
        ("solitaire", {}, (0, 1, None)),
        ("mouse_race", {"players": 3}, (-0.5, 1, 0)),
        ("solitaire", {"reward": "dense"}, (-np.inf, np.inf, None)),
    ],
)
def test_the_bounds_are_those_of_the_rewards(name, options, bounds):
    spiel = openspiel(name, **options)
    assert (spiel.min_utility(), spiel.max_utility(), spiel.utility_sum()) == bounds


@pytest.mark.slow
@pytest.mark.parametrize("kind", [KuhnPoker, LeducPoker])
def test_poker_declares_what_openspiels_own_does(kind):
    ours, theirs = openspiel(kind()), pyspiel.load_game(kind.name)
    for fact in ("min_utility", "max_utility", "utility_sum"):
        assert getattr(ours, fact)() == getattr(theirs, fact)()
    for fact in ("utility", "reward_model", "information", "chance_mode"):
        assert getattr(ours.get_type(), fact) == getattr(theirs.get_type(), fact)
    pyspiel.random_sim_test(ours, 20, serialize=True, verbose=False)


def decisions(state, chance=1.0):
    """Each node at or below `state` in which a player acts, with chance's part of its odds."""
    if state.is_chance_node():
        for outcome, share in state.chance_outcomes():
            yield from decisions(state.child(outcome), chance * share)
    elif not state.is_terminal():
        yield state, chance
        for action in state.legal_actions():
            yield from decisions(state.child(action), chance)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "count"), [(KuhnPoker, 12), (LeducPoker, 936)])
def test_poker_has_the_chance_and_the_information_states_of_openspiels_own(kind, count):
    theirs = decisions(pyspiel.load_game(kind.name).new_initial_state())
    theirs = {text_of(state): (state.information_state_string(), odds) for state, odds in theirs}
    views = set()
    for state, odds in decisions(openspiel(kind()).new_initial_state()):
        known, expected = theirs.pop(str(state))
        assert odds == pytest.approx(expected)
        tensor = tuple(state.information_state_tensor())
        views.add((known, state.information_state_string(), tensor))
    assert not theirs
    assert (
        [len(set(column)) for column in zip(*views, strict=True)] == [len(views)] * 3 == [count] * 3
    )


@pytest.mark.slow
@pytest.mark.parametrize("solver_kind", [cfr.CFRPlusSolver, pyspiel.CFRPlusSolver])
def test_cfr_solves_kuhn_poker_and_its_policy_is_an_agent(solver_kind):
    spiel = openspiel(KuhnPoker())
    solver = solver_kind(spiel)
    for _ in range(60):
        solver.evaluate_and_update_policy()
    found = solver.average_policy()
    agent = spiel.agent(found)
    if solver_kind is pyspiel.CFRPlusSolver:
        found = policy.tabular_policy_from_callable(spiel, found.action_probabilities)
    theirs = exploitability.exploitability(spiel, found)
    assert theirs < 0.005
    assert ludotheque.exploit(spiel.game, agent).exploitability == pytest.approx(theirs, abs=1e-9)

    def always_bet(observations, masks):
        return np.ones(len(masks), int)

    low, high = ludotheque.evaluate(spiel.game, [agent, always_bet], 4000).agents[0].return_interval
    assert 0 < low < 1 / 9 < high
    with pytest.raises(InputError, match="does not know this information state"):
        agent.act(spiel.game.parse("KJ:pb"))


@pytest.mark.slow
def test_a_bot_in_poker_is_given_its_information_state_but_not_the_other_card():
    spiel, given = openspiel(KuhnPoker()), []
    known = {it.information_state_string() for it, _ in decisions(spiel.new_initial_state())}

    class Watcher:
        def step(self, state):
            given.append((state.information_state_string(), str(state)))
            return 0

    class Wrapper(ludotheque.Agent):
        def act(self, state):
            return inner.act(state)

    inner = spiel.agent(Watcher())
    for agent in (inner, Wrapper):
        ludotheque.evaluate(spiel.game, [agent, "random"], 20)
    assert {text for text, _ in given} <= known
    given.clear()
    for _ in range(20):
        inner.act(spiel.game.parse("KJ:"))
    assert {text for _, text in given} == {"KJ:", "KQ:"}


@pytest.mark.slow
@pytest.mark.parametrize("kind", [KuhnPoker, LeducPoker])
def test_a_resampled_state_has_a_history_of_its_own_that_replays_to_it(kind):
    spiel, rng = openspiel(kind()), np.random.default_rng(0)
    alike = defaultdict(set)
    states = [state for state, _ in decisions(spiel.new_initial_state())]
    for state in states:
        alike[state.information_state_string()].add(tuple(state.history()))
    for state in states[:: len(states) // 12]:
        samples = [
            state.resample_from_infostate(state.current_player(), rng.random) for _ in range(40)
        ]
        assert {tuple(it.history()) for it in samples} == alike[state.information_state_string()]
        for sample in samples[:4]:
            replayed = spiel.new_initial_state()
            for action in sample.history():
                replayed.apply_action(action)
            assert str(replayed) == str(sample)
            for seat in (0, 1):
                assert replayed.information_state_string(seat) == sample.information_state_string(
                    seat
                )


@pytest.mark.slow
def test_resampling_while_a_card_is_being_drawn_or_from_a_position():
    spiel, rng = openspiel(LeducPoker()), np.random.default_rng(0)
    state = past_chance(spiel.new_initial_state(), rng)
    while not state.is_chance_node():
        state.apply_action(1)
    for seat in (0, 1):
        samples = [state.resample_from_infostate(seat, rng.random) for _ in range(20)]
        assert {it.information_state_string(seat) for it in samples} == {
            state.information_state_string(seat)
        }
        assert all(it.is_chance_node() for it in samples)
        assert len({tuple(it.history()) for it in samples}) > 1
    position = openspiel(KuhnPoker()).new_initial_state("KJ:").child(0)
    samples = [position.resample_from_infostate(0, rng.random) for _ in range(20)]
    assert {(str(it), *it.history()) for it in samples} == {("KJ:p",), ("KQ:p",)}


class Weights:
    def __init__(self, *weights):
        self.weights = dict(enumerate(weights))

    def action_probabilities(self, state):
        return self.weights


@pytest.mark.slow
def test_a_policys_weights_need_not_sum_to_one_but_must_be_weights():
    spiel = openspiel(KuhnPoker())
    doubled = ludotheque.exploit(spiel.game, spiel.agent(Weights(1.0, 1.0, 0.0)))
    assert doubled.exploitability == pytest.approx(11 / 24)  # that of uniform play
    for weights in [(0, 0), (2, -1), (np.nan, 1), (np.inf, 1), (0.5, 0, 0.5)]:
        with pytest.raises(InputError, match="not weights of the legal actions"):
            ludotheque.evaluate(spiel.game, [spiel.agent(Weights(*weights)), "random"], 2)


def test_a_wide_draw_is_split_into_shares_that_cover_it():
    shares = Draw(0, (), range(1000)).shares()
    assert len(shares) <= 256
    assert [number for share in shares for number in share] == list(range(1000))


@pytest.mark.slow
def test_a_bot_that_was_made_for_one_seat_is_refused_in_another():
    spiel = openspiel("cat_and_mouse")
    agent = spiel.agent(pyspiel.make_uniform_random_bot(0, 0))
    assert ludotheque.evaluate(spiel.game, [agent, "random"], 2, fixed_seats=True).games == 2
    with pytest.raises(InputError, match="made for seat 0, and cannot play seat 1"):
        ludotheque.evaluate(spiel.game, [agent, "random"], 2)
    anywhere = spiel.agent(pyspiel.make_policy_bot(spiel, 0, 0, pyspiel.UniformPolicy()))
    assert ludotheque.evaluate(spiel.game, [anywhere, "random"], 2).games == 2
