"""Finds repeated points. Ties go to the lower row, so a point with k copies before it is never among the k nearest."""

import numpy as np
from numpy.typing import NDArray

from trivium._runtime.compile import frozen, helper, kernel
from trivium._runtime.lanes import Lanes, convert, lane_numbers, lane_sum, load, load_first, splat
from trivium._runtime.threads import map_blocks
from trivium.neighbors.index import Rows

type Words = NDArray[np.uint32]

#: How many copies of each point come before it, or fewer.
type Ranks = NDArray[np.uint16]

#: The rank of the rows that pad the last panel. No search wants it.
PADDING = 2**16 - 1

_WORDS_PER_BLOCK = 2**21


@helper
def _stirred(state: Lanes) -> Lanes:
    state *= 0x9E3779B1
    return state ^ (state >> 15)


@helper
def _hash(words: Words, start: int, stop: int) -> np.uint64:
    state, whole = splat(np.uint32(0), 16), stop - (stop - start) % 16
    for at in range(start, whole, 16):
        state = _stirred(state ^ load(words, at, 16))
    state = _stirred(state ^ load_first(words, whole, stop - whole, 16))
    mixed = (convert(state, np.uint64) + (lane_numbers(np.uint64, 16) << 32)) * 0x2545F4914F6CDD1D
    return lane_sum((mixed ^ (mixed >> 29)) * 0x2545F4914F6CDD1D) >> np.uint64(24)


@kernel
def _hash_rows(words: Words, starts: Rows, hashes: NDArray[np.int64]) -> None:
    for row in range(len(hashes)):
        hashes[row] = _hash(words, starts[row], starts[row + 1])


@helper
def _same(words: Words, starts: Rows, row: int, other: int) -> bool:
    first, second = words[starts[row] : starts[row + 1]], words[starts[other] : starts[other + 1]]
    if len(first) != len(second):
        return False
    differences = 0
    for at in range(len(first)):
        differences |= first[at] ^ second[at]
    return differences == 0


@kernel
def _rank(
    words: Words, starts: Rows, hashes: NDArray[np.int64], latest: Rows, ranks: Ranks, start: int, stop: int
) -> None:
    """`latest` is a hash table of the last row seen with each hash. Two points with one hash only lower a rank."""
    for row in range(start, stop):
        slot = hashes[row] & (len(latest) - 1)
        while latest[slot] >= 0 and hashes[latest[slot]] != hashes[row]:
            slot = (slot + 1) & (len(latest) - 1)
        other, latest[slot] = latest[slot], row
        ranks[row] = min(ranks[other] + 1, PADDING - 1) if other >= 0 and _same(words, starts, row, other) else 0


def rank_copies(data: np.ndarray, starts: Rows, padded_rows: int, n_jobs: int | None) -> Ranks:
    """Row i is the 32-bit words of `data` from `starts[i]` to `starts[i + 1]`."""
    words, n_rows = frozen(data.reshape(-1).view(np.uint32)), len(starts) - 1
    block = max(1, _WORDS_PER_BLOCK * n_rows // (len(words) + 16 * n_rows))
    hashes = np.empty(n_rows, np.int64)
    map_blocks(lambda start, stop: _hash_rows(words, starts[start:], hashes[start:stop]), n_rows, block, n_jobs)
    latest, ranks = np.full(1 << (2 * n_rows).bit_length(), -1), np.full(padded_rows, PADDING, np.uint16)
    map_blocks(lambda start, stop: _rank(words, starts, hashes, latest, ranks, start, stop), n_rows, block, 1)
    return frozen(ranks)


def rank_limit(k: int) -> np.uint16:
    """Only points that rank below this can be wanted. A radius search has k = 0."""
    return np.uint16(min(k, PADDING) or PADDING)
