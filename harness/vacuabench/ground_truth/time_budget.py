"""A time limit that several computations share, and that does not count compilation."""

import time
from collections.abc import Callable

from vacuabench.ground_truth.census import ProgressCallback
from vacuabench.ground_truth.threads import map_in_threads, raise_if_cancelled
from vacuabench.utils.arrays import Bools
lazy from vacuabench.jit.numba_internals import CompilerListener

_SECONDS_BEFORE_EXTRAPOLATING = 0.7
_MAX_PREDICTED_OVERRUN = 3
"""A computation that is predicted to take this many times its timeout is cancelled early."""


class TimeBudget:
    """The seconds that a report may spend on one kind of computation, over all its problems.

    Compilation is not counted: it happens once, and a timeout would discard it every time.
    """

    def __init__(self, seconds: float) -> None:
        self.remaining_seconds = seconds

    def call[Output](self, function: Callable[[ProgressCallback], Output]) -> Output:
        """Call `function` on another thread, and charge its time to the budget.

        Args:
            function: Takes a progress callback, which raises once the time is up.

        Raises:
            TimeoutError: If the remaining time does not suffice.
        """
        if self.remaining_seconds <= 0:
            raise TimeoutError
        attempt = _Attempt(self.remaining_seconds)

        def run(_: None, cancelled: Bools) -> Output:
            def record_progress(fraction: float, _count: int) -> None:
                attempt.completed_fraction = fraction
                raise_if_cancelled(cancelled)

            return function(record_progress)

        listener = CompilerListener(attempt.start_compiling, attempt.end_compiling)
        try:
            with map_in_threads(run, [None], attempt.check_timeout) as outputs:
                return next(outputs)[1]
        finally:
            listener.close()
            self.remaining_seconds -= attempt.update_elapsed_seconds()


class _Attempt:
    def __init__(self, timeout_seconds: float) -> None:
        self.completed_fraction = 0.0
        self._timeout_seconds = timeout_seconds
        self._elapsed_seconds = 0.0
        self._last_update_time = time.monotonic()
        self._compile_depth = 0

    def start_compiling(self) -> None:
        self.update_elapsed_seconds()
        self._compile_depth += 1

    def end_compiling(self) -> None:
        self.update_elapsed_seconds()
        self._compile_depth = max(0, self._compile_depth - 1)

    def update_elapsed_seconds(self) -> float:
        now = time.monotonic()
        if not self._compile_depth:
            self._elapsed_seconds += now - self._last_update_time
        self._last_update_time = now
        return self._elapsed_seconds

    def check_timeout(self) -> None:
        elapsed = self.update_elapsed_seconds()
        is_overrun_predicted = (
            elapsed > _SECONDS_BEFORE_EXTRAPOLATING
            and self.completed_fraction > 0
            and elapsed / self.completed_fraction > _MAX_PREDICTED_OVERRUN * self._timeout_seconds
        )
        if is_overrun_predicted or elapsed > self._timeout_seconds:
            raise TimeoutError
