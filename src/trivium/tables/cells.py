"""How the cells of one column are written, and turning any batch of them into values."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import polars as pl

# Words such as "None" and "missing" are ordinary answers in a column of words, and gaps only among numbers or dates.
STRING_GAPS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", "?", "-", "--", "–", "—")
NUMBER_GAPS = (
    *STRING_GAPS,
    *(spelled for word in ("na", "n.a.", "none", "null", "nil", "missing", "nan") for spelled in (word, word.title())),
    *("N.A.", "NONE", "NAN", "MISSING", ".", "..", "...", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NULL!"),
)
#: A spreadsheet keeps a date as its days since 1900, and shows that once the format is lost. These are 1927 to 2119.
DAY_NUMBER = r"^[1-7][0-9]{4}([.,][0-9]+)?$"
_DAY_OF_1970 = 25569
_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %H:%M%#z", " %I:%M:%S %p", " %I:%M %p")

PADDING = " \t\r\n\0\u00a0\u2009\u200b\u202f\u3000\ufeff"
_NUMBER = {
    ".": r"^[+-]?(\d*|[1-9]\d{0,2}([, '’]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?([eE][+-]?\d+)?$",
    ",": r"^[+-]?(\d*|[1-9]\d{0,2}([. '’]\d{3})+)(,\d+)?([eE][+-]?\d+)?$",
}
_EXACT_INTEGERS = 2**53

type CellKind = Literal["number", "date", "string"]


@dataclass(frozen=True)
class CellType:
    """How to read a column. `unit` stands beside each number, as $ or mm do. `day_format` is for strptime."""

    kind: CellKind
    gaps: tuple[str, ...] = ()
    decimal: str = "."
    unit: str = ""
    day_format: str = "%Y-%m-%d"

    @property
    def is_decided(self) -> bool:
        """False for a bare request, such as `CellType("number")`."""
        return self != CellType(self.kind)

    def parse(self, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The values, and the positions of the stray cells: those that are neither a value nor a gap."""
        if is_nested(cells):
            return cells, (cells.is_not_null() & (self.kind != "string")).arg_true()
        if cells.dtype == pl.Boolean and self.kind == "number":
            cells = cells.cast(pl.Int8)
        elif native_kind(cells) != self.kind:
            cells = as_strings(cells)
        if cells.dtype == pl.String:
            if self.kind == "number" and (plain := _plain_numbers(cells, self.decimal, self.gaps)) is not None:
                return plain, pl.Series(dtype=pl.UInt32)
            cells = without_gaps(cells, self.gaps)
        elif cells.dtype.is_numeric():
            # In their own dtype, since a float32 holds a mark such as -999.9 only as rounded.
            cells = _without_numeric_gaps(cells, self.gaps)
            cells = cells.fill_nan(None) if cells.dtype.is_float() and not _all_finite(cells) else cells
        if self.kind == "number":
            values = self._numbers(cells)
        elif cells.dtype != pl.String:
            values = cells
        elif self.kind == "date":
            values = parse_dates(cells, self.day_format)
        else:
            values = cells.str.normalize("NFC").str.replace_all("\u00a0", " ") if _beyond_ascii(cells) else cells
        lost = values.null_count() > cells.null_count()
        strays = (values.is_null() & cells.is_not_null()).arg_true() if lost else pl.Series(dtype=pl.UInt32)
        if self.kind == "number" and cells.dtype == pl.String:
            values = _narrowed(values, cells, self.gaps)
        return values, strays

    def _numbers(self, cells: pl.Series) -> pl.Series:
        if cells.dtype == pl.String:
            return parse_numbers(cells, self.decimal, self.unit)
        return cells if cells.dtype.is_integer() else _finite(cells.cast(pl.Float64))


STRING = CellType("string")


def native_kind(cells: pl.Series) -> CellKind:
    if cells.dtype.is_numeric():
        return "number"
    return "date" if cells.dtype in (pl.Date, pl.Datetime) else "string"


def is_nested(cells: pl.Series) -> bool:
    return cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object)


def as_strings(cells: pl.Series) -> pl.Series:
    """Values as a CSV would have them, so that 5, 5.0 and "5" are one category."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)


def cleaned(cells: pl.DataFrame) -> pl.DataFrame:
    """Text without the space around it, and null where nothing is left. Durations become seconds."""
    text = pl.col(pl.String).str.strip_chars(PADDING)
    seconds = pl.col(pl.Duration).dt.total_seconds(fractional=True)
    cells = cells.with_columns(text, seconds, pl.col(pl.Null).cast(pl.String))
    return cells.with_columns(pl.when(pl.col(pl.String) != "").then(pl.col(pl.String)))


def without_gaps(cells: pl.Series, gaps: tuple[str, ...]) -> pl.Series:
    is_gap = cells.is_in(gaps).fill_null(False)
    return cells.set(is_gap, None) if is_gap.any() else cells


def parse_numbers(text: pl.Series, decimal: str, unit: str = "") -> pl.Series:
    """Finite floats, and null for every other cell."""
    values = text.cast(pl.Float64, strict=False)
    if decimal != "." or values.null_count() > text.null_count():
        cell = pl.first().str.normalize("NFKC").str.replace("−", "-", literal=True)
        if unit:
            cell = cell.str.replace(rf"\s*{pl.escape_regex(unit)}\s*", "")
        cell = cell.str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")  # as accountants write a loss
        digits = cell.str.replace_all(rf"[^\deE+{decimal}-]", "").str.replace(",", ".", literal=True)
        number = pl.when(cell.str.contains(_NUMBER[decimal])).then(digits.cast(pl.Float64, strict=False))
        values = text.to_frame("cell").select(number).to_series().alias(text.name)
    return _finite(values)


def _plain_numbers(text: pl.Series, decimal: str, gaps: tuple[str, ...]) -> pl.Series | None:
    """The usual column, which one cast reads."""

    def loses_only_gaps(values: pl.Series) -> bool:
        return values.count() == text.count() or text.filter(values.is_null()).is_in(gaps).all()

    if "." not in "".join(filter(None, text.head(20).to_list())):
        whole = text.cast(pl.Int64, strict=False)
        if loses_only_gaps(whole):
            return _without_numeric_gaps(whole, gaps)
    values = text.cast(pl.Float64, strict=False)
    kept = _without_numeric_gaps(values, gaps)
    array = kept.to_numpy()
    is_plain = decimal == "." and np.isfinite(array).sum() == kept.count() and (array > np.floor(array)).any()
    return kept if is_plain and loses_only_gaps(values) else None


def _finite(values: pl.Series) -> pl.Series:
    return values if _all_finite(values) else values.set(~values.is_finite().fill_null(True), None)


def _all_finite(values: pl.Series) -> bool:
    """Gaps aside. A Polars expression takes longer to start than NumPy takes over thousands of values."""
    return np.count_nonzero(np.isfinite(values.to_numpy())) == values.count()


def parse_dates(text: pl.Series, day_format: str) -> pl.Series:
    """Days or moments, and null for every other cell. A time with a zone becomes UTC."""
    text = text.str.replace(r"([0-9])T([0-9])", "$1 $2")
    values = pl.Series(text.name, dtype=pl.Datetime("us")).extend_constant(None, len(text))
    for time in _TIMES:
        parsed = text.str.to_datetime(day_format + time, time_unit="us", strict=False).dt.replace_time_zone(None)
        values = values.fill_null(parsed)
        if values.null_count() == text.null_count():
            break
    else:
        days = text.str.extract(DAY_NUMBER, 0).str.replace(",", ".", literal=True).cast(pl.Float64) - _DAY_OF_1970
        values = values.fill_null(((days * 86400).round().cast(pl.Int64) * 10**6).cast(pl.Datetime("us")))
    # %Y takes "07" for the year 7.
    values = values.set((values.dt.year() < 1000).fill_null(False), None)
    return values.dt.date() if (values.dt.truncate("1d") == values).all() else values


def _narrowed(values: pl.Series, text: pl.Series, gaps: tuple[str, ...]) -> pl.Series:
    """Without the marks of gaps; as integers if the rest are whole, with every digit kept."""
    kept = _without_numeric_gaps(values, gaps)
    if not (kept == kept.floor()).all():
        return kept
    if (values.abs() < _EXACT_INTEGERS).all():
        return kept.cast(pl.Int64)
    exact = text.cast(pl.Int64, strict=False)
    return _without_numeric_gaps(exact, gaps) if (exact.is_not_null() | kept.is_null()).all() else kept


def _without_numeric_gaps(values: pl.Series, gaps: tuple[str, ...]) -> pl.Series:
    """A gap marked -999 may also be written -999.0."""
    for number in _numbers_among(gaps):
        # As an expression, since a series refuses a number that its dtype cannot hold.
        values = values.to_frame().select(pl.when(pl.first() != number).then(pl.first())).to_series()
    return values


@lru_cache
def _numbers_among(gaps: tuple[str, ...]) -> list[float]:
    """Whole ones stay integers, since a float of many digits would also equal their neighbours."""
    marks = pl.Series(gaps, dtype=pl.String)
    readings = zip(marks.cast(pl.Int128, strict=False), _finite(marks.cast(pl.Float64, strict=False)), strict=True)
    return [number if whole is None else whole for whole, number in readings if number is not None]


def _beyond_ascii(text: pl.Series) -> bool:
    return (text.str.len_bytes() != text.str.len_chars()).any()
