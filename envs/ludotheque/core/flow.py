"""The compiled steps of any game: ending and paying, starting, playing, and legal actions."""

import math

from ludotheque.core import rules
from ludotheque.core.chance import draw_from
from ludotheque.jit.bits import count_bits, has_bit, lowest_bit, nth_bit, write_bits
from ludotheque.jit.compiler import Bytes, Ints, large_rule, rule
from ludotheque.jit.fields import FORFEITED, MAX_PLAYERS, NOBODY, TERMINATED, TRUNCATED, Fields
from ludotheque.jit.memory import copy_state as copy_state


@rule
def _pay(state: Fields, player: int, amount: float) -> None:
    state.rewards[player] += amount
    state.returns[player] += amount


@rule
def award(state: Fields, player: int, amount: float) -> None:
    """Give a player a reward for the action that is being played.

    It is part of the game's result, unless `Game.has_shaping` is true or `Game.has_payoffs` False.
    """
    _pay(state, player, amount)  # `win` does not come through here, so `Game.type` can tell


@rule
def clear_legal(state: Fields) -> None:
    """Mark every action as illegal, before you set the new legal ones."""
    for word in range(len(state.legal)):
        state.legal[word] = 0


@rule
def _end(state: Fields, status: int) -> None:
    state.status = status
    state.mid_move = 0
    clear_legal(state)


@large_rule
def _pay_against_the_rest(state: Fields, player: int, amount: float) -> None:
    for seat in range(state.players):
        _pay(state, seat, amount if seat == player else -amount / (state.players - 1))


@rule
def win(state: Fields, player: int) -> None:
    """End the game with a winner, who gets a reward of 1. The others split -1 equally."""
    _end(state, TERMINATED)
    state.winner = player
    _pay_against_the_rest(state, player, 1.0)


@rule
def end_without_winner(state: Fields) -> None:
    """End the game as a draw, or as a lost puzzle, with no reward."""
    _end(state, TERMINATED)


@rule
def truncate(state: Fields) -> None:
    """End the game because it has reached a length cap. Nobody gets a reward."""
    _end(state, TRUNCATED)


@rule
def forfeit(state: Fields) -> None:
    """End the game against the player to act, who stays in `player`."""
    _end(state, FORFEITED)
    if state.players > 1:
        _pay_against_the_rest(state, state.player, -1.0)


@rule
def utility(state: Fields, player: int, has_payoffs: bool) -> float:
    """What the game has paid `player`, shaping aside. At its end, that is the player's result."""
    if has_payoffs:
        return state.returns[player]
    if state.winner == NOBODY:
        return 0.0
    return 1.0 if state.winner == player else -1.0 / (state.players - 1)


NO_ACTION = -1
SAME_SCORE = 1e-9


@large_rule
def start(state: Fields, template: Fields) -> None:
    """Begin a new game from the template, carrying on the state's own dice."""
    dice = state.dice
    copy_state(state, template)
    state.dice = dice
    if not state.preset:
        rules.deal(state)
    rules.begin(state)


@rule
def is_legal(state: Fields, action: int) -> bool:
    """Return whether an action is legal. It must lie within the game's action space."""
    return has_bit(state.legal, action)


@rule
def play(state: Fields, action: int) -> None:
    """Play an action of the game's space. An illegal one forfeits."""
    for player in range(MAX_PLAYERS):
        state.rewards[player] = 0.0
    if is_legal(state, action):
        rules.apply(state, action)
    else:
        forfeit(state)


@rule
def count_legal(state: Fields) -> int:
    """Return the number of legal actions."""
    count = 0
    for word in range(len(state.legal)):
        count += count_bits(state.legal[word])
    return count


@rule
def has_legal(state: Fields) -> bool:
    """Whether any action is legal in `state`."""
    bits = 0
    for word in range(len(state.legal)):
        bits |= state.legal[word]
    return bits != 0


@rule
def next_legal(state: Fields, after: int) -> int:
    """The lowest legal action above `after`, or NO_ACTION. Start from NO_ACTION."""
    first = after + 1
    for word in range(first >> 6, len(state.legal)):
        bits = state.legal[word]
        if word == first >> 6:
            bits &= -1 << (first & 63)
        if bits:
            return word * 64 + lowest_bit(bits)
    return NO_ACTION


@rule
def nth_legal(state: Fields, rank: int) -> int:
    """The legal action that has `rank` legal ones below it."""
    word = below = total = 0
    for passed in range(len(state.legal) - 1):
        total += count_bits(state.legal[passed])
        beyond = rank >= total
        word += beyond
        below = total if beyond else below
    return word * 64 + nth_bit(state.legal[word], rank - below)


@rule
def random_action(state: Fields, rngs: Ints, index: int) -> int:
    """A legal action, drawn evenly from the generator `rngs[index]`."""
    return nth_legal(state, draw_from(rngs, index, count_legal(state)))


@large_rule
def preferred_action(state: Fields, rngs: Ints, index: int) -> int:
    """The action that the game's heuristic likes best, with ties broken at random."""
    action = choice = next_legal(state, NO_ACTION)
    if count_legal(state) == 1:
        return choice
    best, ties = -math.inf, 0
    while action != NO_ACTION:
        score = rules.prefer(state, action)
        if score > best + SAME_SCORE:
            best, choice, ties = score, action, 1
        elif score >= best - SAME_SCORE:
            ties += 1
            choice = action if draw_from(rngs, index, ties) == 0 else choice
        action = next_legal(state, action)
    return choice


@rule
def write_mask(state: Fields, player: int, mask: Bytes) -> None:
    """The legal actions as zeros and ones; all zeros for a player who is not to act."""
    shown, count = -1 if player == state.player else 0, len(mask)
    last = len(state.legal) - 1
    for word in range(last):
        if count >= 64 * (word + 1):
            write_bits(mask, 64 * word, state.legal[word] & shown, 64)
    word = min(count >> 6, last)
    if count > 64 * word:
        write_bits(mask, 64 * word, state.legal[word] & shown, count - 64 * word)
