"""Small environments for `ludotheque check`: sound ones, and others with one fault each."""

import copy
import logging
import os
import pickle
import sys
import threading
import warnings

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import EzPickle
from pettingzoo import AECEnv, ParallelEnv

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
        if self.terminations[mover] or self.truncations[mover]:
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


class CountsFromOneAndPlaysFour(Nim):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.actions = spaces.Discrete(4, start=1)

    def is_legal(self, action):
        return action == 3 or (action >= 0 and super().is_legal(action))

    def step(self, action):
        super().step(None if action is None else action - 1)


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


class PickleForgets(CopyForgets):
    def __deepcopy__(self, memo):
        duplicate = PickleForgets()
        vars(duplicate).update(copy.deepcopy(vars(self), memo))
        return duplicate


class CopySharesItsGame(Nim):
    def __deepcopy__(self, memo):
        return self


class LoserNeverHears(Nim):
    def finish(self, winner):
        super().finish(winner)
        self.agents, self.agent_selection = [winner], winner


class LoserHearsTwice(Nim):
    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent] and self.rewards[agent] < 0:
            self._clear_rewards()
            self._cumulative_rewards[agent] = 0
        else:
            super().step(action)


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


class ResetForgets(Nim):
    def reset(self, seed=None, options=None):
        stones = getattr(self, "stones", self.start)
        super().reset()
        self.tag += stones == 0


class ResetForgetsAnAbandonedGame(Nim):
    def reset(self, seed=None, options=None):
        stones = getattr(self, "stones", 0)
        super().reset()
        self.tag += 0 < stones < self.start


class SeedsEveryResetAlike(Nim):
    def reset(self, seed=None, options=None):
        super().reset()
        self.seed = getattr(self, "seed", 0) if seed is None else seed
        self.tag = int(np.random.default_rng(self.seed).integers(1, 99))


class ForgetsItsSeed(Nim):
    def reset(self, seed=None, options=None):
        super().reset()
        self.tag = int(np.random.default_rng(seed).integers(1, 99))


class UsesTheGlobalGenerator(Nim):
    def reset(self, seed=None, options=None):
        super().reset()
        np.random.seed(seed)

    def step(self, action):
        self.tag = np.random.randint(1, 99)
        super().step(action)


class SeatFromTheLiving(Nim):
    def observe(self, agent):
        seen = super().observe(agent)
        seen["observation"][1] = self.agents.index(agent)
        return seen


class ShowsWhoseTurnItIs(Nim):
    """It is sound, though what the last agent sees changes when the turn passes to it."""

    def observe(self, agent):
        seen = super().observe(agent)
        seen["observation"][1] = agent == self.agent_selection
        return seen


class CrashesAtTheEnd(Nim):
    def observe(self, agent):
        return super().observe(agent) if len(self.agents) == 2 else {}["gone"]


class AlwaysCutOff(Nim):
    after = 2

    def reset(self, seed=None, options=None):
        super().reset()
        self.moves = 0

    def step(self, action):
        super().step(action)
        self.moves += 1
        if self.moves == self.after:
            self.truncations = dict.fromkeys(self.agents, True)


class CutOffAtOnce(AlwaysCutOff):
    after = 1


class TruncatedCannotLeave(AlwaysCutOff):
    """Random play never takes single stones for long enough to be truncated."""

    after = 11

    def step(self, action):
        if action is None and not self.terminations[self.agent_selection]:
            raise TypeError("an action is needed")
        super().step(action)


class TruncatedCannotLeaveAtItsLimit(TruncatedCannotLeave):
    def __init__(self, render_mode=None, max_cycles=500):
        super().__init__(render_mode)
        self.after = max_cycles


class KnowsNoTruncation(TruncatedCannotLeave):
    after = None


class ReadOnlyTurn(Nim):
    """It is sound."""

    agent_selection = property(lambda self: self.mover)

    def __setattr__(self, name, value):
        is_own = name == "agent_selection" and sys._getframe(1).f_locals.get("self") is self
        super().__setattr__("mover" if is_own else name, value)


class ReadOnlyTurnThatShows(ReadOnlyTurn, ShowsWhoseTurnItIs):
    """It is sound."""


class LastOneStanding(Nim):
    """It is sound. The winner is paid once, as the loser leaves."""

    def finish(self, winner):
        self.agent_selection = self.agents[1 - self.agents.index(winner)]
        self.terminations[self.agent_selection] = True

    def step(self, action):
        super().step(action)
        if len(self.agents) == 1:
            (self.agent_selection,) = self.agents
            self.rewards[self.agent_selection], self.terminations[self.agent_selection] = 1, True
            self._accumulate_rewards()


class EveryoneVanishes(Nim):
    def finish(self, winner):
        super().finish(winner)
        self.agents = []


class NeverLeaves(Nim):
    def _was_dead_step(self, action):
        self.agent_selection = self.agents[1 - self.agents.index(self.agent_selection)]


class NeedsObserving(Nim):
    seen = None

    def observe(self, agent):
        self.seen = self.stones
        return super().observe(agent)

    def is_legal(self, action):
        if self.seen != self.stones:
            raise RuntimeError("no mask was worked out")
        return super().is_legal(action)


class ObservingChangesTheGame(Nim):
    def observe(self, agent):
        if self.stones == self.start:
            self.tag = 2
        return super().observe(agent)


class UnseededCoin(Nim):
    def reset(self, seed=None, options=None):
        super().reset()
        self.tag = np.random.randint(1, 3)


class PlaysAnIllegalActionLate(Nim):
    """The fault shows in one position, far from the start and from the end."""

    def __init__(self, render_mode=None):
        super().__init__(render_mode, stones=90)

    def is_legal(self, action):
        return super().is_legal(action) or self.stones == 31


class SeldomForbids(Nim):
    """One seed in forty forbids an action, which is played all the same."""

    def reset(self, seed=None, options=None):
        super().reset()
        self.tag = 1 + (seed is not None and seed % 40 == 39)

    def mask(self):
        return np.array([1, 1, 1, self.tag == 1], np.int8)

    def is_legal(self, action):
        return True


class DeclaresNoRenderModes(Nim):
    metadata = {"name": "nim", "render_modes": []}


class Noisy(Nim):
    def step(self, action):
        print("chatter")
        print("chatter", file=sys.stderr)
        os.write(2, b"chatter")
        logging.getLogger("noisy").error("chatter")
        warnings.warn(f"{self.stones} stones are left", stacklevel=1)
        super().step(action)


class WideAndUncopied(RaisesOnIllegal, HoldsALock):
    """It is sound. Like chess, it has 4,672 actions and long games, and cannot be copied."""

    steps = 0

    def __init__(self):
        super().__init__()
        self.start, self.actions = 600, spaces.Discrete(4672)
        self.state_space = spaces.Box(0, 600, (2,), np.int64)
        masks = spaces.Box(0, 1, (4672,), np.int8)
        self.observations = spaces.Dict(observation=self.state_space, action_mask=masks)

    def mask(self):
        return (np.arange(4672) < min(self.stones, 3)).astype(np.int8)

    def step(self, action):
        WideAndUncopied.steps += 1
        super().step(action)


class PickleDropsAnArgument(Nim, EzPickle):
    def __init__(self, render_mode=None, stones=12):
        EzPickle.__init__(self, render_mode)
        super().__init__(render_mode, stones)


def pickle_drops_an_argument():
    return PickleDropsAnArgument(stones=7)


class RenderChangesTheGame(Nim):
    def render(self):
        self.tag = 2
        return super().render()


class RenderCrashesAtTheEnd(Nim):
    def render(self):
        return str(self.start // self.stones) if self.render_mode == "ansi" else None


class RendersNothing(Nim):
    metadata = {"name": "nim", "render_modes": ["human", "rgb_array"]}

    def render(self):
        return np.zeros((8, 8, 3), np.uint8) if self.render_mode == "rgb_array" else None


class Heap(gymnasium.Env):
    """Take one or two of nine sticks. The rival's move is a call of `step` with a keyword."""

    def __init__(self):
        self.action_space, self.observation_space = spaces.Discrete(2), spaces.Discrete(10)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 9
        return self.left, {}

    def step(self, action, reply=True):
        self.left = max(0, self.left - int(action) - 1)
        if reply and self.left:
            left, won, *rest = self.step(0, reply=False)
            return left, -won, *rest
        return self.left, float(self.left == 0), self.left == 0, False, {}


class LooksAheadOnACopy(Heap):
    """It is sound, so long as a copy of it steps only itself."""

    def step(self, action, reply=True):
        if reply:
            before = self.left
            pickle.loads(pickle.dumps(self)).step(action, False)
            assert self.left == before
        return super().step(action, reply)


class PaysNanAtTheEnd(Heap):
    last_reward = np.nan

    def step(self, action, reply=True):
        left, reward, *rest = super().step(action, reply)
        return left, reward if left else self.last_reward, *rest


class PaysInfinityAtTheEnd(PaysNanAtTheEnd):
    last_reward = np.inf


class Matching(ParallelEnv):
    """Two agents choose at once for three rounds, and score if they agree. Two is never legal."""

    metadata = {"name": "matching", "render_modes": []}
    possible_agents = ["player_0", "player_1"]

    def __init__(self):
        self.actions = {agent: spaces.Discrete(3) for agent in self.possible_agents}
        self.observations = spaces.Discrete(4)

    def action_space(self, agent):
        return self.actions[agent]

    def observation_space(self, agent):
        return self.observations

    def for_each(self, value):
        return dict.fromkeys(self.agents, value)

    def reset(self, seed=None, options=None):
        self.agents, self.round = list(self.possible_agents), 0
        return self.for_each(0), self.for_each({"action_mask": np.array([1, 1, 0], np.int8)})

    def step(self, actions):
        self.round += 1
        reward, is_over = int(len(set(actions.values())) == 1), self.round == 3
        info = {"action_mask": np.array([1, 1, 0], np.int8)}
        result = [self.for_each(each) for each in (self.round, reward, is_over, False, info)]
        self.agents = [] if is_over else self.agents
        return result


class ParallelSharesItsSpaces(Matching):
    """It is sound."""

    shared = spaces.Discrete(3)

    def action_space(self, agent):
        return self.shared


class ParallelRaisesOnALegalAction(Matching):
    def step(self, actions):
        if self.round == 1 and actions["player_1"] == 1:
            raise ValueError("a bug")
        return super().step(actions)


class ParallelDropsAnAgent(Matching):
    def step(self, actions):
        result = super().step(actions)
        self.agents = self.agents[:1]
        return result


class ParallelForgetsAReward(Matching):
    def step(self, actions):
        result = super().step(actions)
        del result[1]["player_1"]
        return result


class ParallelIgnoresItsSeed(Matching):
    def step(self, actions):
        result = super().step(actions)
        result[1]["player_0"] = np.random.default_rng().random()
        return result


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


class PlainlyWrapped(gymnasium.Wrapper):
    """It is sound, though Gymnasium cannot make it again from its spec."""

    def __init__(self):
        super().__init__(gymnasium.make("FrozenLake-v1"))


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
