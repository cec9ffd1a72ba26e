"""From the settings of aggregated kernels to their model, without scikit-learn."""

from dataclasses import dataclass
from typing import Any, Literal

from akic._errors import InputError
from akic._records import checked
from akic.channels.bands import Bands
from akic.channels.presets import Preset, chosen_recipe, regression_preset
from akic.channels.recipe import Recipe
from akic.classification._model import Classifier, Regressor
from akic.classification._routes import Route, Routes, choose_plan
from akic.fusion.fused import Fusion
from akic.io.files import PathLike
from akic.io.raster import Rule
from akic.learning.costs import ClassWeight, Recall
from akic.learning.folds import FoldCount
from akic.pipeline.plan import Job, Plan
from akic.pipeline.trainer import Training
from akic.pipeline.training import Learned, Prepared

ValueFusion = Literal["weighted", "average", "late"]


class KernelTraining(Training):
    preset: Preset | None
    fusion: Fusion
    route: Route

    def _built_in_recipe(self) -> Recipe:
        if self._regression and self.preset:
            return regression_preset(self.preset)
        return chosen_recipe(self.preset, None)

    def _plan(self, job: Job, budget: int, workers: int) -> Plan:
        fusion = checked("fusion", self.fusion, ValueFusion if self._regression else Fusion)
        return choose_plan(
            job, fusion, self.route, budget, workers, every_fold=self._every_fold(job.recipe)
        )

    def _learn(self, prepared: Prepared, plan: Plan) -> Learned:
        routes = Routes(prepared, self.fusion, Regressor if self._regression else Classifier)
        if plan.route == "linear":
            return routes.linear(every_fold=self._every_fold(prepared.recipe))
        return routes.kernel() if plan.route == "kernel" else routes.shared()

    def _every_fold(self, recipe: Recipe) -> bool:
        """Unless folds were asked for, the routes for many samples hold out only a tenth."""
        return self.folds is not None or recipe.folds == "groups"


@dataclass(kw_only=True)
class Trainer(KernelTraining):
    """An estimator's `plan`, `check` and `fit`, without the time that scikit-learn takes to import.

    Parameters
    ----------
    regression : bool
        Stand for an `ImageRegressor`, and not an `ImageClassifier`.
    preset, fusion, random_state, recipe, encoder, network, C, folds, class_weight, recall
        As in `ImageClassifier`.
    bands, slices, times, pages, cache, memory, route, threads, progress
        Likewise.

    Attributes
    ----------
    model_ : ImageModel
        It predicts, evaluates and saves.
    held_out_, held_out_scores_, skipped_, plan_, seconds_
        As in `ImageClassifier`.
    """

    regression: bool = False
    preset: Preset | None = "default"
    fusion: Fusion = "weighted"
    random_state: Any = 0
    recipe: Recipe | PathLike | None = None
    encoder: Any = None
    network: PathLike | None = None
    C: float | None = None
    folds: FoldCount | None = None
    class_weight: ClassWeight = None
    recall: Recall = None
    bands: Bands = None
    slices: Rule | None = None
    times: Rule | None = None
    pages: Rule | None = None
    cache: PathLike | None = None
    memory: int | str | None = None
    route: Route = "auto"
    threads: int | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        if self.regression and (self.class_weight or self.recall):
            raise InputError("class weights and recalls do not apply to regression")
        vars(self).update(_regression=self.regression, _multilabel=not self.regression)
