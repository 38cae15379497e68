"""What a game's class must get right before any of its code is compiled."""

import re
from typing import Any

import numpy as np

from ludotheque.core.rules import Rules
from ludotheque.jit.fields import MAX_PLAYERS, layout
from ludotheque.support.errors import RulesError, place_of
from ludotheque.support.options import Option, as_integer


def _mistake(kind: type, problem: str) -> RulesError:
    return RulesError(f"{place_of(kind)}: {kind.__name__} {problem}")


def check_definition(kind: Any) -> None:
    """Refuse a subclass of `Game` that lacks a part."""
    name = getattr(kind, "name", None)
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name)):
        raise _mistake(kind, 'needs a name of letters, digits and underscores: name = "my_game"')
    if type(kind.version) is not int or kind.version < 0:
        raise _mistake(kind, "needs a whole number from 0 as its version")
    if not isinstance(getattr(kind, "rules", None), Rules):
        raise _mistake(kind, "needs its rules: rules = Rules(fields, begin, apply, observe)")
    if kind.__abstractmethods__:
        raise _mistake(kind, f"must define {', '.join(sorted(kind.__abstractmethods__))}")
    if not all(isinstance(option, Option) for option in kind.own_options.values()):
        raise _mistake(kind, "needs options.integer(…) or the like for each of its own_options")


def check_sizes(game: Any) -> None:
    """Refuse sizes from `configure` that would let compiled code leave its arrays."""
    kind = type(game)
    for name in ("players", "num_actions", "observation_size"):
        if (as_integer(getattr(game, name, None)) or 0) < 1:
            raise _mistake(kind, f"must set self.{name} in configure, to a whole number from 1")
    if game.players > MAX_PLAYERS:
        raise _mistake(kind, f"has {game.players} players, and the most is {MAX_PLAYERS}")
    if game.solo != (game.players == 1):
        raise _mistake(kind, "must set solo = True if it has one player, and only then")
    bounds = game.return_bounds
    if bounds is not None and not (np.shape(bounds) == (2,) and bounds[0] < bounds[1]):
        raise _mistake(kind, "needs return_bounds = (least, most), with the least below the most")
    legal, words = layout(game.rules.fields)["legal"], -(-game.num_actions // 64)
    if legal.base != "int64" or legal.itemsize < 8 * words:
        raise _mistake(
            kind,
            f"has {game.num_actions} actions, so {game.rules.fields.__name__} must declare "
            f"legal: Annotated[IntRow, {words}]",
        )
