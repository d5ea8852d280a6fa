"""Exact neighbours by looking at every point, most of them only briefly. docs/exactness.md has the proofs."""
