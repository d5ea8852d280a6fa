"""Files cut into pieces, each of which any process can read by itself."""

import glob
import os
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from trivium.tables import limits
from trivium.tables.delimited import BLOCK, Dialect, find_form, open_text, parse_rows, text_blocks
from trivium.tables.grid import Grid
from trivium.tables.layout import Layout
from trivium.tables.options import ReadOptions
from trivium.tables.progress import Progress
from trivium.tables.reading import errors_of
from trivium.tables.sources import Source, find_format, plain_file, read_as, read_grid, source_name, typed_grid

#: A table of no more batches than this is held whole.
FEW_BATCHES = 4

_PROBED_ROWS = 1000
_STRING_BYTES = 16  # what a string takes in Polars, besides its text


@dataclass(frozen=True)
class WholeFile:
    path: Path
    options: ReadOptions
    known_names: tuple[str, ...]

    def read(self) -> Grid:
        return read_grid(self.path, self.options, self.known_names)


@dataclass(frozen=True)
class TextRows:
    """`length` characters from `start`, a position from `tell`. `layout` counts all the lines above them."""

    path: Path
    encoding: str
    dialect: Dialect
    layout: Layout
    start: int
    length: int
    is_last: bool = False

    def read(self) -> Grid:
        with read_as("csv"), open_text(self.path, self.encoding) as text:
            text.seek(self.start)
            grid = parse_rows(text_blocks(text, length=self.length), self.encoding, self.dialect, self.layout)
            return grid.tidy_batch(self.layout, is_last=self.is_last)


@dataclass(frozen=True)
class ParquetRows:
    path: Path
    start: int
    length: int

    def read(self) -> Grid:
        with read_as("parquet"):
            frame = _scan(self.path).slice(self.start, self.length).collect()
            grid = typed_grid(frame, self.start + np.arange(1, len(frame) + 1), "row", "Parquet")
            return grid.tidy_batch(None, is_last=False)


@dataclass(frozen=True)
class Piece:
    """`size` is roughly in bytes. `is_one_of_many` says that rows must be told by their file too."""

    name: str
    rows: WholeFile | TextRows | ParquetRows
    size: int
    is_one_of_many: bool

    def read(self) -> Grid:
        with errors_of(self.name):
            grid = self.rows.read()
        if not self.is_one_of_many:
            return grid
        return replace(grid, file=self.name, notes=[f"{self.name}: {note}" for note in grid.notes])


def find_files(sources: Sequence[Source]) -> list[str]:
    """Patterns become the files that they match, in order of name. A name that exists is never a pattern."""
    files = []
    for source in (os.fspath(each) for each in sources):
        if Path(source).exists() or glob.escape(source) == source:
            files.append(source)
        elif matches := [name for name in glob.glob(source, recursive=True) if not Path(name).is_dir()]:  # noqa: PTH207
            files += sorted(matches)
        else:
            raise ValueError(f"no file matches {source}")
    if not files:
        raise ValueError("no file is given")
    first_with: dict[str, int] = {}
    for at, file in enumerate(files):
        if first_with.setdefault(os.path.realpath(file), at) != at:
            raise ValueError(f"{source_name(file)} is given twice")
    return files


def cut_files(
    files: Sequence[str],
    options: ReadOptions,
    known_names: Collection[str],
    batch_bytes: int,
    scratch: Path,
    progress: Progress,
) -> list[Piece]:
    """The pieces of all the files, in order. Pipes and gzipped files are unpacked into `scratch` first."""
    pieces: list[Piece] = []
    known, is_one_of_many = tuple(known_names), len(files) > 1
    for file in files:
        name = source_name(file)
        with errors_of(name):
            path = plain_file(file, lambda: Path(tempfile.mkdtemp(dir=scratch))).absolute()
            kind, size = find_format(path, options), path.stat().st_size
            parts: list[tuple[WholeFile | TextRows | ParquetRows, int]] = [(WholeFile(path, options, known), size)]
            with read_as(kind):
                if kind == "parquet":
                    slices = list(_cut_parquet(path, batch_bytes))
                    parts = [*slices] if is_one_of_many or len(slices) > FEW_BATCHES else parts
                elif kind == "csv" and (is_one_of_many or size > FEW_BATCHES * batch_bytes):
                    runs: list[TextRows] = []
                    for run in _cut_text(path, options, known, batch_bytes):
                        progress(f"Measuring {name}", len(runs) * batch_bytes, size)
                        known = known or tuple(run.layout.names or ())  # they tell the next file's header
                        runs.append(run)
                    parts = [(run, run.length) for run in _ended(runs)]
        pieces += [Piece(name, rows, size, is_one_of_many) for rows, size in parts]
    return pieces


def bytes_in(frame: pl.DataFrame) -> int:
    return int(frame.estimated_size()) + _STRING_BYTES * len(frame) * frame.dtypes.count(pl.String())


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False, low_memory=True)


def _cut_parquet(path: Path, batch_bytes: int) -> Iterator[tuple[ParquetRows, int]]:
    """By the rows' size in memory, of which the size of a compressed file says little."""
    n_rows = _scan(path).select(pl.len()).collect().item()
    starts = {max(0, n_rows - _PROBED_ROWS) * quarter // 4 for quarter in range(5)}
    probes = (_scan(path).slice(start, _PROBED_ROWS).collect() for start in starts)
    row_bytes = 1 + max(bytes_in(rows) // max(len(rows), 1) for rows in probes)
    step = max(1, batch_bytes // row_bytes)
    for start in range(0, n_rows, step):
        yield ParquetRows(path, start, step), min(step, n_rows - start) * row_bytes


def _cut_text(path: Path, options: ReadOptions, known_names: Collection[str], batch_bytes: int) -> Iterator[TextRows]:
    with open_text(path, options.encoding) as text:
        dialect, layout = find_form(text, options, known_names)
        start, length, n_lines = text.tell(), 0, 0
        for block in text_blocks(text, min(batch_bytes, BLOCK)):
            rows = block + _rest_of_row(block, text, dialect)
            length, n_lines = length + len(rows), n_lines + rows.count("\n")
            if length >= batch_bytes:
                yield TextRows(path, text.encoding, dialect, layout, start, length)
                layout = replace(layout, lines_above=layout.lines_above + n_lines, titles=[])
                start, length, n_lines = text.tell(), 0, 0
        if length:
            yield TextRows(path, text.encoding, dialect, layout, start, length)


def _ended(runs: list[TextRows]) -> list[TextRows]:
    """A short last run joins the one before, since a row of totals is known only beside others."""
    if len(runs) > 1 and 2 * runs[-1].length < runs[-2].length:
        runs[-2:] = [replace(runs[-2], length=runs[-2].length + runs[-1].length)]
    return [*runs[:-1], *(replace(run, is_last=True) for run in runs[-1:])]


def _rest_of_row(block: str, text: TextIO, dialect: Dialect) -> str:
    """The further lines of a quoted cell that is open at the end of the block. One that never closes is cut short."""
    if not dialect.quote or dialect.quote not in block:
        return ""
    closed = _closed_quotes(dialect)
    lines, length, is_open = [], 0, not closed.fullmatch(block)
    while is_open and length <= limits.LINE_BYTES and (line := text.readline(limits.LINE_BYTES)):
        lines.append(line)
        length, is_open = length + len(line), not closed.fullmatch(dialect.quote + line)
    return "".join(lines)


def _closed_quotes(dialect: Dialect) -> re.Pattern[str]:
    """Matches text that ends outside quotes. Only a quote at the start of a cell opens any, so counting is no use."""
    separator, quote, escape = map(re.escape, (dialect.separator, dialect.quote, dialect.escape))
    opening = rf"(?:(?<![^{separator}\n])|(?<= )(?<![^{separator}\n] )){quote}"
    inside = rf"(?:[^{quote}{escape}]++|{escape}{quote if escape == quote else '.'})*+"
    return re.compile(rf"(?:[^{quote}]++|{opening}{inside}{quote}|(?!{opening}){quote})*+", re.DOTALL)
