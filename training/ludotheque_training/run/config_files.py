"""Finding and reading config files, which needs no game."""

import copy
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ludotheque.support.errors import InputError, shorten, unknown
from ludotheque.support.files import shipped_configs
from ludotheque.support.options import plain_name
from ludotheque.support.yaml_files import parse_yaml, read_yaml
from ludotheque_training.run.config_errors import blaming, explain
from ludotheque_training.run.settings import FORMAT, Config

FILE_NAME = "config.yaml"  # in a run folder


def find_config(name: str | os.PathLike[str]) -> Path:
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


def read_config(path: str | os.PathLike[str]) -> Config:
    """The config at `path` as it is written, without the defaults of any recipe.

    It opens and imports nothing that the file names.
    """
    source = find_config(path)
    return as_written(source, read_content(source, None))


def as_written(source: Path, content: dict[str, Any]) -> Config:
    """The config that has the `content` of the file `source`, which any error names."""
    with blaming(str(source)):
        return validated(content)


def read_content(source: Path, overrides: Mapping[str, Any] | None) -> dict[str, Any]:
    """The keys of the file `source`, with the `overrides` of `load_config`."""
    content = read_yaml(source)
    for key, value in (overrides or {}).items():
        is_typed = isinstance(value, str)
        _override(content, key, parse_yaml(value, f"the value of {key}") if is_typed else value)
    if str(version := content.pop("format", FORMAT)) != str(FORMAT):
        raise InputError(
            f"{source}: it has config format {shorten(version)}; this version reads {FORMAT}"
        )
    return content


def validated(content: dict[str, Any]) -> Config:
    """The config that has the keys of `content`, each of the right type and within its limits."""
    try:
        return Config.model_validate(content)
    except ValidationError as error:
        algorithm = "alphazero" if plain_name(content.get("algorithm")) == "alphazero" else "ppo"
        raise InputError("\n".join(explain(each, algorithm) for each in error.errors())) from None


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
