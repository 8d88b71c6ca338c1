"""The time of a default report against the number of settings."""

import numpy as np
import pytest

import vacuabench as vb

SEED_COUNT = 3


@pytest.mark.slow
@pytest.mark.parametrize("setting_count", [50, 500])
def test_default_report(benchmark, setting_count):
    problem = vb.problem("adk:n=20,delta=1e-3")
    for temperature in np.geomspace(0.1, 1e4, setting_count):
        searcher = vb.searcher("metropolis", temperature=temperature)
        for seed in range(SEED_COUNT):
            vb.run(problem, searcher, seed=seed, evals=2000, out="runs")
    text = benchmark.pedantic(lambda: repr(vb.report("runs")), rounds=3, warmup_rounds=1)
    assert f"{setting_count} searchers" in text
