"""Any game of several players as a PettingZoo environment, AEC or Parallel.

It makes the checks of PettingZoo's standard wrappers itself, since those cost more than a step.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike, NDArray
from pettingzoo import AECEnv, ParallelEnv

from ludotheque.adapters.common import METADATA, Renderer
from ludotheque.adapters.observations import ObservationFormat, PlaneOrder
from ludotheque.agents.live_games import History
from ludotheque.core.arrays import forfeits
from ludotheque.core.chance import dice_for
from ludotheque.core.state import State
from ludotheque.games import GameSpec, make_game
from ludotheque.support.errors import InputError, shorten, unknown
from ludotheque.support.options import one_of

MASK_PLACES = ("observation", "info")
ByAgent = dict[str, Any]


class BoardGameEnv(AECEnv):  # type: ignore[misc]
    """Every seat of a `game`, in any form that `ludotheque.game` takes, with its `options`.

    `render_mode` is "ansi", "human" or "rgb_array", and `illegal_action` is "forfeit" or "raise".
    `dtype` and `planes` choose the type and the shape of observations, as for `ludotheque.batch`.

    An observation is a dictionary that also holds the action mask. With `mask="info"` it is a plain
    array, and the mask is in `info["action_mask"]`.
    """

    def __init__(
        self,
        game: GameSpec,
        render_mode: str | None = None,
        illegal_action: str = "forfeit",
        *,
        dtype: DTypeLike | None = None,
        planes: PlaneOrder = False,
        mask: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        self.game = make_game(game, **options)
        if mask is not None and "mask" in self.game.known_options():  # its own keeps its meaning
            self.game, mask = make_game(game, mask=mask, **options), None
        self._has_mask_in_info = mask is not None and one_of("mask", mask, MASK_PLACES) == "info"
        self._form = ObservationFormat(self.game, dtype, planes)
        self._forfeits = forfeits(illegal_action)
        self._renderer = Renderer(render_mode)
        self.render_mode = self._renderer.mode
        name = f"{self.game.name}_v{self.game.version}"
        self.metadata = {**METADATA, "name": name, "is_parallelizable": False}

        self.possible_agents = [f"player_{seat}" for seat in range(self.game.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces = {
            agent: spaces.Discrete(self.game.num_actions) for agent in self.possible_agents
        }
        self.observation_spaces = {agent: self._observation_space() for agent in self._seats}
        self.state_space = self._form.space(self.game.players)
        self.agents: list[str] = []
        self._state: State | None = None
        self._history: History | None = None  # kept only for pictures
        self._steps = 0

    def _observation_space(self) -> spaces.Space[Any]:
        if self._has_mask_in_info:
            return self._form.space()
        mask = spaces.Box(0, 1, (self.game.num_actions,), np.int8)
        return spaces.Dict(observation=self._form.space(), action_mask=mask)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """The space of an `agent`'s observations."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        """The space of an `agent`'s actions."""
        return self.action_spaces[agent]

    @property
    def game_state(self) -> State:
        """A copy of the game in progress, for agents and search."""
        return self._live().clone()

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game, from `options["position"]` if given. With no `seed`, the dice carry on."""
        self._form.check_wrappers()
        template = self.game.start_template(options)
        if seed is None and self._state is not None:
            dice = self._state.fields.dice
        else:
            dice = dice_for(self.game.kernels, seed)
        self._state = State.started(self.game, template, dice)
        if self._renderer.needs_history:
            self._history = History(self.game, self._state.data.tobytes())
        self._steps += 1
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self.agent_selection = self.agents[self._state.current_player]
        if self._has_mask_in_info:
            self._put_masks_in_infos(self._state)
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        """Play the selected agent's `action`, which is None once the game is over."""
        state = self._live()
        if not self.agents:
            raise InputError("the game is over and every agent has left; call reset()")
        agent = self.agent_selection
        if state.is_over:
            self._retire(agent, action)
            return
        state.step(action, self._forfeits)
        if self._history:
            self._history.actions.append(int(action))
        self._steps += 1
        self._cumulative_rewards[agent] = 0.0
        self.rewards = dict(zip(self.agents, state.rewards(), strict=True))
        self._accumulate_rewards()
        self.agent_selection = self.agents[state.current_player]
        if state.is_over:
            self.terminations = dict.fromkeys(self.agents, not state.is_truncated)
            self.truncations = dict.fromkeys(self.agents, state.is_truncated)
            if state.is_forfeited:
                self.infos[agent] = {"forfeit": True}
        if self._has_mask_in_info:
            self._put_masks_in_infos(state)
        if self.render_mode == "human":
            self.render()

    def _put_masks_in_infos(self, state: State) -> None:
        """The infos are new dictionaries, since the caller may have kept the old ones."""
        self.infos = {
            agent: {**self.infos[agent], "action_mask": state.action_mask(seat)}
            for agent, seat in self._seats.items()
        }

    def _retire(self, agent: str, action: Any) -> None:
        if action is not None:
            raise InputError(f"the game is over, so the only action of {agent} is None")
        self._steps += 1
        self.agents.remove(agent)
        for by_agent in (self.terminations, self.truncations, self.infos, self._cumulative_rewards):
            del by_agent[agent]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        if self.agents:
            self.agent_selection = self.agents[0]

    def observe(self, agent: str) -> Any:
        """What an `agent` sees. Its mask is all zeros unless it is to act."""
        state, seat = self._live(), self._seats.get(agent)
        if seat is None:
            raise unknown("agent", agent, self.possible_agents)
        observation = self._form(state.observe(seat))
        if self._has_mask_in_info:
            return observation
        return {"observation": observation, "action_mask": state.action_mask(seat)}

    def last(self, observe: bool = True) -> Any:
        """The selected agent's observation (None unless `observe`), reward, endings and info."""
        self._live()
        if not self.agents:
            raise InputError("the game is over and every agent has left; call reset()")
        return super().last(observe)

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        """The agent to act, until all have left or `max_iter` have been given."""
        self._live()
        while self.agents and max_iter > 0:
            max_iter -= 1
            steps = self._steps
            yield self.agent_selection
            if self._steps == steps:
                raise InputError("call step() or reset() in each turn of the agent_iter() loop")

    def state(self) -> NDArray[Any]:
        """Every player's observation, in turn order."""
        state = self._live()
        return self._form.joined([state.observe(seat) for seat in self._seats.values()])

    def render(self) -> Any:
        """The board as the selected agent sees it."""
        return self._renderer.render(self._live(), self._seats[self.agent_selection], self._history)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()

    def _live(self) -> State:
        if self._state is None:
            raise InputError("call reset() first")
        return self._state


class ParallelBoardGameEnv(ParallelEnv):  # type: ignore[misc]
    """Every seat of a `game`, with the `settings` that `BoardGameEnv` takes.

    A step plays the action of the agent whose turn it is, which every info names as
    "active_agent". The other agents' actions are ignored, and their masks are all zeros.
    """

    def __init__(self, game: GameSpec, render_mode: str | None = None, **settings: Any) -> None:
        # PettingZoo's own conversion refuses turn-based games, and its tests refuse the variant
        # that takes them.
        self._env = env = BoardGameEnv(game, render_mode, **settings)
        self.game, self.render_mode = env.game, env.render_mode
        self.metadata = {**env.metadata, "is_parallelizable": True}
        self.possible_agents, self.state_space = env.possible_agents, env.state_space
        self.observation_spaces, self.action_spaces = env.observation_spaces, env.action_spaces
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """The space of an `agent`'s observations."""
        return self._env.observation_space(agent)

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        """The space of an `agent`'s actions."""
        return self._env.action_space(agent)

    @property
    def game_state(self) -> State:
        """A copy of the game in progress, for agents and search."""
        return self._env.game_state

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Start a game, from `options["position"]` if given. With no `seed`, the dice carry on."""
        self._env.reset(seed, options)
        self.agents = list(self.possible_agents)
        return self._observations(), self._infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Play the active agent's entry of `actions`. The other agents need have none."""
        env = self._env
        if not self.agents:
            raise InputError("no game is in progress; call reset()")
        if not isinstance(actions, Mapping) or env.agent_selection not in actions:
            raise InputError(
                f"expected a dictionary with an action for {env.agent_selection}, "
                f"not {shorten(actions)}"
            )
        env.step(actions[env.agent_selection])
        terminations, truncations = dict(env.terminations), dict(env.truncations)
        self.agents = [it for it in self.agents if not (terminations[it] or truncations[it])]
        return self._observations(), dict(env.rewards), terminations, truncations, self._infos()

    def _observations(self) -> ByAgent:
        return {agent: self._env.observe(agent) for agent in self.possible_agents}

    def _infos(self) -> ByAgent:
        active = {"active_agent": self._env.agent_selection} if self.agents else {}
        return {agent: info | active for agent, info in self._env.infos.items()}

    def state(self) -> NDArray[Any]:
        """Every player's observation, in turn order."""
        return self._env.state()

    def render(self) -> Any:
        """The board as the active agent sees it."""
        return self._env.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._env.close()
