"""Student's and Welch's tests for the change of a metric, and the Holm-Šidák correction."""

import math
from typing import NamedTuple

import numpy as np
lazy from scipy import special

from vacuabench.analysis.measure import Metric
from vacuabench.analysis.run_summaries import MetricSample
from vacuabench.statistics.estimates import compute_t_critical_value
from vacuabench.utils.arrays import Floats

_MIN_STANDARD_ERROR = 1e-9
_INTERVAL_TAIL = 0.005
"""The tail probability of the intervals whose widths select the paired or the unpaired test."""
_MAX_RELATIVE_DECREASE = 0.99


class Change(NamedTuple):
    """The change of a metric on its loss scale, on which larger is worse."""

    worsening: float
    standard_error: float
    """The standard error of `worsening`. It is infinite if a side has only one value."""
    degrees_of_freedom: float
    is_identical: bool = False

    @property
    def p_value(self) -> float:
        """The two-sided p-value of Student's t-test."""
        t_statistic = abs(self.worsening) / self.standard_error
        return float(2 * special.stdtr(self.degrees_of_freedom, -t_statistic))


def estimate_change(metric: Metric, base: MetricSample, new: MetricSample) -> Change:
    """Return Welch's estimate, or the paired one on shared seeds if its interval is narrower."""
    base_losses, new_losses = _convert_to_losses(metric, base, new)
    base_by_seed = dict(zip(base.seeds or (), base_losses, strict=False))
    new_by_seed = dict(zip(new.seeds or (), new_losses, strict=False))
    differences = np.array(
        [loss - base_by_seed[seed] for seed, loss in new_by_seed.items() if seed in base_by_seed]
    )
    min_size = min(len(base_losses), len(new_losses))
    if len(differences) == min_size and not differences.any() and not base.is_time:
        return Change(0.0, _MIN_STANDARD_ERROR, degrees_of_freedom=1, is_identical=True)
    average = np.mean if base.seeds else np.median  # The rounds of a benchmark have outliers.
    worsening = float(average(new_losses) - average(base_losses))
    if min_size < 2:
        return Change(worsening, standard_error=math.inf, degrees_of_freedom=1)
    changes = [Change(worsening, *_compute_welch_error(base_losses, new_losses))]
    # A few shared seeds among many others are not representative.
    if len(differences) >= max(2, min_size / 2):
        standard_error = math.sqrt(_compute_variance_of_mean(differences))
        changes.append(Change(float(differences.mean()), standard_error, len(differences) - 1))
    return min(changes, key=_compute_half_width)


def convert_to_loss_change(metric: Metric, worsening: float) -> float:
    """Convert a worsening, given as a fraction or a difference, to the scale of `Change`."""
    if not metric.relative:
        return worsening
    if metric.higher_is_better:
        return -math.log1p(-min(worsening, _MAX_RELATIVE_DECREASE))
    return math.log1p(worsening)


def adjust_p_values(p_values: Floats) -> Floats:
    """Correct p-values for multiple testing by the Holm-Šidák method.

    statsmodels implements it, but importing statsmodels would double the time of a comparison.
    """
    order = np.argsort(p_values)
    remaining_test_counts = np.arange(len(p_values), 0, -1)
    sidak_p_values = -special.expm1(special.xlog1py(remaining_test_counts, -p_values[order]))
    adjusted_p_values = np.empty(len(p_values))
    adjusted_p_values[order] = np.maximum.accumulate(sidak_p_values)
    return adjusted_p_values


def _convert_to_losses(metric: Metric, *samples: MetricSample) -> list[Floats]:
    """Transform each sample so that it is approximately normal, and larger is worse."""
    sides = [sample.values for sample in samples]
    if all(sample.calibration_seconds for sample in samples):
        sides = [sample.values / (sample.calibration_seconds or 1) for sample in samples]
    if metric.ideal is not None:
        return [np.abs(values - metric.ideal) for values in sides]
    if metric.relative:
        offset = 1 if any((values <= 0).any() for values in sides) else 0
        sides = [np.log(np.maximum(values, 0) + offset) for values in sides]
    return [-values for values in sides] if metric.higher_is_better else sides


def _compute_variance_of_mean(values: Floats) -> float:
    return max(float(values.var(ddof=1)) / len(values), _MIN_STANDARD_ERROR**2)


def _compute_welch_error(first: Floats, second: Floats) -> tuple[float, float]:
    """Return the standard error of a difference of means, and its degrees of freedom."""
    first_variance = _compute_variance_of_mean(first)
    second_variance = _compute_variance_of_mean(second)
    variance = first_variance + second_variance
    degrees_of_freedom = variance**2 / (
        first_variance**2 / (len(first) - 1) + second_variance**2 / (len(second) - 1)
    )
    return math.sqrt(variance), degrees_of_freedom


def _compute_half_width(change: Change) -> float:
    critical_value = compute_t_critical_value(change.degrees_of_freedom, _INTERVAL_TAIL)
    return critical_value * change.standard_error
