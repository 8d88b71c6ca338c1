import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vacuabench.statistics.counts import Count, estimate_count, estimate_lower_bound


def draw_log_replicas(sigma, trial_count):
    """Return log-normal replicas with an expectation of 1, as logarithms."""
    return np.random.default_rng(0).normal(-(sigma**2) / 2, sigma, (trial_count, 16))


def test_estimate_is_the_mean_and_not_the_mean_of_logarithms():
    assert estimate_count(np.log([100.0, 300.0] * 8)).value == pytest.approx(200)


def test_interval_covers_skewed_replicas():
    counts = [estimate_count(replicas) for replicas in draw_log_replicas(0.2, 1000)]
    assert 0.94 <= np.mean([count.log_low <= 0 <= count.log_high for count in counts]) <= 0.98


@pytest.mark.parametrize("sigma", [0.3, 1, 3])
def test_lower_bound_is_valid_for_heavy_tails(sigma):
    bounds = [estimate_lower_bound(replicas).log_low for replicas in draw_log_replicas(sigma, 200)]
    assert np.mean([bound is not None and bound > 0 for bound in bounds]) <= 0.025


def test_lower_bound_is_useful_for_moderate_scatter():
    assert estimate_lower_bound(draw_log_replicas(0.3, 1)[0]).log_low > math.log(0.5)


@given(st.integers(1, 10**12))
def test_integer_round_trips_through_its_logarithm(number):
    count = Count(*[math.log(number)] * 3)
    assert count.low == number
    assert count.high == number


def test_known_classes_narrow_or_refute_an_interval():
    count = Count(*np.log([100, 90, 110]))
    raised_count = count.raise_to(math.log(105))
    assert raised_count.low == 105
    assert raised_count.value == pytest.approx(105)
    assert raised_count.high == 116
    assert count.raise_to(math.log(120)) == Count(log_low=math.log(120))
