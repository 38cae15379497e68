"""The config that a run folder keeps: writing it, and comparing another with it."""

import json
import re
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import yaml

from ludotheque.support.errors import InputError, shorten
from ludotheque_training.run.config import game_of
from ludotheque_training.run.config_files import read_config
from ludotheque_training.run.players import layers_of_initial_policy
from ludotheque_training.run.settings import MACHINE_KEYS, Config

_SPACES = {"\u00a0": r"\u00a0", "\u202f": r"\u202f"}  # unless escaped, they are read as plain ones


def with_layers_of(stored: Config, config: Config) -> Config:
    """`config`, for going on with the run of `stored`.

    `init` supplies AlphaZero's layers, and what it names may have changed since, as `master` does.
    """
    if not config.init:
        return config
    keys = ("trunk", "value_head", "policy_head", "local")
    return _with_layers(config, {key: getattr(stored.alphazero, key) for key in keys})


def with_layers_of_master(config: Config) -> Config:
    """`config`, for a new run. It may spell out the layers of an earlier release's `master`."""
    if str(config.init).partition("@")[0] != "master":
        return config
    layers = layers_of_initial_policy(config, game_of(config)).get("alphazero", {})
    for key, widths in layers.items():
        if (given := getattr(config.alphazero, key)) != widths:
            warnings.warn(
                f"init: the run takes master's alphazero.{key}, {widths}, and not {given}",
                stacklevel=3,
            )
    return _with_layers(config, layers)


def _with_layers(config: Config, layers: dict[str, Any]) -> Config:
    return config.model_copy(update={"alphazero": config.alphazero.model_copy(update=layers)})


def check_same(config: Config, folder: Path, may_differ: Collection[str], advice: str) -> None:
    """Refuse a run in `folder` that had another `config`, and give `advice`.

    Keys about the machine and those in `may_differ` do not count. A key that the run lacks has its
    default. Nothing that the run's own config names is imported.
    """
    stored = read_config(folder)
    if stored.game == config.game:
        stored.options = game_of(stored).options
    theirs, ours = (
        each.model_dump(mode="json") for each in (stored, with_layers_of(stored, config))
    )
    for key in (*MACHINE_KEYS, *may_differ):
        theirs[key] = ours[key] = None
    for key, old, new in _differences(theirs, ours):
        raise InputError(
            f"{folder} was trained with {key}: {shorten(old)}, not {shorten(new)}; {advice}"
        )


def _differences(old: Any, new: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in new | old:
            yield from _differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield key, old, new


class _Dumper(yaml.SafeDumper):
    """It quotes any text that our reader would take for something else, such as `1e-3`."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        is_misread = re.match(r"[-+.0-9]", text) or set(text) & set(_SPACES)
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if is_misread else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def config_text(config: Config) -> str:
    """The YAML text that reads back as `config`."""
    plain = json.loads(config.model_dump_json())
    text = yaml.dump(
        plain, None, _Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    return text.translate(str.maketrans(_SPACES))
