"""Hosted games play as their own libraries do, and show nobody what is hidden."""

import dataclasses
import gc
import pickle
import random
import subprocess
import sys
import traceback
from collections import Counter

import cloudpickle
import gymnasium
import numpy as np
import pettingzoo
import pyspiel
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from pettingzoo.utils.wrappers import AssertOutOfBoundsWrapper, BaseWrapper, OrderEnforcingWrapper

import ludotheque
from ludotheque import InputError
from ludotheque.games import registry
from ludotheque.hosted import positions
from ludotheque.hosted.drivers import without_guards
from tests import outside_envs
from tests.outside_envs import Pennies, Pile, Walk
from tests.support import ROOT

# These come from the libraries' own games.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:.*Box .* precision")
Type = pyspiel.GameType
MOST_STEPS = 120


def is_hostable(kind):
    return (
        kind.default_loadable
        and kind.short_name not in ("crossword", "efg_game", "nfg_game")  # they need a file
        and not kind.short_name.startswith(("ludotheque", "python_"))
        and kind.dynamics != Type.Dynamics.MEAN_FIELD
        and kind.chance_mode != Type.ChanceMode.SAMPLED_STOCHASTIC
        and (kind.provides_observation_tensor or kind.provides_information_state_tensor)
    )


def with_seat(entries, seat, players):
    return np.array([*entries, *np.eye(players)[seat]], np.float32)


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", [*filter(is_hostable, pyspiel.registered_games())], ids=lambda kind: kind.short_name
)
def test_an_openspiel_game_plays_as_in_openspiel(kind):
    options = {"use_double_dummy_result": False} if kind.short_name == "bridge" else {}
    game = ludotheque.game(f"openspiel:{kind.short_name}", **options)
    theirs = pyspiel.load_game(kind.short_name, options).new_initial_state()
    recalls = kind.provides_information_state_tensor and (
        kind.information == Type.Information.IMPERFECT_INFORMATION
        or not kind.provides_observation_tensor
    )
    tensor = theirs.information_state_tensor if recalls else theirs.observation_tensor
    state, rng, followed, chosen = game.initial_state(1), random.Random(1), 0, []
    for _ in range(MOST_STEPS):
        line = [] if state.text() == "start" else state.text().split()
        for number in map(int, line[followed:]):
            if not theirs.is_simultaneous_node():
                theirs.apply_action_with_legality_check(number)
            elif len(chosen := [*chosen, number]) == game.players:
                theirs.apply_actions(chosen)
                chosen = []
        followed = len(line)
        assert state.is_over == theirs.is_terminal()
        assert state.returns() == pytest.approx(theirs.returns())
        if state.is_over:
            assert not state.is_truncated
            break
        mover = len(chosen) if theirs.is_simultaneous_node() else theirs.current_player()
        assert (state.current_player, state.legal_actions()) == (mover, theirs.legal_actions(mover))
        for seat in {mover, 0}:
            assert (state.observe(seat) == with_seat(tensor(seat), seat, game.players)).all()
        state.apply(rng.choice(state.legal_actions()))
    if len(state.legal_actions()) < 1000:
        assert len(state.legal_moves()) == len(state.legal_actions())


def flat(space, observation):
    if isinstance(space, spaces.Dict) and "action_mask" in space.spaces:
        space, observation = space["observation"], observation["observation"]
    return spaces.flatten(space, observation)


def seed_in(state):
    return int(state.text().split(":")[0].removeprefix("seed ")) if ":" in state.text() else 0


def follow_aec(game, env, seed):
    state, rng = game.initial_state(seed), random.Random(seed)
    env.reset(seed=seed_in(state))
    seats = {agent: seat for seat, agent in enumerate(env.possible_agents)}
    paid, was_truncated = [0] * game.players, False
    for agent in env.agent_iter(MOST_STEPS):
        observation, reward, terminated, truncated, info = env.last()
        paid[seats[agent]] += reward
        expected = with_seat(
            flat(env.observation_space(agent), observation), seats[agent], len(seats)
        )
        assert (state.observe(seats[agent]) == expected).all()
        assert (game.encode(observation, agent) == expected).all()
        if terminated or truncated:
            was_truncated = not terminated
            env.step(None)
            continue
        holder = (
            observation if isinstance(observation, dict) and "action_mask" in observation else info
        )
        mask = holder.get("action_mask", np.ones(game.num_actions))
        assert (state.current_player, state.legal_actions()) == (
            seats[agent],
            [*np.flatnonzero(mask)],
        )
        action = rng.choice(state.legal_actions())
        state.apply(action)
        env.step(action + env.action_space(agent).start)
    assert state.is_over == (not env.agents)
    if state.is_over:
        assert (state.returns(), state.is_truncated) == (pytest.approx(paid), was_truncated)
    return state


CLASSIC = [name for name in pettingzoo.aec_registry if name.startswith("classic/")]


@pytest.mark.slow
@pytest.mark.parametrize("name", CLASSIC)
def test_a_classic_game_plays_as_in_pettingzoo(name):
    options = {"board_size": 5} if "/go-" in name else {}
    game = ludotheque.game(name, **options)
    for seed in range(2):
        follow_aec(game, pettingzoo.make("aec", name, **options), seed)
    is_board_game = any(each in name for each in ("chess", "connect_four", "/go-", "tictactoe"))
    assert game.type.can_search == game.type.is_duel == is_board_game


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "Blackjack-v1",
        "CliffWalking-v1",
        "FrozenLake-v1",
        "FrozenLake8x8-v1",
        "Taxi-v4",
        "CartPole-v1",
    ],
)
def test_a_gymnasium_game_plays_as_in_gymnasium(name):
    game, env = ludotheque.game(name), gymnasium.make(name)
    for seed in range(3):
        state, rng = game.initial_state(seed), random.Random(seed)
        observation, info = env.reset(seed=seed_in(state))
        for _ in range(250):
            assert (
                state.observe() == with_seat(flat(env.observation_space, observation), 0, 1)
            ).all()
            if state.is_over:
                break
            mask = info.get("action_mask", np.ones(game.num_actions))
            assert state.legal_actions() == [*np.flatnonzero(mask)]
            action = rng.choice(state.legal_actions())
            state.apply(action)
            observation, reward, terminated, truncated, info = env.step(action)
            assert state.rewards() == pytest.approx([reward])
            assert (state.is_over, state.is_truncated) == (
                terminated or truncated,
                truncated > terminated,
            )


def test_extra_turns_rewards_during_play_and_players_who_leave():
    game = ludotheque.game(Pile, counters=11)
    assert (game.players, game.type.has_payoffs, game.type.is_zero_sum) == (3, True, False)
    assert all(follow_aec(game, Pile(), seed).is_over for seed in range(10))
    state = game.initial_state(0)
    for action, mover in zip([1, 1, 0, 0, 1], [0, 0, 1, 2, 1], strict=True):
        assert state.current_player == mover
        state.apply(action)
    assert (state.returns(), state.rewards()) == ([1, 0.75, 0.25], [0, 0.5, 0])


def test_simultaneous_choices_become_turns_that_hide_the_earlier_ones():
    for game in (ludotheque.game(Pennies), ludotheque.game("openspiel:matrix_mp")):
        heads, tails = game.initial_state(0), game.initial_state(0)
        heads.apply(0), tails.apply(1)
        assert heads.current_player == 1
        assert heads.knowledge_key() == tails.knowledge_key()
        handed = [each.resample_hidden(1, 5) for each in (heads, tails)]
        assert handed[0].data.tobytes() == handed[1].data.tobytes()
        heads.apply(0), tails.apply(0)
        assert (heads.rewards(), tails.rewards()) == ([1, -1], [-1, 1])


def test_an_action_of_several_parts_and_a_game_with_no_end():
    game = ludotheque.game(Walk, max_actions=3)
    state = game.initial_state(0)
    earlier = state.clone()
    for action in (5, 1, 3):  # (1, 2), (0, 1) and (1, 0)
        state.apply(action)
    assert (state.observe().tolist(), state.returns(), state.is_truncated) == ([2, 3, 1], [3], True)
    assert earlier.observe().tolist() == [0, 0, 1]


def test_chance_is_drawn_by_its_weights():
    game = ludotheque.game("openspiel:2048")  # a new tile is a 4 one time in ten
    batch = ludotheque.batch(game, 2000)
    tiles = Counter(batch.reset(seed=0).observation[:, :16].ravel().tolist())
    assert tiles[4] / (tiles[2] + tiles[4]) == pytest.approx(0.1, abs=0.015)


def test_a_board_is_given_as_planes_whichever_end_its_channels_are_at():
    ours = [ludotheque.game(name) for name in ("classic/connect_four_v3", "openspiel:connect_four")]
    first, second = (game.planes(game.parse("3 3 0").observe()) for game in ours)
    assert (first.shape, second.shape) == ((5, 6, 7), (6, 6, 7))
    assert np.argwhere(first[:2]).tolist() == [[0, 4, 3], [1, 5, 0], [1, 5, 3]]
    theirs = pyspiel.load_game("connect_four").new_initial_state()
    for action in (3, 3, 0):
        theirs.apply_action(action)
    assert (second[:3].ravel() == theirs.observation_tensor(1)).all()


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        ("Pendulum-v1", {}, "its actions are continuous"),
        (Walk, {"noise": "unseeded"}, "does not replay from its seed"),
        (Walk, {"noise": "global"}, "does not replay from its seed"),
        (Walk, {"nois": 1}, "unexpected keyword argument 'nois'"),
        (Walk(), {}, "a function that makes a new environment"),
        ("openspiel:mfg_garnet", {}, "mean-field"),
        ("openspiel:negotiation", {}, "does not replay from a seed"),
        ("openspiel:cribbage", {}, "neither an observation tensor"),
        ("openspiel:kuhn_poker", {"players": 7}, "has 7 players, and the most is 6"),
        ("openspiel:hexx", {}, "did you mean 'hex'"),
        ("openspiel:hex", {"bord_size": 7}, "did you mean 'board_size'"),
        ("Taxy-v4", {}, "did you mean 'Taxi-v4'"),
        (Walk, {"noise": "own", "perfect_information": True}, "it has chance"),
        ("FrozenLake-v1", {"perfect_information": True}, "it has chance"),
        ("Blackjack-v1", {"perfect_information": True}, "perfect_information=true is false"),
        (Pennies, {"perfect_information": True}, "an earlier action matters"),
        ("classic/leduc_holdem_v4", {"perfect_information": True}, "has hidden information"),
    ],
)
def test_a_game_that_cannot_be_hosted_is_refused_with_the_cause(target, options, cause):
    with pytest.raises(InputError, match=cause):
        ludotheque.game(target, **options)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["leduc_holdem-v4", "texas_holdem-v4"])
def test_random_games_show_that_a_poker_hides_its_cards(name):
    with pytest.raises(InputError, match="perfect_information=true is false"):
        ludotheque.game(lambda: pettingzoo.make("aec", f"classic/{name}"), perfect_information=True)


def test_a_package_that_an_environment_lacks_is_named(monkeypatch):
    spec = pettingzoo.aec_registry["classic/tictactoe-v3"]
    absent = dataclasses.replace(spec, id="classic/absent-v0", entry_point="not_installed:env")
    monkeypatch.setitem(pettingzoo.aec_registry, absent.id, absent)
    with pytest.raises(InputError, match=r"needs another package .*'not_installed'.*pip install"):
        ludotheque.game("classic/absent_v0")

    def needs_box2d():
        raise gymnasium.error.DependencyNotInstalled("Box2D is not installed")

    with pytest.raises(InputError, match=r"needs another package\. Box2D is not installed"):
        ludotheque.game(needs_box2d)


def test_only_the_wrappers_that_change_nothing_are_left_out():
    class UsersOwn(BaseWrapper):
        pass

    class LastOfItsOwn(Pile):
        def last(self, observe=True):
            raise AssertionError("its wrapper never calls this")

    inner = UsersOwn(Pile())
    assert without_guards(OrderEnforcingWrapper(AssertOutOfBoundsWrapper(inner))) is inner
    assert (
        ludotheque.evaluate(lambda: OrderEnforcingWrapper(LastOfItsOwn()), ["random"], 2).games == 2
    )
    native = ludotheque.game("classic/tictactoe_v3").parse("4").native()
    with pytest.raises(AssertionError, match="not in action space"):
        native.step(9)


def test_copies_need_the_claim_of_perfect_information():
    with pytest.raises(InputError, match="perfect_information=true"):
        ludotheque.game(Pile).initial_state(0).native()
    game = ludotheque.game(Pile, perfect_information="true")
    assert (game.type.can_search, game.type.can_enumerate) == (True, True)
    state = game.parse("1 0")
    copy = state.native()
    assert (copy.left, copy.held) == (8, {"ann": 3, "bob": 0, "cy": 0})
    copy.step(2)
    for action, left in ((0, 7), (1, 6), (0, 7)):
        after = state.clone()
        after.apply(action)
        assert after.native().left == left
    lake = ludotheque.game("FrozenLake-v1", is_slippery=False, perfect_information=True)
    assert lake.parse("1 1 2 1 2").native().unwrapped.s == 14


def test_a_handed_state_holds_only_its_seats_view_where_nothing_can_be_resampled():
    game = ludotheque.game("openspiel:phantom_ttt")
    corner, centre = (game.parse(text).resample_hidden(1, 0) for text in ("0", "4"))
    assert pickle.dumps(corner) == pickle.dumps(centre)
    assert (corner.observe() == game.parse("4").observe()).all()
    assert corner.legal_moves() == game.parse("4").legal_moves()
    for peek in (lambda: corner.observe(0), lambda: corner.clone().apply(0), corner.native):
        with pytest.raises(InputError, match=r"hidden information|only what player_1 sees"):
            peek()
    assert "x" not in corner.render(1) + corner.render(0) + corner.render()


def test_openspiels_resampling_deals_the_other_card_again():
    state = ludotheque.game("openspiel:kuhn_poker").parse("2 0 1")
    samples = [state.resample_hidden(1, seed) for seed in range(40)]
    assert {each.text() for each in samples} == {"1 0 1", "2 0 1"}
    assert {each.native().information_state_string() for each in samples} == {"0b"}
    assert {each.native().history()[0] for each in samples} == {1, 2}


@pytest.mark.parametrize("failure", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_in_the_game_arrives_with_its_traceback_and_line(failure, monkeypatch):
    game = ludotheque.game(Pile, fails_at=8, failure=failure)
    batch = ludotheque.batch(game, 4)
    batch.reset(seed=0)
    batch.step([1] * 4), batch.step([0] * 4)
    monkeypatch.setattr(outside_envs, "FAILING", [True])
    with pytest.raises(failure, match="the pile fell over") as caught:
        batch.step([0] * 4)
    told = "".join(traceback.format_exception(caught.value))
    assert "outside_envs.py" in told
    assert failure is KeyboardInterrupt or ": 1 0', at the action 0" in told
    monkeypatch.undo()
    assert batch.step([0] * 4).player.tolist() == [2] * 4


def test_memory_is_bounded_and_a_forgotten_position_is_replayed(monkeypatch):
    monkeypatch.setattr(positions, "_CACHED_POSITIONS", 20)
    game = ludotheque.game(Pile, counters=12)
    first = game.initial_state(0)
    first.apply(1)
    seen, batch = first.observe(), ludotheque.batch(game, 8)
    batch.reset(seed=1)
    for _ in range(200):
        batch.step(batch.random_actions())
    gc.collect()
    assert sum(type(each) is Pile and each.counters == 12 for each in gc.get_objects()) <= 20
    assert (first.observe() == seen).all()


def test_every_form_of_a_game_is_the_same_game():
    hex_game = ludotheque.game("openspiel:hex", board_size="4")
    assert hex_game.num_actions == 16
    assert ludotheque.game(pyspiel.load_game("hex(board_size=4)")).num_actions == 16
    assert ludotheque.game(pyspiel.load_game("oware")) == ludotheque.game("openspiel:oware")
    assert ludotheque.game(Pile, counters=9) == ludotheque.game(
        "tests.outside_envs:Pile", counters=9
    )
    assert ludotheque.game(hex_game, board_size=3).num_actions == 9
    assert pickle.loads(pickle.dumps(hex_game)) == hex_game != ludotheque.game("openspiel:hex")
    unnamed = ludotheque.game(lambda: Pile(4))
    assert pickle.loads(cloudpickle.dumps(unnamed)) == unnamed
    assert pickle.loads(cloudpickle.dumps(type(hex_game)))(board_size=4) == hex_game
    assert ludotheque.game(lambda: Pile(5)) != ludotheque.game(lambda: Pile(6))


def test_an_id_that_is_registered_again_is_a_new_game(monkeypatch):
    for steps in (2, 3):
        spec = EnvSpec("Stroll-v0", Walk, max_episode_steps=steps, disable_env_checker=True)
        monkeypatch.setitem(gymnasium.registry, "Stroll-v0", spec)
        assert ludotheque.evaluate("Stroll-v0", ["random"], 2).mean_moves == steps


def test_a_stored_name_imports_no_module_without_trust(monkeypatch):
    monkeypatch.setattr(registry, "_hosted", {})
    assert registry.registered_class("Taxi-v4").name == "Taxi-v4"
    for name in ("tests.outside_envs:Pile", "this.s", "this:Taxi-v4"):
        with pytest.raises(InputError, match="imports a module"):
            registry.registered_class(name)
    assert "this" not in sys.modules
    assert registry.registered_class("tests.outside_envs:Pile", trust=True)().players == 3


@pytest.mark.slow
def test_another_process_unpickles_states_and_compiles_nothing_for_a_new_game():
    state = ludotheque.game("openspiel:dark_hex").parse("4").resample_hidden(1, 0)
    ludotheque.game("openspiel:tic_tac_toe").parse("4").observe()
    script = """
import pickle, sys, ludotheque
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    print(pickle.load(sys.stdin.buffer).observe().sum())
    print(ludotheque.game("openspiel:y", board_size=3).parse("0").observe().sum())
print(len(compiled.buffer))
"""
    command = [sys.executable, "-c", script]
    told = subprocess.check_output(command, input=pickle.dumps(state), cwd=ROOT).split()
    assert [*map(float, told)] == [state.observe().sum(), 6 + 1, 0]
