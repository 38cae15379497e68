"""The kinds of values in a config, and the base of its sections."""

from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Count = Annotated[int, BeforeValidator(_number), Field(ge=1, le=10**12)]
Natural = Annotated[int, BeforeValidator(_number), Field(ge=0, lt=2**63)]
Amount = Annotated[float, BeforeValidator(_number), Field(ge=0, allow_inf_nan=False)]
Fraction = Annotated[Amount, Field(le=1)]
# One value, or several that are spread evenly over the run and joined by straight lines.
Schedule = Annotated[list[Amount], BeforeValidator(as_list), Field(min_length=1)]
Widths = Annotated[
    list[Annotated[Count, Field(le=4096)]], BeforeValidator(as_list), Field(max_length=8)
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
