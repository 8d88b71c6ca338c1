"""Fits of a + b·N^p and a + b·exp(cN) to costs, with profile-likelihood intervals for p and c."""

import math
from dataclasses import dataclass

import numpy as np
lazy from scipy import special

from vacuabench.statistics.estimates import Estimate, compute_t_critical_value
from vacuabench.statistics.size_costs import LogCosts
from vacuabench.utils.arrays import Floats

PARAMETER_COUNT = 3
_EXPONENT_GRID = np.r_[np.arange(-600, 800), np.arange(800, 4000, 10)] / 100
_RATE_GRID = np.r_[-np.geomspace(60, 0.01, 300), np.geomspace(0.01, 200, 1500)]
"""Values of c, multiplied by the range of the sizes."""
_ITERATION_COUNT = 4
_MISFIT_SIGNIFICANCE = 1e-3
_MAX_LOG_SCALE = 700
_MAX_LOG_TERM = 300
"""The normal equations square the terms, so their cap is below half of `_MAX_LOG_SCALE`."""


@dataclass(frozen=True)
class GrowthFit:
    """The fit cost(N) = offset + scale · g(N).

    Attributes:
        slope: The exponent p or the rate c. An end of its interval is infinite if the data do not
            bound it.
        offset: The constant a, which is at least 0.
        scale: The size-dependent part of the cost at `size`.
        size: The largest fitted size.
        is_power: Whether g(N) is (N / size)^p, as opposed to exp(c · (N - size)).
        chi_squared: The weighted sum of squared residuals of ln cost.
    """

    slope: Estimate
    offset: float
    scale: float
    size: float
    is_power: bool
    chi_squared: float

    def predict(self, sizes: Floats) -> Floats:
        """Return the fitted cost at `sizes`."""
        distances = np.log(sizes / self.size) if self.is_power else sizes - self.size
        exponents = np.minimum(self.slope.value * distances, _MAX_LOG_SCALE)
        return self.offset + self.scale * np.exp(exponents)


def fit_growth_law(costs: LogCosts, is_power: bool) -> GrowthFit:
    """Fit one law by trying every slope on a grid.

    The offset is always free. Fixing it at 0 would narrow the interval around a biased slope.

    Args:
        costs: The costs at three or more positive sizes, none of them a lower bound.
        is_power: Whether to fit the power law, as opposed to the exponential.
    """
    max_size = float(costs.sizes[-1])
    if is_power:
        slopes = _EXPONENT_GRID
        log_terms = np.outer(slopes, np.log(costs.sizes / max_size))
    else:
        slopes = _RATE_GRID / np.ptp(costs.sizes)
        log_terms = np.outer(slopes, costs.sizes - max_size)
    chi_squared, offsets, scales = _fit_offsets_and_scales(costs, log_terms)
    best = int(np.argmin(chi_squared))
    low, high = _find_profile_interval(costs, slopes, chi_squared)
    return GrowthFit(
        slope=Estimate(float(slopes[best]), low, high),
        offset=float(offsets[best]),
        scale=float(scales[best]),
        size=max_size,
        is_power=is_power,
        chi_squared=float(chi_squared[best]),
    )


def is_adequate_fit(fit: GrowthFit, costs: LogCosts) -> bool:
    """Return whether an F-test for lack of fit accepts `fit`."""
    residual_count = _count_residual_degrees_of_freedom(costs)
    statistic = fit.chi_squared / residual_count
    p_value = special.fdtrc(residual_count, costs.degrees_of_freedom, statistic)
    return bool(p_value > _MISFIT_SIGNIFICANCE)


def _count_residual_degrees_of_freedom(costs: LogCosts) -> int:
    return max(len(costs.sizes) - PARAMETER_COUNT, 1)


def _fit_offsets_and_scales(costs: LogCosts, log_terms: Floats) -> tuple[Floats, Floats, Floats]:
    """Return chi-squared, the offset and the scale for each row ln g(N) of `log_terms`.

    Gauss-Newton steps on ln cost replace the fit with offset 0 wherever they improve on it.
    """
    weights = 1 / costs.variances
    log_scales = (costs.values - log_terms) @ weights / weights.sum()
    chi_squared = (costs.values - log_terms - log_scales[:, None]) ** 2 @ weights
    offsets = np.zeros(len(log_terms))
    scales = np.exp(np.clip(log_scales, -_MAX_LOG_SCALE, _MAX_LOG_SCALE))
    terms = np.exp(np.clip(log_terms, -_MAX_LOG_TERM, _MAX_LOG_TERM))
    predictions = np.tile(np.exp(costs.values), (len(log_terms), 1))
    with np.errstate(all="ignore"):  # Singular systems give NaN, which `is_valid` rejects.
        for _ in range(_ITERATION_COUNT):
            responses = 1 + costs.values - np.log(predictions)
            new_offsets, new_scales = _solve_least_squares(
                1 / predictions, terms / predictions, responses, weights
            )
            is_valid = (new_offsets > 0) & (new_scales > 0) & np.isfinite(new_offsets + new_scales)
            new_predictions = new_offsets[:, None] + new_scales[:, None] * terms
            predictions = np.where(is_valid[:, None], new_predictions, predictions)
            new_chi_squared = (costs.values - np.log(predictions)) ** 2 @ weights
            is_better = is_valid & (new_chi_squared < chi_squared)
            chi_squared[is_better] = new_chi_squared[is_better]
            offsets[is_better] = new_offsets[is_better]
            scales[is_better] = new_scales[is_better]
    return chi_squared, offsets, scales


def _solve_least_squares(
    first: Floats, second: Floats, responses: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Return the coefficients of two regressors for each row, by Cramer's rule."""
    first_norm = first**2 @ weights
    second_norm = second**2 @ weights
    cross_product = (first * second) @ weights
    first_projection = (first * responses) @ weights
    second_projection = (second * responses) @ weights
    determinant = first_norm * second_norm - cross_product**2
    return (
        (first_projection * second_norm - second_projection * cross_product) / determinant,
        (second_projection * first_norm - first_projection * cross_product) / determinant,
    )


def _find_profile_interval(
    costs: LogCosts, slopes: Floats, chi_squared: Floats
) -> tuple[float, float]:
    """Return the range of `slopes` that a likelihood-ratio test accepts."""
    weights = 1 / costs.variances
    constant_chi_squared = (costs.values - np.average(costs.values, weights=weights)) ** 2 @ weights
    # With scale 0 every slope gives a constant cost.
    profile = np.minimum(chi_squared, constant_chi_squared)
    # Residuals beyond the sampling error widen the interval.
    dispersion = max(1.0, profile.min() / _count_residual_degrees_of_freedom(costs))
    threshold = dispersion * compute_t_critical_value(costs.degrees_of_freedom) ** 2
    accepted = np.flatnonzero(profile <= profile.min() + threshold)
    padded_slopes = np.r_[-math.inf, slopes, math.inf]
    return float(padded_slopes[accepted[0]]), float(padded_slopes[accepted[-1] + 2])
