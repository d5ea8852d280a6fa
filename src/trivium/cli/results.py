"""Scores and trials as a sheet for people and as JSON for scripts."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from trivium.render.cells import Formula
from trivium.render.sheet import Block, Table
from trivium.tables.wording import counted, listed, quoted
lazy from trivium.tables.candidates import Setting
lazy from trivium.tables.classifier import TableClassifier
lazy from trivium.tables.scores import Scores

MOST_CLASSES = 30  # in a table by class
_MOST_IN_MATRIX = 12
_MOST_MISTAKES = 10
_KIND_WORDS = {"number": "Numbers", "category": "Categories", "date": "Dates", "text": "Free text"}
_SCALE_WORDS = {"standard": "standardised", "range": "scaled by range", "none": "unscaled"}


def percent(share: float) -> Formula | None:
    """Never 100.0% for anything less."""
    return None if math.isnan(share) else Formula(f"{share if share == 1 else min(share, 0.999):.1%}")


def describe_setting(setting: Setting) -> str:
    words = {
        "n_neighbors": "k = {}".format,
        "p": "p = {}".format,
        "metric": str,
        "weights": "{} weights".format,
        "alpha": "smoothing {:g}".format,
        "scale": _SCALE_WORDS.get,
    }
    return ", ".join(say(setting[name]) for name, say in words.items() if name in setting)  # type: ignore[operator]


def describe_columns(model: TableClassifier) -> Iterator[str]:
    classes = model.classes_.tolist()
    yield f"Target: {quoted(model.schema_.target)}, with {len(classes)} classes: {listed(classes, 6)}."
    for kind, word in _KIND_WORDS.items():
        if names := [column.name for column in model.columns_ if column.kind == kind]:
            yield f"{word}: {listed(names, 12)}."
    for reason in dict.fromkeys(column.reason for column in model.columns_ if column.reason):
        yield f"Set aside ({reason}): {listed(column.name for column in model.columns_ if column.reason == reason)}."


def trials_sheet(model: TableClassifier) -> Iterator[Block]:
    best = model.trials_[model.best_model_]
    rows: list[tuple[object, ...]] = [
        (
            name,
            percent(trial.scores.accuracy),
            Formula(f"± {trial.fold_accuracies.std():.1%}"),
            describe_setting(trial.best_setting),
            "kept" if trial is best else None,
        )
        for name, trial in model.trials_.items()
    ]
    rows.append(("baseline", percent(best.scores.baseline), None, "always the commonest class", None))
    caption = f"Cross-validated on {counted(best.scores.rows, 'row')} in {len(best.fold_accuracies)} folds"
    yield Table(["model", "accuracy", "over folds", "settings", ""], rows, caption)
    yield from classes_sheet(best.scores, f" ({model.best_model_})")


def classes_sheet(scores: Scores, whose: str = "") -> Iterator[Block]:
    sizes, recall, precision = scores.confusion.sum(axis=1), scores.recall, scores.precision
    shown, caption = np.arange(len(sizes)), f"By class{whose}"
    if len(shown) > MOST_CLASSES:
        shown = np.argsort(-sizes, kind="stable")[:MOST_CLASSES]
        caption += f": the {MOST_CLASSES} largest of {len(sizes):,}"
    rows = [(scores.classes[at], int(sizes[at]), percent(recall[at]), percent(precision[at])) for at in shown]
    yield Table(["class", "rows", "recall", "precision"], rows, caption)
    if len(sizes) <= _MOST_IN_MATRIX:
        matrix = [(label, *counts) for label, counts in zip(scores.classes, scores.confusion.tolist(), strict=True)]
        yield Table(["true \\ predicted", *scores.classes], matrix, f"Confusion matrix{whose}")
        return
    wrong = scores.confusion * (1 - np.eye(len(sizes), dtype=int))
    worst = zip(*np.unravel_index(np.argsort(-wrong, None, kind="stable")[:_MOST_MISTAKES], wrong.shape), strict=True)
    if mistakes := [(scores.classes[i], scores.classes[j], int(wrong[i, j])) for i, j in worst if wrong[i, j]]:
        yield Table(["true", "predicted", "rows"], mistakes, f"Commonest confusions{whose}")


def scores_json(scores: Scores) -> dict[str, Any]:
    by_class = zip(scores.classes, scores.confusion.sum(axis=1).tolist(), scores.recall, scores.precision, strict=True)
    return {
        "accuracy": scores.accuracy,
        "baseline": scores.baseline,
        "rows": scores.rows,
        "classes": [
            {"label": label, "rows": rows, "recall": _or_null(recall), "precision": _or_null(precision)}
            for label, rows, recall, precision in by_class
        ],
        "confusion": scores.confusion.tolist(),
    }


def trials_json(model: TableClassifier) -> dict[str, Any]:
    models = {
        name: {
            "accuracy": trial.scores.accuracy,
            "std": float(trial.fold_accuracies.std()),
            "folds": trial.fold_accuracies.tolist(),
            "settings": trial.best_setting,
        }
        for name, trial in model.trials_.items()
    }
    return {
        "target": model.schema_.target,
        "model": model.best_model_,
        **scores_json(model.trials_[model.best_model_].scores),
        "models": models,
        "columns": [{"name": c.name, "kind": c.kind, "reason": c.reason or None} for c in model.columns_],
        "notes": model.notes_,
    }


def _or_null(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
