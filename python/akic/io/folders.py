"""Data sets with a folder for each class, perhaps inside a folder for each split."""

from pathlib import Path

from akic.io.files import canonical, has_image_suffix, image_files, visible_entries
from akic.io.labelling import Labelling, split_name


def _subfolders(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in visible_entries(folder) if entry.is_dir()]


def _loose_images(folder: Path) -> list[Path]:
    entries = visible_entries(folder)
    return [folder / e.name for e in entries if not e.is_dir() and has_image_suffix(e.name)]


def has_splits(root: Path) -> bool:
    """A folder named "train" that holds only images is a class, like "bus" beside it."""
    return any(split_name(folder.name) and _subfolders(folder) for folder in _subfolders(root))


def read_folders(root: Path) -> Labelling:
    """Label each image by the folder that it is in, at whatever depth."""
    folders, is_split = _subfolders(root), has_splits(root)
    labelling = Labelling("a folder for each " + ("split and class" if is_split else "class"))
    parts: list[tuple[str | None, Path]] = [(None, root)]
    if is_split:
        parts = [(split_name(folder.name), folder) for folder in folders if split_name(folder.name)]
        strays = [
            p for folder in folders if not split_name(folder.name) for p in image_files(folder)
        ]
        labelling.note_left_out(strays + _loose_images(root), "outside the split folders")
    for split, part in parts:
        labelling.note_left_out(_loose_images(part), "in no class folder")
        for folder in _subfolders(part):
            name = canonical(folder.name)
            for path in image_files(folder):
                labelling.classes.add(name)
                labelling.entry(path).flags[name] = 1
                labelling.entry(path).splits = {split} if split else set()
    return labelling
