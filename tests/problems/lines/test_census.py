"""The census of `lines`, against an independent census, the published scan and brute force."""

import hashlib
import itertools

import numpy as np
import pytest

import vacuabench as vb
from support import as_set, enumerate_states, write_file

# The scan is that of Anderson, Constantin, Gray, Lukas and Palti (arXiv:1307.4787). Each digest is
# the start of the SHA-256 of the sorted canonical forms of its models, as signed bytes.
PUBLISHED_DIGESTS = {
    ("cicy7862", 2): "28ba8ca556efa6ec",
    ("cicy7862", 4): "e243fe0aecdcea6c",
    ("cicy7447", 2): "a8a89f805d3c014a",
    ("cicy7447", 4): "ad0c5dcbb29fe566",
    ("cicy6770", 2): "34b8de073eb8d0d9",
}
UNPUBLISHED_MODELS = {
    ("cicy7447", 4): [
        "O(-1,-1,1,2,0) + O(-1,1,0,0,-1) + O(0,0,-1,1,1) + O(1,0,0,-2,5) + O(1,0,0,-1,-5)",
        "O(-2,0,0,1,1) + O(0,-1,1,0,-1) + O(0,1,0,-1,-2) + O(1,0,-1,0,7) + O(1,0,0,0,-5)",
    ],
    ("cicy6770", 2): [
        "O(-2,0,0,1,1) + O(-1,0,0,-1,1) + O(1,-1,1,0,0) + O(1,0,-1,1,0) + O(1,1,0,-1,-2)"
    ],
}


@pytest.mark.parametrize(
    ("parameters", "class_count", "count_without_equivariance", "state_count"),
    [
        ("manifold=tetraquadric", 10, 10, 11_520),
        ("manifold=cicy7862,gamma=4", 57, 58, 92_640),
        ("gamma=2", 93, 93, 1_005_600),
        ("gamma=4", 354, 432, 3_967_200),
        ("manifold=cicy6770", 331, 331, None),
        ("manifold=cicy5302,k_min=-5,k_max=5", 442, 442, None),
        pytest.param("manifold=cicy5302", 442, None, None, marks=pytest.mark.slow),
        ("manifold=cicy7862,k_min=-2,k_max=2", 5, None, None),
        ("k_min=-2,k_max=2", 56, None, None),
        ("manifold=cicy5302,k_min=-2,k_max=2", 296, None, None),
        ("manifold=cicy2544,k_min=-2,k_max=2", 34_420, 39_325, None),
    ],
)
def test_counts_match_independent_census(
    parameters, class_count, count_without_equivariance, state_count
):
    census = vb.census(f"lines:{parameters}")
    assert census.classes == class_count
    if state_count:
        assert census.states == state_count
    if count_without_equivariance:
        relaxed_census = vb.census(f"lines:{parameters},equivariance=false")
        assert relaxed_census.classes == count_without_equivariance


@pytest.mark.parametrize(("manifold", "gamma"), PUBLISHED_DIGESTS)
def test_census_is_published_scan_plus_known_models(manifold, gamma):
    problem = vb.problem("lines", manifold=manifold, gamma=gamma, equivariance=False)
    forms = as_set(vb.census(problem).representatives)
    for model in UNPUBLISHED_MODELS.get((manifold, gamma), []):
        state = problem.parse(model)
        forms.remove(tuple(problem.canonical(state)[0].tolist()))
        has_kahler_class = isinstance(problem.explain(state)["kahler_class"], list)
        assert has_kahler_class == (manifold == "cicy7447")
    digest = hashlib.sha256(np.array(sorted(forms), np.int8).tobytes()).hexdigest()
    assert digest.startswith(PUBLISHED_DIGESTS[manifold, gamma])


@pytest.mark.parametrize(
    ("matrix", "gamma", "bound"),
    [("2\n2\n2\n2", 2, 1), ("1 1\n1 1\n2 0\n1 2", 1, 1), ("2\n2\n3", 1, 2)],
)
def test_census_matches_brute_force(matrix, gamma, bound):
    path = write_file("matrix.txt", matrix)
    problem = vb.problem("lines", configuration=path, gamma=gamma, k_min=-bound, k_max=bound)
    h = problem.cicy.h
    bundles = enumerate_states(vb.Space(h, -bound, bound))
    triples = np.array(list(itertools.combinations_with_replacement(range(len(bundles)), 3)))
    expected_forms = set()
    for index, fourth in enumerate(bundles):
        first_three = bundles[triples[triples[:, -1] <= index]]
        is_in_range = (abs(first_three.sum(axis=1) + fourth) <= bound).all(axis=1)
        prefixes = first_three[is_in_range].reshape(-1, 3 * h)
        states = np.hstack([prefixes, np.tile(fourth, (len(prefixes), 1))])
        expected_forms |= as_set(problem.canonical(states[problem.value(states) == 0]))
    assert as_set(vb.census(problem).representatives) == expected_forms


def test_orbit_sizes_match_census():
    census = vb.census("lines:manifold=cicy6770")
    images = census.problem.random_images(census.representatives, np.random.default_rng(0))
    assert census.problem.compute_orbit_sizes(images).tolist() == census.orbit_sizes.tolist()


def test_orbit_sizes_match_brute_force_in_and_out_of_range():
    problem = vb.problem("lines", configuration=write_file("q.txt", "3\n3"), k_min=-1, k_max=1)
    states = enumerate_states(problem.space)
    _, class_indices, class_sizes = np.unique(
        problem.canonical(states), axis=0, return_inverse=True, return_counts=True
    )
    assert problem.compute_orbit_sizes(states).tolist() == class_sizes[class_indices].tolist()


def test_infeasible_census_suggests_smaller_box():
    with pytest.raises(vb.InputError, match="k_min=-6,k_max=6 would do"):
        vb.census("lines:manifold=cicy2544")
