"""The path that gradient descent took."""

from dataclasses import dataclass
from typing import Literal

from trivium.trace.record import Record


@dataclass(frozen=True)
class DescentStep:
    """One move: `point` = the point before − `eta` × `gradient`.

    Attributes
    ----------
    gradient : at the point before.
    value : the function at `point`.
    measure : what the stopping rule compared with the tolerance after this move.
    """

    gradient: tuple[float, ...]
    eta: float
    point: tuple[float, ...]
    value: float
    measure: float


@dataclass(frozen=True)
class Surface:
    """The function on a grid around the path, for drawing; NaN where it is not defined.

    With two variables, `values[i][j]` is f(xs[j], ys[i]). With one, `ys` is empty and `values[0][j]` is f(xs[j]).
    """

    xs: tuple[float, ...]
    ys: tuple[float, ...]
    values: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class DescentTrace(Record):
    """What `gradient_descent(..., trace=True)` leaves in its result's `trace`.

    Attributes
    ----------
    steps : the first moves, in order. `capped` says that there were more: `n_steps` in all, ending at `end`.
    eta : the fixed step size; None for a line search.
    stop, tol : what had to fall under the tolerance: the gradient's length, the move's length, or the change in f.
    outcome : why it ended. Only "converged" is success.
    surface : None with more than two variables.
    """

    start: tuple[float, ...]
    start_value: float
    steps: tuple[DescentStep, ...]
    capped: bool
    n_steps: int
    end: tuple[float, ...]
    end_value: float
    eta: float | None
    stop: Literal["gradient", "step", "value"]
    tol: float
    outcome: Literal["converged", "max_iter", "stalled", "diverged", "nan", "callback"]
    surface: Surface | None
