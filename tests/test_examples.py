"""The examples that need no other trainer, briefly. tests/long/test_examples.py runs them all."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import ludotheque

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def run(example, argument, monkeypatch, capsys):
    """What the example prints, and the low end of its score's interval."""
    monkeypatch.setattr(sys, "argv", [example, str(argument)])
    runpy.run_path(str(EXAMPLES / f"{example}.py"), run_name="__main__")
    output = capsys.readouterr().out
    return output, float(re.search(r"^trained .* (\S+) to ", output, re.MULTILINE)[1])


@pytest.mark.slow
@pytest.mark.usefixtures("one_thread")
@pytest.mark.parametrize(
    ("example", "steps"), [("maskable_ppo", 6000), ("own_loop", 150_000), ("masked_dqn", 60_000)]
)
def test_an_example_learns_to_beat_random_play(example, steps, monkeypatch, capsys):
    assert run(example, steps, monkeypatch, capsys)[1] > 0.8


@pytest.mark.slow
def test_value_iteration_agrees_with_the_solver(monkeypatch, capsys):
    output, low = run("value_iteration", "M:M30:C13,14,15,16", monkeypatch, capsys)
    assert "solve agrees on the result and the distance of all 2,001 positions" in output
    assert low > 0.8


@pytest.mark.slow
@pytest.mark.usefixtures("one_thread")
def test_the_own_alphazero_fits_its_network_to_its_search(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    example = runpy.run_path(str(EXAMPLES / "own_alphazero.py"))
    batch = ludotheque.Batch(example["ConnectFour"](), example["GAMES"])
    batch.reset(seed=0)
    torch.manual_seed(0)
    net = example["Net"](batch.game)
    observations, masks, weights, returns = examples = example["self_play"](batch, net, 0)
    assert (weights * masks).sum(axis=1) == pytest.approx(1, abs=1e-4)

    def value_error():
        return np.mean((net.guide(observations, masks)[1].numpy() - returns) ** 2)

    before, optimiser = value_error(), torch.optim.Adam(net.parameters(), 2e-3)
    for epoch in range(10):
        example["fit"](net, optimiser, examples, np.random.default_rng(epoch))
    assert value_error() < 0.9 * before
