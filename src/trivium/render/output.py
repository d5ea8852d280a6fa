"""What a record's methods call. Jinja and Matplotlib load only for the formats that need them."""

from collections.abc import Sequence
from typing import Any

lazy from matplotlib.axes import Axes

from trivium.render.data import to_frame, to_json
from trivium.render.latex import to_latex
from trivium.render.markdown import to_markdown
from trivium.render.sheet import Table, stepped_tables
from trivium.render.sheets import sheet_of
from trivium.render.text import to_text
from trivium.render.words import Words
from trivium.trace.record import Record
lazy from trivium.render.figures.records import plot_record
lazy from trivium.render.html import to_html
lazy from trivium.render.page import to_page

__all__ = ["frame", "page", "plot", "to_json", "write"]


def write(record: Record, format: str, lang: str, *, document: bool = False) -> str:
    sheet = sheet_of(record, Words(lang))
    if format == "html":
        return to_html(sheet)
    if format == "latex":
        return to_latex(sheet, document=document)
    return to_markdown(sheet) if format == "markdown" else to_text(sheet)


def frame(record: Record, library: str, lang: str) -> Any:
    """The last table of steps and its like, such as one for each class; or the first table, if none has steps."""
    sheet = sheet_of(record, Words(lang))
    tables = stepped_tables(sheet) or [block for block in sheet if isinstance(block, Table)][:1]
    if not tables:
        fields = vars(record)
        tables = [Table(list(fields), [list(fields.values())])]
    return to_frame([table for table in tables if table.columns == tables[-1].columns], library)


def page(record: Record, lang: str, features: Sequence[int | str] | None) -> str:
    return to_page(record, Words(lang), features)


def plot(record: Record, ax: Any, step: int, features: Sequence[int | str] | None, lang: str) -> Axes:
    return plot_record(record, ax, step, features, Words(lang))
