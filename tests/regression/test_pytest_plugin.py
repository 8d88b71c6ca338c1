"""The `track_searcher` fixture and plain benchmarks, through a pytest subprocess."""

import json
from pathlib import Path

from support import run_cli, run_python, write_file

TESTS = """
    import itertools
    import os

    IS_NEW = os.environ["VERSION"] == "new"

    def test_slower_searcher(track_searcher):
        track_searcher("monad", f"metropolis:temperature={1.5 if IS_NEW else 0.2}", goal=20, evals=1e6)

    def test_smaller_goal(track_searcher):
        track_searcher("monad", "metropolis", goal=3 if IS_NEW else 20, evals=1e6, seeds=[4, 7, 9])

    def test_plain(benchmark):
        ticks = itertools.count()
        benchmark._timer = lambda: next(ticks) * (5.0 if IS_NEW else 1.0)
        benchmark.extra_info["calibration_seconds"] = 1.0
        benchmark.pedantic(int, rounds=10)
"""  # noqa: E501
NEVER_CONTENDED = """
    import vacuabench.pytest_plugin

    vacuabench.pytest_plugin.is_contended = lambda *arguments: False
"""


def test_tracked_and_plain_benchmarks_feed_the_gate():
    write_file("test_speed.py", TESTS)
    write_file("conftest.py", NEVER_CONTENDED)
    run_python("-m", "pytest", "--benchmark-json=base.json", VERSION="base")
    profiler = "--benchmark-cprofile=tottime"
    run_python("-m", "pytest", "--benchmark-json=new.json", profiler, VERSION="new")
    process = run_cli("compare", "base.json", "new.json", "--json", exit_code=1)
    outcomes = {
        (row["case"].removeprefix("test_speed.py::"), row["metric"]): row["outcome"]
        for row in json.loads(process.stdout)
    }
    assert outcomes["test_slower_searcher", "evaluations"] == "worse"
    assert outcomes["test_smaller_goal", "evaluations"] == "not compared"
    assert outcomes["test_plain", "time"] == "worse"
    benchmarks = json.loads(Path("new.json").read_text())["benchmarks"]
    tracked_runs = [benchmark["extra_info"]["vacuabench"]["scores"] for benchmark in benchmarks[:2]]
    assert [[run["seed"] for run in runs] for runs in tracked_runs] == [list(range(10)), [4, 7, 9]]


def test_plain_benchmark_that_waits_for_a_cpu_is_marked():
    write_file(
        "test_speed.py",
        """
        import itertools
        import vacuabench.pytest_plugin

        vacuabench.pytest_plugin.read_cpu_wait_seconds = itertools.count(step=100).__next__

        def test_plain(benchmark):
            benchmark.pedantic(int, rounds=3)
        """,
    )
    run_python("-m", "pytest", "--benchmark-json=new.json")
    (benchmark,) = json.loads(Path("new.json").read_text())["benchmarks"]
    assert benchmark["extra_info"] == {"contended": True}


def test_every_seed_runs_when_benchmarks_are_disabled():
    write_file(
        "test_speed.py",
        """
        def test_tracked(track_searcher):
            results = track_searcher("monad", "random", evals=5, seeds=3)
            assert [result.record.seed for result in results] == [0, 1, 2]
        """,
    )
    assert "1 passed" in run_python("-m", "pytest", "--benchmark-disable").stdout
