"""Playing by clicking, in a window with a panel of words and buttons beside the board."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ludotheque.play.session import Session, result_line
from ludotheque.render import CLOSED
from ludotheque.render.frames import BACKGROUND, BRIGHT, DIM, frame, result_words, with_sides
from ludotheque.render.scene import Colour, Pen, Point, Scene, Spot, mix, rounded_box
from ludotheque.support.errors import InputError
from ludotheque.support.text import printable

if TYPE_CHECKING:
    from ludotheque.render.window import Window

WIDTH = 224
LEGAL, CHOSEN, HINTED = (150, 255, 200), (250, 160, 20), (214, 84, 226)
_INVITING = (16, 134, 84)
_PLAIN = (84, 78, 86)
_MARGIN = 14
_INNER = WIDTH - 2 * _MARGIN
_BUTTON_HEIGHT, _LINE_HEIGHT, _LINE_LETTERS = 42, 18, 27
_COMMANDS = ("Hint", "Undo", "Save", "Quit")
_READY, _MORE = "Show my view", "More moves"
_MOST_BUTTONS = 15  # for moves, at a time
_FEW_MOVES = 3  # so few also get buttons
_AGENT_SECONDS = 0.7
_STORIES_SHOWN = 24


def clicked(spots: Mapping[str, Spot], point: Point) -> str | None:
    """Return the name of the spot under a point; of several, the nearest."""
    hits = [name for name, spot in spots.items() if spot.holds(point)]
    return min(hits, key=lambda name: math.dist(spots[name].centre, point), default=None)


class Panel:
    """The strip beside a board. Words fill it from the top, and buttons from the bottom."""

    def __init__(self, board: Scene) -> None:
        self._board = board
        self._pen = Pen(list(board.shapes))
        self._top, self._bottom = 22.0, board.height - 10.0
        self.buttons: dict[str, Spot] = {}
        middle = board.width + WIDTH / 2, board.height / 2
        self._pen.polygon(rounded_box(middle, WIDTH, board.height, 0), mix(BACKGROUND, DIM, 0.08))

    def add_buttons(self, names: Sequence[str], inviting: bool = False) -> None:
        """Put buttons with these `names` above the others; `inviting` ones stand out."""
        if not names:
            return
        columns = max(min(len(names), 2 - inviting), math.ceil(math.sqrt(len(names) / 4)))
        rows = math.ceil(len(names) / columns)
        width, height = (_INNER + 6) / columns, min(_BUTTON_HEIGHT, 320 / rows)
        self._bottom -= rows * height
        for index, name in enumerate(names):
            row, column = divmod(index, columns)
            x = self._board.width + _MARGIN - 3 + (column + 0.5) * width
            spot = Spot((x, self._bottom + (row + 0.5) * height), width - 6, height * 0.86, 5)
            self._pen.polygon(rounded_box(*spot), _INVITING if inviting else _PLAIN)
            size = min(16, height * 0.6)
            self._pen.label(name, spot.centre, size, BRIGHT, max_width=spot.width * 0.9)
            self.buttons[name] = spot
        self._bottom -= 8

    def skip_buttons(self, rows: int) -> None:
        """Leave the room of so many `rows` of buttons empty."""
        self._bottom -= rows * _BUTTON_HEIGHT

    def write(self, text: str, colour: Colour = DIM) -> None:
        """Add a paragraph, as far as there is room above the buttons."""
        for line in textwrap.wrap(printable(text), _LINE_LETTERS, break_on_hyphens=False):
            if self._top + _LINE_HEIGHT < self._bottom:
                at = self._board.width + _MARGIN, self._top
                self._pen.label(line, at, 13.5, colour, "left", _INNER)
                self._top += _LINE_HEIGHT
        self._top += 4

    def rule(self) -> None:
        """Draw a line under the words so far."""
        left = self._board.width + _MARGIN
        self._pen.line([(left, self._top - 2), (left + _INNER, self._top - 2)], _PLAIN, 1)
        self._top += 16

    def highlight(self, spot: Spot, colour: Colour) -> None:
        """Outline a `spot` of the board in a `colour`."""
        outline = rounded_box(*spot)
        self._pen.line(outline, BACKGROUND, 6)
        self._pen.line(outline, colour, 3.5)

    def scene(self) -> Scene:
        """The board with the panel beside it."""
        return replace(self._board, width=self._board.width + WIDTH, shapes=self._pen.shapes)


class WindowGame:
    """Plays a session in a window."""

    def __init__(self, session: Session, window: "Window") -> None:
        self._session, self._window = session, window
        self._at_screen: int | None = None  # whose private view may show
        self._begin_move()

    def _begin_move(self, message: str = "") -> None:
        self._chosen: list[str] = []  # the spots clicked so far
        self._hint: str | None = None
        self._to_confirm: str | None = None
        self._page = 0  # of the buttons for moves
        self._message = message
        if self._at_screen != self._session.state.current_player:
            self._at_screen = None

    def run(self) -> None:
        """Play until the window is closed."""
        session = self._session
        while True:
            board = self._board()
            panel = self._panel(board)
            self._window.show(panel.scene())
            if session.awaits_agent:
                session.play(session.agent_move())
                self._window.linger(_AGENT_SECONDS)
                self._begin_move()
                continue
            event = self._window.wait()
            button = None if isinstance(event, str) else clicked(panel.buttons, event)
            if event == CLOSED or button == "Quit":
                return
            try:
                if button:
                    self._press(button, board)
                elif not isinstance(event, str):
                    self._click(board, event)
            except (InputError, OSError) as error:
                self._message = str(error)

    @property
    def _is_persons_turn(self) -> bool:
        return not (self._session.state.is_over or self._session.awaits_agent)

    @property
    def _awaits_handover(self) -> bool:
        return self._is_persons_turn and self._session.needs_privacy and self._at_screen is None

    @property
    def _may_move(self) -> bool:
        return self._is_persons_turn and not self._awaits_handover

    @property
    def _viewer(self) -> int | None:
        session = self._session
        return session.state.current_player if self._may_move else session.common_viewer

    def _board(self) -> Scene:
        session, viewer = self._session, self._viewer
        last = session.seen(len(session.history) - 1, viewer) if session.history else None
        return frame(session.state, viewer, last)

    def _routes(self, board: Scene) -> dict[str, Sequence[str]]:
        """The spots to click for each legal move; none if it has no place on the board."""
        moves = self._session.state.legal_moves() if self._may_move else []
        return {move: board.clicks(move) for move in moves}

    def _next_spots(self, board: Scene, chosen: list[str]) -> dict[str, Spot]:
        done = len(chosen)
        return {
            route[done]: board.spots[route[done]]
            for route in self._routes(board).values()
            if len(route) > done and list(route[:done]) == chosen
        }

    def _panel(self, board: Scene) -> Panel:
        session, panel, routes = self._session, Panel(board), self._routes(board)
        panel.add_buttons(_COMMANDS)
        offered = [move for move, route in routes.items() if not route or len(routes) <= _FEW_MOVES]
        panel.add_buttons([move for move in offered if move in board.confirmations])
        offered = [move for move in offered if move not in board.confirmations]
        if len(offered) > _MOST_BUTTONS:
            pages = math.ceil(len(offered) / _MOST_BUTTONS)
            offered = [*offered[self._page % pages * _MOST_BUTTONS :][:_MOST_BUTTONS], _MORE]
        if self._awaits_handover:  # clear of the moves, or a double click would show the view
            panel.skip_buttons(_FEW_MOVES)
        panel.add_buttons([_READY] if self._awaits_handover else offered, inviting=True)
        for spot in self._next_spots(board, self._chosen).values():
            panel.highlight(spot, LEGAL)
        for name in routes.get(self._hint or "", ()):
            panel.highlight(board.spots[name], HINTED)
        for name in self._chosen:
            panel.highlight(board.spots[name], CHOSEN)
        for seat, name in enumerate(session.names):
            panel.write(f"{with_sides(f'player_{seat}', board)}: {name}")
        panel.rule()
        for paragraph in (self._message or self._instruction(board)).split("\n"):
            panel.write(with_sides(paragraph, board), BRIGHT)
        panel.rule()
        for number, index in [*enumerate(session.told(self._viewer), 1)][
            : -_STORIES_SHOWN - 1 : -1
        ]:
            story = session.story(index, self._viewer, board.notation)
            panel.write(with_sides(f"{number}. {story}", board))
        return panel

    def _instruction(self, board: Scene) -> str:
        state = self._session.state
        if state.is_over:
            return f"The game is over: {result_words(result_line(state), board)}."
        if self._awaits_handover:
            return f"Only player_{state.current_player} may look now."
        return "Click an outlined place, or a button." if self._may_move else "Thinking…"

    def _press(self, button: str, board: Scene) -> None:
        session = self._session
        if button == _READY:
            self._at_screen, self._message = session.state.current_player, ""
        elif button == "Hint":
            if not self._awaits_handover:
                hint = session.hint()
                self._hint, self._message = hint.move, "\n".join(map(str.strip, hint.lines()))
        elif button == "Undo":
            self._begin_move(f"took back {board.notation(session.undo().move)}")
        elif button == "Save":
            self._message = session.save()
        elif button == _MORE:
            self._page += 1
        elif button in board.confirmations and button != self._to_confirm:
            self._to_confirm = button
            self._message = f"{board.confirmations[button]} If so, press {button} again."
        else:
            self._play(button)

    def _click(self, board: Scene, point: Point) -> None:
        """Go on with the move in hand, or begin another, or put the piece back."""
        for chosen in (self._chosen, []):
            if spot := clicked(self._next_spots(board, chosen), point):
                self._chosen = [*chosen, spot]
                break
        else:
            self._chosen = []
        for move, route in self._routes(board).items():
            if route and list(route) == self._chosen:
                self._play(move)
                return

    def _play(self, move: str) -> None:
        self._session.play(move)
        self._begin_move()
