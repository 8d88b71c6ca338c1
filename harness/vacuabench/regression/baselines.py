"""Summaries of stored runs for a baseline, and the versions of a baseline file in git."""

import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from vacuabench.analysis.measure import Measure
from vacuabench.analysis.run_summaries import summarize_run
from vacuabench.core.budget import Status
from vacuabench.regression.metrics import select_metrics
from vacuabench.storage.labels import Labels
from vacuabench.storage.result import Result
from vacuabench.storage.score_files import RunSummary
from vacuabench.utils.errors import InputError
from vacuabench.utils.grouping import group_by


def summarize_runs(
    results: Iterable[Result], measures: Sequence[Measure] | None = None
) -> list[RunSummary]:
    """Summarize runs one at a time. Imported runs have no cost, and are excluded.

    Args:
        results: The runs.
        measures: The measures whose metrics are observed. By default, all that are installed.

    Raises:
        InputError: If the runs of one case come from several versions of its code or data.
    """
    search_results = [result for result in results if result.status is not Status.IMPORTED]
    records = [result.record for result in search_results]
    labels = Labels(records)
    records_by_case = group_by(
        records, lambda record: f"{record.searcher.spec} on {record.problem.spec}"
    )
    for case_name, case_records in records_by_case.items():
        versions = {
            (labels.get_version(record.problem), labels.get_version(record.searcher))
            for record in case_records
        }
        if len(versions) > 1:
            raise InputError(
                f"The runs hold several versions of {case_name}. Run it into a new directory."
            )
    if measures is None:
        measures = select_metrics().measures
    return [summarize_run(result, measures) for result in search_results]


def iter_committed_texts(path: Path, max_count: int) -> Iterator[str]:
    """Yield the last `max_count` committed versions of a file, oldest first, if git tracks it."""
    try:
        log = run_git(path.parent, "log", f"-{max_count}", "--format=%H", "--", path.name)
    except OSError, subprocess.CalledProcessError:
        return
    for commit in reversed(log.split()):
        if (text := read_committed_text(path, commit)) is not None:
            yield text


def read_committed_text(path: Path, commit: str) -> str | None:
    """Return the text of a file at a commit, or None if it did not exist there.

    Raises:
        InputError: If `commit` is not found.
    """
    try:
        if not run_git(path.parent, "ls-tree", "--end-of-options", commit, path.name):
            return None
        return run_git(path.parent, "show", "--end-of-options", f"{commit}:./{path.name}")
    except OSError, subprocess.CalledProcessError:
        raise InputError(f"git knows no commit '{commit}' for {path}.") from None


def run_git(directory: Path, *arguments: str) -> str:
    """Run a git command in `directory`, and return its standard output."""
    return subprocess.check_output(
        ["git", "--literal-pathspecs", *arguments],
        cwd=directory,
        encoding="utf-8-sig",
        errors="replace",
        stderr=subprocess.PIPE,
    )
