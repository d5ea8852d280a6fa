from sklearn.utils.estimator_checks import parametrize_with_checks

from trivium import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MixedNB, MultinomialNB


@parametrize_with_checks([GaussianNB(), CategoricalNB(), MultinomialNB(), BernoulliNB(), ComplementNB(), MixedNB()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
