"""Speculative evaluation of a numpy problem's neighbours never changes a run."""

import numpy as np
import pytest

import vacuabench as vb
from support import SumOfSquares

MOVE_COUNT = 10


@pytest.mark.parametrize("searcher", ["metropolis", "tempering"])
def test_results_are_equal_with_and_without_speculation(searcher, monkeypatch):
    batch_sizes = []

    class Counting(SumOfSquares):
        def value(self, states):
            batch_sizes.append(len(states))
            return super().value(states)

    result = vb.run(Counting, searcher, evals=20_000)
    assert MOVE_COUNT in batch_sizes
    monkeypatch.setattr("vacuabench.engine.numpy_landscape.MAX_MOVE_COUNT", 0)
    expected = vb.run(Counting, searcher, evals=20_000)
    assert np.array_equal(result.best_curve.evaluations, expected.best_curve.evaluations)
    assert np.array_equal(result.found.stamps["evaluations"], expected.found.stamps["evaluations"])
    assert np.array_equal(result.found.hits, expected.found.hits)


def test_speculation_is_disabled_once_a_value_depends_on_its_batch():
    batch_count = 0

    class BatchDependent(SumOfSquares):
        def value(self, states):
            nonlocal batch_count
            values = super().value(states)
            if len(states) != MOVE_COUNT:
                return values
            batch_count += 1
            return values * (1 + 1e-15) if batch_count > 20 else values

    assert vb.run(BatchDependent, "metropolis", evals=50_000).evaluations == 50_000
    assert 20 < batch_count < 50
