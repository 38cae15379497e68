"""The agent `perfect`, which plays a solver's choice or an equilibrium."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ludotheque.agents.analysis import Analysis
from ludotheque.agents.base import Agent, BuiltInAgent
from ludotheque.agents.live_games import History, LiveGames
from ludotheque.core import arrays
from ludotheque.core.batch import check_state
from ludotheque.core.chance import fractions, weighted_choice
from ludotheque.core.game import Game
from ludotheque.core.record import Played, finish_move
from ludotheque.core.state import State
from ludotheque.jit.compiler import Floats, FloatTable, Ints, States
from ludotheque.solving import answers
from ludotheque.solving.equilibrium import equilibrium_of
from ludotheque.solving.game_tree import BEFORE_DEAL, GameTree
from ludotheque.solving.solver import Grader, Solver, solve, why_no_grading
from ludotheque.support.errors import InputError

_UNMEASURED_LINE = 10  # moves shown where no distance says when to stop
_AS_GOOD = 0.002  # of the game's `return_scale`: an equilibrium's values are not quite exact


def any_solver_for(game: Game[Any], purpose: str) -> Solver:
    """Return the solver of a game, or raise an InputError saying that `purpose` needs one."""
    solver: Solver | None = game.solver()
    if solver is None:
        options = ", ".join(f"{name}={value}" for name, value in game.changed_options().items())
        raise InputError(
            f"{purpose} needs a solved game, and {game.name} is not solved"
            + (f" with {options}" if options else "")
        )
    return solver


def solver_for(game: Game[Any], purpose: str) -> Solver:
    """Return a solver that can grade moves, which that of a game with payoffs cannot."""
    solver = any_solver_for(game, purpose)
    if reason := why_no_grading(game):
        raise InputError(f"{purpose} is not possible: {reason}")
    return solver


class PerfectAgent(BuiltInAgent):
    """Plays the solver's choice, and raises InputError in a position that it does not know."""

    def __init__(self, game: Game[Any], name: str = "perfect") -> None:
        super().__init__(game, name)
        self._solver = any_solver_for(game, "the agent 'perfect'")

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        self._solver.choose(games.states, rows, games.rngs, actions)

    def check_start(self) -> None:
        """Raise InputError if it could not play from the start of its game."""
        if not self._solver.is_whole:
            self._best_action(self.game.initial_state(0), self._rngs_outside_matches.copy())

    def analyse(self, state: State) -> Analysis:
        """The exact value of `state`, equal weights on its best actions, and a best line."""
        check_state(self.game, state)
        grader, legal = Grader(self.game, self._solver), state.legal_actions()
        action = self._best_action(state, self._rngs_outside_matches.copy())
        codes = np.full(self.game.num_actions, answers.ILLEGAL)
        codes[legal] = grader.codes_after(state.data.repeat(len(legal)), np.array(legal))
        best = codes >= codes[action]
        return Analysis(
            action=action,
            value=float(grader.values(codes)[action]),
            weights=(best / best.sum()).astype(np.float32),
            line=self.best_line(state),
            nodes=len(legal),
            state=state.clone(),
        )

    def _best_action(self, state: State, rngs: Ints) -> int:
        row, action = np.zeros((2, 1), np.int64)
        self._solver.choose(state.data, row, rngs, action)
        return int(action[0])

    def best_line(self, state: State) -> list[str]:
        """Best play from `state`. Calling it does not advance the agent's random numbers."""
        solution, rngs = solve(state), self._rngs_outside_matches.copy()
        moves = (solution and solution.distance) or _UNMEASURED_LINE
        line: list[str] = []
        while len(line) < moves and not state.is_over:
            played, state = finish_move(state, lambda at: self._best_action(at, rngs))
            line.append(played.move)
        return line


class TreeHistory(History):
    """The line to a `node` of a `tree`. Its chance was scripted, so no dice can replay it."""

    def __init__(self, tree: GameTree, node: int) -> None:
        self.tree, self.path = tree, tree.path_to(node)
        actions = tree.nodes["action"][self.path[1:]].tolist()
        super().__init__(tree.game, tree.states[self.path[0]].tobytes(), actions)

    @cached_property
    def draws(self) -> list[int]:
        """The answer to every draw so far, from the deal on."""
        first, draws = self.tree.nodes["first_draw"], self.tree.draws
        return [int(each) for node in self.path for each in draws[first[node] : first[node + 1]]]

    def played(self) -> list[Played]:
        states = [arrays.state_at(self.game, self.tree.states, node) for node in self.path]
        ends = [index for index, state in enumerate(states) if not (index and state.mid_move)]
        moves = ((states[first], self.actions[first:last]) for first, last in pairwise(ends))
        return [Played(at, self.game.move_text(at.fields, made), made) for at, made in moves]


def node_reached(tree: GameTree, history: History, slot: dict[object, Any]) -> int | None:
    """Return the node to which a game's `history` leads, or None if it began outside the tree.

    The game's `slot` remembers how far it has been followed.
    """
    if isinstance(history, TreeHistory):
        return history.path[-1] if history.game == tree.game else None
    state, node, followed = slot.get(tree) or (history.start(), None, 0)
    state = state.clone()
    if not followed:
        node = tree.child_like(BEFORE_DEAL, 0, state)
    for action in history.actions[followed:]:
        rank = state.legal_actions().index(action)
        state.apply(action)
        node = node and tree.child_like(node, rank, state)
    slot[tree] = state, node, len(history.actions)
    return node


class EquilibriumAgent(BuiltInAgent):
    """Draws its actions from its `equilibrium`, by the information state alone."""

    concurrency = "batches"

    def __init__(self, game: Game[Any], name: str = "perfect") -> None:
        super().__init__(game, name)
        self.equilibrium = equilibrium_of(game)

    @property
    def reads_history(self) -> bool:
        return self.equilibrium.needs_history

    def _by_action(self, states: States, infos: Ints, numbers: Floats, blank: float) -> FloatTable:
        """Spread `numbers[choice]` over the action space, with `blank` for illegal actions."""
        masks = arrays.observe(self.game, states, np.arange(len(states)))[1]
        table = np.full(masks.shape, blank)
        table[masks] = numbers[self.equilibrium.tree.choices_of(infos)]
        return table

    def action_chances(self, games: LiveGames, rows: Ints) -> FloatTable:
        tree, states = self.equilibrium.tree, games.states[rows]
        infos = self.equilibrium.likeliest_information(states)
        if self.reads_history and games.histories:
            for index, row in enumerate(rows.tolist()):
                if node := node_reached(tree, games.histories[row], games.slot(row)):
                    infos[index] = tree.infos[node]
        return self._by_action(states, infos, self.equilibrium.strategy, 0.0)

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        chances = self.action_chances(games, rows)
        actions[rows] = weighted_choice(chances, fractions(games.rngs, rows))

    def _weigh(self, state: State) -> tuple[int, Floats, Floats]:
        """Return the likeliest of the best actions, and each action's probability and value."""
        solved = self.equilibrium
        infos = solved.likeliest_information(state.data)
        (weights,) = self._by_action(state.data, infos, solved.strategy, 0.0)
        (values,) = self._by_action(state.data, infos, solved.action_values, np.nan)
        is_best = values >= np.nanmax(values) - _AS_GOOD * self.game.type.return_scale
        return int(np.where(is_best, weights, -1).argmax()), weights, values

    def analyse(self, state: State) -> Analysis:
        """Return the equilibrium's probabilities, and each action's value against it."""
        check_state(self.game, state)
        action, weights, values = self._weigh(state)
        return Analysis(
            action=action,
            value=float(values[action]),
            weights=weights.astype(np.float32),
            line=[finish_move(state, lambda at: self._weigh(at)[0])[0].move],
            nodes=1,
            state=state.clone(),
            action_values=values.astype(np.float32),
        )


def needs_equilibrium(game: Game[Any]) -> bool:
    """Whether best play in a game means an equilibrium, and not a solver's choice."""
    return game.type.has_secrets and game.solver() is None


def perfect_agent(game: Game[Any], name: str = "perfect") -> Agent:
    """Make the agent `perfect`, or raise an InputError that says why the game has none."""
    return EquilibriumAgent(game, name) if needs_equilibrium(game) else PerfectAgent(game, name)
