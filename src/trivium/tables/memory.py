"""How much memory there is to spare."""

from pathlib import Path

import psutil

_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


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
