"""The native environments against Gymnasium's and Stable-Baselines3's own implementations."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from sb3_contrib import MaskablePPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import ludotheque
from ludotheque import InputError
from ludotheque_training import make_vec_env

DAMES, RACE = "ludotheque/Dames-v0", "ludotheque/MouseRace-v0"
ENDING = "B:W18,27:B5,K14"


def pair(env_id=DAMES, mode=AutoresetMode.NEXT_STEP, **settings):
    settings = {"num_envs": 4, "seat": "random", **settings}
    native = gymnasium.make_vec(env_id, autoreset_mode=mode, **settings)
    how = {"vectorization_mode": "sync", "vector_kwargs": {"autoreset_mode": mode}}
    return native, gymnasium.make_vec(env_id, **how, **settings)


def legal_actions(masks, rng):
    return (masks * (1 + rng.random(masks.shape))).argmax(axis=1)


def assert_same(ours, theirs):
    assert data_equivalence(ours, theirs, exact=True), (ours, theirs)


@pytest.mark.parametrize("limit", [None, 7])
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("env_id", "settings"),
    [(RACE, {"players": 3, "max_turns": 5}), (DAMES, {"position": ENDING, "dtype": "float32"})],
)
def test_the_native_vector_environment_is_the_sync_one(env_id, settings, mode, limit):
    native, sync = pair(env_id, mode, max_episode_steps=limit, **settings)
    assert native.metadata["autoreset_mode"] == mode
    assert native.observation_space == sync.observation_space
    assert_same(native.reset(seed=[9, 3, 3, 2**70]), sync.reset(seed=[9, 3, 3, 2**70]))
    rng, ended, endings = np.random.default_rng(0), np.zeros(4, bool), 0
    for step in range(60):
        actions = legal_actions(native.action_masks(), rng)
        actions[0] *= step != 20  # which forfeits
        if mode == AutoresetMode.NEXT_STEP:
            actions[ended] = -1
        result = native.step(actions[:, None] if step % 2 else actions)
        assert_same(result, sync.step(actions))
        ended = result[2] | result[3]
        endings += ended.sum()
        if mode == AutoresetMode.DISABLED and ended.any():
            seed = [None, step, [step, None, 1, None]][step % 3]
            seen = [
                env.reset(seed=seed, options={"reset_mask": ended})[0] for env in (native, sync)
            ]
            assert_same(*seen)
    assert endings > 4


@pytest.mark.parametrize("ignored", [None, float("nan"), 999, 0])
def test_a_game_that_is_being_reset_takes_any_action(ignored):
    native, sync = pair(num_envs=2, seat=0, max_episode_steps=1, illegal_action="raise")
    for env in (native, sync):
        action = env.reset(seed=0)[1]["action_mask"][0].argmax()
        env.step([action, action])
        env.reset(options={"reset_mask": np.array([True, False])})
    assert_same(native.step([action, ignored]), sync.step([action, ignored]))


def test_what_a_vector_environment_refuses_changes_nothing():
    native, sync = pair(mode=AutoresetMode.DISABLED)
    native.reset(seed=0), sync.reset(seed=0)
    for bad in (
        {"seed": [1, 2]},
        {"seed": [1, 2, 3, -4]},
        {"seed": 1, "options": {"position": "?"}},
    ):
        with pytest.raises(InputError):
            native.reset(**bad)
    assert_same(native.reset(), sync.reset())
    native.step([160] * 4)
    with pytest.raises(InputError, match="game 0 is over"):
        native.step([0] * 4)


def test_a_random_seat_is_drawn_from_the_seed_and_leaves_the_dice_alone():
    env = gymnasium.make(RACE, players=3, seat="random")
    seats = [env.reset(seed=episode)[1]["seat"] for episode in range(300)]
    assert np.bincount(seats).min() > 70
    assert seats[:20] == [env.reset(seed=episode)[1]["seat"] for episode in range(20)]
    env.reset(seed=seats.index(0))
    assert (
        env.unwrapped.game_state.text() == env.unwrapped.game.initial_state(seats.index(0)).text()
    )


def test_np_random_seed_replays_unseeded_episodes():
    for make in (gymnasium.make, lambda *it, **settings: gymnasium.make_vec(*it, 3, **settings)):
        env, again = make(RACE, seat="random"), make(RACE, seat="random")
        assert_same(env.reset(), again.reset(seed=env.np_random_seed))
        assert_same(env.reset(), again.reset())
    seen = env.reset(seed=[5, 1, 8])
    assert env.np_random_seed == (5, 1, 8)
    assert_same(seen, again.reset(seed=env.np_random_seed))


def sb3_pair(**settings):
    settings = {"seat": "random", **settings}
    dummy = DummyVecEnv([lambda: Monitor(gymnasium.make(DAMES, **settings))] * 3)
    dummy.seed(4)
    return make_vec_env("dames", 3, seed=4, **settings), dummy


def test_the_sb3_environment_is_a_dummy_one_of_monitors():
    native, dummy = sb3_pair(dtype="float32")
    for env in (native, dummy):
        env.set_options([{"position": ENDING}, {}, {"position": "B:W22,30:B1,2"}])
    assert_same(native.reset(), dummy.reset())
    rng, episodes = np.random.default_rng(0), 0
    for _ in range(80):
        actions = legal_actions(native.action_masks(), rng)
        *ours, our_infos = native.step(actions[:, None])
        *theirs, their_infos = dummy.step(actions)
        assert_same(tuple(ours), tuple(theirs))
        for row in np.flatnonzero(ours[2]):
            our, their = our_infos[row], their_infos[row]
            assert our["episode"].pop("t") >= 0 <= their["episode"].pop("t")
            assert our.pop("forfeit", False) == their.pop("forfeit")
            assert_same(our, {key: their[key] for key in their.keys() - {"action_mask", "seat"}})
            episodes += 1
    assert episodes > 3
    native.set_options([{}, {}])
    with pytest.raises(InputError, match="options for each of 3 games"):
        native.reset()


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["rgb_array", "ansi"])
def test_the_sb3_environment_renders_as_a_dummy_one(mode):
    native, dummy = sb3_pair(render_mode=mode)
    native.reset(), dummy.reset()
    for _ in range(2):
        actions = native.action_masks().argmax(axis=1)
        native.step(actions), dummy.step(actions)
        assert_same(native.render(), dummy.render())
        assert_same(native.env_method("render", indices=1), dummy.env_method("render", indices=1))


@pytest.mark.slow
@pytest.mark.parametrize("which", [0, 1])
def test_with_float32_the_buffer_holds_what_vec_normalize_gave(which):
    env, given = VecNormalize(sb3_pair(dtype="float32")[which]), []
    model = MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=24, device="cpu")
    model.train = lambda: None  # which would shuffle the buffer
    model.learn(24, lambda variables, _: given.append(variables["new_obs"]) or True)
    assert (np.array(given) % 1).any()
    assert (model.rollout_buffer.observations[1:] == np.array(given[:-1])).all()


@pytest.mark.slow
@pytest.mark.parametrize("planes", [False, True])
@pytest.mark.parametrize("name", ["dames", "solitaire"])
def test_every_environment_takes_dtype_and_planes(name, planes):
    game, form = ludotheque.game(name), {"dtype": "float32", "planes": planes}
    flat = game.initial_state(0).observe()
    wanted = (game.planes(flat) if planes else flat).astype(np.float32)
    single = gymnasium.make(game.env_id(), **form)
    vector = gymnasium.make_vec(game.env_id(), 2, **form)
    sb3 = make_vec_env(name, 2, **form)
    seen = [
        (single.reset()[0], single.observation_space),
        (vector.reset()[0][0], vector.single_observation_space),
        (sb3.reset()[0], sb3.observation_space),
        (ludotheque.batch(name, 2, **form).reset().observation[0], sb3.observation_space),
    ]
    if not game.solo:
        aec = ludotheque.env(name, **form)
        aec.reset()
        seen.append(
            (aec.last()[0]["observation"], aec.observation_space("player_0")["observation"])
        )
        assert aec.state() in aec.state_space
    for observation, space in seen:
        assert_same(observation, wanted)
        assert observation in space
    illegal = sb3.action_masks().argmin(axis=1)
    assert sb3.step(illegal)[3][0]["terminal_observation"] in sb3.observation_space


@pytest.mark.parametrize("dtype", ["float33", "str", object])
def test_a_dtype_must_be_a_number(dtype):
    with pytest.raises(InputError, match="dtype must be"):
        ludotheque.env("dames", dtype=dtype)


class Copycat(ludotheque.Agent):
    def act(self, state):
        self.moves = self.moves_so_far(state)
        return state.legal_moves()[0]


def test_an_agent_of_ones_own_is_an_opponent_that_knows_the_moves():
    opponent = Copycat(ludotheque.game("dames"))
    env = gymnasium.make(DAMES, opponent=opponent, seat=0).unwrapped
    opponent = env._games.opponents[0]  # Gymnasium may copy its arguments
    for first in ("11-15", "9-13"):
        env.reset(seed=0)
        env.step(env.game_state.move_actions()[first][0])
        assert opponent.moves == [first]


@pytest.mark.slow
def test_environments_take_a_game_by_module_and_class(matchsticks):
    name = "tests.matchsticks:Matchsticks"
    aec = ludotheque.env(name, dtype="float32")
    aec.reset(seed=0)
    wanted = matchsticks.initial_state(0).observe()
    assert (aec.last()[0]["observation"] == wanted).all()
    assert (make_vec_env(name, 1, seed=0).reset()[0] == wanted).all()
