import numpy as np
import pytest
from scipy import stats

from vacuabench.statistics.frequencies import (
    ReferenceFrequencies,
    compare_frequencies,
    pool_replica_frequencies,
)

PROBABILITIES = np.geomspace(1e-4, 0.9, 60)


def test_statistic_is_the_likelihood_ratio_of_a_contingency_table():
    reference = ReferenceFrequencies(np.array([0.3]), 100_000)
    test = compare_frequencies(np.array([17_000.0]), 50_000, reference, 0.05)
    table = [[17_000, 33_000], [30_000, 70_000]]
    expected = stats.chi2_contingency(table, lambda_="log-likelihood").statistic
    assert test.z_score**2 == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("sample_size", [10, 300, 20_000])
@pytest.mark.parametrize("reference_size", [500, 10**9])
def test_false_detections_stay_below_the_significance(sample_size, reference_size):
    rng = np.random.default_rng(0)
    detections = []
    for _ in range(400):
        values = rng.binomial(reference_size, PROBABILITIES) / reference_size
        counts = rng.binomial(sample_size, PROBABILITIES).astype(float)
        reference = ReferenceFrequencies(values, reference_size)
        detections.append(compare_frequencies(counts, sample_size, reference, 0.05).is_significant)
    assert np.mean(detections) <= 0.06


@pytest.mark.parametrize("probability", [0.02, 0.4])
def test_detectable_shift_is_detected(probability):
    rng = np.random.default_rng(0)
    reference = ReferenceFrequencies(np.full(20, probability))
    shift = compare_frequencies(reference.values * 2000, 2000, reference, 0.05).detectable_shift
    detection_rates = []
    for fraction in (1, 0.5):
        shifted_probabilities = reference.values.copy()
        shifted_probabilities[0] += fraction * shift
        tests = [
            compare_frequencies(rng.binomial(2000, shifted_probabilities), 2000, reference, 0.05)
            for _ in range(300)
        ]
        detection_rates.append(np.mean([test.is_significant for test in tests]))
    assert detection_rates[0] >= 0.92
    assert detection_rates[1] < 0.6


def test_scatter_of_replicas_gives_their_effective_size():
    frequencies = np.random.default_rng(0).binomial(50, 0.3, (64, 200)) / 50
    pooled = pool_replica_frequencies(frequencies, np.ones(64), 10**6)
    assert np.max(pooled.sample_sizes) == pytest.approx(64 * 50, rel=0.1)
