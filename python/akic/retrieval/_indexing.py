"""Building an index from images, and bringing one up to date."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from akic._arrays import Floats
from akic._errors import InputError
from akic._records import Count, checked
from akic._runtime import Runtime
from akic.channels import Dense
from akic.channels.adaptation import adapted, planes_in
from akic.channels.inputs import rows_for
from akic.channels.presets import chosen_recipe
from akic.channels.recipe import Channel, InputChannel, Recipe
from akic.encoding.encoders import Fisher
from akic.features import ColourMoments, Sift
from akic.io.files import PathLike, image_files
from akic.io.sources import as_images, is_path
from akic.io.store import Store, open_store
from akic.pipeline.encoder import FittedEncoder
from akic.pipeline.examples import rows_of
from akic.pipeline.reduction import Reduction
from akic.pipeline.running import running
from akic.pipeline.scan import Corpus, checked_corpus
from akic.pipeline.survey import survey
from akic.retrieval._index import Embedding, Index, rooted, unit_rows

_DIMENSIONS = 64
_ENOUGH_IMAGES = 1000  # An embedding that was learned from so many serves any number.


def search_recipe() -> Recipe:
    """Return the default channels of an index: small Fisher vectors of SIFT and of colour.

    Returns
    -------
    Recipe
    """
    fisher = Fisher(64, min_posterior=0.01)
    sift = Channel("sift", Sift(4, mirror=True), Dense(4, 5, 1.0, balance=0.5), fisher)
    colour = Channel(
        "colour", ColourMoments(3), Dense(6, 5, 1.0, balance=0.5), fisher, dimensions=45
    )
    # One working size for all, so that an image is near to its smaller copies.
    return Recipe(
        (sift, colour),
        max_pixels=64_000,
        min_pixels=64_000,
        sample_images=300,
        sample_descriptors=60_000,
    )


def _embedded(
    corpus: Corpus,
    earlier: Index | None,
    asked: Recipe | None,
    dimensions: int | None,
    seed: int,
    store: Store,
    runtime: Runtime,
) -> tuple[Embedding, Floats]:
    """Return an embedding, and each image's vector. What is None stays as in the earlier index."""
    old = earlier.embedding if earlier else None
    recipe = asked or (old.recipe if old else search_recipe())
    if dimensions is None:
        dimensions = old.dimensions if old else _DIMENSIONS
    dimensions = int(checked("dimensions", dimensions, Count))
    if not recipe.channels or recipe.inputs or recipe.functions:
        raise InputError("an index needs a recipe of built-in image channels alone")
    known = dict(zip(earlier.keys, earlier.vectors, strict=True)) if earlier else {}
    if not (
        old
        and known.keys() & set(corpus.keys)
        and _still_serves(old, recipe, dimensions, corpus, runtime)
        and (asked is None or _has_todays_weights(old))
    ):
        old, known = None, {}
    fresh = corpus.subset([i for i, key in enumerate(corpus.keys) if key not in known])
    if fresh.images:
        encoder = old.encoder if old else FittedEncoder.fit(recipe, fresh, {}, seed, store, runtime)
        stored = [own.vectors for own in encoder.stored(fresh, {}, store, runtime)]
        with runtime.step("Compressing", 1):
            if old is None:
                order = np.unique(fresh.keys, return_index=True)[1]
                reduction = Reduction.fit(stored, order, dimensions)
                old = Embedding(
                    encoder.recipe, encoder.extractor, reduction, dimensions, len(order)
                )
            known |= zip(fresh.keys, unit_rows(old.reduction.apply_stored(stored)), strict=True)
    assert old
    return old, np.array([known[key] for key in corpus.keys])


def _still_serves(
    embedding: Embedding, recipe: Recipe, dimensions: int, corpus: Corpus, runtime: Runtime
) -> bool:
    outgrown = embedding.learned_from < min(len(set(corpus.keys)) / 2, _ENOUGH_IMAGES)
    asked = adapted(recipe, planes_in(embedding.recipe))
    if outgrown or (embedding.recipe, embedding.dimensions) != (asked, dimensions):
        return False
    return embedding.extractor.framing.covers(survey(recipe, corpus, runtime).framing)


def _has_todays_weights(embedding: Embedding) -> bool:
    """A network's file may have changed since the index took it in."""
    fitted = [own.channel for own in embedding.extractor.channels]
    return embedding.recipe.loaded_channels() == fitted


def build_index(
    images: PathLike | Iterable[PathLike],
    *,
    earlier: Index | None = None,
    recipe: Recipe | PathLike | None = None,
    network: PathLike | None = None,
    dimensions: int | None = None,
    cache: PathLike | None = None,
    seed: int = 0,
    vectors: Any = None,
    skip_bad: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Any = None,
) -> Index:
    """Index a folder, or a list of paths or arrays.

    Parameters
    ----------
    images : path of a folder, or n images
    earlier : Index, optional
        Its vectors are reused for the images that it already holds, wherever they now are. The
        vocabularies are learned again only if a small collection has more than doubled.
    recipe : Recipe or the path of a TOML file, optional
        The default is `search_recipe`.
    dimensions : int, optional
        The length of a vector; 64 by default.
    vectors : (n, d) array or a dictionary by file, optional
        Your own vectors for the image files, which are used as they are.
    network, cache, seed, threads, progress, skip_bad, executor
        As in `akic.ImageClassifier` and its `fit`, where `seed` is `random_state`.

    Returns
    -------
    Index
    """
    root = Path(images) if is_path(images) else None
    if not (listed := as_images(image_files(root) if root else images)):
        raise InputError(f"there are no images in {root or 'the list'}")
    asked = recipe is not None or network is not None
    settings = chosen_recipe(None, recipe or search_recipe(), network) if asked else None
    with running(threads, progress, executor) as runtime:
        rows, corpus, _ = checked_corpus(listed, runtime, skip_bad=skip_bad)
        files, keys = [image for image in corpus.images if is_path(image)], tuple(corpus.keys)
        place = rooted(files, root) if len(files) == len(keys) else ("", ())
        if vectors is not None:
            given = rows_of("vectors", vectors, rows, len(listed))
            return Index(rows_for(InputChannel("vectors"), given, corpus.images), *place, keys)
        with open_store(cache) as store:
            embedding, own = _embedded(corpus, earlier, settings, dimensions, seed, store, runtime)
    thumbnails = np.array([info.thumbnail for info in corpus.infos])
    return Index(own, *place, keys, embedding, thumbnails=thumbnails)
