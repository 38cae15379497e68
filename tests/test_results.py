"""The page of results, and the command that rebuilds its tables."""

import re

import pytest


@pytest.mark.slow
def test_each_table_of_the_page_has_its_measurement_and_is_rewritten_alone(tmp_path, monkeypatch):
    from scripts.results import __main__ as command

    text = command.PAGE.read_text("utf-8")
    shown = set(re.findall(r"<!-- /(\w+) -->", text))
    assert "bench" in shown
    assert shown == set(command.on_the_page()) <= set(command.TABLES)
    assert all(table.__doc__ for name, table in command.TABLES.items() if name not in shown)
    monkeypatch.setattr(command, "PAGE", tmp_path / "results.md")
    command.PAGE.write_text(text, "utf-8")
    command.rewrite("star", r"| \1 |")
    before, after = text.partition("<!-- star -->\n")[0], text.partition("<!-- /star -->")[2]
    expected = f"{before}<!-- star -->\n| \\1 |\n<!-- /star -->{after}"
    assert command.PAGE.read_text("utf-8") == expected
