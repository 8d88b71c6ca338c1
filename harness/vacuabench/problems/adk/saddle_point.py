"""The saddle-point approximation for large N: independent fields with ⟨η_i⟩ = tanh βV_i."""

import math
from collections.abc import Iterator

import numpy as np
lazy from scipy.special import log_ndtr
lazy from scipy.stats import truncnorm

from vacuabench import Floats
from vacuabench.problems.adk.instance import IntegerInstance

_BLOCK_SIZE = 1 << 18
_MAX_NEWTON_STEPS = 60
_NEWTON_TOLERANCE = 1e-9
_NARROW_WINDOW = 1e-4
"""The window width, in standard deviations of the sum, below which the density is constant."""


def compute_beta(instance: IntegerInstance) -> float:
    """Return β, per grid step, at which the mean sum is the window's most frequent sum."""
    return _solve_for_beta(instance, _get_modal_sum(instance))


def estimate_marginals(instance: IntegerInstance) -> Floats:
    """Return tanh βV_i, with β fixed by the solutions' mean sum, which a wide window shifts."""
    beta = compute_beta(instance)
    _, variance = _compute_moments(instance, beta)
    sigma = math.sqrt(variance)
    min_sum, max_sum = instance.sum_range
    if variance and max_sum - min_sum > _NARROW_WINDOW * sigma:
        # Removing the tilt shifts the Gaussian of the sums, and the window truncates it.
        untilted_mean = _get_modal_sum(instance) - beta * variance
        lower_bound = (min_sum - instance.spacing - untilted_mean) / sigma
        upper_bound = (max_sum + instance.spacing - untilted_mean) / sigma
        mean_sum = untilted_mean + sigma * truncnorm.mean(lower_bound, upper_bound)
        beta = _solve_for_beta(instance, min(max(mean_sum, min_sum), max_sum))
    return np.tanh(beta * instance.weights)


def estimate_log_solution_count(instance: IntegerInstance) -> float:
    """Return ln Z ≈ Σ ln 2cosh βV_i - βT + ln 2D - ½ ln(2π Σ V_i² sech² βV_i).

    The last two terms approximate a Gaussian's mass in the window. This function integrates the
    Gaussian instead, which also covers wide windows and discrete weights.
    """
    min_sum, max_sum = instance.sum_range
    if min_sum > max_sum:
        return -math.inf
    beta = compute_beta(instance)
    modal_sum = _get_modal_sum(instance)
    sigma = math.sqrt(_compute_moments(instance, beta)[1])
    log_partition = sum(
        np.logaddexp(beta * weights, -beta * weights).sum() for weights in _iterate_blocks(instance)
    )
    log_count = log_partition - beta * modal_sum
    # Each attainable sum represents an interval of width 2 · spacing around it.
    edges = (min_sum - modal_sum - instance.spacing, max_sum - modal_sum + instance.spacing)
    width = edges[1] - edges[0]
    if width < _NARROW_WINDOW * sigma or min_sum == max_sum:
        mass = min(1.0, width / (sigma * math.sqrt(2 * math.pi) or 1.0))
        return float(log_count + math.log(mass))
    shift = abs(beta) * sigma
    near_edge, far_edge = sorted(math.copysign(1, beta) * edge / sigma + shift for edge in edges)
    log_near_tail = log_ndtr(-near_edge)
    log_mass = log_near_tail + math.log(-math.expm1(log_ndtr(-far_edge) - log_near_tail))
    # Integrating exp(-β · sum) over such an interval overestimates its central value.
    exponent = beta * instance.spacing
    log_overestimate = math.log(math.sinh(exponent) / exponent) if exponent else 0.0
    return float(log_count + shift**2 / 2 + log_mass - log_overestimate)


def _solve_for_beta(instance: IntegerInstance, mean_sum: float) -> float:
    beta = 0.0
    # The mean is concave in |β|, so Newton's method never overshoots.
    for _ in range(_MAX_NEWTON_STEPS):
        mean, variance = _compute_moments(instance, beta)
        if abs(mean_sum - mean) <= _NEWTON_TOLERANCE * instance.total_weight or not variance:
            break
        beta += (mean_sum - mean) / variance
    return beta


def _get_modal_sum(instance: IntegerInstance) -> int:
    """Return the sum in the window that is closest to 0, where the density of states peaks."""
    min_sum, max_sum = instance.sum_range
    return min(max(0, min_sum), max_sum)


def _compute_moments(instance: IntegerInstance, beta: float) -> tuple[float, float]:
    """Return the mean and the variance of the sum at `beta`."""
    mean = 0.0
    variance = 0.0
    for weights in _iterate_blocks(instance):
        marginals = np.tanh(beta * weights)
        mean += float(weights @ marginals)
        variance += float((weights * weights) @ (1 - marginals * marginals))
    return mean, variance


def _iterate_blocks(instance: IntegerInstance) -> Iterator[Floats]:
    for start in range(0, len(instance.weights), _BLOCK_SIZE):
        yield instance.weights[start : start + _BLOCK_SIZE].astype(float)
