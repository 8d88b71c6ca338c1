import numpy as np
import pytest

import vacuabench as vb
from vacuabench.analysis.separation import find_separated_solutions


@pytest.mark.parametrize("searcher", ["swap", "differencing", "metropolis:reshuffle=3"])
def test_separated_solutions_agree_with_the_definition(searcher):
    result = vb.run("adk:n=3001", searcher, goal=400, evals=1e10)
    states = result.solutions
    expected = []
    for index, state in enumerate(states):
        if all(np.count_nonzero(state != states[other]) >= 50 for other in expected):
            expected.append(index)
    assert find_separated_solutions(result.found, 50, 100).tolist() == expected[:100]
