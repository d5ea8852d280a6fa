"""When a fit ends, and what it says about that."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

from tests.perceptron.problems import GATE_INPUTS, XOR, assert_same_model, noisy, separable
from trivium import DualPerceptron, Perceptron
from trivium.perceptron.epochs import FLOOR_OF_WORK, Orders

LINE = np.array([[1.0], [2], [3], [4]]), np.array([0, 0, 0, 1])


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", [Perceptron, DualPerceptron])
def test_a_plateau_in_the_loss_does_not_end_a_separable_fit(kind, layout):
    X, y = layout(LINE[0]), LINE[1]
    in_order = kind(shuffle=False).fit(X, y)
    assert (in_order.coef_.item(), in_order.intercept_.item(), in_order.n_updates_) == (3, -10, 34)
    for seed in range(20):
        assert kind(random_state=seed).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("eta0", [1e-9, 1, 1e6])
@pytest.mark.parametrize("update", ["stochastic", "batch"])
def test_small_separable_problems_converge(eta0, update):
    for seed in range(10):
        X, y = separable(300, 5, seed, gap=0.1)
        model = Perceptron(eta0=eta0, update=update).fit(X, y)
        assert model.converged_
        assert model.score(X, y) == 1


@pytest.mark.parametrize(
    "model", [Perceptron(), Perceptron(update="batch"), Perceptron(threshold=0.5), DualPerceptron()]
)
def test_says_when_it_did_not_converge(model):
    with pytest.warns(ConvergenceWarning, match="may not be separable") as caught:
        model.fit(GATE_INPUTS, XOR)
    assert caught[0].filename == __file__
    assert (model.converged_, model.stop_reason_, model.n_iter_) == (False, "max_iter", 1000)


def test_no_warning_without_tol_or_on_converging_in_the_last_epoch():
    assert Perceptron(tol=None, max_iter=7).fit(GATE_INPUTS, XOR).n_iter_ == 7
    needed = Perceptron().fit(*LINE).n_iter_
    assert Perceptron(max_iter=needed).fit(*LINE).converged_
    assert not Perceptron(max_iter=needed - 1, tol=None).fit(*LINE).converged_


def test_a_penalty_keeps_the_fit_going():
    with pytest.warns(ConvergenceWarning, match="penalty was still moving"):
        model = Perceptron(penalty="l2", alpha=1e-6, max_iter=50).fit(*separable())
    assert (model.converged_, model.stop_reason_, model.n_iter_) == (True, "max_iter", 50)


def test_no_progress_counts_only_after_the_floor():
    X, y = noisy(2000)
    assert Perceptron(tol=1e9).fit(X, y).n_iter_ == FLOOR_OF_WORK // 2000
    model = Perceptron().fit(X, y)
    assert (model.stop_reason_, model.converged_) == ("no_progress", False)
    assert 100 <= model.n_iter_ < 150


def test_above_the_floor_it_stops_when_scikit_learn_does():
    X, y = noisy(FLOOR_OF_WORK, 3)
    ours, theirs = Perceptron(shuffle=False, keep="last").fit(X, y), linear_model.Perceptron(shuffle=False).fit(X, y)
    assert ours.n_iter_ == theirs.n_iter_
    assert_same_model(ours, theirs)


def test_each_plane_stops_for_itself():
    X, y = noisy(1000, 4)
    X[:100, 0], y[:100] = X[:100, 0] + 20, 2
    together = Perceptron().fit(X, y)
    alone = [Perceptron().fit(X, y == label) for label in range(3)]
    np.testing.assert_array_equal(together.coef_, np.vstack([model.coef_ for model in alone]))
    assert [model.converged_ for model in alone] == [False, False, True]
    assert (together.converged_, together.n_iter_) == (False, max(model.n_iter_ for model in alone))


def test_early_stopping_holds_out_the_rows_that_scikit_learn_does():
    X, y = noisy(500)
    options = {"early_stopping": True, "shuffle": False, "validation_fraction": 0.3, "n_iter_no_change": 3}
    ours, theirs = Perceptron(keep="last", **options).fit(X, y), linear_model.Perceptron(**options).fit(X, y)
    assert (ours.stop_reason_, ours.n_iter_) == ("validation", theirs.n_iter_)
    assert_same_model(ours, theirs)


def test_verbose_prints_progress(capsys):
    model = Perceptron(verbose=1).fit(*LINE)
    assert f"{model.n_updates_} updates" in capsys.readouterr().out


def test_shuffles_are_uniform_and_depend_only_on_the_epoch():
    orders = Orders(np.array([3, 5, 8], np.int32), seed=0)
    lines = orders.of(0, 6000)
    seen, counts = np.unique(lines, axis=0, return_counts=True)
    assert (np.sort(seen) == [3, 5, 8]).all()
    assert len(seen) == 6
    assert np.abs(counts - 1000).max() < 120
    np.testing.assert_array_equal(orders.of(70, 9), lines[70:79])


def test_noisy_data_gives_a_steady_model():
    X, y = noisy(12_000, 10, noise=2)
    scores = [Perceptron(random_state=seed).fit(X[:8000], y[:8000]).score(X[8000:], y[8000:]) for seed in range(5)]
    ceiling = linear_model.LogisticRegression().fit(X[:8000], y[:8000]).score(X[8000:], y[8000:])
    assert min(scores) > ceiling - 0.005


def test_adult_is_steady(public_data):
    train = pd.read_csv(public_data("adult.data"), header=None)
    test = pd.read_csv(public_data("adult.test"), header=None, skiprows=1)
    table = pd.concat([train, test])
    y, numbers = table.pop(14).str.contains(">").to_numpy(), table.select_dtypes("number")
    X = np.hstack([(numbers - numbers.mean()) / numbers.std(), pd.get_dummies(table.drop(columns=numbers.columns))])
    n = len(train)
    for seed in range(4):
        assert Perceptron(random_state=seed).fit(X[:n], y[:n]).score(X[n:], y[n:]) > 0.85
