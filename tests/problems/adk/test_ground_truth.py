"""The census, the saddle-point estimates and the uniform samplers of `adk`."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import vacuabench as vb
from support import as_set, enumerate_states
from vacuabench.jit.random import compute_state_keys
from vacuabench.problems.adk.meet_in_the_middle import MeetInTheMiddle
from vacuabench.problems.adk.rejection_sampler import RejectionSampler
from vacuabench.problems.adk.saddle_point import estimate_log_solution_count, estimate_marginals

DISTRIBUTIONS = ["normal", "uniform", "constant", "stepwise"]


@given(
    st.sampled_from(DISTRIBUTIONS),
    st.integers(1, 11),
    st.floats(-1, 1),
    st.sampled_from([1e-6, 0.05, 1e9]),
)
def test_census_and_marginals_agree_with_brute_force(dist, n, mu, delta):
    problem = vb.problem("adk", dist=dist, n=n, mu=mu, delta=delta)
    states = enumerate_states(problem.space)
    expected = states[problem.value(states) == 0]
    assert vb.census(problem, fresh=True).representatives.tolist() == expected.tolist()
    if len(expected):
        assert problem.marginals() == pytest.approx(expected.mean(axis=0))
        assert problem.log_solution_count() == pytest.approx(math.log(len(expected)))


def test_census_of_40_fields_contains_the_searchers_solutions():
    census = vb.census("adk:n=40,delta=1e-8")
    assert (census.problem.value(census.representatives) == 0).all()
    for searcher in ("uniform", "swap", "differencing"):
        solutions = vb.run(census.problem, searcher, goal=2, evals=1e8).solutions
        assert len(solutions) == 2
        assert as_set(solutions) <= as_set(census.representatives)


def test_too_many_solutions_are_counted_but_not_listed():
    with pytest.raises(vb.InputError, match=f"exactly {math.comb(40, 22):,} solutions"):
        vb.census("adk:n=40,dist=constant")


@pytest.mark.parametrize(
    "spec",
    [
        "delta=1e-6",
        "delta=1e-4,mu=-0.6",
        "delta=0.1,mu=0.5",
        "delta=0.1",
        "dist=constant,mu=0.5",
        "dist=constant,mu=0.5,delta=0.06",
        "dist=stepwise,mu=0.3",
    ],
)
def test_saddle_point_estimates_match_exact_values(spec):
    instance = vb.problem(f"adk:n=38,{spec}").integer_instance
    solver = MeetInTheMiddle(instance)
    expected_log_count = math.log(solver.solution_count)
    assert estimate_log_solution_count(instance) == pytest.approx(expected_log_count, abs=0.1)
    assert estimate_marginals(instance) == pytest.approx(solver.compute_marginals(), abs=0.07)


def test_count_for_constant_weights_is_the_binomial_coefficient():
    expected = math.lgamma(10**6 + 1) - math.lgamma(550_001) - math.lgamma(450_001)
    log_count = vb.problem("adk:n=1e6,dist=constant").log_solution_count()
    assert log_count == pytest.approx(expected, abs=1e-3)


def compute_uniformity_p_value(census, keys, hits):
    """Test the hit counts by χ², including the solutions with no hits."""
    counts = dict.fromkeys(census.keys.tolist(), 0) | dict(zip(keys.tolist(), hits, strict=True))
    assert len(counts) == census.classes
    assert census.classes > 20
    return stats.chisquare(list(counts.values())).pvalue


def create_small_problem(dist, mu, wide_window=False):
    """Return a problem with N near 20 and between 20 and a few thousand solutions."""
    if dist in ("constant", "stepwise"):
        return vb.problem(
            "adk",
            n=14 if dist == "constant" else 18,
            dist=dist,
            mu=mu,
            delta=0.16 if wide_window else None,
        )
    candidates = (
        vb.problem("adk", n=20, dist=dist, mu=mu, delta=1e-5 * 2**k, cutoff=0.5) for k in range(20)
    )
    return next(problem for problem in candidates if problem.log_solution_count() > math.log(100))


@pytest.mark.parametrize("mu", [0, 0.1, 0.5, -0.3])
@pytest.mark.parametrize("dist", DISTRIBUTIONS)
def test_uniform_searcher_is_uniform(dist, mu):
    census = vb.census(create_small_problem(dist, mu, wide_window=mu < 0))
    found = vb.run(census.problem, "uniform", evals=30 * census.classes).found
    assert compute_uniformity_p_value(census, found.keys, found.hits) > 1e-3


@pytest.mark.parametrize("mu", [0.1, 0.25, -0.3])
@pytest.mark.parametrize("dist", DISTRIBUTIONS)
def test_rejection_sampler_is_uniform_with_a_small_table(dist, mu):
    census = vb.census(create_small_problem(dist, mu))
    instance = census.problem.integer_instance
    sampler = RejectionSampler.from_instance(instance, table_size=2)
    rng = np.random.default_rng(0)
    assert sampler.beta * mu > 0
    assert np.count_nonzero(sampler.free_weights) >= 6
    # Equal weights allow a superincreasing sequence only without a table.
    if len(sampler.band) == 0 and len(sampler.superincreasing_fields) == 0:
        sampler = RejectionSampler.from_instance(instance, table_size=0)
    # With a heavy tail no weights are nearly equal, so no band is selected.
    assert len(sampler.superincreasing_fields if dist == "uniform" else sampler.band) > 1
    batches = []
    while sum(map(len, batches)) < 30 * census.classes:
        batches.append(compute_state_keys(sampler.draw(rng)))
    keys, hits = np.unique(np.concatenate(batches), return_counts=True)
    assert compute_uniformity_p_value(census, keys, hits) > 1e-3


def test_uniformity_test_rejects_metropolis():
    census = vb.census(create_small_problem("normal", 0.5))
    found = vb.run(census.problem, "metropolis:reshuffle=restart,max_steps=100", evals=2e7).found
    assert found.hits.sum() > 10 * census.classes
    assert compute_uniformity_p_value(census, found.keys, found.hits) < 1e-6


@pytest.mark.parametrize("dist", DISTRIBUTIONS)
def test_uniform_samples_have_the_tanh_marginals_at_large_n(dist):
    result = vb.run(
        f"adk:n=3000,mu=0.4,dist={dist},delta=1e-5,cutoff=0.2", "uniform", goal=300, evals=1e5
    )
    expected = result.problem.marginals()
    is_free = abs(expected) < 0.9
    standard_errors = np.sqrt((1 - expected[is_free] ** 2) / 300)
    z_scores = (result.solutions.mean(axis=0) - expected)[is_free] / standard_errors
    assert abs(z_scores.mean()) < 0.08
    assert z_scores.std() == pytest.approx(1, abs=0.06)


def test_uniform_reports_an_instance_without_solutions():
    result = vb.run("adk:n=8,delta=1e-12", "uniform", evals=10)
    assert result.record.reason == "there is no solution"
