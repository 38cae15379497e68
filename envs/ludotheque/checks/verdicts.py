"""How a check says that it failed, or that it does not apply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ludotheque.support.errors import users_line


@dataclass(frozen=True)
class Demonstration:
    """What the reproduction of a failure does besides playing its actions. Texts are Python.

    In those texts, `{make}` makes an environment and `{view}` is what it has just said.
    """

    imports: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """Further arguments of the factory."""
    earlier: tuple[int, Sequence[Any]] | None = None
    """The seed and the actions of a game that is played first."""
    before_reset: str = ""
    before_step: str = ""
    at_end: str = ""
    show: str = "print({view})"
    compares: bool = False
    """Whether the actions are played twice: first plainly, and then with all of the above."""
    library_call: str = ""
    """A test of a library, which is called with `make` instead of playing the actions."""


class Failed(Exception):
    """A fault, to which `reset(seed=seed)` and then `actions` lead, if they are known.

    Raise it from the environment's own exception, if there was one.
    """

    def __init__(
        self,
        problem: str,
        seed: int | None = None,
        actions: Sequence[Any] | None = None,
        demonstration: Demonstration | None = None,
    ) -> None:
        super().__init__(problem)
        self.seed = seed
        self.actions = None if actions is None else list(actions)
        self.demonstration = demonstration or Demonstration()
        self.suspect: int | None = None  # the action about which the mask was wrong

    @property
    def origin(self) -> str | None:
        """The place and the type of the exception behind it. Equal ones are the same fault."""
        place = users_line(self.__cause__) if self.__cause__ else ""
        return place + type(self.__cause__).__name__ if place else None


class Skipped(Exception):
    """The check does not apply to this environment, or needs what is not installed."""


def describe(error: BaseException) -> str:
    """An exception with its type, after the file and the line that raised it."""
    if isinstance(error, Failed):
        return str(error)
    return f"{users_line(error)}{type(error).__name__}: {error}".removesuffix(": ")
