"""From run folders to their comparison."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import ludotheque
from ludotheque.evaluation.standings import Standings
from ludotheque.support.errors import InputError
from ludotheque.support.files import expand_pattern
from ludotheque_training.compare.grouping import Settings, group_runs
from ludotheque_training.compare.results import Comparison, rows_of
from ludotheque_training.compare.runs import SUMMARY, FinishedRun, run_folders, stored_settings

PathName = str | os.PathLike[str]


def _folders_matching(pattern: PathName) -> list[str]:
    """Files that lie beside the runs, such as a plot of them, are passed over."""
    paths = expand_pattern(pattern)
    return list(filter(os.path.isdir, paths)) or paths


def _play(configs: Mapping[Path, Settings], trust: bool, **settings: Any) -> Standings:
    names = sorted({each["game"] for each in configs.values()})
    if len(names) > 1:
        raise InputError(f"a tournament needs runs of one game, not of {' and '.join(names)}")
    if ":" in names[0] and not trust:
        raise InputError(
            f"a tournament among these runs imports {names[0]}, which their configs name; "
            "pass --trust (trust=True in Python) if you made them or trust their maker"
        )
    return ludotheque.tournament(names[0], list(configs), trust=trust, **settings)


def compare(
    runs: PathName | Sequence[PathName],
    *,
    ignore: Sequence[str] = (),
    tournament: bool = False,
    trust: bool = False,
    **settings: Any,
) -> Comparison:
    """Group `runs` by their configs, and average each group across its seeds.

    Each of `runs` is a run's folder, a folder of them, or a pattern such as "runs/lr*". Runs that
    differ only in the config keys of `ignore` are grouped too. In a game with payoffs, the groups
    are ranked by their mean returns.

    With `tournament`, their policies also play one another; `trust` and the other `settings`, such
    as `games` and `anchor`, are those of `ludotheque.tournament`.
    """
    if settings and not tournament:
        raise InputError(f"{next(iter(settings))} is a setting of the tournament; ask for one")
    found: dict[Path, Path] = {}
    for pattern in [runs] if isinstance(runs, str | os.PathLike) else runs:
        for path in _folders_matching(pattern):
            for folder in run_folders(Path(path).expanduser()):
                found.setdefault(folder.resolve(), folder)
    read = [FinishedRun.read(it, str(it)) for it in found.values() if (it / SUMMARY).exists()]
    finished = {run.folder: run for run in read if not run.is_outdated}
    if not finished:
        raise InputError(f"there is no finished run to compare: none has a final {SUMMARY} yet")
    configs = {folder: stored_settings(folder) for folder in finished}
    groups, warnings = group_runs(configs, [ignore] if isinstance(ignore, str) else ignore)
    warnings += [
        f"{folder} is left out: it has not finished"
        for folder in found.values()
        if folder not in configs
    ]
    rows = rows_of({name: [finished[it] for it in folders] for name, folders in groups.items()})
    if all(row.ranked_by == "mean_return" for row in rows):
        rows.sort(key=lambda row: (row.against, -row.mean))
    entrants = {folder: configs[folder] for folders in groups.values() for folder in folders}
    standings = _play(entrants, trust, **settings) if tournament else None
    return Comparison(rows, warnings=warnings, standings=standings)
