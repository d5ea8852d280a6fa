"""NumPy's masked arrays. Converting one to an array drops the mask, and the hidden values would pass for data."""

from typing import Any

import numpy as np

EXACT_INTEGERS = 2**53  # float64 holds every integer up to here


def unmasked(values: Any) -> Any:
    """A masked array, or a list or dict of them, with NaN, NaT or None in each masked cell. All else as it is."""
    if type(values) is np.ndarray:
        return values
    if isinstance(values, (list, tuple)):
        holds_masks = any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, values)))
        return list(map(unmasked, values)) if holds_masks else values
    if type(values) is dict:
        return {name: unmasked(column) for name, column in values.items()}
    if not isinstance(values, np.ma.MaskedArray):
        return values
    cells, kind = np.asarray(values), values.dtype.kind
    if not np.ma.is_masked(values):
        return cells
    gap: Any = None
    if kind in "fc" or (kind in "iu" and all(abs(int(end)) <= EXACT_INTEGERS for end in (cells.min(), cells.max()))):
        gap = np.nan
    elif kind in "mM":
        gap = np.array("NaT", cells.dtype)
    return np.where(values.mask, gap, cells)[()]
