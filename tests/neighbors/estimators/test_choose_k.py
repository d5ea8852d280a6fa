import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import norm
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneOut, StratifiedGroupKFold

from trivium import KNeighborsClassifier, KNeighborsClassifierCV, bayes_error_bounds
from trivium.neighbors import base, voters

RNG = np.random.default_rng(0)
CODES = RNG.integers(0, 3, 45)
X, Y = RNG.integers(0, 4, (45, 3)) + CODES[:, None], np.array(["a", "b", "c"])[CODES]


def relative_to_the_farthest(distances):
    return 1.5 - distances / (1 + distances[:, -1:])


def assert_same_results(ours, theirs):
    for name, column in ours.cv_results_.items():
        if name.startswith("param"):
            assert list(column) == list(theirs.cv_results_[name])
        else:
            assert_allclose(column, theirs.cv_results_[name], atol=1e-12, err_msg=name)
    assert (ours.best_params_, ours.best_index_) == (theirs.best_params_, theirs.best_index_)
    assert (ours.best_score_, ours.n_splits_) == (pytest.approx(theirs.best_score_), theirs.n_splits_)
    assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))


@pytest.mark.parametrize(
    ("weights", "scoring", "ties"),
    [
        (["uniform", "distance"], None, "first"),
        (["uniform"], None, "nearest"),
        (["distance"], "roc_auc_ovr", "first"),
        ([relative_to_the_farthest], None, "first"),
    ],
)
def test_folds_score_as_a_grid_search_does(weights, scoring, ties, monkeypatch):
    monkeypatch.setattr(voters, "_NEIGHBORS_AT_ONCE", 40)
    grid = {"n_neighbors": [4, 1, 7], "p": [1, 2], "weights": weights}
    ours = KNeighborsClassifierCV(**grid, cv=3, scoring=scoring, ties=ties).fit(X, Y)
    assert_same_results(ours, GridSearchCV(KNeighborsClassifier(ties=ties), grid, cv=3, scoring=scoring).fit(X, Y))


def test_leave_one_out_scores_as_refitting_does():
    grid = {"n_neighbors": [1, 2, 3], "p": [2], "weights": ["uniform"]}
    theirs = GridSearchCV(KNeighborsClassifier(), grid, cv=LeaveOneOut()).fit(X, Y)
    assert_same_results(KNeighborsClassifierCV(3).fit(X, Y), theirs)


def test_leave_one_out_pools_its_predictions_for_other_scores():
    score = KNeighborsClassifierCV([3], scoring="f1_macro").fit(X, Y).best_score_
    assert score == f1_score(Y, KNeighborsClassifier(3).fit(X, Y).predict(None), average="macro")


def test_sample_weights_weigh_votes_and_scores():
    weights, grid = np.arange(45) % 4, {"n_neighbors": [2, 5], "p": [2], "weights": ["distance"]}
    theirs = GridSearchCV(KNeighborsClassifier(), grid, cv=3).fit(X, Y, sample_weight=weights)
    assert_same_results(KNeighborsClassifierCV(**grid, cv=3).fit(X, Y, weights), theirs)


def test_class_weights_weigh_the_default_score():
    default, balanced = (
        KNeighborsClassifierCV(6, class_weight="balanced", scoring=scoring).fit(X, Y).cv_results_["mean_test_score"]
        for scoring in (None, "balanced_accuracy")
    )
    assert_allclose(default, balanced)


def test_each_fold_is_searched_once_for_each_p(monkeypatch):
    searches, nearest = [], base.Search.nearest
    monkeypatch.setattr(base.Search, "nearest", lambda *args: searches.append(args[2]) or nearest(*args))
    for scoring in (None, "f1_macro"):
        KNeighborsClassifierCV(4, p=[1, 2], weights=["uniform", "distance"], cv=3, scoring=scoring).fit(X, Y)
    assert searches == [4] * 12


def scores(*args, X=X, y=Y, groups=None, **options):
    return KNeighborsClassifierCV(*args, **options).fit(X, y, groups=groups).cv_results_["mean_test_score"]


def test_a_class_that_a_fold_lacks_counts_as_missed():
    assert scores(1, X=[[0], [1], [2], [3]], y=["a", "c", "b", "c"], cv=[([0, 1], [2, 3])]) == 0.5


def test_groups_stay_in_one_fold():
    groups = np.arange(45) // 5
    for cv, splitter in [(3, StratifiedGroupKFold(3)), (GroupKFold(3), GroupKFold(3))]:
        assert_array_equal(scores(5, cv=cv, groups=groups), scores(5, cv=list(splitter.split(X, Y, groups))))


@pytest.mark.parametrize("cv", [None, 3])
def test_given_distances_are_split_both_ways(cv):
    assert_array_equal(scores(5, X=cdist(X, X), metric="precomputed", cv=cv), scores(5, cv=cv))


def test_the_range_of_k_shrinks_to_the_folds_but_a_list_does_not():
    assert (len(scores()), len(scores(cv=KFold(3)))) == (44, 30)
    with pytest.raises(ValueError, match="n_neighbors = 45"):
        scores([1, 45])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": []}, "'n_neighbors' parameter"),
        ({"p": [1, 2], "metric": "cosine"}, "Several values of p"),
        ({"groups": CODES}, "groups needs folds"),
        ({"cv": []}, "no folds"),
        ({"cv": [([0, 1, 2], [])]}, "no training rows or no test rows"),
        ({"X": np.where(np.arange(135).reshape(45, 3) == 100, np.nan, 1), "cv": 3}, "row 33, column 1"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        scores(**options)


def test_results_make_a_data_frame():
    table = pd.DataFrame(KNeighborsClassifierCV(3, weights=["uniform", "distance"]).fit(X, Y).cv_results_)
    assert table["param_n_neighbors"].tolist() == [1, 1, 2, 2, 3, 3]


def test_cover_and_harts_bracket():
    # Fifty pairs of rows, far from one another; nine pairs disagree, so the nearest neighbour errs on 18%.
    pairs = np.arange(100) // 2
    bounds = bayes_error_bounds(10 * pairs[:, None] + np.arange(100)[:, None] % 2, (pairs < 9) * np.arange(100) % 2)
    assert bounds == pytest.approx((0.1, 0.18))
    assert "large-sample" in str(bounds)


def test_the_bracket_holds_the_true_error_of_two_gaussians():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 20_000)
    lower, upper = bayes_error_bounds(rng.normal(size=(20_000, 2)) + y[:, None] * [2, 0], y)
    assert lower < norm.cdf(-1) < upper < 0.25


@pytest.mark.parametrize("y", [[0] * 100 + [1] * 900, [1] * 900 + [0] * 100])
def test_the_bracket_does_not_depend_on_the_order_of_identical_rows(y):
    assert bayes_error_bounds(np.zeros((1000, 1)), y) == pytest.approx((0.1, 0.18), abs=1e-3)


def test_the_bracket_stops_at_a_blind_guess():
    assert bayes_error_bounds(np.arange(10)[:, None], np.arange(10) % 2) == (0.5, 0.5)
    with pytest.raises(ValueError, match="one class"):
        bayes_error_bounds(X, np.zeros(45))


def test_a_fold_may_lack_a_class_that_has_a_weight():
    rows, labels, folds = np.arange(6)[:, None], list("caabab"), [([1, 2, 3], [0, 4, 5])]
    search = KNeighborsClassifierCV([1], cv=folds, class_weight={"c": 2}).fit(rows, labels)
    assert search.best_score_ == 1 / 4


def test_rows_of_a_class_without_weight_do_not_count_towards_the_largest_k():
    search = KNeighborsClassifierCV(class_weight={"c": 0}).fit(np.arange(6)[:, None], list("ccabab"))
    assert search.cv_results_["param_n_neighbors"].tolist() == [1, 2, 3]


def test_a_fold_without_weight_is_named_as_the_cause():
    with pytest.raises(ValueError, match="test rows all have a weight of zero"):
        KNeighborsClassifierCV(cv=[([0, 1], [2])]).fit([[0], [1], [2]], [0, 1, 1], sample_weight=[1, 1, 0])
