"""Chinese Checkers, in cube coordinates.

A hole is (x, y, z) with x + y + z = 0; y is its row, and x grows to the right along a row.
"""

from itertools import permutations

from .common import Game

DIRECTIONS = list(permutations((-1, 0, 1)))
ROWS_IN_A_POINT = {3: 2, 6: 3, 10: 4}
STARTING_POINTS = {
    2: [0, 3],
    3: [0, 2, 4],
    4: [0, 1, 3, 4],
    5: [0, 1, 2, 3, 4],
    6: [0, 1, 2, 3, 4, 5],
}
# Clockwise from the top. Multiplied by the rows in a point, these are the six tips.
TIP_DIRECTIONS = [(1, -2, 1), (2, -1, -1), (1, 1, -2), (-1, 2, -1), (-2, 1, 1), (-1, -1, 2)]


def shifted(hole, direction):
    return (hole[0] + direction[0], hole[1] + direction[1], hole[2] + direction[2])


def distance(hole, other):
    return max(abs(a - b) for a, b in zip(hole, other, strict=True))


class Star:
    def __init__(self, pegs):
        size = ROWS_IN_A_POINT[pegs]
        span = range(-2 * size, 2 * size + 1)
        cells = [(x, y, -x - y) for y in span for x in span]
        # The star is two large triangles laid over each other.
        self.holes = [cell for cell in cells if min(cell) >= -size or max(cell) <= size]
        self.number = {hole: number for number, hole in enumerate(self.holes)}
        self.tips = [(x * size, y * size, z * size) for x, y, z in TIP_DIRECTIONS]
        self.points = [
            {hole for hole in self.holes if distance(hole, tip) < size} for tip in self.tips
        ]


STARS = {pegs: Star(pegs) for pegs in ROWS_IN_A_POINT}


def position_text(player, star, owners):
    return f"{player}:" + "".join(str(owners.get(hole, ".")) for hole in star.holes)


class ChineseCheckers(Game):
    @staticmethod
    def start_position(players=2, pegs=10, **options):
        star = STARS[pegs]
        owners = {
            hole: player
            for player, point in enumerate(STARTING_POINTS[players])
            for hole in star.points[point]
        }
        return position_text(0, star, owners)

    def __init__(
        self,
        position,
        players=2,
        pegs=10,
        win_rule="all",
        max_turns=150,
        reward="sparse",
        shaping_weight=0.05,
        first_player=None,
    ):
        self.players = players
        self.star = STARS[pegs]
        self.win_rule = win_rule
        self.max_turns = max_turns
        self.shaping_weight = {"sparse": 0, "progress": shaping_weight}[reward]
        self.goals = [(point + 3) % 6 for point in STARTING_POINTS[players]]
        player, marks = position.split(":")
        self.player = int(player)
        self.owners = {
            hole: int(mark)
            for hole, mark in zip(self.star.holes, marks, strict=True)
            if mark != "."
        }
        self.moves_made = 0
        self.progress = [0] * players
        self.judge(mover=(self.player - 1) % players)

    def text(self):
        return position_text(self.player, self.star, self.owners)

    def targets(self, origin):
        others = self.owners.keys() - {origin}  # a peg cannot hop over the hole it has left

        def is_free(hole):
            return hole in self.star.number and hole not in others

        reached = {origin}
        to_visit = [origin]
        while to_visit:
            hole = to_visit.pop()
            for direction in DIRECTIONS:
                middle = shifted(hole, direction)
                landing = shifted(middle, direction)
                if middle in others and is_free(landing) and landing not in reached:
                    reached.add(landing)
                    to_visit.append(landing)
        steps = {shifted(origin, direction) for direction in DIRECTIONS}
        return (reached - {origin}) | set(filter(is_free, steps))

    def legal_moves(self):
        pairs = [
            (self.star.number[origin], self.star.number[target])
            for origin, owner in self.owners.items()
            if owner == self.player
            for target in self.targets(origin)
        ]
        return [f"{first}-{last}" for first, last in sorted(pairs)] or ["pass"]

    def apply(self, move):
        mover = self.player
        if move != "pass":
            origin, target = (self.star.holes[int(number)] for number in move.split("-"))
            self.owners[target] = self.owners.pop(origin)
            far_tip = self.star.tips[self.goals[mover]]
            self.progress[mover] += distance(origin, far_tip) - distance(target, far_tip)
        self.moves_made += 1
        self.player = (mover + 1) % self.players
        self.judge(mover)

    def has_won(self, player):
        in_goal = [self.owners.get(hole) for hole in self.star.points[self.goals[player]]]
        return {
            "all": all(owner == player for owner in in_goal),
            "filled": None not in in_goal and player in in_goal,
        }[self.win_rule]

    def judge(self, mover):
        in_turn_order = [(mover + offset) % self.players for offset in range(self.players)]
        winners = [player for player in in_turn_order if self.has_won(player)]
        if winners:
            self.end(winners[0])
        elif self.max_turns is not None and self.moves_made >= self.max_turns * self.players:
            self.truncate()

    def returns(self):
        return [
            outcome + self.shaping_weight * progress
            for outcome, progress in zip(super().returns(), self.progress, strict=True)
        ]
