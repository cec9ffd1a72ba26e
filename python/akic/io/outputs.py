"""Writing files for the user without destroying any of theirs.

A file is replaced only if its content shows that akic wrote it as the kind now being written.
Links are followed, permissions are kept, and pipes and terminals are simply written to.
"""

import io
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TextIO

import numpy as np

from akic._errors import InputError
from akic.io.files import PathLike, replacing

if TYPE_CHECKING:
    from PIL.Image import Image

Recogniser = Callable[[BinaryIO], object]
_HEAD_BYTES = 1 << 20  # Holds a CSV header with tens of thousands of classes.
_OFFICE_SUFFIXES = (".xlsx", ".xls", ".ods", ".pdf", ".docx")
_DESCRIPTOR_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


def signature(kind: str) -> str:
    """Return what a picture names as its software, so that it is known from a photograph."""
    return f"akic {kind}"


def _begins(pattern: str) -> Recogniser:
    return lambda file: re.match(pattern.encode(), file.read(_HEAD_BYTES))


def _signed(kind: str) -> Recogniser:
    return lambda file: signature(kind).encode() in file.read(_HEAD_BYTES)


def archive_kind(system: str) -> str:
    """Return the kind of file in which a part of akic saves its work."""
    return {"retrieval": "index", "encoder": "encoder"}.get(system, "model")


def saved_system(file: BinaryIO) -> str | None:
    """Return the part of akic that wrote an archive, or None for any other file."""
    with suppress(Exception), np.lib.npyio.NpzFile(file) as archive:  # Any error means another.
        return str(json.loads(archive["manifest"].tobytes())["kind"])
    return None


def _archive(kind: str) -> Recogniser:
    return lambda file: (system := saved_system(file)) and archive_kind(system) == kind


KINDS: dict[str, Recogniser] = {
    "model": _archive("model"),
    "index": _archive("index"),
    "encoder": _archive("encoder"),
    "report": _begins(r"(?s)\s*<!doctype html>.{0,400}<title>akic"),
    "predictions": _begins(r'path,.*,error(,unfamiliar)?\n|\[\s*\{"path": .*"error": '),
    "held-out": _begins(r"path,label,prediction,(.*,)?fold(,group)?\n"),
    "curves": _begins(r"class,(.*,)?threshold[,\n]"),
    "figure": _signed("figure"),
    "explanation": _signed("explanation"),
    "map table": _begins(r"x,y,width,height,(label|value),(.*,)?no_data,unfamiliar\n"),
    "map": _signed("map"),
}


def _is_stream(path: Path) -> bool:
    """Tell a pipe, a terminal or a name such as /dev/stdout, wherever the shell has pointed it."""
    if not path.exists() or path.is_block_device() or path.is_dir():
        return False
    return not path.is_file() or path.absolute().parent in _DESCRIPTOR_FOLDERS


def require_writable(path: Path) -> None:
    """Refuse a folder, a place where no file can be made, and a write-protected file."""
    folder = Path(os.path.realpath(path)).parent
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    if not folder.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {folder}")
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: the folder {folder} is write-protected")
    # Access alone would let root pass.
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise InputError(f"{path} is write-protected; name another file")


def require_folder(folder: Path | None) -> None:
    """Refuse, before any work, a folder to fill that cannot be made or written."""
    if folder is None:
        return
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file; name a folder")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write in {folder}: the folder {nearest} is write-protected")


def _require_replaceable(path: Path, kind: str) -> None:
    if path.suffix.lower() in _OFFICE_SUFFIXES:
        raise InputError(
            f"{path}: akic writes no {path.suffix} files; its tables are .csv and its reports .html"
        )
    require_writable(path)
    if not path.exists():
        return
    with path.open("rb") as file:
        if not path.is_file() or (path.stat().st_size and not KINDS[kind](file)):
            raise InputError(
                f"{path} exists and is no {kind} file of akic's; name another, or remove it first"
            )


def _identity(path: Path) -> tuple[int, int] | None:
    """Return what all the names of one file have in common."""
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def require_outputs(
    outputs: Iterable[tuple[Path | None, str]], inputs: Iterable[PathLike | None] = ()
) -> None:
    """Refuse, before any work, the outputs that `writing` would refuse or that are also inputs.

    `outputs` pairs each path with its kind. None, in either argument, is passed over.
    """
    files = [(path, kind) for path, kind in outputs if path and not _is_stream(path)]
    places = Counter(os.path.realpath(path) for path, _ in files)
    existing = {_identity(path): path for path, _ in files if path.exists()}
    for source in filter(None, inputs if existing else ()):
        if (identity := _identity(Path(source))) in existing:
            raise InputError(f"{existing[identity]} is also an input; name another file to write")
    for path, kind in files:
        if places[os.path.realpath(path)] > 1:
            raise InputError(f"{path} is named for two outputs; give each its own file")
        _require_replaceable(path, kind)


class _Stream(io.FileIO):
    def seekable(self) -> bool:
        return False  # Going back would corrupt a file that the shell opened with >>.


@contextmanager
def writing(path: PathLike, kind: str, *, gradually: bool = False) -> Iterator[BinaryIO]:
    """Yield a file to write as one of `KINDS`, or refuse to replace what is at `path`.

    The old file stays until the new one is whole. With `gradually`, for rows that are useful
    before the last has come, it is written in place.
    """
    path = Path(path)
    if _is_stream(path):
        with io.BufferedWriter(_Stream(path, "a")) as stream:
            yield stream
        return
    _require_replaceable(path, kind)
    with path.open("wb") if gradually else replacing(path) as file:
        yield file


@contextmanager
def writing_text(path: PathLike, kind: str, *, gradually: bool = False) -> Iterator[TextIO]:
    """Like `writing`, for UTF-8 text whose line ends are left as they are."""
    with writing(path, kind, gradually=gradually) as file:
        text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        try:
            yield text
        finally:
            text.detach()


def save_png(picture: "Image", path: PathLike, kind: str) -> None:
    from PIL.PngImagePlugin import PngInfo

    (notes := PngInfo()).add_text("Software", signature(kind))
    with writing(path, kind) as file:
        picture.save(file, "PNG", pnginfo=notes)
