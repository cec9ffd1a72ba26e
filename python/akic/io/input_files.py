"""Files that give each image a vector or a text, for use as a further channel."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from akic._errors import InputError, some_of
from akic.io.tables import FileIndex, read_table


def _from_arrays(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            loaded = np.load(file)
            if isinstance(loaded, np.ndarray):
                raise InputError("a .npy file does not say which image each row belongs to")
            return dict(zip(loaded["paths"].tolist(), loaded["vectors"], strict=True))
    except (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} must be an .npz with 'paths' and 'vectors': {error}") from error


def read_input(name: str, path: Path, images: FileIndex) -> dict[str, Any]:
    """Return the data of input `name`, by file.

    An .npz holds ``paths`` and ``vectors``. In a table, the column called `name` is used if there
    is one, and otherwise all columns beside the files: numbers are a vector, and words a text.
    """
    if path.suffix.lower() in (".npz", ".npy"):
        return dict(_from_arrays(path))
    table = read_table(path, images, other_images=True)
    named = [column for column in table.columns if column.name.casefold() == name.casefold()]
    columns = named or [column for column in table.columns if not column.counts_rows()]
    rows = list(zip(*(column.cells for column in columns), strict=True))
    values: Any
    try:
        values = np.array(rows, np.float32)
    except ValueError:
        if len(columns) != 1:
            titles = some_of(column.title for column in columns)
            raise InputError(
                f"{path} needs numbers, or a column {name!r}; it has {titles}"
            ) from None
        values = columns[0].cells
    return {str(image.absolute()): value for image, value in zip(table.paths, values, strict=False)}
