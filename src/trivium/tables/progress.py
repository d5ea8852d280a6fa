"""How long work reports on itself."""

from collections.abc import Callable

#: Called with what is being done, and the steps done and in all.
type Progress = Callable[[str, int, int], None]


def no_progress(doing: str, done: int, total: int) -> None:
    """The `Progress` for when nobody watches."""
