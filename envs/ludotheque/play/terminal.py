"""Playing by typing."""

import contextlib
import difflib
import textwrap

from ludotheque.play.console import CLEAR, ask, paint, show_board
from ludotheque.play.session import Session
from ludotheque.support.errors import InputError
from ludotheque.support.text import printable

_COMMANDS = {
    "moves": "list the legal moves",
    "hint": "show the best few moves, with their values",
    "undo": "take back your last move",
    "save": "write the game so far; `save FILE` names the file",
    "board": "show the board again",
    "help": "show this list",
    "quit": "leave",
}


class _Quit(Exception):
    pass


def _in_lines(moves: list[str]) -> str:
    unbroken = ", ".join(move.replace(" ", "\u00a0") for move in moves)
    return textwrap.fill(unbroken, 79, break_on_hyphens=False).replace("\u00a0", " ")


class TerminalGame:
    """A `session` at the keyboard."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._at_screen: int | None = None  # whose secrets are showing
        self._first_unseen = dict.fromkeys(session.people, 0)  # in the session's stories

    def run(self) -> None:
        """Play until the people leave."""
        session = self._session
        for seat, name in enumerate(session.names):
            print(f"{paint(f'player_{seat}', seat)}: {printable(name)}")
        print(f"Type a move, or one of: {', '.join(_COMMANDS)}.")
        with contextlib.suppress(_Quit):
            while True:
                self._play_to_the_end()
                self._offer_last_commands()

    def _play_to_the_end(self) -> None:
        session = self._session
        try:
            while not session.state.is_over:
                if session.awaits_agent:
                    session.play_agent()
                    print(session.stories[-1])
                else:
                    self._take_turn()
        finally:
            self._hide_secrets()
        if session.needs_privacy:
            self._recap(min(self._first_unseen.values()))
        show_board(session.state, session.common_viewer)

    def _offer_last_commands(self) -> None:
        """Return if the last move is taken back."""
        while self._session.state.is_over:
            typed = None if self._session.is_kept else ask("save, undo, or Enter to leave> ")
            if not typed or typed.lower().split()[0] not in ("save", "undo"):
                raise _Quit
            self._obey_or_explain(typed)

    def _hide_secrets(self) -> None:
        if self._at_screen is not None:
            print(CLEAR, end="", flush=True)
            self._at_screen = None

    def _recap(self, first: int) -> None:
        for story in self._session.stories[first:]:
            print(story)

    def _hand_over(self, player: int) -> None:
        self._hide_secrets()
        self._recap(self._first_unseen[player])
        show_board(self._session.state, None)
        typed = ask(f"Only player_{player} may look now. Press Enter when the others look away> ")
        if typed is None or typed.lower() == "quit":
            raise _Quit
        self._at_screen = player

    def _take_turn(self) -> None:
        session = self._session
        state, player = session.state, session.state.current_player
        if session.needs_privacy and self._at_screen != player:
            self._hand_over(player)
        show_board(state, player)
        self._first_unseen[player] = len(session.stories)
        while session.state is state:
            typed = ask(f"player_{player}> ")
            if typed is None:
                raise _Quit
            self._obey_or_explain(typed)

    def _obey_or_explain(self, typed: str) -> None:
        try:
            self._obey(typed)
        except (InputError, OSError) as error:
            print(printable(error))

    def _obey(self, typed: str) -> None:
        session = self._session
        word, _, rest = typed.partition(" ")
        command = typed.lower()
        if command in ("quit", "exit"):
            raise _Quit
        if word.lower() == "save":
            print(printable(session.save(rest.strip().strip("\"'"))))
        elif command == "moves":
            print(_in_lines(session.state.legal_moves()))
        elif command == "hint":
            print("\n".join(map(printable, session.hint().lines())))
        elif command == "undo":
            print(session.undo())
        elif command == "board":
            show_board(session.state, session.state.current_player)
        elif command in ("help", "?", ""):
            print(f"Type a move, such as {session.state.legal_moves()[0]}, or:")
            print("\n".join(f"  {name:<6} {meaning}" for name, meaning in _COMMANDS.items()))
        else:
            self._play(typed)

    def _play(self, typed: str) -> None:
        try:
            self._session.play(typed)
        except InputError as error:
            words = filter(str.isalpha, self._session.state.legal_moves())
            known = [*_COMMANDS, *words]
            nearest = difflib.get_close_matches(typed.lower()[:40], known, n=1)
            raise InputError(f"{error}. Did you mean {nearest[0]}?" if nearest else error) from None
        print(self._session.stories[-1])
