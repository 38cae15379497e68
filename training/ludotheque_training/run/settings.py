"""The config keys that both learners share, with their types, limits and defaults.

Each learner adds its own keys in a subclass of `Config`. Neither this module nor those import Numba
or torch, so that a mistake in a config is reported at once.
"""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, get_args

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from ludotheque.support.errors import InputError
from ludotheque.support.options import one_of

if TYPE_CHECKING:
    from ludotheque.agents.base import Agent
    from ludotheque.core.game import Game
    from ludotheque.networks.policy import Policy

SELF = "self"  # the opponent that stands for self-play
MACHINE_KEYS = ("device", "threads", "precision")  # they say where a run trains, not what it is
LENGTH_KEYS = ("total_steps", "max_minutes")
_MAX_ROLLOUT_STEPS = 4_194_304
_MAX_ROLLOUT_BYTES = 8 << 30


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


def as_list(value: Any) -> Any:
    """Let a single `value` stand for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def _as_schedule(value: Any) -> Any:
    """RL Zoo writes `lin_3e-4` for a straight line from there to zero."""
    if isinstance(value, str) and value.startswith("lin_"):
        return [value.removeprefix("lin_"), 0.0]
    return as_list(value)


def _budget(value: Any) -> int | str:
    if isinstance(value, bool) or not isinstance(value, int | str):
        raise ValueError("it must be what follows the @ of an agent, such as 200 or 200:alphabeta")
    return value


def _keep(text: object) -> object:
    return one_of("choice", text, get_args(Keep))


Count = Annotated[int, BeforeValidator(_number), Field(ge=1, le=10**12)]
Natural = Annotated[int, BeforeValidator(_number), Field(ge=0, lt=2**63)]
Amount = Annotated[float, BeforeValidator(_number), Field(ge=0, allow_inf_nan=False)]
Fraction = Annotated[Amount, Field(le=1)]
# One value, or several that are spread evenly over the run and joined by straight lines.
Schedule = Annotated[list[Amount], BeforeValidator(_as_schedule), Field(min_length=1)]
Budget = Annotated[int | str, PlainValidator(_budget)]
Widths = Annotated[
    list[Annotated[Count, Field(le=4096)]], BeforeValidator(as_list), Field(max_length=8)
]
Options = dict[str, Any]
Keep = Literal["best", "last", "least_exploitable"]


def value_at(schedule: float | Sequence[float], progress: float) -> float:
    """The value of `schedule` when this share of the run, `progress`, is done."""
    points = as_list(schedule)
    return float(np.interp(progress, np.linspace(0, 1, len(points)), points))


class Section(BaseModel):
    """A mapping in a config, which refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _allow_short_forms(cls, given: Any) -> Any:
        """A heading with nothing under it keeps its defaults; a bare name is an agent's."""
        if isinstance(given, str) and "agent" in cls.model_fields:
            return {"agent": given}
        if isinstance(given, dict) and given.get("options", {}) is None:
            return {**given, "options": {}}
        return {} if given is None else given

    def filled_from(self, defaults: Self, forced: Collection[str] = ()) -> Self:
        """A copy that has the values of `defaults` for the keys that the user did not write.

        The keys named in `forced` take those values even if they were written.
        """
        filled = self.model_copy()
        for name, own in self:
            # They bypass `setattr`, which would count them as written.
            if isinstance(own, Section):
                vars(filled)[name] = own.filled_from(getattr(defaults, name), forced)
            elif name not in self.model_fields_set or name in forced:
                vars(filled)[name] = getattr(defaults, name)
        return filled


class Network(Section):
    """A torch `module` and its `arguments`, in place of the learner's own network."""

    module: str | None = None
    arguments: Options = {}


class AgentEntry(Section):
    """A section that names an agent."""

    agent: str


class Opponent(AgentEntry):
    """An agent that the learner trains against."""

    weight: Schedule = [1.0]
    noise: Fraction = 0.0
    learner_seat: Natural | None = None


Opponents = Annotated[list[Opponent], BeforeValidator(as_list), Field(min_length=1)]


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


class Matchup(AgentEntry):
    """An opponent that the policy is evaluated against, and how that match is played."""

    agent: str = "random"
    options: Options = {}
    opening_moves: Natural | None = None
    search: Budget | None = None


class RatingMatch(Section):
    """The match between each evaluated policy and the one that is kept so far."""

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


class Evaluation(Section):
    """How policies are measured, and which one is kept."""

    against: Annotated[list[Matchup], BeforeValidator(as_list), Field(min_length=1)] = [Matchup()]
    times: Annotated[Count, Field(le=1000)] = 10
    games: Annotated[Count, Field(le=1_000_000)] = 400
    final_games: Annotated[Count, Field(le=1_000_000)] = 1000
    sample: bool = False
    keep: Annotated[Keep, BeforeValidator(_keep)] = "best"
    exploitability: bool | Literal["auto"] = False
    attack_minutes: Annotated[Amount, Field(le=10_000)] = 0.0
    exact: bool = False
    rating: RatingMatch = RatingMatch()
    exam: Exam = Exam()


class Config(Section):
    """A run, as `load_config` gives it. Its attributes are the keys of the YAML file."""

    learner: ClassVar[str]  # its `Learner`, as module:Class, since importing that loads torch
    recipe_folder: ClassVar[str]  # inside `configs`

    format: Literal[1, 2] = 2
    algorithm: str
    game: str
    options: Options = {}
    # A stored config spells out every key, so it does not say which recipe they came from.
    recipe: str | None = Field(None, exclude=True)
    seed: Natural = 0
    total_steps: Count | None = 1_000_000
    max_minutes: Annotated[Amount, Field(gt=0)] | None = None
    init: str | None = None
    device: str = "cpu"
    threads: Annotated[Count, Field(le=256)] = 2
    network: Network = Network()
    opponents: Opponents = [Opponent(agent=SELF)]
    starts: Annotated[list[Start], Field(min_length=1)] = [Start()]
    evaluation: Evaluation = Evaluation()

    _trusts_files: bool = False  # only the user can say so, so it is not a key of the file
    # A caller in Python may give objects that have no importable name.
    _game: "Game[Any] | None" = None
    _agents: "dict[str, Agent]" = {}

    @property
    def trusts_files(self) -> bool:
        """Whether the policy files and models that it names may run code."""
        return self._trusts_files

    @property
    def has_fixed_opponents(self) -> bool:
        """Whether it trains against any agent but itself."""
        return any(opponent.agent != SELF for opponent in self.opponents)

    @property
    def has_self_play(self) -> bool:
        """Whether `self` is among its opponents."""
        return any(opponent.agent == SELF for opponent in self.opponents)

    @model_validator(mode="before")
    @classmethod
    def _let_minutes_replace_steps(cls, given: Any) -> Any:
        has_minutes = isinstance(given, dict) and given.get("max_minutes") is not None
        return {"total_steps": None, **given} if has_minutes else given

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        content: dict[str, Any] = serialise(self)
        for key in self.unused_keys() | self.tolerated_keys():
            section, _, name = key.rpartition(".")
            (content.get(section, {}) if section else content).pop(name, None)
        return content

    # What each learner's subclass defines or extends.

    @abstractmethod
    def default_recipe(self, game: "Game[Any]") -> str:
        """The name of the recipe for `game`, where the config names none."""

    def defaults_for(self, game: "Game[Any]") -> dict[str, Any]:
        """Keys that come from what `game` offers. A recipe's keys win over them."""
        return {}

    @abstractmethod
    def layers_of(self, policy: "Policy") -> dict[str, Any]:
        """The keys that describe the layers of `policy`; none if the other learner made it."""

    def check(self, game: "Game[Any]") -> None:
        """Raise InputError if the learner's own keys cannot work together, or in `game`."""

    def agent_entries(self) -> dict[str, AgentEntry]:
        """Every section that names an agent other than `self`, by its dotted key."""
        entries: dict[str, AgentEntry] = {
            f"opponents.{index}": it for index, it in enumerate(self.opponents) if it.agent != SELF
        }
        matchups = enumerate(self.evaluation.against)
        return entries | {f"evaluation.against.{index}": it for index, it in matchups}

    def unused_keys(self) -> dict[str, str]:
        """The dotted keys that have no effect, with the reason. It is an error to write one."""
        return {} if self.network.module else {"network.arguments": "without a network.module"}

    def tolerated_keys(self) -> dict[str, str]:
        """As `unused_keys`, for those that only get a warning."""
        return {}


def check_rollout(keys: str, steps: int, step_bytes: int, fewest: int = 1) -> None:
    """Refuse too few or too many `steps` between two updates. `keys` says what sets them."""
    if not fewest <= steps <= _MAX_ROLLOUT_STEPS:
        raise InputError(f"{keys} is {steps:,}; it must be from {fewest} to {_MAX_ROLLOUT_STEPS:,}")
    if (size := steps * step_bytes) > _MAX_ROLLOUT_BYTES:
        raise InputError(
            f"a rollout of {keys} would take {size >> 20:,} MB, "
            f"and the limit is {_MAX_ROLLOUT_BYTES >> 20:,}"
        )
