"""A value that a few more than k of many are within, found without sorting them."""

from trivium._inputs.arrays import Integers
from trivium._runtime.compile import helper
from trivium._runtime.hints import keep_rolled, signed
from trivium._runtime.lanes import bits, count_bits, lane_max, lane_min, load, maximum, minimum, store

WIDTH = 32


@helper(inline=False)
def above_k_least(values: Integers, k: int, minima: Integers) -> int:
    """A number that at least k of the values do not exceed, or the greatest value if there are fewer than k.

    The values, a multiple of WIDTH in number, are dealt into twice as many piles as k. The k least seldom share
    a pile, so a search among the piles' minima comes close. `minima` is scratch as long as `values`.
    """
    n_piles = min((2 * k + WIDTH - 1) & -WIDTH, len(values))
    lows, highs = load(values, 0, WIDTH), load(values, 0, WIDTH) & 0
    for first in range(0, n_piles, WIDTH):
        keep_rolled()
        least = load(values, first, WIDTH)
        for at in range(first + n_piles, len(values), n_piles):
            keep_rolled()
            least = minimum(least, load(values, at, WIDTH))
        store(minima, first, least)
        lows, highs = minimum(lows, least), maximum(highs, least)
    low, high = signed(lane_min(lows)), signed(lane_max(highs))
    while low < high:
        middle, count = (low + high) // 2, 0
        for first in range(0, n_piles, WIDTH):
            keep_rolled()
            count += count_bits(bits(load(minima, first, WIDTH) <= middle))
        if count == k:
            return middle
        low, high = (low, middle) if count > k else (middle + 1, high)
    return high
