"""The census, best known lists and files of `polytopes`, with PALP as an independent oracle."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import vacuabench as vb
from support import require_program, run_cli, write_file
from vacuabench.problems.polytopes.palp_format import parse_matrices

OCTAHEDRON = "3 6  a comment\n1 0 0 -1 0 0\n0 1 0 0 -1 0\n0 0 1 0 0 -1\n"


def run_palp(option, text):
    command = [require_program("poly-5d.x"), f"-f{option}"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def compute_palp_normal_forms(problem, states):
    return [rows for _, rows in parse_matrices(run_palp("N", problem.format_records(states)))]


def count_points_with_palp(problem, states):
    """Return the number of lattice points of each reflexive state. Only those have an N: field."""
    output = run_palp("g", problem.format_records(states))
    return [int(count) for count in re.findall(r"M:(\d+) \d+ N:", output)]


@pytest.fixture(scope="module")
def census():
    return vb.census("polytopes")


def test_census_has_the_published_counts_by_vertices(census):
    counts = census.counts()
    expected = [48, 250, 611, 964, 1051, 801, 405, 143, 37, 8, 1]
    assert census.classes == 4319
    assert census.orbit_sizes is None
    assert [counts[f"{count} vertices"] for count in range(4, 15)] == expected


def test_census_has_the_published_counts_by_points(census):
    point_counts = census.problem.annotate(census.representatives)["point_count"]
    expected = [1, 7, 23, 54, 135, 207, 314, 373, 416, 413]
    assert np.bincount(point_counts)[5:15].tolist() == expected
    assert point_counts == count_points_with_palp(census.problem, census.representatives)


@pytest.mark.parametrize(
    ("spec", "class_count"),
    [
        ("dimension=2", 16),
        ("dimension=2,low=-2,high=2,vertices=3", 5),
        ("vertices=5,low=-6,high=6", 48 + 250),
        ("points=8", 54),
    ],
)
def test_census_applies_vertices_and_points(spec, class_count):
    assert vb.census(f"polytopes:{spec}").classes == class_count


@pytest.mark.parametrize(
    ("spec", "message"), [("dimension=4", "got dimension=4"), ("low=-5", "low <= -6")]
)
def test_infeasible_census_is_refused(spec, message):
    with pytest.raises(vb.InputError, match=message):
        vb.census(f"polytopes:{spec}")


def test_palp_normal_forms_import_as_all_classes(census):
    text = run_palp("N", census.problem.format_records(census.representatives))
    matrices = [np.array(rows) for _, rows in parse_matrices(text)]
    assert len({matrix.tobytes() for matrix in matrices}) == 4319
    assert sum(matrix.min() < -7 or matrix.max() > 8 for matrix in matrices) == 57
    result, rejected = vb.import_solutions(write_file("palp.txt", text), "polytopes", "palp")
    assert rejected == []
    assert set(result.found.class_keys) == set(census.keys)


@pytest.mark.parametrize(
    ("dimension", "point_count", "class_count"),
    [(4, 6, 3), (4, 7, 25), (4, 8, 168), (4, 9, 892), (5, 7, 9), (5, 8, 120), (5, 9, 1427)],
)
def test_palp_confirms_the_best_known_lists(dimension, point_count, class_count):
    problem = vb.problem("polytopes", dimension=dimension, points=point_count)
    states = problem.list_known_solutions()
    assert len(states) == class_count
    assert problem.verify(states).all()
    assert len(np.unique(problem.canonical(states), axis=0)) == len(states)
    assert len(set(map(str, compute_palp_normal_forms(problem, states)))) == len(states)
    assert count_points_with_palp(problem, states) == [point_count] * len(states)


def test_run_stores_one_state_for_each_class(census):
    result = vb.run("polytopes", "metropolis", evals=200_000)
    assert result.found.hits.sum() > 2 * result.classes
    assert len(result.solutions) == result.classes
    assert set(result.found.class_keys) <= set(census.keys)


def test_genetic_algorithm_starts_from_the_starting_states():
    problem = vb.problem("polytopes:low=-11,high=11")
    result = vb.run(problem, "ga", evals=100)
    assert np.abs(result.best_state).max() == 2


@pytest.mark.parametrize(
    "text",
    [
        OCTAHEDRON,
        "\ufeffMy polytopes\r\n\r\n" + OCTAHEDRON.replace("\n", "\r\n\r\n").replace(" ", "\t"),
        "M:7 6 N:27 8 Pic:17 Cor:0\n1 0 0 -1 0 0\n0 1 0 0 -1 0\n0 0 1 0 0 -1\n",
        "7 3\n1 0 0\n0 1 0\n0 0 1\n0 0 0\n-1 0 0\n0 -1 0\n0 0 -1\n",
        "3 6\n1 500 70 -1 -500 -70\n0 1 99 0 -1 -99\n0 0 1 0 0 -1\n",
    ],
    ids=["columns", "as saved", "summary", "rows with the origin", "outside the box"],
)
def test_forms_of_one_palp_matrix_give_one_class(text):
    problem = vb.problem("polytopes")
    Path("polytope.txt").write_bytes(text.encode())
    result, rejected = vb.import_solutions("polytope.txt", problem, "palp")
    expected = problem.canonical(problem.parse(OCTAHEDRON))
    assert rejected == []
    assert problem.canonical(result.solutions).tolist() == expected.tolist()
    assert "reflexive" in run_cli("explain", "-p", "polytopes", "polytope.txt").output


def test_matrix_with_more_points_than_the_limit_is_reduced_to_its_vertices():
    cube = np.indices((5, 5, 5)).reshape(3, -1) - 2
    problem = vb.problem("polytopes")
    assert np.abs(problem.explain(problem.encode(cube))["vertices"]).tolist() == [[2, 2, 2]] * 8


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3 4\n1 0 0 -1\n0 1 0 -1\n", "line 1: expected 3 rows"),
        ("3 4\n1 0 0 -1\n0 1 0\n0 0 1 -1\n", "line 3: expected 4 integers"),
        (OCTAHEDRON + "1 1 1 1 1 1\n", "line 5: expected a PALP header"),
        ("2 4\n1 0 -1 0\n0 1 0 -1\n", "dimension=3"),
        ("3 4\n30 0 0 -1\n0 30 0 -1\n0 0 30 -1\n", "No change of basis"),
        (OCTAHEDRON, "6 vertices, more than vertices=5"),
        (OCTAHEDRON * 2, "got 2 PALP matrices"),
    ],
)
def test_invalid_matrix_raises_input_error(text, message):
    with pytest.raises(vb.InputError, match=message):
        vb.problem("polytopes:vertices=5").parse(text)


@pytest.mark.parametrize("suffix", [".txt", ".csv", ".json", ".m", ".npy"])
def test_exported_census_imports_completely(suffix):
    spec = "polytopes:dimension=2"
    run_cli("export", "-p", spec, "--census", f"polygons{suffix}")
    result, rejected = vb.import_solutions(f"polygons{suffix}", spec, "exported")
    assert rejected == []
    assert set(result.found.class_keys) == set(vb.census(spec).keys)


@pytest.mark.slow
def test_problem_passes_check():
    run_cli("check", "polytopes")
