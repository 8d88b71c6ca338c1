"""The clock of a search."""

import signal
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vacuabench.engine.counter import EvaluationCounter
from vacuabench.jit.intrinsics import CLOCK
from vacuabench.jit.numba_internals import CompilerListener
from vacuabench.utils.cpu_wait import read_cpu_wait_seconds

_TICK_SECONDS = 0.05
_MIN_TICK_SECONDS = 1e-3
_MIN_SUSPENSION_SECONDS = 0.25

_started_stopwatches: weakref.WeakSet[Stopwatch] = weakref.WeakSet()


class Stopwatch:
    """Runs the counter's clock, and makes a pause due every 50 ms.

    The clock is halted while numba compiles and while the process is suspended.

    Args:
        counter: The counter of the run.
        time_limit: The search time at which an extra pause is due.

    Attributes:
        compile_seconds: The time for which the compiler has halted the clock.
        cpu_wait_seconds: How long the searching thread waited for a CPU while the clock ran, or
            None if the system does not report that.
        owner_thread_id: The thread that started the clock.
        on_change: Called whenever the clock halts or resumes.
    """

    def __init__(self, counter: EvaluationCounter, time_limit: float | None) -> None:
        self.compile_seconds = 0.0
        self.cpu_wait_seconds: float | None = None
        self.owner_thread_id: int | None = None
        self.on_change: Callable[[], None] = lambda: None
        self._counter = counter
        self._time_limit = time_limit or float("inf")
        self._owner_native_id = 0
        self._halt_depth = 1
        self._halted_at = time.clock_gettime(CLOCK)
        self._resumed_at = self._halted_at
        self._cpu_wait_at_resume: float | None = None
        self._last_wall_time = self._halted_at
        self._last_cpu_time = time.process_time()
        self._inactive_seconds = 0.0
        self._compiling_thread_ids: list[int] = []
        self._compile_start_time = 0.0
        self._compiler_listener: CompilerListener | None = None
        self._timer_thread: threading.Thread | None = None
        self._stop_event = threading.Event()
        self._lock = threading.RLock()
        counter.origin = self._halted_at

    @property
    def seconds(self) -> float:
        """The search time so far."""
        with self._lock:
            now = self._read_clock()
            return (self._halted_at if self._halt_depth else now) - self._counter.origin

    @property
    def is_running(self) -> bool:
        return not self._halt_depth

    @property
    def is_compiling(self) -> bool:
        return bool(self._compiling_thread_ids)

    def start(self) -> None:
        """Start the clock, unless it has been started or stopped before."""
        if self._compiler_listener or self._stop_event.is_set():
            return
        self.owner_thread_id = threading.get_ident()
        self._owner_native_id = threading.get_native_id()
        self._compiler_listener = CompilerListener(self._on_compile_start, self._on_compile_end)
        _started_stopwatches.add(self)
        _install_sigcont_handler()
        self._timer_thread = threading.Thread(target=self._schedule_pauses, daemon=True)
        self._timer_thread.start()
        self._resume()

    def stop(self) -> None:
        """Stop the clock permanently."""
        with self._lock:
            listener = self._compiler_listener
            self._compiler_listener = None
            if listener:
                self._halt()
                listener.close()
            self._stop_event.set()

    def join(self) -> None:
        """Wait until the timer thread of a stopped clock has ended."""
        if self._timer_thread:
            self._timer_thread.join()

    @contextmanager
    def halted(self) -> Iterator[None]:
        """Exclude the duration of this block from the search time."""
        self._halt()
        try:
            yield
        finally:
            self._resume()

    def confirm_inactive_time(self) -> None:
        """Count the inactive time so far as search time, since no SIGCONT has followed it."""
        self._inactive_seconds = 0.0

    def _discount_suspension(self) -> None:
        with self._lock:
            self._read_clock()
            self._counter.origin += self._inactive_seconds
            self._inactive_seconds = 0.0

    def _on_compile_start(self) -> None:
        # Compilation on another thread halts the clock only if that thread evaluates for this run.
        if threading.get_ident() == self.owner_thread_id or self._counter._lock._is_owned():
            self._compiling_thread_ids.append(threading.get_ident())
            if len(self._compiling_thread_ids) == 1:
                self._compile_start_time = time.perf_counter()
                self._halt()

    def _on_compile_end(self) -> None:
        if threading.get_ident() in self._compiling_thread_ids:
            self._compiling_thread_ids.remove(threading.get_ident())
            if not self._compiling_thread_ids:
                self.compile_seconds += time.perf_counter() - self._compile_start_time
                self._resume()

    def _halt(self) -> None:
        with self._lock:
            if not self._halt_depth:
                self._halted_at = self._read_clock()
                self._accumulate_cpu_wait()
            self._halt_depth += 1
        self.on_change()

    def _resume(self) -> None:
        with self._lock:
            if self._halt_depth == 1:
                self._cpu_wait_at_resume = read_cpu_wait_seconds(self._owner_native_id)
                self._resumed_at = self._read_clock()
                self._counter.origin += self._resumed_at - self._halted_at
            self._halt_depth -= 1
        self.on_change()

    def _accumulate_cpu_wait(self) -> None:
        total_wait = read_cpu_wait_seconds(self._owner_native_id)
        if total_wait is not None and self._cpu_wait_at_resume is not None:
            # The two readings enclose the timed interval, so they may include a wait outside it.
            interval_seconds = self._halted_at - self._resumed_at
            new_wait = min(total_wait - self._cpu_wait_at_resume, interval_seconds)
            self.cpu_wait_seconds = (self.cpu_wait_seconds or 0.0) + new_wait

    def _read_clock(self) -> float:
        """Return the time, and note any long interval in which no thread ran, not even the timer.

        That is a suspension if SIGCONT follows. Otherwise it was a native call that held the GIL.
        """
        cpu_time = time.process_time()
        wall_time = time.clock_gettime(CLOCK)
        inactive_seconds = (wall_time - self._last_wall_time) - (cpu_time - self._last_cpu_time)
        if inactive_seconds > _MIN_SUSPENSION_SECONDS and not self._halt_depth:
            self._inactive_seconds += inactive_seconds
        self._last_wall_time = wall_time
        self._last_cpu_time = cpu_time
        return wall_time

    def _schedule_pauses(self) -> None:
        while True:
            remaining_seconds = max(self._time_limit - self.seconds, _MIN_TICK_SECONDS)
            if self._stop_event.wait(min(_TICK_SECONDS, remaining_seconds)):
                return
            self._counter.pause_at = 0


def _install_sigcont_handler() -> None:
    """Install `_handle_sigcont`, which Python runs on the main thread before its next pause."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if is_main_thread and signal.getsignal(signal.SIGCONT) is signal.SIG_DFL:
        signal.signal(signal.SIGCONT, _handle_sigcont)
        signal.siginterrupt(signal.SIGCONT, False)


def _handle_sigcont(*_: object) -> None:
    for stopwatch in list(_started_stopwatches):
        if stopwatch.is_running:
            stopwatch._discount_suspension()
