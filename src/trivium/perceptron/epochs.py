"""Epochs: the order of the rows in each, and when to stop. Each plane stops for itself."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from trivium._inputs.arrays import Doubles, Integers
from trivium._runtime.compile import frozen
from trivium.perceptron.order_kernels import shuffle_epochs
from trivium.trace.perceptron import StopReason

#: Row visits before a lack of progress may end a fit. The loss of a separable problem does not fall steadily.
FLOOR_OF_WORK = 200_000

# Short epochs go to the kernel several at a time, or Python would take longer than the arithmetic.
_LEAST_VISITS, _MOST_VISITS = 1 << 11, 1 << 16


class Learner(Protocol):
    """Something that trains planes."""

    @property
    def tallies(self) -> np.ndarray:
        """One `TALLY` for each plane."""

    def learn(self, orders: Integers, active: Integers) -> None:
        """Run an epoch for each line of `orders`, on the planes numbered in `active`."""


class Orders(NamedTuple):
    """The rows that an epoch visits: as listed, or with a seed, shuffled anew each time."""

    rows: Integers
    seed: int | None = None

    def of(self, first_epoch: int, n_epochs: int) -> Integers:
        if self.seed is None:
            return self.rows[None] if n_epochs == 1 else np.tile(self.rows, (n_epochs, 1))
        orders = np.empty((n_epochs, len(self.rows)), self.rows.dtype)
        shuffle_epochs(frozen(self.rows), self.seed, first_epoch, orders)
        return orders


@dataclass(frozen=True)
class Patience:
    """Stop a plane once `measure` has failed to beat its best by `tol` for `n_epochs` running, from epoch `floor` on.

    `measure` is called after an epoch, and gives a number for each active plane; lower is better.
    """

    measure: Callable[[Integers], Doubles]
    tol: float
    n_epochs: int
    floor: int = 0
    reason: StopReason = "no_progress"


class Outcome(NamedTuple):
    """For each plane: the epochs that it ran, why it stopped, and whether its last epoch was free of mistakes."""

    n_epochs: list[int]
    reasons: list[StopReason]
    converged: np.ndarray


def floor_epochs(n_rows: int) -> int:
    return math.ceil(FLOOR_OF_WORK / n_rows)


def run_epochs(
    learner: Learner,
    orders: Orders,
    max_iter: int,
    patience: Patience | None,
    *,
    penalised: bool = False,
    verbose: bool = False,
) -> Outcome:
    """Train fresh planes until each converges, runs out of patience or reaches `max_iter`.

    Under a penalty the weights move even without a mistake, so convergence does not end the fit.
    """
    n, n_planes = len(orders.rows), len(learner.tallies)
    reasons: list[StopReason] = ["max_iter"] * n_planes
    active, done = np.arange(n_planes), 0
    best, strikes = np.full(n_planes, np.inf), np.zeros(n_planes, int)
    unwatched = max_iter if patience is None else min(max_iter, patience.floor - patience.n_epochs - 1)

    while len(active) and done < max_iter:
        span = max(1, min(max(done, _LEAST_VISITS // n), _MOST_VISITS // n, unwatched - done))
        learner.tallies["loss"] = 0
        learner.learn(orders.of(done, span), active)
        done += span
        if verbose:
            print(f"-- Epoch {done}: {learner.tallies['n_updates'].sum()} updates so far")

        if not penalised and (clean := learner.tallies["last_update"][active] <= (done - 1) * n).any():
            for plane in active[clean]:
                reasons[plane] = "converged"
                _forget_idle_epochs(learner.tallies[plane], n)
            active = active[~clean]
        if patience is not None and done > unwatched and len(active):
            measured = patience.measure(active)
            strikes[active] = np.where(measured > best[active] - patience.tol, strikes[active] + 1, 0)
            best[active] = np.minimum(best[active], measured)
            for plane in active[strikes[active] >= patience.n_epochs]:
                reasons[plane] = patience.reason
            active = active[strikes[active] < patience.n_epochs]

    tallies = learner.tallies
    return Outcome((tallies["visits"] // n).tolist(), reasons, tallies["last_update"] <= tallies["visits"] - n)


def _forget_idle_epochs(tally: Any, n_rows: int) -> None:
    """A call that runs several epochs may go on past the first clean one, changing nothing but the time."""
    tally["visits"] = tally["clock"] = (math.ceil(tally["last_update"] / n_rows) + 1) * n_rows


def warn_if_cut_short(outcome: Outcome, max_iter: int) -> None:
    cut_short = [plane for plane, reason in enumerate(outcome.reasons) if reason == "max_iter"]
    if not cut_short:
        return
    if outcome.converged[cut_short].all():
        why = "the last epoch had no mistakes, but the penalty was still moving the weights"
    else:
        why = "rows were still misclassified, so the classes may not be separable (mistake_bound can tell)"
    message = f"Stopped at max_iter={max_iter} epochs: {why}. Raise max_iter, or set tol=None to accept this."
    warnings.warn(message, ConvergenceWarning, stacklevel=4)
