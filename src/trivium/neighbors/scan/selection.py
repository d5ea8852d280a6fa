"""A value that k of many are within, or a few more, found without sorting them."""

import numpy as np

from trivium._inputs.arrays import Doubles, Integers
from trivium._runtime.compile import helper
from trivium._runtime.hints import keep_rolled, signed
from trivium._runtime.lanes import bits, count_bits, lane_max, lane_min, load, maximum, minimum, store

WIDTH = 32


@helper(inline=False)
def above_k_least_of_all(values: Integers, k: int) -> int:
    """A number that just k of the values do not exceed, or else the kth least, or the greatest if there are fewer.

    The values are not negative, and are a multiple of WIDTH in number.
    """
    lows = highs = load(values, 0, WIDTH)
    for first in range(WIDTH, len(values), WIDTH):
        keep_rolled()
        lows, highs = minimum(lows, load(values, first, WIDTH)), maximum(highs, load(values, first, WIDTH))
    low, high = signed(lane_min(lows)), signed(lane_max(highs))
    while low < high:
        middle, count = low + (high - low) // 2, 0
        for first in range(0, len(values), WIDTH):
            keep_rolled()
            count += count_bits(bits(load(values, first, WIDTH) <= middle))
        if count == k:
            return middle
        low, high = (low, middle) if count > k else (middle + 1, high)
    return high


@helper
def above_k_least_double(values: Doubles, k: int) -> float:
    """As `above_k_least_of_all`. Floats without a sign are in the same order as their bits."""
    return np.int64(above_k_least_of_all(values.view(np.int64), k)).view(np.float64)


@helper(inline=False)
def above_k_least(values: Integers, k: int, minima: Integers) -> int:
    """As `above_k_least_of_all`, but a few more than k may be within the number, which makes it far quicker.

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
    return above_k_least_of_all(minima[:n_piles], k)
