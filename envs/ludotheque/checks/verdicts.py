"""How a check says that it failed, or that it does not apply."""

from collections.abc import Sequence
from typing import Any


class Failed(Exception):
    """`reset(seed=seed)` and then `actions` reproduce it, if they are known."""

    def __init__(
        self, problem: str, seed: int | None = None, actions: Sequence[Any] | None = None
    ) -> None:
        super().__init__(problem)
        self.seed = seed
        self.actions = None if actions is None else list(actions)


class Skipped(Exception):
    """The check does not apply to this environment, or needs what is not installed."""


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
