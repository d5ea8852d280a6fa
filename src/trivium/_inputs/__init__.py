"""Checks on what callers hand us, made once, before any kernel sees it."""
