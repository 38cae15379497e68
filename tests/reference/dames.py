"""Dames: the leaflet's rules with huffing, and the American and Czech presets."""

from collections import namedtuple

from .common import DOWN, UP, Game, join_numbers, neighbour, parse_numbers, row_of

BLACK, WHITE = 0, 1
SIDES = "BW"
FORWARD = {BLACK: DOWN, WHITE: UP}
FAR_ROW = {BLACK: 7, WHITE: 0}

Piece = namedtuple("Piece", "owner king")
# The path is the origin, then every landing square.
Move = namedtuple("Move", "path victims")
Rules = namedtuple("Rules", "kings_fly victims_leave_at_once king_captures_first huffing")
PRESETS = {
    "leaflet": Rules(
        kings_fly=True, victims_leave_at_once=True, king_captures_first=False, huffing=True
    ),
    "american": Rules(
        kings_fly=False, victims_leave_at_once=False, king_captures_first=False, huffing=False
    ),
    "czech": Rules(
        kings_fly=True, victims_leave_at_once=False, king_captures_first=True, huffing=False
    ),
}


def without(board, square):
    return {other: piece for other, piece in board.items() if other != square}


class Dames(Game):
    @staticmethod
    def start_position(**options):
        return f"B:W{join_numbers(range(21, 33))}:B{join_numbers(range(1, 13))}"

    def __init__(
        self,
        position,
        rules="leaflet",
        huffing=None,
        draw_after=80,
        allow_resign=False,
        first_player=None,
    ):
        self.rules = PRESETS[rules]
        self.huffing = self.rules.huffing if huffing is None else huffing
        self.draw_after = draw_after
        self.allow_resign = allow_resign
        self.idle_moves = 0
        self.board = {}
        self.huffable = set()
        side, *sections = position.split(":")
        self.player = SIDES.index(side)
        for section in sections:
            letter, items = section[0], section[1:]
            if letter == "H":
                self.huffable = set(parse_numbers(items))
                continue
            for item in filter(None, items.split(",")):
                piece = Piece(SIDES.index(letter), king=item.startswith("K"))
                self.board[int(item.removeprefix("K"))] = piece
        self.judge()

    def text(self):
        sections = [SIDES[self.player]]
        for owner in (WHITE, BLACK):
            items = [
                f"K{square}" if self.board[square].king else str(square)
                for square in self.squares_of(owner)
            ]
            sections.append(SIDES[owner] + ",".join(items))
        if self.huffable:
            sections.append("H" + join_numbers(sorted(self.huffable)))
        return ":".join(sections)

    def squares_of(self, owner):
        return sorted(square for square, piece in self.board.items() if piece.owner == owner)

    def directions(self, piece):
        return UP + DOWN if piece.king else FORWARD[piece.owner]

    def flies(self, piece):
        return piece.king and self.rules.kings_fly

    def reach(self, board, piece, square, direction):
        """The free squares that the piece can get to along a diagonal."""
        free = []
        square = neighbour(square, direction)
        while square is not None and square not in board:
            free.append(square)
            square = neighbour(square, direction)
        return free if self.flies(piece) else free[:1]

    def finished_captures(self, board, piece, path, victims):
        """Every way to jump on from the end of `path`. The piece itself is off the board."""
        captures = []
        for direction in self.directions(piece):
            run_up = self.reach(board, piece, path[-1], direction) if self.flies(piece) else []
            victim = neighbour(run_up[-1] if run_up else path[-1], direction)
            if victim not in board or board[victim].owner == piece.owner or victim in victims:
                continue
            after = without(board, victim) if self.rules.victims_leave_at_once else board
            jumps = [
                Move((*path, landing), (*victims, victim))
                for landing in self.reach(after, piece, victim, direction)
            ]
            longer = [
                move for jump in jumps for move in self.finished_captures(after, piece, *jump)
            ]
            # The piece may stop here only if it can go on from none of the landing squares.
            captures += longer or jumps
        return captures

    def captures(self):
        captures = []
        for origin in self.squares_of(self.player):
            lifted = without(self.board, origin)
            captures += self.finished_captures(lifted, self.board[origin], (origin,), ())
        if self.rules.king_captures_first:
            return [move for move in captures if self.board[move.path[0]].king] or captures
        return captures

    def quiet_moves(self):
        return [
            Move((origin, target), ())
            for origin in self.squares_of(self.player)
            for direction in self.directions(self.board[origin])
            for target in self.reach(self.board, self.board[origin], origin, direction)
        ]

    def piece_moves(self):
        """The legal captures and quiet moves, by their text."""
        moves = self.captures()
        if self.huffing or not moves:
            moves += self.quiet_moves()
        return {("x" if move.victims else "-").join(map(str, move.path)): move for move in moves}

    def legal_moves(self):
        huffs = [f"*{square}" for square in sorted(self.huffable)]
        return [*self.piece_moves(), *huffs, *(["resign"] if self.allow_resign else [])]

    def play(self, move):
        super().play(self.spelt_out(move))

    def spelt_out(self, text):
        """Turn `11x25` into `11x18x25` when only one capture fits."""
        if text.count("x") != 1:
            return text
        ends = tuple(map(int, text.split("x")))
        fits = [
            full
            for full, move in self.piece_moves().items()
            if move.victims and (move.path[0], move.path[-1]) == ends
        ]
        return fits[0] if len(fits) == 1 else text

    def apply(self, move):
        self.huffable = set()  # whatever is played, the right to huff is used or forfeited
        if move == "resign":
            self.player = 1 - self.player
            self.end(self.player)
            return
        if move.startswith("*"):
            del self.board[int(move[1:])]
            self.idle_moves = 0
        else:
            self.move_piece(self.piece_moves()[move])
            self.player = 1 - self.player
        self.judge()

    def move_piece(self, move):
        origin, target = move.path[0], move.path[-1]
        if not move.victims:
            could_capture = {capture.path[0] for capture in self.captures()}
            self.huffable = {target if square == origin else square for square in could_capture}
        piece = self.board.pop(origin)
        for victim in move.victims:
            del self.board[victim]
        crowned = row_of(target) == FAR_ROW[piece.owner]
        self.board[target] = Piece(piece.owner, piece.king or crowned)
        self.idle_moves = self.idle_moves + 1 if piece.king and not move.victims else 0

    def judge(self):
        opponent = 1 - self.player
        if not self.squares_of(self.player):
            self.end(opponent)
        elif not self.squares_of(opponent):  # their last piece was huffed
            self.end(self.player)
        elif not self.piece_moves() and not self.huffable:
            self.end(opponent)
        elif self.draw_after is not None and self.idle_moves >= self.draw_after:
            self.end(None)
