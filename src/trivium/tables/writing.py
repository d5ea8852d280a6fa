"""Writing a table of results."""

import io
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import BinaryIO

import polars as pl

from trivium.tables.atomic import atomic_write
from trivium.tables.cells import is_nested
from trivium.tables.names import distinct_names

_FORMULA = r"^\s*([=@]|[+-].)"
_SIGNED_NUMBER = r"^[+-][\d.,]+([eE][+-]?\d+)?%?$"

type Writer = Callable[[Iterable[pl.DataFrame], BinaryIO], None]


def write_table(frames: Iterable[pl.DataFrame], path: Path | None) -> None:
    """A table's batches, to a file in the format of its suffix, or as CSV to standard output."""
    if path is None:
        sys.stdout.flush()
        _write_delimited(",", frames, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    write = writer_for(path)
    with atomic_write(path) as file:
        write(frames, file)


def writer_for(path: Path) -> Writer:
    match path.suffix.lower():
        case ".parquet":
            return _write_parquet
        case ".jsonl" | ".ndjson":
            return _write_json_lines
        case ".tsv":
            return partial(_write_delimited, "\t")
        case ".csv" | ".txt" | "":
            return partial(_write_delimited, ",")
    raise ValueError(f"cannot write {path}: the name must end in .csv, .tsv, .parquet or .jsonl")


def _write_delimited(separator: str, frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    for at, frame in enumerate(frames):
        _as_text(frame).write_csv(text := io.BytesIO(), separator=separator, include_header=not at)
        file.write(text.getbuffer())


def _write_json_lines(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    for frame in frames:
        frame.with_columns(pl.col(pl.Binary).bin.encode("hex")).write_ndjson(file)


def _write_parquet(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """Polars cannot add to a Parquet file, but it can stream several into one."""
    with tempfile.TemporaryDirectory(prefix="trivium-") as folder:
        parts = []
        for at, frame in enumerate(frames):
            parts.append(Path(folder, f"{at}.parquet"))
            frame.write_parquet(parts[-1], compression="lz4", statistics=False)
        pl.scan_parquet(parts, glob=False, low_memory=True).sink_parquet(file)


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
    if risky.any():
        risky &= cells.cast(pl.Float64, strict=False).is_finite().not_().fill_null(True)  # the quick test first
    if not risky.any():
        return cells
    return ("'" + cells).zip_with(risky & ~cells.str.contains(_SIGNED_NUMBER), cells)
