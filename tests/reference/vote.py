"""The neighbours' vote, one query at a time."""

import math


def ballots(distances, row_weights=None, k=None, radius=math.inf, weights="uniform", without=None):
    """Each voter's (row, weight), nearest first, from one query's distance to every row."""
    row_weights = [1.0] * len(distances) if row_weights is None else row_weights
    rows = [row for row, d in enumerate(distances) if row != without and row_weights[row] > 0 and d <= radius]
    rows = sorted(rows, key=lambda row: (distances[row], row))[:k]
    if weights == "uniform":
        return [(row, row_weights[row]) for row in rows]
    if any(distances[row] == 0 for row in rows):
        return [(row, row_weights[row] * (distances[row] == 0)) for row in rows]
    return [(row, 1 / distances[row] * row_weights[row]) for row in rows]


def tally(ballots, y):
    """The total for each class, in sorted order."""
    totals = dict.fromkeys(sorted(set(y)), 0.0)
    for row, weight in ballots:
        totals[y[row]] += weight
    return totals


def winner(ballots, y, ties="first"):
    totals = tally(ballots, y)
    leaders = [label for label, total in totals.items() if total == max(totals.values())]
    return leaders[0] if ties == "first" else next(y[row] for row, _ in ballots if y[row] in leaders)


def mean(ballots, y):
    return sum(weight * y[row] for row, weight in ballots) / sum(weight for _, weight in ballots)
