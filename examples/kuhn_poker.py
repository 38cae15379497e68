"""Kuhn poker, as a game of your own with chance, hidden information and payoffs.

From this folder:

    ludotheque check kuhn_poker:KuhnPoker
    ludotheque play kuhn_poker:KuhnPoker perfect --web
"""

import re
from collections.abc import Sequence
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
    palette,
    rounded_box,
    rule,
    win,
    write_bits,
)

CARDS, CARD_NAMES = "JQK", ("jack", "queen", "king")
ACTIONS, ANSWERS = ("pass", "bet"), ("fold", "call")  # the same actions, before and after a bet


class Hand(Fields):
    cards: Annotated[IntRow, 2]  # each player's
    turns: int  # how many actions have been played
    bets: int  # a bit for each of those that was a bet


@rule
def resample(hand: Hand, player: int) -> None:
    """Give the opponent one of the two cards that `player` does not hold."""
    hand.cards[1 - player] = (hand.cards[player] + 1 + draw(hand, 2)) % 3


def deal(hand: Hand) -> None:
    hand.cards[0] = draw(hand, 3)
    resample(hand, 0)


@rule
def begin(hand: Hand) -> None:
    hand.legal[0] = 0b11
    if hand.turns < 2 or (hand.turns == 2 and hand.bets == 0b10):
        return
    if count_bits(hand.bets) == 1:  # the last player passed after a bet, and so folded
        win(hand, hand.player)
        return
    winner = 0 if hand.cards[0] > hand.cards[1] else 1
    win(hand, winner)  # this pays the ante
    if hand.bets:
        award(hand, winner, 1.0)
        award(hand, 1 - winner, -1.0)


def apply(hand: Hand, action: int) -> None:
    hand.bets |= action << hand.turns
    hand.turns += 1
    hand.player = 1 - hand.player
    begin(hand)


def observe(hand: Hand, player: int, out: Bytes) -> None:
    at = write_bits(out, 0, 1 << hand.cards[player], 3)
    at = write_bits(out, at, 1 << hand.turns, 4)
    at = write_bits(out, at, hand.bets, 3)
    out[at] = player


def betting(hand: Hand) -> str:
    return "".join("pb"[hand.bets >> turn & 1] for turn in range(hand.turns))


def stake(hand: Hand, seat: int) -> int:
    return 1 + betting(hand)[seat::2].count("b")


def cards_seen(hand: Hand, viewer: int | None) -> list[str]:
    """A player sees their own card, and everybody sees both at a showdown."""
    if betting(hand) in ("pp", "bb", "pbb"):
        return [CARDS[card] for card in hand.cards]
    return [CARDS[hand.cards[seat]] if seat == viewer else "?" for seat in range(2)]


class KuhnPoker(Game[Hand]):
    """The deck is a jack, a queen and a king. Each player puts in one chip, and gets one card.

    - In turn, you may **pass**, or **bet** one more chip.
    - Facing a bet, you may **fold**, which gives up the pot, or **call** with one more chip.
    - After two passes or a call, the cards are shown, and the higher one takes the pot.
    """

    name = "kuhn_poker"
    rules = Rules(Hand, begin, apply, observe, deal=deal, resample=resample)
    return_bounds = (-2, 2)
    opening_moves = 0
    position_example = "KJ:pb"

    def configure(self) -> None:
        self.players, self.num_actions, self.observation_size = 2, 2, 11

    def read_position(self, state: Hand, text: str) -> None:
        found = re.fullmatch(r"([JQK])(?!\1)([JQK]):([pb]{0,2}|pb[pb])", text)
        if not found:
            raise InputError("it needs two different cards, and then the passes and bets so far")
        state.cards[:] = CARDS.index(found[1]), CARDS.index(found[2])
        state.turns, state.player = len(found[3]), len(found[3]) % 2
        state.bets = sum(1 << turn for turn, letter in enumerate(found[3]) if letter == "b")

    def write_position(self, state: Hand) -> str:
        return f"{CARDS[state.cards[0]]}{CARDS[state.cards[1]]}:{betting(state)}"

    def draw(self, state: Hand, viewer: int | None, last: LastMove[Hand] | None) -> Scene:
        pen, sides = Pen().at((BOARD_SIZE / 2, BOARD_SIZE / 2)), palette.PLAYERS[:2]
        pen.polygon(rounded_box((0, 0), BOARD_SIZE, BOARD_SIZE, 0), palette.FELT)
        for seat, card in enumerate(cards_seen(state, viewer)):
            place, (name, colour) = pen.at((260 * seat - 130, 0)), sides[seat]
            place.label(name, (0, -195), 36, palette.CREAM)
            face, ink = (colour, palette.CREAM) if card == "?" else (palette.CREAM, palette.INK)
            place.polygon(rounded_box((0, -30), 180, 250, 16), face, palette.INK, 3)
            place.label(card, (0, -30), 120, ink)
            for chip in range(stake(state, seat)):
                place.disc((0, 150 + 60 * chip), 26, colour, palette.CREAM, 6)
        prompt = "Call with one more chip, or fold." if state.bets else "Bet a chip, or pass."
        return Scene(BOARD_SIZE, BOARD_SIZE, pen.shapes, sides, prompt=prompt)

    def action_text(self, state: Hand, action: int) -> str:
        if state.bets:
            return ANSWERS[action]
        return ACTIONS[action]

    def matching_moves(self, typed: str, moves: Sequence[str]) -> list[str]:
        """The literature says pass and bet for a fold and a call too."""
        answer = dict(zip(ACTIONS, ANSWERS, strict=True)).get(typed.strip().lower(), typed)
        return super().matching_moves(typed, moves) or super().matching_moves(answer, moves)

    def board_text(self, state: Hand, viewer: int | None, paint: Paint) -> str:
        return "\n".join(
            paint(f"player_{seat} holds {card}, and has put in {stake(state, seat)}", seat)
            for seat, card in enumerate(cards_seen(state, viewer))
        )

    def ending(self, state: Hand) -> str:
        if "?" in cards_seen(state, None):
            return f"player_{1 - state.winner} folded."
        return f"The {CARD_NAMES[max(state.cards)]} beats the {CARD_NAMES[min(state.cards)]}."
