"""Checks of a game's own code: all that compiled code and the other floors take on trust.

Each takes a state, and returns what is wrong with it, if anything.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ludotheque.core import flow, rules, state
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.jit.compiler import Floats, States
from ludotheque.jit.fields import NOBODY
from ludotheque.support.errors import InputError, place_of, shorten

Problem = str | None
_UNWRITTEN = 0x55


def _guess(states: States, preferences: Floats, values: Floats) -> int:
    position, total = states[0], 0
    action = flow.next_legal(position, flow.NO_ACTION)
    while action != flow.NO_ACTION:
        preferences[action] = rules.prefer(position, action)
        total ^= rules.urgency(position, action)
        action = flow.next_legal(position, action)
    for player in range(position.players):
        values[player] = rules.evaluate(position, player)
    return total ^ rules.moves_left(position) ^ rules.position_hash(position)


def compile_all(game: Game[Any]) -> None:
    """Compile every rule of `game`, and work out its planes."""
    for kernel in (*state.KERNELS, _guess):
        game.kernels[kernel]
    if game.has_planes:
        game.planes(np.zeros(game.observation_size, np.bool_))


def player_can_act(now: State) -> Problem:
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
    for player in range(now.game.players):
        out = np.full(now.game.observation_size, _UNWRITTEN, np.int8)
        now.game.kernels[state.write_observation](now.data, player, out)
        if len(wrong := np.flatnonzero(out & ~1)):
            value = out[wrong[0]]
            fault = "is not written" if value == _UNWRITTEN else f"is {value}, not 0 or 1"
            where = place_of(now.game.rules.observe)
            return f"{where}: entry {wrong[0]} of player {player}'s observation {fault}"
    return None


def position_reads_back(now: State) -> Problem:
    if now.is_truncated:  # by a counter, which is no part of a position
        return None
    text, where = now.text(), place_of(type(now.game).read_position)
    try:
        again = now.game.parse(text)
    except InputError as error:
        return f"{where}: read_position refuses what write_position wrote: {error}"
    for part in ("text",) if now.is_over else ("text", "legal_actions", "status_text", "key"):
        before, after = getattr(now, part)(), getattr(again, part)()
        if before != after:
            changed = f"{part}() {shorten(after)} instead of {shorten(before)}"
            return f"{where}: {shorten(text)} reads back with {changed}"
    return None


def moves_named(now: State) -> Problem:
    game, fields = now.game, now.fields
    texts = [game.move_text(fields, actions) for actions in now.action_paths()]
    for text in texts:
        if not (isinstance(text, str) and text.strip() and text.isprintable()) or ";" in text:
            return f"a record cannot hold the move {shorten(text)}"
        if texts.count(text) > 1:
            return f"two legal moves are both written {text!r}"
    if texts and game.matching_moves(texts[-1], texts) != texts[-1:]:
        return f"typing {texts[-1]!r} does not choose that move alone"
    return None


def guesses_in_range(now: State) -> Problem:
    if now.is_over:
        return None
    game = now.game
    preferences, values = np.zeros(game.num_actions), np.zeros(game.players)
    game.kernels[_guess](now.data, preferences, values)
    if not np.isfinite(preferences).all():
        return f"{place_of(game.rules.prefer)}: prefer is not finite: {preferences.tolist()}"
    if not (np.abs(values) <= 1).all():
        return f"{place_of(game.rules.evaluate)}: evaluate must be from -1 to 1: {values.tolist()}"
    return None


def chance_declared(now: State) -> Problem:
    game = now.game
    if game.rules.has_secrets and not game.has_dice:
        return "the rules give resample, so the class must set has_dice = True"
    for action in [] if game.has_dice else now.legal_actions():
        after = now.clone()
        after.apply(action)
        if after.fields.dice != now.fields.dice:
            return f"action {action} draws from the dice, so the class must set has_dice = True"
    for player in range(0 if now.is_over else game.players):
        other = now.resample_hidden(player, seed=0)
        same_mask = np.array_equal(other.action_mask(player), now.action_mask(player))
        if not (same_mask and np.array_equal(other.observe(player), now.observe(player))):
            return f"resample changes what player {player} sees: a secret shows, or a fact is lost"
    return None


def symmetries_hold(game: Game[Any], seed: int, actions: Sequence[int]) -> Problem:
    """Play the image of a game, under each symmetry that leaves its start as it is."""
    for index, symmetry in enumerate(game.symmetries()):
        for part, size in zip(symmetry, (game.observation_size, game.num_actions), strict=True):
            if sorted(part) != list(range(size)):
                return f"symmetry {index} must reorder all of 0 to {size - 1}"
        played, image = game.initial_state(seed), game.initial_state(seed)
        for step, action in enumerate([] if game.has_dice else actions):
            seen, mask = game.apply_symmetry(index, played.observe(), played.action_mask())
            if not (np.array_equal(seen, image.observe()) and (mask == image.action_mask()).all()):
                if step == 0 and not np.array_equal(seen, image.observe()):
                    break
                return f"after {step} actions, symmetry {index} gives another observation or mask"
            played.apply(action)
            image.apply(symmetry.actions[action])
    return None


Check = Callable[[State], Problem]
AT_EVERY_TURN: Sequence[Check] = (player_can_act, observation_written, guesses_in_range)
AT_SOME_TURNS: Sequence[Check] = (position_reads_back, moves_named, chance_declared)
