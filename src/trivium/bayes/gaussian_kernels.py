"""Gaussian sums and scores, for dense and CSR rows.

A table of parameters has the shape (vectors of classes, features, WIDTH), so that one vector's are contiguous.
"""

import math

import numpy as np

from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import double, keep_rolled, unsigned
from trivium._runtime.lanes import Lanes, bits, convert, load, load_first, muladd, prefetch, select, splat, store
from trivium.bayes.posterior_kernels import WIDTH

# The planes of the array of sums. Values are measured from an origin near them, so that their squares do not cancel.
ORIGIN, WEIGHT, SUM, SQUARES, STORED = range(5)

#: Below this, the square of a difference between two values may underflow.
TINY = 1e-130

_CANCELLED = 1e-3  # a variance this small a part of the mean square has lost three digits
_AHEAD = 256  # items; the processor's own prefetching stops at the end of each page


@helper(inline=False)
def _take_origins(row: np.ndarray, sums: np.ndarray) -> bool:
    """Use the row's values for the features that have met none yet. Returns whether any is left."""
    left = False
    for feature in range(len(row)):
        if sums[WEIGHT, feature] == 0:
            if np.isnan(row[feature]):
                left = True
            else:
                sums[ORIGIN, feature] = row[feature]
    return left


@kernel
def sum_dense(
    X: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray | None,
    needs_origin: np.ndarray,
    gaps: bool,
    sums: np.ndarray,
) -> bool:
    """Add rows to `sums[class, plane, feature]`, whose features are padded to whole vectors.

    Without `gaps` it is quicker, as it keeps WEIGHT for the first feature alone, but gives up with False at a NaN.
    """
    n_features, stride = X.shape[1], sums.shape[2]
    for row in range(len(X)):
        label = unsigned(labels[row])
        weight = 1.0 if weights is None else weights[row]
        own = sums[label]
        if needs_origin[label] and weight > 0:
            needs_origin[label] = _take_origins(X[row], own)
        if gaps:
            for feature in range(0, n_features, WIDTH):
                x = _cells_from(X, row * n_features + feature)
                seen = x == x
                _accumulate(own, WEIGHT * stride + feature, select(seen, splat(weight, WIDTH), 0.0))
                _add_offsets(own, feature, select(seen, x - load(own, ORIGIN * stride + feature, WIDTH), 0.0), weight)
        else:
            probe = splat(0.0, WIDTH)
            for feature in range(0, n_features, WIDTH):
                keep_rolled()
                offsets = _cells_from(X, row * n_features + feature) - load(own, ORIGIN * stride + feature, WIDTH)
                _add_offsets(own, feature, offsets, weight)
                probe += offsets
            own[WEIGHT, 0] += weight
            if bits(probe != probe):
                return False
    return True


@helper
def _cells_from(X: np.ndarray, at: int) -> Lanes:
    """What a whole vector reads beyond its row only reaches the padding of the sums."""
    prefetch(X, at + _AHEAD)
    return convert(load(X, at, WIDTH) if at <= X.size - WIDTH else load_first(X, at, X.size - at, WIDTH), np.float64)


@helper
def _add_offsets(own: np.ndarray, feature: int, offsets: Lanes, weight: float) -> None:
    weighted, squares = offsets * weight, SQUARES * own.shape[1] + feature
    _accumulate(own, SUM * own.shape[1] + feature, weighted)
    store(own, squares, muladd(weighted, offsets, load(own, squares, WIDTH)))


@helper
def _accumulate(totals: np.ndarray, at: int, more: Lanes) -> None:
    store(totals, at, load(totals, at, WIDTH) + more)


@kernel
def sum_sparse(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray | None,
    needs_origin: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Like `sum_dense`, over the stored entries. STORED is their weight, gaps included."""
    for row in range(len(labels)):
        label = labels[row]
        weight = 1.0 if weights is None else weights[row]
        own = sums[label]
        for at in range(indptr[row], indptr[row + 1]):
            feature, x = indices[at], double(data[at])
            own[STORED, feature] += weight
            if not np.isnan(x):
                if needs_origin[label] and weight > 0 and own[WEIGHT, feature] == 0:
                    own[ORIGIN, feature] = x
                gap = x - own[ORIGIN, feature]
                own[WEIGHT, feature] += weight
                own[SUM, feature] += gap * weight
                own[SQUARES, feature] += gap * weight * gap


@helper
def _add_square(total: Lanes, x: float, mean: Lanes, scale: Lanes) -> Lanes:
    # Expanding the square would save a step, and lose every digit far from the origin.
    z = (x - mean) * scale
    return muladd(z, z, total)


@helper
def _log_density(x: float, at: int, means: np.ndarray, scales: np.ndarray, peaks: np.ndarray) -> Lanes:
    square = _add_square(splat(0.0, WIDTH), x, load(means, at, WIDTH), load(scales, at, WIDTH))
    return load(peaks, at, WIDTH) - square


@kernel
def moments_from(sums: np.ndarray, weights: np.ndarray, means: np.ndarray, deviations: np.ndarray) -> bool:
    """Returns whether the origins were near enough to the means for the deviations to keep their digits."""
    is_accurate = True
    for label in range(len(weights)):
        own = sums[label]
        for feature in range(weights.shape[1]):
            weights[label, feature] = weight = own[WEIGHT, feature]
            divisor = weight if weight else 1.0
            offset, mean_square = own[SUM, feature] / divisor, own[SQUARES, feature] / divisor
            variance = mean_square - offset * offset
            means[label, feature] = own[ORIGIN, feature] + offset
            deviations[label, feature] = math.sqrt(0.0 if variance < 0 else variance)
            is_accurate &= not variance < _CANCELLED * mean_square
    return is_accurate


@kernel
def merge_moments(
    weights: np.ndarray,
    means: np.ndarray,
    deviations: np.ndarray,
    more_weights: np.ndarray,
    more_means: np.ndarray,
    more_deviations: np.ndarray,
) -> None:
    """Take more rows' moments into those of each class; or, if the first three have one row, all into that."""
    for label in range(len(more_weights)):
        into = unsigned(min(label, len(weights) - 1))
        for feature in range(weights.shape[1]):
            keep_rolled()
            if not more_weights[label, feature]:
                continue
            weight = weights[into, feature] + more_weights[label, feature]
            ours, theirs = weights[into, feature] / weight, more_weights[label, feature] / weight
            mean, their_mean = means[into, feature], more_means[label, feature]
            shift = their_mean - mean
            a, b = deviations[into, feature], more_deviations[label, feature]
            deviation = math.sqrt(ours * a * a + theirs * b * b + ours * theirs * shift * shift)
            if not TINY < deviation < np.inf and (a or b or shift):  # hypot is slow, but no square is formed
                ours_root, theirs_root = math.sqrt(ours), math.sqrt(theirs)
                deviation = math.hypot(math.hypot(ours_root * a, theirs_root * b), ours_root * theirs_root * shift)
            # Stepping from the heavier side keeps a light outlier from rounding the mean away.
            means[into, feature] = mean + theirs * shift if ours >= theirs else their_mean - ours * shift
            weights[into, feature], deviations[into, feature] = weight, deviation


@kernel
def score_dense(X: np.ndarray, means: np.ndarray, scales: np.ndarray, peak: np.ndarray, scores: np.ndarray) -> bool:
    """Set `scores` to peak − Σ ((x − mean)·scale)². Returns whether all are finite."""
    n_rows, n_features = X.shape
    stride, last = scores.shape[1], n_rows - 1
    unfinite = splat(0.0, WIDTH)
    # Four rows share each load of the parameters, and their four sums hide each other's latency.
    for a in range(0, n_rows, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        row_a, row_b, row_c, row_d = X[a], X[b], X[c], X[d]
        for ahead in range((a + 8) * n_features, (a + 8) * n_features + min(4 * n_features, _AHEAD), 8):
            prefetch(X, ahead)
        for first in range(0, stride, WIDTH):
            sum_a = sum_b = sum_c = sum_d = splat(0.0, WIDTH)
            for feature in range(n_features):
                at = first * n_features + feature * WIDTH
                mean, scale = load(means, at, WIDTH), load(scales, at, WIDTH)
                sum_a = _add_square(sum_a, row_a[feature], mean, scale)
                sum_b = _add_square(sum_b, row_b[feature], mean, scale)
                sum_c = _add_square(sum_c, row_c[feature], mean, scale)
                sum_d = _add_square(sum_d, row_d[feature], mean, scale)
            top = load(peak, first, WIDTH)
            store(scores, a * stride + first, top - sum_a)
            store(scores, b * stride + first, top - sum_b)
            store(scores, c * stride + first, top - sum_c)
            store(scores, d * stride + first, top - sum_d)
            unfinite += (sum_a + sum_b + sum_c + sum_d) * 0.0
    return not bits(unfinite != 0.0)


@kernel
def score_gaps(X: np.ndarray, means: np.ndarray, scales: np.ndarray, peaks: np.ndarray, scores: np.ndarray) -> bool:
    """Score anew the rows that `score_dense` could not, without their gaps. Returns whether X holds no infinity."""
    n_features, stride = X.shape[1], scores.shape[1]
    finite = True
    for row in range(len(X)):
        for first in range(0, stride, WIDTH):
            if not bits(load(scores, row * stride + first, WIDTH) * 0.0 != 0.0):
                continue
            total = splat(0.0, WIDTH)
            for feature in range(n_features):
                x = X[row, feature]
                finite &= not np.isinf(x)
                term = _log_density(x, first * n_features + feature * WIDTH, means, scales, peaks)
                total += select(term == term, term, 0.0)
            store(scores, row * stride + first, total)
    return finite


@kernel
def score_sparse(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    means: np.ndarray,
    scales: np.ndarray,
    peaks: np.ndarray,
    far: np.ndarray,
    at_zero: np.ndarray,
    scores: np.ndarray,
) -> bool:
    """Start from the score of a row of zeros, and correct it for each stored entry. Returns whether none is infinite.

    A correction would cancel where zero is `far` from a mean, so `at_zero` leaves those features out, and each row
    adds them itself. `far` is sorted, and ends with the number of features.
    """
    n_features, stride = means.shape[1], scores.shape[1]
    finite = True
    for row in range(len(scores)):
        for first in range(0, stride, WIDTH):
            total = load(at_zero, first, WIDTH)
            entry, next_far = indptr[row], 0
            while True:
                stored = indices[entry] if entry < indptr[row + 1] else n_features
                feature = min(stored, far[next_far])
                if feature == n_features:
                    break
                at, x = first * n_features + feature * WIDTH, 0.0
                if feature == stored:
                    x = data[entry]
                    entry += 1
                if feature == far[next_far]:
                    next_far += 1
                else:
                    total -= _log_density(0.0, at, means, scales, peaks)
                if not np.isnan(x):
                    finite &= not np.isinf(x)
                    total += _log_density(x, at, means, scales, peaks)
            store(scores, row * stride + first, total)
    return finite
