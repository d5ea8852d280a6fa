"""Which class a fitted classifier gives to each point of a plane."""

from collections import Counter
from typing import Any

import narwhals
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from trivium.render.figures.canvas import Features, View, legend_below, scatter_classes
from trivium.render.figures.style import class_style, finish, new_axes
from trivium.render.words import Words

_GRID = 240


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
        The two numeric features to draw; by default the first two. Each other feature is held at its
        median, or at its commonest value if it is not a number.
    """
    say, table = Words(lang), narwhals.from_native(X, eager_only=True, pass_through=True)
    is_frame = isinstance(table, narwhals.DataFrame)
    if not is_frame:
        table = X.toarray() if hasattr(X, "toarray") else np.asarray(X)
    labels = np.asarray(y).tolist()
    if len(table.shape) != 2 or table.shape[0] != len(labels):
        raise ValueError(
            f"X must be a table with a row for each of the {len(labels)} labels, not of shape {table.shape}"
        )
    columns = [column.to_numpy() for column in table.iter_columns()] if is_frame else list(table.T)
    view = View(len(columns), tuple(map(str, table.columns)) if is_frame else None, features)
    for at in view.columns:
        if columns[at].dtype.kind not in "fiub":
            raise ValueError(f"{view.names[at]!r} is not numeric: choose two numeric features with features=")
    points = np.zeros((len(labels), 2))
    points[:, : len(view.columns)] = np.column_stack([columns[at] for at in view.columns])

    ax = ax or new_axes()[0]
    box = view.frame(ax, points[np.isfinite(points).all(axis=1)], say("figure.typical"), margin=0.06)
    if all(np.nanmin(columns[at]) >= 0 for at in view.columns):
        box = box.copy()
        box[0, : len(view.columns)] = box[0, : len(view.columns)].clip(0)  # a model of counts refuses less
    xs, ys = np.meshgrid(*np.linspace(*box, _GRID).T)
    moving = dict(zip(view.columns, (xs.ravel(), ys.ravel()), strict=False))
    grid = [moving[at] if at in moving else np.full(xs.size, _typical(column)) for at, column in enumerate(columns)]
    if is_frame:
        rows = narwhals.from_dict(dict(zip(table.columns, grid, strict=True)), backend=table.implementation).to_native()
    else:
        rows = np.column_stack(grid)
    predicted, classes = np.asarray(model.predict(rows)).reshape(xs.shape), np.asarray(model.classes_).tolist()
    for at, name in enumerate(classes):
        if (region := predicted == name).any():
            ax.contourf(xs, ys, region, levels=[0.5, 1.5], colors=class_style(at)["color"], alpha=0.2)
    legend_below(ax, scatter_classes(ax, points, labels, classes))
    ax.set_title(say("figure.regions"), fontsize=11)
    return finish(ax)


def _typical(column: np.ndarray) -> Any:
    if column.dtype.kind in "fiu":
        # One of the values themselves, in case they are codes.
        return np.sort(known)[len(known) // 2] if len(known := column[~np.isnan(column)]) else np.nan
    counts = Counter(value for value in column if value is not None and value == value)
    return max(counts, key=counts.__getitem__, default=None)
