"""Which drawings go with which record."""

import io
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from trivium.render.figures import descent, evidence, kdtree, neighbors, perceptron
from trivium.render.figures.canvas import Canvas, Features, Panel
from trivium.render.figures.style import finish, new_axes, offscreen_axes
from trivium.render.sheet import Table, stepped_tables
from trivium.render.sheets import sheet_of
from trivium.render.words import Words
from trivium.trace.bayes import BayesExplanation
from trivium.trace.descent import DescentTrace
from trivium.trace.kdtree import KDConstruction, KDSearch
from trivium.trace.lesson import Distances, Lesson
from trivium.trace.perceptron import PerceptronScore, PerceptronTrace
from trivium.trace.record import Record
from trivium.trace.vote import Vote

_DRAWINGS: dict[type[Record], Callable[[Any], list[list[Panel]]]] = {
    BayesExplanation: evidence.scenes,
    DescentTrace: descent.scenes,
    KDConstruction: kdtree.scenes,
    KDSearch: kdtree.scenes,
    PerceptronScore: evidence.scenes,
    PerceptronTrace: perceptron.scenes,
}


class Scene(NamedTuple):
    """A table of steps, and the panels that draw each of its lines."""

    table: Table
    panels: list[Panel]


def scenes_of(record: Record, say: Words) -> list[Scene]:
    parts = record.parts if isinstance(record, Lesson) else (record,)
    everyone = next((part for part in parts if isinstance(part, Distances)), None)
    drawings = []
    for part in parts:
        if isinstance(part, Vote):
            drawings += neighbors.scenes(part, everyone)
        elif type(part) in _DRAWINGS:
            drawings += _DRAWINGS[type(part)](part)
    return [Scene(*pair) for pair in zip(stepped_tables(sheet_of(record, say)), drawings, strict=True)]


def plot_record(
    record: Record,
    ax: Any,
    step: int,
    features: Features,
    say: Words,
    make_axes: Callable[[int], list[Axes]] = new_axes,
) -> Axes:
    """Steps count on through all the record's tables."""
    frames = [
        (scene, line) for scene in scenes_of(record, say) if scene.panels for line in range(len(scene.table.rows))
    ]
    if not frames:
        raise ValueError(f"this {type(record).__name__} has nothing to draw")
    if not -len(frames) <= step < len(frames):
        raise ValueError(f"step must be from 0 to {len(frames) - 1}, not {step}")
    scene, line = frames[step]
    axes = make_axes(len(scene.panels)) if ax is None else np.ravel(ax).tolist()
    for panel, each in zip(scene.panels, axes, strict=False):
        panel(Canvas(each, say, [line], features))
        finish(each)
    return axes[0]


def picture(record: Record, format: str, *, features: Features = None, lang: str = "en") -> bytes:
    """The last step as a file of any format that Matplotlib writes, such as "png", "svg" or "pdf"."""
    figure: Any = plot_record(record, None, -1, features, Words(lang), offscreen_axes).figure
    file = io.BytesIO()
    figure.savefig(file, format=format, dpi=150)
    return file.getvalue()
