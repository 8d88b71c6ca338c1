"""Nanoseconds per evaluation through `vb.run`, recording included. Run with `make bench`."""

import numpy as np
import pytest

import vacuabench as vb


class PlainNumpy(vb.Problem):
    space = vb.Space(12, -7, 7)

    def value(self, states):
        return -np.abs((states**2).sum(axis=1) - 170)


class PlainPython(vb.Searcher):
    def search(self, run):
        walkers = run.walkers()
        while True:
            move = walkers.propose(0)
            walkers.peek(0, move)
            walkers.commit(0, move)


CASES = {
    "python": ("monad", PlainPython, 3e5),
    "numpy": (PlainNumpy, "metropolis", 1e6),
    "numpy-tempering": (PlainNumpy, "tempering", 1e6),
    "adk-1e6": ("adk:n=1e6,delta=1e-10", "metropolis", 1e8),
    "adk-1e7": ("adk:n=1e7,delta=1e-11", "metropolis", 1e8),
    "monad": ("monad", "metropolis", 2e7),
    "monad-paper-moves": ("monad", "metropolis:moves=actions,temperature=0.7", 2e7),
    "lines": ("lines", "metropolis", 1e7),
    "flux": ("flux", "metropolis", 1e7),
    "polytopes": ("polytopes", "metropolis", 2e6),
    "polytopes-tempering": ("polytopes", "tempering", 2e6),
    "lines-h7": ("lines:h=7,k_min=-3,k_max=3", "metropolis", 3e6),
    "lines-h10": ("lines:h=10,k_min=-3,k_max=3", "metropolis", 3e6),
    "lines-h7-random": ("lines:h=7,k_min=-3,k_max=3", "random", 1e6),
    "lines-h10-random": ("lines:h=10,k_min=-3,k_max=3", "random", 1e6),
    "monad-random": ("monad", "random", 3e6),
}


@pytest.mark.parametrize("case", CASES)
def test_evaluations(benchmark, case):
    spec, searcher, evals = CASES[case]
    problem = vb.problem(spec)
    result = benchmark.pedantic(
        lambda: vb.run(problem, searcher, evals=evals), rounds=5, warmup_rounds=1
    )
    benchmark.extra_info["ns_per_evaluation"] = 1e9 * benchmark.stats["median"] / evals
    assert result.evaluations == evals
