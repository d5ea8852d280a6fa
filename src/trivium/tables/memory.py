"""How much memory k-NN would take for a table, and how much there is."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
import psutil

from trivium.tables.candidates import is_sparse
from trivium.tables.coding import Coding
from trivium.tables.columns import Column
from trivium.tables.pieces import bytes_in

_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def for_knn(sample: pl.DataFrame, columns: Sequence[Column], n_rows: int) -> int:
    """The bytes at the peak of a fit: the features, their copies while they are scaled, the matrix and its index."""
    coding = Coding.decide(sample, columns, with_words=False)
    flags = len(coding.categories) + len(coding.with_gaps) if is_sparse("knn", coding, n_rows) else coding.n_flags
    texts = bytes_in(sample.select(pl.selectors.by_name(coding.words)))
    row_bytes = (3 * bytes_in(sample) + 8 * texts) / len(sample) + 24 * len(coding.numbers) + 12 * flags + 64
    return int(n_rows * row_bytes)


def free() -> int:
    """The bytes that this process may still take: of the machine's, its container's and its own allowance."""
    process = psutil.Process()
    used = process.memory_info()
    caps = (path.read_text().strip() for path in _CONTAINER_LIMITS if path.is_file())
    room = [psutil.virtual_memory().available, *(int(cap) - used.rss for cap in caps if cap != "max")]
    if hasattr(psutil, "RLIMIT_AS"):
        taken = {psutil.RLIMIT_AS: used.vms, psutil.RLIMIT_DATA: used.data}
        room += [cap - size for kind, size in taken.items() if (cap := process.rlimit(kind)[0]) > 0]
    return max(0, min(room))
