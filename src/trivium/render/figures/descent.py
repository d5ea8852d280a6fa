"""The path of gradient descent: on the curve of one variable, or on the contours of two."""

import functools

import numpy as np

from trivium.render.cells import number
from trivium.render.figures.canvas import Canvas, Panel, View, ring
from trivium.render.figures.style import BLUE, FAINT, RED
from trivium.render.sheets.descent import variable_names
from trivium.trace.descent import DescentTrace, Surface

_MOST_MARKED = 30


def scenes(trace: DescentTrace) -> list[list[Panel]]:
    return [[functools.partial(_path, trace)]]


def _path(trace: DescentTrace, canvas: Canvas) -> None:
    ax, n = canvas.ax, len(trace.start)
    points = np.array([trace.start, *(step.point for step in trace.steps)])
    values = [trace.start_value, *(step.value for step in trace.steps)]
    view = View(n, variable_names(n), canvas.features)
    path = np.column_stack([points, values]) if n == 1 else view(points)
    path[~(np.abs(path) < 1e150)] = np.nan  # a diverged path would overflow the axes' own sums
    if n == 1:
        ax.set(xlabel="θ", ylabel="f(θ)")
        if trace.surface:
            ax.plot(trace.surface.xs, trace.surface.values[0], color=BLUE, linewidth=1.8)
    else:
        ax.set(xlabel=view.names[view.columns[0]], ylabel=view.names[view.columns[1]])
        if trace.surface:
            _contours(canvas, trace.surface, swapped=view.columns == [1, 0])
    ax.plot(*path.T, color=FAINT, linewidth=1)
    for step in canvas.frames():
        marked = slice(max(0, step - _MOST_MARKED), step + 1)
        ax.plot(*path[: step + 1].T, color=RED, linewidth=1.5, marker="o", markersize=4.5, markevery=marked)
        ring(ax, path[step])
        canvas.title(canvas.say("figure.descent", n=step, value=number(values[step])))


def _contours(canvas: Canvas, surface: Surface, *, swapped: bool) -> None:
    xs, ys, values = surface.xs, surface.ys, np.ma.masked_invalid(surface.values)
    if not values.count():
        return
    # By rank, so that the lines are spread evenly over the drawing however steep the function is.
    levels = np.unique(np.quantile(values.compressed(), np.linspace(0.06, 0.97, 11) ** 2))
    grid = (ys, xs, values.T) if swapped else (xs, ys, values)
    canvas.ax.contour(*grid, levels=levels, colors=BLUE, linewidths=0.8, linestyles="solid", alpha=0.55)
    if 1 / 3 < np.ptp(xs) / np.ptp(ys) < 3:
        canvas.ax.set_aspect("equal")
