"""One way to play PettingZoo's and Gymnasium's environments: as a series of turns.

Hosted games and `check` both find masks, step and copy through these drivers.
"""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, Self

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import EzPickle
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import wrappers
from pettingzoo.utils.agent_selector import AgentSelector

from ludotheque.support.errors import InputError, RulesError

MASK_KEY = "action_mask"
LEARNER = "the learner"  # the one agent of a Gymnasium environment

_IMMUTABLE = frozenset({type(None), bool, int, float, str, bytes})
_PLAIN_STATES = (object.__getstate__, EzPickle.__getstate__)
_GUARDS = (
    wrappers.OrderEnforcingWrapper,
    wrappers.AssertOutOfBoundsWrapper,
    wrappers.TerminateIllegalWrapper,
)


class Turn(NamedTuple):
    """What an agent is told when it is to act. In its last turn it is done, and plays None.

    The `reward` is what it has received since its previous turn. The `masks` are keyed by where
    each was found. The arrays are the environment's own, which a later step may overwrite.
    """

    agent: Any
    observation: Any
    masks: dict[str, Any]
    reward: float
    terminated: bool
    truncated: bool

    @property
    def is_done(self) -> bool:
        """Whether the game is over for this agent."""
        return self.terminated or self.truncated

    @property
    def mask(self) -> Any:
        """The first of the masks, or None if the environment gives none."""
        return next(iter(self.masks.values()), None)


def allowed_actions(turn: Turn, space: spaces.Space[Any]) -> list[int] | None:
    """The actions that a turn's mask allows, or None without a mask over a Discrete space.

    A mask of the wrong shape allows nothing.
    """
    mask = turn.mask
    if mask is None or not isinstance(space, spaces.Discrete):
        return None
    if np.shape(mask) != (space.n,):
        return []
    allowed: list[int] = (np.flatnonzero(mask) + space.start).tolist()
    return allowed


def masks_in(observation: Any, info: Any) -> dict[str, Any]:
    """The action masks in an observation and in an info, by where each was found."""
    masks = {}
    if isinstance(observation, dict) and MASK_KEY in observation:
        masks["the observation"] = observation[MASK_KEY]
    if isinstance(info, dict) and MASK_KEY in info:
        masks["the info"] = info[MASK_KEY]
    return masks


def without_mask(observation: Any) -> Any:
    """An observation, or a Dict space's parts, with the action mask left out."""
    if isinstance(observation, dict | spaces.Dict):
        return {key: part for key, part in observation.items() if key != MASK_KEY}
    return observation


class Driver(ABC):
    """Plays one environment, `env`: call `reset`, and then `turn` and `step` in alternation.

    Some environments work out the mask only when they are observed, so ask for every turn.
    """

    interface: ClassVar[str]

    def __init__(self, env: Any) -> None:
        self.env = env

    @abstractmethod
    def reset(self, seed: int | None) -> None:
        """Start a new game."""

    @abstractmethod
    def turn(self) -> Turn | None:
        """The current turn, or None once every agent has left."""

    @abstractmethod
    def step(self, action: Any) -> dict[Any, float]:
        """Play the current turn, and return the rewards that the environment announces for it."""

    @abstractmethod
    def observe(self, agent: Any) -> Any:
        """What an agent who has not left observes now, whether or not it is to act."""

    @property
    def possible_agents(self) -> Sequence[Any]:
        """Every agent who may take part in a game."""
        agents: Sequence[Any] = self.env.possible_agents
        return agents

    def observation_space(self, agent: Any) -> Any:
        """The space of an agent's observations."""
        return self.env.observation_space(agent)

    def action_space(self, agent: Any) -> Any:
        """The space of an agent's actions."""
        return self.env.action_space(agent)

    def send(self, action: Any) -> Any:
        """Call the environment's own `step`."""
        return self.env.step(action)

    def copy(self) -> Self:
        """A driver of a copy of the game, which shares only the spaces with this one.

        The copy keeps the hidden information and the generator of future chance. It is untrue if
        the game lives outside the environment's attributes, so try it before you trust it.
        """
        duplicate: Self = _copied(self, {})
        return duplicate


class AecDriver(Driver):
    """Plays a PettingZoo `AECEnv`, whose interface is the model for the others."""

    interface = "pettingzoo"

    def reset(self, seed: int | None) -> None:
        self.env.reset(seed=seed)
        self._has_mask_method = hasattr(self.env, "action_masks")

    def turn(self) -> Turn | None:
        env = self.env
        if not env.agents:
            return None
        observation, reward, terminated, truncated, info = env.last()
        masks = masks_in(observation, info)
        if self._has_mask_method:
            masks["action_masks()"] = env.action_masks()
        agent = env.agent_selection
        return Turn(agent, observation, masks, float(reward), bool(terminated), bool(truncated))

    def step(self, action: Any) -> dict[Any, float]:
        self.send(action)
        return {agent: float(reward) for agent, reward in self.env.rewards.items()}

    def observe(self, agent: Any) -> Any:
        return self.env.observe(agent)


class ParallelDriver(Driver):
    """Plays a PettingZoo `ParallelEnv`.

    The agents choose one after another, unseen by each other, and the last choice steps it.
    """

    interface = "parallel"

    def reset(self, seed: int | None) -> None:
        self._gone: set[Any] = set()
        self._observations: dict[Any, Any] = {}
        observations, infos = self.env.reset(seed=seed)
        nothing = dict.fromkeys(self.env.agents, 0)
        self._queue_turns(observations, nothing, nothing, nothing, infos)

    def turn(self) -> Turn | None:
        return self.queue[0] if self.queue else None

    def step(self, action: Any) -> dict[Any, float]:
        turn = self.queue.pop(0)
        if turn.is_done:
            return {}
        self._chosen[turn.agent] = action
        return {} if self.queue else self.step_together(self._chosen)

    def step_together(self, actions: dict[Any, Any]) -> dict[Any, float]:
        """Play the actions of all the agents, and return their rewards."""
        observations, rewards, *others = self.send(actions)
        self._queue_turns(observations, rewards, *others)
        return {agent: float(reward) for agent, reward in rewards.items()}

    def observe(self, agent: Any) -> Any:
        return self._observations[agent]

    def _queue_turns(
        self, observations: Any, rewards: Any, terminations: Any, truncations: Any, infos: Any
    ) -> None:
        """Queue a last turn for each agent that has just finished, and then the others' turns."""
        finished = [
            agent for flags in (terminations, truncations) for agent in flags if flags[agent]
        ]
        given = {"observation": observations, "reward": rewards}
        given |= {"termination": terminations, "truncation": truncations}
        self.infos, self._chosen, self.queue = infos, dict[Any, Any](), list[Turn]()
        for agent in dict.fromkeys([*finished, *self.env.agents]):
            if agent in self._gone:
                continue
            if missing := [name for name, by_agent in given.items() if agent not in by_agent]:
                raise RulesError(f"{agent} is in the game, but was given no {missing[0]}")
            observation = self._observations[agent] = observations[agent]
            masks = masks_in(observation, infos.get(agent))
            endings = bool(terminations[agent]), bool(truncations[agent])
            self.queue.append(Turn(agent, observation, masks, float(rewards[agent]), *endings))
        self._gone.update(finished)
        if any(turn.masks and not turn.is_done and np.any(turn.mask) for turn in self.queue):
            self.queue = [*map(_with_a_pass, self.queue)]


def _with_a_pass(turn: Turn) -> Turn:
    """In a turn-based game, those who wait have empty masks. They send the first action."""
    if turn.is_done or turn.mask is None or np.any(turn.mask):
        return turn
    return turn._replace(masks={"a waiting agent's turn": np.arange(len(turn.mask)) == 0})


class GymDriver(Driver):
    """Plays a `gymnasium.Env`, whose one agent is `LEARNER`."""

    interface = "gymnasium"

    def reset(self, seed: int | None) -> None:
        observation, info = self.env.reset(seed=seed)
        self._has_mask_method = self.env.has_wrapper_attr("action_masks")
        self._note(observation, 0.0, False, False, info)

    def turn(self) -> Turn | None:
        return None if self._has_left else self._turn

    def step(self, action: Any) -> dict[Any, float]:
        if action is None:
            self._has_left = True
            return {}
        self._note(*self.send(action))
        return {LEARNER: self._turn.reward}

    def observe(self, agent: Any) -> Any:
        return self._turn.observation

    @property
    def possible_agents(self) -> Sequence[Any]:
        return (LEARNER,)

    def observation_space(self, agent: Any) -> Any:
        return self.env.observation_space

    def action_space(self, agent: Any) -> Any:
        return self.env.action_space

    def _requested_mask(self) -> Any:
        return self.env.get_wrapper_attr("action_masks")()

    def _note(
        self, observation: Any, reward: Any, terminated: Any, truncated: Any, info: dict[str, Any]
    ) -> None:
        masks = masks_in(observation, info)
        if self._has_mask_method:
            masks["action_masks()"] = self._requested_mask()
        self.info, self._has_left = info, False
        self._turn = Turn(
            LEARNER, observation, masks, float(reward), bool(terminated), bool(truncated)
        )


DRIVERS: dict[type, type[Driver]] = {
    AECEnv: AecDriver,
    ParallelEnv: ParallelDriver,
    gymnasium.Env: GymDriver,
}


def driver_for(env: Any) -> Driver:
    """The driver that plays this environment."""
    for interface, kind in DRIVERS.items():
        if isinstance(env, interface):
            return kind(env)
    raise InputError(
        f"expected a PettingZoo AECEnv or ParallelEnv, or a Gymnasium Env, not {type(env).__name__}"
    )


def without_guards(env: Any) -> Any:
    """An environment without the outer wrappers that only catch illegal actions and calls.

    They slow down every step and copy, and a caller that obeys the masks needs none.
    """
    # A wrapper has a `last` of its own, which hides that of the environment inside.
    while type(env) in _GUARDS and type(env.env).last is AECEnv.last:
        env = env.env
    return env


@lru_cache
def _is_copied_by_attributes(kind: type) -> bool:
    """Whether this is an environment, or a part of one, with no way of its own to be copied.

    EzPickle is no such way, since it makes a new environment from the arguments of the old.
    """
    return (
        issubclass(kind, (Driver, EzPickle, AgentSelector, *DRIVERS))
        and inspect.getattr_static(kind, "__getstate__") in _PLAIN_STATES
        and not hasattr(kind, "__deepcopy__")
    )


def _copied(value: Any, memo: dict[int, Any]) -> Any:
    """As `copy.deepcopy`, with its `memo`, but quicker on lists and dictionaries of numbers."""
    if id(value) in memo:
        return memo[id(value)]
    kind: type = type(value)
    duplicate: Any
    if kind is list:
        duplicate = memo[id(value)] = []
        duplicate += [each if type(each) in _IMMUTABLE else _copied(each, memo) for each in value]
    elif kind is dict:
        duplicate = memo[id(value)] = {}
        for key, each in value.items():
            key = key if type(key) in _IMMUTABLE else _copied(key, memo)
            duplicate[key] = each if type(each) in _IMMUTABLE else _copied(each, memo)
    elif kind is tuple:
        return tuple([each if type(each) in _IMMUTABLE else _copied(each, memo) for each in value])
    elif isinstance(value, spaces.Space | EnvSpec):  # these take longer to copy than a game does
        duplicate = memo[id(value)] = value
    elif _is_copied_by_attributes(kind):
        duplicate = memo[id(value)] = object.__new__(kind)
        duplicate.__dict__ = _copied(vars(value), memo)
    else:
        return copy.deepcopy(value, memo)
    return duplicate
