"""Tests of `metropolis` and the acceptance rule."""

import math

import numpy as np
import pytest

import vacuabench as vb
from support import search_with
from vacuabench_plugins.acceptance import should_accept

TRIAL_COUNT = 200_000


@pytest.mark.parametrize("mu", [0.1, 0.85])
@pytest.mark.parametrize("distribution", ["normal", "uniform", "constant", "stepwise"])
def test_finds_100_samples_with_the_papers_parameters(distribution, mu):
    problem = vb.problem("adk:n=1e6,delta=1e-10", dist=distribution, mu=mu)
    result = vb.run(problem, "metropolis", goal=100, evals=1e9)
    assert result.status == "goal"
    assert result.classes == 100
    assert abs(math.fsum(problem.weights * result.solutions[-1]) / 1e6 - problem.target) <= 1e-10


def test_finds_600_classes_on_the_bicubic():
    assert 600 <= vb.run("monad", "metropolis", evals=2e7).classes <= 693


@pytest.mark.parametrize("manifold", ["triple-trilinear", "tetraquadric", "cicy7447"])
def test_finds_solutions_on_the_other_manifolds(manifold):
    assert vb.run(f"monad:manifold={manifold}", "metropolis", evals=2e7, goal=3).classes == 3


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_estimated_temperature_adapts_to_the_scale_of_the_value(scale):
    class SingleSolution(vb.Problem):
        space = vb.Space(40, 0, 5)

        def value(self, states):
            return -scale * np.abs(states - 2).sum(axis=1)

    assert vb.run(SingleSolution, "metropolis", evals=50_000, goal=1).classes == 1


@vb.kernel
def measure_acceptance_rate(run, loss):
    accepted_count = 0
    for _ in range(TRIAL_COUNT):
        accepted_count += should_accept(run, loss)
    return accepted_count / TRIAL_COUNT


def test_moves_are_accepted_with_the_boltzmann_probability():
    losses = [-1.0, 0.0, 0.1, 1.0, 3.0, 6.0, 50.0]
    rates = []

    def search(run):
        rates.extend(measure_acceptance_rate(run, loss) for loss in losses)

    search_with(search, "adk:n=4")
    expected_rates = [min(1, math.exp(-loss)) for loss in losses]
    assert rates == pytest.approx(expected_rates, rel=0.02, abs=4e-4)


def test_default_sigma_is_100_times_delta():
    def find_solution_keys(searcher):
        return vb.run("adk:delta=1e-7", searcher, evals=1e5).found.keys.tolist()

    default_keys = find_solution_keys("metropolis")
    assert find_solution_keys("metropolis:sigma=1e-5") == default_keys
    assert find_solution_keys("metropolis:sigma=1e-4") != default_keys


@pytest.mark.parametrize(
    ("reshuffle", "min_distance", "max_distance"),
    [(10, 10, 20), (400, 400, 500), ("restart", 4600, 5300)],
)
def test_reshuffle_sets_the_distance_between_samples(reshuffle, min_distance, max_distance):
    result = vb.run("adk:dist=constant", f"metropolis:reshuffle={reshuffle}", goal=20, evals=1e7)
    distances = (np.diff(result.solutions, axis=0) != 0).sum(axis=1)
    assert min_distance <= np.median(distances) <= max_distance


def test_start_sets_the_initial_state():
    initial_state = np.repeat([1, -1], [55, 45])
    np.savetxt("start.txt", initial_state)
    for searcher in (vb.searcher("metropolis", start=initial_state), "metropolis:start=start.txt"):
        result = vb.run("adk:n=100,dist=constant", searcher, goal=1, evals=100)
        assert result.evaluations == 1
        assert result.solutions[0].tolist() == initial_state.tolist()


def test_stall_restarts_or_stops_the_walk():
    problem = "adk:n=100,delta=1e-14"
    stopped_result = vb.run(problem, "metropolis:max_steps=500,on_stall=stop", evals=1e4)
    assert stopped_result.status == "finished"
    assert stopped_result.evaluations == 501
    assert "stalled" in stopped_result.record.reason
    assert vb.run(problem, "metropolis:max_steps=500", evals=1e4).status == "evals"


@pytest.mark.parametrize(
    ("problem", "searcher", "message"),
    [
        ("adk:n=50", "metropolis:reshuffle=50", "must be below the 50 positions"),
        ("adk", "metropolis:reshuffle=all", "or 'restart'"),
        ("adk", "metropolis:sigma=1,temperature=2", "temperature=2 and sigma=1"),
        ("monad", "metropolis:sigma=1", "has no window"),
    ],
)
def test_invalid_parameters_are_rejected(problem, searcher, message):
    with pytest.raises(vb.InputError, match=message):
        vb.run(problem, searcher, evals=10)
