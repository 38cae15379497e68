"""The AlphaZero learner: its targets, its gradient, and whole runs."""

import contextlib
import csv
import json
import time
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from pettingzoo.classic.tictactoe import tictactoe

import ludotheque
from ludotheque import InputError
from ludotheque.networks.base import ValueMeaning
from ludotheque.solving.solver import fields_of
from ludotheque_training import load_config, train
from ludotheque_training.alphazero.fitting import Fitter
from ludotheque_training.alphazero.network import Perceptron
from ludotheque_training.alphazero.replay import Examples, ReplayBuffer
from ludotheque_training.alphazero.selfplay import lambda_returns
from ludotheque_training.alphazero.settings import AlphaZero
from ludotheque_training.run.config import config_from
from ludotheque_training.run.learner import make_learner
from tests.small_runs import positions
from tests.test_sweep import PATIENCE, node, started, variables  # noqa: F401

TINY = {
    "game": "cat_and_mouse",
    "algorithm": "alphazero",
    "total_steps": 2048,
    "threads": 1,
    "alphazero": {"games": 32, "horizon": 16, "nodes": 12, "batch_size": 64, "trunk": 32},
    "evaluation": {"against": "random", "times": 2, "games": 10, "final_games": 10},
}


@pytest.fixture
def tiny(tmp_path):
    (tmp_path / "tiny.yaml").write_text(json.dumps(TINY))
    return lambda **changes: load_config(tmp_path / "tiny.yaml", changes)


def weights_of(summary):
    return (summary.folder / "policy.safetensors").read_bytes()


def test_returns_mix_the_searches_values_with_what_followed():
    """One game: two actions and a win; an action, and a random one; then the round's last."""
    values = np.array([[0.2, 0.4, 0.1, -0.6, 0.8]], np.float32)[..., None]
    steps = SimpleNamespace(
        ended=np.array([[0, 2, 0, 0, 0]]),
        rewards=np.array([[0, 1, 0, 0, 0]], np.float32)[..., None],
        strayed=np.array([[False, False, False, True, False]]),
        moves=np.array([[1, 1, 0, 2, 1]]),
    )
    before, after = lambda_returns(values, np.ones(values.shape, bool), steps, 0.9, 0.75)
    won = 0.9 * (0.25 * 0.4 + 0.75 * 1)
    expected = [0.9 * (0.25 * 0.2 + 0.75 * won), won, 0.25 * 0.1 + 0.75 * -0.486, -0.486, 0.72]
    assert before.ravel() == pytest.approx(expected)
    assert after.ravel() == pytest.approx([won, 0, -0.486, 0.72, np.nan], nan_ok=True)


def test_with_secrets_a_players_return_skips_the_others_searches():
    values = np.array([[[0.2, 9], [9, 0.5], [0.6, 9]]], np.float32)
    nothing = np.zeros((1, 3), int)
    steps = SimpleNamespace(ended=nothing, rewards=0 * values, strayed=nothing > 0, moves=nothing)
    before, after = lambda_returns(values, values != 9, steps, 1.0, 0.5)
    assert (before[0, 0, 0], after[0, 0, 0], before[0, 1, 1]) == pytest.approx((0.4, 0.6, 0.5))


@pytest.mark.parametrize(
    ("name", "options", "widths"),
    [
        ("dames", {}, {}),
        ("dames", {}, {"conviction": 0.6}),
        ("dames", {}, {"trunk": [40, 33], "value_head": [], "policy_head": []}),
        ("chinese_checkers", {"players": 3}, {"trunk": [7], "value_head": [5, 70]}),
        ("chinese_checkers", {"players": 3}, {"trunk": [7], "local": [40, 9]}),
        ("mouse_race", {"players": 2}, {"trunk": [7], "local": [5], "conviction": 0.3}),
    ],
)
def test_the_compiled_gradient_is_autograds(name, options, widths):
    batch, observations, masks = positions(name, 50, **options)
    torch.manual_seed(0)
    settings, rng = AlphaZero(**widths), np.random.default_rng(0)
    network = Perceptron(batch.game, settings, ValueMeaning.learnt(batch.game, "gumbel"))
    fitter = Fitter(network, torch.device("cpu"), settings, threads=2)
    shares = rng.random(masks.shape, np.float32) * masks
    weights = Examples.encode_weights(shares / shares.sum(axis=1, keepdims=True), masks)
    weights[:5] = 0  # examples of the value alone
    values = rng.uniform(-1, 1, (50, network.value_count)).astype(np.float32)
    examples = Examples(observations.view(np.uint8), weights, values)
    for _ in range(5):  # the outputs' weights begin at zero
        fitter.step(examples, 0.01)
    ours = fitter.by_kernel(examples), network.weights.grad.clone().numpy()
    assert ours[0] == pytest.approx(fitter.by_autograd(examples), rel=1e-4)
    assert ours[1] == pytest.approx(network.weights.grad.numpy(), abs=1e-5)

    logits, values, _ = network(torch.from_numpy(observations).float())
    exported = network.export().outputs(observations, masks)
    assert exported[0][masks > 0] == pytest.approx(logits.detach().numpy()[masks > 0], abs=1e-5)
    chances, loss = (2 * values).sigmoid().detach().numpy().ravel(), -1 / (batch.game.players - 1)
    assert exported[1].ravel() == pytest.approx(chances + (1 - chances) * loss, abs=1e-5)
    assert network.as_targets(np.float32([loss, 1])) == pytest.approx([-1, 1])


def test_the_buffer_keeps_the_latest_and_turns_them_whole():
    batch, observations, masks = positions("solitaire", 30)
    buffer = ReplayBuffer(batch.game, 20, 1)
    for rows in np.split(np.arange(30), 3):
        numbers = rows[:, None].astype(np.float32)
        buffer.add(Examples(observations[rows], masks[rows].view(np.uint8), numbers))
    rng, texts, seen = np.random.default_rng(0), set(), set()
    for _ in range(40):
        for observation, weights, (number,) in zip(*buffer.sample(8, rng), strict=True):
            state = batch.game.parse("".join(".o"[peg] for peg in observation))
            assert (state.action_mask() == weights).all()
            texts.add(state.text())
            seen.add(number)
    assert seen == set(range(10, 30))
    assert len(texts) > 60


@pytest.mark.slow
@pytest.mark.parametrize("teacher", ["gumbel", "alphabeta"])
def test_it_learns_with_either_teacher(tiny, tmp_path, teacher):
    changes = {"alphazero.teacher": teacher, "alphazero.nodes": 24, "alphazero.games": 128}
    config = tiny(game="dames", total_steps=80_000, **changes, **{"evaluation.final_games": 200})
    assert train(config, tmp_path / "run", progress=False).reports["random"].agents[0].score > 0.95


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("solitaire", {"pegs": [3, 8]}),
        ("chinese_checkers", {"players": 6, "pegs": 3, "max_turns": 20}),
        ("mouse_race", {"players": 3}),
    ],
)
def test_any_game_trains_alike_on_any_number_of_threads(tiny, tmp_path, game, options):
    one, three = (
        train(
            tiny(game=game, options=options, threads=count), tmp_path / str(count), progress=False
        )
        for count in (1, 3)
    )
    assert weights_of(one) == weights_of(three)
    made = ludotheque.game(game, **options)
    state = made.initial_state(0)
    assert ludotheque.agent(f"{one.folder}@10", made).act(state) in state.legal_actions()


@pytest.mark.slow
def test_a_run_has_all_its_files_resumes_and_starts_another(tiny, tmp_path):
    first = train(tiny(), tmp_path / "run", progress=False)
    files = {path.name for path in first.folder.iterdir()}
    assert files >= {"checkpoint.zip", "learning_curve.png", "summary.json", "tensorboard"}
    assert weights_of(first) != weights_of(train(tiny(seed=1), tmp_path / "other", progress=False))

    train(tiny(total_steps=3072), first.folder, resume=True, progress=False)
    with (first.folder / "metrics.csv").open() as file:
        assert [int(row["steps"]) for row in csv.DictReader(file)] == [*range(512, 3073, 512)]

    frozen = tiny(init=str(first.folder), **{"alphazero.learning_rate": 0})
    assert weights_of(train(frozen, tmp_path / "copy", progress=False)) == weights_of(first)
    with pytest.raises(InputError, match=r"alphazero.trunk: \[32\]"):
        train(tiny(init=str(first.folder), **{"alphazero.trunk": 64}), tmp_path / "wider")


def test_defaults_suit_the_game_and_give_way_to_the_config(tmp_path):
    (path := tmp_path / "two_lines.yaml").write_text("game: dames\nalgorithm: alphazero\n")
    dames, race, star = (
        load_config(path, {"game": name}) for name in ("dames", "mouse_race", "chinese_checkers")
    )
    assert dames.alphazero == AlphaZero()
    assert (race.alphazero.discount, star.alphazero.depth) == (1, 1)
    assert star.evaluation.against[0].search == star.evaluation.rating.search == 50

    changes = {"game": "chinese_checkers", "alphazero.depth": 3, "evaluation.against": "random"}
    own = load_config(path, changes)
    assert own.alphazero == star.alphazero.model_copy(update={"depth": 3})
    assert [(each.agent, each.search) for each in own.evaluation.against] == [("random", None)]
    for name in ("mouse_race", "chinese_checkers"):
        config = load_config(path, {"game": name, "network.module": "residual"})
        assert config.alphazero.teacher == "gumbel"


def test_the_teacher_follows_the_schedules_of_depth_and_breadth(tiny, tmp_path):
    keys = {"teacher": "alphabeta", "depth": [1, 5], "breadth": [4, 2]}
    config = tiny(game="dames", **{f"alphazero.{key}": value for key, value in keys.items()})
    learner = make_learner(config, tmp_path)
    settings = [learner._round(progress).searches[0].settings for progress in (0, 0.45, 1)]
    assert [each.most_depth for each in settings] == [1, 3, 5]
    assert [each.breadth for each in settings] == pytest.approx([4, 3.1, 2])
    for wrong in ([], [1, 0], 1.5, 101):
        with pytest.raises(InputError, match=r"alphazero\.depth"):
            tiny(**{"alphazero.teacher": "alphabeta", "alphazero.depth": wrong})
    for wrong in (101, [1, -1]):
        with pytest.raises(InputError, match=r"alphazero\.breadth"):
            tiny(**{"alphazero.teacher": "alphabeta", "alphazero.breadth": wrong})


def test_one_run_plays_under_both_win_rules(tiny, tmp_path):
    starts = [{}, {"options": {"win_rule": "filled"}}]
    config = tiny(game="chinese_checkers", options={"pegs": 3}, starts=starts)
    with contextlib.closing(make_learner(config, tmp_path)) as learner:
        learner.begin(0, 0)
        learner.update(0.0)
        assert set(fields_of(learner._game, learner._games[0].live.states)["filled_wins"]) == {0, 1}


@pytest.mark.slow
def test_a_fixed_opponent_is_told_every_earlier_move_across_updates(tmp_path):
    game, lengths = ludotheque.game("dames"), []

    class Replaying(ludotheque.Agent):
        def act(self, state):
            replayed = self.starting_state(state)
            for move in self.moves_so_far(state):
                replayed.play(move)
            assert state.mid_move or replayed.text() == state.text()
            lengths.append(len(self.moves_so_far(state)))
            return state.legal_actions()[0]

    keys = {"games": 3, "horizon": 20, "nodes": 2, "trunk": 8}
    content = {"algorithm": "alphazero", "opponents": "mine", "alphazero": keys, "threads": 1}
    config = config_from(content, game, {"mine": Replaying(game)})
    with contextlib.closing(make_learner(config, tmp_path)) as learner:
        learner.begin(0, 0)
        finished = sum(learner.update(0.0).metrics["self_play/games"] for _ in range(4))
    assert finished >= 3
    assert max(lengths) > 40


def test_a_checkpoint_holds_the_optimiser_too(tiny, tmp_path):
    learners = [make_learner(tiny(), tmp_path) for _ in range(2)]
    learners[0].begin(0, 0)
    learners[0].update(0.5)
    learners[1].restore(learners[0].save())
    assert learners[1].save() == learners[0].save()
    assert len(learners[1].save()["optimiser.safetensors"]) > 10_000
    learners[0].close()


@pytest.mark.slow
def test_a_users_module_trains_and_searches(tiny, tmp_path):
    keys = {key: value for key, value in TINY["alphazero"].items() if key != "trunk"}
    config = tiny(alphazero=keys, network={"module": "tests.own_networks:Net"}, total_steps=1024)
    folder = train(config, tmp_path / "run", progress=False).folder
    game = ludotheque.game("cat_and_mouse")
    assert (
        ludotheque.agent(f"{folder}@9", game, trust=True).analyse(game.initial_state(0)).nodes == 9
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"game": "solitaire", "options.reward": "dense"}, "from results alone"),
        ({"game": "mouse_race", "alphazero.teacher": "alphabeta"}, "two players and no dice"),
        ({"alphazero.buffer": 10**8}, "alphazero.buffer would take"),
        ({"alphazero.learning_rate": 1e20}, "diverged.*alphazero.learning_rate"),
    ],
)
def test_what_cannot_train_says_why(tiny, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        train(tiny(**changes), tmp_path / "run", progress=False)


@pytest.mark.slow
def test_on_two_nodes_with_one_lost_it_is_the_same_run(tiny, tmp_path, variables):  # noqa: F811
    changes = {"total_steps": 10_240, "evaluation.times": 10, "alphazero.nodes": 300}
    arguments = ["train", "tiny.yaml", "--out", "spread", "--set"]
    arguments += [f"{key}={value}" for key, value in changes.items()]
    alone = train(tiny(**changes), tmp_path / "alone", progress=False)
    with node(tmp_path / "head", variables) as address, contextlib.ExitStack() as second:
        second.enter_context(node(tmp_path / "second", variables, address))
        where = {"folder": tmp_path, "variables": variables}
        with started("ludotheque", *arguments, "--address", address, **where) as process:
            deadline = time.monotonic() + PATIENCE
            while not (tmp_path / "spread/checkpoint.zip").exists():
                assert process.poll() is None, process.communicate()
                assert time.monotonic() < deadline
                time.sleep(0.01)
            second.close()
            assert not (tmp_path / "spread/summary.json").exists()
            _, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, err
    assert (tmp_path / "spread/policy.safetensors").read_bytes() == weights_of(alone)


def test_a_run_resumes_with_its_own_layers_though_its_init_has_changed(tiny, tmp_path):
    star = {"game": "chinese_checkers", "options.pegs": 3, "alphazero.nodes": 4, "total_steps": 512}
    source = tmp_path / "source.safetensors"
    source.write_bytes(weights_of(train(tiny(**star), tmp_path / "plain", progress=False)))
    train(tiny(**star, init=str(source)), tmp_path / "run", progress=False)
    local = train(tiny(**star, **{"alphazero.local": 8}), tmp_path / "local", progress=False)
    source.write_bytes(weights_of(local))
    config = tiny(**star | {"total_steps": 1024}, init=str(source))
    assert config.alphazero.local == [8]
    assert train(config, tmp_path / "run", resume=True, progress=False).steps == 1024
    assert load_config(tmp_path / "run").alphazero.local == []


@pytest.mark.slow
def test_a_hosted_board_game_gets_convolutions_unless_the_config_says_otherwise():
    def network(name, **keys):
        config = config_from({"algorithm": "alphazero", **keys}, ludotheque.game(name))
        assert config.recipe == "hosted"
        return config.network.module

    assert network("classic/tictactoe_v3") == "residual"
    assert network("classic/tictactoe_v3", alphazero={"trunk": 8}) is None
    assert network("openspiel:kuhn_poker") is None
    with pytest.raises(InputError, match="perfect_information=true"):
        network("FrozenLake-v1")
    with pytest.raises(InputError, match="perfect_information=true"):
        ludotheque.search([ludotheque.game("FrozenLake-v1").initial_state(0)], print)


@pytest.mark.slow
def test_a_hosted_game_trains_alike_in_processes_and_its_policy_plays_the_original(tiny, tmp_path):
    changes = {"game": "classic/tictactoe_v3", "total_steps": 128, "evaluation.times": 1}
    changes |= {"alphazero.games": 8, "alphazero.horizon": 8, "alphazero.nodes": 4}
    one, two = (
        train(tiny(**changes, threads=count), tmp_path / str(count), progress=False)
        for count in (1, 2)
    )
    assert weights_of(one) == weights_of(two)
    game, env = ludotheque.game("classic/tictactoe_v3"), tictactoe.env()
    agent, state = ludotheque.agent(one.folder, game), game.initial_state(0)
    env.reset(seed=0)
    while not state.is_over:
        observation = env.last()[0]
        row = game.encode(observation, env.agent_selection)
        action = int(agent.probabilities(row, observation["action_mask"]).argmax())
        assert action == agent.act(state)
        env.step(action)
        state.apply(action)
