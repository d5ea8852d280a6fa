"""The perceptron, k-nearest neighbours and naive Bayes: exact, fast, and able to show their work."""

import lazy_loader

__version__ = "0.1.0"

# Names load on first use, so that `trivium --help` and `KDTree` do not pay for scikit-learn.
__getattr__, _, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "distributed"]  # which needs an extra


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
