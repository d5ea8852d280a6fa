"""One row's terms, in the user's column names and values."""

import copy
import dataclasses
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from trivium._inputs.csr import checked_structure
from trivium._inputs.features import in_column_order
from trivium._inputs.masks import unmasked
from trivium.bayes.columns import is_gap
from trivium.bayes.posterior import Posterior, dense_row
from trivium.trace.bayes import BayesExplanation
lazy from trivium.bayes.base import NaiveBayes


def explain_row(model: NaiveBayes, posterior: Posterior, row: Any) -> BayesExplanation:
    by_position = copy.copy(model)
    names = by_position.__dict__.pop("feature_names_in_", None)
    X = _one_row(model, checked_structure(unmasked(row)))
    inputs = by_position._read(X)
    cells = dense_row(X) if sparse.issparse(X) else X[0]

    placed = [
        (positions[column], term)
        for likelihood, part, positions in zip(posterior.likelihoods, inputs, model._column_groups(), strict=True)
        for column, term in likelihood.terms(part)
    ]
    terms = tuple(
        dataclasses.replace(
            term,
            feature=f"x{position}" if names is None else names[position],
            value=_plain(cells[position]) if term.value is None else term.value,
        )
        for position, term in sorted(placed, key=lambda pair: pair[0])
    )
    joint = posterior.joint_logs(inputs)[0]
    return BayesExplanation(
        classes=tuple(posterior.classes.tolist()),
        prior=posterior.prior.term(),
        terms=terms,
        joint_log_probabilities=tuple(joint.tolist()),
        log_evidence=float(np.logaddexp.reduce(joint)),
        posteriors=tuple(posterior.probabilities(inputs)[0].tolist()),
        prediction=posterior.labels(inputs).tolist()[0],
    )


def _one_row(model: NaiveBayes, row: Any) -> Any:
    """The row as an array of shape (1, n_features), in the model's order of columns."""
    frame = nw.from_native(row, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        _require_one(len(frame))
        named = hasattr(model, "feature_names_in_")
        row = dict(zip(frame.columns, frame.row(0), strict=True)) if named else frame.row(0)
    if not (sparse.issparse(row) or isinstance(row, np.ndarray)):
        row = np.array(in_column_order(model, row), object)
    if row.ndim == 1:
        row = row.reshape(1, -1)
    _require_one(row.shape[0] if row.ndim == 2 else row.shape)
    return np.where(np.vectorize(is_gap, [bool])(row), None, row) if row.dtype == object else row


def _require_one(found: Any) -> None:
    if found != 1:
        raise ValueError(f"explain takes one row, but got {'shape ' if isinstance(found, tuple) else ''}{found}")


def _plain(cell: Any) -> Any:
    if is_gap(cell):
        return None
    if isinstance(cell, np.generic) and cell.dtype.kind in "biufU":
        return cell.item()
    return cell if isinstance(cell, str | int | float) else str(cell)
