"""Choosing a model and its settings by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from trivium._inputs.arrays import Doubles, Integers
from trivium.tables.candidates import MOST_NEIGHBORS, Rows, Setting, Task, Tried, fold_tasks, inseparable_allowed
from trivium.tables.coding import Coding
from trivium.tables.pieces import bytes_in
from trivium.tables.progress import Progress
from trivium.tables.scores import Scores
from trivium.tables.tasks import side_by_side

MOST_ROWS, LEAST_ROWS = 50_000, 5_000
_NEIGHBOR_WORK = 1e10  # rows × rows × columns, of one search
_GROWTH = 8  # the memory that a fold's task takes, over that of the features


@dataclass(frozen=True)
class Trial:
    """How one kind of model did.

    The best of hundreds of settings is partly lucky. So in `scores` and `fold_accuracies` each fold is predicted with
    the setting that did best on the other folds. `best_setting` did best on all, and `accuracies` has each setting's.
    """

    best_setting: Setting
    scores: Scores
    fold_accuracies: Doubles
    settings: list[Setting]
    accuracies: Doubles


def affordable_rows(models: Sequence[str], coding: Coding) -> int:
    """How many rows a search can take and still end in seconds."""
    if "knn" not in models:
        return MOST_ROWS
    width = len(coding.numbers) + min(coding.n_flags, 16 * len(coding.categories) + 1) + 32 * len(coding.words)
    return int(np.clip(round(np.sqrt(_NEIGHBOR_WORK / width), -3), LEAST_ROWS, MOST_ROWS))


def cross_validate(
    models: Sequence[str], rows: Rows, folds: Integers, classes: list[Any], seed: int, progress: Progress
) -> dict[str, Trial]:
    sizes = np.bincount(folds)
    most_neighbors = min(MOST_NEIGHBORS, len(folds) - int(sizes.max()))
    tests = [np.flatnonzero(folds == fold) for fold in range(len(sizes))]
    commonest = int(np.bincount(rows.codes).argmax())
    trials: dict[str, Trial] = {}
    for model in models:
        tried: list[list[Tried]] = [[] for _ in tests]
        tasks = (
            partial(_in_fold, fold, task)
            for fold, test in enumerate(tests)
            for task in fold_tasks(model, rows, np.flatnonzero(folds != fold), test, most_neighbors, seed)
        )
        steps = len(trials) * len(tests), len(models) * len(tests)
        progress(f"Trying {model}", *steps)
        with inseparable_allowed():
            for fold, found in side_by_side(tasks, _GROWTH * bytes_in(rows.features)):
                progress(f"Trying {model}", steps[0] + fold, steps[1])
                tried[fold] += found
        settings = [setting for setting, _ in tried[0]]
        by_fold = [np.array([predicted for _, predicted in each], np.int16) for each in tried]
        hits = np.array([(each == rows.codes[test]).sum(axis=1) for each, test in zip(by_fold, tests, strict=True)])
        totals = hits.sum(axis=0)
        chosen = (totals - hits).argmax(axis=1)
        predicted = np.concatenate([each[setting] for each, setting in zip(by_fold, chosen, strict=True)])
        scores = Scores.of(rows.codes[np.concatenate(tests)], predicted, classes, commonest)
        fold_accuracies = hits[np.arange(len(tests)), chosen] / sizes
        trials[model] = Trial(settings[totals.argmax()], scores, fold_accuracies, settings, totals / len(folds))
    return trials


def _in_fold(fold: int, task: Task) -> tuple[int, list[Tried]]:
    return fold, task()
