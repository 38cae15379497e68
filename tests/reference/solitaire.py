"""Solitaire on the 33-hole cross."""

from .common import Game

COLUMNS = "abcdefg"
# (column, row) from 0, in reading order.
HOLES = [(col, row) for row in range(7) for col in range(7) if 2 <= col <= 4 or 2 <= row <= 4]
CENTRE = (3, 3)


def name_of(hole):
    return f"{COLUMNS[hole[0]]}{hole[1] + 1}"


def all_jumps():
    """(origin, hole jumped over, target) by the move's text."""
    jumps = {}
    for col, row in HOLES:
        for right, down in [(0, -1), (-1, 0), (1, 0), (0, 1)]:
            origin = (col, row)
            middle = (col + right, row + down)
            target = (col + 2 * right, row + 2 * down)
            if target in HOLES:
                jumps[f"{name_of(origin)}-{name_of(target)}"] = (origin, middle, target)
    return jumps


JUMPS = all_jumps()


class Solitaire(Game):
    players = 1

    @staticmethod
    def start_position(vacancy="d4", **options):
        return "".join("." if name_of(hole) == vacancy else "o" for hole in HOLES)

    def __init__(self, position, goal="any", reward="sparse", vacancy=None, pegs=None):
        self.goal = goal
        self.reward_per_jump = {"sparse": 0, "dense": 1 / 31}[reward]
        self.pegs = {hole for hole, mark in zip(HOLES, position, strict=True) if mark == "o"}
        self.jumps_made = 0
        self.judge()

    def text(self):
        return "".join("o" if hole in self.pegs else "." for hole in HOLES)

    def legal_moves(self):
        return [
            move
            for move, (origin, middle, target) in JUMPS.items()
            if origin in self.pegs and middle in self.pegs and target not in self.pegs
        ]

    def apply(self, move):
        origin, middle, target = JUMPS[move]
        self.pegs = self.pegs - {origin, middle} | {target}
        self.jumps_made += 1
        self.judge()

    def judge(self):
        if not self.legal_moves():
            won = {"any": len(self.pegs) == 1, "centre": self.pegs == {CENTRE}}[self.goal]
            self.end(0 if won else None)

    def returns(self):
        return [(1.0 if self.winner == 0 else 0.0) + self.jumps_made * self.reward_per_jump]
