"""Supervised cuts for a column of numbers, and whether they tell the classes apart better than a Gaussian does."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from trivium._inputs.arrays import Doubles
from trivium.bayes.bins import Cuts
from trivium.bayes.counts import Rows
from trivium.bayes.gaussian import GaussianLikelihood
from trivium.bayes.moments import Moments

_MOST_QUANTILES = 256
_LEAST_FOR_FLAG = 10  # in fewer rows, any column may happen to have only two values


class _Runs(NamedTuple):
    """Sorted values, gathered into runs. Cuts may fall only between runs."""

    counts: Doubles  # (runs, classes)
    centres: Doubles
    borders: Doubles  # between each run and the next


def choose_cuts(numbers: Doubles, rows: Rows, moments: Moments | None) -> Cuts | None:
    """The cuts; or None if the Gaussian of `moments`, where they are given, does at least as well."""
    runs = _gather(numbers, rows)
    if len(runs.counts) < 2:
        return None if moments else ()
    if len(runs.counts) == 2 and runs.counts.sum() >= _LEAST_FOR_FLAG:
        return tuple(runs.borders.tolist())
    starts = _split(runs.counts)
    if moments and _gaussian_cost(runs, moments) <= _binned_cost(runs.counts, starts):
        return None
    return tuple(runs.borders[np.array(starts, np.intp) - 1].tolist())


def _gather(numbers: Doubles, rows: Rows) -> _Runs:
    """Each distinct value is a run, if they are few. Otherwise runs end at quantiles, and a spike stands alone."""
    weights = np.ones(len(numbers)) if rows.weights is None else rows.weights
    kept = ~np.isnan(numbers) & (weights > 0)
    weights, labels = weights[kept], rows.labels[kept]
    values, run_of = np.unique(numbers[kept], return_inverse=True)
    if len(values) < 2:
        return _Runs(np.zeros((0, 0)), values, values)
    mass = np.bincount(run_of, weights)
    starts = np.ones(len(values), bool)
    if len(values) > 2 * _MOST_QUANTILES:
        ends_quantile = np.diff(np.floor(mass.cumsum() * (_MOST_QUANTILES / mass.sum())), prepend=0) > 0
        starts[1:] = ends_quantile[:-1] | (mass[1:] * _MOST_QUANTILES >= mass.sum())
        run_of = (starts.cumsum() - 1)[run_of]
    firsts = np.flatnonzero(starts)
    cells = run_of * rows.n_classes + labels
    counts = np.bincount(cells, weights, len(firsts) * rows.n_classes).astype(np.float64).reshape(len(firsts), -1)
    centres = np.add.reduceat(values * (mass / counts.sum(axis=1)[starts.cumsum() - 1]), firsts)
    below, above = values[firsts[1:] - 1], values[firsts[1:]]
    middles = below / 2 + above / 2
    return _Runs(counts, centres, np.where((below <= middles) & (middles < above), middles, below))


def _information(counts: Doubles) -> Doubles:
    """The nats needed to state the classes of some rows: their weight times their entropy."""
    totals = counts.sum(axis=-1)
    return xlogy(totals, totals) - xlogy(counts, counts).sum(axis=-1)


def _split(counts: Doubles) -> list[int]:
    """The runs that start a bin, the first aside, by Fayyad and Irani's rule of minimum description length.

    The best cut of an interval is kept if it saves more information than it takes to state; then each side is cut.
    """
    starts, pending = [], [(0, len(counts))]
    while pending:
        first, last = pending.pop()
        if last - first < 2:
            continue
        sums = counts[first:last].cumsum(axis=0)
        whole, lefts, rights = sums[-1], sums[:-1], sums[-1] - sums[:-1]
        remaining = _information(lefts) + _information(rights)
        best = int(np.argmax(remaining <= remaining.min() * (1 + 1e-12)))  # the first, however ties were rounded
        parts = np.array([whole, lefts[best], rights[best]])
        information, n_classes = _information(parts), np.count_nonzero(parts, axis=1)
        entropies = n_classes * information / np.maximum(parts.sum(axis=1), np.finfo(np.float64).tiny)
        price = math.log(max(whole.sum() - 1, 1)) + math.log(3 ** int(n_classes[0]) - 2)
        price -= entropies[0] - entropies[1] - entropies[2]
        if information[0] - remaining[best] > max(price, 0):
            starts.append(first + best + 1)
            pending += [(first, starts[-1]), (starts[-1], last)]
    return sorted(starts)


def _binned_cost(counts: Doubles, starts: list[int]) -> float:
    """−Σ log P(class | bin), plus what fitting to these very rows gained: a nat a frequency, and each cut's choice."""
    bins = np.add.reduceat(counts, [0, *starts])
    frequencies = np.count_nonzero(bins) - len(bins)
    return float(_information(bins).sum() + frequencies + len(starts) * math.log(len(counts)))


def _gaussian_cost(runs: _Runs, moments: Moments) -> float:
    """−Σ log P(class | value) under the Gaussians, with each run at its centre."""
    totals = runs.counts.sum(axis=0)
    present = totals > 0
    joint = GaussianLikelihood(moments).logs(runs.centres)[present].T + np.log(totals[present])
    surprise = np.logaddexp.reduce(joint, axis=1, keepdims=True) - joint
    counts = runs.counts[:, present]
    return float(counts[counts > 0] @ surprise[counts > 0])
