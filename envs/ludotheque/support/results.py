"""The base of every report, which gives it as text, as JSON, in a notebook and to pandas."""

from abc import ABC, abstractmethod
from dataclasses import fields, is_dataclass
from typing import Any

from ludotheque.support.errors import import_extra
from ludotheque.support.text import ResultTable


class Result(ABC):
    """What a command found. A subclass is usually a dataclass, and need only define `table`."""

    @abstractmethod
    def table(self) -> ResultTable:
        """Return the table that `print` shows. It can be converted to HTML, Markdown or LaTeX."""

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints, which is everything but the records."""
        return plain_fields(self)

    def to_pandas(self) -> Any:
        """Return the table's rows as a pandas `DataFrame`. This needs pandas to be installed."""
        return import_extra("pandas", "pandas").DataFrame(self._data_rows())

    def _data_rows(self) -> list[dict[str, Any]]:
        """The rows of `to_pandas`. Override this if the table's cells are rounded to text."""
        table = self.table()
        return [dict(zip(table.header, row, strict=True)) for row in table.rows]

    def __str__(self) -> str:
        return str(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html()


def plain_fields(result: Any) -> dict[str, Any]:
    """The fields of a dataclass that count when it is compared, as dictionaries and lists."""
    return {it.name: _plain(getattr(result, it.name)) for it in fields(result) if it.compare}


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return plain_fields(value) if is_dataclass(value) else value
