"""Reports the progress of a run from inside a worker: the heartbeat and the checkpoints."""

import contextlib
import time
from pathlib import Path

from vacuabench.runner.heartbeat import Heartbeat, Phase
from vacuabench.runner.session import Session
from vacuabench.storage.run_file import write_run
from vacuabench.storage.run_paths import get_checkpoint_path
from vacuabench.utils.errors import InputError

_FIRST_CHECKPOINT_SECONDS = 0.2
_CHECKPOINT_INTERVAL_SECONDS = 2.0
_MAX_CHECKPOINT_TIME_FRACTION = 0.05


class Reporter:
    """Updates the heartbeat, writes checkpoints, and passes on the supervisor's request to stop."""

    def __init__(self, run_path: Path, heartbeat: Heartbeat) -> None:
        self.checkpoint_path = get_checkpoint_path(run_path)
        self._heartbeat = heartbeat
        self._next_checkpoint_seconds = _FIRST_CHECKPOINT_SECONDS
        self._saved_solution_count = 0

    def on_clock_change(self, session: Session) -> None:
        stopwatch = session.controller.stopwatch
        # A searcher that has been told to end stays under the search timeout until it returns.
        is_overdue = session.is_searching and session.controller.status is not None
        if stopwatch.is_compiling:
            phase = Phase.COMPILING
        elif stopwatch.is_running or is_overdue:
            phase = Phase.SEARCHING
        else:
            phase = Phase.PREPARING
        self._update_heartbeat(phase, session)

    def on_tick(self, session: Session) -> None:
        if self._heartbeat.should_stop:
            raise KeyboardInterrupt
        self._update_heartbeat(Phase.SEARCHING, session)
        solution_count = session.controller.recorder.states.count
        is_due = self._heartbeat.seconds >= self._next_checkpoint_seconds
        if is_due and solution_count > self._saved_solution_count:
            self._saved_solution_count = solution_count
            self._write_checkpoint(session)

    def _write_checkpoint(self, session: Session) -> None:
        stopwatch = session.controller.stopwatch
        start_time = time.perf_counter() - stopwatch.compile_seconds
        # If the disk is full, writing the run's own file will report that.
        with session.take_snapshot() as result, contextlib.suppress(InputError):
            write_run(result.record, result.contents, self.checkpoint_path)
        write_seconds = time.perf_counter() - stopwatch.compile_seconds - start_time
        search_seconds = self._heartbeat.seconds
        self._next_checkpoint_seconds = search_seconds + max(
            min(search_seconds, _CHECKPOINT_INTERVAL_SECONDS),
            write_seconds / _MAX_CHECKPOINT_TIME_FRACTION,
        )

    def _update_heartbeat(self, phase: Phase, session: Session) -> None:
        controller = session.controller
        self._heartbeat.updated_at = time.monotonic()
        self._heartbeat.evaluations = controller.counter.evaluations
        self._heartbeat.classes = controller.recorder.classes.count
        self._heartbeat.seconds = controller.stopwatch.seconds
        self._heartbeat.phase = phase
