"""The messages for a user's kernel that does not compile or that indexes out of bounds."""

import pytest

import vacuabench as vb
from support import run_cli, write_file

SEARCHER_TEMPLATE = """
import numpy as np
import vacuabench as vb

OBJECT = object()

@vb.kernel
def loop(run, values):
    {statement}

class Faulty(vb.Searcher):
    def search(self, run):
        loop(run, np.zeros(3))
"""


@pytest.mark.parametrize(
    ("statement", "hint"),
    [
        ("values[0] = np.zeros(5)[1]", "allocate"),
        ("run.rng.random()", "run.random"),
        ("print(OBJECT.x)", "Python object"),
    ],
)
def test_compile_error_names_the_file_and_gives_a_hint(statement, hint):
    write_file("faulty.py", SEARCHER_TEMPLATE.format(statement=statement))
    with pytest.raises(vb.ContractError, match=hint) as error:
        vb.run("monad", "faulty.py", evals=10)
    assert "faulty.py" in str(error.value)


def test_index_out_of_bounds_raises_in_debug_mode_and_fails_check():
    write_file("faulty.py", SEARCHER_TEMPLATE.format(statement="values[run.evaluations() + 3] = 1"))
    with pytest.raises(IndexError):
        vb.run("monad", "faulty.py", evals=10, debug=True)
    output = run_cli("check", "faulty.py", "--jobs", 1, exit_code=1).stdout
    assert "IndexError" in output
    assert "faulty.py" in output
