"""The significance test that marks the best searcher in the results table."""

import numpy as np
import pytest
from scipy import stats

from vacuabench.statistics.best_mean import BEST_MEAN_LEVEL, estimate_mean_count, find_best_mean


def test_all_zero_counts_have_a_positive_upper_bound():
    assert estimate_mean_count(np.zeros(5)).high == pytest.approx(-np.log(0.025) / 5)


@pytest.mark.parametrize("mean", [0.1, 1, 30])
def test_interval_covers_the_mean_of_poisson_counts(mean):
    estimates = map(estimate_mean_count, np.random.default_rng(2).poisson(mean, (1000, 5)))
    assert np.mean([estimate.low <= mean <= estimate.high for estimate in estimates]) > 0.92


@pytest.mark.parametrize("runs_per_pair", [None, 1])
def test_verdict_agrees_with_scipy(runs_per_pair):
    rng = np.random.default_rng(0)
    verdicts = set()
    for _ in range(100):
        first = rng.normal(100, 5, 6)
        second = rng.normal(85, 10, 6)
        if runs_per_pair:
            p_value = stats.ttest_rel(first, second).pvalue
        else:
            p_value = stats.ttest_ind(first, second, equal_var=False).pvalue
        is_shown = find_best_mean({"a": first, "b": second}, runs_per_pair).is_shown
        assert is_shown == (p_value < BEST_MEAN_LEVEL)
        verdicts.add(is_shown)
    assert verdicts == {False, True}


@pytest.mark.parametrize(("searcher_count", "mean"), [(2, 0.5), (2, 20), (8, 20)])
def test_equal_searchers_rarely_give_a_significant_best(searcher_count, mean):
    counts = np.random.default_rng(1).poisson(mean, (1500, searcher_count, 4))
    verdicts = [find_best_mean(dict(enumerate(trial))).is_shown for trial in counts]
    assert np.mean(verdicts) <= BEST_MEAN_LEVEL


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [([1] * 3, [0] * 3, False), ([1] * 10, [0] * 10, True), ([90, 91], [0, 1], False)],
)
def test_constant_or_tiny_samples_need_enough_runs(first, second, expected):
    assert find_best_mean({"a": np.array(first), "b": np.array(second)}).is_shown == expected


def test_leader_must_beat_a_noisy_rival_with_a_low_mean():
    samples = {"a": [50, 51, 52], "steady": [40, 41, 42], "noisy": [0, 0, 90]}
    outcome = find_best_mean({name: np.array(values) for name, values in samples.items()})
    assert outcome.rival == "noisy"
    assert not outcome.is_shown
