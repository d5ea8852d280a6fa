"""The perceptron, k-nearest neighbours and naive Bayes: exact, fast, and able to show their work."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `trivium --help` and `KDTree` do not pay for scikit-learn.
_HOMES = {
    "BernoulliNB": "bayes.bernoulli",
    "CategoricalNB": "bayes.categorical",
    "ComplementNB": "bayes.complement",
    "GaussianNB": "bayes.gaussian",
    "MixedNB": "bayes.mixed",
    "MultinomialNB": "bayes.multinomial",
    "bayes_error_bounds": "neighbors.bayes_error",
    "KNeighborsClassifierCV": "neighbors.choose_k",
    "KNeighborsClassifier": "neighbors.classifiers",
    "RadiusNeighborsClassifier": "neighbors.classifiers",
    "KDTree": "neighbors.kdtree",
    "KNeighborsRegressor": "neighbors.regressors",
    "RadiusNeighborsRegressor": "neighbors.regressors",
    "TextbookKDTree": "neighbors.textbook",
    "KNeighborsTransformer": "neighbors.unsupervised",
    "NearestNeighbors": "neighbors.unsupervised",
    "mistake_bound": "perceptron.bound",
    "gradient_descent": "perceptron.descent",
    "DualPerceptron": "perceptron.dual",
    "Perceptron": "perceptron.primal",
    "TableClassifier": "tables.classifier",
    "load": "tables.model_file",
    "save": "tables.model_file",
    "read_table": "tables.reading",
}

__all__ = sorted(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "distributed":  # needs an extra, so `import *` and `dir` leave it out
            return import_module("trivium.distributed")
        if name not in _HOMES:
            raise AttributeError(f"module 'trivium' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"trivium.{_HOMES[name]}"), name)
        return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
