import json

import pytest

import vacuabench as vb
from support import run_cli, write_file


def test_run_prints_json_and_stores_each_run():
    options = "-p adk -s metropolis -s random --seeds 2 --evals 1e4 --json"
    rows = json.loads(run_cli("run", *options.split()).stdout)
    assert [(row["searcher"], row["seed"]) for row in rows] == [
        ("metropolis", 0),
        ("metropolis", 1),
        ("random", 0),
        ("random", 1),
    ]
    assert rows[1]["classes"] == vb.run("adk", "metropolis", evals=1e4, seed=1).classes
    assert rows == [result.record.to_summary() for result in vb.load("runs")]


@pytest.mark.parametrize("columns", [80, 120])
def test_summary_fits_the_terminal(columns):
    searcher = "metropolis:temperature=0.3,restart_every=5000"
    output = run_cli(
        "run", "-p", "monad", "-s", searcher, "--evals", 123_456, columns=columns
    ).stdout
    assert max(map(len, output.splitlines())) <= columns
    assert "123,456" in output
    assert "paper+transfer" in output


def test_list_shows_parameters_with_defaults():
    output = run_cli("list").stdout
    for text in ("n=10000", "manifold=bicubic", "reshuffle=auto", "random"):
        assert text in output


def test_explain_takes_notation_lists_files_and_runs():
    def run_explain(*arguments):
        return json.loads(run_cli("explain", "--json", *arguments).stdout)

    monad = "O(1,0)^3 + O(0,1)^3 -> O(1,1) + O(2,2)"
    assert run_explain("-p", "monad", monad)["index"] == -27
    assert run_explain("-p", "monad", write_file("m.txt", monad))["value"] == "0"
    assert run_explain("-p", "adk:n=4,dist=constant", "-1,1,1,1")["energy"] == 0.5
    result = vb.run("monad", "metropolis", goal=3, evals=1e7, out="runs")
    summands, _ = result.problem.decode(result.solutions[2])
    assert run_explain(result.path, "--solution", 3)["B"] == summands.tolist()
    assert "equivariance" in run_cli("explain", "-p", "monad", monad).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rnu", "Did you mean 'run'"),
        ("run -p adk -s metroplis", "Did you mean 'metropolis'"),
        ("run -p adk:n=1e9 -s random", "n=1e9 is not valid"),
        ("run -p adk -s random --evals 1.5", "'1.5' is not an integer"),
        ("run -p adk -s random --seconds nan", "seconds must be"),
        ("run -p adk -s random --evals 1 --out file/runs", "Cannot write file/runs"),
        ("explain -p monad 1,2,3", "has 14 entries"),
        ("explain -p monad O(1,0)^6->O(1,1)^2", "c₁(V) is [4, -2]"),
    ],
)
def test_invalid_input_exits_with_code_2_and_a_message(arguments, message):
    write_file("file", "")
    assert message in run_cli(*arguments.split(), exit_code=2).stderr
