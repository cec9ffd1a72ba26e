"""The one path of training, as a scikit-learn estimator."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from akic._arrays import Array, Doubles
from akic._errors import InputError
from akic._records import seed_of
from akic._runtime import serial_blas
from akic.io.dataset import Dataset
from akic.io.files import PathLike
from akic.io.sources import ImageLike
from akic.io.store import open_store
from akic.learning.calibration import Calibration
from akic.learning.costs import Costs
from akic.learning.evaluation import Evaluation, held_out_evaluation
from akic.learning.folds import require_groups
from akic.mapping import ImageMap
from akic.pipeline import checking
from akic.pipeline.examples import Examples, Images, follows_images, images_and_inputs
from akic.pipeline.familiarity import Familiarity
from akic.pipeline.maps import is_placeless
from akic.pipeline.memory import Memory
from akic.pipeline.model import Finish, ImageModel
from akic.pipeline.plan import Plan
from akic.pipeline.planning import Planning
from akic.pipeline.running import running
from akic.pipeline.saved import Saved
from akic.pipeline.sizes import Sizes
from akic.pipeline.training import Learned, Prepared, prepare


class ImageEstimator(Planning, Saved):
    """A method says what it costs and how it learns from stored vectors; the rest is done here."""

    model_: ImageModel
    random_state: Any

    @abstractmethod
    def _learn(self, prepared: Prepared, plan: Plan) -> Learned: ...

    def fit(
        self,
        X: Images,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        inputs: Any = None,
        skip_bad: bool = False,
        executor: Any = None,
    ) -> Self:
        """Train.

        Parameters
        ----------
        X : n images, a `Dataset`, or None if only `inputs` are used
            An image is a path, an array, bytes, an open binary file or a PIL image. In a data frame
            or a list of dictionaries, "image" has the images and the other columns are inputs.
        y : (n,) labels or values, or an (n, classes) indicator matrix
            Not needed with a `Dataset`. In a matrix that has -1 for no, 0 means left out.
        groups : (n,) array, optional
            Images of one group stay in one fold, so that held-out scores are honest.
        sample_weight : (n,) array, optional
            Multiplies the cost of each sample's errors; 0 leaves it out.
        inputs : dict, optional
            Further channels by name: vectors, texts, a function of an image, or a matrix marked as
            `akic.channels.Distances` or `Kernel`. Prediction needs them too, except that this
            object remembers functions and dictionaries by file.
        skip_bad : bool
            Go on without the images that cannot be read, and list the errors in `skipped_`.
        executor : a Dask client or a concurrent.futures.Executor, optional
            Runs the tasks. Its workers must see the images and the cache. For a plain executor,
            set `threads` to the number that it runs at once.

        Returns
        -------
        self
        """
        examples = Examples.of(X, y, inputs, regression=self._regression)
        total, targets = len(examples.rows), examples.targets.with_samples(groups, sample_weight)
        examples = replace(examples, targets=targets)
        if targets.weights is not None:
            examples = examples.subset(np.flatnonzero(targets.weights))
        seed, (recipe, encoder) = seed_of(self.random_state), self._channels(examples)
        with running(self.threads, self.progress, executor) as runtime:
            # What cannot work is refused before any image is opened.
            require_groups(recipe.folds, targets)
            self._costs(self._teaching(examples))
            self._planned(recipe, examples, None, runtime)
            examples = self._teaching(examples.scanned(runtime, skip_bad=skip_bad))
            plan = self._planned(recipe, examples, examples.corpus, runtime)
            runtime.note(checking.announcement(examples.targets, plan))
            with (
                open_store(self.cache) as store,
                runtime.limited(plan.workers, store.scratch) as limited,
            ):
                prepared = prepare(recipe, examples, encoder, seed, store, limited, plan.disk)
                self._keep(prepared, self._learn(prepared, plan), total)
        self.plan_, self.seconds_ = plan, dict(runtime.seconds)
        return self

    def unfamiliar(self, X: Images) -> Array:
        """Tell which images are unlike the training images, so that answers are not to be trusted.

        Parameters
        ----------
        X : n images, or a `Dataset`

        Returns
        -------
        (n,) booleans
        """
        check_is_fitted(self, "model_")
        model, images = self.model_, images_and_inputs(X, None)[0]
        if not (model.extractor and model.familiarity) or images is None:
            raise InputError(
                "only a model that this version of akic trained on four or more different images "
                "can tell which are unfamiliar"
            )
        read = model.extractor.framing.read
        with running(self.threads, self.progress) as runtime:
            flags = runtime.map(lambda own: model.looks_unfamiliar(read(own)), images, "Measuring")
            return np.array(list(flags), bool)

    def map(
        self,
        image: ImageLike,
        tile: int | tuple[int, int] | None = None,
        stride: int | tuple[int, int] | None = None,
        *,
        exact: bool = False,
    ) -> ImageMap:
        """Answer for every window of a large image, at the training images' scale.

        Parameters
        ----------
        image, tile, stride, exact
            As in `akic.ImageModel.map`.

        Returns
        -------
        akic.mapping.ImageMap
        """
        check_is_fitted(self, "model_")
        return self.model_.map(
            image, tile, stride, exact=exact, threads=self.threads, progress=self.progress
        )

    def evaluate(self, X: Images, y: ArrayLike | None = None, **options: Any) -> Evaluation:
        """Measure the model on samples that it was not trained on.

        Parameters
        ----------
        X, y
            As in `fit`.
        **options
            Those of `akic.ImageModel.evaluate`.

        Returns
        -------
        Evaluation
        """
        check_is_fitted(self, "model_")
        options["inputs"] = self._given(None, options.get("inputs"))[1]
        options = {"threads": self.threads, "progress": self.progress} | options
        return self.model_.evaluate(X, y, **options)

    def report(self, path: PathLike, data: Dataset | None = None, *, inputs: Any = None) -> None:
        """Write the HTML report.

        Parameters
        ----------
        path : path
        data : Dataset, optional
            The images to measure on. The default is the held-out scores of `fit`.
        inputs : dict, optional
            As in `fit`, for `data`.
        """
        check_is_fitted(self, "model_")
        if data is not None:
            self.model_.report(path, self.evaluate(data, inputs=inputs))
        elif hasattr(self, "held_out_"):
            self.model_.report(path, self.held_out_, seconds=self.seconds_)
        else:
            raise InputError("held-out scores are not saved with a model; pass data to measure on")

    @property
    def channels_(self) -> list[str]:
        """The names of the channels."""
        return self.model_.recipe.names

    @property
    def required_inputs_(self) -> dict[str, str]:
        """The kind of each input that prediction needs beside the images, by name."""
        return self.model_.needs

    def _costs(self, examples: Examples) -> Costs:
        weights, recall = (getattr(self, name, None) for name in ("class_weight", "recall"))
        return Costs.of(weights, recall, examples.targets)

    def _keep(self, prepared: Prepared, learned: Learned, total: int) -> None:
        examples, targets, held_out = prepared.examples, prepared.targets, learned.held_out
        corpus = examples.corpus
        with serial_blas:
            calibration = self._costs(examples).applied(
                Calibration.fit(held_out, targets), held_out
            )
        known: dict[str, Any] = {}
        if prepared.encoder and corpus:
            framing = prepared.encoder.extractor.framing
            known["familiarity"] = Familiarity.of(framing, corpus, targets, prepared.runtime)
            known["memory"], known["sizes"] = Memory.of(corpus.infos), Sizes.of(corpus)
        self.model_ = learned.model(
            recipe=prepared.recipe,
            extractor=prepared.encoder and prepared.encoder.extractor,
            inputs=prepared.inputs,
            classes=targets.classes,
            calibration=calibration,
            **known,
        )
        self.model_ = replace(self.model_, placeless=is_placeless(self.model_, prepared))
        self.held_out_ = held_out_evaluation(
            targets, held_out, calibration, examples.images, examples.eleven_point
        )
        self.held_out_scores_ = held_out.scores
        if len(targets) < total:
            self.held_out_scores_ = np.full((total, len(targets.classes)), np.nan)
            self.held_out_scores_[examples.rows] = held_out.scores
        self.skipped_ = list(examples.skipped)
        self._inputs = {n: data for n, data in examples.inputs.items() if follows_images(data)}

    def _given(self, X: Images, inputs: Any) -> tuple[Any, dict[str, Any]]:
        images, given = images_and_inputs(X, inputs)
        return images, getattr(self, "_inputs", {}) | dict(given)

    def _scores(self, X: Images, inputs: Any, finish: Finish | None = None) -> Doubles:
        check_is_fitted(self, "model_")
        with running(self.threads, self.progress) as runtime:
            return self.model_.scores(*self._given(X, inputs), runtime, finish)

    def __getstate__(self) -> dict[str, Any]:
        return {name: own for name, own in super().__getstate__().items() if name != "_inputs"}
