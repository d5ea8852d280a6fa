"""Polars' threads do not survive a fork, and a child that needs them waits for ever. This makes that an error."""

import os
import threading

import polars as pl

_PATIENCE_SECONDS = 10

_IMPORTED_IN = os.getpid()
_trials: dict[int, threading.Thread] = {}  # by process


def require_polars_threads() -> None:
    """Polars cannot be asked whether the parent had started its threads, so a child tries a small job, once."""
    if (process := os.getpid()) == _IMPORTED_IN:
        return
    if process not in _trials:
        trial = threading.Thread(target=_small_job, daemon=True)
        trial.start()
        trial.join(_PATIENCE_SECONDS)
        _trials[process] = trial
    if _trials[process].is_alive():
        raise RuntimeError(
            "This process was forked from one that had used Polars, which cannot work on tables after that. "
            "Start it with multiprocessing's 'spawn' or 'forkserver' method, or with joblib."
        )


def _small_job() -> None:
    """Reading and working on several columns use different pools of threads."""
    pl.read_csv(b"a,b\n1,2\n").with_columns(pl.all().cast(pl.String).str.strip_chars())
