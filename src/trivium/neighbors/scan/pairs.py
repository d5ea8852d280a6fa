"""Pairs of a query and a point, and the order of a query's neighbours."""

import numpy as np
from numpy.typing import NDArray

from trivium._runtime.compile import helper

#: Pairs to look at: a query's number within its block, and a point's row.
type Pairs = NDArray[np.intp]

#: The row of a place that nothing has filled. Its distance is infinite.
VACANT = np.iinfo(np.intp).max


@helper
def precedes(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))
