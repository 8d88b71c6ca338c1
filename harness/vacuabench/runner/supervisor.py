"""Starts a worker, sends it tasks, and kills it when a run exceeds a limit."""

import contextlib
import ctypes
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable

from vacuabench.core.budget import Status
from vacuabench.runner.heartbeat import Heartbeat
from vacuabench.runner.limits import LimitMonitor, Limits
from vacuabench.runner.process_tree import kill_descendants
from vacuabench.runner.task import Reply, Request, Task, UnfinishedRun
from vacuabench.utils.errors import InputError
from vacuabench.utils.thread_pools import SINGLE_THREAD_ENVIRONMENT

_POLL_SECONDS = 0.05
_STOP_TIMEOUT = 1.0
_STDERR_DESCRIPTOR = 2
_WORKER_ENVIRONMENT = SINGLE_THREAD_ENVIRONMENT | {
    "PYTHONHASHSEED": "0",
    # `torch.cuda.is_available()` would otherwise start CUDA, which does not survive a fork.
    "PYTORCH_NVML_BASED_CUDA_CHECK": "1",
}
# A fresh interpreter which, unlike those of `multiprocessing`, does not run the user's script.
_WORKER_SCRIPT = (
    "import json, sys; sys.path[:] = json.loads(sys.argv.pop()); "
    "from vacuabench.runner.worker_root import run_worker_root; "
    "run_worker_root(*map(int, sys.argv[1:]))"
)


class Supervisor:
    """Owns at most one worker, and replaces it when it died or loaded other plugins."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._previous_task: Task | None = None

    def execute(
        self,
        request: Request,
        limits: Limits,
        stop_event: threading.Event,
        on_poll: Callable[[Heartbeat], None],
    ) -> UnfinishedRun | None:
        """Execute one task in the worker.

        Args:
            request: The task, and the path of its run file.
            limits: The limits on the run.
            stop_event: When set, the run is stopped and stored as interrupted.
            on_poll: Called about 20 times a second while the run lasts.

        Returns:
            None if the worker wrote the run file, and otherwise the cause.

        Raises:
            InputError: If the run file cannot be written.
        """
        try:
            process = self._prepare_worker(request.task)
            self._heartbeat.reset()
            self._pipe.send(request)
            monitor = LimitMonitor(process.pid, self._heartbeat, request.task.budget, limits)
            reply = self._wait_for_reply(process, monitor, stop_event, on_poll)
        except EOFError, ConnectionError:
            reply = self._describe_crash()
        if not reply.is_worker_reusable:
            self.close()
        if reply.write_error:
            raise InputError(reply.write_error)
        return reply.unfinished_run

    def close(self) -> None:
        """Kill the worker, and every process that it has started."""
        process = self._process
        if process is None:
            return
        self._process = None
        self._previous_task = None
        if process.poll() is None:
            kill_descendants(process.pid)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self._pipe.close()

    def _prepare_worker(self, task: Task) -> subprocess.Popen[bytes]:
        previous_task = self._previous_task
        if (
            self._process is None
            or self._process.poll() is not None
            or previous_task is None
            or previous_task.worker_key != task.worker_key
        ):
            self.close()
            self._process = self._start_worker()
        elif task.needs_own_process and task.problem != previous_task.problem:
            self._pipe.send(None)  # ends the process that built the previous problem
        self._previous_task = task
        return self._process

    def _start_worker(self) -> subprocess.Popen[bytes]:
        self._pipe, worker_pipe = multiprocessing.Pipe()
        environment = {**os.environ, **_WORKER_ENVIRONMENT}
        # dask's nanny sets this. It makes glibc release memory at once, which slows torch.
        environment.pop("MALLOC_TRIM_THRESHOLD_", None)
        with worker_pipe, tempfile.TemporaryFile() as heartbeat_file:
            heartbeat_file.truncate(ctypes.sizeof(Heartbeat))
            self._heartbeat = Heartbeat.map_file(heartbeat_file.fileno())
            descriptors = worker_pipe.fileno(), heartbeat_file.fileno()
            search_path = json.dumps(list(map(str, sys.path)))
            arguments = [*map(str, descriptors), str(os.getpid()), search_path]
            return subprocess.Popen(
                [sys.executable, "-P", "-c", _WORKER_SCRIPT, *arguments],
                pass_fds=descriptors,
                stdin=subprocess.DEVNULL,
                stdout=_STDERR_DESCRIPTOR,  # a searcher's output must not corrupt JSON on stdout
                process_group=0,  # so that Ctrl-C reaches the supervisor alone
                env=environment,
            )

    def _wait_for_reply(
        self,
        process: subprocess.Popen[bytes],
        monitor: LimitMonitor,
        stop_event: threading.Event,
        on_poll: Callable[[Heartbeat], None],
    ) -> Reply:
        stop_deadline = None
        while not self._pipe.poll(_POLL_SECONDS):
            on_poll(self._heartbeat)
            if process.poll() is not None:  # a descendant may keep the pipe open
                return self._describe_crash()
            if stop_event.is_set():
                self._heartbeat.should_stop = True
                stop_deadline = stop_deadline or time.monotonic() + _STOP_TIMEOUT
                if time.monotonic() > stop_deadline:
                    interrupted = UnfinishedRun.from_heartbeat(self._heartbeat, Status.INTERRUPTED)
                    return Reply(interrupted, is_worker_reusable=False)
            elif violation := monitor.find_violation():
                return Reply(violation, is_worker_reusable=False)
        return self._pipe.recv()

    def _describe_crash(self) -> Reply:
        assert self._process is not None
        crash = UnfinishedRun.from_exit_code(self._process.wait(), self._heartbeat)
        return Reply(crash, is_worker_reusable=False)
