"""A real scheduler and two workers on loopback, which see none of the campaign's files."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import vacuabench as vb
from support import has_exited, load_fingerprints, run_cli, wait_until, write_file

pytest.importorskip("distributed")

BLOCKING_SEARCHER = """
    import os, time
    import vacuabench as vb
    from settings import PROCEED_PATH

    class Blocking(vb.Searcher):
        def search(self, run):
            while run.seed > 1 and not os.path.exists(PROCEED_PATH):
                os.makedirs(f"{PROCEED_PATH}-blocks-{run.seed}", exist_ok=True)
                time.sleep(0.01)
            while True:
                run.evaluate(run.random_states(100))
"""


@pytest.fixture
def cluster(tmp_path):
    """Yield the address of a scheduler, and the processes of the scheduler and two workers."""
    cluster_directory = tmp_path / "cluster"
    cluster_directory.mkdir()
    scheduler_file = cluster_directory / "scheduler.json"

    def start_dask(*arguments):
        network_options = shlex.split(
            "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
        )
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", scheduler_file]
        return subprocess.Popen(
            [*command, *network_options],
            cwd=cluster_directory,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    processes = [start_dask("scheduler", "--port", "0")]
    worker_options = ["--nthreads", "1", "--memory-limit", "900MB"]
    for _ in range(2):
        processes.append(
            start_dask("worker", *worker_options, "--local-directory", cluster_directory)
        )
    try:
        wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text().endswith("}"))
        yield json.loads(scheduler_file.read_text())["address"], processes
    finally:
        for process in processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def test_dask_gives_the_same_results_although_a_worker_is_killed(cluster):
    address, (_, *workers) = cluster
    proceed_path = write_file("proceed", "").resolve()
    write_file("mine/blocking.py", BLOCKING_SEARCHER)
    write_file("mine/settings.py", f"PROCEED_PATH = {str(proceed_path)!r}")
    write_file("mine/weights.txt", "3 1 4 1 5 9 2 6 5 3 5 8")
    arguments = shlex.split(
        "run -p adk:weights=mine/weights.txt -s metropolis -s mine/blocking.py "
        "--seeds 6 --evals 500"
    )
    run_cli(*arguments, "--out", "local")
    proceed_path.unlink()  # so that runs are in progress when the worker is killed
    command = [sys.executable, "-m", "vacuabench", *arguments, "--scheduler", address]
    with subprocess.Popen(command) as client:
        # dask chooses the order of the runs, so wait until one is blocked on each worker.
        wait_until(lambda: len(list(Path().glob("proceed-blocks-*"))) >= 2 or client.poll())
        shutil.rmtree("mine")
        os.killpg(workers[0].pid, signal.SIGKILL)
        assert len(list(Path("runs").glob("*.vbrun"))) < 12
        proceed_path.touch()
    assert client.returncode == 0
    assert load_fingerprints("runs") == load_fingerprints("local")


def test_invalid_address_is_bad_input():
    options = shlex.split("-p adk -s random --evals 1 --scheduler nonsense://127.0.0.1:1")
    assert "No dask scheduler" in run_cli("run", *options, exit_code=2).stderr


def test_directories_are_transferred_both_ways_and_the_memory_limit_applies(cluster):
    address, _ = cluster
    write_file("data/inner/count.txt", "7").chmod(0o750)
    write_file(
        "copier.py",
        """
        import os, shutil, time
        from pathlib import Path
        import vacuabench as vb
        lazy import numpy as np

        type Directory = Path

        class Copier(vb.Searcher):
            data: Directory

            def search(self, run):
                assert os.access(self.data / "inner/count.txt", os.X_OK)
                shutil.copytree(self.data, run.output_directory / "copy")
                if run.seed:
                    table = np.ones(10**9, np.int8)
                    time.sleep(30)
        """,
    )
    copied_result, oversized_result = vb.run_suite(
        problem="adk:n=20", searcher="copier.py:data=data", evals=9, seeds=2, scheduler=address
    )
    assert copied_result.status == "finished", copied_result.record.traceback
    assert copied_result.record.searcher.spec == "copier:data=data"
    assert (copied_result.output_directory / "copy/inner/count.txt").read_text() == "7"
    assert oversized_result.record.failure == "memory"


ENDLESS_SEARCHER = """
    import os
    from pathlib import Path
    import vacuabench as vb

    class Endless(vb.Searcher):
        marker_directory: str = ""

        def search(self, run):
            while not run.classes():
                run.evaluate(run.random_states(100))
            Path(self.marker_directory, f"{os.getpid()}.pid").touch()
            while True:
                run.evaluate(run.random_states(100))
"""


def start_endless_campaign(address):
    """Start a campaign, and wait until one of its runs has found a solution."""
    write_file("endless.py", ENDLESS_SEARCHER)
    options = shlex.split("-p adk:n=40,delta=1e-4 --seeds 4 --seconds 999")
    searcher = f"endless.py:marker_directory={Path.cwd()}"
    command = [sys.executable, "-m", "vacuabench", "run", *options, "-s", searcher]
    client = subprocess.Popen([*command, "--scheduler", address], stderr=subprocess.PIPE, text=True)
    wait_until(lambda: any(Path().glob("*.pid")) or client.poll())
    return client


def test_sigterm_stores_the_running_jobs(cluster):
    with start_endless_campaign(cluster[0]) as client:
        client.terminate()
        client.communicate()
    assert client.returncode == 128 + signal.SIGTERM
    assert any(result.classes for result in vb.load("runs"))


def test_runs_end_when_their_client_is_killed(cluster):
    with start_endless_campaign(cluster[0]) as client:
        client.kill()
    wait_until(lambda: all(has_exited(int(path.stem)) for path in Path().glob("*.pid")), timeout=30)


def test_lost_workers_are_awaited_and_a_lost_scheduler_is_reported(cluster):
    address, (scheduler, *workers) = cluster
    with start_endless_campaign(address) as client:
        for worker in workers:
            os.killpg(worker.pid, signal.SIGKILL)
        assert any("no workers" in line for line in client.stderr)
        os.killpg(scheduler.pid, signal.SIGKILL)
        message = client.stderr.read()
    assert client.returncode == 2
    assert "--resume" in message
    assert "Traceback" not in message


@pytest.mark.slow
def test_program_is_transferred_with_permissions_and_returns_its_output_files(cluster):
    address, _ = cluster
    program = write_file(
        "mine/client",
        """\
        #!/bin/sh
        echo "$0" > "$VACUABENCH_OUTPUT_DIRECTORY/location"
        echo "evaluate 1 1 -1 -1"
        """,
    )
    program.chmod(0o755)
    arguments = shlex.split("run -p adk:n=4,dist=constant,mu=0 -s mine/client --evals 5 --seeds 1")
    run_cli(*arguments, "--scheduler", address)
    (result,) = vb.load("runs")
    assert result.record.searcher.spec == "client"
    assert result.classes == 1
    assert "/cluster/" in (result.output_directory / "location").read_text()
