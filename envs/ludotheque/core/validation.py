"""Checks of a user's game, first of its class and then of its rules in random play.

Each check takes a state and returns what is wrong with it, if anything. `ludotheque check` runs the
same checks for longer, among others.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import random
import re
from collections.abc import Callable, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from ludotheque.core import flow, rules, state
from ludotheque.core.rules import Rules
from ludotheque.core.state import State
from ludotheque.jit.cache import cache_folder
from ludotheque.jit.compiler import Floats, States
from ludotheque.jit.fields import MAX_PLAYERS, NOBODY, layout
from ludotheque.support.errors import RulesError, place_of, shorten
from ludotheque.support.options import Option, as_integer

if TYPE_CHECKING:
    from ludotheque.core.game import Game


def _mistake(kind: type, problem: str) -> RulesError:
    return RulesError(f"{place_of(kind)}: {kind.__name__} {problem}")


def check_definition(kind: Any) -> None:
    """Refuse a subclass of `Game` that lacks a part."""
    if kind.is_hosted:
        return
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


Problem = str | None
StateCheck = Callable[[State], Problem]

_TURNS, _MOST_TURNS_IN_A_GAME = 3000, 1000
_UNWRITTEN, _SPARE_ENTRIES = 0x55, 1024
_UNWRITTEN_REAL = -(2.0**100)
_passed: set[str] = set()


def call_heuristics(states: States, preferences: Floats, values: Floats) -> int:
    """A kernel: call each optional rule that helps the searches, in the first of `states`."""
    position, total = states[0], 0
    action = flow.next_legal(position, flow.NO_ACTION)
    while action != flow.NO_ACTION:
        preferences[action] = rules.prefer(position, action)
        total ^= rules.urgency(position, action)
        action = flow.next_legal(position, action)
    for player in range(position.players):
        values[player] = rules.evaluate(position, player)
    return total ^ rules.moves_left(position) ^ rules.position_hash(position)


def player_can_act(now: State) -> Problem:
    """A game that goes on has a player with a legal action, and a finished one has none."""
    game, fields = now.game, now.fields
    if not 0 <= fields.player < game.players:
        return f"state.player is {fields.player}, and the players are 0 to {game.players - 1}"
    if not NOBODY <= fields.winner < game.players:
        return f"the winner is {fields.winner}, and the players are 0 to {game.players - 1}"
    legal = now.legal_actions()
    if now.is_over:
        return "state.legal was set after the game had ended" if legal else None
    if not legal:
        return "the game goes on, but no action is legal; end it, or give the player a pass"
    if legal[-1] >= game.num_actions:
        return f"action {legal[-1]} is legal, but num_actions is {game.num_actions}"
    return None


def observation_written(now: State) -> Problem:
    """`observe` writes 0 or 1, or a finite real number, into every entry and nowhere else."""
    game, size = now.game, now.game.observation_size
    is_real = game.rules.real_observations
    unwritten, allowed = (_UNWRITTEN_REAL, "finite") if is_real else (_UNWRITTEN, "0 or 1")
    for player in range(game.players):
        out = np.full(size + _SPARE_ENTRIES, unwritten, game.observation_dtype)
        game.kernels[state.write_observation](now.data, player, entries := out[:size])
        if (out[size:] != unwritten).any():
            return f"{place_of(game.rules.observe)}: it writes beyond observation_size, {size}"
        is_wrong = ~np.isfinite(entries) | (entries == unwritten) if is_real else entries & ~1
        if len(wrong := np.flatnonzero(is_wrong)):
            value = out[wrong[0]]
            fault = "is not written" if value == unwritten else f"is {value}, not {allowed}"
            where = place_of(game.rules.observe)
            return f"{where}: entry {wrong[0]} of player {player}'s observation {fault}"
    return None


def guesses_in_range(now: State) -> Problem:
    """`prefer` is finite, and `evaluate` guesses no more than the game could pay."""
    if now.is_over:
        return None
    game = now.game
    preferences, values = np.zeros(game.num_actions), np.zeros(game.players)
    game.kernels[call_heuristics](now.data, preferences, values)
    if len(wrong := np.flatnonzero(~np.isfinite(preferences))):
        found = f"it gives {preferences[wrong[0]]} for action {wrong[0]}"
        return f"{place_of(game.rules.prefer)}: prefer is not finite: {found}"
    limit = max(game.type.max_return - game.type.min_return, 1) if game.type.has_payoffs else 1
    if len(wrong := np.flatnonzero(~(np.isfinite(values) & (np.abs(values) <= limit)))):
        allowed = f"from {-limit:g} to {limit:g}" if np.isfinite(limit) else "finite"
        found = f"it gives {values[wrong[0]]:g} for player {wrong[0]}"
        return f"{place_of(game.rules.evaluate)}: evaluate must be {allowed}, but {found}"
    return None


STATE_CHECKS: Sequence[StateCheck] = (player_can_act, observation_written, guesses_in_range)


def vet_rules(game: Game[Any]) -> None:
    """Raise RulesError if some random games of a user's `game` show a mistake in its rules.

    A pass is remembered in the cache folder, so that it costs nothing until the rules or the
    options change. The package's own games are not tested, and hosted ones are tried when made.
    """
    if game.is_hosted or type(game).__module__.startswith("ludotheque.games."):
        return
    if (key := _key_of(game)) in _passed:
        return
    marker = cache_folder() / "vetted" / key
    is_traced = game.kernels.digest is not None
    if not (is_traced and os.path.exists(marker)):
        _play_random_games(game)
        with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
            if is_traced:
                marker.parent.mkdir(parents=True, exist_ok=True)
                marker.touch()
    _passed.add(key)


def _key_of(game: Game[Any]) -> str:
    """A digest of all that the verdict depends on. The template holds the options and the start."""
    code = game.kernels.digest or id(game.kernels)
    sizes = game.num_actions, game.observation_size, game.observation_dtype
    payoffs = game.has_payoffs, game.has_shaping, game.return_bounds
    checks = [check.__name__ for check in STATE_CHECKS]
    described = repr((code, game.template.tobytes(), sizes, payoffs, checks))
    return hashlib.sha256(described.encode()).hexdigest()[:32]


def _play_random_games(game: Game[Any]) -> None:
    rng, turns = random.Random(0), 0
    for seed in count():
        now, actions = game.initial_state(seed), list[int]()
        while True:
            turns += 1
            if problem := next(filter(None, (check(now) for check in STATE_CHECKS)), None):
                raise RulesError(
                    f"the rules of {game.name} have a mistake: {problem}\n"
                    f"It shows in initial_state({seed}) after the actions {shorten(actions)}. "
                    "Run `ludotheque check` on the game for a full report."
                )
            if turns >= _TURNS:
                return
            if now.is_over or len(actions) >= _MOST_TURNS_IN_A_GAME:
                break
            actions.append(rng.choice(now.legal_actions()))
            now.apply(actions[-1])
