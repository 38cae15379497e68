"""Reviewed games as the data of a page."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from ludotheque.core.record import Played
from ludotheque.core.state import State
from ludotheque.display.frames import board_scene, result_text
from ludotheque.display.shapes import ShapeStore
from ludotheque.display.words import (
    move_numbers,
    result_words,
    rules_text,
    seats_of,
    short,
    story_of,
)
from ludotheque.drawing.palette import TRAIL
from ludotheque.drawing.scene import Scene
from ludotheque.drawing.weights import move_shapes
from ludotheque.review.analyses import FRESH_SEED
from ludotheque.review.judge import paid_so_far
from ludotheque.review.moves import GameReview, MoveReview, outcome, returns_of

_MOST_TAGS, _LINE_SHOWN, _WEIGHTS_SHOWN = 20, 8, 4


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def judged_move(move: MoveReview, board: Scene, store: ShapeStore) -> dict[str, Any]:
    """What a page says of a `move`, and what it paints over the `board` of its position."""
    weights = islice(move.weights.items(), _WEIGHTS_SHOWN)
    # After a chance event, the rest of a line is only one of the ways that the game may go.
    rest = [] if move.state.game.type.has_chance else move.line[1:_LINE_SHOWN]
    return {
        "words": board.describe(move.move),
        "verdict": move.verdict,
        "loss": _rounded(move.loss) if move.is_costly else 0,
        "exact": move.exact,
        "solution": move.solution,
        "value": _rounded(move.value),
        "line": [board.describe(move.best), *rest],
        "agent": move.agent and short(move.agent),
        "agentValue": move.agent_value and _rounded(move.agent_value),
        "weights": [[board.describe(text), round(share, 3)] for text, share in weights],
        "playedMarks": store.runs(move.played_marks(board)),
        "betterMarks": store.runs(move.better_marks(board)),
        "weightMarks": store.runs(move.weight_marks(board)),
    }


def _curves(move: MoveReview, follows_a_solution: bool) -> dict[str, float]:
    """The return that the mover can expect in all, according to the judge and to the agent."""
    paid = paid_so_far(move.state, move.player)
    curves = {}
    # Between exact values, an estimate would draw a rise or a fall that never happened.
    if move.solution or not follows_a_solution:
        curves["judged"] = _rounded(paid + move.value)
    if move.agent_value is not None:
        curves["believed"] = _rounded(paid + move.agent_value)
    return curves


def _copied_position(state: State, seat: int) -> str:
    """The text of `state`, with secrets that the `seat` cannot tell from the true ones."""
    return (
        state.resample_hidden(seat, FRESH_SEED) if state.game.type.has_secrets else state
    ).text()


def steps(review: GameReview, store: ShapeStore) -> Iterator[dict[str, Any]]:
    """Each position of a `review`, with the move made in it. Its shapes go to the `store`.

    A judged move is shown as its mover saw it, and any other as the review's seat did.
    """
    game, judged = review.record.game, {move.number: move for move in review.moves}
    positions = list(review.record.positions())
    made: list[Played | None] = [played for _, played in positions[1:]]
    numbers = move_numbers(game, (played.player for played in made if played))
    previous: dict[str, Any] | None = None
    was_solved = False
    for index, ((state, last), played) in enumerate(zip(positions, [*made, None], strict=True)):
        move = judged.get(index + 1)
        viewer = move.player if move else review.seat
        # Only one move is drawn at a time: the one to be played, or at the end the last one.
        board = board_scene(state, viewer, None if played else last)
        if previous:
            yield previous | {"story": story_of(state, board)}
        step: dict[str, Any] = {
            "board": store.runs(board.shapes),
            "position": _copied_position(state, viewer),
            "player": state.current_player,
        }
        if played:
            step |= {"number": numbers[index], "words": board.describe(played.move)}
        if move:
            step |= judged_move(move, board, store) | _curves(move, was_solved)
            was_solved |= move.solution is not None
        elif played:
            step["playedMarks"] = store.runs(move_shapes(board, played.move, TRAIL))
        elif state.is_over:
            step["returns"] = [paid_so_far(state, seat) for seat in range(game.players)]
        previous = step
    yield step


def heading(review: GameReview) -> dict[str, Any]:
    """All that a page knows of the game of a `review`, but its steps."""
    record, game = review.record, review.record.game
    board = board_scene(game.initial_state(record.seed), review.seat)
    tags = islice(record.tags.items(), _MOST_TAGS)
    return {
        "number": review.number,
        "rules": rules_text(game),
        "seats": seats_of(game, record.agents),
        "seat": review.seat,
        "hasSecrets": game.type.has_secrets,
        "areOpposed": game.type.is_duel and game.type.is_zero_sum,
        "scale": game.type.return_scale,
        "result": short(result_words(result_text(record), board)),
        "outcome": outcome(record, review.seat),
        "returns": returns_of(record) if game.type.has_payoffs else None,
        "moves": len(record.moves),
        "judge": short(review.judge),
        "tags": [[short(name), short(value)] for name, value in tags],
        "size": [board.width, board.height],
    }
