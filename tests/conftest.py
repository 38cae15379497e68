import gymnasium
import pytest

from ludotheque.cli import main
from ludotheque.games import registry
from tests.matchsticks import Matchsticks


@pytest.fixture(autouse=True)
def _only_our_games_stay_registered():
    tables = registry.GAMES, registry._versions, gymnasium.registry
    before = [set(table) for table in tables]
    yield
    for table, keys in zip(tables, before, strict=True):
        for key in set(table) - keys:
            if table is not gymnasium.registry or key.startswith("ludotheque/"):
                del table[key]


@pytest.fixture
def matchsticks():
    return registry.register(Matchsticks)()


@pytest.fixture
def command(capsys):
    """Runs the command line, and gives its status, output and error output."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
