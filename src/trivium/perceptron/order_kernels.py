"""Shuffling. NumPy's is several times slower, and its generators cost more to seed than a small fit takes."""

import numpy as np

from trivium._inputs.arrays import Integers
from trivium._runtime.compile import helper, kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@helper
def _mix(bits: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def shuffle_epochs(rows: Integers, seed: int, first_epoch: int, orders: Integers) -> None:
    """Fill each line of `orders` with a permutation of `rows` that depends only on the seed and its epoch."""
    for line in range(len(orders)):
        order = orders[line]
        state = _mix(_mix(np.uint64(seed)) + np.uint64(first_epoch + line))
        for i in range(len(rows)):
            state += _GOLDEN
            j = ((_mix(state) >> _HALF) * np.uint64(i + 1)) >> _HALF
            order[i] = order[j]
            order[j] = rows[i]
