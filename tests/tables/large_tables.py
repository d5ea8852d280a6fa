"""Tables for the tests of batches. They are small, and so are the batches."""

import numpy as np
import polars as pl

BATCH_BYTES = 6000


def mixed_table(n_rows=600, seed=0):
    """Sorted by class, with gaps, dates, text that spans lines, and a category and a fraction that come late."""
    rng = np.random.default_rng(seed)
    code = np.sort(rng.integers(3, size=n_rows))
    words = np.array(["red", "green", "blue", 'a "tall" one', "wide,\nflat", "old", "new"])
    place = np.arange(n_rows)
    return pl.DataFrame(
        {
            "id": place + 1,
            "mass": np.where(rng.random(n_rows) < 0.1, np.nan, (rng.normal(code * 2) * 100).round(2)),
            "legs": rng.integers(4, size=n_rows) + code + 0.5 * (place == n_rows - 2),
            "soil": np.where(place > n_rows - 9, "peat", np.array(["clay", "loam"])[rng.binomial(1, 0.2 + 0.3 * code)]),
            "seen": np.datetime64("2020-01-01") + rng.integers(900, size=n_rows),
            "remark": [" ".join(words[rng.integers(5, size=5) + each]) for each in code],
            "tree": np.array(["alder", "birch", "cedar"])[code],
        },
        nan_to_null=True,
    )


def numbers_table(n_rows, seed=0):
    """Two overlapping classes, one after the other."""
    code = np.arange(n_rows) * 2 // n_rows
    X = np.random.default_rng(seed).normal(size=(n_rows, 4)) + code[:, None]
    return pl.DataFrame(X.round(3), list("abcd")).with_columns(y=code)
