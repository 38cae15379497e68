"""The agents of a match: the game that they play, their names, and what to say about them."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ludotheque.agents import AgentSpec, make_agent, stored_policy_path
from ludotheque.agents.base import Agent, network_of
from ludotheque.agents.simple import HeuristicAgent
from ludotheque.core.game import Game
from ludotheque.games import game_class, registered_class
from ludotheque.networks.base import TrainedPolicy
from ludotheque.networks.policy import trained_on
from ludotheque.support.errors import InputError


def _as_list(specs: Sequence[AgentSpec]) -> Sequence[AgentSpec]:
    if isinstance(specs, str | os.PathLike) or not isinstance(specs, Sequence):
        raise InputError("agents must be a list, such as ['heuristic', 'random']")
    return specs


def game_for(
    game: Game[Any] | str, specs: Sequence[AgentSpec], options: Mapping[str, Any] | None = None
) -> Game[Any]:
    """The `game` itself. One given by name has `options`, or else those of the first policy.

    A policy file among the `specs` counts, and so does an agent that is already made.
    """
    if isinstance(game, Game):
        return game
    kind, taken = game_class(game), {}
    for spec in _as_list(specs):
        if isinstance(spec, Agent) and type(spec.game) is kind:
            starts = ("position", *kind.start_options)
            taken = {name: it for name, it in spec.game.options.items() if name not in starts}
            break
        path = stored_policy_path(spec)
        if path and (declared := trained_on(path)):
            name, trained_with, version = declared
            if name == kind.name:
                taken = trained_with
                if version != kind.version and game == name:  # no version was asked for
                    kind = registered_class(name, version)
                break
    return kind(**{**taken, **(options or {})})


def make_agents(
    specs: Sequence[AgentSpec], game: Game[Any], sample: bool, trust: bool
) -> list[Agent]:
    """An agent of `game` for each of `specs`; `sample` and `trust` are as in `make_agent`."""
    return [make_agent(spec, game, sample=sample, trust=trust) for spec in _as_list(specs)]


def names_apart(agents: Sequence[Agent], specs: Sequence[AgentSpec] | None = None) -> list[str]:
    """The names of `agents`, numbered where they clash. Those of equal `specs` may share one."""
    keys = [
        (os.fspath(spec) if isinstance(spec, str | os.PathLike) else id(spec))
        for spec in specs or ()
    ] or list(range(len(agents)))
    bearers: dict[str, dict[object, int]] = {}
    for agent, key in zip(agents, keys, strict=True):
        numbers = bearers.setdefault(agent.name, {})
        numbers.setdefault(key, len(numbers) + 1)
    return [
        f"{agent.name} #{bearers[agent.name][key]}" if len(bearers[agent.name]) > 1 else agent.name
        for agent, key in zip(agents, keys, strict=True)
    ]


def policy_sha256(agent: Agent, spec: AgentSpec) -> str | None:
    """The digest of the policy file of an `agent` made from `spec`, or None if it has none."""
    path = stored_policy_path(spec)
    if path and path.suffix.lower() == ".zip":
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return policy.sha256 if (policy := network_of(agent)) else None


def _is_rule(game: Game[Any], option: str) -> bool:
    """Starts and shaped rewards change no legal move and no winner."""
    is_shaping = option == "reward" or option.startswith("shaping_")
    return not (is_shaping or option in ("position", *game.start_options))


def agent_warnings(
    game: Game[Any], agents: Sequence[Agent], names: Sequence[str] | None = None
) -> list[str]:
    """Why any of the `agents` is not at its best in `game`. `names` replace the agents' own."""
    warnings = []
    for agent, name in zip(agents, names or [each.name for each in agents], strict=True):
        if isinstance(agent, HeuristicAgent) and not game.has_heuristic:
            warnings.append(f"{game.name} has no heuristic, so {name} plays at random")
        if policy := network_of(agent):
            warnings += _other_rules(game, policy, name)
    return list(dict.fromkeys(warnings))


def _other_rules(game: Game[Any], policy: TrainedPolicy, name: str) -> list[str]:
    trained = {key: option.default for key, option in game.known_options().items()} | policy.options
    changes = [
        (_in_words(game, trained, key), _in_words(game, game.options, key))
        for key, value in game.options.items()
        if _is_rule(game, key) and trained[key] != value
    ]
    if not (changes := [(then, now) for then, now in changes if then != now]):
        return []
    then, now = map(", ".join, zip(*changes, strict=True))
    return [f"{name} was trained with {then}, but plays with {now}"]


def _in_words(game: Game[Any], options: Mapping[str, Any], key: str) -> str:
    """What one of these `options` means, for a message. None can mean several things."""
    value, kind, option = options[key], type(game), game.known_options()[key]
    if value is None and "true, false" in option.accepts:
        for flag in (True, False):  # a flag may be left to a preset, which then decides it
            with suppress(InputError):
                if kind(**{**options, key: flag}) == kind(**options):
                    value = flag
    if value is None:
        return f"the standard {key}" if option.default is None else f"no {key}"
    if isinstance(value, Mapping):
        return f"a custom {key}" if value == game.options[key] else f"another {key}"
    return f"{key}={str(value).lower() if isinstance(value, bool) else value}"
