"""The keys under `alphazero:` in a config."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ludotheque.support.options import plain_name
from ludotheque_training.run.sections import (
    Amount,
    Count,
    Fraction,
    Natural,
    Schedule,
    Section,
    Widths,
    as_list,
)  # fmt: skip

_Budgets = Annotated[
    list[Annotated[Count, Field(le=100_000)]], BeforeValidator(as_list), Field(min_length=1)
]
SHARED_DEFAULTS: dict[str, Any] = {
    "total_steps": 3_000_000,
    "starts": [{"opening_moves": moves} for moves in (0, 3, 4, 8)],
    "evaluation": {"against": ["heuristic"], "games": 200},
}


class AlphaZero(Section):
    """How self-play searches, and how the network is fitted to it. None leaves it to the game."""

    teacher: Annotated[Literal["auto", "gumbel", "alphabeta"], BeforeValidator(plain_name)] = "auto"
    nodes: _Budgets | None = None
    margin: Fraction = 0.08
    exploration: Fraction = 0.02
    heuristic_games: Natural = 2000
    endings: bool = False
    patience: Annotated[Natural, Field(le=1_000_000)] = 12
    games: Annotated[Count, Field(le=65_536)] = 256
    horizon: Annotated[Count, Field(le=1024)] = 32

    discount: Fraction = 0.99
    td_lambda: Fraction = 0.85
    buffer: Annotated[Count, Field(le=100_000_000)] = 200_000
    reuse: Annotated[Amount, Field(gt=0, le=100)] = 3.0
    batch_size: Annotated[Count, Field(le=65_536)] = 512
    learning_rate: Schedule = [3e-3, 0.0]
    weight_decay: Fraction = 0.01
    value_weight: Amount = 10.0
    sparsity: Amount = 0.1

    trunk: Annotated[Widths, Field(min_length=1)] = [256]
    value_head: Widths = [32]
    policy_head: Widths = [64]
