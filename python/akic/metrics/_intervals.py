"""Confidence intervals by resampling."""

from collections.abc import Callable

import numpy as np

from akic._arrays import Indices


def bootstrap_interval(
    measure: Callable[[Indices], float],
    n: int,
    *,
    confidence: float = 0.95,
    resamples: int = 200,
    random_state: int = 0,
) -> tuple[float, float]:
    """Return the percentile interval of `measure(rows)` over n rows drawn with replacement.

    It is moved so that its median is the measure of all rows: repeated rows raise the average
    precision of a small class, and the interval would otherwise lie above its own estimate.
    """
    rng = np.random.default_rng(random_state)
    values = np.array([measure(rng.integers(n, size=n, dtype=np.intp)) for _ in range(resamples)])
    if np.isnan(values).all():
        return float("nan"), float("nan")
    values = values + (measure(np.arange(n)) - np.nanmedian(values))
    low, high = np.nanquantile(values, [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)
