"""From a path or standard input to a grid of cells, whatever the format."""

import gzip
import io
import json
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from python_calamine import CalamineError, CalamineWorkbook

from trivium.tables import limits
from trivium.tables.delimited import open_text, read_delimited
from trivium.tables.forking import require_polars_threads
from trivium.tables.grid import Grid
from trivium.tables.layout import TOP_ROWS, Row, find_layout
from trivium.tables.names import distinct_names, match_names
from trivium.tables.options import ReadOptions
from trivium.tables.wording import listed, quoted

type Source = str | os.PathLike[str]

_SIGNATURES = {
    "parquet": rb"PAR1",
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "jsonl": rb'(\xef\xbb\xbf|\xff\xfe)?[\s\0[]*\{[\s\0]*"',
    "csv": rb"",
}


def source_name(source: Source) -> str:
    return "standard input" if source == "-" else os.fspath(source)


def read_grid(source: Source, options: ReadOptions, known_names: Collection[str] = ()) -> Grid:
    require_polars_threads()
    with ExitStack() as folders:
        path = plain_file(source, lambda: Path(folders.enter_context(tempfile.TemporaryDirectory(prefix="trivium-"))))
        kind = find_format(path, options)
        with read_as(kind):
            if kind == "csv":
                return read_delimited(path, options, known_names)
            if kind == "excel":
                return _read_excel(path, options, known_names)
            return _read_parquet(path) if kind == "parquet" else _read_json_lines(path, options)


def find_format(path: Path, options: ReadOptions) -> str:
    """The format is told from the content, since a pipe has no suffix and a suffix often lies."""
    start = _start(path)
    kind = options.format or next(kind for kind, signature in _SIGNATURES.items() if re.match(signature, start))
    if kind == "csv":
        options.refuse(["sheet"], "a text file")
    elif kind == "excel":
        options.refuse(["encoding", "separator", "quote"], "an Excel file")
    else:
        options.refuse(["separator", "quote", "skip", "header", "sheet"], "Parquet or JSON Lines")
    if kind == "parquet":
        options.refuse(["encoding"], "Parquet")
    return kind


@contextmanager
def read_as(kind: str) -> Iterator[None]:
    """Turns the readers' own errors into ours."""
    try:
        yield
    except UnicodeError as error:
        raise ValueError(f"the text is not valid {getattr(error, 'encoding', '')}. Give its --encoding") from None
    except (CalamineError, OverflowError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(f"it cannot be read as {kind}: {str(error).splitlines()[0]}") from None


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(64)


def plain_file(source: Source, scratch: Callable[[], Path]) -> Path:
    """An uncompressed file that can be read more than once. `scratch` gives a folder, if it takes a copy."""
    path = Path(source)
    if source == "-" or not path.is_file():
        with open(sys.stdin.fileno() if source == "-" else source, "rb", closefd=source != "-") as stream:
            path = _copy(stream, scratch() / "piped")
    if _start(path).startswith(b"\x1f\x8b"):
        try:
            with gzip.open(path) as unzipped:
                path = _copy(unzipped, scratch() / "unzipped")
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"the gzip data is damaged: {error}") from None
    return path


def _copy(stream: io.BufferedIOBase, path: Path) -> Path:
    with path.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return path


def _read_parquet(path: Path) -> Grid:
    with path.open("rb") as file:
        frame = pl.read_parquet(file)
    return typed_grid(frame, np.arange(1, len(frame) + 1), "row", "Parquet").tidy()


def _read_json_lines(path: Path, options: ReadOptions) -> Grid:
    """With Python's parser, since Python writes NaN for a gap and stricter parsers refuse it."""
    with open_text(path, options.encoding) as text:
        content = text.read()
    is_array = content.lstrip().startswith("[")
    records: dict[int, Any] = {}
    for line, written in enumerate([content] if is_array else content.split("\n"), 1):
        try:
            if written.strip():
                records[line] = json.loads(written)
        except (json.JSONDecodeError, RecursionError) as error:
            place = line + getattr(error, "lineno", 1) - 1
            raise ValueError(f"line {place} is not valid JSON: {getattr(error, 'msg', error)}") from None
    records, unit = (dict(enumerate(records[1], 1)), "row") if is_array else (records, "line")
    if others := [place for place, record in records.items() if not isinstance(record, dict)]:
        raise ValueError(f"{unit} {others[0]} is not a JSON object")
    if not any(records.values()):
        raise ValueError("the table is empty")
    frame = pl.from_dicts(list(records.values()), infer_schema_length=None, strict=False)
    _require_all_kept(frame, records, unit)
    return typed_grid(frame, np.array(list(records)), unit, "JSON" if is_array else "JSON Lines").tidy()


def _require_all_kept(frame: pl.DataFrame, records: dict[int, Any], unit: str) -> None:
    """Polars puts a null for a value that its column's type cannot hold, such as a number among objects."""
    places = list(records)
    for column in frame:
        for row in column.is_null().arg_true():
            if (value := records[places[row]].get(column.name)) is not None:
                raise ValueError(
                    f"{unit} {places[row]} has {quoted(str(value))} in {quoted(column.name)}, "
                    f"which does not fit the column's other values"
                )


def typed_grid(frame: pl.DataFrame, lines: NDArray[np.intp], unit: str, description: str) -> Grid:
    while nested := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    frame = frame.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    frame.columns = distinct_names(name.strip() for name in frame.columns)
    return Grid(frame, lines, unit, description)


def _read_excel(path: Path, options: ReadOptions, known_names: Collection[str]) -> Grid:
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        names = book.sheet_names
        wanted = names if options.sheet is None else [_find_sheet(names, str(options.sheet))]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted]
        most_cells = max(sheet.height * sheet.width for sheet in sheets)
        sheet = next(sheet for sheet in sheets if 10 * sheet.height * sheet.width >= most_cells)  # not a cover page
        limits.require_at_most(sheet.width, limits.COLUMNS, "columns")
        first, values = 1 + (sheet.start or (0, 0))[0], sheet.to_python()
    rows = [[_excel_text(value) for value in row] for row in values]
    # Fractions stored as numbers get a point here. Without any, a point was typed, and may group thousands.
    decimal = "." if any(isinstance(value, float) and value % 1 for row in values for value in row) else None
    top = [Row(cells, line, line) for line, cells in enumerate(rows[: TOP_ROWS + (options.skip or 0)], first)]
    layout = find_layout(top, options, known_names)
    start = layout.lines_above + 1 - first
    cells = pl.DataFrame(rows[start:], {f"cell{at}": pl.String for at in range(layout.width)}, orient="row")
    description = f"Excel sheet {quoted(sheet.name)}" + (f", one of {len(names)}" if len(names) > 1 else "")
    return Grid(cells, first + np.arange(start, len(rows)), "row", description, usual_decimal=decimal).tidy(layout)


def _find_sheet(sheets: list[str], wanted: str) -> str:
    if found := match_names([wanted], sheets):
        return found[wanted]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise ValueError(f"there is no sheet {quoted(wanted)}. The sheets are {listed(sheets)}")


def _excel_text(value: Any) -> str:
    """A sheet mixes titles, numbers and marks in a column, so its cells go through the same rules as text."""
    value = value.total_seconds() if isinstance(value, timedelta) else value
    return str(value).strip().removesuffix(".0") if isinstance(value, float) else str(value).strip()
