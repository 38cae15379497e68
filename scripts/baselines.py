"""Ships finished runs as baselines, and rebuilds the table of their results in docs/training.md.

Train a config first (`ludotheque train NAME`), then pass its run folder as NAME=FOLDER. With no
argument, only the table is rebuilt.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from docs_tables import markdown, replace_table, with_interval

from ludotheque.agents.shipped import BASELINES_FOLDER
from ludotheque.networks.policy import Policy

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.baseline_targets import TARGETS, measure, median_turns_to_win


def shipped_runs(folder: Path) -> dict[str, Any]:
    path = folder / "runs.json"
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


def ship(pairs: list[str], folder: Path) -> None:
    """Put the policy of each NAME=RUN into `folder`, and note what it cost."""
    for pair in pairs:
        name, _, run = pair.partition("=")
        folder.mkdir(exist_ok=True)
        Policy.load(Path(run)).save(folder / f"{name}.safetensors", np.float16)
        summary = json.loads(Path(run, "summary.json").read_text("utf-8"))
        cost = {"steps": summary["steps"], "minutes": round(summary["seconds"] / 60, 1)}
        cost["cpu_minutes"] = round(summary["cpu_seconds"] / 60, 1)
        text = json.dumps(shipped_runs(folder) | {name: cost}, indent=2, sort_keys=True)
        (folder / "runs.json").write_text(text + "\n", "utf-8")


def main() -> None:
    ship(sys.argv[1:], BASELINES_FOLDER)
    rows = []
    for name, run in shipped_runs(BASELINES_FOLDER).items():
        heading = [f"`{name}`", f"{run['steps'] / 1e6:.0f}M", run["minutes"]]
        for target in TARGETS[name]:
            report = measure(name, target, target.games)
            result = report.agents[0]
            score = with_interval(result.score, result.interval)
            rows.append([*heading, target.what, f"{report.games:,}", score])
            heading = ["", "", ""]
        for opening in (0, 4) if name == "chinese_checkers" else ():
            what = f"median turns to win, with {opening} random opening moves"
            turns = f"{median_turns_to_win(2000, opening_moves=opening):g}"
            rows.append([*heading, what, "2,000", turns])
    header = ["config", "steps", "minutes", "test", "games", "score (95% interval)"]
    replace_table("training.md", "baselines", markdown(header, rows))


if __name__ == "__main__":
    main()
