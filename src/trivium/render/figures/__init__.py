"""Figures in Matplotlib. A record draws itself with `plot`; these functions draw what is not a record."""

from trivium.render.figures.charts import plot_accuracy_by_k, plot_evidence

__all__ = ["plot_accuracy_by_k", "plot_evidence"]
