"""A residual convolutional network for any game with planes. It needs torch."""

from typing import Any

import torch
from torch import Tensor, nn

from ludotheque.core.game import Game
from ludotheque.networks.base import InputRange
from ludotheque.support.options import flag, whole_number

MAX_CHANNELS, MAX_BLOCKS = 256, 40
_SUMMARY_CHANNELS, _SUMMARY_WIDTH = 8, 64


class _Block(nn.Module):
    """A residual block that begins as the identity, so that it needs no batch normalisation.

    With that, PPO would learn from other probabilities than those it played with.
    """

    def __init__(self, channels: int, kernel: tuple[int, int]) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, channels, kernel, padding="same")
        self.second = nn.Conv2d(channels, channels, kernel, padding="same", bias=False)
        nn.init.kaiming_normal_(self.first.weight, nonlinearity="relu")
        nn.init.zeros_(self.second.weight)

    def forward(self, board: Tensor) -> Tensor:
        return torch.relu_(self.second(self.first(board).relu_()) + board)


class _Scaling(nn.Module):
    """Brings real observations to between -1 and 1. Its buffers are stored with the weights."""

    offsets: Tensor
    factors: Tensor

    def __init__(self, inputs: InputRange) -> None:
        super().__init__()
        self.register_buffer("offsets", torch.tensor(inputs.offsets))
        self.register_buffer("factors", torch.tensor(inputs.factors))

    def forward(self, observations: Tensor) -> Tensor:
        return (observations - self.offsets) * self.factors


class Residual(nn.Module):
    """So many residual `blocks` of so many `channels`, over the planes of `game`.

    An action is scored where it lies on the board. A summary of the whole board gives the value,
    and adds to every score, which is all that an action off the board gets.

    With `pooling`, the summary also takes each channel's mean and maximum over the board, so that a
    pattern counts wherever it lies. If there is an action for each column and none lies on the
    board, each then gets the sum of its column's scores.
    """

    scored_at: Tensor
    is_on_board: Tensor

    def __init__(
        self, game: Game[Any], channels: int = 32, blocks: int = 2, pooling: bool = False
    ) -> None:
        super().__init__()
        channels = whole_number("channels", channels, 1, MAX_CHANNELS)
        blocks = whole_number("blocks", blocks, 0, MAX_BLOCKS)
        pooling = flag(False, "").check("pooling", pooling)
        planes, height, width = game.plane_shape
        kernel = (3 if height > 1 else 1, 3 if width > 1 else 1)
        self._planes = game.planes
        is_real = game.rules.real_observations
        self.scaling = _Scaling(InputRange.of(game)) if is_real else nn.Identity()
        self.stem = nn.Conv2d(planes, channels, kernel, padding="same")
        self.blocks = nn.Sequential(*(_Block(channels, kernel) for _ in range(blocks)))

        kind, row, column = torch.tensor(game.action_places).T
        kinds = max(int(kind.max()) + 1, 1)
        scored_at = ((row * width + column) * kinds + kind).clamp(min=0)
        self.register_buffer("scored_at", scored_at, persistent=False)
        self.register_buffer("is_on_board", kind >= 0, persistent=False)
        self.local_scores = nn.Linear(channels, kinds, bias=False)
        self.summary = nn.Sequential(
            nn.Linear(channels, _SUMMARY_CHANNELS),
            nn.LeakyReLU(),
            nn.Flatten(),
            nn.Linear(_SUMMARY_CHANNELS * height * width, _SUMMARY_WIDTH),
            nn.LeakyReLU(),
        )
        self.global_scores = nn.Linear(_SUMMARY_WIDTH, game.num_actions)
        self.value = nn.Linear(_SUMMARY_WIDTH, 1)
        self.pooled = nn.Linear(2 * channels, _SUMMARY_WIDTH) if pooling else None
        self._by_column = pooling and game.num_actions == width and not self.is_on_board.any()
        nn.init.kaiming_normal_(self.stem.weight, nonlinearity="relu")
        for head in (self.local_scores, self.global_scores, self.value):
            for parameter in head.parameters():
                nn.init.zeros_(parameter)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Logits `(n, actions)` and values `(n,)` for a batch of flat `observations`."""
        planes = self._planes(self.scaling(observations)).contiguous(
            memory_format=torch.channels_last
        )
        cells = self.blocks(self.stem(planes).relu_()).permute(0, 2, 3, 1)
        summary, scores = self.summary(cells), self.local_scores(cells)
        if self.pooled:
            pools = torch.cat([cells.mean(dim=(1, 2)), cells.flatten(1, 2).max(dim=1).values], 1)
            summary = summary + nn.functional.leaky_relu(self.pooled(pools))
        if self._by_column:
            local = scores[..., 0].sum(dim=1)
        else:
            local = scores.flatten(1).index_select(1, self.scored_at) * self.is_on_board
        return local + self.global_scores(summary), self.value(summary)[:, 0]
