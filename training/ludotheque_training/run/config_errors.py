"""Messages for the mistakes in a config."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, get_args

from ludotheque.support.errors import InputError, shorten, unknown
from ludotheque_training.run.sections import Section
from ludotheque_training.run.settings import Config, keys_of_other_algorithms

# Names from RL Zoo and Stable-Baselines3, and the keys that mean the same here.
_ZOO_NAMES = {
    "n_timesteps": ["total_steps"],
    "n_envs": ["num_envs", "alphazero.games"],
    "n_steps": ["alphazero.horizon"],
    "gamma": ["alphazero.discount"],
    "gae_lambda": ["alphazero.td_lambda"],
    "buffer_size": ["alphazero.buffer"],
    "policy_kwargs": ["network"],
    "net_arch": ["network.policy", "network.value", "alphazero.trunk"],
    "activation_fn": ["network.activation"],
}
_ZOO_ONLY = (
    *("normalize", "normalize_advantage", "clip_range_vf", "target_kl", "use_sde"),
    *("sde_sample_freq", "env_wrapper", "vec_env_wrapper", "frame_stack", "callback"),
)


@contextmanager
def blaming(where: str) -> Iterator[None]:
    """Put `where` before the message of an InputError that the block raises."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def explain(error: Mapping[str, Any], algorithm: str) -> str:
    """Reword one of pydantic's errors in a config for this `algorithm`."""
    location, given = error["loc"], error["input"]
    key = ".".join(map(str, location))
    if error["type"] == "extra_forbidden":
        return _explain_unknown_key(location, algorithm)
    if error["type"] == "missing":
        return f"the key {key} is missing"
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "model_type":
        message = "it must hold `key: value` lines"
    if isinstance(given, str) and re.fullmatch(r"[-+]?\d+(,\d+)+(e-?\d+)?", given):
        message = "a comma in a number is ambiguous; write 0.001 or 1_000"
    return f"{key}: {message} (it is {shorten(given, 60)})" if key else message


def _explain_unknown_key(location: Sequence[int | str], algorithm: str) -> str:
    key, name = ".".join(map(str, location)), str(location[-1])
    others = tuple(f"{other}." for other in keys_of_other_algorithms(algorithm))
    meant = [
        repr(known)
        for known in _dotted_keys(Config)
        if known.rpartition(".")[2] == name or known in _ZOO_NAMES.get(name, ())
        if not f"{known}.".startswith(others)
    ]
    if meant:
        return f"unknown key {shorten(key)} (did you mean {' or '.join(meant)}?)"
    if name in _ZOO_ONLY:
        return f"unknown key {shorten(key)}: that key of RL Zoo has no counterpart here; remove it"
    within = "".join(f"{part}." for part in location[:-1])
    return str(unknown("key", key, [within + name for name in _keys_at(location[:-1])]))


def _dotted_keys(section: type[Section]) -> Iterator[str]:
    """Yield every key that does not lie inside a list."""
    for name, field in section.model_fields.items():
        yield name
        if isinstance(field.default, Section):
            yield from (f"{name}.{key}" for key in _dotted_keys(type(field.default)))


def _keys_at(location: Sequence[int | str]) -> list[str]:
    section: Any = Config
    for part in location:
        if isinstance(part, str):
            section = section.model_fields[part].annotation
            section = next(iter(get_args(section)), section)  # inside a list, or beside a None
    return list(section.model_fields)
