"""Problems with wide entries, a short canonical form and `classes_only`, through every command."""

import json

import numpy as np
import pytest

import vacuabench as vb
from support import as_set, run_cli, write_file
from vacuabench.registry.components import get_registry

# Both entries exceed int8. The 48 solutions have 12 first entries, which are the classes.
PROBLEM_MODULE = """
    import numpy as np
    import vacuabench as vb

    class Band(vb.Problem):
        classes_only = {}
        space = vb.Space(2, [1000, -310], [1011, -290])

        def value(self, states):
            return -np.maximum(0, np.abs(2 * states[:, 1] + 601) - 3)

        def canonical(self, states):
            return 100 * states[:, :1] - self.value(states)[:, None]
"""
SOLUTIONS = {(first, second) for first in range(1000, 1012) for second in range(-302, -298)}
CLASS_COUNT = 12
BLACK_BOX_SEARCHERS = [
    pytest.param(name, marks=() if name in ("random", "metropolis") else pytest.mark.slow)
    for name in get_registry().searchers.names
    if not get_registry().searchers.load(name).white_box and name != "program"
]


@pytest.fixture(params=[False, True], ids=["all-states", "classes-only"])
def classes_only(request):
    write_file("band.py", PROBLEM_MODULE.format(request.param))
    return request.param


@pytest.mark.parametrize("searcher", BLACK_BOX_SEARCHERS)
def test_each_black_box_searcher_finds_all_classes(searcher, classes_only):
    result = vb.run("band.py", searcher, evals=5000)
    assert result.classes == CLASS_COUNT
    assert as_set(result.solutions) <= SOLUTIONS
    assert (len(result.solutions) == CLASS_COUNT) == classes_only


def test_census_has_orbit_sizes_unless_only_classes_matter(classes_only):
    census = vb.census("band.py")
    assert census.classes == CLASS_COUNT
    assert as_set(census.representatives) <= SOLUTIONS
    if classes_only:
        assert census.orbit_sizes is None
    else:
        assert census.orbit_sizes.tolist() == [4] * CLASS_COUNT
    assert json.loads(run_cli("census", "-p", "band.py", "--json").stdout)["classes"] == CLASS_COUNT


@pytest.mark.parametrize("suffix", ["csv", "json", "npy"])
def test_solutions_round_trip_through_export_and_import(classes_only, suffix):
    result = vb.run("band.py", "random", evals=5000, out="runs")
    run_cli("export", "runs", "-p", "band.py", "--solutions", f"solutions.{suffix}")
    run_cli("import", f"solutions.{suffix}", "-p", "band.py", "--name", "other", "--out", "other")
    (imported,) = vb.load("other")
    assert np.array_equal(imported.solutions, result.solutions)
    assert np.array_equal(imported.found.class_keys, result.found.class_keys)


def test_report_compares_runs_with_the_census(classes_only):
    for searcher in ("random", "metropolis"):
        for seed in range(3):
            vb.run("band.py", searcher, seed=seed, evals=2000, out="runs")
    output = run_cli("report", "runs", "-p", "band.py").stdout
    assert "Completeness" in output
    assert "failed on" not in output


def test_contract_checks_pass(classes_only):
    assert "passed" in run_cli("check", "band.py").stdout


def test_environment_stays_in_the_space(classes_only):
    with vb.environment("band.py", seed=0, evals=300) as environment:
        environment.reset()
        while True:
            _, _, is_solved, is_truncated, _ = environment.step(environment.action_space.sample())
            if is_solved or is_truncated:
                environment.reset()
    solutions = as_set(environment.result().solutions)
    assert solutions
    assert solutions <= SOLUTIONS
