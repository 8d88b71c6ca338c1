import json
import math

import numpy as np
import pytest

import vacuabench as vb
from known_counts import FluxShell, IsolatedSpins, Needle, Partitions
from support import SumOfSquares, enumerate_states, run_cli, write_file
from vacuabench.ground_truth import estimator, threads
from vacuabench.ground_truth.annealing import Schedule
from vacuabench.ground_truth.count_estimate import format_estimated_count
from vacuabench.ground_truth.replicas import run_replica

SMALL_ADK = "adk:n=32,delta=1e-3"
NOT_CANCELLED = np.zeros(1, bool)


@pytest.fixture
def replica_calls(monkeypatch):
    """Return a list that records the arguments of each call of `run_replica`."""
    calls = []

    def record_call(*arguments):
        calls.append(arguments)
        return run_replica(*arguments)

    monkeypatch.setattr(estimator, "run_replica", record_call)
    return calls


def assert_covers(count, expected):
    assert count.low <= expected <= count.high
    assert count.low <= count.value <= count.high


@pytest.mark.parametrize(
    "problem",
    [
        FluxShell(flux_count=4, energy=204),
        Partitions(part_count=4, max_part=6, total=9),
        IsolatedSpins(length=12, set_count=4),
    ],
)
def test_known_counts_agree_with_brute_force(problem):
    census = vb.census(problem)
    state_count, class_count = problem.count_exactly()
    assert state_count == census.states
    assert class_count == census.classes
    assert np.array_equal(problem.compute_orbit_sizes(census.representatives), census.orbit_sizes)


@pytest.mark.parametrize(
    "spec", [Partitions(part_count=3, max_part=9, total=4), "adk:n=10,delta=0.05"]
)
def test_replica_is_unbiased_even_if_it_barely_mixes(spec):
    problem = vb.problem(spec)
    census = vb.census(problem)
    scale = -problem.value(enumerate_states(problem.space)).mean()
    schedule = Schedule(np.arange(1, 8) / scale, np.full(7, 2))
    rng = np.random.default_rng(0)
    replicas = [run_replica(problem, 40, schedule, rng, NOT_CANCELLED) for _ in range(200)]
    counts = np.exp([replica.log_counts for replica in replicas])
    errors = counts.mean(axis=0) - [census.states, census.classes]
    standard_errors = counts.std(axis=0) / math.sqrt(len(counts))
    assert (abs(errors) < 3.5 * standard_errors).all()
    assert (standard_errors < 0.08 * counts.mean(axis=0)).all()


def test_intervals_cover_counts_of_numpy_problem_with_unequal_orbits():
    problem = Partitions()
    estimate = vb.estimate_counts(problem, evals=4e6)
    state_count, class_count = problem.count_exactly()
    assert_covers(estimate.states, state_count)
    assert_covers(estimate.classes, class_count)
    assert 3e6 < estimate.evaluations <= 4e6
    assert estimate.replicas >= 16


def test_default_budget_gives_three_percent_precision():
    estimate = vb.estimate_counts(SMALL_ADK, seed=1, fresh=True)
    assert_covers(estimate.states, math.exp(vb.problem(SMALL_ADK).log_solution_count()))
    assert estimate.states.high < 1.03 * estimate.states.value


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "state_count", "class_count"),
    [
        ("monad:manifold=triple-trilinear", 17_316_797_940, 2_207_564),
        ("lines:manifold=cicy5302,k_min=-2,k_max=2", 23_292_000, 296),
    ],
)
def test_bundle_problems_agree_with_their_census(spec, state_count, class_count):
    estimate = vb.estimate_counts(spec, fresh=True)
    assert_covers(estimate.states, state_count)
    assert_covers(estimate.classes, class_count)


def test_count_that_overflows_a_float_has_logarithmic_bounds():
    class FirstSpinHigh(vb.Problem):
        space = vb.Space.spins(2000)

        def value(self, states):
            return states[:, 0] - 1

    states = vb.estimate_counts(FirstSpinHigh, evals=1e4).states
    assert states.value == math.inf
    assert states.log_low < 1999 * math.log(2) < states.log_high
    assert format_estimated_count(states).endswith("e601]")


def test_estimate_supports_infinite_penalties_and_wide_entries():
    class Diagonal(vb.Problem):
        space = vb.Space(2, -1000, 1000)

        def value(self, states):
            return np.where(states[:, 0] < 0, -np.inf, -abs(states[:, 0] - states[:, 1]))

    assert_covers(vb.estimate_counts(Diagonal, evals=8e6).classes, 1001)


def test_unreachable_solutions_give_an_empty_count():
    estimate = vb.estimate_counts(Needle, evals=2e5)
    assert estimate.classes == vb.Count()
    assert estimate.states == vb.Count()
    assert "No replica met a solution" in estimate.notes[0]


def test_high_variance_replicas_give_a_valid_lower_bound():
    problem = FluxShell()
    estimate = vb.estimate_counts(problem, evals=2e5)
    state_count, class_count = problem.count_exactly()
    assert estimate.classes.value is None
    assert estimate.classes.high is None
    assert 0 < estimate.classes.low <= class_count
    assert 0 < estimate.states.low <= state_count
    assert "lower bound" in estimate.notes[0]


def test_symmetry_without_orbit_sizes_gives_only_a_state_count():
    estimate = vb.estimate_counts(SumOfSquares, evals=1e6)
    assert_covers(estimate.states, vb.census(SumOfSquares).states)
    assert estimate.classes == vb.Count()
    assert "compute_orbit_sizes" in estimate.notes[0]


def test_solution_that_fails_verify_is_a_contract_error():
    class Inconsistent(Partitions):
        def verify(self, states):
            return np.zeros(len(states), bool)

    with pytest.raises(vb.ContractError, match="verify"):
        vb.estimate_counts(Inconsistent, evals=1e5)


def test_result_depends_on_the_seed_and_not_on_the_cores(monkeypatch):
    counts = []
    for core_count, seed in [(1, 0), (3, 0), (3, 1)]:
        monkeypatch.setattr(threads, "count_available_cores", lambda count=core_count: count)
        counts.append(vb.estimate_counts(SMALL_ADK, evals=1e6, seed=seed, fresh=True).states)
    assert counts[0] == counts[1]
    assert counts[0] != counts[2]


@pytest.mark.usefixtures("empty_ground_truth_cache")
def test_interrupted_estimate_resumes_to_the_same_result(replica_calls):
    expected = vb.estimate_counts(SMALL_ADK, evals=4e6)

    def interrupt(_, evaluations):
        if evaluations > 3e6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        vb.estimate_counts(SMALL_ADK, evals=4e6, fresh=True, progress=interrupt)
    replica_calls.clear()
    assert vb.estimate_counts(SMALL_ADK, evals=4e6).states == expected.states
    assert 0 < len(replica_calls) < expected.replicas / 2
    replica_calls.clear()
    assert vb.estimate_counts(SMALL_ADK, evals=4e6).states == expected.states
    assert replica_calls == []


@pytest.mark.usefixtures("empty_ground_truth_cache")
def test_user_code_is_estimated_again_unless_resumed(replica_calls, capsys):
    call_counts = []
    for resume in (False, False, True):
        replica_calls.clear()
        vb.estimate_counts(Partitions, evals=1e5, resume=resume)
        call_counts.append(len(replica_calls))
    assert min(call_counts[:2]) >= 16
    assert call_counts[2] == 0
    assert capsys.readouterr().err.count("not reused") == 1


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        ("adk:n=1e6", {}, "dimension of at most"),
        (SMALL_ADK, {"evals": 100}, "evals"),
        (SMALL_ADK, {"evals": 1e5 + 0.5}, "evals"),
        (SMALL_ADK, {"evals": math.inf}, "evals"),
        (SMALL_ADK, {"seed": -1}, "seed"),
        (type("ClassesOnly", (SumOfSquares,), {"classes_only": True}), {}, "classes_only"),
    ],
)
def test_bad_input_is_refused(problem, options, message):
    with pytest.raises(vb.InputError, match=message):
        vb.estimate_counts(problem, **options)


def test_command_prints_what_the_function_returns():
    expected = vb.estimate_counts(SMALL_ADK, evals=4e6, seed=2)
    options = ["estimate", "-p", SMALL_ADK, "--evals", "4e6", "--seed", "2"]
    assert json.loads(run_cli(*options, "--json").stdout)["classes"] == vars(expected.classes)
    assert format_estimated_count(expected.classes) in run_cli(*options).stdout


def test_command_exits_with_3_if_no_solution_is_found():
    write_file(
        "empty.py",
        """
        import vacuabench as vb

        class Empty(vb.Problem):
            space = vb.Space(20, 0, 9)

            def value(self, states):
                return -1 - states.sum(axis=1)
        """,
    )
    process = run_cli("estimate", "-p", "empty.py", "--evals", "1e5", exit_code=3)
    assert "No replica met a solution" in process.stdout
