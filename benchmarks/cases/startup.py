"""A whole process that imports, fits and predicts on 150 rows, beside the same script on scikit-learn."""

import functools
import os
import subprocess
import sys
import tempfile

from benchmarks.harness import Case, Race

TITLE = "Start-up"

SCRIPT = """
import numpy as np
from {module} import {name}

y = np.arange(150) % 3
X = np.random.default_rng(0).normal(size=(150, 4)) + 20 * np.eye(4)[y]
print({name}().fit(X, y).predict(X))
"""
HOMES = {"Perceptron": "linear_model", "KNeighborsClassifier": "neighbors", "GaussianNB": "naive_bayes"}


def run(module, name, **environment):
    command = [sys.executable, "-c", SCRIPT.format(module=module, name=name)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, check=True).stdout


def run_cold(name):
    with tempfile.TemporaryDirectory() as empty:
        return run("trivium", name, NUMBA_CACHE_DIR=empty)


def same(ours, theirs):
    assert ours == theirs


def race(name, cold):
    ours = functools.partial(run_cold, name) if cold else functools.partial(run, "trivium", name)
    return Race(ours, {"scikit-learn": lambda: functools.partial(run, f"sklearn.{HOMES[name]}", name)}, same)


CASES = [
    Case(f"{name}, {'cold' if cold else 'warm'} kernel cache", functools.partial(race, name, cold), 1 / slower)
    for cold, slower in [(False, 1.5), (True, 8)]
    for name in HOMES
]
