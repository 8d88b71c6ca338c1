"""The root process of a worker. It forks before any heavy import, and so stays small."""

import os
import signal
import time

from vacuabench.runner.process_tree import (
    adopt_orphans,
    exit_like_child,
    fork_and_call,
    kill_own_children,
)
lazy from vacuabench.runner.worker import serve_tasks

_POLL_SECONDS = 0.02


def run_worker_root(pipe_descriptor: int, heartbeat_descriptor: int, supervisor_id: int) -> None:
    """Start the worker, and kill all its processes once it or the supervisor has ended.

    This needs a separate process, because the parent of forked runs may have no second thread.
    """
    adopt_orphans()
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    worker_id = fork_and_call(lambda: serve_tasks(pipe_descriptor, heartbeat_descriptor))
    os.close(pipe_descriptor)
    signal.signal(signal.SIGTERM, lambda *_: os.kill(worker_id, signal.SIGTERM))
    exit_code = 0
    while os.getppid() == supervisor_id:
        child_id, wait_status = os.waitpid(-1, os.WNOHANG)
        if child_id == worker_id:
            exit_code = os.waitstatus_to_exitcode(wait_status)
            break
        time.sleep(_POLL_SECONDS)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    kill_own_children()
    exit_like_child(exit_code)
