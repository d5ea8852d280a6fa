"""Counting and averaging over neighbourhoods. Query i owns the entries `offsets[i]:offsets[i + 1]` of the flat arrays.

An empty `weights` gives every neighbour a weight of 1.
"""

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import kernel
from trivium._runtime.hints import unsigned

#: The leader while no vote has had any weight.
NOBODY = -1


@kernel
def count_votes(
    offsets: Integers,
    codes: Integers,
    weights: Doubles,
    ties_to_nearest: bool,
    tally: Doubles,
    precedence: Integers,
    leaders: Integers,
    winners: Integers,
    tallies: Doubles,
) -> bool:
    """Write the class that leads after each neighbour's vote, and in the end. Returns whether every query has one.

    No weight is negative, so only the class just voted for can take the lead. `tally` (zeros) and `precedence`
    are scratch with one entry per class. `tallies` (zeros) takes each query's final count, unless it is empty.
    """
    decided = True
    for query in range(len(offsets) - 1):
        start, stop = unsigned(offsets[query]), unsigned(offsets[query + 1])
        leader, most, leader_precedence = NOBODY, 0.0, -1
        for at in range(start, stop):
            code = np.uint32(codes[at])
            before = tally[code]
            tally[code] = after = before + (weights[at] if len(weights) else 1.0)
            if ties_to_nearest and before == 0:
                precedence[code] = at
            own_precedence = precedence[code] if ties_to_nearest else codes[at]
            if (after > most) | ((after == most) & (own_precedence < leader_precedence)):
                leader, most, leader_precedence = codes[at], after, own_precedence
            leaders[at] = leader
        winners[query] = leader
        decided &= leader != NOBODY
        # Only the classes that were voted for are visited, so many classes cost nothing.
        for at in range(start, stop):
            code = np.uint32(codes[at])
            if len(tallies):
                tallies[query, code] += tally[code]
            tally[code] = 0.0
    return decided


@kernel
def average_targets(offsets: Integers, rows: Integers, weights: Doubles, targets: Floats, means: Doubles) -> bool:
    """Write each query's weighted mean into `means` (zeros), or NaN. Returns whether every query had weight."""
    decided = True
    for query in range(len(offsets) - 1):
        total = 0.0
        for at in range(unsigned(offsets[query]), unsigned(offsets[query + 1])):
            weight = weights[at] if len(weights) else 1.0
            total += weight
            for output in range(targets.shape[1]):
                means[query, output] += weight * targets[unsigned(rows[at]), output]
        for output in range(targets.shape[1]):
            means[query, output] /= total if total else np.nan
        decided &= total != 0
    return decided
