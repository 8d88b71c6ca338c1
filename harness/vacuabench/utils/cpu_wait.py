"""Measurement of the time that a thread is runnable but waits for a CPU."""

import io
import threading

_MAX_SCHEDSTAT_BYTES = 128
_CONTENDED_FRACTION = 0.1
_NEGLIGIBLE_WAIT_SECONDS = 5e-4


def read_cpu_wait_seconds(native_thread_id: int | None = None) -> float | None:
    """Return the total wait of a thread of this process, or None if the system does not report it.

    Args:
        native_thread_id: The thread, by default the calling one.
    """
    path = f"/proc/self/task/{native_thread_id or threading.get_native_id()}/schedstat"
    try:
        # Unbuffered, since this is read whenever a search clock halts or resumes.
        with io.FileIO(path) as file:
            return int(file.read(_MAX_SCHEDSTAT_BYTES).split()[1]) / 1e9
    except OSError:
        return None


def is_contended(cpu_wait_seconds: float | None, elapsed_seconds: float) -> bool:
    """Return whether waiting for a CPU took over a tenth of `elapsed_seconds`."""
    threshold = max(_NEGLIGIBLE_WAIT_SECONDS, _CONTENDED_FRACTION * elapsed_seconds)
    return cpu_wait_seconds is not None and cpu_wait_seconds > threshold
