"""An estimator's explanation, put back into the user's columns, values and labels."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from trivium.tables.predictor import Predictor
from trivium.tables.target import NO_LABEL
from trivium.trace.bayes import BayesExplanation
from trivium.trace.perceptron import PerceptronScore
from trivium.trace.vote import Vote

type Explanation = BayesExplanation | PerceptronScore | Vote


def explain_row(predictor: Predictor, features: pl.DataFrame, classes: list[Any]) -> Explanation:
    X = predictor.inputs(features)
    record = predictor.estimator.explain(X)
    record = replace(record, classes=tuple(classes), prediction=classes[record.prediction])
    if isinstance(record, PerceptronScore):
        return _score(record, predictor, features.row(0, named=True))
    if isinstance(record, Vote):
        # The scaled points would mean nothing to the user; `row` finds each neighbour in the training table.
        places = np.flatnonzero(predictor.codes != NO_LABEL).tolist()
        neighbors = [replace(n, row=places[n.row], point=None, label=classes[n.label]) for n in record.neighbors]
        return replace(record, query=None, neighbors=tuple(neighbors))
    return record


def _score(record: PerceptronScore, predictor: Predictor, row: dict[str, Any]) -> PerceptronScore:
    """A term for each number, and for each category, gap and word that the row has."""
    sources, coding = predictor.coding.sources(), predictor.coding
    present = sorted({term.index for plane in record.planes for term in plane.terms if term.value})
    names = []
    for feature, value in map(sources.__getitem__, present):
        if feature in coding.words:
            names.append(f"{feature} has {value}")
        elif value is None:
            names.append(f"{feature} = {row[feature]:.10g}")
        else:
            names.append(f"{feature} = {value}" if value else f"{feature} is missing")
    places = {index: place for place, index in enumerate(present)}
    planes = [
        replace(
            plane,
            positive=record.classes[plane.positive],
            terms=tuple(replace(term, index=places[term.index]) for term in plane.terms if term.value),
        )
        for plane in record.planes
    ]
    return replace(record, feature_names=tuple(names), planes=tuple(planes))
