"""Confirms each failure in the manual's table of public environments, without our checker.

Each function is true if the environment that `make` gives has the fault.
"""

import contextlib
import pickle
import random
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

Make = Callable[[], Any]


def pays_more_than_the_game_does(make: Make) -> bool:
    """Shimmy adds the last rewards to an agent's total again when another agent leaves."""
    env, chooser = make(), random.Random(0)
    for seed in range(20):
        env.reset(seed=seed)
        received = dict.fromkeys(env.possible_agents, 0.0)
        for agent in env.agent_iter():
            _, reward, terminated, truncated, info = env.last()
            received[agent] += reward
            is_done = terminated or truncated
            env.step(None if is_done else chooser.choice(np.flatnonzero(info["action_mask"])))
        if list(received.values()) != env.game_state.returns():
            return True
    return False


def replaces_its_action_space(make: Make) -> bool:
    """Shimmy makes new action spaces at each step, so the seed that a user gave them is lost."""
    env = make()
    env.reset(seed=0)
    before = env.action_space("player_0")
    env.step(np.flatnonzero(env.last()[4]["action_mask"])[0])
    return env.action_space("player_0") is not before


def plays_a_forbidden_action(make: Make) -> bool:
    """Shimmy hands any action to OpenSpiel, which leaves it to its caller to obey the rules."""
    env = make()
    env.reset(seed=0)
    for action in np.flatnonzero(env.last()[4]["action_mask"] == 0)[:100]:
        env.reset(seed=0)
        with contextlib.suppress(RuntimeError):
            env.step(action)
            return action in env.game_state.history()[-2:]  # a throw of the dice may follow it
    return False


def loses_its_config_in_a_pickle(make: Make) -> bool:
    """Shimmy does not give `config` to EzPickle, so a copy plays the game with its defaults."""
    env = make()
    return pickle.loads(pickle.dumps(env)).config != env.config


CONFIRMATIONS = {
    "final_reward": pays_more_than_the_game_does,
    "seed_test": replaces_its_action_space,
    "illegal_refused": plays_a_forbidden_action,
    "copy_repeats": loses_its_config_in_a_pickle,
}


def confirms(check: str, options: Mapping[str, Any]) -> bool:
    """Whether Shimmy's environment with these `options` has the fault that `check` reports."""
    from shimmy import OpenSpielCompatibilityV0

    if check not in CONFIRMATIONS or "game_name" not in options:
        return False
    return CONFIRMATIONS[check](partial(OpenSpielCompatibilityV0, **options))
