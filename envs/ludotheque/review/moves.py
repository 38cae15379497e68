"""The review of one game, move by move."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from itertools import islice
from typing import Any

from ludotheque.agents.base import Agent
from ludotheque.core.record import DRAW, TRUNCATED, UNFINISHED, Played, Record, win_for
from ludotheque.core.state import State
from ludotheque.display.frames import board_scene, captioned
from ludotheque.display.notebook import NOTEBOOK_SCALE
from ludotheque.drawing.palette import BETTER, RED
from ludotheque.drawing.scene import Scene, Shape
from ludotheque.drawing.svg import to_svg
from ludotheque.drawing.weights import move_shapes, weight_shapes
from ludotheque.review.analyses import AnalysisCache
from ludotheque.review.judge import Judge

MISTAKES = {"blunder": 0.3, "mistake": 0.2, "inaccuracy": 0.1}  # least losses, in return scales
OUTCOMES = ("loss", "draw", "unfinished", "win")  # in the order that a page lists them


@dataclass(frozen=True)
class MoveReview:
    """Move `number` of game `game`, both counted from 1, made by `name` in seat `player`.

    Values are the reward that the mover can still expect in the `position` before the move, in the
    game's own units. `value`, the `best` move and its `line` are the judge's, and `solution` is
    what `solve` says, if it knows. `loss` is how much more the best move would have gained, and
    `exact` is whether that is certain. The `verdict` is blunder, mistake, inaccuracy, good, best,
    forced, or opening for a move drawn at random. `weights`, by whole move, and `agent_value` are
    those of `agent`; with no agent, the weights are the judge's. `state` is the position itself.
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

    @property
    def is_costly(self) -> bool:
        """Whether it lost at least half a percent of the game's `return_scale`."""
        return self.loss >= 0.005 * self.state.game.type.return_scale

    def to_dict(self) -> dict[str, Any]:
        """Every field but the state, for JSON."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.compare}

    def weight_marks(self, board: Scene) -> list[Shape]:
        """The weights, to paint over the `board` of its position."""
        shares = [(board.route(move), share) for move, share in self.weights.items()]
        return weight_shapes(board, shares)

    def verdict_marks(self, board: Scene) -> list[Shape]:
        """A mistake in red and any better move in green, to paint over that `board`."""
        marks = move_shapes(board, self.move, RED) if self.verdict in MISTAKES else []
        return marks + (move_shapes(board, self.best, BETTER) if self.is_costly else [])

    def _repr_svg_(self) -> str:
        story = f"{self.name} played {self.move}: {self.verdict}"
        if self.is_costly:
            story += f", loses {self.loss:.2f}. Better: {', '.join(self.line)}"
        board = board_scene(self.state, self.player)
        marks = self.verdict_marks(board) + self.weight_marks(board)
        return str(to_svg(captioned(board, self.state, story, marks), story, NOTEBOOK_SCALE))


def outcome(record: Record, seat: int) -> str:
    """One of `OUTCOMES`: how the game of a `record` ended for a `seat`."""
    others = {DRAW: "draw", TRUNCATED: "draw", UNFINISHED: "unfinished", win_for(seat): "win"}
    return others.get(record.result, "loss")


@dataclass(frozen=True)
class GameReview:
    """The judged `moves` of the `record` of game `number`, which a page shows from `seat`."""

    number: int
    record: Record
    seat: int
    judge: str
    moves: list[MoveReview]

    def to_dict(self) -> dict[str, Any]:
        """The same, for JSON."""
        record = self.record
        return {
            "number": self.number,
            "game": record.game.name,
            "options": record.game.changed_options(),
            "agents": list(record.agents),
            "result": record.result,
            "judge": self.judge,
            "moves": [move.to_dict() for move in self.moves],
        }


def worst_first(moves: Iterable[MoveReview]) -> list[MoveReview]:
    """Those of the `moves` that somebody chose and that lost something, by their loss."""
    costly = (move for move in moves if move.is_costly and move.verdict != "opening")
    return sorted(costly, key=lambda move: -move.loss)


def _verdict(played: Played, best: str, loss: float) -> str:
    if played.move == best:
        return "best" if len(played.before.legal_moves()) > 1 else "forced"
    share = round(loss / played.before.game.type.return_scale, 2)
    return next((name for name, least in MISTAKES.items() if share >= least), "good")


def review_moves(
    number: int,
    record: Record,
    judge: Agent,
    agents: Sequence[Agent | None],
    seats: Sequence[int],
    limit: int | None = None,
) -> list[MoveReview]:
    """The moves of these `seats` among the first `limit` of the `record` of game `number`.

    `agents` has, for each seat, the agent whose thoughts to give beside those of the `judge`.
    """
    referee = Judge(judge)
    by_agent = {agent: AnalysisCache(agent) for agent in agents if agent}
    moves = []
    positions = list(enumerate(islice(record.positions(), limit and limit + 1)))
    # From the end, since a solver that searches can then reuse its proofs for later positions.
    for index, (_, played) in reversed(positions):
        if played is None or played.player not in seats:
            continue
        state, agent, judgement = played.before, agents[played.player], referee.judge(played)
        analyses = by_agent[agent] if agent else referee.analyses_for(state)
        best, is_drawn = judgement.line[0], index <= record.opening
        review = MoveReview(
            game=number,
            number=index,
            player=played.player,
            name=record.agents[played.player],
            position=state.text(),
            move=played.move,
            verdict="opening" if is_drawn else _verdict(played, best, judgement.loss),
            loss=float(judgement.loss),
            exact=judgement.is_exact,
            value=float(judgement.value),
            solution=str(judgement.solution) if judgement.solution else None,
            best=best,
            line=judgement.line,
            agent=agent.name if agent else None,
            agent_value=float(analyses.analyse(state).value) if agent else None,
            weights=analyses.move_weights(state),
            state=state,
        )
        moves.append(review)
    return moves[::-1]
