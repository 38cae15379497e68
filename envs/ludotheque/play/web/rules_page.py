"""A game's rules as HTML: those of its page in the manual, or else the docstring of its class."""

import inspect
import re
from typing import Any

from markdown_it import MarkdownIt

from ludotheque.core.game import Game
from ludotheque.support.files import shipped_folder


def _source(game: Game[Any]) -> str:
    page = shipped_folder("docs") / "games" / f"{game.name}.md"
    if page.is_file() and (
        found := re.search(r"(?ms)^## Rules$(.*?)^## ", page.read_text("utf-8"))
    ):
        return found[1]
    return inspect.cleandoc(type(game).__doc__ or "The class of this game has no docstring.")


def rules_html(game: Game[Any]) -> str:
    """The rules of `game`. Raw HTML in them is escaped, and links and images are left out."""
    markdown = MarkdownIt("js-default")
    for token in ("link_open", "link_close", "image"):
        markdown.add_render_rule(token, lambda *_: "")
    return str(markdown.render(_source(game)))
