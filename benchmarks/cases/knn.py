"""The neighbour estimators: choosing k, whole jobs, single rows, and `algorithm="auto"`."""

import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.cluster import DBSCAN
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier

import trivium
from benchmarks.harness import Call, Case, Race, public_data

TITLE = "Neighbour estimators"

Data = Callable[[], tuple[Any, Any]]


def letter() -> tuple[Any, Any]:
    table = np.loadtxt(public_data("letter-recognition.data"), str, delimiter=",")
    return table[:, 1:].astype(float), np.unique(table[:, 0], return_inverse=True)[1]


def mnist() -> tuple[Any, Any]:
    table = np.loadtxt(public_data("mnist_5k.csv.gz"), np.float32, delimiter=",")
    return table[:, :784], table[:, 784].astype(int)


def synthetic(rows: int, columns: int, dimensions: int | None = None, clusters: int = 0) -> tuple[Any, Any]:
    """Normal in so many dimensions, then turned into so many columns with a little noise."""
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, dimensions or columns))
    y = (X[:, 0] > 0) + 2 * (X[:, 1] > 0)
    if dimensions:
        X = X @ random.standard_normal((dimensions, columns)) + random.normal(0, 0.01, (rows, columns))
    if clusters:
        X += random.choice(random.normal(0, 4, (clusters, columns)), rows)
    return X, y


iris, cancer, digits = (
    partial(load, return_X_y=True) for load in (datasets.load_iris, datasets.load_breast_cancer, datasets.load_digits)
)


def split(data: Data, most_queries: int = 20_000) -> tuple[Any, Any, Any]:
    """Training rows, their labels, and a fifth of the rows as queries."""
    X, y = data()
    test, train = np.split(np.random.default_rng(0).permutation(len(X)), [min(len(X) // 5, most_queries)])
    return X[train], y[train], X[test]


def against_libraries(
    name: str, job: Callable[[Any], Call], check: Callable[[Any, Any], Any], with_intel: bool = True
) -> Race:
    """`job` takes the class of this name from each library. Intel's has no radius estimators or transformer."""

    def peer(package: str, **options: Any) -> Call:
        return job(partial(getattr(import_module(f"{package}.neighbors"), name), **options))

    peers = {"scikit-learn": partial(peer, "sklearn"), "scikit-learn, n_jobs=-1": partial(peer, "sklearn", n_jobs=-1)}
    if with_intel and name in ("KNeighborsClassifier", "KNeighborsRegressor"):
        peers["scikit-learn-intelex"] = partial(peer, "sklearnex")
    return Race(job(getattr(trivium, name)), peers, check)


def mostly_agree(ours: Any, theirs: Any) -> None:
    """The peers break ties between equally distant rows in their own ways."""
    assert np.isclose(ours, theirs).mean() > 0.97


def choose_k() -> Race:
    X, y = letter()
    ks = np.array([13, 38])  # the middles of the two halves; all fifty would take minutes

    def grid_search(n_jobs: int | None) -> Call:
        search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": ks}, cv=5, refit=False, n_jobs=n_jobs)
        return lambda: search.fit(X, y).cv_results_["mean_test_score"]

    return Race(
        lambda: trivium.KNeighborsClassifierCV(50, cv=5).fit(X, y).cv_results_["mean_test_score"],
        {"scikit-learn": partial(grid_search, None), "scikit-learn, n_jobs=-1": partial(grid_search, -1)},
        lambda ours, theirs: assert_allclose(ours[ks - 1], theirs, atol=0.003),
        peers_share=len(ks) / 50,
    )


def fit_and_predict(data: Data, name: str = "KNeighborsClassifier", **options: Any) -> Race:
    X, y, queries = split(data)
    y = y.astype(float) if "Regressor" in name else y

    def job(kind: Any) -> Any:
        with warnings.catch_warnings():
            # scikit-learn's Mahalanobis tree takes roots of negative numbers when it runs on threads.
            warnings.filterwarnings("ignore", "invalid value encountered in sqrt", module="sklearn")
            return kind(**options).fit(X, y).predict(queries)

    race = against_libraries(name, lambda kind: partial(job, kind), mostly_agree)
    if options.get("metric") == "mahalanobis":  # a third voice, since that tree's answers can then be wrong
        brute = partial(getattr(import_module("sklearn.neighbors"), name), algorithm="brute")
        race.peers["scikit-learn, brute"] = lambda: partial(job, brute)
    return race


def one_row(data: Data, name: str = "KNeighborsClassifier", **options: Any) -> Race:
    X, y, queries = split(data)
    y = y.astype(float) if "Regressor" in name else y
    return against_libraries(
        name, lambda kind: partial(kind(**options).fit(X, y).predict, queries[:1]), assert_allclose, with_intel=False
    )


def graph() -> Race:
    X, _ = synthetic(50_000, 3)
    return against_libraries(
        "KNeighborsTransformer",
        lambda kind: lambda: kind(n_neighbors=10).fit_transform(X),
        lambda ours, theirs: assert_allclose(ours.data, theirs.data),
    )


def dbscan() -> Race:
    X, _ = synthetic(10_000, 10, 5)

    def through_the_graph() -> Any:
        found = (
            trivium.NearestNeighbors(radius=1.5).fit(X).radius_neighbors_graph(X, mode="distance", sort_results=True)
        )
        return DBSCAN(1.5, metric="precomputed").fit_predict(found)

    peers = {f"DBSCAN, n_jobs={n}": partial(partial, DBSCAN(1.5, n_jobs=n).fit_predict, X) for n in (None, -1)}
    return Race(through_the_graph, peers, assert_array_equal)


def auto(data: Data, k: int, p: float = 2) -> Race:
    X, _, queries = split(data, 5000)

    def job(algorithm: str) -> Call:
        return lambda: trivium.NearestNeighbors(n_neighbors=k, p=p, algorithm=algorithm).fit(X).kneighbors(queries)

    return Race(
        job("auto"), {f"trivium, {name}": partial(job, name) for name in ("kd_tree", "brute")}, assert_array_equal
    )


AUTO_GRID: list[tuple[str, Data, int, float]] = [
    ("iris", iris, 5, 2),
    ("breast cancer", cancer, 5, 2),
    ("breast cancer", cancer, 5, 3),
    ("normal 500 × 4", partial(synthetic, 500, 4), 5, 3),
    ("digits", digits, 5, 2),
    ("digits", digits, 5, 1.5),
    ("letter", letter, 1, 2),
    ("letter", letter, 50, 2),
    ("letter", letter, 10, 1),
    ("letter", letter, 10, np.inf),
    ("normal 100k × 6", partial(synthetic, 100_000, 6), 10, 2),
    ("normal 100k × 8", partial(synthetic, 100_000, 8), 10, 2),
    ("normal 100k × 10", partial(synthetic, 100_000, 10), 1, 2),
    ("normal 5k × 16", partial(synthetic, 5000, 16), 10, 2),
    ("normal 7k × 48", partial(synthetic, 7000, 48), 200, 2),
    ("20k × 32 in 3 dimensions", partial(synthetic, 20_000, 32, 3), 10, 2),
    ("50k × 128 in 2 dimensions", partial(synthetic, 50_000, 128, 2), 5, 2),
    ("30k × 64 in 7 dimensions", partial(synthetic, 30_000, 64, 7), 10, 2),
    ("50k × 16 in 100 clusters", partial(synthetic, 50_000, 16, clusters=100), 10, 2),
]
SPACE = partial(synthetic, 100_000, 3)

CASES = [
    Case("choose k from 1 to 50 by 5 folds, letter (the peer's time is 25 × that of 2 ks)", choose_k, 30),
    Case("fit + predict, iris", partial(fit_and_predict, iris)),
    Case("fit + predict, breast cancer", partial(fit_and_predict, cancer)),
    Case("fit + predict, digits", partial(fit_and_predict, digits)),
    Case("fit + predict, letter", partial(fit_and_predict, letter)),
    Case("fit + predict, MNIST 5k", partial(fit_and_predict, mnist)),
    Case("fit + predict, 100k × 3", partial(fit_and_predict, SPACE)),
    Case(
        "fit + predict, 100k × 3, regressor", partial(fit_and_predict, SPACE, "KNeighborsRegressor", weights="distance")
    ),
    Case(
        "fit + predict, 100k × 3, radius classifier",
        partial(fit_and_predict, SPACE, "RadiusNeighborsClassifier", radius=0.1, outlier_label=0),
    ),
    Case("fit + predict, digits, Canberra distance", partial(fit_and_predict, digits, metric="canberra")),
    Case("fit + predict, letter, squared Euclidean distance", partial(fit_and_predict, letter, metric="sqeuclidean")),
    Case(
        "fit + predict, 20k × 3, Mahalanobis distance",
        partial(
            fit_and_predict, partial(synthetic, 20_000, 3), metric="mahalanobis", metric_params={"VI": 1 + np.eye(3)}
        ),
    ),
    Case("graph of 10 neighbours, 50k × 3", graph),
    Case("DBSCAN through our graph, 10k × 10", dbscan),
    Case("one row, iris", partial(one_row, iris), 5),
    Case("one row, digits", partial(one_row, digits), 5),
    Case("one row, letter", partial(one_row, letter), 5),
    Case("one row, MNIST 5k", partial(one_row, mnist), 5),
    Case("one row, iris, regressor", partial(one_row, iris, "KNeighborsRegressor"), 5),
    Case("one row, iris, radius classifier", partial(one_row, iris, "RadiusNeighborsClassifier"), 5),
    Case("one row, iris, radius regressor", partial(one_row, iris, "RadiusNeighborsRegressor"), 5),
    *(
        Case(f"auto against the better choice: {name}, k = {k}, p = {p:g}", partial(auto, data, k, p), 0.5)
        for name, data, k, p in AUTO_GRID
    ),
]
