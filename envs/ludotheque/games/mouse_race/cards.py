"""The action cards. A card is one byte: its kind, and its number or colour."""

from ludotheque.jit.compiler import rule

KINDS = ("advance", "push", "pull", "run", "cat", "dog", "greedy", "swap", "again", "stop", "trap")
ADVANCE, PUSH, PULL, RUN, CAT, DOG, GREEDY, SWAP, AGAIN, PLACE_STOP, PLACE_TRAP = range(len(KINDS))
COLOURS = 4
NUMBER_BITS = 3
# The lowest and highest number of the kinds that carry one.
NUMBER_RANGES = {ADVANCE: (1, 6), PUSH: (1, 6), PULL: (1, 6), RUN: (0, COLOURS - 1)}


def make_card(kind: int, number: int = 0) -> int:
    return kind << NUMBER_BITS | number


@rule
def kind_of(card: int) -> int:
    return card >> NUMBER_BITS


@rule
def number_on(card: int) -> int:
    return card & ((1 << NUMBER_BITS) - 1)


def card_name(card: int) -> str:
    kind = kind_of(card)
    return f"{KINDS[kind]}{number_on(card)}" if kind in NUMBER_RANGES else KINDS[kind]
