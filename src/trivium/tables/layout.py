"""Where a table starts in a file or a sheet, and whether its first row names the columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise, zip_longest

from trivium.tables import limits
from trivium.tables.cells import NUMBER_GAPS
from trivium.tables.names import loose_name
from trivium.tables.options import ReadOptions
from trivium.tables.wording import counted, listed

TOP_ROWS = 1000
_MOST_TITLE_ROWS = 100
_FIGURES = re.compile(r"[(+−-]?[$€£¥]?-?[.,]?\d[\d.,:/' TZ+-]*([eE][+-]?\d+)? ?[%€)]?")  # a number or a date
_DECIMAL = re.compile(r"-?\d+([.,]\d+)?")
_GAPS = frozenset(("", *NUMBER_GAPS))


@dataclass(frozen=True)
class Row:
    """Cells without their padding, and the first and last lines that they take, from 1."""

    cells: list[str]
    line: int
    last_line: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


@dataclass(frozen=True)
class Layout:
    """`names` is None where there is no header. The data follows the first `lines_above` lines.

    `keep` has the words that do not mark a row of totals.
    """

    names: list[str] | None
    width: int
    lines_above: int
    titles: list[Row]
    keep: Sequence[str] = ()

    def describe(self, unit: str) -> list[str]:
        if not self.titles:
            return []
        starts = listed((next(filter(None, row.cells)) for row in self.titles), most=3)
        return [f"Skipped {counted(len(self.titles), unit)} above the table: {starts}. --skip overrides that."]


def find_layout(top: Sequence[Row], options: ReadOptions, known_names: Collection[str] = ()) -> Layout:
    """The layout shown by a file's first rows. `known_names` are those of a model's columns."""
    rows = [row for row in top if any(row.cells) and row.line > (options.skip or 0)]
    if not rows:
        raise ValueError("the table is empty")
    known = {loose_name(name) for name in known_names}
    body = rows[len(rows) // 2 :]
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    limits.require_at_most(width, limits.COLUMNS, "columns")
    if options.skip is None:
        start, has_header = _find_start(rows, body, width, options.header, known)
    else:
        start, has_header = 0, _is_header(rows, known) if options.header is None else options.header
    first = rows[start]
    if not has_header:
        return Layout(None, width, first.line - 1, rows[:start], options.keep)
    names = [first.cells[0].removeprefix("# "), *first.cells[1:]]
    if len(names) == width - 1:  # R leaves its column of row names unnamed, and some exports end each row with a comma
        names = ["", *names] if any(row.cells[-1] for row in body) else [*names, ""]
    while len(names) > width and not names[-1]:
        names.pop()
    return Layout(names, len(names), first.last_line, rows[:start], options.keep)


def _find_start(rows: list[Row], body: list[Row], width: int, header: bool | None, known: set[str]) -> tuple[int, bool]:
    """Titles, comments and export details fill half of the columns at most, or end at a blank line."""
    used = sum(map(any, zip_longest(*(row.cells for row in body))))
    top = range(min(len(rows), _MOST_TITLE_ROWS))
    start = next((at for at in top if 2 * rows[at].filled > used), 0)
    for at in top[start + 1 :]:
        above = rows[at - 1]
        narrow = len(above.cells) != width != len(rows[start].cells)  # below a whole row, it is a faulty one
        set_apart = above.last_line + 1 < rows[at].line or above.cells[0].startswith("#") or narrow
        if set_apart and _Evidence(rows[at:]).is_plainly_header:
            start = at
            break
        if at > start + 10:
            break
    if len(rows[start].cells) != width and rows[start].cells[0].startswith("#") and start + 1 < len(rows):
        start += 1
    if _is_header(rows[start:], known) if header is None else header and not _Evidence(rows[start:]).leans_to_data:
        return start, True
    first = start
    while first and len(rows[first - 1].cells) == width:  # however few cells it fills, such a row is names or data
        if header is not False and _names_a_few(rows[first - 1 :], known, is_promised=bool(header)):
            above = rows[first - 1]
            is_title = above.filled == 1 and above.cells[0] and above.last_line + 1 < rows[first].line
            return (start if header else first, bool(header)) if is_title else (first - 1, True)
        first -= 1
    return (start, True) if header else (first, False)


def _names_a_few(rows: list[Row], known: set[str], *, is_promised: bool) -> bool:
    """Whether a first row that is mostly empty is a header. Having no sign of data is too little to go by."""
    seen = _Evidence(rows)
    if seen.for_header or seen.for_data or any(loose_name(cell) in known for cell in rows[0].cells):
        return _is_header(rows, known)
    if is_promised or known or all(cell in _GAPS for cell in rows[0].cells):
        return is_promised
    raise _doubtful_header(rows[0])


def _doubtful_header(row: Row) -> ValueError:
    return ValueError(
        f"line {row.line} could be a header or data: {listed(row.cells, 5)}. Say which with --header or --no-header"
    )


def _is_header(rows: list[Row], known: set[str]) -> bool:
    first = rows[0]
    named = sum(loose_name(cell) in known for cell in first.cells)
    if known and 2 * named > min(first.filled, len(known)):
        return True
    seen = _Evidence(rows)
    for_header, for_data = seen.for_header, seen.for_data
    if seen.words_over_figures and not seen.recurring_words:
        return True
    if not for_data and not seen.counts_up:
        return bool(for_header or named or not known)
    if not seen.words_over_figures and 0 < seen.new_among_repeats <= seen.recurring_words:
        return False
    if for_header > 2 * for_data or for_data > 2 * for_header:
        return for_header > for_data
    raise _doubtful_header(first)


class _Evidence:
    """How the first row's cells compare with their columns. Data recurs; a name does not."""

    def __init__(self, rows: list[Row]) -> None:
        first = rows[0].cells
        below = [row.cells for row in rows[1 : 2 + 200_000 // len(first)]]
        if below.count(first) < 0.1 * len(below):  # files joined end to end repeat their header
            below = [cells for cells in below if cells != first]
        self.words_over_figures = self.new_among_repeats = self.recurring_words = self.figures = 0
        columns = list(zip(*(cells[-len(first) :] for cells in below if len(cells) >= len(first)), strict=True))
        for at, cell in enumerate(first):
            if cell in _GAPS:
                continue
            if _FIGURES.fullmatch(cell):
                self.figures += 1
                continue
            values = Counter(columns[at] if columns else ())
            for gap in _GAPS.intersection(values):
                del values[gap]
            total = values.total()
            if cell in values:
                self.recurring_words += 1
            elif sum(compress(values.values(), map(_FIGURES.fullmatch, values))) > 0.8 * total:
                self.words_over_figures += 1
            elif [*values.values()].count(1) < 0.2 * total:
                self.new_among_repeats += 1
        # 0, 1, 2 or a run of years is as likely to be names as data.
        numbers = [int(cell) for cell in first if cell.isdecimal() and len(cell) < 10]
        is_run = len(numbers) == self.figures > 1 and all(b == a + 1 for a, b in pairwise(numbers))
        self.counts_up = is_run and (len(numbers) > 3 or 1900 < numbers[0] < 2100)
        self.counts_up |= _is_axis(first) and not any(map(_is_axis, below[:3]))
        if self.counts_up:
            self.figures = 0
        self.for_header = self.words_over_figures + self.new_among_repeats
        self.for_data = self.recurring_words + self.figures

    @property
    def leans_to_data(self) -> bool:
        return self.for_data > self.for_header

    @property
    def is_plainly_header(self) -> bool:
        return self.for_header > (not self.words_over_figures) and not self.for_data


def _is_axis(cells: list[str]) -> bool:
    """Many numbers in order, like the wavelengths that name the columns of spectra."""
    numbers = [float(cell.replace(",", ".")) for cell in cells if _DECIMAL.fullmatch(cell)]
    return len(numbers) >= 8 and {(a < b) - (a > b) for a, b in pairwise(numbers)} in ({1}, {-1})
