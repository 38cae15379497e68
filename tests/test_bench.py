"""That the benchmarks run and report. No test depends on a speed."""

import json
import sys

import pytest


def test_both_sides_are_timed_and_charted(command, tmp_path):
    chart = tmp_path / "chart.png"
    arguments = ["--rounds", 2, "--seconds", 0, "--no-memory", "--json", "--chart", chart]
    status, out, _ = command("bench", "limit", *arguments)
    rows = {row["what"]: row for row in json.loads(out)["results"]}
    ours, theirs = rows["chinese_checkers"]["ours"], rows["chinese_checkers"]["theirs"]
    assert (status, len(rows)) == (0, 6)
    assert (
        rows["chinese_checkers"]["ratio"] == ours["steps_per_second"] / theirs["steps_per_second"]
    )
    assert ours["moves_per_second"] == pytest.approx(ours["steps_per_second"] / 2)
    assert chart.read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_missing_peer_is_skipped_and_said_to_be(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    status, out, _ = command("bench", "state", "mcts", "--rounds", 1, "--seconds", 0)
    assert status == 0
    assert "Skipped OpenSpiel checkers: pyspiel is not installed" in out
