"""Who sits where, from the arguments of `ludotheque play`."""

import argparse
from typing import Any

from ludotheque.core.game import Game
from ludotheque.play.levels import LEVELS
from ludotheque.play.session import HUMAN
from ludotheque.support.errors import InputError
from ludotheque.support.options import one_of, whole_number


def named_players(given: argparse.Namespace) -> tuple[list[str], list[str], str | None]:
    """The names that were given for the seats, the agents among them, and the level."""
    names = [HUMAN if name.strip().lower() == HUMAN else name for name in given.agents]
    agents = [name for name in names if name != HUMAN]
    level = None if given.level is None else one_of("level", given.level, LEVELS)
    if level and agents:
        raise InputError("--level chooses your opponents, so name no agent with it")
    return names, agents, level


def fill_seats(game: Game[Any], names: list[str], seat: str | None, filler: str) -> list[str]:
    """A name for each seat of `game`: the `names`, a person in `seat`, and then the `filler`."""
    if HUMAN in names and seat is not None:
        raise InputError(f"give either --seat or a list of seats with {HUMAN}, not both")
    if game.solo and HUMAN not in names:
        names = names[1:]  # the agent only gives hints
    seats = names + [filler] * (game.players - len(names) - (HUMAN not in names))
    if HUMAN not in names:
        seats.insert(whole_number("--seat", seat or 0, 0, game.players - 1), HUMAN)
    if len(seats) > game.players:
        raise InputError(f"{game!r} has {game.players} seats, yours included, not {len(seats)}")
    return seats
