"""The keys of a training config, with their types, limits and defaults."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from pydantic import (
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from ludotheque.support.options import one_of, plain_name
from ludotheque_training.run.alphazero_settings import KEYS_BY_TEACHER, AlphaZero, PerceptronKeys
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

if TYPE_CHECKING:
    from ludotheque.agents.base import Agent
    from ludotheque.core.game import Game

FORMAT = 1
SELF = "self"  # the opponent that stands for self-play
MACHINE_KEYS = ("device", "threads", "precision")  # they say where a run trains, not what it is
_PERCEPTRON_KEYS = tuple(
    f"network.{key}" for key in ("policy", "value", "local", "activation", "symmetric")
)
# Any key that is not listed here serves every algorithm.
_KEYS_BY_ALGORITHM = {
    "ppo": (
        *("num_envs", "skip_forced", "precision", "ppo", "prefer_hard", "rivalry"),
        *("self_play", "imitation", *_PERCEPTRON_KEYS),
    ),
    "alphazero": ("alphazero", "recipe"),
}


def keys_of_other_algorithms(algorithm: str) -> list[str]:
    """The dotted keys that this `algorithm` does not read."""
    return [key for name, keys in _KEYS_BY_ALGORITHM.items() if name != algorithm for key in keys]


def _under_alphazero(section: type[Section]) -> list[str]:
    return [f"alphazero.{key}" for key in section.model_fields]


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
    """An agent that the learner trains against."""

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


class Attack(Section):
    """The attacks by search that a run makes on its own policy, to start from the games it lost."""

    times: Annotated[Count, Field(le=1000)] = 10
    games: Annotated[Count, Field(le=1000)] = 100
    queries: Annotated[Count, Field(le=1_000_000)] = 200
    search: Budget | None = None


class Start(Section):
    """Where some of the training games begin."""

    options: Options = {}
    weight: Schedule = [1.0]
    opening_moves: Annotated[Natural, Field(le=1000)] = 0
    file: str | None = None
    attack: Attack | None = None


class Matchup(Section):
    """An opponent that the policy is evaluated against, and how that match is played."""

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
    """The exam on solved positions, which is taken at each evaluation."""

    positions: Annotated[Natural, Field(le=1_000_000)] = 0
    search: Budget | None = None

    @model_validator(mode="before")
    @classmethod
    def _allow_a_number(cls, given: Any) -> Any:
        return {"positions": given} if isinstance(given, int) else given


Keep = Literal["best", "last", "least_exploitable"]


def _spelt_as_keep(text: object) -> object:
    return one_of("choice", text, get_args(Keep))


class Evaluation(Section):
    """How policies are measured, and which one is kept."""

    against: Annotated[list[Matchup], BeforeValidator(as_list), Field(min_length=1)] = [Matchup()]
    times: Annotated[Count, Field(le=1000)] = 10
    games: Annotated[Count, Field(le=1_000_000)] = 400
    final_games: Annotated[Count, Field(le=1_000_000)] = 1000
    sample: bool = False
    keep: Annotated[Keep, BeforeValidator(_spelt_as_keep)] = "best"
    exploitability: bool = False
    exact: bool = False
    rating: Rating = Rating()
    exam: Exam = Exam()


class Config(Section):
    """A run, as `load_config` gives it. Its attributes are the keys of the YAML file."""

    format: Literal[1] = 1
    algorithm: Annotated[Literal["ppo", "alphazero"], BeforeValidator(plain_name)] = "ppo"
    game: str
    options: Options = {}
    # A stored config spells out every key, so it does not say which recipe they came from.
    recipe: str | None = Field(None, exclude=True)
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
    alphazero: AlphaZero = AlphaZero()
    opponents: Annotated[list[Opponent], BeforeValidator(as_list), Field(min_length=1)] = [
        Opponent(agent="random")
    ]
    prefer_hard: Annotated[Amount, Field(le=10)] = 1.0  # prioritised fictitious self-play
    rivalry: Fraction = 0.0
    self_play: SelfPlay = SelfPlay()
    imitation: Imitation = Imitation()
    starts: Annotated[list[Start], Field(min_length=1)] = [Start()]
    evaluation: Evaluation = Evaluation()
    _trusts_files: bool = False  # only the user can say so, so it is not a key of the file
    # These are set by `config_from`, for a caller that has objects and not names.
    _game_class: "type[Game[Any]] | None" = None
    _agents: "dict[str, Agent]" = {}

    @property
    def trusts_files(self) -> bool:
        """Whether the policy files and models that it names may run code."""
        return self._trusts_files

    @property
    def rollout_size(self) -> int:
        """The number of steps between two updates."""
        if self.algorithm == "alphazero":
            return self.alphazero.games * self.alphazero.horizon
        return self.num_envs * self.ppo.n_steps

    @property
    def has_fixed_opponents(self) -> bool:
        """Whether it trains against any agent but itself."""
        return any(opponent.agent != SELF for opponent in self.opponents)

    def uses(self, key: str) -> bool:
        """Whether this dotted `key` has any effect on the run."""
        return key not in unused_keys(self)

    @model_validator(mode="before")
    @classmethod
    def _add_dependent_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if given.get("max_minutes") is not None:
            given = {"total_steps": None, **given}
        if plain_name(given.get("algorithm")) == "alphazero":
            given = {"opponents": [SELF], **given}
        return given

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        content: dict[str, Any] = serialise(self)
        for key in unused_keys(self):
            section, _, name = key.rpartition(".")
            (content.get(section, {}) if section else content).pop(name, None)
        return content


def unused_keys(config: Config) -> dict[str, str]:
    """The dotted keys that have no effect on the run of `config`, each with the reason."""
    unused = dict.fromkeys(
        keys_of_other_teachers(config), f"with alphazero.teacher: {config.alphazero.teacher}"
    )
    if config.network.module:
        replaced = [*_PERCEPTRON_KEYS, *_under_alphazero(PerceptronKeys)]
        unused |= dict.fromkeys(replaced, "with a network.module")
    else:
        unused["network.arguments"] = "without a network.module"
    others = keys_of_other_algorithms(config.algorithm)
    return unused | dict.fromkeys(others, f"with algorithm: {config.algorithm}")


def keys_of_other_teachers(config: Config) -> list[str]:
    """The dotted keys that AlphaZero's teacher in `config` does not read."""
    others = [keys for name, keys in KEYS_BY_TEACHER.items() if name != config.alphazero.teacher]
    return [key for section in others for key in _under_alphazero(section)]
