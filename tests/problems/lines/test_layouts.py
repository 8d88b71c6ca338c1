"""Conversion of users' matrices and files to states of `lines`."""

import json

import pytest

import vacuabench as vb
from support import run_cli, write_file

MODEL = [
    [-1, -1, 1, 2, 0],
    [-1, 1, 0, 0, -1],
    [0, 0, -1, 1, 1],
    [1, 0, 0, -2, 2],
    [1, 0, 0, -1, -2],
]
FORMATTERS = {
    "rows.jsonl": lambda problem, state: json.dumps(
        {"episode": 3, "K": problem.decode(state).tolist()}
    ),
    "columns.jsonl": lambda problem, state: json.dumps(problem.decode(state).T.tolist()),
    "sums.txt": lambda problem, state: problem.explain(state)["bundle"],
}


@pytest.mark.parametrize("file_name", ["all.csv", "all.json", "all.m", "all.npy", *FORMATTERS])
def test_census_round_trips_through_file(file_name):
    census = vb.census("lines")
    if file_name in FORMATTERS:
        lines = [FORMATTERS[file_name](census.problem, state) for state in census.representatives]
        write_file(file_name, "\n".join(lines))
    else:
        run_cli("export", "-p", "lines", "--census", file_name)
    output = run_cli("import", file_name, "-p", "lines", "--name", "scan", "--json").stdout
    assert json.loads(output)["classes"] == 93
    assert json.loads(output)["rejected"] == []


@pytest.mark.parametrize("layout", ["rows", None])
def test_encode_rejects_fifth_bundle_that_contradicts_c1(layout):
    problem = vb.problem("lines")
    matrix = [*MODEL[:4], [5, 5, 5, 5, 5]]
    flat_matrix = [degree for bundle in matrix for degree in bundle]
    for entries in (matrix, flat_matrix, {"K": matrix}, {"K": MODEL[:4], "matrix": matrix}):
        with pytest.raises(vb.InputError, match=r"c₁\(V\) is \[4, 5, 5, 6, 7\]"):
            problem.encode(entries, layout)


def test_encode_compares_redundant_keys():
    problem = vb.problem("lines")
    state = problem.encode({"K": MODEL, "state": MODEL[:0:-1], "model": 17})
    assert problem.decode(state).tolist() == MODEL
    with pytest.raises(vb.InputError, match="'k' and 'state' hold different bundles"):
        problem.encode({"K": MODEL, "state": [0] * 20})


def test_redundant_columns_contain_fifth_bundle():
    problem = vb.problem("lines")
    columns = problem.compute_redundant_columns(problem.encode(MODEL)[None])
    assert [columns[f"k5_{factor}"][0] for factor in range(1, 6)] == MODEL[4]
