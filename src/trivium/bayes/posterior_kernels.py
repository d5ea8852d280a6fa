"""From log-likelihoods to answers.

Scores are held a row at a time, with the classes padded to whole vectors; a padding class has a prior of zero.
"""

import functools
import math

import numpy as np

from trivium._runtime.compile import helper, kernel
from trivium._runtime.elementary import exp
from trivium._runtime.hints import keep_rolled
from trivium._runtime.lanes import (
    Lanes,
    bits,
    lane_max,
    lane_sum,
    load,
    load_first,
    lowest_bit,
    maximum,
    select,
    splat,
    store,
    store_first,
)
from trivium._runtime.product import VECTOR_BYTES

#: Classes in one vector.
WIDTH = VECTOR_BYTES // 8
_MOST_IN_REGISTERS = 32
_EXP_WIDTH = 16  # the series is one long chain of steps, so several vectors must take them together

#: As the lengths of two tuples, which are known when compiling: some classes, and the vector that holds them.
#: Its width is a power of two, because LLVM takes any other apart into scalars at each turn of a loop.
type Span = tuple[tuple[int, ...], tuple[int, ...]]

# Scores this close, relative to their size, differ only by the order in which their terms were added.
_TIE = 2.0**-49


def whole_vectors(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


def padded(n_classes: int) -> int:
    """The length of a row of scores: a few equal spans, each of which fits in the registers."""
    n_spans = -(-n_classes // _MOST_IN_REGISTERS)
    return n_spans * whole_vectors(-(-n_classes // n_spans))


@functools.cache
def widest_span(stride: int) -> Span:
    """How many classes a kernel should take at once to cover a row evenly."""
    classes = max(span for span in range(WIDTH, _MOST_IN_REGISTERS + 1, WIDTH) if stride % span == 0)
    return (0,) * classes, (0,) * (1 << (classes - 1).bit_length())


@helper
def load_span(table: np.ndarray, at: int, span: Span) -> Lanes:
    return load_first(table, at, len(span[0]), span[1])


@helper
def add_span(scores: np.ndarray, row: int, first: int, total: Lanes, span: Span) -> None:
    at = row * scores.shape[1] + first
    store_first(scores, at, len(span[0]), load_span(scores, at, span) + total)


@helper
def _add_prior(scores: np.ndarray, start: int, log_prior: np.ndarray) -> float:
    """Turn one row's log-likelihoods into joint scores, and return the best."""
    best = splat(-np.inf, WIDTH)
    for at in range(0, len(log_prior), WIDTH):
        keep_rolled()
        prior = load(log_prior, at, WIDTH)
        joint = select(prior == -np.inf, prior, load(scores, start + at, WIDTH) + prior)
        store(scores, start + at, joint)
        best = maximum(joint, best)
    return lane_max(best)


@helper(inline=False)
def _fall_back_on_prior(scores: np.ndarray, row: int, log_prior: np.ndarray, best: float) -> float:
    """Where all classes are impossible, or several are certain, only the prior tells those apart."""
    new_best = -np.inf
    for at in range(len(log_prior)):
        scores[row, at] = log_prior[at] if scores[row, at] == best else -np.inf
        new_best = max(new_best, scores[row, at])
    return new_best


@helper
def _best_score(scores: np.ndarray, row: int, log_prior: np.ndarray) -> float:
    best = _add_prior(scores, row * len(log_prior), log_prior)
    return best if abs(best) < np.inf else _fall_back_on_prior(scores, row, log_prior, best)


@helper
def _behind(scores: np.ndarray, at: int, best: float) -> Lanes:
    """How far some classes are below the best; exactly 0 for those that tie with it."""
    gap = load(scores, at, WIDTH) - best
    return select(gap >= -_TIE * abs(best), 0.0, gap)


@kernel
def best_classes(scores: np.ndarray, log_prior: np.ndarray, out: np.ndarray) -> None:
    """The first of the most probable classes of each row."""
    stride = len(log_prior)
    for row in range(len(out)):
        best = _best_score(scores, row, log_prior)
        winner = 0
        for at in range(stride - WIDTH, -1, -WIDTH):  # backwards, so that no unpredictable branch ends the loop
            keep_rolled()
            leaders = bits(_behind(scores, row * stride + at, best) == 0.0)
            first = at + lowest_bit(leaders | (1 << WIDTH))
            winner = first if leaders else winner
        out[row] = winner


@helper
def _copy_row(scores: np.ndarray, row: int, divisor: float, out: np.ndarray) -> None:
    """Rows must come in order: the padding of one falls on later ones, which overwrite it."""
    stride, n_classes = scores.shape[1], out.shape[1]
    if row * n_classes + stride <= out.size:
        for at in range(0, stride, WIDTH):
            keep_rolled()
            store(out, row * n_classes + at, load(scores, row * stride + at, WIDTH) / divisor)
    else:
        for label in range(n_classes):
            keep_rolled()
            out[row, label] = scores[row, label] / divisor


@kernel
def joint_logs(scores: np.ndarray, log_prior: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        _add_prior(scores, row * len(log_prior), log_prior)
        _copy_row(scores, row, 1.0, out)


@kernel
def posteriors(scores: np.ndarray, log_prior: np.ndarray, as_logs: bool, out: np.ndarray) -> None:
    """P(c | x), or its logarithm. The steps are separate passes, so that the processor overlaps the rows."""
    stride, n_classes = len(log_prior), out.shape[1]
    for row in range(len(out)):
        best = _best_score(scores, row, log_prior)
        for at in range(0, stride, WIDTH):
            keep_rolled()
            store(scores, row * stride + at, _behind(scores, row * stride + at, best))
        if as_logs:
            _copy_row(scores, row, 1.0, out)
    bulk = scores.size - scores.size % _EXP_WIDTH
    for at in range(0, bulk, _EXP_WIDTH):
        store(scores, at, exp(load(scores, at, _EXP_WIDTH)))
    for at in range(bulk, scores.size, WIDTH):
        store(scores, at, exp(load(scores, at, WIDTH)))
    for row in range(len(out)):
        partial = splat(0.0, WIDTH)
        for at in range(0, stride, WIDTH):
            keep_rolled()
            partial += load(scores, row * stride + at, WIDTH)
        total = lane_sum(partial)
        if as_logs:
            log_total = math.log(total)
            for label in range(n_classes):
                out[row, label] -= log_total
        else:
            _copy_row(scores, row, total, out)
