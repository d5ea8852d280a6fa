"""The kth least of many values, found by bisection instead of sorting."""

import numpy as np

from trivium._inputs.arrays import Doubles, Integers
from trivium._runtime.compile import helper
from trivium._runtime.hints import keep_rolled, signed
from trivium._runtime.lanes import bits, count_bits, lane_max, lane_min, load, maximum, minimum, select, store

WIDTH = 32


def room_for(k: int) -> int:
    """Places for a list that is thinned to its k least whenever it is full."""
    return 2 * k + -2 * k % WIDTH


@helper(inline=False)
def kth_least(values: Integers, k: int) -> int:
    """Or the greatest, if there are fewer than k. The values are not negative, and a multiple of WIDTH in number."""
    lows = highs = load(values, 0, WIDTH)
    for first in range(WIDTH, len(values), WIDTH):
        keep_rolled()
        lows, highs = minimum(lows, load(values, first, WIDTH)), maximum(highs, load(values, first, WIDTH))
    low, high = signed(lane_min(lows)), signed(lane_max(highs))
    while low < high:  # both ends move to values that occur, so ties and padding take few rounds
        middle, count, below, above = low + (high - low) // 2, 0, lows & 0, lows & 0 | high
        for first in range(0, len(values), WIDTH):
            keep_rolled()
            some = load(values, first, WIDTH)
            within = some <= middle
            count += count_bits(bits(within))
            below, above = maximum(below, select(within, some, 0)), minimum(above, select(within, high, some))
        if count == k:
            return signed(lane_max(below))
        low, high = (low, signed(lane_max(below))) if count > k else (signed(lane_min(above)), high)
    return high


@helper
def kth_least_double(values: Doubles, k: int) -> float:
    """As `kth_least`. Floats without a sign are in the same order as their bits."""
    return np.int64(kth_least(values.view(np.int64), k)).view(np.float64)


@helper(inline=False)
def above_k_least(values: Integers, k: int, minima: Integers) -> int:
    """The kth least value or a slightly later one, which is far quicker to find.

    The values are dealt into twice as many piles as k. The k least seldom share a pile, so a search among the
    piles' minima comes close. `minima` is scratch as long as `values`.
    """
    n_piles = min((2 * k + WIDTH - 1) & -WIDTH, len(values))
    for first in range(0, n_piles, WIDTH):
        keep_rolled()
        least = load(values, first, WIDTH)
        for at in range(first + n_piles, len(values), n_piles):
            keep_rolled()
            least = minimum(least, load(values, at, WIDTH))
        store(minima, first, least)
    return kth_least(minima[:n_piles], k)
