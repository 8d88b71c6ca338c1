"""The value, walk and normal form of `polytopes`, against reference values and brute force."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vacuabench as vb
from support import peek_from_neighbours, read_reference_rows, search_with
from vacuabench.problems.polytopes.analyzer import PolytopeAnalyzer
from vacuabench.problems.polytopes.hull import compute_max_facet_count

PARAMETERS = ("dimension", "vertices", "low", "high", "points")


def compute_facets_by_brute_force(points):
    """Return each facet as (*normal, offset), by testing the hyperplanes that the points span."""
    count, dimension = points.shape
    subsets = points[np.array(list(itertools.combinations(range(count), dimension)))]
    edges = subsets[:, 1:] - subsets[:, :1]
    minors = [(-1) ** i * np.linalg.det(np.delete(edges, i, axis=2)) for i in range(dimension)]
    normals = np.rint(minors).astype(np.int64).T
    facets = set()
    for normal, subset in zip(normals, subsets, strict=True):
        if normal.any():
            for candidate in (normal // np.gcd.reduce(normal), -normal // np.gcd.reduce(normal)):
                if (points @ candidate).min() == subset[0] @ candidate:
                    facets.add((*candidate.tolist(), -int(subset[0] @ candidate)))
    return facets


def draw_unimodular_matrix(rng, dimension):
    matrix = np.eye(dimension, dtype=np.int64)[rng.permutation(dimension)]
    for _ in range(3):
        source, target = rng.choice(dimension, 2, replace=False)
        matrix[target] = rng.choice([-1, 1]) * matrix[target] + matrix[source]
    return matrix


def test_reference_values_match_explain_batches_and_the_walk():
    rows = read_reference_rows("polytopes-values.jsonl")
    for key, group in itertools.groupby(rows, lambda row: [row[name] for name in PARAMETERS]):
        settings = {name: value for name, value in zip(PARAMETERS, key, strict=True) if value}
        problem = vb.problem("polytopes", **settings)
        group_rows = list(group)
        states = np.array([problem.encode(row["state"]) for row in group_rows])
        expected = pytest.approx([row["value"] for row in group_rows], abs=1e-12)
        assert problem.value(states) == expected
        assert [float(problem.explain(state)["value"]) for state in states] == expected
        assert peek_from_neighbours(problem, states) == expected
        assert problem.verify(states).tolist() == [row["value"] == 0 for row in group_rows]


@given(st.integers(2, 5), st.integers(1, 6), st.sampled_from([1, 2, 16]), st.integers(0, 999))
def test_facets_match_brute_force(dimension, extra_count, bound, seed):
    points = np.random.default_rng(seed).integers(
        -bound, bound + 1, (dimension + extra_count, dimension)
    )
    analyzer = PolytopeAnalyzer(dimension)
    analyzer.load(points)
    assert analyzer.codimension == dimension - np.linalg.matrix_rank(points - points[0])
    if not analyzer.codimension:
        facets = np.column_stack([analyzer.normals, analyzer.offsets]).tolist()
        assert sorted(map(tuple, facets)) == sorted(compute_facets_by_brute_force(points))


@given(st.integers(2, 5), st.integers(0, 999))
def test_lattice_points_match_brute_force(dimension, seed):
    random_points = np.random.default_rng(seed).integers(-3, 4, (4, dimension))
    analyzer = PolytopeAnalyzer(dimension)
    analyzer.load(np.vstack([random_points, np.eye(dimension, dtype=int), [[0] * dimension]]))
    box = np.array(list(itertools.product(range(-3, 4), repeat=dimension)))
    expected = box[(box @ analyzer.normals.T + analyzer.offsets >= 0).all(axis=1)]
    assert analyzer.list_lattice_points().tolist() == expected.tolist()


@pytest.mark.parametrize(
    "spec",
    [
        "dimension=2",
        "dimension=2,vertices=3,low=-1,high=1",
        "dimension=3",
        "dimension=3,low=-1,high=1",
        "dimension=3,vertices=5,low=-1,high=1,points=6",
        "dimension=4,vertices=20,low=-1,high=1",
        "dimension=5,vertices=7,low=-1,high=1",
        "dimension=5,vertices=16,low=-1,high=1",
    ],
)
def test_incremental_values_equal_full_evaluations(spec):
    problem = vb.problem(f"polytopes:{spec}")
    states = []
    peeked_values = []

    def search(run):
        walkers = run.walkers(2)
        for step in range(3000):
            move = walkers.propose(1)
            peeked_values.append(walkers.peek(1, move))
            if step % 5 == 0:
                walkers.peek(0, walkers.propose(0))  # overwrites the hull that `commit` reuses
            walkers.commit(1, move)
            states.append(walkers.states[1].copy())
        run.stop("all steps are recorded")

    search_with(search, problem)
    assert peeked_values == problem.value(np.array(states)).tolist()


@given(st.integers(2, 5), st.integers(0, 5), st.integers(0, 999))
def test_canonical_form_is_invariant_and_equivalent(dimension, zero_column_count, seed):
    rng = np.random.default_rng(seed)
    problem = vb.problem("polytopes", dimension=dimension, vertices=8, low=-16, high=16)
    points = rng.integers(-2, 3, (8, dimension))
    points[:, : zero_column_count // 2] = 0
    image = rng.permutation(points) @ draw_unimodular_matrix(rng, dimension)
    form, image_form = problem.canonical([points.ravel(), image.ravel()])
    assert form.tolist() == image_form.tolist()
    if np.abs(form).max() <= 16:
        assert problem.value(form) == problem.value(points.ravel())


@pytest.mark.parametrize("dimension", [3, 4, 5])
def test_nothing_overflows_at_the_limits(dimension):
    rng = np.random.default_rng(0)
    problem = vb.problem("polytopes", dimension=dimension, vertices=60, low=-16, high=16)
    for point_count in [dimension + 1, 12, 60] * 5:
        points = rng.integers(13, 17, (point_count, dimension))
        points *= rng.choice([-1, 1], points.shape)
        state = problem.encode(points)
        assert problem.canonical(state).tolist() == problem.canonical(-state).tolist()
        if point_count <= 12:
            offsets = np.array([facet[-1] for facet in compute_facets_by_brute_force(points)])
            distance = Fraction(int(np.abs(offsets - 1).sum()), len(offsets) * dimension * 32)
            assert problem.explain(state)["value"] == -int(offsets.min() <= 0) - distance


def test_max_facet_count_is_that_of_the_cyclic_polytope():
    for dimension in (2, 3, 4, 5):
        points = np.arange(-3, 5)[:, None] ** np.arange(1, dimension + 1)
        assert compute_max_facet_count(dimension, 8) == len(compute_facets_by_brute_force(points))


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("dimension=2", (6, -3, 4, None)),
        ("dimension=3", (14, -7, 8, None)),
        ("points=9", (14, -7, 8, 9)),
        ("dimension=4", (7, -3, 4, 8)),
        ("dimension=4,vertices=9", (9, -3, 4, None)),
        ("dimension=5,points=9", (8, -3, 4, 9)),
    ],
)
def test_defaults_depend_on_the_dimension(spec, expected):
    problem = vb.problem(f"polytopes:{spec}")
    assert (problem.vertices, problem.low, problem.high, problem.points) == expected


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("dimension=1", "dimension=1"),
        ("dimension=6", "dimension=6"),
        ("vertices=3", "vertices must exceed dimension=3"),
        ("vertices=61", "vertices=61"),
        ("points=4", "points must exceed"),
        ("dimension=4,points=5", "points must exceed"),
        ("dimension=4,points=70", "implies vertices=69"),
        ("dimension=2,points=65", "exceeds the 64 lattice points"),
        ("low=0", "low=0"),
        ("high=17", "high=17"),
    ],
)
def test_invalid_parameters_raise_input_error(spec, message):
    with pytest.raises(vb.InputError, match=message):
        vb.problem(f"polytopes:{spec}")
