"""Point estimates with confidence intervals, and sample size estimation."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import special, stats

from vacuabench.formats import numbers
from vacuabench.utils.arrays import Floats

CONFIDENCE = 0.95
SIGNIFICANCE = 0.05
BIAS_DEVIATIONS = 3.5
"""The distance from the null mean, in standard deviations, at which a sample counts as biased."""
MAX_SEED_COUNT = 1000
"""The cap on an estimate of the required number of seeds."""
_POWER_QUANTILE = 0.84
"""The standard normal quantile for a power of 80%."""
_MAX_EXPONENT = 700


@dataclass(frozen=True)
class Estimate:
    """A number with its 95% confidence interval.

    Attributes:
        value: The point estimate. It is infinite if only the lower bound `low` is known.
        low: The lower end of the interval, or None if the data give no interval.
        high: The upper end of the interval, or None if the data give no interval.
    """

    value: float
    low: float | None = None
    high: float | None = None

    def format(
        self, format_number: Callable[[float], str] = numbers.format_float, unit: str = ""
    ) -> str:
        """Format the value with its interval, or the lower bound if the value is infinite.

        Args:
            format_number: Formats each of the numbers.
            unit: Appended once, after the numbers.
        """
        suffix = f" {unit}" if unit else ""
        if self.value == math.inf:
            if not self.low:
                return numbers.MISSING
            return f"over {format_number(self.low)}{suffix} (95% lower bound)"
        value = format_number(self.value)
        if self.low is None or self.high is None:
            return value + suffix
        low = format_number(self.low)
        high = format_number(self.high)
        return value + suffix if low == high else f"{value} [{low}, {high}]{suffix}"

    def transform(self, function: Callable[[float], float]) -> Estimate:
        """Apply an increasing function to the value and to both ends of the interval."""
        low = None if self.low is None else function(self.low)
        high = None if self.high is None else function(self.high)
        return Estimate(function(self.value), low, high)


def compute_t_critical_value(
    degrees_of_freedom: float, tail_probability: float = SIGNIFICANCE / 2
) -> float:
    """Return the value that Student's t exceeds with `tail_probability`."""
    return float(-special.stdtrit(degrees_of_freedom, tail_probability))


def compute_sample_variance(values: Floats) -> float:
    """Return the unbiased sample variance, or 0 for a single value."""
    return float(np.var(values, ddof=1)) if len(values) > 1 else 0.0


def estimate_mean(
    values: Floats, min_value: float = -math.inf, max_value: float = math.inf
) -> Estimate:
    """Estimate the mean, with Student's interval clipped to [`min_value`, `max_value`]."""
    mean = float(np.mean(values))
    count = len(values)
    if count < 2:
        return Estimate(mean)
    standard_error = math.sqrt(compute_sample_variance(values) / count)
    margin = compute_t_critical_value(count - 1) * standard_error
    return Estimate(mean, max(mean - margin, min_value), min(mean + margin, max_value))


def estimate_proportion(successes: float, trials: int) -> Estimate:
    """Estimate a success probability, with Wilson's interval."""
    # scipy.stats has this too, but importing it would take half of a small report's time.
    z_squared = float(special.ndtri((1 + CONFIDENCE) / 2)) ** 2
    center = successes + z_squared / 2
    margin = math.sqrt(z_squared * (successes * (trials - successes) / trials + z_squared / 4))
    low = (center - margin) / (trials + z_squared) if successes else 0.0
    high = (center + margin) / (trials + z_squared) if successes < trials else 1.0
    return Estimate(successes / trials, low, high)


def estimate_median(values: Floats) -> Estimate:
    """Estimate the median. Its interval, from order statistics, needs at least six values."""
    median = float(np.median(values))
    interval = stats.quantile_test(values).confidence_interval(CONFIDENCE)
    if np.isnan(interval.low):
        return Estimate(median)
    return Estimate(median, float(interval.low), float(interval.high))


def estimate_required_sample_sizes(
    effect_sizes: ArrayLike,
    standard_errors: ArrayLike,
    critical_value: float,
    sample_sizes: ArrayLike,
) -> Floats:
    """Estimate the sample size that detects each effect with 80% power, up to `MAX_SEED_COUNT`.

    Args:
        effect_sizes: Differences between two means.
        standard_errors: Standard errors of those differences at `sample_sizes`.
        critical_value: Rejection threshold of the test, in standard errors.
        sample_sizes: Numbers of seeds or instances already run.
    """
    detectable_effects = np.multiply(critical_value + _POWER_QUANTILE, standard_errors)
    with np.errstate(all="ignore"):
        required = np.multiply(sample_sizes, (detectable_effects / effect_sizes) ** 2)
    capped = np.where(
        np.greater(effect_sizes, 0), np.fmin(required, MAX_SEED_COUNT), MAX_SEED_COUNT
    )
    return np.maximum(np.add(sample_sizes, 1), np.ceil(capped))


def estimate_required_seed_count(
    effect_size: float, standard_error: float, critical_value: float, seed_count: int
) -> int:
    """Return `estimate_required_sample_sizes` for a single effect."""
    return int(
        estimate_required_sample_sizes(effect_size, standard_error, critical_value, seed_count)
    )


def format_seed_count(seed_count: int, noun: str = "seeds") -> str:
    """Format an estimate of the required number of seeds, or of another plural `noun`."""
    if seed_count >= MAX_SEED_COUNT:
        return f"over {MAX_SEED_COUNT:,} {noun}"
    return f"about {numbers.format_float(seed_count, 2)} {noun}"


def exp_or_inf(exponent: float) -> float:
    """Return exp(`exponent`), or infinity where that would overflow."""
    return math.exp(exponent) if exponent < _MAX_EXPONENT else math.inf
