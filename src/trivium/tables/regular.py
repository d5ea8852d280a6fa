"""The quick way to split delimited text, for when each row is one line of the right width, with its quotes in order.

Polars is four times as fast as DuckDB, but would pad a short row and misread an odd quote. So a check comes first.
It works on *marks*: a bit for each byte of the text, 64 to a word, so that one operation tests 64 bytes.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trivium.tables.cells import PADDING

type Marks = NDArray[np.uint64]

_IN_CACHE = 2**18  # bytes


def regular_cells(body: bytes, separator: str, quote: str, width: int) -> tuple[pl.DataFrame, bool] | None:
    """The cells after the first line, which is empty, and whether they may need cleaning; None if it is not regular."""
    quote = quote if quote.encode() in body else ""
    if width == 1:
        return None
    line_ends, separators, quotes = (_marks(body, character.encode()) for character in ("\n", separator, quote))
    if quote:
        inside = _inside(quotes)
        separators &= ~inside
        # A doubled quote reads here as one quoted part that follows another.
        bounds = line_ends | separators | quotes
        if (line_ends & inside | quotes & (inside & ~_after(bounds) | ~inside & ~_before(bounds))).any():
            return None
    if not (n_rows := _count_rows(line_ends, separators, width)):
        return None
    cells = pl.read_csv(
        body,
        skip_lines=1,
        has_header=False,
        schema={f"cell{at}": pl.String for at in range(width)},
        separator=separator,
        quote_char=quote or None,
    )
    return cells.head(n_rows), _may_need_cleaning(body, line_ends | separators, quotes)


def _marks(body: bytes, wanted: bytes) -> Marks:
    """Where the text has any of these bytes."""
    codes, marks = np.frombuffer(body, np.uint8), np.zeros(len(body) // 64 + 1, "<u8")
    for code in wanted:
        for start in range(0, len(codes), _IN_CACHE):
            packed = np.packbits(codes[start : start + _IN_CACHE] == code, bitorder="little")
            marks.view(np.uint8)[start // 8 :][: len(packed)] |= packed
    return marks


def _positions(marks: Marks) -> NDArray[np.intp]:
    octets = marks.view(np.uint8)
    filled = np.flatnonzero(octets != 0)
    bits = np.flatnonzero(np.unpackbits(octets[filled], bitorder="little").view(np.bool_))
    return filled[bits >> 3] << 3 | bits & 7


def _after(marks: Marks) -> Marks:
    moved = marks << np.uint64(1)
    moved[1:] |= marks[:-1] >> 63
    return moved


def _before(marks: Marks) -> Marks:
    moved = marks >> np.uint64(1)
    moved[:-1] |= marks[1:] << 63
    return moved


def _inside(quotes: Marks) -> Marks:
    """The bytes with an odd number of quotes up to them: from each opening quote to just before its closing one."""
    odd = quotes.copy()
    for reach in (1, 2, 4, 8, 16, 32):
        odd ^= odd << reach
    odd[1:] ^= -np.bitwise_xor.accumulate(odd[:-1] >> 63)
    return odd


def _count_rows(line_ends: Marks, separators: Marks, width: int) -> int:
    """0 unless every line has `width` cells. Empty lines may follow the last."""
    ends = _positions(line_ends)
    words, bits = ends >> 6, (ends & 63).astype(np.uint64)
    seen = np.bitwise_count(separators).cumsum(dtype=np.intp)[words] - np.bitwise_count(separators[words] >> bits)
    is_whole = np.diff(seen) == width - 1
    n_rows = int(np.count_nonzero(is_whole))
    return n_rows if is_whole[:n_rows].all() and ends[-1] - ends[n_rows] == len(is_whole) - n_rows else 0


def _may_need_cleaning(body: bytes, edges: Marks, quotes: Marks) -> bool:
    """Whether a cell may start or end with space, or be quoted and empty. Looking is far quicker than stripping."""
    possible = filter(str.isascii, PADDING) if body.isascii() else PADDING
    spaces = [space for space in map(str.encode, possible) if space != b"\n" and space[0] in body and space in body]
    firsts, lasts = (bytes({space[end] for space in spaces}) for end in (0, -1))
    starting = _marks(body, firsts)
    ending, bounds = starting if lasts == firsts else _marks(body, lasts), edges | quotes
    return bool(((starting & _after(bounds) | ending & _before(bounds)) & ~edges | quotes & _after(quotes)).any())
