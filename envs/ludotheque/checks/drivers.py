"""One way to play every interface: as a series of turns, like PettingZoo's."""

import copy
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import gymnasium
import numpy as np
from gymnasium import spaces


class Turn(NamedTuple):
    """What an agent is told. In its last turn it is done, and its action is None."""

    agent: Any
    observation: Any
    masks: dict[str, Any]  # by where each was found
    reward: float
    terminated: bool
    truncated: bool

    @property
    def is_done(self) -> bool:
        return self.terminated or self.truncated

    @property
    def mask(self) -> Any:
        return next(iter(self.masks.values()), None)


def allowed_actions(turn: Turn, space: spaces.Space[Any]) -> list[int] | None:
    """None without a mask over a Discrete space. A mask of the wrong shape allows nothing."""
    if turn.mask is None or not isinstance(space, spaces.Discrete):
        return None
    if np.shape(turn.mask) != (space.n,):
        return []
    allowed: list[int] = (np.flatnonzero(turn.mask) + space.start).tolist()
    return allowed


def masks_in(**holders: Any) -> dict[str, Any]:
    """The action masks in these `holders`, such as an observation and an info, by their names."""
    return {
        f"the {name}": holder["action_mask"]
        for name, holder in holders.items()
        if isinstance(holder, dict) and "action_mask" in holder
    }


class Driver(ABC):
    """Plays one environment, `env`."""

    interface: ClassVar[str]
    # For reproductions: the Python that resets, that steps, and that gives what was last said.
    reset_code: ClassVar[str] = "result = env.reset(seed={seed})"
    step_code: ClassVar[str] = "result = env.step(action)"
    view_code: ClassVar[str] = "result"

    def __init__(self, env: Any) -> None:
        self.env = env
        self.sent: list[Any] | None = None  # if it is a list, it collects the arguments of `step`

    def send(self, action: Any) -> Any:
        """Call the environment's `step`, with a copy of `action` that it is free to change."""
        if self.sent is not None:
            self.sent.append(action)
        return self.env.step(copy.deepcopy(action))

    @abstractmethod
    def reset(self, seed: int | None) -> None: ...

    @abstractmethod
    def turn(self) -> Turn | None:
        """None once every agent has left."""

    @abstractmethod
    def step(self, action: Any) -> dict[Any, float]:
        """Play, and give the rewards that the environment announces for it."""

    @abstractmethod
    def observation_space(self, agent: Any) -> spaces.Space[Any]: ...

    @abstractmethod
    def action_space(self, agent: Any) -> spaces.Space[Any]: ...

    @abstractmethod
    def reports_forfeit(self) -> bool:
        """Whether the environment says that the last action was illegal."""

    def returns_by_the_rules(self) -> dict[Any, float] | None:
        """What each agent has earned, if the game is ours and no wrapper can have changed it."""
        return None

    def bystanders_observations(self) -> dict[Any, Any]:
        """What the agents see who are not to act, where the interface can be asked for that."""
        return {}

    def other_actions(self) -> list[Any]:
        """Actions for the agents who must act after this one before the environment steps."""
        return []

    def is_allowed(self, sent: Any) -> bool:
        """Whether the masks allow this argument of the environment's `step`."""
        turn = self.turn()
        if turn is None or turn.is_done:
            return True
        allowed = allowed_actions(turn, self.action_space(turn.agent))
        return allowed is None or sent in allowed

    def play_sent(self, sent: Any) -> None:
        """Play an argument of the environment's `step`."""
        self.step(sent)

    def branch(self) -> Self:
        """A copy that shares the spaces, which take longer to copy than a game does."""
        shared = [
            space
            for value in vars(self.env.unwrapped).values()
            for space in (value.values() if isinstance(value, dict) else [value])
            if isinstance(space, spaces.Space | gymnasium.envs.registration.EnvSpec)
        ]
        return copy.deepcopy(self, {id(space): space for space in shared})
