"""Operations on flat neighbourhoods."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks
from trivium.neighbors.index import Neighborhoods, Rows
from trivium.neighbors.neighborhood_kernels import sort_by_distance
from trivium.neighbors.tree.sorting import pool_space

_SORTED_AT_ONCE = 1 << 16


def even_offsets(n_queries: int, k: int) -> Rows:
    return np.arange(0, n_queries * k + 1, k)


def flattened(distances: Doubles, rows: Rows) -> Neighborhoods:
    return Neighborhoods(even_offsets(*rows.shape), rows.ravel(), distances.ravel())


def distances_of(found: Neighborhoods) -> Doubles:
    """The distances of a search that was asked for them."""
    assert found.distances is not None
    return found.distances


def spread(values: np.ndarray, offsets: Rows) -> np.ndarray:
    """Each query's value, once for each of its neighbours."""
    return np.repeat(values, np.diff(offsets))


def ragged(values: np.ndarray, offsets: Rows) -> NDArray[np.object_]:
    """An array that holds one array for each query, as scikit-learn returns radius results."""
    pieces = (values[start:stop] for start, stop in itertools.pairwise(offsets.tolist()))
    return np.fromiter(pieces, object, len(offsets) - 1)


def filtered(found: Neighborhoods, keep: NDArray[np.bool_]) -> Neighborhoods:
    kept = np.flatnonzero(keep)
    distances = None if found.distances is None else found.distances[kept]
    return Neighborhoods(np.searchsorted(kept, found.offsets), found.indices[kept], distances)


def joined(parts: Sequence[Neighborhoods]) -> Neighborhoods:
    if len(parts) == 1:
        return parts[0]
    offsets = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)]).cumsum()
    distances = None if parts[0].distances is None else np.concatenate([distances_of(part) for part in parts])
    return Neighborhoods(offsets, np.concatenate([part.indices for part in parts]), distances)


def sort_nearest_first(found: Neighborhoods, n_jobs: int | None) -> Neighborhoods:
    """Order each neighbourhood by (distance, row), in place."""
    offsets, n_queries = frozen(found.offsets), len(found.offsets) - 1

    def sort(start: int, stop: int) -> None:
        block = offsets[start : stop + 1]
        largest = int((block[1:] - block[:-1]).max())
        sort_by_distance(block, found.indices, distances_of(found), pool_space(largest), np.empty(largest, np.intp))

    map_blocks(sort, n_queries, 1 + _SORTED_AT_ONCE * n_queries // (1 + len(found.indices)), n_jobs)
    return found


def first_k(found: Neighborhoods, k: int) -> tuple[Doubles, Rows]:
    """The first k of neighbourhoods that each have at least k."""
    at = found.offsets[:-1, None] + np.arange(k)
    return distances_of(found)[at], found.indices[at]
