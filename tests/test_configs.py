"""Recipes, the keys of each teacher, and what a config is told about its mistakes."""

import json
import subprocess
import sys

import pytest
import torch

import ludotheque
from ludotheque import InputError
from ludotheque.networks.base import ValueMeaning
from ludotheque.networks.module import ModulePolicy, make_module
from ludotheque_training import load_config
from ludotheque_training.ppo.league import League
from ludotheque_training.run.config import agent_of, config_from, game_of
from ludotheque_training.run.config_files import config_text
from ludotheque_training.sweep import plan_runs
from tests.test_training_payoffs import Fines


@pytest.fixture
def configured(tmp_path):
    def load(content, **changes):
        (tmp_path / "given.yaml").write_text(json.dumps(content), "utf-8")
        return load_config(tmp_path / "given.yaml", changes)

    return load


@pytest.mark.parametrize(
    ("keys", "recipe"),
    [
        ({"game": "dames"}, "standard"),
        ({"game": "mouse_race"}, "chance"),
        pytest.param({"game": f"{Fines.__module__}:Fines"}, "payoffs", marks=pytest.mark.slow),
        ({"game": "chinese_checkers"}, "long_duel"),
        ({"game": "chinese_checkers", "opponents": "heuristic"}, "standard"),
        ({"game": "chinese_checkers", "options": {"players": 3}}, "long"),
        ({"game": "chinese_checkers", "network": {"module": "residual"}}, "standard"),
    ],
)
def test_the_type_of_the_game_chooses_the_recipe(configured, keys, recipe):
    assert configured({"algorithm": "alphazero", **keys}).recipe == recipe


def test_a_config_chooses_a_recipe_and_its_own_keys_win(configured):
    content = {"algorithm": "alphazero", "game": "dames", "recipe": "Long Duel"}
    config = configured(content, **{"alphazero.horizon": 8})
    own = config.alphazero
    assert (own.horizon, own.td_lambda, own.depth, config.total_steps) == (8, 0.92, 1, 4_500_000)
    assert configured(content, max_minutes=1).total_steps is None
    with pytest.raises(InputError, match=r"unknown recipe 'chanse' \(did you mean 'chance'"):
        configured(content, recipe="chanse")
    with pytest.raises(InputError, match=r"unknown recipe 'Long Duel'.*equilibrium"):
        configured(content, algorithm="ppo")


@pytest.mark.parametrize(
    ("teacher", "unread", "read"),
    [("gumbel", "margin", "prior_weight"), ("alphabeta", "prior_weight", "margin")],
)
def test_a_key_of_the_other_teacher_is_reported_and_not_stored(configured, teacher, unread, read):
    content = {"algorithm": "alphazero", "game": "chinese_checkers"}
    content["alphazero"] = {"teacher": teacher, read: 0.5}
    configured(content)  # the recipe's own keys give no warning
    message = rf"given\.yaml: alphazero\.{unread} has no effect with alphazero\.teacher: {teacher}"
    with pytest.warns(UserWarning, match=message) as heard:
        text = config_text(configured(content, **{f"alphazero.{unread}": 0.5}))
    assert heard[0].filename == __file__  # the caller of `load_config`
    assert (f"{read}: 0.5" in text, unread in text) == (True, False)


def test_alphazero_plays_itself_or_fixed_opponents(configured):
    content = {"algorithm": "alphazero", "game": "dames"}
    assert not configured(content).has_fixed_opponents
    with pytest.raises(InputError, match="either itself or other agents"):
        configured(content, opponents=["self", "random"])
    with pytest.raises(InputError, match="teacher must be gumbel"):
        configured(content, opponents="random", recipe="long")


@pytest.mark.slow
def test_a_config_can_be_made_from_objects_that_have_no_names():
    class Local(Fines):
        pass

    game = Local(unit=3)
    victim = ludotheque.agent("random", game)
    config = config_from({"algorithm": "alphazero", "opponents": "it"}, game, {"it": victim})
    assert (type(game_of(config)), game_of(config).options) == (Local, game.options)
    assert agent_of(config, "it", game) is victim


def test_a_grid_may_cross_the_teachers_with_a_key_of_one():
    grid = {"alphazero.teacher": "gumbel,alphabeta", "alphazero.depth": "1,2"}
    with pytest.warns(UserWarning, match="no effect"):
        assert len(plan_runs("quickstart_alphazero", grid, {})) == 4


@pytest.mark.parametrize(
    ("algorithm", "key", "meant"),
    [
        ("ppo", "n_steps", "'ppo.n_steps'"),
        ("ppo", "gamma", "'ppo.gamma'"),
        ("ppo", "ppo.n_timesteps", "'total_steps'"),
        ("ppo", "ppo.n_envs", "'num_envs'"),
        ("ppo", "ppo.seed", "'seed'"),
        ("ppo", "learning_rate", "'ppo.learning_rate'"),
        ("ppo", "network.net_arch", "'network.policy' or 'network.value'"),
        ("alphazero", "learning_rate", "'alphazero.learning_rate'"),
        ("alphazero", "alphazero.gamma", "'alphazero.discount'"),
    ],
)
def test_a_misplaced_key_or_one_of_rl_zoo_is_sent_to_ours(configured, algorithm, key, meant):
    with pytest.raises(InputError) as refusal:
        configured({"game": "dames", "algorithm": algorithm}, **{key: 1})
    assert str(refusal.value).endswith(f"unknown key '{key}' (did you mean {meant}?)")


def test_a_key_of_rl_zoo_that_we_lack_gets_no_wrong_suggestion(configured):
    with pytest.raises(InputError, match=r"'ppo\.clip_range_vf': .* no counterpart"):
        configured({"game": "dames", "ppo": {"clip_range_vf": 0.1}})


def test_the_steps_between_two_updates_have_limits(configured, monkeypatch):
    keys = {"games": 65_536, "horizon": 1024}
    with pytest.raises(InputError, match="horizon is 67,108,864; it must be from 1 to 4,194,304"):
        configured({"game": "dames", "algorithm": "alphazero", "alphazero": keys})
    monkeypatch.setattr("ludotheque_training.run.settings._MAX_ROLLOUT_BYTES", 1 << 30)
    with pytest.raises(InputError, match="n_steps would take 3,540 MB, and the limit is 1,024"):
        configured({"game": "dames", "num_envs": 65_536, "ppo": {"n_steps": 64}})


def test_init_gives_its_layers_where_the_config_gives_none(configured):
    """The shipped configs say what layers the shipped networks have."""
    content = {"game": "dames", "algorithm": "alphazero", "init": "master"}
    taken, made_by = configured(content).alphazero, load_config("master_dames").alphazero
    assert (taken.trunk, taken.policy_head) == (made_by.trunk, made_by.policy_head) == ([640], [96])
    assert configured(content, **{"alphazero.trunk": 8}).alphazero.trunk == [8]
    taken = configured({"game": "mouse_race", "init": "baseline"}).network
    assert taken.local
    assert taken == load_config("mouse_race").network


@pytest.mark.parametrize("algorithm", ["ppo", "alphazero"])
def test_init_gives_its_module_but_imports_no_users_code_unasked(configured, tmp_path, algorithm):
    game, path = ludotheque.game("dames"), tmp_path / "policy.safetensors"
    content = {"game": "dames", "algorithm": algorithm, "init": str(path)}
    for name, arguments, taken in [
        ("residual", {"channels": 4}, ("residual", {"channels": 4})),
        ("tests.own_networks:Net", {}, (None, {})),
    ]:
        with torch.random.fork_rng():
            weights = make_module(name, arguments, game).state_dict()
        ModulePolicy.of(game, name, arguments, weights, ValueMeaning.learnt(game, None)).save(path)
        network = configured(content).network
        assert (network.module, network.arguments) == taken


@pytest.mark.slow
def test_ppo_says_before_it_starts_that_it_will_see_no_reward(configured):
    with pytest.warns(UserWarning, match="learn nothing.*shaping: true.*win_rule=filled"):
        League(
            configured({"game": "chinese_checkers", "recipe": "plain"})
        ).warn_if_nothing_is_paid()
    League(configured({"game": "chinese_checkers"})).warn_if_nothing_is_paid()
    League(configured({"game": "solitaire", "shaping": False})).warn_if_nothing_is_paid()


@pytest.mark.skipif(sys.platform == "win32", reason="there is no /dev/stdin")
def test_train_reads_a_config_from_a_pipe():
    command = [sys.executable, "-m", "ludotheque", "train", "/dev/stdin"]
    done = subprocess.run(command, input="game: damse", capture_output=True, text=True, check=False)
    assert "did you mean 'dames'" in done.stderr  # which only the last stage of reading can know
