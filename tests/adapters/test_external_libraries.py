"""Tests of the examples and exports that connect to external libraries."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import vacuabench as vb
from support import ROOT, SumOfSquares, run_cli, search_with


@pytest.mark.parametrize("example", ["pymoo_searcher.py", "sb3_searcher.py"])
def test_example_searches_reproducibly(example):
    searcher = vb.searcher(str(ROOT / "examples" / example))
    first = vb.run(SumOfSquares, searcher, evals=5555)
    second = vb.run(SumOfSquares, searcher, evals=5555)
    assert first.evaluations == 5555
    assert first.classes == 2
    assert np.array_equal(first.solutions, second.solutions)


def test_log_accepts_a_torch_tensor_with_gradients():
    loss = torch.ones(1, requires_grad=True).sum() * 2
    result = search_with(lambda run: run.log("loss", loss), "monad")
    assert result.curves["loss"].values.tolist() == [2]


def test_ioh_traces_distinguish_function_dimension_and_instance():
    for spec in ("adk:n=10", "adk:n=10,instance=1", "adk:n=12", "monad"):
        vb.run(spec, "random", evals=10, out="runs")
    run_cli("export", "--traces", "ioh")
    documents = [json.loads(path.read_text()) for path in Path("ioh").rglob("*.json")]
    run_keys = {
        (document["function_id"], scenario["dimension"], run["instance"])
        for document in documents
        for scenario in document["scenarios"]
        for run in scenario["runs"]
    }
    assert len(run_keys) == 4
    assert len({function_id for function_id, _, _ in run_keys}) == 2
