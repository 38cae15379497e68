"""The keys of a training config, with their types, limits and defaults."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ludotheque.core.options import plain_name

FORMAT = 1
SELF = "self"  # the opponent that stands for the learner's past snapshots
MAX_ROLLOUT = 4_194_304


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Count = Annotated[int, BeforeValidator(_number), Field(ge=1, le=10**12)]
Natural = Annotated[int, BeforeValidator(_number), Field(ge=0, lt=2**63)]
Amount = Annotated[float, BeforeValidator(_number), Field(ge=0, allow_inf_nan=False)]
Fraction = Annotated[Amount, Field(le=1)]
# One value, or several that are spread evenly over the run and joined by straight lines.
Schedule = Annotated[list[Amount], BeforeValidator(_as_list), Field(min_length=1)]
Widths = Annotated[
    list[Annotated[Count, Field(le=4096)]], BeforeValidator(_as_list), Field(max_length=8)
]
Options = dict[str, Any]


def value_at(schedule: list[float], progress: float) -> float:
    return float(np.interp(progress, np.linspace(0, 1, len(schedule)), schedule))


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _allow_short_forms(cls, given: Any) -> Any:
        """A heading with nothing under it keeps its defaults; a bare name is an agent's."""
        if isinstance(given, str) and "agent" in cls.model_fields:
            return {"agent": given}
        if isinstance(given, dict) and given.get("options", {}) is None:
            return {**given, "options": {}}
        return {} if given is None else given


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
    against: Annotated[list[Trial], BeforeValidator(_as_list), Field(min_length=1)] = [Trial()]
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
    opponents: Annotated[list[Opponent], BeforeValidator(_as_list), Field(min_length=1)] = [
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
