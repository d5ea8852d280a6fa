"""The perceptron's loop: visit rows, and move every plane that gets one wrong."""

from typing import Any, TypeAlias

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import helper, kernel
from trivium._runtime.lanes import prefetch
from trivium.perceptron.penalty_kernels import Penalty, after_absence, apply_l1, apply_l2, catch_up, catch_up_all
from trivium.perceptron.row_kernels import (
    Index,
    add_row,
    all_dots,
    cell,
    dot_error,
    exact_side,
    largest_weight,
    row_span,
)

#: `Log.arrays`, or None, in which case Numba compiles the recording away.
LogArrays: TypeAlias = Any

_ROWS_AHEAD = 8
_BYTES_AHEAD = 1024  # the processor follows a longer row by itself


@helper
def _prefetch_span(array: np.ndarray, start: int, stop: int) -> None:
    per_line = 64 // array.itemsize
    for at in range(start, min(stop, start + _BYTES_AHEAD // array.itemsize), per_line):
        prefetch(array, at)
    prefetch(array, stop - 1)


@helper
def _look_ahead(
    values: Floats, columns: Index, starts: Index, codes: Integers, order: Integers, i: int, weights: Floats
) -> None:
    """A shuffled order defeats the processor's own prefetching, and waiting for memory would be most of the time."""
    if i + 2 * _ROWS_AHEAD >= len(order):
        return
    row = order[np.uintp(i + _ROWS_AHEAD)]
    start, stop = row_span(starts, row, weights)
    _prefetch_span(values, start, stop)
    prefetch(codes, row)
    if columns is not None:
        _prefetch_span(columns, start, stop)
        prefetch(starts, order[np.uintp(i + 2 * _ROWS_AHEAD)])


@helper
def _record(
    log: LogArrays,
    columns: Index,
    weights: Floats,
    k: int,
    plane: Any,
    now: int,
    row: int,
    score: float,
    penalty: Penalty,
) -> None:
    """Note visit `now` of a plane, as it stands after it."""
    entries, snapshots, counts, every_visit = log
    updated, count = plane.last_update == plane.visits + now + 1, counts[plane.number]
    if count == entries.shape[1] or not (updated or every_visit):
        return
    counts[plane.number] += 1
    entry = entries[plane.number, count]
    entry.visit, entry.row, entry.score = plane.visits + now, row, score
    entry.updated, entry.intercept = updated, plane.intercept
    for feature in range(snapshots.shape[2]):
        stored = np.float64(weights[cell(columns, k, feature)])
        if penalty is not None:
            decay, l1, _, settled = penalty
            if stored and len(settled) and settled[feature] <= now:
                stored = after_absence(stored, plane.scale, now + 1 - settled[feature], decay, l1)[0]
        snapshots[plane.number, count, feature] = stored * plane.scale


@kernel
def visit_rows(
    values: Floats,
    columns: Index,
    starts: Index,
    codes: Integers,
    row_weights: Doubles,
    class_weights: Doubles,
    order: Integers,
    rule: tuple[float, float, float, bool],
    weights: Floats,
    lag: Doubles,
    planes: Any,
    scratch: Doubles,
    penalty: Penalty,
    pocket: LogArrays,
    log: LogArrays,
) -> bool:
    """Advance `planes` over the rows in `order`. Returns False, at once, if a score is not finite.

    `row_weights` may be empty. `Planes` explains `weights`, `lag` and `planes`.
    """
    eta, intercept_feature, threshold, tie_is_negative = rule
    real = weights.dtype.type
    largest = largest_weight(columns, weights)
    for now in range(len(order)):
        _look_ahead(values, columns, starts, codes, order, now, weights)
        row = order[now]
        start, stop = row_span(starts, row, weights)
        code = codes[np.uintp(row)]
        if penalty is not None and columns is not None:
            for at in range(start, stop if penalty[1] else start):
                catch_up(columns, columns[at], now, weights, lag, planes, penalty)

        error = dot_error(weights, largest, all_dots(values, columns, start, stop, weights, scratch))
        doubtful = penalty is not None or log is not None or pocket is not None
        for k in range(len(planes)):
            plane = planes[k]
            scale = 1.0 if penalty is None else plane.scale
            score = exact_side(
                values, columns, start, stop, weights, k, scratch[k], error, scale, plane.intercept, threshold
            )
            scratch[k] = score
            margin = (score - threshold) * (1.0 if code == plane.positive else -1.0)
            doubtful |= not 0 < margin < np.inf
        if not doubtful:
            continue

        if penalty is not None:
            apply_l2(columns, now, weights, lag, planes, penalty)
        for k in range(len(planes)):
            plane = planes[k]
            positive = code == plane.positive
            y = 1.0 if positive else -1.0
            margin = y * (scratch[k] - threshold)
            if 0 < margin < np.inf:
                continue
            if not abs(margin) < np.inf:
                return False
            weight = real(class_weights[code] if positive or len(class_weights) == 2 else 1.0)
            if len(row_weights):
                weight *= real(row_weights[row])
            if weight == 0 or (margin == 0 and tie_is_negative and not positive):
                continue
            step, visits = eta * y * weight, plane.visits + now
            # Without a penalty the clock keeps time with the visits, so it is wound once, at the end.
            clock = plane.clock + now if penalty is None else plane.clock
            stored_step = real(step) if penalty is None else real(step) / real(plane.scale)
            largest = max(largest, add_row(values, columns, start, stop, stored_step, weights, k, lag, clock))
            plane.intercept += step * intercept_feature
            plane.intercept_lag += step * intercept_feature * visits
            plane.loss -= margin
            plane.n_updates += 1
            plane.last_update = visits + 1

        if penalty is not None:
            if penalty[1]:
                apply_l1(columns, start, stop, now, weights, lag, planes, penalty)
            for k in range(len(planes)):
                planes[k].clock += planes[k].scale
        if pocket is not None:
            for k in range(len(planes)):
                _record(pocket, columns, weights, k, planes[k], now, row, scratch[k], penalty)
        if log is not None:
            for k in range(len(planes)):
                _record(log, columns, weights, k, planes[k], now, row, scratch[k], penalty)

    if penalty is not None:
        catch_up_all(columns, len(order), weights, lag, planes, penalty)
    for k in range(len(planes)):
        planes[k].visits += len(order)
        if penalty is None:
            planes[k].clock += len(order)
    return True
