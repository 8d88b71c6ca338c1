"""Campaigns on this machine: failures, signals, and directories that commands share."""

import contextlib
import json
import os
import random
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import vacuabench as vb
from support import (
    SumOfSquares,
    has_exited,
    load_fingerprints,
    run_cli,
    run_python,
    wait_until,
    write_file,
)

RUN_COMMAND = [sys.executable, "-m", "vacuabench", "run"]
CAMPAIGN_OPTIONS = shlex.split("-p monad -p adk -s metropolis -s random --seeds 3 --evals 2e4")
EASY_PROBLEM = "adk:n=40,delta=1e-4"
FAILING_SEARCHER = """
    import ctypes, subprocess
    import vacuabench as vb

    class Failing(vb.Searcher):
        failure: str = "none"

        def search(self, run):
            print("this must not reach standard output")
            while run.seconds() < 0.6 or not run.classes():
                run.evaluate(run.random_states(100))
            if self.failure == "raise":
                raise ZeroDivisionError("oops")
            if self.failure == "segfault":
                ctypes.string_at(0)
            blocks = []
            while self.failure == "memory":
                if len(blocks) < 200:
                    blocks.append(b"x" * 5_000_000)
                run.evaluate(run.random_states(100))
            if self.failure == "hang":
                with open("child.pid", "w") as file:
                    file.write(str(subprocess.Popen(["sleep", "99"]).pid))
                ctypes.PyDLL(None).sleep(99)  # holds the GIL
"""


def test_results_do_not_depend_on_the_number_of_workers():
    for worker_count in (1, 2):
        run_cli("run", *CAMPAIGN_OPTIONS, "--jobs", worker_count, "--out", worker_count)
    assert load_fingerprints("1") == load_fingerprints("2")
    vb.run("monad", "metropolis", seed=2, evals=2e4, out="in-process")
    assert load_fingerprints("in-process").items() < load_fingerprints("1").items()


def test_each_failure_affects_only_its_own_run_and_keeps_its_solutions():
    write_file("failing.py", FAILING_SEARCHER)
    expected_reasons = {
        "raise": "ZeroDivisionError: oops",
        "segfault": "Segmentation",
        "hang": "hung",
        "memory": "memory cap",
        "none": "",
    }
    process = run_python(
        *RUN_COMMAND[1:],
        *("-p", EASY_PROBLEM, "-s", "failing.py", "--evals", "1e12", "--json"),
        *("--sweep", f"failure={','.join(expected_reasons)}", "--memory-mb", 600, "--patience", 3),
        exit_code=1,
    )
    rows = json.loads(process.stdout)
    assert [row["status"] for row in rows] == ["failed"] * 4 + ["finished"]
    for row, expected_reason in zip(rows, expected_reasons.values(), strict=True):
        assert expected_reason in row["reason"]
    for result in vb.load("runs"):
        assert result.classes > 0
        assert len(result.solutions) == result.classes
    assert len(list(Path("runs").iterdir())) == 5
    assert has_exited(int(Path("child.pid").read_text()))


def test_time_limit_is_enforced_on_a_hung_searcher():
    write_file("failing.py", FAILING_SEARCHER)
    (result,) = vb.run_suite(problem=EASY_PROBLEM, searcher="failing.py:failure=hang", seconds=2)
    assert result.status == "failed"
    assert "overran" in result.record.reason


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_signal_leaves_no_process_and_keeps_the_solutions(signal_number):
    write_file(
        "endless search.py",
        """
        import vacuabench as vb

        class Endless(vb.Searcher):
            def search(self, run):
                while True:
                    run.evaluate(run.random_states(100))
        """,
    )
    options = ["-p", EASY_PROBLEM, "-s", "random", "-s", "endless search.py", "--seconds", "99"]
    command = [*RUN_COMMAND, *options, "--jobs", "2"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        wait_until(lambda: len(list(Path("runs").glob(".*.checkpoint"))) == 2)
        descendants = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal_number)
        error_output = process.stderr.read()
    assert "Traceback" not in error_output
    wait_until(lambda: all(has_exited(descendant.pid) for descendant in descendants), timeout=10)
    if signal_number == signal.SIGKILL:
        assert process.returncode == -signal.SIGKILL
    else:
        assert process.returncode == 128 + signal_number
        resume_command = shlex.split(error_output.splitlines()[-1])
        assert resume_command == ["vacuabench", "run", "--resume", *options, "--jobs", "2"]
    results = vb.load("runs")
    assert [result.status for result in results] == ["interrupted"] * 2
    assert all(result.classes for result in results)


def test_run_that_is_terminated_before_its_first_evaluation_is_reported():
    write_file(
        "terminated.py",
        """
        import os, signal
        import vacuabench as vb

        class Terminated(vb.Searcher):
            def search(self, run):
                if run.seed == 1:
                    os.kill(os.getpid(), signal.SIGTERM)
                run.evaluate(run.random_states(10))
        """,
    )
    options = shlex.split("-p adk:n=20 -s terminated.py --seeds 3 --evals 99 --jobs 1 --json")
    rows = json.loads(run_cli("run", *options, exit_code=1).stdout)
    assert [row["status"] for row in rows] == ["finished", "interrupted", "finished"]


def test_script_without_main_guard_sends_its_own_class_and_kernel():
    write_file(
        "script.py",
        """
        import vacuabench as vb

        @vb.kernel
        def reset_forever(walkers):
            while True:
                walkers.reset(0)

        class Mine(vb.Searcher):
            def search(self, run):
                reset_forever(run.walkers())

        results = vb.run_suite(problem="adk:n=9", searcher=Mine, evals=7, seeds=2)
        print([result.evaluations for result in results])
        """,
    )
    process = run_python("script.py")
    assert process.stdout == "[7, 7]\n"
    assert process.stderr == ""


def test_local_and_importable_classes_reach_the_workers():
    state_count = 11

    class Local(vb.Searcher):
        def search(self, run):
            run.evaluate(run.random_states(state_count))

    problems = [SumOfSquares(total=3), SumOfSquares(total=4)]
    results = vb.run_suite(problems=problems, searcher=Local, evals=99, seeds=2, jobs=1)
    assert [result.evaluations for result in results] == [11] * 4
    assert [result.record.problem.parameters["total"] for result in results] == list("3344")


def test_concurrent_commands_share_a_directory_and_directories_merge():
    command = [*RUN_COMMAND, *CAMPAIGN_OPTIONS, "--jobs", "1"]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    vb.run("adk", "random", evals=2e4, seed=3, out="runs/from-elsewhere")
    assert len(vb.load("runs")) == 13


def test_full_disk_gives_a_message_that_names_the_file():
    vb.run("adk", "metropolis", evals=10, out="runs")
    command = " ".join([*RUN_COMMAND, "-p adk:dist=constant -s metropolis --evals 1e5"])
    shell_script = f"trap '' XFSZ; ulimit -f 100; exec {command}"
    process = subprocess.run(["bash", "-c", shell_script], capture_output=True, text=True)
    assert process.returncode == 2
    assert "Traceback" not in process.stderr
    assert "Cannot write" in process.stderr
    assert "runs/adk_metropolis_seed0" in process.stderr
    assert len(vb.load("runs")) == 1
    assert len(list(Path("runs").iterdir())) == 1


def test_output_directory_is_kept_with_its_run():
    class Writer(vb.Searcher):
        def search(self, run):
            if run.seed:
                (run.output_directory / "seed.vbrun").write_text(str(run.seed))

    results = vb.run_suite(problem="adk:n=20", searcher=Writer, evals=1, seeds=3, jobs=1)
    assert results[0].output_directory is None
    vb.run("adk:n=20", Writer, evals=1, seed=3).save("runs")
    directories = [result.output_directory for result in vb.load("runs")[1:]]
    assert [(path / "seed.vbrun").read_text() for path in directories] == ["1", "2", "3"]


@pytest.mark.slow
def test_fifty_kills_change_no_result():
    def count_stored_runs():
        return len(list(Path("runs").glob("*.vbrun")))

    options = shlex.split("-p monad -p adk -s metropolis --seeds 150 --evals 1.5e6 --jobs 2")
    command = [*RUN_COMMAND, *options]
    subprocess.run([*command, "--out", "uninterrupted"], check=True, capture_output=True)
    rng = random.Random(0)
    for kill_index in range(50):
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            # Wait for a stored run, so that most kills interrupt runs and not the start-up.
            if kill_index % 4:
                initial_count = count_stored_runs()
                wait_until(lambda count=initial_count: count_stored_runs() > count)
            time.sleep(rng.uniform(0, 0.1 if kill_index % 4 else 1))
            assert process.poll() is None
            descendants = psutil.Process(process.pid).children(recursive=True)
            process.kill()
            if kill_index % 2:
                for descendant in descendants:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        descendant.kill()
    assert len(vb.load("runs")) > 10
    subprocess.run(command, check=True, capture_output=True)
    assert load_fingerprints("runs") == load_fingerprints("uninterrupted")
