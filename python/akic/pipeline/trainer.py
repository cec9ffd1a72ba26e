"""The one path of training. Nothing here imports scikit-learn."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from akic._records import seed_of
from akic._runtime import serial_blas
from akic.io.store import open_store
from akic.learning.calibration import Calibration
from akic.learning.costs import Costs
from akic.learning.evaluation import held_out_evaluation
from akic.learning.folds import require_groups
from akic.pipeline import checking
from akic.pipeline.examples import Examples, Images, follows_images
from akic.pipeline.familiarity import Familiarity
from akic.pipeline.maps import is_placeless
from akic.pipeline.memory import Memory
from akic.pipeline.model import ImageModel
from akic.pipeline.plan import Plan
from akic.pipeline.planning import Planning
from akic.pipeline.running import running
from akic.pipeline.sizes import Sizes
from akic.pipeline.training import Learned, Prepared, prepare


class Training(Planning):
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
            known["memory"] = Memory.of(corpus.infos, prepared.runtime.local().stream)
            known["sizes"] = Sizes.of(corpus)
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
