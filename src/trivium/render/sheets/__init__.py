"""What is said about each kind of record: one file for each algorithm."""

from collections.abc import Callable
from typing import Any

from trivium.render.sheet import Sheet
from trivium.render.sheets import bayes, descent, kdtree, perceptron, score, vote
from trivium.render.words import Words
from trivium.trace.bayes import BayesExplanation
from trivium.trace.descent import DescentTrace
from trivium.trace.kdtree import KDConstruction, KDSearch
from trivium.trace.lesson import Convergence, Distances, ErrorBracket, Lesson, Polynomial
from trivium.trace.perceptron import PerceptronScore, PerceptronTrace
from trivium.trace.record import Record
from trivium.trace.vote import Vote


def sheet_of(record: Record, say: Words) -> Sheet:
    return list(_WRITERS[type(record)](record, say))


_WRITERS: dict[type[Record], Callable[[Any, Words], Any]] = {
    BayesExplanation: bayes.explanation,
    Convergence: perceptron.convergence,
    DescentTrace: descent.path,
    Distances: vote.distances,
    ErrorBracket: vote.error_bracket,
    KDConstruction: kdtree.construction,
    KDSearch: kdtree.search,
    Lesson: lambda lesson, say: [block for part in lesson.parts for block in sheet_of(part, say)],
    PerceptronScore: score.score,
    PerceptronTrace: perceptron.training,
    Polynomial: descent.polynomial,
    Vote: vote.vote,
}
