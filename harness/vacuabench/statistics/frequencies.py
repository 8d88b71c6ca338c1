"""Tests of a sample's frequencies against a reference that may have an error of its own."""

import math
from typing import NamedTuple

import numpy as np
lazy from scipy import special

from vacuabench.statistics.estimates import compute_t_critical_value
from vacuabench.utils.arrays import Floats

EXACT = 1e12
"""A finite substitute for an infinite sample size, or for infinite degrees of freedom."""
_DETECTION_POWER = 0.95
_MIN_TYPICAL_VARIANCE = 0.05 * 0.95
"""The Bernoulli variance of an event with a probability of 5%."""
_MIN_PROBABILITY = 1e-15


class ReferenceFrequencies(NamedTuple):
    """The probabilities of some events."""

    values: Floats
    sample_sizes: Floats | float = EXACT
    """The number of independent draws that would give each value the error that it has."""
    degrees_of_freedom: float = EXACT
    """The degrees of freedom of the estimate of that error."""


class FrequencyTest(NamedTuple):
    """The event whose frequency deviates most, in standard errors."""

    event: int
    observed: float
    expected: float
    z_score: float
    """The absolute deviation, in standard errors."""
    is_significant: bool
    detectable_shift: float
    """A change by this much in any one frequency is detected with a probability of 95%."""


def pool_replica_frequencies(
    weighted_counts: Floats, replica_weights: Floats, max_sample_size: float
) -> ReferenceFrequencies:
    """Pool the weighted samples of independent replicas, with the error that their scatter shows.

    Args:
        weighted_counts: For each replica and event, the weight of the rows in which it occurs.
        replica_weights: The total weight of each replica.
        max_sample_size: An upper limit of the effective sample size.
    """
    replica_count = len(replica_weights)
    total_weight = replica_weights.sum()
    values = np.clip(weighted_counts.sum(axis=0) / total_weight, 0, 1)
    residuals = (weighted_counts - replica_weights[:, None] * values) / total_weight
    variances = (residuals**2).sum(axis=0) * replica_count / (replica_count - 1)
    unit_variances = values * (1 - values)
    sample_sizes = np.full(len(values), float(max_sample_size))
    is_limited = (unit_variances > 1 / EXACT) & (variances * max_sample_size > unit_variances)
    sample_sizes[is_limited] = unit_variances[is_limited] / variances[is_limited]
    # The scatter of a rare event is itself unreliable, so cap all sample sizes at the median.
    is_common = unit_variances >= _MIN_TYPICAL_VARIANCE
    if is_common.any():
        sample_sizes = np.minimum(sample_sizes, np.median(sample_sizes[is_common]))
    return ReferenceFrequencies(values, sample_sizes, replica_count - 1)


def compare_frequencies(
    counts: Floats,
    sample_size: int,
    reference: ReferenceFrequencies,
    significance: float,
    tolerance: float = 0.0,
) -> FrequencyTest:
    """Test each frequency by its likelihood ratio, with Bonferroni's correction for their number.

    The test is conservative for draws without replacement, and for counts that are sums of
    numbers between 0 and 1, since both scatter less than binomial counts.

    Args:
        counts: How often each event occurs in the sample.
        sample_size: The number of draws in the sample.
        reference: The probability of each event.
        significance: The probability of a false detection among all events.
        tolerance: A difference in frequency that is ignored.
    """
    observed = counts / sample_size
    expected = reference.values
    reference_sizes = reference.sample_sizes
    inverse_sizes = 1 / sample_size + 1 / reference_sizes
    # The second term is the continuity correction.
    allowance = tolerance + inverse_sizes / 2
    adjusted = observed - np.clip(observed - expected, -allowance, allowance)
    pooled = expected + (adjusted - expected) / (reference_sizes * inverse_sizes)
    deviances = 2 * (
        sample_size * _compute_divergence(adjusted, pooled)
        + reference_sizes * _compute_divergence(expected, pooled)
    )
    test_count = max(1, int(np.count_nonzero((pooled > 0) & (pooled < 1))))
    critical_value = compute_t_critical_value(
        reference.degrees_of_freedom, significance / (2 * test_count)
    )
    index = int(deviances.argmax())
    z_score = math.sqrt(max(deviances[index], 0))
    # The shifted frequency may have a larger variance than the expected one. It peaks at 0.5.
    detectable_z_score = critical_value + float(special.ndtri(_DETECTION_POWER))
    max_shifts = detectable_z_score * np.sqrt(inverse_sizes / 4)
    worst_frequencies = np.minimum(np.minimum(expected, 1 - expected) + max_shifts / 2, 0.5)
    shifts = detectable_z_score * np.sqrt(
        worst_frequencies * (1 - worst_frequencies) * inverse_sizes
    )
    return FrequencyTest(
        event=index,
        observed=float(observed[index]),
        expected=float(expected[index]),
        z_score=z_score,
        is_significant=z_score > critical_value,
        detectable_shift=float(np.max(shifts + allowance)),
    )


def _compute_divergence(first: Floats, second: Floats) -> Floats:
    """Return the Kullback-Leibler divergence between Bernoulli distributions."""
    second = np.clip(second, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    return special.rel_entr(first, second) + special.rel_entr(1 - first, 1 - second)
