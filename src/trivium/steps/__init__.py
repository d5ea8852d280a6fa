"""Exercises, worked as the book works them: what `trivium steps` runs.

Each function takes your data, or else uses the book's example, and returns a `Lesson` that prints, converts and
draws like any record. Short decimals are worked exactly, so the tables equal those worked by hand.
"""

from trivium.steps.counts import bayes
from trivium.steps.planes import dual, nand, perceptron
from trivium.steps.points import kdtree, knn
from trivium.steps.polynomial import descent

__all__ = ["bayes", "descent", "dual", "kdtree", "knn", "nand", "perceptron"]
