"""Takes one job from set-up to a verified result."""

import copy
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from vacuabench.core.budget import DEFAULT_IDLE_TIMEOUT, Budget, Status
from vacuabench.engine.black_box import monitor_problem_access
from vacuabench.engine.controller import FORKED_EVALUATION_MESSAGE, RunController
from vacuabench.engine.run import Run
from vacuabench.engine.solutions import Solutions
from vacuabench.engine.verification import verify_solutions
from vacuabench.registry.plugin_files import activate_plugin_file, resolve_lazy_imports
from vacuabench.runner.calibration import measure_calibration_seconds
from vacuabench.runner.global_state import GlobalState, freeze_existing_objects
from vacuabench.runner.gpu import GpuUsage
from vacuabench.runner.job import Job
from vacuabench.storage.record import Cost, Failure, format_current_time
from vacuabench.storage.result import Result
from vacuabench.storage.run_file import Contents
from vacuabench.storage.run_paths import get_output_directory
from vacuabench.utils.errors import CompileError, ContractError, RunOver, Skip, format_error
from vacuabench.utils.introspection import is_built_in
from vacuabench.utils.tracebacks import format_error_location

_MIN_CALIBRATED_SECONDS = 0.004
_MAX_WARMUP_DIMENSION = 10**6
_WARMUP_RUN_COUNT = 2
"""The first run of a process is slowed by first calls, and the second by fresh memory."""

_warmed_up_kernels: set[object] = set()


class SessionObserver(Protocol):
    """Follows a session from inside its process."""

    def on_tick(self, session: Session) -> None:
        """Called about 20 times a second, between two evaluations."""

    def on_clock_change(self, session: Session) -> None:
        """Called when the search clock starts or halts."""


class Session:
    """A run that has been set up.

    Call `search`. A caller that owns the search loop calls `start_clock` and `finish` instead.

    Args:
        job: What to run.
        run_path: Where the caller will store the run. Its output directory lies beside that file.
        observer: Receives the ticks of the run.
        campaign_started: The start time of the campaign, for the record.
        idle_timeout: The seconds without an evaluation after which the run counts as hung.

    Attributes:
        error: The exception that failed or interrupted the run.
    """

    def __init__(
        self,
        job: Job,
        *,
        run_path: Path | None = None,
        observer: SessionObserver | None = None,
        campaign_started: str = "",
        idle_timeout: float = DEFAULT_IDLE_TIMEOUT,
    ) -> None:
        start_time = time.perf_counter()
        self.job = job
        self.error: BaseException | None = None
        self.is_searching = False
        self._start_times = {"started": format_current_time(), "campaign_started": campaign_started}
        self._observer = observer
        for version in job.versions:
            version.compute_observations()  # caches the digests before the search can change them
        self._gpu_usage = GpuUsage()
        self.controller = RunController(
            job.problem,
            job.enforced_budget or job.budget,
            nominal_budget=job.budget,
            output_path=get_output_directory(run_path.absolute()) if run_path else None,
            idle_timeout=idle_timeout,
        )
        self.run = Run(self.controller, job.seed, job.searcher.white_box)
        if observer:
            self.controller.set_callbacks(
                on_tick=lambda: observer.on_tick(self),
                on_clock_change=lambda: observer.on_clock_change(self),
            )
        self._setup_seconds = time.perf_counter() - start_time

    def search(self) -> Result:
        """Run the job's searcher. If it fails, the result says so and `error` is the cause."""
        try:
            self._warm_up()
            with self._prepare_search():
                self.is_searching = True
                self.start_clock()
                try:
                    self.job.searcher.search(self.run)
                finally:
                    self.controller.stopwatch.stop()
        except RunOver:
            pass
        except Skip as skip:
            return self.finish(Status.SKIPPED, str(skip))
        except KeyboardInterrupt as error:
            self.error = error
            return self.finish(Status.INTERRUPTED)
        except ContractError as error:
            self.error = copy.copy(error)
            self.error.args = (f"In '{self.job.searcher.spec}': {error}",)
            self.error.with_traceback(error.__traceback__)
            return self.finish(Status.FAILED, str(self.error))
        except (Exception, SystemExit) as error:
            self.error = error
            return self.finish(Status.FAILED, format_error(error))
        return self.finish()

    def start_clock(self) -> None:
        """Start the search clock, unless it has been started."""
        self.controller.stopwatch.start()

    def finish(self, status: Status | None = None, reason: str = "") -> Result:
        """End the run, verify what it found, and return its result.

        Args:
            status: Why it ended. By default, the limit that it reached, or that it finished.
            reason: A sentence that explains `status`.
        """
        self.is_searching = False
        if self.controller.was_forked:
            self.error = ContractError(
                f"In '{self.job.searcher.spec}': {FORKED_EVALUATION_MESSAGE}"
            )
            status = Status.FAILED
            reason = str(self.error)
        with self.controller.close(status, reason) as final_status:
            return self._create_result(final_status, self.controller.reason)

    @contextmanager
    def take_snapshot(self) -> Iterator[Result]:
        """Yield what has been found so far, as an interrupted run. The clock halts meanwhile."""
        with self.controller.stopwatch.halted():
            yield self._create_result(Status.INTERRUPTED, "")

    def _warm_up(self) -> None:
        """Keep the cost of first calls off the clock, by a short run that is discarded."""
        problem = self.job.problem
        searcher = self.job.searcher
        controller = self.controller
        key = type(searcher), controller.landscape._numba_type_, controller.recorder._numba_type_
        is_cheap = is_built_in(type(problem)) and problem.space.dimension <= _MAX_WARMUP_DIMENSION
        if not (vars(type(searcher)).get("rehearsal") and is_cheap) or key in _warmed_up_kernels:
            return
        _warmed_up_kernels.add(key)
        warmup_job = replace(
            self.job, budget=Budget(evals=searcher.rehearsal), enforced_budget=None
        )
        for _ in range(_WARMUP_RUN_COUNT):
            warmup = Session(warmup_job, observer=self._observer and _ClockObserver(self._observer))
            warmup.search()
            controller.stopwatch.compile_seconds += warmup.controller.stopwatch.compile_seconds
            if isinstance(warmup.error, KeyboardInterrupt):
                raise warmup.error

    @contextmanager
    def _prepare_search(self) -> Iterator[None]:
        start_time = time.perf_counter()
        searcher = self.job.searcher
        with (
            activate_plugin_file(type(self.job.problem)),
            activate_plugin_file(type(searcher)),
            monitor_problem_access(self.run.problem),
        ):
            for version in self.job.versions:
                resolve_lazy_imports(version.sources)
            with GlobalState(self.job.seed, self.controller.stopwatch.halted) as global_state:
                searcher.prepare()
                global_state.seed_generators()  # `prepare` may draw only on its first call
                self._setup_seconds += time.perf_counter() - start_time
                with freeze_existing_objects():
                    yield

    def _create_result(self, status: Status, reason: str) -> Result:
        start_time = time.perf_counter()
        controller = self.controller
        recorder = controller.recorder
        solutions = recorder.get_solutions(controller.problem.space)
        seconds = controller.stopwatch.seconds
        # A solution may have been stamped after a suspension, before that was discounted.
        reversed_times = solutions.stamps["seconds"][::-1]
        reversed_times[:] = np.minimum(np.minimum.accumulate(reversed_times), seconds)
        verified_count, error_message = self._verify(solutions)
        if error_message:
            self.error = self.error or ContractError(error_message)
            solutions = solutions.first(verified_count)
            status = Status.FAILED
            reason = reason or error_message
        failure_fields: dict[str, Any] = {}
        if status is Status.FAILED and self.error:
            failure_fields = describe_failure(self.error)
        record = self.job.create_record(
            status,
            reason=reason,
            seconds=seconds,
            solutions=len(solutions),
            classes=len(solutions.class_keys),
            verify_seconds=time.perf_counter() - start_time,
            **failure_fields,
            **self._describe_search(seconds),
        )
        contents = Contents(
            found=solutions,
            curves={name: log.get_curve() for name, log in controller.curves.items()},
            best=recorder.best.get_curve(),
            best_state=recorder.best_state.get_state(),
            training_hits=controller.training_hits,
        )
        return Result(
            record, contents, self.job.problem, temporary_output=controller.output_directory
        )

    def _describe_search(self, seconds: float) -> dict[str, Any]:
        """Return the fields of the record that do not depend on the solutions."""
        controller = self.controller
        fields: dict[str, Any] = {
            "overran": controller.overran,
            "white_box_access": controller.white_box_access,
            "is_repeatable": self.job.searcher.repeats_exactly and not controller.was_clock_read,
            "reads_budget": controller.was_budget_read,
            "moves": " + ".join(controller.move_sets) or "states",
            "evaluations": controller.counter.evaluations,
            "cpu_wait_seconds": controller.stopwatch.cpu_wait_seconds,
            "setup_seconds": self._setup_seconds,
            "compile_seconds": controller.stopwatch.compile_seconds,
            "sampling_start": controller.sampling_start,
            "gpu": self._gpu_usage.get_device_names(),
            **self._start_times,
        }
        if controller.status and seconds > _MIN_CALIBRATED_SECONDS:
            fields["calibration_seconds"] = measure_calibration_seconds()
        if controller.pretraining:
            pretraining_evaluations, pretraining_seconds = controller.pretraining
            fields["pretraining"] = Cost(
                evaluations=pretraining_evaluations, seconds=pretraining_seconds
            )
        return fields

    def _verify(self, solutions: Solutions) -> tuple[int, str]:
        """Return the number of solutions before the first that fails, and an error message."""
        problem = self.job.problem
        if not len(solutions):
            return 0, ""
        try:
            is_valid = verify_solutions(problem, solutions, self.controller.landscape)
        except Exception as error:
            cause = format_error(error) + format_error_location(error)
            return 0, f"'{problem.name}' could not verify its solutions: {cause}"
        if is_valid.all():
            return len(solutions), ""
        index = int(np.argmin(is_valid))
        return index, f"Solution {index + 1} has the value 0 but fails {problem.name}.verify."


class _ClockObserver:
    """Forwards clock changes but no ticks, so that a warm-up run is not saved as a checkpoint."""

    def __init__(self, observer: SessionObserver) -> None:
        self.on_clock_change = observer.on_clock_change

    def on_tick(self, session: Session) -> None:
        pass


def describe_failure(error: BaseException) -> dict[str, Any]:
    """Return the fields of a record that describe the exception which failed its run."""
    failure = Failure.EXCEPTION
    if isinstance(error, ContractError) and not isinstance(error, CompileError):
        # The error of a program says whether it hung, crashed or broke the protocol.
        failure = getattr(error, "failure", Failure.CONTRACT)
    return {
        "failure": failure,
        "location": format_error_location(error),
        "traceback": "".join(traceback.format_exception(error)),
    }
