"""Tests of `swap`, `differencing` and `uniform`."""

import numpy as np
import pytest
from scipy import stats

import vacuabench as vb
from support import SumOfSquares
from vacuabench_plugins.differencing.blocks import HEAP_ITEM_DTYPE, partition_numbers


@pytest.mark.parametrize("mu", [0.1, -0.85])
@pytest.mark.parametrize("distribution", ["normal", "uniform", "constant", "stepwise"])
@pytest.mark.parametrize("searcher", ["swap", "differencing"])
def test_adk_searchers_solve_every_distribution(searcher, distribution, mu):
    result = vb.run(f"adk:dist={distribution},mu={mu}", searcher, goal=500, evals=1e6)
    assert result.status == "goal"
    assert result.record.searcher.white_box


def test_differencing_reaches_a_window_that_metropolis_cannot():
    problem = vb.problem("adk:n=1e3,delta=1e-12")
    assert vb.run(problem, "differencing", goal=100, evals=1e4).classes == 100
    assert vb.run(problem, "metropolis", evals=1e7).classes == 0


def test_partition_matches_a_reference_karmarkar_karp():
    magnitudes = np.random.default_rng(0).integers(1 << 40, size=60)
    heap = np.array(list(zip(magnitudes, range(60), strict=True)), HEAP_ITEM_DTYPE)
    signs = np.zeros(60, np.int64)
    partition_numbers(heap, np.zeros((59, 2), np.int64), signs)
    remaining = sorted(magnitudes.tolist())
    while len(remaining) > 1:
        remaining = sorted([*remaining[:-2], remaining[-1] - remaining[-2]])
    assert set(signs) == {-1, 1}
    assert signs @ magnitudes == remaining[0]


@pytest.mark.parametrize(
    ("searcher", "problem"),
    [
        ("swap", "monad"),
        ("differencing", SumOfSquares),
        ("uniform", "monad:manifold=cicy7447"),
        ("uniform", SumOfSquares),
    ],
)
def test_problem_without_the_required_structure_is_skipped(searcher, problem):
    result = vb.run(problem, searcher, evals=10)
    assert result.status == "skipped"
    assert result.record.reason


def test_uniform_hits_every_perfect_monad_equally_often():
    problem = vb.problem("monad:rank_b=5,rank_c=1")
    hits = vb.run(problem, "uniform", evals=1e5).found.hits
    assert len(hits) == vb.census(problem).states
    assert stats.chisquare(hits).pvalue > 1e-3
