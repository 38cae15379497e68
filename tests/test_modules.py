"""Users' own networks, the residual one, and MaskablePPO models with any layers."""

import dataclasses
import json
import sys

import gymnasium
import numpy as np
import pytest
import safetensors.numpy
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

import ludotheque
from ludotheque import InputError
from ludotheque.networks.base import ValueMeaning
from ludotheque.networks.module import ModulePolicy, make_module
from ludotheque.networks.policy import load_policy
from ludotheque.networks.residual import Residual
from ludotheque_training import load_config, make_vec_env, train
from tests.own_networks import Normalised
from tests.small_runs import positions, small

OWN = {"module": "tests.own_networks:Net", "arguments": {"width": 24}}
RESIDUAL = {"module": "residual", "arguments": {"channels": 4, "blocks": 1}}
BRIEF = {"total_steps": 1024, "evaluation.times": 1, "opponents": ["random", "self"]}
BRIEF |= {"num_envs": 4, "ppo.n_steps": 128}  # so that some games end
GAMES = ["cat_and_mouse", "chinese_checkers", "dames", "mouse_race", "solitaire"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    for name, network in (("own", OWN), ("residual", RESIDUAL)):
        train(small(**BRIEF, network=network), folder / name, progress=False)
    return folder


def untrained(game, module, **arguments):
    weights = make_module(module, arguments, game).state_dict()
    return ModulePolicy.of(game, module, arguments, weights, ValueMeaning.learnt(game, None))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["own", "residual"])
def test_a_modules_policy_file_chooses_as_its_checkpoint_does(runs, name):
    model = MaskablePPO.load(runs / name / "checkpoint.zip")
    batch, observations, masks = positions("dames", 600)
    agent = ludotheque.agent(runs / name, batch.game, trust=name == "own")
    expected = model.predict(observations, action_masks=masks, deterministic=True)[0]
    assert agent.policy.logits(observations, masks).argmax(axis=1).tolist() == expected.tolist()
    assert agent.act(batch.state(0)) == expected[0]
    values = model.policy.predict_values(torch.as_tensor(observations)).detach().numpy()[:, 0]
    assert values.std() > 0
    assert agent.values(observations) == pytest.approx(values, abs=1e-5)
    assert agent.values(observations[0]) == pytest.approx(values[0], abs=1e-5)


@pytest.mark.slow
def test_a_module_searches_like_any_other_policy(runs):
    game = ludotheque.game("dames")
    state = game.initial_state(0)
    found = ludotheque.agent(f"{runs / 'residual'}@12", game).analyse(state)
    assert found.nodes == 12
    assert state.action_mask()[found.action]


@pytest.mark.slow
def test_a_module_learns_resumes_and_starts_another_run(matchsticks, tmp_path):
    changes = {"game": "matchsticks", "network": OWN, "opponents": ["self"], "evaluation.times": 1}
    changes |= {"imitation": {"agent": "tests.support:first_legal", "share": 1}}
    changes |= {"ppo.learning_rate": 0.01}
    train(small(**changes, total_steps=2048), tmp_path / "a", progress=False)
    assert train(small(**changes), tmp_path / "a", resume=True, progress=False).steps == 4096
    changes |= {"init": str(tmp_path / "a"), "ppo.learning_rate": 0, "total_steps": 1}
    train(small(**changes), tmp_path / "b", progress=False)
    for run in "ab":
        agent = ludotheque.agent(tmp_path / run, matchsticks, trust=True)
        assert {agent.act(matchsticks.parse(f"0:{sticks}")) for sticks in range(1, 11)} == {0}


def test_a_users_module_is_imported_only_with_trust(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "strangers_net", raising=False)
    (tmp_path / "strangers_net.py").write_text("from tests.own_networks import Net\n")
    game, path = ludotheque.game("dames"), tmp_path / "policy.safetensors"
    dataclasses.replace(untrained(game, OWN["module"]), module="strangers_net:Net").save(path)
    for attempt in (
        lambda: ludotheque.agent(path, game),
        lambda: small(opponents=[str(path)]),
        lambda: small(opponents=[str(path)], network=OWN),
        lambda: train(small(init=str(path), network=OWN), tmp_path / "run", progress=False),
    ):
        with pytest.raises(InputError, match=r"imports 'strangers_net:Net'.*trust=True"):
            attempt()
    assert "strangers_net" not in sys.modules
    load_config("quickstart", {"opponents": [str(path)]}, trust=True)
    assert "strangers_net" in sys.modules


def test_a_modules_file_is_safetensors_and_is_checked(tmp_path):
    game, path = ludotheque.game("cat_and_mouse"), tmp_path / "policy.safetensors"
    policy = untrained(game, "residual", channels=4)
    policy.save(path, np.float16)
    with safetensors.safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["ludotheque"])
        assert set(file.keys()) == set(Residual(game, 4).state_dict())
    assert (header["format"], header["module"]) == (4, "residual")
    before = torch.get_rng_state()
    assert load_policy(path).arguments == {"channels": 4}
    assert torch.equal(before, torch.get_rng_state())
    for damage, message in [
        ({"arguments": {"channels": 5}}, "weights do not fit residual"),
        ({"arguments": {"channels": 10**9}}, "channels must be a whole number"),
        ({"arguments": {"depth": 1}}, "unexpected keyword argument 'depth'"),
        ({"module": "os"}, "unknown network 'os'"),
        ({"game": "chess"}, "unknown game 'chess'"),
    ]:
        dataclasses.replace(policy, **damage).save(path)
        with pytest.raises(InputError, match=message):
            load_policy(path)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"module": "residal"}, "did you mean 'residual'"),
        ({"module": "tests.own_networks:Nett"}, "cannot load tests.own_networks:Nett"),
        ({"module": "tests.support:first_legal"}, "not a subclass of torch.nn.Module"),
        ({"module": "tests.own_networks:NoValues"}, r"values \(n,\), but .* returned \(3, 161\)"),
        ({"module": "tests.own_networks:WrongInput"}, r"observations of shape \(3, 241\)"),
        ({"module": "tests.own_networks:InfiniteBuffer"}, "mask is not one.*persistent=False"),
        ({"module": "residual", "policy": [8]}, "network.policy: it has no effect"),
        ({"arguments": {"width": 8}}, "network.arguments: it has no effect"),
    ],
)
def test_a_mistaken_module_is_refused_with_the_config(network, message):
    with pytest.raises(InputError, match=message):
        small(network=network)


@pytest.mark.parametrize("name", GAMES)
def test_the_residual_network_scores_each_action_where_it_lies(name):
    """Against a plain convolution with the same weights, read at the game's own places."""
    game = ludotheque.game(name)
    network = Residual(game, channels=4, blocks=1)
    torch.nn.init.normal_(network.local_scores.weight)
    observations = torch.tensor(game.initial_state(0).observe()).float()[None]
    logits, values = network(observations)
    hidden = network.stem(game.planes(observations)).relu()  # a new block changes nothing
    maps = torch.nn.functional.conv2d(hidden, network.local_scores.weight[:, :, None, None])[0]
    expected = [maps[tuple(at)].item() if at[0] >= 0 else 0 for at in game.action_places]
    assert any(expected)
    assert logits[0].tolist() == pytest.approx(expected, abs=1e-5)
    assert values.shape == (1,)


class WithLayerNorm(MaskableActorCriticPolicy):
    """Changed after SB3 has built it, so that only its class gives it away."""

    def _build(self, lr_schedule):
        super()._build(lr_schedule)
        self.mlp_extractor.policy_net.insert(1, torch.nn.LayerNorm(64))


class Tanh(torch.nn.Softsign):
    """Not what its name says."""


@pytest.mark.slow
def test_with_pooling_a_pattern_counts_in_whichever_column_it_lies():
    """Its one channel marks the other player's discs, and its value is their pooled maximum."""
    game = ludotheque.game("classic/connect_four_v3")
    network = Residual(game, 1, 0, pooling=True)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.zero_()
        network.stem.weight[0, 1, 1, 1] = network.local_scores.weight[0, 0] = 1
        network.pooled.weight[0, 1] = network.value.weight[0, 0] = 1
        rows = np.stack([game.parse(line).observe() for line in ("start", "2", "4 4 4")])
        logits, values = network(torch.tensor(rows))
    assert logits.nonzero().tolist() == [[1, 2], [2, 4]]
    assert logits[2, 4] == 2
    assert values.tolist() == [0, 1, 1]


def on_planes():
    env = gymnasium.make("ludotheque/Dames-v0")
    game = ludotheque.game("dames")
    space = gymnasium.spaces.Box(0, 1, game.plane_shape, np.float32)
    return gymnasium.wrappers.TransformObservation(env, game.planes, space)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "settings", "has_planes"),
    [
        ("MlpPolicy", {}, False),
        ("MlpPolicy", {"activation_fn": Tanh}, False),
        (WithLayerNorm, {}, False),
        ("MlpPolicy", {"features_extractor_class": Normalised}, False),
        ("MlpPolicy", {"features_extractor_class": Normalised}, True),
    ],
)
def test_a_zip_plays_exactly_as_predict_does(tmp_path, policy, settings, has_planes):
    env = on_planes() if has_planes else make_vec_env("dames", 2)
    model = MaskablePPO(policy, env, n_steps=64, policy_kwargs=settings, seed=0)
    model.save(path := tmp_path / "mine.zip")
    batch, observations, masks = positions("dames")
    seen = batch.game.planes(observations) if has_planes else observations
    expected = model.predict(seen, action_masks=masks, deterministic=True)[0].tolist()
    agent = ludotheque.agent(path, batch.game, trust=True)
    assert [agent.act(batch.state(index)) for index in range(200)] == expected
    assert agent.policy.logits(observations, masks).argmax(axis=1).tolist() == expected
    values = model.policy.predict_values(torch.as_tensor(seen)).detach().numpy()[:, 0]
    assert agent.values(observations) == pytest.approx(values, abs=1e-5)
    state = batch.state(int(masks.sum(axis=1).argmax()))
    assert ludotheque.agent(f"{path}@12", batch.game, trust=True).analyse(state).nodes == 12


@pytest.mark.slow
def test_alphazero_trains_resumes_and_starts_from_a_module(matchsticks, tmp_path):
    content = {"algorithm": "alphazero", "game": "matchsticks", "network": OWN, "threads": 1}
    content["alphazero"] = {"games": 16, "horizon": 8, "nodes": 4, "batch_size": 32}
    content["evaluation"] = {"times": 1, "games": 4, "final_games": 4}
    (source := tmp_path / "mine.yaml").write_text(json.dumps(content | {"total_steps": 128}))
    train(load_config(source), tmp_path / "a", progress=False)
    longer = load_config(source, {"total_steps": 256})
    assert train(longer, tmp_path / "a", resume=True, progress=False).steps == 256
    changes = {"init": str(tmp_path / "a"), "alphazero.learning_rate": 0}
    train(load_config(source, changes), tmp_path / "b", progress=False)
    first, second = (load_policy(tmp_path / run, trust=True) for run in "ab")
    assert first.declared_values.is_from_search
    assert torch.equal(first.network.head.weight, second.network.head.weight)
