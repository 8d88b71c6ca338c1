import math

import numpy as np
import pytest
from scipy import stats

from simulation import compute_coverage
from vacuabench.statistics.estimates import (
    MAX_SEED_COUNT,
    Estimate,
    estimate_median,
    estimate_proportion,
    estimate_required_seed_count,
)


@pytest.mark.parametrize("trials", [1, 2, 7, 10, 1000])
def test_proportion_has_the_wilson_interval_of_scipy(trials):
    for successes in {0, 1, trials // 3, trials - 1, trials}:
        proportion = estimate_proportion(successes, trials)
        expected = stats.binomtest(successes, trials).proportion_ci(0.95, "wilson")
        assert proportion.low == pytest.approx(expected.low, rel=1e-12, abs=0)
        assert proportion.high == pytest.approx(expected.high, rel=1e-12, abs=0)


def test_interval_of_a_median_covers_the_true_median():
    samples = np.random.default_rng(0).normal(size=(500, 20))
    assert 0.90 <= compute_coverage(map(estimate_median, samples), 0) <= 0.99


@pytest.mark.parametrize(("effect_size", "expected"), [(1.4, 40), (100, 11), (0, MAX_SEED_COUNT)])
def test_required_seed_count_follows_the_power_formula(effect_size, expected):
    standard_error = 1
    critical_value = 1.96 - 1e-9
    seed_count = 10
    required_count = estimate_required_seed_count(
        effect_size, standard_error, critical_value, seed_count
    )
    assert required_count == expected


def test_infinite_estimate_is_formatted_as_a_lower_bound():
    assert Estimate(math.inf, 16.7, math.inf).format() == "over 16.7 (95% lower bound)"
