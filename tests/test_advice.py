"""No message or help text names a flag that its command does not take."""

import argparse
import ast
import importlib
import re
from functools import cache

import pytest

from ludotheque.cli import COMMANDS, flags_of
from ludotheque.support.errors import Setting, advice, command_with
from tests.support import ROOT

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
# Any other module outside `cli` may speak to any command, and so must use `Setting`.
COMMANDS_SERVED = {
    "envs/ludotheque/checks/": ["check"],
    "envs/ludotheque/games/dames/solver.py": ["solve"],  # it spells out a whole command
    "training/ludotheque_training/cluster.py": ["train", "sweep", "tournament"],
    "training/ludotheque_training/run/": ["train"],
    "training/ludotheque_training/sweep.py": ["sweep"],
}


@cache
def parser_of(command):
    parser = argparse.ArgumentParser()
    module = importlib.import_module(f"ludotheque.cli.{COMMANDS[command][0]}")
    getattr(module, f"configure_{command}")(parser)
    return parser


def taken_by(commands, combine=set.union):
    return combine(*({*flags_of(parser_of(command))} for command in commands))


@cache
def modules():
    paths = [*ROOT.glob("envs/**/*.py"), *ROOT.glob("training/**/*.py")]
    return {path.relative_to(ROOT).as_posix(): ast.parse(path.read_bytes()) for path in paths}


def texts_in(tree):
    """Its strings but for docstrings. Each part of an f-string is joined to the others."""
    skipped = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr):
            skipped.add(node.value)
        elif isinstance(node, ast.JoinedStr):
            skipped |= {*node.values}
            yield " ".join(part.value for part in node.values if isinstance(part, ast.Constant))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


def allowed_in(path, text):
    if (quoted := re.search(r"ludotheque (\w+)", text)) and quoted[1] in COMMANDS:
        return taken_by([quoted[1]])
    if module := re.fullmatch(r"envs/ludotheque/cli/(\w+)\.py", path):
        own = [command for command, (name, _) in COMMANDS.items() if name == module[1]]
        return taken_by(own or COMMANDS) | {"--version"}
    served = [commands for start, commands in COMMANDS_SERVED.items() if path.startswith(start)]
    return taken_by(served[0], set.intersection) if served else set()


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_a_help_text_names_only_its_commands_flags(command):
    helps = [action.help or "" for action in parser_of(command)._actions]
    assert {flag for text in helps for flag in FLAG.findall(text)} <= taken_by([command])


@pytest.mark.slow
def test_a_flag_is_typed_out_only_where_the_command_is_known():
    strays = [
        (path, flag)
        for path, tree in modules().items()
        for text in texts_in(tree)
        for flag in FLAG.findall(text)
        if flag not in allowed_in(path, text) and path != "envs/ludotheque/support/errors.py"
    ]
    assert not strays


@pytest.mark.slow
def test_every_setting_that_is_advised_is_some_commands_flag():
    names = {
        node.args[0].value
        for tree in modules().values()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", None) == "Setting"
        and isinstance(node.args[0], ast.Constant)
    }
    assert "trust" in names
    assert {Setting(name).flag for name in names} <= taken_by(COMMANDS)


@pytest.mark.parametrize(
    ("setting", "in_python", "in_a_command"),
    [
        (Setting("max_moves"), "max_moves", "--max-moves"),
        (Setting("trust", True), "trust=True", "--trust"),
        (Setting("sample", False), "sample=False", "--no-sample"),
        (Setting("encoding", "cp1250"), "encoding='cp1250'", "--encoding cp1250"),
    ],
)
def test_advice_is_spelt_as_its_reader_would_type_it(setting, in_python, in_a_command):
    with command_with([in_a_command.split()[0]]):
        assert advice("give {}", setting) == f"; give {in_a_command}"
    with command_with(["--other"]):
        assert advice("give {}", setting) == ""
    assert advice("give {}", setting) == f"; give {in_python}"
