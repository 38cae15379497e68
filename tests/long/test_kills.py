"""Both learners survive a hundred kills at random moments."""

import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("algorithm", ["ppo", "alphazero"])
def test_nothing_is_lost(algorithm):
    command = [sys.executable, "-m", "tests.kills", "--kills", "100", "--algorithms", algorithm]
    assert "nothing lost" in subprocess.check_output(command, cwd=ROOT, text=True)
