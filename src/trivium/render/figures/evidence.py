"""Why one row got its class: each term's pull between the winner and the runner-up."""

from functools import partial
from typing import Any

from trivium.render.figures.canvas import Canvas, Panel
from trivium.render.figures.charts import draw_evidence
from trivium.render.figures.style import ORANGE
from trivium.render.sheets.bayes import term_name
from trivium.render.sheets.score import shares, winning_plane
from trivium.trace.bayes import BayesExplanation
from trivium.trace.perceptron import PerceptronScore


def scenes(record: BayesExplanation | PerceptronScore) -> list[list[Panel]]:
    if len(record.classes) < 2:
        return [[]]
    return [[partial(_bayes, record) if isinstance(record, BayesExplanation) else partial(_score, record)]]


def _runner_up(scores: list[float], winner: int) -> int:
    return max((at for at in range(len(scores)) if at != winner), key=scores.__getitem__)


def _bayes(record: BayesExplanation, canvas: Canvas) -> None:
    winner = record.classes.index(record.prediction)
    rival = _runner_up(list(record.joint_log_probabilities), winner)
    pulls = []
    for term in (record.prior, *record.terms):
        ours, theirs = term.log_factors[winner], term.log_factors[rival]
        pulls.append((term_name(term, canvas.say), 0.0 if ours == theirs else ours - theirs))
    _draw(canvas, pulls, (record.classes[winner], record.classes[rival]), "figure.log_odds")


def _score(record: PerceptronScore, canvas: Canvas) -> None:
    terms, winner = shares(record, canvas.say), winning_plane(record)
    if len(record.planes) == 1:
        _draw(canvas, [(name, product) for name, (product,) in terms], record.classes[::-1], "figure.score")
    else:
        rival = _runner_up([plane.score for plane in record.planes], winner)
        pulls = [(name, products[winner] - products[rival]) for name, products in terms]
        _draw(canvas, pulls, (record.classes[winner], record.classes[rival]), "figure.lead")


def _draw(canvas: Canvas, pulls: list[tuple[str, float]], classes: Any, unit: str) -> None:
    names, values = zip(*pulls, strict=True)
    places = draw_evidence(canvas.ax, names, values, classes, canvas.say(unit), canvas.say)
    for step in canvas.frames():
        if step < len(places):
            canvas.ax.axhspan(places[step] - 0.45, places[step] + 0.45, color=ORANGE, alpha=0.2, linewidth=0, zorder=0)
