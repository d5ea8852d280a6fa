"""Short decimals as integers, so that no tie is settled by rounding.

In floats 0.1 + 0.2 > 0.3. Counting features in units of 1/s and the learning rate in units of 1/e makes every
weight a whole number of 1/(s·e) and every score a whole number of 1/(s²·e), and float64 holds those exactly.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trivium._inputs.arrays import Floats
from trivium.perceptron.planes import Block, Planes, UpdateRule

MOST_VALUES = 100_000  # the scaled rows are a copy
_POWERS = [10**places for places in range(13)]
_LARGEST_SCORE = 2.0**40  # from one update; leaves room for thousands in one direction below 2⁵³


@dataclass(frozen=True)
class Units:
    """How many of the kernel's units make one of the user's."""

    feature: int = 1
    rate: int = 1

    @property
    def weight(self) -> float:
        return float(self.feature * self.rate)

    @property
    def score(self) -> float:
        return float(self.feature**2 * self.rate)


def _whole(values: Any, unit: float) -> Any:
    return np.rint(np.asarray(values, np.float64) * unit)


def denominator(values: Any) -> int | None:
    """The least power of ten that makes whole numbers of the decimals that `values` print as."""
    values = np.asarray(values)

    def fits(power: int) -> bool:
        return np.array_equal((_whole(values, power) / power).astype(values.dtype), values)

    if not (np.abs(values) < _LARGEST_SCORE).all():
        return None
    return next(filter(fits, _POWERS), None)


def _stored_values(X: Any) -> Floats:
    return X if isinstance(X, np.ndarray) else X.data


def find_units(planes: Planes, rule: UpdateRule, block: Block) -> Units | None:
    """None unless every number is a short decimal, the row weights are whole, and the table is small."""
    values = _stored_values(block.X)
    if values.size > MOST_VALUES or (planes.tallies["scale"] != 1).any():
        return None
    row_weights = np.ones(1) if block.weights is None else block.weights
    if denominator(np.append(row_weights, rule.class_weights)) != 1:
        return None
    offsets = np.append(planes.tallies["intercept"], rule.threshold or 0.0)
    feature, rate, weight, score = (denominator(part) for part in (values, float(rule.eta), planes.stored, offsets))
    if not (feature and rate and weight and score):
        return None
    units = Units(feature, max(rate, weight // feature, score // feature**2))

    longest = max(1.0, float(np.abs(values).max(initial=0)))
    step = rule.eta * row_weights.max() * rule.class_weights.max() * longest
    reach = (block.X.shape[1] + 1) * longest * max(step, np.abs(planes.stored).max()) + np.abs(offsets).max()
    return units if reach * units.score < _LARGEST_SCORE else None


def to_whole(units: Units, planes: Planes, rule: UpdateRule, block: Block) -> tuple[Planes, UpdateRule, Block]:
    """The same problem in whole numbers. The intercept's constant feature, 1, is scaled like the others."""
    tallies = planes.tallies.copy()
    tallies["intercept"] = _whole(tallies["intercept"], units.score)
    tallies["intercept_lag"] *= units.score
    X = _whole(_stored_values(block.X), units.feature)
    if not isinstance(block.X, np.ndarray):
        X = type(block.X)((X, block.X.indices, block.X.indptr), shape=block.X.shape)
    whole_rule = replace(
        rule,
        eta=float(_whole(rule.eta, units.rate)),
        intercept_feature=rule.intercept_feature * units.feature**2,
        threshold=None if rule.threshold is None else float(_whole(rule.threshold, units.score)),
    )
    whole_planes = Planes(_whole(planes.stored, units.weight), planes.lag * units.weight, planes.paid, tallies)
    return whole_planes, whole_rule, block._replace(X=X)


def from_whole(units: Units, planes: Planes, dtype: Any) -> Planes:
    tallies = planes.tallies.copy()
    tallies["intercept"] /= units.score
    tallies["intercept_lag"] /= units.score
    return Planes((planes.stored / units.weight).astype(dtype), planes.lag / units.weight, planes.paid, tallies)
