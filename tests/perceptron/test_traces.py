"""`trace_` and `explain`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from tests.perceptron.problems import BOOK, GATE_INPUTS, NAND, noisy, plane_signs
from tests.reference import perceptron as reference
from trivium import DualPerceptron, Perceptron

TRACED = {"trace": True, "shuffle": False}


def test_primal_table():
    trace = Perceptron(**TRACED).fit(pd.DataFrame(BOOK[0], columns=["长", "宽"]), BOOK[1]).trace_
    (run,) = trace.runs
    assert [step.rows for step in run.steps] == [(0,), (2,), (2,), (2,), (0,), (2,), (2,)]
    assert [step.weights for step in run.steps] == [(w, w) for w in (3, 2, 1, 0, 3, 2, 1)]
    assert [step.intercept for step in run.steps] == [1, 0, -1, -2, -1, -2, -3]
    assert [step.scores[0] for step in run.steps] == [0, 7, 4, 1, -2, 5, 2]
    assert (run.positive, run.capped, run.n_epochs, run.stop_reason, run.kept) == (1, False, 6, "converged", "last")
    assert (trace.points, trace.labels, trace.feature_names) == (((3, 3), (4, 3), (1, 1)), (1, 1, -1), ("长", "宽"))


@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_dual_table(kernel):
    X, y = BOOK
    trace = DualPerceptron(kernel, **TRACED).fit(X if kernel == "linear" else X @ X.T, y).trace_
    assert trace.gram == ((18, 21, 6), (21, 25, 7), (6, 7, 2))
    steps = trace.runs[0].steps
    assert [step.weights for step in steps] == [
        (1, 0, 0),
        (1, 0, 1),
        (1, 0, 2),
        (1, 0, 3),
        (2, 0, 3),
        (2, 0, 4),
        (2, 0, 5),
    ]
    assert [(step.epoch, step.scores[0], step.intercept) for step in steps[-3:]] == [
        (4, -2, -1),
        (4, 5, -2),
        (5, 2, -3),
    ]


def test_dual_table_of_short_decimals():
    trace = DualPerceptron(eta0=0.1, exact=True, **TRACED).fit([[0.1], [-0.3]], [1, 0]).trace_
    assert trace.gram == ((0.01, -0.03), (-0.03, 0.09))
    assert [(step.weights, step.scores) for step in trace.runs[0].steps] == [((0.1, 0), (0,)), ((0.1, 0.1), (0.097,))]


def test_threshold_table_has_a_line_for_every_visit():
    trace = Perceptron(threshold=0.5, eta0=0.1, **TRACED).fit(GATE_INPUTS, NAND).trace_
    steps = trace.runs[0].steps
    assert (trace.form, trace.exact, len(steps), sum(step.updated for step in steps)) == ("threshold", True, 36, 20)
    assert [step.intercept for step in steps[3::4]] == [0.3, 0.4, 0.5, 0.5, 0.6, 0.7, 0.7, 0.8, 0.8]
    assert [step.weights[0] for step in steps[3::4]] == [0.1, 0, 0, -0.1, -0.2, -0.2, -0.2, -0.2, -0.2]
    assert [step.weights[1] for step in steps[3::4]] == [0.1, 0.1, 0, -0.1, -0.1, -0.1, -0.2, -0.1, -0.1]
    assert (steps[-1].scores, steps[-1].updated, trace.runs[0].capped) == ((0.5,), False, False)


def test_batch_table():
    steps = Perceptron(update="batch", **TRACED).fit(*BOOK).trace_.runs[0].steps
    expected = reference.train_batch(*BOOK, 1000)[:-1]
    assert [(step.rows, step.weights, step.intercept) for step in steps] == [
        (tuple(r), tuple(w), b) for r, w, b in expected
    ]
    assert [step.scores for step in steps[:2]] == [(0, 0, 0), (12,)]


def test_penalised_sparse_steps_show_the_weights_that_were_skipped():
    X, y = noisy(40, 300, density=0.03)
    model = Perceptron(penalty="elasticnet", alpha=0.01, max_iter=1, tol=None, **TRACED).fit(sparse.csr_array(X), y)
    visits = reference.train_penalised(X, plane_signs(y)[0], 1, 1, 0.0015, 0.0085)
    steps = model.trace_.runs[0].steps
    assert len(steps) == model.n_updates_
    assert_allclose([step.weights for step in steps], visits[[step.rows[0] for step in steps]], atol=1e-12)


def test_a_threshold_table_of_wide_sparse_rows_has_the_scores_of_dense_ones():
    X, y = noisy(40, 300, density=0.03)
    model = Perceptron(threshold=0.5, penalty="l1", alpha=0.003, max_iter=3, tol=None, **TRACED)
    dense, stored = (model.fit(rows, y).trace_.runs[0].steps for rows in (X, sparse.csr_array(X)))
    assert_allclose([step.scores for step in stored], [step.scores for step in dense], atol=1e-12)


def test_a_label_without_weight_is_not_in_the_trace():
    trace = Perceptron(**TRACED).fit([[0], [9], [1]], ["a", "b", "c"], sample_weight=[1, 0, 1]).trace_
    assert (trace.rows, trace.labels) == ((0, 2), ("a", "c"))
    assert str(trace)


@pytest.mark.parametrize(
    "model",
    [Perceptron(), Perceptron(threshold=1), Perceptron(update="batch"), DualPerceptron(), DualPerceptron("rbf")],
)
def test_a_long_trace_is_capped_and_changes_nothing(model):
    X, y = noisy(1500, 9, n_classes=3, noise=5)
    plain = clone(model).set_params(max_iter=150 if model.get_params().get("update") == "batch" else 4, tol=None)
    traced = clone(plain).set_params(trace=True).fit(X, y)
    assert_array_equal(traced.decision_function(X), plain.fit(X, y).decision_function(X))
    trace = traced.trace_
    assert [(run.positive, run.capped) for run in trace.runs] == [(0, True), (1, True), (2, True)]
    assert sum(run.n_updates for run in trace.runs) == plain.n_updates_
    assert set(trace.rows) == {row for run in trace.runs for step in run.steps for row in step.rows}
    assert_array_equal(trace.points, X[list(trace.rows)])
    assert not hasattr(traced.set_params(trace=False).fit(X, y), "trace_")


def test_partial_fit_traces_its_own_rows():
    model = Perceptron(**TRACED).partial_fit(*BOOK, classes=[-1, 1]).partial_fit(*BOOK)
    (run,) = model.trace_.runs
    assert (run.start_weights, run.n_updates, [(step.epoch, step.weights) for step in run.steps]) == (
        (2, 2),
        1,
        [(1, (1, 1))],
    )


@pytest.mark.parametrize("model", [Perceptron(), Perceptron(threshold=0.5), DualPerceptron(), DualPerceptron("rbf")])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_terms_add_up_to_the_score(model, n_classes):
    X, y = noisy(60, 4, n_classes)
    model = clone(model).set_params(max_iter=5, tol=None).fit(X, np.array(list("abc"))[y])
    before, record = pickle.dumps(model), model.explain(X[7])
    assert pickle.dumps(model) == before
    assert record.prediction == model.predict(X[7:8])[0]
    assert record.by == ("support" if record.kernel == "rbf" else "feature")
    assert_array_equal([plane.score for plane in record.planes], model.decision_function(X[7:8]).ravel())
    for plane in record.planes:
        total = sum(term.product for term in plane.terms) + plane.intercept - (record.threshold or 0)
        assert total == pytest.approx(plane.score)


def test_explain_takes_one_row_in_any_form():
    frame = pd.DataFrame(BOOK[0], columns=["a", "b"])
    named, plain = Perceptron(shuffle=False).fit(frame, BOOK[1]), Perceptron(shuffle=False).fit(*BOOK)
    assert named.explain(frame.iloc[1]) == named.explain(frame[1:2]) == named.explain([4, 3])
    assert named.explain([4, 3]).feature_names == ("a", "b")
    assert [term.index for term in plain.explain(sparse.csr_array([[0, 5.0]])).planes[0].terms] == [1]
    with pytest.raises(ValueError, match="one row"):
        plain.explain(BOOK[0])
