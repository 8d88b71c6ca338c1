"""The state of a run that its searcher does not see, and the decision when the run ends."""

import mmap
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from vacuabench.core.budget import DEFAULT_IDLE_TIMEOUT, Budget, Status
from vacuabench.core.problem import Problem
from vacuabench.engine.counter import EvaluationCounter
from vacuabench.engine.curves import CurveLog
from vacuabench.engine.numpy_landscape import create_landscape_and_symmetry
from vacuabench.engine.output_directory import OutputDirectory
from vacuabench.engine.recorder import Recorder
from vacuabench.engine.stopwatch import Stopwatch
from vacuabench.jit.kernel import drop_outdated_kernels
from vacuabench.jit.struct import Callback
from vacuabench.utils.arrays import Ints
from vacuabench.utils.errors import ContractError, RunOver

FORKED_EVALUATION_MESSAGE = (
    "it evaluated in a forked process, where nothing can be counted. Evaluate in the run's own "
    "process, from threads if you like, or give each process an environment of its own"
)
_UNLIMITED_EVALUATIONS = 1 << 62
_MAX_ACCESS_MESSAGE_BYTES = 200
_live_controllers: weakref.WeakSet[RunController] = weakref.WeakSet()


class RunController:
    """Owns the counter, the recorder and the clock of a run, from its start to its end.

    Args:
        problem: The problem.
        budget: The limits that end the run.
        nominal_budget: The limits that the searcher is shown, if they differ from `budget`.
        output_path: The location of `run.output_directory`. By default it is temporary.
        idle_timeout: The seconds without an evaluation after which the run counts as hung.

    Attributes:
        status: Why the run ended, or None while it lasts.
        overran: Whether the searcher caught `RunOver` and continued.
        was_budget_read: Whether the searcher has asked for its budget.
        was_clock_read: Whether the searcher has asked for the search time.
        sampling_start: The run's counts at the end of training, by their names in the record.
        training_hits: The hits of each solution at the end of training.
    """

    def __init__(
        self,
        problem: Problem,
        budget: Budget,
        nominal_budget: Budget | None = None,
        output_path: Path | None = None,
        idle_timeout: float = DEFAULT_IDLE_TIMEOUT,
    ) -> None:
        drop_outdated_kernels()
        self.problem = problem
        self.budget = budget
        self.idle_timeout = idle_timeout
        self.output_directory = OutputDirectory(output_path)
        self.landscape, symmetry = create_landscape_and_symmetry(problem)
        self.counter = EvaluationCounter(
            limit=budget.evals or _UNLIMITED_EVALUATIONS,
            on_pause=Callback(RunController.pause, self),
        )
        self.recorder = Recorder.create(self.counter, self.landscape.box, symmetry, problem, budget)
        self.stopwatch = Stopwatch(self.counter, budget.seconds)
        self.status: Status | None = None
        self.reason = ""
        self.overran = False
        self.was_budget_read = False
        self.was_clock_read = False
        self.move_sets: list[str] = []
        self.curves: dict[str, CurveLog] = {}
        self.pretraining: tuple[int, float] | None = None
        self.sampling_start: dict[str, Any] | None = None
        self.training_hits: Ints | None = None
        self._nominal_budget = nominal_budget or budget
        self._on_tick: Callable[[], None] = _do_nothing
        self._owner_was_notified = False
        self._process_id = os.getpid()
        # Forked children share this page: one byte that flags an evaluation, then the message on
        # white-box access.
        self._shared_page = mmap.mmap(-1, 1 + _MAX_ACCESS_MESSAGE_BYTES)
        _live_controllers.add(self)

    @property
    def was_forked(self) -> bool:
        """Whether a forked child has tried to evaluate."""
        return bool(self._shared_page[0])

    @property
    def white_box_access(self) -> str:
        """How a black-box searcher first read the problem's internals, or ""."""
        return self._shared_page[1:].rstrip(b"\0").decode(errors="replace")

    def record_white_box_access(self, description: str) -> None:
        """Store `description`, unless a white-box access has already been recorded."""
        if not self._shared_page[1]:
            message = description.encode()[:_MAX_ACCESS_MESSAGE_BYTES]
            self._shared_page[1:] = message.ljust(_MAX_ACCESS_MESSAGE_BYTES, b"\0")

    def reveal_budget(self) -> Budget:
        """Return the budget to the searcher, whose run may depend on it from now on."""
        self.was_budget_read = True
        return self._nominal_budget

    def reveal_seconds(self) -> float:
        """Return the search time to the searcher, whose run is not repeatable from now on."""
        self.was_clock_read = True
        return self.stopwatch.seconds

    def mark_sampling_start(self) -> None:
        """Record the current counts as the end of training, unless that has been done."""
        if self.sampling_start is not None:
            return
        states = self.recorder.states
        self.training_hits = states.hits[: states.count].copy()
        self.sampling_start = {
            "evaluations": self.counter.evaluations,
            "seconds": self.stopwatch.seconds,
            "solutions": states.count,
            "classes": self.recorder.classes.count,
        }

    def set_callbacks(
        self, on_tick: Callable[[], None], on_clock_change: Callable[[], None]
    ) -> None:
        """Call `on_tick` at each pause, and `on_clock_change` when the clock halts or runs."""
        self._on_tick = on_tick
        self.stopwatch.on_change = on_clock_change

    def get_reached_limit(self) -> Status | None:
        """Return the limit that has been reached, if any."""
        if self.recorder.classes.count >= self.recorder.goal:
            return Status.GOAL
        if self.counter.evaluations >= self.counter.limit:
            return Status.EVALS
        if self.recorder.is_full:
            return Status.STORAGE
        if self.budget.seconds and self.stopwatch.seconds >= self.budget.seconds:
            return Status.SECONDS
        return None

    def pause(self, _: int = 0) -> None:
        """End the run if it has reached a limit, and otherwise call the tick callback."""
        if os.getpid() != self._process_id:
            self._shared_page[0] = 1
        if self.was_forked:
            raise ContractError(FORKED_EVALUATION_MESSAGE)
        if status := self.status or self.get_reached_limit():
            self.end_search(status, self.reason)
        self.counter.pause_at = self.counter.limit
        self.stopwatch.confirm_inactive_time()
        self._on_tick()

    def end_search(self, status: Status, reason: str) -> NoReturn:
        """End the search by raising `RunOver`, as every later evaluation will."""
        # Only the owner can overrun: a pool's thread starts its next task after any exception.
        if threading.get_ident() == self.stopwatch.owner_thread_id:
            self.overran = self._owner_was_notified
            self._owner_was_notified = True
        if self.overran:
            reason = "it caught RunOver, and went on after its run had ended"
        self.status = status
        self.reason = reason
        self.stopwatch.stop()
        self.counter.pause_at = 0
        raise RunOver(status)

    @contextmanager
    def close(self, status: Status | None = None, reason: str = "") -> Iterator[Status]:
        """End the run, and keep other threads from evaluating while this block reads its records.

        Args:
            status: Why it ended. By default, the limit that it reached, or that it finished.
            reason: A sentence that explains `status`.

        Yields:
            The final status.
        """
        self.stopwatch.stop()
        self.stopwatch.join()
        self.stopwatch.on_change()
        self.status = status or self.status or self.get_reached_limit() or Status.FINISHED
        self.reason = reason or self.reason
        # The callbacks refer to the run's owner, and that cycle would keep the arrays alive.
        self.set_callbacks(_do_nothing, _do_nothing)
        self.counter.pause_at = 0
        with self.counter._lock:
            yield self.status


def _do_nothing() -> None:
    pass


def _make_pauses_due() -> None:
    for controller in _live_controllers:
        controller.counter.pause_at = 0


os.register_at_fork(after_in_child=_make_pauses_due)
