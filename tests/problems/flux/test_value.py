"""The value, walk, symmetry and notation of `flux`."""

import itertools
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vacuabench as vb
from support import peek_from_neighbours, read_reference_rows, run_cli, search_with

PAPER_SPEC = "flux:manifold=p11169,bound=300"
PAPER_STATE = [-16, 50, 3, -4]


def write_geometry(kappa, c2, h21=100, **optional):
    path = Path("geometry.json")
    path.write_text(json.dumps({"kappa": kappa, "c2": c2, "h21": h21} | optional))
    return path


def draw_symmetric_tensor(rng, h, max_entry):
    tensor = rng.integers(0, max_entry + 1, (h, h, h))
    return tensor[*np.sort(np.indices((h, h, h)), axis=0)]


def compute_exact_values(problem, states):
    return [float(problem.explain(state)["value"]) for state in states]


def test_reference_values_match_explain_batches_and_the_walk():
    rows = read_reference_rows("flux-values.jsonl")
    groups = itertools.groupby(rows, lambda row: (row["manifold"], row["bound"]))
    for (manifold, bound), group in groups:
        problem = vb.problem("flux", manifold=manifold, bound=bound)
        group_rows = list(group)
        states = np.array([problem.encode(row) for row in group_rows])
        for state, row in zip(states, group_rows, strict=True):
            penalties = {name: Fraction(text) for name, text in row["penalties"].items()}
            assert problem.explain(state)["penalties"] == penalties
        expected = pytest.approx([row["value"] for row in group_rows], abs=1e-12)
        assert problem.value(states) == expected
        assert peek_from_neighbours(problem, states) == expected
        assert problem.verify(states).tolist() == [row["value"] == 0 for row in group_rows]


def test_explain_gives_the_flat_direction_of_the_papers_example():
    explanation = vb.problem(PAPER_SPEC).explain(PAPER_STATE)
    assert explanation["solution"]
    assert explanation["p"] == ["2/5", "3/10"]
    assert explanation["d3_charge"] == 124


def test_explain_command_prints_p_as_fractions():
    output = run_cli("explain", "-p", PAPER_SPEC, "M = (-16, 50), K = (3, -4)").output
    assert "2/5" in output
    assert "3/10" in output


@pytest.mark.parametrize("spec", ["flux", "flux:manifold=p11169,bound=1000"])
def test_incremental_values_equal_full_evaluations(spec):
    problem = vb.problem(spec)

    def search(run):
        walkers = run.walkers(2)
        for _ in range(300):
            move = walkers.propose(1)
            peeked_value = walkers.peek(1, move)
            walkers.commit(1, move)
            assert peeked_value == walkers.value(1)
            assert peeked_value == problem.value(walkers.states[1])
        run.stop("all steps are checked")

    assert search_with(search, problem).evaluations == 600


def test_values_are_exact_where_determinants_exceed_64_bits():
    rng = np.random.default_rng(0)
    hyperplanes = np.vstack([np.eye(4, dtype=int), [[2, -1, 3, 0]]]).tolist()
    kappa = draw_symmetric_tensor(rng, 4, 3000).tolist()
    path = write_geometry(kappa, [24] * 4, hyperplanes=hyperplanes)
    problem = vb.problem("flux", geometry=path, bound=1000)
    assert problem.landscape().evaluator.needs_residues
    states = rng.integers(-1000, 1001, (200, 8))
    states[:10, 4:] = 0
    expected = pytest.approx(compute_exact_values(problem, states), abs=1e-12)
    assert problem.value(states) == expected
    assert peek_from_neighbours(problem, states) == expected


def test_overflow_neither_hides_nor_creates_a_solution():
    """Scaling κ by 2^16 multiplies det N by 2^64, and leaves the direction of p as it is."""
    kappa = vb.problem("flux").threefold.kappa
    path = write_geometry((kappa << 16).tolist(), [24] * 4, h21=68)
    scaled_problem = vb.problem("flux", geometry=path, bound=4)
    original_problem = vb.problem("flux", bound=4)
    census = vb.census(original_problem)
    states = np.vstack([census.representatives, np.random.default_rng(0).integers(-4, 5, (999, 8))])
    assert scaled_problem.value(states) == pytest.approx(original_problem.value(states), abs=1e-12)
    assert (scaled_problem.value(states) == 0).tolist() == original_problem.verify(states).tolist()
    assert scaled_problem.verify(states).tolist() == original_problem.verify(states).tolist()
    assert vb.census(scaled_problem).digest == census.digest


@pytest.mark.slow
@pytest.mark.parametrize("h", [1, 3, 6, 8])
def test_values_match_the_definition_for_other_h(h):
    rng = np.random.default_rng(h)
    kappa = draw_symmetric_tensor(rng, h, 20) + 1
    problem = vb.problem("flux", geometry=write_geometry(kappa.tolist(), [12] * h), bound=4)
    states = rng.integers(-4, 5, (200, 2 * h))
    expected = pytest.approx(compute_exact_values(problem, states), abs=1e-12)
    assert problem.value(states) == expected
    assert peek_from_neighbours(problem, states) == expected


@given(st.lists(st.integers(-2, 2), min_size=8, max_size=8))
def test_canonical_form_and_orbit_size_match_brute_force(state):
    problem = vb.problem("flux")
    fluxes = np.reshape(state, (2, 4))
    orbit = {
        tuple((sign * fluxes[:, order]).ravel().tolist())
        for order in itertools.permutations(range(4))
        for sign in (1, -1)
    }
    assert tuple(problem.canonical([state])[0].tolist()) == min(orbit)
    assert problem.compute_orbit_sizes([state]).tolist() == [len(orbit)]


def test_symmetry_group_preserves_the_hyperplanes():
    kappa = vb.problem("flux").threefold.kappa.tolist()
    hyperplanes = [*np.eye(4, dtype=int).tolist(), [1, 1, -1, 0]]
    problem = vb.problem("flux", geometry=write_geometry(kappa, [24] * 4, hyperplanes=hyperplanes))
    assert problem.threefold.symmetry_group.tolist() == [[0, 1, 2, 3], [1, 0, 2, 3]]


@pytest.mark.parametrize(
    "text",
    [
        "M = (-16, 50), K = (3, -4)",
        "k=[3,−4]; m=[−16,50]",
        "[[-16, 50], [3, -4]]",
        "{-16, 50, 3, -4}",
    ],
)
def test_notations_give_the_same_state(text):
    assert vb.problem(PAPER_SPEC).parse(text).tolist() == PAPER_STATE


@pytest.mark.parametrize("text", ["M = (1, 2)", "M=(1,2), M=(1,2)", "M=(1,x), K=(1,2)", "[1,2,3]"])
def test_malformed_notation_raises_input_error(text):
    with pytest.raises(vb.InputError, match="Expected"):
        vb.problem(PAPER_SPEC).parse(text)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kappa": None}, "'kappa' is missing"),
        ({"kappa": [[1, 2], [2, 1]]}, "kappa must be a 3-dimensional array"),
        ({"kappa": [[[1, 2]]]}, r"shape \(h, h, h\)"),
        ({"kappa": [[[9, 3], [3, 1]], [[3, 2], [1, 0]]]}, "kappa must be symmetric"),
        ({"kappa": [[[1, 1], [1, 1]], [[1, 1], [1, 1]]]}, "singular for every M"),
        ({"kappa": np.ones((13, 13, 13)).tolist()}, "limit is h=12"),
        ({"c2": [102, 36.5]}, "c2 must hold integers .* got 36.5"),
        ({"c2": [102]}, "c2 must have h=2 entries, got 1"),
        ({"h21": -1}, "h21 must be at least 0"),
        ({"h21": "many"}, "h21 must be an integer"),
        ({"hyperplanes": [[1, 1], [2, 2]]}, "rank h=2, got rank 1"),
        ({"hyperplanes": [[1, 0], [0, 1], [-1, -1]]}, "cone is empty"),
        ({"hyperplanes": [[1, 0, 0]]}, "h=2 columns"),
    ],
)
def test_degenerate_geometry_raises_input_error(changes, message):
    valid_geometry = {"kappa": [[[9, 3], [3, 1]], [[3, 1], [1, 0]]], "c2": [102, 36], "h21": 272}
    with pytest.raises(vb.InputError, match=message):
        vb.problem("flux", geometry=write_geometry(**valid_geometry | changes))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("bound=0", "bound=0"),
        ("bound=40000", "bound=40000"),
        ("manifold=cicy2544,bound=1000", r"too large for exact arithmetic.* limit is bound=\d+"),
        ("manifold=p11169,geometry=empty.json", "cannot be combined"),
        ("geometry=empty.json", "not valid JSON"),
    ],
)
def test_invalid_parameters_raise_input_error(spec, message):
    Path("empty.json").touch()
    with pytest.raises(vb.InputError, match=message):
        vb.problem(f"flux:{spec}")
