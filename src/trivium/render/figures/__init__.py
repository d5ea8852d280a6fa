"""Figures in Matplotlib. A record draws itself with `plot`; these functions draw what is not a record."""

from trivium.render.figures.charts import plot_accuracy_by_k, plot_evidence
from trivium.render.figures.neighbors import plot_unit_balls
from trivium.render.figures.regions import plot_decision_regions

__all__ = ["plot_accuracy_by_k", "plot_decision_regions", "plot_evidence", "plot_unit_balls"]
