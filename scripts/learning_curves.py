"""Draws strength against training time for both learners, on the leaflet's Dames.

    python scripts/learning_curves.py PPO_RUN ALPHAZERO_RUN...

PPO's points are the snapshots of one run of `dames`. AlphaZero's are whole runs of several lengths.
"""

import csv
import json
import os
import sys
from pathlib import Path

import numpy as np
from docs_tables import DOCS
from matplotlib.figure import Figure

import ludotheque

OPPONENT, GAMES, SEARCH = "alphabeta:4", 200, "@200"  # neither learner meets it
SNAPSHOTS = (1, 2, 4, 8, 16, 24)


def snapshots(run: Path) -> list[tuple[float, Path]]:
    """Some of a run's snapshots, each after the CPU seconds that it took."""
    with (run / "metrics.csv").open() as file:
        rows = [(float(row["steps"]), float(row["cpu_seconds"])) for row in csv.DictReader(file)]
    paths = sorted((run / "snapshots").iterdir())
    steps, seconds = np.transpose(rows)
    return [(np.interp(int(paths[n].stem), steps, seconds), paths[n]) for n in SNAPSHOTS]


def finished(run: Path) -> tuple[float, Path]:
    return json.loads((run / "summary.json").read_text("utf-8"))["cpu_seconds"], run


def main(ppo: Path, *alphazero: Path) -> None:
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    learners = {"AlphaZero": sorted(map(finished, alphazero)), "PPO": snapshots(ppo)}
    for index, (learner, points) in enumerate(learners.items()):
        minutes = [seconds / 60 for seconds, _ in points]
        for search, style in ((SEARCH, "o-"), ("", "o--")):
            results = [
                ludotheque.evaluate(
                    "dames", [f"{path}{search}", OPPONENT], GAMES, threads=os.cpu_count() or 1
                ).agents[0]
                for _, path in points
            ]
            scores, label = [each.score for each in results], f"{learner} {search or 'alone'}"
            axes.plot(minutes, scores, style, color=f"C{index}", label=label, markersize=4)
            low, high = np.transpose([each.interval for each in results])
            axes.fill_between(minutes, low, high, color=f"C{index}", alpha=0.15, linewidth=0)
            print(label, *(f"{at:.1f}: {y:.3f}" for at, y in zip(minutes, scores, strict=True)))
    axes.set(xscale="log", ylim=(0, 1), xlabel="CPU minutes of training")
    axes.set(ylabel=f"score against {OPPONENT}", title="Dames, with the leaflet's rules")
    ticks = [0.25, 0.5, 1, 2, 5, 10, 20, 50]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(DOCS / "images/learning.png", dpi=110)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
