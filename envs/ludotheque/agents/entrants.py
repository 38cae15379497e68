"""The agents of a match: the game that they play, their names, and what to say about them."""

import hashlib
import os
import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from ludotheque.agents import AgentSpec, is_users, stored_policy_path
from ludotheque.agents.base import Agent, file_of, is_sampled, network_of, search_text
from ludotheque.agents.files import AgentFile
from ludotheque.agents.simple import HeuristicAgent
from ludotheque.core.game import Game
from ludotheque.games import game_class, make_game, registered_class
from ludotheque.games.registry import GameSpec
from ludotheque.networks.base import TrainedPolicy
from ludotheque.networks.policy import trained_on
from ludotheque.support.errors import InputError


def as_list(specs: Sequence[AgentSpec]) -> Sequence[AgentSpec]:
    """Return the `specs`, or raise InputError if a single one was given in place of a list."""
    if isinstance(specs, str | os.PathLike) or not isinstance(specs, Sequence):
        raise InputError("agents must be a list, such as ['heuristic', 'random']")
    return specs


def game_for(
    game: GameSpec, specs: Sequence[AgentSpec], options: Mapping[str, Any] | None = None
) -> Game[Any]:
    """Make the `game` that these agents will play.

    A game that is given by name takes the options of the first agent object or stored policy among
    the `specs`. The given `options` override those.
    """
    if not isinstance(game, str | type):
        return make_game(game, **options or {})
    kind, taken = game_class(game), {}
    for spec in as_list(specs):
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
                    game = registered_class(name, version)
                break
    return make_game(game, **{**taken, **(options or {})})


def names_apart(
    agents: Sequence[Agent], specs: Sequence[AgentSpec] | None = None, *, share: bool = True
) -> list[str]:
    """Give each of the `agents` its own name. With `share`, those of equal `specs` get the same.

    Python files of the same name are named as they were given. Other clashes are numbered.
    """
    names, keys = [agent.name for agent in agents], list[object](range(len(agents)))
    if specs is not None:
        given = [os.fspath(it) if isinstance(it, str | os.PathLike) else id(it) for it in specs]
        namesakes = Counter(name for name, _ in set(zip(names, given, strict=True)))
        names = [
            re.sub(r"\.py(?=:|$)", "", str(key))
            if namesakes[name] > 1 and AgentFile.named(key)
            else name
            for name, key in zip(names, given, strict=True)
        ]
        keys = list(given) if share else keys
    bearers: dict[str, dict[object, int]] = {}
    for name, key in zip(names, keys, strict=True):
        numbers = bearers.setdefault(name, {})
        numbers.setdefault(key, len(numbers) + 1)
    return [
        f"{name} #{bearers[name][key]}" if len(bearers[name]) > 1 else name
        for name, key in zip(names, keys, strict=True)
    ]


class Profile(NamedTuple):
    """What a report says about an agent, besides its results. See `AgentResult`."""

    search: str | None = None
    sampled: bool | None = None
    policy_sha256: str | None = None
    warnings: Sequence[str] = ()
    sources: Sequence[Path] = ()  # the files of its code, if it was named by a file or a module

    @classmethod
    def of(cls, agent: Agent, spec: AgentSpec, game: Game[Any]) -> Self:
        """The profile of an `agent` that was made from `spec` to play `game`."""
        sources = []
        if file := file_of(agent):
            sources = [file.path, *file.helpers()]
        elif isinstance(spec, str) and is_users(spec) and not stored_policy_path(spec):
            place = getattr(sys.modules[spec.partition(":")[0]], "__file__", None)
            sources = [Path(place)] if place else []
        digest, warnings = policy_sha256(agent, spec), agent_warnings(game, [agent])
        return cls(search_text(agent), is_sampled(agent), digest, warnings, sources)


def policy_sha256(agent: Agent, spec: AgentSpec) -> str | None:
    """The digest of the policy file of an `agent` made from `spec`, or None if it has none."""
    path = stored_policy_path(spec)
    if path and path.suffix.lower() == ".zip":
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return policy.sha256 if (policy := network_of(agent)) else None


def _is_rule(game: Game[Any], option: str) -> bool:
    """Whether an option can change a legal move or the winner, as starts and shaping cannot."""
    if game.is_hosted and option in ("perfect_information", "has_payoffs"):
        return False
    is_shaping = option == "reward" or option.startswith("shaping_")
    return not (is_shaping or option in ("position", *game.start_options))


def agent_warnings(game: Game[Any], agents: Sequence[Agent]) -> list[str]:
    """Say why any of the `agents` is not at its best in `game`."""
    warnings = []
    for agent in agents:
        if isinstance(agent, HeuristicAgent) and not game.has_heuristic:
            warnings.append(f"{game.name} has no heuristic, so {agent.name} plays at random")
        if policy := network_of(agent):
            warnings += _other_rules(game, policy, agent.name)
    return list(dict.fromkeys(warnings))


def _other_rules(game: Game[Any], policy: TrainedPolicy, name: str) -> list[str]:
    trained = {key: option.default for key, option in game.known_options().items()} | policy.options
    changes = [
        (_in_words(game, trained, key), _in_words(game, game.options, key))
        for key in game.options | trained
        if _is_rule(game, key) and trained.get(key) != game.options.get(key)
    ]
    if not (changes := [(then, now) for then, now in changes if then != now]):
        return []
    then, now = map(", ".join, zip(*changes, strict=True))
    return [f"{name} was trained with {then}, but plays with {now}"]


def _in_words(game: Game[Any], options: Mapping[str, Any], key: str) -> str:
    """What one of these `options` means, for a message. None can mean several things."""
    value, kind, option = options.get(key), type(game), game.known_options().get(key)
    if value is None and option and "true" in option.choices:
        for flag in (True, False):  # a flag may be left to a preset, which then decides it
            with suppress(InputError):
                if kind(**{**options, key: flag}) == kind(**options):
                    value = flag
    if value is None:
        return f"the standard {key}" if not option or option.default is None else f"no {key}"
    if isinstance(value, Mapping):
        return f"a custom {key}" if value == game.options.get(key) else f"another {key}"
    return f"{key}={str(value).lower() if isinstance(value, bool) else value}"
