"""What training must do for a GPU. These tests have none, so they watch torch on the CPU."""

import pickle

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

import ludotheque
from ludotheque.networks.base import ValueMeaning
from ludotheque.networks.module import make_module
from ludotheque_training import load_config
from ludotheque_training.alphazero.network import Perceptron
from ludotheque_training.run.alphazero_settings import AlphaZero
from ludotheque_training.run.modules import build_module, export_module
from tests.own_networks import Net


class OnPretendedGpu(Net):
    """It remembers where it was last moved to."""

    place = "cpu"

    def cpu(self):
        self.place = "cpu"
        return self


def test_a_policy_travels_to_a_worker_on_the_cpu_and_stays_where_it_was():
    network = {"module": f"{__name__}:OnPretendedGpu"}
    changes = {"network": network, "alphazero": {}}
    config, game = load_config("quickstart_alphazero", changes), ludotheque.game("dames")
    policy = export_module(build_module(config, game), config, game)
    policy.network.place = "cuda"
    sent = pickle.loads(pickle.dumps(policy.outputs))  # this is what a search holds
    assert (sent.__self__.network.place, policy.network.place) == ("cpu", "cuda")


class Transposed(Net):
    def __init__(self, game):
        super().__init__(game)
        self.head.weight = nn.Parameter(self.head.weight.T.contiguous().T)


def test_linear_layers_get_contiguous_weights_as_mps_needs():
    game, found = ludotheque.game("dames"), []

    class Watching(TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), keywords=None):
            if function is nn.functional.linear:
                found.append(arguments[1].is_contiguous())
            return function(*arguments, **(keywords or {}))

    networks = (
        Perceptron(game, AlphaZero(), ValueMeaning.learnt(game, "gumbel")),
        make_module(f"{__name__}:Transposed", {}, game),
    )
    with Watching():
        for network in networks:
            network(torch.zeros(2, game.observation_size))
    assert found == [True] * 7
