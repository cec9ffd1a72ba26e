"""Images to vectors, as a scikit-learn transformer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from akic._arrays import Floats
from akic._errors import InputError
from akic._records import seed_of
from akic._runtime import Runtime
from akic.channels.bands import Bands
from akic.channels.presets import Preset, chosen_recipe
from akic.channels.recipe import Recipe
from akic.io.dataset import Dataset
from akic.io.files import PathLike
from akic.io.raster import Rule
from akic.io.sources import ImageLike, is_path
from akic.io.store import open_store
from akic.io.vector_files import require_vector_folder
from akic.pipeline.encoder import FittedEncoder, require_built_in
from akic.pipeline.examples import Images, images_and_inputs
from akic.pipeline.loading import encoder_of
from akic.pipeline.planning import with_settings
from akic.pipeline.running import running
from akic.pipeline.saved import Saved
from akic.pipeline.scan import Corpus, checked_corpus


def _listed(X: Images) -> Sequence[ImageLike]:
    if not (images := images_and_inputs(X, None)[0]):
        raise InputError("there are no images")
    return images


class ImageEncoder(TransformerMixin, Saved):  # type: ignore[misc]
    """Learns a recipe's vocabularies, without labels, and turns each image into one vector.

    Parameters
    ----------
    preset : str
        The built-in recipe, as in `akic.ImageClassifier`.
    recipe : Recipe or the path of a TOML file, optional
        Used instead of the preset.
    random_state, network, bands, slices, times, pages, cache, threads, progress
        As in `akic.ImageClassifier`.

    Attributes
    ----------
    channels_ : list of str
        The channels, whose vectors stand side by side in this order.
    skipped_ : list of InputError
        Why images were left out, with `skip_bad`.
    """

    model_: FittedEncoder

    def __init__(
        self,
        preset: Preset = "default",
        *,
        recipe: Recipe | PathLike | None = None,
        network: PathLike | None = None,
        random_state: Any = 0,
        bands: Bands = None,
        slices: Rule | None = None,
        times: Rule | None = None,
        pages: Rule | None = None,
        cache: PathLike | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self._store(locals())

    @classmethod
    def of(cls, model: Any) -> Self:
        """Take the encoder out of a model.

        Parameters
        ----------
        model : a fitted estimator or encoder, or the path of one or of an index

        Returns
        -------
        ImageEncoder
            Fitted, with the model's own vocabularies.
        """
        return cls._around(encoder_of(model))

    @property
    def channels_(self) -> list[str]:
        return [channel.name for channel in self.model_.recipe.channels]

    def fit(
        self, X: Images, y: Any = None, *, skip_bad: bool = False, executor: Any = None
    ) -> Self:
        """Learn the vocabularies from a sample of the images.

        Parameters
        ----------
        X : images, or a `Dataset`
        y : not used
        skip_bad, executor
            As in `akic.ImageClassifier.fit`.

        Returns
        -------
        self
        """
        require_built_in(recipe := self._recipe())
        with running(self.threads, self.progress, executor) as runtime:
            _, corpus, self.skipped_ = checked_corpus(_listed(X), runtime, skip_bad=skip_bad)
            self._fit(recipe, corpus, runtime)
        return self

    def transform(self, X: Images) -> Floats:
        """Encode images.

        Parameters
        ----------
        X : n images, or a `Dataset`

        Returns
        -------
        (n, d) float32 array
            The channels' vectors side by side, as the classifier sees them: most are rounded to
            255 levels.
        """
        check_is_fitted(self, "model_")
        require_built_in(self.model_.recipe)
        images, done, out = _listed(X), 0, None
        steps = [np.float32(fitted.step or 1) for fitted in self.model_.extractor.channels]
        with running(self.threads, self.progress) as runtime:
            for vectors in self.model_.batches(images, runtime):
                rows = np.hstack([own * step for own, step in zip(vectors, steps, strict=True)])
                out = np.empty((len(images), rows.shape[1]), np.float32) if out is None else out
                out[done : done + len(rows)] = rows
                done += len(rows)
        return np.asarray(out)

    def write(
        self, X: Images, folder: PathLike, *, skip_bad: bool = False, executor: Any = None
    ) -> int:
        """Write each channel's vectors as a .npy file, holding only a few images at a time.

        An encoder that is not fitted is fitted first: to the training split, where `X` has one.

        Parameters
        ----------
        X : paths, or a `Dataset`
        folder : path
            New, empty, or left by the same call, which then carries on.
        skip_bad, executor
            As in `akic.ImageClassifier.fit`.

        Returns
        -------
        int
            The number of images.
        """
        fitted = hasattr(self, "model_")
        require_built_in(recipe := self.model_.recipe if fitted else self._recipe())
        require_vector_folder(Path(folder))
        if not all(map(is_path, images := _listed(X))):
            raise InputError("the rows are named by their files, so the images must be paths")
        with running(self.threads, self.progress, executor) as runtime:
            rows, corpus, self.skipped_ = checked_corpus(images, runtime, skip_bad=skip_bad)
            if not fitted:
                splits = [X.memberships[row] for row in rows] if isinstance(X, Dataset) else []
                taught = [i for i, own in enumerate(splits) if own & {"train", "trainval"}]
                if 0 < len(taught) < len(rows):
                    runtime.note("Learning vocabularies from the training split alone.")
                self._fit(recipe, corpus.subset(taught) if taught else corpus, runtime)
            self.model_.write(corpus, Path(folder), runtime)
        return len(rows)

    def _recipe(self) -> Recipe:
        return with_settings(chosen_recipe(self.preset, self.recipe, self.network), self)

    def _fit(self, recipe: Recipe, corpus: Corpus, runtime: Runtime) -> None:
        with open_store(self.cache) as store:
            seed = seed_of(self.random_state)
            self.model_ = FittedEncoder.fit(recipe, corpus, {}, seed, store, runtime)

    @classmethod
    def _settings(cls, model: FittedEncoder) -> dict[str, Any]:
        return {"recipe": model.recipe}
