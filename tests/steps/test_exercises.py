"""The command and the functions on exercises of the user's own."""

import json
from fractions import Fraction
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trivium import steps as exercises

THREE = "a,b,y 3,3,yes 4,3,yes 1,1,no"
tenths = st.integers(-9, 9).map(lambda n: Fraction(n, 10))


def by_hand(rows, eta, start, threshold, epochs):
    """The (w, b) after each update, in fractions."""
    plane, planes = list(start), []
    for *x, positive in rows * epochs:
        score, y = sum(w * value for w, value in zip(plane, [*x, 1], strict=True)), 1 if positive else -1
        if y * score <= 0 if threshold is None else (score > threshold) != positive:
            plane = [w + eta * y * value for w, value in zip(plane, [*x, 1], strict=True)]
            planes.append(tuple(map(float, plane)))
    return planes


@given(
    points=st.lists(st.tuples(tenths, tenths), min_size=2, max_size=5),
    eta=st.sampled_from([Fraction(1, 10), Fraction(3, 10), Fraction(1)]),
    start=st.tuples(tenths, tenths, tenths),
    threshold=st.none() | tenths,
)
def test_a_table_of_short_decimals_equals_the_one_in_fractions(points, eta, start, threshold):
    labels = [at % 2 == 0 for at in range(len(points))]
    written = start if threshold is None else (start[-1], *start[:-1])
    lesson = exercises.perceptron(
        points,
        labels,
        eta=float(eta),
        start=written,
        threshold=None if threshold is None else float(threshold),
        epochs=8,
    )
    found = [(*step.weights, step.intercept) for step in lesson.parts[0].runs[0].steps if step.updated]
    rows = [(*point, label) for point, label in zip(points, labels, strict=True)]
    assert found == by_hand(rows, eta, start, threshold, 8)


def test_rounding_settles_no_tie_in_the_threshold_form(steps):
    assert "Updates made: 5." in steps("nand data.csv", "a,b,t 0,0,0 0,1,0 1,0,1 1,1,0")


def test_rounding_settles_no_tie_between_neighbours(steps):
    # In floats 0.3 - 0.1 is less than 0.5 - 0.3.
    assert "Prediction: first." in steps("knn data.csv --query 0.3", "x,y 0.5,first 0.1,second")
    assert "Nearest: (0.5) at 0.2." in steps("kdtree data.csv --query 0.3", "x 0.5 0.1")


def test_rounding_settles_no_tie_in_descent(steps):
    assert "Result: θ = 0, f(θ) = 0." in steps("descent --coefficients 5,0,0 --start 0.3 --eta 0.1")
    # The second move is exactly 0.09, which is not less than 0.09.
    assert "Converged after 3 steps" in steps("descent --eta 0.45 --tol 0.09")


@pytest.mark.parametrize(("start", "tol"), [(1_000_000, 1e-9), (1, 1e-20), (0.001, 1e-9)])
def test_descent_keeps_its_digits_far_from_the_start(start, tol):
    found = exercises.descent(start=start, tol=tol).parts[1].steps
    points = [Fraction(str(start)) / 5**n for n in range(1, len(found) + 1)]
    assert [step.point[0] for step in found] == list(map(float, points))
    assert 4 * points[-1] < tol <= 4 * points[-2]


def test_a_variable_that_lands_on_zero_stays_there():
    found = exercises.descent([[5, 0, 0], [1, 0, 0]], start=[0.3, 1], eta=0.1).parts[1].steps
    assert [step.point for step in found[:3]] == [(0, 0.8), (0, 0.64), (0, 0.512)]


def test_ties_are_told(steps):
    assert "products are equal" in steps("bayes data.csv --query 1,S", "a,b,y 1,S,p 2,M,p 2,S,q 1,M,q")
    output = steps("knn data.csv --query 0,0 --compare 1 --format markdown", "a,b,y 0.3,0.4,p 0.5,0,q")
    assert [cells[0] for cells in output.table("p = 1").values()] == ["nearest", "x2", "x1, x2"]


def test_bayes_is_told_which_columns_are_normal(steps):
    table = "size,grade,y 1,0.5,p 3,0.5,p 4,1.5,q 8,0.5,q"
    output = steps("bayes data.csv --query 2,0.5 --normal size --format markdown", table)
    assert output.table("Factor")["Y = p"][:3] == ["3/6", "0.3989", "3/4"]
    assert "3/6 × 2/6 × 3/4 = 1/8" in steps("bayes data.csv --query 3,0.5 --normal ''")
    assert "'grade' holds fractions" in steps("bayes data.csv --query 3,p --target grade", status=1)


def test_descent_in_two_variables_and_divergence(steps):
    output = steps("descent --coefficients '1,-2,1;3,0,0' --start 0,1 --eta 0.1 --format markdown")
    assert "f(θ) = θ₁² - 2θ₁ + 1 + 3θ₂²" in output
    assert output.table("θ")["θ"][1:3] == ["(0.2, 0.4)", "(0.36, 0.16)"]
    assert "Diverged after" in steps("descent --eta 1.5 --plot path.png")


def test_a_start_is_honoured_and_the_bound_says_that_it_assumes_none(steps):
    output = steps("perceptron data.csv --start 1,1,-3", THREE)
    assert "The positive class is yes." in output
    assert "Updates made: 0. Novikoff's bound: 117, which holds for a start at zero" in output


def test_several_classes_get_a_table_and_a_bound_each(steps):
    output = steps("perceptron data.csv --target kind", "kind,a,b p,0,0 q,1,1 r,2,2")
    assert [output.count(f"{label} against the rest") for label in "pqr"] == [2, 2, 2]
    assert (output.count("Updates made"), output.count("not separable")) == (2, 1)


def test_a_long_trace_says_that_it_is_capped(steps):
    assert "only the first 1000 steps" in steps("nand data.csv --epochs 300", "a,b,y 0,0,0 0,1,1 1,0,1 1,1,0")


def test_kd_tree_of_a_file(steps):
    points = "name,east,north a,1,1 b,2,5 c,3,2 d,4,4"
    assert "(2, 5) on east" in steps("kdtree data.csv --target name --median lower", points)
    assert "Searching" not in steps("kdtree data.csv --columns east,north")
    output = steps("kdtree data.csv --columns 2,3 --query 0,0 --k 2 --p inf")
    assert "Nearest: (1, 1) at 1, (3, 2) at 3." in output


def test_bayes_reads_the_query_as_the_columns_and_says_what_it_leaves_out(steps):
    table = "色泽,密度,n,好瓜 青绿,0.7,1,是 乌黑,0.8,2,是 青绿,0.2,1,否 浅白,0.4,1,否"
    output = steps("bayes data.csv --query 青绿，0.75，1 --format markdown", table)
    assert output.table("Factor")["Y = 是"][:4] == ["3/6", "2/5", "7.9788", "2/4"]
    assert output.table("Feature")["Y = 是"] == ["(0.75, 0.0025)"]
    output = steps("bayes data.csv --query 紫,,2 --alpha 0.5")
    assert "色泽 = 紫 is left out: training never saw it." in output
    assert "密度 is left out: it is missing." in output
    assert "2.5/5 × 1.5/3 = 1/4" in output


def test_bayes_when_every_class_is_impossible(steps):
    assert "Every product is 0" in steps("bayes data.csv --query a,d --alpha 0 --plot e.png", "u,v,y a,c,p b,d,q")


def test_rows_with_gaps_are_left_out_with_a_warning(steps, penguins_csv):
    line = f"knn {penguins_csv} --target species --columns bill_length_mm,bill_depth_mm --query 47,14 --k 5"
    assert "Prediction: Gentoo." in steps(line)
    assert "left out 2 rows with a gap" in steps.errors


def test_empty_and_unchosen_columns_are_no_obstacle(steps):
    result = "Result: w = (1, 1), b = -3."
    assert result in steps("perceptron data.csv", "a,gap,b,y,notes 3,,3,1, 4,,3,1, 1,,1,-1,")
    assert result in steps("perceptron data.csv --target 4")
    assert "every row has a gap" in steps("perceptron data.csv --target notes", status=1)
    assert result in steps("perceptron data.csv --columns a,b --target y", "a,b,c,y 3,3,inf,1 4,3,2,1 1,1,5,-1")


def test_the_options_for_reading_apply(steps):
    assert "(3, 4) on column1" in steps("kdtree data.csv --no-header --separator : --skip 1", "title 1:2 3:4")


def test_the_functions_take_data_frames():
    frame = pd.DataFrame({"u": ["a", "a", "b"], "v": [1, 2, 1]})
    assert "3/5 × 3/4 × 2/4 = 9/40" in str(exercises.bayes(frame, [0, 0, 1], query=["a", 1]))
    assert "(v)" in str(exercises.perceptron(frame[["v"]], [0, 1, 0]))


@pytest.mark.parametrize("X", [[1, 2], [[1, 2], [1]], ["ab", "cd"]])
def test_bayes_needs_a_table(X):
    with pytest.raises(ValueError, match="must be a table"):
        exercises.bayes(X, [0, 1], query=[1, 1])


def test_out_takes_its_format_from_its_ending_and_plot_draws(steps):
    assert steps("kdtree --out search.json --plot search.png") == ""
    assert json.loads(Path("search.json").read_bytes())["parts"][1]["distances"] == [1.5]
    assert Path("search.png").read_bytes().startswith(b"\x89PNG")
    steps("perceptron data.csv --features c,a --out page.html --lang zh", "a,b,c,y 1,2,3,0 3,2,1,1")
    assert "下一步" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("perceptron --k 3", 2, "perceptron has no use for --k"),
        ("dual --start 0,0,0", 2, "dual has no use for --start"),
        ("descent data.csv", 2, "not a file"),
        ("knn --target y", 2, "need a file"),
        ("knn --query 1,x", 2, "--query takes numbers"),
        ("knn --features 1,2", 2, "needs a drawing"),
        ("perceptron data.csv --out data.csv", 1, "would be overwritten"),
        ("perceptron absent.csv", 1, "absent.csv"),
        ("perceptron data.csv --target z", 1, "no column 'z'"),
        ("perceptron data.csv --columns a,y", 1, "other than the target"),
        ("kdtree data.csv", 1, "column 'y' does not hold them"),
        ("perceptron --order 1,2", 1, "each row from 1 to 3"),
        ("perceptron --start 1,2", 1, "start must be 3 finite numbers"),
        ("perceptron --eta 0", 1, "eta"),
        ("knn data.csv", 1, "a query is needed"),
        ("knn --k 5", 1, "k is 5, but the table has only 2 rows"),
        ("knn --compare 0", 1, "'p' parameter of knn"),
        ("knn --out sheet.pdf", 2, "--plot draws"),
        ("bayes --normal X2", 1, "X2"),
        ("knn --error 2", 1, "from 0 to 1"),
        ("kdtree --query 1,2,3", 1, "query must be 2 finite numbers"),
        ("kdtree data.csv --target y --k 2", 1, "needs a query"),
        ("bayes --query 2", 1, "each of these 2 columns"),
        ("bayes --query S,2", 1, "'X1', which is a column of numbers"),
        ("descent --coefficients 1,nan", 1, "finite"),
        ("kdtree --plot tree.doc --out tree.txt", 1, "'doc' is not supported"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(steps, tmp_path, line, status, message):
    error = steps(line, THREE, status)
    (line,) = [line for line in error.splitlines() if not line.startswith("Read ")]
    assert line.startswith("error: ")
    assert message in line
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]
