"""Completing a training config for its game, and checking the whole."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ludotheque.agents.base import Agent
from ludotheque.agents.perfect import PerfectAgent, solver_for
from ludotheque.core.game import Game
from ludotheque.games import game_class, importable_name
from ludotheque.support.errors import InputError, import_extra
from ludotheque.support.options import whole_number
from ludotheque_training.run.config_errors import blaming
from ludotheque_training.run.config_files import as_written, find_config, read_content, validated
from ludotheque_training.run.players import agent_of, layers_of_initial_policy
from ludotheque_training.run.recipes import default_recipe, read_recipe
from ludotheque_training.run.sections import merged
from ludotheque_training.run.settings import (
    SELF,
    Config,
    Start,
    keys_of_other_teachers,
    unused_keys,
)

_MAX_ROLLOUT_STEPS = 4_194_304
_MAX_ROLLOUT_BYTES = 8 << 30


def load_config(
    path: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None, *, trust: bool = False
) -> Config:
    """Read and check a config from a YAML file, a run folder or a shipped config's name.

    `overrides` changes keys, as in `{"ppo.gamma": 0.97}`, and a value that is text is read as YAML.
    The modules that the config names are imported. `trust` also allows it to name policy files and
    `.zip` models that run code when they are loaded.
    """
    source = find_config(path)
    return config_of_file(source, read_content(source, overrides), trust)


def config_of_file(source: Path, content: dict[str, Any], trust: bool) -> Config:
    """The rest of `load_config`, for the `content` of a file that has been read."""
    given = as_written(source, content)
    given._trusts_files = trust
    with blaming(str(source)):
        config = _completed(content, given, _game_beside(given, source.parent), str(source))
    for start in config.starts:
        if start.file:  # a resumed run must find it from any folder
            beside = source.parent / start.file
            start.file = os.path.abspath(
                beside if beside.exists() else os.path.expanduser(start.file)
            )
    return config


def config_from(
    content: Mapping[str, Any], game: Game[Any], agents: Mapping[str, Agent] | None = None
) -> Config:
    """The checked config that has the keys of `content`, for a `game` that has been made.

    The config may name the `agents` by their keys. Neither they nor the game's class need be
    importable, so the config is for a learner, and not for a run folder.
    """
    keys = {**content, "game": game.name, "options": game.options}
    given = validated(keys)
    given._game_class, given._agents = type(game), dict(agents or {})
    return _completed(keys, given, game, "the config")


def _completed(content: dict[str, Any], given: Config, game: Game[Any], source: str) -> Config:
    """Add the defaults that depend on the `game` to the `given` config, and check the whole."""
    config = validated(merged(_defaults(given, game), content))
    for name in Config.__private_attributes__:
        setattr(config, name, getattr(given, name))
    _report_unused_keys(given, config, source)
    return _resolved(config, game)


def _defaults(given: Config, game: Game[Any]) -> dict[str, Any]:
    """The keys that the recipe and the policy of `init` supply, where the user gives none."""
    layers = layers_of_initial_policy(given, game)
    if not given.uses("recipe"):
        return layers
    has_module = bool(given.network.module or layers.get("network", {}).get("module"))
    needs_gumbel = has_module or given.has_fixed_opponents
    recipe = read_recipe(given.recipe or default_recipe(game.type, needs_gumbel))
    if given.max_minutes is not None:
        recipe.pop("total_steps", None)
    defaults: dict[str, Any] = merged(recipe, layers)
    return defaults


def _report_unused_keys(given: Config, config: Config, source: str) -> None:
    """Refuse the keys that the user has `given` and that have no effect on `config`.

    Those of the other teacher only get a warning, since released run folders spell them all out.
    """
    written = given.model_fields_set | {
        f"{section}.{key}"
        for section in ("network", "alphazero")
        for key in getattr(given, section).model_fields_set
    }
    unused = {key: reason for key, reason in unused_keys(config).items() if key in written}
    if refused := [key for key in unused if key not in keys_of_other_teachers(config)]:
        raise InputError(
            "\n".join(f"{key}: it has no effect {unused[key]}; remove it" for key in refused)
        )
    if unused:
        keys, verb = ", ".join(unused), "has" if len(unused) == 1 else "have"
        reason = next(iter(unused.values()))
        warnings.warn(f"{source}: {keys} {verb} no effect {reason}", stacklevel=5)


def game_of(config: Config, changes: Mapping[str, Any] | None = None) -> Game[Any]:
    """The game of `config`, with these `changes` to its options."""
    kind = config._game_class or game_class(config.game)
    return kind(**{**config.options, **(changes or {})})


def _game_beside(config: Config, folder: Path) -> Game[Any]:
    game_class(config.game)  # a wrong name is not the options' fault
    with blaming("options"):
        return game_of(config, _files_beside(config.options, folder))


def _resolved(config: Config, game: Game[Any]) -> Config:
    """Check the starts and the agents, and spell out every option so that it stands alone."""
    config.options = game.options
    if not config._game_class:
        config.game = importable_name(game_class(config.game))
    for index, start in enumerate(config.starts):
        with blaming(f"starts.{index}"):
            _check_start(config, start, game)
    if config.algorithm == "alphazero" and config.has_fixed_opponents:
        if any(opponent.agent == SELF for opponent in config.opponents):
            raise InputError("opponents: alphazero plays either itself or other agents, not both")
        if config.alphazero.teacher != "gumbel":
            raise InputError("opponents: against other agents, alphazero.teacher must be gumbel")
    for index, opponent in enumerate(config.opponents):
        with blaming(f"opponents.{index}"):
            if opponent.learner_seat is not None:
                whole_number("learner_seat", opponent.learner_seat, 0, game.players - 1)
            if opponent.agent != SELF:
                _check_agent(config, opponent.agent, game)
    for index, matchup in enumerate(config.evaluation.against):
        with blaming(f"evaluation.against.{index}"):
            variant = game_of(config, matchup.options)
            if not _same_shape(variant, game):
                raise InputError("these options change the shape of observations or actions")
            _check_agent(config, matchup.agent, variant)
    if config.uses("imitation"):
        with blaming("imitation"):
            _check_agent(config, config.imitation.agent, game)
    _check_length(config, game)
    _check_extras(config, game)
    return config


def _check_start(config: Config, start: Start, game: Game[Any]) -> None:
    variant = game_of(config, start.options)
    mixed = {name: variant.options[name] for name in game.mixable_options}
    if not variant.has_rules_of(game_of(config, mixed)):
        allowed = ", ".join(["position", *game.start_options, *game.mixable_options])
        raise InputError(f"only these options may differ between starts: {allowed}")
    if sum(map(bool, (start.options, start.file, start.attack))) > 1:
        raise InputError("give only one of options, file and attack, since each chooses the start")
    if start.attack and (game.solo or game.type.has_chance_or_secrets):
        raise InputError(
            "attack needs a game for two or more, without chance or secrets; "
            "record games with `ludotheque exploit`, and give them as a file"
        )


def _check_agent(config: Config, spec: str, game: Game[Any]) -> None:
    if isinstance(agent := agent_of(config, spec, game), PerfectAgent):
        agent.check_start()


def _check_length(config: Config, game: Game[Any]) -> None:
    if config.total_steps is None and config.max_minutes is None:
        raise InputError("the run would never end: give total_steps or max_minutes")
    if config.algorithm == "alphazero":  # it packs its observations, and has a byte for an action
        keys, fewest = "alphazero.games × alphazero.horizon", 1
        step_bytes = game.observation_size // 8 + game.num_actions
    else:
        keys, fewest = "num_envs × ppo.n_steps", 2
        step_bytes = game.observation_size + 4 * game.num_actions
    if not fewest <= config.rollout_size <= _MAX_ROLLOUT_STEPS:
        raise InputError(
            f"{keys} is {config.rollout_size:,}; it must be from {fewest} to {_MAX_ROLLOUT_STEPS:,}"
        )
    if (size := config.rollout_size * step_bytes) > _MAX_ROLLOUT_BYTES:
        raise InputError(
            f"a rollout of {keys} would take {size >> 20:,} MB, "
            f"and the limit is {_MAX_ROLLOUT_BYTES >> 20:,}"
        )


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
    for section in ("network", "alphazero"):
        if getattr(config, section).local and not game.windows():
            raise InputError(f"{section}.local: {game.name} has no windows around its actions")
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
    """Look for a YAML file that an option names in the config's own `folder` first."""
    found = dict(options)
    for name, value in options.items():
        if str(value).endswith((".yaml", ".yml")) and os.path.isfile(folder / str(value)):
            found[name] = folder / value
    return found
