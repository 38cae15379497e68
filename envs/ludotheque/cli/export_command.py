"""Write a trained policy as an ONNX file, which runs without this package."""

import argparse

from ludotheque.agents import make_agent, split_budget
from ludotheque.agents.base import network_of
from ludotheque.cli import arguments, printing
from ludotheque.evaluation.entrants import agent_warnings
from ludotheque.records.files import NewFile
from ludotheque.support.errors import InputError, import_extra
from ludotheque.support.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    """Give the `parser` this command's arguments."""
    arguments.add_game(parser)
    parser.add_argument(
        "agent", metavar="AGENT", help="baseline, master, a run folder, a policy file or a .zip"
    )
    parser.add_argument(
        "--out", required=True, metavar="FILE", help="the .onnx file to write, which must be new"
    )
    parser.add_argument(
        "--trust",
        action="store_true",
        help="allow a MaskablePPO .zip, or a policy that imports a module. Loading either "
        "can run any code",
    )


def run(given: argparse.Namespace) -> None:
    """Run the command with the `given` arguments."""
    export = import_extra("ludotheque.networks.onnx.export", "onnx")
    file = NewFile(given.out)
    if file.path.suffix.lower() != ".onnx":
        raise InputError(f"--out must name a file that ends in .onnx, not {file.path}")
    alone, budget = split_budget(given.agent)
    if budget:
        raise InputError(f"an ONNX file holds a network and no search; export {alone} alone")
    game = arguments.game_from(given.game, given.option, [alone])
    agent = make_agent(alone, game, trust=given.trust)
    if not (policy := network_of(agent)):
        raise InputError(f"{agent.name} plays {game.name} with no network, so none can be exported")
    printing.warn(agent_warnings(game, [agent]))
    file.write(export.export_policy(policy, game))
    print(
        printable(
            f"Wrote {file.path}: observation (batch, {game.observation_size}) and action_mask "
            f"(batch, {game.num_actions}) give logits and value."
        )
    )
