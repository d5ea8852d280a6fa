"""`save` and `load`: any fitted estimator or tree in one versioned file, with no pickle."""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
lazy from sklearn.utils.validation import check_is_fitted

import trivium
from trivium._inputs.parameters import (
    MAPPING,
    changed_parameters,
    check_parameters,
    instance_of,
    integer,
    note_parameters,
)
from trivium._inputs.state import DamagedModelError, SavedState
from trivium.tables.archive import MANIFEST, check_archive, decoded, write_archive
from trivium.tables.atomic import atomic_write

FORMAT = 1


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator or a tree to a model file.

    The file appears whole or not at all: a crash or a full disk leaves any earlier file as it was.
    A neighbours model or a tree contains its training rows, and a `DualPerceptron` some of them.

    Parameters
    ----------
    model : estimator or KDTree
        Its parameters must be data. A function, such as a custom metric, is refused.
    path : str or path

    Examples
    --------
    >>> import tempfile
    >>> from trivium import GaussianNB, load, save
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(GaussianNB().fit([[0], [1], [8], [9]], ["a", "a", "b", "b"]), f"{folder}/model.trivium")
    ...     load(f"{folder}/model.trivium").predict([[7]]).tolist()
    ['b']
    """
    content = {"format": FORMAT, "written_by": f"trivium {trivium.__version__}", "model": describe(model)}
    with atomic_write(path) as file:
        write_archive(file, content)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model file written by `save` or `trivium train`.

    It runs no code from the file, and checks every shape and index before a kernel can see it.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator or tree

    Raises
    ------
    ValueError
        If the file is damaged, oversized, or of a newer format.

    Examples
    --------
    >>> import tempfile
    >>> from trivium import KDTree, load, save
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(KDTree([[0, 0], [3, 4]]), f"{folder}/tree.trivium")
    ...     load(f"{folder}/tree.trivium").query_ball_point([3, 3], 1)
    [1]
    """
    with opened(path) as saved:
        return rebuild(saved)


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[SavedState]:
    """What `describe` said of the file's model. An error in the block is taken for damage."""
    with Path(path).open("rb") as file:
        try:
            with _as_damage("this is not a trivium model file, or it is cut short"):
                archive = zipfile.ZipFile(file)
                archive.getinfo(MANIFEST)
            check_archive(archive, os.fstat(file.fileno()).st_size)
            with _as_damage("the model file is damaged"):
                manifest = json.loads(archive.read(MANIFEST))
                version = SavedState(manifest).value("format", integer(1))
            if version > FORMAT:
                raise ValueError(f"the file has format {version} and this trivium reads {FORMAT}. Upgrade trivium")
            with _as_damage("the model file is damaged"):
                yield SavedState(decoded(manifest, archive, set(archive.namelist()))).group("model")
        except ValueError as error:
            raise type(error)(f"{os.fspath(path)}: {error}") from None


def describe(model: Any) -> dict[str, Any]:
    """All that a file holds for one object."""
    name = type(model).__name__
    if _saved_class(name) is not type(model):
        raise TypeError(f"only trivium's own estimators and KDTree can be saved, not a {name}")
    if not hasattr(model, "get_params"):
        return {"class": name, "state": model._state()}

    check_is_fitted(model)
    # Loading derives the model from its parameters again, so it would not be the one that was saved.
    if stale := changed_parameters(model):
        raise ValueError(f"{', '.join(stale)} changed after this {name} was fitted. Fit it again before saving")
    names = getattr(model, "feature_names_in_", None)
    return {
        "class": name,
        "parameters": model.get_params(deep=False),
        "n_features": model.n_features_in_,
        "feature_names": None if names is None else list(names),
        "state": model._state(),
    }


def rebuild(saved: SavedState) -> Any:
    """The object that `describe` described."""
    kind = _saved_class(saved.value("class", instance_of(str, "a str")))
    saved.require(kind, "class", "is not a kind of model")
    if hasattr(kind, "get_params"):
        model = kind(**saved.value("parameters", MAPPING))
        check_parameters(model)
        note_parameters(model)
        model.n_features_in_ = saved.value("n_features", integer(1))
        if "feature_names" in saved:
            names = saved.strings("feature_names")
            saved.require(len(names) == model.n_features_in_, "feature_names", "does not name each feature")
            model.feature_names_in_ = np.array(names, object)
    else:
        model = kind.__new__(kind)
    model._restore(saved.group("state"))
    return model


def _saved_class(name: str) -> Any:
    kind = getattr(trivium, name) if name in dir(trivium) else None
    return kind if hasattr(kind, "_restore") else None


@contextmanager
def _as_damage(message: str) -> Iterator[None]:
    """Damage can surface as nearly any exception, from zipfile, JSON, NumPy or a constructor."""
    try:
        yield
    except DamagedModelError, MemoryError:
        raise
    except Exception as error:
        raise DamagedModelError(f"{message} ({error})") from None
