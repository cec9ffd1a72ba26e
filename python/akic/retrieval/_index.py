"""A searchable collection: a short vector for each image, and the way to make more."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from akic._arrays import Array, Floats, Indices, as_matrix
from akic._errors import InputError
from akic._records import Count, NonNegative, Record, checked
from akic.channels.extractor import Extractor
from akic.channels.recipe import Recipe
from akic.io import archive
from akic.io.files import PathLike
from akic.io.sources import is_image, is_path
from akic.pipeline.copies import NEAR, copy_sets, distances_from, members
from akic.pipeline.encoder import FittedEncoder
from akic.pipeline.loading import read_fitted
from akic.pipeline.reduction import Reduction
from akic.pipeline.running import running
from akic.pipeline.scan import inspect
from akic.retrieval._collection import Collection, least
from akic.retrieval._duplicates import comparable, linked_groups, signature


def unit_rows(rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(lengths > 0, lengths, 1))


class Embedding(Record, tag="Embedding"):
    """The way from an image to its vector."""

    recipe: Recipe
    extractor: Extractor
    reduction: Reduction
    dimensions: int
    """As many as were asked for; few images give fewer."""
    learned_from: int
    """So many images."""

    @property
    def encoder(self) -> FittedEncoder:
        return FittedEncoder(self.recipe, self.extractor)

    def of(self, image: Any) -> Floats:
        return np.asarray(unit_rows(self.reduction.apply(self.extractor.encode([image], {})))[0])


class Index(Record, tag="Index"):
    """Vectors to search in. `build_index` and `from_vectors` make one, and `akic.load` reads one.

    Distances are Euclidean, in units of the root-mean-square distance between two rows.

    Attributes
    ----------
    vectors : (n, d) float32 array
    root : str
    names : tuple of str
        Each row's file, relative to `root`.
    keys : tuple of str
        A hash of each row's image, where that is known.
    embedding : Embedding or None
        The way from an image to its vector, unless the vectors are the user's own.
    signatures : (n, 432) uint8 array or None
        The 12 x 12 pictures that an index of format 1 has in place of `thumbnails`.
    thumbnails : (n, 48, 48) uint8 array or None
        For finding copies.
    """

    vectors: Floats
    root: str = ""
    names: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    embedding: Embedding | None = None
    signatures: Array | None = None
    thumbnails: Array | None = None

    @classmethod
    def from_vectors(cls, vectors: ArrayLike, paths: Iterable[PathLike] | None = None) -> Self:
        """Index your own vectors.

        Parameters
        ----------
        vectors : (n, d) array
        paths : n paths, optional
            The image file of each.
        """
        if len(matrix := as_matrix(vectors, "vectors")) == 0:
            raise InputError("there are no vectors to search in")
        if paths is None:
            return cls(matrix)
        root, names = rooted(list(paths))
        if len(names) != len(matrix):
            raise InputError(f"there are {len(names)} paths for {len(matrix)} vectors")
        return cls(matrix, root, names)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read an index, and refuse any other file.

        Parameters
        ----------
        path : path

        Returns
        -------
        Index
        """
        if not isinstance(index := read_fitted(path), cls):
            raise InputError(f"{path} is a model, not a search index")
        return index

    def __len__(self) -> int:
        return len(self.vectors)

    def __repr__(self) -> str:
        return f"<Index of {len(self)} vectors of {self.vectors.shape[1]} values>"

    @cached_property
    def paths(self) -> list[Path]:
        """Each row's image file."""
        return [Path(self.root, name) for name in self.names]

    @property
    def encoder(self) -> FittedEncoder | None:
        """The fitted image channels, unless the vectors are the user's own."""
        return self.embedding.encoder if self.embedding else None

    @cached_property
    def collection(self) -> Collection:
        return Collection(self.vectors)

    def save(self, path: PathLike) -> None:
        """Write the index to one .npz file. It contains no pickle.

        Parameters
        ----------
        path : path
        """
        archive.save(path, "retrieval", self)

    def vector_of(self, query: Any) -> Floats:
        """Return the vector of a query.

        Parameters
        ----------
        query : a row number, a (d,) vector, or an image

        Returns
        -------
        (d,) float32 array
        """
        if isinstance(query, Integral):
            if not 0 <= int(query) < len(self):
                raise InputError(f"the query row must be from 0 to {len(self) - 1}, not {query}")
            return np.asarray(self.vectors[int(query)])
        width = self.vectors.shape[1]
        if not is_image(query) and (np.ndim(query) < 2 or np.shape(query) == (1, width)):
            return np.asarray(as_matrix(np.atleast_2d(query), "query", columns=width)[0])
        if self.embedding:
            return self.embedding.of(query)
        if is_path(query) and (path := Path(query).absolute()) in self.paths:
            return self.vector_of(self.paths.index(path))
        if self.keys and (key := inspect(query).key) in self.keys:
            return self.vector_of(self.keys.index(key))
        raise InputError(
            "this index holds your own vectors, so the query must be one of its images"
        )

    def nearest(self, query: Any, count: int = 10) -> tuple[Indices, Floats]:
        """Return the rows that are nearest to a query, nearest first, and their distances.

        Parameters
        ----------
        query : a row number, a (d,) vector, or an image
        count : int

        Returns
        -------
        rows, distances : (count,) arrays
        """
        squared = self.collection.squared_distances(self.vector_of(query))
        rows = least(squared, checked("count", count, Count))
        return rows, np.sqrt(squared[rows])

    def duplicates(self, within: float = NEAR) -> list[Indices]:
        """Return groups of rows that are copies: by their thumbnails, or else by their vectors.

        Parameters
        ----------
        within : float
            The largest distance between two copies.

        Returns
        -------
        list of arrays of int
        """
        within = checked("within", within, NonNegative)
        if self.thumbnails is None:
            return linked_groups(self._points(), within)
        with running(None, False) as runtime:
            return members(copy_sets(self.keys, self.thumbnails, within, runtime.stream))

    def copies_of(self, image: Any, within: float = NEAR) -> tuple[Indices, Floats]:
        """Return the rows that `duplicates` would link to an image, and their distances.

        Parameters
        ----------
        image : path or array
        within : float

        Returns
        -------
        rows, distances : (copies,) arrays
        """
        if self.thumbnails is not None:
            info = inspect(image)
            distances = distances_from(info.thumbnail, self.thumbnails)
            distances[np.array(self.keys) == info.key] = 0
        elif self.signatures is not None:
            distances = np.linalg.norm(self._points() - comparable(signature(image)[None]), axis=1)
        else:
            point = self.collection.scaled(self.vector_of(image))
            distances = np.linalg.norm(self._points() - point, axis=1)
        rows = least(distances, int((distances <= within).sum()))
        return rows, distances[rows]

    def _points(self) -> Floats:
        own = self.signatures
        return self.collection.scaled(self.vectors) if own is None else comparable(own)


def rooted(paths: Sequence[PathLike], root: PathLike | None = None) -> tuple[str, tuple[str, ...]]:
    """Return an absolute folder that holds the files, and their names in it."""
    files = [Path(path).absolute() for path in paths]
    if root is None:
        root = os.path.commonpath([file.parent for file in files] or [Path()])
    folder = Path(root).absolute()
    return str(folder), tuple(file.relative_to(folder).as_posix() for file in files)
