"""Verification of leaderboard entries by replaying them, for `leaderboard --verify`."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vacuabench.leaderboard.definition import Leaderboard
from vacuabench.leaderboard.entries import LABELS_FILE_NAME, create_searcher, get_entries_directory
from vacuabench.leaderboard.evaluation import check_limits
from vacuabench.leaderboard.execution import run_jobs
from vacuabench.leaderboard.replay import EntryReplay
from vacuabench.registry.sources import Sources
from vacuabench.regression.baselines import read_committed_text, run_git
from vacuabench.storage.score_files import parse_json_object, validate_scores
from vacuabench.utils.errors import InputError
from vacuabench.utils.grouping import group_by


class EntryVerification(NamedTuple):
    """The outcome for one entry of one leaderboard."""

    leaderboard_name: str
    searcher: str
    is_verified: bool | None
    """None if its searcher cannot be loaded here."""
    message: str


def verify_entries(
    leaderboards: Sequence[Leaderboard],
    specs: Sequence[str] = (),
    seed_count: int | None = None,
    since_commit: str | None = None,
    worker_count: int | None = None,
) -> list[EntryVerification]:
    """Replay entries from their seeds, and compare the runs with the recorded ones.

    Args:
        leaderboards: The leaderboards.
        specs: The searchers whose entries are replayed. By default, all.
        seed_count: The number of seeds to replay. By default, all.
        since_commit: If given, only entries that may have changed since this commit are replayed.
        worker_count: The number of runs at a time. By default, one for each core.

    Raises:
        InputError: If one of `specs` has no entry, or git does not know `since_commit`.
    """
    check_limits(leaderboards, None, seed_count)
    searchers = {searcher.spec: searcher for searcher in map(create_searcher, specs)}
    replays = []
    verifications = []
    for leaderboard in leaderboards:
        if missing_specs := sorted(searchers.keys() - leaderboard.entry_specs):
            raise InputError(f"{leaderboard.name} has no entry for {', '.join(missing_specs)}.")
        entry_specs = leaderboard.entry_specs
        if since_commit:
            entry_specs = _list_changed_entries(leaderboard, since_commit)
        for spec in entry_specs:
            if searchers and spec not in searchers:
                continue
            try:
                searcher = searchers.get(spec) or create_searcher(spec)
            except InputError as error:
                is_verified = None if spec in leaderboard.entry_specs else False
                verifications.append(
                    EntryVerification(leaderboard.name, spec, is_verified, str(error))
                )
            else:
                replays.append(EntryReplay.plan(leaderboard, searcher, seed_count))
    jobs = [job for replay in replays for job in replay.jobs]
    recorded_runs = [
        run.model_copy(update={"budget": job.budget})
        for replay in replays
        for run, job in zip(replay.recorded_runs, replay.jobs, strict=True)
    ]
    with tempfile.TemporaryDirectory() as directory:
        results = run_jobs(jobs, recorded_runs, Path(directory), worker_count)
        for replay in replays:
            leaderboard = replay.leaderboard
            runs = [leaderboard.summarize_run(results[job.identity]) for job in replay.jobs]
            outcome = replay.verify(runs)
            verifications.append(
                EntryVerification(leaderboard.name, replay.searcher.spec, *outcome)
            )
    return verifications


def _list_changed_entries(leaderboard: Leaderboard, commit: str) -> list[str]:
    """Return the entries whose scores, suite or code differ from those at a commit.

    An entry that was removed is included, and then fails for lack of runs.
    """
    path = leaderboard.scores_file
    old_text = read_committed_text(path, commit)
    old_runs = [] if old_text is None else validate_scores(parse_json_object(old_text, path), path)
    old_entries = group_by(old_runs, lambda run: run.searcher)
    new_entries = group_by(leaderboard.recorded_runs, lambda run: run.searcher)
    specs = list(new_entries | old_entries)
    if "suite.toml" in _list_changed_files(leaderboard.directory, commit):
        return specs
    changed_names = _list_names_with_changed_code(leaderboard, commit)
    return [
        spec
        for spec in specs
        if old_entries.get(spec) != new_entries.get(spec) or _get_name(spec) in changed_names
    ]


def _list_names_with_changed_code(leaderboard: Leaderboard, commit: str) -> set[str]:
    """Return the searchers that a change in the entries directory may affect. None is imported."""
    directory = get_entries_directory().resolve()
    changed_files = {directory / name for name in _list_changed_files(directory, commit)}
    changed_files.discard(directory / LABELS_FILE_NAME)
    changed_names = set()
    source_files: set[Path] = set()
    for entry_file in directory.glob("*.py"):
        sources = Sources()
        sources.add_file(entry_file, entry_file.stem, directory)
        source_files.update(sources.files)
        if not changed_files.isdisjoint(sources.files):
            changed_names.add(entry_file.stem)
    if changed_files <= source_files:
        return changed_names
    # A data file or a requirement may belong to any entry that is not built in.
    built_in_names = set(map(_get_name, leaderboard.suite.searchers or ()))
    return set(map(_get_name, leaderboard.entry_specs)) - built_in_names


def _get_name(spec: str) -> str:
    return spec.partition(":")[0]


def _list_changed_files(directory: Path, commit: str) -> set[str]:
    """Return the paths below `directory`, relative to it, that differ from those at a commit."""
    arguments = ["diff", "--name-only", "--no-renames", "--relative"]
    return set(run_git(directory, *arguments, "--end-of-options", commit, "--").splitlines())
