import errno
import io
import json
import os
import signal
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import trivium
from tests.tables.saved_models import CASES, LABELS, NAMES, X, answer, make
from trivium import GaussianNB, KNeighborsClassifier, Perceptron, load, save
from trivium.tables import limits

FORMAT_1 = Path(__file__).with_name("format_1")


def rewritten(source, path, change, compression=zipfile.ZIP_STORED):
    """A copy of a model file after `change(manifest, members)`."""
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop("model.json"))
    change(manifest, members)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in {"model.json": json.dumps(manifest), **members}.items():
            archive.writestr(name, content)
    return path


def replacing(name, content):
    return lambda _, members: members.update({name: content})


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def test_every_estimator_and_the_tree_can_be_saved():
    assert {"KDTree", *(name for name in trivium.__all__ if hasattr(getattr(trivium, name), "fit"))} <= set(NAMES)


@pytest.mark.parametrize("case", CASES)
def test_a_loaded_model_gives_the_same_answers(case, tmp_path):
    model = make(case)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert type(loaded) is type(model)
    np.testing.assert_array_equal(answer(loaded), answer(model))


@pytest.mark.parametrize("case", CASES)
def test_format_1_loads_forever(case):
    expected = json.loads((FORMAT_1 / "answers.json").read_text())[case]
    np.testing.assert_allclose(answer(load(FORMAT_1 / f"{case}.trivium")), expected, rtol=1e-5, atol=1e-12)


def test_a_parameter_changed_after_the_fit_cannot_change_the_saved_model(tmp_path):
    model = KNeighborsClassifier(3).fit(X, LABELS).set_params(n_neighbors=1, weights="distance", p=2.0)
    save(model, tmp_path / "m")
    np.testing.assert_array_equal(answer(load(tmp_path / "m")), answer(model))
    for changed in (model.set_params(p=1), load(tmp_path / "m").set_params(p=1)):
        with pytest.raises(ValueError, match="p changed after"):
            save(changed, tmp_path / "m")
    save(model.fit(X, LABELS), tmp_path / "m")


def test_parameters_labels_and_names_survive(tmp_path):
    frame, labels = pd.DataFrame(X, columns=["$a", "乙", "c"]), (LABELS == "yes").astype(np.uint8)
    save(KNeighborsClassifier(p=np.inf, class_weight={0: 1.0, 1: np.float32(2)}).fit(frame, labels), tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert (loaded.p, loaded.class_weight) == (np.inf, {0: 1, 1: 2})
    assert (loaded.feature_names_in_.tolist(), loaded.classes_.dtype) == (["$a", "乙", "c"], np.uint8)
    model = Perceptron(random_state=np.random.RandomState(3)).fit(X, LABELS.astype(object))
    save(model, tmp_path / "m")
    assert load(tmp_path / "m").random_state.rand() == model.random_state.rand()


def test_what_cannot_be_saved_is_refused_and_leaves_no_file(tmp_path):
    with pytest.raises(ValueError, match="'weights' holds a function"):
        save(KNeighborsClassifier(weights=lambda d: d).fit(X, LABELS), tmp_path / "m")
    with pytest.raises(NotFittedError):
        save(GaussianNB(), tmp_path / "m")
    with pytest.raises(TypeError, match="not a dict"):
        save({}, tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "m").write_bytes(b"old")

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space") as raised:
        save(make("KDTree"), path)
    assert raised.value.filename == str(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_kill_while_writing_leaves_the_old_file(tmp_path):
    (path := tmp_path / "m").write_bytes(b"old")
    script = f"""
import os, signal
from trivium.tables.atomic import atomic_write
with atomic_write({str(path)!r}) as file:
    file.write(b"new" * 100_000)
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert path.read_bytes() == b"old"


def test_foreign_and_cut_files(tmp_path):
    for content in (b"", b"species,island\n", (FORMAT_1 / "GaussianNB.trivium").read_bytes()[:-30]):
        (tmp_path / "m").write_bytes(content)
        with pytest.raises(ValueError, match="not a trivium model file, or it is cut short"):
            load(tmp_path / "m")


HUGE_HEADER = npy(np.zeros(1000)).replace(b"(1000,), }" + b" " * 9, b"(1000000000000,), }")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest, _: manifest.update(format=2), "format 2.*Upgrade"),
        (lambda manifest, _: manifest["model"].update({"class": "load"}), "not a kind of model"),
        (lambda manifest, _: manifest["model"].update(n_features=4), "shape"),
        (lambda manifest, _: manifest["model"]["parameters"].update(n_neighbors=-1), "n_neighbors"),
        (lambda _, members: members.pop("arrays/0.npy"), "damaged"),
        (replacing("arrays/0.npy", npy(np.array([print]))), "dtype object"),
        (replacing("arrays/0.npy", HUGE_HEADER), "does not fill its shape"),
        (replacing("padding", bytes(70_000_000)), "too many bytes for a zip of this size"),
    ],
)
def test_a_changed_file_is_refused_with_the_cause(tmp_path, change, cause):
    path = rewritten(FORMAT_1 / "KNeighborsClassifier.trivium", tmp_path / "m", change, zipfile.ZIP_DEFLATED)
    with pytest.raises(ValueError, match=cause):
        load(path)


def test_an_oversized_file_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MODEL_BYTES", 100)
    with pytest.raises(ValueError, match="too many bytes in a model file"):
        load(FORMAT_1 / "GaussianNB.trivium")


@pytest.mark.parametrize("case", CASES)
def test_an_array_of_another_size_or_with_a_wild_index_never_reaches_a_kernel(case, tmp_path):
    source = FORMAT_1 / f"{case}.trivium"
    with zipfile.ZipFile(source) as archive:
        arrays = {name: np.load(archive.open(name)) for name in archive.namelist() if name.endswith(".npy")}
    refused = 0
    for name, array in arrays.items():
        for wrong in (
            np.atleast_1d(array)[..., 1:],
            np.full_like(array, 10**9) if array.dtype.kind == "i" else array.T,
        ):
            path = rewritten(source, tmp_path / "m", replacing(name, npy(wrong)))
            try:
                model = load(path)
            except ValueError:
                refused += 1
            else:
                with suppress(ValueError, UserWarning):
                    assert answer(model).size
    assert refused or len(arrays) == 1


def test_flipped_bytes_are_refused_or_harmless(tmp_path):
    whole, random = (FORMAT_1 / "GaussianNB.trivium").read_bytes(), np.random.default_rng(0)
    expected = answer(load(FORMAT_1 / "GaussianNB.trivium"))
    for at in random.integers(len(whole), size=200):
        (tmp_path / "m").write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        with suppress(ValueError):
            assert (answer(load(tmp_path / "m")) == expected).all()
