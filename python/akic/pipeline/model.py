"""A fitted image model as plain arrays. Nothing here imports scikit-learn."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from akic._arrays import Array, Doubles, Floats
from akic._errors import InputError
from akic._native.threads import raise_if_cancelled, using_threads
from akic._records import Record
from akic._runtime import Runtime
from akic.channels.extractor import Extractor, Functions
from akic.channels.framing import Framed
from akic.channels.inputs import FittedInput, Inputs, needed_inputs, require_inputs
from akic.channels.recipe import Recipe
from akic.io import archive
from akic.io.files import PathLike
from akic.io.sources import ImageLike, is_path
from akic.learning.calibration import Calibration
from akic.learning.evaluation import Evaluation
from akic.pipeline.answers import Prediction, Scored
from akic.pipeline.encoder import FittedEncoder
from akic.pipeline.examples import Examples, Images
from akic.pipeline.familiarity import Familiarity, statistics
from akic.pipeline.memory import Memory
from akic.pipeline.running import running
from akic.pipeline.sizes import Sizes

if TYPE_CHECKING:
    from akic.mapping import ImageMap

Finish = Callable[[Sequence[Array]], Doubles]
_BATCH = 16  # Enough images to repay reading the model's tables once.


class ImageModel(Record, ABC):
    """A trained model as plain arrays: what `akic.load_model` returns, and an estimator's `model_`.

    Parameters
    ----------
    recipe : Recipe
    extractor, inputs
        The fitted image channels, and the fitted channels of outside inputs.
    classes : (classes,) array
    calibration
        From scores to probabilities, decisions or values.
    memory
        Hashes of the training images, by which `evaluate` knows them. Format 1 has none.
    familiarity
        What the training images are like, by which others are flagged. Format 1 has none.
    sizes
        How large the training images are. Format 1 has none.
    placeless
        Whether it does not matter where in an image things lie, so that `map` may share work.
    """

    _: KW_ONLY
    recipe: Recipe
    extractor: Extractor | None
    inputs: tuple[FittedInput, ...]
    classes: Array
    calibration: Calibration
    memory: Memory | None = None
    familiarity: Familiarity | None = None
    sizes: Sizes | None = None
    placeless: bool = False

    system: ClassVar[str]
    """The package that defines the model, which its file names."""
    estimator: ClassVar[str]
    """The name, under `akic`, of the estimator that trains it."""

    @abstractmethod
    def score_vectors(self, vectors: Sequence[Array]) -> Doubles:
        """Return (samples, classes) scores from each channel's vectors."""

    @property
    def needs(self) -> dict[str, str]:
        """The kind of each outside input that prediction needs, by name."""
        return needed_inputs(self.recipe)

    @property
    def channel_weights(self) -> Doubles | None:
        """(classes, channels), for a model that weighs its channels."""
        return None

    @property
    def encoder(self) -> FittedEncoder | None:
        """The fitted image channels, if there are any."""
        return FittedEncoder(self.recipe, self.extractor) if self.extractor else None

    def save(self, path: PathLike) -> None:
        """Write one .npz file.

        Parameters
        ----------
        path : path
        """
        archive.save(path, self.system, self)

    def predictions(
        self,
        images: Collection[ImageLike],
        *,
        inputs: Inputs | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Iterator[Prediction]:
        """Answer for each image in turn, holding only a few at a time.

        Parameters
        ----------
        images : n images
        inputs, threads, progress
            As in `akic.ImageClassifier` and its `fit`.

        Returns
        -------
        iterator of n Prediction
            An image that cannot be read gets one with an `error`.
        """
        with running(1 if len(images) == 1 else threads, progress) as runtime:
            scored = self.stream(images, inputs or {}, runtime, len(images))
        return (self._prediction(*own) for own in scored)

    def _prediction(
        self, image: Any, result: Doubles | InputError, unfamiliar: bool | None, too_large: bool
    ) -> Prediction:
        if isinstance(result, InputError):
            return Prediction(image, [], error=result)
        scores, calibration = result[None], self.calibration
        answer = Prediction(image, [], unfamiliar=unfamiliar, too_large=too_large)
        if calibration.regression:
            return answer._replace(value=calibration.logits(scores).item())
        labels = self.classes[calibration.decisions(scores)[0]].tolist()
        return answer._replace(labels=labels, probabilities=calibration.probabilities(scores)[0])

    def _too_large(self, image: Framed) -> bool:
        return bool(self.sizes and self.sizes.exceeded_by(image.raster.size))

    def looks_unfamiliar(self, image: Framed) -> bool | None:
        """Return whether an image is unlike the training images, or None if that is not known."""
        if self._too_large(image):
            return True
        if self.familiarity is None:
            return None
        return bool(self.familiarity.unfamiliar(statistics(*image)[None])[0])

    def map(
        self,
        image: ImageLike,
        tile: int | tuple[int, int] | None = None,
        stride: int | tuple[int, int] | None = None,
        *,
        exact: bool = False,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> "ImageMap":
        """Answer for every window of a large image, at the training images' scale.

        Parameters
        ----------
        image : an image
            A TIFF file is read a piece at a time, and may have any size.
        tile : int or (height, width), optional
            Of a window, in pixels. The default is the training images' median size.
        stride : int or (down, across), optional
            Pixels between windows. The default is the tile.
        exact : bool
            Cut out each overlapping window. Otherwise those of a `placeless` model share their
            descriptors, which is far faster, but blurs the map a little.
        threads, progress
            As in `akic.ImageClassifier`.

        Returns
        -------
        akic.mapping.ImageMap
        """
        from akic.pipeline.maps import map_with

        with running(threads, progress) as runtime:
            return map_with(self, image, tile, stride, runtime, exact=exact)

    def evaluate(
        self,
        X: Images,
        y: Any = None,
        *,
        inputs: Inputs | None = None,
        skip_bad: bool = False,
        include_training: bool = False,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Evaluation:
        """Measure the model on labelled images. Classes are matched by name.

        Parameters
        ----------
        X, y, inputs, skip_bad, threads, progress
            As in `akic.ImageClassifier` and its `fit`.
        include_training : bool
            Also score the training images and their plain copies, which are otherwise left out.

        Returns
        -------
        Evaluation
        """
        from akic.pipeline.evaluating import evaluate

        examples = Examples.of(X, y, inputs, regression=self.calibration.regression)
        with running(threads, progress) as runtime:
            return evaluate(self, examples, runtime, skip_bad, include_training)

    def report(
        self,
        path: PathLike,
        evaluation: Evaluation,
        *,
        title: str = "",
        seconds: Mapping[str, float] | None = None,
    ) -> None:
        """Write the HTML report.

        Parameters
        ----------
        path : path
        evaluation : Evaluation
            From `evaluate`, or an estimator's `held_out_`.
        title : str, optional
        seconds : dict, optional
            The time of each step, as in an estimator's `seconds_`.
        """
        from akic.report.page import write_report

        write_report(path, title, evaluation, self.recipe, self.channel_weights, seconds or {})

    def explain(self, image: ImageLike, path: PathLike) -> None:
        """Draw which parts of an image raised the score of its predicted class, or its value.

        Parameters
        ----------
        image : an image
        path : path
            The PNG file to write.
        """
        from akic.report.explanation import draw_explanation

        if self.extractor is None or self.needs:
            raise InputError("only a model of images alone can be explained")
        (answer,) = self.predictions([image], progress=False)
        if answer.error:
            raise answer.error
        column, caption = 0, f"value {answer.value or 0:.4g}"
        if answer.probabilities is not None:
            column = int((np.isin(self.classes, answer.labels) + answer.probabilities).argmax())
            caption = f"{self.classes[column]}: {answer.probabilities[column]:.1%}"
        pixels, effects = self.effects(image, column)
        unit = "value" if self.calibration.regression else "log-odds"
        draw_explanation(pixels, effects * self.calibration.slopes[column], caption, unit, path)

    def effects(self, image: ImageLike, column: int) -> tuple[Floats, Doubles]:
        """Return the image at its working size, and a grid of what each part adds to a score."""
        from akic.pipeline.explanation import effects

        assert self.extractor
        return effects(self.extractor, self.score_vectors, image, column)

    def stream(
        self,
        images: Iterable[ImageLike] | None,
        inputs: Inputs,
        runtime: Runtime,
        total: int,
        finish: Finish | None = None,
    ) -> Iterator[Scored]:
        """Score about `total` images in order, holding only a few at a time.

        `finish` takes the place of `score_vectors`.
        """
        require_inputs(self.recipe, inputs)
        if images is None and self.extractor:
            raise InputError("the model needs images")
        if encoder := self.encoder:
            encoder.with_weights()  # A network that is missing fails once, not for each image.
        given = []
        if self.inputs:
            images = None if images is None else list(images)
            given = [c.rows(inputs[c.channel.name], images) for c in self.inputs]
            if len({len(rows) for rows in given}) > 1:
                raise InputError(f"the inputs differ in length: {[len(rows) for rows in given]}")
            total = len(given[0])
        samples = enumerate([None] * total if images is None else images)
        # BLAS rounds by the shape of a batch, so that must not follow the number of threads.
        size = max(1, min(_BATCH, math.isqrt(total)))
        tasks = iter(lambda: list(islice(samples, size)), [])
        functions = {name: inputs[name] for name in self.recipe.functions}

        def score(batch: list[tuple[int, Any]]) -> list[Scored]:
            with using_threads(1 if total > 1 else runtime.workers):
                return self._score_batch(batch, given, functions, finish or self.score_vectors)

        def results() -> Iterator[Scored]:
            with runtime.step("Predicting", total) as advance:
                for done in runtime.stream(score, tasks) if total > 1 else map(score, tasks):
                    advance(len(done))
                    yield from done

        return results()  # Bad inputs have been refused by now, before any output is opened.

    def scores(
        self,
        images: Sequence[ImageLike] | None,
        inputs: Inputs,
        runtime: Runtime,
        finish: Finish | None = None,
    ) -> Doubles:
        """Return (samples, classes) scores. An image that cannot be read is an error."""
        rows = []
        for _, result, *_ in self.stream(images, inputs, runtime, len(images or ()), finish):
            if isinstance(result, InputError):
                raise result
            rows.append(result)
        return np.array(rows) if rows else np.empty((0, len(self.classes)))

    def _score_batch(
        self,
        batch: list[tuple[int, Any]],
        given: Sequence[Any],
        functions: Functions,
        finish: Finish,
    ) -> list[Scored]:
        encode = self.extractor.encoder(functions) if self.extractor else lambda image: []
        results: dict[int, Doubles | InputError] = {}
        encoded: dict[int, list[Array]] = {}
        flags: dict[int, tuple[bool | None, bool]] = {}
        for i, given_image in batch:
            raise_if_cancelled()
            try:
                image = given_image
                if self.extractor:
                    image = self.extractor.framing.read(image)
                    flags[i] = self.looks_unfamiliar(image), self._too_large(image)
                encoded[i] = encode(image)
            except InputError as error:
                results[i] = error if is_path(given_image) else InputError(f"images[{i}]: {error}")
        if encoded:
            vectors = [np.stack(channel) for channel in zip(*encoded.values(), strict=True)]
            for fitted, rows in zip(self.inputs, given, strict=True):
                vectors.append(fitted.vectors([rows[i] for i in encoded]))
            results.update(zip(encoded, finish(vectors), strict=True))
        return [Scored(image, results[i], *flags.get(i, ())) for i, image in batch]
