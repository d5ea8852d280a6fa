"""Finding equal items: integers in a narrow range by their offsets, and anything else by a hash of its bytes."""

import numpy as np

from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import keep_rolled, signed, unsigned
from trivium._runtime.lanes import Lanes, bits, convert, lane_sum, load, load_first

_WIDTH = 8
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ / φ: multiplying by it spreads any difference into the high bits
_FACTORS = (np.sqrt([2, 3, 5, 7, 11, 13, 17, 19]) % 1 * 2**32).astype(np.uint32)  # any unrelated numbers will do


@kernel
def number_offsets(items: np.ndarray, low: int, seen: np.ndarray, codes: np.ndarray) -> None:
    """Code each integer as its offset from `low`, and mark the offsets that occur."""
    for item in range(len(items)):
        offset = unsigned(signed(items[item])) - unsigned(signed(low))
        codes[item] = offset
        if not seen[offset]:  # threads share the marks, and would otherwise take the line from each other
            seen[offset] = True


@helper
def _words_from(words: np.ndarray, item: int, at: int) -> Lanes:
    return load_first(words, item * words.shape[1] + at, words.shape[1] - at, _WIDTH)


@helper
def _hash(words: np.ndarray, item: int) -> int:
    mixed, factors = unsigned(0), convert(load(_FACTORS, 0, _WIDTH), np.uint64)
    for at in range(0, words.shape[1], _WIDTH):
        keep_rolled()
        more = lane_sum(convert(_words_from(words, item, at), np.uint64) * factors)
        mixed = ((mixed ^ (mixed >> unsigned(32))) + more) * _GOLDEN
    return mixed


@helper
def _differ(words: np.ndarray, item: int, other: int) -> bool:
    for at in range(0, words.shape[1], _WIDTH):
        keep_rolled()
        if bits(_words_from(words, item, at) != _words_from(words, other, at)):
            return True
    return False


@kernel
def number_items(words: np.ndarray, table: np.ndarray, firsts: np.ndarray, codes: np.ndarray) -> int:
    """Number the distinct rows of `words` as they appear; note where each first does, and return how many there are.

    `table` is zeroed, and its length is a power of two that exceeds the number of rows.
    """
    mask = unsigned(len(table) - 1)
    found = 0
    for item in range(len(words)):
        slot = (_hash(words, item) >> unsigned(40)) & mask
        while table[slot] and _differ(words, item, signed(firsts[table[slot] - unsigned(1)])):
            slot = (slot + unsigned(1)) & mask
        if not table[slot]:
            firsts[found] = item
            found += 1
            table[slot] = found
        codes[item] = table[slot] - 1
    return found


@kernel
def renumber(codes: np.ndarray, new_codes: np.ndarray) -> None:
    for item in range(len(codes)):
        codes[item] = new_codes[unsigned(codes[item])]
