"""The reuse policy: which stored runs replace the execution of a plan's jobs."""

import functools
from dataclasses import dataclass
from pathlib import Path

from vacuabench.core.budget import Status
from vacuabench.registry.versions import ComponentVersion, is_user_code
from vacuabench.runner.job import Job
from vacuabench.storage import store
from vacuabench.storage.record import Record
from vacuabench.storage.result import Result
from vacuabench.storage.run_paths import format_file_label, parse_run_file_name


@dataclass(frozen=True)
class StoredRuns:
    """The runs of a plan that a directory contains."""

    reusable: dict[str, Result]
    """The reusable runs, keyed by the identity of their job."""
    skipped_count: int
    """The number of jobs with user code that have a stored run, but run again without `resume`."""
    error_messages: list[str]
    """A message for each damaged file of the plan, and for each unreadable directory."""
    paths: list[Path]
    """The run files and checkpoints of the plan's jobs."""


def find_stored_runs(jobs: list[Job], directory: Path, resume: bool) -> StoredRuns:
    """Look up the jobs in `directory`. Runs of user code are reusable only if `resume` is set."""
    paths, error_messages = store.list_run_files(directory) if directory.is_dir() else ([], [])
    names = {path: name for path in paths if (name := parse_run_file_name(path))}
    planned_identities = {job.identity for job in jobs}
    candidates = {job.identity: job for job in jobs if resume or not job.has_user_code}
    # Any run of a user's plugin, with any parameters, can show that its results have changed.
    user_labels = {
        format_file_label(component.name)
        for job in candidates.values()
        for component in (job.problem, job.searcher)
        if is_user_code(component)
    }
    results, damage_messages = store.read_runs(
        path
        for path, name in names.items()
        if name.identity in candidates or user_labels & {name.problem, name.searcher}
    )

    @functools.cache
    def matches_observations(version: ComponentVersion, observations: frozendict[str, str]) -> bool:
        return version.matches_observations(observations)

    reusable = {}
    for result in store.select_current_attempts(results):
        record = result.record
        job = candidates.get(record.identity)
        if job is None or not _is_final(record):
            continue
        components = zip(job.versions, (record.problem, record.searcher), strict=True)
        if all(
            not component.superseded_at
            and matches_observations(version, frozendict(component.observed))
            for version, component in components
        ):
            reusable[record.identity] = result
    stored_identities = {name.identity for name in names.values()} & planned_identities
    return StoredRuns(
        reusable=reusable,
        skipped_count=len(stored_identities - candidates.keys()),
        error_messages=error_messages + damage_messages,
        paths=[path for path, name in names.items() if name.identity in planned_identities],
    )


def _is_final(record: Record) -> bool:
    """Return whether another attempt would add nothing. Contention cuts a timed run short."""
    was_cut_short = record.is_contended and record.status is Status.SECONDS
    return record.status.is_complete and not was_cut_short
