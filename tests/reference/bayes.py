"""Naive Bayes a cell at a time, straight from the formulas. Each function gives log P(c, x) for one query."""

import math
from fractions import Fraction


def is_gap(value):
    return value is None or value != value


def log_ratio(count, total, alpha, total_alpha, n_outcomes):
    if total + total_alpha == 0:
        return -math.log(n_outcomes)
    return math.log((count + alpha) / (total + total_alpha)) if count + alpha else -math.inf


def log_prior(y, label, alpha=0):
    n_classes = len(set(y))
    return log_ratio(y.count(label), len(y), alpha, n_classes * alpha, n_classes)


def known(column, y, label=None):
    """The column's values, gaps aside, in the rows of one class or of all."""
    return [value for value, own in zip(column, y, strict=True) if not is_gap(value) and label in (None, own)]


def mean_and_variance(values):
    exact = [Fraction(value) for value in values]
    mean = sum(exact) / len(exact)
    return mean, sum((value - mean) ** 2 for value in exact) / len(exact)


def gaussian_term(column, y, label, value):
    everyone, own = known(column, y), known(column, y, label)
    if is_gap(value) or len(set(everyone)) < 2:
        return 0.0
    mean, variance = mean_and_variance(own or everyone)
    variance = variance or mean_and_variance(everyone)[1] / len(own)
    return -math.log(2 * math.pi * variance) / 2 - float((Fraction(value) - mean) ** 2 / (2 * variance))


def categorical_term(column, y, label, value, alpha):
    categories, own = set(known(column, y)), known(column, y, label)
    if value not in categories:
        return 0.0
    return log_ratio(own.count(value), len(own), alpha, len(categories) * alpha, len(categories))


def bernoulli_term(column, y, label, value, alpha):
    own = [cell > 0 for cell in known(column, y, label)]
    return 0.0 if is_gap(value) else log_ratio(own.count(value > 0), len(own), alpha, 2 * alpha, 2)


def by_columns(term, X, y, query, **options):
    columns = list(zip(*X, strict=True))
    return [
        log_prior(y, label) + sum(term(c, y, label, value, **options) for c, value in zip(columns, query, strict=True))
        for label in sorted(set(y))
    ]


def count_terms(rows, query, alpha):
    """Σ xⱼ log θⱼ, with θ the features' shares in these rows."""
    counts = [sum(row[at] for row in rows if not is_gap(row[at])) for at in range(len(query))]
    return sum(
        value * log_ratio(count, sum(counts), alpha, len(counts) * alpha, len(counts))
        for value, count in zip(query, counts, strict=True)
        if value > 0
    )


def multinomial(X, y, query, alpha):
    return [
        log_prior(y, label) + count_terms([row for row, own in zip(X, y, strict=True) if own == label], query, alpha)
        for label in sorted(set(y))
    ]


def complement(X, y, query, alpha):
    return [
        -count_terms([row for row, own in zip(X, y, strict=True) if own != label], query, alpha)
        for label in sorted(set(y))
    ]
