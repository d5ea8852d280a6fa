"""Which class a fitted classifier gives to each point of a plane."""

import numbers
from collections import Counter
from typing import Any

import narwhals
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.utils import get_tags

from trivium.render.figures.canvas import Features, View, legend_below, scatter_classes
from trivium.render.figures.style import class_style, finish, label, new_axes
from trivium.render.words import Words

_GRID = 240
_MOST_TICKS = 20


class _Feature:
    """A column along an axis. Categories stand at 0, 1, 2, … and each owns the stretch around it."""

    def __init__(self, values: np.ndarray, *, categorical: bool) -> None:
        self.values = values.tolist()
        self.known = [value for value in self.values if value is not None and value == value]
        self.numeric = all(isinstance(value, numbers.Real) for value in self.known)
        self.categories = None
        if categorical or not self.numeric:
            self.categories = sorted(set(self.known), key=float if self.numeric else str)

    def positions(self) -> np.ndarray:
        if self.categories is None:
            return np.array(self.values, float)
        place = {category: at for at, category in enumerate(self.categories)}
        scatter = np.random.default_rng(0).uniform(-0.25, 0.25, len(self.values))  # so that equal rows all show
        return np.array([place.get(value, np.nan) for value in self.values]) + scatter

    def values_at(self, positions: np.ndarray, least: float) -> np.ndarray:
        if self.categories is None:
            return positions.clip(least)
        return np.array(self.categories).take(positions.round().astype(int), mode="clip")

    def typical(self) -> Any:
        if self.categories is None:
            return np.median(self.known) if self.known else np.nan
        return Counter(self.known).most_common(1)[0][0] if self.known else None


def _cells(model: Any, X: Any) -> np.ndarray:
    """An array, a sparse matrix or a list of rows as an array, with None in each masked cell."""
    if hasattr(X, "toarray"):
        model.predict(X)  # refuses a malformed matrix, whose indices `toarray` would follow out of bounds
        return X.toarray()
    cells: np.ndarray = np.ma.asarray(X, getattr(X, "dtype", object))
    return np.array(cells.tolist(), object) if np.ma.is_masked(cells) else np.asarray(cells)


def plot_decision_regions(
    model: Any, X: Any, y: ArrayLike, *, features: Features = None, ax: Axes | None = None, lang: str = "en"
) -> Axes:
    """Shade the plane by the class that `model` predicts, and draw the rows over it.

    Parameters
    ----------
    model : fitted classifier
    X : array or data frame
        As the model takes it.
    y : array-like
    features : pair of names or positions
        The two features to draw; by default the first two. Each other is held at its median or commonest category.
    """
    say, labels, takes = Words(lang), np.ma.asarray(y).tolist(), get_tags(model).input_tags
    table = narwhals.from_native(X, eager_only=True, pass_through=True)
    is_frame = isinstance(table, narwhals.DataFrame)
    if not is_frame:
        table = _cells(model, X)
    if len(table.shape) != 2 or table.shape[0] != len(labels):
        raise ValueError(f"X must be a table with a row for each of {len(labels)} labels, not of shape {table.shape}")
    keys, kinds = table.columns if is_frame else range(table.shape[1]), getattr(model, "kinds_", {})
    arrays = [np.array(column.to_list(), object) for column in table.iter_columns()] if is_frame else table.T
    columns = [
        _Feature(values, categorical=takes.categorical or kinds.get(key) == "categorical")
        for key, values in zip(keys, arrays, strict=True)
    ]
    view = View(len(columns), tuple(map(str, keys)) if is_frame else None, features)
    points = np.zeros((len(labels), 2))
    points[:, : len(view.columns)] = np.column_stack([columns[at].positions() for at in view.columns])

    ax = ax or new_axes()[0]
    box = view.frame(ax, points[np.isfinite(points).all(axis=1)], say("figure.typical") * (len(columns) > 2), 0.08)
    xs, ys = np.meshgrid(*np.linspace(box[0], box[1], _GRID).T)
    grid = [np.full(xs.size, column.typical()) for column in columns]
    for at, positions, axis in zip(view.columns, (xs, ys), (ax.xaxis, ax.yaxis), strict=False):
        grid[at] = columns[at].values_at(positions.ravel(), 0 if takes.positive_only else -np.inf)
        if categories := columns[at].categories:
            ticks = range(0, len(categories), 1 + len(categories) // _MOST_TICKS)
            axis.set_ticks(ticks, [label(categories[tick]) for tick in ticks])
    if is_frame:
        rows = narwhals.from_dict(dict(zip(table.columns, grid, strict=True)), backend=table.implementation).to_native()
    else:
        rows = np.array(grid, float if all(column.numeric for column in columns) else object).T

    predicted, classes = np.asarray(model.predict(rows)).reshape(xs.shape), np.asarray(model.classes_).tolist()
    for at, name in enumerate(classes):
        if (region := predicted == name).any():
            ax.contourf(xs, ys, region, levels=[0.5, 1.5], colors=class_style(at)["color"], alpha=0.2)
    legend_below(ax, scatter_classes(ax, points, labels, classes))
    ax.set_title(say("figure.regions"), fontsize=11)
    return finish(ax)
