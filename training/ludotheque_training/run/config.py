"""Reading, checking and writing training configs."""

import copy
import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from ludotheque.agents.perfect import PerfectAgent, solver_for
from ludotheque.core.game import Game
from ludotheque.games import game_class, importable_name, make_game
from ludotheque.support.errors import InputError, import_extra, shorten, unknown
from ludotheque.support.options import whole_number
from ludotheque.support.shipped import shipped_configs
from ludotheque.support.yaml_files import parse_yaml, read_yaml
from ludotheque_training.alphazero.recipes import defaults_for
from ludotheque_training.run.players import agent_of
from ludotheque_training.run.settings import FORMAT, MACHINE_KEYS, SELF, Config, merged

FILE_NAME = "config.yaml"  # in a run folder
_SPACES = {"\u00a0": r"\u00a0", "\u202f": r"\u202f"}  # unless escaped, they are read as plain ones


def find_config(name: str | os.PathLike[str]) -> Path:
    """A file, the config of a run folder, or a shipped config by its name."""
    path = Path(name).expanduser()
    if os.path.isfile(path / FILE_NAME):
        return path / FILE_NAME
    if os.path.exists(path) and not path.is_dir():
        return path
    shipped = shipped_configs()
    if str(name) not in shipped:
        raise InputError(f"there is no file {name}, and {unknown('shipped config', name, shipped)}")
    return shipped[str(name)]


def load_config(
    path: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None, *, trust: bool = False
) -> Config:
    """The checked config at `path`: a YAML file, a run folder or a shipped config's name.

    `overrides` have dotted keys, and a text value is read as YAML. The modules that the config
    names are imported. `trust` also lets the policy files and `.zip` models that it names run code.
    """
    source = find_config(path)
    config = read_config(source, overrides)
    with blaming(str(source)):
        game = _game_beside(config, source.parent)
    if config.algorithm == "alphazero":
        config = read_config(source, overrides, defaults_for(game, config))
    config._trusts_files = trust
    with blaming(str(source)):
        return _resolved(config, game)


def read_config(
    path: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    defaults: dict[str, Any] | None = None,
) -> Config:
    """As `load_config`, with more `defaults`. It opens and imports nothing that the file names."""
    source = find_config(path)
    content = read_yaml(source)
    for key, value in (overrides or {}).items():
        _override(content, key, _typed(key, value) if isinstance(value, str) else value)
    with blaming(str(source)):
        if str(version := content.pop("format", FORMAT)) != str(FORMAT):
            raise InputError(
                f"it has config format {shorten(version)}; this version reads {FORMAT}"
            )
        try:
            return Config.model_validate(merged(defaults or {}, content))
        except ValidationError as error:
            raise InputError("\n".join(map(_explain, error.errors()))) from None


def _typed(key: str, text: str) -> Any:
    return parse_yaml(text, f"the value of {key}")


def _override(content: Any, key: str, value: Any) -> None:
    *parents, last = key.split(".")
    for part in parents:
        place = _place_in(content, part, key)
        inner = content[place] if isinstance(content, list) else content.get(place)
        if isinstance(content, list) and isinstance(inner, str):
            inner = {"agent": inner}
        # A copy, since YAML aliases may share it with another key.
        content[place] = {} if inner is None else copy.copy(inner)
        content = content[place]
    content[_place_in(content, last, key)] = value


def _place_in(content: Any, part: str, key: str) -> Any:
    if isinstance(content, dict):
        return part
    if isinstance(content, list) and part in map(str, range(len(content))):
        return int(part)
    raise InputError(f"cannot set {key}: there is no {part!r} in {shorten(content, 60)}")


def _keys_at(location: Sequence[int | str]) -> list[str]:
    section: Any = Config
    for part in location:
        section = (
            get_args(section)[0] if isinstance(part, int) else section.model_fields[part].annotation
        )
    assert issubclass(section, BaseModel)
    return list(section.model_fields)


def _explain(error: Mapping[str, Any]) -> str:
    location, given = error["loc"], error["input"]
    key = ".".join(map(str, location))
    if error["type"] == "extra_forbidden":
        within = "".join(f"{part}." for part in location[:-1])
        return str(unknown("key", key, [within + name for name in _keys_at(location[:-1])]))
    if error["type"] == "missing":
        return f"the key {key} is missing"
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "model_type":
        message = "it must hold `key: value` lines"
    if isinstance(given, str) and re.fullmatch(r"[-+]?\d+(,\d+)+(e-?\d+)?", given):
        message = "a comma in a number is ambiguous; write 0.001 or 1_000"
    return f"{key}: {message} (it is {shorten(given, 60)})" if key else message


@contextmanager
def blaming(where: str) -> Iterator[None]:
    """An InputError from the block begins with `where`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def game_of(config: Config, changes: Mapping[str, Any] | None = None) -> Game[Any]:
    """The game of `config`, with these `changes` to its options."""
    return make_game(config.game, **{**config.options, **(changes or {})})


def _game_beside(config: Config, folder: Path) -> Game[Any]:
    game_class(config.game)  # a wrong name is not the options' fault
    with blaming("options"):
        return game_of(config, _files_beside(config.options, folder))


def _resolved(config: Config, game: Game[Any]) -> Config:
    """Check the starts and the agents, and spell out every option so that it stands alone."""
    config.game, config.options = importable_name(game_class(config.game)), game.options
    for index, start in enumerate(config.starts):
        with blaming(f"starts.{index}"):
            if not game_of(config, start.options).has_rules_of(game):
                allowed = ", ".join(["position", *game.start_options])
                raise InputError(f"only options that choose the start may differ: {allowed}")
    for index, opponent in enumerate(config.opponents if config.uses("opponents") else []):
        with blaming(f"opponents.{index}"):
            if opponent.learner_seat is not None:
                whole_number("learner_seat", opponent.learner_seat, 0, game.players - 1)
            if opponent.agent != SELF:
                _check_agent(config, opponent.agent, game)
    for index, trial in enumerate(config.evaluation.against):
        with blaming(f"evaluation.against.{index}"):
            variant = game_of(config, trial.options)
            if not _same_shape(variant, game):
                raise InputError("these options change the shape of observations or actions")
            _check_agent(config, trial.agent, variant)
    if config.uses("imitation"):
        with blaming("imitation"):
            _check_agent(config, config.imitation.agent, game)
    _check_extras(config, game)
    return config


def _check_agent(config: Config, spec: str, game: Game[Any]) -> None:
    if isinstance(agent := agent_of(config, spec, game), PerfectAgent):
        agent.check_start()


def _check_extras(config: Config, game: Game[Any]) -> None:
    if config.evaluation.exact and (game.solo or not getattr(game.solver(), "is_small", False)):
        raise InputError(f"evaluation.exact: {game.name} has no exact best response")
    if config.evaluation.exam.positions:
        solver_for(game, "evaluation.exam")
    if config.network.module:
        with blaming("network.module"):
            modules = import_extra("ludotheque_training.run.modules", "train")
            if not list(modules.build_module(config, game).parameters()):
                raise InputError(f"{config.network.module} has no parameters to train")
    if config.network.local and not game.windows():
        raise InputError(f"network.local: {game.name} has no windows around its actions")
    if config.network.symmetric:
        if config.network.local:
            raise InputError("network.symmetric: it cannot be combined with network.local")
        count = len(game.symmetries())
        if count < 2:
            raise InputError(f"network.symmetric: {game!r} has no symmetry")
        if any(width % count for width in config.network.policy + config.network.value):
            raise InputError(f"network.symmetric: every width must be a multiple of {count}")
    for key, entries in (("opponents", config.opponents), ("starts", config.starts)):
        if not any(any(entry.weight) for entry in entries):
            raise InputError(f"{key}: every weight is zero")


def _same_shape(game: Game[Any], other: Game[Any]) -> bool:
    return (game.observation_size, game.num_actions) == (other.observation_size, other.num_actions)


def _files_beside(options: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A YAML file that an option names is looked for beside the config first."""
    found = dict(options)
    for name, value in options.items():
        if str(value).endswith((".yaml", ".yml")) and os.path.isfile(folder / str(value)):
            found[name] = folder / value
    return found


def check_same(config: Config, folder: Path, may_differ: Collection[str], advice: str) -> None:
    """Refuse a run in `folder` that had another `config`, and give `advice`.

    Keys about the machine and those in `may_differ` do not count. A key that the run lacks has its
    default. Nothing that the run's own config names is imported.
    """
    stored = read_config(folder)
    if stored.game == config.game:
        stored.options = game_of(stored).options
    theirs, ours = (each.model_dump(mode="json") for each in (stored, config))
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
    """Quotes any text that our reader would take for something else, such as `1e-3`."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        is_misread = re.match(r"[-+.0-9]", text) or set(text) & set(_SPACES)
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if is_misread else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def config_text(config: Config) -> str:
    """YAML that reads back as `config`."""
    plain = json.loads(config.model_dump_json())
    text = yaml.dump(
        plain, None, _Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    return text.translate(str.maketrans(_SPACES))
