"""State, Batch and the environments tell the same story, and keep the conventions."""

import copy
import functools
import multiprocessing
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pettingzoo
import pytest
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

import ludotheque
from ludotheque import IllegalActionError, InputError
from ludotheque_training import make_vec_env
from tests.support import first_legal, for_variants


def last_legal(mask):
    return int(np.flatnonzero(mask)[-1])


@for_variants()
def test_state_batch_and_aec_give_the_same_episode(name, options):
    game = ludotheque.game(name, **options)
    batch = ludotheque.batch(name, num_envs=3, **options)
    step, state = batch.reset(seed=5), game.initial_state(seed=7)
    env = None if game.solo else ludotheque.env(name, **options)
    if env:
        env.reset(seed=7)
    while not state.is_over:
        assert step.player[2] == state.current_player
        assert (step.observation[2] == state.observe()).all()
        assert (step.action_mask[2] == state.action_mask()).all()
        actions = batch.random_actions()
        if env:
            assert env.agent_selection == f"player_{state.current_player}"
            for seat, agent in enumerate(env.agents):
                assert (env.observe(agent)["observation"] == state.observe(seat)).all()
                assert env.observe(agent)["action_mask"].any() == (seat == state.current_player)
            env.step(actions[2])
        step = batch.step(actions)
        state.apply(actions[2])
        assert step.rewards[2] == pytest.approx(state.rewards())
        assert not env or list(env.rewards.values()) == state.rewards()
    ending = (not state.is_truncated, state.is_truncated)
    assert (step.terminated[2], step.truncated[2]) == ending
    for seat in range(game.players):
        assert (batch.final_observation(2, seat) == state.observe(seat)).all()
    if env:
        assert (env.terminations["player_0"], env.truncations["player_0"]) == ending
        env.reset()  # the dice carry on, as the batch's did
        assert env.game_state.text() == batch.state(2).text()


@for_variants()
def test_one_seat_environments_give_the_episode_of_state(name, options):
    game = ludotheque.game(name, **options)
    seat = game.players - 1
    settings = {"opponent": first_legal, "seat": seat, **options}
    single = gymnasium.make(game.env_id(), **settings)
    vector = gymnasium.make_vec(game.env_id(), num_envs=2, **settings)
    sb3 = make_vec_env(name, num_envs=2, seed=3, **settings)
    observation, info = single.reset(seed=3)
    vector_seen, vector_info = vector.reset(seed=3)
    sb3_seen = sb3.reset()[0]
    state, earned, rng = game.initial_state(3), 0.0, np.random.default_rng(0)

    def let_others_play():
        while not state.is_over and state.current_player != seat:
            state.apply(state.legal_actions()[0])

    let_others_play()
    while not state.is_over:
        for seen in (observation, vector_seen[0], sb3_seen):
            assert (seen == state.observe(seat)).all()
        for mask in (info["action_mask"], vector_info["action_mask"][0], sb3.action_masks()[0]):
            assert (mask == state.action_mask()).all()
        action = rng.choice(state.legal_actions())
        observation, reward, terminated, truncated, info = single.step(action)
        vector_seen, *outcomes, vector_info = vector.step(np.array([action, 0]))
        (sb3_seen, _), sb3_rewards, dones, sb3_infos = sb3.step(np.array([action, 0]))
        assert [each[0] for each in outcomes] == [reward, terminated, truncated]
        assert (sb3_rewards[0], dones[0]) == (pytest.approx(reward), terminated or truncated)
        state.apply(action)
        let_others_play()
        earned += reward
        assert earned == pytest.approx(state.returns()[seat])
    assert (terminated, truncated) == (not state.is_truncated, state.is_truncated)
    assert sb3_infos[0]["TimeLimit.truncated"] == state.is_truncated
    for seen in (observation, vector_seen[0], sb3_infos[0]["terminal_observation"]):
        assert (seen == state.observe(seat)).all()


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="this PettingZoo has no registry")
def test_the_ids_are_registered():
    for title in ("CatAndMouse", "ChineseCheckers", "Dames", "MouseRace"):
        assert isinstance(pettingzoo.make("aec", f"ludotheque/{title}-v0"), pettingzoo.AECEnv)
        assert gymnasium.spec(f"ludotheque/{title}-v0").vector_entry_point
    assert isinstance(ludotheque.env("solitaire"), gymnasium.Env)


@pytest.mark.slow
def test_the_package_imports_no_heavy_extra_and_compiles_nothing():
    script = (
        "import sys, ludotheque, ludotheque.cli;"
        "assert not {'torch', 'pygame', 'matplotlib', 'pydantic'} & set(sys.modules);"
        "assert not any(kind.rules.kernels for kind in ludotheque.games.GAMES.values())"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_learner_gets_the_loss_when_the_opponent_ends_the_game():
    env = gymnasium.make("ludotheque/Dames-v0", rules="american", seat=0, position="B:W18:B10")
    env.reset(seed=0)
    assert env.step(env.unwrapped.game_state.move_actions()["10-14"][0])[1:4] == (-1, True, False)


def test_stable_baselines_reports_the_true_returns_under_normalisation():
    envs = make_vec_env("dames", num_envs=2, seed=0, dtype="float32")

    class FirstLegal:
        def predict(self, observations, **_):
            return envs.action_masks().argmax(axis=1), None

    returns, _ = evaluate_policy(FirstLegal(), VecNormalize(envs), 4, return_episode_rewards=True)
    assert set(returns) <= {-1, 0, 1}
    assert any(returns)


@pytest.mark.parametrize("is_native", [True, False])
def test_integer_observations_are_refused_under_normalisation(is_native):
    def make():
        return (
            make_vec_env("dames", 1)
            if is_native
            else DummyVecEnv([lambda: gymnasium.make("ludotheque/Dames-v0")])
        )

    with pytest.raises(InputError, match="dtype='float32'"):
        VecNormalize(make()).reset()
    assert VecNormalize(make(), norm_obs=False).reset().dtype == np.int8


def test_seats_rotate_and_a_seed_restarts_the_rotation():
    env = gymnasium.make("ludotheque/MouseRace-v0", players=3)
    seats = [env.reset(seed=seed)[1]["seat"] for seed in (4, None, None, None, None, 4)]
    assert seats == [0, 1, 2, 0, 1, 0]
    vector = gymnasium.make_vec("ludotheque/MouseRace-v0", num_envs=4, players=3)
    assert vector.reset(seed=0)[1]["seat"].tolist() == [0, 1, 2, 0]


def test_the_vector_environment_resets_on_the_next_step():
    position = "....o....o......................."
    env = gymnasium.make_vec(
        "ludotheque/Solitaire-v0", 2, position=position, illegal_action="raise"
    )
    assert env.metadata["autoreset_mode"] == gymnasium.vector.AutoresetMode.NEXT_STEP
    env = gymnasium.wrappers.vector.RecordEpisodeStatistics(env)
    start, info = env.reset(seed=0)
    seen, rewards, terminated, _, info = env.step(info["action_mask"].argmax(axis=1))
    assert (seen.sum(), rewards.tolist(), terminated.all()) == (2, [1, 1], True)
    assert info["episode"]["r"].tolist() == [1, 1]
    seen, rewards, terminated, _, _ = env.step(np.array([0, 0]))
    assert ((seen == start).all(), rewards.any(), terminated.any()) == (True, False, False)


def test_an_illegal_action_forfeits_by_default():
    env = ludotheque.env("mouse_race", players=3)
    env.reset(seed=0)
    env.step(1)
    assert env.rewards == {"player_0": -1, "player_1": 0.5, "player_2": 0.5}
    assert all(env.terminations.values())
    assert env.infos["player_0"] == {"forfeit": True}
    env = ludotheque.env("solitaire")
    env.reset(seed=0)
    _, reward, terminated, _, info = env.step(0)
    assert (reward, terminated, info["forfeit"]) == (0, True, True)
    batch = ludotheque.batch("dames", 2)
    batch.reset(seed=0)
    step = batch.step([0, batch.random_actions()[1]])
    assert (step.rewards.tolist(), step.forfeited.tolist()) == ([[-1, 1], [0, 0]], [True, False])


@pytest.mark.parametrize("action", [0, -1, 161, 2**70, 1.0, "3", None, True, np.array([40])])
def test_a_refused_action_changes_nothing(action):
    setting = "raise" if action == 0 else "forfeit"
    state = ludotheque.game("dames").initial_state(0)
    start, legal = state.text(), state.legal_actions()[0]
    aec = ludotheque.env("dames", illegal_action=setting)
    single = gymnasium.make("ludotheque/Dames-v0", illegal_action=setting).unwrapped
    batch = ludotheque.batch("dames", 2, illegal_action=setting)
    for each in (aec, single, batch):
        each.reset(seed=0)
    pair = np.array([True, True]) if action is True else [legal, action]
    for attempt in (state.apply, aec.step, single.step, lambda _: batch.step(pair)):
        with pytest.raises(InputError, match=r"legal ones are \d+ \(|0 to 160|flat list"):
            attempt(action)
    for after in (state, aec.game_state, single.game_state, batch.state(0), batch.state(1)):
        assert (after.text(), after.is_over) == (start, False)


@pytest.mark.parametrize("kind", [np.int64, np.uint8, np.int32, np.array])
def test_numpy_integers_are_actions_and_seeds(kind):
    state = ludotheque.game("dames").initial_state(kind(0))
    state.apply(kind(state.move_actions()["11-15"][0]))
    assert state.text().endswith("B1,2,3,4,5,6,7,8,9,10,12,15")


def test_a_position_lasts_one_episode_and_must_not_be_over():
    env = ludotheque.env("cat_and_mouse")
    env.reset(options={"position": "C:M30:C10,14,15,32", "unknown": 1})
    assert env.agent_selection == "player_1"
    with pytest.raises(InputError, match="that game is over"):
        env.reset(options={"position": "M:M29:C17,18,19,25"})
    assert env.game_state.text() == "C:M30:C10,14,15,32"
    env.reset()
    assert env.game_state.text() == "M:M30:C1,2,3,4"
    with pytest.raises(InputError, match="that game is over"):
        ludotheque.env("cat_and_mouse", position="M:M29:C17,18,19,25")


def test_calls_out_of_order_are_refused():
    for env in (ludotheque.env("dames"), ludotheque.env("solitaire"), ludotheque.batch("dames", 1)):
        with pytest.raises(InputError, match=r"call reset\(\) first"):
            env.step([0] if isinstance(env, ludotheque.Batch) else 0)
    with pytest.raises(IllegalActionError, match="the game is over"):
        ludotheque.game("dames").parse("W:W5:B1,15").apply(0)
    env = ludotheque.env("dames")
    env.reset()
    with pytest.raises(InputError, match=r"call step\(\)"):
        list(env.agent_iter(2))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
@pytest.mark.slow
def test_a_copy_keeps_the_game_and_its_dice(duplicate):
    def play_state(state):
        state.apply(state.legal_actions()[-1])
        return state.text()

    def play_aec(env):
        env.step(last_legal(env.last()[0]["action_mask"]))
        return env.state().tolist()

    def play_single(env):
        return env.step(last_legal(env.unwrapped.action_masks()))[0].tolist()

    def play_batch(batch):
        return batch.step(batch.random_actions()).observation.tolist()

    for original, play in [
        (ludotheque.game("mouse_race").initial_state(1), play_state),
        (ludotheque.env("mouse_race"), play_aec),
        (gymnasium.make("ludotheque/MouseRace-v0"), play_single),
        (ludotheque.batch("mouse_race", 4, threads=2), play_batch),
    ]:
        if play is not play_state:
            original.reset(seed=1)
        play(original)
        twin = duplicate(original)
        assert [play(twin) for _ in range(3)] == [play(original) for _ in range(3)]


def trajectory(steps=150, **settings):
    batch = ludotheque.batch("mouse_race", 101, **settings)
    batch.reset(seed=0)
    return [[part.tobytes() for part in batch.step(batch.random_actions())] for _ in range(steps)]


def test_threads_and_reused_buffers_change_no_result():
    assert trajectory() == trajectory(threads=3) == trajectory(threads=2, reuse_buffers=True)


def test_arrays_are_overwritten_only_on_request():
    for reuse in (False, True):
        batch = ludotheque.batch("dames", 8, reuse_buffers=reuse)
        first = batch.reset(seed=0).observation
        kept = first.copy()
        batch.step(batch.random_actions())
        assert (first == kept).all() != reuse


def test_set_state_replaces_one_game():
    batch = ludotheque.batch("dames", 3)
    batch.reset(seed=0)
    state = batch.game.parse("W:W14:B15:H15")
    batch.set_state(1, state)
    assert (batch.observe().observation[1] == state.observe()).all()
    actions = batch.random_actions()
    actions[1] = state.move_actions()["*15"][0]
    assert batch.step(actions).rewards.tolist() == [[0, 0], [-1, 1], [0, 0]]
    assert state.text() == "W:W14:B15:H15"
    for other in (ludotheque.game("solitaire"), ludotheque.game("dames", rules="czech")):
        with pytest.raises(InputError, match="expected a state of"):
            batch.set_state(0, other.initial_state(0))
    with pytest.raises(InputError, match="index must be a whole number from 0 to 2"):
        batch.set_state(3, state)
    with pytest.raises(InputError, match="no game has ended at index 0"):
        batch.final_observation(0, 0)


def step_inherited(batch, results):
    results.put(batch.step(batch.random_actions()).observation.tobytes())


# Python warns about any fork of a process that has threads, which is the very case tested here.
@pytest.mark.filterwarnings("ignore:.*fork.*")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods()))
)
@pytest.mark.slow
def test_other_processes_work_after_a_threaded_batch(method):
    batch = ludotheque.batch("mouse_race", 64, threads=2)
    batch.reset(seed=0)
    batch.step(batch.random_actions())
    context = multiprocessing.get_context(method)
    results = context.Queue()
    child = context.Process(target=step_inherited, args=(batch, results))
    child.start()
    assert results.get(timeout=300) == batch.step(batch.random_actions()).observation.tobytes()
    child.join()

    make = functools.partial(gymnasium.make, "ludotheque:ludotheque/MouseRace-v0", seat=0)
    expected = gymnasium.make_vec("ludotheque/MouseRace-v0", 2, seat=0).reset(seed=0)[0]
    vector = gymnasium.vector.AsyncVectorEnv([make, make], context=method)
    assert (vector.reset(seed=0)[0] == expected).all()
    stepped = vector.step([0, 0])[0]
    vector.close()
    sb3 = SubprocVecEnv([make, make], start_method=method)
    sb3.seed(0)
    assert (sb3.reset() == expected).all()
    assert (sb3.step(np.array([0, 0]))[0] == stepped).all()
    sb3.close()


def test_text_rendering():
    env = ludotheque.env("solitaire", render_mode="ansi")
    env.reset(seed=0)
    assert "4 o o o . o o o" in env.render()
    with pytest.raises(InputError, match="unknown render_mode 'text'"):
        ludotheque.env("dames", render_mode="text")
