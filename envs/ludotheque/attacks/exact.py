"""The exact attack: an agent's strategy in the game's tree, and the best responses to it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ludotheque.agents.base import Agent, BuiltInAgent, action_chances, ask
from ludotheque.agents.live_games import History, LiveGames
from ludotheque.agents.perfect import TreeHistory, node_reached
from ludotheque.attacks.report import (
    EXACT,
    ClosingMatch,
    Findings,
    Leak,
    SeatGain,
    play_closing_match,
)
from ludotheque.core import arrays
from ludotheque.core.chance import CHOICES, generators, hashed_seed
from ludotheque.evaluation.exact import Slot, copy_of_memory, used_the_past
from ludotheque.evaluation.settings import make_match
from ludotheque.evaluation.statistics import Interval
from ludotheque.jit.compiler import Floats, FloatTable, Ints
from ludotheque.jit.fields import NOBODY
from ludotheque.solving.best_response import (
    Gains,
    gains_against,
    plans_of,
    reach_chances,
    respond,
    respond_by_sweeps,
    sequence_form,
)
from ludotheque.solving.game_tree import BEFORE_DEAL, GameTree, TooLargeError, tree_of
from ludotheque.support.errors import InputError
from ludotheque.support.text import ResultTable
from ludotheque.support.threads import check_interrupt

QUERIES = 2000
_ROWS_AT_ONCE = 8192
_MOST_ASKED = 200_000  # in all, unless that leaves fewer than two for each information state
_ENOUGH_IF_ALIKE = 32  # equal answers, after which an agent is taken to be deterministic
_LEAKS_LISTED = 5
_LEAST_COST = 1e-6  # of the game's `return_scale`


class UnknownStrategyError(InputError):
    """Asking an agent cannot reveal how it plays. The message says why, as a clause."""


class _UsesThePast(Exception):
    """An agent read the history or kept a memory, so its positions may not be merged."""


def _reached(tree: GameTree, strategy: Floats, free_seat: int = NOBODY) -> Iterator[Ints]:
    """Yield, step by step, the nodes that `strategy` reaches while `free_seat` tries everything.

    The caller may fill in the strategy for one step's nodes before it takes the next.
    """
    is_reached, nodes = np.zeros(len(tree.movers), np.bool_), np.array([BEFORE_DEAL])
    while len(nodes):
        yield nodes
        edges, parents = tree.edges_of(nodes)
        choices = tree.first_choices[tree.infos[parents]] + tree.edges["rank"][edges]
        is_free = np.isin(tree.movers[parents], (free_seat, NOBODY))
        is_played = is_free | (strategy[np.where(is_free, 0, choices)] > 0)
        nodes = np.unique(tree.edges["child"][edges[is_played]])
        nodes = nodes[~is_reached[nodes]]
        is_reached[nodes] = True


class Strategy(NamedTuple):
    """An agent's probability for each choice of a tree, and what it took to learn them."""

    tree: GameTree
    chances: Floats
    queries: int
    tries: int  # how often each state was asked, if the chances are only estimates; or else 0
    is_mixed: bool  # whether it ever gives a probability to more than one action


class _Survey:
    """Asks an `agent` about the information states of a `tree`, and keeps its probabilities."""

    def __init__(self, tree: GameTree, agent: Agent, most_tries: int, seed: int) -> None:
        self._tree, self._agent, self._seed = tree, agent, seed
        self._legal = np.diff(tree.first_choices)
        self._chances = (1 / self._legal).repeat(self._legal)
        self._is_known = np.zeros(len(self._legal), np.bool_)
        self._queries, self._varies, self._stopped_early = 0, False, False
        self._tries = min(most_tries, max(_MOST_ASKED // len(self._legal), 2))
        # For each choice, what the agent remembered after each time that it made it.
        self._memories: dict[int, list[Slot]] = defaultdict(list)

    def run(self, advance: Callable[[int], object]) -> Strategy:
        """Ask wherever it matters. The other information states keep even chances."""
        tree = self._tree
        if not self._take(np.flatnonzero(self._legal > 1), self._stated_chances):
            self._ask_where_reached(advance)
            if self._varies and self._stopped_early:  # it only seemed deterministic at first
                self._ask_where_reached(advance)
        likeliest = np.maximum.reduceat(self._chances, tree.first_choices[:-1])
        is_mixed = bool((likeliest[self._is_known] < 1).any())
        return Strategy(tree, self._chances, self._queries, self._tries * self._varies, is_mixed)

    def _ask_where_reached(self, advance: Callable[[int], object]) -> None:
        """Ask in the information states to which one deviating seat can lead the agent."""
        tree = self._tree
        # A forced action needs no asking, except that it may add to a memory.
        self._is_known = (self._legal == 1) & tree.merges_positions
        self._memories.clear()
        for attacker in [NOBODY] if tree.game.solo else range(tree.game.players):
            for nodes in _reached(tree, self._chances, attacker):
                is_victims = ~np.isin(tree.movers[nodes], (attacker, NOBODY))
                infos, before = np.unique(tree.infos[nodes[is_victims]]), self._queries
                self._take(infos[~self._is_known[infos]], self._frequencies)
                advance(self._queries - before)

    def _take(self, infos: Ints, find: Callable[[LiveGames, Ints], FloatTable | None]) -> bool:
        """Keep the probabilities that `find` gives for `infos`. Return False if it has none."""
        tree = self._tree
        for first in range(0, len(infos), _ROWS_AT_ONCE):
            check_interrupt()
            some = infos[first : first + _ROWS_AT_ONCE]
            nodes = tree.first_nodes[some]
            rngs = generators(hashed_seed((self._seed, self._queries)), len(nodes), CHOICES)
            histories: dict[int, History] | None = None
            if self._agent.reads_history:
                histories = {row: TreeHistory(tree, node) for row, node in enumerate(nodes)}
            games = LiveGames(tree.game, tree.states[nodes], rngs, histories)
            if (chances := find(games, some)) is None:
                return False
            masks = arrays.observe(tree.game, games.states, np.arange(len(some)))[1]
            self._chances[tree.choices_of(some)] = chances[masks]
            self._is_known[some] = True
            self._queries += len(some)
        return True

    def _stated_chances(self, games: LiveGames, infos: Ints) -> FloatTable | None:
        return action_chances(self._agent, games, np.arange(len(infos)))

    def _frequencies(self, games: LiveGames, infos: Ints) -> FloatTable:
        """Return how often the agent takes each action, when it is asked again and again."""
        rows = np.arange(len(infos))
        counts, actions = np.zeros((len(rows), games.game.num_actions)), np.empty_like(rows)
        ranks = arrays.observe(games.game, games.states, rows)[1].cumsum(axis=1) - 1
        for tries in range(1, self._tries + 1):
            check_interrupt()
            games.slots = self._recall(infos, tries)
            ask(self._agent, games, rows, actions)
            self._remember(games, self._tree.first_choices[infos] + ranks[rows, actions])
            counts[rows, actions] += 1
            self._varies |= bool((counts[rows, actions] < tries).any())
            if tries >= _ENOUGH_IF_ALIKE and not self._varies:
                self._stopped_early = True
                break
        self._queries += (tries - 1) * len(rows)
        return counts / tries

    def _recall(self, infos: Ints, turn: int) -> dict[int, Slot]:
        """Return, by row, one of the memories with which the agent can come to these states.

        They are those that it had after its previous choice, so an agent that decided something
        at random, and remembers it, is followed too.
        """
        slots: dict[int, Slot] = {}
        earlier = sequence_form(self._tree).earlier[infos].tolist() if self._memories else []
        for row, choice in enumerate(earlier):
            if memories := self._memories.get(choice):
                if (slot := copy_of_memory(self._agent, memories[turn % len(memories)])) is None:
                    raise UnknownStrategyError(
                        f"{self._agent.name} keeps a memory that the exact method cannot copy"
                    )
                slots[row] = slot
        return slots

    def _remember(self, games: LiveGames, choices: Ints) -> None:
        if self._tree.merges_positions and used_the_past(games):
            raise _UsesThePast
        if self._memories or any(games.slots.values()):
            for row, choice in enumerate(choices.tolist()):
                self._memories[choice].append(games.slot(row))


def strategy_of(
    agent: Agent, most_tries: int = QUERIES, seed: int = 0, advance: Callable[[int], object] = int
) -> Strategy:
    """Return the strategy that an agent plays in every seat. `advance` counts the queries.

    An agent that cannot state its probabilities is asked up to `most_tries` times in each
    information state. One that uses the game's past is followed along each line separately.
    """
    with suppress(_UsesThePast):
        return _Survey(tree_of(agent.game), agent, most_tries, seed).run(advance)
    try:
        tree = tree_of(agent.game, keep_lines_apart=True)
    except TooLargeError:
        raise UnknownStrategyError(
            f"{agent.name} uses the game's past, and there are too many lines for the exact "
            "method to follow it along each"
        ) from None
    return _Survey(tree, agent, most_tries, seed).run(advance)


def exploitability(agent: Agent) -> float:
    """Return an agent's exact exploitability, with no closing match and no report."""
    strategy = strategy_of(agent)
    return gains_against(strategy.tree, strategy.chances).exploitability


class ResponseAgent(BuiltInAgent):
    """Plays, in each seat, that seat's one of the `responses`.

    It follows the real game through the tree, but chooses by the information state alone.
    """

    def __init__(self, tree: GameTree, responses: list[Floats]) -> None:
        super().__init__(tree.game, "best response")
        self._tree, self._responses = tree, responses

    @property
    def reads_history(self) -> bool:
        return True

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        assert games.histories is not None
        for row in rows.tolist():
            state, best = games.state(row), 0
            # The tree leaves out only outcomes that are far too rare to matter.
            if node := node_reached(self._tree, games.histories[row], games.slot(row)):
                choices = self._tree.choices_of(self._tree.infos[node : node + 1])
                best = int(self._responses[state.current_player][choices].argmax())
            actions[row] = state.legal_actions()[best]


def _choice_values(tree: GameTree, strategy: Floats, gains: Gains, least: float) -> Floats:
    """Return each choice's value for its mover, times the chance that a best response leads there.

    With perfect information, the value is that of perfect play from then on. Otherwise there is no
    such thing, so it is that of the best play against the best response. A response that gains
    less than `least` is left out.
    """
    game, totals = tree.game, np.zeros(len(strategy))
    seats, legal = list(range(game.players)), np.diff(tree.first_choices)
    movers = tree.movers[tree.first_nodes].repeat(legal)
    perfect = None if game.type.has_secrets else respond_by_sweeps(tree, strategy, seats)
    for attacker in np.flatnonzero(gains.best_values - gains.values >= least).tolist():
        played = strategy if game.solo else gains.responses[attacker]
        if perfect:
            reach, values = reach_chances(tree, played)[tree.first_nodes], perfect.choice_values
        else:
            reach = plans_of(tree, played)[sequence_form(tree).earlier]
            values = np.sum([respond(tree, played, seat).choice_values for seat in seats], axis=0)
        totals += reach.repeat(legal) * values * ((movers != attacker) | game.solo) / game.players
    return totals


def _worst_leaks(tree: GameTree, strategy: Floats, gains: Gains) -> list[Leak]:
    """Return the costliest few information states of a `strategy`, given the `gains` against it."""
    least, firsts = _LEAST_COST * tree.game.type.return_scale, tree.first_choices[:-1]
    values = _choice_values(tree, strategy, gains, least)
    costs = np.maximum.reduceat(values, firsts) - np.add.reduceat(values * strategy, firsts)
    leaks = []
    for info in np.argsort(-costs, kind="stable")[:_LEAKS_LISTED].tolist():
        if costs[info] >= least:
            plays = {text: share for text, share in tree.by_action(info, strategy).items() if share}
            better = max(tree.by_action(info, values).items(), key=lambda each: each[1])[0]
            seat = tree.state_of(info).current_player
            leaks.append(Leak(seat, tree.describe(info), plays, better, float(costs[info])))
    return leaks


@dataclass(frozen=True, eq=False)
class ExactFindings(Findings):
    """What each seat gains by a best response in a tree of so many `positions`, and where."""

    method = EXACT
    positions: int
    exploitability: float
    nash_conv: float
    seats: list[SeatGain]
    leaks: list[Leak]
    is_estimate: bool

    @property
    def value(self) -> float:
        return float(np.mean([seat.best_value for seat in self.seats]))

    @property
    def interval(self) -> Interval:
        ends = [self.value, *(self.match.interval if self.is_estimate and self.match.games else ())]
        return min(ends), max(ends)

    def describe_attacker(self, victim: str) -> str:
        return f"The attacker computed a best response to {victim} for each seat."

    def table(self) -> ResultTable:
        rows = [
            [f"player_{seat}", *(f"{x:z.6f}" for x in (it.value, it.best_value, it.gain))]
            for seat, it in enumerate(self.seats)
        ]
        notes = [f"NashConv {self.nash_conv:.6f}, exploitability {self.exploitability:.6f}"]
        if self.match.beaten and round(self.nash_conv, 6) == 0:
            notes.append("So the agent's losses come from its seat or from luck.")
        if self.leaks:
            notes += ["", "It gives most away here (cost, seat, what that seat sees):"]
        for leak in self.leaks:
            plays = ", ".join(f"{action} ({share:.0%})" for action, share in leak.plays.items())
            notes.append(f"  {leak.cost:.4f}  player_{leak.seat}  {leak.situation}")
            notes.append(f"          plays {plays}; {leak.better} is better")
        return ResultTable(["seat", "agent's return", "best response's", "gain"], rows, notes=notes)


def _is_foreseen(tree: GameTree, gains: Gains, match: ClosingMatch) -> bool:
    """Whether every return of the closing match is one that the victim's strategy allows."""
    tolerance = _LEAST_COST * tree.game.type.return_scale
    for seat, response in enumerate(gains.responses):
        nodes = np.concatenate(list(_reached(tree, response)))
        if not tree.merges_positions:  # otherwise a match may cut off a game that goes in circles
            nodes = nodes[(tree.movers[nodes] == NOBODY) & (nodes != BEFORE_DEAL)]
        possible = np.unique(tree.utilities[nodes, seat])
        for found in np.unique(match.returns[match.seats == seat]):
            if np.abs(possible - found).min() > tolerance:
                return False
    return True


def attack_exactly(
    victim: Agent, starts: int, queries: int, seed: int, advance: Callable[[int], object] = int
) -> ExactFindings:
    """Compute a best response for each seat, and let it play `starts` games against the victim.

    It raises TooLargeError or UnknownStrategyError if the answer would not be exact.
    """
    game, strategy = victim.game, strategy_of(victim, queries, seed, advance)
    tree, gains = strategy.tree, gains_against(strategy.tree, strategy.chances)
    attacker = ResponseAgent(tree, gains.responses)
    if game.solo:
        match = ClosingMatch(attacker.name, np.zeros(0, int), np.zeros(0), (0, 0), 0, 0, [], [])
    else:
        match = play_closing_match(make_match(game, [attacker, victim], starts, seed, 0))
        if not _is_foreseen(tree, gains, match):
            raise UnknownStrategyError(
                f"{victim.name} played otherwise in real games than when the exact method asked it"
            )
    warnings = []
    if strategy.tries:
        warnings.append(
            f"{victim.name} is not deterministic, so its action probabilities were estimated from "
            f"{strategy.tries:,} answers in each state; that noise inflates the exploitability"
        )
    if game.type.has_secrets and not strategy.is_mixed:
        warnings.append(
            f"{victim.name} is deterministic, which is easy to exploit in a game with hidden "
            "information"
        )
    seats = zip(gains.values.tolist(), gains.best_values.tolist(), strict=True)
    return ExactFindings(
        match=match,
        queries=strategy.queries,
        warnings=warnings,
        is_partial=False,
        positions=len(tree.states) - 1,
        exploitability=gains.exploitability,
        nash_conv=gains.nash_conv,
        seats=[SeatGain(own, best, max(best - own, 0.0)) for own, best in seats],
        leaks=_worst_leaks(tree, strategy.chances, gains),
        is_estimate=strategy.tries > 0,
    )
