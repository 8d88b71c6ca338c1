"""The summary at the top of a report: the measures' headlines, selected by priority."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from vacuabench.analysis.pipeline import Analysis, MeasureOutput
from vacuabench.analysis.pooling import count_duplicate_runs
from vacuabench.analysis.selection import format_names
from vacuabench.core.budget import Status
from vacuabench.core.document import Headline, Section, Text, to_text
from vacuabench.formats.numbers import format_count
from vacuabench.storage.result import Result
from vacuabench.utils.grouping import group_by

_MAX_LINE_COUNT = 10
_LINE_WIDTH = 76
"""With its frame, the summary takes twelve lines of an 80-column terminal."""
_MAX_FULL_ALERT_LINE_COUNT = 5
"""Alerts beyond this many lines are merged, so that lines remain for the answers."""
_MAX_NAMED_COUNT = 3


@dataclass(frozen=True)
class _Entry:
    """A headline with its source.

    Attributes:
        headline: The headline, with `problems` filled in.
        measure: The name of the measure.
        position: The index of the entry in the order of display.
        index_in_measure: The number of the measure's earlier headlines of the same kind.
    """

    headline: Headline
    measure: str
    position: int
    index_in_measure: int

    @property
    def text(self) -> Text:
        """The paragraph to display."""
        tone = "bad" if self.headline.kind == "alert" else self.headline.tone
        return to_text(Text(self.headline.text, tone))


def has_no_usable_run(results: Sequence[Result]) -> bool:
    """Return whether every run failed or was skipped."""
    return all(result.status in (Status.FAILED, Status.SKIPPED) for result in results)


def build_summary_section(analysis: Analysis) -> Section:
    """Build the summary of a whole report.

    Every alert and the first answer are always included. Further answers follow while they fit,
    one from each measure in turn, and empty findings only if all answers fit.
    """
    results = analysis.study.results
    if has_no_usable_run(results):
        return Section("Summary", [_describe_total_failure(results)], boxed=True)
    warnings = [Text(text, "bad") for text in _list_run_warnings(analysis)]
    entries = sorted(_collect_entries(analysis.outputs), key=lambda entry: entry.index_in_measure)
    by_kind = group_by(entries, lambda entry: entry.headline.kind)
    alerts = _merge_alerts(by_kind.get("alert", []))
    answers = sorted(by_kind.get("answer", []), key=lambda entry: not _is_main_ranking(entry))
    candidates = [*answers, *by_kind.get("empty", [])]
    used_line_count = sum(map(_count_lines, [*warnings, *(alert.text for alert in alerts)]))
    selected_entries = _select_entries(candidates, _MAX_LINE_COUNT - used_line_count)
    ordered_entries = sorted([*alerts, *selected_entries], key=lambda entry: entry.position)
    paragraphs = [*warnings, *(entry.text for entry in ordered_entries)]
    if omitted_count := len(candidates) - len(selected_entries):
        omitted = format_count(omitted_count, "more finding")
        paragraphs.append(Text(f"The sections below have {omitted}.", "note"))
    paragraphs = paragraphs or [Text("No measure has a verdict on these runs.")]
    return Section("Summary", [*paragraphs], boxed=True)


def _describe_total_failure(results: Sequence[Result]) -> Text:
    statuses = {result.status for result in results}
    verbs = {Status.FAILED: "failed", Status.SKIPPED: "was skipped"}
    outcome = " or ".join(verb for status, verb in verbs.items() if status in statuses)
    return Text(f"Every run {outcome}, so there is no verdict. The causes are below.", "bad")


def _list_run_warnings(analysis: Analysis) -> Iterator[str]:
    study = analysis.study
    if incomplete_count := sum(not result.status.is_complete for result in study.results):
        yield f"Partial data: {format_count(incomplete_count, 'run')} failed or stopped early."
    if searchers := count_duplicate_runs(study.results, study.labels):
        names = format_names(searchers, _MAX_NAMED_COUNT)
        yield f"Different seeds gave identical runs of {names}. Each counts once."
    records = (result.record for result in study.results)
    if marked_searchers := dict.fromkeys(
        study.labels.get_searcher_label(record)
        for record in records
        if record.searcher.looked_inside
    ):
        names = format_names(marked_searchers, _MAX_NAMED_COUNT)
        yield f"Marked white-box for reading the problem's internals: {names}."
    if analysis.failed_measures:
        names = format_names(analysis.failed_measures, _MAX_NAMED_COUNT)
        yield f"Measures that failed: {names}. The causes are in the section Runs."


def _collect_entries(outputs: Sequence[MeasureOutput]) -> Iterator[_Entry]:
    """Yield the headlines, without answers on a topic that an earlier measure has answered."""
    measure_by_subject: dict[tuple[str, str], str] = {}
    headline_counts: Counter[tuple[str, str]] = Counter()
    for output in outputs:
        measure = output.measure.name
        for headline in map(_to_headline, output.headlines):
            problems = headline.problems or [output.study.label]
            if headline.topic and headline.kind != "alert":
                answering_measures = {
                    measure_by_subject.setdefault((headline.topic, problem), measure)
                    for problem in problems
                }
                if measure not in answering_measures:
                    continue
            index_in_measure = headline_counts[measure, headline.kind]
            yield _Entry(
                replace(headline, problems=problems),
                measure,
                headline_counts.total(),
                index_in_measure,
            )
            headline_counts[measure, headline.kind] += 1


def _to_headline(headline: str | Text | Headline) -> Headline:
    if isinstance(headline, Headline):
        return headline
    text = to_text(headline)
    return Headline(text.text, "alert" if text.tone == "bad" else "answer", tone=text.tone)


def _merge_alerts(alerts: list[_Entry]) -> list[_Entry]:
    """Keep the first alert on each topic and those that fit, and merge the others by topic."""
    by_topic = group_by(alerts, lambda entry: (entry.measure, entry.headline.topic))
    line_count = sum(_count_lines(entries[0].text) for entries in by_topic.values())
    merged_alerts = []
    for (measure, topic), (first, *others) in by_topic.items():
        line_count += sum(_count_lines(entry.text) for entry in others)
        if line_count <= _MAX_FULL_ALERT_LINE_COUNT or not others:
            merged_alerts += [first, *others]
            continue
        line_count -= sum(_count_lines(entry.text) for entry in others) - 1
        problems = dict.fromkeys(label for entry in others for label in entry.headline.problems)
        subject = topic or f"a fault in the measure '{measure}'"
        text = (
            f"{subject[0].upper()}{subject[1:]} was also detected on "
            f"{format_names(problems, _MAX_NAMED_COUNT)}."
        )
        merged_alerts += [first, replace(others[0], headline=Headline(text, "alert"))]
    return merged_alerts


def _is_main_ranking(entry: _Entry) -> bool:
    """Return whether `entry` is among a measure's first rankings, which precede other answers."""
    return entry.headline.topic == "ranking" and entry.index_in_measure < _MAX_NAMED_COUNT


def _select_entries(candidates: list[_Entry], max_line_count: int) -> list[_Entry]:
    if sum(_count_lines(entry.text) for entry in candidates) <= max_line_count:
        return candidates
    free_line_count = max_line_count - 1  # The last line counts the omitted entries.
    selected_entries: list[_Entry] = []
    has_omitted_answer = False
    for entry in candidates:
        is_answer = entry.headline.kind == "answer"
        line_count = _count_lines(entry.text)
        fits = line_count <= free_line_count and (is_answer or not has_omitted_answer)
        if fits or (is_answer and not selected_entries):
            selected_entries.append(entry)
            free_line_count -= line_count
        else:
            has_omitted_answer |= is_answer
    return selected_entries


def _count_lines(text: Text) -> int:
    # rich may wrap one column earlier than textwrap.
    return len(textwrap.wrap(text.text, _LINE_WIDTH - 1, break_on_hyphens=False))
