"""The perceptron's line as it moves, and the rows that moved it."""

import functools

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from trivium.render.figures.canvas import Canvas, Panel, View, legend_below, name_rows, ring, scatter_classes
from trivium.render.figures.style import GREY, INK, class_style
from trivium.render.sheets.perceptron import plane_formula, row_names, signs
from trivium.trace.perceptron import PerceptronTrace, Run

_EARLIER_LINES = 8


def scenes(trace: PerceptronTrace) -> list[list[Panel]]:
    return [[functools.partial(_training, trace, run)] if trace.points else [] for run in trace.runs]


def _training(trace: PerceptronTrace, run: Run, canvas: Canvas) -> None:
    ax, say, points = canvas.ax, canvas.say, np.array(trace.points)
    view = View(points.shape[1], trace.feature_names, canvas.features)
    flat, place = view(points), {row: at for at, row in enumerate(trace.rows)}
    lines = _lines(trace, run, points, view)
    notes = [say("figure.slice")] * (view.n_features > 2) + [say("figure.used_rows")] * (len(flat) < trace.n_rows)
    box = view.frame(ax, np.vstack([flat, _feet(lines, flat)]), say.listing(notes), 0.14)
    halves = [_positive_side(line, box) for line in lines]
    handles = scatter_classes(ax, flat, trace.labels, trace.classes)
    name_rows(ax, flat, trace.rows)
    if len(lines):
        handles += [Line2D([], [], color=INK, lw=2, label=say("figure.line"))]
        handles += [Line2D([], [], color=GREY, lw=1, linestyle="--", label=say("figure.earlier"))]
    legend_below(ax, handles)

    shade = class_style(trace.classes.index(run.positive))["color"]
    for frame in canvas.frames():
        done = frame + (trace.form == "threshold")  # its table has no line for the start
        title = say("figure.start")
        if done:
            rows = run.steps[done - 1].rows
            title = say(
                "figure.visit" if trace.form == "threshold" else "figure.update", n=done, rows=row_names(rows, say)
            )
            ring(ax, flat[[place[row] for row in rows]], INK if run.steps[done - 1].updated else GREY)
        if len(lines):
            moves = [at for at in range(done) if (lines[at] != lines[at + 1]).any()][-_EARLIER_LINES:]
            ax.add_collection(LineCollection([halves[at][1] for at in moves], colors=GREY, lw=0.9, linestyles="--"))
            side, edge = halves[done]
            ax.fill(*side.T, color=shade, alpha=0.12, linewidth=0, zorder=0)
            ax.plot(*edge.T, color=INK, linewidth=2)
            if not len(edge):
                title += say("figure.off_view" if lines[done, :2].any() else "figure.no_line")
            elif view.n_features <= 2 and len(formula := plane_formula(*_plane(lines[done], view))) <= 30:
                title += say("figure.equation", formula=formula)
        canvas.title(say("figure.of_class", label=run.positive, title=title) if len(trace.runs) > 1 else title)


def _lines(trace: PerceptronTrace, run: Run, points: np.ndarray, view: View) -> np.ndarray:
    """(a, b, c) with ax + by + c = 0, at the start and after each step. A curved boundary has none."""
    if trace.kernel not in (None, "linear"):
        return np.empty((0, 3))
    weights = np.array([run.start_weights, *(step.weights for step in run.steps)])
    if trace.form == "dual":
        weights = (weights * list(signs(trace, run).values())) @ points
    held = points.mean(axis=0)
    held[view.columns] = 0
    intercepts = np.array([run.start_intercept, *(step.intercept for step in run.steps)])
    return np.column_stack([view(weights), intercepts - (trace.threshold or 0) + weights @ held])


def _plane(line: np.ndarray, view: View) -> tuple[tuple[float, ...], float]:
    return tuple(line[np.argsort(view.columns)].round(12)), round(line[2], 12)


def _feet(lines: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where each line comes nearest the data, if that is near enough to be worth making room for."""
    centre, span = points.mean(axis=0), np.ptp(points, axis=0)
    lines = lines[lines[:, :2].any(axis=1)]
    normals = lines[:, :2] / np.hypot(*lines[:, :2].T)[:, None]
    feet = centre - normals * ((lines[:, :2] @ centre + lines[:, 2]) / np.hypot(*lines[:, :2].T))[:, None]
    reach = 1.5 if len(points) <= 10 else 0.6
    return feet[(np.abs(feet - centre) <= reach * np.where(span > 0, span, span.max())).all(axis=1)]


def _positive_side(line: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The part of the box where the score is positive, and the ends of the line within the box."""
    corners = np.array([box[0], [box[1, 0], box[0, 1]], box[1], [box[0, 0], box[1, 1]]])
    scores = corners @ line[:2] + line[2]
    side, ends = [], []
    for here, there in [(0, 1), (1, 2), (2, 3), (3, 0)]:
        if scores[here] > 0:
            side.append(corners[here])
        if (scores[here] > 0) != (scores[there] > 0):
            ends.append(
                corners[here] + (corners[there] - corners[here]) * scores[here] / (scores[here] - scores[there])
            )
            side.append(ends[-1])
    return np.reshape(side, (-1, 2)), np.reshape(ends, (-1, 2))
