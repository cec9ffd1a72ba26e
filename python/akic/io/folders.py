"""What a data set's folders say: classes, splits, and where its label files are."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from akic._errors import some_of
from akic.io.files import canonical, has_image_suffix, visible_entries
from akic.io.label_file import ROBOFLOW, LabelOptions, read_label_file
from akic.io.labelling import ImageFile, Labelling, split_folders
from akic.io.names import shared_folders
from akic.io.rows import TABLE_SUFFIXES

Folders = tuple[str, ...]
_NOT_DATA = re.compile(r"thumbs\.db|desktop\.ini|(readme|licen[cs]e).*", re.IGNORECASE)
_BESIDE_THE_DATA = (*TABLE_SUFFIXES, ".md", ".html", ".npz", ".py", ".ipynb", ".toml", ".yaml")


def _by_folders(root: Path, images: Iterable[ImageFile]) -> dict[Folders, list[ImageFile]]:
    """Sort images by the folders between the root and them."""
    found = defaultdict(list)
    for image in images:
        found[os.fspath(image).rpartition(os.sep)[0]].append(image)
    return {Path(folder).relative_to(root).parts: own for folder, own in found.items()}


def _split_level(paths: Iterable[Folders]) -> tuple[int, dict[str, str]] | None:
    """Return the first depth at which folders are named after several splits, and those."""
    paths = list(paths)
    for depth in range(max(map(len, paths), default=0)):
        splits = split_folders({path[depth] for path in paths if len(path) > depth})
        if len(set(splits.values())) > 1:
            return depth, splits
    return None


def _subfolders(folder: Path) -> list[str]:
    return [entry.name for entry in visible_entries(folder) if entry.is_dir()]


def has_splits(root: Path) -> bool:
    """A lone folder named "train" that holds only images is a class, like "bus" beside it."""
    splits = split_folders(_subfolders(root))
    return len(set(splits.values())) > 1 or any(_subfolders(root / name) for name in splits)


def read_folders(root: Path, images: list[Path]) -> Labelling:
    """Label each image by the first folder above it that is not a split."""
    found = _by_folders(root, images)
    level = (0, split_folders(_subfolders(root))) if has_splits(root) else _split_level(found)
    depth, splits = level or (0, {})
    labelling = Labelling("a folder for each " + ("split and class" if splits else "class"))
    # Above the splits is either the class, or one folder around everything.
    inside = {path[:depth] for path in found if path[depth:] and path[depth] in splits}
    start = shared_folders(inside)
    loose, strays, class_folders = [], [], set()
    for path, own in found.items():
        split = splits.get(path[depth]) if len(path) > depth else None
        at = start if start < depth or not split else depth + 1
        if split and at > depth and path[at : at + 1] == path[depth:at] and len(path) > at + 1:
            at += 1  # An archive unpacked as train/train/cat.
        if splits and not split:
            strays += own
        elif len(path) <= at:
            loose += own
        else:
            name = canonical(path[at])
            labelling.classes.add(name)
            class_folders.add(path[: at + 1])
            membership = frozenset([split] if split else [])
            for image in own:
                entry = labelling.entry(image)
                entry.flags[name], entry.splits = 1, membership
    labelling.note_left_out(strays, "outside the split folders")
    labelling.note_left_out(loose if labelling.classes else (), "in no class folder")
    filled = {path[:length] for path in found for length in range(len(path) + 1)}
    parents = sorted({path[:-1] for path in class_folders})
    beside = ((*p, name) for p in parents for name in _subfolders(root.joinpath(*p)))
    empty = (root.joinpath(*path) for path in beside if path not in filled)
    labelling.note_left_out(empty, "as folders with no images")
    return labelling


def add_folder_splits(root: Path, labelling: Labelling) -> None:
    """Take the splits from the folders, if the label file gave none."""
    if any(entry.splits for entry in labelling.entries.values()):
        return
    found = _by_folders(root, labelling.entries)
    depth, splits = _split_level(found) or (0, {})
    if not splits or labelling.classes >= set(splits):
        return
    strays = []
    for path, own in found.items():
        if split := splits.get(path[depth]) if len(path) > depth else None:
            for image in own:
                labelling.entries[image].splits = frozenset([split])
        else:
            strays += own
    labelling.layout += ", splits from the folders"
    if strays:
        labelling.notes.append(f"{len(strays)} are in no split folder: {some_of(strays)}")


def tables_in(folder: Path) -> list[Path]:
    """Return the files in a folder that could be label files."""
    names = (e.name for e in visible_entries(folder) if not _NOT_DATA.fullmatch(e.name))
    return [folder / name for name in names if name.lower().endswith(TABLE_SUFFIXES)]


def split_label_files(root: Path, name: str | None = None) -> dict[Path, str]:
    """Return the split folders' own label files, with their splits.

    Each is the file called `name`, or else Roboflow's, or else the only table in its folder.
    """
    files = {}
    for folder, split in split_folders(_subfolders(root)).items():
        if (file := root / folder / (name or ROBOFLOW)).is_file():
            files[file] = split
        elif not name and len(tables := tables_in(root / folder)) == 1:
            files[tables[0]] = split
    return files


def read_split_label_files(
    images: list[Path], files: dict[Path, str], options: LabelOptions
) -> Labelling:
    """Read each split folder by its own label file."""
    whole = Labelling(f"a label file in each split folder ({some_of(files)})")
    rest = images
    for file, split in files.items():
        inside = f"{file.parent}{os.sep}"
        own = [path for path in rest if str(path).startswith(inside)]
        rest = [path for path in rest if not str(path).startswith(inside)]
        part = read_label_file(file.parent, own, file, options)
        for entry in part.entries.values():
            entry.splits = frozenset([split])
        whole.entries |= part.entries
        whole.classes |= part.classes
        whole.notes += [note for note in part.notes if note not in whole.notes]
    whole.note_left_out(rest, "in no folder with a label file")
    return whole


def other_files(root: Path) -> str | None:
    """Count and name the files that are neither images nor the usual companions of a data set."""
    others: list[Path] = []
    folders, seen = [root], set()
    for folder in folders:
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        for entry in visible_entries(folder):
            name = entry.name.lower()
            if entry.is_dir():
                folders.append(folder / entry.name)
            elif not (has_image_suffix(name) or name.endswith(_BESIDE_THE_DATA)):
                others += [] if _NOT_DATA.fullmatch(name) else [folder / entry.name]
    if not others:
        return None
    kinds = Counter(path.suffix.lower() or "with no extension" for path in others)
    counts = some_of(f"{count} {kind}" for kind, count in kinds.most_common())
    return f"{len(others)} left out, in no format that akic reads ({counts}): {some_of(others)}"
