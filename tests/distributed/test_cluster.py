"""Every test here runs on the one cluster. They share a file so that a parallel run starts only one.

The one-machine answer comes first, so that a kernel is compiled once, here, and not by both workers.
"""

import gc
import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import trivium
from tests.distributed.parts import labelled, split
from trivium import (
    GaussianNB,
    KNeighborsClassifier,
    KNeighborsRegressor,
    MixedNB,
    MultinomialNB,
    NearestNeighbors,
    Perceptron,
    RadiusNeighborsClassifier,
    RadiusNeighborsRegressor,
)
from trivium.distributed import fit, kneighbors, predict

SIZES = (0, 150, 2, 0, 248, 200)
QUERY_SIZES = (40, 0, 60)
X, Y = labelled(600)
QUERIES = labelled(100, seed=1)[0] + np.tile([0, 0.5], 50)[:, None]
WEIGHTS = np.random.default_rng(2).integers(4, size=600) * 0.3
WEIGHTS[150:152] = 0  # a whole partition
ORDERS = {"unordered": np.arange(600), "apart": np.argsort(X[:, 0], kind="stable")}


def assert_identical(lazy, expected):
    assert (lazy.dtype, lazy.shape[1:]) == (expected.dtype, expected.shape[1:])
    assert_array_equal(lazy.compute(), expected, strict=True)


# ---- naive Bayes


@pytest.mark.parametrize("name", [name for name in trivium.__all__ if name.endswith("NB")])
def test_naive_bayes_is_the_one_machine_model_though_partitions_lack_classes(client, name):
    order, estimator = np.lexsort((X[:, 0], Y)), getattr(trivium, name)()
    rows, labels, sizes = X[order], np.array(["a", "bb", "ccc"])[Y[order]], SIZES[:-1] + (20,) * 10
    expected = clone(estimator).fit(rows, labels, WEIGHTS)
    assert fit(estimator, split(rows, sizes), split(labels, sizes), sample_weight=WEIGHTS) is estimator
    assert estimator.get_params() == expected.get_params()
    assert_allclose(estimator.predict_joint_log_proba(X), expected.predict_joint_log_proba(X), rtol=1e-11)
    assert_identical(predict(estimator, split(X, SIZES), "predict_proba"), estimator.predict_proba(X))


def test_a_csv_file_with_text_and_gaps_trains_a_model_that_can_be_saved(client, penguins_csv, tmp_path):
    whole, frame = pd.read_csv(penguins_csv), dd.read_csv(penguins_csv, blocksize=4000, assume_missing=True)
    expected = MixedNB().fit(whole.drop(columns="species"), whole.species)
    model = fit(MixedNB(), frame.drop(columns="species"), frame.species)
    assert model.plan_ == expected.plan_
    trivium.save(model, tmp_path / "model.trivium")
    labelled_frame = frame.assign(
        guess=predict(trivium.load(tmp_path / "model.trivium"), frame.drop(columns="species"))
    )
    assert labelled_frame.compute().guess.tolist() == expected.predict(whole.drop(columns="species")).tolist()


def test_the_columns_of_a_shuffled_parquet_file_stay_with_their_labels(client, tmp_path):
    table = pd.DataFrame(X, columns=["a", "b", "c"]).assign(label=Y)
    dd.from_pandas(table, npartitions=6).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path).shuffle("a", npartitions=3)
    model = fit(GaussianNB(), frame[["a", "b"]], frame.label)
    assert_allclose(model.theta_, GaussianNB().fit(X[:, :2], Y).theta_)
    frame = frame.persist()
    guessed = frame.assign(guess=predict(model, frame[["a", "b"]]))[["a", "b", "guess"]].compute()
    assert_array_equal(guessed.guess, model.predict(guessed[["a", "b"]]))


@pytest.mark.parametrize(
    "estimator", [MultinomialNB(), Perceptron(shuffle=False, max_iter=2, tol=None), KNeighborsClassifier()], ids=str
)
def test_sparse_partitions(client, estimator):
    rows, sizes = sparse.csr_matrix(np.where(X > 3, X, 0)), (100, 500)
    expected = clone(estimator).fit(rows, Y).predict(rows)
    assert_identical(predict(fit(clone(estimator), split(rows, sizes), Y), split(rows, sizes)), expected)


def test_a_lazy_prediction_keeps_the_model_as_it_was(client):
    model = GaussianNB().fit(X, Y)
    lazy, expected = predict(model, split(X, SIZES)), model.predict(X)
    model.fit(X, (Y + 1) % 3)
    assert_identical(lazy, expected)


# ---- the perceptron


def test_the_unshuffled_perceptron_is_the_one_machine_model(client):
    estimator = Perceptron(shuffle=False, max_iter=4, tol=None, class_weight="balanced")
    expected = clone(estimator).fit(X, Y, sample_weight=WEIGHTS)
    model = fit(estimator, da.from_array(X, chunks=(SIZES, 2)), da.from_array(Y, chunks=77), sample_weight=WEIGHTS)
    assert_array_equal(model.coef_, expected.coef_)
    assert_identical(predict(model, split(X, SIZES), "decision_function"), expected.decision_function(X))


def test_two_classes_have_one_score(client):
    model = Perceptron(max_iter=2, tol=None).fit(X, Y > 0)
    assert_identical(predict(model, split(X, SIZES), "decision_function"), model.decision_function(X))


# ---- neighbours


@pytest.mark.parametrize(
    ("order", "options"),
    [("unordered", {}), ("apart", {"p": 3, "metric_params": {"w": [2, 0, 1]}}), ("apart", {"metric": "cosine"})],
    ids=str,
)
def test_neighbours_and_their_ties_are_those_of_one_machine(client, order, options):
    rows, estimator = X[ORDERS[order]], NearestNeighbors(algorithm="brute", **options)
    expected = clone(estimator).fit(rows).kneighbors(QUERIES, 9)
    found = kneighbors(fit(estimator, split(rows, SIZES)), split(QUERIES, QUERY_SIZES), 9)
    np.testing.assert_equal(dask.compute(*found), expected)


@pytest.mark.parametrize(
    ("estimator", "targets", "order"),
    [
        (KNeighborsClassifier(4), Y, "unordered"),
        (KNeighborsClassifier(6, ties="nearest", class_weight={1: 0.0, 2: 3.0}), Y, "apart"),
        (KNeighborsClassifier(7, weights="distance", class_weight="balanced"), np.array(["x", "y", "z"])[Y], "apart"),
        (KNeighborsRegressor(5, weights=lambda distances: np.exp(-distances)), np.sin(X[:, :2] + Y[:, None]), "apart"),
        (RadiusNeighborsClassifier(0.5, outlier_label="most_frequent"), Y, "apart"),
        (RadiusNeighborsClassifier(1.0, weights="distance", outlier_label=-1), Y, "unordered"),
        (RadiusNeighborsRegressor(2.0), np.sin(np.arange(600)), "apart"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_votes_are_those_of_one_machine(client, estimator, targets, order):
    rows, targets, queries = X[ORDERS[order]], targets[ORDERS[order]], split(QUERIES, QUERY_SIZES)
    expected = clone(estimator).fit(rows, targets, WEIGHTS)
    model = fit(estimator, split(rows, SIZES), split(targets, SIZES), sample_weight=split(WEIGHTS, SIZES))
    assert_identical(predict(model, queries), expected.predict(QUERIES))
    if getattr(estimator, "ties", None) == "nearest":
        assert_identical(predict(model, queries, "predict_proba"), expected.predict_proba(QUERIES))
        assert_identical(kneighbors(model, queries, return_distance=False), expected.kneighbors(QUERIES)[1])


@pytest.mark.parametrize(("order", "k"), [("unordered", 3), ("apart", 3), ("apart", 300)])
def test_voters_that_tie_across_many_shards_are_the_earliest_rows(client, order, k):
    rows, targets = X[ORDERS[order]], np.arange(600.0)
    expected = KNeighborsRegressor(k).fit(rows, targets).predict(QUERIES)
    model = fit(KNeighborsRegressor(k), split(rows, (60,) * 10), targets)
    assert_identical(predict(model, split(QUERIES, (100,))), expected)


def test_balanced_classes_tie_as_the_most_frequent(client):
    estimator = RadiusNeighborsClassifier(0.1, outlier_label="most_frequent", class_weight="balanced")
    for seed in range(3):
        labels = labelled(600, seed=seed)[1]
        assert clone(estimator).fit(X, labels).predict(-1 - X[:1]).tolist() == [0]
    assert predict(fit(estimator, split(X, (600,)), labels), split(-1 - X[:1], (1,))).compute().tolist() == [0]


def test_a_pipeline_keeps_its_whole_outlier_label(client):
    model = make_pipeline(RadiusNeighborsClassifier(0.1, outlier_label="unknown")).fit(X, np.array(["a", "b", "c"])[Y])
    assert predict(model, split(-1 - X[:1], (1,))).compute().tolist() == ["unknown"]


def test_a_query_without_neighbours_can_be_traced_to_its_row(client, monkeypatch):
    monkeypatch.setattr("trivium.distributed.sharded._NEIGHBORS_AT_ONCE", 128)  # at most 5 queries
    model = fit(RadiusNeighborsClassifier(0.1), split(X, (600,)), Y)
    with pytest.raises(ValueError, match=r"(?s)samples array\(\[3\]\).*partition 1; rows are counted from its row 4"):
        predict(model, split(np.r_[X[:8], -1 - X[:1]], (1, 8))).compute()


def test_a_long_partition_is_searched_in_blocks(client, monkeypatch):
    monkeypatch.setattr("trivium.distributed.sharded._NEIGHBORS_AT_ONCE", 200)
    model, queries = fit(KNeighborsClassifier(), split(X, (300, 300)), Y), split(QUERIES, (100,))
    lazy, expected = predict(model, queries), KNeighborsClassifier().fit(X, Y)
    assert (lazy.chunks, sum(key[0].startswith("block") for key in lazy.dask)) == (((100,),), 3)
    assert_identical(lazy, expected.predict(QUERIES))
    assert_identical(kneighbors(model, queries)[0], expected.kneighbors(QUERIES)[0])


def test_neighbours_on_a_sphere_are_found_across_the_date_line(client):
    places = np.c_[np.random.default_rng(0).uniform(-1.5, 1.5, 300), np.linspace(-np.pi, np.pi, 300)]
    estimator = NearestNeighbors(metric="haversine", algorithm="brute")
    expected = clone(estimator).fit(places).kneighbors(places)
    found = kneighbors(fit(estimator, split(places, (50,) * 6)), split(places, (300,)))
    np.testing.assert_equal(dask.compute(*found), expected)


def test_a_model_from_one_machine_serves_a_frame_of_queries(client):
    table = pd.DataFrame(X, columns=["a", "b", "c"])
    model = KNeighborsClassifier().fit(table, Y)
    assert_identical(predict(model, split(table, SIZES)), model.predict(table))
    assert_identical(kneighbors(model, split(table, SIZES), 2)[0], model.kneighbors(table, 2)[0])


def test_a_far_shard_is_not_searched(client):
    rows = np.arange(400.0)[:, None]
    model = fit(NearestNeighbors(n_neighbors=3), split(rows, (100,) * 4))
    indices = kneighbors(model, split(np.array([[50.0], [199.4], [350.0]]), (3,)), return_distance=False)
    graph = dict(indices.dask)
    visits = client.get(graph, [key for key in graph if key[0].startswith(("athome", "inreach"))])
    assert [visit.places.tolist() for visit in visits] == [[0], [1], [], [2], [], [], [1], []]
    assert indices.compute().tolist() == [[50, 49, 51], [199, 200, 198], [350, 349, 351]]


def test_shards_live_as_long_as_a_result_needs_them(client):
    def shards_held():
        gc.collect()
        return {key for key in client.futures if key[0].startswith("buildshard")}

    before = shards_held()
    lazy = predict(fit(KNeighborsClassifier(), split(X, (300, 300)), Y), split(QUERIES, QUERY_SIZES))
    assert len(shards_held() - before) == 2
    assert_array_equal(lazy.compute(), KNeighborsClassifier().fit(X, Y).predict(QUERIES))
    del lazy
    assert not shards_held() - before


# ---- bad input


@pytest.mark.parametrize("estimator", [GaussianNB(), MixedNB(), Perceptron(), KNeighborsClassifier()], ids=str)
def test_bad_training_data_is_named_and_changes_nothing(client, estimator):
    spoiled = X.copy()
    spoiled[155, 1] = np.inf
    with pytest.raises(ValueError, match=r"(?s)infinity at row 3, column 1.*partition 4"):
        fit(estimator, split(spoiled, SIZES), Y)
    with pytest.raises(ValueError, match="0 sample"):
        fit(estimator, split(X[:0], (0,)), Y[:0])
    with pytest.raises(ValueError, match="requires y"):
        fit(estimator, split(X, SIZES))
    assert vars(estimator) == vars(clone(estimator))


def test_what_cannot_be_fitted_is_refused(client):
    rows, table = split(X, SIZES), split(pd.DataFrame(X), (300, 300))
    for error, message, arguments in [
        (TypeError, "DualPerceptron cannot", (trivium.DualPerceptron(), rows, Y)),
        (TypeError, "Dask array or data frame, not ndarray", (GaussianNB(), X, Y)),
        (ValueError, "2 dimensions", (GaussianNB(), rows[:, 0], Y)),
        (ValueError, r"\[600, 599\]", (GaussianNB(), rows, Y[1:])),
        (TypeError, "unknown lengths", (GaussianNB(), table, Y)),
        (ValueError, "2 partitions and y has 6", (GaussianNB(), table, split(Y, SIZES))),
        (ValueError, "split alike", (GaussianNB(), table, split(Y, (299, 301)))),
        (ValueError, "precomputed", (NearestNeighbors(metric="precomputed"), rows)),
        (ValueError, "one column of labels", (KNeighborsClassifier(), rows, np.c_[Y, Y])),
        (ValueError, "'n_neighbors' parameter", (KNeighborsClassifier(0), rows, Y)),
    ]:
        with pytest.raises(error, match=message):
            fit(*arguments)


def test_what_cannot_be_answered_is_refused(client):
    rows = split(X, SIZES)
    model = fit(KNeighborsClassifier(), rows, Y)
    with pytest.raises(ValueError, match="n_neighbors = 601, n_samples_fit = 600"):
        kneighbors(model, rows, 601)
    with pytest.raises(ValueError, match=r"\['predict', 'predict_proba'\], but got 'fit'"):
        predict(model, rows, "fit")
    with pytest.raises(ValueError, match="X has 2 features"):
        predict(model, rows[:, :2]).compute()
    with pytest.raises(NotFittedError):
        predict(GaussianNB(), rows)
    with pytest.raises(TypeError, match="GaussianNB has no k nearest"):
        kneighbors(GaussianNB().fit(X, Y), rows)


# ---- workers


def die_once(marker):
    """Ends the worker process that first gets here. Its nanny starts another."""
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return
    os._exit(1)


def test_a_worker_that_dies_mid_fit_changes_nothing(client, monkeypatch):
    killed = []

    def kill_a_holder_of_rows(progress):
        if not killed:
            blocks = next(workers for key, workers in client.who_has().items() if key[0].startswith("asblock"))
            killed.append(client.run(os.getpid)[blocks[0]])
            psutil.Process(killed[0]).kill()

    rows, labels = labelled(40_000)
    estimator = Perceptron(shuffle=False, max_iter=3, tol=None)
    expected = clone(estimator).fit(rows, labels)
    monkeypatch.setattr("trivium.perceptron.epochs.print", kill_a_holder_of_rows, raising=False)
    model = fit(estimator.set_params(verbose=1), split(rows, (10_000,) * 4), labels)
    assert killed
    assert_array_equal(model.coef_, expected.coef_)


def test_a_worker_that_dies_mid_query_changes_nothing_and_the_next_compiles_nothing(client, tmp_path):
    def fatal_weights(distances):
        die_once(tmp_path / "died")
        return 1 / (1 + distances)

    def loads_and_compilations():
        from trivium.distributed.kernels import merge_runs

        return sum(merge_runs.stats.cache_hits.values()), sum(merge_runs.stats.cache_misses.values())

    rows, before = X[ORDERS["apart"]], set(client.nthreads())
    model = fit(KNeighborsClassifier(weights=fatal_weights), split(rows, (100,) * 6), Y)
    holder, *_ = client.who_has(model._shards)[model._shards[0].key]
    lazy = predict(model, split(QUERIES, QUERY_SIZES), "predict_proba")
    shares = client.compute(lazy, workers=[holder], allow_other_workers=True).result()  # so shards die with it
    assert (tmp_path / "died").exists()
    assert_array_equal(shares, KNeighborsClassifier(weights=fatal_weights).fit(rows, Y).predict_proba(QUERIES))

    client.wait_for_workers(2, timeout=60)
    (new,) = set(client.nthreads()) - before
    assert_array_equal(client.compute(lazy, workers=[new]).result(), shares)
    assert client.run(loads_and_compilations)[new] == (1, 0)


def test_a_task_takes_one_thread_unless_told_otherwise(client):
    class Counter(GaussianNB):
        def predict(self, X):
            from unittest import mock

            from trivium._runtime.threads import thread_count

            with mock.patch.dict(os.environ, OMP_NUM_THREADS=""):  # as on a worker that no nanny started
                return np.array([thread_count(None), thread_count(3)])

    assert predict(Counter().fit(X, Y), split(X[:2], (2,))).compute().tolist() == [1, 3]
