"""The aggregated-kernel classifier as a scikit-learn estimator."""

from typing import Any

from akic._arrays import Doubles
from akic._records import seed_of
from akic._runtime import Runtime
from akic.channels._presets import Preset, preset
from akic.channels._recipe import Recipe
from akic.classification._model import Classifier
from akic.classification._training import train
from akic.fusion._fused import Fusion
from akic.io.files import PathLike
from akic.io.store import open_store
from akic.models.estimator import ImageEstimator
from akic.models.training import Examples, Trained


class ImageClassifier(ImageEstimator):
    """Describes images in several channels, and fuses their kernels with weights for each class.

    Parameters
    ----------
    preset : "fast", "default", "best", "thesis", "deep" or None
        The built-in recipe. None has no image channels, for use with `inputs` alone.
    fusion : "weighted", "average", "late", "gated" or "mkl"
    random_state : int, RandomState or None
        One seed gives one model, at any number of threads.
    recipe : Recipe or the path of a TOML file, optional
        Used instead of the preset.
    cache : path, optional
        Keep vocabularies, vectors and distances here, to resume or to try other settings. By
        default they are removed when `fit` ends.
    threads : int, optional
        The default is all usable cores.
    progress : bool, optional
        Show progress on standard error. The default is to do so on a terminal.

    Attributes
    ----------
    classes_ : (classes,) array
    channels_ : list of str
    channel_weights_ : (classes, channels) array
        Each row sums to 1.
    held_out_scores_ : (n, classes) array
        Each training image's scores from a classifier made without its fold. It is not saved.
    required_inputs_ : dict
    """

    model_: Classifier

    def __init__(
        self,
        preset: Preset | None = "default",
        fusion: Fusion = "weighted",
        random_state: Any = 0,
        *,
        recipe: Recipe | PathLike | None = None,
        cache: PathLike | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.preset = preset
        self.fusion = fusion
        self.random_state = random_state
        self.recipe = recipe
        self.cache = cache
        self.threads = threads
        self.progress = progress

    @property
    def channels_(self) -> list[str]:
        return self.model_.recipe.names

    @property
    def channel_weights_(self) -> Doubles:
        return self.model_.weights

    def _recipe(self) -> Recipe:
        if self.recipe is None:
            return Recipe() if self.preset is None else preset(self.preset)
        return self.recipe if isinstance(self.recipe, Recipe) else Recipe.read(self.recipe)

    def _train(self, examples: Examples, runtime: Runtime) -> Trained:
        recipe, seed = self._recipe(), seed_of(self.random_state)
        with open_store(self.cache) as store:
            return train(recipe, examples, self.fusion, seed, store, runtime)

    @classmethod
    def _settings(cls, model: Classifier) -> dict[str, Any]:
        return {"recipe": model.recipe, "fusion": model.fusion, "random_state": model.seed}
