"""Training on a GPU. Without one, torch's meta device stands in, and the rest is skipped."""

import json
import pickle

import pytest
import torch
from torch import nn

import ludotheque
from ludotheque.networks.base import ValueMeaning
from ludotheque.networks.module import make_module
from ludotheque_training import load_config, train
from ludotheque_training.alphazero.network import Perceptron
from ludotheque_training.alphazero.settings import AlphaZero
from tests.own_networks import Net

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a GPU")


@pytest.mark.parametrize("kind", ["default", "local", "residual"])
def test_a_network_leaves_nothing_behind_when_it_moves_to_another_device(kind):
    """Torch refuses to mix a tensor that stayed on the CPU with those on the meta device."""
    game = ludotheque.game("chinese_checkers")
    settings = AlphaZero(trunk=[4], local=[4] if kind == "local" else [])
    if kind == "residual":
        network = make_module("residual", {"channels": 2}, game)
    else:
        network = Perceptron(game, settings, ValueMeaning.learnt(game, "gumbel"))
    logits, *_ = network.to("meta")(torch.zeros(2, game.observation_size, device="meta"))
    assert (logits.device.type, logits.shape) == ("meta", (2, game.num_actions))


class Transposed(Net):
    def __init__(self, game):
        super().__init__(game)
        self.head.weight = nn.Parameter(self.head.weight.T.contiguous().T)


def test_a_users_module_gets_contiguous_weights_as_mps_needs():
    game = ludotheque.game("dames")
    assert not Transposed(game).head.weight.is_contiguous()
    assert make_module(f"{__name__}:Transposed", {}, game).head.weight.is_contiguous()


@needs_gpu
@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["ppo", "alphazero"])
@pytest.mark.parametrize("network", [{}, {"module": "residual"}])
def test_a_run_moves_between_devices_and_its_policy_travels_on_the_cpu(
    tmp_path, algorithm, network
):
    content = {"game": "dames", "algorithm": algorithm, "network": network, "threads": 1}
    content["evaluation"] = {"against": "random", "times": 1, "games": 4, "final_games": 4}
    (path := tmp_path / "run.yaml").write_text(json.dumps(content))
    sent = []
    for count, device in enumerate(["cuda", "cpu", "cuda"], 1):
        summary = train(
            load_config(path, {"device": device, "total_steps": count * 16_384}),
            tmp_path / "run",
            resume=count > 1,
            progress=False,
            callback=lambda update: sent.append(pickle.dumps(update.policy().policy)),
        )
        assert (summary.device, summary.steps) == (device, count * 16_384)
    if network:
        assert not any(each.is_cuda for each in pickle.loads(sent[-1]).network.parameters())
