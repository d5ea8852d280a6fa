"""KDTree beside the other kd-trees."""

import functools
import importlib

import numpy as np
from scipy import spatial

from benchmarks.harness import Case, Race, public_data
from trivium import KDTree

TITLE = "kd-tree"


@functools.cache
def uniform(n, columns, seed=0):
    return np.random.default_rng(seed).random((n, columns))


def clustered(n, seed=0):
    rng = np.random.default_rng(seed)
    which = rng.integers(0, 200, n)
    return uniform(200, 3)[which] + rng.normal(size=(n, 3)) * (0.03 * uniform(200, 1, 7) ** 3)[which]


def skewed(n, seed=0):
    return np.random.default_rng(seed).lognormal(0, 2, (n, 3))


def gridded(n, seed=0):
    return np.floor(uniform(n, 3, seed) * 50)


def mostly_zeros():
    return np.eye(12_000, 120)


def bunny():
    return np.loadtxt(public_data("bunny_xyz.csv"), delimiter=",", skiprows=1)


def cities():
    path = public_data("cities15000.csv")
    return np.loadtxt(path, delimiter=",", quotechar='"', skiprows=1, usecols=(2, 3), encoding="utf-8")


def around_bunny():
    return uniform(20_000, 3) * 0.2 - 0.1


def over_globe():
    return (uniform(50_000, 2) - 0.5) * [180, 360]


def pykdtree(points):
    return importlib.import_module("pykdtree.kdtree").KDTree(points)


def napf(points, **options):
    return importlib.import_module("napf").KDT(points, **options)


def query_peers(points, queries, k, threads):
    """Each call returns distances; napf's are squared."""

    def fitted(module, kind, **options):
        model = getattr(importlib.import_module(module), kind)(n_neighbors=k, **options)
        model.fit(points)
        return model

    def call(method, **options):
        return lambda: method(queries, k, **options)[0]

    return {
        "pykdtree": lambda: call(pykdtree(points).query),
        "flannrust": lambda: call(importlib.import_module("flannrust").KDTree(points).query, workers=threads),
        "napf": lambda: call(napf(points).knn_search, nthread=threads),
        "pynanoflann": lambda: call(fitted("pynanoflann", "KDTree").kneighbors, n_jobs=threads),
        "SciPy": lambda: call(spatial.KDTree(points, balanced_tree=False).query, workers=threads),
        "scikit-learn-intelex": lambda: call(
            fitted("sklearnex.neighbors", "NearestNeighbors", algorithm="kd_tree", n_jobs=threads).kneighbors
        ),
    }


def same_distances(ours, theirs):
    ours, theirs = np.ravel(ours), np.ravel(theirs)
    assert any(np.allclose(ours**power, theirs, rtol=1e-5, atol=1e-12) for power in (1, 2))


def query(name, points, queries, k, target, threads=1):
    def prepare():
        x, q = points(), queries()
        tree = KDTree(x)
        return Race(lambda: tree.query(q, k, workers=threads)[0], query_peers(x, q, k, threads), same_distances)

    return Case(f"Query, {name}, k = {k}", prepare, target, threads)


def build_race(x, threads=1):
    peers = {
        "pykdtree": lambda: lambda: pykdtree(x),
        "SciPy": lambda: lambda: spatial.KDTree(x, balanced_tree=False, compact_nodes=False),
    }
    return Race(
        lambda: KDTree(x, workers=threads),
        peers,
        lambda a, b: same_distances(a.query(x[:99] + 1)[0], b.query(x[:99] + 1)[0]),
    )


def build(name, points, target, threads=1):
    return Case(f"Build, {name}", lambda: build_race(points(), threads), target, threads)


def like_scipy(name, call, check, target=2, with_napf=None, **options):
    """A call that SciPy spells the same way, on 200k × 3 and 50k queries."""

    def prepare():
        x, q = uniform(200_000, 3), uniform(50_000, 3, 1)
        peers = {"SciPy": lambda: functools.partial(call, spatial.KDTree(x, **options), q)}
        if with_napf:
            peers["napf"] = lambda: with_napf(x, q)
        return Race(functools.partial(call, KDTree(x, **options), q), peers, check)

    return Case(f"{name}, 200k × 3", prepare, target, threads=1)


def two_trees(name, points, others, call, check):
    def prepare():
        clouds = points(), others()
        peers = {"SciPy": lambda: functools.partial(call, *map(spatial.KDTree, clouds))}
        return Race(functools.partial(call, *map(KDTree, clouds)), peers, check)

    return Case(name, prepare, 1, threads=1)


def same_entries(ours, theirs):
    same_pairs(*(np.column_stack([entries["i"], entries["j"]]) for entries in (ours, theirs)))


def same_lists(ours, theirs):
    assert list(map(len, ours)) == list(map(len, theirs))
    assert all(list(a) == sorted(b) for a, b in zip(ours[:500], theirs[:500], strict=True))


def same_pairs(ours, theirs):
    np.testing.assert_array_equal(*(np.sort(pairs @ [2**32, 1]) for pairs in (ours, theirs)))


def napf_manhattan(x, q):
    tree = napf(x, metric=1)
    return lambda: tree.knn_search(q, 10)[0]


def flat_radius():
    x, q = uniform(200_000, 3), uniform(50_000, 3, 1)
    ours = KDTree(x)
    peers = {
        "SciPy": lambda: functools.partial(spatial.KDTree(x).query_ball_point, q, 0.03, return_sorted=False),
        "napf": lambda: functools.partial(napf(x).query_ball_point, q, 0.03**2, False),
    }

    def check(found, theirs):
        same_lists(np.split(found.indices, found.offsets[1:-1]), list(theirs))

    return Race(lambda: ours.query_ball_flat(q, 0.03), peers, check)


def growing():
    points, queries = uniform(1_000_000, 3), uniform(1000, 3, 1)

    def inserting():
        tree = KDTree(points[:0])
        answers = []
        for batch in np.split(points, 1000):
            tree.insert(batch)
            answers.append(tree.query(queries)[0])
        return answers[24::50]

    def rebuilding():
        return [pykdtree(points[: 1000 * rounds]).query(queries)[0] for rounds in range(25, 1000, 50)]

    return Race(
        inserting, {"pykdtree": lambda: pykdtree(points[:9]) and rebuilding}, same_distances, peers_share=1 / 50
    )


def edited():
    points, queries = uniform(400_000, 3), uniform(1000, 3, 1)
    tree, doomed = KDTree(points[:0]), np.random.default_rng(0).random(len(points)) < 0.45
    for batch in np.split(points, 400):
        added = tree.insert(batch)
        tree.delete(added[doomed[added]])
    fresh = KDTree(points[~doomed])
    return Race(
        lambda: tree.query(queries, 10)[0],
        {"a fresh tree": lambda: lambda: fresh.query(queries, 10)[0]},
        np.testing.assert_array_equal,
    )


def million():
    return uniform(1_000_000, 3)


CASES = [
    build("1M × 3", million, 3),
    build("1M × 3, clustered", lambda: clustered(1_000_000), 1),
    build("30k × 120", lambda: uniform(30_000, 120), 1),
    build("12k × 120, 99% copies", mostly_zeros, 1),
    build("100 × 3", lambda: uniform(100, 3), 1),
    *(query("1M × 3, 200k queries", million, lambda: uniform(200_000, 3, 1), k, 3) for k in (1, 10)),
    query("1M × 3, 10k queries", million, lambda: uniform(10_000, 3, 1), 100, 2),
    query("1M × 3, one query", million, lambda: uniform(1, 3, 1), 10, 1),
    query("200k × 8", lambda: uniform(200_000, 8), lambda: uniform(5000, 8, 1), 10, 4),
    query("200k × 5", lambda: uniform(200_000, 5), lambda: uniform(10_000, 5, 1), 1, 1),
    *(query("10k × 2", lambda: uniform(10_000, 2), lambda: uniform(10_000, 2, 1), k, 1.5) for k in (1, 10)),
    *(query("the bunny on itself", bunny, bunny, k, 1.5) for k in (1, 10)),
    *(query("the bunny from outside", bunny, around_bunny, k, 1.5) for k in (1, 10)),
    *(query("cities from anywhere", cities, over_globe, k, 1.5) for k in (1, 10)),
    *(
        query(f"200k × 3, {kind.__name__}", functools.partial(kind, 200_000), functools.partial(kind, 30_000, 1), 10, 1)
        for kind in (clustered, skewed, gridded)
    ),
    like_scipy("Radius search as lists", lambda tree, q: tree.query_ball_point(q, 0.03), same_lists),
    Case("Radius search as arrays, 200k × 3", flat_radius, 2, threads=1),
    like_scipy("Radius search of one point", lambda tree, q: [tree.query_ball_point(q[0], 0.03)], same_lists, 1),
    like_scipy(
        "Radius counts", lambda tree, q: tree.query_ball_point(q, 0.03, return_length=True), np.testing.assert_equal
    ),
    like_scipy("Pairs", lambda tree, _: tree.query_pairs(0.02, output_type="ndarray"), same_pairs),
    like_scipy(
        "Pair counts, 5 radii",
        lambda tree, _: tree.count_neighbors(tree, np.arange(1, 6) / 150),
        np.testing.assert_equal,
        1,
    ),
    two_trees(
        "Pair counts, two trees of 100k × 3, clustered",
        lambda: clustered(100_000),
        lambda: clustered(100_000, 1),
        lambda a, b: a.count_neighbors(b, 0.02),
        np.testing.assert_equal,
    ),
    two_trees(
        "Distance matrix, two trees of 200k × 3 that touch",
        lambda: uniform(200_000, 3),
        lambda: uniform(200_000, 3, 1) + np.eye(3)[0],
        lambda a, b: a.sparse_distance_matrix(b, 0.02, output_type="ndarray"),
        same_entries,
    ),
    like_scipy("Periodic box, k = 10", lambda tree, q: tree.query(q, 10)[0], same_distances, boxsize=1),
    like_scipy("p = 1, k = 10", lambda tree, q: tree.query(q, 10, p=1)[0], same_distances, with_napf=napf_manhattan),
    like_scipy("p = ∞, k = 10", lambda tree, q: tree.query(q, 10, p=np.inf)[0], same_distances),
    like_scipy("p = 3, k = 10", lambda tree, q: tree.query(q, 10, p=3)[0], same_distances, 1),
    Case("1,000 rounds of 1,000 inserts and queries (peer: rebuilt, every 50th round timed)", growing, 20, threads=1),
    Case("Query after 800 edits, k = 10", edited, 0.5, threads=1),
    query("1M × 3, 200k queries", million, lambda: uniform(200_000, 3, 1), 10, 3, threads=2),
    build("1M × 3", million, 3, threads=2),
]
