"""Finding, reading, validating and writing config files. None of it needs a game."""

import copy
import json
import os
import pkgutil
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import ValidationError

from ludotheque.support.errors import InputError, shorten, unknown
from ludotheque.support.files import PathName, shipped_configs, shipped_folder
from ludotheque.support.options import one_of
from ludotheque.support.yaml_files import parse_yaml, read_yaml
from ludotheque_training.run.settings import Config, Section

FILE_NAME = "config.yaml"  # in a run folder
FORMAT = 2
_CONFIG_CLASSES = {
    "ppo": "ludotheque_training.ppo.settings:PPOConfig",
    "alphazero": "ludotheque_training.alphazero.settings:AlphaZeroConfig",
}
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
_SPACES = {"\u00a0": r"\u00a0", "\u202f": r"\u202f"}  # unless escaped, they are read as plain ones


@contextmanager
def blaming(where: object) -> Iterator[None]:
    """Put `where` before the message of an InputError that the block raises."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from error.__cause__


def find_config(name: PathName) -> Path:
    """Find the config that `name` stands for: a file, a run folder or a shipped config."""
    path = Path(name).expanduser()
    if os.path.isfile(path / FILE_NAME):
        return path / FILE_NAME
    if os.path.exists(path) and not path.is_dir():
        return path
    shipped = shipped_configs()
    if str(name) not in shipped:
        raise InputError(f"there is no file {name}, and {unknown('shipped config', name, shipped)}")
    return shipped[str(name)]


def read_config(path: PathName, overrides: Mapping[str, Any] | None = None) -> Config:
    """The config at `path` as it is written, without the defaults of any recipe.

    `overrides` are as for `load_config`. No module that the file names is imported.
    """
    source = find_config(path)
    content = read_content(source, overrides)
    with blaming(source):
        return validated(content)


def read_content(source: Path, overrides: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The keys of the file `source` and of those that it extends, changed by the `overrides`."""
    content = _inherited(source, [])
    for key, value in (overrides or {}).items():
        is_typed = isinstance(value, str)
        _override(content, key, parse_yaml(value, f"the value of {key}") if is_typed else value)
    if (version := str(content.get("format", FORMAT))) not in ("1", str(FORMAT)):
        raise InputError(
            f"{source}: it has config format {shorten(version)}; this version reads 1 to {FORMAT}"
        )
    return content | {"format": int(version)}


def _inherited(source: Path, heirs: list[Path]) -> dict[str, Any]:
    """The keys of `source`, laid over those of the config that it `extends`."""
    content = read_yaml(source)
    if (name := content.pop("extends", None)) is None:
        return content
    heirs = [*heirs, source.resolve()]
    # A file may have the name of the shipped config that it extends.
    beside = [source.parent / str(name), source.parent / f"{name}.yaml"]
    files = [it for it in beside if os.path.isfile(it) or os.path.isfile(it / FILE_NAME)]
    with blaming(f"{source}: extends"):
        base = find_config(next((it for it in files if it.resolve() != heirs[-1]), str(name)))
        if base.resolve() in heirs:
            raise InputError(f"{base} ends up extending itself")
    inherited: dict[str, Any] = merged(_inherited(base, heirs), content)
    return inherited


def read_recipe(kind: type[Config], name: str) -> dict[str, Any]:
    """The keys that the recipe of this `name` sets, for the learner of this `kind` of config."""
    folder = shipped_folder("configs") / kind.recipe_folder
    name = one_of("recipe", name, sorted(path.stem for path in folder.glob("*.yaml")))
    return _inherited(folder / f"{name}.yaml", []) | {"recipe": name}


def merged(defaults: Any, given: Any) -> Any:
    """Lay `given` over `defaults`, key by key. An empty heading keeps its defaults."""
    if not (isinstance(defaults, dict) and isinstance(given, dict | None)):
        return given
    return defaults | {
        key: merged(defaults.get(key), value) for key, value in (given or {}).items()
    }


def _override(content: Any, key: str, value: Any) -> None:
    *parents, last = key.split(".")
    for part in parents:
        place = _place_in(content, part, key)
        inner = content[place] if isinstance(content, list) else content.get(place)
        if isinstance(content, list) and isinstance(inner, str):
            inner = {"agent": inner}
        # It is copied, since a YAML alias may share it with another key.
        content[place] = {} if inner is None else copy.copy(inner)
        content = content[place]
    content[_place_in(content, last, key)] = value


def _place_in(content: Any, part: str, key: str) -> Any:
    if isinstance(content, dict):
        return part
    if isinstance(content, list) and part in map(str, range(len(content))):
        return int(part)
    raise InputError(f"cannot set {key}: there is no {part!r} in {shorten(content, 60)}")


def _config_class(algorithm: str) -> type[Config]:
    kind: type[Config] = pkgutil.resolve_name(_CONFIG_CLASSES[algorithm])
    return kind


def validated(content: Mapping[str, Any]) -> Config:
    """The config that has the keys of `content`, each of the right type and within its limits."""
    algorithm = one_of("algorithm", content.get("algorithm", "ppo"), _CONFIG_CLASSES)
    try:
        return _config_class(algorithm).model_validate({**content, "algorithm": algorithm})
    except ValidationError as error:
        raise InputError("\n".join(_explain(each, algorithm) for each in error.errors())) from None


def _explain(error: Mapping[str, Any], algorithm: str) -> str:
    """Reword one of pydantic's errors in a config for this `algorithm`."""
    location, given = error["loc"], error["input"]
    key = ".".join(map(str, location))
    if error["type"] == "extra_forbidden":
        return _explain_unknown_key(location, algorithm)
    if error["type"] == "missing":
        return f"the key {key} is missing"
    message = error["ctx"]["error"] if error["type"] == "value_error" else error["msg"]
    if error["type"] == "model_type":
        message = "it must hold `key: value` lines"
    if isinstance(given, str) and re.fullmatch(r"[-+]?\d+(,\d+)+(e-?\d+)?", given):
        message = "a comma in a number is ambiguous; write 0.001 or 1_000"
    return f"{key}: {message} (it is {shorten(given, 60)})"


def _explain_unknown_key(location: Sequence[int | str], algorithm: str) -> str:
    key, name = ".".join(map(str, location)), str(location[-1])
    if any(key in dotted_keys(_config_class(other)) for other in _CONFIG_CLASSES):
        return f"{key}: it has no effect with algorithm: {algorithm}; remove it"
    kind = _config_class(algorithm)
    meant = [
        repr(known)
        for known in dotted_keys(kind)
        if "[]" not in known
        and (known.rpartition(".")[2] == name or known in _ZOO_NAMES.get(name, ()))
    ]
    if meant:
        return f"unknown key {shorten(key)} (did you mean {' or '.join(meant)}?)"
    if name in _ZOO_ONLY:
        return f"unknown key {shorten(key)}: that key of RL Zoo has no counterpart here; remove it"
    section: Any = kind
    for part in location[:-1]:
        section = _section_in(section, part) if isinstance(part, str) else section
    within = "".join(f"{part}." for part in location[:-1])
    return str(unknown("key", key, [within + name for name in section.model_fields]))


def _section_in(section: type[Section], name: str) -> type[Section] | None:
    """The section that the key `name` holds, be it in a list or beside a None."""
    annotation = section.model_fields[name].annotation
    inner = next(iter(get_args(annotation)), annotation)
    return inner if isinstance(inner, type) and issubclass(inner, Section) else None


def dotted_keys(section: type[Section]) -> Iterator[str]:
    """Yield every key of `section`, as in `ppo.gamma`, or `starts[].weight` inside a list."""
    for name, field in section.model_fields.items():
        yield name
        if inner := _section_in(section, name):
            prefix = f"{name}[]" if isinstance(field.default, list) else name
            yield from (f"{prefix}.{key}" for key in dotted_keys(inner))


class _Dumper(yaml.SafeDumper):
    """It quotes any text that our reader would take for something else, such as `1e-3`."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        is_misread = re.match(r"[-+.0-9]", text) or set(text) & set(_SPACES)
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if is_misread else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def config_text(config: Config) -> str:
    """The YAML text that reads back as `config`, in the latest format."""
    try:
        plain = json.loads(config.model_dump_json()) | {"format": FORMAT}
    except ValueError as error:
        raise InputError(f"a run's options must be plain data, to be stored ({error})") from None
    text = yaml.dump(
        plain, None, _Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    return text.translate(str.maketrans(_SPACES))
