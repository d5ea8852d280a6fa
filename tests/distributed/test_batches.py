"""Fits over batches, without a cluster: the same code runs wherever the batches are."""

import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from trivium import MixedNB, Perceptron
from trivium._inputs.batches import Batch
from trivium.bayes.batches import plan_batches
from trivium.perceptron.batches import fit_batches
from trivium.tables.local_store import LocalStore, held


def in_batches(cuts, X, y, weights=None):
    parts = [slice(*ends) for ends in itertools.pairwise([0, *cuts, len(y)])]
    batches = [Batch(X[part], y[part], None if weights is None else weights[part]) for part in parts]
    return LocalStore(list(map(held, batches)), in_memory=True, task_bytes=1)


def overlapping_classes(n_rows, n_classes=3):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    return rng.normal(size=(n_rows, 5)) @ rng.normal(size=(5, 5)) + rng.normal(size=(n_classes, 5))[y], y


@pytest.mark.parametrize(
    ("options", "form"),
    [
        ({}, np.asarray),
        ({"class_weight": "balanced", "fit_intercept": False}, lambda X: pd.DataFrame(X, columns=list("abcde"))),
        ({"penalty": "elasticnet", "keep": "last"}, np.asarray),
        ({"max_iter": 3, "tol": None}, lambda X: sparse.csr_array(X * (X > 0))),
        ({"threshold": 0.3, "eta0": 0.1, "max_iter": 3, "tol": None}, lambda X: X.round(1)),
    ],
)
def test_an_unshuffled_perceptron_is_that_of_fit(options, form):
    X, y = overlapping_classes(5000)
    X, weights = form(X), np.arange(5000.0) % 3
    expected = Perceptron(shuffle=False, **options).fit(X, y, sample_weight=weights)
    model = fit_batches(clone(expected), in_batches([0, 1, 700, 700, 3001], X, y, weights))
    for name in "coef_", "intercept_", "n_iter_", "n_updates_", "stop_reason_", "t_", "exact_":
        assert_array_equal(getattr(model, name), getattr(expected, name), name)
    assert_array_equal(model.predict(X), expected.predict(X))


def test_a_label_without_weight_is_no_class_of_a_perceptron():
    X, y = overlapping_classes(300)
    model = Perceptron(shuffle=False, max_iter=3, tol=None, class_weight="balanced")
    fit_batches(model, in_batches([100], X, y, (y != 1) * 1.0))
    assert model.classes_.tolist() == [0, 2]
    assert_array_equal(model.coef_, clone(model).fit(X[y != 1], y[y != 1]).coef_)


def test_the_three_point_example_converges_and_a_warm_start_goes_on_from_there():
    batches = in_batches([2], np.array([[3, 3], [4, 3], [1, 1]]), np.array([1, 1, -1]))
    model = fit_batches(Perceptron(shuffle=False, warm_start=True), batches)
    assert (model.coef_.tolist(), model.intercept_.tolist(), model.n_updates_) == ([[1, 1]], [-3], 7)
    assert fit_batches(model, batches).n_updates_ == 0


def test_a_shuffled_epoch_visits_every_row_once_in_an_order_that_the_seed_fixes():
    X, y = overlapping_classes(900)
    batches = in_batches([100, 500], X[np.argsort(y)], np.sort(y))
    with pytest.warns(ConvergenceWarning):
        first, again, other = (
            fit_batches(Perceptron(max_iter=2, random_state=seed), batches, most_stops=21) for seed in (1, 1, 2)
        )
    assert first.t_ == 2 * 900 + 1
    assert_array_equal(first.coef_, again.coef_)
    assert not np.array_equal(first.coef_, other.coef_)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_rows_sorted_by_class_train_as_good_a_perceptron(n_classes):
    X, y = overlapping_classes(40_000, n_classes)
    batches = in_batches(range(5000, 40_000, 5000), X[np.argsort(y)], np.sort(y))
    assert fit_batches(Perceptron(), batches, most_stops=256).score(X, y) > Perceptron().fit(X, y).score(X, y) - 0.02


@pytest.mark.parametrize("options", [{"early_stopping": True}, {"keep": "best"}, {"update": "batch"}, {"trace": True}])
def test_a_perceptron_that_needs_all_rows_is_refused(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}=.* needs all the rows"):
        fit_batches(Perceptron(**options), in_batches([5], *overlapping_classes(10)))


@pytest.mark.parametrize(("n_rows", "weighted"), [(3000, True), (80_000, False), (80_000, True)])
def test_the_mixed_plan_is_that_of_fit(n_rows, weighted):
    rng = np.random.default_rng(0)
    y, rows = np.sort(rng.integers(3, size=n_rows)), np.arange(n_rows)
    table = pd.DataFrame(
        {
            "normal": rng.normal(y),
            "skewed": rng.lognormal(y, 2),
            "flag": pd.array(np.where(rows == 7, None, y > 0), "boolean"),
            "late": pd.Series(np.where(rows < n_rows - 1, None, "only here")),
            "one word": pd.Series(np.where(rows == 12, "n/a", y.astype(object)), dtype=object),
            "prose": [f"row {row} of class {label}" for row, label in enumerate(y)],
        }
    )
    weights = rows % 4 * 0.5 if weighted else None
    plan = plan_batches(MixedNB(), in_batches([0, 1, 1000, 2500], table, y, weights))
    assert plan == MixedNB().choose_plan(table, y, weights)
    assert isinstance(plan["skewed"], tuple)


def test_without_dask_the_error_names_the_extra():
    script = "import sys, trivium; sys.modules['dask'] = None; trivium.distributed"
    failure = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert "pip install '.[dask]'" in failure.stderr.splitlines()[-1]
