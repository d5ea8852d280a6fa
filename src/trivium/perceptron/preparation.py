"""From the parameters and arguments of a primal fit to what the learners take."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from sklearn.model_selection import StratifiedShuffleSplit

from trivium._inputs.arrays import Doubles, Integers
from trivium._inputs.labels import Codes
from trivium._inputs.masks import unmasked
from trivium._inputs.weights import balancing_weights, class_weights
from trivium.perceptron.learners import PrimalLearner
from trivium.perceptron.mistakes import weighted_errors
from trivium.perceptron.planes import Block, Planes, UpdateRule, new_tallies


def classes_with_weight(classes: np.ndarray, counts: Integers) -> tuple[np.ndarray, Codes]:
    """The classes that have rows of weight above zero, as `counts` says; and the new code of each old one, or −1."""
    kept = counts > 0
    if kept.sum() == 1 < len(classes):
        raise ValueError(f"Only one class, {classes[kept].tolist()[0]!r}, has rows of weight above zero; it takes two.")
    return classes[kept], np.where(kept, kept.cumsum() - 1, -1).astype(np.int32)


def update_rule(model: Any, block: Block, counts: Integers | None = None) -> UpdateRule:
    """The rule that a `Perceptron`'s parameters ask for. `counts` has each class's rows, if the block lacks some."""
    if model.class_weight == "balanced" and counts is not None:
        weights = balancing_weights(counts)
    else:
        weights = class_weights(model.class_weight, model.classes_, block.codes, block.weights)
    if not weights.any():
        raise ValueError("class_weight must give at least one class a weight above zero.")
    l1_share = {"l1": 1.0, "elasticnet": model.l1_ratio}.get(model.penalty, 0.0)
    strength = 0.0 if model.penalty is None else model.alpha
    return UpdateRule(
        class_weights=weights,
        eta=model.eta0,
        intercept_feature=float(model.fit_intercept),
        threshold=model.threshold,
        l1=l1_share * strength,
        l2=(1 - l1_share) * strength,
    )


def starting_planes(
    X: Any, rule: UpdateRule, coef: ArrayLike | None = None, intercept: ArrayLike | None = None
) -> Planes:
    tallies = new_tallies(len(rule.class_weights))
    n_planes = len(tallies)
    start = np.zeros((n_planes, X.shape[1]), X.dtype, order="C" if rule.goes_by_plane(X) else "F")
    if coef is not None:
        start[:] = _initial("coef_init", coef, start.shape)
    if intercept is not None:
        tallies["intercept"] = _initial("intercept_init", intercept, (n_planes,))
    return Planes(start, np.zeros(start.shape), np.empty((n_planes, 0), X.dtype), tallies)


def _initial(name: str, given: ArrayLike, shape: tuple[int, ...]) -> Doubles:
    values = np.asarray(unmasked(given), np.float64)
    if values.shape != shape and (1, *values.shape) != shape:
        raise ValueError(f"Provided {name} does not match dataset: its shape is {values.shape}, not {shape}.")
    if not np.isfinite(values).all():
        raise ValueError(f"Provided {name} contains NaN or infinity.")
    return values


def hold_out(block: Block, fraction: float, random_state: Any) -> tuple[Block, Block]:
    """The block with a stratified share of its rows given weight zero, and those rows."""
    weights = np.ones(len(block.codes)) if block.weights is None else block.weights.copy()
    rows = np.flatnonzero(weights)
    splitter = StratifiedShuffleSplit(1, test_size=fraction, random_state=random_state)
    held = np.sort(rows[next(splitter.split(rows, block.codes[rows]))[1]])
    weights[held] = 0
    return block._replace(weights=weights), block.take(held)


def validation_error(
    learner: PrimalLearner, held_out: Block, threshold: float | None, *, averaged: bool
) -> Callable[[Integers], Doubles]:
    """Measures the share of held-out rows that each active plane gets wrong."""
    rule = UpdateRule(np.ones_like(learner.rule.class_weights), threshold=threshold)
    total = len(held_out.codes) if held_out.weights is None else held_out.weights.sum()

    def measure(active: Integers) -> Doubles:
        planes = learner.result().lend(active)
        kept = planes.kept(np.full(len(active), averaged))
        return weighted_errors(held_out, rule, *kept, planes.tallies["positive"]) / total

    return measure
