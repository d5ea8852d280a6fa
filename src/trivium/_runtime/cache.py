"""A disk cache for kernels that cannot serve stale code.

Numba's own cache watches only the file that defines a function, and its numbered index lets two
processes overwrite each other's entries. Here an entry is one file, named after everything that went into it.
"""

import contextlib
import functools
import hashlib
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, serialize

_PACKAGE = __name__.partition(".")[0]
_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rf"^\s*(?:lazy )?(?:from|import) ({_PACKAGE}[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)


@functools.cache
def _source(path: Path) -> tuple[str, list[Path]]:
    """A file's text, and the files of this package that it imports."""
    text = path.read_text(encoding="utf-8")
    modules = [
        f"{module}.{name}".strip(".").replace(".", "/")
        for module, names in _IMPORT.findall(text)
        for name in ["", *re.findall(r"\w+", names)]
    ]
    files = (_SOURCE_ROOT / f"{module}.py" for module in modules)
    return text, [file for file in files if file.is_file()]


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


@functools.cache
def _fingerprint(path: Path) -> str:
    """Changes with any edit to the file or to what it imports, directly or not, from this package."""
    texts: dict[Path, str] = {}
    pending = [path]
    while pending:
        if (file := pending.pop()) not in texts:
            texts[file], imported = _source(file)
            pending += imported
    return _digest(*texts.values())


@functools.cache
def _announce_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("trivium: compiling for this processor; later runs start at once.", file=sys.stderr)


class KernelCache(caching.NullCache):
    """Keeps entries where Numba would: NUMBA_CACHE_DIR, beside the source, or the user's cache folder.

    With none of them writable, kernels are compiled anew in each process.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        path = Path(function.__code__.co_filename)
        self._name = f"{path.stem}.{function.__name__}"
        # Taken at import, so that it describes the code in memory even if the files change later.
        self._sources = _fingerprint(path) if path.is_file() else None

    @functools.cached_property
    def _store(self) -> Any:
        with contextlib.suppress(RuntimeError):  # Numba found no writable folder
            return self._sources and caching.CompileResultCacheImpl(self._function)
        return None

    def _entry(self, signature: Any, codegen: Any) -> Path:
        toolchain = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
        target = codegen.magic_tuple(), numba.config.BOUNDSCHECK, numba.config.OPT
        variant = _digest(str(signature), toolchain, target)
        return Path(self._store.locator.get_cache_path(), f"{self._name}-{self._sources}-{variant}.nbc")

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # Numba would import all its implementations first, which a finished kernel does not need.
        if self._store:
            with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                payload = pickle.loads(self._entry(signature, target_context.codegen()).read_bytes())
                return self._store.rebuild(target_context, payload)
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not (self._store and self._store.check_cachable(result)):
            return
        entry = self._entry(signature, result.codegen)
        draft = entry.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):  # a full disk costs a later compile, not this call
            try:
                draft.write_bytes(serialize.dumps(self._store.reduce(result)))
                draft.replace(entry)
            finally:
                draft.unlink(missing_ok=True)
            for other in entry.parent.glob(f"{self._name}-*.nbc"):
                if f"-{self._sources}-" not in other.name:
                    other.unlink()
