"""The last stage of a dense scan: the float64 distance of each pair that is left."""

from trivium._inputs.arrays import Doubles, Floats
from trivium._runtime.compile import kernel
from trivium.neighbors.metrics import Metric
from trivium.neighbors.scan.definitions import distance, lift_and_length
from trivium.neighbors.scan.heaps import Pairs


@kernel
def measure_lengths(points: Floats, lengths: Doubles) -> None:
    for row in range(len(points)):
        lengths[row, 0], lengths[row, 1] = lift_and_length(points[row])


@kernel
def measure(metric: Metric, points: Floats, lengths: Doubles, queries: Doubles, pairs: Pairs, out: Doubles) -> None:
    for at in range(len(pairs)):
        query, row = pairs[at, 0], pairs[at, 1]
        out[at] = distance(metric, points[row], queries[query], lengths, row, points.shape[1])
