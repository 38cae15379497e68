"""Policies as ONNX files, and ONNX files as agents."""

import hashlib
import json
import os
import pickle
import subprocess
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import gymnasium
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from sb3_contrib import MaskablePPO

import ludotheque
from ludotheque import InputError
from ludotheque.agents.entrants import game_for
from ludotheque.networks.base import ValueMeaning
from ludotheque.networks.module import ModulePolicy, make_module
from ludotheque_training.sweep import plan_runs
from tests.own_networks import Normalised
from tests.small_runs import positions
from tests.support import ROOT
from tests.test_compiled_network import random_policy

pytestmark = pytest.mark.slow

WITHOUT_US = """
import sys
sys.modules["ludotheque"] = sys.modules["torch"] = None
import numpy as np, onnxruntime
session = onnxruntime.InferenceSession("policy.onnx")
np.save("actions.npy", session.run(["logits"], dict(np.load("positions.npz")))[0].argmax(axis=1))
"""


@pytest.fixture
def exported(command, tmp_path):
    def export(name, agent, *flags):
        path = tmp_path / "policy.onnx"
        status, _, err = command("export", name, agent, "--out", path, *flags)
        assert status == 0, err
        return path

    return export


def assert_same_answers(path, agent):
    game, session = agent.game, onnxruntime.InferenceSession(path)
    onnx.checker.check_model(path, full_check=True)
    _, observations, masks = positions(game.name, 40, **game.options)
    for rows in (slice(1), slice(None)):
        given = {"observation": observations[rows].astype(np.float32), "action_mask": masks[rows]}
        logits, values, chances = session.run(["logits", "value", "probabilities"], given)
        assert np.allclose(chances, torch.from_numpy(logits).softmax(dim=1).numpy(), atol=1e-6)
        assert not chances[~masks[rows]].any()
        assert np.allclose(chances, agent.probabilities(observations, masks)[rows], atol=1e-4)
        assert values == pytest.approx(agent.values(observations)[rows], abs=1e-4)


def test_an_exported_master_picks_our_actions_without_this_package(exported, tmp_path):
    batch = ludotheque.batch("dames", 200, rules="american")
    batch.reset(seed=0)
    steps = [batch.step(batch.random_actions()) for _ in range(50)]
    observations = np.vstack([step.observation for step in steps]).astype(np.float32)
    masks = np.vstack([step.action_mask for step in steps])
    np.savez(tmp_path / "positions.npz", observation=observations, action_mask=masks)
    path = exported("dames", "master", "--option", "rules=american")
    subprocess.run([sys.executable, "-I", "-c", WITHOUT_US], cwd=tmp_path, check=True)
    ours = ludotheque.agent("master", batch.game).policy.logits(observations, masks).argmax(axis=1)
    assert (len(ours), (np.load(tmp_path / "actions.npy") != ours).sum()) == (10_000, 0)
    metadata = {entry.key: entry.value for entry in onnx.load(path).metadata_props}
    assert (metadata["game"], json.loads(metadata["options"])) == ("dames", {"rules": "american"})
    assert ludotheque.evaluate("dames", [path, "random"], 2).options == {"rules": "american"}


@pytest.mark.parametrize(
    ("name", "agent"),
    [("dames", "baseline"), ("mouse_race", "baseline"), ("mouse_race", "master")],
    ids=["two perceptrons", "a local network", "a trunk and a stretched tanh"],
)
def test_a_shipped_network_gives_the_same_answers(exported, name, agent):
    assert_same_answers(exported(name, agent), ludotheque.agent(agent, ludotheque.game(name)))


def test_a_network_that_values_every_seat_still_does(exported):
    folder = ROOT / "tests/data/release_6c2e988/trained/three_gumbel"
    path = exported("chinese_checkers", folder)
    game = game_for("chinese_checkers", [path])
    _, observations, masks = positions(game.name, 5, **game.options)
    ours, theirs = (ludotheque.agent(each, game).policy for each in (folder, path))
    assert theirs.outputs(observations, masks)[1].shape == (5, 3)
    assert np.allclose(theirs.outputs(observations, masks)[1], ours.outputs(observations, masks)[1])
    assert theirs.value_meaning(game) == ours.value_meaning(game)


def test_a_puzzles_network_keeps_both_its_values(exported, tmp_path):
    game, source = ludotheque.game("solitaire"), tmp_path / "puzzle.safetensors"
    random_policy(game, [8], [], [], value_count=2).save(source)
    _, observations, masks = positions("solitaire", 5, pegs=[20, 32])
    ours, theirs = (
        ludotheque.agent(each, game).policy.outputs(observations, masks)[1]
        for each in (source, exported("solitaire", source))
    )
    assert theirs == pytest.approx(ours, abs=1e-5)


def test_with_hidden_information_an_export_says_whether_to_sample(exported, tmp_path):
    game, source = ludotheque.game("mouse_race"), tmp_path / "own.safetensors"
    random_policy(game, [8], [], []).save(source)
    for agent, samples in ((source, True), ("master", False)):
        path = exported("mouse_race", agent)
        metadata = {entry.key: entry.value for entry in onnx.load(path).metadata_props}
        assert json.loads(metadata["sample"]) is ludotheque.agent(path, game).samples is samples
        path.unlink()


def test_a_policys_digest_covers_its_external_weights(exported, tmp_path):
    game, path = ludotheque.game("dames"), exported("dames", "baseline")
    whole = ludotheque.agent(path, game).policy.sha256
    assert whole == hashlib.sha256(path.read_bytes()).hexdigest()
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights")
    before = ludotheque.agent(path, game).policy.sha256
    (tmp_path / "weights").write_bytes(bytes(4096) + (tmp_path / "weights").read_bytes()[4096:])
    assert ludotheque.agent(path, game).policy.sha256 != before


@pytest.mark.parametrize("port", ["int8[1, 3, 3, 2]", "float[n, 18]"])
def test_a_model_that_takes_an_environments_own_observation_plays_as_it_is(tmp_path, port):
    """It has no mask and no value, and scores each cell by the opponent's mark in the next."""
    weights = np.zeros((9, 2, 9), np.float32)
    weights[:, 1] = np.roll(np.eye(9), -1, axis=1)
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 13]>
        policy ({port} board) => (float[n, 9] q) {{
            floats = Cast<to = 1>(board)
            flat = Flatten(floats)
            q = MatMul(flat, weights)
        }}""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights.reshape(18, 9), "weights"))
    onnx.save(model, tmp_path / "theirs.onnx")
    game = ludotheque.game("classic/tictactoe_v3")
    agent = ludotheque.agent(tmp_path / "theirs.onnx", game)
    assert [agent.act(game.parse(line)) for line in ("5", "3", "0 7")] == [4, 2, 6]
    assert ludotheque.evaluate(game, [agent, "random"], 6).games == 6


def saved_module(path, name, **arguments):
    game = ludotheque.game("dames")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        weights = make_module(name, arguments, game).state_dict()
        weights = {key: it + torch.rand(it.shape) / 20 for key, it in weights.items()}
    ModulePolicy.of(game, name, arguments, weights, ValueMeaning.learnt(game, None), 3).save(path)
    return path


@pytest.mark.parametrize("kind", ["residual", "tests.own_networks:Net", "zip"])
def test_a_torch_network_gives_the_same_answers(exported, tmp_path, kind):
    if kind == "zip":
        source, env = tmp_path / "model.zip", gymnasium.make("ludotheque/Dames-v0", planes=True)
        settings = {"features_extractor_class": Normalised}
        MaskablePPO("MlpPolicy", env, policy_kwargs=settings).save(source)
    else:
        arguments = {"channels": 4, "blocks": 1, "pooling": True} if kind == "residual" else {}
        source = saved_module(tmp_path / "policy.safetensors", kind, **arguments)
    path = exported("dames", source, "--trust")
    assert_same_answers(path, ludotheque.agent(source, ludotheque.game("dames"), trust=True))
    assert b".py" not in path.read_bytes()


def test_a_network_that_exports_wrongly_is_not_written(command, tmp_path, monkeypatch):
    from_array = onnx.numpy_helper.from_array

    def zeroed(weights, name):
        return from_array(np.zeros_like(weights), name)

    monkeypatch.setattr("onnx.numpy_helper.from_array", zeroed)
    status, _, err = command("export", "dames", "baseline", "--out", tmp_path / "it.onnx")
    assert (status, "other answers" in err, list(tmp_path.glob("*.onnx"))) == (2, True, [])


def foreign(path, *changes):
    """A model with no metadata and no masking, which prefers the last action of Dames."""
    text = """
        <ir_version: 8, opset_import: ["" : 13]>
        policy (float[n, 241] observation, bool[n, 161] action_mask)
            => (float[n, 161] logits, float[n, 1] value) {
            legal = Cast<to = 1>(action_mask)
            axis = Constant<value = int64 {1}>()
            logits = CumSum(legal, axis)
            value = ReduceMin<axes = [1]>(observation)
        }"""
    for old, new in changes:
        text = text.replace(old, new)
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def test_a_model_from_elsewhere_plays_searches_and_travels(tmp_path):
    game, path = ludotheque.game("dames"), foreign(tmp_path / "mine.onnx")
    agent, state = ludotheque.agent(path, game), game.initial_state()
    assert agent.act(state) == pickle.loads(pickle.dumps(agent)).act(state)
    assert agent.act(state) == state.legal_actions()[-1]
    report = ludotheque.evaluate("dames", [f"{path}@8", path], 2, max_moves=8)
    assert report.agents[0].search == "8:gumbel"
    (run,) = plan_runs("quickstart", {"opponents": str(path)}, {})
    assert list(run.agents.values()) == [path.read_bytes()]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([("logits", "x")], "it gives x, value; .* must be named logits"),
        ([("CumSum(legal", "CumSum(observation")], r"logits must have the shape \(batch, 161\)"),
        ([("action_mask)\n            =>", "action_mask, float[n] h) =>")], "at most a mask"),
        ([("241", "7")], r"observation must have the shape \(batch, 241\)"),
    ],
)
def test_a_model_of_another_form_is_told_what_is_wrong(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        ludotheque.agent(foreign(tmp_path / "mine.onnx", *changes), ludotheque.game("dames"))


def test_a_damaged_file_or_one_for_another_game_is_refused(exported):
    path = exported("dames", "baseline")
    with pytest.raises(InputError, match="made for dames v0, not for solitaire"):
        ludotheque.agent(path, ludotheque.game("solitaire"))
    for data, message in [(path.read_bytes()[:999], "is cut off"), (b"", "is not a policy for")]:
        path.write_bytes(data)
        with pytest.raises(InputError, match=message):
            ludotheque.agent(path, ludotheque.game("dames"))


@pytest.mark.parametrize(
    ("agent", "name", "message"),
    [
        ("heuristic", "it.onnx", "with no network"),
        ("master@100", "it.onnx", "export master alone"),
        ("master", "it.bin", "ends in .onnx"),
    ],
)
def test_what_cannot_be_exported_says_why(command, tmp_path, agent, name, message):
    status, _, err = command("export", "dames", agent, "--out", tmp_path / name)
    assert (status, message in err, list(tmp_path.iterdir())) == (2, True, [])
