"""Checks of a game's own code, beyond those that `core.vetting` runs on every user's game.

Each takes a state, and returns what is wrong with it, if anything.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ludotheque.core import state, validation
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.core.validation import Problem, StateCheck
from ludotheque.support.errors import InputError, place_of, shorten


def compile_all(game: Game[Any]) -> None:
    """Compile every rule of `game`, and work out its planes."""
    for kernel in (*state.KERNELS, validation.call_heuristics):
        game.kernels[kernel]
    if game.has_planes:
        game.planes(np.zeros(game.observation_size, np.bool_))


def position_reads_back(now: State) -> Problem:
    """Parsing the text of a position gives that position again."""
    if now.is_truncated:  # a counter did that, and counters are no part of a position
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
    """The legal moves have distinct texts, which a record can hold."""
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


def returns_in_bounds(now: State) -> Problem:
    """A game with payoffs pays finite amounts, and its results lie within its bounds."""
    if not np.isfinite(returns := now.returns()).all():
        return f"the rewards so far are not finite: {returns}"
    kind = now.game.type
    if not (now.is_over and kind.has_payoffs):
        return None
    slack = 1e-9 * kind.return_scale
    for player, amount in enumerate(returns):
        if not kind.min_return - slack <= amount <= kind.max_return + slack:
            bounds = f"{kind.min_return:g} to {kind.max_return:g}"
            return f"player {player} is paid {amount:g}, outside {bounds}; set return_bounds"
    return None


def chance_declared(now: State) -> Problem:
    """No action draws a random number in a game whose type says that it has no chance."""
    for action in [] if now.game.type.has_chance else now.legal_actions():
        after = now.clone()
        after.apply(action)
        if after.fields.dice != now.fields.dice:
            return f"action {action} draws a random number, so the class must set has_chance = True"
    return None


def _data_and_texts(player: int, now: State) -> dict[str, object]:
    actions = now.legal_actions() if player == now.current_player else []
    return {
        f"the observation of player {player}": now.observe(player).tobytes(),
        f"the mask of player {player}": now.action_mask(player).tobytes(),
        f"the text for player {player}": now.render(player),
        "the text for onlookers": now.render(),
        "the narration": now.narrate(),
        "the text of a legal action": [now.action_text(action) for action in actions],
    }


def _pictures(player: int, now: State) -> dict[str, object]:
    return {
        f"the picture for player {player}": now.game.draw(now.fields, player, None),
        "the picture for onlookers": now.game.draw(now.fields, None, None),
    }


def _secret_in(views: Callable[[int, State], dict[str, object]], now: State) -> Problem:
    """Which of the `views` of a player changes when what they cannot see is drawn again."""
    if now.is_over or not now.game.type.has_chance_or_secrets:
        return None
    for player in range(now.game.players):
        other = views(player, now.resample_hidden(player, seed=abs(now.fields.dice)))
        for name, value in views(player, now).items():
            if value != other[name]:
                return (
                    f"{name} changes with resample_hidden({player}): either it gives a secret "
                    "away, or resample changes something that the player knows"
                )
    return None


def secrets_kept(now: State) -> Problem:
    """No observation, mask or text depends on what its receiver cannot see."""
    return _secret_in(_data_and_texts, now)


def secrets_not_drawn(now: State) -> Problem:
    """No picture depends on what its viewer cannot see."""
    return _secret_in(_pictures, now)


def symmetries_hold(game: Game[Any], seed: int, actions: Sequence[int]) -> Problem:
    """Play the image of a game, under each symmetry that leaves its start as it is."""
    for index, symmetry in enumerate(game.symmetries()):
        for part, size in zip(symmetry, (game.observation_size, game.num_actions), strict=True):
            if sorted(part) != list(range(size)):
                return f"symmetry {index} must reorder all of 0 to {size - 1}"
        played, image = game.initial_state(seed), game.initial_state(seed)
        for step, action in enumerate([] if game.type.has_chance_or_secrets else actions):
            seen, mask = game.apply_symmetry(index, played.observe(), played.action_mask())
            if not (np.array_equal(seen, image.observe()) and (mask == image.action_mask()).all()):
                if step == 0 and not np.array_equal(seen, image.observe()):
                    break
                return f"after {step} actions, symmetry {index} gives another observation or mask"
            played.apply(action)
            image.apply(symmetry.actions[action])
    return None


AT_EVERY_TURN: Sequence[StateCheck] = (*validation.STATE_CHECKS, returns_in_bounds)
AT_SOME_TURNS: Sequence[StateCheck] = (
    position_reads_back,
    moves_named,
    chance_declared,
    secrets_kept,
)
AT_FEW_TURNS: Sequence[StateCheck] = (secrets_not_drawn,)
