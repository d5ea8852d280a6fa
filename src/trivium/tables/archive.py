"""Nested values and arrays as a zip of one JSON file and NumPy files. Reading one runs no code."""

import json
import math
import zipfile
from collections.abc import Mapping
from typing import IO, Any, BinaryIO

import numpy as np

from trivium.tables import limits

MANIFEST = "model.json"

_ARRAY_KINDS = "biufSUMm"
_SMALL_BYTES = 2**26
_MOST_EXPANSION = 100


class UnsavableError(ValueError):
    """A value, such as a function, that only a pickle could hold."""


def write_archive(file: BinaryIO, content: Mapping[str, Any]) -> None:
    arrays: list[np.ndarray] = []
    manifest = json.dumps(_encoded(content, arrays, ""), allow_nan=False).encode()
    _check_sizes(len(manifest), len(manifest) + sum(array.nbytes for array in arrays))
    # A bare ZipInfo means no compression and a fixed date, so that equal models give equal files.
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"arrays/{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


def check_archive(archive: zipfile.ZipFile, file_bytes: int) -> None:
    """Refuse an oversized archive from its directory alone, before anything is unpacked."""
    total = sum(member.file_size for member in archive.infolist())
    _check_sizes(archive.getinfo(MANIFEST).file_size, total)
    limits.require_at_most(total, max(_SMALL_BYTES, _MOST_EXPANSION * file_bytes), "bytes for a zip of this size")


def decoded(value: Any, archive: zipfile.ZipFile, unread: set[str]) -> Any:
    """The value that JSON stands for. Each array is read once, so the archive's size bounds the memory."""
    if isinstance(value, list):
        return [decoded(item, archive, unread) if isinstance(item, (list, dict)) else item for item in value]
    if not isinstance(value, dict):
        return value
    items = {key: decoded(item, archive, unread) for key, item in value.items()}
    match items:
        case {"$array": str(name)}:
            unread.remove(name)
            with archive.open(name) as member:
                return _read_array(member, archive.getinfo(name).file_size)
        case {"$objects": list(objects), "shape": list(shape)}:
            return np.fromiter(objects, object, len(objects)).reshape(shape)
        case {"$float": str(text)}:
            return float(text)
        case {"$tuple": list(members)}:
            return tuple(members)
        case {"$pairs": list(pairs)}:
            return dict(pairs)
        case {"$random": [keys, int(position), int(has_gauss), float(gauss)]} if 0 <= position <= len(keys):
            random = np.random.RandomState()
            random.set_state(("MT19937", keys, position, has_gauss, gauss))
            return random
    return items


def _check_sizes(manifest_bytes: int, total_bytes: int) -> None:
    limits.require_at_most(manifest_bytes, limits.MODEL_JSON_BYTES, "bytes of JSON in a model file")
    limits.require_at_most(total_bytes, limits.MODEL_BYTES, "bytes in a model file")


def _encoded(value: Any, arrays: list[np.ndarray], name: str) -> Any:
    def each(items: Any) -> list[Any]:
        return [_encoded(item, arrays, name) for item in items]

    match value:
        case np.generic() if value.dtype.kind in "biufU":
            return _encoded(value.item(), arrays, name)
        case float() if not math.isfinite(value):
            return {"$float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case list() if set(map(type, value)) == {str}:
            return value
        case list() | range():
            return each(value)
        case tuple():
            return {"$tuple": each(value)}
        case Mapping() if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _encoded(item, arrays, key) for key, item in value.items()}
        case Mapping():
            return {"$pairs": [each(pair) for pair in value.items()]}
        case np.random.RandomState():
            return {"$random": each(list(value.get_state())[1:])}
        case np.ndarray() if value.dtype.kind in _ARRAY_KINDS:
            arrays.append(value)
            return {"$array": f"arrays/{len(arrays) - 1}.npy"}
        case np.ndarray() if value.dtype.kind in "OT":
            return {"$objects": each(value.ravel().tolist()), "shape": list(value.shape)}
    if hasattr(value, "to_numpy"):  # a parameter given as a pandas or Polars series
        return _encoded(value.to_numpy(), arrays, name)
    raise UnsavableError(f"{name!r} holds a {type(value).__name__}, and a model file holds only data, never code")


def _read_array(member: IO[bytes], size: int) -> np.ndarray:
    """The header is held to the member's size first, since NumPy allocates whatever a header asks for."""
    np.lib.format.read_magic(member)
    shape, _, dtype = np.lib.format.read_array_header_1_0(member)
    if dtype.kind not in _ARRAY_KINDS or not dtype.itemsize:
        raise ValueError(f"an array has the dtype {dtype}")
    if member.tell() + math.prod(shape) * dtype.itemsize != size:
        raise ValueError(f"an array does not fill its shape {shape}")
    member.seek(0)
    array = np.lib.format.read_array(member, allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)
