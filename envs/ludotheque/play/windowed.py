"""Playing by clicking."""

from collections.abc import Sequence

from ludotheque.play.panel import CHOSEN, HINTED, LEGAL, Panel, clicked
from ludotheque.play.session import Session
from ludotheque.render import CLOSED
from ludotheque.render.frames import BRIGHT, frame, with_sides
from ludotheque.render.scene import Point, Scene, Spot
from ludotheque.render.window import Window
from ludotheque.support.errors import InputError

_COMMANDS = ("Hint", "Undo", "Save", "Quit")
_READY = "Show my view"
_FEW_MOVES = 3  # so few also get buttons
_AGENT_SECONDS = 0.7
_STORIES_SHOWN = 24


class WindowGame:
    """A `session` in a `window`."""

    def __init__(self, session: Session, window: Window) -> None:
        self._session, self._window = session, window
        self._at_screen: int | None = None  # whose secrets may show
        self._begin_move()

    def _begin_move(self, message: str = "") -> None:
        self._chosen: list[str] = []  # the spots clicked so far
        self._hint: str | None = None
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
                session.play_agent()
                self._window.linger(_AGENT_SECONDS)
                self._begin_move()
                continue
            event = self._window.wait()
            button = None if isinstance(event, str) else clicked(panel.buttons, event)
            if event == CLOSED or button == "Quit":
                return
            try:
                if button:
                    self._press(button)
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

    def _board(self) -> Scene:
        session = self._session
        viewer = session.state.current_player if self._may_move else session.common_viewer
        return frame(session.state, viewer, session.history[-1] if session.history else None)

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
        if self._awaits_handover:  # clear of the moves, or a double click would show a secret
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
        for paragraph in (self._message or self._instruction()).split("\n"):
            panel.write(with_sides(paragraph, board), BRIGHT)
        panel.rule()
        for number, story in [*enumerate(session.stories, 1)][: -_STORIES_SHOWN - 1 : -1]:
            panel.write(with_sides(f"{number}. {story}", board))
        return panel

    def _instruction(self) -> str:
        state = self._session.state
        if state.is_over:
            return "The game is over."
        if self._awaits_handover:
            return f"Only player_{state.current_player} may look now."
        return "Click an outlined place, or a button." if self._may_move else "Thinking…"

    def _press(self, button: str) -> None:
        session = self._session
        if button == _READY:
            self._at_screen, self._message = session.state.current_player, ""
        elif button == "Hint":
            if not self._awaits_handover:
                hint = session.hint()
                self._hint, self._message = hint.move, "\n".join(map(str.strip, hint.lines()))
        elif button == "Undo":
            self._begin_move(session.undo())
        elif button == "Save":
            self._message = session.save()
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
