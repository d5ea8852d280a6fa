import pytest
from sklearn.base import clone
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

# A radius is in the data's units. These checks predict where no row is within the default, which is an error in
# scikit-learn's class too; having no weights, that class is spared them.
RADIUS_FOR = {"check_class_weight_classifiers": 50} | dict.fromkeys(EQUIVALENCE, 2.6)


def expected_failures(estimator):
    if isinstance(estimator, trivium.KNeighborsClassifier | trivium.KNeighborsRegressor):
        reason = "a repeated row takes several of the k places, and a weighted one takes one"
        return dict.fromkeys(EQUIVALENCE, reason)
    return {}


def check_name(check):
    return check_name(check.func) if hasattr(check, "func") else check.__name__


@pytest.mark.filterwarnings("ignore:One or more samples have no neighbors")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_contract(estimator, check):
    if isinstance(estimator, trivium.RadiusNeighborsClassifier) and estimator.outlier_label is None:
        estimator = clone(estimator).set_params(radius=RADIUS_FOR.get(check_name(check), estimator.radius))
    check(estimator)
