"""Which rows the search uses, and which fold each of them is in."""

import math

import numpy as np
import polars as pl

from trivium._inputs.arrays import Integers
from trivium._inputs.labels import Codes

_ROWS_A_COMBINATION = 5


def stratified_sample(codes: Codes, size: int, random: np.random.RandomState) -> Integers:
    """About `size` rows in their order, with each class at its share, and a few rows of even the rarest."""
    counts = np.bincount(codes)
    shuffled = random.permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled].astype(np.int16), kind="stable")]
    place_in_class = np.arange(len(codes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.sort(by_class[place_in_class < np.repeat(class_quotas(counts, size), counts)])


def class_quotas(counts: Integers, size: int) -> Integers:
    return np.clip(np.round(counts * (size / counts.sum())), 5, counts).astype(np.int64)


def copy_groups(features: pl.DataFrame) -> Integers:
    """A number for each row, shared by its copies, in order of first appearance."""
    _, first, inverse = np.unique(features.hash_rows().to_numpy(), return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def repeats_are_natural(features: pl.DataFrame) -> bool:
    """With so few possible rows, new ones will repeat the old too, so a fold must not hold out all of a kind."""
    return math.prod(column.n_unique() for column in features) * _ROWS_A_COMBINATION <= len(features)


def assign_folds(groups: Integers, codes: Codes, n_folds: int, random: np.random.RandomState) -> Integers:
    """Shuffled groups are dealt round like cards, class by class and the largest first."""
    sizes = np.bincount(groups)
    classes = codes[np.unique(groups, return_index=True)[1]]
    order = np.lexsort((random.permutation(len(sizes)), -sizes, classes))
    folds = np.empty(len(sizes), np.intp)
    folds[order] = np.arange(len(sizes)) % n_folds
    return folds[groups]
