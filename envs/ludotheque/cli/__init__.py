"""The `ludotheque` command. A subcommand NAME is the functions `configure_NAME` and `run_NAME`."""

import argparse
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence

from ludotheque import __version__
from ludotheque.cli.printing import warn
from ludotheque.support.errors import GaveUpError, InputError, MissingExtraError, command_with
from ludotheque.support.text import printable
from ludotheque.support.threads import signals_as_ctrl_c

# Each command's module, which is slow to import, and its summary.
COMMANDS = {
    "train": (
        "train",
        "Train a policy with PPO or AlphaZero, as a YAML config describes.",
    ),
    "evaluate": (
        "matches",
        "Play a match and score its agents. The last agent named fills any seats left over.",
    ),
    "tournament": (
        "matches",
        "Play every agent against every other, and give each an Elo rating.",
    ),
    "exploit": (
        "solving",
        "Find out how an agent can be beaten: exactly, by a search, or by training an attacker.",
    ),
    "sweep": (
        "runs",
        "Train a run for each combination of some config values on Ray, and compare the runs.",
    ),
    "check": (
        "check",
        "Look for bugs in a game's rules, or in any PettingZoo or Gymnasium environment.",
    ),
    "play": (
        "play",
        "Play a game yourself, in the terminal, in a window or in a browser.",
    ),
    "replay": (
        "records",
        "Check every move in a file of recorded games, then step through them or convert them.",
    ),
    "analyse": (
        "records",
        "Judge every move of some recorded games, and list the worst mistakes.",
    ),
    "compare": (
        "runs",
        "Compare training settings, by averaging the runs of each setting over their seeds.",
    ),
    "solve": (
        "solving",
        "Solve a game or its endgames, and say who wins with best play.",
    ),
    "exam": (
        "solving",
        "Ask an agent for its move in solved positions, and count how often it is right.",
    ),
    "export": (
        "exporting",
        "Write a trained policy as an ONNX file, which runs without this package.",
    ),
    "dataset": (
        "exporting",
        "Write games as NumPy arrays, for imitation or offline reinforcement learning.",
    ),
    "list": (
        "tools",
        "Show the games with their ids and options, the agents and the shipped configs.",
    ),
    "compile": (
        "tools",
        "Compile a game's code ahead of its first use, for a container image or a cluster.",
    ),
    "bench": (
        "tools",
        "Compare the speed of our environments, searches and training with other libraries.",
    ),
}
_INTERRUPTED = 130


def flags_of(parser: argparse.ArgumentParser) -> list[str]:
    """Every flag that `parser` takes."""
    return [flag for action in parser._actions for flag in action.option_strings]


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    """It knows the arguments only of a command that is among the `words` of the command line."""
    parser = argparse.ArgumentParser(
        prog="ludotheque", description="Board games for reinforcement learning."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (module_name, summary) in COMMANDS.items():
        # No abbreviations, or adding a flag could break somebody's script.
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in words:
            module = importlib.import_module(f"{__name__}.{module_name}")
            getattr(module, f"configure_{name}")(command)
            command.set_defaults(
                run=getattr(module, f"run_{name}"), command_flags=flags_of(command)
            )
    return parser


def _fail(message: object, status: int) -> int:
    lines = "\n".join(map(printable, str(message).split("\n")))
    print(f"ludotheque: error: {lines}", file=sys.stderr)
    return status


def _machine_failed(error: OSError | MemoryError) -> int:
    if isinstance(error, MemoryError):
        return _fail(f"out of memory; use fewer games or a smaller network. {error}".strip(), 1)
    if isinstance(error, BrokenPipeError):  # the reader has left; keep Python quiet as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return _fail(error, 1)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, by default the program's own, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a letter of some name
        sys.stdout.reconfigure(errors="backslashreplace")
    words = sys.argv[1:] if argv is None else argv
    arguments = _parser(words).parse_args(words)
    try:
        with signals_as_ctrl_c(), command_with(arguments.command_flags), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: warn([str(message)])
            status = int(arguments.run(arguments) or 0)
        print(end="", flush=True)  # here, where a reader that has left is dealt with
        return status
    except (InputError, MissingExtraError) as error:
        return _fail(error, 2)
    except GaveUpError as error:
        return _fail(error, 1)
    except (OSError, MemoryError) as error:
        if hasattr(error, "agent"):  # a fault in a user's agent keeps its traceback
            raise
        return _machine_failed(error)
    except KeyboardInterrupt as interruption:
        print(f"ludotheque: interrupted. {interruption}".strip(), file=sys.stderr)
        return _INTERRUPTED
