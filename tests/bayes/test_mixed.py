import datetime
import decimal
import math
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import StratifiedKFold, cross_val_score

from trivium import BernoulliNB, CategoricalNB, GaussianNB, MixedNB, MultinomialNB, load, save
from trivium._inputs.tokens import tokenize
from trivium.bayes import cuts, plan

KINDS = {"height": "gaussian", "gain": "binned", "town": "categorical", "member": "bernoulli", "note": "text"}


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    words = np.array(["late", "paid", "again", "kind", "rude", "call", "back", "soon"])
    columns = {
        "height": rng.normal(170 + 8 * y, 7),
        "gain": np.exp(rng.normal(2 * y, 2)),
        "town": np.array(["Bath", "New York", "York"])[rng.integers(2, size=600) + y],
        "member": rng.random(600) < 0.3 + 0.4 * y,
        "note": [" ".join(words[rng.integers(7, size=4) + label]) for label in y],
    }
    return pl.DataFrame(columns), y


def test_the_model_is_the_product_of_its_likelihoods_and_one_prior(people):
    X, y = people
    model = MixedNB().fit(X, y)
    assert model.kinds_ == KINDS
    parts = [
        (GaussianNB(), X[["height"]]),
        (CategoricalNB(), np.searchsorted(model.plan_["gain"], X["gain"])[:, None]),
        (CategoricalNB(), X[["town"]]),
        (BernoulliNB(), X[["member"]]),
        (MultinomialNB(), CountVectorizer(analyzer=tokenize).fit_transform(X["note"])),
    ]
    expected = sum(part.fit(cells, y).predict_joint_log_proba(cells) for part, cells in parts)
    assert_allclose(model.predict_joint_log_proba(X), expected - 4 * model.class_log_prior_)


@pytest.mark.parametrize(
    "form",
    [
        pl.DataFrame.to_pandas,
        lambda X: X.to_pandas().convert_dtypes(),
        lambda X: X.to_pandas().astype(object),
        lambda X: X.to_pandas(use_pyarrow_extension_array=True),
        pl.DataFrame.to_arrow,
        pl.DataFrame.rows,
    ],
)
def test_every_kind_of_table_gives_one_model(people, form):
    X, y = people
    row = pl.int_range(len(X))
    X = X.select(pl.when(row % 11 != at).then(name) for at, name in enumerate(X.columns))
    assert_allclose(MixedNB().fit(form(X), y).predict_proba(form(X)), MixedNB().fit(X, y).predict_proba(X))


def test_a_plan_makes_batches_give_the_model_of_fit(people, tmp_path):
    X, y = people
    streamed = MixedNB(kinds=MixedNB().choose_plan(X, y))
    for rows in np.split(np.argsort(y), [1, 250]):
        save(streamed.partial_fit(X[rows], y[rows], classes=[0, 1]), tmp_path / "model")
        streamed = load(tmp_path / "model")
    assert_allclose(streamed.predict_proba(X), MixedNB().fit(X, y).predict_proba(X))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, lambda X: pd.DataFrame(X).astype("Float64")])
def test_a_wide_table_gets_the_plan_of_each_column_alone(frame, monkeypatch):
    monkeypatch.setattr(cuts, "_BLOCK_CELLS", 3000)
    random, y = np.random.default_rng(0), np.arange(200) % 2
    X = (random.normal(size=(200, 20)) + 2 * y[:, None]) ** np.resize([1, 6], 20)
    X[random.random(X.shape) < 0.1] = np.nan
    alone = [MixedNB().choose_plan(column[:, None], y)[0] for column in X.T]
    assert 0 < alone.count("gaussian") < 20
    assert list(MixedNB().choose_plan(frame(X), y).values()) == alone


def test_partial_fit_keeps_the_plan_of_its_first_batch(people):
    X, y = people
    model = MixedNB().partial_fit(X[:200], y[:200], classes=[0, 1]).partial_fit(X[200:], y[200:])
    assert model.plan_ == MixedNB().choose_plan(X[:200], y[:200]) != MixedNB().choose_plan(X, y)


def test_the_sample_is_seeded_and_spans_sorted_rows(people, monkeypatch):
    monkeypatch.setattr(plan, "SAMPLE_ROWS", 250)
    monkeypatch.setattr(cuts, "_BLOCK_CELLS", 100)
    X, y = people
    X, y = X[np.argsort(y)], np.sort(y)
    first, again, other = (MixedNB(random_state=seed).fit(X, y) for seed in (0, 0, 1))
    assert first.plan_ == again.plan_ != other.plan_
    assert first.plan_["gain"]
    assert first.kinds_["note"] == "text"


def test_spikes_get_bins_of_their_own():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=4000)
    x = np.where((y == 1) & (rng.random(4000) < 0.5), 0.25, rng.normal(size=4000))
    low, high = MixedNB().choose_plan(x[:, None], y)[0]
    assert_array_equal((low < x) & (x <= high), x == 0.25)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["这本书很好看", "物流太慢了", "质量不错", "不会再买"], "text"),
        (["青绿", "乌黑"] * 2, "categorical"),
        (["Adelie Penguin (Pygoscelis adeliae)", "Gentoo penguin (Pygoscelis papua)"] * 2, "categorical"),
        (["a1", "b2", "c3", "d4"], "categorical"),
        (pd.Categorical([1, 2, 3, 4]), "categorical"),
        ([1, "n/a", 3, 4], "categorical"),
        ([None] * 4, "categorical"),
        ([True, None, False, True], "bernoulli"),
        ([0, 1] * 6, "binned"),
        ([decimal.Decimal(n) / 4 for n in (1, 9, 2, 8)], "gaussian"),
    ],
)
def test_kinds_are_inferred(cells, kind):
    assert MixedNB().fit(pd.DataFrame({"a": cells}), np.arange(len(cells)) % 2).kinds_ == {"a": kind}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "start",
    [
        datetime.date(2024, 1, 1),
        datetime.datetime(2024, 1, 1, 9),
        datetime.datetime(2024, 1, 1, tzinfo=datetime.timezone(datetime.timedelta(hours=8))),
        datetime.timedelta(0),
    ],
    ids=repr,
)
def test_times_are_numbers(frame, start):
    days, y = [0, 1, 3, 4, None], [0, 0, 1, 1, 1]
    times = [None if day is None else start + datetime.timedelta(day) for day in days]
    model, expected = MixedNB().fit(frame({"when": times}), y), GaussianNB().fit(np.array([days], float).T, y)
    assert_allclose(
        model.predict_log_proba(frame({"when": times})), expected.predict_log_proba(np.array([days], float).T)
    )
    assert_allclose(model.explain({"when": times[1]}).posteriors, expected.predict_proba([[1]])[0])


def test_a_value_on_a_cut_is_in_the_lower_bin_in_any_units():
    X, y = np.array([[3], [11]] * 6), [0, 1] * 6
    for unit in np.random.default_rng(0).random(30):
        assert MixedNB().fit(X * unit, y).predict([[7 * unit]]) == 0


def test_kinds_go_by_label_before_position():
    X = pd.DataFrame({1: [1, 2, 3, 4], 0: [1, 2, 3, 4]})
    assert MixedNB(kinds={0: "categorical"}).fit(X, [0, 0, 1, 1]).kinds_ == {1: "gaussian", 0: "categorical"}


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"heigth": "gaussian"}, "'heigth', which X does not have"),
        ({"height": "normal"}, "kind of column 'height' must be"),
        ({"height": [2, 1]}, "ascending cuts"),
        ({"town": "gaussian"}, "Column 'town' must hold numbers, but row 0 holds"),
    ],
)
def test_bad_kinds_are_named(people, kinds, message):
    with pytest.raises(ValueError, match=message):
        MixedNB(kinds=kinds).fit(*people)


def test_columns_in_another_order_are_refused(people):
    X, y = people
    with pytest.raises(ValueError, match="same order"):
        MixedNB().fit(X, y).predict(X[:, ::-1])


def test_an_explanation_is_in_the_users_names_and_values(people):
    X, y = people
    model = MixedNB(kinds={"gain": [1, 10]}).fit(X, y)
    row = {"note": "Paid, PAID twice", "member": None, "town": "Hull", "gain": 10, "height": 180.5}
    record = model.explain(row)
    assert [(term.feature, term.value, term.kind, term.skipped) for term in record.terms] == [
        ("height", 180.5, "gaussian", None),
        ("gain", 10, "binned", None),
        ("town", "Hull", "categorical", "unseen"),
        ("member", None, "bernoulli", "missing"),
        ("note", "paid", "count", None),
        ("note", "twice", "count", "unseen"),
    ]
    height, gain, _, _, paid, _ = record.terms
    first = X.filter(y == 0)
    assert height.means[0] == pytest.approx(first["height"].mean())
    assert gain.interval == (1, 10)
    assert gain.frequencies[0].count == first["gain"].is_between(1, 10).sum()
    assert (paid.power, paid.frequencies[0].count) == (2, Counter(" ".join(first["note"]).split())["paid"])
    assert model.explain(row | {"gain": 11}).terms[1].interval == (10, math.inf)
    for same in (pd.Series(row), pl.DataFrame([row]), [row[name] for name in X.columns]):
        assert model.explain(same) == record
    with pytest.raises(ValueError, match="'town'"):
        model.explain({name: value for name, value in row.items() if name != "town"})


def test_texts_with_no_words_leave_the_priors():
    model = MixedNB(kinds={0: "text"}).fit([["..."], [None], [""]], [0, 1, 1])
    assert_allclose(model.predict_proba([["new words"]]), [[1 / 3, 2 / 3]])


def test_penguins(penguins_csv):
    X = pl.read_csv(penguins_csv, null_values="NA")
    assert cross_val_score(MixedNB(), X.drop("species"), X["species"]).mean() > 0.96


def test_adult(public_data):
    options = {"header": None, "skipinitialspace": True, "na_values": "?", "comment": "|"}
    train, test = (pd.read_csv(public_data(name), **options) for name in ("adult.data", "adult.test"))
    assert MixedNB().fit(train.iloc[:, :-1], train[14]).score(test.iloc[:, :-1], test[14].str.rstrip(".")) >= 0.835


def test_sms(public_data):
    messages = pl.read_csv(public_data("SMSSpamCollection"), separator="\t", has_header=False, quote_char=None)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(MixedNB(), messages[:, 1:], messages[:, 0], cv=folds).mean() >= 0.98


def test_a_column_of_gaps_gets_its_kind_whatever_stands_beside_it():
    numbers = pl.DataFrame({"empty": pl.Series([None] * 4, dtype=pl.Int64), "mass": [1.0, 2, 7, 8]})
    for X in numbers, numbers.with_columns(island=pl.lit("Dream")):
        assert MixedNB().fit(X, [0, 0, 1, 1]).kinds_["empty"] == "gaussian"
