"""Intervals and paired tests, by resampling the sources (Koehn 2004)."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

RESAMPLES = 1000


class Estimate(NamedTuple):
    value: float
    resampled: np.ndarray  # [RESAMPLES], NaN where a resample has no score.

    def interval(self) -> tuple[float, float]:
        """The middle 95% of the resampled values."""
        defined = self.resampled[~np.isnan(self.resampled)]
        low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (math.nan, math.nan)
        return float(low), float(high)


class Difference(NamedTuple):
    value: float
    low: float
    high: float
    p: float  # Two-sided, and at least 1 / (RESAMPLES + 1).


def estimate(score: Callable[[np.ndarray], float], count: int) -> Estimate:
    """`score` takes indices of sources. Every call draws the same ones, so estimates are paired."""
    rng = np.random.default_rng(0)
    resampled = [score(rng.integers(count, size=count)) for _ in range(RESAMPLES)]
    return Estimate(score(np.arange(count)), np.array(resampled))


def difference(a: Estimate, b: Estimate) -> Difference:
    """Shifted to centre on 0, the resampled gaps show what two equal systems would give."""
    gap = Estimate(a.value - b.value, a.resampled - b.resampled)
    chance = np.abs(gap.resampled[~np.isnan(gap.resampled)] - gap.value)
    as_large = np.sum(chance >= abs(gap.value) - 1e-9)  # A tie counts, however it was rounded.
    p = math.nan if math.isnan(gap.value) else float((as_large + 1) / (len(chance) + 1))
    return Difference(gap.value, *gap.interval(), p)
