"""Ships finished runs as baselines, and rebuilds the table of their results in docs/training.md.

Train a config first (`ludotheque train NAME`), then pass its run folder as NAME=FOLDER. With no
argument, only the table is rebuilt.
"""

import json
import sys
from pathlib import Path

import numpy as np
from docs_tables import markdown, replace_table, with_interval

from ludotheque.agents.baselines import FOLDER
from ludotheque.networks.policy import Policy

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.baseline_targets import TARGETS, measure, median_turns_to_win

RUNS = FOLDER / "runs.json"


def ship(name: str, folder: Path) -> None:
    FOLDER.mkdir(exist_ok=True)
    Policy.load(folder).save(FOLDER / f"{name}.safetensors", np.float16)
    summary = json.loads((folder / "summary.json").read_text("utf-8"))
    runs = json.loads(RUNS.read_text("utf-8")) if RUNS.exists() else {}
    runs[name] = {"steps": summary["steps"], "minutes": round(summary["seconds"] / 60, 1)}
    RUNS.write_text(json.dumps(runs, indent=2, sort_keys=True) + "\n", "utf-8")


def main() -> None:
    for pair in sys.argv[1:]:
        name, _, folder = pair.partition("=")
        ship(name, Path(folder))
    rows = []
    for name, run in json.loads(RUNS.read_text("utf-8")).items():
        heading = [f"`{name}`", f"{run['steps'] / 1e6:.0f}M", run["minutes"]]
        for target in TARGETS[name]:
            report = measure(name, target, target.games)
            result = report.agents[0]
            goal = "" if target.score is None else round(target.score, 3)
            score = with_interval(result.score, result.interval)
            rows.append([*heading, target.what, f"{report.games:,}", score, goal])
            heading = ["", "", ""]
        for opening in (0, 4) if name == "chinese_checkers" else ():
            what = f"median turns to win, with {opening} random opening moves"
            turns = f"{median_turns_to_win(2000, opening_moves=opening):g}"
            rows.append([*heading, what, "2,000", turns, "at most 38"])
    header = ["config", "steps", "minutes", "test", "games", "score (95% interval)", "target"]
    replace_table("training.md", "baselines", markdown(header, rows))


if __name__ == "__main__":
    main()
