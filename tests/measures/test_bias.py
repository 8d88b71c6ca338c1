from pathlib import Path

import numpy as np
import pytest

import calibrate_bias
import vacuabench as vb
from known_counts import FluxShell
from support import SumOfSquares, search_with
from vacuabench.analysis.study import Study
from vacuabench.measures.bias.biases import compute_biases
from vacuabench.measures.bias.levels import LevelEvents

pytestmark = pytest.mark.usefixtures("ample_ground_truth_time")


class Hyperplane(vb.Problem):
    """The first entry is 0, and the others are free."""

    space = vb.Space(10, -7, 7)

    def value(self, states):
        return -abs(states[:, 0])


class HyperplaneSampler:
    def draw(self, rng):
        states = rng.integers(-7, 8, (500, 10))
        states[:, 0] = 0
        return states


def compute_verdict(runs):
    (verdict,) = compute_biases(Study("", runs)).verdicts.values()
    return verdict


def evaluate_states(problem, states):
    return search_with(lambda run: run.evaluate(states), problem)


def render_text(runs):
    vb.report(runs, only="bias").save("report.md")
    return Path("report.md").read_text()


@pytest.mark.parametrize(
    "spec", ["adk:n=32,delta=1e-3", "monad", FluxShell(flux_count=7, energy=500)]
)
def test_exact_samplers_pass_and_an_omitted_level_is_flagged(spec):
    sampler_variants = [calibrate_bias.keep_exact, calibrate_bias.omit_common_level]
    rates = calibrate_bias.measure_detection_rates(vb.problem(spec), sampler_variants, 3)
    assert rates == {"keep_exact": 0, "omit_common_level": 1}


@pytest.mark.slow
@pytest.mark.parametrize("case", calibrate_bias.CASES)
def test_error_rates_meet_their_targets(case):
    rates = calibrate_bias.calibrate_case(case)
    assert rates.pop("keep_exact") <= 0.05
    assert rates["omit_common_level"] >= 0.95
    if case == "monad":
        assert rates["omit_fifth_of_classes"] >= 0.95


def test_census_detects_an_omitted_fifth_of_the_classes():
    sampler_variants = [calibrate_bias.omit_fifth_of_classes]
    rates = calibrate_bias.measure_detection_rates(vb.problem("monad"), sampler_variants, 3)
    assert rates == {"omit_fifth_of_classes": 1}


def test_report_names_the_deviation_and_the_reference():
    def search(run):
        states = run.random_states(100_000)
        states[:, 4] = 1
        run.evaluate(states)

    run = search_with(search, "adk:n=32,delta=1e-3")
    deviation = compute_verdict([run]).deviations[0]
    assert deviation.name == "x5 = 1"
    assert deviation.observed == 1
    assert deviation.expected == pytest.approx((1 + run.problem.marginals()[4]) / 2, abs=0.02)
    assert "The reference is the exact sampler" in render_text([run])


def test_repeating_a_solution_changes_nothing():
    states = vb.run("monad", "uniform", evals=300).solutions
    repeated_states = states.repeat(np.arange(len(states)) % 7 + 1, axis=0)
    expected = compute_verdict([evaluate_states("monad", states)])
    assert compute_verdict([evaluate_states("monad", repeated_states)]) == expected


def test_class_distance_is_the_total_variation():
    census = vb.census("monad")
    run = vb.run("monad", "uniform", evals=800)
    counts = np.zeros(census.classes)
    counts[census.numbers_of(run.found.class_keys)] = np.bincount(run.found.stamps["class_number"])
    expected = abs(counts / counts.sum() - census.orbit_sizes / census.states).sum() / 2
    assert compute_biases(Study("", [run])).classes["uniform"].distance == pytest.approx(expected)


def test_omitted_kind_is_reported():
    census = vb.census("monad")
    states = census.representatives[~census.kinds["splits once reduced"]]
    biases = compute_biases(Study("", [evaluate_states("monad", states)]))
    kinds = biases.classes["inline"].kinds
    assert kinds["splits once reduced"] == (0, 193)
    assert kinds["neither, so it may be stable"] == (439, 439)
    assert biases.classes["inline"].states_per_class == 1
    significant_deviations = [
        item for item in biases.verdicts["inline"].deviations if item.is_significant
    ]
    assert "kind" in [deviation.statistic for deviation in significant_deviations]


def test_repeated_classes_across_runs_are_flagged_without_a_census():
    class Sampled(Hyperplane):
        def uniform_sampler(self):
            return HyperplaneSampler()

    states = HyperplaneSampler().draw(np.random.default_rng(1))
    runs = [
        search_with(lambda run: run.evaluate(run.rng.permutation(states)[:200]), Sampled, seed=seed)
        for seed in range(2)
    ]
    verdict = compute_verdict(runs)
    assert verdict.biased
    assert verdict.deviations[0].name == "repeated classes"


@pytest.mark.usefixtures("no_ground_truth_time", "empty_ground_truth_cache")
def test_marginals_are_the_fallback_reference():
    class WithMarginals(Hyperplane):
        def marginals(self):
            return np.zeros(10)

    states = HyperplaneSampler().draw(np.random.default_rng(1))
    assert compute_verdict([evaluate_states(WithMarginals, states)]).biased is False
    assert compute_verdict([evaluate_states(WithMarginals, abs(states))]).biased


@pytest.mark.usefixtures("no_ground_truth_time", "empty_ground_truth_cache")
def test_missing_reference_gives_a_suggested_command_and_no_verdict():
    runs = [vb.run(Hyperplane, "random", evals=5000)]
    assert compute_verdict(runs).biased is None
    assert "For an estimate, run" in render_text(runs)


@pytest.mark.parametrize("spec", ["adk:n=24,delta=1e-2", "adk:n=3000"])
def test_training_phase_is_excluded_from_the_sample(spec):
    problem = vb.problem(spec)
    training_states = vb.run(problem, "metropolis:reshuffle=1", goal=150, evals=1e8).solutions
    exact_states = vb.run(problem, "uniform", goal=300).solutions

    def search(run):
        run.evaluate(training_states)
        run.begin_sampling()
        run.evaluate(exact_states)

    run = search_with(search, problem)
    assert compute_verdict([run]).biased is False
    assert compute_verdict([evaluate_states(problem, run.solutions)]).biased
    expected = vb.bias(evaluate_states(problem, exact_states), 20)
    assert vb.bias(run, 20).pc1_share == pytest.approx(expected.pc1_share, rel=0.1)


def test_tiny_sample_gets_no_verdict():
    runs = [vb.run("monad", "uniform", evals=3)]
    assert compute_verdict(runs).biased is None
    assert "No bias" not in render_text(runs)


def test_negative_result_states_the_detection_limit():
    assert "could have been missed" in render_text([vb.run("monad", "uniform", evals=1000)])


def test_classes_only_problem_gets_no_verdict():
    class ClassesOnly(SumOfSquares):
        classes_only = True

    data = vb.report(vb.run(ClassesOnly, "random", evals=1000), only="bias").data
    assert "bias" not in data
    assert "only its classes matter" in data["notes"][0]


def test_wide_entries_are_counted_in_ranges():
    class Wide(vb.Problem):
        space = vb.Space(2, [0, -300], [2, 300])

    events = LevelEvents(Wide())
    counts = events.count_levels(np.array([[2, -300], [2, -298], [0, 300]]))
    assert {events.describe_event(event): counts[event] for event in np.flatnonzero(counts)} == {
        "x1 = 0": 1,
        "x1 = 2": 2,
        "x2 = -300 to -298": 2,
        "x2 = 300": 1,
    }
