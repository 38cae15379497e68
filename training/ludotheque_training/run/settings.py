"""The keys of a training config, with their types, limits and defaults."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from ludotheque.support.options import plain_name
from ludotheque_training.alphazero import settings as alphazero_settings
from ludotheque_training.run.sections import (
    Amount,
    Budget,
    Count,
    Fraction,
    Natural,
    NumberOrSchedule,
    Options,
    Schedule,
    Section,
    Widths,
    as_list,
)

FORMAT = 1
SELF = "self"  # the opponent that stands for the learner's past snapshots
MAX_ROLLOUT = 4_194_304
MACHINE_KEYS = ("device", "threads", "precision")  # they say where a run trains, not what it is
_PERCEPTRON_KEYS = tuple(
    f"network.{key}" for key in ("policy", "value", "local", "activation", "symmetric")
)
_TRUNK_KEYS = tuple(
    f"alphazero.{key}" for key in ("trunk", "value_head", "policy_head", "sparsity")
)
# Any key that is not listed here serves every algorithm.
_OWN_KEYS = {
    "ppo": (
        *("num_envs", "skip_forced", "precision", "ppo", "opponents", "prefer_hard", "rivalry"),
        *("self_play", "imitation", *_PERCEPTRON_KEYS),
    ),
    "alphazero": ("alphazero",),
}
_SHARED_DEFAULTS = {"alphazero": alphazero_settings.SHARED_DEFAULTS}


class Network(Section):
    """The widths of PPO's perceptrons, or a torch `module` and its `arguments`."""

    module: str | None = None
    arguments: Options = {}
    policy: Widths = [128, 128]
    value: Widths = [128, 128]
    local: Widths = []
    activation: Annotated[Literal["relu", "tanh"], BeforeValidator(plain_name)] = "relu"
    symmetric: bool = False


class PPO(Section):
    """The settings of MaskablePPO."""

    n_steps: Count = 32
    batch_size: Annotated[Count, Field(ge=2)] = 2048
    n_epochs: Annotated[Count, Field(le=1000)] = 3
    learning_rate: Schedule = [1e-3]
    ent_coef: Schedule = [0.01]
    gamma: Fraction = 0.99
    gae_lambda: Fraction = 0.95
    clip_range: NumberOrSchedule = 0.2
    vf_coef: Amount = 0.5
    max_grad_norm: Amount = 0.5


class Opponent(Section):
    """An agent that PPO trains against."""

    agent: str
    weight: Schedule = [1.0]
    noise: Fraction = 0.0
    learner_seat: Natural | None = None


class SelfPlay(Section):
    """The pool of PPO's own snapshots."""

    snapshots: Annotated[Count, Field(le=1000)] = 20
    pool_size: Annotated[Count, Field(le=100)] = 5


class Imitation(Section):
    """The teacher that PPO first copies."""

    agent: str = "heuristic"
    share: Fraction = 0.0


class Start(Section):
    """Where some of the training games begin."""

    options: Options = {}
    weight: Schedule = [1.0]
    opening_moves: Annotated[Natural, Field(le=1000)] = 0


class Trial(Section):
    """A match that evaluates the policy."""

    agent: str = "random"
    options: Options = {}
    opening_moves: Natural | None = None
    search: Budget | None = None


class Rating(Section):
    """The match between each evaluated policy and the best so far."""

    games: Annotated[Natural, Field(le=1_000_000)] | None = None
    opening_moves: Natural | None = None
    search: Budget | None = None


class Exam(Section):
    """The exam on solved positions, as a curve."""

    positions: Annotated[Natural, Field(le=1_000_000)] = 0
    search: Budget | None = None

    @model_validator(mode="before")
    @classmethod
    def _allow_a_number(cls, given: Any) -> Any:
        return {"positions": given} if isinstance(given, int) else given


class Evaluation(Section):
    """How policies are measured, and the best is picked."""

    against: Annotated[list[Trial], BeforeValidator(as_list), Field(min_length=1)] = [Trial()]
    times: Annotated[Count, Field(le=1000)] = 10
    games: Annotated[Count, Field(le=1_000_000)] = 400
    final_games: Annotated[Count, Field(le=1_000_000)] = 1000
    exact: bool = False
    rating: Rating = Rating()
    exam: Exam = Exam()


class Config(Section):
    """A run, as `load_config` gives it. Its attributes are the keys of the YAML file."""

    format: Literal[1] = 1
    algorithm: Annotated[Literal["ppo", "alphazero"], BeforeValidator(plain_name)] = "ppo"
    game: str
    options: Options = {}
    seed: Natural = 0
    total_steps: Count | None = 1_000_000
    max_minutes: Annotated[Amount, Field(gt=0)] | None = None
    init: str | None = None
    num_envs: Annotated[Count, Field(le=65_536)] = 512
    skip_forced: bool = False
    device: str = "cpu"
    threads: Annotated[Count, Field(le=256)] = 2
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    network: Network = Network()
    ppo: PPO = PPO()
    alphazero: alphazero_settings.AlphaZero = alphazero_settings.AlphaZero()
    opponents: Annotated[list[Opponent], BeforeValidator(as_list), Field(min_length=1)] = [
        Opponent(agent="random")
    ]
    prefer_hard: Annotated[Amount, Field(le=10)] = 1.0
    rivalry: Fraction = 0.0
    self_play: SelfPlay = SelfPlay()
    imitation: Imitation = Imitation()
    starts: Annotated[list[Start], Field(min_length=1)] = [Start()]
    evaluation: Evaluation = Evaluation()
    _trusts_files: bool = False  # the user's word, so never a key of the file

    @property
    def trusts_files(self) -> bool:
        """Whether the policy files and models that it names may run code."""
        return self._trusts_files

    @property
    def rollout_size(self) -> int:
        """The steps between two of PPO's updates."""
        return self.num_envs * self.ppo.n_steps

    def uses(self, key: str) -> bool:
        """Whether this dotted `key` has any effect on the run."""
        return key not in self._ignored_keys()

    def _ignored_keys(self) -> dict[str, str]:
        """Each with the reason."""
        if self.network.module:
            ignored = dict.fromkeys(_PERCEPTRON_KEYS + _TRUNK_KEYS, "with a network.module")
        else:
            ignored = {"network.arguments": "without a network.module"}
        for algorithm, keys in _OWN_KEYS.items():
            if algorithm != self.algorithm:
                ignored |= dict.fromkeys(keys, f"with algorithm: {self.algorithm}")
        return ignored

    @model_validator(mode="before")
    @classmethod
    def _add_algorithms_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if given.get("max_minutes") is not None:
            given = {"total_steps": None, **given}
        elif given.get("total_steps") is not None:
            given = {"max_minutes": None, **given}
        return merged(_SHARED_DEFAULTS.get(str(plain_name(given.get("algorithm"))), {}), given)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        given = self.model_fields_set | {
            f"{section}.{key}"
            for section in ("network", "alphazero")
            for key in getattr(self, section).model_fields_set
        }
        if refused := [
            f"{key}: it has no effect {reason}; remove it"
            for key, reason in self._ignored_keys().items()
            if key in given
        ]:
            raise ValueError("\n".join(refused))
        if self.total_steps is None and self.max_minutes is None:
            raise ValueError("the run would never end: give total_steps or max_minutes")
        if not 2 <= self.rollout_size <= MAX_ROLLOUT:
            raise ValueError(
                f"num_envs × ppo.n_steps is {self.rollout_size:,}; "
                f"it must be from 2 to {MAX_ROLLOUT:,}"
            )
        return self

    @model_serializer(mode="wrap")
    def _without_ignored_keys(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        content: dict[str, Any] = serialise(self)
        for key in self._ignored_keys():
            section, _, name = key.rpartition(".")
            (content.get(section, {}) if section else content).pop(name, None)
        return content


def merged(defaults: Any, given: Any) -> Any:
    """`given` over `defaults`, key by key. A heading with nothing under it keeps its defaults."""
    if not (isinstance(defaults, dict) and isinstance(given, dict | None)):
        return given
    return defaults | {
        key: merged(defaults.get(key), value) for key, value in (given or {}).items()
    }
