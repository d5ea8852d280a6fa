"""The commands as whole processes, and the calls behind them. `train` reads, searches, fits on all rows and saves."""

import json
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

import trivium
from benchmarks.harness import Case, Race, public_data

TITLE = "Tables"
PEERS = "pandas + scikit-learn"


@cache
def scratch():
    return tempfile.TemporaryDirectory()


@cache
def customers(n_rows):
    """Six numbers, one of them with gaps, and four categories; the label is a noisy function of most of them."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(n_rows, 6))
    levels = [random.integers(size, size=n_rows) for size in (2, 5, 12, 30)]
    score = numbers @ random.normal(size=6) + sum(random.normal(size=30)[codes] for codes in levels)
    frame = pl.DataFrame(
        {f"x{at}": (column * 10.0**at).round(2) for at, column in enumerate(numbers.T)}
        | {f"c{at}": "level " + pl.Series(codes).cast(pl.String) for at, codes in enumerate(levels)}
        | {"label": np.where(score + random.normal(size=n_rows) > np.median(score), "yes", "no")}
    )
    path = Path(scratch().name, f"customers-{n_rows}.csv")
    frame.with_columns(pl.when(pl.Series(random.random(n_rows) > 0.02)).then("x1")).write_csv(path)
    return path


def python(*arguments):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, check=True)
    return json.loads(done.stdout or "null")


def race(path, target, header, search_rows):
    """`search_rows` is the sample that trivium takes by default, which the check confirms."""
    out = Path(scratch().name, "model")

    def peer():
        import pandas  # noqa: F401  (so that the harness can name it as missing)

        return lambda: python(Path(__file__).with_name("_train_peer.py"), path, target, header, search_rows, out)

    def check(ours, theirs):
        assert abs(ours["rows"] - theirs["rows"]) <= 1
        assert abs(ours["accuracy"] - theirs["accuracy"]) < 0.015

    return Race(
        lambda: python("-m", "trivium", "train", path, "--target", target, "--out", out, "--json"),
        {PEERS: peer},
        check,
    )


@cache
def our_model():
    return trivium.TableClassifier("perceptron").fit(trivium.read_table(customers(20_000)), "label")


@cache
def their_model():
    import pandas as pd
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import SGDClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    table = pd.read_csv(customers(20_000))
    numbers, words = (list(table.filter(regex=start)) for start in ("^x", "^c"))
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers), (OneHotEncoder(handle_unknown="ignore"), words)
    )
    perceptron = SGDClassifier("perceptron", penalty=None, learning_rate="constant", eta0=1, average=True)
    return make_pipeline(prepare, perceptron).fit(table, table.pop("label"))


def mostly_equal(ours, theirs):
    assert np.mean(np.asarray(ours) == np.asarray(theirs)) > 0.9


def command(name, n_rows):
    path = customers(n_rows)
    ours, theirs, our_out, their_out = (Path(scratch().name, file) for file in ("a", "b", "a.csv", "b.csv"))
    trivium.save(our_model(), ours)
    arguments = {
        "predict": [ours, path, "--out", our_out],
        "evaluate": [ours, path, "--json"],
        "neighbors": [path, "--k", 3, "--columns", "x0,x2,x3", "--out", our_out],
    }

    def peer():
        import joblib

        joblib.dump(their_model(), theirs)
        return lambda: python(Path(__file__).with_name("_use_peer.py"), name, theirs, path, their_out)

    def check(our_scores, their_scores):
        if name == "evaluate":
            assert abs(our_scores["accuracy"] - their_scores["accuracy"]) < 0.02
        elif name == "predict":
            mostly_equal(*(pl.read_csv(out)["prediction"] for out in (our_out, their_out)))
        else:
            np.testing.assert_allclose(*(pl.read_csv(out)["distance"] for out in (our_out, their_out)))

    return Race(lambda: python("-m", "trivium", name, *arguments[name]), {PEERS: peer}, check)


def with_quotes(path):
    """As R writes a table."""
    pl.read_csv(path).write_csv(quoted := path.with_suffix(".quoted.csv"), quote_style="non_numeric")
    return quoted


def reading(path, beside="pandas"):
    """pandas takes the encoding, the dialect and the header as given. DuckDB finds the last two, as we do."""

    def peer():
        import pandas as pd

        return partial(pd.read_csv, path) if beside == "pandas" else lambda: duckdb.read_csv(path).pl()

    def check(ours, theirs):
        assert ours.shape == theirs.shape

    return Race(lambda: trivium.read_table(path), {beside: peer}, check)


def predicting(n_rows):
    frame, model = trivium.read_table(customers(max(n_rows, 20_000)))[:n_rows], our_model()

    def peer():
        return partial(their_model().predict, frame.to_pandas())

    return Race(lambda: model.predict(frame), {PEERS: peer}, mostly_equal)


def saving_and_loading():
    X = np.random.default_rng(0).normal(size=(200_000, 32))
    y, path = X[:, 0] > 0, Path(scratch().name, "neighbors")
    model = trivium.KNeighborsClassifier().fit(X, y)

    def peer():
        import joblib
        from sklearn.neighbors import KNeighborsClassifier

        theirs = KNeighborsClassifier().fit(X, y)
        return lambda: joblib.dump(theirs, path) and joblib.load(path)

    def check(ours, theirs):
        assert (ours.predict(X[:50]) == theirs.predict(X[:50])).all()

    return Race(lambda: trivium.save(model, path) or trivium.load(path), {"joblib": peer}, check)


CASES = [
    Case("trivium train, adult", lambda: race(public_data("adult.data"), 15, "none", 10_000), target=3),
    Case("trivium train, 1M rows", lambda: race(customers(1_000_000), 11, "header", 13_000), target=3),
    Case("trivium predict, 200k rows", lambda: command("predict", 200_000)),
    Case("trivium evaluate, 200k rows", lambda: command("evaluate", 200_000)),
    Case("trivium neighbors, 20k rows, k = 3", lambda: command("neighbors", 20_000)),
    Case("read_table, 300 rows", lambda: reading(customers(300))),
    Case("read_table, 200k rows", lambda: reading(customers(200_000))),
    Case("read_table, 200k rows, text in quotes", lambda: reading(with_quotes(customers(200_000)))),
    Case("read_table, 300 rows, beside DuckDB", lambda: reading(customers(300), "DuckDB")),
    Case("read_table, 200k rows, beside DuckDB", lambda: reading(customers(200_000), "DuckDB")),
    Case("TableClassifier predict, 1 row", lambda: predicting(1)),
    Case("TableClassifier predict, 200k rows", lambda: predicting(200_000)),
    Case("save and load k-NN, 200k × 32", saving_and_loading),
]
