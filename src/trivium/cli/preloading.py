"""Importing scikit-learn and Numba takes longer than reading most tables, so the two go on at once."""

import importlib
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

#: False where another program calls the commands: its threads may be importing too, and it may want pandas.
owns_process = False


@contextmanager
def importing(module: str) -> Iterator[None]:
    """Import a module on another thread. The block may read tables, and must import nothing else."""
    if not owns_process:
        yield
        return
    # What both threads need comes first: two threads in one cycle of imports can see a module half made.
    importlib.import_module("trivium.tables.batched")
    with _pandas_hidden(), ThreadPoolExecutor(1) as pool:
        imported = pool.submit(importlib.import_module, module)
        yield
        imported.result()


@contextmanager
def _pandas_hidden() -> Iterator[None]:
    """scikit-learn imports pandas if it can, for a fifth of the whole wait. No command needs it."""
    sys.modules.setdefault("pandas", None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules["pandas"] is None:
            del sys.modules["pandas"]
