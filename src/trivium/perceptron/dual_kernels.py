"""The dual perceptron's loop, and rows of the Gram matrix."""

from typing import Any

import numpy as np

from trivium._inputs.arrays import Doubles, Integers
from trivium._runtime.compile import kernel
from trivium._runtime.elementary import exp
from trivium._runtime.lanes import lane_sum, load, muladd, select, splat, store

#: Points are held in tiles of features × TILE, so that one query meets TILE of them at once.
TILE = 32

_LEAST_EXPONENT = -708.0  # below it, eˣ would be a subnormal number, which is slow to compute with


@kernel
def rbf_rows(queries: Doubles, tiles: Doubles, first: int, last: int, gamma: float, out: Doubles) -> None:
    """exp(−γ‖q − p‖²) for the points of tiles `first` to `last`. Differences stay exact far from the origin."""
    n_features = queries.shape[1]
    for tile in range(first, last):
        for i in range(len(queries)):
            total, at = splat(0.0, TILE), i * out.shape[1] + tile * TILE
            for j in range(n_features):
                gap = load(tiles, (tile * n_features + j) * TILE, TILE) - queries[i, j]
                total = muladd(gap, gap, total)
            store(out, at, total * -gamma)
            for half in range(at, at + TILE, 16):  # a whole tile's series would not fit the registers
                exponent = load(out, half, 16)
                store(out, half, exp(select(exponent > _LEAST_EXPONENT, exponent, -np.inf)))


@kernel
def polynomial_rows(
    queries: Doubles, tiles: Doubles, first: int, last: int, gamma: float, coef0: float, degree: int, out: Doubles
) -> bool:
    """(γ q·p + coef0)^degree for the points of tiles `first` to `last`. Returns whether all are finite."""
    n_features, finite = queries.shape[1], True
    for tile in range(first, last):
        for i in range(len(queries)):
            total = splat(0.0, TILE)
            for j in range(n_features):
                total = muladd(load(tiles, (tile * n_features + j) * TILE, TILE), queries[i, j], total)
            square, power, exponent = total * gamma + coef0, splat(1.0, TILE), degree
            while exponent:
                if exponent & 1:
                    power *= square
                square, exponent = square * square, exponent >> 1
            store(out, i * out.shape[1] + tile * TILE, power)
            finite &= lane_sum(power * 0.0) == 0
    return finite


@kernel
def visit_dual(
    codes: Integers,
    order: Integers,
    resume: int,
    budget: int,
    cache: Doubles,
    slots: Integers,
    sums: Doubles,
    planes: Any,
    active: Integers,
    pocket: Integers,
    journal: Any,
    counts: Integers,
) -> int:
    """Visit `order[resume:]` with η = 1, noting each update in the journal. Returns the place that it got to.

    `sums[k, i]` is Σⱼ αⱼyⱼGⱼᵢ for plane k, kept up to date, so a visit costs nothing and an update one Gram row.
    That row is `cache[slots[row]]`; the kernel returns early when it needs one with no slot, and after `budget` sums.
    `pocket` has each plane's fewest errors and the visits made by then, or no lines.
    """
    n, products = len(codes), 0
    for now in range(resume, len(order)):
        row = order[now]
        if products > budget:
            return now
        products += len(active)
        for k in active:
            plane, line = planes[k], sums[k]
            y = 1.0 if codes[row] == plane.positive else -1.0
            score = line[row] + plane.intercept
            if y * score > 0:
                continue
            if slots[row] < 0:  # no plane has moved at this visit yet, so it can begin again
                return now
            gram = cache[slots[row]]
            for i in range(n):
                line[i] += y * gram[i]
            products += n
            plane.intercept += y
            plane.loss -= y * score
            plane.n_updates += 1
            plane.last_update = plane.visits + now + 1
            entry = journal[k, counts[k]]
            entry.visit, entry.row, entry.score, entry.intercept = plane.visits + now, row, score, plane.intercept
            counts[k] += 1
            if len(pocket):
                errors, intercept, positive = 0, plane.intercept, plane.positive
                for i in range(n):
                    errors += (line[i] + intercept > 0) != (codes[i] == positive)
                if errors < pocket[k, 0]:
                    pocket[k, 0], pocket[k, 1] = errors, plane.last_update
    return len(order)
