"""Reading a table as people have it: `read_table`, and the `Table` behind it that remembers how it was read."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import polars as pl

from trivium._inputs.parameters import check_parameter, one_of
from trivium._runtime.threads import map_blocks
from trivium.tables.cell_types import (
    day_numbers,
    decide_types,
    is_mostly_numbers,
    merged_spellings,
    words_among_numbers,
)
from trivium.tables.cells import STRING, CellKind, CellType
from trivium.tables.grid import Grid
from trivium.tables.names import find_column
from trivium.tables.options import ReadOptions
from trivium.tables.schema import Schema
from trivium.tables.sources import Source, read_grid, source_name
from trivium.tables.wording import counted, listed, quoted
lazy from trivium.tables.classifier import TableClassifier

_SHORT_ROWS = 5000
_CELLS_FOR_A_THREAD = 2**16
_ADVICE = "Mend it, mark it as a gap with --missing {}, or read the column with train's --category or --ignore"


@dataclass(frozen=True)
class Table:
    """A file's values in `frame`, its cells as written in `grid`, and the `schema` that led from one to the other."""

    name: str
    frame: pl.DataFrame
    grid: Grid
    schema: Schema

    def only(self, row: int) -> Table:
        grid = replace(self.grid, cells=self.grid.cells[row], lines=self.grid.lines[row : row + 1])
        return replace(self, frame=self.frame[row], grid=grid)

    def summary(self) -> str:
        return summarise(self.name, self.frame.height, self.grid, self.schema)


@dataclass(frozen=True)
class Typing:
    """How cells become values: decided once, and applied to any batch.

    `names` renames the grid's columns. The kinds of the `noted` columns may surprise, so their odd cells are told.
    """

    names: dict[str, str]
    schema: Schema
    noted: list[str]

    @classmethod
    def decide(
        cls,
        grid: Grid,
        options: ReadOptions,
        kinds: Mapping[Any, CellKind] | None = None,
        like: Schema | None = None,
        only: Sequence[str] = (),
    ) -> Self:
        names = like.names_for(grid) if like else {}
        cells = grid.cells.rename(names)
        required = {column: like.types.get(column, STRING) for column in cells.columns} if like else {}
        if only:
            wanted = {find_column(cells.columns, column) for column in only}
            required = {column: STRING for column in cells.columns if column not in wanted}
        for column, kind in (kinds or {}).items():
            check_parameter("read_table", "types", kind, one_of("number", "date", "string"))
            required[find_column(cells.columns, column)] = CellType(kind)
        types = decide_types(cells, options, required, grid.usual_decimal)
        noted = [
            name
            for name, each in types.items()
            if name not in required
            and (each.kind == "date" or (each.kind == "string" and is_mostly_numbers(cells[name], each.gaps)))
        ]
        return cls(names, Schema(types, grid.has_header), noted)

    def apply(self, name: str, grid: Grid) -> Table:
        cells = grid.cells.rename(self.names)
        frame = parse_cells(cells, self.schema.types, grid.where, _ADVICE)
        notes = [*grid.notes, *filter(None, (_note_on_kind(cells[each], frame[each], grid) for each in self.noted))]
        return Table(name, frame, replace(grid, notes=notes), self.schema)


def summarise(name: str, n_rows: int, grid: Grid, schema: Schema) -> str:
    size = f"{counted(n_rows, 'row')} and {counted(len(schema.types), 'column')}"
    parts = [grid.description, "with column names" if grid.has_header else "with no header"]
    if any(cell_type.decimal == "," for cell_type in schema.types.values()):
        parts.append("decimal commas")
    return f"Read {size} from {name}: {', '.join(parts)}."


@contextmanager
def errors_of(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def read_table(
    source: Source,
    *,
    types: Mapping[str | int, CellKind] | None = None,
    like: TableClassifier | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Read CSV or TSV (gzipped too), Excel, Parquet or JSON Lines into a Polars frame.

    The format, encoding, separator, header, decimal mark and gaps are found from the content. Where the content
    allows two readings, a ValueError names the cause and the option that settles it. Anything left out, such as a
    title, is told in a warning.

    Parameters
    ----------
    source : str or path
        A file, or "-" for standard input.
    types : dict, optional
        "number", "date" or "string" for any column, by name or by position from 1.
    like : TableClassifier, optional
        A fitted model. Its columns are found by name, or by position if there is no header, and read as in training.
    format : {"csv", "excel", "parquet", "jsonl"}, optional
    encoding : str, optional
    separator : str, optional
        One character, "tab", or "space" for any run of spaces.
    quote : str, optional
        One character, or "none".
    skip : int, optional
        The number of lines above the table.
    header : bool, optional
        Without a header the columns are named "column1", "column2" and so on.
    sheet : str or int, optional
        A name, or a position from 1. The default is the first sheet with at least a tenth as many cells as
        the largest.
    decimal : {".", ","}, optional
    dates : {"dmy", "mdy"}, optional
    missing : list of str, optional
        More cells that mark a gap, such as "-999".
    keep : list of str, optional
        Cells that are values although they usually mark a gap, such as "NA".

    Returns
    -------
    polars.DataFrame
        Gaps are nulls.

    Examples
    --------
    >>> penguins = read_table("examples/penguins.csv")
    >>> penguins.shape, penguins["sex"].null_count()
    ((344, 8), 11)
    """
    table = open_table(source, ReadOptions(**options), types, like.schema_ if like else None)
    asked = {find_column(table.frame.columns, column) for column in types or ()}
    spelled, notes = [], list(table.grid.notes)
    # Any column may become a target, and a frame does not remember how its numbers were written.
    for values, cells in () if like else zip(table.frame, table.grid.cells, strict=True):
        if values.name not in asked and (merged := merged_spellings(values, cells)):
            spelled.append(cells.set(values.is_null(), None))
            notes.append(
                f"Column {quoted(values.name)} stays strings, since as numbers {listed(merged)} would merge. "
                f"types={{{values.name!r}: 'number'}} overrides that."
            )
    for note in notes:
        warnings.warn(f"{table.name}: {note}", stacklevel=2)
    return table.frame.with_columns(spelled) if spelled else table.frame


def open_table(
    source: Source,
    options: ReadOptions,
    kinds: Mapping[Any, CellKind] | None = None,
    like: Schema | None = None,
    only: Sequence[str] = (),
) -> Table:
    """Read a table. Columns that are not in `like`, or not in `only` if that is given, stay strings."""
    name = source_name(source)
    with errors_of(name):
        grid = read_grid(source, options, like.types if like else ())
        return Typing.decide(grid, options, kinds, like, only).apply(name, grid)


def parse_cells(
    cells: pl.DataFrame, types: Mapping[str, CellType], where: Callable[[int], str], advice: str
) -> pl.DataFrame:
    """The values of any batch of rows. A stray cell is an error."""
    columns, written = _short_strings(cells, types), cells.get_columns()
    left = [column for column in written if column.name not in columns]

    def parse(start: int, stop: int) -> list[tuple[pl.Series, pl.Series]]:
        return [types[column.name].parse(column) for column in left[start:stop]]

    parsed = map_blocks(parse, len(left), 1 + _CELLS_FOR_A_THREAD // (1 + len(cells)))
    for column, (values, strays) in zip(left, chain.from_iterable(parsed), strict=True):
        if len(strays):
            word, kind = quoted(column[strays[0]]), types[column.name].kind
            more = f" (and {counted(len(strays) - 1, 'more cell')})" if len(strays) > 1 else ""
            raise ValueError(
                f"{where(strays[0])} has {word} in {quoted(column.name)}, a column of {kind}s{more}. "
                + advice.format(word)
            )
        columns[column.name] = values
    return pl.DataFrame([columns[column.name] for column in written])


def _short_strings(cells: pl.DataFrame, types: Mapping[str, CellType]) -> dict[str, pl.Series]:
    """Columns of strings are read end to end, where a call for each would cost more than the copy."""
    alike: dict[CellType, list[pl.Series]] = {}
    for column in cells if len(cells) <= _SHORT_ROWS else ():
        if types[column.name].kind == "string" and column.dtype == pl.String:
            alike.setdefault(types[column.name], []).append(column)
    found: dict[str, pl.Series] = {}
    for cell_type, columns in alike.items():
        values, _ = cell_type.parse(pl.concat(columns, rechunk=True))
        found |= {own.name: values.slice(at * len(own), len(own)).alias(own.name) for at, own in enumerate(columns)}
    return found


def _note_on_kind(written: pl.Series, values: pl.Series, grid: Grid) -> str | None:
    name = quoted(values.name)
    if values.dtype == pl.String and len(words := words_among_numbers(values)):
        return (
            f"Column {name} is not read as numbers, since {grid.where(words[0])} has "
            f"{quoted(values[words[0]])} ({counted(len(words), 'such cell')})."
        )
    if values.dtype.is_temporal() and written.dtype == pl.String and len(days := day_numbers(written)):
        return (
            f"Column {name} has a spreadsheet's numbers for dates in {counted(len(days), 'row')}, from "
            f"{grid.where(days[0])}, where {quoted(written[days[0]])} is read as {values[days[0]]}. "
            f"--number overrides that."
        )
    return None
