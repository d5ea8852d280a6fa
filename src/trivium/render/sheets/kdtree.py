"""Building and searching the book's kd-tree."""

import math
from collections.abc import Iterator

from trivium.render.cells import feature_name, number, show
from trivium.render.sheet import Block, Heading, Outline, Table
from trivium.render.words import Words
from trivium.trace.kdtree import KDConstruction, KDNode, KDSearch, KDStep

_MOST_NODES_LISTED = 1000
_LARGEST_OUTLINE = 127


def axis_names(tree: KDConstruction) -> tuple[str, ...]:
    n = len(tree.points[0])
    return tree.feature_names or (tuple("xyz"[:n]) if n <= 3 else tuple(feature_name(None, at) for at in range(n)))


def split_name(tree: KDConstruction, node: KDNode) -> str:
    return f"{axis_names(tree)[node.axis]} = {number(tree.points[node.row][node.axis])}"


def construction(tree: KDConstruction, say: Words) -> Iterator[Block]:
    yield Heading(say("kdtree.build"))
    yield say.sentences(say(f"kdtree.{tree.axis}"), say(f"kdtree.{tree.median}"))
    nodes, axes = {node.row: node for node in tree.nodes}, axis_names(tree)
    by_variance = tree.axis == "variance"
    rows, story = [], []
    for count, node in enumerate(tree.nodes[:_MOST_NODES_LISTED], 1):
        point, split = tree.points[node.row], split_name(tree, node)
        left, right = (0 if child is None else nodes[child].size for child in (node.left, node.right))
        cut = (split, left, right) if node.size > 1 else (None, None, None)
        rows.append((count, node.depth, node.size, *[node.variances] * by_variance, point, *cut))
        told = "kdtree.splits" if node.size > 1 else "kdtree.alone"
        story.append(say(told, axis=axes[node.axis], n=node.size, point=point, split=split, left=left, right=right))
    headings = ("depth", "size", *["variances"] * by_variance, "node", "split", "left_size", "right_size")
    yield Table(say.each("common.step", *(f"kdtree.{name}" for name in headings)), rows, story=story)
    if len(rows) < len(nodes):
        yield say("common.capped", n=len(rows))

    def outline(node: KDNode) -> Outline:
        point = tree.points[node.row]
        text = say("kdtree.on", point=point, axis=axes[node.axis]) if node.size > 1 else show(point)
        return Outline(text, [outline(nodes[child]) for child in (node.left, node.right) if child is not None])

    if len(nodes) <= _LARGEST_OUTLINE:
        yield outline(tree.nodes[0])


def search(record: KDSearch, say: Words) -> Iterator[Block]:
    yield Heading(say("kdtree.search"))
    yield say("kdtree.asked", k=record.k, query=record.query, p=record.p)
    points, nodes = record.tree.points, {node.row: node for node in record.tree.nodes}
    rows, story = [], []
    for count, step in enumerate(record.steps, 1):
        where = {"split": split_name(record.tree, nodes[step.row]), "side": step.side and say(f"kdtree.{step.side}")}
        best = say.listing(points[row] for row in step.best) or None
        action = say(f"kdtree.{step.action}", **where)
        rows.append((count, points[step.row], action, step.distance, best, step.radius))
        story.append(_told(record, step, nodes[step.row], where, say))
    columns = say.each("common.step", "kdtree.node", "kdtree.action", "common.distance", "kdtree.best", "kdtree.radius")
    yield Table(columns, rows, story=story)
    if record.capped:
        yield say("common.capped", n=len(rows))
    found = zip(record.rows, record.distances, strict=True)
    nearest = say.listing(say("kdtree.at", point=points[row], distance=distance) for row, distance in found)
    measured = say("kdtree.measured", n=record.n_measured, total=len(points))
    yield say.sentences(say("kdtree.found", points=nearest), measured)


def _told(record: KDSearch, step: KDStep, node: KDNode, where: dict[str, str | None], say: Words) -> str:
    point, axis = record.tree.points[step.row], node.axis
    if step.action == "descend":
        name = axis_names(record.tree)[axis]
        return say(f"kdtree.descend_{step.side}", point=point, axis=name, value=record.query[axis], at=point[axis])
    told = say(f"kdtree.{step.action}_told", point=point, distance=step.distance, radius=step.radius, **where)
    if step.action in ("cross", "prune"):
        return told
    fate = "passed" if step.row not in step.best else "gathered" if step.radius == math.inf else "kept"
    return say.sentences(told, say(f"kdtree.{fate}", k=record.k, radius=step.radius))
