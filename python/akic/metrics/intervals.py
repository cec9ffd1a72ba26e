"""Confidence intervals by resampling."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from akic._arrays import Doubles, Indices
from akic._errors import InputError

_NORMAL = NormalDist()


def resampled(
    measure: Callable[[Indices], ArrayLike], units: Indices, resamples: int, seed: int
) -> Doubles:
    """Return `measure(rows)` for draws, with replacement, of whole units, numbered from 0."""
    rng, rows, count = np.random.default_rng(seed), np.arange(len(units)), units.max() + 1
    times = (
        np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(resamples)
    )
    return np.array([measure(np.repeat(rows, drawn[units])) for drawn in times], np.float64)


def percentile_interval(
    estimate: float, draws: Doubles, confidence: float = 0.95
) -> tuple[float, float]:
    """Return Efron's bias-corrected percentiles, which stay among the values that were drawn."""
    if len(draws := draws[~np.isnan(draws)]) == 0:
        return float("nan"), float("nan")
    below = (np.sum(draws < estimate) + np.sum(draws <= estimate) + 1) / (2 * len(draws) + 2)
    bias, reach = 2 * _NORMAL.inv_cdf(below), _NORMAL.inv_cdf((1 + confidence) / 2)
    low, high = np.quantile(draws, [_NORMAL.cdf(bias - reach), _NORMAL.cdf(bias + reach)])
    return float(low), float(high)


def share_interval(share: float, draws: Doubles, units: int) -> tuple[float, float]:
    """Return Wilson's 95% interval for as many trials as would vary as much as the draws do.

    Unlike percentiles, it has a width where every answer was right.
    """
    from scipy.special import stdtrit

    draws = draws[~np.isnan(draws)]
    variance = float(draws.var()) * units / max(units - 1, 1) if len(draws) else 0.0
    trials = share * (1 - share) / variance if variance > 1e-15 and 0 < share < 1 else units
    pull = float(stdtrit(max(units - 1, 1), 0.975)) ** 2 / trials
    middle, reach = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = np.clip(np.array([middle - reach, middle + reach]) / (1 + pull), 0, 1)
    return float(low), float(high)


def bootstrap_interval(
    measure: Callable[[Indices], float],
    n: int,
    *,
    groups: ArrayLike | None = None,
    confidence: float = 0.95,
    resamples: int = 200,
    random_state: int = 0,
) -> tuple[float, float]:
    """Estimate a confidence interval by the bias-corrected percentile bootstrap.

    Parameters
    ----------
    measure : callable
        From an array of row numbers, which may repeat, to a number. NaN is passed over.
    n : int
        The number of rows.
    groups : (n,) array, optional
        Rows of one group are drawn together, as they are not independent.
    confidence : float
    resamples : int
    random_state : int

    Returns
    -------
    low, high : float
        Both lie among the values that the measure took.
    """
    if groups is not None and np.shape(groups) != (n,):
        raise InputError(f"groups must have {n} entries, not shape {np.shape(groups)}")
    units = np.arange(n) if groups is None else np.unique(groups, return_inverse=True)[1]
    draws = resampled(measure, units, resamples, random_state)
    return percentile_interval(measure(np.arange(n)), draws, confidence)
