"""What can be said about training before it starts. Nothing here imports scikit-learn."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import replace
from heapq import nlargest
from tempfile import gettempdir
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from akic._errors import InputError
from akic._runtime import Runtime
from akic.channels.presets import chosen_recipe
from akic.channels.recipe import READING, Recipe
from akic.io.dataset import Dataset
from akic.io.files import PathLike
from akic.io.store import Store
from akic.learning.folds import FoldCount
from akic.pipeline import checking
from akic.pipeline.encoder import FittedEncoder
from akic.pipeline.examples import Examples, Images
from akic.pipeline.loading import encoder_of
from akic.pipeline.plan import Job, Plan, memory_budget, require_disk
from akic.pipeline.running import running
from akic.pipeline.scan import Corpus, checked_corpus
from akic.pipeline.survey import Survey, suited, survey

_PLAN_SAMPLE = 200


def with_settings(recipe: Recipe, estimator: object) -> Recipe:
    """Return the recipe with those of its fields that an estimator was given as parameters."""
    chosen = {name: getattr(estimator, name, None) for name in ("C", "folds", *READING)}
    return replace(recipe, **{name: own for name, own in chosen.items() if own is not None})


class Planning(ABC):
    """The part of an estimator that goes from its settings to a recipe and a plan."""

    recipe: Recipe | PathLike | None
    encoder: Any
    folds: FoldCount | None
    cache: PathLike | None
    memory: int | str | None
    threads: int | None
    progress: bool | None

    _regression: ClassVar[bool] = False
    _multilabel: ClassVar[bool] = False

    @abstractmethod
    def _built_in_recipe(self) -> Recipe: ...

    @abstractmethod
    def _plan(self, job: Job, budget: int, workers: int) -> Plan: ...

    def plan(self, X: Images, y: ArrayLike | None = None, *, inputs: Any = None) -> Plan:
        """Estimate what `fit` would take, from a sample of the images.

        Parameters
        ----------
        X, y, inputs
            As in `fit`.

        Returns
        -------
        Plan
            The route, threads, bytes of memory and disk, and seconds. What cannot fit is refused.
        """
        examples = self._teaching(Examples.of(X, y, inputs, regression=self._regression))
        with running(self.threads, False) as runtime:
            few = examples.images and examples.images[:: -(-len(examples.rows) // _PLAN_SAMPLE)]
            corpus = checked_corpus(few, runtime, skip_bad=True)[1] if few else None
            return self._planned(self._channels(examples)[0], examples, corpus, runtime)

    def check(
        self, data: Dataset, *, inputs: Any = None, split: str | None = None
    ) -> dict[str, Any]:
        """Read every image of a data set, and find what is wrong with it.

        Parameters
        ----------
        data : Dataset
            With all its splits, so that copies between them are found.
        inputs : dict, optional
            As in `fit`.
        split : str, optional
            The one to plan the training on. The default is trainval or train.

        Returns
        -------
        dict
            Plain values, as ``akic check --json`` prints them.
        """
        with running(self.threads, self.progress) as runtime:

            def plan(training: Dataset, corpus: Corpus | None) -> Plan:
                given = Examples.of(training, None, inputs, regression=self._regression)
                examples = self._teaching(given)
                return self._planned(self._channels(examples)[0], examples, corpus, runtime)

            def look(training: Dataset, corpus: Corpus) -> Survey:
                examples = Examples.of(training, None, inputs, regression=self._regression)
                return survey(self._channels(examples)[0], corpus, runtime)

            with suppress(InputError):  # Only to set the room: the findings list any error.
                plan(data, None)
            return checking.findings(data, split, plan, look, runtime)

    def _channels(self, examples: Examples) -> tuple[Recipe, FittedEncoder | None]:
        """Return the completed recipe, and the fitted channels that `encoder` brings."""
        encoder = None if self.encoder is None else encoder_of(self.encoder)
        network = getattr(self, "network", None)
        if encoder and network is not None:
            raise InputError("an encoder brings its own channels; leave out network")
        if encoder:
            given = tuple(c for c in encoder.recipe.inputs if c.name in examples.inputs)
            recipe = replace(encoder.recipe, inputs=given)
        else:
            recipe = chosen_recipe(None, self.recipe or self._built_in_recipe(), network)
        own = with_settings(recipe, self)
        if encoder and (other := [n for n in READING if getattr(own, n) != getattr(recipe, n)]):
            raise InputError(f"an encoder reads images as it was fitted to; leave out {other[0]}")
        self._require_usable(own := examples.complete(own))
        return own, encoder

    def _require_usable(self, recipe: Recipe) -> None:
        if recipe.has_bags:
            raise InputError("a recipe with bags of outliers needs --method local")

    def _teaching(self, examples: Examples) -> Examples:
        if examples.targets.multilabel and not self._multilabel:
            raise InputError(f"{type(self).__name__} needs exactly one label for each image")
        return replace(examples, targets=examples.targets.for_training())

    def _planned(
        self, recipe: Recipe, examples: Examples, corpus: Corpus | None, runtime: Runtime
    ) -> Plan:
        pixels = corpus.typical_pixels if corpus else recipe.min_pixels
        working = min(max(pixels, recipe.min_pixels), recipe.max_pixels)
        job = Job(
            recipe,
            len(examples.rows),
            len(examples.targets.classes),
            working,
            regression=self._regression,
            weighted=examples.targets.weights is not None,
        )
        if corpus and recipe.channels:
            largest = nlargest(runtime.local().workers, (info.memory for info in corpus.infos))
            job = replace(job, reading=tuple(largest))
            if self.encoder is None:
                bands = survey(recipe, corpus, runtime).framing.bands
                job = replace(job, recipe=suited(recipe, corpus, runtime), bands=bands)
        budget = memory_budget(self.memory)
        if corpus is None:  # The scan is still to come, and will name any image that is too large.
            runtime.room = job.room(budget)
        plan = self._plan(job, budget, runtime.local().workers)
        store = Store(self.cache or gettempdir())
        # What part of the cache this run can use is known only once its channels are fitted.
        require_disk(plan.disk - (store.size() if self.cache else 0), store.root)
        return plan
