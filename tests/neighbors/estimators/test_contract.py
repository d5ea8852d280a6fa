import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import trivium

ESTIMATORS = [
    trivium.NearestNeighbors(),
    trivium.KNeighborsTransformer(),
    trivium.KNeighborsClassifier(),
    trivium.KNeighborsRegressor(),
    # Some checks predict far from their training rows.
    trivium.RadiusNeighborsClassifier(outlier_label="most_frequent"),
    trivium.RadiusNeighborsRegressor(),
    trivium.KNeighborsClassifierCV(),
]


def expected_failures(estimator):
    if isinstance(estimator, trivium.KNeighborsClassifier | trivium.KNeighborsRegressor):
        reason = "a repeated row takes several of the k places, and a weighted one takes one"
        return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}
    return {}


@pytest.mark.filterwarnings("ignore:One or more samples have no neighbors")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_contract(estimator, check):
    check(estimator)
