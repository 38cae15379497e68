"""How games end and what that pays. Games call these; the amounts are written only here."""

from ludotheque.jit.compiler import large_rule, rule
from ludotheque.jit.fields import FORFEITED, NOBODY, TERMINATED, TRUNCATED, Fields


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
