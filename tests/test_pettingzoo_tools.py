"""Masks in the infos, the Parallel API, and SuperSuit's wrappers over both."""

import warnings

import numpy as np
import pytest
import supersuit

import ludotheque
from ludotheque import InputError

with warnings.catch_warnings(action="ignore"):  # they import a game by a deprecated name
    from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test

GAMES = [("dames", {}), ("mouse_race", {"players": 3, "max_turns": 20})]
# Each wrapper, and where its observation has the game's own.
WRAPPERS = {
    "frame_stack": (lambda env: supersuit.frame_stack_v1(env, 2), lambda seen, size: seen[-size:]),
    "dtype": (lambda env: supersuit.dtype_v0(env, np.float32), lambda seen, size: seen),
    "flatten": (supersuit.flatten_v0, lambda seen, size: seen),
    "agent_indicator": (supersuit.agent_indicator_v0, lambda seen, size: seen[:size]),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo.test.api_test")
@pytest.mark.parametrize(("name", "options"), GAMES)
def test_pettingzoos_own_tests_pass(name, options):
    api_test(ludotheque.env(name, mask="info", **options), 200)
    for mask in ("observation", "info"):
        parallel_api_test(ludotheque.parallel_env(name, mask=mask, **options), 300)
    parallel_seed_test(lambda: ludotheque.parallel_env(name, **options), 100)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapped_aec_environment_plays_the_game(wrapper):
    wrap, own_part = WRAPPERS[wrapper]
    env, state = (
        wrap(ludotheque.env("dames", mask="info")),
        ludotheque.game("dames").initial_state(),
    )
    env.reset(seed=0)
    while not state.is_over:
        seen, *_, info = env.last()
        assert env.observation_space(env.agent_selection).contains(seen)
        assert (own_part(seen, len(state.observe())) == state.observe()).all()
        assert (info["action_mask"] == state.action_mask()).all()
        env.step(action := info["action_mask"].argmax())
        state.apply(action)
    assert list(env.rewards.values()) == state.rewards()


@pytest.mark.parametrize(("name", "options"), GAMES)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapped_parallel_environment_plays_the_game(wrapper, name, options):
    wrap, own_part = WRAPPERS[wrapper]
    env = wrap(ludotheque.parallel_env(name, mask="info", **options))
    state = ludotheque.game(name, **options).initial_state(3)
    observations, infos = env.reset(seed=3)
    while env.agents:
        for seat, agent in enumerate(env.agents):
            expected = state.observe(seat)
            assert (own_part(observations[agent], len(expected)) == expected).all()
            assert (infos[agent]["action_mask"] == state.action_mask(seat)).all()
            assert infos[agent]["active_agent"] == f"player_{state.current_player}"
        actions = {agent: infos[agent]["action_mask"].argmax() for agent in env.agents}
        observations, rewards, _, truncations, infos = env.step(actions)
        state.apply(state.legal_actions()[0])
        assert [rewards[agent] for agent in env.possible_agents] == state.rewards()
    assert state.is_over
    assert set(truncations.values()) == {state.is_truncated}


@pytest.mark.parametrize("make", [ludotheque.env, ludotheque.parallel_env])
@pytest.mark.parametrize(("wrapper", "channels"), [("frame_stack", 50), ("agent_indicator", 27)])
def test_wrappers_add_channels_if_those_come_last_and_else_warn(make, wrapper, channels):
    wrap, game = WRAPPERS[wrapper][0], ludotheque.game("dames")
    env = wrap(make("dames", mask="info", planes="last"))
    first = env.reset(seed=0)
    seen = first[0]["player_0"] if first else env.observe("player_0")
    own = seen[..., 25:] if wrapper == "frame_stack" else seen[..., :25]
    assert seen.shape == (8, 8, channels)
    assert (own.transpose(2, 0, 1) == game.planes(game.initial_state().observe())).all()
    assert env.unwrapped.state().shape == env.unwrapped.state_space.shape == (8, 8, 50)
    with pytest.warns(UserWarning, match="planes='last'"):
        wrap(make("dames", mask="info", planes=True)).reset(seed=0)


def test_a_stack_along_the_channels_gets_no_warning():
    env = supersuit.frame_stack_v1(ludotheque.env("dames", mask="info", planes=True), 2, 0)
    env.reset(seed=0)
    assert env.observe("player_0").shape == (50, 8, 8)


def test_a_parallel_step_needs_only_the_active_agents_action():
    env = ludotheque.parallel_env("dames")
    observations, _ = env.reset(seed=0)
    with pytest.raises(InputError, match="an action for player_0"):
        env.step({"player_1": 0})
    illegal = observations["player_0"]["action_mask"].argmin()
    _, rewards, *_, infos = env.step({"player_0": illegal})
    assert (rewards["player_0"], infos["player_0"], env.agents) == (-1, {"forfeit": True}, [])
    with pytest.raises(InputError, match="call reset"):
        env.step({})


def test_the_place_of_the_mask_is_checked_and_suits_a_game_for_one():
    with pytest.raises(InputError, match="unknown mask 'infos'"):
        ludotheque.env("dames", mask="infos")
    assert ludotheque.env("solitaire", mask="info").reset(seed=0)[1]["action_mask"].sum() == 4
