"""Playing by typing, and the colours and prompts of a terminal."""

import contextlib
import difflib
import os
import sys
import textwrap

from ludotheque.core.state import State
from ludotheque.play.session import Session, result_line, rules_markdown
from ludotheque.render.frames import ending_of
from ludotheque.support.errors import InputError
from ludotheque.support.text import printable

# Red, blue, yellow, sky, grey and white, as in the pictures. Each has its own background, so that
# it can be read in a light terminal as in a dark one.
_PLAYER_STYLES = (
    "97;48;5;166",
    "97;48;5;26",
    "30;48;5;220",
    "30;48;5;117",
    "97;48;5;240",
    "30;48;5;255",
)
CLEAR = "\x1b[H\x1b[2J\x1b[3J"  # the screen, and what has scrolled off it
_COMMANDS = {
    "moves": "list the legal moves",
    "hint": "show the best few moves, with their values",
    "undo": "take back your last move",
    "save": "write the game so far; `save FILE` names the file",
    "board": "show the board again",
    "rules": "show the rules of the game",
    "help": "show this list",
    "quit": "leave",
}


def paint(text: str, player: int) -> str:
    """Give a text a player's colours, unless the output takes none."""
    wanted = os.environ.get("FORCE_COLOR") or (
        sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    )
    if not wanted or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[1;{_PLAYER_STYLES[player]}m{text}\x1b[0m"


def show_board(state: State, viewer: int | None) -> None:
    """Print `state` as the `viewer` sees it; None is an onlooker."""
    print(f"\n{state.render(viewer, paint)}")


def ask(prompt: str) -> str | None:
    """Read a line without its stray spaces, or return None at the end of the input."""
    try:
        return input(prompt).lstrip("\ufeff").strip()
    except UnicodeDecodeError:
        return "\ufffd"  # a mistake like any other
    except EOFError:
        print()
        return None


class _Quit(Exception):
    pass


def _in_lines(moves: list[str]) -> str:
    unbroken = ", ".join(move.replace(" ", "\u00a0") for move in moves)
    return textwrap.fill(unbroken, 79, break_on_hyphens=False).replace("\u00a0", " ")


class TerminalGame:
    """Plays a session at the keyboard."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._at_screen: int | None = None  # whose private view is showing
        self._first_unseen = dict.fromkeys(session.people, 0)  # in the session's history
        self._first_hidden = sys.maxsize  # the first move that was told as hidden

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
                    session.play(session.agent_move())
                    self._recap(len(session.history) - 1, session.common_viewer)
                else:
                    self._take_turn()
        finally:
            self._clear_private_view()
        was_hidden = self._first_hidden < len(session.history)
        if session.needs_privacy or was_hidden:
            self._recap(min(*self._first_unseen.values(), self._first_hidden), None)
        show_board(session.state, session.common_viewer)
        if (result := result_line(session.state)) != session.state.status_text():
            print(result)
        if ending := ending_of(session.state):
            print(printable(ending))

    def _offer_last_commands(self) -> None:
        """Return if the last move is taken back."""
        while self._session.state.is_over:
            typed = None if self._session.is_kept else ask("save, undo, or Enter to leave> ")
            if not typed or typed.lower().split()[0] not in ("save", "undo"):
                raise _Quit
            self._obey_or_explain(typed)

    def _clear_private_view(self) -> None:
        if self._at_screen is not None:
            print(CLEAR, end="", flush=True)
            self._at_screen = None

    def _recap(self, first: int, viewer: int | None) -> None:
        for index in self._session.told(viewer, first):
            if not self._session.seen(index, viewer):
                self._first_hidden = min(self._first_hidden, index)
            print(printable(self._session.story(index, viewer)))

    def _hand_over(self, player: int) -> None:
        session, first = self._session, self._first_unseen[player]
        self._clear_private_view()
        self._recap(first, None)
        show_board(session.state, None)
        typed = ask(f"Only player_{player} may look now. Press Enter when the others look away> ")
        if typed is None or typed.lower() == "quit":
            raise _Quit
        self._at_screen = player
        for index in range(first, len(session.history)):
            if session.seen(index, player) and not session.seen(index, None):
                print(printable(session.story(index, player)))

    def _take_turn(self) -> None:
        session = self._session
        state, player = session.state, session.state.current_player
        if session.needs_privacy and self._at_screen != player:
            self._hand_over(player)
        show_board(state, player)
        self._first_unseen[player] = len(session.history)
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
            print(f"took back {session.undo().move}")
        elif command == "board":
            show_board(session.state, session.state.current_player)
        elif command == "rules":
            print("\n".join(map(printable, rules_markdown(session.game).splitlines())))
        elif command in ("help", "?", ""):
            print(f"Type a move, such as {session.state.legal_moves()[0]}, or:")
            print("\n".join(f"  {name:<6} {meaning}" for name, meaning in _COMMANDS.items()))
        else:
            self._play(typed)

    def _play(self, typed: str) -> None:
        player = self._session.state.current_player
        try:
            self._session.play(typed)
        except InputError as error:
            words = filter(str.isalpha, self._session.state.legal_moves())
            known = [*_COMMANDS, *words]
            nearest = difflib.get_close_matches(typed.lower()[:40], known, n=1)
            raise InputError(f"{error}. Did you mean {nearest[0]}?" if nearest else error) from None
        self._recap(len(self._session.history) - 1, player)
