"""Cat and Mouse (Fox and Hounds)."""

from .common import DOWN, UP, Game, join_numbers, neighbour, parse_numbers, row_of

MOUSE, CATS = 0, 1
SIDES = "MC"


class CatAndMouse(Game):
    @staticmethod
    def start_position(mouse_start=30):
        return f"M:M{mouse_start}:C1,2,3,4"

    def __init__(self, position, mouse_start=None):
        side, mouse, cats = position.split(":")
        self.player = SIDES.index(side)
        self.mouse = int(mouse[1:])
        self.cats = set(parse_numbers(cats[1:]))
        self.judge()

    def text(self):
        return f"{SIDES[self.player]}:M{self.mouse}:C{join_numbers(sorted(self.cats))}"

    def legal_moves(self):
        if self.player == MOUSE:
            movers, directions = [self.mouse], UP + DOWN
        else:
            movers, directions = sorted(self.cats), DOWN
        moves = []
        for origin in movers:
            for direction in directions:
                target = neighbour(origin, direction)
                if target is not None and target != self.mouse and target not in self.cats:
                    moves.append(f"{origin}-{target}")
        return moves

    def apply(self, move):
        origin, target = map(int, move.split("-"))
        if self.player == MOUSE:
            self.mouse = target
        else:
            self.cats.remove(origin)
            self.cats.add(target)
        self.player = 1 - self.player
        self.judge()

    def judge(self):
        if row_of(self.mouse) <= min(row_of(cat) for cat in self.cats):
            self.end(MOUSE)
        elif not self.legal_moves():
            self.end(1 - self.player)
