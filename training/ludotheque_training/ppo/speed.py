"""The quickstart's training as a workload for `ludotheque bench`."""

from collections.abc import Callable
from functools import partial

import gymnasium
from stable_baselines3.common.vec_env import DummyVecEnv

from ludotheque_training.ppo.league import League
from ludotheque_training.ppo.network import build_model
from ludotheque_training.run.config import game_of, load_config
from ludotheque_training.vec_env import SeatVecEnv


def training_burst(is_native: bool) -> Callable[[], int]:
    """One rollout and update of the same model, over our VecEnv or over single environments."""
    config = load_config("quickstart")
    single = partial(gymnasium.make, game_of(config).env_id(), **config.options)
    env = SeatVecEnv(League(config)) if is_native else DummyVecEnv([single] * config.num_envs)
    model = build_model(config, env)

    def run() -> int:
        model.learn(config.rollout_size, reset_num_timesteps=False)
        return config.rollout_size

    return run
