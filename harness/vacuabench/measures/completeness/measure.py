"""The completeness measure: its choice of ground truth, and its headlines."""

from collections.abc import Sequence

from vacuabench.analysis import cost_metrics
from vacuabench.analysis.measure import Measure, Metric
from vacuabench.analysis.pooling import group_by_searcher
from vacuabench.analysis.study import Study
from vacuabench.core.document import Headline, Section
from vacuabench.core.problem import Problem
from vacuabench.formats.numbers import format_count, format_integer, format_percent
from vacuabench.measures.completeness.coverage import (
    Completeness,
    CompletenessReference,
    Coverage,
    compute_completeness,
)
from vacuabench.measures.completeness.sections import build_section, describe_total

_MAX_NAMED_SEARCHERS = 3
_MAX_EQUAL_COST_RATIO = 1.1


class CompletenessMeasure(Measure):
    """The fraction of all classes that each searcher has found."""

    name = "completeness"
    scope = "instance"

    def applies(self, study: Study) -> bool:
        if not any(result.classes for result in study.results):
            return False
        if not study.results[0].record.problem.is_binary or study.known_solutions:
            return True
        # A spin model with `log_solution_count` has too many solutions for recall to be useful,
        # unless it is small enough to have a ground truth.
        if study.problem is None:
            return False
        has_own_count = type(study.problem).log_solution_count is not Problem.log_solution_count
        return not has_own_count or study.truth is not None

    def compute(self, study: Study) -> Completeness:
        truth = study.truth
        known_solutions = study.known_solutions
        reference = CompletenessReference(
            true_classes=truth.classes if truth else None,
            census_keys=truth.census.keys if truth and truth.census else None,
            estimate=None if truth else study.estimate,
            known_keys=known_solutions.class_keys if known_solutions else None,
        )
        groups = group_by_searcher(study.verified, study.labels, with_imports=True)
        return compute_completeness(groups, reference)

    def section(self, study: Study, found: Completeness) -> Section:
        return build_section(study, found)

    def headline(self, study: Study, found: Completeness) -> list[Headline]:
        headlines = []
        if found.outside_census:
            text = (
                f"The runs on {study.label} hold {format_count(found.outside_census, 'class')} "
                "that its census lacks: a fault in the problem."
            )
            headlines.append(Headline(text, "alert", "a class outside the census"))
        ranked_coverages = sorted(found.searchers, key=lambda coverage: -coverage.classes)
        has_recall = ranked_coverages[0].recall is not None
        values = [
            format_percent(coverage.recall) if has_recall else format_integer(coverage.classes)
            for coverage in ranked_coverages
        ]
        subject = "Recall" if has_recall else "Classes found"
        headlines.append(
            Headline(
                f"{subject} on {study.label}, of {describe_total(found)}: "
                f"{_format_ranking(ranked_coverages, values)}."
            )
        )
        if known_solutions := study.known_solutions:
            ranked_coverages.sort(key=lambda coverage: -(coverage.known_recall or 0))
            values = [format_percent(coverage.known_recall) for coverage in ranked_coverages]
            headlines.append(
                Headline(
                    f"Recall of the {known_solutions.description} of {study.label}: "
                    f"{_format_ranking(ranked_coverages, values)}. "
                    f"New classes: {found.discoveries:,}."
                )
            )
        return headlines

    def metrics(self) -> Sequence[Metric]:
        return (cost_metrics.RECALL_METRIC,)


def _format_ranking(ranked_coverages: Sequence[Coverage], values: Sequence[str]) -> str:
    named_coverages = ranked_coverages[:_MAX_NAMED_SEARCHERS]
    entries = [
        f"{coverage.searcher} {value}"
        for coverage, value in zip(named_coverages, values, strict=False)
    ]
    if len(ranked_coverages) > len(named_coverages):
        entries.append(f"and {len(ranked_coverages) - len(named_coverages)} more")
    run_counts = {coverage.runs for coverage in named_coverages}
    remarks = []
    if len(run_counts) > 1:
        remarks.append("union of each one's runs")
    elif run_counts != {1}:
        remarks.append(f"union of {named_coverages[0].runs} runs")
    costs = [coverage.evaluations for coverage in ranked_coverages]
    if max(costs) > _MAX_EQUAL_COST_RATIO * min(costs):
        remarks.append("at unequal cost")
    return ", ".join(entries) + (f" ({', '.join(remarks)})" if remarks else "")
