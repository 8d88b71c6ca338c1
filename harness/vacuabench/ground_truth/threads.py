"""A parallel map whose caller can cancel at any time, even if a function never returns."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterable

import numpy as np

from vacuabench.utils.arrays import Bools
from vacuabench.utils.resources import count_available_cores

_POLL_SECONDS = 0.1
_JOIN_TIMEOUT_SECONDS = 1.0


class Cancelled(Exception):
    """Ends a function whose result is no longer needed."""


def raise_if_cancelled(cancelled: Bools) -> None:
    """Raise `Cancelled` if the flag `cancelled[0]` is set."""
    if cancelled[0]:
        raise Cancelled


def map_in_threads[Item, Output](
    function: Callable[[Item, Bools], Output], items: Iterable[Item], poll: Callable[[], None]
) -> contextlib.closing[Generator[tuple[Item, Output]]]:
    """Apply a function to items on all cores.

    The threads are daemons. Those of `ThreadPoolExecutor` are joined at exit, so one slow call
    of a user's function would block the command long after a timeout or Ctrl-C.

    Args:
        function: Takes an item and an array of one flag, which is set on leaving the context.
        items: The inputs.
        poll: Called on the caller's thread while no output is ready. It may raise to cancel.

    Returns:
        A context manager for an iterator over `(item, output)`, in order of completion.
    """
    return contextlib.closing(_iterate_outputs(function, list(items), poll))


def _iterate_outputs[Item, Output](
    function: Callable[[Item, Bools], Output], items: list[Item], poll: Callable[[], None]
) -> Generator[tuple[Item, Output]]:
    cancelled = np.zeros(1, bool)
    pending: queue.SimpleQueue[Item] = queue.SimpleQueue()
    completed: queue.SimpleQueue[tuple[Item, Output] | BaseException] = queue.SimpleQueue()
    for item in items:
        pending.put(item)

    def process_items() -> None:
        while not cancelled[0]:
            try:
                item = pending.get_nowait()
            except queue.Empty:
                return
            try:
                completed.put((item, function(item, cancelled)))
            except BaseException as error:
                completed.put(error)
                return

    thread_count = min(len(items), count_available_cores())
    threads = [threading.Thread(target=process_items, daemon=True) for _ in range(thread_count)]
    try:
        for thread in threads:
            thread.start()
        for _ in items:
            outcome = _wait_for_next(completed, poll)
            if isinstance(outcome, BaseException):
                raise outcome
            yield outcome
    finally:
        cancelled[0] = True
        deadline = time.monotonic() + _JOIN_TIMEOUT_SECONDS
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(0, deadline - time.monotonic()))


def _wait_for_next[Output](outputs: queue.SimpleQueue[Output], poll: Callable[[], None]) -> Output:
    while True:
        try:
            return outputs.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            pass
        poll()
