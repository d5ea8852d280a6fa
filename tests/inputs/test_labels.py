import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from trivium._inputs.labels import check_target, encode_declared, encode_labels

WORDS = ["spam", "ham", "", "好瓜", "hams"]


def encoded(y):
    return encode_labels(check_target(None, y, len(y)))


@pytest.mark.parametrize("n_rows", [50, 140_000])
@pytest.mark.parametrize(
    "labels",
    [
        np.array([7, -3, 2**62, 0]),
        np.arange(5000) << 40,
        np.array([3, 1], np.int16),
        np.array([127, -128, 0], np.int8),
        np.array([2**64 - 1, 2**64 - 9], np.uint64),
        np.array([1, 0, 2], ">i4"),
        np.array(["a" * 20 + "b", "a" * 21]),
        np.array([True, False]),
        np.array([0.0, -0.0, 2.0]),
        np.array(WORDS),
        np.array([*WORDS, "".join(["sp", "am"])], object),
    ],
    ids=lambda labels: f"{len(labels)} {labels.dtype}",
)
def test_labels_are_coded_as_sorting_codes_them(labels, n_rows):
    y = np.random.default_rng(0).choice(labels, 2 * n_rows)[::2]
    y[-1] = labels[0]
    classes, codes = encode_labels(y)
    expected_classes, expected_codes = np.unique(y, return_inverse=True)
    assert_array_equal(classes, expected_classes, strict=True)
    assert_array_equal(codes, expected_codes.astype(np.int32), strict=True)


SERIES = [
    pd.Series,
    lambda y: pd.Series(y, dtype=object),
    lambda y: pd.Series(y, dtype="category"),
    pl.Series,
    lambda y: pl.Series(y, dtype=pl.Categorical),
    lambda y: pa.chunked_array([y]),
]


@pytest.mark.parametrize("series", SERIES)
def test_text_series(series):
    classes, codes = encoded(series(["b", "c", "a", "b"]))
    assert classes.tolist() == ["a", "b", "c"]
    assert codes.tolist() == [1, 2, 0, 1]


@pytest.mark.parametrize("series", SERIES)
def test_a_gap_among_text_labels_is_named(series):
    with pytest.raises(ValueError, match="NaN or None at row 2"):
        encoded(series(["b", "a", None, "b"]))


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (pd.Series([2**53 + 1, 2**53], dtype="Int64"), [2**53, 2**53 + 1]),
        (pd.Series([True, False], dtype="boolean"), [False, True]),
        (np.array(["b", "a"], np.dtypes.StringDType()), ["a", "b"]),
    ],
)
def test_labels_keep_their_type(y, expected):
    assert repr(encoded(y)[0].tolist()) == repr(expected)


def test_categories_that_are_numbers_stay_numbers():
    assert encoded(pd.Series([5, 3, 5], dtype="category"))[0].dtype == np.int64


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.array([0.5, 1.0]), "Unknown label type"),
        (np.array([np.nan, 1.0]), "contains NaN"),
        (np.array([np.inf, 1.0]), "contains infinity"),
        (np.array(["a", 1], object), "Unknown label type.*row 1 holds 1"),
        (["1", 1], "Unknown label type.*row 1 holds 1"),
        (["a", np.nan], "NaN or None at row 1"),
        (pl.Series([True, None]), "NaN or None at row 1"),
        (pd.Series([1, None], dtype="Int64"), "NaN or None at row 1"),
    ],
)
def test_what_is_not_a_class_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        encoded(y)


def test_declared_classes_are_matched_exactly():
    classes = np.array(["ham", "spam"])
    assert encode_declared(np.array(["spam"]), classes).tolist() == [1]
    with pytest.raises(ValueError, match="'Spam'"):
        encode_declared(np.array(["Spam"]), classes)
