import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from trivium import NearestNeighbors
from trivium.neighbors import algorithm
from trivium.neighbors.algorithm import ScanAtFirst
from trivium.neighbors.scan.index import ScanIndex
from trivium.neighbors.tree.index import TreeIndex


def spanning(n_rows, n_columns, n_dimensions):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_rows, n_dimensions)) @ np.linalg.qr(rng.normal(size=(n_columns, n_dimensions)))[0].T


@pytest.fixture
def trees_built(monkeypatch):
    sizes = []

    class Counted(TreeIndex):
        def __init__(self, points, metric, **options):
            sizes.append(len(points))
            super().__init__(points, metric, **options)

    monkeypatch.setattr(algorithm, "TreeIndex", Counted)
    return sizes


@pytest.mark.parametrize(
    ("n_columns", "n_dimensions", "expected"), [(3, 3, TreeIndex), (14, 14, ScanIndex), (40, 2, TreeIndex)]
)
def test_auto_goes_by_how_well_the_tree_prunes(n_columns, n_dimensions, expected):
    X = spanning(20_000, n_columns, n_dimensions)
    index = NearestNeighbors().fit(X)._search.index
    index.nearest(X[:2000], 5, None)
    assert type(index._index if isinstance(index, ScanAtFirst) else index) is expected


def test_no_full_tree_is_built_for_data_that_cannot_be_pruned(trees_built):
    X = spanning(20_000, 64, 64)
    search = NearestNeighbors().fit(X)
    search.kneighbors(X[:10])
    assert trees_built == []
    search.kneighbors(X[:1000])
    assert 0 < sum(trees_built) < 3000


def test_no_tree_is_tried_where_merely_measuring_its_k_would_lose(trees_built):
    X = spanning(600, 2000, 2)
    search = NearestNeighbors(n_neighbors=200).fit(X)
    for _ in range(3):
        search.kneighbors(X)
    assert search._search.index._chosen
    assert trees_built == []


def test_a_bad_value_is_named_by_its_own_row():
    X = spanning(20_000, 14, 14)
    X[5000:, 3] = np.nan
    with pytest.raises(ValueError, match="row 5000, column 3"):
        NearestNeighbors().fit(X)


def test_a_small_problem_needs_no_tree_until_it_is_searched_a_lot(trees_built, monkeypatch):
    monkeypatch.setattr(ScanAtFirst, "allowance", 1e7)
    X = spanning(500, 2, 2)
    search = NearestNeighbors().fit(X)
    before = search.kneighbors(X)
    assert trees_built == []
    search.kneighbors(spanning(20_000, 2, 2))
    assert_array_equal(search.kneighbors(X), before)
    assert trees_built == [500]
    assert_array_equal(pickle.loads(pickle.dumps(search)).kneighbors(X), before)


def test_threads_agree_while_the_scan_gives_way_to_the_tree(monkeypatch):
    monkeypatch.setattr(ScanAtFirst, "allowance", 1e7)
    X = spanning(500, 2, 2)
    search = NearestNeighbors().fit(X)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(search.kneighbors, [X] * 200))
    assert ScanAtFirst.allowance < 0
    assert_array_equal(answers, [NearestNeighbors(algorithm="brute").fit(X).kneighbors(X)] * 200)


@pytest.mark.parametrize("options", [{"p": 0.5}, {"metric": "cosine"}, {"metric": "canberra"}])
def test_asking_for_a_tree_is_only_a_hint(options):
    X = spanning(50, 3, 3)
    hinted, plain = (NearestNeighbors(algorithm=name, **options).fit(X).kneighbors() for name in ("ball_tree", "auto"))
    assert_array_equal(hinted, plain)


def test_the_usual_metrics_do_not_wait_for_scikit_learns():
    script = (
        "import sys, trivium; trivium.KNeighborsClassifier(1).fit([[0], [1]], [0, 1]).predict([[2]]);"
        "assert 'sklearn.metrics' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
