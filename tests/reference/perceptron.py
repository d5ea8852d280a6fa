"""The perceptron as the book states it, one plane and one row at a time. It works on floats or on fractions."""

from fractions import Fraction
from itertools import combinations

import numpy as np


def fractions(values):
    """The decimals that the values print as."""
    return np.vectorize(lambda value: Fraction(str(value)), otypes=[object])(values)


def is_wrong(sign, score, threshold):
    if threshold is None:
        return sign * score <= 0
    return (score > threshold) != (sign > 0)


def train(X, signs, epochs, eta=1, threshold=None, order=None):
    """The (row, updated, w, b) after every visit, up to the end of the first epoch without a mistake."""
    w, b, visits = 0 * X[0], 0, []
    for _ in range(epochs):
        clean = True
        for row in range(len(X)) if order is None else order:
            if wrong := is_wrong(signs[row], sum(w * X[row]) + b, threshold):
                w, b, clean = w + eta * signs[row] * X[row], b + eta * signs[row], False
            visits.append((row, wrong, w, b))
        if clean:
            break
    return visits


def train_batch(X, signs, epochs, eta=1, threshold=None):
    """The (misclassified rows, w, b) after every epoch."""
    w, b, steps = 0 * X[0], 0, []
    for _ in range(epochs):
        rows = [row for row in range(len(X)) if is_wrong(signs[row], sum(w * X[row]) + b, threshold)]
        w, b = w + eta * sum(signs[row] * X[row] for row in rows), b + eta * sum(signs[row] for row in rows)
        steps.append((rows, w, b))
        if not rows:
            break
    return steps


def train_dual(gram, signs, epochs):
    """α after every visit, with η = 1."""
    alpha, visits = np.zeros(len(signs)), []
    for _ in range(epochs):
        before = alpha.sum()
        for row in range(len(signs)):
            alpha[row] += signs[row] * ((alpha * signs) @ gram[row] + alpha @ signs) <= 0
            visits.append(alpha.copy())
        if alpha.sum() == before:
            break
    return np.array(visits)


def train_penalised(X, signs, epochs, eta, l1, l2):
    """w after every visit, with both penalties applied to every weight each time."""
    w, b, paid, owed, visits = np.zeros(X.shape[1]), 0.0, np.zeros(X.shape[1]), 0.0, []
    for _ in range(epochs):
        for x, sign in zip(X, signs, strict=True):
            wrong = sign * (w @ x + b) <= 0
            w, b = w * max(0, 1 - eta * l2) + wrong * eta * sign * x, b + wrong * eta * sign
            owed += eta * l1
            clipped = np.sign(w) * np.maximum(0, np.abs(w) - (owed + np.sign(w) * paid))
            w, paid = clipped, paid + clipped - w
            visits.append(w)
    return np.array(visits)


def errors(X, signs, w, b):
    return sum((sum(w * x) + b > 0) != (sign > 0) for x, sign in zip(X, signs, strict=True))


def best_margin(X, signs):
    """γ in exact arithmetic, by trying every set of rows as those that touch the margin; 0 if not separable."""
    rows = np.array(
        [[Fraction(value) * int(sign) for value in [*x, 1]] for x, sign in zip(X.tolist(), signs, strict=True)]
    )
    for size in range(1, rows.shape[1] + 1):
        for chosen in combinations(range(len(rows)), size):
            touching = rows[list(chosen)]
            multipliers = _solve_for_ones(touching @ touching.T)
            if multipliers is not None and min(multipliers) >= 0 and min(rows @ (w := multipliers @ touching)) >= 1:
                return float(w @ w) ** -0.5
    return 0.0


def _solve_for_ones(gram):
    system = np.column_stack([gram, np.full(len(gram), Fraction(1))])
    for i in range(len(system)):
        if system[i, i] == 0:
            return None
        pivot = system[i] / system[i, i]
        system = system - np.outer(system[:, i], pivot)
        system[i] = pivot
    return system[:, -1]
