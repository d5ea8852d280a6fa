"""Task graphs over the partitions of Dask collections.

Every result follows from the caller's collections by tasks alone. Nothing is scattered and no worker keeps state,
so the scheduler can make again whatever a dead worker held.
"""

import math
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef
from distributed import Client, Future

from trivium._runtime.threads import one_thread_by_default

_FAN_IN = 8


def _run(function: Callable[..., Any], partition: int | None, first_row: int, *args: Any) -> Any:
    """A worker has a thread for each of its cores already."""
    try:
        with one_thread_by_default():
            return function(*args)
    except Exception as error:
        if partition is not None:
            origin = f"row {first_row}" if first_row else "start"
            error.add_note(f"This is partition {partition}; rows are counted from its {origin}.")
        raise


def as_table(X: Any) -> Any:
    """X, with whole rows in each partition."""
    if not (is_dask_collection(X) and hasattr(X, "ndim")):
        raise TypeError(f"X must be a Dask array or data frame, not {type(X).__name__}")
    if X.ndim != 2:
        raise ValueError(f"X must have 2 dimensions, rows and features, but it has {X.ndim}")
    return whole_rows(X)


def whole_rows(collection: Any) -> Any:
    is_split = isinstance(collection, da.Array) and collection.npartitions > collection.numblocks[0]
    return collection.rechunk({1: -1}) if is_split else collection


def row_chunks(collection: Any) -> tuple[Any, ...]:
    """The rows in each partition; NaN where only computing would tell."""
    return collection.chunks[0] if isinstance(collection, da.Array) else (math.nan,) * collection.npartitions


class Graph:
    """Tasks to run together. An argument that is a `TaskRef` or a `Future` stands for its result."""

    def __init__(self) -> None:
        self._token = uuid.uuid4().hex
        self._tasks: dict[Any, Task | DataNode] = {}
        self._sources: list[Any] = []

    def partitions(self, collection: Any) -> list[TaskRef]:
        # Optimised one by one, X and y of the same frame could be split, or shuffled, in different ways.
        parts = collection.to_delayed(optimize_graph=False)
        parts = list(parts.ravel() if isinstance(parts, np.ndarray) else parts)
        self._sources.append(parts[0])  # each has the graph of them all
        return [TaskRef(part.key) for part in parts]

    def constant(self, value: Any) -> TaskRef:
        """For a value that many tasks take: it travels to each worker once."""
        key = (f"constant-{self._token}", len(self._tasks))
        self._tasks[key] = DataNode(key, value)
        return TaskRef(key)

    def add(
        self, function: Callable[..., Any], *args: Any, partition: int | None = None, first_row: int = 0
    ) -> TaskRef:
        """`function(*args)`. An error names `partition`, if it is given, and the row of it that the task starts at."""
        # The scheduler learns how long tasks take by the words that their names start with.
        name = getattr(function, "func", function).__name__.strip("_").replace("_", "")
        return self._add((f"{name}-{self._token}", len(self._tasks)), function, partition, first_row, *args)

    def _add(self, key: Any, *args: Any) -> TaskRef:
        self._tasks[key] = Task(key, _run, *args)
        return TaskRef(key)

    def thin(self, merge: Callable[..., Any], parts: Sequence[TaskRef]) -> Sequence[TaskRef]:
        """Merge the parts in a tree, until they are few enough for one task to hold."""
        while len(parts) > _FAN_IN:
            parts = [self.add(merge, *parts[at : at + _FAN_IN]) for at in range(0, len(parts), _FAN_IN)]
        return parts

    def reduce(self, merge: Callable[..., Any], parts: Sequence[TaskRef]) -> TaskRef:
        """`merge(*parts)`, in a tree."""
        return self.add(merge, *self.thin(merge, parts)) if len(parts) > 1 else parts[0]

    def start(self, client: Client, results: Sequence[TaskRef]) -> list[Future]:
        return client.get(self._whole(f"trivium-{self._token}"), [result.key for result in results], sync=False)

    def array(
        self, name: str, function: Callable[..., Any], parts: Sequence[Any], rows: Any, like: np.ndarray
    ) -> da.Array:
        """The lazy array whose chunks are `function(*part)`. They have `rows` rows, and otherwise are as `like` is."""
        name = f"{name}-{self._token}"
        for at, part in enumerate(parts):
            self._add((name, at, *[0] * (like.ndim - 1)), function, at, 0, *part)
        return da.Array(self._whole(name), name, (rows, *((size,) for size in like.shape[1:])), meta=like)

    def _whole(self, name: str) -> HighLevelGraph:
        return HighLevelGraph.from_collections(name, dict(self._tasks), dependencies=self._sources)
