"""The examples that have no test of their own subject: the flux problem, the notebook, Optuna."""

import json

import nbclient
import nbformat
import numpy as np
import pytest

import vacuabench as vb
from support import ROOT, run_cli, run_python

FLUX_FILE = f"{ROOT}/examples/rigid_flux.py"


def test_problem_file_supplies_ground_truth_for_all_parameters():
    for tadpole in (2, 3):
        vb.run(f"{FLUX_FILE}:tadpole={tadpole}", "random", evals=2e4, out="runs")
    data = json.loads(run_cli("report", "-p", FLUX_FILE, "--json").stdout)
    class_counts = [case["true_classes"] for case in data["completeness"].values()]
    assert class_counts == [1 + 3, 1 + 3 + 4]


@pytest.mark.parametrize("tadpole", [1, 6, 12])
def test_flux_census_has_the_closed_form(tadpole):
    problem = vb.problem(FLUX_FILE, tadpole=tadpole)
    flux_numbers = problem.flux_number(vb.census(problem).representatives.astype(int))
    divisor_sums = [
        sum(divisor for divisor in range(1, number + 1) if number % divisor == 0)
        for number in range(tadpole + 1)
    ]
    assert np.bincount(flux_numbers).tolist() == divisor_sums


def test_notebook_runs_in_a_jupyter_kernel():
    notebook = nbformat.read(ROOT / "examples/from_idea_to_figure.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    mime_types = {mime_type for output in outputs for mime_type in output.get("data", {})}
    assert {"text/html", "image/png"} <= mime_types
    assert any("all runs" in output.get("text", "") for output in outputs)


def test_optuna_example_reports_on_held_out_cases():
    process = run_python(ROOT / "examples/tune_with_optuna.py", 4)
    assert "cicy6770" in process.stdout
