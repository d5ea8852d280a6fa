"""A column as its distinct values and a code for each row, without sorting the rows."""

from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from trivium._inputs.factorize_kernels import number_items, number_offsets, renumber
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks

type Codes = NDArray[np.int32]

_FEW = 2048  # up to here, no kernel is worth compiling
_BLOCK = 1 << 17
_NARROW = 1 << 16


def factorize(items: np.ndarray) -> tuple[np.ndarray, Codes]:
    """`values` and `codes` such that `values[codes]` is `items`. Values are sorted, unless they are objects."""
    if len(items) > _FEW:
        if items.dtype.kind in "iub" and int(high := items.max()) - int(low := items.min()) < _NARROW:
            return _factorize_narrow(items, low, int(high) - int(low) + 1)
        if items.dtype.kind != "T" and items.itemsize % 4 == 0:
            return _factorize_by_hash(items)
    return _factorize_few(items)


def recode(codes: Codes, new_codes: np.ndarray) -> Codes:
    """`new_codes[codes]`. It may overwrite `codes`."""
    new_codes = new_codes.astype(np.int32)
    if len(codes) <= _FEW:
        return new_codes.take(codes)
    if (new_codes != np.arange(len(new_codes))).any():
        renumber(codes, new_codes)
    return codes


def _factorize_narrow(items: np.ndarray, low: Any, span: int) -> tuple[np.ndarray, Codes]:
    codes, seen = np.empty(len(items), np.int32), np.zeros(span, bool)

    def number(start: int, stop: int) -> None:
        number_offsets(frozen(np.require(items[start:stop], low.dtype, ["C", "A"])), low, seen, codes[start:stop])

    map_blocks(number, len(items), 2 * _BLOCK)
    values = np.flatnonzero(seen).astype(low.dtype) + low  # where the cast wraps round, the sum wraps back
    return values.astype(items.dtype), recode(codes, seen.cumsum() - 1)


def _factorize_by_hash(items: np.ndarray) -> tuple[np.ndarray, Codes]:
    words = _as_words(items)
    codes = np.empty(len(items), np.int32)

    def number(start: int, stop: int) -> np.ndarray:
        table = np.zeros(2 << (stop - start - 1).bit_length(), np.uint32)
        firsts = np.empty(stop - start, np.uint32)
        found = number_items(words[start:stop], table, firsts, codes[start:stop])
        return items[start:stop][firsts[:found]]

    # Equal values may still differ in their block or their bytes, but few candidates are left to compare.
    candidates = map_blocks(number, len(items), _BLOCK)
    values, new_codes = _factorize_few(np.concatenate(candidates))
    offset = 0
    for start, found in zip(range(0, len(items), _BLOCK), candidates, strict=True):
        renumber(codes[start : start + _BLOCK], new_codes[offset:])
        offset += len(found)
    return values, codes


def _factorize_few(items: np.ndarray) -> tuple[np.ndarray, Codes]:
    if items.dtype != object:
        values = np.unique(items)
        return values, values.searchsorted(items).astype(np.int32)
    objects = items.tolist()
    code_of = {value: code for code, value in enumerate(dict.fromkeys(objects))}
    codes = np.fromiter(map(code_of.__getitem__, objects), np.int32, len(objects))
    return np.fromiter(code_of, object, len(code_of)), codes


def _as_words(items: np.ndarray) -> np.ndarray:
    """Each item's bytes as a row of unsigned integers. An object's bytes are its address."""
    words = np.frombuffer(np.ascontiguousarray(items), np.uint32)
    return frozen(np.require(words, requirements="A").reshape(len(items), -1))


def holds_text(series: nw.Series[Any]) -> bool:
    return series.dtype in (nw.String, nw.Categorical, nw.Enum)


def factorize_series(series: nw.Series[Any]) -> tuple[np.ndarray, Codes]:
    """Like `factorize`, as objects, by the series' own library, which makes no Python object for each row.

    The first value is None, and stands for the gaps.
    """
    if series.implementation.is_pandas_like():
        codes, distinct = series.to_native().factorize()
        values, codes = distinct.tolist(), codes + 1
    elif len(series) <= _FEW:  # the library's calls would cost more than the rows
        values, codes = _factorize_few(np.fromiter([None, *series.to_list()], object, len(series) + 1))
        return values, codes[1:]
    else:
        if holds_text(series):
            series = series.cast(nw.String)
        values = series.unique().drop_nulls().to_list()
        numbers = range(1, len(values) + 1)
        codes = series.replace_strict(values, numbers, return_dtype=nw.Int32).fill_null(0).to_numpy()
    return np.fromiter([None, *values], object, len(values) + 1), codes.astype(np.int32, copy=False)
