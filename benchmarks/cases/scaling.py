"""How time grows with the rows and falls with the threads, and how much memory a call takes."""

import functools

import numpy as np
from scipy import sparse

import trivium
from benchmarks.harness import Case, Footprint, Race

TITLE = "Growth, threads and memory"

SCRATCH = 32e6  # what a query may take beside its output


def table(n_rows, n_columns, dtype=np.float64, seed=0):
    X = np.random.default_rng(seed).random((n_rows, n_columns), dtype)
    return X, (X[:, 0] + X[:, 1] > 1).astype(int)


FITS = {
    "KDTree, 3 columns": (3, lambda X, _: trivium.KDTree(X)),
    "scan, 32 columns": (32, lambda X, _: searched(trivium.NearestNeighbors(algorithm="brute").fit(X), X)),
    "Perceptron, 32 columns": (32, lambda X, y: trivium.Perceptron(max_iter=5, tol=None).fit(X, y)),
    "GaussianNB, 32 columns": (32, lambda X, y: trivium.GaussianNB().fit(X, y)),
}


def searched(model, X):
    """Parts of an index are built by the first large search."""
    model.kneighbors(X[:400])
    return model


def growth(name):
    n_columns, fit = FITS[name]
    X, y = table(2_000_000, n_columns)
    tenth = X[:200_000], y[:200_000]
    peers = {"10 × the time for 200k": lambda: lambda: fit(*tenth)}
    return Race(lambda: fit(X, y), peers, lambda ours, theirs: np.testing.assert_equal(type(ours), type(theirs)), 0.1)


def threads(algorithm, n_columns, n_queries):
    (X, _), (queries, _) = table(500_000, n_columns), table(n_queries, n_columns, seed=1)
    one, two = (trivium.NearestNeighbors(n_neighbors=10, algorithm=algorithm, n_jobs=n).fit(X) for n in (1, 2))
    peers = {"one thread": lambda: lambda: one.kneighbors(queries)}
    return Race(lambda: two.kneighbors(queries), peers, np.testing.assert_equal)


def index_size(name, dtype):
    n_columns, fit = FITS[name]
    X, y = table(500_000, n_columns, dtype)
    return Footprint(lambda: fit(X, y), 2.5 * X.nbytes + 16 * len(X), kept=True)


def metric_size(X, size, metric, algorithm="brute"):
    model = functools.partial(trivium.NearestNeighbors, algorithm=algorithm, metric=metric)
    return Footprint(lambda: searched(model().fit(X), X), 2.5 * size + 16 * X.shape[0], kept=True)


def haversine_size(algorithm):
    X = (table(500_000, 2, np.float32)[0] - 0.5) * np.float32([np.pi, 2 * np.pi])
    return metric_size(X, X.nbytes, "haversine", algorithm)


def sparse_size(n_rows=500_000, n_columns=2**24):
    random = np.random.default_rng(0)
    columns, starts = random.integers(n_columns, size=n_rows, dtype=np.int32), np.arange(n_rows + 1, dtype=np.int32)
    X = sparse.csr_array((random.random(n_rows, np.float32), columns, starts), (n_rows, n_columns))
    return metric_size(X, X.data.nbytes + X.indices.nbytes + X.indptr.nbytes, "cosine")


def query_peak(algorithm, n_columns):
    (X, _), (queries, _) = table(200_000, n_columns, np.float32), table(20_000, n_columns, seed=1)
    model = trivium.NearestNeighbors(n_neighbors=10, algorithm=algorithm).fit(X)
    return Footprint(lambda: model.kneighbors(queries), 16 * 10 * len(queries) + SCRATCH)


def fit_peak(name, dtype):
    """A copy of the input would be four times the limit."""
    n_columns, fit = FITS[name]
    X, y = table(500_000, n_columns, dtype)
    return Footprint(lambda: fit(X, y), X.nbytes / 4)


# Left alone, glibc lends a repeated small build the same pages, while those of a large one must be cleared each time.
FRESH = (("MALLOC_MMAP_THRESHOLD_", str(2**17)),)

INDEXES, LEARNERS = list(FITS)[:2], list(FITS)[2:]
CASES = [
    *(Case(f"Fit on 2M rows: {name}", functools.partial(growth, name), 10 / 13) for name in FITS),
    Case(
        "Fit on 2M rows: KDTree, both sizes in fresh memory", functools.partial(growth, INDEXES[0]), 10 / 13, 2, FRESH
    ),
    Case("Query on two threads: tree, 500k × 3", functools.partial(threads, "kd_tree", 3, 500_000), 1.7),
    Case("Query on two threads: scan, 500k × 32", functools.partial(threads, "brute", 32, 2000), 1.7),
    *(
        Case(f"{what}, {dtype.__name__}: {name}", functools.partial(weigh, name, dtype))
        for what, weigh, names in [("Index of 500k rows", index_size, INDEXES), ("Peak of a fit", fit_peak, LEARNERS)]
        for name in names
        for dtype in (np.float32, np.float64)
    ),
    Case("Index of 500k rows, float32: tree, haversine", functools.partial(haversine_size, "kd_tree")),
    Case("Index of 500k rows, float32: scan, haversine", functools.partial(haversine_size, "brute")),
    Case("Index of 500k rows, float32: sparse, cosine, one value in each row", sparse_size),
    Case("Peak of 20k float64 queries: tree, 200k × 3 float32", functools.partial(query_peak, "kd_tree", 3)),
    Case("Peak of 20k float64 queries: scan, 200k × 64 float32", functools.partial(query_peak, "brute", 64)),
]
