"""Scenes as SVG. It needs no pygame, and uses no ids or styles, so pictures can share a page."""

import base64
from collections.abc import Sequence
from html import escape
from itertools import groupby

from ludotheque.render.scene import Bitmap, Colour, Disc, Label, Point, Polygon, Scene, Shape
from ludotheque.support.text import printable

# What every shape inherits from the <svg> element.
ROOT_ATTRIBUTES = {
    "font-family": "Helvetica, Arial, 'Liberation Sans', sans-serif",
    "font-weight": "bold",
    "stroke-linecap": "round",
    "stroke-linejoin": "round",
}
_LETTER_WIDTH = 0.58  # of the type's size, on average; only the reader's browser knows the font
_MIDDLE_TO_BASELINE = 0.35  # few programs but browsers honour `dominant-baseline`


class Svg(str):
    """The text of an SVG file, which a notebook shows as a picture."""

    def _repr_svg_(self) -> str:
        return str(self)


def _number(value: float) -> str:
    return f"{round(value, 1) + 0.0:g}"


def hex_colour(colour: Colour) -> str:
    """A `colour` as CSS writes it, without its opacity."""
    return "#" + bytes(map(round, colour[:3])).hex()


def _paint(kind: str, colour: Colour) -> str:
    opacity = f' {kind}-opacity="{colour[3] / 255:.2f}"' if len(colour) > 3 else ""
    return f'{kind}="{hex_colour(colour)}"{opacity}'


def _path(points: Sequence[Point], origin: Point) -> str:
    pairs = (f"{_number(x - origin[0])},{_number(y - origin[1])}" for x, y in points)
    distinct = [pair for pair, _ in groupby(pairs)]
    return "M" + " ".join(distinct * 2 if len(distinct) == 1 else distinct)  # one point is a dot


def _text(label: Label, origin: Point) -> str:
    text = printable(label.text)
    if not text.strip():
        return ""
    size = min(label.size, label.max_width / (_LETTER_WIDTH * len(text)))
    x, y = label.at[0] - origin[0], label.at[1] - origin[1] + _MIDDLE_TO_BASELINE * size
    anchor = ' text-anchor="middle"' if label.align == "centre" else ""
    return (
        f'<text x="{_number(x)}" y="{_number(y)}" font-size="{_number(size)}"{anchor} '
        f"{_paint('fill', label.colour)}>{escape(text)}</text>"
    )


def element(shape: Shape, origin: Point = (0, 0)) -> str:
    """The markup of one `shape`, with its coordinates measured from `origin`."""
    if isinstance(shape, Label):
        return _text(shape, origin)
    if isinstance(shape, Bitmap):
        x, y = _number(shape.at[0] - origin[0]), _number(shape.at[1] - origin[1])
        return (
            f'<image x="{x}" y="{y}" width="{shape.width}" height="{shape.height}" '
            f'href="data:image/webp;base64,{base64.b64encode(shape.webp).decode()}"/>'
        )
    if isinstance(shape, Disc):
        x, y = _number(shape.centre[0] - origin[0]), _number(shape.centre[1] - origin[1])
        fill = _paint("fill", shape.colour)
        return f'<circle cx="{x}" cy="{y}" r="{_number(max(shape.radius, 0))}" {fill}/>'
    if not shape.points:
        return ""
    if isinstance(shape, Polygon):
        return f'<path d="{_path(shape.points, origin)}Z" {_paint("fill", shape.colour)}/>'
    return (
        f'<path d="{_path(shape.points, origin)}" fill="none" {_paint("stroke", shape.colour)} '
        f'stroke-width="{_number(shape.width)}"/>'
    )


def to_svg(scene: Scene, title: str = "", scale: float = 1) -> Svg:
    """Return a scene as SVG, at `scale` times its size. Screen readers speak the `title`."""
    inherited = " ".join(f'{name}="{value}"' for name, value in ROOT_ATTRIBUTES.items())
    return Svg(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {scene.width} {scene.height}" '
        f'width="{_number(scene.width * scale)}" height="{_number(scene.height * scale)}" '
        f'style="max-width:100%;height:auto" role="img" {inherited}>'
        f"<title>{escape(printable(title))}</title>"
        # A surface of pixels starts black, and a drawing may count on that.
        f'<rect width="{scene.width}" height="{scene.height}"/>'
        f"{''.join(map(element, scene.shapes))}</svg>"
    )
