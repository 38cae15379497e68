"""Between agents and strategies in a game's tree: an agent's strategy, and a strategy's agent."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ludotheque.agents.base import Agent, BuiltInAgent, action_chances, ask
from ludotheque.agents.live_games import History, LiveGames
from ludotheque.attacks.game_tree import BEFORE_DEAL, GameTree
from ludotheque.core import arrays
from ludotheque.core.chance import CHOICES, generators, hashed_seed
from ludotheque.core.state import State
from ludotheque.jit.compiler import Floats, FloatTable, Ints
from ludotheque.support.threads import check_interrupt

_ROWS_AT_ONCE = 8192
_MOST_ASKED = 200_000  # in all, unless that leaves fewer than two for each information state
_ENOUGH_IF_ALIKE = 32


class TreeHistory(History):
    """The way to a `node` of a `tree`. Its chance was scripted, so no dice can replay it."""

    def __init__(self, tree: GameTree, node: int) -> None:
        self._tree, self._path = tree, tree.path_to(node)
        actions = tree.nodes["action"][self._path[1:]].tolist()
        super().__init__(tree.game, tree.states[self._path[0]].tobytes(), actions)

    @cached_property
    def draws(self) -> list[int]:
        """The answer to every draw so far, from the deal on."""
        first, draws = self._tree.nodes["first_draw"], self._tree.draws
        return [int(each) for node in self._path for each in draws[first[node] : first[node + 1]]]

    def moves(self, actions: int) -> list[str]:
        states = [arrays.state_at(self.game, self._tree.states, node) for node in self._path]
        ends = [index for index, state in enumerate(states) if not (index and state.mid_move)]
        return [
            self.game.move_text(states[first].fields, self.actions[first:last])
            for first, last in pairwise(ends)
        ]


class Strategy(NamedTuple):
    """An agent's chance for each choice of a tree, and what it took to learn them."""

    chances: Floats
    queries: int
    tries: int  # if its answers vary and it gives no chances: how often each state was asked; or 0
    is_mixed: bool  # somewhere it gives a chance to more than one action


class _Survey:
    """Asks an `agent` about information states, and keeps its chances."""

    def __init__(self, tree: GameTree, agent: Agent, most_tries: int, seed: int) -> None:
        self._tree, self._agent, self._seed = tree, agent, seed
        legal = np.diff(tree.first_choices)
        self.chances = (1 / legal).repeat(legal)
        self.is_known = legal == 1
        self.queries, self.varies = 0, False
        self.tries = min(most_tries, max(_MOST_ASKED // len(legal), 2))

    def _games(self, infos: Ints) -> LiveGames:
        tree, nodes = self._tree, self._tree.first_nodes[infos]
        rngs = generators(hashed_seed((self._seed, self.queries)), len(nodes), CHOICES)
        histories: dict[int, History] | None = None
        if self._agent.reads_history:
            histories = {row: TreeHistory(tree, node) for row, node in enumerate(nodes.tolist())}
        return LiveGames(tree.game, tree.states[nodes], rngs, histories)

    def take(self, infos: Ints, find: Callable[[LiveGames, Ints], FloatTable | None]) -> bool:
        """Keep the chances that `find` gives in these `infos`. Give False if it has none."""
        for first in range(0, len(infos), _ROWS_AT_ONCE):
            check_interrupt()
            some = infos[first : first + _ROWS_AT_ONCE]
            games, rows = self._games(some), np.arange(len(some))
            if (chances := find(games, rows)) is None:
                return False
            masks = arrays.observe(games.game, games.states, rows)[1]
            self.chances[self._tree.choices_of(some)] = chances[masks]
            self.is_known[some] = True
            self.queries += len(some)
        return True

    def strategy(self) -> Strategy:
        """What is known so far. The states that were not asked about have even chances."""
        likeliest = np.maximum.reduceat(self.chances, self._tree.first_choices[:-1])
        is_mixed = bool((likeliest[self.is_known] < 1).any())
        return Strategy(self.chances, self.queries, self.tries if self.varies else 0, is_mixed)

    def frequencies(self, games: LiveGames, rows: Ints) -> FloatTable:
        """How often the agent takes each action, when it is asked again and again."""
        counts, actions = np.zeros((len(rows), games.game.num_actions)), np.empty_like(rows)
        for tries in range(1, self.tries + 1):
            check_interrupt()
            games.slots.clear()
            ask(self._agent, games, rows, actions)
            counts[rows, actions] += 1
            self.varies |= bool((counts[rows, actions] < tries).any())
            if tries >= _ENOUGH_IF_ALIKE and not self.varies:
                break
        self.queries += (tries - 1) * len(rows)
        return counts / tries


def strategy_of(
    tree: GameTree,
    agent: Agent,
    most_tries: int = 2000,
    seed: int = 0,
    advance: Callable[[int], object] = int,
) -> Strategy:
    """The strategy that `agent` plays in every seat. `advance` is told of each batch of queries.

    An agent that cannot give its chances is asked up to `most_tries` times, and only in the
    information states to which one deviating seat can lead it.
    """
    survey = _Survey(tree, agent, most_tries, seed)
    unknown = np.flatnonzero(~survey.is_known)
    if survey.take(unknown, lambda games, rows: action_chances(agent, games, rows)):
        return survey.strategy()
    for seat in range(tree.game.players):
        is_reached, nodes = np.zeros(len(tree.movers), np.bool_), np.array([BEFORE_DEAL])
        while len(nodes):
            infos, before = np.unique(tree.infos[nodes[tree.infos[nodes] >= 0]]), survey.queries
            is_victims = tree.movers[tree.first_nodes[infos]] != seat
            survey.take(
                infos[(is_victims | tree.game.solo) & ~survey.is_known[infos]], survey.frequencies
            )
            advance(survey.queries - before)
            edges, parents = tree.edges_of(nodes)
            choices = tree.first_choices[tree.infos[parents]] + tree.edges["rank"][edges]
            is_free = (tree.movers[parents] == seat) | (parents == BEFORE_DEAL)
            is_played = is_free | (survey.chances[np.where(is_free, 0, choices)] > 0)
            nodes = np.unique(tree.edges["child"][edges[is_played]])
            nodes = nodes[~is_reached[nodes]]
            is_reached[nodes] = True
    return survey.strategy()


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

    def _child_like(self, node: int, state: State, rank: int) -> int:
        edges = self._tree.edges[self._tree.edges_of(np.array([node]))[0]]
        children, plain = edges["child"][edges["rank"] == rank], state.clone()
        plain.fields.dice, plain.fields.rewards = 0, type(plain.fields.rewards)()
        return int(children[(self._tree.states[children] == plain.data).argmax()])

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        assert games.histories is not None
        for row in rows.tolist():
            history, slot = games.histories[row], games.slot(row)
            if self not in slot:
                slot[self] = (start := history.start()), self._child_like(BEFORE_DEAL, start, 0), 0
            state, node, followed = slot[self]
            for action in history.actions[followed:]:
                rank = state.legal_actions().index(action)
                state.apply(action)
                node = self._child_like(node, state, rank)
            slot[self] = state, node, len(history.actions)
            choices = self._tree.choices_of(self._tree.infos[node : node + 1])
            best = self._responses[state.current_player][choices].argmax()
            actions[row] = state.legal_actions()[best]
