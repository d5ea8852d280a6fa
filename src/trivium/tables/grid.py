"""A table's cells as they were written, and where each row came from."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from trivium._inputs.arrays import Integers
from trivium.tables import limits
from trivium.tables.cells import unpadded
from trivium.tables.layout import Layout
from trivium.tables.names import distinct_names
from trivium.tables.wording import counted, quoted


@dataclass
class Grid:
    """`lines` holds each row's place in the file, counted from 1 in `unit`s: lines or rows."""

    cells: pl.DataFrame
    lines: Integers
    unit: str
    description: str
    has_header: bool = True
    usual_decimal: str | None = None
    notes: list[str] = field(default_factory=list)

    def where(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def tidy(self, layout: Layout | None = None) -> "Grid":
        """Take off the padding and the blank rows; with a layout, name the columns and drop repeats of the header."""
        limits.require_at_most(self.cells.width, limits.COLUMNS, "columns")
        self.cells = unpadded(self.cells)
        if layout:
            self.notes += layout.describe(self.unit)
            self.has_header = layout.names is not None
            self._drop(pl.all_horizontal(pl.all().is_null()), "with no values")
            self._name_columns(layout.names)
        if self.cells.is_empty():
            raise ValueError("the table has no rows" + (", only a header" if layout else ""))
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
        if len(names) > 1:
            same = [pl.nth(at).eq_missing(name or None) for at, name in enumerate(names[:50])]
            self._drop(pl.all_horizontal(same), "with the header again")
        self.cells.columns = distinct_names(" ".join(name.split()) for name in names)
        margins = [column.name for column, name in zip(self.cells, names, strict=True) if not (name or column.count())]
        self.cells = self.cells.drop(pl.selectors.by_name(margins))

    def _drop(self, condition: pl.Expr, reason: str) -> None:
        unwanted = self.cells.select(condition).to_series()
        if unwanted.any():
            first = self.where(unwanted.arg_true()[0])
            self.notes.append(f"Left out {counted(int(unwanted.sum()), 'row')} {reason}, from {first}.")
            self.cells, self.lines = self.cells.filter(~unwanted), self.lines[~unwanted.to_numpy()]
