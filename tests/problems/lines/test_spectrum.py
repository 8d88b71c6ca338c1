"""The spectrum of line bundle sums, and `spectrum=true`."""

import csv
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import vacuabench as vb
from support import run_cli, write_file
from vacuabench.problems.geometry.cohomology.perturbation import WorkLimitError
from vacuabench.problems.geometry.cohomology.solver import CohomologySolver

MULTIPLETS = ("10", "10bar", "5bar", "5")
MODEL = "O(-1,-1,1,2,0) + O(-1,1,0,0,-1) + O(0,0,-1,1,1) + O(1,0,0,-2,2) + O(1,0,0,-1,-2)"


@pytest.mark.parametrize(
    ("manifold", "gamma", "count_without_10bar", "count_with_higgs", "final_count"),
    [
        ("cicy7862", 2, 10, 8, 5),
        ("cicy7862", 4, 52, 45, 31),
        ("cicy7447", 2, 89, 45, 38),
        ("cicy7447", 4, 325, 169, 153),
    ],
)
def test_counts_match_independent_computation(
    manifold, gamma, count_without_10bar, count_with_higgs, final_count
):
    census = vb.census(f"lines:manifold={manifold},gamma={gamma}")
    columns = census.problem.annotate(census.representatives)
    counts = {name: np.array(columns[name]) for name in MULTIPLETS}
    assert (counts["10"] - counts["10bar"] == 3 * gamma).all()
    assert (counts["5bar"] - counts["5"] == 3 * gamma).all()
    assert (counts["10bar"] == 0).sum() == count_without_10bar
    assert ((counts["10bar"] == 0) & (counts["5"] >= 1)).sum() == count_with_higgs
    assert vb.census(census.problem.but(spectrum=True)).classes == final_count


def test_classes_are_orbits_of_automorphisms():
    census = vb.census("lines:manifold=cicy7487")
    refined_census = vb.census("lines:manifold=cicy7487,spectrum=true")
    problem = refined_census.problem
    summands = census.representatives.reshape(-1, 4, 5)
    images = summands[:, :, problem.cicy.symmetry_group].swapaxes(1, 2).reshape(-1, 20)
    forms = np.unique(problem.canonical(images), axis=0)
    assert census.classes == 93
    assert len(forms) == 459
    assert problem.compute_orbit_sizes(forms).sum() == census.states
    assert refined_census.classes == 156
    assert refined_census.representatives.tolist() == forms[problem.verify(forms)].tolist()


def test_exotics_cost_one_tenth_only_where_other_terms_vanish():
    problem = vb.problem("lines:manifold=cicy7862,spectrum=true")
    candidates = vb.census("lines:manifold=cicy7862").representatives
    explanations = [problem.explain(state) for state in candidates]
    penalties = [explanation["penalties"]["exotics"] for explanation in explanations]
    assert sorted(penalties) == [0] * 5 + [Fraction(1, 10)] * 5
    assert problem.value(candidates).tolist() == [-float(penalty) for penalty in penalties]
    assert [explanation["value"] for explanation in explanations] == [
        -penalty for penalty in penalties
    ]
    assert problem.explain(np.ones(16, int))["penalties"]["exotics"] == 0


def test_search_finds_exactly_the_census():
    census = vb.census("lines:manifold=cicy7862,k_min=-3,k_max=3,gamma=4,spectrum=true")
    result = vb.run(census.problem, "tempering", goal=census.classes, evals=2e7)
    assert census.classes > 0
    assert sorted(result.found.class_keys) == sorted(census.keys)


def test_export_and_explain_give_same_spectrum():
    problem = vb.problem("lines:manifold=cicy7862")
    run_cli("export", "-p", problem.spec, "--census", "models.csv")
    rows = list(csv.DictReader(Path("models.csv").read_text().splitlines()))
    assert len(rows) == 10
    for row in rows:
        spectrum = problem.explain(problem.parse(row["bundle"]))["spectrum"]
        assert spectrum == {name: int(row[name]) for name in MULTIPLETS}


def test_spectrum_beyond_work_limit_is_not_computed():
    problem = vb.problem("lines:k_min=-15,k_max=15")
    large_state = np.tile([15, -15, 15, -15, 15], 4)
    columns = problem.annotate(np.array([large_state, problem.parse(MODEL)]))
    assert problem.explain(large_state)["spectrum"] == "not computed"
    assert columns["10"] == [
        "not computed",
        problem.explain(problem.parse(MODEL))["spectrum"]["10"],
    ]


def test_uncomputed_spectrum_stops_census_and_run(monkeypatch):
    def exceed_limit(*_):
        raise WorkLimitError

    monkeypatch.setattr(CohomologySolver, "compute_cohomology", exceed_limit)
    spec = "lines:manifold=cicy7862,k_min=-2,k_max=2,spectrum=true"
    with pytest.raises(vb.InputError, match=r"the spectrum of O\(.* is not computed"):
        vb.census(spec, fresh=True)
    with pytest.raises(vb.InputError, match=r"the spectrum of O\(.* is not computed"):
        vb.run(spec, "metropolis", evals=1e7)


def test_import_names_failed_terms_without_computing_cohomology(monkeypatch):
    monkeypatch.delattr(CohomologySolver, "compute_cohomology")
    path = write_file("models.txt", MODEL)
    output = run_cli("import", path, "-p", "lines:gamma=1", "--name", "scan", "--json", exit_code=3)
    (rejection,) = json.loads(output.stdout)["rejected"]
    assert rejection["cause"] == "It fails index (3/128)."


def test_overridden_explain_replaces_inherited_penalties():
    class RenamedTerms(type(vb.problem("lines"))):
        def explain(self, state):
            return {"value": -1, "penalties": {"renamed": 1}}

    assert RenamedTerms().explain_penalties(np.zeros(20, int)) == {"renamed": 1}
