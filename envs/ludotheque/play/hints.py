"""The best few moves of a position, with their values."""

from typing import NamedTuple

from ludotheque.core.state import State
from ludotheque.review.judge import Judge

SHOWN = 3
_MOST_VALUED = 16  # with more legal moves, only those that the search favours are valued


class Hint(NamedTuple):
    """The `move` to play, and the `values` of the best few moves according to `judge`.

    `adviser` names the agent that chose the move, if the judge did not.
    """

    move: str
    values: list[tuple[str, float]]
    judge: str
    adviser: str | None

    def lines(self) -> list[str]:
        """The hint as text."""
        width = max(len(move) for move, _ in self.values)
        advice = [f"{self.adviser} would play {self.move}"] if self.adviser else []
        rows = [f"  {move:<{width}}  {round(value, 2) + 0.0:+.2f}" for move, value in self.values]
        return [*advice, f"best moves by {self.judge}, with your expected reward:", *rows]


def hint_for(judge: Judge, state: State) -> Hint:
    """The best few moves in `state`, best first, as the `judge` sees them."""
    analyses = judge.analyses_for(state)
    # Of equal values, such as two wins, the judge's own choice comes first.
    favoured = [judge.best_line(state)[0], *analyses.move_weights(state), *state.legal_moves()]
    values = judge.move_values(state, list(dict.fromkeys(favoured))[:_MOST_VALUED])
    scale = state.game.type.return_scale
    best = sorted(values.items(), key=lambda each: -round(each[1] / scale, 2))[:SHOWN]
    return Hint(best[0][0], best, analyses.agent.name, None)
