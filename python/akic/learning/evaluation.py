"""A model's answers beside the true ones, and the measures that follow."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from akic._arrays import Array, Doubles, Flags, Indices
from akic._errors import InputError, some_of
from akic.io.files import canonical
from akic.io.sources import ImageLike
from akic.learning.calibration import Calibration
from akic.learning.held_out import HeldOut
from akic.learning.targets import Targets
from akic.metrics import accuracy, balanced_accuracy
from akic.metrics.intervals import percentile_interval, resampled, share_interval
from akic.metrics.ranking import Method, average_precisions, mean_of_defined

# Fewer draws are taken of large problems, whose intervals are narrow anyway.
_LEAST_DRAWS, _MOST_DRAWS, _SCORES_DRAWN = 20, 200, 10_000_000


@dataclass(frozen=True, kw_only=True)
class Evaluation(ABC):
    """A model's answers for samples whose truth is known.

    `akic.load_model(path).evaluate` returns one, and a fitted estimator has one as `held_out_`.

    Attributes
    ----------
    images : list or None
    groups : (n,) array or None
    units : (n,) array of int
        Samples with the same number here are not independent.
    folds : (n,) array of int, or None
        Each sample's fold, where the scores are held out.
    method : str
        How the folds were made.
    notes : list of str
        What the measures leave out.
    unscored : list of tuples
        The image, label and group of each training sample that has no held-out score.
    """

    images: Sequence[ImageLike] | None
    groups: Array | None = None
    units: Indices
    folds: Indices | None = None
    method: str = ""
    notes: list[str] = field(default_factory=list)
    unscored: Sequence[tuple[ImageLike | None, str, str]] = ()
    _draws: dict[int, Doubles] = field(default_factory=dict, init=False, repr=False, compare=False)

    by_sample: ClassVar[tuple[str, ...]] = "groups", "units", "folds"

    def __len__(self) -> int:
        return len(self.units)

    def subset(self, rows: Indices) -> Self:
        """Return the evaluation of some samples.

        Parameters
        ----------
        rows : array of int
        """
        parts = {n: own[rows] for n in self.by_sample if (own := getattr(self, n)) is not None}
        return replace(self, images=self.images and [self.images[i] for i in rows], **parts)

    @abstractmethod
    def measures(self, rows: Indices | slice = slice(None)) -> dict[str, float]:
        """Return the headline measures of some samples, with NaN for those not defined.

        Parameters
        ----------
        rows : array of int, or slice

        Returns
        -------
        dict
            From a measure's name to its value.
        """

    @abstractmethod
    def _interval(self, estimate: float, draws: Doubles, units: int) -> tuple[float, float]: ...

    @abstractmethod
    def _details(self) -> dict[str, Any]: ...

    def summary(self, seed: int = 0) -> dict[str, Any]:
        """Measure the answers.

        Parameters
        ----------
        seed : int
            For the intervals, which come from drawing groups and sets of copies whole.

        Returns
        -------
        dict
            Plain values, as ``--json`` prints them. A measure that is not defined is None.
        """
        about = {"images": len(self), "folds": self.method or None, "notes": self.notes}
        if len(self) == 0:
            return about
        measures, details = self.measures(), self._details()
        units = np.unique(self.units, return_inverse=True)[1]
        affordable = _SCORES_DRAWN // (len(self) * len(details.get("ap") or "1"))
        count = int(np.clip(affordable, _LEAST_DRAWS, _MOST_DRAWS))
        if (draws := self._draws.get(seed)) is None:
            draws = resampled(lambda rows: [*self.measures(rows).values()], units, count, seed)
            self._draws[seed] = draws
        intervals = {
            name: list(self._interval(value, own, units.max() + 1))
            for (name, value), own in zip(measures.items(), draws.T, strict=True)
            if units.any() and not np.isnan(value) and not np.isnan(own).all()
        }
        result = about | _plain(measures) | {"intervals": intervals} | details
        if self.groups is not None:
            names, members, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
            parts = np.split(np.argsort(members, kind="stable"), np.cumsum(sizes)[:-1])
            result["groups"] = {
                str(name): {"images": len(rows), **_plain(self.measures(rows))}
                for name, rows in zip(names, parts, strict=True)
            }
        return result


@dataclass(frozen=True, kw_only=True)
class ClassEvaluation(Evaluation):
    classes: list[str]
    unknown: tuple[str, ...] = ()
    """The classes of the data that the model lacks. They are the last columns of `flags`."""
    flags: Flags
    probabilities: Doubles
    odds: Doubles
    """Log-odds, which order each class's samples."""
    decisions: Array
    thresholds: Doubles | None
    single_label: bool
    ap_method: Method = "plain"

    by_sample = *Evaluation.by_sample, "flags", "probabilities", "odds", "decisions"

    def average_precisions(self, rows: Indices | slice = slice(None)) -> Doubles:
        """Return each class's AP, or NaN for one without positives."""
        flags = self.flags[rows, : len(self.classes)]
        return average_precisions(flags, self.odds[rows], self.ap_method)

    def labels(self, rows: Indices | slice = slice(None)) -> tuple[Indices, Indices]:
        """Return the true and the predicted class of each sample that has a class."""
        flags = self.flags[rows]
        said = np.where(self.decisions[rows], 2, 0) + self.probabilities[rows]
        known = (flags > 0).any(axis=1)
        return flags.argmax(axis=1)[known], said.argmax(axis=1)[known]

    def share_correct(self, weights: Any = None) -> float:
        """Return the share of samples whose labels are all right."""
        said = np.pad(self.decisions, ((0, 0), (0, len(self.unknown))))
        right = (self.flags * np.where(said, 1, -1) >= 0).all(axis=1)
        return float(np.average(right, weights=weights))

    def measures(self, rows: Indices | slice = slice(None)) -> dict[str, float]:
        result = {}
        if self.single_label:
            labels = self.labels(rows)
            for measure in (accuracy, balanced_accuracy):
                result[measure.__name__] = measure(*labels) if len(labels[0]) else np.nan
        return result | {"map": mean_of_defined(self.average_precisions(rows))}

    def _interval(self, estimate: float, draws: Doubles, units: int) -> tuple[float, float]:
        return share_interval(estimate, draws, units)

    def _details(self) -> dict[str, Any]:
        by_class = dict(zip(self.classes, self.average_precisions().tolist(), strict=True))
        details = {
            "ap_method": self.ap_method,
            "ap": {name: ap for name, ap in by_class.items() if not np.isnan(ap)},
            "without_positives": [name for name, ap in by_class.items() if np.isnan(ap)],
            "unknown_classes": list(self.unknown),
        }
        return details | ({"thresholds": points} if (points := self.operating_points()) else {})

    def operating_points(self) -> dict[str, dict[str, Any]]:
        """Return what each stored threshold finds and costs, by class."""
        thresholds, points = np.full(0, 0.0) if self.thresholds is None else self.thresholds, {}
        for c in np.flatnonzero(np.isfinite(thresholds)):
            hits, alarms = (self.decisions[self.flags[:, c] == flag, c] for flag in (1, -1))
            points[self.classes[c]] = {
                "probability": float(np.exp(-np.logaddexp(0, -thresholds[c]))),
                "found": int(hits.sum()),
                "positives": len(hits),
                "false_alarms": int(alarms.sum()),
                "negatives": len(alarms),
            }
        return points


@dataclass(frozen=True, kw_only=True)
class ValueEvaluation(Evaluation):
    truth: Doubles
    predicted: Doubles

    by_sample = *Evaluation.by_sample, "truth", "predicted"

    def measures(self, rows: Indices | slice = slice(None)) -> dict[str, float]:
        truth, predicted = self.truth[rows], self.predicted[rows]
        errors, a, b = predicted - truth, _centred_ranks(truth), _centred_ranks(predicted)
        lengths = np.sqrt((a @ a) * (b @ b))
        return {
            "r2": float(1 - np.mean(errors**2) / truth.var()) if np.ptp(truth) else np.nan,
            "mean_absolute_error": float(np.abs(errors).mean()),
            "rank_correlation": float(a @ b / lengths) if lengths else np.nan,
        }

    def _interval(self, estimate: float, draws: Doubles, units: int) -> tuple[float, float]:
        return percentile_interval(estimate, draws)

    def _details(self) -> dict[str, Any]:
        return {}


def _centred_ranks(values: Doubles) -> Doubles:
    """Equal values share the mean of their ranks."""
    ordered = np.sort(values)
    doubled = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    return np.asarray(doubled - doubled.mean())


def _plain(measures: dict[str, float]) -> dict[str, float | None]:
    return {name: None if np.isnan(value) else value for name, value in measures.items()}


def require_comparable(truth: Targets, classes: Array, calibration: Calibration) -> None:
    """Refuse data that says nothing about a model's answers."""
    if calibration.regression != (truth.values is not None):
        wanted, given = ("numbers", "classes")[:: 1 if calibration.regression else -1]
        raise InputError(f"the model predicts {wanted}, but the data was read as {given}")
    names = [canonical(str(name)) for name in classes]
    if not {canonical(str(name)) for name in truth.classes} & set(names):
        raise InputError(
            f"the data's classes ({some_of(truth.classes)}) are none of the model's "
            f"({some_of(names)})"
        )


def evaluation_of(
    truth: Targets,
    classes: Array,
    calibration: Calibration,
    scores: Doubles,
    *,
    eleven_point: bool = False,
    **shared: Any,
) -> Evaluation:
    """Set a model's scores beside the truth, whose classes are matched to the model's by name."""
    require_comparable(truth, classes, calibration)
    shared |= {"groups": truth.groups, "units": truth.units}
    if truth.values is not None:
        return ValueEvaluation(
            truth=truth.values, predicted=calibration.logits(scores)[:, 0], **shared
        )
    names = [canonical(str(name)) for name in classes]
    columns = {canonical(str(n)): own for n, own in zip(truth.classes, truth.flags.T, strict=True)}
    unknown = tuple(n for n, flags in columns.items() if n not in names and (flags > 0).any())
    # Single-label data says that an image is of no other class; multi-label data does not.
    absent = np.full(len(truth), 0 if truth.multilabel else -1, np.int8)
    return ClassEvaluation(
        classes=names,
        unknown=unknown,
        flags=np.column_stack([columns.get(name, absent) for name in (*names, *unknown)]),
        probabilities=calibration.probabilities(scores),
        odds=calibration.log_odds(scores),
        decisions=calibration.decisions(scores),
        thresholds=calibration.thresholds,
        single_label=not truth.multilabel,
        ap_method="voc07" if eleven_point else "plain",
        **shared,
    )


def _unscored_notes(targets: Targets, held_out: HeldOut) -> list[str]:
    if targets.values is not None:
        return []
    positive = targets.flags > 0
    causes: dict[str, list[str]] = {}
    for c in np.flatnonzero(positive.any(axis=0) & ~(held_out.flags > 0).any(axis=0)):
        if positive[:, c].sum() == 1:
            cause = "has only one image"
        elif targets.groups is not None and len(set(targets.groups[positive[:, c]])) == 1:
            cause = "lies in one group, so nothing shows whether it is known in another"
        elif len(set(targets.units[positive[:, c]])) == 1:
            cause = "consists of copies of one image"
        else:
            cause = "has no image that was held out while others were trained on"
        causes.setdefault(cause, []).append(str(targets.classes[c]))
    return [
        f"No held-out score for {some_of(names)}: {'each' if names[1:] else 'it'} {cause}."
        for cause, names in causes.items()
    ]


def held_out_evaluation(
    targets: Targets,
    held_out: HeldOut,
    calibration: Calibration,
    images: Sequence[ImageLike] | None,
    eleven_point: bool,
) -> Evaluation:
    """Return the evaluation of the training samples that have held-out scores."""
    counted = held_out.counted(targets.multilabel)

    def described(row: int) -> tuple[ImageLike | None, str, str]:
        labels = targets.classes[targets.flags[row] > 0]
        label = "|".join(map(str, labels if targets.values is None else targets.answers[row]))
        group = "" if targets.groups is None else str(targets.groups[row])
        return images[row] if images else None, label, group

    return evaluation_of(
        replace(targets.subset(counted), flags=held_out.flags[counted]),
        targets.classes,
        calibration,
        held_out.scores[counted],
        eleven_point=eleven_point,
        images=images and [images[row] for row in counted.tolist()],
        folds=held_out.folds.of[counted],
        method=held_out.folds.description,
        notes=_unscored_notes(targets, held_out),
        unscored=list(map(described, np.setdiff1d(np.arange(len(targets)), counted))),
    )
