"""The `ludotheque` command. Each subcommand is a module with `configure` and `run`."""

import argparse
import ast
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import resources

from ludotheque import __version__
from ludotheque.cli.printing import warn
from ludotheque.support.errors import GaveUpError, InputError, MissingExtraError
from ludotheque.support.text import printable

COMMANDS = (
    "train",
    "evaluate",
    "tournament",
    "exploit",
    "sweep",
    "check",
    "play",
    "replay",
    "analyse",
    "compare",
    "solve",
    "exam",
    "export",
    "dataset",
    "list",
    "compile",
    "bench",
)
_INTERRUPTED = 130


def _summary(command: str) -> str | None:
    """The docstring of the `command`'s module, which is slow to import."""
    source = resources.files(__name__).joinpath(f"{command}_command.py").read_bytes()
    return ast.get_docstring(ast.parse(source))


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    """It knows the arguments only of a command that is among the `words` of the command line."""
    parser = argparse.ArgumentParser(
        prog="ludotheque", description="Board games for reinforcement learning."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in COMMANDS:
        summary = _summary(name)
        # No abbreviations, or adding a flag could break somebody's script.
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in words:
            module = importlib.import_module(f"{__name__}.{name}_command")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


def _fail(message: object, status: int) -> int:
    lines = "\n".join(map(printable, str(message).split("\n")))
    print(f"ludotheque: error: {lines}", file=sys.stderr)
    return status


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a letter of some name
        sys.stdout.reconfigure(errors="backslashreplace")
    words = sys.argv[1:] if argv is None else argv
    arguments = _parser(words).parse_args(words)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: warn([str(message)])
            status = int(arguments.run(arguments) or 0)
        print(end="", flush=True)  # here, where a reader that has left is dealt with
        return status
    except (InputError, MissingExtraError) as error:
        return _fail(error, 2)
    except BrokenPipeError:  # the reader has left; keep Python from complaining as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (GaveUpError, OSError) as error:
        return _fail(error, 1)
    except MemoryError as error:
        return _fail(f"out of memory; use fewer games or a smaller network. {error}".strip(), 1)
    except KeyboardInterrupt as interruption:
        print(f"ludotheque: interrupted. {interruption}".strip(), file=sys.stderr)
        return _INTERRUPTED
