"""The quick way to split delimited text, for when each row is one line of the right width, with its quotes in order.

Polars is four times as fast as DuckDB, but would pad a short row and misread an odd quote. So a check comes first.
"""

import operator
from collections.abc import Callable

import numpy as np
import polars as pl

from trivium._runtime.threads import map_items
from trivium.tables.cells import PADDING

_LONGEST_STRING = 2**30  # well inside what one cell of Polars holds
_WORTH_A_THREAD = 2**18  # bytes


def regular_cells(body: bytes, separator: str, quote: str, width: int) -> tuple[pl.DataFrame, bool] | None:
    """The cells after the first line, which is empty, and whether they may need cleaning; None if it is not regular."""
    quote = quote if quote.encode() in body else ""
    if width == 1 or (quote and len(body) > _LONGEST_STRING):
        return None
    checks: list[Callable[[], int]] = [
        lambda: not quote or _matches(body, _only_whole_cells_quoted(separator, quote)),
        lambda: _may_need_cleaning(body, separator, quote),
        lambda: _count_rows(body, separator, quote, width),
    ]
    n_jobs = 1 if len(body) < _WORTH_A_THREAD else None
    quotes_pair_up, needs_cleaning, n_rows = map_items(operator.call, checks, n_jobs)
    if not (quotes_pair_up and n_rows):
        return None
    cells = pl.read_csv(
        body,
        skip_lines=1,
        has_header=False,
        schema={f"cell{at}": pl.String for at in range(width)},
        separator=separator,
        quote_char=quote or None,
    )
    return cells.head(n_rows), bool(needs_cleaning)


def _count_rows(body: bytes, separator: str, quote: str, width: int) -> int:
    """0 unless every line has `width` cells. Empty lines may follow the last."""
    kept = f"{separator}{quote}\n".encode()
    marks = body.translate(None, bytes(set(range(256)) - set(kept)))[1:]
    if quote:
        codes = np.frombuffer(marks, np.uint8)
        is_quote = codes == ord(quote)
        marks = codes[~(is_quote | np.logical_xor.accumulate(is_quote))].tobytes()
    row = separator.encode() * (width - 1) + b"\n"
    n_rows = marks.count(row)
    n_empty = len(marks) - n_rows * len(row)
    return n_rows if marks.startswith(row * n_rows) and body.endswith(b"\n" * (n_empty + 1)) else 0


def _only_whole_cells_quoted(separator: str, quote: str) -> str:
    """A doubled quote reads here as one quoted part that follows another."""
    edge, mark = (rf"\x{ord(character):02x}" for character in (separator, quote))
    return rf"\A(?:(?:(?:{mark}[^{mark}\n]*{mark})+|[^{mark}{edge}\n]*)[{edge}\n])*\z"


def _may_need_cleaning(body: bytes, separator: str, quote: str) -> bool:
    """Whether a cell may start or end with space, or be quoted and empty. One search is far quicker than stripping."""
    edges = f"{separator}{quote}\n"
    never_in_a_cell = "\n" if quote else edges
    spaces = [space for space in PADDING if space not in never_in_a_cell and space.encode()[0] in body]
    pairs = [pair for space in spaces for edge in edges for pair in (space + edge, edge + space)]
    pairs += [2 * quote] if quote else []
    return bool(pairs) and (len(body) > _LONGEST_STRING or _matches(body, "|".join(map(pl.escape_regex, pairs))))


def _matches(body: bytes, pattern: str) -> bool:
    return pl.Series([body]).cast(pl.String).str.contains(pattern).item()
