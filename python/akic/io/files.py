"""Finding image files, and writing files so that a crash never leaves half of one."""

import os
import secrets
import shutil
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from akic._errors import InputError

PathLike = str | os.PathLike[str]

IMAGE_SUFFIXES = frozenset(
    {".apng", ".avif", ".bmp", ".dib", ".gif", ".heic", ".heif", ".j2k", ".jfif", ".jp2", ".jpe"}
    | {".jpeg", ".jpg", ".mpo", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tga", ".tif", ".tiff"}
    | {".webp", ".btf", ".gtif", ".gtiff", ".lsm", ".stk", ".tf2", ".tf8", ".npy"}
)
PARTIAL_SUFFIX = ".partial"
_CLUTTER = frozenset({"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN"})


def canonical(text: str) -> str:
    """Spell accents one way, however a file system or a spreadsheet stored them."""
    return unicodedata.normalize("NFC", text)


def has_image_suffix(name: str) -> bool:
    return name[name.rfind(".") :].lower() in IMAGE_SUFFIXES


def visible_entries(folder: Path) -> list[os.DirEntry[str]]:
    """List a folder by name, without hidden files and what operating systems leave behind."""
    try:
        with os.scandir(folder) as entries:
            kept = [e for e in entries if not e.name.startswith(".") and e.name not in _CLUTTER]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    return sorted(kept, key=lambda entry: canonical(entry.name))


def image_files(folder: Path, _above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield the images in and below a folder, by name. Links are followed, but not in circles.

    NumPy files count only where there is no other image: beside images they hold masks or labels.
    """
    if (real := folder.resolve()) in _above:
        return
    arrays, found = [], False
    for entry in visible_entries(folder):
        if entry.is_dir():
            for path in image_files(folder / entry.name, _above | {real}):
                found = True
                yield path
        elif entry.name.lower().endswith(".npy"):
            arrays.append(folder / entry.name)
        elif has_image_suffix(entry.name):
            found = True
            yield folder / entry.name
    if not found:
        yield from arrays


def _inherit_permissions(old: Path, new: Path) -> None:
    """Copy the owner, mode and access lists, as far as this account and file system allow."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)
    with suppress(OSError):
        shutil.copystat(old, new)


@contextmanager
def replacing(path: Path, *, synced: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` only once it is whole and, if `synced`, on the disk."""
    path = path.resolve()
    partial = path.with_name(f".{path.name[:100]}.{secrets.token_hex(6)}{PARTIAL_SUFFIX}")
    try:
        with partial.open("xb") as file:
            _inherit_permissions(path, partial)
            yield file
            if synced:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
