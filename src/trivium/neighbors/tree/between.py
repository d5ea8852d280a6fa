"""Searches in which the queries are the points of a forest. Radii are read-only."""

import functools

import numpy as np

from trivium._inputs.arrays import Doubles, kernel_doubles
from trivium.neighbors.index import Neighborhoods, Rows
from trivium.neighbors.metrics import Metric
from trivium.neighbors.tree.forest import Forest
from trivium.neighbors.tree.layout import Int32s
from trivium.neighbors.tree.within import Found, list_pairs

_ENTRY = np.dtype([("i", np.intp), ("j", np.intp), ("v", np.float64)], align=True)


def count_pairs(
    asking: Forest, asked: Forest, metric: Metric, radii: Doubles, weights: tuple[Doubles, Doubles] | None
) -> np.ndarray:
    """The pairs in each shell between ascending radii. With `weights`, by row, a pair counts for their product."""
    ours, theirs = weights or (None, None)
    if len(asking) > len(asked):  # the time follows the number of queries
        asking, asked, ours, theirs = asked, asking, theirs, ours
    tally = np.zeros((1, len(radii) + 1), np.intp if weights is None else np.float64)
    for other in asked.trees_for(len(asking)) if len(radii) else []:
        weighed = other.weighed(theirs)
        for tree in asking.trees:
            multiples = np.empty(len(tree), tally.dtype)
            slots = tree.facing(other, metric, radii, multiples, tree.weighed(ours))
            if len(slots):
                plan = np.arange(len(slots), dtype=np.int64)  # in the order of the leaves, they are near enough
                other.count(tree.queries_at(slots), metric, radii[None], multiples, weighed, tally, 1, plan)
    return tally[0, :-1]


def neighborhoods(asking: Forest, asked: Forest, metric: Metric, radius: Doubles) -> Neighborhoods:
    """What is in reach of each row; nothing, for a deleted one."""
    queries, rows = _in_reach(asking, asked, metric, radius)
    order = rows.argsort()
    found = asked.within(kernel_doubles(queries.take(order, axis=0)), metric, radius, 1, with_distances=False)
    offsets = np.zeros(asking.n_rows + 1, np.intp)
    offsets[1:][rows[order]] = found.offsets[1:]
    return found._replace(offsets=np.maximum.accumulate(offsets))


def distance_entries(asking: Forest, asked: Forest, metric: Metric, radius: Doubles) -> np.ndarray:
    """A record (i, j, v) for each pair in reach: its two rows and its distance."""
    queries, rows = _in_reach(asking, asked, metric, radius)
    results = asked.found_within(queries, metric, radius, True, 1) if len(rows) else []
    return _listed(results, rows, 3).view(_ENTRY).reshape(-1)


def own_pairs(forest: Forest, metric: Metric, radius: Doubles) -> Rows:
    """The rows, lower first, of each pair of points in reach."""
    tree = forest.whole()
    return _listed([tree.pairs(metric, radius)], tree.tree.rows, 2)


def _in_reach(asking: Forest, asked: Forest, metric: Metric, radius: Doubles) -> tuple[Doubles, Int32s]:
    """The points that may have a neighbour, and their rows."""
    queries, rows, unmerged = [], [], np.empty(0, np.intp)
    for tree in asking.trees:
        slots = functools.reduce(np.union1d, [tree.facing(other, metric, radius, unmerged) for other in asked.trees])
        queries.append(tree.queries_at(slots))
        rows.append(tree.tree.rows.take(slots))
    return (queries[0], rows[0]) if len(rows) == 1 else (kernel_doubles(np.concatenate(queries)), np.concatenate(rows))


def _listed(results: list[tuple[Rows, list[Found]]], names: Int32s, n_fields: int) -> Rows:
    table, used = np.empty((sum(len(part.rows) for _, parts in results for part in parts), n_fields), np.intp), 0
    for counts, parts in results:
        for part in parts:
            list_pairs(part, counts, names, table[used:])
            used += len(part.rows)
    return table
