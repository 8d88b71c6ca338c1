"""Two versions of a searcher or a problem never share a row of a table or a frame."""

import pytest

import vacuabench as vb
from scripted_runs import GridProblem
from support import write_file

SEARCHER_TEMPLATE = """
import numpy as np
import vacuabench as vb

class Mine(vb.Searcher):
    unused: int = 0
    def search(self, run):
        for index in run.rng.permutation(400):
            run.evaluate(np.ones(({period} - 1, 3), int))
            run.evaluate(np.array([0, *divmod(index, 20)]))
"""


@pytest.fixture
def results():
    """A sweep of each of two versions, of which only the second has the setting 3."""
    runs = []
    for period, values in ((100, (1, 2)), (10, (1, 2, 3))):
        path = write_file(f"period_{period}.py", SEARCHER_TEMPLATE.format(period=period))
        runs += (vb.run(GridProblem, f"{path}:unused={value}", evals=500) for value in values)
    return runs


def test_results_table_has_a_row_for_each_version(results):
    table = vb.report(results, only="results").tables["results"]
    assert table.classes.tolist() == [5, 5, 50, 50, 50]


def test_frame_labels_each_version(results):
    assert vb.frame(results).searcher.nunique() == len(results)


def test_frame_distinguishes_versions_of_an_input_file():
    runs = []
    for rows in ("1 1\n" * 5, "1 1\n1 1\n1 1\n2 0\n0 2\n"):
        write_file("configuration.txt", rows)
        runs.append(vb.run("lines:configuration=configuration.txt", "random", evals=10))
    frame = vb.frame(runs)
    assert frame.problem.nunique() == 2
    assert frame.problem_version.nunique() == 2


def test_each_version_has_a_separate_sweep(results):
    tables = vb.report(results, only="sweeps", target=50).tables.values()
    assert [len(table) for table in tables] == [2, 3]
    assert [table["score"].nunique() for table in tables] == [1, 1]
