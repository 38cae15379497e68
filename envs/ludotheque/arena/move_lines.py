"""A line of moves from the start, as ballot decks and opening books print them."""

import re

from ludotheque.core.state import State
from ludotheque.support.errors import InputError, shorten

_NUMBER = re.compile(r"\(?\d+(?:\.+|[:)])")  # a move's or an entry's, such as "1." or "12)"
_REMARK = re.compile(r"\{[^}]*\}|\((?!\d+\))[^)]*\)")


def read_move_line(start: State, text: str) -> list[str]:
    """The moves of `text`, in their standard form, which must be legal from `start`.

    Spaces, commas or semicolons separate them. Move numbers, a number before the entry, remarks
    in braces or parentheses and a final `*` are ignored, unless the game writes its moves so.
    """
    notation = "".join(start.legal_moves())
    if not {"(", "{"} & set(notation):
        text = _REMARK.sub(" ", text)
    separators = "".join({",", ";"} - set(notation))
    words = re.findall(rf"[^\s{separators}]+", text)
    state, moves, at = start.clone(), list[str](), 0
    while at < len(words):
        move, used = _first_move(state, words[at:])
        number = _NUMBER.match(words[at])
        if move:
            state.play(move)
            moves.append(move)
            at += used
        elif number and number[0] != words[at]:
            words[at] = words[at].removeprefix(number[0])
        elif number or words[at:] == ["*"] or (not at and words[0].isdigit()):
            at += 1
        else:
            state.find_move(words[at])  # this says what is wrong with it
    if not moves:
        raise InputError(f"{shorten(text)} holds no move")
    return moves


def _first_move(state: State, words: list[str]) -> tuple[str, int]:
    """The legal move that the `words` begin with, or "", and how many of them it takes."""
    legal = [] if state.is_over else state.legal_moves()
    # A game may ignore spaces, and would then read the two moves "1 2" as the move "12".
    for count in sorted({1, *(len(move.split()) for move in legal)}, reverse=True):
        matches = state.game.matching_moves(" ".join(words[:count]), legal)
        if len(matches) == 1 and count in (1, len(matches[0].split())):
            return matches[0], count
    return "", 0
