"""Writes docs/reference.md from the public docstrings, and lists the names that have none."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, get_args

import ludotheque
import ludotheque_training
from ludotheque import authoring
from ludotheque.evaluation.collecting import Tally
from ludotheque.evaluation.report import AgentResult, Rating, Thinking
from ludotheque.evaluation.statistics import Sprt
from ludotheque.support.text import Result
from ludotheque_training.run.trainer import TrainingUpdate

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
_INTRODUCTION = """# Reference

This page lists every public name. Whatever is not here may change in a later release.
`python scripts/reference.py` writes it from the docstrings. Some rarely needed members are only
named, and Python's `help` describes them.

The [glossary](glossary.md) has the terms.

- [`ludotheque`](#ludotheque) has the games, environments, agents and evaluation.
- [`ludotheque.authoring`](#ludothequeauthoring) has what you need to write a game.
- [`ludotheque_training`](#ludotheque_training) trains policies.
- [Results](#results) describes the objects that these functions return.
"""
_RESULTS = """Every report prints as a table. `table()` returns that table, which converts
to HTML, Markdown or LaTeX. `to_dict()` returns what `--json` prints, and `to_pandas()` returns a
`DataFrame`.
"""
# What one part of the package calls in another, though it has no underscore.
_INTERNAL = {
    "Agent": "write_actions",
    "Game": "allocate view start_template require_copies require_enumeration checked_options"
    " most_listed_positions",
    "State": "started step refusal fields",
    "Batch": "copy_states new_generators",
    "options": "plain_name as_integer resolve only_plain_options refuse_if_only_plain",
    "Rules": "observation_dtype",
    "Thinking": "of",
    "Scene": "clicks passed",
}
# What few users need is listed by its signature alone.
_BRIEF = {
    "Game": "has_heuristic known_options env_id changed_options has_rules_of has_planes",
    "State": "action_paths status_text narrate",
    "Oracle": "fields codes after codes_after legal_pairs action_codes is_won choose",
    "Solver": "search_table search_table_of is_quick is_examined random_position",
    "Rules": "kernels gives has_secrets",
    "Pen": "at both_sides place disc polygon line ring arrow label",
    "Spot": "holds",
    "Review": "moves_table players_table",
    "ExamReport": "curves",
}
# What users meet inside a result or a callback, and no public function returns.
_PARTS = (AgentResult, Thinking, Tally, Sprt, Rating, TrainingUpdate)


class Entry(NamedTuple):
    depth: int
    name: str
    signature: str
    text: str
    attributes: dict[str, str]


def _is_ours(thing: Any) -> bool:
    return str(getattr(thing, "__module__", "")).startswith("ludotheque")


def _parameters(function: Any) -> list[inspect.Parameter]:
    given = inspect.signature(function).parameters.values()
    return [each for each in given if each.name not in ("self", "cls") and each.name[0] != "_"]


def _signature(parameters: list[inspect.Parameter]) -> str:
    bare = [each.replace(annotation=each.empty) for each in parameters]
    text = re.sub(r"<class '(\w+)'>", r"\1", str(inspect.Signature(bare)))
    return re.sub(r"<function .*?>(?=[,)])|<factory>", "…", text)


def _attributes(kind: type) -> dict[str, str]:
    """The annotated attributes of a class, each with the text or the comment that follows it."""
    source = textwrap.dedent(inspect.getsource(kind))
    (definition,) = ast.parse(source).body
    assert isinstance(definition, ast.ClassDef)
    found = {}
    for node, after in zip(definition.body, [*definition.body[1:], None], strict=True):
        if not isinstance(node, ast.AnnAssign | ast.Assign):
            continue
        name = ast.unparse(node.target if isinstance(node, ast.AnnAssign) else node.targets[0])
        text = source.splitlines()[node.lineno - 1].partition("  # ")[2]
        if isinstance(after, ast.Expr):
            text = " ".join(ast.literal_eval(after.value).split())
        if not name.startswith("_") and text:
            found[name] = text
    return found


def _members(depth: int, name: str, thing: Any, owner: Any, hidden: list[str]) -> Iterator[Entry]:
    """The functions and properties that `owner` defines. It is the `thing`, or a base of it."""
    for key, member in vars(owner).items():
        member = getattr(member, "__func__", member)
        is_own = isinstance(owner, type) or getattr(member, "__module__", None) == owner.__name__
        is_listed = inspect.isfunction(member) or isinstance(member, property | cached_property)
        if is_own and is_listed and not key.startswith("_") and key not in hidden:
            member = getattr(thing, key) if inspect.isfunction(member) else member
            yield from _entries(depth + 1, f"{name}.{key}", member)


def _entries(depth: int, name: str, thing: Any) -> Iterator[Entry]:
    hidden = _INTERNAL.get(name, "").split()
    if isinstance(thing, type) and issubclass(thing, Result):
        hidden += vars(Result)
    if isinstance(thing, property | cached_property):
        yield Entry(depth, name, "", inspect.getdoc(thing) or "", {})
    elif isinstance(thing, ModuleType | type):
        is_class = isinstance(thing, type)
        is_error = isinstance(thing, type) and issubclass(thing, Exception)
        is_built = is_class and not is_error and name not in ("State", "Fields")
        parameters = _parameters(thing) if is_built else []
        text = inspect.cleandoc(vars(thing).get("__doc__") or "")
        text = "" if text.startswith(f"{name}(") else text  # what a dataclass makes up
        attributes = _attributes(thing) if isinstance(thing, type) and name != "Fields" else {}
        attributes = {key: meaning for key, meaning in attributes.items() if key not in hidden}
        if name == "palette":
            text += (
                " The names are "
                + ", ".join(f"`{each}`" for each in vars(thing) if each.isupper())
                + "."
            )
        is_report = isinstance(thing, type) and (issubclass(thing, Result) or thing in _PARTS)
        if is_report and all(it.name in attributes or f"`{it.name}`" in text for it in parameters):
            parameters = []
        signature = _signature(parameters) if parameters else ""
        yield Entry(depth, name, signature, text, attributes)
        yield from _members(depth, name, thing, thing, [*hidden, *attributes])
        for base in thing.__mro__[1:] if isinstance(thing, type) else ():
            if name == "Game" and _is_ours(base):  # each base is one subject of an author's
                subject = inspect.cleandoc(base.__doc__ or "")
                yield Entry(depth, "", "", subject, _attributes(base))
                yield from _members(
                    depth, name, thing, base, [*hidden, *vars(thing), *_attributes(base)]
                )
    elif inspect.isroutine(thing):
        yield Entry(depth, name, _signature(_parameters(thing)), inspect.getdoc(thing) or "", {})


def _returned(function: Any) -> Iterator[type]:
    hint = getattr(function, "__annotations__", {}).get("return")
    yield from (
        each for each in (hint, *get_args(hint)) if inspect.isclass(each) and _is_ours(each)
    )


def sections() -> dict[str, list[Entry]]:
    """The entries under each heading. A name that two modules export is listed once."""
    things = {
        f"`{module.__name__}`": {name: getattr(module, name) for name in module.__all__}
        for module in (ludotheque, authoring, ludotheque_training)
    }
    functions = [*things["`ludotheque`"].values(), ludotheque.Game.type.func]
    results = [*(kind for each in functions for kind in _returned(each)), *_PARTS]
    things["Results"] = {
        kind.__name__: kind for kind in sorted(results, key=lambda it: it.__name__)
    }
    seen: set[int] = set()
    found: dict[str, list[Entry]] = {heading: [] for heading in things}
    for heading, named in things.items():
        for name, thing in named.items():
            if id(thing) not in seen:
                seen.add(id(thing))
                found[heading] += _entries(0, name, thing)
    return found


def undocumented() -> list[str]:
    """The public names that have no docstring."""
    return [entry.name for entries in sections().values() for entry in entries if not entry.text]


def _brief_members(owner: Entry, entries: list[Entry]) -> list[Entry]:
    names = [f"{owner.name}.{key}" for key in _BRIEF.get(owner.name, "").split()]
    return [entry for entry in entries if entry.name in names]


def page() -> str:
    """The whole text of docs/reference.md."""
    parts = [_INTRODUCTION]
    for heading, entries in sections().items():
        parts.append(f"## {heading}\n")
        if heading == "Results":
            parts.append(_RESULTS)
        if heading == "`ludotheque.authoring`":
            parts.append(f"{inspect.getdoc(authoring)}\n")
        brief = [member for entry in entries for member in _brief_members(entry, entries)]
        for entry in (each for each in entries if each not in brief):
            title = f"`{entry.name}{entry.signature}`"
            if entry.depth:
                parts.append(f"- **{title}**\n{textwrap.indent(entry.text, '  ')}\n")
            elif not entry.name:
                subject, _, rest = entry.text.partition("\n\n")
                parts.append(f"#### {subject.removesuffix('.')}\n\n{rest}".strip() + "\n")
            else:
                parts += [f"### {title}\n", f"{entry.text}\n"]
                if others := _brief_members(entry, entries):
                    names = (f"`{it.name.partition('.')[2]}{it.signature}`" for it in others)
                    parts.append(f"It also has {', '.join(names)}.\n")
            if entry.attributes:
                rows = (f"| `{name}` | {text} |\n" for name, text in entry.attributes.items())
                parts.append("| attribute | meaning |\n| --- | --- |\n" + "".join(rows))
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
    print("\n".join(undocumented()))
