"""Importing scikit-learn and Numba takes longer than reading most tables, so the two go on at once."""

import importlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

#: False where another program calls the commands: its threads may be importing too.
owns_process = False


@contextmanager
def importing(module: str) -> Iterator[None]:
    """Import a module on another thread. The block may read tables, and must import nothing else."""
    if not owns_process:
        yield
        return
    # What both threads need comes first: two threads in one cycle of imports can see a module half made.
    importlib.import_module("trivium.tables.batched")
    with ThreadPoolExecutor(1) as pool:
        imported = pool.submit(importlib.import_module, module)
        yield
        imported.result()
