"""How states and records ask to be shown. `display` lies above them, and registers the answers."""

from functools import singledispatch
from typing import Any

from ludotheque.drawing.svg import Svg


@singledispatch
def as_svg(thing: object, *settings: Any) -> Svg:
    """A picture of `thing`."""
    raise TypeError(f"a {type(thing).__name__} has no picture")


@singledispatch
def as_html(thing: object) -> str:
    """A description of `thing` for a notebook."""
    raise TypeError(f"a {type(thing).__name__} has no HTML")
