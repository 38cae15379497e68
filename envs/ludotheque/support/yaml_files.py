"""YAML as people type it: safe, bounded, and strict about what is ambiguous."""

import re
from pathlib import Path
from typing import Any

import yaml

from ludotheque.support.errors import InputError, shorten
from ludotheque.support.files import read_text

MAX_BYTES = 262_144
MAX_DEPTH = 20
MAX_VALUES = 20_000  # with aliases expanded

_INT, _FLOAT = "tag:yaml.org,2002:int", "tag:yaml.org,2002:float"
_MERGE = "tag:yaml.org,2002:merge"
_REPLACED = (_INT, _FLOAT, "tag:yaml.org,2002:timestamp", "tag:yaml.org,2002:value")


def _refuse(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


class _Loader(yaml.SafeLoader):
    """Numbers are decimal: `1e-3` is one, `010` is ten, and `1:30` and dates stay text."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag not in _REPLACED]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = self._values = 0
        self._sizes: dict[int, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if self._depth >= MAX_DEPTH:
            raise _refuse(f"nested deeper than the limit of {MAX_DEPTH} levels", event.start_mark)
        before = self._values
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            self._values += self._sizes.get(id(node), MAX_VALUES)  # unsized: it contains itself
        else:
            self._values += 1
            self._sizes[id(node)] = self._values - before
        if self._values > MAX_VALUES:
            problem = f"more than the limit of {MAX_VALUES:,} values, with aliases expanded"
            raise _refuse(problem, event.start_mark)
        if isinstance(node, yaml.MappingNode):
            _refuse_duplicates(node)
        return node


def _refuse_duplicates(mapping: yaml.MappingNode) -> None:
    lines: dict[str, int] = {}
    for key, _ in mapping.value:
        if not isinstance(key, yaml.ScalarNode) or key.tag == _MERGE:
            continue
        if key.value in lines:
            problem = f"duplicate key {shorten(key.value)}, first set on line {lines[key.value]}"
            raise _refuse(problem, key.start_mark)
        lines[key.value] = key.start_mark.line + 1


_DIGITS = r"[0-9](?:_?[0-9]){0,40}"
for _tag, _pattern in (
    (_INT, rf"[-+]?{_DIGITS}$"),
    (_FLOAT, rf"[-+]?(?:{_DIGITS}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"),
):
    _Loader.add_implicit_resolver(_tag, re.compile(_pattern), list("-+.0123456789"))
_Loader.add_constructor(_INT, lambda loader, node: int(node.value))


def parse_yaml(text: str, source: str) -> Any:
    """The value of a `text`. Errors name its `source` and the line."""
    # Web pages and word processors put in spaces that YAML would take as part of a key.
    text = text.replace("\u00a0", " ").replace("\u202f", " ")
    if "\t" in text:
        text = "\n".join(line.rstrip(" \t") for line in text.split("\n"))
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        is_at_tab = error.problem_mark and text.startswith("\t", error.problem_mark.index)
        problem = "a tab, where YAML takes only spaces" if is_at_tab else error.problem
        raise InputError(f"{source}, line {line}: {problem}") from None
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError) as error:
        # PyYAML lets the built-in errors out when a value does not fit its explicit tag.
        raise InputError(f"{source} is not valid YAML: {str(error).splitlines()[0]}") from None


def read_yaml(path: Path) -> dict[Any, Any]:
    """The mapping that a file holds."""
    content = parse_yaml(read_text(path, MAX_BYTES), str(path))
    if content is None:
        raise InputError(f"{path} is empty")
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `key: value` lines, not {shorten(content, 60)}")
    return content
