"""Deciding from a sample what each column's cells are: numbers, dates or strings, and which of them are gaps."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl

from trivium.tables.cells import (
    DAY_NUMBER,
    NUMBER_GAPS,
    STRING,
    STRING_GAPS,
    CellKind,
    CellType,
    native_kind,
    parse_dates,
    parse_numbers,
    without_gaps,
)
from trivium.tables.options import ReadOptions
from trivium.tables.wording import quoted

SAMPLE_CELLS = 20_000
_TESTED_CELLS = 2**18
_MOST_STRAYS = 0.1  # with a greater share of other cells, a column is not one of numbers or dates
FEW_VALUES = 20
_NUMBER = CellType("number")
_CODE = "^(0[0-9]+|[0-9]{19,})$"
_CELL = pl.first()
_IS_NO_NUMBER, _IS_CODE = _CELL.cast(pl.Float64, strict=False).is_null(), _CELL.str.contains(_CODE)
_FIGURES = re.compile(r"[+-]?[\d.]+")
_SIGN = r"([\p{Sc}%])"
_UNIT_WORD = r"^-?[\d.,]+ ?([\p{L}°][\p{L}/23]{0,5})$"
_MULTIPLIERS = ("%", "k", "K", "m", "M", "mn", "B", "bn", "T", "千", "万", "亿")
_DATE_LIKE = r"^(\d{1,4}[-/.年]\d{1,2}[-/.月]\d|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d\d|[A-Za-z]{3,9} \d{1,2},? \d{4})"
_DATE_START = re.compile(_DATE_LIKE).match
_DATE_NAME = re.compile(
    r"(?i:(^|[\W_])(date|datetime|timestamp|dob|birth(day|date)|datum|fecha)($|[\W_]))|[a-z]Date|日期"
)
# Such as sales_to_date, priceAtDate and timestamp_ms.
_AMOUNT_NAME = re.compile(
    r"(?i:[\W_](to|at|by|per|since|until|from)[\W_]date|(^|[\W_])(id|key|ms|s|secs?|seconds|days|count|diff)($|[\W_]))"
    r"|[a-z](To|At|By|Per|Since|Until|From)Date"
)
DAY_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"),
    *("%d.%m.%Y", "%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"),
    *("%d %B %Y", "%d %B %y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y", "%B %d %Y"),
)


def decide_types(
    cells: pl.DataFrame,
    options: ReadOptions,
    required: Mapping[str, CellType],
    usual_decimal: str | None = None,
) -> dict[str, CellType]:
    """A type for each column.

    A column in `required` has that kind. If the type was itself decided from cells, as in training, the column
    also has its gaps, and its spelling wherever the new cells leave doubt.
    `usual_decimal` is the mark that the file's format implies, if any.
    """
    text = cells.select(pl.col(pl.String))
    plain = _plain(
        [column for column in text if required.get(column.name, _NUMBER).kind == "number"],
        _chosen(NUMBER_GAPS, options),
    )
    distinct = {column.name: _spread(column).unique().to_list() for column in text if column.name not in plain}
    samples = {
        name: _Sample(text[name], options, required.get(name))
        for name, values in distinct.items()
        if required.get(name, STRING).kind != "string" or not all(map(_is_word, values))
    }
    commas = [options.decimal == ",", *(given.decimal == "," for given in required.values())]
    if any(commas) or any(sample.has_commas for sample in samples.values()):  # then even 1.234 needs a closer look
        samples |= {name: _Sample(text[name], options, required.get(name)) for name in plain}
    marks = {sample.decimal for sample in samples.values() if sample.holds_numbers} - {None}
    file_decimal = usual_decimal or (marks.pop() if len(marks) == 1 else None)
    types = {}
    for column in cells:
        given, sample = required.get(column.name), samples.get(column.name)
        found = sample.kind if sample and not given else "number" if column.name in plain else native_kind(column)
        kind = given.kind if given else found
        if given and given.is_decided:
            gaps = given.gaps
        else:
            gaps = NUMBER_GAPS if kind != "string" else _string_gaps(distinct.get(column.name, ()))
        cell_type = CellType(kind, _chosen(gaps, options))
        if sample and kind == "number":
            cell_type = replace(cell_type, decimal=sample.decimal_mark(file_decimal, given), unit=sample.unit)
        elif sample and kind == "date":
            cell_type = replace(cell_type, day_format=sample.day_format(given))
        types[column.name] = cell_type
    return types


def is_mostly_numbers(cells: pl.Series, gaps: tuple[str, ...]) -> bool:
    """Such a column of strings deserves a note that says why it is not one of numbers."""
    if cells.dtype != pl.String or not any(map(_FIGURES.fullmatch, cells.drop_nulls().head(100).to_list())):
        return False
    values = without_gaps(_spread(cells), gaps)
    return 2 * len(words_among_numbers(values)) < values.count()


def words_among_numbers(cells: pl.Series) -> pl.Series:
    """The positions of the cells that are no numbers."""
    return (parse_numbers(cells, ".").is_null() & cells.is_not_null()).arg_true()


def day_numbers(cells: pl.Series) -> pl.Series:
    """The positions, in a column of dates, of those that are written as a spreadsheet's numbers."""
    return cells.str.contains(DAY_NUMBER).arg_true()


def merged_spellings(values: pl.Series, cells: pl.Series) -> list[str]:
    """1.1 and 1.10 are one number, but in a column of few values they may be two sections or codes."""
    if not values.dtype.is_float() or cells.dtype != pl.String:
        return []
    if len(set(values.head(100).to_list()) - {None}) > FEW_VALUES or values.drop_nulls().n_unique() > FEW_VALUES:
        return []
    pairs = pl.DataFrame({"value": values, "cell": cells}).filter(pl.col("value") % 1 != 0).unique().sort("cell")
    bare = pairs.filter(pl.col("cell").str.contains(r"^\d+[.,]\d+$"))  # $1.50 and .5 are no codes
    return bare.filter(pl.col("value").is_duplicated())["cell"].to_list()


def _plain(columns: list[pl.Series], gaps: tuple[str, ...]) -> set[str]:
    """Those with only ordinary numbers and gaps, which need no survey. Short columns are tested together."""
    likely = [column for column in columns if column.count() and not _is_no_number(column[0], gaps)]
    samples = [_spread(column) for column in likely if not _names_dates(column.name)]
    step, found = max(1, _TESTED_CELLS // max(map(len, samples), default=1)), set[str]()
    for some in (samples[at : at + step] for at in range(0, len(samples), step)):
        seen = (
            pl.concat(some, rechunk=True).to_frame().select(gap=_CELL.is_in(gaps), other=_IS_NO_NUMBER, code=_IS_CODE)
        )
        is_gap, is_other, is_code = (each.to_numpy() for each in seen)
        is_odd, starts = ~is_gap & (is_other | is_code), np.cumsum([0, *map(len, some[:-1])])
        has_odd, has_value = (np.logical_or.reduceat(each, starts) for each in (is_odd, ~is_gap))
        found.update(sample.name for sample in compress(some, has_value & ~has_odd))
    return found


def _is_no_number(cell: str | None, gaps: tuple[str, ...]) -> bool:
    """A quick look, which passes what may be a gap, inf or nan."""
    return cell is not None and cell[0].isalpha() and cell not in gaps and cell[:3].lower() not in ("inf", "nan")


def _names_dates(name: str) -> bool:
    return bool(_DATE_NAME.search(name)) and not _AMOUNT_NAME.search(name)


def _is_word(cell: str) -> bool:
    """True only of what can be no number and no date, so that a column of words needs no survey either."""
    return not _DATE_START(cell) if cell[0].isalpha() else cell in NUMBER_GAPS


def _string_gaps(distinct: Iterable[str]) -> tuple[str, ...]:
    """The gaps of a column of strings. NA among codes like it is Namibia or North America; - beside + is a sign."""
    others, values = set(distinct).difference(STRING_GAPS), []
    if 2 * sum(len(cell) == 2 and bool(re.fullmatch("[A-Z]{2}", cell)) for cell in others) > len(others):
        values.append("NA")
    if "+" in others:
        values += ["-", "--"]
    return tuple(mark for mark in STRING_GAPS if mark not in values)


def _spread(cells: pl.Series) -> pl.Series:
    filled = cells.drop_nulls() if cells.has_nulls() else cells
    n_cells = len(filled)
    return filled[np.arange(0, n_cells, 1 + n_cells // SAMPLE_CELLS)] if n_cells > SAMPLE_CELLS else filled


def _chosen(gaps: tuple[str, ...], options: ReadOptions) -> tuple[str, ...]:
    if not (options.missing or options.keep):
        return tuple(dict.fromkeys(gaps))
    marks = dict.fromkeys((*gaps, *(mark.strip() for mark in options.missing)))
    return tuple(mark for mark in marks if mark not in options.keep)


class _Sample:
    """The distinct cells of a column, from rows spread over the whole of it."""

    def __init__(self, column: pl.Series, options: ReadOptions, given: CellType | None) -> None:
        self.name, self.options = column.name, options
        values = without_gaps(_spread(column).alias("cell"), _chosen(NUMBER_GAPS, options)).drop_nulls()
        tally = values.to_frame().group_by("cell", maintain_order=True).len()
        self.values, self.counts = tally["cell"], tally["len"]
        self.unit = (given and given.unit) or self._unit(trained_bare=bool(given and given.is_decided))
        readings = {mark: parse_numbers(self.values, mark, self.unit) for mark in options.decimal or ".,"}
        read = {mark: self._cells(numbers.is_not_null()) for mark, numbers in readings.items()}
        best = [mark for mark in read if read[mark] == max(read.values())]
        self.decimal = best[0] if len(best) == 1 else None
        is_number = pl.DataFrame(readings).select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        self.holds_numbers = self._mostly(is_number) and not self._are_codes()
        self.has_commas = self.values.filter(is_number).str.contains(",", literal=True).any()

    @property
    def kind(self) -> CellKind:
        like_dates, like_days = self.values.str.contains(_DATE_LIKE), self.values.str.contains(DAY_NUMBER)
        has_days = _names_dates(self.name) and (like_dates | like_days).all()
        if self.holds_numbers and not has_days:
            return "number"
        if (has_days or like_dates.any()) and self._mostly(like_dates | like_days):
            dates = next(iter(self._best_day_formats().values()))
            if self._mostly(dates.is_not_null()):
                return "date"
        return "number" if self.holds_numbers else "string"

    def decimal_mark(self, file_decimal: str | None, given: CellType | None) -> str:
        decimal = self.decimal or file_decimal or (given.decimal if given and given.is_decided else None)
        if not decimal:
            doubtful = self.values.filter(self.values.str.contains(",", literal=True))
            if len(doubtful):
                raise ValueError(
                    f"in column {quoted(self.name)}, the comma of {quoted(doubtful[0])} could mark decimals or "
                    f"thousands. Give the decimal mark: --decimal , or --decimal ."
                )
        return decimal or "."

    def day_format(self, given: CellType | None) -> str:
        fitting = self._best_day_formats()
        if given and given.day_format in fitting:
            return given.day_format
        (day_format, dates), *others = fitting.items()
        for _, other_dates in others:
            if len(doubtful := self.values.filter(dates != other_dates)):
                raise ValueError(
                    f"in column {quoted(self.name)}, {quoted(doubtful[0])} could have the day or the month first. "
                    f"Give the order: --dates dmy or --dates mdy"
                )
        return day_format

    def _best_day_formats(self) -> dict[str, pl.Series]:
        """The formats that read the most cells, each with the dates that it gives."""
        excluded = {"dmy": r"%m.%d.%[Yy]", "mdy": r"%d.%m.%[Yy]", None: "$"}[self.options.dates]
        formats = [day_format for day_format in DAY_FORMATS if not re.match(excluded, day_format)]
        probe = self.values.gather_every(1 + len(self.values) // 20)
        likely = [day_format for day_format in formats if parse_dates(probe, day_format).count()] or formats[:1]
        readings = {day_format: parse_dates(self.values, day_format) for day_format in likely}
        most = max(dates.count() for dates in readings.values())
        return {day_format: dates for day_format, dates in readings.items() if dates.count() == most}

    def _cells(self, chosen: pl.Series) -> int:
        return int(self.counts.filter(chosen).sum())

    def _mostly(self, fits: pl.Series) -> bool:
        """Whether the cells that do not fit are slips, rather than answers such as "5+" on a short scale."""
        total, strays = int(self.counts.sum()), self.counts.filter(~fits)
        if len(self.values) <= FEW_VALUES and (strays > 2).any():
            return False
        return total > 0 and strays.sum() <= max(_MOST_STRAYS * total, total > 3)

    def _unit(self, *, trained_bare: bool) -> str:
        cells = self.values.str.normalize("NFKC")
        units = cells.str.extract(_SIGN)
        if not units.count():
            # 39.1 mm is a measurement, but 4G and 5G are names.
            units = cells.str.extract(_UNIT_WORD)
            measured = len(cells) > FEW_VALUES or cells.str.contains(r"\d[.,]\d").any()
            if not measured or 2 * units.count() <= len(cells):
                return ""
        unit = units.drop_nulls().mode().sort()[0]
        # Dropping the unit would put 12% above 0.5, and 1.5k below 300.
        bare = self.values.filter(units.is_null()).cast(pl.Float64, strict=False)
        return "" if unit in _MULTIPLIERS and (trained_bare or (bare != 0).any()) else unit

    def _are_codes(self) -> bool:
        """Digits that would lose something as a number: a leading zero, or the last places of a long serial."""
        return self.values.str.contains(_CODE).any() and not self.values.str.contains(r"\d[.,]\d").any()
