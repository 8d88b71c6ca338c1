"""The last section of a report: the runs, with all exclusions and failures."""

from vacuabench.analysis.pooling import count_duplicate_runs
from vacuabench.analysis.selection import format_names
from vacuabench.analysis.study import Study
from vacuabench.core.budget import Status
from vacuabench.core.document import Block, Section, Text, create_method_note
from vacuabench.formats.numbers import format_count
from vacuabench.measures.overview.run_table import (
    describe_caveats,
    describe_run_outcomes,
    split_message,
)
from vacuabench.storage.labels import Labels
from vacuabench.storage.record import Record
from vacuabench.utils.grouping import group_by


def build_runs_section(study: Study) -> Section:
    """Build the section "Runs" for the study of all runs."""
    records = [result.record for result in study.results]
    labels = study.labels
    blocks: list[Block] = [Text(_describe_scope(records, labels))]
    if move_sets := _describe_move_sets(records, labels):
        blocks.append(create_method_note(move_sets))
    for searcher, count in count_duplicate_runs(study.results, labels).items():
        blocks.append(Text(format_duplicate_runs_warning(searcher, count), "bad"))
    blocks += describe_caveats(records)
    blocks += describe_run_outcomes(records)
    notes = list(study.notes)
    if len({record.hardware.cpu for record in records}) > 1:
        notes.append("Times are ranked only among the runs on the most common processor.")
    components = (part for record in records for part in (record.searcher, record.problem))
    if any(map(labels.get_version_suffix, components)):
        notes.append("Names with @ are different versions of code or data, which are never pooled.")
    for note in dict.fromkeys(notes):
        blocks += split_message(note, "note")
    return Section("Runs", blocks)


def format_duplicate_runs_warning(searcher: str, count: int) -> str:
    """Format the warning that `count` runs of `searcher` repeat a run with another seed."""
    return (
        f"{searcher}: {format_count(count, 'run')} with other seeds found exactly what another "
        "did, and such copies count once. Is a seed hard-coded?"
    )


def _describe_scope(records: list[Record], labels: Labels) -> str:
    searcher_count = len(set(map(labels.get_searcher_label, records)))
    problem_count = len(set(map(labels.get_problem_label, records)))
    machines = dict.fromkeys(
        str(record.hardware) for record in records if record.status is not Status.IMPORTED
    )
    return (
        f"{format_count(len(records), 'run')} of {format_count(searcher_count, 'searcher')} on "
        f"{format_count(problem_count, 'problem')}. Hardware: {'; '.join(machines) or 'unknown'}."
    )


def _describe_move_sets(records: list[Record], labels: Labels) -> str:
    black_box_records = (
        record
        for record in records
        if record.evaluations and record.moves and not record.searcher.white_box
    )
    descriptions = [
        f"{moves} ({format_names(dict.fromkeys(map(labels.get_searcher_label, move_records)))})"
        for moves, move_records in group_by(black_box_records, lambda record: record.moves).items()
    ]
    return f"Move sets: {'; '.join(descriptions)}." if descriptions else ""
