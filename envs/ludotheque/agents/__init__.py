"""Making an agent from what a user gives: a name, a path, a class or a function."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ludotheque.agents.alphabeta import MAX_DEPTH, AlphaBetaAgent
from ludotheque.agents.base import (
    ActionFunction,
    Agent,
    BuiltInAgent,
    FunctionAgent,
    agent_in_file,
    users_agent,
)
from ludotheque.agents.files import AgentFile
from ludotheque.agents.mcts import MAX_SIMULATIONS, MctsAgent
from ludotheque.agents.perfect import perfect_agent
from ludotheque.agents.policy import (
    PolicyAgent,
    baseline_for,
    master,
    master_searcher,
    samples_by_default,
    searcher,
)
from ludotheque.agents.simple import HeuristicAgent, RandomAgent
from ludotheque.core.game import Game
from ludotheque.games.registry import GameSpec, make_game
from ludotheque.networks.policy import load_policy
from ludotheque.support.errors import InputError, Setting, advice, import_extra, unknown
from ludotheque.support.importing import import_callable
from ludotheque.support.options import whole_number

AgentSpec = str | os.PathLike[str] | Agent | type[Agent] | ActionFunction

_PLAIN: dict[str, Callable[[Game[Any], str], Agent]] = {
    "random": RandomAgent,
    "heuristic": HeuristicAgent,
    "perfect": perfect_agent,
}
_SEARCHES = {
    "alphabeta": (AlphaBetaAgent, "D", MAX_DEPTH),
    "mcts": (MctsAgent, "N", MAX_SIMULATIONS),
}
_IMPORTABLE = re.compile(r"\w[\w.]*:[^\W\d][\w.]*")
_SHIPPED = ("baseline", "master")
BUILT_IN = (
    *_PLAIN,
    *(f"{name}:{search[1]}" for name, search in _SEARCHES.items()),
    *_SHIPPED,
    "AGENT@N",
)
_OPENSPIEL_PLAYERS = {
    ("pyspiel", "Bot"),
    ("pyspiel", "Policy"),
    ("open_spiel.python.policy", "Policy"),
}
_OTHERS = (
    "a run folder",
    "a policy file",
    "a MaskablePPO .zip",
    "an .onnx file",
    "a .py file",
    "module:callable",
    "module:Class",
)


def make_agent(
    spec: AgentSpec,
    game: GameSpec,
    seed: int | None = 0,
    *,
    sample: bool | None = None,
    trust: bool = False,
) -> Agent:
    """Make an agent that plays this game.

    `spec` is a name such as "heuristic@1000", a path, a subclass of `Agent`, or a function of
    observations and masks. A Python file, "bob.py", means its one subclass of `Agent`, unless you
    name another, as in "bob.py:Bot".

    A trained policy draws its actions from its probabilities if `sample` is True, and plays the
    likeliest if it is False. By default it draws them in a game with hidden information, except
    for `baseline` and `master`. `trust` allows a file that runs code when it is loaded: a
    MaskablePPO `.zip`, or a policy whose network is a user's own module.
    """
    game = make_game(game)
    if isinstance(spec, Agent):
        if not spec.game.has_rules_of(game):
            raise InputError(f"agent {spec.name} was made for {spec.game!r}, not for {game!r}")
        if sample is not None and isinstance(spec, BuiltInAgent):
            return spec.with_sampling(bool(sample))
        return spec
    if file := AgentFile.named(spec):
        agent = agent_in_file(file, game, file.path.stem)
    elif isinstance(spec, str | os.PathLike):
        agent = _named(spec, game, sample, trust)
    elif _is_openspiel_player(spec):
        from ludotheque.agents.openspiel import openspiel_agent

        agent = openspiel_agent(spec, game)
    elif callable(spec):
        agent = users_agent(spec, game)
    else:
        raise unknown("agent", spec, BUILT_IN + _OTHERS)
    agent.seed(seed)
    return agent


def _is_openspiel_player(spec: object) -> bool:
    """Whether it is an OpenSpiel bot or policy, or a list of bots. This imports nothing."""
    first = spec[0] if isinstance(spec, list | tuple) and spec else spec
    bases = {(kind.__module__, kind.__name__) for kind in type(first).__mro__}
    return bool(bases & _OPENSPIEL_PLAYERS)


def split_budget(spec: str) -> tuple[str, str]:
    """Split `baseline@200` into `baseline` and `@200`. An `@` in a path is left alone."""
    base, at, budget = spec.rpartition("@")
    if not (base and at) or re.search(r"[/\\]|\.(safetensors|zip|onnx)$", budget):
        return spec, ""
    if not _is_bare_built_in(base) and os.path.exists(os.path.expanduser(spec)):
        return spec, ""
    return base.rstrip(), at + budget.strip()


def _is_bare_built_in(name: str) -> bool:
    kind, colon, _ = (part.strip() for part in name.lower().partition(":"))
    return kind in _SEARCHES or (not colon and kind in (*_PLAIN, *_SHIPPED))


def is_built_in(spec: object) -> bool:
    """Whether `spec` names an agent of the package, which loads no user's file or module."""
    if not isinstance(spec, str) or AgentFile.named(spec):
        return False
    return _is_bare_built_in(split_budget(spec)[0])


def is_users(spec: AgentSpec) -> bool:
    """Whether `spec` is a user's own code, or names such code or a stored policy that exists."""
    if isinstance(spec, Agent):
        return isinstance(spec, FunctionAgent) or not isinstance(spec, BuiltInAgent)
    if path := stored_policy_path(spec):
        return path.exists()
    is_importable = isinstance(spec, str) and _IMPORTABLE.fullmatch(spec) and not is_built_in(spec)
    return bool(is_importable or AgentFile.named(spec) or callable(spec))


def stored_policy_path(spec: AgentSpec) -> Path | None:
    """The policy file or run folder that `spec` names, with or without a search, if it does."""
    if is_built_in(spec) or AgentFile.named(spec):
        return None
    if isinstance(spec, str):
        spec = split_budget(spec)[0]
        looks_like_path = re.search(r"[/\\]|\.(safetensors|zip|onnx)$", spec)
        return Path(spec).expanduser() if looks_like_path or os.path.exists(spec) else None
    return Path(spec) if isinstance(spec, os.PathLike) else None


def _named(
    spec: str | os.PathLike[str], game: Game[Any], sample: bool | None, trust: bool
) -> Agent:
    base, budget = split_budget(spec) if isinstance(spec, str) else (spec, "")
    agent = _alone(base, game, sample, trust)
    if not budget:
        return agent
    name = agent.name + budget
    if agent.name == "master":
        return master_searcher(agent, name, budget[1:])
    if agent.policy is None and not isinstance(agent, HeuristicAgent):
        raise InputError(
            f"cannot search with {agent.name}: {budget} follows heuristic, baseline, master, "
            "a run folder or a policy file"
        )
    return searcher(game, name, agent.policy, budget[1:])


def _alone(
    spec: str | os.PathLike[str], game: Game[Any], sample: bool | None, trust: bool
) -> Agent:
    name = os.fspath(spec)
    if path := stored_policy_path(spec):
        if path.suffix.lower() == ".zip":
            return _from_zip(path, game, sample, trust)
        if path.suffix.lower() == ".onnx":
            models = import_extra("ludotheque.networks.onnx", "onnx")
            return PolicyAgent(game, name, models.OnnxPolicy.load(path, game), sample)
        return PolicyAgent(game, name, load_policy(path, trust), sample)
    kind, colon, setting = (part.strip() for part in name.lower().partition(":"))
    if kind in _SEARCHES:
        search, letter, limit = _SEARCHES[kind]
        amount = whole_number(f"the {letter} of {kind}:{letter}", setting, 1, limit)
        return search(game, f"{kind}:{amount}", amount)
    if kind in _PLAIN and not colon:
        return _PLAIN[kind](game, kind)
    if kind == "baseline" and not colon:
        return PolicyAgent(game, kind, baseline_for(game), bool(sample))
    if kind == "master" and not colon:
        return master(game, bool(sample))
    if _IMPORTABLE.fullmatch(name):
        return users_agent(import_callable(name), game, name)
    raise unknown("agent", name, BUILT_IN + _OTHERS)


def _from_zip(path: Path, game: Game[Any], sample: bool | None, trust: bool) -> Agent:
    if not trust:
        remedy = advice("pass {} if you made it or trust its maker", Setting("trust", True))
        raise InputError(f"loading {path} unpickles it, which can run any code{remedy}")
    export = import_extra("ludotheque_training.ppo.export", "train")
    is_sampled = samples_by_default(game) if sample is None else sample
    agent: Agent = export.agent_from_zip(path, game, is_sampled)
    return agent
