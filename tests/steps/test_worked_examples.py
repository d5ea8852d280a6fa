"""Every number of the book's examples, as the command prints it."""

import json

import pytest

ROWS = ["", "x1", "x3", "x3", "x3", "x1", "x3", "x3"]
INTERCEPTS = ["0", "1", "0", "-1", "-2", "-1", "-2", "-3"]


def test_primal_perceptron(steps):
    output = steps("perceptron --format markdown")
    table = output.table("Update")
    assert table["Misclassified"] == ROWS
    assert table["w"] == [f"({w}, {w})" for w in (0, 3, 2, 1, 0, 3, 2, 1)]
    assert table["b"] == INTERCEPTS
    assert table["w·x + b"][-1] == "x⁽¹⁾ + x⁽²⁾ - 3"
    assert "Result: w = (1, 1), b = -3." in output


def test_another_order_finds_another_plane(steps):
    output = steps("perceptron --order 1,3,3,3,2,3,3,3,1,3,3 --format markdown")
    assert output.table("Update")["Misclassified"][1:] == [f"x{row}" for row in (1, 3, 3, 3, 2, 3, 3, 3, 1, 3, 3)]
    assert "No row is misclassified after 11 updates" in output
    assert "Result: w = (2, 1), b = -5." in output


def test_batch_form_sums_over_the_misclassified_rows(steps):
    table = steps("perceptron --batch --format markdown").table("Update")
    assert table["Misclassified"][1:3] == ["x1, x2, x3", "x3"]
    assert (table["w"][1:3], table["b"][1:3], table["Loss"][1:3]) == (["(6, 5)", "(5, 4)"], ["1", "0"], ["0", "12"])


def test_dual_perceptron(steps):
    output = steps("dual --format markdown")
    gram, table = output.table("x1"), output.table("Update")
    assert [gram[row] for row in ("x1", "x2", "x3")] == [["18", "21", "6"], ["21", "25", "7"], ["6", "7", "2"]]
    assert (table["Misclassified"], table["b"]) == (ROWS, INTERCEPTS)
    assert table["α"][1:] == [f"({a}, 0, {c})" for a, c in [(1, 0), (1, 1), (1, 2), (1, 3), (2, 3), (2, 4), (2, 5)]]
    assert "α = (2, 0, 5), b = -3" in output
    assert "(6, 6) - (5, 5) = (1, 1)" in output


@pytest.mark.parametrize("form", ["perceptron", "dual"])
def test_novikoff(steps, form):
    output = steps(form)
    for line in ("ŵ ∝ (0.5, 0.5, -2)", "R = √26 ≈ 5.099\n", "γ = 1 / √4.5 ≈ 0.4714\n", "(R/γ)² = 117\n"):
        assert line in output
    assert output.endswith("Updates made: 7. Novikoff's bound: 117.\n")


def test_xor_is_not_separable(steps):
    output = steps("perceptron data.csv", "a,b,y 0,0,0 0,1,1 1,0,1 1,1,0")
    assert "without converging" in output
    assert "not separable" in output.splitlines()[-1]


def test_nand(steps):
    output = steps("nand --format markdown")
    table = output.table("Sum")
    first = {heading: cells[0] for heading, cells in table.items()}
    assert list(first.values())[2:] == ["(1, 0, 0)", "1", "(0, 0, 0)", "0", "0", "1", "(0.1, 0, 0)"]
    assert (len(table["Step"]), sum(error != "0" for error in table["Error"])) == (36, 20)
    assert {out for total, out in zip(table["Sum"], table["Output"], strict=True) if total == "0.5"} == {"0"}
    w0 = "0.3 0.4 0.5 0.5 0.6 0.7 0.7 0.8 0.8"
    w1 = "0.1 0 0 -0.1 -0.2 -0.2 -0.2 -0.2 -0.2"
    w2 = "0.1 0.1 0 -0.1 -0.1 -0.1 -0.2 -0.1 -0.1"
    by_epoch = [f"({', '.join(weights)})" for weights in zip(w0.split(), w1.split(), w2.split(), strict=True)]
    assert output.table("Epoch")["Weights after"] == table["Weights after"][3::4] == by_epoch
    assert "Updates made: 20." in output
    assert json.loads(steps("nand --format json"))["parts"][0]["runs"][0]["intercept"] == 0.8


def test_gradient_descent(steps):
    output = steps("descent --format markdown")
    assert output.table("θ")["θ"] == ["1", "0.2", "0.04", "0.008", "0.0016"]
    assert "f(θ) = θ²" in output
    assert "Converged after 4 steps." in output


def test_lp_distances(steps):
    output = steps("knn --format markdown")
    table = output.split("| nearest")[0].splitlines()
    assert [line.replace(" ", "") for line in table if line.startswith("| x")] == [
        "|x1|(5,1)|A|4|4|4|4|4|",
        "|x2|(4,4)|B|6|4.2426|3.7798|3.5676|3|",
    ]
    assert [cells[0] for cells in output.table("p = ∞").values()] == ["nearest", "x1", "x1", "x2", "x2", "x2"]
    assert "Prediction: A." in output
    assert "Prediction: B." in steps("knn --p 3")


def test_cover_and_hart(steps):
    output = steps("knn")
    assert "P = 0.18 with K = 2 classes, the Bayes error P* obeys 0.1 ≤ P* ≤ 0.18" in output
    assert "large samples" in output


@pytest.mark.parametrize("axis", ["cycle", "variance"])
def test_kd_tree(steps, axis):
    tree = "(7, 2) on x\n├── (5, 4) on y\n│   ├── (2, 3)\n│   └── (4, 7)\n└── (9, 6) on y\n    └── (8, 1)\n"
    assert tree in steps(f"kdtree --axis {axis}")


@pytest.mark.parametrize(
    ("query", "tried", "splits", "nearest"),
    [
        ("2.1,3.1", {"(2, 3)": "0.1414", "(5, 4)": "3.0364"}, ["prune right of y = 4"], "0.1414"),
        ("2,4.5", {"(4, 7)": "3.2016", "(5, 4)": "3.0414", "(2, 3)": "1.5"}, ["cross y = 4"], "1.5"),
        ("3,4.5", {"(4, 7)": "2.6926", "(5, 4)": "2.0616", "(2, 3)": "1.8028"}, ["cross y = 4"], "1.8028"),
    ],
)
def test_kd_search(steps, query, tried, splits, nearest):
    output = steps(f"kdtree --query {query} --format markdown")
    table = output.table("Action")
    lines = list(zip(table["Node"], table["Action"], table["Distance"], strict=True))
    measured = [(node, distance) for node, action, distance in lines if action in ("try leaf", "backtrack")]
    assert measured[:-1] == list(tried.items())
    assert [action for action in table["Action"] if action[:5] in ("cross", "prune")] == [
        *splits,
        "prune right of x = 7",
    ]
    assert f"Nearest: (2, 3) at {nearest}." in output


BAYES = {
    0: ["6/15 × 2/6 × 3/6 = 1/15", "9/15 × 3/9 × 1/9 = 1/45", "1/15 + 1/45 = 4/45", "4/45 = 3/4", "4/45 = 1/4"],
    1: ["7/17 × 3/9 × 4/9 = 28/459", "10/17 × 4/12 × 2/12 = 5/153", "= 43/459", "43/459 = 28/43", "43/459 = 15/43"],
}


@pytest.mark.parametrize("alpha", [0, 1])
def test_naive_bayes(steps, alpha):
    names = ["P(Y = -1, x)", "P(Y = 1, x)", "P(x)", "P(Y = -1 | x)", "P(Y = 1 | x)"]
    output = steps(f"bayes --alpha {alpha}")
    lines = [line.strip() for line in output.splitlines() if line.startswith("  P(")]
    for line, name, working in zip(lines, names, BAYES[alpha], strict=True):
        assert line.startswith(name)
        assert f"{working} " in line
    assert output.endswith("Prediction: -1.\n")
    assert output in steps("bayes")


def test_naive_bayes_in_latex(steps):
    product = r"\frac{7}{17} \times  \frac{3}{9} \times  \frac{4}{9} = \frac{28}{459}"
    assert product.replace("  ", " ") in steps("bayes --format latex").replace("  ", " ")
