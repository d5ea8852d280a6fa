"""Runs of sorted values, and the cuts between them. Each call serves one block of columns, a column to a row."""

import math

import numpy as np

from trivium._runtime.compile import helper, kernel

QUANTILES = 256
#: A run may start after each quantile and at each spike.
MOST_RUNS = 2 * QUANTILES + 2

_TINY = float(np.finfo(np.float64).tiny)


@kernel
def gather_runs(
    numbers: np.ndarray,
    orders: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    centres: np.ndarray,
    borders: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """Each distinct value is a run, if they are few. Otherwise runs end at quantiles, and a spike stands alone.

    `orders` sorts each column, with its gaps last. Every weight is positive. A run's border is the one below it.
    """
    for column in range(len(numbers)):
        values, order = numbers[column], orders[column]
        n_filled, n_distinct, total = 0, 0, 0.0
        while n_filled < len(order) and not math.isnan(values[order[n_filled]]):
            n_distinct += n_filled == 0 or values[order[n_filled]] != values[order[n_filled - 1]]
            total += weights[order[n_filled]]
            n_filled += 1
        run, start, run_mass, passed, quantile, is_full = -1, 0, 0.0, 0.0, 0.0, True
        while start < n_filled:
            value, stop, mass = values[order[start]], start, 0.0
            while stop < n_filled and values[order[stop]] == value:
                mass += weights[order[stop]]
                stop += 1
            if is_full or n_distinct <= 2 * QUANTILES or mass * QUANTILES >= total:
                run, run_mass = run + 1, 0.0
                if start:
                    below = values[order[start - 1]]
                    middle = below / 2 + value / 2
                    borders[column, run] = middle if below <= middle < value else below
            for at in range(start, stop):
                counts[column, labels[order[at]], run] += weights[order[at]]
            run_mass, passed, start = run_mass + mass, passed + mass, stop
            centres[column, run] = centres[column, run] * (1 - mass / run_mass) + value * (mass / run_mass)
            reached = np.floor(passed * (QUANTILES / total))
            is_full, quantile = reached > quantile, reached
        lengths[column] = run + 1


@helper
def _x_log_x(x: float) -> float:
    return x * math.log(x) if x > 0 else 0.0


@helper(inline=False)
def _survey(counts: np.ndarray, first: int, last: int) -> tuple[float, float, int]:
    """Of some runs: their weight, the nats needed to state their classes, and the number of those."""
    total, information, n_classes = 0.0, 0.0, 0
    for label in range(len(counts)):
        weight = 0.0
        for run in range(first, last):
            weight += counts[label, run]
        total, information, n_classes = total + weight, information - _x_log_x(weight), n_classes + (weight > 0)
    return total, information + _x_log_x(total), n_classes


@helper(inline=False)
def _add_sides(weights: np.ndarray, first: int, last: int, sign: float, remaining: np.ndarray) -> None:
    """Add to each cut's figure w·log w of the weight w on its left, and of that on its right."""
    whole, left, term = 0.0, 0.0, 0.0
    for run in range(first, last):
        whole += weights[run]
    for cut in range(first + 1, last):
        if weights[cut - 1] > 0 or cut == first + 1:
            left += weights[cut - 1]
            term = sign * (_x_log_x(left) + _x_log_x(whole - left))
        remaining[cut] += term


@helper(inline=False)
def _best_cut(counts: np.ndarray, masses: np.ndarray, first: int, last: int, remaining: np.ndarray) -> int:
    """The cut that leaves the least information to state: the first, however ties were rounded."""
    for cut in range(first + 1, last):
        remaining[cut] = 0
    _add_sides(masses, first, last, 1.0, remaining)
    for label in range(len(counts)):
        _add_sides(counts[label], first, last, -1.0, remaining)
    total = 0.0
    for run in range(first, last):
        total += masses[run]
    best, rounding = first + 1, 1e-13 * (total + abs(_x_log_x(total)))
    for cut in range(first + 2, last):
        if remaining[cut] < remaining[best] - rounding:
            best = cut
    return best


@kernel
def split_runs(
    counts: np.ndarray,
    masses: np.ndarray,
    lengths: np.ndarray,
    remaining: np.ndarray,
    starts: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Mark in `starts` the runs that start a bin, the first aside, by Fayyad and Irani's minimum description length.

    The best cut of an interval is kept if it saves more information than it takes to state; then each side is cut.
    A column's cost is −Σ log P(class | bin), plus what fitting to these very rows gained: a nat for each frequency,
    and each cut's choice.
    """
    for column in range(len(counts)):
        own, first, n_runs = counts[column], 0, lengths[column]
        while first < n_runs:
            last = first + 1
            while last < n_runs and not starts[column, last]:
                last += 1
            total, information, n_classes = _survey(own, first, last)
            if last - first > 1 and n_classes > 1:
                cut = _best_cut(own, masses[column], first, last, remaining)
                gain = information
                price = math.log(max(total - 1, 1.0)) - n_classes * information / max(total, _TINY)
                price += n_classes * math.log(3.0) + math.log1p(-2 * math.exp(-n_classes * math.log(3.0)))
                for low, high in ((first, cut), (cut, last)):
                    weight, nats, n_present = _survey(own, low, high)
                    gain, price = gain - nats, price + n_present * nats / max(weight, _TINY)
                if gain > max(price, 0.0):
                    starts[column, cut] = True
                    costs[column] += math.log(n_runs)
                    continue
            costs[column] += information + n_classes - 1
            first = last
