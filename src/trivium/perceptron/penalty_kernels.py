"""The penalties, at a cost that follows the stored values of a row and not the number of features.

L2 multiplies every weight by `decay` at each visit, so a plane holds its weights divided by a running `scale`.
L1 is the cumulative penalty of Tsuruoka, Tsujii and Ananiadou (2009): a weight moves toward zero by what the
plane is `owed` less what that weight has `paid`. A sparse row leaves most weights unvisited; they catch up, in
closed form, when they are next needed, and so end where dense rows would have put them. That is done for one
plane at a time.

`penalty` is (decay, the L1 penalty of one visit, paid, settled); `settled` has each feature's last visit, and
is empty if no feature is to wait.
"""

import math
from typing import Any

import numpy as np

from trivium._inputs.arrays import Doubles, Floats
from trivium._runtime.compile import helper
from trivium._runtime.hints import double, keep_rolled, unsigned
from trivium._runtime.lanes import prefetch
from trivium.perceptron.row_kernels import Index, cell, feature_at

type Penalty = Any


@helper
def _set_weight(columns: Index, weights: Floats, lag: Doubles, k: int, feature: int, new: float, clock: float) -> None:
    """The lag takes the change as rounded: under a small scale, the rounding alone would swamp the average."""
    where = cell(columns, k, feature)
    old = double(weights[where])
    weights[where] = new
    lag[unsigned(k), unsigned(feature)] += (double(weights[where]) - old) * clock


@helper
def add_scaled_row(
    values: Floats,
    columns: Index,
    start: int,
    stop: int,
    step: float,
    weights: Floats,
    lag: Doubles,
    k: int,
    plane: Any,
) -> float:
    """w += step·x for a plane with a scale. Returns the largest new stored magnitude."""
    stored_step, largest, clock = weights.dtype.type(step) / weights.dtype.type(plane.scale), 0.0, plane.clock
    for at in range(start, stop):
        feature = feature_at(columns, start, at)
        new = weights[cell(columns, k, feature)] + double(values[unsigned(at)]) * stored_step
        _set_weight(columns, weights, lag, k, feature, new, clock)
        largest = max(largest, abs(new))
    return largest


@helper
def after_absence(stored: float, scale: float, n: int, decay: float, l1: float) -> tuple[float, float, float]:
    """A weight after n visits of |w| ← max(0, decay·|w| − l1) to which only the scale has been applied.

    Returns its stored value, the penalty that it paid, and how much too large its sum over those visits was taken.
    """
    if decay == 1:
        before = abs(stored) * scale
        m = min(n, np.floor(before / l1))  # visits that left it above zero
        after, undiminished = max(0.0, before - m * l1), n * before
    else:
        rate = math.log(decay)
        fall = math.expm1(n * rate)  # decayⁿ − 1
        before = abs(stored) * scale / (1 + fall)
        undiminished = before * decay * fall / (decay - 1)
        m, after = n, before * (1 + fall) - l1 * fall / (decay - 1)
        if after < 0:
            m = min(n - 1, np.floor(math.log1p(before * (1 - decay) / l1) / -rate))
            fall = math.expm1(m * rate)
            after = max(0.0, before * (1 + fall) - l1 * fall / (decay - 1))
    if m * (1 - decay) < 1e-5:  # as good as a straight line, and the other formula would cancel
        total = m * (decay * before - l1 + after) / 2
    else:
        total = (decay * (before - after) - m * l1) / (1 - decay)
    sign, vanished = math.copysign(1.0, stored), m < n
    payment = m * l1 + vanished * decay * after
    return (1 - vanished) * sign * after / scale + 0.0, sign * payment, sign * (undiminished - total)


@helper
def _catch_up(
    columns: Index, feature: int, now: int, weights: Floats, lag: Doubles, plane: Any, penalty: Penalty
) -> None:
    """Apply to one weight the L1 penalty of the visits that it missed before visit `now`."""
    decay, l1, paid, settled = penalty
    where = cell(columns, 0, feature)
    if weights[where] == 0:  # it stays so until an update, which brings `settled` up to date
        return
    missed, settled[unsigned(feature)] = now - settled[unsigned(feature)], now
    if missed > 0:
        stored, payment, excess = after_absence(double(weights[where]), plane.scale, missed, decay, l1)
        _set_weight(columns, weights, lag, 0, feature, stored, plane.clock)
        paid[where] -= payment
        lag[0, unsigned(feature)] += excess


@helper
def stale_score(
    values: Floats, columns: Index, start: int, stop: int, now: int, weights: Floats, plane: Any, penalty: Penalty
) -> tuple[float, float]:
    """A sparse row's score as the weights stand, and the most that catching up could change it."""
    _, l1, _, settled = penalty
    dot, doubt, scale = 0.0, 0.0, plane.scale
    for at in range(unsigned(start), unsigned(stop)):
        keep_rolled()
        feature = unsigned(columns[at])
        weight = weights.flat[feature]
        dot += weight * values[at]
        doubt += abs(values[at]) * min(abs(weight) * scale, l1 * (now - settled[feature]))
    return weights.dtype.type(dot * scale) + plane.intercept, 1.001 * doubt


@helper
def catch_up_row(
    columns: Index, start: int, stop: int, now: int, weights: Floats, lag: Doubles, plane: Any, penalty: Penalty
) -> None:
    for at in range(unsigned(start), unsigned(stop)):  # the next loop is too long for its misses to overlap
        keep_rolled()
        prefetch(lag, columns[at])
        prefetch(penalty[2], columns[at])
    for at in range(start, stop):
        _catch_up(columns, columns[unsigned(at)], now, weights, lag, plane, penalty)


@helper(inline=False)
def catch_up_all(columns: Index, now: int, weights: Floats, lag: Doubles, planes: Any, penalty: Penalty) -> None:
    if columns is not None:
        for feature in range(len(penalty[3])):
            _catch_up(columns, feature, now, weights, lag, planes[0], penalty)


@helper
def apply_l2(columns: Index, now: int, weights: Floats, lag: Doubles, planes: Any, penalty: Penalty) -> None:
    decay, least_scale = penalty[0], 1e-6 if weights.itemsize == 4 else 1e-9
    for k in range(len(planes)):
        if planes[k].scale * decay < least_scale:
            catch_up_all(columns, now, weights, lag, planes, penalty)
            break
    for k in range(len(planes)):
        plane = planes[k]
        plane.scale *= decay
        if plane.scale < least_scale:  # fold the scale in before the stored weights overflow
            for feature in range(weights.size // len(planes)):
                where = cell(columns, k, feature)
                lag[k, feature] -= plane.clock * weights[where]
                weights[where] *= weights.dtype.type(plane.scale)
            plane.scale, plane.clock = 1.0, 0.0


@helper
def _pay(
    columns: Index, weights: Floats, lag: Doubles, paid: Floats, k: int, feature: int, state: tuple[float, float, float]
) -> None:
    owed, scale, clock = state
    where = cell(columns, k, feature)
    old = weights[where]
    sign = math.copysign(1.0, old)  # signs are unpredictable, so there is no branch on them
    new = sign * (old != 0) * max(0.0, abs(old) - (owed + sign * paid[where]) / scale) + 0.0
    _set_weight(columns, weights, lag, k, feature, new, clock)
    paid[where] += scale * (weights[where] - old)


@helper
def apply_l1(
    columns: Index,
    start: int,
    stop: int,
    now: int,
    weights: Floats,
    lag: Doubles,
    planes: Any,
    penalty: Penalty,
    moved: bool,
) -> None:
    """Penalise every feature; or, where they can wait, only those of a row that has `moved` them."""
    _, l1, paid, settled = penalty
    for k in range(len(planes)):
        plane = planes[k]
        plane.owed += l1
        state = plane.owed, plane.scale, plane.clock
        if columns is None or not len(settled):
            for feature in range(lag.shape[1]):
                _pay(columns, weights, lag, paid, k, feature, state)
        elif moved:
            for at in range(start, stop):
                keep_rolled()
                _pay(columns, weights, lag, paid, k, columns[unsigned(at)], state)
                settled[unsigned(columns[unsigned(at)])] = now + 1
