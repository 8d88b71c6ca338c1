"""The value of `lines`, against reference values and independent algorithms."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import vacuabench as vb
from support import read_reference_rows, search_with, write_file

GROUP_ORDERS = {
    "cicy7862": 24,
    "cicy7447": 120,
    "cicy7487": 120,
    "cicy6770": 12,
    "cicy5302": 720,
    "cicy2544": 16,
}
REFERENCE_ROWS = read_reference_rows("lines-values.jsonl")
REFERENCE_CASES = sorted({(row["manifold"], row["gamma"]) for row in REFERENCE_ROWS})
SEEDS = st.integers(0, 2**32)
NINE_FACTOR_MATRIX = """
    1,1,0,0,0,0
    1,1,0,0,0,0
    0,0,1,1,0,0
    0,0,1,1,0,0
    0,0,0,0,1,1
    0,0,0,0,1,1
    1,0,1,0,0,0
    0,0,0,1,1,0
    0,1,0,0,0,1
"""


@pytest.mark.parametrize(("manifold", "gamma"), REFERENCE_CASES)
def test_explain_batch_and_walk_match_reference_values(manifold, gamma):
    problem = vb.problem("lines", manifold=manifold, gamma=gamma)
    rows = [row for row in REFERENCE_ROWS if (row["manifold"], row["gamma"]) == (manifold, gamma)]
    states = np.array([problem.encode(row["K"], "rows") for row in rows])
    expected_values = [float(Fraction(row["value"])) for row in rows]
    for row, state in zip(rows, states, strict=True):
        expected = {key: row[key] for key in row.keys() - {"manifold", "gamma", "K"}}
        expected["value"] = Fraction(row["value"])
        assert expected.items() <= problem.explain(state).items()
    assert problem.value(states).tolist() == expected_values
    walk_values = []

    def peek_from_neighbours(run):
        walkers = run.walkers()
        for state in states:
            walkers.jump(0, state)
            move = walkers.propose(0)
            walkers.commit(0, move)
            inverse = walkers.inverse(move)
            if walkers.allowed(0, inverse):
                walk_values.append(walkers.peek(0, inverse))
            else:
                walk_values.append(walkers.place(0, state))

    search_with(peek_from_neighbours, problem)
    assert walk_values == expected_values


@pytest.mark.parametrize(
    "spec",
    [
        "lines:gamma=3,k_min=-1,k_max=2",
        "lines:manifold=cicy2544",
        "lines:configuration=nine.csv,k_min=-15",
    ],
)
def test_incremental_values_match_definition_over_long_walk(spec):
    write_file("nine.csv", NINE_FACTOR_MATRIX)
    problem = vb.problem(spec)
    values = []
    states = []

    def walk_randomly(run):
        walkers = run.walkers()
        for _ in range(3000):
            move = walkers.propose(0)
            values.append(walkers.peek(0, move))
            changes = walkers.changes(0, move)
            walkers.commit(0, move)
            assert (walkers.states[0, changes[:, 0]] == changes[:, 1]).all()
            states.append(walkers.states[0].copy())

    search_with(walk_randomly, problem)
    assert problem.value(np.array(states)).tolist() == values
    summands = problem.summands(np.array(states))
    assert summands.min() >= problem.k_min
    assert summands.max() <= problem.k_max


@given(st.integers(4, 10), st.sampled_from([1, 3, 15]), SEEDS)
def test_slope_and_chern_terms_match_numpy_on_random_manifolds(h, bound, seed):
    rng = np.random.default_rng(seed)
    problem = vb.problem("lines", h=h, instance=int(rng.integers(100)), k_min=-15, k_max=15)
    state = rng.integers(-bound, bound + 1, 4 * h)
    k = problem.decode(state)
    intersections = problem.cicy.intersections
    combinations = np.array(list(itertools.product(range(-2, 3), repeat=4))) @ k[:4]
    forms = combinations @ intersections.reshape(h, -1)
    is_one_signed = (forms > 0).any(axis=1) != (forms < 0).any(axis=1)
    c2 = -np.einsum("ijl,aj,al->i", intersections, k, k) // 2
    explanation = problem.explain(state)
    assert explanation["slope"] == is_one_signed.sum() // 2
    assert explanation["anomaly"] == np.maximum(0, c2 - problem.cicy.c2).sum()


@pytest.mark.parametrize("manifold", GROUP_ORDERS)
@given(SEEDS, st.integers(1, 4))
def test_obstruction_matches_linear_programming(manifold, seed, rank):
    problem = vb.problem("lines", manifold=manifold)
    rng = np.random.default_rng(seed)
    basis = rng.integers(-1, 2, (rank, problem.cicy.h))
    basis[:, -1] -= np.clip(basis.sum(axis=1), -1, 1)  # Small row sums make both results common.
    k = np.clip(rng.integers(-1, 2, (4, rank)) @ basis, -7, 8)
    equations = k @ problem.cicy.directions.T
    program = linprog(
        np.ones(equations.shape[1]), A_eq=equations, b_eq=np.zeros(4), bounds=(1, None)
    )
    assert problem.explain(k.ravel())["obstructed"] == (program.status != 0)


@given(SEEDS)
def test_solution_set_is_invariant(seed):
    problem = vb.problem("lines:manifold=cicy6770")
    rng = np.random.default_rng(seed)
    solutions = rng.choice(vb.census(problem).representatives, 20)
    images = problem.random_images(solutions, rng)
    assert problem.verify(images).all()
    assert (problem.canonical(images) == solutions).all()


@pytest.mark.parametrize(("manifold", "order"), GROUP_ORDERS.items())
def test_symmetry_group_has_known_order(manifold, order):
    assert vb.problem("lines", manifold=manifold).facts()["|G|"] == order


def test_kahler_class_makes_every_slope_vanish():
    problem = vb.problem("lines")
    for state in vb.census(problem).representatives:
        t = np.array(problem.explain(state)["kahler_class"])
        slopes = np.einsum("ijl,ai,j,l", problem.cicy.intersections, problem.decode(state), t, t)
        assert t.min() > 0
        assert abs(slopes).max() < 1e-7


def test_refinement_filters_census_and_search():
    class DistinctSummands(vb.Refined, type(vb.problem("lines"))):
        def accepts(self, states):
            return ~self.kinds(states)["repeated summand"]

    repeated_count = vb.census("lines").counts()["repeated summand"]
    refined_census = vb.census(DistinctSummands)
    class_keys = vb.run(DistinctSummands, "tempering", goal=5, evals=5e6).found.class_keys
    assert repeated_count > 0
    assert refined_census.classes == 93 - repeated_count
    assert np.isin(class_keys, refined_census.keys).sum() == 5


@pytest.mark.slow
def test_searchers_outperform_published_genetic_algorithm():
    runs = [vb.run("lines", "tempering", seed=seed, goal=93, evals=4e7) for seed in range(10)]
    assert np.median([run.evaluations for run in runs]) <= 2e7
    for searcher in ("actor-critic", "ga-compiled"):
        assert vb.run("lines", searcher, evals=6e6).classes > 7
