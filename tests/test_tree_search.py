"""Gumbel tree search, compiled and batched."""

import numpy as np
import pytest

import ludotheque
from ludotheque import InputError
from ludotheque.agents.searching import searcher
from ludotheque.search import batched
from ludotheque.search.batched import BatchedSearch
from tests.support import random_states
from tests.test_compiled_network import random_policy


def uniform(observations, masks):
    return np.zeros(masks.shape), np.zeros(len(masks))


def choices(game, count, seeds=range(40)):
    states = (state.clone() for seed in seeds for state in random_states(game, seed))
    return [state for state in states if len(state.legal_actions()) > 1][::3][:count]


@pytest.mark.slow
def test_the_weights_agree_with_mctx():
    """mctx gets the same game and network through a callback, with states by their number."""
    mctx, jax = pytest.importorskip("mctx"), pytest.importorskip("jax")
    game = ludotheque.game("cat_and_mouse")
    states, policy = [game.parse("C:M29:C1,2,3,4")], random_policy(game, [16], [], [])

    def outputs(state):
        mask = state.action_mask()[None]
        logits, values = policy.outputs(state.observe()[None], mask)
        return np.where(mask, logits, np.float32(-1e9)), values

    def play(numbers, actions):
        before = states[int(numbers[0])]
        states.append(after := before.clone())
        after.apply(int(actions[0]))
        while len(after.legal_actions()) == 1:  # our search plays on through forced actions
            after.apply(after.legal_actions()[0])
        assert not after.is_over
        sign = np.float32([1 if after.current_player == before.current_player else -1])
        return np.int32([len(states) - 1]), sign, *outputs(after)

    def expand(parameters, key, actions, numbers):
        shapes = numbers, start.value, start.prior_logits, start.value
        after, sign, logits, values = jax.pure_callback(play, shapes, numbers, actions)
        found = {"prior_logits": logits, "value": values}
        return mctx.RecurrentFnOutput(reward=0 * sign, discount=sign, **found), after

    logits, values = outputs(states[0])
    start = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=np.int32([0]))
    for simulations in (5, 40):
        ours = ludotheque.search(states[:1], policy.outputs, simulations, gumbel_scale=0)
        theirs = mctx.gumbel_muzero_policy(
            None, jax.random.key(0), start, expand, simulations, logits < -1e8, gumbel_scale=0.0
        )
        assert ours.weights == pytest.approx(np.array(theirs.action_weights), abs=1e-4)
        assert ours.actions[0] == theirs.action[0]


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
    share, gaps = float(game.type.has_secrets), []
    agent.search = agent.search.with_settings(preference_share=share)
    other.search = BatchedSearch(game, agent.search.settings, network=policy.outputs)
    for state in choices(game, 20):
        found = agent.analyse(state)
        assert found.nodes == 24
        assert found.weights.sum() == pytest.approx(1)
        assert ((found.weights > 0) <= state.action_mask()).all()
        assert found.line[0] in state.legal_moves()
        gaps.append(abs(found.value - other.analyse(state).value))
    assert np.median(gaps) < 0.01  # rounding can send a simulation elsewhere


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
    monkeypatch.setattr(batched, "_MOST_NODES_AT_ONCE", 5 * 8)
    parts = ludotheque.search(states, watched, 8, seed=0)
    assert shapes == {(4, game.num_actions)}
    assert all((one == other).all() for one, other in zip(whole, parts, strict=True))
