"""Finding equal items by their bytes, with a hash table."""

import numpy as np

from trivium._runtime.compile import helper, kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ / φ: multiplying by it spreads any difference into the high bits


@helper
def _hash(words: np.ndarray, item: int) -> np.uint64:
    mixed = np.uint64(0)
    for at in range(words.shape[1]):
        mixed = ((mixed ^ (mixed >> np.uint64(32))) + np.uint64(words[item, at])) * _GOLDEN
    return mixed


@helper
def _differ(words: np.ndarray, item: int, other: int) -> bool:
    # No early exit: the items are nearly always equal, and a branch for each word costs more than it saves.
    difference = np.uint64(0)
    for at in range(words.shape[1]):
        difference |= np.uint64(words[item, at] ^ words[other, at])
    return bool(difference != 0)


@kernel
def number_items(words: np.ndarray, table: np.ndarray, firsts: np.ndarray, codes: np.ndarray) -> int:
    """Number the distinct rows of `words` as they appear; note where each first does, and return how many there are.

    `table` is zeroed, and its length is a power of two that exceeds the number of rows.
    """
    mask = np.uint64(len(table) - 1)
    found = 0
    for item in range(len(words)):
        slot = (_hash(words, item) >> np.uint64(40)) & mask
        while table[slot] and _differ(words, item, firsts[table[slot] - np.uint64(1)]):
            slot = (slot + np.uint64(1)) & mask
        if not table[slot]:
            firsts[found] = item
            found += 1
            table[slot] = found
        codes[item] = table[slot] - 1
    return found


@kernel
def renumber(codes: np.ndarray, new_codes: np.ndarray) -> None:
    for item in range(len(codes)):
        codes[item] = new_codes[np.uint32(codes[item])]
