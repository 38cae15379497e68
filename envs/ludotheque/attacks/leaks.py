"""The information states in which a strategy gives most away to its best responses."""

from dataclasses import dataclass

import numpy as np

from ludotheque.attacks.best_response import Gains, reach_chances, respond
from ludotheque.attacks.game_tree import GameTree
from ludotheque.core import arrays
from ludotheque.core.state import State
from ludotheque.jit.compiler import Floats

_LISTED = 5
_LONGEST_VIEW = 4  # lines
_LEAST_COST = 1e-6  # of the game's `return_scale`


@dataclass(frozen=True)
class Leak:
    """An information state in which the agent gives something away."""

    seat: int  # the agent's
    situation: str  # what the agent sees there; or, failing that, a position that it may be in
    plays: dict[str, float]  # the chance that it gives each action
    better: str  # the action that would do best there
    cost: float  # what that difference is worth in a game against a best response, on average


def _choice_values(tree: GameTree, strategy: Floats, gains: Gains, least: float) -> Floats:
    """Each choice's value for its mover, times the chance that a best response leads there.

    Without secrets, the value is that of perfect play from then on. With secrets there is no such
    thing, so it is that of the best play against the best response. A response that gains less
    than `least` is left out.
    """
    game, totals = tree.game, np.zeros(len(strategy))
    seats, has_secrets = list(range(game.players)), game.type.has_secrets
    perfect = None if has_secrets else respond(tree, strategy, seats)[0]
    for attacker, response in enumerate(gains.responses):
        if gains.best_values[attacker] - gains.values[attacker] < least:
            continue
        reach = reach_chances(tree, strategy if game.solo else response)
        for seat in (each for each in seats if each != attacker or game.solo):
            values = respond(tree, response, [seat])[0] if perfect is None else perfect
            indices, parents = tree.edges_of(np.flatnonzero((tree.movers == seat) & (reach > 0)))
            edges = tree.edges[indices]
            choices = tree.first_choices[tree.infos[parents]] + edges["rank"]
            amounts = reach[parents] * edges["chance"] * values[edges["child"], seat]
            totals += np.bincount(choices, amounts, len(totals)) / game.players
    return totals


def _situation(state: State) -> str:
    """What the mover knows of `state`, on one line."""
    if not state.game.type.has_secrets:
        return state.text()
    *view, _ = state.render(state.current_player).split("\n")  # the last line says who is to move
    if any(view) and len(view) <= _LONGEST_VIEW:
        return "; ".join(view)
    return f"{state.text()}, or any position that looks the same"


def worst_leaks(tree: GameTree, strategy: Floats, gains: Gains) -> list[Leak]:
    """The costliest few information states of a `strategy`, given the `gains` against it."""
    game, least = tree.game, _LEAST_COST * tree.game.type.return_scale
    values, firsts = _choice_values(tree, strategy, gains, least), tree.first_choices[:-1]
    costs = np.maximum.reduceat(values, firsts) - np.add.reduceat(values * strategy, firsts)
    leaks = []
    for info in np.argsort(-costs, kind="stable")[:_LISTED]:
        if costs[info] < least:
            break
        state = arrays.state_at(game, tree.states, tree.first_nodes[info])
        choices, seat = tree.choices_of(np.array([info])), state.current_player
        texts = [state.action_text(action) for action in state.legal_actions()]
        plays = {text: float(p) for text, p in zip(texts, strategy[choices], strict=True) if p > 0}
        better = texts[values[choices].argmax()]
        leaks.append(Leak(seat, _situation(state), plays, better, float(costs[info])))
    return leaks
