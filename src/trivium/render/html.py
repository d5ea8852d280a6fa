"""A sheet as HTML, for a notebook or as part of a page."""

import functools
import re

import jinja2

from trivium.render.cells import show
from trivium.render.sheet import Sheet


@functools.cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("trivium.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(show=show, unbroken=_unbroken, kind=lambda block: type(block).__name__)
    return environment


def _unbroken(sentence: str) -> str:
    """With no break of line inside a vector or beside an operator."""
    return re.sub(r"(?<=\d,) (?=-?\d)| (?=[=≤≥<>×+] )|(?<= [=≤≥<>×+]) ", "\N{NO-BREAK SPACE}", sentence)


def to_html(sheet: Sheet) -> str:
    return templates().get_template("fragment.html").render(sheet=sheet)
