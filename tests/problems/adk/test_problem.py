"""The value, walk, weights and parameters of `adk`."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import vacuabench as vb
from support import as_set, enumerate_states, search_with, write_file
from vacuabench.problems.adk.weights import _draw_quartic_weights

DISTRIBUTIONS = ["normal", "uniform", "constant", "stepwise"]


def is_solution(problem, state):
    energy = sum(map(Fraction, (problem.weights * state).tolist())) / problem.n
    return abs(energy - Fraction(problem.target)) <= Fraction(problem.delta)


@given(
    st.sampled_from(DISTRIBUTIONS),
    st.integers(1, 8),
    st.floats(-1, 1),
    st.sampled_from([1e-9, 0.01, 0.3, 1e6]),
    st.integers(0, 99),
)
def test_solutions_agree_with_brute_force(dist, n, mu, delta, instance):
    problem = vb.problem("adk", dist=dist, n=n, mu=mu, delta=delta, instance=instance)
    states = enumerate_states(problem.space)
    expected = as_set([state for state in states if is_solution(problem, state)])
    assert as_set(search_with(lambda run: run.evaluate(states), problem).solutions) == expected
    assert as_set(vb.run(problem, "metropolis", evals=3000).solutions) <= expected


@given(st.sampled_from(DISTRIBUTIONS), st.integers(2, 400), st.integers(0, 99))
def test_peek_equals_a_full_evaluation(dist, n, seed):
    problem = vb.problem("adk", dist=dist, n=n)

    def search(run):
        walkers = run.walkers(2)
        for _ in range(20):
            move = walkers.propose(1)
            peeked_value = walkers.peek(1, move)
            walkers.commit(1, move)
            assert peeked_value == run.evaluate(walkers.states[1])
            energy = math.fsum(problem.weights * walkers.states[1]) / n
            residual = (energy - problem.target) / problem.delta
            assert peeked_value == pytest.approx(-(residual**2) if abs(residual) > 1 else 0)

    assert search_with(search, problem, seed=seed).evaluations == 40


def test_sums_do_not_drift_at_the_finest_window():
    problem = vb.problem("adk:n=1e6,delta=1e-17")
    grid_steps = problem.weights / problem.integer_instance.grid_step
    assert (grid_steps == np.rint(grid_steps)).all()

    def search(run):
        walkers = run.walkers()
        for _ in range(5):
            walk_value = walkers.shuffle(0, 500_000)
        residual = math.fsum([*(problem.weights * walkers.states[0]), -problem.target * 1e6])
        assert walk_value == run.evaluate(walkers.states[0])
        assert walk_value == pytest.approx(-((residual / 1e-11) ** 2), rel=1e-12)

    assert search_with(search, problem).evaluations == 6


@pytest.mark.parametrize("n", [1, 2, 10, 11])
def test_stepwise_group_sizes_differ_by_at_most_one(n):
    weights = vb.problem("adk", dist="stepwise", n=n).weights
    counts = [np.count_nonzero(weights == level) for level in (1, 3, 7)]
    assert sum(counts) == n
    assert max(counts) - min(counts) <= 1


def test_discrete_target_is_rounded_to_an_attainable_sum():
    problem = vb.problem("adk:n=7,dist=constant,mu=0.5")
    assert problem.target == 3 / 7
    assert problem.facts()["mu"] == 3 / 7


def test_normal_weights_are_half_the_gap_of_two_standard_normals():
    assert stats.kstest(vb.problem("adk").weights, stats.halfnorm(scale=0.5**0.5).cdf).pvalue > 1e-3


def test_uniform_weights_are_half_the_gap_between_the_quartics_minima():
    gaps = _draw_quartic_weights(np.random.default_rng(0), 20, 0.01)
    for gap, (u2, a3, u4) in zip(gaps, np.random.default_rng(0).random((20, 3)), strict=True):
        potential = np.polynomial.Polynomial([0, 0, -u2, a3, 0.01 + 0.99 * u4])
        minima = [
            optimize.minimize_scalar(potential, bounds=bounds, options={"xatol": 1e-10}).fun
            for bounds in ((-100, 0), (0, 100))
        ]
        assert gap == pytest.approx(abs(minima[0] - minima[1]) / 2, rel=1e-6)


def test_weights_depend_only_on_the_instance_seed():
    weights = vb.problem("adk", instance=3).weights
    assert (weights == vb.problem("adk", instance=3).weights).all()
    assert (weights != vb.problem("adk", instance=4).weights).any()


def test_weights_are_read_from_a_file():
    write_file("w.txt", "2\n4\n6\n10\n")
    problem = vb.problem("adk:weights=w.txt,mu=0.1")
    assert problem.n == 4
    assert problem.weights.tolist() == [2, 4, 6, 10]
    assert problem.target == 0.5
    assert as_set(vb.run(problem, "random", evals=500).solutions) == {(1, -1, -1, 1), (1, 1, 1, -1)}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("adk:n=2e8", "less than or equal to 100000000"),
        ("adk:n=1.5", "n=1.5 is not valid"),
        ("adk:mu=nan", "finite"),
        ("adk:delta=0", "greater than 0"),
        ("adk:delta=1e-25", "finer than 64-bit sums"),
        ("adk:weights=absent.txt", "Cannot read absent.txt"),
        ("adk:weights=negative.txt", "weight 2 is -1"),
        ("adk:weights=valid.txt,n=5", "holds 2 weights"),
    ],
)
def test_invalid_parameters_raise_input_error(spec, message):
    write_file("negative.txt", "1\n-1\n")
    write_file("valid.txt", "1\n2\n")
    with pytest.raises(vb.InputError, match=message):
        vb.problem(spec)
