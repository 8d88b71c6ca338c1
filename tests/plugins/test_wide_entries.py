"""Tests of the built-in searchers on entries that do not fit int8."""

import numpy as np
import pytest

import vacuabench as vb


class FarCorner(vb.Problem):
    """The solutions are the states whose entries all exceed 200."""

    space = vb.Space(2, -300, 300)

    def value(self, states):
        return -np.maximum(201 - states, 0).sum(axis=1).astype(float)


@pytest.mark.parametrize("searcher", ["tempering", "ga-compiled"])
def test_finds_solutions_beyond_int8(searcher):
    result = vb.run(FarCorner, searcher, evals=10_000)
    assert result.classes > 20
    assert (result.solutions > 200).all()
