"""Best responses to a strategy in a game's tree, and the states where it loses most."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ludotheque.arena.table import SAFETY_CAP
from ludotheque.attacks.game_tree import BEFORE_DEAL, Edges, GameTree, Nodes
from ludotheque.core import arrays
from ludotheque.core.state import State
from ludotheque.jit.compiler import GAMELESS, Floats, FloatTable, Ints, rule, unsigned_range
from ludotheque.support.threads import check_interrupt

_SAME_VALUE = 1e-12  # relative to the game's `return_scale`
_NEVER_ENDS = 1e9  # actions


class _Pass(NamedTuple):
    """The tree, and what a pass over it reads and writes."""

    nodes: Nodes
    edges: Edges
    movers: Ints
    levels: Ints
    infos: Ints
    first_nodes: Ints
    first_choices: Ints
    seats: Ints  # those whose values are wanted
    responders: int  # a bit for each seat that takes its best action instead of the strategy's
    tolerance: float
    strategy: Floats  # [choice]
    weights: Floats  # [node]: how much it counts in its information state
    values: FloatTable  # [node, seat]: the expected return
    lengths: Floats  # [node]: the expected number of actions to the end
    choice_values: Floats  # [choice]: summed over the nodes of the information state
    choice_lengths: Floats


@rule
def _edges_of(work: _Pass, node: int) -> range:
    following: Any = np.uint64(node + 1)  # so that Numba need not test it for being negative
    return unsigned_range(work.nodes[node].first_edge, work.nodes[following].first_edge)


@rule
def _responds(work: _Pass, node: int) -> bool:
    return bool(work.movers[node] >= 0 and work.responders >> work.movers[node] & 1)


def _spread_reach(work: _Pass) -> None:
    """Set `weights` to the chance of each node, if the responders play towards it."""
    for node in unsigned_range(0, len(work.movers)):
        first = work.first_choices[work.infos[node]]
        follows = work.infos[node] >= 0 and not _responds(work, node)
        for index in _edges_of(work, node) if work.weights[node] else unsigned_range(0, 0):
            edge = work.edges[index]
            chance = edge.chance * (work.strategy[first + edge.rank] if follows else 1.0)
            if edge.child > node:  # a return to an earlier position is not counted again
                work.weights[edge.child] += work.weights[node] * chance


@rule
def _add_to_choices(work: _Pass, node: int) -> None:
    first, weight = work.first_choices[work.infos[node]], work.weights[node]
    for index in _edges_of(work, node):
        edge = work.edges[index]
        value = work.values[edge.child, work.movers[node]]
        work.choice_values[first + edge.rank] += weight * edge.chance * value
        work.choice_lengths[first + edge.rank] += weight * edge.chance * work.lengths[edge.child]


@rule
def _take_best_choice(work: _Pass, info: int) -> None:
    """Of equal values it takes the quickest, so that a winner does not go round in circles."""
    best, end = work.first_choices[info], work.first_choices[info + 1]
    for choice in range(best, end):
        gain = work.choice_values[choice] - work.choice_values[best]
        is_quicker = work.choice_lengths[choice] < work.choice_lengths[best]
        if gain > work.tolerance or (gain >= -work.tolerance and is_quicker):
            best = choice
        work.strategy[choice] = 0.0
    work.strategy[best] = 1.0


@rule
def _back_up(work: _Pass, node: int) -> bool:
    """Value a node from its children. Give whether that changed it."""
    first, has_mover, changed = work.first_choices[work.infos[node]], work.infos[node] >= 0, False
    for seat in work.seats:
        value = length = 0.0
        for index in _edges_of(work, node):
            edge = work.edges[index]
            chance = edge.chance * (work.strategy[first + edge.rank] if has_mover else 1.0)
            child = np.uint64(edge.child)
            value += chance * work.values[child, np.uint64(seat)]
            length += chance * work.lengths[child]
        changed |= abs(value - work.values[node, seat]) > work.tolerance
        work.values[node, seat], work.lengths[node] = value, 1 + length
    return changed


def _sweep(work: _Pass) -> bool:
    """Value every node, deepest first. Give whether any value changed.

    All the nodes of an information state have one depth, so a level's choices are complete.
    """
    changed = False
    for depth in range(len(work.levels) - 2, -1, -1):
        level = unsigned_range(work.levels[depth], work.levels[depth + 1])
        for node in level if work.responders else unsigned_range(0, 0):
            if _responds(work, node):
                _add_to_choices(work, node)
        for node in level:
            if _responds(work, node) and work.first_nodes[work.infos[node]] == node:
                _take_best_choice(work, work.infos[node])
            if len(_edges_of(work, node)):
                changed |= _back_up(work, node)
            else:
                work.lengths[node] = 0.0
    return changed


def _new_pass(tree: GameTree, strategy: Floats, responders: list[int]) -> _Pass:
    weights = np.zeros(len(tree.movers))
    weights[BEFORE_DEAL] = 1.0
    return _Pass(
        nodes=tree.nodes,
        edges=tree.edges,
        movers=tree.movers,
        levels=tree.levels,
        infos=tree.infos,
        first_nodes=tree.first_nodes,
        first_choices=tree.first_choices,
        seats=np.array(responders or range(tree.game.players), np.int64),
        responders=sum(1 << seat for seat in responders),
        tolerance=_SAME_VALUE * tree.game.type.return_scale,
        strategy=strategy.copy(),
        weights=weights,
        values=tree.utilities.copy(),
        lengths=np.full(len(weights), _NEVER_ENDS),
        choice_values=np.zeros(len(strategy)),
        choice_lengths=np.zeros(len(strategy)),
    )


def reach_chances(tree: GameTree, strategy: Floats) -> Floats:
    """The chance that play by `strategy` comes to each node."""
    work = _new_pass(tree, strategy, [])
    GAMELESS[_spread_reach](work)
    return work.weights


def respond(tree: GameTree, strategy: Floats, responders: list[int]) -> tuple[FloatTable, Floats]:
    """The values [node, seat] when the `responders` play their best and the others by `strategy`.

    If there are responders, only their own values are worked out. It also gives the strategy with
    their best choices in it. With secrets, only one may respond.
    """
    work = _new_pass(tree, strategy, responders)
    if tree.game.type.has_secrets:
        if responders:
            GAMELESS[_spread_reach](work)
        GAMELESS[_sweep](work)
        return work.values, work.strategy
    # A position may lead to one that was found earlier, so sweep until nothing changes. A game
    # that goes round for ever pays nothing more, as at the safety cap of a match.
    work.weights[:] = 1.0
    for _ in range(SAFETY_CAP * tree.game.players):
        check_interrupt()
        work.choice_values[:] = work.choice_lengths[:] = 0.0
        if not GAMELESS[_sweep](work):
            break
    return work.values, work.strategy


class Gains(NamedTuple):
    """For each seat: its expected return, and what it expects by a best response."""

    values: Floats
    best_values: Floats
    responses: list[Floats]  # the strategy, with that seat's best choices in it

    @property
    def nash_conv(self) -> float:
        """The sum of what the seats gain. It is 0 for a Nash equilibrium."""
        return float(np.maximum(self.best_values - self.values, 0).sum())


def gains_against(tree: GameTree, strategy: Floats) -> Gains:
    """What each seat gains by a best response, while all the others play by `strategy`."""
    best_values, responses = np.zeros(tree.game.players), []
    for seat in range(tree.game.players):
        values, response = respond(tree, strategy, [seat])
        best_values[seat] = values[BEFORE_DEAL, seat]
        responses.append(response)
    return Gains(respond(tree, strategy, [])[0][BEFORE_DEAL].copy(), best_values, responses)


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
