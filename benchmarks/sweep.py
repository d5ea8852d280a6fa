"""Time calls on shapes and forms drawn at random, and list them worst first: `python -m benchmarks.sweep SEED`.

The cases in `cases/` were used in tuning. A new seed gives inputs that were not.
"""

import argparse
import importlib
import math
import statistics
import sys
import warnings
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse, spatial

import trivium
from benchmarks import report
from benchmarks.cases import scan, tree
from benchmarks.cases.tables import mostly_equal
from benchmarks.harness import Call, Case, Race, measure
from trivium._runtime.threads import thread_count

#: These keep a peer's call to a few seconds: values in an array, and products of rows, columns and queries or classes.
_MOST_VALUES, _MOST_PRODUCTS = 5e7, 1e10
_FORMS = ["float64", "float32", "integers", "Fortran", "slice", "pandas", "Polars", "sparse"]
_LEARNERS = {
    "Perceptron": "linear_model",
    **dict.fromkeys(["GaussianNB", "MultinomialNB", "BernoulliNB", "ComplementNB", "CategoricalNB"], "naive_bayes"),
}


@dataclass
class Draw:
    """The random choices of one case."""

    seed: tuple[int, int]

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def size(self, least: float, most: float) -> int:
        """Even on a logarithmic scale, with each end drawn one time in ten."""
        share = np.clip(self.random.uniform(-0.125, 1.125), 0, 1)
        return round(least * (max(most, least) / least) ** share)

    def one_of(self, *choices: Any) -> Any:
        return choices[self.random.integers(len(choices))]

    def shape(self, most_columns: int = 5000) -> tuple[int, int]:
        if self.one_of(True, False):
            return (rows := self.size(100, 1e7)), self.size(1, min(most_columns, _MOST_VALUES / rows))
        columns = self.size(1, most_columns)
        return self.size(100, min(1e7, _MOST_VALUES / columns)), columns

    def table(self, rows: int, columns: int, form: str, *, counts: bool = False) -> Any:
        if form == "sparse":
            matrix = sparse.random_array((rows, columns), density=min(0.5, columns**-0.6), rng=self.random).tocsr()
            return (matrix * 4).ceil() if counts else matrix
        values = self.random.random((rows, columns * (1 + (form == "slice"))))
        values = np.floor(values * (4 if counts else 1000)) if counts or form == "integers" else values
        return {
            "float32": lambda: values.astype(np.float32),
            "integers": lambda: values.astype(np.int64),
            "Fortran": lambda: np.asfortranarray(values),
            "slice": lambda: values[:, ::2],
            "pandas": lambda: importlib.import_module("pandas").DataFrame(values),
            "Polars": lambda: importlib.import_module("polars").DataFrame(values, orient="row"),
        }.get(form, lambda: values)()

    def labels(self, rows: int, classes: int, as_text: bool) -> np.ndarray:
        numbers = self.random.permutation(rows) % classes
        return np.array([f"class {each}" for each in range(classes)])[numbers] if as_text else numbers


def learner(draw: Draw) -> tuple[str, Race]:
    name, (rows, columns) = draw.one_of(*_LEARNERS), draw.shape()
    form = draw.one_of(*_FORMS[: -1 if name in ("GaussianNB", "CategoricalNB") else None])
    most_classes = min(1000, rows / 4, _MOST_PRODUCTS / 20 / (rows * (columns + 10)))
    classes, as_text, call = draw.size(2, most_classes), draw.one_of(True, False), draw.one_of("fit", "predict")
    X = draw.table(rows, columns, form, counts=name not in ("Perceptron", "GaussianNB"))
    y, options = draw.labels(rows, classes, as_text), {"max_iter": 3, "tol": None} if name == "Perceptron" else {}
    queries = X[: draw.size(1, min(rows, 1e6))]

    ours = getattr(trivium, name)(**options).fit(X, y)

    def peer() -> Call:
        model = getattr(importlib.import_module(f"sklearn.{_LEARNERS[name]}"), name)(**options)
        if call == "fit":
            return partial(model.fit, X, y)
        model.fit(X, y)
        if name == "Perceptron":  # each shuffles in its own way
            model.coef_, model.intercept_ = ours.coef_, ours.intercept_
        return partial(model.predict, queries)

    def same_model(one: Any, other: Any) -> None:
        np.testing.assert_array_equal(one.classes_, other.classes_)
        if name == "Perceptron":  # the timed fits shuffle differently, so two that can agree are compared
            alike = options | {"shuffle": False, "fit_intercept": False}
            one, other = (
                type(one)(keep="last", **alike).fit(X[:500], y[:500]),
                type(other)(**alike).fit(X[:500], y[:500]),
            )
        mostly_equal(one.predict(X[:500]), other.predict(X[:500]))

    asked = f" of {queries.shape[0]:,}" if call == "predict" else ""
    title = f"{name} {call}{asked}, {rows:,} × {columns:,} {form}, {classes} classes{' as text' * as_text}"
    if call == "fit":
        return title, Race(partial(ours.fit, X, y), {"scikit-learn": peer}, same_model)
    return title, Race(partial(ours.predict, queries), {"scikit-learn": peer}, mostly_equal)


def neighbors(draw: Draw) -> tuple[str, Race]:
    (rows, columns), form = draw.shape(), draw.one_of(*_FORMS)
    metric = draw.one_of("euclidean", "euclidean", "manhattan", "cosine" if columns > 2 else "euclidean")
    call, k = draw.one_of("kneighbors", "fit + kneighbors", "radius_neighbors"), draw.size(1, min(1000, rows))
    has_tree = columns <= 6 and metric != "cosine" and form != "sparse"
    per_query = 300 * k * 1.6**columns if has_tree else rows * (columns + 100) * (1 if metric == "euclidean" else 10)
    n_queries = draw.size(1, min(1e6, _MOST_PRODUCTS / per_query, 4e6 / k, _MOST_VALUES / columns))
    X, queries = draw.table(rows, columns, form), draw.table(n_queries, columns, form)
    options = {"n_neighbors": k, "metric": metric, "n_jobs": thread_count(None)}
    if call == "radius_neighbors":
        kth = trivium.NearestNeighbors(**options).fit(X).kneighbors(queries[:20])[0][:, -1]
        options["radius"] = float(np.median(kth)) * 0.9999 or 1e-9  # short of a tie, and so of many results
        if form == "sparse" and rows * n_queries > 3e7:  # an empty row finds every other
            queries = queries[: (n_queries := math.ceil(3e7 / rows))]

    def contender(module: str) -> Call:
        if module == "faiss":
            fit = partial(scan.faiss_index, X, metric)
            return (lambda: fit()(queries, k)) if call.startswith("fit") else partial(fit(), queries, k)
        model = importlib.import_module(module).NearestNeighbors(**options).fit(X)
        return (
            (lambda: model.fit(X).kneighbors(queries))
            if call.startswith("fit")
            else partial(getattr(model, call), queries)
        )

    def same_counts(ours: Any, theirs: Any) -> None:
        np.testing.assert_allclose(*(sum(map(len, found[1])) for found in (ours, theirs)), rtol=0.05, atol=3)

    modules = {"scikit-learn": "sklearn.neighbors"}
    if call != "radius_neighbors" and form != "sparse":
        modules["scikit-learn-intelex"] = "sklearnex.neighbors"
        modules |= {"faiss": "faiss"} if form == "float32" and not has_tree else {}
    peers = {name: partial(contender, module) for name, module in modules.items()}
    check = same_counts if call == "radius_neighbors" else scan.same_distances
    title = f"{call} of {n_queries:,}, {rows:,} × {columns:,} {form}, {metric}, k = {k}"
    return title, Race(contender("trivium"), peers, check)


def kd_tree(draw: Draw) -> tuple[str, Race]:
    (rows, columns), form = draw.shape(24), draw.one_of("float64", "float32")
    call, k = draw.one_of("build", "query", "query", "query_ball_point"), draw.size(1, min(1000, rows))
    per_query = 100 * min(rows, 20 * math.sqrt(k) * 1.7**columns + 10 * k)
    n_queries, threads = draw.size(1, min(1e6, _MOST_PRODUCTS / per_query)), thread_count(None)
    X, queries = draw.table(rows, columns, form), draw.table(n_queries, columns, form)
    if call == "build":
        return f"KDTree, {rows:,} × {columns} {form}", tree.build_race(X, threads)
    ours, title = trivium.KDTree(X), f"KDTree.{call} of {n_queries:,}, {rows:,} × {columns} {form}, k = {k}"
    if call == "query":
        peers = tree.query_peers(X, queries, k, threads)
        return title, Race(lambda: ours.query(queries, k, workers=threads)[0], peers, tree.same_distances)
    options = {"x": queries, "r": np.median(ours.query(queries[:20], [k])[0]) * 1.0001, "workers": threads}
    peers = {"SciPy": lambda: partial(spatial.KDTree(X, balanced_tree=False).query_ball_point, **options)}
    return title, Race(partial(ours.query_ball_point, **options), peers, tree.same_lists)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("--cases", type=int, default=120, help="how many to draw (default: 120)")
    parser.add_argument("--only", type=int, nargs="+", help="run only the cases of these numbers")
    options, results, disputes = parser.parse_args(), [], []
    warnings.simplefilter("ignore")  # of fits that do not converge, on noise
    for number in options.only or range(options.cases):
        title, race = (neighbors, learner, neighbors, kd_tree)[number % 4](Draw((options.seed, number)))
        case = Case(f"{number}: {title}", lambda race=race: race, threads=thread_count(None))
        try:
            result = measure(case, seconds=0.2)
        except AssertionError as error:  # the peers are wrong on some draws, so this needs a reader
            disputes.append(str(error))
            continue
        results.append((min(result["peers"].values()) / result["ours"], report.table_row(case, result)))
        print(results[-1][1], flush=True)
    ratios = [ratio for ratio, _ in results]
    median, n_slower = statistics.median(ratios or [math.nan]), sum(ratio < 1 for ratio in ratios)
    print(f"\nMedian {median:.2f}×; {n_slower} of {len(ratios)} below 1×")
    print(report.HEADER, *(row for _, row in sorted(results)[:15]), sep="\n")
    sys.exit("\n".join(disputes) or None)


if __name__ == "__main__":
    main()
