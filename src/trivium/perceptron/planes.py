"""The running state of a fit, and the function that advances it over a block of rows.

Nothing here knows of epochs or stopping. Advancing over the parts of a table one after another gives the same
state as advancing over the whole, so the state can travel to data that is streamed or spread over machines.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._inputs.state import SavedState
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_items, thread_count
from trivium.perceptron.primal_kernels import visit_rows
from trivium.perceptron.row_kernels import WIDTH
from trivium.perceptron.rows import kernel_rows, laid_out, refuse_overflow, row_cost
from trivium.perceptron.score_kernels import mean_weights

#: The numbers that a plane carries beside its weights. Visits are counted from the start of the fit.
TALLY = np.dtype(
    [
        ("number", np.int64),  # its place among the model's planes
        ("positive", np.int64),  # the code of the class on its positive side
        ("intercept", np.float64),
        ("intercept_lag", np.float64),
        ("loss", np.float64),  # summed over visits, until the caller clears it
        ("n_updates", np.int64),
        ("last_update", np.int64),  # visits made when it last moved
        ("visits", np.int64),
        ("scale", np.float64),  # of the stored weights, under L2
        ("clock", np.float64),  # the sum of the scale over visits
        ("owed", np.float64),  # the L1 penalty so far
    ],
    align=True,
)
_SAVED = ("intercept", "intercept_lag", "n_updates", "last_update", "visits", "scale", "clock", "owed")
_ENTRY = np.dtype(
    [("visit", np.int64), ("row", np.int64), ("score", np.float64), ("intercept", np.float64), ("updated", np.bool_)],
    align=True,
)

_PRODUCTS_PER_CALL = 1 << 29  # at most a few tenths of a second, so that Ctrl-C is seen
_PRODUCTS_PER_THREAD = 1 << 21
_BACKLOG = 1 << 13
_APART = 1 << 16  # bytes
_COPIED_ALONE = 1 << 21  # bytes
_NARROW = 256  # features
_NO_WEIGHTS = frozen(np.empty(0))


def new_tallies(n_classes: int) -> np.ndarray:
    """One plane for two classes, with the second on its positive side; otherwise one for each class."""
    tallies = np.zeros(1 if n_classes == 2 else n_classes, TALLY)
    tallies["number"] = np.arange(len(tallies))
    tallies["positive"] = 1 if n_classes == 2 else tallies["number"]
    tallies["scale"] = 1
    return tallies


def _as_slice(numbers: Integers) -> Integers | slice:
    """Ascending numbers as a slice if they have no gap: it copies faster, and keeps the memory order."""
    return slice(numbers[0], numbers[-1] + 1) if numbers[-1] - numbers[0] < len(numbers) else numbers


@dataclass
class Planes:
    """Everything that a fit has learned so far. Arrays are planes × features.

    The weights are `stored` × the tally's scale. Their sum over all visits is `stored` × clock − `lag`, where
    `lag` gains the clock × each change: averaging therefore costs nothing between updates.
    """

    stored: Floats
    lag: Doubles
    paid: Floats  # the L1 penalty that each weight has had; without columns until there is one
    tallies: np.ndarray

    def state(self) -> dict[str, np.ndarray]:
        """For a model file."""
        arrays = {"stored": self.stored, "lag": self.lag, "paid": self.paid}
        return {name: array.copy() for name, array in (arrays | {name: self.tallies[name] for name in _SAVED}).items()}

    @classmethod
    def restored(cls, state: SavedState, n_classes: int, n_features: int) -> Self:
        tallies = new_tallies(n_classes)
        for name in _SAVED:
            whole = TALLY[name] == np.int64
            tallies[name] = (
                state.indices(name, tallies.shape, below=2**62) if whole else state.floats(name, tallies.shape)
            )
        state.require(tallies["visits"].all() and (tallies["scale"] > 0).all(), "", "is not the state of a fit")
        shape = len(tallies), n_features
        paid = state.floats("paid", (len(tallies), None))
        state.require(paid.shape[1] in (0, n_features), "paid", "has the wrong number of features")
        return cls(state.floats("stored", shape), state.floats("lag", shape), paid, tallies)

    def copy(self, n_jobs: int | None = 1) -> Planes:
        return Planes(*map_items(np.copy, [*vars(self).values()], n_jobs if self.lag.nbytes > _COPIED_ALONE else 1))

    def lend(self, numbers: Integers) -> Planes:
        """Some of the planes, to be advanced and `put` back. Small arrays are copied, or threads would share lines."""
        parts = (array[_as_slice(numbers)] for array in vars(self).values())
        return Planes(*(part if part.flags.forc and part.nbytes > _APART else part.copy("K") for part in parts))

    def put(self, part: Planes) -> None:
        for array, new in zip(vars(self).values(), vars(part).values(), strict=True):
            array[_as_slice(part.tallies["number"])] = new

    def lay_out(self, by_plane: bool, dtype: Any) -> None:
        """Keep each plane's weights together, or each feature's; in float64 if the rows have that `dtype`."""
        dtype = np.promote_types(self.stored.dtype, dtype)
        self.stored, self.paid = laid_out(self.stored, by_plane, dtype), laid_out(self.paid, by_plane, dtype)
        self.lag = np.ascontiguousarray(self.lag)

    def latest(self) -> tuple[Floats, Doubles]:
        """Weights and intercepts."""
        return self.kept(np.zeros(len(self.tallies), bool))

    def kept(self, averaged: NDArray[np.bool_], order: Literal["C", "F", "K"] = "K") -> tuple[Floats, Doubles]:
        """Weights and intercepts: the mean over all visits for the planes marked `averaged`, else the latest."""
        tallies, coef = self.tallies, np.empty_like(self.stored, order=order)
        visits = np.where(averaged, tallies["visits"], np.inf)
        factors = np.where(averaged, tallies["clock"] / visits, tallies["scale"].astype(coef.dtype))
        mean_weights(frozen(self.stored), factors, frozen(self.lag), visits, coef)
        return coef, self.kept_intercepts(averaged)

    def kept_intercepts(self, averaged: NDArray[np.bool_]) -> Doubles:
        tallies = self.tallies
        return tallies["intercept"] - tallies["intercept_lag"] / np.where(averaged, tallies["visits"], np.inf)


@dataclass(frozen=True)
class UpdateRule:
    """How a mistake moves a plane. `l1` and `l2` are the penalties' strengths."""

    class_weights: Doubles
    eta: float = 1.0
    intercept_feature: float = 1.0  # 0 keeps the intercept where it is
    threshold: float | None = None
    l1: float = 0.0
    l2: float = 0.0

    @property
    def penalised(self) -> bool:
        return bool(self.l1 or self.l2)

    def defers_l1(self, X: Any) -> bool:
        """Whether the weights that a row skips are penalised later. That rounds differently, so only width earns it."""
        return bool(self.l1) and not isinstance(X, np.ndarray) and X.shape[1] > _NARROW

    def goes_by_plane(self, X: Any) -> bool:
        """Whether the kernel works through one plane's weights at a time, and not through one feature's."""
        return isinstance(X, np.ndarray) or self.defers_l1(X)


class Block(NamedTuple):
    """Rows as `check_features` gives them, with their class codes and their weights, if any.

    A row of weight zero may have the code −1, for a label that is no class.
    """

    X: Any
    codes: Integers
    weights: Doubles | None = None

    def take(self, rows: Integers | slice) -> Block:
        return Block(self.X[rows], self.codes[rows], None if self.weights is None else self.weights[rows])


@dataclass
class Log:
    """Room for kernels to note the first `capacity` updates of each plane, with the weights after each."""

    n_planes: int
    capacity: int
    n_features: int
    every_visit: bool = False
    entries: np.ndarray = field(init=False)
    snapshots: Doubles = field(init=False)
    counts: Integers = field(init=False)

    def __post_init__(self) -> None:
        self.entries = np.empty((self.n_planes, self.capacity), _ENTRY)
        self.snapshots = np.empty((self.n_planes, self.capacity, self.n_features))
        self.counts = np.zeros(self.n_planes, np.int64)

    @property
    def arrays(self) -> tuple[Any, ...]:
        return self.entries, self.snapshots, self.counts, self.every_visit

    def of(self, plane: int) -> np.ndarray:
        return self.entries[plane, : self.counts[plane]]


def advance(
    planes: Planes,
    rule: UpdateRule,
    block: Block,
    order: Integers,
    *,
    active: Integers | None = None,
    n_jobs: int | None = None,
    pocket: Log | None = None,
    log: Log | None = None,
) -> None:
    """Visit the block's rows in `order`, changing the `active` planes (by default, all) in place.

    The numbers in `order` are not checked. Threads take different planes, so they cannot change the result.
    """
    X = block.X
    planes.lay_out(rule.goes_by_plane(X), X.dtype)  # first, so that parts are copied without transposing
    if rule.l1 and not planes.paid.size:
        planes.paid = np.zeros(planes.stored.shape, planes.stored.dtype, "C" if rule.goes_by_plane(X) else "F")
    if len(rule.class_weights) < 128:  # as bytes, the codes of millions of shuffled rows stay in the cache
        block = block._replace(codes=block.codes.astype(np.int8))
    if active is None:
        active = planes.tallies["number"]
    cost = row_cost(X) * len(active) * (8 if rule.l1 else 1)
    n_threads = min(len(active) // 2, len(order) * cost // _PRODUCTS_PER_THREAD)
    n_threads = min(n_threads, thread_count(n_jobs)) if n_threads > 1 else 1
    n_parts = len(active) if rule.defers_l1(X) else n_threads  # see `penalty_kernels`
    whole = n_parts == 1 and len(active) == len(planes.tallies)
    parts = [planes] if whole else [planes.lend(numbers) for numbers in np.array_split(active, n_parts)]
    logs = tuple((given or Log(0, 0, 0)).arrays for given in (pocket, log)) if pocket or log else None

    def visit(rows: Integers, part: Planes) -> bool:
        return _visit(part, rule, block, rows, logs)

    step = max(1, _PRODUCTS_PER_CALL // (cost + 4 * row_cost(X) + 128))  # fetching a row costs more than a plane
    for at in range(0, len(order), step):
        if not all(map_items(partial(visit, order[at : at + step]), parts, n_threads)):
            refuse_overflow(X)
    if not whole:
        for part in parts:
            planes.put(part)


def _visit(planes: Planes, rule: UpdateRule, block: Block, order: Integers, logs: tuple[Any, ...] | None) -> bool:
    """One call of the kernel."""
    dense, tallies = isinstance(block.X, np.ndarray), planes.tallies
    planes.lay_out(dense, block.X.dtype)
    stored, paid = (planes.stored, planes.paid) if dense else (planes.stored.T, planes.paid.T)
    penalty = None
    if rule.penalised or (tallies["scale"] != 1).any():
        decay = float(stored.dtype.type(max(0.0, 1 - rule.l2 * rule.eta)))
        settled = np.zeros(len(stored) if rule.defers_l1(block.X) else 0, np.int32)  # a call makes fewer visits
        penalty = decay, float(rule.l1 * rule.eta), paid, settled

    row_weights = _NO_WEIGHTS if block.weights is None else block.weights
    rows = *kernel_rows(block.X), frozen(block.codes), frozen(row_weights), frozen(rule.class_weights), frozen(order)
    settings = float(rule.eta), float(rule.intercept_feature), float(rule.threshold or 0), rule.threshold is not None
    room = len(tallies) + 2 * WIDTH  # also keeps two threads' scratch off one cache line
    waiting = len(tallies), 0 if dense else min(len(order), _BACKLOG)
    backlog = np.empty(waiting, np.int64), np.empty(waiting), np.zeros(room, np.int64)
    scratch = np.empty(room), np.empty(room, np.int64), backlog
    return visit_rows(*rows, settings, stored, planes.lag, tallies, *scratch, penalty, logs)
