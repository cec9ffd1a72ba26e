"""The model file: an .npz of plain arrays, with one JSON entry that says how they fit together.

Nothing in it is a pickle, and only `Record` classes that akic has already imported are rebuilt.
"""

import json
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from akic._arrays import Array
from akic._errors import InputError
from akic._records import Record
from akic.io._upgrades import FORMAT, upgraded
from akic.io.files import PathLike
from akic.io.outputs import archive_kind, writing

_MANIFEST = "manifest"


def _packed(value: object, arrays: dict[int, tuple[str, Array]]) -> Any:
    if isinstance(value, Record):
        if value.tag is None:
            raise InputError(f"{type(value).__name__} is not part of akic's file format")
        fields = {name: _packed(field, arrays) for name, field in value.fields().items()}
        return {"record": value.tag, "fields": fields}
    if isinstance(value, np.ndarray):  # An array that records share is written once.
        return {"array": arrays.setdefault(id(value), (f"array_{len(arrays)}", value))[0]}
    if isinstance(value, tuple | list):
        return [_packed(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _unpacked(value: Any, arrays: Mapping[str, Array], version: int) -> Any:
    if isinstance(value, list):
        return tuple(_unpacked(item, arrays, version) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    fields = {name: _unpacked(field, arrays, version) for name, field in value["fields"].items()}
    return Record.types[value["record"]](**upgraded(value["record"], fields, version))


def write(file: BinaryIO, kind: str, content: object) -> None:
    """Write records, arrays, tuples and plain values."""
    arrays: dict[int, tuple[str, Array]] = {}
    manifest = {"format": FORMAT, "kind": kind, "content": _packed(content, arrays)}
    text = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    np.savez(file, allow_pickle=False, **{_MANIFEST: text}, **dict(arrays.values()))


def save(path: PathLike, kind: str, content: object) -> None:
    """Write a file for the user. Only one of the same kind is replaced, and only whole."""
    with writing(path, archive_kind(kind)) as file:
        write(file, kind, content)


def load(path: PathLike, prepare: Callable[[str], object] = lambda kind: None) -> Any:
    """Read what `save` wrote. `prepare` gets the file's kind, to import the classes it needs."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            manifest = json.loads(archive[_MANIFEST].tobytes())
            if manifest["format"] <= FORMAT:
                prepare(manifest["kind"])
                arrays = {name: archive[name] for name in archive.files}
                return _unpacked(manifest["content"], arrays, manifest["format"])
    except IsADirectoryError as error:
        raise InputError(f"{path} is a folder, where a model or an index is expected") from error
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except MemoryError:
        raise
    except Exception as error:  # A flipped bit can surface as almost any error of zipfile or NumPy.
        cause = "it is cut short or not an archive" if not zipfile.is_zipfile(path) else repr(error)
        raise InputError(f"{path} is damaged, or is not an akic file: {cause}") from error
    raise InputError(f"{path} has format {manifest['format']}, which needs a newer akic")
