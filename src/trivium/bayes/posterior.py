"""Scoring: a prior and some likelihoods, multiplied a block of rows at a time."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from trivium._inputs.arrays import Doubles, aligned_zeros
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks
from trivium.bayes.posterior_kernels import best_classes, joint_logs, padded, posteriors
from trivium.bayes.smoothing import Prior
from trivium.trace.bayes import BayesTerm, SkipReason, TermKind

#: `add(start, stop, scores)` adds log P(x | c) for those rows to `scores`, whose classes are padded.
type Adder = Callable[[int, int, Doubles], None]

#: What a likelihood reads: an array, a CSR array, or coded categories or words. All have a `shape` and a `size`.
type Input = Any

# Limits on a block: scores that stay in the cache, scratch for a copy of the cells, and time before Ctrl-C is seen.
_BLOCK_SCORES, _BLOCK_CELLS, _BLOCK_PRODUCTS = 1 << 16, 1 << 18, 1 << 28


class Likelihood:
    """P(x | c) for some columns, with its parameters derived.

    Tables that only scoring needs may be cached properties, so that training in batches does not pay for them.
    """

    def __getstate__(self) -> dict[str, Any]:
        """Without those tables: a model must pickle alike before and after it predicts."""
        lazy = {name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)}
        return {name: value for name, value in vars(self).items() if name not in lazy}

    def adder(self, X: Input) -> Adder:
        """It may leave out terms that are the same for every class, since they could swamp the rest."""
        raise NotImplementedError

    def joint_adder(self, X: Input) -> Adder:
        """Like `adder`, with nothing left out."""
        return self.adder(X)

    def terms(self, row: Input) -> Iterable[tuple[int, BayesTerm]]:
        """The terms of one row, each with the position of its column. The caller fills in the name and the cell."""
        raise NotImplementedError


def by_feature(by_class: Doubles) -> Doubles:
    """A table with a row for each column of `by_class`, and padded classes."""
    table = aligned_zeros((by_class.shape[1], padded(len(by_class))), np.float64)
    table[:, : len(by_class)] = by_class.T
    return table


def sparse_rows(X: Input, start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The data, indices and row pointers of some rows of a CSR array, with nothing copied."""
    return frozen(X.data), frozen(X.indices), frozen(X.indptr[start : stop + 1])


def dense_row(row: Input) -> Doubles:
    """The values in an array or CSR array of one row."""
    return (row if isinstance(row, np.ndarray) else row.toarray())[0].astype(np.float64)


def skipped_term(kind: TermKind, reason: SkipReason, n_classes: int) -> BayesTerm:
    return BayesTerm(kind, "", None, (0.0,) * n_classes, skipped=reason)


class Posterior:
    """Bayes' theorem. Each method takes one input for each likelihood."""

    def __init__(self, classes: np.ndarray, prior: Prior, likelihoods: Sequence[Likelihood]) -> None:
        self.classes, self.prior, self.likelihoods = classes, prior, likelihoods
        log_prior = np.full(padded(len(classes)), -np.inf)
        log_prior[: len(classes)] = prior.logs
        self._log_prior = frozen(log_prior)

    def labels(self, inputs: Sequence[Input]) -> np.ndarray:
        out = np.empty(inputs[0].shape[0], self.classes.dtype)

        def finish(start: int, stop: int, scores: Doubles) -> None:
            best = np.empty(stop - start, np.intp)
            best_classes(scores, frozen(self._log_prior), best)
            self.classes.take(best, out=out[start:stop], mode="clip")  # the default mode copies twice

        self._score(inputs, finish)
        return out

    def probabilities(self, inputs: Sequence[Input], *, as_logs: bool = False) -> Doubles:
        out = np.empty((inputs[0].shape[0], len(self.classes)))
        log_prior = frozen(self._log_prior)
        self._score(inputs, lambda start, stop, scores: posteriors(scores, log_prior, as_logs, out[start:stop]))
        return out

    def joint_logs(self, inputs: Sequence[Input]) -> Doubles:
        out = np.empty((inputs[0].shape[0], len(self.classes)))
        log_prior = frozen(self._log_prior)
        self._score(inputs, lambda start, stop, scores: joint_logs(scores, log_prior, out[start:stop]), joint=True)
        return out

    def _score(self, inputs: Sequence[Input], finish: Adder, *, joint: bool = False) -> None:
        n_rows, stride = inputs[0].shape[0], len(self._log_prior)
        adders, cells = [], 1
        for likelihood, X in zip(self.likelihoods, inputs, strict=True):
            adders.append(likelihood.joint_adder(X) if joint else likelihood.adder(X))
            cells += X.size // n_rows

        def score(start: int, stop: int) -> None:
            scores = np.zeros((stop - start, stride))
            for add in adders:
                add(start, stop, scores)
            finish(start, stop, scores)

        # Each block reads all the parameters, which for wide rows costs more than scores that leave the cache.
        by_scores = max(_BLOCK_SCORES // stride, min(cells, n_rows) // 4)
        block = min(by_scores, _BLOCK_CELLS // cells, _BLOCK_PRODUCTS // (cells * stride))
        map_blocks(score, n_rows, max(block, 6))
