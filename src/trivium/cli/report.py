"""The page that `trivium train --report` writes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from trivium.cli import results
from trivium.render.figures.charts import plot_accuracy_by_k
from trivium.render.figures.style import BLUE, GREY, INK, RED, finish, inline_svg, label, offscreen_axes
from trivium.render.html import templates
from trivium.tables.atomic import atomic_write
from trivium.tables.batched import BatchedTable
from trivium.tables.classifier import TableClassifier
from trivium.tables.reading import Table
from trivium.tables.scores import Scores
from trivium.tables.search import Trial

_MOST_COUNTS_SHOWN = 12  # classes, in the picture of the confusion matrix


def write_report(path: Path, table: Table | BatchedTable, model: TableClassifier) -> None:
    comparison, *by_class = results.trials_sheet(model)
    page = (
        templates()
        .get_template("report.html")
        .render(
            title=f"Predicting {model.schema_.target} from {Path(table.name).name}",
            comparison=[comparison],
            notes=model.notes_,
            figures=[
                (caption, inline_svg(finish(ax).figure, f"report-{at}"))  # type: ignore[arg-type]
                for at, (caption, ax) in enumerate(_figures(model))
            ],
            by_class=by_class,
            reading=[table.summary(), *table.grid.notes, *results.describe_columns(model)],
        )
    )
    with atomic_write(path) as file:
        file.write(page.encode())


def _figures(model: TableClassifier) -> Iterator[tuple[str, Axes]]:
    scores = model.trials_[model.best_model_].scores
    yield "Each model's accuracy, with a dot for each fold.", _models(model.trials_, scores.baseline)
    largest = f", for the {results.MOST_CLASSES} largest classes" * (len(scores.classes) > results.MOST_CLASSES)
    yield f"What {model.best_model_} predicts, shaded by the share of each true class{largest}.", _confusion(scores)
    if "knn" in model.trials_:
        caption = "The accuracy of knn against k. The peak is partly luck, which the table above discounts."
        yield caption, _by_k(model.trials_["knn"])


def _models(trials: dict[str, Trial], baseline: float) -> Axes:
    (ax,) = offscreen_axes()
    for place, trial in enumerate(trials.values()):
        accuracy = trial.scores.accuracy
        ax.bar(place, accuracy, width=0.55, color=BLUE, alpha=0.35)
        spread = np.linspace(-0.15, 0.15, len(trial.fold_accuracies))
        ax.plot(place + spread, trial.fold_accuracies, "o", markersize=4, color=BLUE, clip_on=False)
    ax.axhline(baseline, color=RED, linestyle="--", linewidth=1.2, label=f"baseline {baseline:.1%}")
    ax.set_xticks(range(len(trials)), [f"{name}\n{trial.scores.accuracy:.1%}" for name, trial in trials.items()])
    ax.set(ylim=(0, 1), xlim=(-0.7, len(trials) - 0.3), ylabel="accuracy")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1.01), frameon=False)
    return ax


def _confusion(scores: Scores) -> Axes:
    (ax,) = offscreen_axes()
    sizes = scores.confusion.sum(axis=1)
    shown = np.sort(np.argsort(-sizes, kind="stable")[: results.MOST_CLASSES])
    counts = scores.confusion[np.ix_(shown, shown)]
    shares, places = counts / np.maximum(sizes[shown, None], 1), np.arange(len(shown))
    ax.pcolormesh(places, places, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    few = len(shown) <= _MOST_COUNTS_SHOWN
    for (true, predicted), count in np.ndenumerate(counts) if few else ():
        color = "white" if shares[true, predicted] > 0.6 else INK if count else GREY
        ax.text(predicted, true, str(count), color=color, ha="center", va="center", fontsize=9)
    names = [label(scores.classes[at]) for at in shown]
    slanted = {"rotation": 45, "ha": "right"} if sum(map(len, names)) > 36 else {}
    ax.set_xticks(places, names, fontsize=9 if few else 6, **slanted)  # type: ignore[arg-type]
    ax.set_yticks(places, names, fontsize=9 if few else 6)
    ax.set(xlabel="predicted", ylabel="true")
    ax.invert_yaxis()
    return ax


def _by_k(trial: Trial) -> Axes:
    fixed = {name: value for name, value in trial.best_setting.items() if name not in ("n_neighbors", "weights")}
    curves: dict[str, dict[int, float]] = {}
    for setting, accuracy in zip(trial.settings, trial.accuracies, strict=True):
        if fixed.items() <= setting.items():
            curves.setdefault(f"{setting['weights']} weights", {})[setting["n_neighbors"]] = accuracy
    ks = list(next(iter(curves.values())))
    return plot_accuracy_by_k(
        ks, {name: list(curve.values()) for name, curve in curves.items()}, ax=offscreen_axes()[0]
    )
