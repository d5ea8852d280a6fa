import pickle
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from trivium import TableClassifier, read_table
from trivium.tables import limits
from trivium.tables.candidates import MODELS, Rows, fold_tasks, inseparable_allowed
from trivium.tables.coding import Coding
from trivium.tables.columns import decide_columns, features_of
from trivium.tables.folds import assign_folds, copy_groups, stratified_sample
from trivium.tables.options import ReadOptions
from trivium.tables.predictor import Predictor
from trivium.tables.reading import open_table


@pytest.fixture(scope="module")
def penguins(penguins_csv):
    return read_table(penguins_csv)


@pytest.fixture(scope="module", params=MODELS)
def fitted(request, penguins):
    return TableClassifier(request.param).fit(penguins, "species")


def noise(n_rows, n_columns=4, seed=0):
    random = np.random.default_rng(seed)
    return pl.DataFrame(random.normal(size=(n_rows, n_columns))), random.choice(["a", "b"], n_rows)


def notes(model):
    return "\n".join(model.notes_)


def kind_of(cells, name="x"):
    frame = pl.DataFrame({name: cells, "other": np.linspace(0, 1, len(cells)) + 0.01})
    column = decide_columns(frame, {})[0]
    return column.reason or column.kind


@parametrize_with_checks([TableClassifier("bayes", cv=2)])
def test_the_estimator_contract(estimator, check):
    check(estimator)


def test_auto_keeps_the_best_on_penguins(penguins):
    model = TableClassifier().fit(penguins, "species")
    accuracies = {name: trial.scores.accuracy for name, trial in model.trials_.items()}
    assert set(accuracies) == {"perceptron", "knn", "bayes"}
    assert model.best_score_ == accuracies[model.best_model_] == max(accuracies.values()) >= 0.98
    assert model.trials_["knn"].scores.baseline == 152 / 344
    assert max(setting["n_neighbors"] for setting in model.trials_["knn"].settings) == 50


def test_pandas_and_polars_give_one_model(fitted, penguins, penguins_csv):
    frame = pd.read_csv(penguins_csv).astype({"island": "category", "year": "Int64"})
    labels = frame.pop("species")
    model = TableClassifier(fitted.model).fit(frame, labels)
    assert (model.best_score_, model.best_params_) == (fitted.best_score_, fitted.best_params_)
    assert model.predict(penguins).tolist() == fitted.predict(frame).tolist()
    assert pickle.loads(pickle.dumps(model)).score(frame, labels) > 0.97


def test_one_row_with_a_gap_and_its_columns_reordered(fitted, penguins):
    row = penguins[200].with_columns(sex=None).drop("species")
    assert fitted.predict(row.select(row.columns[::-1]).rename(str.upper)).tolist() == ["Gentoo"]


def test_only_a_perceptron_has_no_probabilities(fitted, penguins):
    if fitted.model == "perceptron":
        assert not hasattr(fitted, "predict_proba")
    else:
        assert (fitted.classes_[fitted.predict_proba(penguins).argmax(axis=1)] == fitted.predict(penguins)).all()


def test_new_rows_are_checked_against_training(fitted, penguins):
    with pytest.warns(UserWarning, match="'body_mass_g' has values far outside"):
        fitted.predict(penguins[0].with_columns(pl.col("body_mass_g") / 1000))
    with pytest.warns(UserWarning, match="'island' has categories not seen in training, in 1 row: 'Atlantis'"):
        assert fitted.predict(penguins[200].with_columns(island=pl.lit("Atlantis"))).tolist() == ["Gentoo"]
    shouted = penguins.with_columns(pl.col("island").str.to_uppercase())
    assert (fitted.predict(shouted) == fitted.predict(penguins)).all()
    with pytest.raises(ValueError, match="1 column that the table lacks: 'sex'"):
        fitted.predict(penguins.drop("sex"))
    with pytest.raises(ValueError, match="row 0 has inf in 'year'"):
        fitted.predict(penguins[0].with_columns(year=np.inf))


def test_evaluate_stops_at_unknown_labels(fitted, penguins):
    dotted = penguins.with_columns(pl.col("species") + ".")
    for allow in (False, True):
        with pytest.raises(ValueError, match=r"Found: 'Adelie\.'.*Known: 'Adelie'"):
            fitted.evaluate(dotted, allow_unknown_labels=allow)
    some = pl.concat([penguins[:3], dotted[:1]])
    with pytest.raises(ValueError, match="--allow-unknown-labels"):
        fitted.evaluate(some)
    scores = fitted.evaluate(some, allow_unknown_labels=True)
    assert (scores.accuracy, scores.classes[-1]) == (0.75, "Adelie.")


def test_explanations_are_in_the_users_terms(fitted, penguins):
    record = fitted.explain(penguins.row(200, named=True))
    assert (record.prediction, record.classes) == ("Gentoo", ("Adelie", "Chinstrap", "Gentoo"))
    if fitted.model == "knn":
        assert all(voter.label == penguins["species"][voter.row] for voter in record.neighbors)
        assert (record.neighbors[0].row, record.neighbors[0].distance) == (200, 0)
    elif fitted.model == "bayes":
        assert ("body_mass_g", penguins["body_mass_g"][200]) in [(term.feature, term.value) for term in record.terms]
    else:
        assert {"island = Biscoe", f"body_mass_g = {penguins['body_mass_g'][200]}"} <= set(record.feature_names)
        for plane in record.planes:
            assert sum(term.product for term in plane.terms) + plane.intercept == pytest.approx(plane.score, rel=1e-4)


@pytest.mark.parametrize(
    ("cells", "name", "kind"),
    [
        (list(range(1, 18)), "x", "ID"),
        (np.random.default_rng(0).permutation(500)[:300], "x", "ID"),
        ([7, 1003, 90, 55], "customerId", "ID"),
        ([f"N{n}A" for n in range(30)], "x", "ID"),
        ([n * n * 37 for n in range(30)], "paid", "number"),
        ([1, 2, 3] * 10, "shop_id", "number"),
        (["a"] * 5, "x", "constant"),
        ([None] * 5, "x", "empty"),
        (["x", None] * 5, "x", "category"),
        (["Bachelor of fine arts", "Master of business administration"] * 9, "x", "category"),
        ([f"we liked part {n} a lot" for n in range(20)], "x", "text"),
        ([f"这本书很好看，第{n}章也不错" for n in range(20)], "x", "text"),
        ([[n] for n in range(5)], "x", "nested"),
    ],
)
def test_what_a_column_is_taken_for(cells, name, kind):
    assert kind_of(cells, name) == kind


def test_an_id_that_gives_the_label_away_is_set_aside_unless_asked_for():
    X, _ = noise(60)
    X, y = X.with_columns(n=pl.int_range(60)), ["a"] * 30 + ["b"] * 30
    assert TableClassifier("bayes").fit(X, y).best_score_ < 0.75
    assert TableClassifier("bayes", kinds={"N": "number"}).fit(X, y).best_score_ > 0.9


@pytest.mark.parametrize("model", MODELS)
def test_free_text_in_chinese(model):
    things = ["这本书", "这部电影", "这家饭店", "这个手机", "那件衣服", "那台电脑"]
    praise, blame = ["很好看", "非常满意", "质量很好", "值得推荐"], ["太差了", "非常失望", "质量太差", "后悔购买"]
    texts = [f"{thing}{a}，{b}" for words in (praise, blame) for thing in things for a in words for b in words]
    fitted = TableClassifier(model).fit({"评论": texts}, ["好"] * 96 + ["差"] * 96)
    assert fitted.predict({"评论": ["物流很好，我很满意", "服务太差，很失望"]}).tolist() == ["好", "差"]
    assert model != "knn" or fitted.best_params_["metric"] == "cosine"


def test_dates_give_their_weekday():
    days = [date(2023, 1, 1) + timedelta(n) for n in range(200)]
    model = TableClassifier("bayes").fit({"day": list(map(str, days))}, [day.weekday() > 4 for day in days])
    assert model.predict({"day": [date(2023, 7, 29), date(2023, 7, 31)]}).tolist() == [True, False]


def test_copies_of_a_row_cannot_raise_the_score():
    X, y = noise(100)
    model = TableClassifier("knn").fit(pl.concat([X] * 3).with_row_index("id"), np.tile(y, 3))
    assert model.best_score_ < 0.65
    assert "200 rows repeat another" in notes(model)


def test_a_few_possible_rows_are_not_copies():
    model = TableClassifier("bayes").fit({"x": list("pqr") * 20}, list("abc") * 20)
    assert model.best_score_ == 1
    assert "gives the label away" in notes(model)


def test_a_rule_on_a_few_flags_can_be_learned_in_every_fold():
    """If equal rows shared a fold, each would be asked about the one pair of flags that it had never seen."""
    a, b = np.random.default_rng(0).integers(2, size=(2, 200))
    assert TableClassifier("knn").fit({"a": a, "b": b}, a ^ b).best_score_ == 1


def test_a_category_is_no_id_though_the_other_columns_follow_from_it():
    towns = [f"town{n}" for n in range(12)] * 3
    frame = pd.DataFrame({"town": towns, "land": pd.Categorical([len(town) for town in towns])})
    model = TableClassifier("bayes").fit(frame, list("ab") * 18)
    assert [column.kind for column in model.columns_] == ["category", "category"]


@pytest.mark.parametrize("name", ["*", "^a", "", "a b.c"])
def test_any_name_will_do(name):
    frame = pd.DataFrame({name: ["p", "q", None] * 4, name * 2 + "n": [0.5, 1.5, None] * 4})
    assert TableClassifier().fit(frame, list("abb") * 4).predict(frame[:2]).tolist() == ["a", "b"]


def test_folds_are_shuffled_and_stratified():
    codes = np.repeat([0, 1, 2], [50, 20, 10])
    folds = assign_folds(np.arange(80), codes, 5, np.random.RandomState(0))
    assert [np.bincount(codes[folds == fold]).tolist() for fold in range(5)] == [[10, 4, 2]] * 5
    assert folds[:50].tolist() not in (sorted(folds[:50]), [0, 1, 2, 3, 4] * 10)
    assert copy_groups(pl.DataFrame({"x": [5.0, None, 5.0, 1.0, None]})).tolist() == [0, 1, 0, 2, 1]


@pytest.mark.parametrize("model", MODELS)
def test_a_fold_is_predicted_as_a_model_of_its_training_rows_alone_would(model, penguins):
    rare = pl.Series("rare", [f"r{n % 200}" for n in range(344)])
    frame = penguins.drop("species").with_columns(rare, outlier=pl.int_range(344).cast(pl.Float64).pow(4.5))
    columns = decide_columns(frame, {"rare": "category"})
    features, codes = features_of(frame, columns), penguins["species"].rank("dense").to_numpy().astype(np.int32) - 1
    train, test = np.arange(300), np.arange(300, 344)
    rows = Rows(features, codes, columns, Coding.decide(features, columns))
    with inseparable_allowed():
        tried = [each for task in fold_tasks(model, rows, train, test, 50, 0) for each in task()]
    for setting, predicted in tried[:: 47 if model == "knn" else 1]:
        alone = Predictor.fit(model, setting, features[train], codes[train], columns, 0)
        assert alone.estimator.predict(alone.inputs(features[test])).tolist() == predicted.tolist()


def test_the_luckiest_setting_is_not_reported_as_the_score():
    trials = [TableClassifier("knn").fit(*noise(60, seed=seed)).trials_["knn"] for seed in range(6)]
    assert np.mean([trial.accuracies.max() for trial in trials]) > 0.6
    assert np.mean([trial.scores.accuracy for trial in trials]) < 0.56


def test_a_useless_model_is_called_so():
    X, _ = noise(200)
    assert "No model clearly beats the baseline" in notes(TableClassifier().fit(X, ["a", "a", "a", "b"] * 50))


def test_a_large_table_is_searched_on_a_sample_and_fitted_whole(penguins):
    model = TableClassifier("knn", search_rows=100).fit(penguins, "species")
    assert model.trials_["knn"].scores.rows == 100
    assert "sample of 100 rows" in notes(model)
    assert len(model.training_rows_) == 344
    codes = np.repeat([0, 1], [9998, 2])
    assert np.bincount(codes[stratified_sample(codes, 100, np.random.RandomState(0))]).tolist() == [100, 2]


@pytest.mark.parametrize("sizes", [(30, 1), (30, 2, 1), (1, 1), (2, 1)])
def test_classes_of_one_or_two_rows(sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    model = TableClassifier().fit(noise(len(y))[0], y)
    assert model.classes_.tolist() == list(range(len(sizes)))
    assert "fewer than 5 rows" in notes(model)


def test_rows_without_a_label_are_left_out_and_told(penguins):
    frame = penguins.with_columns(penguins["species"].clone().scatter([0, 5], None))
    with pytest.warns(UserWarning, match="left out 2 rows with no label, from row 0"):
        model = TableClassifier("knn").fit(frame, "species")
    assert model.explain(penguins[200]).neighbors[0].row == 200


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units(unit):
    X, _ = noise(80, 1)
    y = X.to_series() > 0
    assert TableClassifier("perceptron").fit(X * unit, y.rename("y")).best_score_ > 0.9


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (np.linspace(0, 1, 100), "continuous number"),
        (np.arange(100) % 30 + 18, "continuous number"),
        (np.arange(100), "looks like an ID"),
        ([f"u{n}" for n in range(100)], "looks like an ID"),
        (["a"] * 100, "only one class"),
    ],
)
def test_targets_that_are_not_classes(y, cause):
    with pytest.raises(ValueError, match=cause):
        TableClassifier().fit(noise(100)[0], y)


def test_numbered_classes_and_half_steps_are_classes():
    X, _ = noise(120)
    for y in (np.arange(120) % 30, np.arange(120) % 4 / 2):
        assert TableClassifier("bayes").fit(X, y).classes_.tolist() == np.unique(y).tolist()


def test_limits_and_other_refusals(penguins):
    many = np.arange(2 * (limits.CATEGORIES + 1)) // 2
    with pytest.raises(ValueError, match="too many classes"):
        TableClassifier().fit({"x": many}, many)
    with pytest.raises(ValueError, match="too many categories in 'x'"):
        TableClassifier(kinds={"x": "category"}).fit({"x": many}, many % 2)
    with pytest.raises(ValueError, match="no column is left"):
        TableClassifier().fit({"x": [1, 1, 1, 1]}, list("abab"))
    with pytest.raises(ValueError, match="also a column of X"):
        TableClassifier().fit(penguins, penguins["species"])
    with pytest.raises(ValueError, match="Did you mean 'species'"):
        TableClassifier().fit(penguins, "speces")


@pytest.mark.parametrize(("model", "least"), [("perceptron", 0.85), ("knn", 0.84), ("bayes", 0.835)])
def test_adult(public_data, model, least):
    fitted = TableClassifier(model).fit(read_table(public_data("adult.data")), "last")
    with pytest.warns(UserWarning, match="Skipped 1 line"):
        test = read_table(public_data("adult.test"), like=fitted)
    assert fitted.evaluate(test.with_columns(pl.last().str.strip_suffix("."))).accuracy >= least


def test_sms(public_data):
    model = TableClassifier().fit(read_table(public_data("SMSSpamCollection")), "first")
    assert model.best_score_ >= 0.983
    assert model.trials_[model.best_model_].scores.recall[1] >= 0.9


def test_labels_that_are_equal_only_as_numbers_are_not_merged(tmp_path):
    path = tmp_path / "sections.csv"
    path.write_text("x,section\n" + "0.5,1.1\n1.5,1.10\n2.5,2.1\n" * 5)
    with pytest.raises(ValueError, match=r"'1\.1', '1\.10'.*--category"):
        TableClassifier().fit(open_table(path, ReadOptions()), "section")
    with pytest.warns(UserWarning, match="would merge"):
        assert TableClassifier("bayes").fit(read_table(path), "section").classes_.tolist() == ["1.1", "1.10", "2.1"]


@pytest.mark.parametrize("classes", [(0.5, 1.5), (date(2020, 1, 1), date(2021, 1, 1)), (False, True), ("a", "b")])
def test_score_takes_the_labels_that_fit_takes(classes):
    X, y = pl.DataFrame({"x": [0.1, 0.2, 0.3, 5.1, 5.2, 5.3] * 4}), ([classes[0]] * 3 + [classes[1]] * 3) * 4
    model = TableClassifier("bayes").fit(X, y)
    asked, labels = X[[0, 1, 3, 4]], [classes[0], classes[1], classes[1], None]
    with pytest.warns(UserWarning, match="left out 1 row"):
        assert model.score(asked, labels) == pytest.approx(2 / 3)
    with pytest.warns(UserWarning, match="left out 1 row"):
        assert model.score(asked, labels, sample_weight=[1, 6, 1, 100]) == 0.25
    with pytest.raises(ValueError, match="labels differ"):
        model.score(asked, ["p", "q", "p", "q"])
