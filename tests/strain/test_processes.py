"""One model in many threads and processes, and a fit that is interrupted."""

import os
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import parallel_config
from joblib.externals.loky import get_reusable_executor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

import trivium
from tests.tables.saved_models import CASES, TABLE, answer, make
from trivium.neighbors.scan import index, passes
from trivium.neighbors.scan.grid import COARSE

X = np.random.default_rng(0).random((20_000, 3))
Y = (X.sum(axis=1) * 2).astype(int) % 3

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and interval timers")


def all_at_once(call, n_threads=6):
    start = threading.Barrier(n_threads, timeout=60)

    def run(_):
        start.wait()
        return call()

    with ThreadPoolExecutor(n_threads) as threads:
        return list(threads.map(run, range(n_threads)))


@pytest.mark.parametrize("case", CASES)
def test_threads_ask_a_model_its_first_questions(case):
    model = make(case)
    answers = all_at_once(lambda: answer(model))
    np.testing.assert_array_equal(answers, [answer(model)] * len(answers))


def test_threads_search_an_edited_tree_while_it_joins_its_parts():
    tree = trivium.KDTree(X[:18_000])
    tree.insert(X[18_000:])
    expected = trivium.KDTree(X).query(X[::2], k=3)
    for found in all_at_once(lambda: tree.query(X[::2], k=3, workers=2)):
        np.testing.assert_equal(found, expected)


def test_threads_make_pages():
    record = trivium.TextbookKDTree(X[:2, :2]).trace_
    assert set(all_at_once(record.to_html, 3)) == {record.to_html()}


def passes_in_a_fork(check):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # Python's, on forking among threads
        child = os.fork()
    if not child:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(120)
            check()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


@posix
def test_a_forked_child_fits_and_predicts_on_threads():
    def work():
        return trivium.KNeighborsClassifier(n_jobs=2).fit(X, Y).predict(X)

    expected = work()
    assert passes_in_a_fork(lambda: np.testing.assert_array_equal(work(), expected))


@posix
@pytest.mark.parametrize("builder", [index, passes], ids=["first grid", "fine grid"])
def test_a_child_forked_while_a_thread_builds_a_grid_builds_its_own(builder, monkeypatch):
    name, parent, passed = "GridSearch" if builder is index else "Grid", os.getpid(), []
    points = np.random.default_rng(0).standard_normal((4000, 16))
    points[::2] += 3000
    model, build = trivium.NearestNeighbors(algorithm="brute", n_jobs=1).fit(points), getattr(builder, name)

    def check():
        assert model.kneighbors(points[:500], 1)[1].ravel().tolist() == list(range(500))

    def forking(*arguments):
        if os.getpid() == parent and (builder is index or arguments[2] is not COARSE):
            passed.append(passes_in_a_fork(check))  # the child never comes back to release the lock
        return build(*arguments)

    monkeypatch.setattr(builder, name, forking)
    check()
    assert passed == [True]


@posix
def test_tables_in_a_forked_child_fail_and_do_not_hang(penguins_csv, monkeypatch):
    def check():
        for call, given in (
            (model.predict, TABLE),
            (trivium.read_table, penguins_csv),
            (trivium.scan_table, penguins_csv),
            (model.predict_batches, batches),
        ):
            with pytest.raises(RuntimeError, match="forked from one that had used Polars"):
                call(given)

    model, batches = make("table-bayes"), trivium.scan_table(penguins_csv)
    monkeypatch.setattr("trivium.tables.forking._PATIENCE_SECONDS", 0.2)
    assert passes_in_a_fork(check)


def test_a_search_in_joblibs_processes_on_read_only_maps():
    families = [trivium.Perceptron(max_iter=3, tol=None), trivium.KNeighborsClassifier(), trivium.GaussianNB()]

    def scores(n_jobs):
        search = GridSearchCV(Pipeline([("model", families[0])]), {"model": families}, cv=2, n_jobs=n_jobs, refit=False)
        return search.set_params(error_score="raise").fit(X, Y).cv_results_["mean_test_score"]

    expected = scores(1)
    with parallel_config(max_nbytes=1000):
        np.testing.assert_array_equal(scores(2), expected)
    get_reusable_executor().shutdown()


@posix
def test_ctrl_c_ends_an_endless_fit_and_leaves_the_model_as_it_was():
    model = trivium.Perceptron(max_iter=2, tol=None).fit(X, Y)
    before, usual = model.coef_.copy(), signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    model.set_params(max_iter=10**9)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, Y)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)
    np.testing.assert_array_equal(model.coef_, before)
