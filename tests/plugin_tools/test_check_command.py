"""The command `vacuabench check`."""

import pytest

from support import run_cli, write_file
from vacuabench.registry.components import get_registry

POSITIVE_PROBLEM = """
    import vacuabench as vb

    class Positive(vb.Problem):
        space = vb.Space(2, 0, 3)

        def value(self, states):
            return states[:, 0]
"""


def test_built_in_problems_and_a_searcher_pass():
    output = run_cli("check", "adk", "monad", "lines", "metropolis").stdout
    assert output.count("passed") == 4, output


@pytest.mark.slow
def test_every_built_in_passes():
    output = run_cli("check").stdout
    assert "FAILED" not in output
    assert output.count("passed") >= len(get_registry().problems.names) + 10


def test_failure_is_shown_with_advice():
    write_file("positive.py", POSITIVE_PROBLEM)
    assert "Fix: Return one number" in run_cli("check", "positive.py", exit_code=1).stdout


def test_unknown_name_gets_a_suggestion():
    assert "Did you mean 'bias'?" in run_cli("check", "bais", exit_code=2).stderr
