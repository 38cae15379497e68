"""Rebuilds the figures on solved tables in docs/solving.md.

`costs` deletes tables from the cache and times `ludotheque solve` as it builds each again, which
needs a quiet machine. `results` counts what is in them, and builds any that is missing. Both take
five pieces only for the presets named after them: `costs leaflet american`.
"""

import json
import os
import subprocess
import sys
import time

from docs_tables import markdown, replace_table

from ludotheque.solving.table_files import size_text, table_path

PRESETS = {"leaflet": "leaflet-huffing", "american": "american", "czech": "czech"}
WIN_RULES = ("all", "filled")


def solve(arguments: str) -> tuple[dict, float, float]:
    """What the command prints, its seconds, and its peak memory in bytes."""
    command = [sys.executable, "-m", "ludotheque", "solve", *arguments.split(), "--json"]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"ludotheque solve {arguments} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return json.loads(output), time.perf_counter() - began, peak


def dames(preset: str, pieces: int) -> str:
    return f"dames --pieces {pieces} --option rules={preset}"


def star(win_rule: str) -> str:
    return f"chinese_checkers --option pegs=3 win_rule={win_rule}"


def costs(with_five: list[str]) -> None:
    builds = [(dames(each, 4), f"dames-{name}-[34]") for each, name in PRESETS.items()]
    builds += [(dames(each, 5), f"dames-{PRESETS[each]}-5") for each in with_five]
    builds += [(star(rule), f"chinese_checkers-3-{rule}") for rule in WIN_RULES]
    rows = []
    for arguments, files in builds:
        for path in table_path("").parent.glob(f"{files}-*.table"):
            path.unlink()
        content, seconds, peak = solve(f"{arguments} --threads 2")
        size = size_text(os.path.getsize(content["path"]))
        rows.append([f"`{arguments}`", f"{seconds:.0f} s", size_text(peak), size])
    header = ["`ludotheque solve`", "time", "peak memory", "file"]
    replace_table("solving.md", "costs", markdown(header, rows))


def _counts(census: dict) -> list[object]:
    counts = [f"{census[key]:,}" for key in ("positions", "wins", "draws", "losses")]
    return [*counts, f"{census['longest_win']}, from `{census['longest_win_from']}`"]


def results(with_five: list[str]) -> None:
    counted = ["positions", "wins", "draws", "losses", "longest win"]
    rows, notes = [], []
    for preset in PRESETS:
        pieces = 5 if preset in with_five else 4
        content = solve(dames(preset, pieces))[0]
        for census in content["counts"]:
            title = f"`{preset}`" if census is content["counts"][0] else ""
            rows.append([title, census["name"].split()[0], *_counts(census)])
        verdict = content["notes"][0].removeprefix("Tables ignore draw_after. ")
        notes.append([f"`{preset}`", pieces, verdict.replace(" here", "")])
    replace_table("solving.md", "endings", markdown(["rules", "pieces", *counted], rows))
    header = ["rules", "pieces, at most", "with `draw_after=80`"]
    replace_table("solving.md", "quiet", markdown(header, notes))

    rows = []
    for rule in WIN_RULES:
        content = solve(star(rule))[0]
        result, distance = (content["start"][key] for key in ("result", "distance"))
        start = f"`player_{int(result == 'loss')}` wins in {distance}" if distance else "a draw"
        rows.append([f"`{rule}`", start, *_counts(content["counts"][0])])
    replace_table("solving.md", "star", markdown(["`win_rule`", "the start", *counted], rows))


if __name__ == "__main__":
    parts = {"costs": costs, "results": results}
    if len(sys.argv) < 2 or sys.argv[1] not in parts or set(sys.argv[2:]) - set(PRESETS):
        raise SystemExit(__doc__)
    parts[sys.argv[1]](sys.argv[2:])
