"""Counting and averaging over neighbourhoods. Query i owns the entries `offsets[i]:offsets[i + 1]` of the flat arrays.

An empty `weights` gives every neighbour a weight of 1.
"""

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import kernel


@kernel
def count_votes(
    offsets: Integers,
    codes: Integers,
    weights: Doubles,
    ties_to_nearest: bool,
    tally: Doubles,
    precedence: Integers,
    leaders: Integers,
    tallies: Doubles,
) -> None:
    """Write the class that leads after each neighbour's vote, or -1 while no vote has had any weight.

    No weight is negative, so only the class just voted for can take the lead. `tally` (zeros) and `precedence`
    are scratch with one entry per class. `tallies` (zeros) takes each query's final count, unless it is empty.
    """
    for query in range(len(offsets) - 1):
        start, stop = np.uint64(offsets[query]), np.uint64(offsets[query + 1])
        leader, most, leader_precedence = -1, 0.0, -1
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
        # Only the classes that were voted for are visited, so many classes cost nothing.
        for at in range(start, stop):
            code = np.uint32(codes[at])
            if len(tallies):
                tallies[query, code] += tally[code]
            tally[code] = 0.0


@kernel
def sum_targets(
    offsets: Integers, rows: Integers, weights: Doubles, targets: Floats, sums: Doubles, totals: Doubles
) -> None:
    """Add each query's weighted targets to `sums`, and its weights to `totals`."""
    for query in range(len(offsets) - 1):
        for at in range(np.uint64(offsets[query]), np.uint64(offsets[query + 1])):
            weight = weights[at] if len(weights) else 1.0
            totals[query] += weight
            for output in range(targets.shape[1]):
                sums[query, output] += weight * targets[np.uint64(rows[at]), output]
