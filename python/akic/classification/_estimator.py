"""The aggregated-kernel classifier and regressor, as scikit-learn estimators."""

from typing import Any, ClassVar

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from akic._arrays import Doubles
from akic.channels.bands import Bands
from akic.channels.presets import Preset
from akic.channels.recipe import Recipe
from akic.classification._model import Classifier
from akic.classification._routes import Route
from akic.classification._trainer import KernelTraining, ValueFusion
from akic.fusion.fused import Fusion
from akic.io.files import PathLike
from akic.io.raster import Rule
from akic.learning.costs import ClassWeight, Recall
from akic.learning.folds import FoldCount
from akic.pipeline.classifier import ClassEstimator
from akic.pipeline.estimator import ImageEstimator
from akic.pipeline.examples import Examples, Images


class _AggregatedKernels(KernelTraining, ImageEstimator):
    model_: Classifier

    @property
    def channel_weights_(self) -> Doubles:
        """(classes, channels). Each row sums to 1."""
        return self.model_.weights

    @classmethod
    def _settings(cls, model: Classifier) -> dict[str, Any]:
        return {"recipe": model.recipe, "fusion": model.fusion, "random_state": model.seed}


class ImageClassifier(ClassEstimator, _AggregatedKernels):
    """Describes images in several channels, and fuses their kernels with weights for each class.

    Parameters
    ----------
    preset : str or None
        The built-in recipe; see `akic.channels.preset`. None has no image channels, for use with
        `inputs` alone.
    fusion : "weighted", "average", "late", "gated" or "mkl"
    random_state : int, RandomState or None
        One seed gives one model, at any number of threads.
    recipe : Recipe or the path of a TOML file, optional
        Used instead of the preset.
    encoder : a fitted `ImageEncoder` or model, or the path of one, optional
        Its recipe and vocabularies are kept. With `cache`, only new images are then encoded.
    network : path or name, optional
        An ONNX file, or anything else that `akic.networks.open_network` takes. Its layers become
        channels, in place of those of the recipe's own network if it has one.
    C : float, optional
        The cost of a margin error. The default is the recipe's.
    folds : int or "groups", optional
        For held-out scores; "groups" leaves one group out at a time. The default is the recipe's.
    class_weight : dict from class to weight, or "balanced", optional
        Multiplies each class's odds, and so the cost of missing it. By default, probabilities
        follow the classes' shares in training.
    recall : dict from class to a share, optional
        The class is also predicted from the threshold that reaches this recall on held-out scores.
    bands : list of numbers from 1 or of names, or text such as "4,3,2", optional
        The bands to use. The default is the recipe's: all.
    slices, times, pages : str, optional
        What becomes of a stack's planes, as in `akic.read_bands`. The defaults are the recipe's.
    cache : path, optional
        Keep vocabularies, vectors and distances here, to resume or to try other settings. By
        default they are removed when `fit` ends.
    memory : bytes, or text such as "4G", optional
        The budget for training. The default is most of what the machine or container has.
    route : "auto", "kernel", "shared" or "linear"
        "kernel" keeps an n x n matrix for each channel, "shared" one in all, and "linear" none.
        "auto" takes the first that suits the number of images and fits in memory.
    threads : int, optional
        The default is all usable cores.
    progress : bool, optional
        Show progress and notes on standard error. The default is to do so on a terminal.

    Attributes
    ----------
    classes_ : (classes,) array
    channels_ : list of str
    channel_weights_ : (classes, channels) array
    held_out_scores_ : (n, classes) array
        Each training image's scores from a classifier made without its fold, or NaN.
    held_out_ : Evaluation
        Those scores beside the labels. Neither is saved.
    required_inputs_ : dict
    skipped_ : list of InputError
    plan_ : Plan
    seconds_ : dict
        What `fit` expected to take, and the time of each of its steps.
    """

    model_: Classifier
    _multilabel: ClassVar[bool] = True

    def __init__(
        self,
        preset: Preset | None = "default",
        fusion: Fusion = "weighted",
        random_state: Any = 0,
        *,
        recipe: Recipe | PathLike | None = None,
        encoder: Any = None,
        network: PathLike | None = None,
        C: float | None = None,
        folds: FoldCount | None = None,
        class_weight: ClassWeight = None,
        recall: Recall = None,
        bands: Bands = None,
        slices: Rule | None = None,
        times: Rule | None = None,
        pages: Rule | None = None,
        cache: PathLike | None = None,
        memory: int | str | None = None,
        route: Route = "auto",
        threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self._store(locals())


class ImageRegressor(RegressorMixin, _AggregatedKernels):  # type: ignore[misc]
    """Predicts a number from an image, by ridge regression on the classifier's fused kernels.

    Parameters
    ----------
    preset, random_state, recipe, encoder, C, folds, cache, memory, route, threads, progress
        As in `ImageClassifier`.
    network, bands, slices, times, pages
        Likewise.
    fusion : "weighted", "average" or "late"

    Attributes
    ----------
    channels_, channel_weights_, held_out_, required_inputs_, skipped_, seconds_
        As in `ImageClassifier`.
    held_out_scores_ : (n, 1) array
        Each training image's value from a model made without its fold, or NaN.
    """

    _regression: ClassVar[bool] = True

    def __init__(
        self,
        preset: Preset | None = "default",
        fusion: ValueFusion = "weighted",
        random_state: Any = 0,
        *,
        recipe: Recipe | PathLike | None = None,
        encoder: Any = None,
        network: PathLike | None = None,
        C: float | None = None,
        folds: FoldCount | None = None,
        bands: Bands = None,
        slices: Rule | None = None,
        times: Rule | None = None,
        pages: Rule | None = None,
        cache: PathLike | None = None,
        memory: int | str | None = None,
        route: Route = "auto",
        threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self._store(locals())

    def predict(self, X: Images, *, inputs: Any = None) -> Doubles:
        """Estimate each image's value.

        Parameters
        ----------
        X, inputs
            As in `fit`.

        Returns
        -------
        (n,) array
        """
        scores = self._scores(X, inputs)
        return self.model_.calibration.logits(scores)[:, 0]

    def score(
        self,
        X: Images,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        inputs: Any = None,
    ) -> float:
        """Measure R squared on whatever is given, training images too.

        Parameters
        ----------
        X, y, sample_weight, inputs
            As in `fit`.

        Returns
        -------
        float
        """
        truth = Examples.of(X, y, regression=True).targets.values
        return float(r2_score(truth, self.predict(X, inputs=inputs), sample_weight=sample_weight))
