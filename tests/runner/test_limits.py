"""Accounting of a run's time and memory."""

import ctypes
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

import vacuabench as vb
from support import search_with, wait_until, write_file
from vacuabench.utils.cpu_wait import read_cpu_wait_seconds


def test_suspension_is_not_search_time():
    script = write_file(
        "suspended.py",
        """
        import os, signal
        import vacuabench as vb

        class Suspended(vb.Searcher):
            def search(self, run):
                os.kill(os.getpid(), signal.SIGSTOP)
                run.evaluate(run.random_states(1))

        print(vb.run("monad", Suspended, seconds=99).seconds)
        """,
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as process:
        wait_until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)
        time.sleep(1)
        process.send_signal(signal.SIGCONT)
        assert float(process.stdout.read()) < 1


def test_waiting_in_a_native_call_that_holds_the_gil_is_search_time():
    result = search_with(lambda run: ctypes.PyDLL(None).usleep(400_000), "adk:n=20")
    assert result.seconds >= 0.4


@pytest.mark.skipif(read_cpu_wait_seconds() is None, reason="the system reports no CPU wait")
def test_run_that_shares_its_cpu_is_contended():
    allowed_cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed_cpus)})
    try:
        with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as competitor:
            try:
                record = vb.run("adk:n=20", "random", seconds=0.3).record
            finally:
                competitor.kill()
    finally:
        os.sched_setaffinity(0, allowed_cpus)
    assert 0.1 * record.seconds < record.cpu_wait_seconds < record.seconds
    assert record.is_contended


def test_pages_that_children_share_count_once():
    write_file(
        "forking.py",
        """
        import multiprocessing
        import numpy as np
        import vacuabench as vb

        class Forking(vb.Searcher):
            def search(self, run):
                table = np.ones(200_000_000, np.int8)
                with multiprocessing.get_context("fork").Pool(4):
                    while table.size:
                        run.evaluate(run.random_states(100))
        """,
    )
    (result,) = vb.run_suite(problem="adk:n=20", searcher="forking.py", seconds=1.5, memory_mb=800)
    assert result.status == "seconds", result.record.reason


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"memory_mb": -1}, "memory_mb must be greater than 0, got -1."),
        ({"patience": 0}, "patience must be greater than 0, got 0."),
        ({"jobs": 0}, "jobs must be at least 1, got 0."),
    ],
)
def test_invalid_limit_is_named(option, message):
    with pytest.raises(vb.InputError, match=message):
        vb.run_suite(problem="adk", searcher="random", evals=1, **option)
