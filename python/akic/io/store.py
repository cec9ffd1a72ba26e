"""The cache: vectors in shards, and whole results, each under a key of all that it depends on.

Files are written once, under a temporary name, and never changed, so runs may share a cache.
A shard is two .npy arrays in one file: the vectors, then the keys of their images. Its name holds
its checksum. Results have checksums too, so nothing waits for the disk: what a crash spoils is
redone. The cache may be any folder, so a file is removed only if it is recognised as akic's.
"""

import io
import mmap
import os
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from tokenize import TokenError
from typing import Any

import numpy as np

from akic._arrays import Array, Indices
from akic._errors import InputError
from akic._runtime import require_visible
from akic.io import archive
from akic.io.files import PARTIAL_SUFFIX, PathLike, replacing
from akic.io.outputs import saved_system

_DAY = 24 * 3600
UNUSED_DAYS = 14
"""What no run has used for so long is removed from the default cache."""
_ENTRY = re.compile(r"[a-z]+-[0-9a-f]{32}")
_RESULT = "result.npz"
_SHARD = re.compile(r"[0-9a-f]{12}-[0-9a-f]{8}\.npy")
_SHARED = re.compile(r"[0-9a-f]{32}\.npy")
_PARTIAL = re.compile(rf"\.({_SHARD.pattern}|{_RESULT})\.[0-9a-f]{{12}}{PARTIAL_SUFFIX}")


def default_folder() -> Path:
    """Return where the commands keep their cache: ``AKIC_CACHE``, or the user's cache folder."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("AKIC_CACHE") or user_cache_path("akic"))


@dataclass(frozen=True)
class StoredVectors:
    """Rows on disk, in an order of the reader's choosing."""

    shards: tuple[Path, ...]
    places: Indices
    """(n, 2): each row's shard, and its row there."""
    width: int
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return len(self.places)

    @property
    def row_bytes(self) -> int:
        return self.width * self.dtype.itemsize

    def __getitem__(self, rows: slice | Indices) -> "StoredVectors":
        used, shards = np.unique(self.places[rows, 0], return_inverse=True)
        places = np.column_stack([shards, self.places[rows, 1]])
        return StoredVectors(tuple(self.shards[i] for i in used), places, self.width, self.dtype)

    def read(self, columns: slice = slice(None)) -> Array:
        """Copy the rows, or some of their columns, into memory."""
        out = np.empty((len(self), len(range(self.width)[columns])), self.dtype)
        order = np.argsort(self.places[:, 0], kind="stable")
        ends = np.searchsorted(self.places[order, 0], np.arange(1, len(self.shards)))
        for path, rows in zip(self.shards, np.split(order, ends), strict=False):
            out[rows] = self._mapped(path)[self.places[rows, 1], columns]
        return out

    def _mapped(self, shard: Path) -> Array:
        """Return a shard's rows, and perhaps more. `np.load` takes far longer, under the GIL."""
        require_visible(shard)
        with shard.open("rb", buffering=0) as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        start = 10 + int.from_bytes(content[8:10], "little")  # The length of the header.
        shape = (len(content) - start) // self.row_bytes, self.width
        return np.ndarray(shape, self.dtype, content, start)


def _checksum(vectors: Array, keys: Array) -> str:
    start = zlib.crc32(f"{vectors.shape}{vectors.dtype}".encode() + keys.tobytes())
    return f"{zlib.crc32(vectors.data, start):08x}"


def write_shard(folder: Path, keys: Sequence[str], vectors: Array) -> Path:
    """Add the vectors of some images to a channel's folder."""
    require_visible(folder)
    names = np.array(keys, "S")
    path = folder / f"{secrets.token_hex(6)}-{_checksum(vectors, names)}.npy"
    with replacing(path, synced=False) as file:
        np.save(file, vectors)
        np.save(file, names)
    return path


def _shard_keys(path: Path) -> list[str]:
    """Return the keys of a shard's images. A damaged shard is removed, and has none."""
    try:
        # Once mapped, a header that claims more than the file holds is an error, not an allocation.
        vectors = np.load(path, mmap_mode="r")
        with path.open("rb") as file:
            file.seek(vectors.offset + vectors.nbytes)
            keys = np.load(io.BytesIO(file.read()))
        if path.stem.endswith(_checksum(vectors, keys)):
            return list(keys.astype(str).tolist())
    except (OSError, MemoryError):  # The fault is not the shard's, so other runs may still use it.
        return []
    except (ValueError, EOFError, SyntaxError, TypeError, OverflowError, TokenError):
        pass
    with suppress(OSError):
        path.unlink()
    return []


class Shelf:
    """The stored vectors of one channel."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._shards: list[Path] = []
        self._places: dict[str, tuple[int, int]] = {}
        for path in sorted(folder.glob("*.npy")):
            if _SHARD.fullmatch(path.name):
                self.add(path, _shard_keys(path))

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def add(self, shard: Path, keys: Sequence[str]) -> None:
        self._places.update({key: (len(self._shards), row) for row, key in enumerate(keys)})
        self._shards.append(shard)

    def vectors(self, keys: Sequence[str]) -> StoredVectors:
        places = np.array([self._places[key] for key in keys], np.intp)
        first = np.load(self._shards[places[0, 0]], mmap_mode="r")
        return StoredVectors(tuple(self._shards), places, first.shape[1], first.dtype)[:]


def _is_own(file: Path) -> bool:
    """Tell a file that akic wrote into an entry, by its manifest or by its random name."""
    kind = file.parent.name.partition("-")[0]
    if file.is_symlink() or not file.is_file():
        return False
    if file.name == _RESULT:
        with file.open("rb") as content:
            return saved_system(content) == kind
    finished = {"vectors": _SHARD, "scratch": _SHARED}.get(kind, _PARTIAL)
    return bool(finished.fullmatch(file.name) or _PARTIAL.fullmatch(file.name))


def _own_files(entry: Path) -> list[tuple[Path, os.stat_result]]:
    """List akic's files in an entry, passing over any that another run removes meanwhile."""
    found = []
    with suppress(OSError):
        for file in entry.iterdir():
            with suppress(OSError):
                if _is_own(file):
                    found.append((file, file.stat()))
    return found


class Store:
    """A cache folder. It holds a folder for each entry, and akic touches nothing else in it."""

    def __init__(self, root: PathLike) -> None:
        self.root = Path(root).resolve()

    def folder(self, kind: str, key: str) -> Path:
        """Return an entry's folder, which is made if needed and marked as used now."""
        folder = self.root / f"{kind}-{key}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(f"cannot keep a cache in {self.root}: {error.strerror}") from error
        with suppress(PermissionError):  # In a shared cache it may be another user's.
            os.utime(folder)
        return folder

    def shelf(self, key: str) -> Shelf:
        return Shelf(self.folder("vectors", key))

    def recall(self, kind: str, key: str) -> Any:
        """Return what `keep` was given, or None if that is missing or damaged."""
        if (self.root / f"{kind}-{key}").exists():
            with suppress(InputError):
                return archive.load(self.folder(kind, key) / _RESULT)
        return None

    def keep(self, kind: str, key: str, result: object) -> None:
        with replacing(self.folder(kind, key) / _RESULT, synced=False) as file:
            archive.write(file, kind, result)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Yield a folder for one run's temporary files."""
        folder = self.folder("scratch", secrets.token_hex(16))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def entries(self) -> list[Path]:
        named = (path for path in self.root.glob("*-*") if _ENTRY.fullmatch(path.name))
        return [path for path in named if not path.is_symlink()]

    def size(self) -> int:
        """Return the bytes in use."""
        return sum(status.st_size for entry in self.entries() for _, status in _own_files(entry))

    def remove_unused(self, days: float) -> None:
        """Remove entries that no run has used for `days`, and what killed runs left a day ago."""
        now = time.time()
        for entry in self.entries():
            with suppress(OSError):  # Another run may be tidying too, or the user's files remain.
                limit = min(days, 1) if entry.name.startswith("scratch-") else days
                if now - entry.stat().st_mtime >= limit * _DAY:
                    for file, _ in (own := _own_files(entry)):
                        file.unlink()
                    if own or entry.name.startswith(("vectors-", "scratch-")):
                        entry.rmdir()
                for partial in entry.glob(f".*{PARTIAL_SUFFIX}"):
                    if now - partial.stat().st_mtime >= _DAY and _is_own(partial):
                        partial.unlink()


@contextmanager
def open_store(root: PathLike | None) -> Iterator[Store]:
    """Yield the cache at `root` or, for None, one that is removed afterwards."""
    if root is not None:
        store = Store(root)
        store.remove_unused(UNUSED_DAYS if store.root == default_folder().resolve() else np.inf)
        yield store
        return
    with TemporaryDirectory(prefix="akic-") as folder:
        yield Store(folder)
