"""The kinds of values in a config, and the base of its sections."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    model_validator,
)


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


def as_list(value: Any) -> Any:
    """A single `value` stands for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def _as_schedule(value: Any) -> Any:
    """RL Zoo writes `lin_3e-4` for a straight line from there to zero."""
    if isinstance(value, str) and value.startswith("lin_"):
        return [value.removeprefix("lin_"), 0.0]
    return as_list(value)


def _number_or_schedule(value: Any) -> float | list[float]:
    schedule = _SCHEDULE.validate_python(value)
    return schedule if len(schedule) > 1 else schedule[0]


def _budget(value: Any) -> int | str:
    if isinstance(value, bool) or not isinstance(value, int | str):
        raise ValueError("it must be what follows the @ of an agent, such as 200 or 200:alphabeta")
    return value


Count = Annotated[int, BeforeValidator(_number), Field(ge=1, le=10**12)]
Natural = Annotated[int, BeforeValidator(_number), Field(ge=0, lt=2**63)]
Amount = Annotated[float, BeforeValidator(_number), Field(ge=0, allow_inf_nan=False)]
Fraction = Annotated[Amount, Field(le=1)]
# One value, or several that are spread evenly over the run and joined by straight lines.
Schedule = Annotated[list[Amount], BeforeValidator(_as_schedule), Field(min_length=1)]
_SCHEDULE: TypeAdapter[list[float]] = TypeAdapter(Schedule)
NumberOrSchedule = Annotated[float | list[float], PlainValidator(_number_or_schedule)]
Budget = Annotated[int | str, PlainValidator(_budget)]
Widths = Annotated[
    list[Annotated[Count, Field(le=4096)]], BeforeValidator(as_list), Field(max_length=8)
]
Options = dict[str, Any]


def value_at(schedule: float | Sequence[float], progress: float) -> float:
    """The value of `schedule` when this share of the run, `progress`, is done."""
    points = as_list(schedule)
    return float(np.interp(progress, np.linspace(0, 1, len(points)), points))


def merged(defaults: Any, given: Any) -> Any:
    """Lay `given` over `defaults`, key by key. An empty heading keeps its defaults."""
    if not (isinstance(defaults, dict) and isinstance(given, dict | None)):
        return given
    return defaults | {
        key: merged(defaults.get(key), value) for key, value in (given or {}).items()
    }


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
