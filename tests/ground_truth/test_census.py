import datetime
import json

import numpy as np
import pytest

import vacuabench as vb
from support import SumOfSquares, as_set, enumerate_states, run_cli, write_file
from vacuabench.ground_truth import brute_force
from vacuabench.problems.monad import Monad

DATA_FILE_PROBLEM = """
    from pathlib import Path
    import numpy as np
    import vacuabench as vb

    class Listed(vb.Problem):
        space = vb.Space(4, 0, 9)

        def value(self, states):
            listed = np.array(Path("listed.txt").read_text().split(), int)
            return np.where(np.isin(states @ [1000, 100, 10, 1], listed), 0, -1)
"""


@pytest.fixture
def solved_units(monkeypatch):
    """Return a list that records each unit solved by a census plan of `monad`."""
    units = []
    plan_class = type(Monad().census_plan())
    solve = plan_class.solve

    def record_unit(plan, unit, cancelled):
        units.append(unit)
        return solve(plan, unit, cancelled)

    monkeypatch.setattr(plan_class, "solve", record_unit)
    return units


def interrupt_halfway(fraction, _):
    if fraction > 0.5:
        raise KeyboardInterrupt


def test_brute_force_finds_every_class():
    problem = SumOfSquares(total=26)
    states = enumerate_states(problem.space)
    solutions = states[problem.value(states) == 0]
    census = vb.census(problem)
    assert census.states == len(solutions)
    assert as_set(census.representatives) == as_set(problem.canonical(solutions))
    assert census.representatives.tolist() == sorted(census.representatives.tolist())


def test_census_supports_wide_entries_and_a_narrow_canonical_form():
    class Circle(vb.Problem):
        space = vb.Space(2, -400, 400)

        def value(self, states):
            return -abs((states**2).sum(axis=1) - 325**2)

        def canonical(self, states):
            return abs(states).min(axis=1, keepdims=True)

    census = vb.census(Circle)
    # 325 = 5² · 13, so there are 4 · 5 · 3 points on the circle.
    assert census.states == 60
    assert sorted(census.orbit_sizes) == [4] + [8] * 7
    assert not Circle().value(census.representatives).any()


def test_classes_only_census_counts_no_states():
    class ClassesOnly(SumOfSquares):
        classes_only = True

    census = vb.census(ClassesOnly)
    assert census.classes == vb.census(SumOfSquares).classes
    assert census.orbit_sizes is None
    assert census.states is None
    assert "states" not in repr(census)


def test_large_space_is_refused():
    class Large(SumOfSquares):
        space = vb.Space(9, -4, 4)

    with pytest.raises(vb.InputError, match="narrow its space"):
        vb.census(Large)


def test_built_in_census_is_cached(solved_units):
    first = vb.census("monad", fresh=True)
    solved_units.clear()
    assert vb.census("monad").digest == first.digest
    assert solved_units == []


def test_cache_key_depends_on_the_weights_file():
    class_counts = []
    for weights in ("1 1 1 1", "1 1 1 3"):
        write_file("weights.txt", weights)
        class_counts.append(vb.census("adk:weights=weights.txt,mu=0").classes)
    assert class_counts == [6, 2]


@pytest.mark.usefixtures("empty_ground_truth_cache")
def test_interrupted_census_resumes(solved_units):
    expected = vb.census("monad")
    unit_count = len(solved_units)
    with pytest.raises(KeyboardInterrupt):
        vb.census("monad", fresh=True, progress=interrupt_halfway)
    solved_units.clear()
    resumed = vb.census("monad")
    assert 0 < len(solved_units) < unit_count / 2
    assert resumed.digest == expected.digest
    assert np.array_equal(resumed.orbit_sizes, expected.orbit_sizes)


def test_damaged_cache_entry_is_recomputed(empty_ground_truth_cache):
    expected = vb.census("adk:n=12,delta=1e-2")
    (path,) = empty_ground_truth_cache.rglob("*.npz")
    path.write_bytes(path.read_bytes()[:-50])
    assert vb.census("adk:n=12,delta=1e-2").digest == expected.digest


@pytest.mark.usefixtures("empty_ground_truth_cache")
def test_user_code_is_recomputed_unless_resumed():
    write_file("listed.py", DATA_FILE_PROBLEM)
    write_file("listed.txt", "1234")
    assert "not reused" not in run_cli("census", "-p", "listed.py").stderr
    write_file("listed.txt", "1234 4321")
    assert vb.census("listed.py", resume=True).classes == 1
    process = run_cli("census", "-p", "listed.py", "--json")
    assert json.loads(process.stdout)["classes"] == 2
    assert "--resume" in process.stderr


@pytest.mark.usefixtures("empty_ground_truth_cache")
def test_partial_results_of_user_code_are_reused_only_on_request(monkeypatch):
    monkeypatch.setattr(brute_force, "_STATES_PER_UNIT", 1000)
    first_fractions = {}
    for resume in (False, True):
        with pytest.raises(KeyboardInterrupt):
            vb.census(SumOfSquares, progress=interrupt_halfway)
        fractions = []
        vb.census(
            SumOfSquares,
            resume=resume,
            progress=lambda fraction, _, log=fractions: log.append(fraction),
        )
        first_fractions[resume] = fractions[0]
    assert first_fractions[False] < 0.1
    assert first_fractions[True] > 0.5


def test_fresh_and_resume_exclude_each_other():
    assert "only one" in run_cli("census", "-p", "monad", "--fresh", "--resume", exit_code=2).stderr


@pytest.mark.usefixtures("empty_ground_truth_cache", "ample_ground_truth_time")
@pytest.mark.parametrize(
    ("listed", "reason", "expected_count"),
    [
        ("1234 4321", None, 2),
        ("1234", "a representative fails verify", 1),
        ("1234 4321 5555", "a run holds a class that it lacks", 3),
    ],
)
def test_report_discards_an_outdated_census_of_user_code(listed, reason, expected_count):
    write_file("listed.py", DATA_FILE_PROBLEM)
    write_file("listed.txt", "1234 4321")
    vb.census("listed.py")
    write_file("listed.txt", listed)
    vb.run("listed.py", "random", evals=2e5, out="runs")
    options = ["report", "runs", "-p", "listed.py", "--only", "completeness"]
    data = json.loads(run_cli(*options, "--json").stdout)
    assert data["completeness"]["listed"]["true_classes"] == expected_count
    assert [reason in note for note in data["notes"]] == ([True] if reason else [])
    assert f"computed on {datetime.date.today()}" in run_cli(*options).stdout


@pytest.mark.parametrize("original", [Monad, SumOfSquares])
def test_refinement_that_splits_a_class_is_refused(original):
    class FirstEntryPositive(vb.Refined, original):
        def accepts(self, states):
            return states[:, 0] > 0

    with pytest.raises(vb.ContractError, match="constant on each class"):
        vb.census(FirstEntryPositive)


def test_command_reports_totals_and_kinds():
    data = json.loads(run_cli("census", "-p", "monad", "--json").stdout)
    assert data["classes"] == 693
    assert data["kinds"]["splits once reduced"] == 193
    assert "1,016,700" in run_cli("census", "-p", "monad").stdout


def test_command_accepts_an_empty_census():
    process = run_cli("census", "-p", "adk:n=10,delta=1e-13", "--json")
    assert json.loads(process.stdout)["classes"] == 0


def test_command_refuses_an_infeasible_census():
    assert "census of adk" in run_cli("census", "-p", "adk", exit_code=2).stderr
