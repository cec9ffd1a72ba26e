"""Measuring a model on labelled images, without those that it has seen or cannot answer for."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from akic._arrays import Indices
from akic._errors import InputError
from akic._runtime import Runtime
from akic.channels.inputs import require_inputs
from akic.learning.evaluation import Evaluation, evaluation_of, require_comparable
from akic.pipeline.copies import find_copies
from akic.pipeline.examples import Examples
from akic.pipeline.scan import fault_lines

if TYPE_CHECKING:
    from akic.pipeline.model import ImageModel


def _unseen(
    model: "ImageModel", examples: Examples, include_training: bool, runtime: Runtime
) -> tuple[Indices, list[str]]:
    """Return the rows to measure on, and what there is to say about the others."""
    rows = np.arange(len(examples.rows))
    if not (model.memory and examples.corpus):
        return rows, []
    seen = model.memory.knows(examples.corpus.infos, runtime.local().stream)
    found = f"{seen.sum()} of the {len(seen)} images are training images or copies of them"
    option = "--include-training (include_training in Python)"
    if include_training or not seen.any():
        return rows, [f"These scores are too good: {found}."] if seen.any() else []
    if seen.all():
        raise InputError(
            f"no image is left to score: {found}. Give other images, go by the held-out scores "
            f"of training, or score these with {option}"
        )
    return rows[~seen], [f"Left out, as {found}; {option} scores them too."]


def evaluate(
    model: "ImageModel", given: Examples, runtime: Runtime, skip_bad: bool, include_training: bool
) -> Evaluation:
    """Do the work of `akic.ImageModel.evaluate`."""
    require_comparable(given.targets, model.classes, model.calibration)
    require_inputs(model.recipe, given.inputs)
    examples = given.scanned(runtime, skip_bad=skip_bad)
    rows, notes = _unseen(model, examples, include_training, runtime)
    if not examples.inputs:  # A matrix among the inputs could not lose rows.
        examples, rows = examples.subset(rows), np.arange(len(rows))
    scored = list(model.stream(examples.images, examples.inputs, runtime, len(examples.rows)))
    refused = np.array([isinstance(scored[row].result, InputError) for row in rows], bool)
    if refused.any():
        images, errors = zip(*(scored[row][:2] for row in rows[refused]), strict=True)
        title = f"the model refuses {refused.sum()} of {len(rows)} images:"
        faults = "\n  ".join([title, *fault_lines(images, errors)])
        if refused.all():
            raise InputError(faults)
        if not skip_bad:
            raise InputError(f"{faults}\nRemove them, or pass --skip-bad (skip_bad in Python).")
        runtime.note(f"Going on, though {faults}")
    if skipped := len(examples.skipped) + refused.sum():
        notes.append(f"Left out, as they cannot be read: {skipped} images.")
    rows = rows[~refused]
    examples = replace(examples, inputs={}).subset(rows)
    copies = find_copies(examples.corpus.infos, runtime) if examples.corpus else None
    return evaluation_of(
        replace(examples.targets, copies=copies),
        model.classes,
        model.calibration,
        np.array([scored[row].result for row in rows]),
        eleven_point=examples.eleven_point,
        images=examples.images,
        notes=notes,
    )
