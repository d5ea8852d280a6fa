"""The definitions of the squared Euclidean and Mahalanobis distances."""

import math

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import kernel
from trivium._runtime.hints import double


@kernel
def measure_balls(
    form: Doubles, points: Floats, queries: Doubles, offsets: Integers, rows: Integers, gaps: Doubles, out: Doubles
) -> None:
    """With δ = point − query: √(δ·form·δ), or δ·δ if `form` is empty. `gaps` is scratch for each column."""
    for query in range(len(queries)):
        for at in range(offsets[query], offsets[query + 1]):
            point, total = points[rows[at]], 0.0
            for column in range(len(gaps)):
                gaps[column] = double(point[column]) - queries[query, column]
            for column in range(len(gaps)):
                factor = 0.0 if len(form) else gaps[column]
                for other in range(len(form)):
                    factor += form[column, other] * gaps[other]
                total += gaps[column] * factor
            if math.isnan(total):  # terms of both signs overflowed
                total = math.inf
            out[at] = math.sqrt(max(total, 0.0)) if len(form) else total
