"""The comparisons, how they are timed, and their table and chart."""

import io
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

from ludotheque.bench import peers
from ludotheque.bench import workloads as ours
from ludotheque.bench.workloads import Workload
from ludotheque.support.errors import MissingExtraError, import_extra
from ludotheque.support.files import shipped_folder
from ludotheque.support.text import format_table

SetUp = Callable[[], Workload]
Row = dict[str, Any]
HEADER = ["group", "what", "against", "ours", "theirs", "ratio", "whole moves", "peak MB"]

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
GROUPS = (
    "batch",
    "limit",
    "threads",
    "aec",
    "state",
    "mcts",
    "own",
    "hosted",
    "search",
    "exploit",
    "cfr",
    "clock",
    "league",
    "train",
)
_UNCHARTED = ("limit", "threads", "hosted", "cfr", "clock", "league")


@dataclass(frozen=True)
class Benchmark:
    """Two workloads that do the same job, and the clock that times them."""

    group: str
    what: str
    ours: SetUp
    against: str
    theirs: SetUp
    clock: Callable[[], float] = time.perf_counter


def comparisons() -> Iterator[Benchmark]:
    for what, (game, peer) in _GAMES.items():
        yield Benchmark("batch", what, partial(ours.batch, **game), *peer)
    for what, (game, _) in _GAMES.items():
        limit = "writing the outputs", partial(ours.output_only, **game)
        yield Benchmark("limit", what, partial(ours.batch, **game), *limit)
    for what, (game, _) in _GAMES.items():
        large = partial(ours.batch, num_envs=8192, **game)
        yield Benchmark("threads", what, partial(large, threads=2), "one thread", large)
    for what, (game, _) in list(_GAMES.items())[:-1]:  # Solitaire is no AEC environment
        peer = "PettingZoo connect_four", partial(peers.petting_zoo, "classic/connect_four-v3")
        yield Benchmark("aec", what, partial(ours.aec, **game), *peer)
    yield Benchmark("state", "dames, american", partial(ours.state, **_AMERICAN), *_CHECKERS)
    bot = "OpenSpiel MCTSBot", partial(peers.open_spiel_mcts, "checkers")
    yield Benchmark("mcts", "dames, american", partial(ours.mcts, **_AMERICAN), *bot)
    own = "connect_four:ConnectFour"
    sys.path.append(str(shipped_folder("examples")))  # a spawned process inherits it
    yield Benchmark("own", "connect_four", partial(ours.batch, own), *_CONNECT_FOUR)
    for name in ("connect_four", "othello"):
        hosted, bare = partial(ours.batch, f"openspiel:{name}"), partial(peers.open_spiel, name)
        yield Benchmark(
            "hosted", f"openspiel:{name}", hosted, "a bare loop", bare, time.process_time
        )
    # By CPU time, since JAX spreads a search over every core.
    tree = "mctx on Pgx", partial(peers.mctx, "connect_four"), time.process_time
    yield Benchmark("search", "Gumbel, compiled", partial(ours.gumbel, own), *tree)
    yield Benchmark("search", "Gumbel, NumPy network", partial(ours.gumbel_in_numpy, own), *tree)
    plain = "with no network", partial(ours.alphabeta, None), time.process_time
    for what, master in (("alpha-beta", "czech"), ("alpha-beta, wider network", "american")):
        yield Benchmark("search", what, partial(ours.alphabeta, master), *plain)
    poker = "leduc_poker:LeducPoker"
    theirs = "OpenSpiel's C++", peers.open_spiel_best_responses, time.process_time
    yield Benchmark("exploit", "leduc_poker", partial(ours.best_responses, poker), *theirs)
    solver = "OpenSpiel's C++ CFR+", peers.open_spiel_equilibrium, time.process_time
    yield Benchmark("cfr", "leduc_poker", partial(ours.equilibrium, poker), *solver)
    untimed = "with no clock", partial(ours.match, None)
    yield Benchmark("clock", "dames", partial(ours.match, 100), *untimed)
    smaller = "15 entries", partial(ours.league, 15)
    yield Benchmark("league", "30 entries", partial(ours.league, 30), *smaller)
    dummy = "DummyVecEnv", partial(ours.training, False)
    yield Benchmark("train", "quickstart", partial(ours.training, True), *dummy)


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


def measure(comparison: Benchmark, rounds: int, seconds: float, memory: bool) -> dict[str, Any]:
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
        except (ModuleNotFoundError, MissingExtraError) as error:
            row["skipped"] = (
                f"{error.name or getattr(error.__cause__, 'name', '')} is not installed"
            )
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


def _short(rate: float) -> str:
    if rate < 999.5:
        return f"{rate:.3g}"
    return f"{rate / 1e6:.3g}M" if rate >= 999_500 else f"{rate / 1e3:.3g}k"


def _rate_text(side: Row | None) -> str:
    if not side:
        return "skipped"
    spread = (side["fastest"] - side["slowest"]) / 2 / side["steps_per_second"]
    return f"{_short(side['steps_per_second'])} ±{spread:.0%}"


def _ratio(ratio: float) -> str:
    return f"{ratio:.0f}×" if ratio >= 10 else f"{ratio:.2f}×"


def cells(row: Row) -> list[str]:
    sides = [row[side] for side in ("ours", "theirs") if side in row]
    has_long_moves = any(side["moves_per_second"] != side["steps_per_second"] for side in sides)
    compares_moves = has_long_moves and row["group"] != "limit"
    return [
        row["group"],
        row["what"],
        row["against"],
        _rate_text(row.get("ours")),
        _rate_text(row.get("theirs")),
        _ratio(row["ratio"]) if "ratio" in row else "",
        " / ".join(_short(side["moves_per_second"]) for side in sides if compares_moves),
        " / ".join(f"{side['peak_megabytes']:.0f}" for side in sides if side["peak_megabytes"]),
    ]


def table(rows: list[Row]) -> str:
    notes = dict.fromkeys(
        f"Skipped {row['against']}: {row['skipped']}; it comes with the bench or the train extra."
        for row in rows
        if "skipped" in row
    )
    legend = "Steps a second (positions, moves, games or solutions, by group): median ± half range."
    return "\n".join([format_table(HEADER, map(cells, rows), left=3), "", legend, *notes])


def chart(rows: list[Row]) -> bytes:
    """The rates as a bar chart, in PNG format."""
    shown = [row for row in rows if "ratio" in row and row["group"] not in _UNCHARTED]
    shown = shown or [row for row in rows if "ours" in row]
    figure = import_extra("matplotlib.figure", "bench").Figure(
        figsize=(9, 1.2 + 0.42 * len(shown)), layout="constrained"
    )
    axes = figure.subplots()
    places = range(len(shown))
    for side, offset, colour in (("ours", -0.2, "#0072b2"), ("theirs", 0.2, "#b8b8b8")):
        rates = [row.get(side, {}).get("steps_per_second", 0) for row in shown]
        bars = axes.barh([place + offset for place in places], rates, 0.4, color=colour)
        labels = [
            f"{_short(rate)}  {row['against']}"
            if side == "theirs"
            else f"{_short(rate)}  {_ratio(row['ratio']) if 'ratio' in row else ''}"
            for rate, row in zip(rates, shown, strict=True)
        ]
        axes.bar_label(bars, labels, padding=3, fontsize=8)
    axes.set_yticks(places, [f"{row['group']}: {row['what']}" for row in shown])
    axes.set(xscale="log", xlabel="steps a second", title="Ludothèque (blue) and its peers (grey)")
    axes.set_xlim(right=axes.get_xlim()[1] * 6)
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
