"""Naive Bayes in three steps: count, derive, score."""
