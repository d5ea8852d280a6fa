"""The batches of a table in this process: in memory, or in a temporary file."""

import io
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import polars as pl

from trivium.tables.progress import Progress
from trivium.tables.tasks import side_by_side

#: Gives a batch, as often as it is called.
type Fetch = Callable[[], Any]


@dataclass(frozen=True)
class LocalStore:
    """A `Store` whose batches go to disk unless it is `in_memory`. Work on one takes up to `task_bytes`."""

    batches: Sequence[Fetch]
    in_memory: bool
    task_bytes: int
    tick: Callable[[int, int], None] = lambda done, total: None

    def __len__(self) -> int:
        return len(self.batches)

    def watched(self, doing: str, progress: Progress) -> LocalStore:
        return replace(self, tick=partial(progress, doing))

    def stream[Result](self, function: Callable[..., Result], *columns: Sequence[Any]) -> Iterator[Result]:
        tasks = (partial(_called, function, *own) for own in zip(self.batches, *columns, strict=True))
        self.tick(0, len(self))
        for done, result in enumerate(side_by_side(tasks, self.task_bytes), 1):
            self.tick(done, len(self))
            yield result

    def each[Result](self, function: Callable[..., Result], *columns: Sequence[Any]) -> list[Result]:
        return list(self.stream(function, *columns))

    def reduce[Result](self, function: Callable[[Any], Result], merge: Callable[..., Result]) -> Result:
        return reduce(merge, self.stream(function))

    def through[Result](
        self, function: Callable[..., Result], state: Result, steps: Iterable[tuple[int, Any]]
    ) -> Result:
        """The steps are sequential, but the next batches can be fetched meanwhile."""
        steps = list(steps)
        batches = side_by_side((self.batches[at] for at, _ in steps), self.task_bytes)
        for done, (batch, (_, detail)) in enumerate(zip(batches, steps, strict=True)):
            self.tick(done, len(steps))
            state = function(batch, state, detail)
        return state

    def map(self, function: Callable[[Any], Any]) -> LocalStore:
        return replace(self, batches=[partial(_called, function, fetch) for fetch in self.batches])

    def keep[Result](
        self, function: Callable[[Any], Any], outline: Callable[[Any], Result]
    ) -> tuple[LocalStore, list[Result]]:
        put = self._shelf()
        kept = self.map(function).each(lambda made: (put(made), outline(made)))
        return replace(self, batches=[fetch for fetch, _ in kept]), [each for _, each in kept]

    def deal(self, split: Callable[[Any], Sequence[Any]], n_parts: int, join: Callable[..., Any]) -> LocalStore:
        put, n = self._shelf(), len(self)
        parts = [part for own in self.stream(lambda batch: list(map(put, split(batch)))) for part in own]
        dealt = replace(self, batches=[partial(_joined, join, parts[at::n]) for at in range(n)])
        # On disk, joined batches would need room beside their parts, so there they are joined at each visit.
        return replace(self, batches=dealt.each(held)) if self.in_memory else dealt

    def _shelf(self) -> Callable[[Any], Fetch]:
        return held if self.in_memory else _Spill().put


def _called[Result](function: Callable[..., Result], fetch: Fetch, *items: Any) -> Result:
    return function(fetch(), *items)


def _joined(join: Callable[..., Any], parts: Sequence[Fetch]) -> Any:
    return join(*(fetch() for fetch in parts))


def held(batch: Any) -> Fetch:
    return lambda: batch


class _Spill:
    """Pickles in a file that has no name: nobody else can write to it, and it is gone however the process ends."""

    def __init__(self) -> None:
        self._file, self._using = tempfile.TemporaryFile(prefix="trivium-", buffering=0), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def put(self, item: Any) -> Fetch:
        try:
            with self._using, open(self._file.fileno(), "wb", closefd=False) as file:
                position = file.seek(0, io.SEEK_END)
                _FramePickler(file, pickle.HIGHEST_PROTOCOL).dump(item)
        except OSError as error:
            advice = f"{error.strerror}. Batches wait there; TMPDIR can name another folder"
            raise OSError(error.errno, advice, tempfile.gettempdir()) from None
        return partial(self._fetch, position)

    def _fetch(self, position: int) -> Any:
        with self._using, open(self._file.fileno(), "rb", closefd=False) as file:
            file.seek(position)
            return pickle.load(file)


class _FramePickler(pickle.Pickler):
    """Polars pickles a frame several times slower than it writes one."""

    def reducer_override(self, item: Any) -> Any:
        if not isinstance(item, pl.DataFrame):
            return NotImplemented
        item.write_ipc(written := io.BytesIO())
        return pl.read_ipc, (written.getvalue(),)
