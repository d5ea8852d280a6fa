"""Charts of plain numbers: accuracy against k, and evidence by feature."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from trivium.render.cells import number
from trivium.render.figures.style import BLUE, INK, RED, class_style, finish, label, literal, new_axes
from trivium.render.words import Words

_MOST_BARS = 14


def plot_accuracy_by_k(
    ks: Sequence[int],
    accuracies: Sequence[float] | Mapping[str, Sequence[float]],
    *,
    ax: Axes | None = None,
    lang: str = "en",
) -> Axes:
    """A curve of accuracies (from 0 to 1) over `ks`, or several curves by name. The best point is ringed."""
    say = Words(lang)
    named = accuracies if isinstance(accuracies, Mapping) else {"": accuracies}
    curves: np.ndarray = np.ma.array(list(named.values()), float).filled(np.nan)
    known = np.flatnonzero(~np.ma.getmaskarray(np.ma.asarray(ks)))  # a grid search masks k where it did not apply
    if curves.shape != (len(named), len(ks)) or not np.isfinite(curves[:, known]).any():
        raise ValueError(f"each curve needs one accuracy for each of the {len(ks)} values of k")
    ax = ax or new_axes()[0]
    order = known[np.array(ks)[known].argsort()]
    ks, curves = np.array(ks)[order].tolist(), curves[:, order]
    handles = [
        ax.plot(ks, curve, markersize=3.5, linewidth=1.6, label=label(name), **class_style(at))[0]
        for at, (name, curve) in enumerate(zip(named, curves, strict=True))
    ][: len(named) * isinstance(accuracies, Mapping)]
    at, accuracy = int(np.nanargmax(curves.T)) // len(curves), float(np.nanmax(curves))
    best = say("figure.best_k", k=ks[at], accuracy=f"{accuracy:.1%}")
    handles += ax.plot(ks[at], accuracy, "o", markersize=12, fillstyle="none", color=INK, label=best)
    ax.set(xlabel="k", ylabel=say("figure.accuracy"))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="y", alpha=0.3)
    ax.legend(handles=handles, frameon=False)
    return finish(ax)


def plot_evidence(
    names: Sequence[str],
    evidence: Sequence[float],
    classes: tuple[object, object],
    *,
    unit: str = "",
    ax: Axes | None = None,
    lang: str = "en",
) -> Axes:
    """A bar for each name: to the right for `classes[0]`, to the left for `classes[1]`. `unit` labels the axis."""
    if len(names) != len(evidence):
        raise ValueError(f"there are {len(names)} names for {len(evidence)} values of evidence")
    say, ax = Words(lang), ax or new_axes()[0]
    draw_evidence(ax, names, np.ma.asarray(evidence, float).filled(np.nan).tolist(), classes, unit, say)
    return finish(ax)


def draw_evidence(
    ax: Axes, names: Sequence[str], evidence: Sequence[float], classes: tuple[object, object], unit: str, say: Words
) -> list[int]:
    """Of many names, the weakest share one bar. Returns the place of each name's bar."""
    strongest = sorted(range(len(names)), key=lambda at: -abs(evidence[at]))
    shown = sorted(strongest if len(names) <= _MOST_BARS else strongest[: _MOST_BARS - 1])
    bars = [(names[at], float(evidence[at])) for at in shown]
    if rest := strongest[len(shown) :]:
        bars.append((say("figure.others", n=len(rest)), sum(float(evidence[at]) for at in rest)))

    reach = max((abs(value) for _, value in bars if math.isfinite(value)), default=0) or 1
    lengths = np.nan_to_num([value for _, value in bars], posinf=1.2 * reach, neginf=-1.2 * reach)
    ax.barh(range(len(bars)), lengths, height=0.62, color=[BLUE if length > 0 else RED for length in lengths])
    for place, ((_, value), length) in enumerate(zip(bars, lengths, strict=True)):
        text = number(float(f"{value:.3g}"))
        ax.annotate(text, (max(length, 0), place), (4, 0), textcoords="offset points", va="center")
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.set_yticks(range(len(bars)), [label(name) for name, _ in bars])
    low, high = lengths.min(initial=0), lengths.max(initial=0)
    room = 0.28 * ((high - low) or 1)
    ax.set(xlim=(low - room / 5, high + room), ylim=(len(bars) - 0.4, -0.6), xlabel=literal(unit))
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.ticklabel_format(axis="x", scilimits=(-3, 4))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    sides = [
        Patch(color=c, label=say("figure.favours", label=label(name)))
        for c, name in zip((BLUE, RED), classes, strict=True)
    ]
    ax.legend(handles=sides[::-1], ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    places = {at: place for place, at in enumerate(shown)}
    return [places.get(at, len(shown)) for at in range(len(names))]
