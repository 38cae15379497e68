"""Nash equilibria of two-player zero-sum games with hidden information, by discounted CFR.

The algorithm is that of Brown and Sandholm, "Solving Imperfect-Information Games via Discounted
Regret Minimization" (2019), with alternating updates and the exponents 1.5, 0 and 2.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ludotheque.core.game import Game
from ludotheque.jit.compiler import GAMELESS, Floats, Ints, States, rule, unsigned_range
from ludotheque.jit.fields import NOBODY
from ludotheque.solving.best_response import (
    Gains,
    SequenceForm,
    gains_against,
    plans_of,
    reach_chances,
    respond,
    sequence_form,
    value_endings,
    write_plans,
)
from ludotheque.solving.game_tree import GameTree, TooLargeError, tree_of, view_keys
from ludotheque.solving.table_files import Codes, open_table, table_path
from ludotheque.support.errors import InputError
from ludotheque.support.progress import progress_bar
from ludotheque.support.threads import check_interrupt

TARGET = 0.001  # the exploitability to reach, in the game's own units
_RELATIVE_TARGET = 1e-4  # of the largest return, where that asks for less
_MOST_ITERATIONS = 1_000_000
_BETWEEN_CHECKS = 16  # iterations
# The average says little where its own play never leads, so the latest strategy fills in there.
_SHARE_OF_LATEST = 1e-5
_VERSION = 1  # raise it when a change to the algorithm should replace the stored strategies


class _Regrets(NamedTuple):
    """The state of CFR. Each array has an entry for each choice."""

    regrets: Floats
    strategy: Floats
    weighted_plans: Floats  # summed over the iterations
    plans: Floats
    values: Floats


@rule
def _update(form: SequenceForm, cfr: _Regrets, info: int, discount: float) -> None:
    """Add to the regrets of an information state, and match its strategy to them."""
    choices = unsigned_range(form.first_choices[info], form.first_choices[info + 1])
    value = total = 0.0
    for choice in choices:
        value += cfr.strategy[choice] * cfr.values[choice]
    cfr.values[form.earlier[info]] += value
    for choice in choices:
        regret = cfr.regrets[choice] + cfr.values[choice] - value
        cfr.regrets[choice] = regret * (discount if regret > 0 else 0.5)
        total += max(cfr.regrets[choice], 0.0)
    for choice in choices if total else unsigned_range(0, 0):
        cfr.strategy[choice] = max(cfr.regrets[choice], 0.0) / total


def _iterate(form: SequenceForm, cfr: _Regrets, iteration: float) -> None:
    discount = iteration**1.5 / (iteration**1.5 + 1)
    for seat in range(2):
        write_plans(form, cfr.strategy, cfr.plans)
        for choice in range(len(cfr.strategy) if seat == 0 else 0):
            cfr.weighted_plans[choice] += iteration**2 * cfr.plans[choice]
        value_endings(form, cfr.plans, seat, cfr.values)
        for info in range(len(form.movers) - 1, -1, -1):
            if form.movers[info] == seat:
                _update(form, cfr, info, discount)


def _normalised(tree: GameTree, weights: Floats) -> Floats:
    """Scale the weights of each information state's choices to add up to 1."""
    firsts = tree.first_choices
    strategy: Floats = weights / np.add.reduceat(weights, firsts[:-1]).repeat(np.diff(firsts))
    return strategy


def discounted_cfr(tree: GameTree, target: float) -> Floats:
    """Return a strategy for both seats whose exploitability is at most `target`."""
    form, count = sequence_form(tree), tree.first_choices[-1]
    average = _normalised(tree, np.ones(count))
    cfr = _Regrets(np.zeros(count), average.copy(), np.zeros(count), *np.zeros((2, count + 1)))
    with progress_bar(desc=f"solving {tree.game.name}", unit=" iterations") as bar:
        for iteration in range(1, _MOST_ITERATIONS + 1):
            check_interrupt()
            GAMELESS[_iterate](form, cfr, float(iteration))
            if iteration % _BETWEEN_CHECKS == 0:
                latest = _SHARE_OF_LATEST * iteration**3 / 3 * cfr.strategy
                average = _normalised(tree, cfr.weighted_plans + latest)
                if (reached := gains_against(tree, average).exploitability) <= target:
                    break
                bar.set_postfix_str(f"exploitability {reached:.2g}", refresh=False)
                bar.update(_BETWEEN_CHECKS)
    return average


@dataclass(frozen=True, eq=False)
class Equilibrium:
    """An approximate Nash equilibrium: a `strategy` in a `tree`, which is stored at `path`."""

    tree: GameTree
    strategy: Floats
    path: Path

    @cached_property
    def gains(self) -> Gains:
        """Each seat's value, and how far the strategy is from an exact equilibrium."""
        return gains_against(self.tree, self.strategy)

    @cached_property
    def _node_reach(self) -> Floats:
        return reach_chances(self.tree, self.strategy)

    def _sum_by_information(self, by_node: Floats) -> Floats:
        return np.bincount(self.tree.infos + 1, by_node)[1:].astype(np.float64)

    @cached_property
    def reach(self) -> Floats:
        """For each information state, the probability that a game between equilibria meets it."""
        return self._sum_by_information(self._node_reach)

    @cached_property
    def action_values(self) -> Floats:
        """For each choice, the reward that its mover can still expect against the equilibrium.

        The mover's belief about what is hidden follows from the opponent's strategy, and the
        mover plays as well as possible afterwards.
        """
        tree, legal = self.tree, np.diff(self.tree.first_choices)
        counterfactual = sum(respond(tree, self.strategy, seat).choice_values for seat in (0, 1))
        own_reach = plans_of(tree, self.strategy)[sequence_form(tree).earlier]
        paid = tree.utilities[np.arange(len(tree.movers)), tree.movers]
        already_paid = self._sum_by_information(self._node_reach * paid)
        totals = counterfactual * own_reach.repeat(legal) - already_paid.repeat(legal)
        values: Floats = totals / self.reach.repeat(legal)
        return values

    @cached_property
    def _views(self) -> tuple[Ints, Ints]:
        """The movers' views in rising order, and the information state of each."""
        keys = view_keys(self.tree.game, self.tree.states[self.tree.first_nodes])
        order = np.lexsort((-self.reach, keys))
        return keys[order], order

    @cached_property
    def needs_history(self) -> bool:
        """Whether observations leave out some of the past, so that information states share one."""
        return bool((np.diff(self._views[0]) == 0).any())

    def likeliest_information(self, states: States) -> Ints:
        """Return the information state of each mover, going by the mover's observation alone.

        Where several have that observation, it is the one that play is likeliest to reach.
        """
        (known, infos), keys = self._views, view_keys(self.tree.game, states)
        places = np.searchsorted(known, keys).clip(max=len(known) - 1)
        if (known[places] != keys).any():
            raise InputError("the equilibrium knows only positions that play can reach")
        found: Ints = infos[places]
        return found


def _tree_to_solve(game: Game[Any]) -> GameTree:
    """Return the tree of a game that has an equilibrium to find, or say why it has none."""
    if game.players != 2:
        raise InputError(
            f"CFR finds an equilibrium only in a game for two, and {game.name} is for "
            f"{game.players}"
        )
    if game.options["position"]:  # both players would know the one deal of its tree
        game = type(game)(**game.options | {"position": None})
    try:
        tree = tree_of(game)
    except TooLargeError as error:
        raise TooLargeError(f"no equilibrium can be computed: {error}") from None
    totals = tree.utilities[1:][tree.movers[1:] == NOBODY].sum(axis=1)
    if np.ptp(totals) > 1e-6 * game.type.return_scale:
        raise InputError(
            f"CFR finds an equilibrium only in a zero-sum game, and the returns of {game.name} add "
            f"up to anything from {totals.min():g} to {totals.max():g}"
        )
    return tree


@lru_cache(maxsize=1)
def _solved(tree: GameTree) -> Equilibrium:
    """The stored strategy is named after the sequence form, which is all that it depends on."""
    largest = float(np.abs(tree.utilities).max())
    target = min(TARGET, _RELATIVE_TARGET * largest)
    digest = hashlib.sha256(f"{_VERSION} {target}".encode())
    for array in sequence_form(tree):
        digest.update(array.tobytes())
    name = f"equilibrium-{digest.hexdigest()[:16]}"

    def fill(table: Codes) -> None:
        table.view(np.float64)[:] = discounted_cfr(tree, target)

    table = open_table(name, 4 * int(tree.first_choices[-1]), fill)  # a float takes four codes
    return Equilibrium(tree, table.view(np.float64).copy(), table_path(name))


def equilibrium_of(game: Game[Any]) -> Equilibrium:
    """Return an equilibrium of a game with hidden information, from the cache if it is there.

    It raises InputError unless the game is for two, zero-sum, and small enough.
    """
    return _solved(_tree_to_solve(game))
