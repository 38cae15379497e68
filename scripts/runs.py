"""Rebuilds the two tables of docs/training.md that describe runs.

python scripts/runs.py snapshots RUN_FOLDER
python scripts/runs.py seeds RUN_FOLDER...
"""

import json
import sys
from pathlib import Path

from docs_tables import markdown, replace_table, with_interval

import ludotheque
from ludotheque_training.run.config import game_of, load_config


def snapshots(folder: Path) -> str:
    paths = sorted((folder / "snapshots").iterdir())
    chosen = [paths[round(quarter * (len(paths) - 1) / 4)] for quarter in range(5)]
    standings = ludotheque.tournament(game_of(load_config(folder)), chosen, games=400)
    rows = [
        [f"{int(Path(agent.name).stem) / 1e6:.0f}M", with_interval(agent.rating, agent.interval, 0)]
        for agent in sorted(standings.agents, key=lambda agent: agent.name)
    ]
    return markdown(["steps", "rating (95% interval)"], rows)


def seeds(*folders: Path) -> str:
    rows = []
    for folder in folders:
        summary = json.loads((folder / "summary.json").read_text("utf-8"))
        scores = [
            with_interval(each["score"], each["interval"]) for each in summary["results"].values()
        ]
        exact = ["yes" if value else "no" for value in summary["exact"].values()]
        rows.append([load_config(folder).seed, *scores, *exact])
    return markdown(
        ["seed", *(f"`{label}`" for label in summary["results"]), *summary["exact"]], rows
    )


if __name__ == "__main__":
    table = {"snapshots": snapshots, "seeds": seeds}[sys.argv[1]]
    replace_table("training.md", sys.argv[1], table(*map(Path, sys.argv[2:])))
