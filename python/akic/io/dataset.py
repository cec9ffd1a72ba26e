"""Labelled images, from any of the layouts that akic reads."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from akic._arrays import Array, Doubles, Flags
from akic._errors import InputError, some_of
from akic.io.files import PathLike, image_files
from akic.io.folders import (
    add_folder_splits,
    other_files,
    read_folders,
    read_split_label_files,
    split_label_files,
    tables_in,
)
from akic.io.graded import are_measurements, is_missing, numbers
from akic.io.label_file import ROBOFLOW, LabelOptions, read_label_file
from akic.io.labelling import ImageFile, Labelling, split_name
from akic.io.voc import is_voc, read_voc


def _read(root: Path, images: list[Path], labels: Path | None, options: LabelOptions) -> Labelling:
    """Choose the layout, and read it."""
    if labels is None:
        if is_voc(root):
            return read_voc(root)
        by_folder = read_folders(root, images)
        if len(by_folder.classes) < 2 and (files := split_label_files(root)):
            return read_split_label_files(images, files, options)
        labels = root / ROBOFLOW
        if by_folder.classes or not labels.is_file():
            if options.label_column or options.group_column or options.file_column:
                raise InputError("columns are named, but no label file: give --labels")
            if len(by_folder.classes) < 2 and (tables := tables_in(root)):
                by_folder.notes.append(f"tables are read only with --labels: {some_of(tables)}")
            return by_folder
    elif not labels.exists() and (files := split_label_files(root, str(labels))):
        return read_split_label_files(images, files, options)
    elif not labels.exists() and (root / labels).exists():
        labels = root / labels
    labelling = read_label_file(root, images, labels, options)
    add_folder_splits(root, labelling)
    return labelling


def _no_labels(root: Path, labels: PathLike | None) -> str:
    if labels is not None:
        return f"{labels} gives no image a label"
    return (
        f"no image in {root} has a label: put each class in a folder of its own, or give a label "
        "file with --labels (labels in Python)"
    )


def _values(labelling: Labelling) -> dict[ImageFile, float]:
    """Turn each image's label into a number, and leave no classes."""
    entries = labelling.entries
    if several := [path for path, entry in entries.items() if len(entry.flags) > 1]:
        given = some_of(entries[several[0]].flags)
        raise InputError(f"regression needs one number for each image; {several[0]} has {given}")
    cells = {path: "".join(entry.flags) for path, entry in entries.items()}
    labelling.leave_out((path for path, cell in cells.items() if is_missing(cell)), "with no value")
    if not (paths := list(entries)):
        raise InputError("regression needs a number for each image, and none has one")
    values = numbers([cells[path] for path in paths], lambda i: f"the label of {paths[i]}")
    labelling.classes.clear()
    for entry in entries.values():
        entry.flags.clear()
    return dict(zip(paths, values.tolist(), strict=True))


def _refuse_measurements(labelling: Labelling) -> None:
    entries = labelling.entries.values()
    labels = [name for entry in entries for name in entry.flags]
    if all(len(entry.flags) == 1 for entry in entries) and are_measurements(labels):
        raise InputError(
            f"the labels look like measurements ({len(labelling.classes)} different numbers, such "
            f"as {some_of(list(dict.fromkeys(labels))[:3])}): give --task regression to predict "
            "the number, or --task classification to make each a class (task in Python)"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Image files with their labels. `Dataset.open` reads one.

    Attributes
    ----------
    paths : list
        Paths, or `BandFiles` where a label file names a file for each band.
    classes : list of str
        Sorted. A split keeps the classes of the whole data set.
    labels : (images, classes) int8 array
        1 is yes, -1 is no, and 0 leaves the image out for that class.
    multilabel : bool
        False if every image has exactly one class.
    groups : list of str, or None
        Each image's patient, slide or other group, where the label file has such a column.
    memberships : list of frozenset
        The splits that each image is in.
    layout : str
        How the data was read, in words.
    notes : list of str
        What was left out, and why.
    eleven_point : bool
        Whether results on this data are, by convention, VOC 2007's 11-point average precision.
    values : (images,) float64 array, or None
        For regression, which has no `classes` and no columns of `labels`.
    """

    paths: list[ImageFile]
    classes: list[str]
    labels: Flags
    multilabel: bool
    groups: list[str] | None
    memberships: list[frozenset[str]]
    layout: str
    notes: list[str]
    eleven_point: bool
    values: Doubles | None = None

    @classmethod
    def open(
        cls,
        path: PathLike,
        labels: PathLike | None = None,
        split: str | None = None,
        *,
        label_column: str | None = None,
        group_column: str | None = None,
        file_column: str | None = None,
        separator: str | None = None,
        encoding: str | None = None,
        uncertain: str | None = None,
        task: str | None = None,
    ) -> Self:
        """Read a folder for each class, a PASCAL VOC root, or a folder with a label file.

        Parameters
        ----------
        path : path
        labels : path, optional
            A table whose rows name images in `path`, or the name of one there or in each split
            folder.
        split : "train", "val", "trainval" or "test", optional
            The default is every image, whatever its split.
        label_column, group_column, file_column : str, optional
            Headers or column numbers in the label file, where they are not clear by themselves.
            Several file columns, with commas between them, are the bands of one image.
        separator : str, optional
            What stands between several labels in a cell: any text, "space" or "none".
        encoding : str, optional
            The label file's encoding, if it is not Unicode or Windows-1252.
        uncertain : str, optional
            The cell that means "not known", such as "-1". Several have commas between them.
        task : "classification" or "regression", optional
            Needed where the labels are numbers that look continuous.

        Returns
        -------
        Dataset
        """
        if task not in (None, "classification", "regression"):
            raise InputError(f"task must be classification or regression, not {task!r}")
        root = Path(path)
        if not root.is_dir():
            fault = "is not a folder of images" if root.exists() else "does not exist"
            raise InputError(f"{root} {fault}")
        others = other_files(root)
        if not (images := list(image_files(root))):
            raise InputError(f"{root} holds no images" + (f"; {others}" if others else ""))
        options = LabelOptions(
            label_column, group_column, file_column, separator, encoding, uncertain, task
        )
        labelling = _read(root, images, None if labels is None else Path(labels), options)
        if not labelling.entries:
            raise InputError("\nNote: ".join([_no_labels(root, labels), *labelling.notes]))
        labelling.notes += [others] if others else []
        spellings = Counter(name.casefold() for name in labelling.classes)
        if alike := sorted(name for name in labelling.classes if spellings[name.casefold()] > 1):
            labelling.notes.append(f"classes that differ only in case stay apart: {some_of(alike)}")
        if task is None:
            _refuse_measurements(labelling)
        dataset = cls._from(labelling, _values(labelling) if task == "regression" else None)
        return dataset if split is None else dataset.split(split)

    @classmethod
    def _from(cls, labelling: Labelling, values: dict[ImageFile, float] | None) -> Self:
        classes = sorted(labelling.classes)
        column = {name: i for i, name in enumerate(classes)}
        # Sorted, so that the order of a label file's rows changes nothing.
        paths = sorted(labelling.entries, key=str)
        entries = [labelling.entries[path] for path in paths]
        flags = np.full((len(paths), len(classes)), -1, np.int8)
        for row, entry in enumerate(entries):
            for name, flag in entry.flags.items():
                flags[row, column[name]] = flag
        groups = [entry.group or str(path) for path, entry in zip(paths, entries, strict=True)]
        single = len(classes) > 1 and ((flags == 1).sum(axis=1) == 1).all()
        lone_class = len(classes) == 1 and (flags == 1).all()
        return cls(
            paths=paths,
            classes=classes,
            labels=flags,
            multilabel=values is None and (labelling.multilabel or not (single or lone_class)),
            groups=groups if any(entry.group for entry in entries) else None,
            memberships=[entry.splits for entry in entries],
            layout=labelling.layout,
            notes=labelling.notes,
            eleven_point=labelling.eleven_point,
            values=None if values is None else np.array([values[path] for path in paths]),
        )

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        labels = f"in {len(self.classes)} classes" if self.values is None else "with values"
        return f"<Dataset of {len(self)} images {labels}>"

    @property
    def y(self) -> Array:
        """The targets as scikit-learn expects them: a label each, a 0/1 matrix, or the values."""
        if self.values is not None:
            return self.values
        if self.multilabel:
            return np.asarray(self.labels == 1, np.int8)
        return np.asarray(np.array(self.classes)[self.labels.argmax(axis=1)])

    @property
    def splits(self) -> list[str]:
        """The names of the splits that these images are in."""
        return sorted(set().union(*self.memberships))

    def split(self, name: str) -> Self:
        """Return the images of one split.

        Parameters
        ----------
        name : str
            "trainval" is also the train and val splits together.
        """
        wanted = {"trainval", "train", "val"} if name == "trainval" else {split_name(name)}
        rows = [i for i, splits in enumerate(self.memberships) if splits & wanted]
        if not rows:
            known = f"its splits are {some_of(self.splits)}" if self.splits else "it has no splits"
            raise InputError(f"the data has no split {name!r}; {known}")
        return self.subset(rows)

    def subset(self, rows: Sequence[int]) -> Self:
        """Return some of the images.

        Parameters
        ----------
        rows : ints
            Their positions.
        """
        return replace(
            self,
            paths=[self.paths[i] for i in rows],
            labels=self.labels[np.asarray(rows, np.intp)],
            values=None if self.values is None else self.values[np.asarray(rows, np.intp)],
            groups=self.groups and [self.groups[i] for i in rows],
            memberships=[self.memberships[i] for i in rows],
        )
