"""AlphaZero in one page: a small residual network learns Connect Four from `ludotheque.search`.

Run it from this folder, with the `train` extra: python own_alphazero.py [ROUNDS]
"""

import sys

import numpy as np
import torch
from connect_four import ConnectFour
from torch import nn

import ludotheque

GAMES, MOVES_A_ROUND, SIMULATIONS, BATCH, CHANNELS = 128, 16, 16, 128, 24
TD_LAMBDA = 0.7


class Net(nn.Module):
    def __init__(self, game):
        super().__init__()
        self.game = game
        planes, height, width = game.plane_shape
        self.stem = nn.Conv2d(planes, CHANNELS, 3, padding=1)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1),
                nn.ReLU(),
                nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1),
            )
            for _ in range(2)
        )
        self.heads = nn.Linear(CHANNELS * height * width, game.num_actions + 1)

    def forward(self, observations):
        boards = torch.from_numpy(self.game.planes(observations, "float32"))
        hidden = self.stem(boards.contiguous(memory_format=torch.channels_last)).relu()
        for block in self.blocks:
            hidden = (hidden + block(hidden)).relu()
        outputs = self.heads(hidden.flatten(1))
        return outputs[:, :-1], outputs[:, -1].tanh()

    @torch.no_grad()
    def guide(self, observations, masks):
        """What `ludotheque.search` calls, once for each simulation, on all the games."""
        return self(observations)


def self_play(batch, net, seed):
    """Observations, masks, the search's weights, and λ-returns over its values."""
    step, steps = batch.observe(), []
    for move in range(MOVES_A_ROUND):
        found = ludotheque.search(batch, net.guide, SIMULATIONS, seed + move * GAMES)
        after = batch.step(found.actions)
        steps.append((step, found, after))
        step = after
    examples, following = [], -found.values
    for step, found, after in reversed(steps):
        reward = after.rewards[np.arange(GAMES), step.player]
        # The players alternate, so the next mover's return is this one's loss.
        outcome = np.where(after.terminated, reward, -following)
        following = (1 - TD_LAMBDA) * found.values + TD_LAMBDA * outcome
        examples.append((step.observation, step.action_mask, found.weights, following))
    return [np.concatenate(column) for column in zip(*examples, strict=True)]


def fit(net, optimiser, examples, rng):
    for rows in rng.permutation(len(examples[0])).reshape(-1, BATCH):
        mirrors = rng.integers(2, size=BATCH)
        observations, *others = net.game.apply_symmetry(mirrors, *(each[rows] for each in examples))
        masks, weights, returns = map(torch.from_numpy, others)
        logits, values = net(observations)
        loss = nn.functional.cross_entropy(logits.masked_fill(~masks, -1e4), weights)
        loss += nn.functional.mse_loss(values, returns)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


def main(rounds=30):
    ludotheque.register(ConnectFour)
    batch, rng = ludotheque.batch(ConnectFour.name, GAMES), np.random.default_rng(0)
    batch.reset(seed=0)
    torch.manual_seed(0)
    net, latest = Net(batch.game), []
    optimiser = torch.optim.Adam(net.parameters(), 2e-3)
    for number in range(rounds):
        latest = [*latest[-2:], self_play(batch, net, number * GAMES * MOVES_A_ROUND)]
        fit(net, optimiser, [np.concatenate(column) for column in zip(*latest, strict=True)], rng)

    class Searcher(ludotheque.Agent):
        def act_batch(self, states):
            return ludotheque.search(states, net.guide, 32, gumbel_scale=0).actions

    report = ludotheque.evaluate(batch.game, [Searcher(batch.game), "mcts:100"], games=200)
    print(report)
    return report


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
