"""The keys of a training config, with their types, limits and defaults."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from ludotheque.support.options import plain_name
from ludotheque_training.run.sections import (
    Amount,
    Count,
    Fraction,
    Natural,
    Options,
    Schedule,
    Section,
    Widths,
    as_list,
)

FORMAT = 1
SELF = "self"  # the opponent that stands for the learner's past snapshots
MAX_ROLLOUT = 4_194_304


class Network(Section):
    policy: Widths = [128, 128]
    value: Widths = [128, 128]
    local: Widths = []
    activation: Annotated[Literal["relu", "tanh"], BeforeValidator(plain_name)] = "relu"
    symmetric: bool = False


class PPO(Section):
    n_steps: Count = 32
    batch_size: Annotated[Count, Field(ge=2)] = 2048
    n_epochs: Annotated[Count, Field(le=1000)] = 3
    learning_rate: Schedule = [1e-3]
    ent_coef: Schedule = [0.01]
    gamma: Fraction = 0.99
    gae_lambda: Fraction = 0.95
    clip_range: Amount = 0.2
    vf_coef: Amount = 0.5
    max_grad_norm: Amount = 0.5


class Opponent(Section):
    agent: str
    weight: Schedule = [1.0]
    noise: Fraction = 0.0
    learner_seat: Natural | None = None


class SelfPlay(Section):
    snapshots: Annotated[Count, Field(le=1000)] = 20
    pool_size: Annotated[Count, Field(le=100)] = 5


class Imitation(Section):
    agent: str = "heuristic"
    share: Fraction = 0.0


class Start(Section):
    options: Options = {}
    weight: Schedule = [1.0]
    opening_moves: Annotated[Natural, Field(le=1000)] = 0


class Trial(Section):
    agent: str = "random"
    options: Options = {}
    opening_moves: Natural | None = None


class Evaluation(Section):
    against: Annotated[list[Trial], BeforeValidator(as_list), Field(min_length=1)] = [Trial()]
    times: Annotated[Count, Field(le=1000)] = 10
    games: Annotated[Count, Field(le=1_000_000)] = 400
    final_games: Annotated[Count, Field(le=1_000_000)] = 1000
    exact: bool = False


class Config(Section):
    format: Literal[1] = 1
    game: str
    options: Options = {}
    seed: Natural = 0
    total_steps: Count = 1_000_000
    num_envs: Annotated[Count, Field(le=65_536)] = 512
    skip_forced: bool = False
    device: str = "cpu"
    threads: Annotated[Count, Field(le=256)] = 2
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    network: Network = Network()
    ppo: PPO = PPO()
    opponents: Annotated[list[Opponent], BeforeValidator(as_list), Field(min_length=1)] = [
        Opponent(agent="random")
    ]
    prefer_hard: Annotated[Amount, Field(le=10)] = 1.0
    rivalry: Fraction = 0.0
    self_play: SelfPlay = SelfPlay()
    imitation: Imitation = Imitation()
    starts: Annotated[list[Start], Field(min_length=1)] = [Start()]
    evaluation: Evaluation = Evaluation()

    @property
    def rollout_size(self) -> int:
        return self.num_envs * self.ppo.n_steps

    @model_validator(mode="after")
    def _check_rollout(self) -> "Config":
        if not 2 <= self.rollout_size <= MAX_ROLLOUT:
            raise ValueError(
                f"num_envs × ppo.n_steps is {self.rollout_size:,}; "
                f"it must be from 2 to {MAX_ROLLOUT:,}"
            )
        return self
