"""The kd-tree's partition beside the tree itself, as it is built and as it is searched."""

import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from trivium.render.cells import row_name, show
from trivium.render.figures.canvas import MOST_NAMED, Canvas, Panel, View, legend_below, lp_ball, name_points, ring
from trivium.render.figures.style import BLUE, FAINT, GREEN, GREY, INK, RED, label
from trivium.render.sheets.kdtree import axis_names, split_name
from trivium.trace.kdtree import KDConstruction, KDNode, KDSearch

_LEVELS_IN_TREE = 6
_LEVELS_IN_PARTITION = 10
_PRUNED = "#E4E7EB"


@dataclass
class _Progress:
    """What is known after a step, by row. `pruned` has the roots of the pruned subtrees."""

    current: int
    built: set[int]
    measured: set[int] = field(default_factory=set)
    pruned: set[int] = field(default_factory=set)
    best: tuple[int, ...] = ()
    radius: float = math.inf


def scenes(record: KDConstruction | KDSearch) -> list[list[Panel]]:
    return [[partial(_partition, record), partial(_diagram, record)]]


def _tree(record: KDConstruction | KDSearch) -> KDConstruction:
    return record.tree if isinstance(record, KDSearch) else record


def _point_names(tree: KDConstruction) -> list[str]:
    """Coordinates where they fit in the nodes, and otherwise row names."""
    names = [show(point) for point in tree.points]
    fits = all(len(names[node.row]) <= (30, 20, 13, 12)[node.depth] for node in tree.nodes)
    return names if fits else [row_name(row) for row in range(len(names))]


def _progress(record: KDConstruction | KDSearch, nodes: dict[int, KDNode], step: int) -> _Progress:
    if isinstance(record, KDConstruction):
        return _Progress(record.nodes[step].row, {node.row for node in record.nodes[: step + 1]})
    done, now = record.steps[: step + 1], record.steps[step]
    measured = {each.row for each in done if each.action in ("leaf", "backtrack")}
    pruned = {getattr(nodes[each.row], str(each.side)) for each in done if each.action == "prune"}
    return _Progress(now.row, set(nodes), measured, pruned, now.best, now.radius)


def _cells(tree: KDConstruction, view: View, box: np.ndarray) -> dict[int, np.ndarray]:
    """Each node's cell, as two corners. A split on an axis that is not drawn leaves the cell whole."""
    cells = {tree.nodes[0].row: box}
    for node in tree.nodes:
        for corner, child in [(1, node.left), (0, node.right)]:
            if child is not None:
                cells[child] = cells[node.row].copy()
                if node.axis in view.columns:
                    cells[child][corner, view.columns.index(node.axis)] = tree.points[node.row][node.axis]
    return cells


def _partition(record: KDConstruction | KDSearch, canvas: Canvas) -> None:
    ax, say, tree = canvas.ax, canvas.say, _tree(record)
    nodes, view = {node.row: node for node in tree.nodes}, View(len(tree.points[0]), axis_names(tree), canvas.features)
    flat = seen = view(tree.points)
    if isinstance(record, KDSearch):
        query = view(record.query)
        seen = np.vstack([flat, query - record.distances[-1], query + record.distances[-1]])
    cells = _cells(tree, view, view.frame(ax, seen, view.projection_note(say), 0.12, balls=True))
    splits = {}
    for node in tree.nodes:
        if node.axis in view.columns and node.size > 1 and node.depth < _LEVELS_IN_PARTITION:
            splits[node.row] = cells[node.row].copy()
            splits[node.row][:, view.columns.index(node.axis)] = tree.points[node.row][node.axis]
    size = 7 if len(flat) <= 40 else 3

    def draw_splits(rows: list[int]) -> None:
        widths = [max(0.4, 2 * 0.72 ** nodes[row].depth) for row in rows]
        ax.add_collection(LineCollection([splits[row] for row in rows], colors=INK, linewidths=widths))

    def fill_cells(rows: set[int], color: str, alpha: float) -> None:
        outlines = [cells[row][[[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1]] for row in rows]
        ax.add_collection(PolyCollection(outlines, facecolors=color, alpha=alpha, linewidths=0, zorder=0))

    ax.plot(*flat.T, "o", markersize=size, color=GREY, markerfacecolor="white", zorder=3)
    name_points(ax, flat, _point_names(tree) if len(flat) <= MOST_NAMED else [])
    if isinstance(record, KDSearch):
        draw_splits(list(splits))
        handles = ax.plot(*query, "*", markersize=15, color=RED, label=say("common.query"), zorder=4)
        handles += [Line2D([], [], ls="", marker="o", color=BLUE, label=say("figure.measured"))]
        handles += [Line2D([], [], ls="", marker="D", color=GREEN, label=say("figure.nearest"))]
        legend_below(ax, [*handles, Patch(color=_PRUNED, label=say("figure.pruned"))])

    # What stays is drawn once, or a page would grow with the square of its steps.
    progress = {step: _progress(record, nodes, step) for step in canvas.steps}
    before = _Progress(0, set(nodes) if isinstance(record, KDSearch) else set())
    for step in canvas.frames(lasting=True):
        now = progress[step]
        if rows := sorted((now.built - before.built) | (now.measured - before.measured)):
            ax.plot(*flat[rows].T, "o", markersize=size, color=BLUE, zorder=3)
        if rows := sorted((now.built - before.built) & splits.keys()):
            draw_splits(rows)
        if pruned := now.pruned - before.pruned:
            fill_cells(pruned, _PRUNED, 1)
        before = now

    for step in canvas.frames():
        now = progress[step]
        if isinstance(record, KDConstruction):
            fill_cells({now.current}, BLUE, 0.12)
            canvas.title(say("figure.step", n=step + 1))
        else:
            ax.plot(*flat[list(now.best)].T, "D", markersize=size + 1, color=GREEN, zorder=3)
            earlier = sorted({each.radius for each in record.steps[:step] if now.radius < each.radius < math.inf})
            balls = [lp_ball(record.p, query, radius) for radius in earlier[:4]]
            ax.add_collection(LineCollection(balls, colors=RED, linewidths=0.9, linestyles=[(0, (3, 3))]))
            if now.radius < math.inf:
                ax.fill(*lp_ball(record.p, query, now.radius).T, facecolor=(RED, 0.1), edgecolor=RED, linewidth=1.6)
            canvas.title(say("figure.search", n=step + 1, radius=now.radius))
        ring(ax, flat[now.current])


def _diagram(record: KDConstruction | KDSearch, canvas: Canvas) -> None:
    ax, tree = canvas.ax, _tree(record)
    nodes = {node.row: node for node in tree.nodes}
    shown = [node for node in tree.nodes if node.depth < _LEVELS_IN_TREE]
    spots, parents = {shown[0].row: (0.0, 0.0)}, {}
    for node in shown:
        for turn, child in [(-1, node.left), (1, node.right)]:
            if child is not None:
                stagger = 0.16 * turn if node.depth == 2 and len(nodes) <= MOST_NAMED else 0  # eight labels in a row
                spots[child] = (spots[node.row][0] + turn / 2 ** (node.depth + 1), node.depth + 1 + stagger)
                parents[child] = node.row
    depth = max(node.depth for node in shown)
    ax.add_collection(LineCollection([(spots[n.row], spots[parents[n.row]]) for n in shown[1:]], colors=GREY, zorder=0))
    ax.set(xlim=(-1.05, 1.05), ylim=(depth + 0.55, -0.55))
    ax.set_axis_off()
    if len(shown) < len(nodes):
        ax.set_title(canvas.say("figure.top_levels", n=_LEVELS_IN_TREE), fontsize=11)

    def look(step: int) -> tuple[_Progress, dict[int, str]]:
        """The progress, and the colour of each node."""
        now = _progress(record, nodes, step)
        faded = set(nodes) - now.built
        for node in shown:
            if node.row in now.pruned or (now.pruned and parents.get(node.row) in faded):
                faded.add(node.row)
        lit = now.built if isinstance(record, KDConstruction) else now.measured
        return now, {
            row: GREEN if row in now.best else BLUE if row in lit else _PRUNED if row in faded else "white"
            for row in (node.row for node in shown)
        }

    looks = {step: look(step) for step in canvas.steps}
    if len(nodes) > MOST_NAMED:
        _dots(canvas, spots, looks)
        return
    names, size = _point_names(tree), 12 if depth < 3 else 8.5
    for step in canvas.frames():
        now, fills = looks[step]
        for node in shown:
            fill, is_current = fills[node.row], node.row == now.current
            ink = "white" if fill in (BLUE, GREEN) else GREY if fill == _PRUNED else INK
            edge = INK if is_current else FAINT if fill == _PRUNED else GREY
            box = {"boxstyle": "round,pad=0.4", "facecolor": fill, "edgecolor": edge, "lw": 2.5 if is_current else 1}
            caption = names[node.row] + (f"\n{label(split_name(tree, node))}" if node.size > 1 else "")
            ax.text(*spots[node.row], caption, ha="center", va="center", color=ink, fontsize=size, bbox=box)


def _dots(
    canvas: Canvas, spots: dict[int, tuple[float, float]], looks: dict[int, tuple[_Progress, dict[int, str]]]
) -> None:
    """The nodes of a large tree. Each step paints over only those that change colour."""
    before: dict[int, str] = {}
    for step in canvas.frames(lasting=True):
        _, fills = looks[step]
        if changed := [row for row in fills if fills[row] != before.get(row)]:
            xs, ys = np.transpose([spots[row] for row in changed])
            canvas.ax.scatter(xs, ys, s=70, c=[fills[row] for row in changed], edgecolors=GREY, linewidths=0.6)
        before = fills
    for step in canvas.frames():
        now, fills = looks[step]
        if now.current in fills:
            ring(canvas.ax, spots[now.current])
