import gc
import logging
import os
import signal
import sys

import gymnasium
import pytest

from ludotheque.cli import main
from ludotheque.games import registry
from tests.matchsticks import Matchsticks


def pytest_configure():
    # For the workers and for other child processes. On a busy machine, the threads of NumPy's
    # BLAS and of torch spin as they wait for each other, and make a match several times slower.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    logging.getLogger("ludotheque.compiler").disabled = True  # it depends on the cache


def pytest_collection_finish():
    gc.freeze()  # the libraries and the tests stay, so no collection needs to walk through them
    gc.set_threshold(100_000)  # Numba's compiler makes objects by the million


@pytest.fixture(autouse=True, scope="session")
def _learning_curves_of_one_kind_are_drawn_once():
    """Drawing takes longer than most of the tests' runs, which differ only in their numbers."""
    trainer = sys.modules.get("ludotheque_training.run.trainer")  # importing it would load torch
    if trainer is None:
        return
    draw_curves, pictures = trainer.draw_curves, {}

    def draw_once(title, metrics, best_steps, curves):
        kind = title, frozenset().union(*metrics)
        if kind not in pictures:
            pictures[kind] = draw_curves(title, metrics, best_steps, curves)
        return pictures[kind]

    trainer.draw_curves = draw_once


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
def signals_are_heard():
    """A suite that runs in the background ignores SIGINT, and one under nohup SIGHUP.

    A child process inherits that, but gives a signal that has a handler its default again.
    """
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGHUP") if hasattr(signal, name)]
    before = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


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
