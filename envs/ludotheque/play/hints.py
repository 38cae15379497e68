"""The best few moves of a position, with their values."""

from typing import NamedTuple

from ludotheque.agents.perfect import EquilibriumAgent
from ludotheque.core.state import State
from ludotheque.review.judge import Judge

SHOWN = 3
_MOST_VALUED = 16  # with more legal moves, only those that the search favours are valued


class Hint(NamedTuple):
    """The `move` to play, and the `values` of the best few moves according to `judge`.

    `adviser` names the agent that chose the move, if the judge did not. If the judge is an
    equilibrium, `mix` says how often it plays each move.
    """

    move: str
    values: list[tuple[str, float]]
    judge: str
    adviser: str | None
    mix: dict[str, float]

    def lines(self) -> list[str]:
        """The hint as text."""
        width = max(len(move) for move, _ in self.values)
        advice = [f"{self.adviser} would play {self.move}"] if self.adviser else []
        rows = [
            f"  {move:<{width}}  {value:+z.2f}"
            + (f"  played {self.mix.get(move, 0):.0%} of the time" if self.mix else "")
            for move, value in self.values
        ]
        return [*advice, f"best moves by {self.judge}, with your expected reward:", *rows]


def hint_for(judge: Judge, state: State) -> Hint:
    """The best few moves in `state`, best first, as the `judge` sees them."""
    analyses = judge.analyses_for(state)
    # Of equal values, such as two wins, the judge's own choice comes first.
    weights = analyses.move_weights(state)
    favoured = [judge.best_line(state)[0], *weights, *state.legal_moves()]
    values = judge.move_values(state, list(dict.fromkeys(favoured))[:_MOST_VALUED])
    scale = state.game.type.return_scale
    best = sorted(values.items(), key=lambda each: -round(each[1] / scale, 2))[:SHOWN]
    mix = weights if isinstance(analyses.agent, EquilibriumAgent) else {}
    return Hint(best[0][0], best, analyses.agent.name, None, mix)
