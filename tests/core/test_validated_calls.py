"""The harness validates what a problem's methods return, and protects its own states."""

import numpy as np
import pytest

import vacuabench as vb
from support import SumOfSquares, run_cli, write_file

INVALID_PROBLEM = """
    import numpy as np
    import vacuabench as vb

    class Invalid(vb.Problem):
        space = vb.Space(2, 0, 3)
        size = 4

        def value(self, states):
            return {}
"""


def test_canonical_form_may_lie_outside_the_space():
    class Scaled(SumOfSquares):
        def canonical(self, states):
            return 1000 * np.sort(states**2, axis=1)

    expected_class_count = vb.census(SumOfSquares).classes
    assert vb.census(Scaled).classes == expected_class_count
    assert vb.run(Scaled, "random", evals=1e5).classes == expected_class_count


def test_value_that_modifies_its_argument_does_not_change_the_census():
    class InPlace(SumOfSquares):
        def value(self, states):
            states **= 2
            return -np.abs(states.sum(axis=1) - self.total)

    assert vb.census(InPlace).digest == vb.census(SumOfSquares).digest


@pytest.mark.parametrize("result", ["states[:, 0] * np.nan", "states[:, 0] + 9", "states", "0.0"])
def test_census_rejects_invalid_values(result):
    write_file("invalid.py", INVALID_PROBLEM.format(result))
    assert "invalid.value" in run_cli("census", "-p", "invalid.py", exit_code=2).stderr
