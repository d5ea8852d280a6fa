import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors as peer

from tests.reference import neighbors as reference
from tests.reference import vote
from trivium import KNeighborsClassifier, KNeighborsRegressor, RadiusNeighborsClassifier, RadiusNeighborsRegressor
from trivium.neighbors import voters
from trivium.neighbors.vote import winners_by_k

WEIGHTINGS = st.sampled_from(["uniform", "distance"])
TIES = st.sampled_from(["first", "nearest"])
LINE = [[0.0], [1.0], [2.0], [3.0]]


@st.composite
def problems(draw):
    """Points on a small grid, so that distances and votes tie often. Queries of None mean leave-one-out."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.integers(12, 40))
    X = rng.integers(0, 4, (n, 2)).astype(float)
    queries = draw(st.sampled_from([None, rng.integers(0, 8, (10, 2)) / 2]))
    weights = draw(st.sampled_from([None, np.r_[np.ones(8), rng.choice([0, 0.5, 2], n - 8)]]))
    return X, rng.integers(0, 3, n), weights, queries


def all_ballots(X, row_weights, queries, **options):
    distances = reference.all_distances(X, X if queries is None else queries).tolist()
    return [
        vote.ballots(each, row_weights, without=row if queries is None else None, **options)
        for row, each in enumerate(distances)
    ]


def shares(ballots, y):
    tallies = np.array([list(vote.tally(each, y).values()) for each in ballots])
    return tallies / tallies.sum(axis=1, keepdims=True)


@given(problems(), st.integers(1, 7), WEIGHTINGS, TIES, st.sampled_from(["kd_tree", "brute"]))
def test_k_neighbors_vote_as_the_reference_does(problem, k, weights, ties, algorithm):
    X, y, row_weights, queries = problem
    ballots = all_ballots(X, row_weights, queries, k=k, weights=weights)
    model = KNeighborsClassifier(k, weights=weights, ties=ties, algorithm=algorithm).fit(X, y, row_weights)
    assert_array_equal(model.predict(queries), [vote.winner(each, y, ties) for each in ballots])
    assert_allclose(model.predict_proba(queries), shares(ballots, y), rtol=1e-14)
    regressor = KNeighborsRegressor(k, weights=weights, algorithm=algorithm).fit(X, y, row_weights)
    assert_allclose(regressor.predict(queries), [vote.mean(each, y) for each in ballots], rtol=1e-14)


@given(problems(), st.sampled_from([0.0, 1.0, 2.0, np.inf]), WEIGHTINGS, TIES)
@pytest.mark.filterwarnings("ignore:One or more samples have no neighbors")
def test_radius_neighbors_vote_as_the_reference_does(problem, radius, weights, ties):
    X, y, row_weights, queries = problem
    ballots = all_ballots(X, row_weights, queries, radius=radius, weights=weights)
    model = RadiusNeighborsClassifier(radius, weights=weights, ties=ties, outlier_label=-1).fit(X, y, row_weights)
    assert_array_equal(model.predict(queries), [vote.winner(each, y, ties) if each else -1 for each in ballots])
    regressor = RadiusNeighborsRegressor(radius, weights=weights).fit(X, y, row_weights)
    assert_allclose(
        regressor.predict(queries), [vote.mean(each, y) if each else np.nan for each in ballots], rtol=1e-14
    )


@given(problems(), WEIGHTINGS, TIES)
def test_one_search_gives_the_winner_for_every_k(problem, weights, ties):
    X, y, _, queries = problem
    distances, rows = KNeighborsClassifier(8).fit(X, y).kneighbors(queries)
    winners = winners_by_k(distances, y[rows], 3, weights, ties)
    for k in range(1, 9):
        ballots = all_ballots(X, None, queries, k=k, weights=weights)
        assert_array_equal(winners[:, k - 1], [vote.winner(each, y, ties) for each in ballots])


def test_codes_out_of_range_never_reach_the_kernel():
    with pytest.raises(ValueError, match=r"range\(2\)"):
        winners_by_k(np.ones((1, 2)), np.array([[0, 2]]), 2)


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: 1 / (1 + d**2)])
@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize(
    "kind", [KNeighborsClassifier, KNeighborsRegressor, RadiusNeighborsClassifier, RadiusNeighborsRegressor]
)
def test_equals_scikit_learn_where_nothing_ties(kind, n_outputs, weights):
    rng = np.random.default_rng(0)
    X, queries, y = rng.random((200, 3)), rng.random((30, 3)), rng.choice(np.arange(4.0), (200, n_outputs)).squeeze()
    size = 0.4 if "Radius" in kind.__name__ else 6
    ours, theirs = (each(size, weights=weights).fit(X, y) for each in (kind, getattr(peer, kind.__name__)))
    for asked in (queries, None):
        assert_allclose(ours.predict(asked), theirs.predict(asked), strict=True)
        if hasattr(ours, "predict_proba"):
            assert_allclose(ours.predict_proba(asked), theirs.predict_proba(asked), strict=True)
    assert_array_equal(pickle.loads(pickle.dumps(ours.set_params(weights="uniform"))).predict(X), ours.predict(X))


@pytest.mark.parametrize("model", [KNeighborsClassifier(4), RadiusNeighborsClassifier(0.3, weights="distance")])
def test_blocks_of_queries_change_nothing(model, monkeypatch):
    rng = np.random.default_rng(1)
    X, y = rng.random((300, 2)), rng.integers(0, 3, 300)
    whole = model.fit(X, y).predict_proba(None)
    monkeypatch.setattr(voters, "_NEIGHBORS_AT_ONCE", 100)
    assert_array_equal(model.predict_proba(None), whole)
    X[250, 1] = np.nan
    with pytest.raises(ValueError, match="row 250, column 1"):
        model.predict(X)


def test_an_outlier_in_a_later_block_is_named_by_its_own_row(monkeypatch):
    monkeypatch.setattr(voters, "_NEIGHBORS_AT_ONCE", 1)
    with pytest.raises(ValueError, match=r"array\(\[40\]\)"):
        RadiusNeighborsClassifier().fit(LINE, list("aabb")).predict([[0]] * 40 + [[9]])


def test_ties_go_to_the_first_class_or_to_the_nearest():
    X, y = [[0], [3]], ["b", "a"]
    assert KNeighborsClassifier(2).fit(X, y).predict([[1]]) == "a"
    assert KNeighborsClassifier(2, ties="nearest").fit(X, y).predict([[1]]) == "b"


@pytest.mark.parametrize(("class_weight", "share"), [(None, 1 / 4), ("balanced", 1 / 2), ({"b": 9}, 3 / 4)])
def test_class_weights_multiply_votes(class_weight, share):
    model = KNeighborsClassifier(4, class_weight=class_weight).fit(LINE, list("aaab"))
    assert_allclose(model.predict_proba([[0]]), [[1 - share, share]])


def test_each_output_has_its_own_class_weights():
    y = [[0, 0], [0, 0], [0, 0], [1, 1]]
    assert KNeighborsClassifier(4, class_weight=[None, {1: 9}]).fit(LINE, y).predict([[0]]).tolist() == [[0, 1]]
    with pytest.raises(ValueError, match="one dict for each of the 2 outputs"):
        KNeighborsClassifier(class_weight={1: 9}).fit(LINE, y)


def test_a_class_of_zero_weight_in_one_output_still_votes_in_the_others():
    y = [[0, 0, 0], [1, 1, 1], [1, 1, 1], [1, 1, 1]]
    model = KNeighborsClassifier(1, class_weight=[{0: 0}, None, {0: 0}]).fit(LINE, y)
    assert model.predict([[0]]).tolist() == [[1, 0, 1]]
    assert [model.explain([0], output=at).neighbors[0].row for at in range(3)] == [1, 0, 1]


@pytest.mark.parametrize(("labels", "shares"), [("aaab", [1 / 2, 1 / 2]), ("caab", [1 / 2, 1 / 2, 0])])
def test_balanced_classes_do_not_count_rows_of_zero_weight(labels, shares):
    model = KNeighborsClassifier(3, class_weight="balanced").fit(LINE, list(labels), sample_weight=[0, 1, 1, 1])
    assert_allclose(model.predict_proba([[0]]), [shares])


def test_class_weights_take_labels_that_look_like_numbers():
    assert KNeighborsClassifier(4, class_weight={"2": 9}).fit(LINE, list("1112")).predict([[0]]) == "2"
    with pytest.raises(ValueError, match=r"\['1', '2'\], are not in class_weight"):
        KNeighborsClassifier(class_weight={"3": 9}).fit(LINE, list("1112"))


def test_a_row_of_zero_weight_is_passed_over_in_the_vote_only():
    model = KNeighborsClassifier(1, weights="distance").fit(LINE, list("abbb"), sample_weight=[0, 1, 1, 0])
    assert model.predict([[0]]) == "b"
    assert model.kneighbors([[0]], return_distance=False) == 0
    with pytest.raises(ValueError, match="rows of zero weight do not count"):
        model.set_params(n_neighbors=3).predict([[0]])


@pytest.mark.parametrize("unit", [1e-310, 1e-200, 1.0, 1e200])
def test_distance_weights_work_in_any_unit(unit):
    model = KNeighborsClassifier(2, weights="distance").fit([[unit], [3 * unit]], [0, 1])
    assert_allclose(model.predict_proba([[0]]), [[0.75, 0.25]])


def test_infinite_custom_weights_share_the_vote():
    model = KNeighborsRegressor(3, weights=lambda d: np.where(d == 0, np.inf, 1.0)).fit([[0], [0], [1]], [1, 2, 9])
    assert_array_equal(model.predict([[0], [5]]), [1.5, 4])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.zeros_like, "zero weights"),
        (np.negative, "negative weight"),
        (lambda d: d * np.nan, "NaN"),
        (lambda d: d[:, 0], "1 weights for 2 distances"),
    ],
)
def test_bad_custom_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(2, weights=weights).fit(LINE, [0, 0, 1, 1]).predict([[0.4]])


def test_outliers():
    y = list("abbb")
    with pytest.raises(ValueError, match=r"No neighbors found for test samples array\(\[1\]\)"):
        RadiusNeighborsClassifier().fit(LINE, y).predict([[0], [9]])
    frequent = RadiusNeighborsClassifier(outlier_label="most_frequent")
    assert frequent.fit(LINE, y).predict_proba([[9]]).tolist() == [[0, 1]]
    assert frequent.fit(LINE, y, sample_weight=[4, 1, 1, 1]).predict([[9]]) == "a"
    named = RadiusNeighborsClassifier(outlier_label="unknown").fit(LINE, y)
    assert named.predict([[3], [9]]).tolist() == ["b", "unknown"]
    with pytest.warns(UserWarning, match="not in training classes"):
        assert named.predict_proba([[9]]).tolist() == [[0, 0]]
    with pytest.raises(TypeError, match="dtype of outlier_label"):
        RadiusNeighborsClassifier(outlier_label=-1).fit(LINE, y)


def test_an_empty_ball_predicts_nan_for_integer_targets_too():
    with pytest.warns(UserWarning, match="predicting NaN"):
        assert_array_equal(RadiusNeighborsRegressor().fit(LINE, [1, 2, 3, 4]).predict([[0], [9]]), [1.5, np.nan])
