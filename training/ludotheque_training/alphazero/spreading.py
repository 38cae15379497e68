"""Where self-play runs: on this machine's threads, or on a Ray cluster."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Protocol

from ludotheque.support.errors import import_extra
from ludotheque.support.threads import Threads
from ludotheque_training.alphazero.games import Games
from ludotheque_training.alphazero.selfplay import Played, Round


class Spread(Protocol):
    """Plays a round in shares, and gives them back in the order of the games."""

    def __call__(self, work: Round, games: Games) -> Sequence[Played]: ...


def _shares(games: Games, count: int) -> list[Games]:
    total = len(games.states)
    marks = sorted({total * part // count for part in range(count + 1)})
    return [Games._make(column[first:last] for column in games) for first, last in pairwise(marks)]


@contextmanager
def on_threads(threads: int) -> Iterator[Spread]:
    """A share for each of so many `threads`. The searches let go of the GIL."""
    with Threads(threads) as pool:
        yield lambda work, games: list(pool.map(work.play, _shares(games, threads)))


@contextmanager
def on_cluster(address: str) -> Iterator[Spread]:
    """A share for each core of the cluster at `address`. A lost share is played again elsewhere."""
    cluster = import_extra("ludotheque_training.cluster", "ray")

    def spread(work: Round, games: Games) -> list[Played]:
        cores = int(cluster.ray.cluster_resources().get("CPU", 1))
        jobs = [cluster.Job("self-play", work.play, share) for share in _shares(games, cores)]
        played: list[Played] = cluster.values_of(jobs)
        return played

    with cluster.connected(address, None):
        yield spread
