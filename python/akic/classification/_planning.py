"""From the settings of aggregated kernels to their recipe and plan, without scikit-learn."""

from dataclasses import dataclass
from typing import Any, Literal

from akic._records import checked
from akic.channels.bands import Bands
from akic.channels.presets import Preset, chosen_recipe, regression_preset
from akic.channels.recipe import Recipe
from akic.classification._routes import Route, choose_plan
from akic.fusion.fused import Fusion
from akic.io.files import PathLike
from akic.io.raster import Rule
from akic.learning.folds import FoldCount
from akic.pipeline.plan import Job, Plan
from akic.pipeline.planning import Planning

ValueFusion = Literal["weighted", "average", "late"]


class KernelPlanning(Planning):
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

    def _every_fold(self, recipe: Recipe) -> bool:
        """Unless folds were asked for, the routes for many samples hold out only a tenth."""
        return self.folds is not None or recipe.folds == "groups"


@dataclass(kw_only=True)
class Planner(KernelPlanning):
    """The `plan` and `check` of an estimator, without the second that scikit-learn takes to import.

    Parameters
    ----------
    regression : bool
        Stand for an `ImageRegressor`, and not an `ImageClassifier`.
    preset, fusion, recipe, encoder, network, folds, bands, slices, times, pages
        As in `ImageClassifier`.
    cache, memory, route, threads, progress
        Likewise.
    """

    regression: bool = False
    preset: Preset | None = "default"
    fusion: Fusion = "weighted"
    recipe: Recipe | PathLike | None = None
    encoder: Any = None
    network: PathLike | None = None
    folds: FoldCount | None = None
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
        vars(self).update(_regression=self.regression, _multilabel=not self.regression)
