"""The perceptron, k-nearest neighbours and naive Bayes: exact, fast, and able to show their work."""

# Names load on first use, so that `trivium --help` and `KDTree` do not pay for scikit-learn.
lazy from trivium import distributed as distributed
lazy from trivium.bayes.bernoulli import BernoulliNB
lazy from trivium.bayes.categorical import CategoricalNB
lazy from trivium.bayes.complement import ComplementNB
lazy from trivium.bayes.gaussian import GaussianNB
lazy from trivium.bayes.mixed import MixedNB
lazy from trivium.bayes.multinomial import MultinomialNB
lazy from trivium.neighbors.bayes_error import bayes_error_bounds
lazy from trivium.neighbors.choose_k import KNeighborsClassifierCV
lazy from trivium.neighbors.classifiers import KNeighborsClassifier, RadiusNeighborsClassifier
lazy from trivium.neighbors.kdtree import KDTree
lazy from trivium.neighbors.regressors import KNeighborsRegressor, RadiusNeighborsRegressor
lazy from trivium.neighbors.textbook import TextbookKDTree
lazy from trivium.neighbors.unsupervised import KNeighborsTransformer, NearestNeighbors
lazy from trivium.perceptron.bound import mistake_bound
lazy from trivium.perceptron.descent import gradient_descent
lazy from trivium.perceptron.dual import DualPerceptron
lazy from trivium.perceptron.primal import Perceptron
lazy from trivium.tables.batched import scan_table
lazy from trivium.tables.classifier import TableClassifier
lazy from trivium.tables.model_file import load, save
lazy from trivium.tables.reading import read_table

__version__ = "0.1.0"

# Without `distributed`, which needs an extra.
__all__ = [
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "DualPerceptron",
    "GaussianNB",
    "KDTree",
    "KNeighborsClassifier",
    "KNeighborsClassifierCV",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "MixedNB",
    "MultinomialNB",
    "NearestNeighbors",
    "Perceptron",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "TableClassifier",
    "TextbookKDTree",
    "bayes_error_bounds",
    "gradient_descent",
    "load",
    "mistake_bound",
    "read_table",
    "save",
    "scan_table",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
