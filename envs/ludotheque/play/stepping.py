"""Stepping through recorded games, in a terminal or a window."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ludotheque.core.record import Record
from ludotheque.play.terminal import ask, show_board
from ludotheque.play.windowed import Panel, clicked
from ludotheque.render import CLOSED
from ludotheque.render.frames import BRIGHT, frame, pairing, result_text
from ludotheque.support.text import printable

if TYPE_CHECKING:
    from ludotheque.render.window import Window

_TYPED = {"": "Next", "b": "Back", "e": "End", "n": "Next game", "p": "Previous game", "q": "Quit"}
_KEYS = {"right": "Next", "space": "Next", "left": "Back", "end": "End", "escape": "Quit"}
_KEYS |= {"down": "Next game", "up": "Previous game"}
_BUTTONS = ("Back", "Next", "Previous game", "Next game", "End", "Quit")
_PROMPT = "Enter: next, b: back, e: end, n: next game, p: previous game, q: quit> "


class Cursor:
    """A place among some games, which are given by their numbers in the file."""

    def __init__(self, records: Mapping[int, Record]) -> None:
        self._games = list(records.items())
        self._open(0)

    def _open(self, game: int) -> None:
        self._game, self.step = game, 0
        self._number, self.record = self._games[game]
        self.positions = list(self.record.positions())

    def go(self, where: str) -> bool:
        """Follow one of the buttons; False if it leads past the last game."""
        last_step = len(self.positions) - 1
        if where == "Next game" or (where == "Next" and self.step == last_step):
            if self._game + 1 == len(self._games):
                return False
            self._open(self._game + 1)
        elif where == "Previous game":
            self._open(max(self._game - 1, 0))
        else:
            steps = {"Next": self.step + 1, "Back": max(self.step - 1, 0), "End": last_step}
            self.step = steps[where]
        return True

    def title(self) -> str:
        """The game's number, its players and its result."""
        record = self.record
        result = result_text(record)
        return printable(f"Game {self._number}: {pairing(record)}; {result}")

    def progress(self) -> str:
        """Which move of how many is shown."""
        return f"move {self.step} of {len(self.record.moves)}"


def _print_position(cursor: Cursor, viewer: int | None) -> None:
    state, last = cursor.positions[cursor.step]
    if last:
        effects = f" ({state.narrate()})" if state.narrate() else ""
        print(f"\n{cursor.progress()}, player_{last.player}: {last.move}{effects}")
    else:
        print(f"\n{cursor.title()}")
    show_board(state, viewer)


def step_in_terminal(cursor: Cursor, viewer: int | None) -> None:
    """Print the positions. It waits for keys in a terminal, and a pipe or a file gets them all."""
    is_attended = sys.stdin.isatty() and sys.stdout.isatty()
    while True:
        _print_position(cursor, viewer)
        where = None if is_attended else "Next"
        while where is None:
            typed = ask(_PROMPT)
            where = "Quit" if typed is None else _TYPED.get(typed.lower().replace("quit", "q"))
        if where == "Quit" or not cursor.go(where):
            return


def step_in_window(cursor: Cursor, viewer: int | None, window: "Window") -> None:
    """Move the `cursor` by keys and buttons in a `window`, as the `viewer` sees the game."""
    while True:
        state, last = cursor.positions[cursor.step]
        panel = Panel(frame(state, viewer, last))
        panel.add_buttons(_BUTTONS)
        panel.write(cursor.title(), BRIGHT)
        panel.write(cursor.progress())
        panel.rule()
        for name, value in cursor.record.tags.items():
            panel.write(f"{name}: {value}")
        window.show(panel.scene())
        event = window.wait()
        where = _KEYS.get(event) if isinstance(event, str) else clicked(panel.buttons, event)
        if event == CLOSED or where == "Quit":
            return
        if where:
            cursor.go(where)
