"""Small environments for `ludotheque check`: sound ones, and others with one fault each."""

import os
import threading

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

import ludotheque
from ludotheque.adapters.aec import BoardGameEnv
from ludotheque.adapters.gym import SeatEnv
from ludotheque.adapters.vector import SeatVectorEnv


class Nim(AECEnv):
    """Action n takes n + 1 stones, and whoever takes the last one wins. Four is never legal."""

    metadata = {"name": "nim", "render_modes": ["human", "ansi"]}
    possible_agents = ["player_0", "player_1"]

    def __init__(self, render_mode=None, stones=12):
        self.render_mode, self.start = render_mode, stones
        self.state_space = spaces.Box(0, 99, (2,), np.int64)
        self.actions = spaces.Discrete(4)
        self.observations = spaces.Dict(
            observation=self.state_space, action_mask=spaces.Box(0, 1, (4,), np.int8)
        )

    def observation_space(self, agent):
        return self.observations

    def action_space(self, agent):
        return self.actions

    def reset(self, seed=None, options=None):
        self.stones, self.tag = self.start, 1
        self.agents, self.agent_selection = list(self.possible_agents), "player_0"
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def is_legal(self, action):
        return action < min(self.stones, 3)

    def mask(self):
        return np.array([action < min(self.stones, 3) for action in range(4)], np.int8)

    def state(self):
        return np.array([self.stones, self.tag])

    def observe(self, agent):
        return {"observation": self.state(), "action_mask": self.mask()}

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            return self._was_dead_step(action)
        self.agent_selection = self.agents[1 - self.agents.index(mover)]
        if not self.is_legal(action):
            self.infos[mover] = {"forfeit": True}
            return self.finish(self.agent_selection)
        self.stones = max(self.stones - int(action) - 1, 0)
        return None if self.stones else self.finish(mover)

    def finish(self, winner):
        self.rewards = {agent: 1 if agent == winner else -1 for agent in self.agents}
        self.terminations = dict.fromkeys(self.agents, True)
        self._accumulate_rewards()

    def render(self):
        return str(self.stones) if self.render_mode == "ansi" else None

    def close(self):
        """There is nothing to release."""


class RaisesOnIllegal(Nim):
    def is_legal(self, action):
        if not super().is_legal(action):
            raise ValueError("illegal")
        return True


class HoldsALock(Nim):
    def reset(self, seed=None, options=None):
        super().reset()
        self.lock = threading.Lock()


class ForfeitsALegalAction(Nim):
    def is_legal(self, action):
        return super().is_legal(action) and action != 0


class RaisesOnALegalAction(Nim):
    def is_legal(self, action):
        if self.stones < 6:
            raise ValueError("a bug")
        return super().is_legal(action)


class PlaysAnIllegalAction(Nim):
    def is_legal(self, action):
        return True


class LeavesNoAction(Nim):
    def mask(self):
        return super().mask() * np.int8(self.stones > 5)


class MaskOfTheWrongSize(Nim):
    def mask(self):
        return super().mask()[:3]


class LeavesItsSpace(Nim):
    def state(self):
        return np.array([self.stones, 100 if self.stones < 6 else 1])


class StateLeavesItsSpace(Nim):
    def state(self):
        return np.array([self.stones, 100])


class BystanderLeavesItsSpace(Nim):
    def observe(self, agent):
        seen = super().observe(agent)
        seen["observation"][1] = 1 if agent == self.agent_selection else 100
        return seen


class ReusesItsBuffer(Nim):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.buffer = np.zeros(2, np.int64)

    def state(self):
        self.buffer[:] = super().state()
        return self.buffer


class DependsOnItsProcess(Nim):
    def state(self):
        return np.array([self.stones, 1 + (os.environ.get("CHECKING_PID") == str(os.getpid()))])


class IgnoresItsSeed(Nim):
    resets = 0

    def reset(self, seed=None, options=None):
        super().reset()
        IgnoresItsSeed.resets += 1
        self.tag = 1 + IgnoresItsSeed.resets % 97


class CopyForgets(Nim):
    def __getstate__(self):
        return {**vars(self), "tag": 2}


class CopySharesItsGame(Nim):
    def __deepcopy__(self, memo):
        return self


class LoserNeverHears(Nim):
    def finish(self, winner):
        super().finish(winner)
        self.agents, self.agent_selection = [winner], winner


class PaysTwice(Nim):
    def finish(self, winner):
        super().finish(winner)
        self._accumulate_rewards()


class PaysAgainOnLeaving(Nim):
    def _clear_rewards(self):
        self._accumulate_rewards()


class NeverEnds(Nim):
    def step(self, action):
        super().step(action)
        self.stones = self.start


class DrawsNonsense(Nim):
    def render(self):
        return 7


class NeedsALibraryToDraw(Nim):
    def render(self):
        import no_such_drawing_library

        return no_such_drawing_library


class ForgetsTheLoss(SeatEnv):
    def __init__(self):
        super().__init__("cat_and_mouse", opponent="heuristic")

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, max(reward, 0.0), *rest


class VectorPaysOnRestart(SeatVectorEnv):
    def __init__(self):
        super().__init__("cat_and_mouse", 2)

    def step(self, actions):
        ended = self._ended.copy()
        observations, rewards, *rest = super().step(actions)
        return observations, rewards + ended, *rest


class MasksDisagree(gymnasium.Wrapper):
    def __init__(self):
        super().__init__(ludotheque.env("solitaire"))

    def action_masks(self):
        return 1 - self.env.action_masks()


class WrongObservationType(gymnasium.ObservationWrapper):
    def __init__(self):
        super().__init__(ludotheque.env("solitaire"))

    def observation(self, observation):
        return observation.astype(np.float64) / 2


class SwapsTheRewards(BoardGameEnv):
    def __init__(self):
        super().__init__("cat_and_mouse")

    def _accumulate_rewards(self):
        self.rewards = {agent: -reward for agent, reward in self.rewards.items()}
        super()._accumulate_rewards()


def wrapped():
    env = gymnasium.make("ludotheque/CatAndMouse-v0")
    return gymnasium.wrappers.TransformReward(env, lambda reward: 10 * reward)


def unmasked():
    return gymnasium.make("Pendulum-v1")


def not_an_environment():
    return 42


def crashes():
    raise RuntimeError("no licence")
