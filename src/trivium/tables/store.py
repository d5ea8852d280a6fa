"""Where the batches of a table wait between passes: in memory, on this machine's disk, or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from trivium._inputs.batches import Batches
from trivium.tables.progress import Progress


class Store(Batches, Protocol):
    """`Batches`, with what passes over a table need besides."""

    def __len__(self) -> int: ...

    def map(self, function: Callable[[Any], Any]) -> Store: ...

    def watched(self, doing: str, progress: Progress) -> Store:
        """The same batches. Passes over them, and over those made from them, report to `progress`."""

    def stream[Result](self, function: Callable[..., Result], *columns: Sequence[Any]) -> Iterator[Result]:
        """As `each`, one result at a time."""

    def keep[Result](
        self, function: Callable[[Any], Any], outline: Callable[[Any], Result]
    ) -> tuple[Store, list[Result]]:
        """As `map`, but made once, now; with the `outline` of each new batch."""

    def deal(self, split: Callable[[Any], Sequence[Any]], n_parts: int, join: Callable[..., Any]) -> Store:
        """As many new batches. Each batch is split in `n_parts`, which are dealt round like cards and then joined."""
