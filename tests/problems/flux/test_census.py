"""The census of `flux`, and the searchers and files that are checked against it."""

import numpy as np
import pytest

import vacuabench as vb
from support import enumerate_states, run_cli
from vacuabench.problems.flux import census as flux_census


@pytest.mark.parametrize(
    ("manifold", "bound", "tadpole_bound", "group_order", "class_count", "state_count"),
    [
        ("p11169", 8, 276, 1, 0, 0),
        ("p11169", 127, 276, 1, 30, 60),
        ("p11169", 300, 276, 1, 34, 68),
        ("cicy7884", 50, 87, 2, 77, 168),
        ("cicy7862", 4, 74, 24, 188, 5_040),
        ("cicy7862", 8, 74, 24, 2_346, 82_876),
        pytest.param("cicy7669", 20, 53, 6, 15, 114, marks=pytest.mark.slow),
        pytest.param("cicy7447", 4, 52, 120, 132, 17_330, marks=pytest.mark.slow),
    ],
)
def test_census_matches_independent_counts(
    manifold, bound, tadpole_bound, group_order, class_count, state_count
):
    problem = vb.problem("flux", manifold=manifold, bound=bound)
    census = vb.census(problem, fresh=True)
    assert problem.facts() == {"Q": tadpole_bound, "|G|": group_order}
    assert census.classes == class_count
    assert census.states == state_count


@pytest.mark.parametrize("spec", ["flux:bound=2", "flux:manifold=cicy7884,bound=10"])
def test_census_matches_brute_force(spec, monkeypatch):
    monkeypatch.setattr(flux_census, "_INITIAL_CAPACITY", 1)
    problem = vb.problem(spec)
    states = enumerate_states(problem.space)
    solutions = states[problem.verify(states)]
    assert len(solutions) > 0
    forms, orbit_sizes = np.unique(problem.canonical(solutions), axis=0, return_counts=True)
    census = vb.census(problem, fresh=True)
    assert census.representatives.tolist() == forms.tolist()
    assert census.orbit_sizes.tolist() == orbit_sizes.tolist()


def test_infeasible_census_is_refused_with_a_feasible_bound():
    with pytest.raises(vb.InputError, match=r"bound=100 takes about .* Use bound=\d+ or less"):
        vb.census("flux:bound=100")


@pytest.mark.parametrize("suffix", [".csv", ".json", ".m", ".npy"])
def test_exported_census_imports_completely(suffix):
    spec = "flux:manifold=p11169,bound=300"
    run_cli("export", "-p", spec, "--census", f"vacua{suffix}")
    result, rejected = vb.import_solutions(f"vacua{suffix}", spec, "exported")
    assert rejected == []
    assert result.solutions.tolist() == vb.census(spec).representatives.tolist()


@pytest.mark.slow
def test_metropolis_finds_more_classes_than_random():
    random_result = vb.run("flux", "random", evals=500_000)
    metropolis_result = vb.run("flux", "metropolis", evals=500_000)
    assert metropolis_result.classes > 5 * random_result.classes
    assert set(metropolis_result.found.class_keys) <= set(vb.census("flux").keys)


@pytest.mark.slow
def test_problem_passes_check():
    run_cli("check", "flux")
