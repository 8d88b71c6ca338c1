"""The scaling measure: its section and its headline."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from vacuabench.analysis.measure import Measure
from vacuabench.analysis.ranking_text import format_ratio
from vacuabench.analysis.selection import format_names
from vacuabench.analysis.study import Study
from vacuabench.core.document import Block, Headline, Section, Text, create_method_note
from vacuabench.measures.scaling.figures import build_scaling_figure
from vacuabench.measures.scaling.size_series import Scaling, SizeSeries, analyse_size_series
from vacuabench.measures.scaling.tables import (
    FIRST_COST,
    LATER_COST,
    Growths,
    build_cost_table,
    build_scatter_table,
    build_size_table,
    build_trend_table,
)
from vacuabench.measures.scaling.text import describe_growth, describe_law, has_known_ratio
from vacuabench.statistics.growth import Growth
from vacuabench.utils.grouping import group_by

_MAX_DESCRIBED_SEARCHERS = 6
"""With more searchers, the table of trends replaces the sentences."""
_MAX_HEADLINE_NAMES = 3
_METHOD = (
    "A trend is shown by a test of the overall slope or of some pair of sizes, and flat means that "
    "a change by half is ruled out. a + b·N^p and a + b·exp(cN), with a ≥ 0, are fitted where most "
    "runs succeed. A law is named if it fits and leads by 3 in log-likelihood. An exponential also "
    "needs four sizes, a thirtyfold increase, and a local exponent that has risen before the "
    "largest size. The cost per further solution is the mean over the second to the hundredth "
    "class, or to the last that exists."
)


class ScalingMeasure(Measure):
    """The change of cost with the size of the problem."""

    name = "scaling"
    scope = "ladder"

    def applies(self, study: Study) -> bool:
        return len({result.record.problem.size for result in study.results}) > 1

    def compute(self, study: Study) -> SizeSeries | None:
        series = analyse_size_series(study)
        study.notes += (f"On {study.label}: {note}" for note in series.notes)
        return series if series.fits else None

    def section(self, study: Study, found: SizeSeries) -> Section:
        size_name = found.size_name
        blocks: list[Block] = []
        for unit, fits in group_by(found.fits, lambda fit: fit.unit).items():
            unit_blocks = _build_unit_blocks(study, found, fits)
            if unit != found.main_fits[0].unit:
                unit_blocks = [replace(block, detail=True) for block in unit_blocks]
            blocks += unit_blocks
        if size_table := build_size_table(found.rungs):
            blocks.append(size_table)
        blocks.append(create_method_note(_METHOD))
        figure = build_scaling_figure(_index_growths(found.main_fits), size_name)
        if figure.panels:
            blocks.append(figure)
        return Section(f"Scaling with {size_name} on {study.label}", blocks)

    def headline(self, study: Study, found: SizeSeries) -> Headline:
        size_name = found.size_name
        fits = found.main_fits
        is_brief = len(fits) > _MAX_HEADLINE_NAMES
        by_verdict = group_by(fits, lambda fit: _format_verdict(fit.first, size_name, is_brief))
        clauses = (
            f"{verdict} for {format_names((fit.searcher for fit in group), _MAX_HEADLINE_NAMES)}"
            for verdict, group in by_verdict.items()
        )
        text = f"With {size_name} on {study.label}, the first solution's cost {'; '.join(clauses)}."
        has_trend = any(fit.first.trend != "unknown" for fit in fits)
        is_exponential = any(fit.first.law == "exponential" for fit in fits)
        return Headline(
            text, "answer" if has_trend else "empty", tone="bad" if is_exponential else "plain"
        )


def _index_growths(fits: Iterable[Scaling]) -> Growths:
    return {
        fit.searcher: {
            name: growth
            for name, growth in ((FIRST_COST, fit.first), (LATER_COST, fit.later))
            if growth.points
        }
        for fit in fits
    }


def _build_unit_blocks(study: Study, series: SizeSeries, fits: Sequence[Scaling]) -> list[Block]:
    size_name = series.size_name
    growths = _index_growths(fits)
    cost_table = build_cost_table(growths, size_name, study.get_searcher_kind)
    blocks: list[Block] = [replace(cost_table, notes=series.notes + _describe_instances(fits))]
    has_many_searchers = len(fits) > _MAX_DESCRIBED_SEARCHERS
    for fit in fits:
        subjects = (
            ("the cost of the first solution", fit.first),
            ("after the first solution, the cost of each later one", fit.later),
        )
        for subject, growth in subjects:
            if len(growth.points) > 1:
                text = describe_growth(
                    f"{fit.searcher}, in {fit.unit}: {subject}", growth, size_name
                )
                blocks.append(Text(text, detail=has_many_searchers))
    blocks.append(replace(build_trend_table(growths, size_name), detail=not has_many_searchers))
    if any(fit.first.has_instances for fit in fits):
        blocks.append(build_scatter_table(growths, size_name))
    return blocks


def _describe_instances(fits: Sequence[Scaling]) -> list[str]:
    points = [point for fit in fits for point in fit.first.points]
    instance_sets = {(point.size, frozenset(point.instance_costs)) for point in points}
    if len(instance_sets) > len({point.size for point in points}):
        return ["The searchers ran on different instances, so compare trends and not costs."]
    return []


def _format_verdict(growth: Growth, size_name: str, is_brief: bool) -> str:
    """Return the predicate for a headline: the law if one is named, and otherwise the trend."""
    if growth.law != "undecided":
        law = describe_law(growth, size_name)
        return f"is {law.partition(',')[0] if is_brief else law}"
    if growth.trend == "unknown":
        return "is not shown to rise or to fall"
    if growth.trend in ("flat", "not monotonic"):
        return f"is {growth.trend}"
    if is_brief or growth.ratio is None or not has_known_ratio(growth.ratio):
        return growth.trend
    return f"{growth.trend} (ratio {format_ratio(growth.ratio)})"
