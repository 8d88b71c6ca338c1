"""The table that `vacuabench run` prints at its end, and sentences on how runs ended."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence

from vacuabench.core.budget import Status
from vacuabench.core.document import Block, Cell, Section, Table, Text, Tone
from vacuabench.formats import numbers
from vacuabench.storage.record import Record
from vacuabench.utils.grouping import group_by

_MEDIAN_COLUMNS = {
    "evaluations": ("evaluations", numbers.format_integer),
    "time": ("seconds", numbers.format_duration),
    "solutions": ("solutions", numbers.format_integer),
    "classes": ("classes", numbers.format_integer),
}
"""The field of `Record` and its formatter, by column heading."""
_CAVEATS_KEY = "caveats"


def build_run_sections(records: Iterable[Record]) -> list[Section]:
    """Build a section for each problem, with a table row for each searcher and budget.

    The instances of one problem share a section.
    """
    sections = []
    for family, group in group_by(records, lambda record: record.problem.family).items():
        specs = {record.problem.spec for record in group}
        title = specs.pop() if len(specs) == 1 else f"{family}, {len(specs):,} instances"
        sections.append(Section(title, _build_blocks(group)))
    return sections


def describe_caveats(records: Iterable[Record]) -> list[Text]:
    """Return the caveats that the problems report, with one paragraph for all instances of each."""
    problems = {
        record.problem.spec: record.problem
        for record in records
        if _CAVEATS_KEY in record.problem.facts
    }
    paragraphs = []
    for family, group in group_by(problems.values(), lambda problem: problem.family).items():
        text = f"On {group[0].spec}: {group[0].facts[_CAVEATS_KEY]}"
        if len(group) > 1:
            text = f"{len(group):,} instances of {family} have caveats. {text}"
        paragraphs.append(Text(text, "note"))
    return paragraphs


def describe_run_outcomes(records: Iterable[Record]) -> list[Text]:
    """Say why runs were skipped, failed, stopped or were marked white-box, once for each reason."""
    records = list(records)
    accesses = dict.fromkeys(
        (record.searcher.spec, record.searcher.looked_inside) for record in records
    )
    paragraphs = [
        Text(f"{spec} is marked white-box: it {access}.", "bad")
        for spec, access in accesses
        if access
    ]
    by_outcome = group_by(
        filter(_get_reason, records),
        lambda record: (record.searcher.spec, record.status, _get_reason(record) + record.location),
    )
    for (spec, status, reason), group in by_outcome.items():
        runs = f"seed {group[0].seed}" if len(group) == 1 else f"{len(group)} runs"
        tone: Tone = "bad" if status is Status.FAILED else "note"
        paragraphs += split_message(f"{spec}, {runs}, {status}: {reason}", tone)
    return paragraphs


def split_message(message: str, tone: Tone) -> list[Text]:
    """Return the first line of `message` as a paragraph, and any further lines as code.

    Code is never wrapped, so a traceback stays readable and a command can be pasted.
    """
    first_line, _, other_lines = message.partition("\n")
    paragraphs = [Text(first_line, tone)]
    if other_lines.strip():
        paragraphs.append(Text(other_lines.strip("\n"), "code"))
    return paragraphs


def _get_reason(record: Record) -> str:
    if record.status is Status.STORAGE:
        return f"its records reached the cap of {record.budget.storage_mb:g} MB"
    if record.pretraining and not record.reason:
        evaluations = numbers.format_integer(record.pretraining.evaluations)
        duration = numbers.format_duration(record.pretraining.seconds)
        return f"pre-trained for {evaluations} evaluations and {duration}"
    return record.reason


def _build_blocks(records: Sequence[Record]) -> list[Block]:
    groups = group_by(records, lambda record: (record.searcher.spec, str(record.budget)))
    budgets = list(dict.fromkeys(budget for _, budget in groups))
    rows = [
        [f"{spec} ({budget})" if len(budgets) > 1 else spec, *_build_cells(group)]
        for (spec, budget), group in groups.items()
    ]
    facts = _collect_shared_facts(records)
    sentences = [
        ", ".join(f"{name} = {numbers.format_property(value)}" for name, value in facts.items()),
        f"Budget: {'; '.join(budgets)}",
    ]
    if any(len(group) > 1 for group in groups.values()):
        sentences.append("Figures are medians over the runs")
    return [
        Table(["searcher", "moves", "ended by", *_MEDIAN_COLUMNS], rows, "lll"),
        Text(". ".join(sentences) + ".", "note"),
        *describe_caveats(records),
        *describe_run_outcomes(records),
    ]


def _collect_shared_facts(records: Sequence[Record]) -> dict[str, int | float | str]:
    """Return the size, and the facts on which all instances agree."""
    problems = [record.problem for record in records]
    # A skipped run has not built its problem, and so lacks the facts.
    all_facts = [problem.facts for problem in problems if problem.facts] or [{}]
    shared_facts = {
        name: value
        for name, value in all_facts[0].items()
        if name != _CAVEATS_KEY and all(facts.get(name) == value for facts in all_facts)
    }
    return {problems[0].size_name: problems[0].size, **shared_facts}


def _build_cells(records: Sequence[Record]) -> list[Cell]:
    status_counts = Counter(str(record.status) for record in records)
    statuses = ", ".join(
        f"{status} ×{count}" if len(records) > 1 else status
        for status, count in status_counts.items()
    )
    is_complete = all(record.status.is_complete for record in records)
    status_cell = Text(statuses, "plain" if is_complete else "bad")
    started_records = [record for record in records if record.status is not Status.SKIPPED]
    if not started_records:
        return [None, status_cell, *(None for _ in _MEDIAN_COLUMNS)]
    is_white_box = any(record.searcher.white_box for record in records)
    cells: list[Cell] = ["white-box" if is_white_box else started_records[0].moves or None]
    cells.append(status_cell)
    for field_name, format_median in _MEDIAN_COLUMNS.values():
        median = statistics.median(getattr(record, field_name) for record in started_records)
        cells.append(Text(format_median(median), numbers=(median,)))
    return cells
