"""Importing scikit-learn and Numba takes longer than reading most tables, so the two go on at once."""

import importlib
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def importing(module: str) -> Iterator[None]:
    """Import a module on another thread. The block may read tables, and must import nothing else."""
    # What both threads need comes first: two threads in one cycle of imports can see a module half made.
    importlib.import_module("trivium.tables.batched")
    with ThreadPoolExecutor(1) as pool:
        imported = pool.submit(_import_without_pandas, module)
        yield
        imported.result()


def _import_without_pandas(module: str) -> None:
    """scikit-learn imports pandas if it can, for a fifth of the whole wait. No command needs it."""
    if "pandas" in sys.modules:
        importlib.import_module(module)
        return
    sys.modules["pandas"] = None  # type: ignore[assignment]
    try:
        importlib.import_module(module)
    finally:
        del sys.modules["pandas"]
