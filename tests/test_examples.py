"""The examples that need no other trainer, briefly. scripts/test_examples.py runs all in full."""

import re
import runpy
import sys
from pathlib import Path

import pytest
import torch

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.mark.usefixtures("one_thread")
@pytest.mark.parametrize(("example", "steps"), [("maskable_ppo", 6000), ("own_loop", 150_000)])
def test_an_example_learns_to_beat_random_play(example, steps, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [example, str(steps)])
    runpy.run_path(str(EXAMPLES / f"{example}.py"), run_name="__main__")
    low = re.search(r"^trained .* (\S+) to ", capsys.readouterr().out, re.MULTILINE)
    assert float(low[1]) > 0.8
