"""A command whose reader has left, as `head` does, still writes the files that it was asked for."""

import os
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import pytest

import ludotheque
from ludotheque.cli import main

pytestmark = pytest.mark.slow

RUN = Path(__file__).parent / "data" / "run_format_1"
MATCH = "cat_and_mouse heuristic random --games 2"
ATTACK = "exploit cat_and_mouse heuristic --method search --starts 4"


@contextmanager
def nobody_reading(buffering):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w", buffering) as output, redirect_stdout(output):
        yield


@pytest.mark.parametrize(
    ("words", "file"),
    [
        (f"evaluate {MATCH} --judge heuristic@20 --html", "out.html"),
        (f"tournament {MATCH} --judge heuristic@20 --html", "out.html"),
        (f"{ATTACK} --judge heuristic@20 --html", "out.html"),
        (f"{ATTACK} --record", "out.txt"),
        ("analyse games.txt --judge heuristic@20 --html", "out.html"),
        ("replay games.txt --out", "out.txt"),
        ("compare run --plot", "out.svg"),
        ("bench limit --rounds 1 --seconds 0 --no-memory --chart", "out.png"),
    ],
)
def test_the_file_is_written(words, file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("run").symlink_to(RUN)
    ludotheque.evaluate("cat_and_mouse", ["heuristic", "random"], 2, record="games.txt")
    with nobody_reading(buffering=1):
        assert main([*words.split(), file]) == 1
    assert Path(file).stat().st_size


def test_output_that_is_still_buffered_at_the_end_fails_quietly(capsys):
    with nobody_reading(buffering=1 << 20):
        assert main(["list"]) == 1
    assert not capsys.readouterr().err
