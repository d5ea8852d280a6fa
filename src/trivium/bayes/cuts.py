"""Supervised cuts for columns of numbers, and whether they tell the classes apart better than a Gaussian does."""

from typing import NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles, Integers
from trivium._runtime.compile import frozen
from trivium.bayes.bins import Cuts
from trivium.bayes.counts import Rows
from trivium.bayes.cut_kernels import MOST_RUNS, gather_runs, split_runs
from trivium.bayes.gaussian import GaussianLikelihood
from trivium.bayes.moments import Moments, count_moments

_LEAST_FOR_FLAG = 10  # in fewer rows, any column may happen to have only two values
_BLOCK_CELLS = 1 << 17


class _Runs(NamedTuple):
    """Each column's sorted values, gathered into `lengths` runs and padded. Cuts may fall only between runs."""

    counts: Doubles  # (columns, classes, runs)
    centres: Doubles
    borders: Doubles
    lengths: Integers


def columns_at_once(rows: Rows) -> int:
    """How many columns to give `choose_cuts`, for its arrays to stay in the cache."""
    n_rows = len(rows.labels)
    return max(1, _BLOCK_CELLS // max(n_rows, rows.n_classes * min(n_rows, MOST_RUNS)))


def choose_cuts(numbers: Doubles, rows: Rows, *, or_gaussian: bool) -> list[Cuts | None]:
    """The cuts of each column, which is a row of `numbers`; or None where a Gaussian may do, and does as well."""
    runs = _gather(numbers, rows)
    masses, starts, costs = runs.counts.sum(axis=1), np.zeros(runs.centres.shape, bool), np.zeros(len(numbers))
    split_runs(runs.counts, masses, runs.lengths, np.empty(masses.shape[1]), starts, costs)
    is_flag = (runs.lengths == 2) & (masses.sum(axis=1) >= _LEAST_FOR_FLAG)
    starts[is_flag, 1:2] = True
    is_gaussian = np.zeros(len(numbers), bool)
    if or_gaussian:
        moments = count_moments(frozen(np.ascontiguousarray(numbers.T)), rows)
        is_gaussian = (runs.lengths < 2) | (~is_flag & (_gaussian_costs(runs, moments) <= costs))
    return [None if is_gaussian[at] else tuple(runs.borders[at, starts[at]].tolist()) for at in range(len(numbers))]


def _gather(numbers: Doubles, rows: Rows) -> _Runs:
    labels, weights = rows.labels, np.ones(len(rows.labels))
    if rows.weights is not None:
        weighty = np.flatnonzero(rows.weights)
        numbers, labels, weights = numbers.take(weighty, axis=1), labels[weighty], rows.weights[weighty]
    n_columns, most = len(numbers), max(1, min(len(labels), MOST_RUNS))
    centres, borders = np.zeros((2, n_columns, most))
    runs = _Runs(np.zeros((n_columns, rows.n_classes, most)), centres, borders, np.empty(n_columns, np.intp))
    gather_runs(frozen(numbers), numbers.argsort(axis=1), frozen(labels), weights, *runs)
    return runs


@np.errstate(divide="ignore", invalid="ignore")
def _gaussian_costs(runs: _Runs, moments: Moments) -> Doubles:
    """−Σ log P(class | value) under each column's Gaussians, with each run at its centre."""
    most = max(1, runs.lengths.max())
    counts, centres = runs.counts[..., :most], runs.centres[:, :most]
    logs = GaussianLikelihood(moments).logs(centres.T[:, None]).T
    joint = np.add(logs, np.log(counts.sum(axis=2, keepdims=True)), order="C")
    joint -= joint.max(axis=1, keepdims=True)
    surprise = np.log(np.exp(joint).sum(axis=1, keepdims=True)) - joint
    return np.einsum("ijk,ijk->i", counts, np.where(counts > 0, surprise, 0))
