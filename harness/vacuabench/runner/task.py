"""The messages between a campaign and its workers."""

import functools
import os
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from vacuabench.core.budget import Budget, Status
from vacuabench.runner.heartbeat import Heartbeat
from vacuabench.runner.job import Job
from vacuabench.runner.packed_plugin import PackedPlugin
from vacuabench.storage.record import Failure

_unpack_problem = functools.lru_cache(maxsize=1)(PackedPlugin.unpack)


@dataclass(frozen=True)
class Task:
    """A job in the form in which a worker receives it."""

    problem: PackedPlugin
    searcher: PackedPlugin
    seed: int
    budget: Budget
    """The limits that end the run."""
    nominal_budget: Budget
    """The limits that the searcher and the record are given. They differ only in a replay."""
    is_replay: bool
    campaign_started: str
    idle_timeout: float
    search_path: tuple[str, ...]
    check_bounds: bool

    @property
    def worker_key(self) -> tuple[str, ...]:
        """Equal for tasks that may share a worker: all built-in pairs, or one pair of classes."""
        if not (self.problem.is_user_code or self.searcher.is_user_code):
            return ()
        plugins = self.problem, self.searcher
        return tuple(
            plugin.code_version if plugin.is_user_code else plugin.pickled_class.hex()
            for plugin in plugins
        )

    @property
    def needs_own_process(self) -> bool:
        """Whether the run is forked. Bounds-checked kernels would compile again in each child."""
        return bool(self.worker_key) and not self.check_bounds

    def unpack(self) -> Job:
        """Construct the job again. The most recent problem is reused."""
        self.extend_search_path()
        job = Job.from_versions(
            _unpack_problem(self.problem), self.searcher.unpack(), self.seed, self.nominal_budget
        )
        return job.to_replay(self.budget) if self.is_replay else job

    def extend_search_path(self) -> None:
        """Let this process import whatever the campaign's process can."""
        sys.path += [entry for entry in self.search_path if entry not in sys.path]


@dataclass(frozen=True)
class UnfinishedRun:
    """Why a task did not write its run file, and its counts at that time."""

    status: Status
    reason: str = ""
    failure: Failure | None = None
    location: str = ""
    traceback: str = ""
    evaluations: int = 0
    seconds: float = 0.0

    @classmethod
    def from_heartbeat(
        cls, heartbeat: Heartbeat, status: Status, reason: str = "", failure: Failure | None = None
    ) -> Self:
        """Describe a run that ended with the counts in `heartbeat`."""
        return cls(
            status, reason, failure, evaluations=heartbeat.evaluations, seconds=heartbeat.seconds
        )

    @classmethod
    def from_exit_code(cls, exit_code: int, heartbeat: Heartbeat) -> Self:
        """Describe a run whose process exited, or was ended by the signal `-exit_code`."""
        if exit_code == -signal.SIGTERM:  # it arrived before the handler was installed
            return cls.from_heartbeat(heartbeat, Status.INTERRUPTED)
        if exit_code < 0:
            cause = f"signal {-exit_code} ({signal.strsignal(-exit_code)})"
        else:
            cause = f"exit code {exit_code}"
        if exit_code == -signal.SIGSEGV:
            cause += "; --debug checks the indices in kernels"
        reason = f"its process crashed with {cause}"
        return cls.from_heartbeat(heartbeat, Status.FAILED, reason, Failure.CRASH)


class Request(NamedTuple):
    """The message from a supervisor: a task, and the path of its run file."""

    task: Task
    run_path: Path


class Reply(NamedTuple):
    """The answer of a worker. The default values mean that it has written the run file."""

    unfinished_run: UnfinishedRun | None = None
    write_error: str = ""
    is_worker_reusable: bool = True


class Assignment(NamedTuple):
    """A job, and the request that executes it."""

    job: Job
    request: Request


type CompletionCallback = Callable[[Assignment, UnfinishedRun | None], None]


def create_tasks(
    jobs: list[Job], campaign_started: str, idle_timeout: float, check_bounds: bool
) -> list[Task]:
    """Return a task for each job. Each problem and each searcher is serialised once."""
    pack = functools.cache(PackedPlugin.from_version)
    search_path = tuple(map(os.path.abspath, sys.path))
    return [
        Task(
            problem=pack(job.problem_version),
            searcher=pack(job.searcher_version),
            seed=job.seed,
            budget=job.enforced_budget or job.budget,
            nominal_budget=job.budget,
            is_replay=job.enforced_budget is not None,
            campaign_started=campaign_started,
            idle_timeout=idle_timeout,
            search_path=search_path,
            check_bounds=check_bounds,
        )
        for job in jobs
    ]
