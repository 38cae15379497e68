"""The review of one game, move by move."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from itertools import islice
from typing import Any, NamedTuple

from ludotheque.agents.base import Agent
from ludotheque.core import rules
from ludotheque.core.record import DRAW, TRUNCATED, UNFINISHED, Played, Record, win_for
from ludotheque.core.state import State
from ludotheque.jit.compiler import States
from ludotheque.render.frames import board_scene, captioned
from ludotheque.render.notebook import NOTEBOOK_SCALE
from ludotheque.render.palette import BETTER, RED, TRAIL
from ludotheque.render.scene import Scene, Shape
from ludotheque.render.svg import to_svg
from ludotheque.render.weights import move_shapes, weight_shapes
from ludotheque.review.judge import AnalysisCache, Judge, Judgement, paid_so_far

MISTAKES = {"blunder": 0.3, "mistake": 0.2, "inaccuracy": 0.1}  # least losses, in return scales
OUTCOMES = ("loss", "draw", "unfinished", "win")  # in the order that a page lists them
_WEIGHTS_DRAWN = 3
_DRIFT = 0.04  # in return scales: how far a value may change in a move with no verdict to show it
_LOST = 0.5  # in return scales: a seat that expects to lose this much is lost


@dataclass(frozen=True)
class MoveReview:
    """Move `number` of game `game`, both counted from 1, made by `name` in seat `player`.

    Values are the reward that the mover can still expect in the `position` before the move, in the
    game's own units. `value`, the `best` move and its `line` are the judge's, and `solution` is
    what `solve` says, if it knows. `loss` is how much more the best move would have gained, and
    `exact` is whether that is certain. The `verdict` is blunder, mistake, inaccuracy, good, best,
    forced, opening for a move drawn at random, or lost in a puzzle that can no longer be solved.
    `weights`, by whole move, and `agent_value` are those of `agent`; with no agent, the weights are
    the judge's. `state` is the position itself.
    """

    game: int
    number: int
    player: int
    name: str
    position: str
    move: str
    verdict: str
    loss: float
    exact: bool
    value: float
    solution: str | None
    best: str
    line: list[str]
    agent: str | None
    agent_value: float | None
    weights: dict[str, float]
    state: State = field(repr=False, compare=False)
    _deadline: int | None = field(default=None, repr=False, compare=False)  # see `_deadline_of`

    @property
    def is_costly(self) -> bool:
        """Whether it lost at least half a percent of the game's `return_scale`."""
        return bool(self.loss >= 0.005 * self.state.game.type.return_scale)

    def to_dict(self) -> dict[str, Any]:
        """Every field but the state, for JSON."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.compare}

    def played_marks(self, board: Scene) -> list[Shape]:
        """The move, to paint over the `board` of its position: red if a mistake, or else blue."""
        return move_shapes(board, self.move, RED if self.verdict in MISTAKES else TRAIL)

    def better_marks(self, board: Scene) -> list[Shape]:
        """A better move in green, if there is one, to paint over that `board`."""
        return move_shapes(board, self.best, BETTER, is_thin=True) if self.is_costly else []

    def weight_marks(self, board: Scene) -> list[Shape]:
        """The heaviest weights, to paint over that `board` and the other marks."""
        heaviest = islice(self.weights.items(), _WEIGHTS_DRAWN)
        shares = [(board.passed(move), share) for move, share in heaviest]
        return weight_shapes(
            board, shares, [self.move, self.best] if self.is_costly else [self.move]
        )

    def verdict_marks(self, board: Scene) -> list[Shape]:
        """The played move, with the better one over it."""
        return self.played_marks(board) + self.better_marks(board)

    def _repr_svg_(self) -> str:
        story = f"{self.name} played {self.move}: {self.verdict}"
        if self.is_costly:
            story += f", loses {self.loss:.2f}. Better: {', '.join(self.line)}"
        board = board_scene(self.state, self.player)
        marks = self.verdict_marks(board) + self.weight_marks(board)
        return str(to_svg(captioned(board, self.state, story, marks), story, NOTEBOOK_SCALE))


def returns_of(record: Record) -> list[float]:
    """What the game of a `record` paid each seat, shaping aside."""
    ((state, _),) = deque(record.positions(), maxlen=1)
    return [paid_so_far(state, seat) for seat in range(record.game.players)]


def outcome(record: Record, seat: int) -> str:
    """One of `OUTCOMES`: how the game of a `record` ended for a `seat`."""
    others = {DRAW: "draw", TRUNCATED: "draw", UNFINISHED: "unfinished", win_for(seat): "win"}
    return others.get(record.result, "loss")


def rank_of(record: Record, seat: int) -> float:
    """A key that sorts first the games that went worst for a `seat`."""
    if record.game.type.has_payoffs:
        return returns_of(record)[seat]
    return OUTCOMES.index(outcome(record, seat))


@dataclass(frozen=True)
class GameReview:
    """The judged `moves` of the `record` of game `number`, which a page shows from `seat`.

    `lost_by_opening` is whether that seat was already lost when the random opening ended.
    """

    number: int
    record: Record
    seat: int
    judge: str
    moves: list[MoveReview]
    lost_by_opening: bool = False

    def to_dict(self) -> dict[str, Any]:
        """Return the game's result and its judged moves, for JSON."""
        record = self.record
        return {
            "number": self.number,
            "game": record.game.name,
            "options": record.game.changed_options(),
            "agents": list(record.agents),
            "result": record.result,
            "judge": self.judge,
            "lost_by_opening": self.lost_by_opening,
            "moves": [move.to_dict() for move in self.moves],
        }


def worst_first(moves: Iterable[MoveReview]) -> list[MoveReview]:
    """Those of the `moves` that somebody chose and that lost something, by their loss."""
    costly = (move for move in moves if move.is_costly and move.verdict != "opening")
    return sorted(costly, key=lambda move: -move.loss)


def _moves_left(states: States) -> int:
    return rules.moves_left(states[0])


def _deadline_of(record: Record, index: int, state: State) -> int | None:
    """In a drawn game, return the move at which the game's move counter would have run out.

    Moves share it for as long as none of them resets the counter.
    """
    if record.result not in (DRAW, TRUNCATED) or record.game.is_hosted:
        return None
    return index + int(record.game.kernels[_moves_left](state.data))


def without_repeats(moves: Iterable[MoveReview]) -> list[MoveReview]:
    """The `moves` in order, without those that repeat an earlier one.

    A move repeats another if it was made in the same position, or by the same player in the same
    game, as when a piece shuffles to and fro. With dice, one text stands for many moves, so only
    the position counts. In a drawn game, all that a player did in one run of moves without
    progress counts as one move.
    """
    seen: set[tuple[object, ...]] = set()
    kept = []
    for move in moves:
        keys: set[tuple[object, ...]] = {(move.position, move.move)}
        if not move.state.game.type.has_chance:
            keys.add((move.game, move.player, move.move))
        if move._deadline is not None:
            keys.add((move.game, move.player, move._deadline))
        if not keys & seen:
            kept.append(move)
        seen |= keys
    return kept


def was_lost_by_opening(record: Record, seat: int, judge: Agent) -> bool:
    """Whether a seat was already lost when the random opening of a game for two had ended."""
    kind = record.game.type
    if not (record.opening and kind.is_duel and kind.is_zero_sum):
        return False
    ((state, _),) = deque(islice(record.positions(), record.opening + 1), maxlen=1)
    return Judge(judge).expected_return(state, seat) <= -_LOST * kind.return_scale


class Sequel(NamedTuple):
    """The next value that a review shows for a move's player, as reward to come before the move."""

    value: float
    is_immediate: bool  # whether no other move lies between


def _sequel(
    played: Played, index: int, later: Iterable[MoveReview], end: State, moves: int
) -> Sequel | None:
    """Return what followed move `index`: a `later` review, or the `end` after all the `moves`."""
    kind, seat = played.before.game.type, played.player
    if kind.has_chance_or_secrets:  # then luck changes values too
        return None
    paid = paid_so_far(played.before, seat)
    for move in later:
        if move.player == seat or (kind.is_duel and kind.is_zero_sum):
            to_come = move.value if move.player == seat else -move.value
            return Sequel(paid_so_far(move.state, seat) + to_come - paid, move.number == index + 1)
    return Sequel(paid_so_far(end, seat) - paid, index == moves) if end.is_over else None


def _with_hindsight(judgement: Judgement, state: State, sequel: Sequel | None) -> Judgement:
    """Make an estimate agree with its `sequel`, which the judge saw from further into the game.

    A value that falls with no move to blame was too high. Unless the judge can search the position
    after each move, its losses are rough, so one counts only as far as the value does fall.
    """
    if sequel is None or judgement.solution or judgement.is_exact:
        return judgement
    kind, value, loss = state.game.type, judgement.value, judgement.loss
    drift = _DRIFT * kind.return_scale
    if sequel.is_immediate:
        most = kind.max_return - paid_so_far(state, state.current_player)
        value = max(value, min(sequel.value + loss - drift, most))
        loss = min(loss, max(value - sequel.value + drift, 0.0))
    elif not (kind.is_duel and kind.is_zero_sum):
        loss = min(loss, max(value - sequel.value, 0.0))
    return judgement._replace(value=min(value, sequel.value + loss + drift), loss=loss)


def _verdict(played: Played, judgement: Judgement) -> str:
    game, solution = played.before.game, judgement.solution
    if game.solo and solution and solution.result == "loss":
        return "lost"
    if played.move == judgement.line[0]:
        return "best" if len(played.before.legal_moves()) > 1 else "forced"
    share = round(judgement.loss / game.type.return_scale, 2)
    return next((name for name, least in MISTAKES.items() if share >= least), "good")


def review_move(
    number: int,
    record: Record,
    index: int,
    played: Played,
    referee: Judge,
    agent: AnalysisCache | None,
    sequel: Sequel | None = None,
) -> MoveReview:
    """The review of a move `played` as move `index` of the `record` of game `number`."""
    state = played.before
    judgement = _with_hindsight(referee.judge(played), state, sequel)
    return MoveReview(
        game=number,
        number=index,
        player=played.player,
        name=record.agents[played.player],
        position=state.text(),
        move=played.move,
        verdict="opening" if index <= record.opening else _verdict(played, judgement),
        loss=float(judgement.loss),
        exact=judgement.is_exact,
        value=float(judgement.value),
        solution=str(judgement.solution) if judgement.solution else None,
        best=judgement.line[0],
        line=judgement.line,
        agent=agent.agent.name if agent else None,
        agent_value=float(agent.analyse(state).value) if agent else None,
        weights=(agent or referee.analyses_for(state)).move_weights(state),
        state=state,
        _deadline=_deadline_of(record, index, state),
    )


def review_moves(
    number: int,
    record: Record,
    judge: Agent,
    agents: Sequence[Agent | None],
    seats: Sequence[int],
    limit: int | None = None,
    advance: Callable[[], object] = lambda: None,
) -> list[MoveReview]:
    """The moves of these `seats` among the first `limit` of the `record` of game `number`.

    `agents` has, for each seat, the agent whose analyses to give beside those of the `judge`.
    `advance` is called once for each move of the record.
    """
    referee = Judge(judge)
    analyses = {id(agent): AnalysisCache(agent) if agent else None for agent in agents}
    positions = list(enumerate(islice(record.positions(), limit and limit + 1)))
    count, (end, _) = positions[-1]
    moves: list[MoveReview] = []
    # From the end, for hindsight, and so that a solver that searches can reuse its later proofs.
    for index, (_, played) in reversed(positions[1:]):
        if played and played.player in seats:
            agent = analyses[id(agents[played.player])]
            sequel = _sequel(played, index, reversed(moves), end, count)
            moves.append(review_move(number, record, index, played, referee, agent, sequel))
        advance()
    return moves[::-1]
