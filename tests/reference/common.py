"""What the games share: how they end and pay, and the 8x8 board."""

import copy

# (row, column) of squares 1-32, numbered as in American checkers.
CELL_OF = dict(
    enumerate([(row, col) for row in range(8) for col in range(8) if (row + col) % 2], start=1)
)
SQUARE_AT = {cell: square for square, cell in CELL_OF.items()}
DOWN = [(1, -1), (1, 1)]  # towards 29-32
UP = [(-1, -1), (-1, 1)]


def row_of(square):
    return CELL_OF[square][0]


def neighbour(square, direction):
    """The next square along a diagonal, or None at the edge."""
    row, col = CELL_OF[square]
    return SQUARE_AT.get((row + direction[0], col + direction[1]))


def parse_numbers(text):
    return [int(number) for number in text.split(",") if number]


def join_numbers(numbers):
    return ",".join(str(number) for number in numbers)


class Game:
    """A game defines `legal_moves`, `apply` and `text`, and calls `end` when a rule ends it."""

    players = 2
    player = 0
    winner = None
    over = False  # also true when truncated
    truncated = False

    def moves(self):
        return [] if self.over else list(self.legal_moves())

    def play(self, move):
        self.require_legal(move)
        self.apply(move)

    def require_legal(self, move):
        if move not in self.moves():
            raise ValueError(f"{move!r} is not among the legal moves {self.moves()}")

    def end(self, winner):
        self.over = True
        self.winner = winner

    def truncate(self):
        self.over = True
        self.truncated = True

    def returns(self):
        if self.winner is None:
            return [0.0] * self.players
        loss = -1 / (self.players - 1)
        return [1.0 if player == self.winner else loss for player in range(self.players)]

    def copy(self):
        # One level is enough, as no game changes a nested container in place.
        twin = copy.copy(self)
        vars(twin).update({name: copy.copy(value) for name, value in vars(self).items()})
        return twin
