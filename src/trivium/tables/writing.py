"""Writing a table of results."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import polars as pl

from trivium.tables.atomic import atomic_write
from trivium.tables.cells import is_nested
from trivium.tables.names import distinct_names

_FORMULA = r"^\s*([=@]|[+-].)"
_SIGNED_NUMBER = r"^[+-][\d.,]+([eE][+-]?\d+)?%?$"

Writer = Callable[[pl.DataFrame, BinaryIO], None]


def write_table(frame: pl.DataFrame, path: Path | None) -> None:
    """To a file in the format of its suffix, or as CSV to standard output."""
    if path is None:
        sys.stdout.flush()
        sys.stdout.buffer.write(_as_text(frame).write_csv().encode())
        sys.stdout.buffer.flush()
        return
    write = writer_for(path)
    with atomic_write(path) as file:
        write(frame, file)


def writer_for(path: Path) -> Writer:
    match path.suffix.lower():
        case ".parquet":
            return lambda frame, file: frame.write_parquet(file)
        case ".jsonl" | ".ndjson":
            return lambda frame, file: frame.with_columns(pl.col(pl.Binary).bin.encode("hex")).write_ndjson(file)
        case ".tsv":
            return lambda frame, file: _as_text(frame).write_csv(file, separator="\t")
        case ".csv" | ".txt" | "":
            return lambda frame, file: _as_text(frame).write_csv(file)
    raise ValueError(f"cannot write {path}: the name must end in .csv, .tsv, .parquet or .jsonl")


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    """Cells that a spreadsheet will show and not run."""
    columns = []
    for column, name in zip(frame, distinct_names(_defused(pl.Series(frame.columns))), strict=True):
        if is_nested(column):
            column = pl.Series([None if cell is None else str(cell) for cell in column.to_list()], dtype=pl.String)
        columns.append((_defused(column) if column.dtype == pl.String else column).alias(name))
    return pl.DataFrame(columns)


def _defused(cells: pl.Series) -> pl.Series:
    risky = cells.str.contains(_FORMULA)
    if not risky.any():
        return cells
    return ("'" + cells).zip_with(risky & ~cells.str.contains(_SIGNED_NUMBER), cells)
