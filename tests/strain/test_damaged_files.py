"""Model files damaged at random inside a sound zip, where no checksum can notice."""

import io
import random
import warnings
from contextlib import suppress

import numpy as np
import pytest

import trivium
from tests.tables.saved_models import CASES, answer
from tests.tables.test_model_file import FORMAT_1, npy, rewritten

WILD_VALUES = [None, True, 0, -1, 10**9, 10**30, -0.5, "", "x", [], {}, [0], {"$float": "nan"}]


def places(value):
    """Each (container, key) in nested JSON."""
    keys = list(value) if isinstance(value, dict) else range(len(value))[:3] if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def damage(chance, manifest, members):
    if chance.random() < 0.5:
        container, key = chance.choice(list(places(manifest["model"])))
        container[key] = chance.choice(WILD_VALUES)
        return
    name = chance.choice(sorted(members))
    array = np.load(io.BytesIO(members[name]))
    if array.size and array.dtype.kind in "if" and chance.random() < 0.6:
        wild = [-1, len(array.flat), 2**31 - 1] if array.dtype.kind == "i" else [-1, 1e30, np.inf, np.nan]
        array.flat[chance.randrange(array.size)] = chance.choice(wild)
    elif array.ndim:
        array = chance.choice([array[:0], array[::-1], array[None], np.concatenate([array, array[-1:]])])
    members[name] = npy(array)


@pytest.mark.parametrize("case", CASES)
def test_a_damaged_model_raises_value_error_or_answers(case, tmp_path):
    chance, n_rounds, n_answered = random.Random(case), 30, 0
    for _ in range(n_rounds):
        path = rewritten(FORMAT_1 / f"{case}.trivium", tmp_path / "m", lambda *parts: damage(chance, *parts))
        with warnings.catch_warnings(action="ignore"), suppress(ValueError):
            answer(trivium.load(path))
            n_answered += 1
    assert n_answered < n_rounds
