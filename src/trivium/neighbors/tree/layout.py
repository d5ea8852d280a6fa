"""How a tree lies in memory.

The points are cut in two, again and again, as in any kd-tree. For searching, three levels of cuts
are gathered into one node with up to eight children, each with the tight box around its points: one
vector operation then bounds all eight, and tight boxes prune well even for a query far from the data.

A child is known by one number, `node * FAN + lane`. Node 0 has a single child, TOP: the whole tree.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles, Floats
from trivium._runtime.compile import helper
from trivium._runtime.hints import signed, unsigned

FAN = 8
#: Points measured in one step, and the most that a leaf holds unless they are all the same point.
LEAF = 32
TOP = 0
#: With more columns than this, a search visits many leaves and most of them hold no neighbour.
FEW_COLUMNS = 3
ABSENT = -1

#: Columns of `Tree.children`. BELOW is the child's own node, or 0 for a leaf; COUNT is its points.
BELOW, START, COUNT = range(3)
#: Columns of `Cuts.links`. The right side follows LEFT; a leaf is its own LEFT. HOME is a leaf's child number.
AXIS, LEFT, HOME = range(3)

type Links = NDArray[np.uint32]
type Int32s = NDArray[np.int32]


class Tree(NamedTuple):
    #: (columns, slots + LEAF). A leaf takes consecutive slots. One of over LEAF copies has its rows in order.
    columns: Floats
    #: The row that each slot holds, or ABSENT.
    rows: Int32s
    #: (nodes, columns, low and high, FAN). NaN for a child with no points, which fails every comparison.
    boxes: Floats
    #: (nodes * FAN, 3)
    children: Links
    #: For each node, the child that it stands for.
    parents: Links


class Cuts(NamedTuple):
    """The binary tree, kept to find quickly the leaf that a query falls in."""

    links: Links
    #: Points below the value go left. Infinite for a leaf.
    values: Doubles


@helper
def slots_of(tree: Tree, child: int) -> tuple[int, int]:
    """A child's first slot and its number of points."""
    return signed(tree.children[unsigned(child), START]), signed(tree.children[unsigned(child), COUNT])
