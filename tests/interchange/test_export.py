"""Exports, and their round trip through import."""

import csv
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
lazy import iohinspector

import vacuabench as vb
from support import SumOfSquares, as_set, run_cli, write_file
from vacuabench.interchange.export_solutions import export_solutions, stream_run_solutions


class WideSum(vb.Problem):
    space = vb.Space(2, -300, 300)

    def value(self, states):
        return -np.abs(states.sum(axis=1) - 200)


PROBLEMS = [
    "monad",
    "monad:rank_b=5,rank_c=1",
    "monad:manifold=triple-trilinear",
    "lines",
    "adk:n=2,dist=constant,mu=0",
    "adk:n=7,delta=0.1",
    "adk:n=600",
    SumOfSquares,
    WideSum,
]
MONAD = [[[1, 0]] * 3 + [[0, 1]] * 3, [[1, 1], [2, 2]]]


@pytest.mark.parametrize("suffix", [".csv", ".json", ".npy", ".m"])
@given(st.sampled_from(PROBLEMS), st.integers(1, 20), st.integers(0, 99))
def test_export_round_trips_through_import(suffix, problem, goal, seed):
    evaluations = 3e5 if isinstance(problem, str) else 3000
    result = vb.run(problem, "metropolis", goal=goal, evals=evaluations, seed=seed)
    path = Path(f"solutions{suffix}")
    export_solutions(stream_run_solutions([result], one_per_class=False), path)
    imported, rejected = vb.import_solutions(path, result.problem, "copy")
    assert np.array_equal(imported.solutions, result.solutions)
    assert np.array_equal(imported.found.keys, result.found.keys)
    assert np.array_equal(imported.found.class_keys, result.found.class_keys)
    assert rejected == []


@pytest.fixture
def stored_runs():
    return [
        vb.run("monad", searcher, evals=2e5, seed=seed, out="runs")
        for searcher in ("metropolis", "random")
        for seed in (0, 1)
    ]


def read_csv(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_run_table_escapes_formulas(stored_runs):
    run_cli("import", write_file("a.json", json.dumps(MONAD)), "-p", "monad", "--name", "=cmd()")
    run_cli("export", "--runs", "runs.csv")
    rows = [(row["searcher"], int(row["classes"])) for row in read_csv("runs.csv")]
    stored_rows = [(result.record.searcher.spec, result.classes) for result in stored_runs]
    assert rows == [("'=cmd()", 1), *stored_rows]


@pytest.mark.usefixtures("stored_runs")
def test_searcher_option_selects_runs():
    run_cli("export", "--runs", "runs.json", "-s", "random")
    rows = json.loads(Path("runs.json").read_text())
    assert [row["record"]["searcher"]["name"] for row in rows] == ["random", "random"]


def test_solutions_and_classes_are_exported_once(stored_runs):
    run_cli("export", "--classes", "classes.npy", "--solutions", "solutions.csv")
    states = np.concatenate([result.solutions for result in stored_runs])
    rows = read_csv("solutions.csv")
    assert len(np.load("classes.npy")) == len(as_set(stored_runs[0].problem.canonical(states)))
    assert len(rows) == len(as_set(states))
    assert {"monad", "reduced", "has_sections"} <= rows[0].keys()


@pytest.mark.usefixtures("stored_runs")
def test_existing_file_is_not_replaced():
    write_file("runs.csv", "earlier")
    assert "--force" in run_cli("export", "--runs", "runs.csv", exit_code=2).stderr
    assert Path("runs.csv").read_text() == "earlier"


def test_census_is_exported_with_orbit_sizes():
    run_cli("export", "-p", "monad", "--census", "all.json")
    entries = json.loads(Path("all.json").read_text())["solutions"]
    assert len(entries) == 693
    assert sum(entry["orbit_size"] for entry in entries) == 1_016_700


def test_json_accepts_annotations_of_any_type():
    class Annotated(SumOfSquares):
        def annotate(self, states):
            return {
                "norm": (states**2).sum(axis=1),
                "flag": list(states[:, 0] < 9),
                "squares": [np.array([1, 4])] * len(states),
                "undefined": np.full(len(states), np.nan, np.float32),
                "fraction": [Fraction(1, 3)] * len(states),
            }

    result = vb.run(Annotated, "random", goal=1, evals=1e4)
    export_solutions(stream_run_solutions([result], one_per_class=True), Path("a.json"))
    (entry,) = json.loads(Path("a.json").read_text())["solutions"]
    del entry["state"]
    assert entry == {
        "norm": 30,
        "flag": True,
        "squares": [1, 4],
        "undefined": None,
        "fraction": "1/3",
    }


def test_export_of_a_problem_from_a_file_asks_for_that_file():
    source = """
        import vacuabench as vb

        class Tiny(vb.Problem):
            space = vb.Space(2, 0, 1)

            def value(self, states):
                return -abs(states.sum(axis=1) - 1)
    """
    vb.run(str(write_file("tiny.py", source)), "random", evals=100, out="runs")
    assert "with -p" in run_cli("export", "--solutions", "a.csv", exit_code=2).stderr
    run_cli("export", "--solutions", "a.csv", "-p", "tiny.py")
    assert len(read_csv("a.csv")) == 2


def test_iohinspector_loads_one_trace_for_each_seed(stored_runs):
    vb.run("monad", "metropolis", evals=1e4, seed=0, out="runs")
    run_cli("export", "--traces", "traces")
    manager = iohinspector.DataManager()
    manager.add_folder("traces")
    assert sorted(manager.overview["best_y"]) == sorted(result.classes for result in stored_runs)
    data = manager.select(algorithms=["metropolis"]).load(monotonic=False, include_meta_data=True)
    found = stored_runs[0].found
    expected = [1, *found.stamps["evaluations"][found.first_of_class], 200_000]
    assert data.filter(data["run_id"] == 1)["evaluations"].to_list() == expected
