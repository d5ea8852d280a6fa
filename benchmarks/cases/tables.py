"""`trivium train` as a whole process: start, read, search, fit on all rows and save."""

import json
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Case, Race, public_data

TITLE = "Tables"


@cache
def scratch():
    return tempfile.TemporaryDirectory()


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
    path = Path(scratch().name, "customers.csv")
    frame.with_columns(pl.when(pl.Series(random.random(n_rows) > 0.02)).then("x1")).write_csv(path)
    return path


def python(*arguments):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, check=True)
    return json.loads(done.stdout)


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
        {"pandas + scikit-learn": peer},
        check,
    )


CASES = [
    Case("trivium train, adult", lambda: race(public_data("adult.data"), 15, "none", 10_000), target=3),
    Case("trivium train, 1M rows", lambda: race(customers(1_000_000), 11, "header", 13_000), target=3),
]
