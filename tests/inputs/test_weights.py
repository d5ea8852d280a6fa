import pytest

from trivium._inputs.weights import check_sample_weight


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "Negative values .* at row 1"),
        ([1, 1e308], "above 1e\\+100 at row 1"),
        ([1, float("nan")], "NaN"),
        ([0, 0], "non-zero"),
        ([1], r"expected \(2,\)"),
    ],
)
def test_weights_that_make_no_sense_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        check_sample_weight(weights, 2)
