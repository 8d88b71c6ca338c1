"""Executes the jobs of a plan for which a directory contains no reusable run."""

import contextlib
import itertools
import threading
from dataclasses import asdict
from pathlib import Path

from vacuabench.engine.solutions import Solutions
from vacuabench.formats.numbers import format_count
from vacuabench.runner.job import Job
from vacuabench.runner.limits import Limits
from vacuabench.runner.local import run_locally
from vacuabench.runner.plan import check_pairs
from vacuabench.runner.progress import CampaignProgress
from vacuabench.runner.reuse import find_stored_runs
from vacuabench.runner.signals import interrupt_on_sigterm
from vacuabench.runner.task import Assignment, Request, UnfinishedRun, create_tasks
from vacuabench.storage import store
from vacuabench.storage.record import format_current_time
from vacuabench.storage.result import Result
from vacuabench.storage.run_file import Contents, write_run
from vacuabench.storage.run_paths import create_run_path, get_checkpoint_path, get_final_path
from vacuabench.utils.files import require_writable
from vacuabench.utils.grouping import group_by
from vacuabench.utils.resources import count_available_cores
lazy from vacuabench.runner.cluster import run_on_cluster


class Campaign:
    """The jobs of a plan, and the directory that stores their runs.

    Args:
        jobs: The plan.
        output_directory: Where runs are looked up and stored.
        resume: Whether stored runs of user code are reused, as those of built-in pairs always are.

    Attributes:
        stored_runs: The plan's runs that the directory contained at the start.
        pending_jobs: The jobs that `run` will execute.

    Raises:
        InputError: If a searcher refuses a problem.
    """

    def __init__(self, jobs: list[Job], output_directory: Path, resume: bool = False) -> None:
        self.jobs = jobs
        self.output_directory = output_directory
        self.stored_runs = find_stored_runs(jobs, output_directory, resume)
        self._results = dict(self.stored_runs.reusable)
        self.pending_jobs = [job for job in jobs if job.identity not in self._results]
        check_pairs(self.pending_jobs)

    @property
    def results(self) -> list[Result]:
        """The results so far, in the order of the plan."""
        return [
            self._results[job.identity].with_problem(job.problem)
            for job in self.jobs
            if job.identity in self._results
        ]

    def list_reuse_notices(self) -> list[str]:
        """Return messages on which stored runs are reused, which are not, and which are damaged."""
        notices = list(self.stored_runs.error_messages)
        if reused_count := len(self.stored_runs.reusable):
            total = format_count(len(self.jobs), "run")
            notices.append(f"{self.output_directory} already holds {reused_count:,} of {total}.")
        if skipped_count := self.stored_runs.skipped_count:
            notices.append(
                f"Not reusing {format_count(skipped_count, 'stored run')} of your own code, whose "
                "data may have changed. Pass --resume (resume=True in Python) to reuse them."
            )
        return notices

    def run(
        self,
        worker_count: int | None = None,
        limits: Limits | None = None,
        scheduler: str | None = None,
        progress: CampaignProgress | None = None,
        check_bounds: bool = False,
    ) -> list[Result]:
        """Execute the pending jobs, and return the results of all jobs.

        Args:
            worker_count: The number of runs at a time. By default, one for each available core.
            limits: The limits on each run.
            scheduler: The address of a dask scheduler. Without one, the jobs run on this machine.
            progress: Receives the events of the campaign.
            check_bounds: Whether the kernels of plugins check their indices.
        """
        limits = limits or Limits()
        progress = progress or CampaignProgress()
        lock = threading.Lock()
        start_time = format_current_time()

        def record_completion(assignment: Assignment, unfinished_run: UnfinishedRun | None) -> None:
            job, (_, run_path) = assignment
            if unfinished_run and not run_path.exists():
                _write_unfinished_run(assignment, unfinished_run)
            get_checkpoint_path(run_path).unlink(missing_ok=True)
            with lock:
                self._results[job.identity] = store.read_run(run_path)
                progress.on_completion(job, len(self._results), len(self.jobs))

        while self.pending_jobs:
            require_writable(self.output_directory)
            self._promote_checkpoints()
            assignments = self._create_assignments(start_time, limits, check_bounds)
            progress.on_completion(None, len(self._results), len(self.jobs))
            with interrupt_on_sigterm():
                if scheduler:
                    run_on_cluster(assignments, scheduler, limits, record_completion, progress)
                else:
                    worker_count = worker_count or count_available_cores()
                    run_locally(assignments, worker_count, limits, record_completion, progress)
            self.pending_jobs = self._discard_superseded_runs()
            if self.pending_jobs:
                progress.show_notice(
                    "A new run differs from its stored attempt, so the reused runs belong to an "
                    "earlier version. They run again."
                )
        return self.results

    def _create_assignments(
        self, start_time: str, limits: Limits, check_bounds: bool
    ) -> list[Assignment]:
        """Return the pending jobs, grouped so that a worker is replaced as rarely as possible."""
        directory = self.output_directory.resolve()
        tasks = create_tasks(self.pending_jobs, start_time, limits.idle_timeout, check_bounds)
        assignments = []
        for job, task in zip(self.pending_jobs, tasks, strict=True):
            names = job.problem.name, job.searcher.name
            run_path = create_run_path(directory, *names, job.seed, job.identity)
            assignments.append(Assignment(job, Request(task, run_path)))
        groups = group_by(assignments, lambda assignment: assignment.request.task.worker_key)
        return list(itertools.chain.from_iterable(groups.values()))

    def _discard_superseded_runs(self) -> list[Job]:
        """Drop the reused runs that the new ones show to be outdated, and return their jobs."""
        reused_jobs = [
            job
            for job in self.jobs
            if job.has_user_code
            and self._results[job.identity] is self.stored_runs.reusable.get(job.identity)
        ]
        if not reused_jobs:
            return []
        reusable = find_stored_runs(reused_jobs, self.output_directory, resume=True).reusable
        superseded_jobs = [job for job in reused_jobs if job.identity not in reusable]
        for job in superseded_jobs:
            del self._results[job.identity]
        return superseded_jobs

    def _promote_checkpoints(self) -> None:
        """Convert the checkpoints of killed runs into the files of interrupted runs."""
        for path in self.stored_runs.paths:
            final_path = get_final_path(path)
            if final_path != path:
                # A link fails if the run has ended meanwhile, where renaming would replace it.
                with contextlib.suppress(OSError):
                    final_path.hardlink_to(path)
                    path.unlink()


def _write_unfinished_run(assignment: Assignment, unfinished_run: UnfinishedRun) -> None:
    """Write the run file of a worker that did not, with the solutions of its last checkpoint."""
    job, (task, run_path) = assignment
    checkpoint_path = get_checkpoint_path(run_path)
    outcome = asdict(unfinished_run)
    if checkpoint_path.exists():
        checkpoint = store.read_run(checkpoint_path)
        cause = {key: outcome[key] for key in ("status", "reason", "failure")}
        write_run(checkpoint.record.model_copy(update=cause), checkpoint.contents, run_path)
    else:
        record = job.create_record(was_run=False, campaign_started=task.campaign_started, **outcome)
        write_run(record, Contents(Solutions.none(job.problem.space), {}), run_path)
