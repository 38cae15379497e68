"""Show the games with their ids and options, the agents and the shipped configs."""

import argparse

from ludotheque.agents import make_agent
from ludotheque.games import GAMES, load_installed
from ludotheque.support.errors import InputError
from ludotheque.support.shipped import shipped_configs
from ludotheque.support.text import format_table

_AGENTS = {
    "random": "random",
    "heuristic": "heuristic",
    "alphabeta:D": "alphabeta:1",
    "mcts:N": "mcts:1",
    "perfect": "perfect",
    "baseline": "baseline",
    "master": "master",
    "AGENT@N": "heuristic@1",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def _agents_for(name: str) -> list[str]:
    usable = []
    for label, spec in _AGENTS.items():
        try:
            make_agent(spec, GAMES[name]())
        except InputError:
            continue
        usable.append(label)
    return usable


def run(given: argparse.Namespace) -> None:
    load_installed()
    for name, kind in GAMES.items():
        rows = [
            [f"  {option}", str(about.default).lower(), f"{about.meaning} ({about.accepts})"]
            for option, about in kind.known_options().items()
        ]
        print(f"{name}  {kind.env_id()}\n  agents: {', '.join(_agents_for(name))}")
        print(format_table(["  option", "default", "meaning"], rows, left=3), end="\n\n")
    print("Your own games: module:Class")
    print("Your own agents: a run folder, a policy file, a .zip, module:callable, module:Class")
    print(f"Configs for `ludotheque train`: {', '.join(shipped_configs())}")
