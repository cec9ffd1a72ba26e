"""What a reader of any layout returns: each image's classes, split and group."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from akic._errors import some_of

_SPLITS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing"),
    "trainval": ("trainval",),
}


def split_name(word: str) -> str | None:
    """Return train, val, test or trainval for the usual spellings of each, or else None."""
    return next((name for name, words in _SPLITS.items() if word.casefold() in words), None)


@dataclass
class Entry:
    flags: dict[str, int] = field(default_factory=dict)
    """1 or 0 (left out) by class; any class that is not named is -1."""
    splits: set[str] = field(default_factory=set)
    group: str | None = None


@dataclass
class Labelling:
    layout: str
    """How the data was read, in words."""
    entries: dict[Path, Entry] = field(default_factory=dict)
    classes: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    multilabel: bool = False
    """Whether the layout itself asks a yes-or-no question for each class."""
    eleven_point: bool = False

    def entry(self, path: Path) -> Entry:
        return self.entries.setdefault(path, Entry())

    def note_left_out(self, paths: Iterable[Path], reason: str) -> None:
        if listed := list(paths):
            self.notes.append(f"{len(listed)} left out, {reason}: {some_of(listed)}")
