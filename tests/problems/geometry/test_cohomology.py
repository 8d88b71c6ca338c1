"""Line bundle cohomology, against reference values and exact identities."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vacuabench as vb
from support import read_reference_rows, write_file
from vacuabench.problems import monad
from vacuabench.problems.geometry.cohomology.perturbation import WorkCounter, WorkLimitError
from vacuabench.problems.geometry.cohomology.solver import CohomologySolver
from vacuabench.problems.geometry.random_cicys import get_random_cicy

CONFIGURATIONS = {
    row["number"]: row["configuration"] for row in read_reference_rows("cicy-matrices.jsonl")
}
REFERENCE_ROWS = read_reference_rows("cicy-cohomology.jsonl")
WORK_LIMIT = 10**8


def create_problem(number):
    path = write_file(f"{number}.json", json.dumps(CONFIGURATIONS[number]))
    return vb.problem("lines", configuration=path)


@st.composite
def draw_line_bundles(draw):
    h = draw(st.integers(2, 6))
    cicy = get_random_cicy(h, draw(st.integers(0, 9)))
    return cicy, draw(st.lists(st.integers(-2, 2), min_size=h, max_size=h))


def count_nonzero_compositions(cicy, k):
    """Return the number of degrees in which D² ≠ 0, and the highest order of any block."""
    complex_ = CohomologySolver(cicy).create_complex(k, WorkCounter(WORK_LIMIT))
    degrees = range(min(complex_.dimensions, default=0), max(complex_.dimensions, default=0))
    blocks = {degree: complex_.list_blocks(degree) for degree in degrees}
    matrices = {degree: complex_.build_matrix(degree, blocks[degree]) for degree in degrees}
    ranks = [(matrices[degree + 1] * matrices[degree]).rank() for degree in degrees[:-1]]
    orders = [
        (source.subset ^ target.subset).bit_count() - 1
        for degree in degrees
        for source, target in blocks[degree]
    ]
    return np.count_nonzero(ranks), max(orders, default=0)


@pytest.mark.parametrize("number", sorted({row["number"] for row in REFERENCE_ROWS}))
def test_cohomology_matches_reference(number):
    problem = create_problem(number)
    for row in REFERENCE_ROWS:
        if row["number"] == number:
            assert problem.compute_cohomology(row["k"]) == tuple(row["h"]), row


def test_cohomology_matches_pycicy_on_monad_manifolds():
    solvers = {}
    for row in read_reference_rows("cohomology.jsonl"):
        name = row["manifold"]
        if name not in solvers:
            solvers[name] = CohomologySolver(monad.manifold(name).cicy)
        assert solvers[name].compute_cohomology(row["k"]) == tuple(row["h"]), row


@pytest.mark.parametrize(
    ("number", "k", "expected"),
    [(6675, (-2, -1, 0, -2), (0, 0, 0, 77)), (4882, (2, 0, -1, 2, 0, -1), (0, 1, 0, 0))],
)
def test_cohomology_is_correct_with_higher_differentials(number, k, expected):
    problem = create_problem(number)
    solver = CohomologySolver(problem.cicy)
    failure_count, max_order = count_nonzero_compositions(problem.cicy, k)
    assert problem.compute_cohomology(k) == expected
    assert solver.solve_complex(k, WorkCounter(WORK_LIMIT)) == expected
    assert max_order >= 2
    assert failure_count == 0


def test_cohomology_is_not_invariant_under_the_symmetry_group():
    problem = vb.problem("lines:manifold=cicy7487")
    assert problem.compute_cohomology((0, -1, 1, 1, 1)) == (1, 1, 0, 0)
    assert problem.compute_cohomology((-1, 0, 1, 1, 1)) == (0, 0, 0, 0)


@given(draw_line_bundles())
def test_serre_duality_holds_with_other_coefficients(line_bundle):
    cicy, k = line_bundle
    cohomology = CohomologySolver(cicy, seed=1).solve_complex(k, WorkCounter(WORK_LIMIT))
    dual_k = [-degree for degree in k]
    dual = CohomologySolver(cicy, seed=2).solve_complex(dual_k, WorkCounter(WORK_LIMIT))
    assert cohomology == dual[::-1]


@given(draw_line_bundles())
def test_alternating_sum_is_index(line_bundle):
    cicy, k = line_bundle
    h0, h1, h2, h3 = CohomologySolver(cicy).compute_cohomology(k)
    cube = np.einsum("ijl,i,j,l", cicy.intersections, k, k, k)
    assert min(h0, h1, h2, h3) >= 0
    assert 12 * (h0 - h1 + h2 - h3) == 2 * cube + cicy.c2 @ k


@given(draw_line_bundles())
def test_differential_squares_to_zero(line_bundle):
    failure_count, _ = count_nonzero_compositions(*line_bundle)
    assert failure_count == 0


@given(draw_line_bundles())
def test_shortcuts_match_ranks_of_full_complex(line_bundle):
    cicy, k = line_bundle
    solver = CohomologySolver(cicy)
    complex_ = solver.create_complex(k, WorkCounter(WORK_LIMIT))
    ranks = {t: complex_.build_matrix(t, complex_.list_blocks(t)).rank() for t in range(-1, 4)}
    expected = tuple(complex_.dimensions[t] - ranks[t - 1] - ranks[t] for t in range(4))
    assert solver.compute_cohomology(k) == expected


def test_work_limit_does_not_depend_on_cache():
    cicy = create_problem(4882).cicy
    k = (2, 0, -1, 2, 0, -1)
    work = WorkCounter(WORK_LIMIT)
    CohomologySolver(cicy).solve_complex(k, work)
    solver = CohomologySolver(cicy)
    for _ in range(2):
        with pytest.raises(WorkLimitError, match="not computed"):
            solver.compute_cohomology(k, work_limit=10)
        assert solver.compute_cohomology(k) == (0, 1, 0, 0)
        repeated_work = WorkCounter(WORK_LIMIT)
        solver.solve_complex(k, repeated_work)
        assert repeated_work.total == work.total


@pytest.mark.parametrize(
    ("k", "message"),
    [
        ((1, 2), "list of 5 integers"),
        ((0.5, 0, 0, 0, 0), "got 0.5"),
        ((900, -900, 900, -900, 900), "not computed"),
    ],
)
def test_invalid_or_oversized_line_bundle_is_refused(k, message):
    with pytest.raises(vb.InputError, match=message):
        vb.problem("lines").compute_cohomology(k)
