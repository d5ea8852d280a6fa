"""The perceptron's loop: visit rows, and move every plane that gets one wrong."""

from typing import Any

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import double, keep_rolled, unsigned
from trivium._runtime.lanes import lowest_bit, prefetch
from trivium.perceptron.penalty_kernels import (
    Penalty,
    add_scaled_row,
    after_absence,
    apply_l1,
    apply_l2,
    catch_up_all,
    catch_up_row,
    stale_score,
)
from trivium.perceptron.prefetch_kernels import prefetch_rows, prefetch_weights
from trivium.perceptron.row_kernels import (
    THRESHOLD_ERROR,
    Index,
    add_row,
    all_dots,
    cell,
    defined_score,
    dot_error,
    largest_weight,
    row_span,
)

#: See `Log.arrays`.
type LogArrays = Any

#: For each plane, sparse rows that have yet to be added to its lag: their numbers, their multiples, and how many.
type Backlog = tuple[Integers, Doubles, Integers]

_WORD_BITS = 63  # of a signed word


@helper(inline=False)
def _settle_lag(values: Floats, columns: Index, starts: Index, lag: Doubles, k: int, backlog: Backlog) -> None:
    """One plane's lag fits in the cache where all planes' do not, so sparse rows are added a plane at a time."""
    rows, steps, counts = backlog
    waiting = rows[k, : counts[k]]
    for at in range(len(waiting)):
        prefetch_rows(values, columns, starts, waiting, at, lag)
        start, stop = row_span(starts, waiting[at], lag)
        add_row(values, columns, start, stop, steps[k, at], lag, None, k)
    counts[k] = 0


@helper
def _defer_lag(
    values: Floats, columns: Index, starts: Index, lag: Doubles, k: int, backlog: Backlog, row: int, step: float
) -> None:
    rows, steps, counts = backlog
    rows[k, counts[k]], steps[k, counts[k]] = row, step
    counts[k] += 1
    if counts[k] == rows.shape[1]:
        _settle_lag(values, columns, starts, lag, k, backlog)


@helper
def _record(
    log: LogArrays, columns: Index, weights: Floats, planes: Any, now: int, row: int, scores: Doubles, penalty: Penalty
) -> None:
    """Note visit `now`, and the planes as they stand after it."""
    entries, snapshots, counts, every_visit = log
    for k in range(len(planes) if entries.size else 0):
        plane = planes[k]
        updated, count = plane.last_update == plane.visits + now + 1, counts[plane.number]
        if count == entries.shape[1] or not (updated or every_visit):
            continue
        counts[plane.number] += 1
        entry = entries[plane.number, count]
        entry.visit, entry.row, entry.score = plane.visits + now, row, scores[k]
        entry.updated, entry.intercept = updated, plane.intercept
        for feature in range(snapshots.shape[2]):
            stored = double(weights[cell(columns, k, feature)])
            if penalty is not None and columns is not None:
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
    scores: Doubles,
    doubts: Integers,
    backlog: Backlog,
    penalty: Penalty,
    logs: tuple[LogArrays, ...] | None,
) -> bool:
    """Advance `planes` over the rows in `order`. Returns False, at once, if a score is not finite.

    `row_weights` may be empty; `scores`, `doubts` and `backlog` are scratch.
    `Planes` explains `weights`, `lag` and `planes`.
    With None for `logs`, Numba compiles the recording away.
    """
    eta, intercept_feature, threshold, tie_is_negative = rule
    real: Any = weights.dtype.type
    largest, threshold_error = largest_weight(columns, weights), abs(threshold) * THRESHOLD_ERROR
    for now in range(len(order)):
        row, ahead = order[now], (0, 0)
        start, stop = row_span(starts, row, weights)
        soon = prefetch_rows(values, columns, starts, order, now, weights)
        if soon >= 0:
            prefetch(codes, soon)
            if columns is not None:
                ahead = prefetch_weights(columns, starts, order[now + 1], weights, stop - start)
        code = codes[unsigned(row)]
        if penalty is not None and columns is not None and len(penalty[3]):
            plane = planes[0]
            score, doubt = stale_score(values, columns, start, stop, now, weights, plane, penalty)
            if not (score - threshold) * (2.0 * (code == plane.positive) - 1) > doubt:  # else catching up can wait
                catch_up_row(columns, start, stop, now, weights, lag, plane, penalty)

        error = dot_error(weights, largest, all_dots(values, columns, start, stop, weights, scores, ahead))
        n_doubts = 0
        for first in range(0, len(planes), _WORD_BITS):
            keep_rolled()
            # Which planes are not clearly right is unpredictable, so they are marked without a branch.
            doubted = 0
            for bit in range(min(_WORD_BITS, len(planes) - first)):
                keep_rolled()
                at = unsigned(first + bit)
                plane = planes[at]
                scale = 1.0 if penalty is None else plane.scale
                scores[at] = score = real(scores[at] * scale) + plane.intercept
                margin = (score - threshold) * (2.0 * (code == plane.positive) - 1)
                doubted |= (not ((margin > error * scale + threshold_error) & (margin < np.inf))) << bit
            while doubted:
                doubts[unsigned(n_doubts)] = k = first + lowest_bit(doubted)
                doubted, n_doubts, plane = doubted & (doubted - 1), n_doubts + 1, planes[unsigned(k)]
                if abs(scores[unsigned(k)] - threshold) < error * plane.scale + threshold_error:
                    scores[k] = defined_score(values, columns, start, stop, weights, k, plane.scale, plane.intercept)

        if penalty is not None:
            apply_l2(columns, now, weights, lag, planes, penalty)
        for k in doubts[:n_doubts]:
            keep_rolled()
            plane = planes[unsigned(k)]
            positive = code == plane.positive
            y = 2.0 * positive - 1
            margin = y * (scores[unsigned(k)] - threshold)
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
            if penalty is not None:
                largest = max(largest, add_scaled_row(values, columns, start, stop, step, weights, lag, k, plane))
            else:
                largest = max(largest, add_row(values, columns, start, stop, real(step), weights, columns, k))
                # Without a penalty the clock keeps time with the visits, so it is wound once, at the end.
                lag_step = real(step) * (plane.clock + now)
                if columns is None:
                    add_row(values, columns, start, stop, lag_step, lag, None, k)
                else:
                    _defer_lag(values, columns, starts, lag, k, backlog, row, lag_step)
            plane.intercept += step * intercept_feature
            plane.intercept_lag += step * intercept_feature * visits
            plane.loss -= margin
            plane.n_updates += 1
            plane.last_update = visits + 1

        if penalty is not None:
            if penalty[1]:
                apply_l1(columns, start, stop, now, weights, lag, planes, penalty, n_doubts > 0)
            for k in range(len(planes)):
                keep_rolled()
                planes[k].clock += planes[k].scale
        if logs is not None:
            for log in logs:
                if n_doubts or log[3]:
                    _record(log, columns, weights, planes, now, row, scores, penalty)

    if penalty is not None:
        catch_up_all(columns, len(order), weights, lag, planes, penalty)
    for k in range(len(planes)):
        keep_rolled()
        planes[k].visits += len(order)
        if penalty is None:
            planes[k].clock += len(order)
            if columns is not None:
                _settle_lag(values, columns, starts, lag, k, backlog)
    return True
