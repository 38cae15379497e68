"""Connect Four, as a game of your own: drop discs into seven columns, and line up four.

From this folder:

    ludotheque check connect_four:ConnectFour
    ludotheque play connect_four:ConnectFour alphabeta:6
"""

from ludotheque.authoring import (
    BOARD_SIZE,
    Bytes,
    Fields,
    Game,
    InputError,
    LastMove,
    Paint,
    Pen,
    PlaneLayout,
    Rules,
    Scene,
    Side,
    Spot,
    Symmetry,
    bits_of,
    count_bits,
    end_without_winner,
    indices_of,
    lowest_bit,
    palette,
    rounded_box,
    rule,
    scramble,
    win,
    write_bits,
)

# A set of cells is an integer, with a bit for each cell in reading order.
ROWS, COLUMNS = 6, 7
CELLS = ROWS * COLUMNS
BOARD = bits_of(range(CELLS))
TOP_ROW = bits_of(range(COLUMNS))
BOTTOM_ROW = TOP_ROW << (CELLS - COLUMNS)
FIRST_COLUMN = bits_of(range(0, CELLS, COLUMNS))
MIDDLE_COLUMN = FIRST_COLUMN << 3
# Where a line of four can begin, if it runs to the right and if it runs to the left.
LEFT_HALF, RIGHT_HALF = FIRST_COLUMN * 0b0001111, FIRST_COLUMN * 0b1111000
MARKS = "xo"


class Grid(Fields):
    mine: int  # the discs of the player to act
    theirs: int


@rule
def line_starts(discs: int, step: int) -> int:
    pairs = discs & discs >> step
    return pairs & pairs >> 2 * step


@rule
def has_four(discs: int) -> bool:
    rightwards = (line_starts(discs, 1) | line_starts(discs, COLUMNS + 1)) & LEFT_HALF
    leftwards = line_starts(discs, COLUMNS - 1) & RIGHT_HALF
    return rightwards | leftwards | line_starts(discs, COLUMNS) != 0


@rule
def landing(grid: Grid, column: int) -> int:
    """The cell where a disc would come to rest."""
    taken = grid.mine | grid.theirs
    return (taken >> COLUMNS | BOTTOM_ROW) & ~taken & FIRST_COLUMN << column


@rule
def begin(grid: Grid) -> None:
    grid.legal[0] = TOP_ROW & ~(grid.mine | grid.theirs)
    if has_four(grid.theirs):
        win(grid, 1 - grid.player)
    elif not grid.legal[0]:
        end_without_winner(grid)


def apply(grid: Grid, column: int) -> None:
    grid.mine, grid.theirs = grid.theirs, grid.mine | landing(grid, column)
    grid.player = 1 - grid.player
    begin(grid)


def observe(grid: Grid, player: int, out: Bytes) -> None:
    own = grid.mine if player == grid.player else grid.theirs
    at = write_bits(out, 0, own, CELLS)
    write_bits(out, at, own ^ grid.mine ^ grid.theirs, CELLS)


def prefer(grid: Grid, column: int) -> float:
    """Win; or block; or keep to the middle, but not under a cell that the other player needs."""
    cell = landing(grid, column)
    wins, blocks = has_four(grid.mine | cell), has_four(grid.theirs | cell)
    helps = has_four(grid.theirs | cell >> COLUMNS)
    return 100.0 * wins + 30.0 * blocks - 10.0 * helps - abs(column - 3)


def evaluate(grid: Grid, player: int) -> float:
    lead = count_bits(grid.mine & MIDDLE_COLUMN) - count_bits(grid.theirs & MIDDLE_COLUMN)
    return 0.1 * (lead if player == grid.player else -lead)


def position_hash(grid: Grid) -> int:
    return scramble(scramble(grid.mine) ^ grid.theirs)


def discs_by_player(grid: Grid) -> tuple[int, int]:
    return (grid.theirs, grid.mine) if grid.player else (grid.mine, grid.theirs)


class ConnectFour(Game[Grid]):
    """Take turns to drop a disc into one of the columns 1 to 7. It falls to the lowest free cell.

    You win with **four of your discs in a line**: across, down or diagonally. If the board fills up
    first, the game is drawn.
    """

    name = "connect_four"
    rules = Rules(Grid, begin, apply, observe, prefer, evaluate, position_hash=position_hash)
    search = "alphabeta"
    position_example = "......./......./......./......./...o.../...x..."

    def configure(self) -> None:
        self.players, self.num_actions, self.observation_size = 2, COLUMNS, 2 * CELLS

    def read_position(self, state: Grid, text: str) -> None:
        """A position is the rows from the top, joined by `/`."""
        rows = text.split("/")
        marks = "".join(rows)
        if [len(row) for row in rows] != [COLUMNS] * ROWS or set(marks) - {".", *MARKS}:
            raise InputError(f"it needs {ROWS} rows of {COLUMNS} cells, each x, o or a dot")
        state.player = marks.count("x") - marks.count("o")
        if state.player not in (0, 1):
            raise InputError("x moves first, so it has as many discs as o, or one more")
        discs = [bits_of(cell for cell in range(CELLS) if marks[cell] == mark) for mark in MARKS]
        state.mine, state.theirs = discs[state.player], discs[1 - state.player]
        taken = state.mine | state.theirs
        if taken << COLUMNS & BOARD & ~taken:
            raise InputError("a disc hangs over an empty cell")
        if has_four(state.mine):
            raise InputError("the player to move has already won")

    def write_position(self, state: Grid) -> str:
        first, second = discs_by_player(state)
        marks = "".join(".xo"[(first >> at & 1) + 2 * (second >> at & 1)] for at in range(CELLS))
        return "/".join(marks[start : start + COLUMNS] for start in range(0, CELLS, COLUMNS))

    def action_text(self, state: Grid, action: int) -> str:
        return str(action + 1)

    def board_text(self, state: Grid, viewer: int | None, paint: Paint) -> str:
        painted = {mark: paint(mark, player) for player, mark in enumerate(MARKS)}
        rows = [*self.write_position(state).split("/"), "1234567"]
        return "\n".join(" ".join(painted.get(mark, mark) for mark in row) for row in rows)

    def ending(self, state: Grid) -> str:
        if has_four(state.theirs):
            return f"player_{1 - state.player} has four in a line."
        return "The board is full."

    def symmetries(self) -> list[Symmetry]:
        entries, columns = range(2 * CELLS), range(COLUMNS)
        mirrored = [entry + COLUMNS - 1 - 2 * (entry % COLUMNS) for entry in entries]
        return [Symmetry(entries, columns), Symmetry(mirrored, columns[::-1])]

    def plane_layout(self) -> PlaneLayout:
        """A column's action lies on its top cell."""
        cells = [divmod(cell, COLUMNS) for cell in range(CELLS)]
        return PlaneLayout(cells, [0, CELLS], [(0, column) for column in range(COLUMNS)])

    def draw(self, state: Grid, viewer: int | None, last: LastMove[Grid] | None) -> Scene:
        return picture(state, last)


SIDES = (Side("Red", palette.RED), Side("Yellow", palette.GOLD))
FRAME, PITCH = (28, 78, 164), 76


def centre_of(cell: int) -> tuple[float, float]:
    row, column = divmod(cell, COLUMNS)
    return BOARD_SIZE / 2 + (column - 3) * PITCH, BOARD_SIZE / 2 + (row - 2.3) * PITCH


def picture(grid: Grid, last: LastMove[Grid] | None) -> Scene:
    pen, middle = Pen(), BOARD_SIZE / 2
    pen.polygon(rounded_box((middle, middle), BOARD_SIZE, BOARD_SIZE, 0), palette.CREAM)
    frame_centre = middle, middle + 0.2 * PITCH
    pen.polygon(rounded_box(frame_centre, COLUMNS * PITCH + 12, ROWS * PITCH + 12, 18), FRAME)
    for cell in range(CELLS):
        pen.disc(centre_of(cell), 31, palette.CREAM)
    for side, discs in zip(SIDES, discs_by_player(grid), strict=True):
        for cell in indices_of(discs):
            pen.disc(centre_of(cell), 31, side.colour, palette.INK, 2)
            pen.ring(centre_of(cell), 21, palette.SHADOW, 3)
    if last:
        dropped = (grid.mine | grid.theirs) & ~(last.before.mine | last.before.theirs)
        pen.disc(centre_of(lowest_bit(dropped)), 7, palette.WHITE, palette.INK, 2)
    spots = {}  # what a click plays, by the text of the move
    for column in range(COLUMNS):
        x = centre_of(column)[0]
        pen.label(column + 1, (x, 36), 24, palette.INK)
        spots[str(column + 1)] = Spot((x, frame_centre[1]), PITCH, ROWS * PITCH, 12)
    prompt = "Choose a column. Four of your discs in a line win."
    return Scene(BOARD_SIZE, BOARD_SIZE, pen.shapes, SIDES, spots, prompt=prompt)
