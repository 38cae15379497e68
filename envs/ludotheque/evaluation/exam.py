"""An exam: an agent's moves in solved positions, marked against the exact answers."""

import contextlib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from itertools import count as count_up
from random import Random
from typing import Any

import numpy as np

from ludotheque.agents import AgentSpec, make_agent
from ludotheque.agents.base import Agent, ask, is_sampled
from ludotheque.agents.entrants import agent_warnings, game_for, policy_sha256
from ludotheque.agents.live_games import LiveGames
from ludotheque.agents.perfect import solver_for
from ludotheque.core import arrays
from ludotheque.core.chance import (
    CHOICES,
    DICE,
    OPENINGS,
    check_seed,
    fractions,
    generators,
    hashed_seed,
)
from ludotheque.core.game import Game
from ludotheque.evaluation.exact import EXAMPLES
from ludotheque.evaluation.settings import describe_game
from ludotheque.evaluation.statistics import score_interval
from ludotheque.games import GameSpec
from ludotheque.jit.compiler import Floats, Ints, States
from ludotheque.jit.fields import PLAYING
from ludotheque.solving import answers
from ludotheque.solving.solver import Grader, fields_of
from ludotheque.support.errors import InputError
from ludotheque.support.options import whole_number
from ludotheque.support.text import Result, ResultTable, paragraphs
from ludotheque.support.threads import check_interrupt

PLAY, UNIFORM = "play", "uniform"
_GAMES_AT_ONCE, _DRAWS_AT_ONCE = 256, 1024
_NOISE = 0.1  # the share of random actions in sensible play
_LONGEST_GAME = 400  # actions
_TRIES_IN_A_GAME = 8
_FRUITLESS_ROUNDS = 3  # in a row, after which a game is taken to have no more positions
POSITIONS, MAX_POSITIONS = 1000, 100_000
_BAND_ENDS = (4, 8, 16, 32)
_BANDS = (
    *(f"win in {low + 1}-{high}" for low, high in zip((0, *_BAND_ENDS), _BAND_ENDS, strict=False)),
    f"win in {_BAND_ENDS[-1] + 1}+",
    "win",
    "draw",
)
_TITLES = {PLAY: "from sensible play", UNIFORM: "drawn uniformly"}


def _where_choice_matters(grader: Grader, states: States) -> Any:
    rows = np.flatnonzero(grader.codes(states) >= answers.DRAW)
    return rows[grader.chance_of_no_loss(states[rows]) < 1] if len(rows) else rows


def _from_play(grader: Grader, seed: int) -> States:
    """Take at most one position from each of some games, so that the positions are independent."""
    game = grader.game
    player = make_agent("alphabeta:2" if game.type.is_duel else "heuristic", game)
    chance = make_agent("random", game)
    live = LiveGames.blank(game, _GAMES_AT_ONCE)
    rngs, sampling = (generators(seed, _GAMES_AT_ONCE, purpose) for purpose in (CHOICES, OPENINGS))
    arrays.seed_dice(live.states, generators(seed, _GAMES_AT_ONCE, DICE))
    live.start(live.rows, game.template)
    live.play_at_random(live.rows, game.opening_moves, sampling)

    # Each game keeps the positions with the highest random keys, which is a uniform sample.
    kept = game.allocate(_GAMES_AT_ONCE * _TRIES_IN_A_GAME).reshape(_GAMES_AT_ONCE, -1)
    kept_keys = np.zeros(kept.shape)
    fields, actions = fields_of(grader.game, live.states), np.zeros(_GAMES_AT_ONCE, np.int64)
    for _ in range(_LONGEST_GAME):
        rows = np.flatnonzero(fields["status"] == PLAYING)
        if not len(rows):
            break
        seen = rows[(fields["mid_move"][rows] == 0) & grader.solver.is_examined(live.states[rows])]
        key, place = fractions(sampling, seen), kept_keys[seen].argmin(axis=1)
        higher = key > kept_keys[seen, place]
        at = seen[higher], place[higher]
        kept[at], kept_keys[at] = live.states[seen[higher]], key[higher]
        is_random = fractions(sampling, rows) < _NOISE
        for agent, its_rows in ((chance, rows[is_random]), (player, rows[~is_random])):
            ask(agent, LiveGames(game, live.states, rngs), its_rows, actions)
        live.play(rows, actions)

    games, places = np.nonzero(kept_keys)
    useful = _where_choice_matters(grader, kept[games, places])
    useful = useful[np.argsort(-kept_keys[games, places][useful], kind="stable")]
    chosen = useful[np.unique(games[useful], return_index=True)[1]]
    found: States = kept[games[chosen], places[chosen]]
    return found


def _from_uniform(grader: Grader, seed: int) -> States:
    rng, drawn = Random(seed), [grader.game.allocate(0)]
    for _ in range(_DRAWS_AT_ONCE):
        text = grader.solver.random_position(rng)
        with contextlib.suppress(InputError):
            if text and not (state := grader.game.parse(text)).is_over:
                drawn.append(state.data)
    states = np.concatenate(drawn)
    found: States = states[_where_choice_matters(grader, states)]
    return found


def _distinct_texts(grader: Grader, kind: str, seed: int) -> Iterator[str]:
    game, seen, fruitless = grader.game, set(), 0
    source = _from_play if kind == PLAY else _from_uniform
    for turn in count_up():
        check_interrupt()
        states = source(grader, hashed_seed(f"exam {kind} {seed} {turn}"))
        fruitless += 1
        for row in range(len(states)):
            text = game.write_position(game.view(states[row : row + 1]))
            if text not in seen:
                seen.add(text)
                fruitless = 0
                yield text
        if fruitless == _FRUITLESS_ROUNDS:
            return


@lru_cache(maxsize=16)
def _positions(
    maker: type[Game[Any]], options: tuple[Any, ...], kind: str, count: int, seed: int
) -> tuple[str, ...]:
    game = maker(**dict(options))
    texts = _distinct_texts(Grader(game, solver_for(game, "an exam")), kind, seed)
    return tuple(text for _, text in zip(range(count), texts, strict=False))


def exam_positions(game: Game[Any], kind: str, count: int, seed: int) -> tuple[str, ...]:
    """Up to `count` distinct positions of `game`, of the `kind` PLAY or UNIFORM, from a `seed`.

    Each has a move that keeps its result and one that does not. A longer list begins with a
    shorter one. Options that only choose the start make no difference.
    """
    starts = ("position", *game.start_options)
    options = tuple(pair for pair in game.options.items() if pair[0] not in starts)
    return _positions(type(game), options, kind, count, seed)


@dataclass(frozen=True)
class Marks:
    """The `score` in some `positions`, its 95% `interval`, and what `chance` would score."""

    positions: int
    score: float
    interval: tuple[float, float]
    chance: float


@dataclass(frozen=True)
class Failure:
    """A `position` with its `answer`, the `move` played, what that `leaves`, and a `best` move."""

    position: str
    answer: str
    move: str
    leaves: str
    best: str


@dataclass(frozen=True)
class Part(Marks):
    """The marks for one kind of position, also `by_distance`, with the first `failures`."""

    by_distance: dict[str, Marks]
    failures: list[Failure]


@dataclass(frozen=True)
class ExamReport(Marks, Result):
    """An agent's result in an exam. `exam` returns it.

    `score` is the share of the positions in which its move was right, and `interval` is the 95%
    interval of that. `chance` is the score that `random` can expect. `parts` has the same figures
    for the exam's two halves, "play" and "uniform".
    """

    game: str
    options: dict[str, Any]
    agent: str
    policy_sha256: str | None
    """The SHA-256 of the agent's policy file, if it has one."""
    sample: bool
    """Whether the agent is a policy that sampled its actions."""
    seed: int
    parts: dict[str, Part]
    warnings: list[str]

    def curves(self) -> dict[str, float]:
        """Return the scores under the keys "exam", "exam play" and "exam uniform"."""
        return {"exam": self.score} | {f"exam {kind}": it.score for kind, it in self.parts.items()}

    def table(self) -> ResultTable:
        """Return the table that `print` shows, as `Report.table` does."""
        rows, failures = [_row("all", self)], []
        for kind, part in self.parts.items():
            rows.append(_row(_TITLES[kind], part))
            rows += [_row(f"  {band}", marks) for band, marks in part.by_distance.items()]
            if part.failures:
                failures.append([f"first failures, {_TITLES[kind]}:", *map(_line, part.failures)])
        notes = paragraphs(*failures, [f"warning: {each}" for each in self.warnings])
        agent = f"{self.agent}, sampling its actions" if self.sample else self.agent
        title = f"{describe_game(self.game, self.options)}: exam of {agent}, seed {self.seed}"
        header = ["", "positions", "score", "95% interval", "chance"]
        return ResultTable(header, rows, 1, [title], notes)


def _line(it: Failure) -> str:
    return f"  {it.position}  {it.answer} by {it.best}; played {it.move}, a {it.leaves}"


def _row(title: str, marks: Marks) -> list[str]:
    interval = "{:.3f} to {:.3f}".format(*marks.interval)
    return [title, f"{marks.positions:,}", f"{marks.score:.3f}", interval, f"{marks.chance:.3f}"]


def _marks(right: Floats, chances: Floats) -> dict[str, Any]:
    score, chance = float(right.mean()), float(chances.mean())
    return asdict(Marks(len(right), score, score_interval(right, 1), chance))


def _band(code: int) -> str:
    solution = answers.decode(code)
    assert solution is not None
    if solution.distance is None:
        return solution.result
    return _BANDS[bisect_left(_BAND_ENDS, solution.distance)]


def _play_moves(
    agent: Agent, grader: Grader, positions: States, seed: int
) -> tuple[list[list[int]], Ints]:
    """Return the actions of the agent's whole move in each position, and the move's code."""
    states, rows = positions.copy(), np.arange(len(positions))
    rngs = generators(hashed_seed(seed), len(states), CHOICES)
    games = LiveGames(grader.game, states, rngs)
    actions, codes = np.zeros((2, len(states)), np.int64)
    moves: list[list[int]] = [[] for _ in rows]
    while len(rows):
        ask(agent, games, rows, actions)
        chosen = actions[rows]
        for row, action in zip(rows.tolist(), chosen.tolist(), strict=True):
            moves[row].append(action)
        codes[rows] = grader.codes_after(states[rows], chosen)
        after = grader.after(states[rows], chosen)
        for clock in grader.solver.clocks:  # the agent may read them
            fields_of(grader.game, after)[clock] = fields_of(grader.game, states)[clock][rows]
        states[rows] = after
        rows = rows[fields_of(grader.game, after)["mid_move"] != 0]
    return moves, codes


def _mark_part(
    agent: Agent, grader: Grader, texts: Sequence[str], seed: int
) -> tuple[Part, Floats]:
    game = grader.game
    states = np.concatenate([game.parse(text).data for text in texts])
    codes, chances = grader.codes(states), grader.chance_of_no_loss(states)
    moves, left = _play_moves(agent, grader, states, seed)
    right = (grader.losses(codes, left) == 0).astype(np.float64)
    bands = np.array([_band(code) for code in codes])
    by_distance = {
        band: Marks(**_marks(right[bands == band], chances[bands == band]))
        for band in _BANDS
        if band in bands
    }
    failed = np.flatnonzero(right == 0)[:EXAMPLES]
    best = _play_moves(make_agent("perfect", game), grader, states[failed], seed)[0]
    failures = [
        Failure(
            position=texts[row],
            answer=str(answers.decode(codes[row])),
            move=game.move_text(game.view(states[row : row + 1]), moves[row]),
            leaves=str(answers.decode(left[row])),
            best=game.move_text(game.view(states[row : row + 1]), best_move),
        )
        for row, best_move in zip(failed, best, strict=True)
    ]
    return Part(**_marks(right, chances), by_distance=by_distance, failures=failures), right


def exam(
    game: GameSpec,
    agent: AgentSpec,
    positions: int = POSITIONS,
    seed: int | None = 0,
    *,
    sample: bool | None = None,
    trust: bool = False,
) -> ExamReport:
    """Ask an agent for its move in solved positions, and return an `ExamReport`.

    A move is right if it keeps the win, or the draw in a drawn position. Half of the positions come
    from games of a simple built-in agent, and half are drawn uniformly. A seed gives every agent
    the same positions. `sample` and `trust` are as for `ludotheque.agent`.
    """
    game = game_for(game, [agent])
    grader = Grader(game, solver_for(game, "an exam"))
    count, seed = whole_number("positions", positions, 1, MAX_POSITIONS), check_seed(seed)
    candidate = make_agent(agent, game, sample=sample, trust=trust)
    uniform = exam_positions(game, UNIFORM, count // 2, seed)
    positions_by_kind = {
        PLAY: exam_positions(game, PLAY, count - len(uniform), seed),
        UNIFORM: uniform,
    }
    marked = {
        kind: _mark_part(candidate, grader, texts, seed)
        for kind, texts in positions_by_kind.items()
        if texts
    }
    if not marked:
        raise InputError(f"no solved position of {game!r} was found in which the choice matters")
    parts = {kind: part for kind, (part, _) in marked.items()}
    right = np.concatenate([is_right for _, is_right in marked.values()])
    chances = np.concatenate([np.full(part.positions, part.chance) for part in parts.values()])
    warnings = agent_warnings(game, [candidate])
    if len(right) < count:
        warnings.append(
            f"the exam is shorter than asked: only {len(right):,} distinct positions were found "
            "that have both a right and a wrong move"
        )
    return ExamReport(
        **_marks(right, chances),
        game=game.name,
        options=game.changed_options(),
        agent=candidate.name,
        policy_sha256=policy_sha256(candidate, agent),
        sample=bool(is_sampled(candidate)),
        seed=seed,
        parts=parts,
        warnings=warnings,
    )
