"""scikit-learn's `metric`, `p` and `metric_params`, as a kernel's `Metric` where there is one."""

import math
import warnings
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
lazy from sklearn.metrics import DistanceMetric

from trivium._inputs.arrays import Doubles
from trivium._inputs.parameters import CALLABLE, Rule, check_parameter, one_of, real
from trivium._runtime.compile import frozen
from trivium.neighbors.metrics import COSINE, HAMMING, HAVERSINE, LP, Metric

_MINKOWSKI = ("minkowski", "p")
_EXPONENTS = {
    "manhattan": 1.0,
    "cityblock": 1.0,
    "l1": 1.0,
    "euclidean": 2.0,
    "l2": 2.0,
    "chebyshev": math.inf,
    "infinity": math.inf,
}
_LP_NAMES = {1.0: "manhattan", 2.0: "euclidean", math.inf: "chebyshev"}
_KINDS = {"cosine": COSINE, "hamming": HAMMING, "haversine": HAVERSINE}

BOOLEAN_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalmichener", "sokalsneath", "yule")
_OTHERS = ("braycurtis", "canberra", "correlation", "mahalanobis", "nan_euclidean", "seuclidean", "sqeuclidean")

EXPONENT = real(0, math.inf, "(]")
METRIC = (
    one_of(*sorted([*_MINKOWSKI, *_EXPONENTS, *_KINDS, *BOOLEAN_METRICS, *_OTHERS, "precomputed", "pyfunc"]))
    | CALLABLE
    | Rule(lambda value: isinstance(value, DistanceMetric), "a DistanceMetric")  # which is slow to import
)


class Measure(NamedTuple):
    """`name` and `params` are scikit-learn's effective metric. `kernel` is None if our kernels do not compute it."""

    name: Any
    params: dict[str, Any]
    kernel: Metric | None = None


def takes_p(metric: Any) -> bool:
    return metric in _MINKOWSKI


def resolve(metric: Any, p: float | None, metric_params: Mapping[str, Any] | None, n_columns: int) -> Measure:
    # Arrays are copied, so that the caller's later changes do not reach the model.
    params = {key: v.copy() if isinstance(v, np.ndarray) else v for key, v in (metric_params or {}).items()}
    if not isinstance(metric, str):
        if isinstance(metric, DistanceMetric):
            _allow_only(metric, params, ())
        return Measure(metric, params)
    if takes_p(metric):
        return _minkowski(p, params, n_columns)
    if metric in _EXPONENTS:
        _allow_only(metric, params, ("w",))
        return Measure(metric, params, _lp(_EXPONENTS[metric], params.get("w"), n_columns))
    if metric == "seuclidean":
        _allow_only(metric, params, ("V",))
        variances = _per_column("V", _required(metric, params, "V"), n_columns)
        if not variances.all():
            raise ValueError(f"V must be positive, but it is zero for column {variances.argmin()}")
        return Measure(metric, params, _lp(2.0, 1 / variances, n_columns))
    if metric == "mahalanobis":
        return _mahalanobis(params, n_columns)
    if metric == "pyfunc":
        function = _required(metric, params, "func")
        return Measure(function, {key: value for key, value in params.items() if key != "func"})

    _allow_only(metric, params, () if metric in ("haversine", "nan_euclidean", "precomputed") else ("w",))
    if metric == "haversine" and n_columns != 2:
        raise ValueError(f"Haversine distance only valid in 2 dimensions (latitude, longitude), got {n_columns}")
    if params.get("w") is not None:
        return Measure(metric, {"w": _per_column("w", params["w"], n_columns)})
    return Measure(metric, {}, Metric(_KINDS[metric]) if metric in _KINDS else None)


def _minkowski(p: float | None, params: dict[str, Any], n_columns: int) -> Measure:
    _allow_only("minkowski", params, ("p", "w"))
    if "p" in params and p is not None:
        message = "Parameter p is found in metric_params. The corresponding parameter from __init__ is ignored."
        warnings.warn(message, SyntaxWarning, stacklevel=2)
    exponent: Any = params.get("p", p)
    weights = params.get("w")
    check_parameter("the Minkowski metric", "p", exponent, EXPONENT)
    kernel = _lp(float(exponent), weights, n_columns)
    if weights is None and kernel.p in _LP_NAMES:
        return Measure(_LP_NAMES[kernel.p], {}, kernel)
    return Measure("minkowski", {"p": exponent, "w": weights}, kernel)


def _mahalanobis(params: dict[str, Any], n_columns: int) -> Measure:
    key = "V" if "V" in params and "VI" not in params else "VI"
    _allow_only("mahalanobis", params, (key,))
    matrix = np.array(_required("mahalanobis", params, key), np.float64)
    if matrix.shape != (n_columns, n_columns):
        raise ValueError(f"{key} must have shape {(n_columns, n_columns)}, got {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise ValueError(f"{key} cannot contain NaN or infinity")
    inverse = np.linalg.inv(matrix) if key == "V" else matrix
    eigenvalues = np.linalg.eigvalsh(inverse + inverse.T)
    if eigenvalues[0] < -1e-6 * eigenvalues[-1]:  # a pseudo-inverse has some that are negative by rounding
        raise ValueError(
            f"{key} gives negative squared distances. If the covariance is singular, pass its pseudo-inverse as VI."
        )
    return Measure("mahalanobis", {"VI": inverse})


def _lp(p: float, weights: Any, n_columns: int) -> Metric:
    return Metric(LP, p) if weights is None else Metric(LP, p, _per_column("w", weights, n_columns))


def _per_column(name: str, values: Any, n_columns: int) -> Doubles:
    array = np.array(values, np.float64)
    if array.shape != (n_columns,):
        raise ValueError(f"{name} must have one value for each of the {n_columns} features, got shape {array.shape}")
    if not (np.isfinite(array) & (array >= 0)).all():
        raise ValueError(f"{name} cannot contain negative weights, NaN or infinity")
    return frozen(array)


def _required(metric: str, params: dict[str, Any], key: str) -> Any:
    if params.get(key) is None:
        raise ValueError(f"The {key!r} parameter is required for the {metric} metric: pass it in metric_params")
    return params[key]


def _allow_only(metric: Any, params: dict[str, Any], allowed: Collection[str]) -> None:
    if unknown := [key for key in params if key not in allowed]:
        raise ValueError(f"metric_params has {unknown[0]!r}, which the metric {metric!r} does not take")
