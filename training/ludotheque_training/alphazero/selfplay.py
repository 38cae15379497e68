"""Self-play: stepping the games, turning their searches into examples, and sharing out the work.

Each game has its own generator, so it plays the same on any thread or worker. This module does not
import torch, since workers may not need it.
"""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents.base import Agent, ask
from ludotheque.agents.live_games import OUTSIDE, History, LiveGames
from ludotheque.core import arrays, flow, rules
from ludotheque.core.chance import CHOICES, DICE, draw_from, fractions, generators, weighted_choice
from ludotheque.core.flow import NO_ACTION, utility
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Float32Table, Floats, FloatTable, Ints, IntTable, States, rule
from ludotheque.jit.fields import NOBODY, PLAYING, Fields
from ludotheque.searches.alphabeta import DeepeningSearch
from ludotheque.searches.base import Search, leaf_value, value_columns
from ludotheque.searches.gumbel import apply_action
from ludotheque.support.errors import import_extra
from ludotheque.support.threads import Threads
from ludotheque_training.alphazero.replay import Examples, joined
from ludotheque_training.alphazero.settings import AlphaZero

_LONGEST_GAME = 3000  # choices, after which a game is abandoned
_MOST_UNCHOSEN = 2000  # actions in a row that are forced, or part of a random opening
_FORCED_SHARE = 8  # with chance, a forced action is valued too, by this much smaller a search
_UNIFORM_STEPS = 1 << 30


class StartTable(NamedTuple):
    """The curriculum, for compiled code. All but `templates` have an entry for each start."""

    templates: States
    firsts: Ints  # where its templates begin; one more entry says where the last ones end
    cumulative_chances: Floats
    opening_moves: Ints


class Counters(NamedTuple):
    """What self-play counts in each game."""

    lengths: Ints  # choices so far; _LONGEST_GAME before the first start
    stalls: Ints  # actions since the draw clock was last reset; negative if it never was


class _Transition(NamedTuple):
    """What happened in each game between one choice and the next."""

    rewards: FloatTable  # by seat; NaN if the game was abandoned
    ended: Ints  # the game's length, if it ended; otherwise 0
    moves: Ints  # how many whole moves were made


class _Log(NamedTuple):
    """What the games' histories need to know of a transition. It has no rows if none are kept."""

    first_states: States  # of the games that began
    actions: IntTable  # since the choice, or since the game began
    counts: Ints


@rule
def _is_abandoned(counters: Counters, rngs: Ints, row: int, patience: int) -> bool:
    """Shuffling until the draw would be half of all the positions, and teaches little."""
    is_stalled = 0 < patience <= counters.stalls[row] and not draw_from(rngs, row, patience)
    return bool(is_stalled or counters.lengths[row] >= _LONGEST_GAME)


@rule
def _start(state: Fields, starts: StartTable, rngs: Ints, row: int) -> int:
    """Draw a start from the curriculum, and return how many random moves are to follow it."""
    chances = starts.cumulative_chances
    uniform, index = draw_from(rngs, row, _UNIFORM_STEPS) / _UNIFORM_STEPS, 0
    while index + 1 < len(chances) and uniform >= chances[index]:
        index += 1
    first, count = starts.firsts[index], starts.firsts[index + 1] - starts.firsts[index]
    flow.start(state, starts.templates[first + (draw_from(rngs, row, count) if count > 1 else 0)])
    return int(starts.opening_moves[index])


@rule
def _play(state: Fields, action: int, has_payoffs: bool, rewards: Floats, counts: bool) -> None:
    """Play an action and, if it `counts`, add what it pays each seat to `rewards`."""
    for seat in range(state.players if counts else 0):
        rewards[seat] -= utility(state, seat, has_payoffs)
    apply_action(state, action)
    for seat in range(state.players if counts else 0):
        rewards[seat] += utility(state, seat, has_payoffs)


@rule
def _note_the_end(state: Fields, rewards: Floats) -> None:
    if len(rewards) > state.players:  # the graded value of a puzzle
        rewards[1] = leaf_value(state, 0, False)
    for column in range(len(rewards) if state.status == PLAYING else 0):
        rewards[column] = np.nan


def _advance(
    states: States,
    rngs: Ints,
    counters: Counters,
    starts: StartTable,
    actions: Ints,
    skips_forced: bool,
    patience: int,
    has_payoffs: bool,
    out: _Transition,
    log: _Log,
) -> None:
    """Play an action in each game, or none for NO_ACTION, and go on to the next choice.

    A game that ends is replaced by a new one.
    """
    lengths, stalls = counters
    for row in range(len(actions)):
        state, action = states[row], actions[row]
        lengths[row] += action != NO_ACTION
        is_same_game, opening, unchosen = action != NO_ACTION, 0, 0
        while True:
            if action != NO_ACTION:
                clock = rules.moves_left(state)
                _play(state, action, has_payoffs, out.rewards[row], is_same_game)
                if rules.moves_left(state) > clock:
                    stalls[row] = 0
                stalls[row] += stalls[row] >= 0 and rules.moves_left(state) < clock
                out.moves[row] += is_same_game and not state.mid_move
                opening -= not state.mid_move
                if len(log.counts):
                    log.actions[row, log.counts[row]] = action
                    log.counts[row] += 1
            unchosen += 1
            if state.status != PLAYING or _is_abandoned(counters, rngs, row, patience):
                if is_same_game:
                    out.ended[row] = lengths[row]
                    _note_the_end(state, out.rewards[row])
                is_same_game, lengths[row], stalls[row] = False, 0, -1
                opening = _start(state, starts, rngs, row)
                if len(log.counts):
                    flow.copy_state(log.first_states[row], state)
                    log.counts[row] = 0
            is_forced = skips_forced and flow.count_legal(state) == 1
            if state.status != PLAYING:
                action = NO_ACTION
            elif unchosen < _MOST_UNCHOSEN and (opening > 0 or is_forced):
                action = flow.random_action(state, rngs, row)
            else:
                break


class TrainingGames(NamedTuple):
    """Games in progress, with their counters. In `live.seating`, the learner is OUTSIDE."""

    live: LiveGames
    counters: Counters

    @classmethod
    def unstarted(cls, game: Game[Any], count: int, seed: int, keep_histories: bool) -> Self:
        """`count` games, which their first round starts."""
        live = LiveGames.blank(game, count, keep_histories)
        arrays.seed_dice(live.states, generators(seed, count, DICE))
        live.rngs[:], live.seating[:] = generators(seed, count, CHOICES), OUTSIDE
        return cls(live, Counters(*(np.full(count, it, np.int64) for it in (_LONGEST_GAME, -1))))

    @classmethod
    def regrouped(cls, parts: Sequence[Self], count: int) -> list[Self]:
        """Copies of the games of all these `parts`, in order, as at most `count` equal shares."""
        rows = [(part.live, row) for part in parts for row in range(len(part.live.states))]
        states, rngs, seating = (
            np.concatenate([getattr(part.live, name) for part in parts])
            for name in ("states", "rngs", "seating")
        )
        counters, shares = joined([part.counters for part in parts]), []
        for first, last in pairwise(sorted({len(rows) * k // count for k in range(count + 1)})):
            live = LiveGames(parts[0].live.game, states[first:last], rngs[first:last])
            live.seating, own = seating[first:last], list(enumerate(rows[first:last]))
            live.slots = {at: it.slots[row] for at, (it, row) in own if row in it.slots}
            if parts[0].live.histories is not None:
                live.histories = {at: it.histories[row] for at, (it, row) in own if it.histories}
            shares.append(cls(live, Counters._make(column[first:last] for column in counters)))
        return shares


@dataclass(frozen=True)
class FixedOpponents:
    """The `agents` that play all seats but the learner's, with the `chances` of meeting each."""

    agents: list[Agent]
    chances: Floats
    learner_seats: Ints  # against each agent; NOBODY for a seat drawn at random

    def seat(self, live: LiveGames, rows: Ints) -> None:
        """Draw an opponent, and the learner's seat, for the games in these `rows`."""
        drawn = weighted_choice(self.chances, fractions(live.rngs, rows))
        any_seat = (fractions(live.rngs, rows) * live.game.players).astype(np.int64)
        fixed = self.learner_seats[drawn]
        live.seating[rows] = drawn[:, None]
        live.seating[rows, np.where(fixed == NOBODY, any_seat, fixed)] = OUTSIDE


class RoundResult(NamedTuple):
    """A round's `examples`, game by game; the `games` after it; the `lengths` of those ended."""

    examples: Examples
    games: TrainingGames
    lengths: Ints


class _Step(NamedTuple):
    """One action in each game. Stacked, each has the game first and the time second."""

    observations: NDArray[Any]
    afterwards: NDArray[Any]  # for one-sided values: what the mover saw next
    weights: NDArray[np.uint8]
    movers: Ints
    values: Float32Table  # by seat
    is_learners: NDArray[np.bool_]  # the mover was no fixed opponent
    has_choice: NDArray[np.bool_]  # and had more than one legal action
    strayed: NDArray[np.bool_]  # the action was random, so what followed says nothing of the values
    rewards: Float32Table  # these three are as in `_Transition`
    ended: Ints
    moves: Ints


def lambda_returns(
    values: Float32Table, known: NDArray[np.bool_], steps: _Step, discount: float, td_lambda: float
) -> tuple[Float32Table, Float32Table]:
    """The λ-return before each action and after it, as [game, time, seat].

    It is NaN where there is none yet. The searches' `values` count where they are `known`, and the
    `discount` is for one whole move.
    """
    before, after = np.empty_like(values), np.empty_like(values)
    following = np.full_like(values[:, 0], np.nan)
    for time in reversed(range(values.shape[1])):
        after[:, time] = np.where(steps.ended[:, time, None] > 0, 0, following)
        following = steps.rewards[:, time] + after[:, time]
        is_cut = np.isnan(following) | steps.strayed[:, time, None]
        mixed = np.where(
            is_cut, values[:, time], (1 - td_lambda) * values[:, time] + td_lambda * following
        )
        following = np.where(known[:, time], mixed, following)
        following = before[:, time] = following * discount ** steps.moves[:, time, None]
    return before, after


@dataclass(frozen=True)
class Round:
    """The self-play of one update: all that a thread or a worker needs to play its share."""

    searches: list[Search]  # one; or one for each opponent, in which it plays the other seats
    nodes: int
    value_count: int
    is_one_sided: bool  # as in `ValueMeaning`
    settings: AlphaZero
    starts: StartTable
    opponents: FixedOpponents | None

    @property
    def game(self) -> Game[Any]:
        """The game that is played."""
        return self.searches[0].game

    def play(self, games: TrainingGames) -> RoundResult:
        """Play `horizon` actions in each of the `games`."""
        (games,) = games.regrouped([games], 1)  # a copy, since Ray hands over read-only arrays
        self._advance(games, np.full_like(games.live.rows, NO_ACTION))
        each = [self._step(games) for _ in range(self.settings.horizon)]
        steps = _Step._make(np.stack(column, axis=1) for column in zip(*each, strict=True))
        return RoundResult(self._examples(steps), games, steps.ended[steps.ended > 0])

    def _advance(self, games: TrainingGames, actions: Ints) -> _Transition:
        game, (live, counters), count = self.game, games, len(actions)
        was_started = counters.lengths < _LONGEST_GAME
        out = _Transition(np.zeros((count, value_columns(game))), *np.zeros((2, count), np.int64))
        logged = 0 if live.histories is None else count
        room = np.empty((logged, _MOST_UNCHOSEN), np.int64)
        log = _Log(game.allocate(logged), room, np.zeros(logged, np.int64))
        settings = not game.type.has_chance_or_secrets, self.settings.patience
        game.kernels[_advance](
            live.states,
            live.rngs,
            counters,
            self.starts,
            actions,
            *settings,
            game.type.has_payoffs,
            out,
            log,
        )
        begun = live.rows[(out.ended > 0) | ~was_started]
        live.clear_slots(begun)
        if self.opponents:
            self.opponents.seat(live, begun)
        if live.histories is not None:
            for row in begun.tolist():
                live.histories[row] = History(game, log.first_states[row].tobytes())
            for row, history in live.histories.items():
                history.actions += log.actions[row, : log.counts[row]].tolist()
        return out

    def _step(self, games: TrainingGames) -> _Step:
        game, live = self.game, games.live
        states, rngs, rows = live.states, live.rngs, live.rows
        observations, masks = arrays.observe(game, states, rows)
        movers = arrays.progress(game, states)[1]
        actions, weights = np.empty_like(rows), np.zeros(masks.shape, np.float32)
        values = np.zeros((len(rows), value_columns(game)), np.float32)
        seated = live.seating[rows, movers]
        for index, agent in enumerate(self.opponents.agents if self.opponents else []):
            if len(its_rows := rows[seated == index]):
                ask(agent, live, its_rows, actions)

        is_learners, teachers = seated == OUTSIDE, live.seating.max(axis=1).clip(min=0)
        has_choice = is_learners & (np.count_nonzero(masks, axis=1) > 1)
        budgets = (has_choice, self.nodes), (is_learners & ~has_choice, self.nodes // _FORCED_SHARE)
        for (index, search), (is_due, nodes) in product(enumerate(self.searches), budgets):
            if len(chosen := rows[is_due & (teachers == index)]):
                output = search.run(states, chosen, rngs, max(nodes, 1))
                actions[chosen], weights[chosen], values[chosen] = output[:3]

        uniforms = fractions(rngs, rows)
        strayed = fractions(rngs, rows) < self.settings.exploration
        if isinstance(self.searches[0], DeepeningSearch):  # Gumbel's action is a sample already
            unsure = np.flatnonzero(weights[rows, actions] < 1)
            actions[unsure] = weighted_choice(weights[unsure], uniforms[unsure])
        strayed &= has_choice
        actions[strayed] = weighted_choice(masks[strayed], uniforms[strayed])
        rewards, ended, moves = self._advance(games, actions)

        later = arrays.observe(game, states, rows, movers)[0] if self.is_one_sided else masks[:, :0]
        searched = observations, later, Examples.encode_weights(weights, masks), movers, values
        outcome = rewards.astype(np.float32), ended, moves
        return _Step(*searched, is_learners, has_choice, strayed, *outcome)

    def _examples(self, steps: _Step) -> Examples:
        game, settings = self.game, self.settings
        movers, columns = steps.movers[..., None], np.arange(value_columns(game))
        # In a puzzle, a network with only one value must learn the graded one to make any progress.
        learnt = columns[-self.value_count :] if game.solo else columns[: self.value_count]
        seats = (movers + learnt) % len(columns)
        known = (movers == columns % game.players) | (not self.is_one_sided)
        known &= steps.is_learners[..., None]
        discount = settings.discount ** (1 / game.players)
        before, after = (
            np.take_along_axis(returns, seats, axis=2)
            for returns in lambda_returns(steps.values, known, steps, discount, settings.td_lambda)
        )
        if not self.is_one_sided:
            parts = steps.observations, steps.weights, before
            return Examples._make(part.reshape(-1, part.shape[-1]) for part in parts)
        # A search values what follows its action from the searcher's view, so teach that too.
        is_leaf = steps.is_learners & (steps.ended == 0) & (steps.moves > 0)
        is_leaf &= ~np.isnan(after[..., 0])
        kept = np.hstack([steps.has_choice, is_leaf])
        return Examples(
            np.hstack([steps.observations, steps.afterwards])[kept],
            np.hstack([steps.weights, np.zeros_like(steps.weights)])[kept],
            np.hstack([before, after])[kept],
        )


# It plays a round in the games of some shares, and returns the results in the order of the games.
PlayShares = Callable[[Round, Sequence[TrainingGames]], list[RoundResult]]


@contextmanager
def on_threads(threads: int) -> Iterator[PlayShares]:
    """A share for each of so many `threads`. The searches let go of the GIL."""
    with Threads(threads) as pool:
        yield lambda work, games: list(pool.map(work.play, TrainingGames.regrouped(games, threads)))


@contextmanager
def on_processes(count: int) -> Iterator[PlayShares]:
    """A share for each of `count` processes, for a game whose rules hold the GIL."""
    # The trainer hears Ctrl-C, and stops between two rounds.
    pool = import_extra("loky", "train").ProcessPoolExecutor(
        count,
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
        env={"OMP_NUM_THREADS": "1"},
    )
    try:
        yield lambda work, games: list(pool.map(work.play, TrainingGames.regrouped(games, count)))
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def on_cluster(address: str) -> Iterator[PlayShares]:
    """A share for each core of the cluster at `address`. A lost share is played again elsewhere."""
    cluster = import_extra("ludotheque_training.cluster", "ray")

    def play(work: Round, games: Sequence[TrainingGames]) -> list[RoundResult]:
        cores = int(cluster.ray.cluster_resources().get("CPU", 1))
        shares = TrainingGames.regrouped(games, cores)
        return list(cluster.values_of([cluster.Job("self-play", work.play, it) for it in shares]))

    with cluster.connected(address, None):
        yield play
