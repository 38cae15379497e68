"""Leduc poker, with OpenSpiel's rules, cards and action numbers.

From this folder:

    ludotheque check leduc_poker:LeducPoker
    ludotheque evaluate leduc_poker:LeducPoker heuristic random
    ludotheque play leduc_poker:LeducPoker heuristic --web
"""

import re
from typing import Annotated

from ludotheque.authoring import (
    BOARD_SIZE,
    Bytes,
    Fields,
    Game,
    InputError,
    IntRow,
    LastMove,
    Paint,
    Pen,
    Rules,
    Scene,
    award,
    count_bits,
    draw,
    end_without_winner,
    lowest_bit,
    palette,
    rounded_box,
    rule,
    win,
    without_lowest,
    write_bits,
)

CARDS = ("Js", "Jh", "Qs", "Qh", "Ks", "Kh")  # so a card's rank is half its number
HANDS = ("a jack", "a queen", "a king", "a pair")  # by strength
DECK, NO_CARD = len(CARDS), -1
ACTIONS = ("fold", "call", "raise")
FOLD, CALL, RAISE = range(3)
ANTE, MOST_TURNS = 1, 4
RAISE_SIZES = (2, 4)


class Table(Fields):
    cards: Annotated[IntRow, 2]  # each player's
    board: int  # NO_CARD in the first round
    stakes: Annotated[IntRow, 2]  # the chips that each player has put in
    turns: Annotated[IntRow, 2]  # for each round, how many calls and raises it has had
    raises: Annotated[IntRow, 2]  # for each round, a bit for each of those that was a raise
    folded: int


@rule
def draw_card(table: Table, first_taken: int, second_taken: int) -> int:
    """Draw evenly from the deck without two cards, either of which may be NO_CARD."""
    left = (1 << DECK) - 1
    for card in (first_taken, second_taken):
        if card != NO_CARD:
            left &= ~(1 << card)
    for _ in range(draw(table, count_bits(left))):
        left = without_lowest(left)
    return lowest_bit(left)


@rule
def current_round(table: Table) -> int:
    return 0 if table.board == NO_CARD else 1


@rule
def is_round_over(table: Table) -> bool:
    return table.turns[current_round(table)] >= 2 and table.stakes[0] == table.stakes[1]


@rule
def allowed_actions(table: Table) -> int:
    """A bit for each action. A player may fold only when facing a raise."""
    raises = table.raises[current_round(table)]
    may_fold = table.stakes[0] != table.stakes[1]
    may_raise = raises & (raises - 1) == 0  # there has been at most one
    return may_fold << FOLD | 1 << CALL | may_raise << RAISE


@rule
def bet(table: Table, action: int) -> None:
    now, mover = current_round(table), table.player
    table.player = 1 - mover
    if action == FOLD:
        table.folded = 1
        return
    table.stakes[mover] = table.stakes[1 - mover]
    if action == RAISE:
        table.stakes[mover] += RAISE_SIZES[now]
        table.raises[now] |= 1 << table.turns[now]
    table.turns[now] += 1


@rule
def strength(table: Table, player: int) -> int:
    """The rank of the card of `player`, from 0 to 2; or 3 for a pair with the board."""
    rank = table.cards[player] // 2
    return 3 if rank == table.board // 2 else rank


@rule
def take_pot(table: Table, winner: int) -> None:
    win(table, winner)  # this pays the ante
    award(table, winner, table.stakes[1 - winner] - ANTE)
    award(table, 1 - winner, ANTE - table.stakes[1 - winner])


@rule
def begin(table: Table) -> None:
    if table.folded:
        take_pot(table, table.player)
    elif not is_round_over(table):
        table.legal[0] = allowed_actions(table)
    elif strength(table, 0) == strength(table, 1):
        end_without_winner(table)
    else:
        take_pot(table, 0 if strength(table, 0) > strength(table, 1) else 1)


def deal(table: Table) -> None:
    table.cards[0] = draw_card(table, NO_CARD, NO_CARD)
    table.cards[1] = draw_card(table, table.cards[0], NO_CARD)


def apply(table: Table, action: int) -> None:
    bet(table, action)
    if table.board == NO_CARD and is_round_over(table):
        table.board, table.player = draw_card(table, table.cards[0], table.cards[1]), 0
    begin(table)


def resample(table: Table, player: int) -> None:
    table.cards[1 - player] = draw_card(table, table.cards[player], table.board)


def observe(table: Table, player: int, out: Bytes) -> None:
    """It shows every action so far, so that a player has perfect recall."""
    at = write_bits(out, 0, 1 << table.cards[player], DECK)
    at = write_bits(out, at, 0 if table.board == NO_CARD else 1 << table.board, DECK)
    for each in range(2):
        calls = ((1 << table.turns[each]) - 1) ^ table.raises[each]
        at = write_bits(out, at, calls, MOST_TURNS)
        at = write_bits(out, at, table.raises[each], MOST_TURNS)
    out[at], out[at + 1] = table.folded, player


def prefer(table: Table, action: int) -> float:
    """Fold a jack, call with a queen, and raise with a king or a pair."""
    return -abs(action - strength(table, table.player))


def betting(table: Table) -> str:
    """The first round's actions by their initials, and then the board and the second round's."""
    first, second = (
        "".join("cr"[raises >> turn & 1] for turn in range(turns))
        for turns, raises in zip(table.turns, table.raises, strict=True)
    )
    later = "" if table.board == NO_CARD else f"/{CARDS[table.board]}:{second}"
    return first + later + "f" * table.folded


def replay_round(table: Table, initials: str) -> None:
    for initial in initials:
        action = "fcr".index(initial)
        if table.folded or is_round_over(table) or not allowed_actions(table) >> action & 1:
            raise InputError(f"the betting {initials} is impossible")
        bet(table, action)


def cards_seen(table: Table, viewer: int | None) -> list[str]:
    """A player sees their own card, and everybody sees both at a showdown."""
    is_showdown = table.board != NO_CARD and is_round_over(table) and not table.folded
    return [CARDS[table.cards[seat]] if is_showdown or seat == viewer else "?" for seat in range(2)]


def paint_card(pen: Pen, card: str, back: tuple[int, ...]) -> None:
    face, ink = (back, palette.CREAM) if card == "?" else (palette.CREAM, palette.INK)
    pen.polygon(rounded_box((0, 0), 140, 190, 14), face, palette.INK, 3)
    pen.label(card[0], (0, 0), 96, palette.RED if card.endswith("h") else ink)


class LeducPoker(Game[Table]):
    """The deck has two jacks, queens and kings. Each player puts in one chip, and gets one card.

    - After a round of betting, one card is turned up on the board, and a second round follows.
    - **Call** to match the other's stake, which costs nothing if the stakes are equal. **Raise**
      to match it and add two chips in the first round, or four in the second. A round allows two
      raises. Facing a raise, you may **fold**, which gives up the pot.
    - At the showdown, a pair with the board wins, or else the higher card.
    """

    name = "leduc_poker"
    rules = Rules(Table, begin, apply, observe, prefer, deal=deal, resample=resample)
    return_bounds = (-13, 13)
    opening_moves = 0
    position_example = "KsJh:rc/Qh:cr"

    def configure(self) -> None:
        self.players, self.num_actions = 2, len(ACTIONS)
        self.observation_size = 2 * DECK + 4 * MOST_TURNS + 2

    def set_up(self, state: Table) -> None:
        state.board, state.stakes[:] = NO_CARD, (ANTE, ANTE)

    def read_position(self, state: Table, text: str) -> None:
        """A position is both players' cards and the first round, then the board and the second."""
        card, actions = "([JQK][sh])", "([fcr]*)"
        found = re.fullmatch(f"{card}{card}:{actions}(?:/{card}:{actions})?", text)
        if not found or len({found[1], found[2], found[4]}) < 3:
            raise InputError("it needs different cards, and each round's folds, calls and raises")
        self.set_up(state)
        state.cards[:] = CARDS.index(found[1]), CARDS.index(found[2])
        replay_round(state, found[3])
        if is_round_over(state) != bool(found[4]):
            raise InputError("the board is turned up exactly when the first round is over")
        if found[4]:
            state.board, state.player = CARDS.index(found[4]), 0
            replay_round(state, found[5])

    def write_position(self, state: Table) -> str:
        return f"{CARDS[state.cards[0]]}{CARDS[state.cards[1]]}:{betting(state)}"

    def action_text(self, state: Table, action: int) -> str:
        return ACTIONS[action]

    def board_text(self, state: Table, viewer: int | None, paint: Paint) -> str:
        lines = [
            paint(f"player_{seat} holds {card}, and has put in {state.stakes[seat]}", seat)
            for seat, card in enumerate(cards_seen(state, viewer))
        ]
        board = "no card yet" if state.board == NO_CARD else CARDS[state.board]
        return "\n".join([*lines, f"board: {board}", f"betting: {betting(state) or 'none'}"])

    def draw(self, state: Table, viewer: int | None, last: LastMove[Table] | None) -> Scene:
        pen, sides = Pen().at((BOARD_SIZE / 2, BOARD_SIZE / 2)), palette.PLAYERS[:2]
        pen.polygon(rounded_box((0, 0), BOARD_SIZE, BOARD_SIZE, 0), palette.FELT)
        if state.board != NO_CARD:
            pen.label("Board", (0, -240), 30, palette.CREAM)
            paint_card(pen.at((0, -120)), CARDS[state.board], palette.WOOD)
        for seat, card in enumerate(cards_seen(state, viewer)):
            place, (name, colour) = pen.at((340 * seat - 170, 80)), sides[seat]
            place.label(name, (0, -125), 34, palette.CREAM)
            paint_card(place, card, colour)
            place.label(f"stake {state.stakes[seat]}", (0, 135), 34, palette.GOLD)
        owed, rise = max(state.stakes) - min(state.stakes), RAISE_SIZES[state.board != NO_CARD]
        prompt = f"A call costs {owed or 'nothing'}, and a raise {rise} more."
        return Scene(BOARD_SIZE, BOARD_SIZE, pen.shapes, sides, prompt=prompt)

    def ending(self, state: Table) -> str:
        if state.folded:
            return f"player_{1 - state.winner} folded."
        first, second = (HANDS[strength(state, seat)] for seat in range(2))
        return f"player_0 shows {first}, and player_1 {second}."
