"""Each test works on its own copy of the runtime, with a small kernel whose helper is in another file."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import trivium

HELPER = """
from trivium._runtime.compile import helper
from trivium.constants import OFFSET

@helper
def scaled(x):
    return x * 2 + OFFSET
"""
KERNEL = """
from trivium import scaling
from trivium._runtime.compile import kernel

@kernel
def answer(x):
    return scaling.scaled(x[0])
"""
PROGRAM = """
import numpy as np
from trivium.example import answer
print(answer(np.full(1, 10, np.{dtype})), "loaded" if answer.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    root = tmp_path / "trivium"
    source = Path(trivium.__file__).parent / "_runtime"
    shutil.copytree(source, root / "_runtime", ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in {
        "__init__": "",
        "constants": "OFFSET = 1",
        "scaling": HELPER,
        "example": KERNEL,
    }.items():
        (root / f"{name}.py").write_text(text)
    return root


def start(package, dtype="int64", stderr=subprocess.PIPE, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment = inherited | {"PYTHONPATH": str(package.parent), "PYTHONDONTWRITEBYTECODE": "1"} | environment
    command = [sys.executable, "-c", PROGRAM.format(dtype=dtype)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=stderr, text=True)


def output(process):
    out, errors = process.communicate(timeout=120)
    assert not errors
    return out.strip()


def test_an_edit_anywhere_that_the_kernel_imports_is_never_missed(package):
    assert output(start(package)) == "21 compiled"
    assert output(start(package)) == "21 loaded"
    (package / "scaling.py").write_text(HELPER.replace("* 2", "* 3"))
    assert output(start(package)) == "31 compiled"
    (package / "constants.py").write_text("OFFSET = 5")
    assert output(start(package)) == "35 compiled"
    policy = package / "_runtime" / "compile.py"
    policy.write_text(policy.read_text().replace('error_model="numpy"', 'error_model="python"'))
    assert output(start(package)) == "35 compiled"
    assert len(list(package.rglob("*.nbc"))) == 1


def test_processes_fill_a_cold_cache_together_and_a_cut_entry_is_replaced(package):
    expected = {"int64": "21", "float64": "21.0"}
    racing = {dtype: start(package, dtype) for dtype in expected}
    assert {dtype: output(process).split()[0] for dtype, process in racing.items()} == expected
    assert output(start(package, "float64")) == "21.0 loaded"
    for entry in package.rglob("*.nbc"):
        entry.write_bytes(entry.read_bytes()[:100])
    assert output(start(package)) == "21 compiled"


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is set as on Linux")
def test_a_read_only_install_uses_the_users_cache_or_none(package, tmp_path):
    blocked = package / "__pycache__"
    blocked.write_text("a file in the folder's place stops even root from writing")
    assert output(start(package, XDG_CACHE_HOME=str(blocked))) == "21 compiled"
    assert output(start(package, XDG_CACHE_HOME=str(tmp_path / "home"))) == "21 compiled"
    assert output(start(package, XDG_CACHE_HOME=str(tmp_path / "home"))) == "21 loaded"


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_a_terminal_is_told_once_that_kernels_are_compiling(package):
    screen, terminal = os.openpty()
    for _ in range(2):
        output(start(package, stderr=terminal))
    assert os.read(screen, 1000).count(b"compiling") == 1
    os.close(screen)
    os.close(terminal)
