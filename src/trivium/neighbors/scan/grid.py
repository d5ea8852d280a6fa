"""Points rounded to a grid of small integers, on which distances are cheap and nearly right.

Coordinates are centred, scaled, clipped to ±extent and rounded, which gives their codes. The choice of centre
and scale affects only speed, never an answer.

A panel holds a few dozen points side by side, one to a lane, so that one load fetches the same columns of all.
Its rows come in segments: a row of constants (see `encode`), then up to 64 columns, two to a lane.

                 point 0      point 1      ...
    row 0        constant     constant            segment 0
    row 1        x[0] x[1]    x[0] x[1]
    ...
    row 32       x[62] x[63]  x[62] x[63]
    row 33       constant     constant            segment 1

Queries are laid out alike, four to a group. One query's entry in one row is a word.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers, aligned_zeros
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import LP
from trivium.neighbors.scan.copies import Ranks
from trivium.neighbors.scan.encode import SEGMENT_COLUMNS, encode
from trivium.neighbors.scan.products import PANEL_BYTES
from trivium.neighbors.scan.space import Space
from trivium.neighbors.scan.sums import CHUNK, SEGMENT_ROWS

_SAMPLE_ROWS = 1024
_GOLDEN_SECTION = (math.sqrt(5) - 1) / 2

#: A lane holds this much more than 99% of the sample's sums, so that hardly any wrap round.
#: With a single segment, a point that does so looks like a neighbour and misleads a survey, so the margin is wider.
_WRAP_MARGIN, _ONE_SEGMENT_WRAP_MARGIN = 1.3, 1.8
_VALUES_PER_BLOCK = 2**20
_FEW_CELLS, _WORTH_LEAVING_OUT = 4, 0.75


class Resolution(NamedTuple):
    lane: type[np.unsignedinteger]
    #: The largest code. Two products of code + extent with a code must fit a signed lane.
    extent: int
    #: The grid's width over that of the sample.
    headroom: float


COARSE = Resolution(np.uint16, 90, 1.0)
FINE = Resolution(np.uint32, 16383, 4.0)

#: With no more columns than this, a space has one grid, which is fine.
FEW_COLUMNS = 3


def scattered(count: int, size: int | None = None) -> Rows:
    """`size` of the numbers below `count`, or all, in a fixed order of which every beginning is evenly spread."""
    stride = next(each for each in itertools.count(round(count * _GOLDEN_SECTION)) if math.gcd(each, count) == 1)
    return np.arange(count if size is None else size) * stride % count


def _sample(space: Space, ranks: Ranks) -> Doubles:
    """Some distinct points in a fixed but scattered order, without those that lie far from the rest."""
    distinct = np.flatnonzero(ranks == 0)
    least, most = (16 + values // space.points.shape[1] for values in (2**16, 2**20))
    size = min(max(min(128, least), len(distinct) // 32), _SAMPLE_ROWS, len(distinct), most)
    sample = space.coordinates(distinct[scattered(len(distinct), size)])
    middle = np.sort(np.ascontiguousarray(sample[:15].T))[:, min(size, 15) // 2]
    remoteness = (abs(sample - middle) * space.stretches).max(axis=1)
    return sample[~(remoteness > 16 * np.sort(remoteness)[size * 3 // 4])]


def _centre_and_scale(space: Space, ranks: Ranks, resolution: Resolution) -> tuple[Doubles, float]:
    """The finest grid on which few coordinates are clipped and few sums wrap round."""
    sample = _sample(space, ranks)
    rare = len(sample) // 400
    ends = (
        np.sort(np.ascontiguousarray(sample.T))[:, [rare, -1 - rare]].T
        if rare
        else (sample.min(axis=0), sample.max(axis=0))
    )
    low, high = ends[0] / 2, ends[1] / 2
    scale = resolution.extent / (resolution.headroom * ((high - low) * space.stretches).max())
    if space.power == 2:
        gaps = np.diff(sample.clip(2 * low, 2 * high), axis=0) * (scale * space.stretches)
        sums = np.add.reduceat(gaps * gaps / 2, np.arange(0, gaps.shape[1], SEGMENT_COLUMNS), axis=1)
        margin = _WRAP_MARGIN if gaps.shape[1] > SEGMENT_COLUMNS else _ONE_SEGMENT_WRAP_MARGIN
        large = margin * np.sort(sums, axis=0)[len(sums) * 99 // 100 :][:1].max(initial=0)
        scale /= math.sqrt(max(1, large / np.iinfo(resolution.lane).max))
    return low + high, float(scale) if 2.0**-900 < scale < 2.0**900 else 1.0


def _spans(points: Floats, n_jobs: int | None) -> Floats:
    def ends(start: int, stop: int) -> Floats:
        return np.array([points[start:stop].min(axis=0), points[start:stop].max(axis=0)])

    return np.ptp(map_blocks(ends, len(points), 1 + _VALUES_PER_BLOCK // points.shape[1], n_jobs), axis=(0, 1))


def _telling_columns(space: Space, scale: float, n_jobs: int | None) -> Rows | None:
    """The columns that span more than a few cells, or None if leaving out the rest would save little.

    A few rows show whether it may, but only all of them show that a column has no rare large value.
    """
    if space.metric.kind != LP:
        return None
    for points in (space.points[:: len(space.points) // 16 + 1], space.points):
        columns = np.flatnonzero(_spans(points, n_jobs) * scale * space.stretches > _FEW_CELLS)
        if not 0 < len(columns) <= _WORTH_LEAVING_OUT * points.shape[1]:
            return None
    return columns


class Grid:
    def __init__(self, space: Space, ranks: Ranks, resolution: Resolution, n_jobs: int | None) -> None:
        n_rows = len(space.points)
        self.resolution, self.power, self.ranks = resolution, space.power, ranks
        with np.errstate(all="ignore"):  # coordinates near the largest float give a poor scale, which is harmless
            centre, scale = _centre_and_scale(space, ranks, resolution)
            self._columns = _telling_columns(space, scale, n_jobs) if resolution == COARSE else None
        self._all_axes = np.array([centre * (space.stretches > 0), scale * space.stretches])  # never inf × 0
        axes = self._chosen(self._all_axes)
        n_columns = axes.shape[1]
        self._axes = np.zeros((2, -(-n_columns // 8) * 8))
        self._axes[:, :n_columns] = axes
        self.scale = scale * space.norm_ratio
        self.segments = -(-n_columns // SEGMENT_COLUMNS)
        #: Each segment's sum loses this many bits, so that their total fits a lane.
        self.shift = (self.segments - 1).bit_length()
        self.depth = self.segments + (n_columns + 1) // 2

        width = PANEL_BYTES // np.dtype(resolution.lane).itemsize
        panels = aligned_zeros((-(-n_rows // CHUNK) * CHUNK // width, self.depth, width), resolution.lane)

        def encode_block(start: int, stop: int) -> float:
            errors = self.encode(space.points[start:stop], space.lengths[start:stop], False, panels[start // width :])
            return errors.max()

        block = CHUNK * max(1, _VALUES_PER_BLOCK // (CHUNK * n_columns))
        #: The farthest that rounding moved a point, and enough besides for the float64 arithmetic on both sides.
        self.error = max(map_blocks(encode_block, n_rows, block, n_jobs)) + n_columns * 2.0**-24
        self.panels = frozen(panels)

    def finer_for(self, queries: Doubles) -> Resolution:
        """A fine resolution that clips few of these queries, even if they lie far from the points."""
        centre, scale = self._all_axes
        with np.errstate(all="ignore"):
            reaches = (abs(queries[:: len(queries) // 64 + 1] - centre) * scale).max(axis=1) / self.resolution.extent
        reach = min(np.sort(reaches)[len(reaches) * 3 // 4] * self.resolution.headroom, 1000)
        return FINE._replace(headroom=FINE.headroom * 4 ** math.ceil(math.log(max(1, reach / 2), 4)))

    def encode(self, points: Floats, lengths: Doubles, as_multipliers: bool, panels: Integers) -> Doubles:
        """Fill the panels, and return how far rounding moved each point."""
        scratch, errors = np.empty(SEGMENT_ROWS, np.uint64), np.empty(len(points))
        extent = self.resolution.extent
        encode(self._chosen(points), lengths, self._axes, extent, self.power, as_multipliers, scratch, panels, errors)
        return errors

    def _chosen(self, vectors: Floats) -> Floats:
        return vectors if self._columns is None else frozen(vectors.take(self._columns, axis=1))
