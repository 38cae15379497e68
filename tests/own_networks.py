"""Torch modules as users write them, some with mistakes."""

import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn


class Net(nn.Module):
    """With layers that behave differently in training, and a buffer of whole numbers."""

    def __init__(self, game, width=32):
        super().__init__()
        self.game = game
        self.body = nn.Sequential(
            nn.Linear(game.observation_size, width),
            nn.BatchNorm1d(width),
            nn.ELU(),
            nn.Dropout(0.02),
        )
        self.head = nn.Linear(width, game.num_actions + 1)

    def forward(self, observations):
        outputs = self.head(self.body(observations))
        return outputs[:, 1:], outputs[:, 0]


class NoValues(Net):
    def forward(self, observations):
        return super().forward(observations)[0]


class WrongInput(Net):
    def forward(self, observations):
        return super().forward(observations[:, 1:])


class InfiniteBuffer(Net):
    def __init__(self, game):
        super().__init__(game)
        self.register_buffer("mask", torch.tensor(-torch.inf))


class Normalised(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 16)
        self.layers = nn.Sequential(nn.Flatten(), nn.LazyLinear(16), nn.LayerNorm(16))
        self.layers(torch.zeros(1, *space.shape))

    def forward(self, observations):
        return self.layers(observations)
