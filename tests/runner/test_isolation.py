"""A run gives the same result whatever ran before it."""

import json
import os
import random
import sys
from pathlib import Path

import numpy as np
import threadpoolctl

import vacuabench as vb
from support import has_exited, run_python, search_with, write_file

SMALL_PROBLEM = "adk:n=20"


def read_reports(results):
    """Return the JSON that each of the searchers below wrote into its output directory."""
    for result in results:
        assert result.status == "finished", result.record.traceback
    return [json.loads((result.output_directory / "report").read_text()) for result in results]


def test_run_inherits_no_state_from_earlier_runs():
    write_file(
        "polluter.py",
        """
        import json, os, subprocess, threading, time
        import psutil
        import vacuabench as vb

        CALLS = []

        class Polluter(vb.Searcher):
            def search(self, run):
                inherited = {
                    "calls": len(CALLS),
                    "directory": os.getcwd(),
                    "variable": os.environ.get("POLLUTED"),
                    "threads": [thread.name for thread in threading.enumerate()].count("leaked"),
                    "sleepers": sum(
                        process.name() == "sleep"
                        for process in psutil.Process().parent().children(recursive=True)
                    ),
                    "hash": hash("text"),
                }
                CALLS.append(run.seed)
                os.chdir("/")
                os.environ["POLLUTED"] = "yes"
                threading.Thread(target=time.sleep, args=(99,), name="leaked").start()
                children = [
                    subprocess.Popen(["sleep", "99"], start_new_session=is_detached).pid
                    for is_detached in (False, True)
                ]
                (run.output_directory / "report").write_text(json.dumps([inherited, children]))
        """,
    )
    results = vb.run_suite(problem=SMALL_PROBLEM, searcher="polluter.py", evals=1, seeds=3, jobs=1)
    expected_hash = int(run_python("-c", "print(hash('text'))", PYTHONHASHSEED="0").stdout)
    for inherited, child_pids in read_reports(results):
        assert inherited == {
            "calls": 0,
            "directory": str(Path.cwd()),
            "variable": None,
            "threads": 0,
            "sleepers": 0,
            "hash": expected_hash,
        }
        assert all(map(has_exited, child_pids))


def test_plugin_that_starts_a_thread_on_import_is_not_forked():
    write_file(
        "threaded.py",
        """
        import json, threading, time
        import vacuabench as vb

        THREAD = threading.Thread(target=time.sleep, args=(99,), daemon=True)
        THREAD.start()
        CALLS = []

        class Threaded(vb.Searcher):
            def search(self, run):
                CALLS.append(run.seed)
                (run.output_directory / "report").write_text(json.dumps([THREAD.is_alive(), CALLS]))
        """,
    )
    results = vb.run_suite(problem=SMALL_PROBLEM, searcher="threaded.py", evals=1, seeds=2, jobs=1)
    assert read_reports(results) == [[True, [0]], [True, [1]]]


def test_process_pool_can_import_the_plugin_file():
    write_file(
        "pooled.py",
        """
        from concurrent.futures import ProcessPoolExecutor
        import vacuabench as vb

        def double(number):
            return 2 * number

        class Pooled(vb.Searcher):
            def search(self, run):
                with ProcessPoolExecutor(1) as pool:
                    run.evaluate(run.random_states(pool.submit(double, 4).result()))
        """,
    )
    (result,) = vb.run_suite(problem=SMALL_PROBLEM, searcher="pooled.py", evals=99)
    assert result.evaluations == 8


def test_torch_is_seeded_and_limited_when_it_is_imported_during_the_search():
    write_file(
        "late.py",
        """
        import importlib, sys
        import vacuabench as vb

        class Late(vb.Searcher):
            def search(self, run):
                # The name is split so that the harness cannot detect and preload the import.
                torch = importlib.import_module("tor" + "ch")
                run.evaluate(run.random_states(int(torch.randint(1, 50_000, ()))))
                print(run.evaluations(), torch.get_num_threads())

        assert "torch" not in sys.modules
        for _ in range(2):
            vb.run("adk:n=20", Late, evals=1e5)
        """,
    )
    first_line, second_line = run_python("late.py", OMP_NUM_THREADS="2").stdout.splitlines()
    assert first_line == second_line
    assert first_line.endswith(" 1")


def test_import_during_the_search_changes_neither_the_clock_nor_the_generators(monkeypatch):
    write_file(
        "slow_module.py",
        """
        import random, time
        import numpy as np
        random.random(), np.random.rand()
        time.sleep(1)
        """,
    )
    monkeypatch.syspath_prepend(Path.cwd())
    draws = []

    def import_and_draw(run):
        import slow_module  # noqa: F401

        draws.append((random.random(), np.random.rand()))

    first_result = search_with(import_and_draw, SMALL_PROBLEM)
    search_with(import_and_draw, SMALL_PROBLEM)
    del sys.modules["slow_module"]
    assert first_result.seconds < 1
    assert draws[0] == draws[1]


def test_thread_pools_are_limited_during_a_run_and_restored_after_it():
    def count_threads():
        return {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}

    counts_during_run = []
    with threadpoolctl.threadpool_limits(2):
        counts_before_run = count_threads()
        search_with(lambda run: counts_during_run.append(count_threads()), SMALL_PROBLEM)
        assert count_threads() == counts_before_run
    assert counts_during_run == [{1}]


def test_environment_of_the_caller_is_unchanged():
    environment = dict(os.environ)
    vb.run(SMALL_PROBLEM, "random", evals=1)
    assert dict(os.environ) == environment
