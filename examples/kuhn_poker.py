"""Kuhn poker: each player antes a chip, is dealt one of three cards, and may bet one chip more."""

import re
from typing import Annotated

from ludotheque.authoring import (
    Bytes,
    Fields,
    Game,
    InputError,
    IntRow,
    Paint,
    Rules,
    award,
    count_bits,
    draw,
    rule,
    win,
    write_bits,
)

CARDS, ACTIONS = "JQK", ("pass", "bet")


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


class KuhnPoker(Game[Hand]):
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

    def action_text(self, state: Hand, action: int) -> str:
        return ACTIONS[action]

    def board_text(self, state: Hand, viewer: int | None, paint: Paint) -> str:
        cards = [CARDS[state.cards[seat]] if seat == viewer else "?" for seat in range(2)]
        return f"{cards[0]} against {cards[1]}, betting: {betting(state) or 'none'}"
