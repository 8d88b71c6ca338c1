"""Properties that every registered black-box searcher must have."""

import numpy as np
import pytest

import vacuabench as vb
from support import SumOfSquares
from vacuabench.registry.components import get_registry

BLACK_BOX_SEARCHERS = [
    name for name in get_registry().searchers.names if not vb.searcher(name).white_box
]
EASY_PROBLEMS = ["adk:n=32,delta=3e-3", "monad:b_min=0,b_max=1,c_min=1,c_max=2", SumOfSquares]
EVALUATIONS = 54_321
GFLOWNET_EVALUATIONS = 4321
"""`gflownet` is much slower per evaluation, and needs fewer evaluations to find a solution."""


@pytest.mark.parametrize("problem", EASY_PROBLEMS)
@pytest.mark.parametrize("searcher", BLACK_BOX_SEARCHERS)
def test_default_settings_find_solutions_deterministically(searcher, problem):
    evaluations = GFLOWNET_EVALUATIONS if searcher == "gflownet" else EVALUATIONS
    result = vb.run(problem, searcher, evals=evaluations, seed=1)
    same_seed_result = vb.run(problem, searcher, evals=evaluations, seed=1)
    other_seed_result = vb.run(problem, searcher, evals=evaluations, seed=2)
    assert result.status == "evals"
    assert result.evaluations == evaluations
    assert result.classes > 0
    assert np.array_equal(result.solutions, same_seed_result.solutions)
    assert not np.array_equal(result.solutions, other_seed_result.solutions)
