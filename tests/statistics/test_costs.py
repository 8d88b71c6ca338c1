import math

import numpy as np
import pytest

import simulation
from simulation import censor, compute_coverage
from vacuabench.statistics.costs import Costs, estimate_expected_cost


def test_censored_runs_add_to_the_cost_but_not_to_the_successes():
    assert estimate_expected_cost(censor([10, 30, 500], 100)).value == (10 + 30 + 100) / 2


def test_no_success_gives_a_lower_bound():
    bound = estimate_expected_cost(censor([500] * 3, 100))
    assert bound.value == math.inf
    assert bound.low == pytest.approx(300 / math.log(20))


def test_shared_cost_is_not_repeated_by_restarts():
    costs = Costs.from_pairs([(1010, True), (1100, False), (1100, False)], shared_cost=1000)
    assert costs.expected == 1000 + 10 + 100 + 100


def test_lower_bound_counts_a_shared_cost_once():
    costs = Costs.from_pairs([(1100, False)] * 30, shared_cost=1000)
    assert costs.compute_lower_bound() == pytest.approx(1000 + 3000 / math.log(20))


def test_instances_have_equal_weight_regardless_of_seed_count():
    costs = censor(np.array([10.0] * 9 + [30.0]), instances=["easy"] * 9 + ["hard"])
    assert costs.expected == 20


@pytest.mark.parametrize("run_count", [5, 10, 30])
@pytest.mark.parametrize("budget", [math.inf, 0.7])
def test_interval_covers_the_true_cost(run_count, budget):
    estimates = simulation.simulate_cost_intervals(run_count, budget)
    assert 0.90 <= compute_coverage(estimates, true_value=1) <= 0.99


def test_five_successful_runs_give_an_informative_interval():
    assert max(cost.high / cost.value for cost in simulation.simulate_cost_intervals(5)) < 50


@pytest.mark.parametrize("instance_count", [2, 5, 30])
def test_interval_over_instances_covers_the_mean_of_the_family(instance_count):
    assert simulation.simulate_family_coverage(instance_count, scatter=1.5) >= 0.9
