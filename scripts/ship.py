"""Ships finished runs as baselines or masters: python -m scripts.ship NAME=RUN_FOLDER...

NAME is that of the config, such as `dames` or `master_dames`. Rebuild the results afterwards.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from ludotheque.agents.policy import BASELINES_FOLDER, MASTERS_FOLDER
from ludotheque.networks.policy import Policy


def shipped_runs(folder: Path) -> dict[str, Any]:
    path = folder / "runs.json"
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


def ship(config: str, run: Path) -> None:
    """Put a run's policy into the package, and note what it cost."""
    folder = MASTERS_FOLDER if config.startswith("master_") else BASELINES_FOLDER
    name = config.removeprefix("master_")
    Policy.load(run).save(folder / f"{name}.safetensors", np.float16)
    summary = json.loads((run / "summary.json").read_text("utf-8"))
    cost = {"steps": summary["steps"], "minutes": round(summary["seconds"] / 60, 1)}
    cost["cpu_minutes"] = round(summary["cpu_seconds"] / 60, 1)
    text = json.dumps(shipped_runs(folder) | {name: cost}, indent=2, sort_keys=True)
    (folder / "runs.json").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    for pair in sys.argv[1:]:
        config, _, run = pair.partition("=")
        ship(config, Path(run))
