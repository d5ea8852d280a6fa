"""The penalties, at a cost that follows the stored values of a row and not the number of features.

L2 multiplies every weight by `decay` at each visit, so a plane holds its weights divided by a running `scale`.
L1 is the cumulative penalty of Tsuruoka, Tsujii and Ananiadou (2009): a weight moves toward zero by what the
plane is `owed` less what that weight has `paid`. A sparse row leaves most weights unvisited; they catch up, in
closed form, when they are next needed, and so end where dense rows would have put them.

`penalty` is (decay, the L1 penalty of one visit, paid, settled); `settled` has each feature's last visit.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from trivium._inputs.arrays import Doubles, Floats
from trivium._runtime.compile import helper
from trivium.perceptron.row_kernels import Index, cell, feature_at, set_weight

Penalty: TypeAlias = Any


@helper
def _decayed_sum(decay: float, n: int) -> float:
    """1 + decay + decay² + … to n terms."""
    return float(n) if decay == 1 else -math.expm1(n * math.log(decay)) / (1 - decay)


@helper(inline=False)
def after_absence(stored: float, scale: float, n: int, decay: float, l1: float) -> tuple[float, float, float]:
    """A weight after n visits of |w| ← max(0, decay·|w| − l1) to which only the scale has been applied.

    Returns its stored value, the penalty that it paid, and how much too large its sum over those visits was taken.
    """
    before = abs(stored) * scale / decay**n
    lasts = before / l1 if decay == 1 else math.log1p(before * (1 - decay) / l1) / -math.log(decay)
    m = int(min(n, lasts))  # visits that left it above zero
    after = max(0.0, decay**m * before - l1 * _decayed_sum(decay, m))
    if m * (1 - decay) < 1e-5:  # as good as a straight line, and the other formula would cancel
        total = m * (decay * before - l1 + after) / 2
    else:
        total = (decay * (before - after) - m * l1) / (1 - decay)
    excess = before * decay * _decayed_sum(decay, n) - total
    sign = math.copysign(1.0, stored)
    if m < n:
        return 0.0, sign * (m * l1 + decay * after), sign * excess
    return sign * after / scale, sign * m * l1, sign * excess


@helper(inline=False)
def catch_up(
    columns: Index, feature: int, now: int, weights: Floats, lag: Doubles, planes: Any, penalty: Penalty
) -> None:
    """Apply to one feature the L1 penalty of the visits that it missed before visit `now`."""
    decay, l1, paid, settled = penalty
    missed, settled[feature] = now - settled[feature], now
    for k in range(len(planes) if missed > 0 else 0):
        plane, where = planes[k], cell(columns, k, feature)
        if weights[where] != 0:
            stored, payment, excess = after_absence(np.float64(weights[where]), plane.scale, missed, decay, l1)
            set_weight(weights, lag, where, stored, plane.clock)
            paid[where] -= payment
            lag[where] += excess


@helper
def catch_up_all(columns: Index, now: int, weights: Floats, lag: Doubles, planes: Any, penalty: Penalty) -> None:
    for feature in range(len(penalty[3])):
        catch_up(columns, feature, now, weights, lag, planes, penalty)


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
                lag[where] -= plane.clock * weights[where]
                weights[where] *= weights.dtype.type(plane.scale)
            plane.scale, plane.clock = 1.0, 0.0


@helper
def apply_l1(
    columns: Index, start: int, stop: int, now: int, weights: Floats, lag: Doubles, planes: Any, penalty: Penalty
) -> None:
    """Penalise the features of the row that is being visited."""
    _, l1, paid, settled = penalty
    for k in range(len(planes)):
        plane = planes[k]
        plane.owed += l1
        for at in range(start, stop):
            where = cell(columns, k, feature_at(columns, start, at))
            old = weights[where]
            if old > 0:
                new = max(0.0, old - (plane.owed + paid[where]) / plane.scale)
            elif old < 0:
                new = min(0.0, old + (plane.owed - paid[where]) / plane.scale)
            else:
                continue
            set_weight(weights, lag, where, new, plane.clock)
            paid[where] += plane.scale * (weights[where] - old)
    if columns is not None:
        for at in range(start, stop):
            settled[columns[at]] = now + 1
