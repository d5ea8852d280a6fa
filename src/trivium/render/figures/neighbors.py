"""A vote among the points that cast it, and the unit balls of Lp distances."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from trivium.render.cells import number
from trivium.render.figures.canvas import Canvas, Panel, View, legend_below, lp_ball, name_rows, ring, scatter_classes
from trivium.render.figures.style import FAINT, GREY, INK, PALETTE, class_style, finish, label, new_axes
from trivium.render.words import Words
from trivium.trace.lesson import Distances
from trivium.trace.vote import Vote

_MOST_IN_VIEW = 40
_DASHES = ("-", "--", "-.", ":")


def plot_unit_balls(ps: Sequence[float] = (1, 2, 4, math.inf), *, ax: Axes | None = None, lang: str = "en") -> Axes:
    """The points at distance 1 from the origin, in the Lp distance for each of `ps`."""
    if not len(ps) or not all(p > 0 for p in ps):
        raise ValueError(f"ps must be one or more numbers above 0, not {list(ps)}")
    say, ax = Words(lang), ax or new_axes()[0]
    _unit_balls(ps, Canvas(ax, say, steps=()))
    return finish(ax)


def scenes(vote: Vote, everyone: Distances | None = None) -> list[list[Panel]]:
    """`everyone` adds the rows that had no vote, and the balls of the distances that it compares."""
    if not vote.neighbors:
        return []
    panels: list[Panel] = [partial(_voters, vote, everyone)] if vote.query is not None else []
    return [
        [*panels, partial(_unit_balls, everyone.ps) if everyone and len(everyone.ps) > 1 else partial(_tally, vote)]
    ]


def _unit_balls(ps: Sequence[float], canvas: Canvas) -> None:
    ax = canvas.ax
    ax.axhline(0, color=FAINT, linewidth=0.8)
    ax.axvline(0, color=FAINT, linewidth=0.8)
    handles = [
        ax.plot(*lp_ball(p).T, _DASHES[at % 4], color=PALETTE[at % len(PALETTE)], lw=2, label=f"p = {number(p)}")[0]
        for at, p in enumerate(ps)
    ]
    ax.set(aspect="equal", xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    ax.set_title(canvas.say("figure.unit_balls"), fontsize=11)
    legend_below(ax, handles)


def _voters(vote: Vote, everyone: Distances | None, canvas: Canvas) -> None:
    ax, say = canvas.ax, canvas.say
    view = View(len(vote.query or ()), vote.feature_names, canvas.features)
    query, voters = view(vote.query or ()), view([voter.point or () for voter in vote.neighbors])
    if everyone is None:
        flat, labels, rows = voters, [voter.label for voter in vote.neighbors], [voter.row for voter in vote.neighbors]
    else:
        flat, labels, rows = view(everyone.points), list(everyone.labels), list(range(len(everyone.points)))
    reach = vote.neighbors[-1].distance if vote.radius is None else vote.radius
    # Only an Lp ball has a known outline, and only in the plane does it hold just the voters.
    has_ball = vote.p is not None and view.n_features <= 2 and reach < math.inf
    around = [query - reach, query + reach] if has_ball else []
    seen = np.vstack([flat, query, *around])
    if len(flat) > _MOST_IN_VIEW and (voters != query).any():
        close = np.vstack([voters, *around]) - query
        seen = query + np.outer([-2.5, 2.5], np.abs(close).max(axis=0))
    view.frame(ax, seen, view.projection_note(say), 0.08, balls=has_ball)
    handles = scatter_classes(ax, flat, labels, vote.classes)
    name_rows(ax, flat, rows)
    star = ax.plot(*query, "*", markersize=15, color=INK, label=say("common.query"), zorder=4)
    legend_below(ax, [*star, *(handle for handle, name in zip(handles, vote.classes, strict=True) if name in labels)])
    for step in canvas.frames():
        ax.add_collection(LineCollection([(query, voter) for voter in voters[: step + 1]], colors=GREY, linewidths=1))
        if has_ball and vote.p:
            radius = vote.neighbors[step].distance if vote.radius is None else vote.radius
            ax.fill(*lp_ball(vote.p, query, radius).T, facecolor=(GREY, 0.1), edgecolor=GREY, linestyle="--")
        ring(ax, voters[step])
        canvas.title(say("figure.voter", n=step + 1, distance=vote.neighbors[step].distance))


def _tally(vote: Vote, canvas: Canvas) -> None:
    ax = canvas.ax
    shown = [at for at, votes in enumerate(vote.tally) if votes or len(vote.classes) <= 6]
    names = [vote.classes[at] for at in shown]
    ax.set_yticks(range(len(shown)), [label(name) for name in names])
    ax.set(xlabel=canvas.say("vote.votes"), xlim=(0, 1.15 * max(vote.tally) or 1), ylim=(len(shown) - 0.3, -0.7))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    for step in canvas.frames():
        votes = [sum(voter.weight for voter in vote.neighbors[: step + 1] if voter.label == name) for name in names]
        bars = ax.barh(range(len(shown)), votes, height=0.5, color=[class_style(at)["color"] for at in shown])
        ax.bar_label(bars, list(map(number, votes)), padding=3)
