"""The partitions of X, y and the weights, as `Batches` that stay on the workers."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from dask.task_spec import TaskRef
from distributed import Client, Future

from trivium._inputs.batches import Batch
from trivium._inputs.masks import unmasked
from trivium.distributed.graph import Graph, as_table, row_chunks, whole_rows


class ClusterBatches:
    """`place` puts the tasks that give the batches in a graph."""

    def __init__(self, client: Client, place: Callable[[Graph], Sequence[TaskRef]]) -> None:
        self._client, self._place = client, place

    @classmethod
    def of(cls, client: Client, X: Any, y: Any, sample_weight: Any) -> ClusterBatches:
        """Batches that are computed anew for each pass, unless the caller has persisted them."""
        X = as_table(X)
        collections = [X, _beside(X, y, "y"), _beside(X, sample_weight, "sample_weight")]

        def place(graph: Graph) -> list[TaskRef]:
            columns = [graph.partitions(c) if is_dask_collection(c) else [c] * X.npartitions for c in collections]
            return [graph.add(_batch, *parts, partition=at) for at, parts in enumerate(zip(*columns, strict=True))]

        return cls(client, place)

    def start(self, function: Callable[..., Any], *columns: Sequence[Any]) -> list[Future]:
        """As `each`, but the results stay where they are made."""
        graph = Graph()
        return graph.start(self._client, self._apply(graph, function, columns))

    def each[Result](self, function: Callable[..., Result], *columns: Sequence[Any]) -> list[Result]:
        return self._client.gather(self.start(function, *columns))

    def map(self, function: Callable[[Any], Any]) -> ClusterBatches:
        held = self.start(function)
        return ClusterBatches(self._client, lambda _: held)

    def persist(self) -> ClusterBatches:
        graph = Graph()
        held = graph.start(self._client, self._place(graph))
        return ClusterBatches(self._client, lambda _: held)

    def through[State](self, function: Callable[..., State], state: State, steps: Iterable[tuple[int, Any]]) -> State:
        graph = Graph()
        batches, latest = self._place(graph), state
        for at, detail in steps:
            latest = graph.add(function, batches[at], latest, detail, partition=at)
        return self._result(graph, latest)

    def reduce[Result](self, function: Callable[[Any], Result], merge: Callable[..., Result]) -> Result:
        """`merge(*self.each(function))`, on the workers."""
        graph = Graph()
        return self._result(graph, graph.reduce(merge, self._apply(graph, function, ())))

    def _apply(self, graph: Graph, function: Callable[..., Any], columns: Sequence[Sequence[Any]]) -> list[TaskRef]:
        arguments = zip(self._place(graph), *columns, strict=True)
        return [graph.add(function, *own, partition=at) for at, own in enumerate(arguments)]

    def _result(self, graph: Graph, task: TaskRef) -> Any:
        return graph.start(self._client, [task])[0].result()


def _beside(X: Any, values: Any, name: str) -> Any:
    """A value for each row of X, in partitions like those of X. None and a single number serve every partition."""
    if values is None or np.isscalar(values):
        return values
    rows = row_chunks(X)
    is_known = not math.isnan(sum(rows))
    if not is_dask_collection(values):
        if not is_known:
            raise TypeError(f"The partitions of X have unknown lengths, so {name} must be a Dask collection like it")
        values = da.from_array(np.asarray(unmasked(values)), chunks=-1, name=False)
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} must have a value for each row, but it has {values.ndim} dimensions")
    if is_known and not math.isnan(n_values := sum(row_chunks(values))):
        if n_values != sum(rows):
            raise ValueError(f"Found input variables with inconsistent numbers of samples: [{sum(rows)}, {n_values}]")
        values = values.rechunk({0: rows})
    values = whole_rows(values)
    if values.npartitions != len(rows):
        raise ValueError(f"X has {len(rows)} partitions and {name} has {values.npartitions}: they must be split alike")
    return values


def _batch(X: Any, y: Any, sample_weight: Any) -> Batch:
    for name, values in ("y", y), ("sample_weight", sample_weight):
        if np.ndim(values) and len(values) != X.shape[0]:
            raise ValueError(f"X and {name} must be split alike, but have {X.shape[0]} and {len(values)} rows here")
    return Batch(X, y, sample_weight)
