import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import trivium

ESTIMATORS = [
    trivium.NearestNeighbors(),
    trivium.KNeighborsTransformer(),
    trivium.KNeighborsClassifier(),
    trivium.KNeighborsRegressor(),
    trivium.RadiusNeighborsClassifier(),
    trivium.RadiusNeighborsClassifier(outlier_label="most_frequent"),
    trivium.RadiusNeighborsRegressor(),
    trivium.KNeighborsClassifierCV(),
]
EQUIVALENCE = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]


def expected_failures(estimator):
    if isinstance(estimator, trivium.KNeighborsClassifier | trivium.KNeighborsRegressor):
        reason = "a repeated row takes several of the k places, and a weighted one takes one"
        return dict.fromkeys(EQUIVALENCE, reason)
    if isinstance(estimator, trivium.RadiusNeighborsClassifier) and estimator.outlier_label is None:
        # scikit-learn's class raises the same error on these rows, but has no weights and so is spared the checks.
        return dict.fromkeys([*EQUIVALENCE, "check_class_weight_classifiers"], "it predicts where no row is in reach")
    return {}


@pytest.mark.filterwarnings("ignore:One or more samples have no neighbors")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_contract(estimator, check):
    check(estimator)
