"""Gumbel tree search, compiled and batched."""

from functools import partial

import numpy as np
import pytest

import ludotheque
from ludotheque import InputError
from ludotheque.agents.policy import searcher
from ludotheque.searches import batched
from ludotheque.searches.batched import BatchedSearch
from tests.support import random_states
from tests.test_compiled_network import compiled_answers, random_policy


def uniform(observations, masks):
    return np.zeros(masks.shape), np.zeros(len(masks))


def choices(game, count, seeds=range(40)):
    states = (state.clone() for seed in seeds for state in random_states(game, seed))
    return [state for state in states if len(state.legal_actions()) > 1][::3][:count]


def search_by_mctx(roots, network, simulations, discount, least_spread):
    """mctx gets the same game and `network(states)` through a callback, with states by number."""
    mctx, jax = pytest.importorskip("mctx"), pytest.importorskip("jax")
    states = list(roots)

    def outputs(positions):
        logits, values = network(positions)
        masks = [state.action_mask() | state.is_over for state in positions]
        return np.float32(np.where(masks, logits, -1e9)), np.float32(values.ravel().clip(-1, 1))

    def step(before, action):
        """The next state, the mover's reward, and the factor of the next mover's value."""
        if before.is_over:
            return before, 0, 0
        after = before.clone()
        after.apply(int(action))
        while len(after.legal_actions()) == 1:  # our search plays on through forced actions
            after.apply(after.legal_actions()[0])
        if after.is_over:
            return after, discount * after.returns()[before.current_player], 0
        return after, 0, discount if after.current_player == before.current_player else -discount

    def play(numbers, actions):
        befores = [states[number] for number in np.asarray(numbers)]
        afters, rewards, factors = zip(*map(step, befores, np.asarray(actions)), strict=True)
        numbers = len(states) + np.arange(len(afters), dtype=np.int32)
        states.extend(afters)
        return numbers, np.float32(rewards), np.float32(factors), *outputs(afters)

    def expand(parameters, key, actions, numbers):
        shapes = numbers, values, values, logits, values
        afters, rewards, factors, priors, worths = jax.pure_callback(play, shapes, numbers, actions)
        found = {"reward": rewards, "discount": factors, "prior_logits": priors, "value": worths}
        return mctx.RecurrentFnOutput(**found), afters

    logits, values = outputs(roots)
    numbers = np.arange(len(roots), dtype=np.int32)
    start = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=numbers)
    transform = partial(mctx.qtransform_completed_by_mix_value, epsilon=least_spread)
    arguments = None, jax.random.key(0), start, expand, simulations, logits < -1e8
    found = mctx.gumbel_muzero_policy(*arguments, qtransform=transform, gumbel_scale=0.0)
    return found.action.tolist(), np.array(found.action_weights)


def positions_for_mctx(game):
    """Whole games, with their huffs and their ends, and more actions than halving considers."""
    wide = game.parse("B:W21,29,30:BK1,K10,K11,K12,5")
    assert len(wide.legal_actions()) > 16
    return [wide, *choices(game, 60)]


@pytest.mark.slow
def test_an_agents_search_is_that_of_mctx():
    """mctx is given the discount and the least spread of values that agents search with."""
    game = ludotheque.game("dames")
    agent, states = ludotheque.agent("baseline@70:gumbel", game), positions_for_mctx(game)

    def network(positions):
        return compiled_answers(game, agent.policy, np.concatenate([it.data for it in positions]))

    actions, weights = search_by_mctx(states, network, 70, discount=0.9995, least_spread=0.05)
    ours = [agent.analyse(state) for state in states]
    assert np.array([each.weights for each in ours]) == pytest.approx(weights, abs=1e-3)
    assert [each.action for each in ours] == actions


@pytest.mark.slow
def test_the_public_search_is_that_of_mctx_with_its_defaults():
    game = ludotheque.game("dames")
    policy, states = random_policy(game, [16], [], []), positions_for_mctx(game)

    def network(positions):
        return policy.outputs(np.array([state.observe() for state in positions]), None)

    actions, weights = search_by_mctx(states, network, 6, discount=1, least_spread=1e-8)
    ours = ludotheque.search(states, policy.outputs, 6, gumbel_scale=0)
    assert ours.weights == pytest.approx(weights, abs=1e-3)
    assert ours.actions.tolist() == actions


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("dames", {}),
        ("mouse_race", {"players": 3}),
    ],
)
def test_the_compiled_search_is_the_batched_one(name, options):
    game = ludotheque.game(name, **options)
    policy = random_policy(game, [32], [], [])
    agent, other = (searcher(game, name, policy, "24:gumbel") for name in ("compiled", "batched"))
    # With secrets, only the heuristic can make the choices of a batched rollout.
    share, other_actions = float(game.type.has_secrets), 0
    agent.search = agent.search.with_settings(preference_share=share)
    other.search = BatchedSearch(game, agent.search.settings, network=policy.outputs)
    for state in choices(game, 20):
        found = agent.analyse(state)
        assert found.nodes == 24
        assert found.weights.sum() == pytest.approx(1)
        assert ((found.weights > 0) <= state.action_mask()).all()
        assert found.line[0] in state.legal_moves()
        expected = other.analyse(state)
        assert found.value == pytest.approx(expected.value, abs=0.02)  # the compiled network rounds
        other_actions += found.action != expected.action
    assert other_actions <= 1


def test_it_finds_the_win_with_a_network_that_knows_nothing():
    game = ludotheque.game("cat_and_mouse")
    state = game.parse("C:M29:C21,22,30,31")
    found = ludotheque.search([state] * 8, uniform, 64)
    for action in found.actions:
        after = state.clone()
        after.apply(action)
        assert after.winner == 1
    assert (found.values > 0.9).all()


def test_rows_are_independent_and_a_batch_is_its_states():
    batch = ludotheque.batch("dames", 12)
    batch.reset(seed=0)
    batch.step(batch.random_actions())
    states, calls = [batch.state(index) for index in range(12)], []

    def counted(observations, masks):
        calls.append((observations.shape, masks.any(axis=1).all()))
        return uniform(observations, masks)

    whole = ludotheque.search(batch, counted, 8, seed=3)
    assert calls == [((12, batch.game.observation_size), True)] * 9
    part = ludotheque.search(states[5:], uniform, 8, seed=8)
    assert all((one[5:] == other).all() for one, other in zip(whole, part, strict=True))
    assert len(set(ludotheque.search([states[0]] * 50, uniform, 2).actions)) > 3
    assert [state.text() for state in states] == [batch.state(index).text() for index in range(12)]


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["heuristic@60", "baseline@20", "trained@60", "baseline"])
def test_in_the_race_what_is_hidden_changes_no_analysis(spec):
    game = ludotheque.game("mouse_race", players=3)
    if spec == "trained@60":
        agent = searcher(game, spec, random_policy(game, [32], [], []), "60")
    else:
        agent = ludotheque.agent(spec, game)
    for state in choices(game, 15):
        one, other = (
            agent.analyse(each) for each in (state, state.resample_hidden(state.current_player, 7))
        )
        assert (one.action, one.value, one.line) == (other.action, other.value, other.line)
        assert (one.weights == other.weights).all()


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (lambda seen, masks: masks, "must return .logits, values."),
        (lambda seen, masks: (masks[:, 1:], masks[:, 0]), r"logits have shape \(2, 160\)"),
        (lambda seen, masks: (masks, masks), r"values have shape \(2, 161\), not \(2,\)"),
        (lambda seen, masks: (masks, ["a", "b"]), "values are not numbers"),
        (lambda seen, masks: (masks, [0, np.nan]), "NaN or an infinity.* in B:W21"),
        (lambda seen, masks: (np.where(masks, np.inf, 0), [0, 0]), "NaN or an infinity"),
        ("network", "must be a function"),
    ],
)
def test_a_faulty_network_is_named(network, message):
    state = ludotheque.game("dames").initial_state(0)
    with pytest.raises(InputError, match=message):
        ludotheque.search([state, state], network)


def test_illegal_logits_may_be_anything_but_the_states_may_not():
    game = ludotheque.game("dames")
    state = game.initial_state(0)
    found = ludotheque.search([state], lambda seen, masks: (np.where(masks, 0, np.nan), [0]))
    assert found.actions[0] in state.legal_actions()
    other = ludotheque.game("dames", rules="czech").initial_state(0)
    for states, message in [
        ([], "a list of states"),
        (state, "a list of states"),
        ([state, other], "expected a state of"),
        ([game.parse("B:W21:B")], "that game is over"),
    ]:
        with pytest.raises(InputError, match=message):
            ludotheque.search(states, uniform)
    with pytest.raises(InputError, match="from 1 to 1,000,000"):
        ludotheque.search([state], uniform, 10**6 + 1)


def test_calls_without_a_seed_vary_and_a_seeded_batch_repeats_them():
    def openings():
        batch = ludotheque.batch("dames", 8)
        batch.reset(seed=1)
        return [tuple(ludotheque.search(batch, uniform, 2).actions) for _ in range(5)]

    assert openings() == openings()
    assert len(set(openings())) == 5
    states = [ludotheque.game("dames").initial_state(0)] * 40
    assert len({tuple(ludotheque.search(states, uniform, 2).actions) for _ in range(3)}) == 3


def test_more_games_than_fit_at_once_keep_one_shape_and_their_results(monkeypatch):
    game, shapes = ludotheque.game("dames"), set()
    states = choices(game, 7)

    def watched(observations, masks):
        shapes.add(masks.shape)
        return uniform(observations, masks)

    whole = ludotheque.search(states, uniform, 8, seed=0)
    monkeypatch.setattr(batched, "_MOST_BYTES_AT_ONCE", 100_000)
    parts = ludotheque.search(states, watched, 8, seed=0)
    assert shapes == {(4, game.num_actions)}
    assert all((one == other).all() for one, other in zip(whole, parts, strict=True))
