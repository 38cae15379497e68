"""A sweep's results: the comparison of its runs, and its failures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ludotheque.support.text import printable
from ludotheque_training.compare.results import Comparison, rows_of
from ludotheque_training.compare.runs import FinishedRun
from ludotheque_training.sweep.plan import Run


@dataclass(frozen=True)
class Results(Comparison):
    """`failures` says why each run failed that did."""

    failures: dict[str, str]

    @classmethod
    def read(cls, folder: Path, runs: Sequence[Run], failures: dict[str, str]) -> "Results":
        """The `runs` in a sweep's `folder`, but for its `failures`, grouped as its grid says."""
        groups = defaultdict(list)
        for run in runs:
            if run.name not in failures:
                finished = FinishedRun.read(folder / run.name, run.name)
                groups[run.setting or run.config.game].append(finished)
        return cls(rows_of(groups), failures)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints, and `sweep.json` holds."""
        return {"results": super().to_dict()["results"], "failures": self.failures}

    def __str__(self) -> str:
        failed = [printable(f"{name} failed: {why}") for name, why in self.failures.items()]
        return "\n".join([super().__str__(), *failed])
