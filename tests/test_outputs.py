"""No output overwrites another's work, and no signal loses finished work."""

import os
import signal
from dataclasses import replace
from pathlib import Path

import pytest

from ludotheque.records.files import RecordFile, read_records, resumed
from ludotheque.support import threads
from ludotheque.support.errors import InputError
from ludotheque.support.files import NewFile, locked

COMMENTED = """\
# Club night
ludotheque record 1
game: dames
version: 0
options: {"rules": "american"}
seed: 7
agents: ["human", "random"]
tags: {"Event": "final"}
moves: 11-15; 22-18
# a poor reply
moves: 15x22
result: unfinished
# the return game

Ludothèque record 1
Game:   cat_and_mouse
version: 0
seed: 1
# not begun
agents: ["human", "random"]
result: unfinished"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents():
    return {path.name: path.read_text("utf-8") for path in Path().iterdir()}


@pytest.mark.parametrize("theirs", ["precious", ""])
def test_a_file_that_appeared_meanwhile_and_the_output_are_both_kept(theirs, caplog):
    file = NewFile("out.txt")
    Path("out.txt").write_text(theirs)
    Path("out-2.txt").write_text("older")
    file.write("first")
    file.write("second")
    assert contents() == {"out.txt": theirs, "out-2.txt": "older", "out-3.txt": "second"}
    assert file.path == Path("out-3.txt")
    assert caplog.messages == ["something else has written out.txt, so this goes to out-3.txt"]


@pytest.mark.parametrize("begins_empty", [False, True])
def test_two_writers_of_one_name_keep_a_file_each(begins_empty):
    if begins_empty:
        Path("out.txt").touch()
    one, other = NewFile("out.txt"), NewFile("out.txt")
    for text in ("a", "aa"):
        one.write(text)
        other.write(text.upper())
    assert contents() == {"out.txt": "aa", "out-2.txt": "AA"}


def test_an_edit_between_two_writes_is_kept():
    file = NewFile("out.txt")
    file.write("ours")
    Path("out.txt").write_text("mine")
    file.write("ours again")
    assert contents() == {"out.txt": "mine", "out-2.txt": "ours again"}


def test_a_private_file_stays_private():
    Path("out.txt").touch(0o600)
    NewFile("out.txt").write("mine")
    assert Path("out.txt").stat().st_mode & 0o777 == 0o600


def test_a_write_that_fails_leaves_the_last_one():
    file = NewFile("out.txt")
    file.write("whole")

    def fill_the_disk():
        with file.writing() as stream:
            stream.write(b"half")
            raise OSError(28, "No space left on device")

    with pytest.raises(OSError, match=r"No space.*out\.txt"):
        fill_the_disk()
    assert contents() == {"out.txt": "whole"}


@pytest.mark.usefixtures("signals_are_heard")
def test_ctrl_c_waits_for_a_write(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        NewFile("out.txt").write("finished work")
    assert contents() == {"out.txt": "finished work"}


def test_a_lock_has_one_holder_at_a_time():
    lock_file = Path("run/.lock")
    with locked(lock_file, "busy"), pytest.raises(InputError, match="busy"):
        locked(lock_file, "busy").__enter__()
    with locked(lock_file, "busy"):
        assert lock_file.exists()


def test_a_resumed_file_keeps_its_comments_and_tags_and_has_one_writer():
    Path("games.txt").write_text(COMMENTED, "utf-8")
    with resumed("games.txt") as file:
        with pytest.raises(InputError, match="another program is recording"):
            resumed("games.txt").__enter__()
        first, second = file.records
        file.update({1: first, 2: second})
        assert contents()["games.txt"] == COMMENTED + "\n"
        file.update({1: replace(first, moves=(*first.moves, "25x18"), tags={}), 3: second})
    (text,) = contents().values()
    assert text.startswith(COMMENTED.replace("15x22", "15x22; 25x18") + "\nludotheque record 1")
    assert len(read_records("games.txt")) == 3


def test_taking_moves_back_keeps_the_comments_on_them():
    Path("games.txt").write_text(COMMENTED, "utf-8")
    with resumed("games.txt") as file:
        file.update({1: replace(file.records[0], moves=("11-15",))})
    assert "moves: 11-15\n# a poor reply\nresult: unfinished\n" in contents()["games.txt"]


def test_a_file_for_every_game_is_not_pdn():
    with pytest.raises(InputError, match="cannot hold every game"):
        RecordFile("games.pdn", None)


@pytest.fixture(params=["SIGTERM", "SIGHUP"])
def termination(request):
    number = getattr(signal, request.param)
    before = signal.signal(number, signal.SIG_DFL)
    yield number
    assert signal.signal(number, before) == signal.SIG_DFL


def test_a_signal_interrupts_once_though_it_is_sent_twice(termination):
    with threads.signals_as_ctrl_c():
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(termination)
        signal.raise_signal(termination)


def test_a_signal_that_is_ignored_stays_so():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with threads.signals_as_ctrl_c():
        within = signal.getsignal(signal.SIGHUP)
    signal.signal(signal.SIGHUP, before)
    assert within == signal.SIG_IGN


def test_a_stop_request_waits_for_a_check_and_a_second_one_does_not(termination):
    with threads.stop_requests():
        signal.raise_signal(termination)
        with pytest.raises(KeyboardInterrupt):
            threads.check_interrupt()
        with pytest.raises(threads.StoppedAtOnce):
            signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("name", ["games.txt", "games.pdn"])
def test_a_new_file_is_locked_too_and_appears_only_with_a_game(name):
    Path("old.txt").write_text(COMMENTED, "utf-8")
    record = read_records("old.txt")[0]
    with resumed(name, game=record.game) as file:
        with pytest.raises(InputError, match="another program is recording"):
            resumed(name).__enter__()
        assert (file.records, Path(name).exists()) == ([], False)
        file.update({1: record})
    assert read_records(name)[0].moves == record.moves
    assert sorted(contents()) == [name, "old.txt"]
