"""Vectors for other tools: one plain .npy file a channel, valid after every row that is added."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import numpy as np

from akic._arrays import Array
from akic._errors import InputError
from akic.io.files import replacing, visible_entries
from akic.io.outputs import require_folder

FORMAT = 1
_INDEX = "index.json"


def _rows_in(path: Path) -> int:
    with suppress(OSError, ValueError, EOFError):
        return len(np.load(path, mmap_mode="r"))
    return 0


def _append(path: Path, start: int, rows: Array) -> None:
    """Write rows from row `start` on, and only then let the header count them."""
    header = np.lib.format.header_data_from_array_1_0(rows)
    with path.open("r+b" if start else "wb") as file:
        # NumPy pads a header so that its first axis can grow without moving the data.
        np.lib.format.write_array_header_1_0(file, header | {"shape": (start, rows.shape[1])})
        file.seek(start * rows[0].nbytes, os.SEEK_CUR)
        file.write(rows.data)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())
        file.seek(0)
        grown = start + len(rows), rows.shape[1]
        np.lib.format.write_array_header_1_0(file, header | {"shape": grown})


def require_vector_folder(folder: Path) -> None:
    """Refuse, before any work, a place that holds anything but vectors from an earlier run."""
    require_folder(folder)
    if folder.is_dir() and _earlier_key(folder) is None and visible_entries(folder):
        raise InputError(f"{folder} holds other files; name a new folder")


class VectorFolder:
    """Writes ``<channel>.npy`` files and ``index.json``. With the same `key`, it carries on."""

    def __init__(
        self, folder: Path, key: str, steps: Mapping[str, float], paths: Sequence[Path]
    ) -> None:
        names = {name: f"{quote(name.replace('/', '.'), safe='')}.npy" for name in steps}
        self._files = [folder / name for name in names.values()]
        self.rows = 0
        folder.mkdir(parents=True, exist_ok=True)
        if _earlier_key(folder) == key:
            self.rows = min(map(_rows_in, self._files))
        elif visible_entries(folder):
            raise InputError(f"{folder} holds other files or other vectors; name a new folder")
        channels = {
            name: {"file": names[name], "scale": step or 1.0} for name, step in steps.items()
        }
        index = {"format": FORMAT, "key": key, "channels": channels, "paths": list(map(str, paths))}
        with replacing(folder / _INDEX) as file:
            file.write(json.dumps(index, indent=1).encode())

    def append(self, vectors: Sequence[Array]) -> None:
        for path, rows in zip(self._files, vectors, strict=True):
            _append(path, self.rows, rows)
        self.rows += len(vectors[0])


def _earlier_key(folder: Path) -> object:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return json.loads((folder / _INDEX).read_bytes())["key"]
    return None
