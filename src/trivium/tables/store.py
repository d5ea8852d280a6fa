"""Where the batches of a table wait between passes: in memory, on this machine's disk, or on a cluster."""

import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, Protocol

from trivium._inputs.batches import Batches, Result, State
from trivium.tables.search import Progress


class Store(Batches, Protocol):
    """`Batches`, with what passes over a table need besides."""

    def __len__(self) -> int: ...

    def map(self, function: Callable[[Any], Any]) -> "Store": ...

    def watched(self, doing: str, progress: Progress) -> "Store":
        """The same batches. Passes over them, and over those made from them, report to `progress`."""

    def stream(self, function: Callable[..., Result], *columns: Sequence[Any]) -> Iterator[Result]:
        """As `each`, one result at a time."""

    def keep(self, function: Callable[[Any], Any], outline: Callable[[Any], Result]) -> tuple["Store", list[Result]]:
        """As `map`, but made once, now; with the `outline` of each new batch."""

    def deal(self, split: Callable[[Any], Sequence[Any]], n_parts: int, join: Callable[..., Any]) -> "Store":
        """As many new batches. Each batch is split in `n_parts`, which are dealt round like cards and then joined."""


class LocalStore:
    """A `Store` in this process. What it keeps goes to disk, unless it is `in_memory`."""

    def __init__(
        self,
        read: Callable[[int], Any],
        n_batches: int,
        in_memory: bool,
        tick: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        self._read, self._n_batches, self._in_memory, self._tick = read, n_batches, in_memory, tick

    def __len__(self) -> int:
        return self._n_batches

    def watched(self, doing: str, progress: Progress) -> "LocalStore":
        return LocalStore(self._read, len(self), self._in_memory, partial(progress, doing))

    def stream(self, function: Callable[..., Result], *columns: Sequence[Any]) -> Iterator[Result]:
        for at in range(len(self)):
            self._tick(at, len(self))
            yield function(self._read(at), *(column[at] for column in columns))

    def each(self, function: Callable[..., Result], *columns: Sequence[Any]) -> list[Result]:
        return list(self.stream(function, *columns))

    def reduce(self, function: Callable[[Any], Result], merge: Callable[..., Result]) -> Result:
        return reduce(merge, self.stream(function))

    def through(self, function: Callable[..., State], state: State, steps: Iterable[tuple[int, Any]]) -> State:
        steps = list(steps)
        for done, (at, detail) in enumerate(steps):
            self._tick(done, len(steps))
            state = function(self._read(at), state, detail)
        return state

    def map(self, function: Callable[[Any], Any]) -> "LocalStore":
        return self._of(lambda at: function(self._read(at)))

    def keep(
        self, function: Callable[[Any], Any], outline: Callable[[Any], Result]
    ) -> tuple["LocalStore", list[Result]]:
        kept = self._shelf()

        def shelve(batch: Any) -> Result:
            kept.append(made := function(batch))
            return outline(made)

        return self._of(kept.__getitem__), self.each(shelve)

    def deal(self, split: Callable[[Any], Sequence[Any]], n_parts: int, join: Callable[..., Any]) -> "LocalStore":
        kept, n = self._shelf(), len(self)
        for parts in self.stream(split):
            for part in parts:
                kept.append(part)
        return self._of(lambda at: join(*map(kept.__getitem__, range(at, n * n_parts, n))))

    def _of(self, read: Callable[[int], Any]) -> "LocalStore":
        return LocalStore(read, len(self), self._in_memory, self._tick)

    def _shelf(self) -> "list[Any] | _DiskList":
        return [] if self._in_memory else _DiskList()


class _DiskList:
    """Pickles in a file that has no name: nobody else can write to it, and it is gone however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="trivium-", buffering=0)  # noqa: SIM115
        self._bounds = [0]
        weakref.finalize(self, self._file.close)

    def append(self, item: Any) -> None:
        try:
            with self._opened("wb", self._bounds[-1]) as file:
                pickle.dump(item, file, pickle.HIGHEST_PROTOCOL)
        except OSError as error:
            advice = f"{error.strerror}. Batches wait there; TMPDIR can name another folder"
            raise OSError(error.errno, advice, tempfile.gettempdir()) from None
        self._bounds.append(self._file.tell())

    def __getitem__(self, at: int) -> Any:
        with self._opened("rb", self._bounds[at]) as file:
            return pickle.load(file)

    def _opened(self, mode: str, position: int) -> Any:
        self._file.seek(position)
        return open(self._file.fileno(), mode, closefd=False)
