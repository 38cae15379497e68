"""The comparisons, and how they are timed."""

import multiprocessing
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ludotheque.bench import best_responses, ours, peers, searches
from ludotheque.bench.ours import Workload
from ludotheque.support.shipped import shipped_folder

SetUp = Callable[[], Workload]

# Each game as it is timed, with the nearest game of a peer.
_CHECKERS = "OpenSpiel checkers", partial(peers.open_spiel, "checkers")
_CONNECT_FOUR = "Pgx connect_four", partial(peers.pgx, "connect_four")
_AMERICAN = {"name": "dames", "rules": "american"}
_GAMES: dict[str, tuple[dict[str, Any], tuple[str, SetUp]]] = {
    "dames, american": (_AMERICAN, _CHECKERS),
    "dames, leaflet": ({"name": "dames"}, _CHECKERS),
    "chinese_checkers": (
        {"name": "chinese_checkers"},
        ("OpenSpiel chinese_checkers", partial(peers.open_spiel, "chinese_checkers")),
    ),
    "mouse_race": ({"name": "mouse_race"}, ("OpenSpiel maedn", partial(peers.open_spiel, "maedn"))),
    "cat_and_mouse": ({"name": "cat_and_mouse"}, _CONNECT_FOUR),
    "solitaire": ({"name": "solitaire"}, _CONNECT_FOUR),
}
GROUPS = ("batch", "limit", "threads", "aec", "state", "mcts", "own", "search", "exploit", "train")


@dataclass(frozen=True)
class Comparison:
    group: str
    what: str
    ours: SetUp
    against: str
    theirs: SetUp
    clock: Callable[[], float] = time.perf_counter


def comparisons() -> Iterator[Comparison]:
    for what, (game, peer) in _GAMES.items():
        yield Comparison("batch", what, partial(ours.batch, **game), *peer)
    for what, (game, _) in _GAMES.items():
        limit = "writing the outputs", partial(ours.output_only, **game)
        yield Comparison("limit", what, partial(ours.batch, **game), *limit)
    for what, (game, _) in _GAMES.items():
        large = partial(ours.batch, num_envs=8192, **game)
        yield Comparison("threads", what, partial(large, threads=2), "one thread", large)
    for what, (game, _) in list(_GAMES.items())[:-1]:  # Solitaire is no AEC environment
        peer = "PettingZoo connect_four", partial(peers.petting_zoo, "classic/connect_four-v3")
        yield Comparison("aec", what, partial(ours.aec, **game), *peer)
    yield Comparison("state", "dames, american", partial(ours.state, **_AMERICAN), *_CHECKERS)
    bot = "OpenSpiel MCTSBot", partial(peers.open_spiel_mcts, "checkers")
    yield Comparison("mcts", "dames, american", partial(ours.mcts, **_AMERICAN), *bot)
    own = "connect_four:ConnectFour"
    sys.path.append(str(shipped_folder("examples")))  # a spawned process inherits it
    yield Comparison("own", "connect_four", partial(ours.batch, own), *_CONNECT_FOUR)
    # By CPU time, since JAX spreads a search over every core.
    tree = "mctx on Pgx", partial(searches.mctx, "connect_four"), time.process_time
    yield Comparison("search", "Gumbel, compiled", partial(searches.compiled, own), *tree)
    yield Comparison("search", "Gumbel, NumPy network", partial(searches.batched, own), *tree)
    plain = "with no network", partial(searches.alphabeta, None), time.process_time
    for what, master in (("alpha-beta", "czech"), ("alpha-beta, wider network", "american")):
        yield Comparison("search", what, partial(searches.alphabeta, master), *plain)
    leduc = partial(best_responses.ours, "leduc_poker:LeducPoker")
    theirs = "OpenSpiel's C++", best_responses.open_spiel, time.process_time
    yield Comparison("exploit", "leduc_poker", leduc, *theirs)
    dummy = "DummyVecEnv", partial(ours.training, False)
    yield Comparison("train", "quickstart", partial(ours.training, True), *dummy)


def _rate(workload: Workload, seconds: float, clock: Callable[[], float]) -> float:
    steps, began = 0, clock()
    while (elapsed := clock() - began) < seconds or not steps:
        steps += workload.run()
    return steps / elapsed


def _own_peak_megabytes(set_up: SetUp) -> float | None:
    set_up().run()
    status = Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+) kB", status.read_text()) if status.exists() else None
    return int(peak[1]) / 1024 if peak else None


def _peak_megabytes(set_up: SetUp) -> float | None:
    """In a process of its own, libraries included. Only Linux tells."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_own_peak_megabytes, set_up).result()


def measure(comparison: Comparison, rounds: int, seconds: float, memory: bool) -> dict[str, Any]:
    """Time both sides in turn, in this process. A side whose library is missing is left out."""
    row: dict[str, Any] = {
        "group": comparison.group,
        "what": comparison.what,
        "against": comparison.against,
    }
    set_ups = {"ours": comparison.ours, "theirs": comparison.theirs}
    workloads = {}
    for side, set_up in set_ups.items():
        try:
            workloads[side] = set_up()
        except ModuleNotFoundError as error:
            row["skipped"] = f"{error.name} is not installed"
    for workload in workloads.values():
        workload.run()
        # This warms up, and spreads the games over all their stages.
        _rate(workload, seconds, comparison.clock)
    rates: dict[str, list[float]] = {side: [] for side in workloads}
    for _ in range(rounds):
        for side, workload in workloads.items():
            rates[side].append(_rate(workload, seconds, comparison.clock))
    for side, workload in workloads.items():
        median = statistics.median(rates[side])
        row[side] = {
            "steps_per_second": median,
            "slowest": min(rates[side]),
            "fastest": max(rates[side]),
            "moves_per_second": median * workload.moves_per_step,
            "peak_megabytes": _peak_megabytes(set_ups[side]) if memory else None,
        }
    if "skipped" not in row:
        row["ratio"] = row["ours"]["steps_per_second"] / row["theirs"]["steps_per_second"]
    return row
