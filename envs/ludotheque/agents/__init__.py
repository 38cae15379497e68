"""Agents by name."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from ludotheque.agents.alphabeta import MAX_DEPTH, AlphaBetaAgent
from ludotheque.agents.base import Agent
from ludotheque.agents.mcts import MAX_SIMULATIONS, MctsAgent
from ludotheque.agents.perfect import PerfectAgent
from ludotheque.agents.policy import PolicyAgent
from ludotheque.agents.searching import searcher
from ludotheque.agents.shipped import baseline_for, master, master_searcher
from ludotheque.agents.simple import (
    ActionFunction,
    FunctionAgent,
    HeuristicAgent,
    RandomAgent,
)
from ludotheque.core.game import Game
from ludotheque.networks.files import FILE_NAME
from ludotheque.networks.policy import load_policy
from ludotheque.support.errors import InputError, import_extra, shorten, unknown
from ludotheque.support.importing import import_callable
from ludotheque.support.options import whole_number

AgentSpec = str | os.PathLike[str] | Agent | type[Agent] | ActionFunction

_PLAIN: dict[str, Callable[[Game[Any], str], Agent]] = {
    "random": RandomAgent,
    "heuristic": HeuristicAgent,
    "perfect": PerfectAgent,
}
_SEARCHES = {
    "alphabeta": (AlphaBetaAgent, "D", MAX_DEPTH),
    "mcts": (MctsAgent, "N", MAX_SIMULATIONS),
}
_SHIPPED = ("baseline", "master")
BUILT_IN = (
    *_PLAIN,
    *(f"{name}:{search[1]}" for name, search in _SEARCHES.items()),
    *_SHIPPED,
    "AGENT@N",
)
_OTHERS = (
    "a run folder",
    "a policy file",
    "a MaskablePPO .zip",
    "an .onnx file",
    "module:callable",
    "module:Class",
)


def make_agent(
    spec: AgentSpec,
    game: Game[Any],
    seed: int | None = 0,
    *,
    sample: bool = False,
    trust: bool = False,
) -> Agent:
    """Make an agent that plays this game.

    `spec` is a name such as "heuristic@1000", a path, a subclass of `Agent`, or a function of
    observations and masks. With `sample`, a trained policy samples its actions, instead of playing
    the likeliest. `trust` allows a file that runs code when it is loaded: a MaskablePPO `.zip`, or
    a policy whose network is a user's own module.
    """
    if not isinstance(game, Game):
        raise InputError(f"expected a game from ludotheque.game(), not {shorten(game)}")
    if isinstance(spec, Agent):
        if not spec.game.has_rules_of(game):
            raise InputError(f"agent {spec.name} was made for {spec.game!r}, not for {game!r}")
        return spec
    agent: Agent
    if isinstance(spec, str | os.PathLike):
        agent = _named(spec, game, sample, trust)
    elif callable(spec):
        agent = _users_own(spec, game)
    else:
        raise unknown("agent", spec, BUILT_IN + _OTHERS)
    agent.seed(seed)
    return agent


def split_budget(spec: str) -> tuple[str, str]:
    """Split `baseline@200` into `baseline` and `@200`. An `@` in a path is left alone."""
    base, at, budget = spec.rpartition("@")
    if not (base and at) or re.search(r"[/\\]|\.(safetensors|zip|onnx)$", budget):
        return spec, ""
    if not _is_built_in(base) and os.path.exists(os.path.expanduser(spec)):
        return spec, ""
    return base.rstrip(), at + budget.strip()


def _is_built_in(name: str) -> bool:
    return name.partition(":")[0].strip().lower() in (*_PLAIN, *_SEARCHES, *_SHIPPED, "")


def stored_policy_path(spec: AgentSpec) -> Path | None:
    """The file or folder that `spec` names, with or without a search. A built-in name is none."""
    if isinstance(spec, str):
        spec = split_budget(spec)[0]
        # The release had no `master`, so a run folder of that name keeps its meaning.
        if _is_built_in(spec) and not (spec == "master" and Path(spec, FILE_NAME).is_file()):
            return None
        looks_like_path = re.search(r"[/\\]|\.(safetensors|zip|onnx)$", spec)
        return Path(spec).expanduser() if looks_like_path or os.path.exists(spec) else None
    return Path(spec) if isinstance(spec, os.PathLike) else None


def _named(spec: str | os.PathLike[str], game: Game[Any], sample: bool, trust: bool) -> Agent:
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


def _alone(spec: str | os.PathLike[str], game: Game[Any], sample: bool, trust: bool) -> Agent:
    name = os.fspath(spec)
    if path := stored_policy_path(spec):
        if path.suffix.lower() == ".zip":
            return _from_zip(path, game, sample, trust)
        if path.suffix.lower() == ".onnx":
            models = import_extra("ludotheque.networks.onnx.policy", "onnx")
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
        return PolicyAgent(game, kind, baseline_for(game), sample)
    if kind == "master" and not colon:
        return master(game, sample)
    if re.fullmatch(r"\w[\w.]*:[^\W\d][\w.]*", name):
        return _users_own(import_callable(name), game, name)
    raise unknown("agent", name, BUILT_IN + _OTHERS)


def _users_own(maker: Any, game: Game[Any], name: str | None = None) -> Agent:
    """Make an agent from a subclass of `Agent`, or from a function of observations and masks."""
    if not (isinstance(maker, type) and issubclass(maker, Agent)):
        return FunctionAgent(game, name or getattr(maker, "__name__", type(maker).__name__), maker)
    agent: Agent = cast(Any, maker)(game)
    agent.name = name or agent.name
    return agent


def _from_zip(path: Path, game: Game[Any], sample: bool, trust: bool) -> Agent:
    if not trust:
        raise InputError(
            f"loading {path} unpickles it, which can run any code; "
            "pass --trust (trust=True in Python) if you made it or trust its maker"
        )
    export = import_extra("ludotheque_training.ppo.export", "train")
    agent: Agent = export.agent_from_zip(path, game, sample)
    return agent
