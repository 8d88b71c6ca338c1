"""The census of `monad`, against known counts and brute force."""

import itertools
import json
import math
from collections import Counter

import numpy as np
import pytest

import vacuabench as vb
from support import ROOT, as_set

EXPECTED_CLASS_COUNTS = {
    "monad": 693,
    "monad:b_min=-1,b_max=2,c_min=0,c_max=3": 14,
    "monad:b_min=-1,b_max=2,c_min=-1,c_max=2": 15,
    "monad:rank_b=5,rank_c=1": 25,
    "monad:manifold=triple-trilinear,b_min=-1,b_max=2,c_min=0,c_max=3": 3280,
}


@pytest.mark.parametrize("spec", EXPECTED_CLASS_COUNTS)
def test_class_count_matches_known_value(spec):
    assert vb.census(spec, fresh=True).classes == EXPECTED_CLASS_COUNTS[spec]


def test_bicubic_census_has_known_counts_and_models():
    census = vb.census("monad")
    problem = census.problem
    known_models = ["O(1,0)^3+O(0,1)^3->O(1,1)+O(2,2)", "O(-1,1)^3+O(2,0)^3->O(1,1)+O(2,2)"]
    known_forms = problem.canonical(list(map(problem.parse, known_models)))
    assert census.states == 1_016_700
    assert list(census.counts().values()) == [208, 485, 193, 61, 439, 277]
    assert as_set(known_forms) < as_set(census.representatives)


def count_orbits_by_brute_force(problem):
    """Evaluate every in-range monad whose B is sorted, and weight it by the orderings of B."""
    h = problem.threefold.h
    rank_b = problem.rank_b

    def list_line_bundles(low, high):
        return np.array(list(itertools.product(range(low, high + 1), repeat=h)), np.int8)

    b_bundles = list_line_bundles(problem.b_min, problem.b_max)
    multisets = itertools.combinations_with_replacement(range(len(b_bundles)), rank_b)
    b_indices = np.fromiter(itertools.chain.from_iterable(multisets), np.int8).reshape(-1, rank_b)
    b_sums = b_bundles[b_indices]
    key_weights = 100 ** np.arange(h)
    c1_keys = b_sums.sum(axis=1) @ key_weights
    order = np.argsort(c1_keys)
    c1_keys = c1_keys[order]
    orbit_sizes = Counter()
    c_bundles = list_line_bundles(problem.c_min, problem.c_max)
    for c in itertools.product(c_bundles, repeat=problem.rank_c):
        c1_key = sum(c) @ key_weights
        rows = order[slice(*np.searchsorted(c1_keys, [c1_key, c1_key + 1]))]
        c_entries = np.tile(np.array(c[:-1], np.int8).ravel(), (len(rows), 1))
        states = np.hstack([b_sums[rows].reshape(len(rows), h * rank_b), c_entries])
        is_perfect = problem.value(states) == 0
        forms = problem.canonical(states[is_perfect])
        for indices, form in zip(b_indices[rows[is_perfect]], forms, strict=True):
            stabilizer_order = math.prod(map(math.factorial, Counter(indices.tolist()).values()))
            orbit_sizes[tuple(form.tolist())] += math.factorial(rank_b) // stabilizer_order
    return orbit_sizes


@pytest.mark.parametrize(
    ("manifold", "rank_c", "gamma", "b_bounds", "c_bounds"),
    [
        ("bicubic", 1, 3, (-1, 2), (0, 4)),
        ("bicubic", 2, 1, (-1, 2), (0, 4)),
        ("bicubic", 2, 12, (-1, 2), (-1, 4)),
        ("bicubic", 3, 6, (-1, 2), (0, 2)),
        ("triple-trilinear", 1, 3, (-1, 1), (0, 3)),
        ("triple-trilinear", 2, 6, (0, 2), (0, 2)),
        ("triple-trilinear", 3, 3, (0, 1), (0, 2)),
        ("tetraquadric", 1, 8, (0, 1), (0, 5)),
        ("tetraquadric", 2, 2, (0, 1), (0, 2)),
        pytest.param("tetraquadric", 3, 8, (0, 1), (1, 2), marks=pytest.mark.slow),
        pytest.param("cicy7447", 1, 8, (0, 1), (0, 5), marks=pytest.mark.slow),
        pytest.param("cicy7447", 2, 4, (0, 1), (0, 2), marks=pytest.mark.slow),
        pytest.param("cicy7447", 3, 4, (0, 1), (0, 1), marks=pytest.mark.slow),
    ],
)
def test_census_matches_brute_force(manifold, rank_c, gamma, b_bounds, c_bounds):
    bounds = dict(zip(["b_min", "b_max", "c_min", "c_max"], b_bounds + c_bounds, strict=True))
    problem = vb.problem(
        "monad", manifold=manifold, rank_b=rank_c + 4, rank_c=rank_c, gamma=gamma, **bounds
    )
    census = vb.census(problem, fresh=True)
    forms = map(tuple, census.representatives.tolist())
    orbit_sizes = dict(zip(forms, census.orbit_sizes.tolist(), strict=True))
    assert census.classes > 0
    assert orbit_sizes == count_orbits_by_brute_force(problem)


def test_shorter_tails_give_same_census(monkeypatch):
    expected = vb.census("monad:gamma=6")
    monkeypatch.setattr("vacuabench.problems.monad.census.MAX_TAIL_LENGTH", 1)
    assert expected.classes > 0
    assert vb.census("monad:gamma=6", fresh=True).digest == expected.digest


@pytest.mark.parametrize("searcher", ["metropolis", "ga-compiled", "random", "uniform"])
@pytest.mark.parametrize(
    "spec", ["monad:gamma=3", "monad:rank_b=7,rank_c=3,b_min=-1,b_max=3,c_max=4"]
)
def test_census_contains_search_results(spec, searcher):
    solutions = vb.run(spec, searcher, evals=1e6, goal=300).found
    assert len(solutions) > 0
    assert np.isin(solutions.class_keys, vb.census(spec).keys).all()


@pytest.mark.slow
def test_recorded_censuses_are_reproducible_and_contain_search_results():
    for entry in json.loads((ROOT / "leaderboards/censuses.json").read_text()):
        census = vb.census(entry["problem"], fresh=True)
        class_keys = vb.run(census.problem, "metropolis", evals=2e7).found.class_keys
        assert census.classes == entry["classes"]
        assert census.states == entry["states"]
        assert census.digest == entry["digest"]
        assert np.isin(class_keys, census.keys).all()


@pytest.mark.parametrize(
    "parameters", ["manifold=cicy7447", "manifold=tetraquadric", "b_min=-60,b_max=60,c_max=60"]
)
def test_infeasible_census_is_refused_with_advice(parameters):
    with pytest.raises(vb.InputError, match="Narrow the box"):
        vb.census(f"monad:{parameters}")
