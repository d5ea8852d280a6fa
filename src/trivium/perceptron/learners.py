"""The two ways to move primal planes: a row at a time, or by the gradient over all rows."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import frozen
from trivium.perceptron.decimals import Units, find_units, from_whole, to_whole
from trivium.perceptron.mistakes import Pocket, signed_weights, slices
from trivium.perceptron.planes import Block, Log, Planes, UpdateRule, advance
from trivium.perceptron.rows import kernel_rows, refuse_overflow
from trivium.perceptron.score_kernels import sum_rows
from trivium.perceptron.scoring import Scorer
from trivium.perceptron.tracing import MOST_NUMBERS, MOST_STEPS, step_capacity
from trivium.trace.perceptron import Step


class PrimalLearner(ABC):
    """What both ways share. With `exact`, the work is in whole numbers if it can be, and results are converted back."""

    def __init__(
        self, planes: Planes, rule: UpdateRule, block: Block, *, exact: bool, pocket: bool, n_jobs: int | None
    ) -> None:
        self._dtype = np.promote_types(planes.stored.dtype, block.X.dtype)
        units = find_units(planes, rule, block) if exact else None
        self.exact, self.units = units is not None, units or Units()
        self.planes, self.rule, self.block = to_whole(units, planes, rule, block) if units else (planes, rule, block)
        self.pocket = Pocket(self.planes, self.rule, self.block) if pocket else None
        self._n_jobs = n_jobs
        self._first_visit = planes.tallies["visits"].copy()

    @property
    def tallies(self) -> np.ndarray:
        return self.planes.tallies

    @abstractmethod
    def learn(self, orders: Integers, active: Integers) -> None:
        """Run an epoch for each line of `orders`."""

    @abstractmethod
    def objective(self, active: Integers, n_rows: int) -> Doubles:
        """What the last epoch cost each active plane."""

    @abstractmethod
    def start_trace(self) -> None:
        """Keep the first steps from now on."""

    @abstractmethod
    def steps(self, plane: int, n_rows: int) -> list[Step]:
        """The steps that were kept."""

    def result(self) -> Planes:
        """The planes in the user's units."""
        if not (np.isfinite(self.planes.stored).all() and np.isfinite(self.tallies["intercept"]).all()):
            refuse_overflow(self.block.X)
        return from_whole(self.units, self.planes, self._dtype) if self.exact else self.planes

    def kept(self, result: Planes, averaged: NDArray[np.bool_], converged: NDArray[np.bool_]) -> tuple[Floats, Doubles]:
        """The weights and intercepts to keep. A plane that has converged is as good as any in the pocket."""
        coef, intercepts = result.kept(averaged, "C" if isinstance(self.block.X, np.ndarray) else "F")
        if self.pocket:
            pocketed = ~converged | self.rule.penalised
            coef[pocketed] = self.pocket.coef[pocketed] / self.units.weight
            intercepts[pocketed] = self.pocket.intercepts[pocketed] / self.units.score
        return coef, intercepts

    def _step(
        self, epoch: int, rows: Integers, scores: Doubles, updated: bool, coef: Doubles, intercept: float
    ) -> Step:
        scores, coef, intercept = scores / self.units.score, coef / self.units.weight, intercept / self.units.score
        return Step(
            int(epoch),
            tuple(rows.tolist()),
            tuple(scores.tolist()),
            bool(updated),
            tuple(coef.tolist()),
            float(intercept),
        )


class StochasticLearner(PrimalLearner):
    """w += ηyx and b += ηy at each misclassified row."""

    log: Log | None = None

    def start_trace(self) -> None:
        n_planes, n_features = self.planes.stored.shape
        self.log = Log(n_planes, step_capacity(n_planes, n_features), n_features, self.rule.threshold is not None)

    def learn(self, orders: Integers, active: Integers) -> None:
        candidates = self.pocket.new_log() if self.pocket else None
        order = orders.reshape(-1)
        advance(
            self.planes,
            self.rule,
            self.block,
            order,
            active=active,
            n_jobs=self._n_jobs,
            pocket=candidates,
            log=self.log,
        )
        if self.pocket:
            self.pocket.consider(self.planes, active, candidates)

    def objective(self, active: Integers, n_rows: int) -> Doubles:
        """The mean loss at the moment of each visit, plus the penalty."""
        mean_loss = self.tallies["loss"][active] / (n_rows * self.units.score)
        if not self.rule.penalised:
            return mean_loss
        coef = np.abs(self.planes.lend(active).kept(np.zeros(len(active), bool), "C")[0], dtype=np.float64)
        return mean_loss + self.rule.l1 * coef.sum(axis=1) + self.rule.l2 / 2 * np.einsum("ij,ij->i", coef, coef)

    def steps(self, plane: int, n_rows: int) -> list[Step]:
        assert self.log is not None
        entries = self.log.of(plane)
        if self.log.every_visit and self.rule.defers_l1(self.block.X):
            # The kernel passes a row that is clearly right without bringing its weights up to date.
            later = entries[1:]
            terms = self.block.X[later["row"]].multiply(self.log.snapshots[plane, : len(later)])
            scores = np.ravel(terms.sum(axis=1)) + entries["intercept"][:-1]
            later["score"] = np.where(later["updated"], later["score"], scores)
        epochs = (entries["visit"] - self._first_visit[plane]) // n_rows + 1
        return [
            self._step(epoch, entry["row"][None], entry["score"][None], entry["updated"], coef, entry["intercept"])
            for epoch, entry, coef in zip(epochs, entries, self.log.snapshots[plane], strict=False)
            if entry["visit"] < self.tallies["visits"][plane]
        ]


class BatchLearner(PrimalLearner):
    """w += η Σ yx and b += η Σ y over all misclassified rows: one step an epoch. Rows of weight zero take no part."""

    _room = 0  # for numbers in the trace

    def start_trace(self) -> None:
        self._steps: list[list[Step]] = [[] for _ in self.tallies]
        self._room = MOST_NUMBERS

    def learn(self, orders: Integers, active: Integers) -> None:
        for _ in orders:
            self._descend(active, orders.shape[1])
            if self.pocket:
                self.pocket.consider(self.planes, active)

    def _descend(self, active: Integers, n_rows: int) -> None:
        planes, rule, tallies = self.planes, self.rule, self.tallies[active]
        coef, threshold = planes.latest()[0][active], float(rule.threshold or 0)
        move, push, n_wrong = np.zeros(coef.shape), np.zeros(len(coef)), np.zeros(len(coef), int)
        seen = []
        for rows in (parts := slices(self.block, len(coef))):
            part = self.block if len(parts) == 1 else self.block.take(rows)
            scores = Scorer(part.X, coef, tallies["intercept"], threshold).scores(self._n_jobs)
            signed = signed_weights(part, rule.class_weights, tallies["positive"])
            too_high = scores >= 0 if rule.threshold is None else scores > 0
            wrong = ((signed > 0) & (scores <= 0)) | ((signed < 0) & too_high)
            signed *= wrong
            sum_rows(*kernel_rows(part.X), frozen(signed), move)
            push += signed.sum(axis=0)
            n_wrong += wrong.sum(axis=0)
            if self._room > 0:
                seen.append((scores + threshold, wrong))

        move *= (rule.eta / tallies["scale"])[:, None]
        push *= rule.eta * rule.intercept_feature
        planes.stored[active] += move
        planes.lag[active] += move * tallies["clock"][:, None]
        tallies["intercept"] += push
        tallies["intercept_lag"] += push * tallies["visits"]
        tallies["visits"] += n_rows
        tallies["clock"] += n_rows * tallies["scale"]
        tallies["loss"] = n_wrong
        tallies["n_updates"] += n_wrong > 0
        tallies["last_update"] = np.where(n_wrong > 0, tallies["visits"], tallies["last_update"])
        planes.tallies[active] = tallies
        if seen:
            self._record(active, n_rows, *map(np.vstack, zip(*seen, strict=True)))

    def _record(self, active: Integers, n_rows: int, scores: Doubles, wrong: np.ndarray) -> None:
        coef, intercepts = self.planes.latest()
        for column, plane in enumerate(active):
            rows = np.flatnonzero(wrong[:, column])
            self._room -= (len(rows) + 1) * coef.shape[1] if len(rows) else 0
            if len(rows) and self._room > 0 and len(self._steps[plane]) < MOST_STEPS:
                epoch = (self.tallies["visits"][plane] - self._first_visit[plane]) // n_rows
                self._steps[plane].append(
                    self._step(epoch, rows, scores[rows, column], True, coef[plane], intercepts[plane])
                )

    def objective(self, active: Integers, n_rows: int) -> Doubles:
        """The share of rows misclassified. The loss would not do: it is least, zero, where the descent starts."""
        return self.tallies["loss"][active] / n_rows

    def steps(self, plane: int, n_rows: int) -> list[Step]:
        return self._steps[plane]
