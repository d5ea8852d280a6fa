"""The surface that a record is drawn on, for one step or for all the steps of a page at once."""

import itertools
import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox, ScaledTranslation
from numpy.typing import ArrayLike

from trivium.render.cells import feature_name, row_name
from trivium.render.figures.style import INK, class_style, label, literal
from trivium.render.words import Words

type Features = Sequence[int | str] | None

#: With more points than this, their names would hide them.
MOST_NAMED = 15
_MOST_IN_LEGEND = 12


@dataclass(frozen=True)
class Canvas:
    """If `animated`, each of `steps` is drawn over the others, with a tag by which a page shows one at a time."""

    ax: Axes
    say: Words
    steps: Sequence[int]
    features: Features = None
    animated: bool = False

    def frames(self, *, lasting: bool = False) -> Iterator[int]:
        """Whatever the loop's body draws belongs to that step alone or, if `lasting`, to the later ones too."""
        for step in self.steps:
            before = set(self.ax.get_children())
            yield step
            for artist in set(self.ax.get_children()) - before if self.animated else ():
                artist.set_gid(f"{'since' if lasting else 'frame'}-{step}")
                artist.set_in_layout(False)

    def title(self, text: str) -> None:
        self.ax.set_title("Ag" if self.animated else literal(text), fontsize=11, alpha=0 if self.animated else 1)
        if self.animated:
            self.ax.text(0.5, 1.025, literal(text), transform=self.ax.transAxes, ha="center", fontsize=11)


type Panel = Callable[[Canvas], None]


class View:
    """The two features that are drawn, of any number. A single feature lies along a line."""

    def __init__(self, n_features: int, names: tuple[str, ...] | None, features: Features) -> None:
        self.n_features = n_features
        self.names = [feature_name(names, column) for column in range(n_features)]
        self.columns = list(range(min(n_features, 2))) if features is None else list(map(self._find, features))
        if features is not None and not len(features) == len(set(self.columns)) == 2:
            raise ValueError(f"features must be two different features, not {list(features)}")

    def _find(self, feature: int | str) -> int:
        if isinstance(feature, numbers.Integral) and 0 <= int(feature) < self.n_features:
            return int(feature)
        if feature in self.names:
            return self.names.index(feature)
        raise ValueError(f"there is no feature {feature!r} among the {self.n_features}: {self.names[:10]}")

    def __call__(self, points: ArrayLike) -> np.ndarray:
        """Points, or one point, in the plane of the drawing."""
        chosen = np.asarray(points, float)[..., self.columns]
        return chosen if self.n_features > 1 else np.concatenate([chosen, np.zeros_like(chosen)], axis=-1)

    def projection_note(self, say: Words) -> str:
        return say("figure.projected", n=self.n_features) if self.n_features > 2 else ""

    def frame(self, ax: Axes, seen: np.ndarray, note: str, margin: float, *, balls: bool = False) -> np.ndarray:
        """Label the axes, and set limits around the points `seen`. Returns [[left, bottom], [right, top]].

        Features of like range share a scale. For round `balls` that is worth more empty space.
        """
        low, high = seen.min(axis=0), seen.max(axis=0)
        span = np.where(high > low, high - low, (high - low).max() or max(1.0, np.abs(high).max() / 100))
        if span.max() < (6 if balls else 2) * span.min():
            span = np.maximum(span, span.max() * np.array([1, 0.7]))
            ax.set_aspect("equal")
        box = (low + high) / 2 + np.outer([-1, 1], span * (0.5 + margin))
        ax.set(xlim=box[:, 0], ylim=box[:, 1])
        ax.set_xlabel(label(self.names[self.columns[0]]) + (f"\n({note})" if note else ""))
        if self.n_features > 1:
            ax.set_ylabel(label(self.names[self.columns[1]]))
        else:
            ax.set_yticks([])
        return box


def scatter_classes(ax: Axes, points: np.ndarray, labels: Sequence[Any], classes: Sequence[Any]) -> list[Artist]:
    """Returns an entry of the legend for each class."""
    size, index = (55 if len(points) <= 40 else 22), {name: at for at, name in enumerate(classes)}
    codes = np.array([index.get(each, -1) for each in labels])
    marks: dict[str, Any] = {"s": size, "edgecolors": "white", "linewidths": 0.5, "zorder": 3}
    return [
        ax.scatter(points[codes == at, 0], points[codes == at, 1], label=label(name), **class_style(at), **marks)
        for at, name in enumerate(classes)
    ]


def name_points(ax: Axes, points: np.ndarray, names: Sequence[str]) -> None:
    """Each name goes in the first corner around its point that is free, and is left out if none is."""
    if len(points) > MOST_NAMED:
        return
    shape = np.ptp(ax.get_xlim()) / np.ptp(ax.get_ylim()) if ax.get_aspect() == 1 else 1.4
    area = Bbox.from_bounds(0, 0, 210 * shape, 210)  # about the size of the axes, in typographic points
    size = 10 if len(points) <= 8 else 7.5
    backing = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
    spots = ax.transLimits.transform(points) * area.size
    taken = [Bbox([spot - 3, spot + 3]) for spot in spots]
    for point, spot, name in zip(points, spots, names, strict=True):
        for up, right in itertools.product([1, -1], repeat=2):
            offset = np.array([0.7 * right, 0.6 * up]) * size
            room = Bbox.union([Bbox([spot + offset, spot + offset + (0.56 * size * len(name) * right, size * up)])])
            if area.padded(3).count_contains(room.get_points()) == 2 and not room.count_overlaps(taken):
                taken.append(room)
                align: Any = {"ha": "left" if right > 0 else "right", "va": "bottom" if up > 0 else "top"}
                ax.annotate(
                    literal(name),
                    point,
                    offset,
                    textcoords="offset points",
                    size=size,
                    bbox=backing,
                    zorder=2.5,
                    **align,
                )
                break


def name_rows(ax: Axes, points: np.ndarray, rows: Sequence[int]) -> None:
    name_points(ax, points, [row_name(row) for row in rows])


def ring(ax: Axes, points: ArrayLike, color: str = INK) -> None:
    ax.plot(*np.reshape(points, (-1, 2)).T, "o", markersize=16, fillstyle="none", mew=1.8, color=color, zorder=5)


def legend_below(ax: Axes, handles: Sequence[Artist]) -> None:
    """Under the axis and its label, where it hides nothing."""
    shown = list(handles[:_MOST_IN_LEGEND])
    widest = max(len(str(handle.get_label())) for handle in shown)
    drop = (32 + 12 * ax.get_xlabel().count("\n")) / 72
    below = ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans)
    ax.legend(
        handles=shown,
        ncols=max(1, min(5, 58 // (widest + 5))),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
        frameon=False,
        columnspacing=1.2,
        handletextpad=0.4,
        handlelength=1.5,
    )


def lp_ball(p: float, centre: ArrayLike = (0, 0), radius: float = 1) -> np.ndarray:
    """The outline of an Lp ball, as points."""
    angles = np.linspace(0, 2 * math.pi, 145)
    rays = np.column_stack([np.cos(angles), np.sin(angles)]).round(12)
    rays /= np.abs(rays).max(axis=1, keepdims=True)
    return np.asarray(centre) + radius * rays / np.linalg.norm(rays, p, axis=1, keepdims=True)
