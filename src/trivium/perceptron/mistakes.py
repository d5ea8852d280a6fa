"""Counting a plane's mistakes over many rows, and the pocket, which keeps the plane that makes fewest."""

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium.perceptron.planes import Block, Log, Planes, UpdateRule
from trivium.perceptron.scoring import Scorer

_SCORES_AT_ONCE = 1 << 20


def signed_weights(block: Block, class_weights: Doubles, positives: Integers) -> Doubles:
    """y × the row's weight, rows × planes. Against the rest, a class's weight counts only in its own plane."""
    own = class_weights[block.codes][:, None]
    signed = np.where(block.codes[:, None] == positives, own, -own if len(class_weights) == 2 else -1.0)
    return signed if block.weights is None else signed * block.weights[:, None]


def slices(block: Block, n_planes: int) -> list[slice]:
    """Ranges of rows whose scores take a bounded amount of memory."""
    step = max(1, _SCORES_AT_ONCE // n_planes)
    return [slice(start, start + step) for start in range(0, len(block.codes), step)]


def weighted_errors(block: Block, rule: UpdateRule, coef: Floats, intercepts: Doubles, positives: Integers) -> Doubles:
    """For each plane, the weight of the rows that a prediction would put on the wrong side of it."""
    errors = np.zeros(len(coef))
    for rows in slices(block, len(coef)):
        part = block.take(rows)
        signed = signed_weights(part, rule.class_weights, positives)
        above = Scorer(part.X, coef, intercepts, float(rule.threshold or 0)).scores() > 0
        errors += np.abs(signed).sum(axis=0, where=above != (signed > 0))
    return errors


class Pocket:
    """The best of each plane so far, and the number of visits after which it appeared.

    Judging a candidate takes a pass over the rows. So a small problem offers the plane after every update,
    and a large one the first few and the last of each epoch.
    """

    def __init__(self, planes: Planes, rule: UpdateRule, block: Block) -> None:
        self._rule, self._block = rule, block
        self.coef, self.intercepts = planes.latest()
        self.visits = np.zeros(len(self.coef), np.int64)
        self._errors = weighted_errors(block, rule, self.coef, self.intercepts, planes.tallies["positive"])

    def new_log(self) -> Log:
        n_planes, n_features = self.coef.shape
        capacity = max(3, (1 << 21) // (len(self._block.codes) * n_planes))
        return Log(n_planes, min(capacity, 1 << 12, (1 << 22) // self.coef.size), n_features)

    def consider(self, planes: Planes, active: Integers, log: Log | None = None) -> None:
        """Offer the latest planes, and those in the log."""
        latest = planes.latest()[0]
        for k in active:
            tally = planes.tallies[k]
            coef, intercepts, visits = latest[k, None], np.array([tally["intercept"]]), np.array([tally["last_update"]])
            if log is not None:
                entries = log.of(k)
                coef = np.vstack([log.snapshots[k, : len(entries)], coef], dtype=coef.dtype)
                intercepts, visits = (
                    np.append(entries["intercept"], intercepts),
                    np.append(entries["visit"] + 1, visits),
                )
            errors = weighted_errors(self._block, self._rule, coef, intercepts, np.full(len(coef), tally["positive"]))
            if errors[best := errors.argmin()] < self._errors[k]:
                self._errors[k], self.visits[k] = errors[best], visits[best]
                self.coef[k], self.intercepts[k] = coef[best], intercepts[best]
