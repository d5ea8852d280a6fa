"""A table's cells as they were written, and where each row came from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trivium.tables import limits
from trivium.tables.cells import cleaned
from trivium.tables.layout import Layout
from trivium.tables.names import distinct_names, require_usable
from trivium.tables.wording import counted, quoted

_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|合计|总计):?")


@dataclass
class Grid:
    """`lines` holds each row's place in the file, counted from 1 in `unit`s: lines or rows.

    `file` is named where a table is in several. `unnamed` lists the columns that the header gives no name.
    """

    cells: pl.DataFrame
    lines: NDArray[np.intp]
    unit: str
    description: str
    has_header: bool = True
    usual_decimal: str | None = None
    notes: list[str] = field(default_factory=list)
    file: str = ""
    unnamed: list[str] = field(default_factory=list)
    #: False if the reader knows that every cell is text or null, and that none is empty or has space around it.
    needs_cleaning: bool = True

    def where(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}" + (self.file and f" of {self.file}")

    def tidy(self, layout: Layout | None = None) -> Grid:
        """`tidy_batch` for a whole table, which must have rows. Empty columns with no name are margins."""
        self.tidy_batch(layout, is_last=True)
        if self.cells.is_empty():
            raise ValueError("the table has no rows" + (", only a header" if layout else ""))
        self.cells = self.cells.drop(pl.selectors.by_name(self.margins()))
        return self

    def margins(self) -> list[str]:
        return [name for name in self.unnamed if not self.cells[name].count()]

    def tidy_batch(self, layout: Layout | None, *, is_last: bool) -> Grid:
        """Take off the padding and the blank rows; with a layout, name the columns and drop what is not data."""
        limits.require_at_most(self.cells.width, limits.COLUMNS, "columns")
        require_usable((layout and layout.names) or self.cells.columns)
        if self.needs_cleaning:
            self.cells = cleaned(self.cells)
        if layout:
            self.notes += layout.describe(self.unit)
            self.has_header = layout.names is not None
            if all(column.has_nulls() for column in self.cells):
                self._drop(pl.all_horizontal(pl.all().is_null()), "with no values")
            self._name_columns(layout.names)
            if is_last:
                self._drop_totals(layout.keep)
        sizes = self.cells.select(pl.col(pl.String).str.len_bytes().max())
        for name, size in zip(sizes.columns, sizes.row(0) if sizes.width else (), strict=True):
            if (size or 0) > limits.CELL_BYTES:
                place = self.where(int(np.argmax(self.cells[name].str.len_bytes().fill_null(0).to_numpy())))
                limits.require_at_most(size, limits.CELL_BYTES, f"bytes in the cell of {quoted(name)} on {place}")
        return self

    def _name_columns(self, names: list[str] | None) -> None:
        if names is None:
            self.cells.columns = distinct_names([""] * self.cells.width)
            return
        if len(names) > 1 and self.cells.to_series(0).eq_missing(names[0] or None).any():
            same = [pl.nth(at).eq_missing(name or None) for at, name in enumerate(names[:50])]
            self._drop(pl.all_horizontal(same), "with the header again")
        self.cells.columns = distinct_names(" ".join(name.split()) for name in names)
        self.unnamed = [column for column, name in zip(self.cells.columns, names, strict=True) if not name]

    def _drop_totals(self, keep: Sequence[str]) -> None:
        """A last row that starts with a word such as Total, which no other row of that column has."""
        last = self.cells.row(-1) if len(self.cells) > 2 else ()
        at = next((at for at, cell in enumerate(last) if cell), None)
        if at is None or last[at] in keep or not _TOTAL.fullmatch(last[at]):
            return
        if (self.cells.to_series(at) == last[at]).sum() == 1:
            self._drop(pl.nth(at).eq_missing(last[at]), "of totals")
            self.notes[-1] += f" --keep {quoted(last[at])} overrides that."

    def _drop(self, condition: pl.Expr, reason: str) -> None:
        unwanted = self.cells.select(condition).to_series()
        if unwanted.any():
            first = self.where(unwanted.arg_true()[0])
            self.notes.append(f"Left out {counted(int(unwanted.sum()), 'row')} {reason}, from {first}.")
            self.cells, self.lines = self.cells.filter(~unwanted), self.lines[~unwanted.to_numpy()]
