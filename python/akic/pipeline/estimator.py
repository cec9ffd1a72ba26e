"""What every method offers as a scikit-learn estimator, beside training."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from akic._arrays import Array, Doubles
from akic._errors import InputError
from akic.io.dataset import Dataset
from akic.io.files import PathLike
from akic.io.sources import ImageLike
from akic.learning.evaluation import Evaluation
from akic.mapping import ImageMap
from akic.pipeline.examples import Images, images_and_inputs
from akic.pipeline.model import Finish
from akic.pipeline.running import running
from akic.pipeline.saved import Saved
from akic.pipeline.trainer import Training


class ImageEstimator(Training, Saved):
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

    def _given(self, X: Images, inputs: Any) -> tuple[Any, dict[str, Any]]:
        images, given = images_and_inputs(X, inputs)
        return images, getattr(self, "_inputs", {}) | dict(given)

    def _scores(self, X: Images, inputs: Any, finish: Finish | None = None) -> Doubles:
        check_is_fitted(self, "model_")
        with running(self.threads, self.progress) as runtime:
            return self.model_.scores(*self._given(X, inputs), runtime, finish)

    def __getstate__(self) -> dict[str, Any]:
        return {name: own for name, own in super().__getstate__().items() if name != "_inputs"}
