"""The short paths for X give what scikit-learn's checks give."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from trivium import BernoulliNB
from trivium._inputs.csr import is_canonical, is_sound_csr
from trivium._inputs.features import check_features
from trivium._inputs.layout import row_block


class Reader(BaseEstimator):
    def fit(self, X):
        return check_features(self, X, reset=True, accept_sparse=True)

    def read(self, X):
        return check_features(self, X, reset=False, accept_sparse=True)


@pytest.mark.parametrize("shape", [(3, 2), (7, 9000), (4099, 131), (40_001, 2)])
@pytest.mark.parametrize("dtype", ["f8", "i8", "f2", ">f8"])
def test_a_block_has_the_same_rows_in_any_order(shape, dtype):
    X = np.random.default_rng(0).integers(100, size=shape).astype(dtype)
    for stored in X, np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2]:
        for start, stop in (0, len(X)), (1, len(X) - 1):
            block = row_block(stored, start, stop)
            assert block.flags.c_contiguous
            assert_array_equal(block, X[start:stop].astype(np.float64), strict=True)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("dtypes", [("f8", "f8"), ("f4", "f4"), ("f4", "i1"), ("i8", "f4"), ("?", "f8"), ("?", "?")])
def test_frames_of_numbers(library, dtypes):
    frame = library.DataFrame({name: np.array([0, 1.1, 3], dtype) for name, dtype in zip("ab", dtypes, strict=True)})
    reader, expected = Reader(), check_array(frame, dtype=[np.float64, np.float32])
    for result in reader.fit(frame), reader.read(frame):
        assert_array_equal(result, expected, strict=True)
    assert reader.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="same order"):
        reader.read(frame[["b", "a"]])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        reader.read(expected)
    reader.fit(expected)
    with pytest.warns(UserWarning, match="fitted without feature names"):
        reader.read(frame)


def test_a_null_is_a_gap():
    for frame in (
        pl.DataFrame({"a": [1, None], "b": [True, None]}),
        pd.DataFrame({"a": [1, None], "b": [1, None]}, dtype="Int64"),
    ):
        assert_array_equal(Reader().fit(frame), [[1, 1], [np.nan, np.nan]])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("indices", [0, 3, 1]),
        ("indices", [0, -1, 1]),
        ("indices", [0, 1]),
        ("indptr", [0, 4, 3]),
        ("indptr", [1, 2, 3]),
        ("indptr", [0, 2, 4]),
        ("indptr", [0, 3]),
    ],
)
def test_malformed_csr_is_refused(name, values):
    X = sparse.csr_array([[1.0, 0, 2], [0, 3, 0]])
    assert is_sound_csr(X)
    setattr(X, name, np.array(values, X.indices.dtype))
    with pytest.raises(ValueError, match="malformed"):
        Reader().fit(X)


@pytest.mark.parametrize(
    ("indices", "indptr", "expected"),
    [
        ([], [0, 0], True),
        ([1, 2, 2, 0], [0, 0, 2, 3, 4, 4], True),
        ([2, 1], [0, 2], False),
        ([0, 1, 1], [0, 1, 3], False),
    ],
)
def test_columns_must_ascend_only_within_a_row(indices, indptr, expected):
    assert is_canonical(sparse.csr_array((np.ones(len(indices)), indices, indptr), (len(indptr) - 1, 3))) is expected


def test_float32_stays_so_in_either_byte_order():
    for n_rows in 2, 20_000:
        assert Reader().fit(np.ones((n_rows, 2), ">f4")).dtype == np.float32
    model = BernoulliNB(binarize=0.1).fit(np.array([[0.1], [0.2]], ">f4"), [0, 1])
    assert model.feature_count_.tolist() == [[0], [1]]


def test_repeated_entries_add_up_in_floats_and_in_a_copy():
    X = sparse.csr_array((np.uint8([200, 1, 200]), [1, 0, 1], [0, 3]), shape=(1, 2))
    assert Reader().fit(X).data.tolist() == [1, 400]
    assert X.indices.tolist() == [1, 0, 1]
