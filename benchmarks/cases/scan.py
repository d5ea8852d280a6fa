"""Brute-force search through `NearestNeighbors`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

import trivium
from benchmarks.harness import Call, Case, Race, public_data

TITLE = "Scan"

Data = Callable[[], tuple[Any, Any]]


def normal(rows: int, columns: int, queries: int = 2000, dtype: Any = np.float32) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    return random.standard_normal((rows, columns), dtype), random.standard_normal((queries, columns), dtype)


def unequal_scales() -> tuple[Any, Any]:
    points, queries = normal(100_000, 64, 1000)
    scales = np.geomspace(1, 1e4, 64, dtype=np.float32)
    return points * scales, queries * scales


def outliers() -> tuple[Any, Any]:
    points, queries = normal(100_000, 64, 1000)
    points[::100] *= 1e4
    return points, queries


def clusters() -> tuple[Any, Any]:
    points, queries = normal(100_000, 64, 1000)
    random = np.random.default_rng(1)
    centres = random.uniform(-10, 10, (20, 64)).astype(np.float32)
    return points + random.choice(centres, len(points)), queries + random.choice(centres, len(queries))


def duplicates() -> tuple[Any, Any]:
    points, queries = normal(50_000, 64, 1000)
    points[5000:] = 0
    return points, queries


def codes() -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    return random.integers(4, size=(20_000, 64)).astype(float), random.integers(4, size=(200, 64)).astype(float)


def documents() -> tuple[Any, Any]:
    """Forty words each, drawn by Zipf's law and weighted by rarity."""
    random, rows, words = np.random.default_rng(0), 50_500, 50_000
    columns = (words ** random.random(40 * rows)).astype(np.int32) - 1
    matrix = sparse.csr_array((np.log(columns + 2.0), columns, np.arange(0, 40 * rows + 1, 40, np.int32)))
    matrix.sum_duplicates()
    return matrix[500:], matrix[:500]


def long_documents() -> tuple[Any, Any]:
    """Three hundred fractions each, in columns that they seldom share."""
    matrix = sparse.random_array((2100, 100_000), density=0.003, format="csr", rng=0)
    return matrix[100:], matrix[:100]


def letter() -> tuple[Any, Any]:
    table = np.loadtxt(public_data("letter-recognition.data"), np.float32, delimiter=",", usecols=range(1, 17))
    return table[:16_000], table[16_000:]


def mnist() -> tuple[Any, Any]:
    pixels = np.loadtxt(public_data("mnist_5k.csv.gz"), np.float32, delimiter=",", usecols=range(784))
    pixels = np.random.default_rng(0).permutation(pixels)
    return pixels[:4000], pixels[4000:]


def faiss_index(points: Any, metric: str) -> Callable[[Any, int], Any]:
    import faiss

    kinds = {"euclidean": faiss.METRIC_L2, "manhattan": faiss.METRIC_L1, "chebyshev": faiss.METRIC_Linf}
    index = faiss.IndexFlat(points.shape[1], kinds.get(metric, faiss.METRIC_INNER_PRODUCT))

    def prepared(vectors: Any) -> Any:
        if metric == "cosine":
            vectors = vectors.copy()
            faiss.normalize_L2(vectors)
        return vectors

    def search(queries: Any, k: int) -> Any:
        values, rows = index.search(prepared(queries), k)
        return np.sqrt(values) if metric == "euclidean" else 1 - values if metric == "cosine" else values, rows

    index.add(prepared(points))
    return search


def estimator(library: str, **options: Any) -> Any:
    if library == "scikit-learn-intelex":
        from sklearnex.neighbors import NearestNeighbors
    elif library == "scikit-learn":
        from sklearn.neighbors import NearestNeighbors
    else:
        NearestNeighbors = trivium.NearestNeighbors
    return NearestNeighbors(algorithm="brute", **options)


def same_distances(ours: Any, theirs: Any) -> None:
    """The peers round more than we do, so near ties may swap rows."""
    np.testing.assert_allclose(ours[0], theirs[0], rtol=1e-3, atol=1e-2 * ours[0].mean())


def nearest(data: Data, *, metric: str = "euclidean", p: float = 2, k: int = 10, with_fit: bool = False) -> Race:
    points, queries = data()
    dense = isinstance(points, np.ndarray)
    # scikit-learn has threads of its own for most dense metrics, and needs n_jobs for the rest.
    jobs = {} if dense and metric != "cosine" else {"n_jobs": 2}

    def contender(library: str) -> Call:
        def fit() -> Any:
            if library == "faiss":
                return faiss_index(points, metric)
            return estimator(library, metric=metric, p=p, **jobs).fit(points).kneighbors

        search = fit()
        return (lambda: fit()(queries, k)) if with_fit else lambda: search(queries, k)

    peers = ["scikit-learn"]
    if dense and metric != "hamming":
        peers.append("scikit-learn-intelex")
    if dense and points.dtype == np.float32 and metric != "minkowski":
        peers.append("faiss")
    return Race(contender("trivium"), {name: partial(contender, name) for name in peers}, same_distances)


def within() -> Race:
    points, queries = normal(100_000, 32, 1000, np.float64)

    def contender(library: str) -> Call:
        return partial(estimator(library, radius=4.8).fit(points).radius_neighbors, queries)

    def check(ours: Any, theirs: Any) -> None:
        assert [sorted(rows) for rows in ours[1]] == [sorted(rows) for rows in theirs[1]]

    return Race(contender("trivium"), {"scikit-learn": partial(contender, "scikit-learn")}, check)


def case(name: str, data: Data, target: float = 1, environment: Any = (), **options: Any) -> Case:
    return Case(name, partial(nearest, data, **options), target, environment=environment)


MEDIUM = partial(normal, 100_000, 128)

HELD_TO_AVX2 = (
    ("NUMBA_CPU_NAME", "haswell"),
    ("NUMBA_CPU_FEATURES", "+avx,+avx2,+fma,+bmi,+bmi2,+lzcnt,+popcnt"),
    ("OPENBLAS_CORETYPE", "Haswell"),
    ("MKL_ENABLE_INSTRUCTIONS", "AVX2"),
    ("FAISS_OPT_LEVEL", "avx2"),
)

CASES = [
    case("float32, 100k × 16, 2,000 queries", partial(normal, 100_000, 16), 3),
    case("float32, 100k × 128, 2,000 queries", MEDIUM, 3),
    case("float32, 100k × 384, 2,000 queries", partial(normal, 100_000, 384), 3),
    case("float32, 60k × 784, 2,000 queries", partial(normal, 60_000, 784), 3),
    case("fit and query, 100k × 128, 2,000 queries", MEDIUM, 2, with_fit=True),
    case("float64, 100k × 128, 1,000 queries", partial(MEDIUM, 1000, np.float64), 2),
    case("cosine, 100k × 128, 500 queries", partial(MEDIUM, 500), 2, metric="cosine"),
    case("p = 1, 100k × 128, 100 queries", partial(MEDIUM, 100), 2, metric="manhattan"),
    case("columns on scales from 1 to 10,000, 100k × 64", unequal_scales, 2),
    case("sparse, 50k × 50k, 500 queries", documents, 2),
    case("sparse, cosine", documents, 2, metric="cosine"),
    case("other size: sparse, k = 1,000", documents, k=1000),
    case("other size: sparse, 2k long rows, k = 10", long_documents),
    case("other size: sparse, 2k long rows, k = 1,000", long_documents, k=1000),
    case("other data: 1% outliers, 100k × 64", outliers),
    case("other data: 20 clusters, 100k × 64", clusters),
    case("other data: 90% duplicates, 50k × 64", duplicates),
    case("other data: letter, 16k × 16", letter),
    case("other data: MNIST, 4k × 784", mnist),
    case("other metric: p = ∞, 20k × 64", partial(normal, 20_000, 64, 100), metric="chebyshev"),
    case("other metric: p = 3, 10k × 32", partial(normal, 10_000, 32, 40), metric="minkowski", p=3),
    case("other metric: Hamming, 20k × 64", codes, metric="hamming"),
    case("other size: k = 100, 100k × 128", partial(MEDIUM, 500), k=100),
    case("other size: one query, 100k × 128", partial(MEDIUM, 1)),
    case("other size: one query, 1k × 32", partial(normal, 1000, 32, 1)),
    case("other size: one cosine query, 1k × 300", partial(normal, 1000, 300, 1), metric="cosine"),
    case("other size: fit and query, 2k × 32, 500 queries", partial(normal, 2000, 32, 500), with_fit=True),
    case("other size: k = 1,000, 20k × 32", partial(normal, 20_000, 32, 200), k=1000),
    case(
        "other size: k = 1,000, cosine, 7k × 260", partial(normal, 7000, 260, 300, np.float64), k=1000, metric="cosine"
    ),
    case("other size: 1k × 5,000, 100 queries", partial(normal, 1000, 5000, 100, np.float64)),
    case("other size: 16 × 128, 20,000 queries", partial(normal, 16, 128, 20_000)),
    case("other size: 100 × 64, 20,000 queries", partial(normal, 100, 64, 20_000)),
    case("other size: 100 × 64, k = 100", partial(normal, 100, 64, 2000), k=100),
    case("other size: fit and query, 100 × 5,000, 50 queries", partial(normal, 100, 5000, 50), with_fit=True),
    Case("radius, 100k × 32, 1,000 queries", within),
    case("held to AVX2: 100k × 16", partial(normal, 100_000, 16), environment=HELD_TO_AVX2),
    case("held to AVX2: 100k × 128", MEDIUM, environment=HELD_TO_AVX2),
    case("held to AVX2: 100k × 384", partial(normal, 100_000, 384), environment=HELD_TO_AVX2),
    case("held to AVX2: 60k × 784", partial(normal, 60_000, 784), environment=HELD_TO_AVX2),
]
