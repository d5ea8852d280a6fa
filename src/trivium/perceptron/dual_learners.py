"""Learning α. A kernel notes each update in a journal, and α is counted from that."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles, Integers
from trivium._runtime.compile import frozen
from trivium.perceptron.dual_kernels import visit_dual
from trivium.perceptron.gram import GramCache
from trivium.perceptron.learners import StochasticLearner
from trivium.perceptron.planes import Log, new_tallies

#: In a whole trace, whose Gram matrix has a row and a column for each row that a step names.
_MOST_TRACED_STEPS = 500

_PRODUCTS_PER_CALL = 1 << 26  # so that Ctrl-C is seen


class DualLearner(ABC):
    """Counts the updates on each row: in all, weighted by when they came, and up to the pocket's plane."""

    def __init__(self, tallies: np.ndarray, n_rows: int, pocket: bool) -> None:
        self.tallies = tallies
        self._counts, self._lag = np.zeros((2, len(tallies), n_rows))
        self._best = np.zeros_like(self._counts) if pocket else None
        self.first_updates: list[list[np.void]] = [[] for _ in tallies]

    @abstractmethod
    def _visit(self, orders: Integers, active: Integers, journal: Log) -> Integers | None:
        """Run the epochs. Returns the visits after which each pocketed plane appeared, if there is a pocket."""

    @abstractmethod
    def times_eta(self, counts: Doubles) -> Doubles:
        """Counts of updates as α."""

    @abstractmethod
    def in_user_units(self, scores: Doubles) -> Doubles:
        """Scores, losses or intercepts from the tallies and the journal."""

    def learn(self, orders: Integers, active: Integers) -> None:
        journal = Log(len(self.tallies), orders.size, 0)
        best_visits = self._visit(orders, active, journal)
        for plane in active:
            updates = journal.of(plane)
            if self._best is not None and best_visits is not None:
                before_best = updates["row"][updates["visit"] < best_visits[plane]]
                if len(before_best):
                    self._best[plane] = self._counts[plane]
                    np.add.at(self._best[plane], before_best, 1.0)
            np.add.at(self._counts[plane], updates["row"], 1.0)
            np.add.at(self._lag[plane], updates["row"], updates["visit"].astype(np.float64))
            room = max(1, _MOST_TRACED_STEPS // len(self.tallies)) - len(self.first_updates[plane])
            self.first_updates[plane].extend(updates[:room].copy())

    def kept_counts(self, averaged: NDArray[np.bool_], converged: NDArray[np.bool_]) -> Doubles:
        """Planes × rows: the latest counts, their mean over all visits, or those of the pocket."""
        if self._best is not None:
            return np.where(converged[:, None], self._counts, self._best)
        return self._counts - self._lag * (averaged / self.tallies["visits"])[:, None]

    def mean_loss(self, active: Integers, n_rows: int) -> Doubles:
        return self.in_user_units(self.tallies["loss"][active]) / n_rows


class LinearDualLearner(DualLearner):
    """Σⱼ αⱼyⱼ xⱼ·x is w·x, so the primal loop finds the same mistakes at a cost that does not grow with the rows."""

    def __init__(self, primal: StochasticLearner) -> None:
        super().__init__(primal.tallies, len(primal.block.codes), primal.pocket is not None)
        self.primal = primal

    def _visit(self, orders: Integers, active: Integers, journal: Log) -> Integers | None:
        self.primal.log = journal
        self.primal.learn(orders, active)
        return self.primal.pocket.visits if self.primal.pocket else None

    def times_eta(self, counts: Doubles) -> Doubles:
        return counts * self.primal.rule.eta / self.primal.units.rate

    def in_user_units(self, scores: Doubles) -> Doubles:
        return scores / self.primal.units.score


class KernelDualLearner(DualLearner):
    """Works with η = 1, since from a start at zero η scales every score and changes no sign."""

    def __init__(self, gram: GramCache, codes: Integers, n_classes: int, eta: float, pocket: bool) -> None:
        super().__init__(new_tallies(n_classes), len(codes), pocket)
        self._gram, self._codes, self._eta = gram, frozen(codes), eta
        self._sums = np.zeros((len(self.tallies), len(codes)))
        # The start, which puts every row on the negative side, is the first plane in the pocket.
        errors = np.bincount(codes)[self.tallies["positive"]]
        self._pocket = np.column_stack([errors, np.zeros_like(errors)])[: None if pocket else 0]

    def _visit(self, orders: Integers, active: Integers, journal: Log) -> Integers | None:
        order, gram, at = frozen(orders.reshape(-1)), self._gram, 0
        state = self._sums, self.tallies, active, self._pocket, journal.entries, journal.counts
        while (at := visit_dual(self._codes, order, at, _PRODUCTS_PER_CALL, gram.rows, gram.slots, *state)) < len(
            order
        ):
            gram.load(int(order[at]))
        if not np.isfinite(self._sums).all():
            raise ValueError("Floating-point overflow: a score is too large to hold. Scale the kernel's values.")
        self.tallies["visits"][active] += len(order)
        return self._pocket[:, 1] if len(self._pocket) else None

    def times_eta(self, counts: Doubles) -> Doubles:
        return counts * self._eta

    def in_user_units(self, scores: Doubles) -> Doubles:
        return scores * self._eta
