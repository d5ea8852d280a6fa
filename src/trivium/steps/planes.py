"""Exercises on the perceptron."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._inputs.labels import check_target, encode_labels
from trivium.perceptron.base import require_two_classes
from trivium.perceptron.bound import widest_plane
from trivium.perceptron.dual import DualPerceptron
from trivium.perceptron.primal import Perceptron
from trivium.perceptron.tracing import as_vectors
from trivium.steps.inputs import given_or, numeric, vector
from trivium.trace.lesson import Convergence, Lesson

THREE_POINTS = [(3, 3), (4, 3), (1, 1)], [1, 1, -1]
NAND = [(0, 0), (0, 1), (1, 0), (1, 1)], [1, 1, 1, 0]

_EPOCHS_IF_SEPARABLE, _EPOCHS_IF_NOT = 10_000, 10
_MOST_ROWS_DRAWN = 5000
_BY_HAND: dict[str, Any] = {"shuffle": False, "tol": None, "keep": "last", "exact": True, "trace": True}


def perceptron(
    X: Any = None,
    y: Any = None,
    *,
    eta: float = 1,
    start: Sequence[float] | None = None,
    order: Sequence[int] | None = None,
    threshold: float | None = None,
    batch: bool = False,
    epochs: int | None = None,
) -> Lesson:
    """The primal perceptron's updates, and then Novikoff's bound.

    Parameters
    ----------
    X, y : table and labels, optional
    eta : float
        The learning rate.
    start : sequence of float, optional
        The first weights as the table writes them: w and then b, or with a threshold w₀ and then w.
    order : sequence of int, optional
        The rows that each epoch visits, counted from 1 as in the table. Rows may repeat.
    threshold : float, optional
        Use the 0/1 form, whose table has a line for each row visited.
    batch : bool
        Sum each update over all misclassified rows.
    epochs : int, optional
        The most passes over the rows: by default 10,000, or 10 if no plane separates the classes.

    Examples
    --------
    >>> training, bound = perceptron().parts
    >>> training.runs[0].coef, training.runs[0].intercept, bound.n_updates, bound.bound
    ((1.0, 1.0), -3.0, 7, 117.0)
    """
    X, y = given_or(X, y, THREE_POINTS)
    model = Perceptron(eta0=eta, threshold=threshold, update="batch" if batch else "stochastic", **_BY_HAND)
    return _train(model, X, y, start, order, epochs)


def nand(
    X: Any = None,
    y: Any = None,
    *,
    eta: float = 0.1,
    start: Sequence[float] | None = None,
    order: Sequence[int] | None = None,
    threshold: float = 0.5,
    epochs: int | None = None,
) -> Lesson:
    """The threshold form, by default learning NAND. The parameters are those of `perceptron`."""
    X, y = given_or(X, y, NAND)
    return perceptron(X, y, eta=eta, start=start, order=order, threshold=threshold, epochs=epochs)


def dual(
    X: Any = None, y: Any = None, *, eta: float = 1, order: Sequence[int] | None = None, epochs: int | None = None
) -> Lesson:
    """The dual form, with its Gram matrix. The parameters are those of `perceptron`."""
    X, y = given_or(X, y, THREE_POINTS)
    return _train(DualPerceptron(eta0=eta, **_BY_HAND), X, y, None, order, epochs)


def _train(
    model: Any, X: Any, y: Any, start: Sequence[float] | None, order: Sequence[int] | None, epochs: int | None
) -> Lesson:
    points, names = numeric(X)
    classes, codes = encode_labels(check_target(model, y, len(points)))
    require_two_classes(classes)
    positives = range(len(classes)) if len(classes) > 2 else [1]
    bounds = [widest_plane(points, codes == positive) for positive in positives]
    if epochs is None:
        epochs = _EPOCHS_IF_SEPARABLE if all(bound.separable for bound, _ in bounds) else _EPOCHS_IF_NOT

    options = {} if start is None else _start(model, start, points, len(bounds))
    if order is not None:
        if set(order) != set(range(1, len(points) + 1)):
            raise ValueError(f"order must name each row from 1 to {len(points)} at least once, and no other")
        options["order"] = np.array(order, int) - 1
    trace = model.set_params(max_iter=epochs).fit(points, classes[codes], **options).trace_
    if trace.form != "dual" and len(points) <= _MOST_ROWS_DRAWN:
        every = tuple(range(len(points)))
        trace = replace(trace, rows=every, points=as_vectors(points), labels=tuple(classes[codes].tolist()))
    applies = trace.form in ("primal", "dual") and not np.any(0 if start is None else start)
    checks = [
        Convergence(run.positive if len(bounds) > 1 else None, *bound, plane, run.n_updates, applies)
        for run, (bound, plane) in zip(trace.runs, bounds, strict=True)
    ]
    return Lesson((replace(trace, feature_names=names), *checks))


def _start(model: Perceptron, start: Sequence[float], points: Doubles, n_planes: int) -> dict[str, Any]:
    intercept_first = model.threshold is not None and model.update != "batch"
    meaning = "w0 and then a weight for each feature" if intercept_first else "a weight for each feature and then b"
    plane = np.roll(vector(start, points.shape[1] + 1, "start", meaning), -intercept_first)
    return {"coef_init": np.tile(plane[:-1], (n_planes, 1)), "intercept_init": np.full(n_planes, plane[-1])}
