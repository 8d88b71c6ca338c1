"""The terms of `monad`, against values from other programs."""

from fractions import Fraction

import numpy as np
import pytest

import vacuabench as vb
from support import read_reference_rows, search_with
from vacuabench.problems import monad

REFERENCE_ROWS = read_reference_rows("monad-values.jsonl")
REFERENCE_CASES = sorted({(row["manifold"], len(row["C"])) for row in REFERENCE_ROWS})


def load_reference_case(manifold, rank_c):
    problem = vb.problem("monad", manifold=manifold, rank_b=rank_c + 4, rank_c=rank_c)
    rows = [row for row in REFERENCE_ROWS if (row["manifold"], len(row["C"])) == (manifold, rank_c)]
    states = np.array([problem.encode((row["B"], row["C"])) for row in rows])
    return problem, states, [float(Fraction(row["value"])) for row in rows]


def test_sections_and_index_match_pycicy():
    for row in read_reference_rows("cohomology.jsonl"):
        manifold = monad.manifold(row["manifold"])
        h0, h1, h2, h3 = row["h"]
        assert manifold.h0(row["k"]) == h0, row
        assert manifold.h0([-degree for degree in row["k"]]) == h3, row
        assert manifold.index(row["k"]) == h0 - h1 + h2 - h3, row


@pytest.mark.parametrize(
    ("name", "c2"),
    [("bicubic", 36), ("triple-trilinear", 36), ("tetraquadric", 24), ("cicy7447", 24)],
)
def test_second_chern_class_matches_known_value(name, c2):
    assert set(monad.manifold(name).c2) == {c2}


def test_degeneracy_matches_groebner_bases():
    for row in read_reference_rows("degeneracy.jsonl"):
        assert monad.explain(row["manifold"], row["B"], row["C"])["d_deg"] == row["d_deg"], row


def test_explain_matches_reference_terms():
    for row in REFERENCE_ROWS:
        explanation = monad.explain(row["manifold"], row["B"], row["C"])
        assert {key: explanation[key] for key in row} == row | {"value": Fraction(row["value"])}


@pytest.mark.parametrize(("manifold", "rank_c"), REFERENCE_CASES)
def test_batch_evaluation_matches_reference_values(manifold, rank_c):
    problem, states, expected_values = load_reference_case(manifold, rank_c)
    assert problem.value(states).tolist() == expected_values
    assert problem.verify(states).tolist() == [value == 0 for value in expected_values]


@vb.kernel
def peek_from_neighbours(walkers, target, neighbour, out):
    """From some neighbours of `target`, record the peeked and committed values of moves to it."""
    count = 0
    for first_move in range(0, walkers.moves, 7):
        walkers.place(0, target)
        if not walkers.allowed(0, first_move):
            continue
        walkers.commit(0, first_move)
        walkers.read(0, neighbour)
        for second_move in range(walkers.moves):
            walkers.place(1, neighbour)
            if walkers.allowed(1, second_move):
                peeked_value = walkers.peek(1, second_move)
                walkers.commit(1, second_move)
                difference_count = 0
                for position in range(len(target)):
                    difference_count += walkers.entry(1, position) != target[position]
                if difference_count == 0:
                    out[count, 0] = peeked_value
                    out[count, 1] = walkers.value(1)
                    count += 1
    return count


@pytest.mark.parametrize(("manifold", "rank_c"), REFERENCE_CASES)
def test_walk_matches_reference_values(manifold, rank_c):
    problem, states, expected_values = load_reference_case(manifold, rank_c)

    def compare_values(run):
        walkers = run.walkers(2)
        values = np.zeros((1000, 2))
        for state, expected in zip(states, expected_values, strict=True):
            count = peek_from_neighbours(walkers, state, state.copy(), values)
            assert count > 0
            assert (values[:count] == expected).all()

    assert search_with(compare_values, problem).status == "finished"


def test_sections_of_sub_block_are_detected():
    b = [[-1, 1]] * 3 + [[1, -1], [3, 3], [4, 4]]
    explanation = monad.explain("bicubic", b, [[1, 4], [4, 5]])
    assert explanation["value"] == 0
    assert explanation["has_sections"]


def test_common_line_bundles_cancel():
    explanation = monad.explain("bicubic", [[1, 0], [1, 1], [1, 1], [0, 1]], [[1, 1], [2, 2]])
    assert explanation["reduced"] == "O(0,1) + O(1,0) + O(1,1) -> O(2,2)"
