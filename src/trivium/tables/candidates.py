"""The three models: the settings worth trying, their predictions on a fold, and the model that a setting makes."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from trivium._inputs.arrays import Integers
from trivium._inputs.labels import Codes
from trivium.bayes.mixed import MixedNB
from trivium.neighbors.classifiers import KNeighborsClassifier
from trivium.neighbors.vote import winners_by_k
from trivium.perceptron.primal import Perceptron
from trivium.tables.coding import Coded, Coding
from trivium.tables.columns import Column
from trivium.tables.scaling import SCALES, Scale, Scaling, Spread

#: Among equally accurate models the first wins: the smaller, and the one that does not contain the training rows.
MODELS = ("bayes", "perceptron", "knn")
MOST_NEIGHBORS = 50
ALPHAS = (1.0, 0.3, 0.1, 0.01)
WEIGHTS = ("uniform", "distance")

_SCANNED_ROWS = 5000  # with fewer, the whole search takes less time than compiling a tree

type Setting = dict[str, Any]
#: A setting, and what it predicts for the test rows of a fold.
type Tried = tuple[Setting, np.ndarray]
type Task = Callable[[], list[Tried]]


@dataclass(frozen=True)
class Rows:
    """Labelled rows, in the forms that the models take."""

    features: pl.DataFrame
    codes: Codes
    columns: Sequence[Column]
    coding: Coding

    @cached_property
    def coded(self) -> Coded:
        return self.coding.apply(self.features)


def is_sparse(model: str, coding: Coding, n_rows: int) -> bool:
    """Dense rows are faster until most of a wide matrix would be zeros. The answers are the same."""
    filled = len(coding.numbers) + len(coding.categories)
    width = len(coding.numbers) + coding.n_flags
    if model == "knn":
        return bool(coding.words) or width > max(256, 16 * filled)
    return bool(coding.words) or (width > 3 * filled and n_rows * width > 2e6)


def make_estimator(model: str, setting: Setting, columns: Sequence[Column], seed: int) -> Any:
    parameters = {name: value for name, value in setting.items() if name != "scale"}
    if model == "bayes":
        names = {"category": "categorical", "text": "text"}
        kinds = {name: names[kind] for each in columns for name, kind in each.features().items() if kind in names}
        return MixedNB(kinds=kinds, random_state=seed, **parameters)
    if model == "perceptron":
        return Perceptron(random_state=seed, **parameters)
    return KNeighborsClassifier(**parameters)


@contextmanager
def inseparable_allowed() -> Iterator[None]:
    """Real tables are seldom separable, and the averaged perceptron is the answer to that."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


def fold_tasks(
    model: str, rows: Rows, train: Integers, test: Integers, most_neighbors: int, seed: int
) -> Iterator[Task]:
    """Between them they try each setting, the preferred first, learning from the training rows alone."""
    if model == "bayes":
        yield partial(_try_bayes, rows, train, test, seed)
        return
    codes, learning, asked = rows.codes[train], rows.coded[train], rows.coded[test]
    spread, as_sparse = Spread.of(learning), is_sparse(model, rows.coding, len(train))

    def try_scale(scale: Scale) -> list[Tried]:
        scaling = Scaling.of(spread, scale)
        X, queries = scaling.matrix(learning, as_sparse=as_sparse), scaling.matrix(asked, as_sparse=as_sparse)
        if model == "knn":
            return [
                ({"scale": scale, **setting}, predicted)
                for metric in _metrics(rows.coding)
                for setting, predicted in _try_neighbors(X, codes, queries, metric, most_neighbors)
            ]
        if np.ptp(codes) == 0:  # the other class has all of its rows in this fold
            return [({"scale": scale}, np.full(len(test), codes[0]))]
        return [({"scale": scale}, make_estimator(model, {}, (), seed).fit(X, codes).predict(queries))]

    for scale in SCALES if rows.coding.numbers else SCALES[-1:]:
        yield partial(try_scale, scale)


def _metrics(coding: Coding) -> list[Setting]:
    """Without numbers, p changes no neighbour: each one-hot column differs by 0 or 1."""
    if coding.words:
        return [{"metric": "cosine"}, *([{"p": 2}] if coding.numbers else [])]
    return [{"p": 2}, *([{"p": 1}] if coding.numbers else [])]


def _try_neighbors(X: Any, codes: Codes, queries: Any, metric: Setting, most: int) -> Iterator[Tried]:
    """One search serves every k and both weightings."""
    algorithm = "brute" if len(codes) < _SCANNED_ROWS else "auto"
    distances, found = KNeighborsClassifier(most, algorithm=algorithm, **metric).fit(X, codes).kneighbors(queries)
    for weights in WEIGHTS:
        winners = winners_by_k(distances, codes[found], int(codes.max()) + 1, weights)
        for k, predicted in enumerate(winners.T, 1):
            yield {**metric, "weights": weights, "n_neighbors": k}, predicted


def _try_bayes(rows: Rows, train: Integers, test: Integers, seed: int) -> list[Tried]:
    """The rows are counted and read once, for every smoothing."""
    counted = make_estimator("bayes", {}, rows.columns, seed).fit(rows.features[train], rows.codes[train])
    inputs = counted._read(rows.features[test])
    smoothed = (clone(counted).set_params(alpha=alpha)._derive(counted._counts) for alpha in ALPHAS)
    return [({"alpha": each.alpha}, each._posterior.labels(inputs)) for each in smoothed]
