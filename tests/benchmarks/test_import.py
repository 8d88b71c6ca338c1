"""The time to import a large table from another program."""

import numpy as np
import pandas as pd
import pytest

import vacuabench as vb

pytestmark = pytest.mark.slow
ROW_COUNT = 10**6
BAD_ROW_INDEX = 777_777


def test_million_rows_without_a_header(benchmark):
    problem = vb.problem("monad")
    representatives = vb.census(problem).representatives
    rng = np.random.default_rng(0)
    states = np.array(problem.random_images(rng.choice(representatives, ROW_COUNT), rng))
    states[BAD_ROW_INDEX] = 0
    pd.DataFrame(states).to_csv("models.csv", header=False, index=False)
    _, rejected = benchmark.pedantic(vb.import_solutions, ("models.csv", problem, "scan"), rounds=3)
    assert [rejection.where for rejection in rejected] == [f"line {BAD_ROW_INDEX + 1}"]
