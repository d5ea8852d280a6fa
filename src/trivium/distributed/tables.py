"""Table files that the workers of a cluster read, and whose batches stay there."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any

from distributed import Client, Future

from trivium.distributed.batches import ClusterBatches
from trivium.distributed.graph import Graph
from trivium.distributed.training import current_client
from trivium.tables.batched import BatchedTable, scan_at
from trivium.tables.cells import CellKind
from trivium.tables.classifier import TableClassifier
from trivium.tables.pieces import Piece
from trivium.tables.progress import Progress
from trivium.tables.sources import Source


def scan_table(
    source: Source | Sequence[Source],
    *,
    client: Client | None = None,
    types: Mapping[str | int, CellKind] | None = None,
    like: TableClassifier | None = None,
    batch_bytes: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> BatchedTable:
    """`trivium.scan_table` on a cluster. A `TableClassifier` then works on the batches where they are.

    Parameters
    ----------
    source : str or path, or a list of them
        This machine and every worker must find the files under the same paths.
    client : distributed.Client, optional
        By default, the current one.
    types, like, batch_bytes, progress, **options
        As for `trivium.scan_table`.
    """
    place = partial(ClusterStore.of_pieces, client or current_client())
    return scan_at(place, source, types, like, batch_bytes, progress, options)


class ClusterStore(ClusterBatches):
    """A `Store` on the workers. Results are taken in order, so answers and errors are those of one machine."""

    def __init__(
        self, client: Client, held: list[Future], tick: Callable[[int, int], None] = lambda done, total: None
    ) -> None:
        super().__init__(client, lambda _: held)
        self._held, self._tick = held, tick

    @classmethod
    def of_pieces(cls, client: Client, pieces: list[Piece]) -> ClusterStore:
        graph = Graph()
        return cls(client, graph.start(client, [graph.add(_within_reach, piece) for piece in pieces]))

    def __len__(self) -> int:
        return len(self._held)

    def watched(self, doing: str, progress: Progress) -> ClusterStore:
        progress(doing, 0, len(self))
        return ClusterStore(self._client, self._held, partial(progress, doing))

    def start(self, function: Callable[..., Any], *columns: Sequence[Any]) -> list[Future]:
        graph = Graph()
        shared = graph.constant(function)  # it may hold a whole model
        calls = [graph.add(operator.call, shared, *own) for own in zip(self._held, *columns, strict=True)]
        return graph.start(self._client, calls)

    def stream[Result](self, function: Callable[..., Result], *columns: Sequence[Any]) -> Iterator[Result]:
        waiting = self.start(function, *columns)[::-1]
        while waiting:
            self._tick(len(self) - len(waiting), len(self))
            yield waiting.pop().result()

    def each[Result](self, function: Callable[..., Result], *columns: Sequence[Any]) -> list[Result]:
        return list(self.stream(function, *columns))

    def reduce[Result](self, function: Callable[[Any], Result], merge: Callable[..., Result]) -> Result:
        return reduce(merge, self.stream(function))

    def map(self, function: Callable[[Any], Any]) -> ClusterStore:
        return ClusterStore(self._client, self.start(function), self._tick)

    def keep[Result](
        self, function: Callable[[Any], Any], outline: Callable[[Any], Result]
    ) -> tuple[ClusterStore, list[Result]]:
        kept = self.map(function)
        return kept, kept.each(outline)

    def deal(self, split: Callable[[Any], Sequence[Any]], n_parts: int, join: Callable[..., Any]) -> ClusterStore:
        """A task takes at once all of a batch's parts that go the same way, so that there are few tasks."""
        graph, n = Graph(), len(self)
        hands: list[list[Any]] = [[] for _ in range(n)]
        for at, parts in enumerate(self.start(split)):
            for first in range(min(n, n_parts)):
                hands[(at * n_parts + first) % n].append(graph.add(operator.getitem, parts, slice(first, None, n)))
        dealt = [graph.add(_join_hand, join, *hand) for hand in hands]
        return ClusterStore(self._client, graph.start(self._client, dealt), self._tick)


def _within_reach(piece: Piece) -> Piece:
    if not piece.rows.path.is_file():
        raise ValueError(
            f"{piece.name}: a worker cannot find {piece.rows.path}. Every worker needs the files under the same "
            f"paths; for a pipe or a gzipped file, that is the folder TMPDIR"
        )
    return piece


def _join_hand(join: Callable[..., Any], *runs: Sequence[Any]) -> Any:
    return join(*(part for run in runs for part in run))
