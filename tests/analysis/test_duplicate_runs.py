"""Runs of a searcher that ignores its seed count as one run."""

import numpy as np

import vacuabench as vb
from support import SumOfSquares
from vacuabench.analysis.pooling import group_by_searcher


class FixedSeed(vb.Searcher):
    def search(self, run):
        run.evaluate(np.random.default_rng(0).integers(-4, 5, (3000, 5)))


def test_identical_runs_count_once():
    results = [vb.run(SumOfSquares, FixedSeed, seed=seed, evals=2000) for seed in range(4)]
    assert len(group_by_searcher(results)["fixed-seed"]) == 1


def test_runs_without_solutions_are_not_duplicates():
    results = [vb.run("monad", "random", seed=seed, evals=5) for seed in range(4)]
    assert len(group_by_searcher(results)["random"]) == 4
