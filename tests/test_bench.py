"""That the benchmarks run and report. No test depends on a speed."""

import json
import sys

import pytest

from ludotheque.bench.suite import Benchmark, cells, measure
from ludotheque.bench.workloads import Workload


def test_rates_are_steps_over_seconds_and_the_ratio_is_that_of_their_medians():
    """By a clock that only the workloads move. The first two bursts of each warm it up."""
    now = [0.0]

    def side(steps, durations, moves_per_step):
        def run():
            now[0] += durations.pop(0)
            return steps

        return lambda: Workload(run, moves_per_step)

    ours, theirs = side(12_000, [60, 60, 1, 6, 2], 0.5), side(6000, [60, 60, 4, 4, 4], 1)
    row = measure(Benchmark("batch", "it", ours, "a peer", theirs, lambda: now[0]), 3, 1, False)
    figures = [row["ours"][key] for key in ("slowest", "steps_per_second", "fastest")]
    assert (figures, row["ratio"]) == ([2000, 6000, 12_000], 4)
    assert cells(row)[3:7] == ["6k ±83%", "1.5k ±0%", "4.00×", "3k / 1.5k"]


def test_both_sides_are_timed_and_charted(command, tmp_path):
    chart = tmp_path / "chart.png"
    arguments = ["--rounds", 2, "--seconds", 0, "--no-memory", "--json", "--chart", chart]
    status, out, _ = command("bench", "limit", *arguments)
    rows = {row["what"]: row for row in json.loads(out)["results"]}
    ours = rows["chinese_checkers"]["ours"]
    assert (status, ["ratio" in row for row in rows.values()]) == (0, [True] * 6)
    assert ours["moves_per_second"] == pytest.approx(ours["steps_per_second"] / 2)
    assert chart.read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_missing_peer_is_skipped_and_said_to_be(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    status, out, _ = command("bench", "state", "mcts", "--rounds", 1, "--seconds", 0)
    assert status == 0
    assert "Skipped OpenSpiel checkers: pyspiel is not installed" in out


@pytest.mark.slow
def test_a_hosted_game_compiles_without_the_searches_that_it_refuses(command):
    status, out, _ = command("compile", "FrozenLake-v1")
    assert (status, "hosted games" in out) == (0, True)
