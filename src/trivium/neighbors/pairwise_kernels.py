"""The one pairwise distance whose library form loses its digits far from the origin."""

import math

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import kernel


@kernel
def nan_euclidean(queries: Doubles, columns: Doubles, shared: Doubles, distances: Doubles) -> None:
    """Euclidean distance over the columns that both rows have, scaled up to all columns; NaN if they share none.

    `columns` is the points transposed. `distances` starts as zeros, and `shared` is scratch for each point.
    """
    n_columns, n_points = columns.shape
    for query in range(len(queries)):
        sums = distances[query]
        for point in range(n_points):
            shared[point] = 0.0
        for column in range(n_columns):
            value, values = queries[query, column], columns[column]
            for point in range(n_points):
                square = (values[point] - value) ** 2
                sums[point] += square if square == square else 0.0
                shared[point] += 1.0 if square == square else 0.0
        for point in range(n_points):
            sums[point] = math.sqrt(sums[point] / shared[point] * n_columns)
