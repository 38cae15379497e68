"""Recipes, the keys of each teacher, and what a config is told about its mistakes."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import ludotheque
from ludotheque import InputError
from ludotheque.networks.base import ValueMeaning
from ludotheque.networks.module import ModulePolicy, make_module
from ludotheque_training import load_config
from ludotheque_training.ppo.league import League
from ludotheque_training.run.config import agent_of, config_from, game_of
from ludotheque_training.run.config_files import config_text, dotted_keys
from ludotheque_training.sweep import plan_runs
from tests.test_training_payoffs import Fines

TESTS = Path(__file__).parent
SHIPPED = json.loads((TESTS / "data" / "shipped_configs_resolved.json").read_text("utf-8"))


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


def keys_in_tables(page, section=""):
    """The keys in the first column of a page's tables of keys. `.b` after `a.x` means `a.b`."""
    keys, is_table_of_keys = [], False
    for line in (TESTS.parent / "docs" / page).read_text("utf-8").splitlines():
        is_table_of_keys = line.startswith("| key") or (is_table_of_keys and line.startswith("|"))
        for key in re.findall("`(.+?)`", line.split("|")[1]) if is_table_of_keys else []:
            keys.append(keys[-1].rpartition(".")[0] + key if key[0] == "." else section + key)
    return set(keys)


def test_the_manual_lists_every_key_under_its_whole_name_and_no_other():
    kinds = [type(load_config(name)) for name in ("quickstart", "quickstart_alphazero")]
    keys = {key for kind in kinds for key in dotted_keys(kind)} | {"extends"}
    headings = {key.rpartition(".")[0].removesuffix("[]") for key in keys}
    listed = keys_in_tables("training.md") | keys_in_tables("alphazero.md", "alphazero.")
    assert keys - headings - listed == set()
    assert listed - keys == set()


def without_new_keys(now, released):
    if not isinstance(released, dict):
        return now
    return {key: without_new_keys(now[key], value) for key, value in released.items()}


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_config_resolves_to_what_it_did_before_it_inherited(name):
    now = load_config(name).model_dump(mode="json") | {"format": 1}
    assert without_new_keys(now, SHIPPED[name]) == SHIPPED[name]
    assert not now.get("shaping")


def test_a_config_extends_a_file_beside_it_or_a_shipped_config_of_its_own_name(tmp_path):
    (tmp_path / "dames.yaml").write_text("extends: dames\nppo: {gamma: 0.5}\nopponents: random")
    (tmp_path / "mine.yaml").write_text("extends: dames.yaml\nppo: {n_steps: 4}")
    config = load_config(tmp_path / "mine.yaml", {"ppo.n_epochs": 7})
    own, opponents = config.ppo, [each.agent for each in config.opponents]
    assert (own.n_epochs, own.n_steps, own.gamma, own.gae_lambda) == (7, 4, 0.5, 0.85)
    assert opponents == ["random"]


@pytest.mark.parametrize(
    ("base", "message"), [("extends: a", "ends up extending itself"), ("extends: c", "no file c")]
)
def test_a_circle_of_configs_or_a_missing_one_is_named(tmp_path, base, message):
    (tmp_path / "a.yaml").write_text("extends: b")
    (tmp_path / "b.yaml").write_text(base)
    with pytest.raises(InputError, match=rf"b\.yaml: extends: .*{message}"):
        load_config(tmp_path / "a.yaml")


@pytest.mark.parametrize(
    ("keys", "recipe"),
    [
        ({"game": "dames"}, "standard"),
        ({"game": "chinese_checkers"}, "long"),
        ({"game": "solitaire"}, "puzzle"),
        ({"game": "openspiel:kuhn_poker"}, "equilibrium"),
        ({"game": "Taxi-v4"}, "solo"),
        pytest.param({"game": f"{Fines.__module__}:Fines"}, "payoffs", marks=pytest.mark.slow),
    ],
)
def test_the_type_of_the_game_chooses_the_recipe_of_ppo(configured, keys, recipe):
    config = configured(keys)
    assert config.recipe == recipe
    assert config.has_self_play == (game_of(config).players > 1)
    assert config.ppo.gamma == 1 or not game_of(config).type.has_payoffs


def test_a_config_of_format_1_keeps_the_former_defaults_of_ppo(configured):
    config = configured({"format": 1, "game": "chinese_checkers"})
    assert (config.num_envs, config.ppo.n_epochs, config.shaping) == (512, 3, False)
    assert [each.agent for each in config.opponents + config.evaluation.against] == ["random"] * 2
    assert [each.model_dump(exclude_defaults=True) for each in config.starts] == [{}]


@pytest.mark.parametrize(
    ("game", "expected"),
    [
        ("dames", [("random", {}), ("heuristic", {})]),
        ("chinese_checkers", [("random", {"win_rule": "filled"}), ("heuristic", {})]),
        ("solitaire", [("random", it) for it in ({}, {"pegs": [3, 12]}, {"pegs": [13, 22]})]),
    ],
)
@pytest.mark.parametrize("algorithm", ["ppo", "alphazero"])
def test_both_learners_are_evaluated_against_the_same_opponents(
    configured, algorithm, game, expected
):
    against = configured({"game": game, "algorithm": algorithm}).evaluation.against
    assert [(each.agent, each.options) for each in against] == expected


def test_a_short_run_is_evaluated_less_unless_the_config_says(configured):
    def sizes(**keys):
        own = configured({"game": "dames", **keys}).evaluation
        return own.times, own.games, own.final_games

    assert sizes() == sizes(total_steps=10**8) == (10, 200, 1000)
    assert sizes(total_steps=250_000) == sizes(max_minutes=0.75) == (5, 100, 500)
    assert sizes(total_steps=100) == (2, 20, 100)
    assert sizes(total_steps=250_000, evaluation={"games": 999}) == (5, 999, 500)


def test_a_config_takes_its_game_in_every_form():
    game = ludotheque.game("dames", rules="czech")
    for form, rules in [("dames", "leaflet"), (type(game), "leaflet"), (game, "czech")]:
        config = load_config("quickstart", {"game": form})
        assert (config.game, game_of(config).options["rules"]) == ("dames", rules)


@pytest.mark.slow
@pytest.mark.parametrize("config", ["quickstart", "quickstart_alphazero"])
def test_a_mistake_in_a_config_is_reported_without_numba_or_torch(config):
    code = (
        "import sys; sys.modules['numba'] = sys.modules['torch'] = None;"
        "from ludotheque.cli import main; sys.exit(main(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", code, "train", config, "--set", "sead=1"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "did you mean 'seed'" in done.stderr) == (2, True), done.stderr
