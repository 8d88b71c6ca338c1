"""Executes jobs in worker processes on this machine."""

import functools
import queue
import threading
from concurrent.futures import ThreadPoolExecutor, wait

from vacuabench.runner.limits import Limits
from vacuabench.runner.progress import CampaignProgress
from vacuabench.runner.supervisor import Supervisor
from vacuabench.runner.task import Assignment, CompletionCallback

_SIGNAL_CHECK_SECONDS = 0.1


def run_locally(
    assignments: list[Assignment],
    worker_count: int,
    limits: Limits,
    on_completion: CompletionCallback,
    progress: CampaignProgress,
) -> None:
    """Execute `assignments` in order. On an interrupt or an error, running jobs are stored."""
    worker_count = min(worker_count, len(assignments))
    limits = limits.with_default_memory(worker_count)
    stop_event = threading.Event()
    pending: queue.Queue[Assignment] = queue.Queue()
    for assignment in assignments:
        pending.put(assignment)
    pending.shutdown()

    def supervise_worker() -> None:
        supervisor = Supervisor()
        try:
            while not stop_event.is_set():
                assignment = pending.get()
                on_poll = functools.partial(progress.on_heartbeat, assignment.job)
                unfinished_run = supervisor.execute(assignment.request, limits, stop_event, on_poll)
                on_completion(assignment, unfinished_run)
        except queue.ShutDown:
            pass
        except BaseException:
            stop_event.set()
            raise
        finally:
            supervisor.close()

    with ThreadPoolExecutor(worker_count) as executor:
        try:
            futures = [executor.submit(supervise_worker) for _ in range(worker_count)]
            # Poll, since a signal that is delivered to another thread does not end a wait.
            while wait(futures, _SIGNAL_CHECK_SECONDS).not_done:
                pass
            for future in futures:
                future.result()
        finally:
            stop_event.set()
