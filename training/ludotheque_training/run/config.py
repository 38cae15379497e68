"""Completing a config for its game, checking the whole, and making the agents that it names.

A key that the user did not write comes from the policy of `init`, or else from the recipe, or else
from what the game offers, or else from its field in the settings.
"""

import math
import os
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ludotheque.agents import make_agent, stored_policy_path
from ludotheque.agents.base import Agent
from ludotheque.agents.perfect import PerfectAgent, solver_for
from ludotheque.agents.policy import PolicyAgent, samples_by_default, searcher
from ludotheque.core.game import Game
from ludotheque.games import game_class, importable_name, make_game
from ludotheque.networks.base import TrainedPolicy
from ludotheque.networks.files import FILE_NAME, read_policy_file
from ludotheque.networks.policy import Policy, is_foreign, load_policy
from ludotheque.support.errors import InputError, import_extra
from ludotheque.support.files import PathName, write_atomically
from ludotheque.support.options import whole_number
from ludotheque_training.run.config_files import (
    blaming,
    find_config,
    merged,
    read_content,
    read_recipe,
    validated,
)
from ludotheque_training.run.settings import (
    LENGTH_KEYS,
    MACHINE_KEYS,
    Config,
    Matchup,
    Section,
    Start,
)

_RECIPE_MINUTES = 3  # roughly what a recipe's own `total_steps` take
_FEWEST = {"times": 2, "games": 20, "final_games": 100}  # in the evaluation of a short run


def load_config(
    path: PathName, overrides: Mapping[str, Any] | None = None, *, trust: bool = False
) -> Config:
    """Read and check a config from a YAML file, a run folder or a shipped config's name.

    `overrides` changes keys, as in `{"ppo.gamma": 0.97}`, and a value that is text is read as YAML.
    Its `game` may be anything that `ludotheque.game` takes.

    The modules that the config names are imported. `trust` also allows it to name policy files and
    `.zip` models that run code when they are loaded.
    """
    source = find_config(path)
    content = read_content(source, overrides)
    with blaming(source):
        given = _validated_with_game(content)
    return completed(given, source, trust)


def config_from(
    content: Mapping[str, Any], game: Game[Any], agents: Mapping[str, Agent] | None = None
) -> Config:
    """The checked config that has the keys of `content`, for a `game` that has been made.

    The config may name the `agents` by their keys. Neither they nor the game need be importable.
    """
    given = _validated_with_game({**content, "game": game})
    given._agents = dict(agents or {})
    return _with_defaults(given, "the config")


def _validated_with_game(content: dict[str, Any]) -> Config:
    """As `validated`, but the `game` of `content` may be an object, and not only a text."""
    if isinstance(content.get("game"), str | int | float | list | dict | None):
        return validated(content)
    game = make_game(content["game"], **content.get("options") or {})
    given = validated(content | {"game": game.name, "options": game.options})
    given._game = game
    return given


def completed(given: Config, source: Path, trust: bool) -> Config:
    """The rest of `load_config`, for a config that has been read from the file `source`."""
    given._trusts_files = trust
    for name, value in given.options.items():  # a file that an option names may lie beside it
        if str(value).endswith((".yaml", ".yml")) and os.path.isfile(source.parent / str(value)):
            given.options[name] = source.parent / value
    for start in given.starts:
        if start.file:  # a resumed run must find it from any folder
            beside = source.parent / start.file
            start.file = os.path.abspath(
                beside if beside.exists() else os.path.expanduser(start.file)
            )
    with blaming(source):
        return _with_defaults(given, str(source))


def game_of(config: Config, changes: Mapping[str, Any] | None = None) -> Game[Any]:
    """The game of `config`, with these `changes` to its options."""
    return make_game(config._game or config.game, **{**config.options, **(changes or {})})


def _with_defaults(given: Config, source: str) -> Config:
    """Fill in the keys that are not `given`, and check the whole."""
    kind = game_class(given._game or given.game)  # a wrong name is not the options' fault
    with blaming("options"):
        game = game_of(given)
    given.game, given.options = importable_name(kind), game.options  # so that it stands alone
    layers = initial_layers(given, game)
    config = given.filled_from(_defaults(given, layers))  # they bear on the choice of a recipe
    recipe = read_recipe(type(config), given.recipe or config.default_recipe(game))
    offered = config.defaults_for(game) | {"evaluation": _usual_evaluation(game, recipe)}
    keys = merged(merged(offered, recipe), layers)
    _shorten_evaluation(keys, given)
    config = given.filled_from(_defaults(given, keys), forced=["recipe"])
    _report_unused_keys(config, source)
    _check(config, game)
    return config


def _defaults(config: Config, keys: Mapping[str, Any]) -> Config:
    """A config of the same learner and game that has only these `keys`."""
    return validated({**keys, "algorithm": config.algorithm, "game": config.game})


def _usual_evaluation(game: Game[Any], recipe: Mapping[str, Any]) -> dict[str, Any]:
    """The evaluation that both learners default to. Its easiest match shows the first progress."""
    steps = game.curriculum()
    against: list[dict[str, Any]]
    if game.solo:
        against = [{"options": options} for options in [{}, *steps]]
    else:
        against = [{"agent": "random", "options": steps[0] if steps else {}}]
        against += [{"agent": "heuristic"}] if game.has_heuristic else []
    # A recipe whose policies are rated with a search makes them to be played with one.
    search = recipe.get("evaluation", {}).get("rating", {}).get("search")
    is_mixed = samples_by_default(game)
    return {
        "against": [matchup | {"search": search} for matchup in against],
        "sample": is_mixed,
        "exploitability": "auto" if is_mixed else False,
    }


def _shorten_evaluation(keys: dict[str, Any], given: Config) -> None:
    """Keep evaluation a small share of a run that is shorter than its recipe's."""
    if "total_steps" not in keys or not given.model_fields_set & set(LENGTH_KEYS):
        return
    shares = [1.0]
    shares += [given.total_steps / keys["total_steps"]] if given.total_steps else []
    shares += [given.max_minutes / _RECIPE_MINUTES] if given.max_minutes else []
    usual = _defaults(given, keys).evaluation
    for key, fewest in _FEWEST.items():
        keys["evaluation"][key] = max(round(getattr(usual, key) * math.sqrt(min(shares))), fewest)


def initial_layers(config: Config, game: Game[Any]) -> dict[str, Any]:
    """The config keys that describe the network of `init`."""
    if not config.init:
        return {}
    try:
        policy = initial_policy(config, game)
    except InputError:  # a new run reports this as it starts, and a resumed run needs no `init`
        return {}
    if isinstance(policy, Policy):
        return {} if config.network.module else config.layers_of(policy)
    module, written = getattr(policy, "module", None), config.network.model_fields_set
    if module and (not written or (written == {"module"} and module == config.network.module)):
        return {"network": {"module": module, "arguments": vars(policy)["arguments"]}}
    return {}


def config_for_run(config: Config, stored: Config | None) -> Config:
    """The config with which to begin a run, or to go on with the run whose config is `stored`.

    A resumed run keeps the values that the user did not write, since recipes change between
    releases. So do the layers of `master`, which therefore win over those that a config spells out.
    """
    is_master = str(config.init).partition("@")[0] == "master"
    layers = initial_layers(config, game_of(config)) if is_master else {}
    forced = [key for section in layers.values() for key in section]
    if stored is not None:
        if type(stored) is not type(config):
            return config
        changeable = config.model_dump(include={*LENGTH_KEYS, *MACHINE_KEYS})
        return config.filled_from(stored.model_copy(update=changeable), forced)
    for name, section in layers.items():
        for key, widths in section.items():
            if (written := getattr(getattr(config, name), key)) != widths:
                message = f"init: the run takes master's {name}.{key}, {widths}, and not {written}"
                warnings.warn(message, stacklevel=3)
        own = getattr(config, name).model_copy(update=section)
        config = config.model_copy(update={name: own})
    return config


def _report_unused_keys(config: Config, source: str) -> None:
    """Refuse the keys that the user wrote and that have no effect, or warn of them."""
    written = {
        f"{name}.{key}"
        for name, section in config
        if isinstance(section, Section)
        for key in section.model_fields_set
    }
    if refused := {key: why for key, why in config.unused_keys().items() if key in written}:
        lines = [f"{key}: it has no effect {why}; remove it" for key, why in refused.items()]
        raise InputError("\n".join(lines))
    if unused := {key: why for key, why in config.tolerated_keys().items() if key in written}:
        keys, verb = ", ".join(unused), "has" if len(unused) == 1 else "have"
        reason = next(iter(unused.values()))
        warnings.warn(f"{source}: {keys} {verb} no effect {reason}", stacklevel=5)


def _check(config: Config, game: Game[Any]) -> None:
    if config.total_steps is None and config.max_minutes is None:
        raise InputError("the run would never end: give total_steps or max_minutes")
    config.check(game)
    for key, entries in (("opponents", config.opponents), ("starts", config.starts)):
        if not any(any(entry.weight) for entry in entries):
            raise InputError(f"{key}: every weight is zero")
    for index, start in enumerate(config.starts):
        with blaming(f"starts.{index}"):
            _check_start(config, start, game)
    for index, opponent in enumerate(config.opponents):
        if opponent.learner_seat is not None:
            key = f"opponents.{index}: learner_seat"
            whole_number(key, opponent.learner_seat, 0, game.players - 1)
    for key, entry in config.agent_entries().items():
        with blaming(key):
            variant = game_of(config, entry.options) if isinstance(entry, Matchup) else game
            if _shape(variant) != _shape(game):
                raise InputError("these options change the shape of observations or actions")
            if isinstance(agent := agent_of(config, entry.agent, variant), PerfectAgent):
                agent.check_start()
    if config.evaluation.exact and (game.solo or not getattr(game.solver(), "is_small", False)):
        raise InputError(f"evaluation.exact: {game.name} has no exact best response")
    if config.evaluation.attack_minutes and game.solo:
        raise InputError(f"evaluation.attack_minutes: {game.name} has no seat to attack from")
    if config.evaluation.exam.positions:
        solver_for(game, "evaluation.exam")
    if name := config.network.module:
        with blaming("network.module"):
            modules = import_extra("ludotheque.networks.module", "train")
            if not list(modules.make_module(name, config.network.arguments, game).parameters()):
                raise InputError(f"{name} has no parameters to train")


def _shape(game: Game[Any]) -> tuple[int, int]:
    return game.observation_size, game.num_actions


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
            "attack needs a game for two or more, without chance or hidden information; "
            "record games with `ludotheque exploit`, and give them as a file"
        )


def _trusts(config: Config, path: Path | None) -> bool:
    """A policy file may name the network that the config itself names, and no other code."""
    if config.trusts_files or not (path and config.network.module) or is_foreign(path):
        return config.trusts_files
    return read_policy_file(path).header.get("module") == config.network.module


def agent_of(config: Config, spec: str, game: Game[Any]) -> Agent:
    """The agent for `game` that `config` names as `spec`."""
    if spec in config._agents:
        return make_agent(config._agents[spec], game)
    return make_agent(spec, game, trust=_trusts(config, stored_policy_path(spec)))


def player_of(
    config: Config, game: Game[Any], policy: TrainedPolicy, search: int | str | None = None
) -> Agent:
    """The learner's `policy` as an agent, which plays as the run's evaluations have it play."""
    if search is None:
        return PolicyAgent(game, "policy", policy, config.evaluation.sample)
    return searcher(game, f"policy@{search}", policy, str(search))


def initial_policy(config: Config, game: Game[Any]) -> TrainedPolicy:
    """The policy for `game` that `config.init` names."""
    assert config.init
    policy = agent_of(config, config.init, game).policy
    if policy is None:
        raise InputError(f"{config.init} is not a trained policy")
    return policy


def stored_policy(config: Config, source: Path | bytes) -> TrainedPolicy:
    """A policy that the run of `config` stored, from its file or from that file's content."""
    if isinstance(source, Path):
        return load_policy(source, _trusts(config, source))
    with tempfile.TemporaryDirectory() as folder:  # safetensors reads metadata only from a file
        path = Path(folder, FILE_NAME)
        write_atomically(path, source)
        return stored_policy(config, path)
