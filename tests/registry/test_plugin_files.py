import pytest

import vacuabench as vb
from support import write_file

PROBLEM_TEMPLATE = """
import numpy as np
import vacuabench as vb
{top_level_import}

class Sum(vb.Problem):
    space = vb.Space(3, 0, 3)

    def value(self, states):
        {deferred_import}
        return -np.abs(states.sum(axis=1) - helper.NUMBER)
"""
SEARCHER_SOURCE = """
import vacuabench as vb

class Batch(vb.Searcher):
    def search(self, run):
        import helper
        run.evaluate(run.random_states(helper.NUMBER))
"""


def write_problem(path, top_level_import="import helper", deferred_import=""):
    source = PROBLEM_TEMPLATE.format(
        top_level_import=top_level_import, deferred_import=deferred_import
    )
    return str(write_file(path, source))


def test_edit_with_unchanged_file_size_is_detected():
    path = write_problem("sum.py")
    for number, solution_count in ((1, 3), (2, 6), (1, 3)):
        write_file("helper.py", f"NUMBER = {number}")
        assert vb.run(path, "random", evals=2000).classes == solution_count


def test_plugins_with_equal_file_names_each_get_their_own_helper():
    searchers = {}
    for number in (3, 5):
        write_file(f"{number}/helper.py", f"NUMBER = {number}")
        searchers[number] = vb.searcher(str(write_file(f"{number}/batch.py", SEARCHER_SOURCE)))
    for number in (3, 5, 3):
        assert vb.run("adk:n=20", searchers[number], evals=99).evaluations == number


def test_problem_and_searcher_may_have_helpers_with_the_same_name():
    write_file("problem/helper.py", "NUMBER = 1")
    write_file("searcher/helper.py", "NUMBER = 2000")
    settings = {
        "problem": write_problem("problem/main.py"),
        "searcher": str(write_file("searcher/main.py", SEARCHER_SOURCE)),
        "evals": 9999,
    }
    for result in (vb.run(**settings), *vb.run_suite(**settings)):
        assert result.evaluations == 2000
        assert result.classes == 3
    write_problem("problem/main.py", top_level_import="", deferred_import="import helper")
    with pytest.raises(vb.InputError, match="imports 'helper' inside a function"):
        vb.run(**settings)


@pytest.mark.parametrize("file_name", ["random.py", "numpy.py", "my-idea.py", "idea.v2.py"])
def test_file_name_shadows_no_library(file_name):
    write_file("helper.py", "import random\nNUMBER = random.Random(0).randint(1, 1)")
    assert vb.run(write_problem(file_name), "random", evals=2000).classes == 3
