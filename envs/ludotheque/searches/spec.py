"""The budget and algorithm that follow the `@` of an agent, and the search that they stand for."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

from ludotheque.core.game import Game
from ludotheque.networks.base import TrainedPolicy
from ludotheque.networks.compiled import can_compile, no_network, pack
from ludotheque.searches.alphabeta import AlphaBetaSearch, ForecastSearch
from ludotheque.searches.base import Search
from ludotheque.searches.batched import BatchedSearch
from ludotheque.searches.gumbel import GumbelSearch, usual_settings
from ludotheque.searches.stack import DepthSettings
from ludotheque.support.errors import InputError
from ludotheque.support.options import number, one_of, whole_number

GUMBEL, ALPHABETA, FORECAST = GumbelSearch.name, AlphaBetaSearch.name, ForecastSearch.name
MOST_SECONDS = 3600
_BREADTH = 2.0  # logits behind the best, past which an action is pruned
_ENOUGH_FOR_ALPHABETA = 1000  # positions; with fewer, Gumbel search gets far more out of a network


@dataclass(frozen=True)
class SearchSpec:
    """A budget for each action, of `nodes` positions or else of `seconds`, and an `algorithm`.

    The algorithm is None until the user or `resolved` chooses it. With `pieces`, alpha-beta
    consults the endgame tablebase for up to so many.
    """

    nodes: int
    seconds: float = 0.0
    algorithm: str | None = None
    pieces: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `1000`, `50ms` or `2s`, which `:ALGORITHM` and then `:pieces=N` may follow."""
        text, *table = re.split(r":\s*pieces\s*=", text.lower(), maxsplit=1)
        pieces = whole_number("pieces", table[0], 1, None) if table else None
        amount, colon, name = (part.strip() for part in text.partition(":"))
        algorithm = one_of("search", name, (GUMBEL, ALPHABETA, FORECAST)) if colon else None
        if not (timed := re.fullmatch(r"([\d.,]+)\s*(m?s)", amount)):
            return cls(whole_number("the N of AGENT@N", amount, 1, None), 0.0, algorithm, pieces)
        per_second = 1000 if timed[2] == "ms" else 1
        limits = number(0, per_second / 1000, MOST_SECONDS * per_second, "")
        seconds = limits.check(f"a search's time in {timed[2]}", timed[1]) / per_second
        return cls(0, seconds, algorithm, pieces)

    def __str__(self) -> str:
        budget = str(self.nodes) if self.nodes else f"{self.seconds:g}s"
        table = f"pieces={self.pieces}" if self.pieces else None
        return ":".join(filter(None, (budget, self.algorithm, table)))

    def resolved(self, game: Game[Any], policy: TrainedPolicy | None, has_tablebase: bool) -> Self:
        """The same budget, with the algorithm that will run. One that cannot run is refused."""
        game.require_copies("a search")
        is_one_sided = policy is not None and policy.value_meaning(game).is_one_sided
        if policy and is_one_sided and can_compile(policy) and not game.type.has_chance_or_secrets:
            return replace(self, algorithm=GUMBEL if self.algorithm == GUMBEL else FORECAST)
        if self.algorithm == FORECAST:
            raise InputError(
                "forecast needs a game without chance, and a network that AlphaZero trained "
                "against fixed opponents, or by alphabeta for three or more players; use :gumbel"
            )
        obstacle = _obstacle_to_alphabeta(game, policy)
        if obstacle and self.algorithm == ALPHABETA:
            raise InputError(f"alphabeta {obstacle}; use :gumbel")
        is_small = policy and not has_tablebase and 0 < self.nodes < _ENOUGH_FOR_ALPHABETA
        usual = GUMBEL if obstacle or is_small or game.search != ALPHABETA else ALPHABETA
        return replace(self, algorithm=self.algorithm or usual)


def _obstacle_to_alphabeta(game: Game[Any], policy: TrainedPolicy | None) -> str:
    if not game.type.is_duel:
        return f"needs two players and no dice or hidden information, unlike {game!r}"
    if not game.type.is_zero_sum:
        return f"needs payoffs that add up to zero, unlike those of {game!r}"
    return "runs only plain ReLU perceptrons" if policy and not can_compile(policy) else ""


def _has_usable_values(game: Game[Any], policy: TrainedPolicy) -> bool:
    meaning, kind = policy.value_meaning(game), game.type
    if kind.has_secrets:  # the search asks about other players' turns, which PPO never learns
        return meaning.predicts_return and meaning.is_one_sided
    tells_every_seat = kind.is_zero_sum or policy.value_count >= kind.players
    return meaning.predicts_return and (tells_every_seat or meaning.is_one_sided)


def make_search(
    game: Game[Any],
    policy: TrainedPolicy | None,
    algorithm: str | None,
    tablebase: bool = False,
    opponent: TrainedPolicy | None = None,
) -> Search:
    """The search of this `algorithm`, or for None the game's usual one, guided by `policy`.

    The game's own evaluation stands in for values that the search cannot use. With `tablebase`,
    alpha-beta consults the solver's endgame tablebase, which is built on first use. With an
    `opponent`, the search is one-sided, and takes the other seats to play as that network does.
    """
    algorithm = SearchSpec(0, algorithm=algorithm).resolved(game, policy, tablebase).algorithm
    meaning = policy.value_meaning(game) if policy else None
    share = 0.0 if policy and _has_usable_values(game, policy) else 1.0
    tree = usual_settings(game)._replace(
        heuristic_share=share,
        preference_share=float(not policy),
        is_one_sided=bool(opponent or (meaning and meaning.is_one_sided)),
    )
    if policy and not can_compile(policy):
        return BatchedSearch(game, tree, network=policy.outputs)
    network = pack(policy, game) if policy else no_network(game)
    model = pack(opponent, game) if opponent and can_compile(opponent) else None
    if algorithm == GUMBEL:
        return GumbelSearch(game, tree, network, model)
    # Only a prior that a search taught can be trusted to prune.
    breadth = _BREADTH if meaning and meaning.is_from_search else 0.0
    settings = DepthSettings(heuristic_share=share, breadth=breadth)
    kind = AlphaBetaSearch if algorithm == ALPHABETA else ForecastSearch
    return kind(game, settings, network, model, game.solver() if tablebase else None)
