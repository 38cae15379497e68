import pytest

from ludotheque.cli import main
from ludotheque.games import GAMES
from tests.matchsticks import Matchsticks


@pytest.fixture
def matchsticks(monkeypatch):
    monkeypatch.setitem(GAMES, Matchsticks.name, Matchsticks)
    return Matchsticks()


@pytest.fixture
def command(capsys):
    """Runs the command line, and gives its status, output and error output."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
