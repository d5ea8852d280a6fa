"""CSV and its relatives: chardet names the encoding, DuckDB finds the dialect, and it or Polars parses."""

import csv
import glob
import io
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TextIO
lazy from _csv import Reader

import chardet
import duckdb
import numpy as np
import polars as pl
from numpy.typing import NDArray

from trivium.tables import limits
from trivium.tables.grid import Grid
from trivium.tables.layout import TOP_ROWS, Layout, Row, find_layout
from trivium.tables.options import ReadOptions
from trivium.tables.regular import regular_cells
from trivium.tables.wording import counted, quoted

BLOCK = 2**18
_SPACES_ONLY = re.compile(rb"\n[ \t\x1a]+(?=\n)")
_SEPARATOR_WORDS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}


@dataclass(frozen=True)
class Dialect:
    """A space as the separator stands for any run of spaces. An empty `quote` makes quotes ordinary characters."""

    separator: str
    quote: str
    escape: str

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        """Rows of any width with their line numbers, which DuckDB does not give."""
        reader, line = self.reader(lines), 1
        for cells in reader:
            yield Row(list(map(str.strip, cells)), line, reader.line_num)
            line = reader.line_num + 1

    def reader(self, lines: Iterable[str]) -> Reader:
        csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
        return csv.reader(
            (line.strip(" \n") + "\n" for line in lines) if self.separator == " " else lines,
            delimiter=self.separator,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape if self.escape != self.quote else None,
            skipinitialspace=True,
        )


def open_text(path: Path, encoding: str | None) -> TextIO:
    if encoding is None:
        with path.open("rb") as file:
            top = file.read(4 * BLOCK)
        encoding = chardet.detect(top, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=4 * BLOCK)["encoding"]
        if encoding is None:
            raise ValueError("this is not text, Excel or Parquet. If it is text, give its --encoding")
    return path.open(encoding="utf-8" if encoding == "ascii" else encoding)


def read_delimited(path: Path, options: ReadOptions, known_names: Collection[str]) -> Grid:
    with open_text(path, options.encoding) as text:
        dialect, layout = find_form(text, options, known_names)
        return parse_rows(text_blocks(text), text.encoding, dialect, layout).tidy(layout)


def find_form(text: TextIO, options: ReadOptions, known_names: Collection[str]) -> tuple[Dialect, Layout]:
    """How a file is written, from its top. `text` is left at the first row of data."""
    top_text = "".join(islice(text_blocks(text), 2))
    head = io.StringIO(top_text.removeprefix("\ufeff")).readlines()
    dialect = _sniff(head[options.skip or 0 :], options)
    top = list(islice(dialect.rows(head), TOP_ROWS + (options.skip or 0)))
    layout = find_layout(top, options, known_names)
    text.seek(0)
    text.read(top_text.startswith("\ufeff") + sum(map(len, head[: layout.lines_above])))
    return dialect, layout


def parse_rows(blocks: Iterable[str], encoding: str, dialect: Dialect, layout: Layout) -> Grid:
    """Any run of whole rows, which follows `layout.lines_above` lines. The grid is still to be tidied."""
    copy = io.BytesIO()
    copy.write(b"\n")  # Polars would take text that starts with x^ for zlib data
    copy.writelines(map(str.encode, map(_squeezed, blocks) if dialect.separator == " " else blocks))
    body = copy.getvalue()

    def split(body: bytes) -> tuple[pl.DataFrame, bool] | None:
        quotes_double = dialect.escape == dialect.quote
        return regular_cells(body, dialect.separator, dialect.quote, layout.width) if quotes_double else None

    # Seeking lines of spaces takes long, and regular text has none, unless they can pass for empty cells.
    found = None if dialect.separator.isspace() else split(body)
    if not found:
        body, n_emptied = _SPACES_ONLY.subn(b"\n", body)
        found = split(body) if n_emptied or dialect.separator.isspace() else None
    if found:
        cells, needs_cleaning = found
        lines, spans = np.arange(1, len(cells) + 1), np.ones(len(cells), np.intp)
    else:
        body = body[1:]
        cells, needs_cleaning = _parse(body, dialect, layout), True
        lines, spans = _line_numbers(body, cells)
    separators = _SEPARATOR_WORDS.get(dialect.separator, quoted(dialect.separator))
    description = f"{encoding.upper()} text separated by {separators}"
    grid = Grid(cells, layout.lines_above + lines, "line", description, needs_cleaning=needs_cleaning)
    if dialect.separator == "\t" and (long := np.flatnonzero(spans > 1)).size:
        grid.notes.append(
            f"Quotes join several lines into one row in {counted(len(long), 'place')}, from {grid.where(long[0])}. "
            f"If they are ordinary text, give --quote none."
        )
    return grid


def text_blocks(text: TextIO, size: int = BLOCK, length: int = sys.maxsize) -> Iterator[str]:
    """The text, or `length` characters of it, in pieces that end with a line. Small ones stay in the cache."""
    while length > 0 and (block := text.read(min(size, length))):
        rest = text.readline(limits.LINE_BYTES) if len(block) < length else ""
        length -= len(block) + len(rest)
        if len(rest) == limits.LINE_BYTES:
            raise ValueError(f"a line is longer than the limit of {limits.LINE_BYTES:,} bytes")
        yield (block + rest).removesuffix("\n") + "\n"


def _squeezed(block: str) -> str:
    """Aligned columns get one space between them, and none around them."""
    return re.sub(" ?\n ?", "\n", re.sub(" +", " ", block)).removeprefix(" ")


def _sniff(head: list[str], options: ReadOptions) -> Dialect:
    lines = [line for line in head if line.strip()]
    if not lines:
        raise ValueError("the table is empty")
    widest = max(map(lines[-1].count, ",;\t|")) + 1
    if '"' not in lines[-1]:
        limits.require_at_most(widest, limits.COLUMNS, "columns")
    separator, quote, escape = _guess("".join(lines))
    if options.quote:
        quote = "" if options.quote == "none" else options.quote
    elif quote != '"':
        # Tab-separated files seldom quote, so there a quote that does not pair up is part of the text.
        bare = separator == "\t" and any(line[0] == '"' or '\t"' in line for line in lines)
        quote = "" if bare else '"'
    dialect = Dialect(options.separator or separator, quote, "\\" if quote and escape == "\\" else quote)
    return dialect if options.separator else _settle_separator(dialect, lines)


def _guess(text: str) -> tuple[str, str, str]:
    """The separator, the quote and the escape. Starting DuckDB is spared where there is no choice."""
    present = [separator for separator in ",;\t|" if separator in text] or [","]
    if len(present) == 1 and not ('"' in text and ("\\" in text or "\t" in text)):
        return present[0], '"', '"'
    query = """SELECT Delimiter, Quote, Escape FROM sniff_csv(
        $path, all_varchar = true, comment = '', null_padding = true, max_line_size = $longest)"""
    try:
        with _for_duckdb(text.encode()) as (database, path):
            return database.execute(query, {"path": path, "longest": limits.LINE_BYTES}).fetchall()[0]
    except duckdb.InvalidInputException:
        return ",", '"', '"'


def _settle_separator(sniffed: Dialect, lines: list[str]) -> Dialect:
    """A comma is also a decimal mark and punctuation, so it yields to a tab or semicolon that splits rows as evenly."""
    text = "".join(lines)

    @cache
    def evenness(dialect: Dialect) -> int:
        if dialect.separator not in text:
            return 0
        widths = Counter(map(len, islice(dialect.reader(lines), TOP_ROWS)))
        width, rows = widths.most_common(1)[0]
        return rows if width > 1 else 0

    rivals = [replace(sniffed, separator=separator) for separator in ("\t", ";", sniffed.separator, ",")]
    best = max(rivals, key=evenness)
    if evenness(best):
        return best
    spaced = replace(sniffed, separator=" ")
    return spaced if evenness(spaced) > max(2, 0.9 * min(len(lines), TOP_ROWS)) else sniffed


@contextmanager
def _for_duckdb(text: bytes) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """A database, and the path at which it finds the text."""
    with tempfile.TemporaryDirectory(prefix="trivium-") as folder:
        path = Path(folder, "rows.csv")
        path.write_bytes(text)
        try:
            with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": folder}) as database:
                database.execute("SET enable_progress_bar = false").fetchall()
                yield database, glob.escape(str(path))
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # all that DuckDB leaves of a Ctrl-C
                raise KeyboardInterrupt from None
            raise


def _parse(body: bytes, dialect: Dialect, layout: Layout) -> pl.DataFrame:
    try:
        with _for_duckdb(body) as (database, path):
            relation = database.read_csv(
                path,
                auto_detect=False,
                header=False,
                columns={f"cell{at}": "VARCHAR" for at in range(layout.width)},
                delimiter=dialect.separator,
                quotechar=dialect.quote,
                escapechar=dialect.escape,
                allow_quoted_nulls=False,
                hive_partitioning=False,
                max_line_size=limits.LINE_BYTES,
            )
            cells = pl.DataFrame(relation)
    except (duckdb.Error, pl.exceptions.PolarsError) as error:
        raise ValueError(_find_fault(body, dialect, layout, str(error))) from None
    return cells.drop_nulls() if layout.width == 1 else cells  # only there is an empty line a row to DuckDB


def _find_fault(body: bytes, dialect: Dialect, layout: Layout, complaint: str) -> str:
    """DuckDB counts rows where a person counts lines, so the faulty row is found again."""
    numbered = re.search(r"on Line: (\d+)", complaint)
    if not numbered:
        return f"it cannot be read as CSV: {complaint.splitlines()[0]}"
    with io.TextIOWrapper(io.BytesIO(body), "utf-8") as text:
        rows = dialect.rows(text)
        line = layout.lines_above + 1 + max((row.last_line for row in islice(rows, int(numbered[1]) - 1)), default=0)
        if "Expected Number of Columns" in complaint:
            cells = next(rows).cells
            return (
                f"line {line} has {counted(len(cells), 'cell')} where the table has {layout.width}; it starts "
                f"{quoted(cells[0])}. Mend the line, or set --separator, --quote or --skip"
            )
    if "Maximum line size" in complaint:
        return f"line {line} is longer than the limit of {limits.LINE_BYTES:,} bytes, or has a quote that never closes"
    return (
        f"line {line} has a quote that does not close at the end of its cell. "
        f"Mend the line, or give --quote none if quotes are ordinary text"
    )


def _line_numbers(body: bytes, cells: pl.DataFrame) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The line on which each row starts, and how many it takes. Empty lines do not count."""
    ends = np.flatnonzero(np.frombuffer(body, np.uint8) == ord("\n"))
    filled = 1 + np.flatnonzero(np.diff(ends, prepend=-1) > 1)
    if len(filled) == len(cells):
        return filled, np.ones_like(filled)
    taken = 1 + cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n+"))).to_series().to_numpy()
    return filled[np.cumsum(taken) - taken], taken
