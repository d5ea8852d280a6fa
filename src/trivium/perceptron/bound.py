"""Novikoff's bound on the updates of a perceptron.

With zᵢ = yᵢ(xᵢ, 1), the best margin is 1/‖w‖ for the shortest w with every zᵢ·w ≥ 1. That is a least-distance
program, which non-negative least squares solves (Lawson and Hanson, 1974). Few rows decide it, so it is solved
on a working set that takes in the rows that the last answer violates most.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, optimize, sparse
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from trivium._inputs.arrays import Doubles, require_finite
from trivium._inputs.csr import checked_structure
from trivium._inputs.labels import encode_labels
from trivium._inputs.masks import unmasked

_MOST_SPARSE_CELLS = 20_000_000
_SLACK = 1e-9
_EPS = np.finfo(np.float64).eps


class MistakeBound(NamedTuple):
    """`radius` is R = max ‖(x, 1)‖, `margin` is γ and `bound` is (R/γ)². Without a separating plane γ is 0."""

    separable: bool
    radius: float
    margin: float
    bound: float


def mistake_bound(X: ArrayLike, y: ArrayLike) -> MistakeBound:
    """Whether a plane separates two classes, and the most updates that a perceptron started at zero can make.

    With x̂ = (x, 1), R = max ‖x̂‖ and γ the best margin of a unit vector (w, b), the bound is (R/γ)², in any
    order of rows and for any learning rate. The margin reported is one that a plane was found to have.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features)
    y : array-like of shape (n_rows,)
        Two classes. For one class against the rest, pass `y == label`.

    Returns
    -------
    MistakeBound
        `separable`, `radius`, `margin` and `bound`, which is infinite if the classes are not separable.

    Examples
    --------
    >>> mistake_bound([[3, 3], [4, 3], [1, 1]], [1, 1, -1]).bound
    117.0
    >>> mistake_bound([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]).separable
    False
    """
    return widest_plane(X, y)[0]


def widest_plane(X: ArrayLike, y: ArrayLike) -> tuple[MistakeBound, tuple[float, ...] | None]:
    """`mistake_bound`, and the (w, b) that has its margin, scaled so that the nearest rows score ±1."""
    points, signs = _check(X, y)
    largest = max(1.0, np.abs(points).max(initial=0))
    radius = math.hypot(1.0, largest * np.linalg.norm(points / largest, axis=1).max())

    # Separability does not depend on the units or the origin, so it is decided where rounding does least harm.
    rows, to_original = _standardised(points)
    rows *= signs
    plane = _shortest(rows, np.random.default_rng(0).random(len(rows)))
    if plane is None:
        return MistakeBound(False, radius, 0.0, math.inf), None
    wide = len(rows) < points.shape[1]
    basis = _row_basis(points, to_original.diagonal()[:-1], plane) if wide else np.eye(len(plane))
    rows, to_original = rows @ basis, to_original @ basis
    margin, plane = _best_margin(rows, to_original, plane @ basis)
    scaled = to_original @ plane / (rows @ plane).min()
    ratio = radius / margin
    # Twelve digits: a bound that is attained must not come out a rounding error below the count.
    return MistakeBound(True, radius, margin, float(f"{ratio * ratio:.12g}")), tuple(scaled.tolist())


def _check(X: ArrayLike, y: ArrayLike) -> tuple[Doubles, Doubles]:
    """Dense points, and a column of ±1."""
    X = checked_structure(unmasked(X))
    points = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False, input_name="X")
    require_finite(points)
    if sparse.issparse(points):
        points = points[:, np.unique(points.indices)]
        if math.prod(points.shape) > _MOST_SPARSE_CELLS:
            raise ValueError(
                f"mistake_bound works on dense rows, and makes at most {_MOST_SPARSE_CELLS:,} cells of a sparse "
                f"matrix dense; X has {points.shape[0]:,} rows and {points.shape[1]:,} columns in use."
            )
        points = points.toarray()
    classes, codes = encode_labels(column_or_1d(unmasked(y), warn=True))
    check_consistent_length(points, codes)
    if len(classes) != 2:
        raise ValueError(
            f"mistake_bound needs two classes, but y has {len(classes)}. For one against the rest, pass y == label."
        )
    return points, (2.0 * codes - 1)[:, None]


def _standardised(points: Doubles) -> tuple[Doubles, Any]:
    """(x, 1) with centred columns of like size, and the sparse matrix that takes a plane to the original units."""
    centre = np.median(points[:: 1 + len(points) // 1000], axis=0)
    rows = np.column_stack([points - centre, np.ones(len(points))])
    spread = np.abs(rows).max(axis=0)
    spread[spread == 0] = 1
    rows /= spread
    to_weights = sparse.diags_array(1 / spread[:-1], shape=(len(centre), len(spread)))
    to_intercept = sparse.csr_array([np.append(-centre, 1) / spread])
    return rows, sparse.vstack([to_weights, to_intercept], "csr")


def _row_basis(points: Doubles, units: Doubles, plane: Doubles) -> Doubles:
    """Orthonormal columns that span `plane` and every standardised plane whose w, `units` × v, is a sum of rows.

    The widest is one of those, and seeking it there keeps the cost linear in the features.
    """
    spanning = (np.vstack([points[0], points[1:] - points[0]]) / units).T
    order = np.argsort(-np.abs(spanning).max(axis=1))  # largest first, or QR rounds the small features away
    sums = linalg.qr(spanning[order], mode="economic", pivoting=True)[0]
    basis = np.linalg.qr(np.column_stack([sums, plane[order]]))[0]
    return linalg.block_diag(basis[np.argsort(order)], 1)


def _best_margin(rows: Doubles, to_original: Doubles, plane: Doubles) -> tuple[float, Doubles]:
    """The widest margin in the original units and its plane, given any plane that separates the standardised rows.

    There, length is ‖to_original·v‖, by which some directions may be all but free: too ill-conditioned to solve.
    Adding a millionth of ‖v‖ under the root mends that, and changes the least length only in its twelfth digit.
    """

    def margin_of(plane: Doubles) -> float:
        return float((rows @ plane).min() / linalg.norm(to_original @ plane))

    margin, widest, gain = margin_of(plane), plane, math.inf
    while gain > 100:  # the millionth was of a length that has turned out far too great
        ridge = np.eye(len(plane)) * (1e-6 / linalg.norm(plane))
        metric = np.linalg.qr(np.vstack([to_original * margin, ridge]), mode="r")
        from_round = linalg.solve_triangular(metric, np.eye(len(plane)))
        shortest = _shortest(rows @ from_round, rows @ plane)
        if shortest is None:
            break
        plane = from_round @ shortest
        gain = margin_of(plane) / margin
        if gain > 1:
            margin, widest = margin * gain, plane
    return margin, widest


def _shortest(rows: Doubles, priority: Doubles) -> Doubles | None:
    """The shortest w with rows·w ≥ 1, or None if there is none. Rows with the lowest `priority` are tried first."""
    batch = 100 + 2 * rows.shape[1]
    working, waiting = np.zeros(len(rows), bool), np.arange(len(rows))
    while True:
        working[waiting[np.argsort(priority[waiting])[:batch]]] = True
        plane = _least_distance(rows[working])
        priority = rows @ plane
        rounding = rows.shape[1] * _EPS * (np.abs(rows[working]) @ np.abs(plane))
        if not (priority[working] > rounding).all():
            return None
        waiting = np.flatnonzero(~working & (priority < 1 - _SLACK))
        if not len(waiting):
            return plane


def _least_distance(rows: Doubles) -> Doubles:
    """The shortest w with rows·w ≥ 1 if there is one, and otherwise a w that fails."""
    target = np.append(np.zeros(rows.shape[1]), 1.0)
    multipliers, _ = optimize.nnls(np.vstack([rows.T, np.ones(len(rows))]), target, maxiter=30 * max(rows.shape))
    # w is also a multiple of the residual, but that loses twice as many digits as solving for the rows that touch.
    touching = rows[multipliers > 0]
    return linalg.lstsq(touching, np.ones(len(touching)), lapack_driver="gelsy")[0]
