import math

import numpy as np
import pytest

import simulation
from simulation import MEDIAN_SERIES, censor, compute_coverage, count_trends
from vacuabench.statistics.growth import fit_growth


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit_synthetic_costs(rng, costs_by_size, scatter=0.1, budget=math.inf):
    return fit_growth(
        {
            size: censor(cost * rng.lognormal(0, scatter, 10), budget)
            for size, cost in costs_by_size.items()
        }
    )


@pytest.mark.parametrize("name", simulation.NON_EXPONENTIAL_LAWS)
def test_no_polynomial_or_step_is_classified_as_exponential(name):
    law = simulation.NON_EXPONENTIAL_LAWS[name]
    assert simulation.simulate_exponential_rate(law, trials=5) == 0


def test_exponential_is_recognised():
    assert simulation.simulate_exponential_power() >= 0.85


@pytest.mark.parametrize("offset", [0, 30, 300])
def test_exponent_interval_covers_the_true_exponent_with_any_offset(rng, offset):
    costs = {size: offset + size**1.5 for size in (10, 30, 100, 300, 1000)}
    exponents = [fit_synthetic_costs(rng, costs, 0.4).power.slope for _ in range(100)]
    assert compute_coverage(exponents, 1.5) >= 0.9
    assert np.median([exponent.high - exponent.low for exponent in exponents]) < 0.5


def test_offset_does_not_hide_a_linear_law(rng):
    growth = fit_synthetic_costs(rng, {size: 3000 + size for size in 10 ** np.arange(2, 7)})
    assert growth.law == "power"
    assert growth.fit.slope.value == pytest.approx(1, abs=0.05)


def test_flat_cost_is_constant_and_has_no_exponent(rng):
    growth = fit_synthetic_costs(rng, dict.fromkeys(10 ** np.arange(2, 7), 3000))
    assert growth.law == "constant"
    assert growth.trend == "flat"
    assert growth.power.slope.high == math.inf


def test_short_noisy_series_has_no_law(rng):
    series = ({n: censor(n**2 * rng.exponential(size=10)) for n in (4, 5, 6)} for _ in range(50))
    assert {fit_growth(costs).law for costs in series} == {"undecided"}


@pytest.mark.parametrize(
    ("costs", "expected"),
    [
        ([100, 300], "rises"),
        ([25_600, 871, 871, 871], "falls"),
        ([100, 1000, 100], "not monotonic"),
        ([100, 100, 170, 100, 100], "not monotonic"),
    ],
)
def test_clear_trend_is_classified(rng, costs, expected):
    growth = fit_synthetic_costs(rng, dict(enumerate(costs, start=4)))
    assert growth.trend == expected
    assert growth.ratio.value == pytest.approx(costs[-1] / costs[0], rel=0.15)
    assert "steepens" not in growth.reason


def test_unsolved_largest_size_shows_a_rise_and_bounds_the_ratio(rng):
    growth = fit_synthetic_costs(rng, {4: 10, 5: 10, 6: 1e6}, budget=1000)
    assert growth.trend == "rises"
    assert growth.ratio.value == math.inf
    assert 10 < growth.ratio.low < 1e5


def test_small_budget_at_the_largest_size_shows_no_fall(rng):
    costs = {4: censor(rng.lognormal(8, 0.1, 10)), 5: censor(np.full(10, 1e6), budget=1)}
    assert fit_growth(costs).trend == "unknown"


def test_one_run_at_each_size_gives_a_ratio_but_no_trend():
    growth = fit_growth({4: censor(np.array([10.0])), 5: censor(np.array([1000.0]))})
    assert growth.trend == "unknown"
    assert growth.ratio.value == pytest.approx(100)
    assert growth.ratio.low is None


def test_cost_of_a_size_is_the_median_expected_running_time():
    evaluations = np.array([1, 3, 10, 500, 500, 500.0])
    (point,) = fit_growth({4: censor(evaluations, 100, list("aabbcc"))}).points
    assert point.instance_costs == {"a": 2, "b": 110, "c": math.inf}
    assert point.cost.value == 110


def test_half_of_the_instances_unsolved_gives_a_lower_bound():
    evaluations = np.r_[np.arange(50.0, 60), np.full(10, 500)]
    (point,) = fit_growth({4: censor(evaluations, 100, list(map(str, range(20))))}).points
    assert point.cost.value == math.inf
    assert 50 <= point.cost.low <= 100


@pytest.mark.parametrize("instance_count", [3, 8, 30])
def test_interval_of_a_size_covers_the_median_instance(rng, instance_count):
    instances = list(map(str, range(instance_count)))
    samples = rng.lognormal(0, 1.5, (300, instance_count))
    costs = [fit_growth({4: censor(sample, 20, instances)}).points[0].cost for sample in samples]
    assert compute_coverage(costs, 1) >= 0.9


def test_scatter_between_instances_rarely_gives_a_false_trend():
    growths = simulation.simulate_instance_growths(MEDIAN_SERIES["flat"], trials=200)
    assert count_trends(growths)["unknown"] >= 0.95
    assert compute_coverage([growth.ratio for growth in growths], 1) >= 0.92


@pytest.mark.parametrize("name", ["listed manifolds", "random manifolds"])
def test_measured_line_bundle_series_is_classified_as_rising(name):
    assert count_trends(simulation.simulate_instance_growths(MEDIAN_SERIES[name]))["rises"] >= 0.95


def test_scatter_between_seeds_rarely_gives_a_false_trend():
    assert count_trends(simulation.simulate_flat_seed_growths(5, trials=200))["unknown"] >= 0.95


@pytest.mark.slow
def test_exponent_of_real_adk_runs_covers_one():
    exponents = simulation.measure_adk_exponents("tempering", (10**3, 10**4, 10**5, 10**6), 40)
    assert compute_coverage(exponents, 1) >= 0.9
