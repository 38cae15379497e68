"""What the tablebases hold, and what it costs to build them."""

import json
import os
import subprocess
import sys
import time
from typing import Any

from ludotheque.solving.table_files import size_text, table_path
from scripts.results import markdown

PRESETS = {"leaflet": "leaflet-huffing", "american": "american", "czech": "czech"}
WIN_RULES = ("all", "filled")
WITH_FIVE = ("american",)  # the presets whose table of five pieces is built too
COUNTED = ["positions", "wins", "draws", "losses", "longest win"]


def solve(arguments: str) -> tuple[dict[str, Any], float, float]:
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


def small_star(win_rule: str) -> str:
    return f"chinese_checkers --option pegs=3 win_rule={win_rule}"


def costs() -> str:
    builds = [(dames(each, 4), f"dames-{name}-[34]") for each, name in PRESETS.items()]
    builds += [(dames(each, 5), f"dames-{PRESETS[each]}-5") for each in WITH_FIVE]
    builds += [(small_star(rule), f"chinese_checkers-3-{rule}") for rule in WIN_RULES]
    rows = []
    for arguments, files in builds:
        for path in table_path("").parent.glob(f"{files}-*.table"):
            path.unlink()
        content, seconds, peak = solve(f"{arguments} --threads 2")
        size = size_text(os.path.getsize(content["path"]))
        rows.append([f"`{arguments}`", f"{seconds:.0f} s", size_text(peak), size])
    header = ["`ludotheque solve`", "time", "peak memory", "file"]
    return markdown(header, rows)


def _counts(census: dict[str, Any]) -> list[object]:
    counts = [f"{census[key]:,}" for key in ("positions", "wins", "draws", "losses")]
    return [*counts, f"{census['longest_win']}, from `{census['longest_win_from']}`"]


def endings() -> str:
    """The results of the endgames of Dames, with `B` to move and nothing to huff."""
    rows = []
    for preset in PRESETS:
        content = solve(dames(preset, 5 if preset in WITH_FIVE else 4))[0]
        print(preset, *content["notes"])  # whether draw_after spoils a win
        for census in content["counts"]:
            title = f"`{preset}`" if census is content["counts"][0] else ""
            rows.append([title, census["name"].split()[0], *_counts(census)])
    return markdown(["rules", "pieces", *COUNTED], rows)


def star() -> str:
    rows = []
    for rule in WIN_RULES:
        content = solve(small_star(rule))[0]
        result, distance = (content["start"][key] for key in ("result", "distance"))
        start = f"`player_{int(result == 'loss')}` wins in {distance}" if distance else "a draw"
        rows.append([f"`{rule}`", start, *_counts(content["counts"][0])])
    return markdown(["`win_rule`", "the start", *COUNTED], rows)


TABLES = (endings, star, costs)
