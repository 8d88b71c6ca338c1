"""The tables, sentences and figure of the completeness measure."""

from collections.abc import Callable

from vacuabench.analysis.cells import format_estimate_cell
from vacuabench.analysis.ground_truth_text import describe_census_date, describe_next_step
from vacuabench.analysis.study import Study
from vacuabench.core.document import (
    Cell,
    Figure,
    Plot,
    Row,
    Section,
    Series,
    Table,
    Text,
    Tone,
    create_method_note,
    create_name_cell,
)
from vacuabench.formats.numbers import format_count, format_float, format_integer, format_percent
from vacuabench.ground_truth.count_estimate import format_estimated_count
from vacuabench.measures.completeness.coverage import Completeness, Coverage, Overlap
from vacuabench.measures.completeness.tally import MAX_COMPARED_SEARCHERS
from vacuabench.statistics.estimates import Estimate
from vacuabench.utils.arrays import Ints

_LEGEND = (
    "Distinct solutions in the union of each searcher's runs. Recall is the fraction of all "
    "classes, with a 95% interval where their number is estimated."
)
_METHOD = (
    "Each searcher's runs are taken together, and their budgets may differ, so this is no ranking. "
    "The chance of a new class is the rate at which solutions were of a class that no other run "
    "found, over the last tenth of each run."
)
_CHAO_NOTE = (
    "Chao's figure is a lower bound of the total. It misses the classes that a searcher cannot "
    "reach, so the total may be any number of times larger."
)
_MAX_PLOTTED_TOTAL_RATIO = 3
"""A total further above the curves than this would flatten them."""


def build_section(study: Study, completeness: Completeness) -> Section:
    """Return the section of one problem."""
    section = Section(
        f"Completeness on {study.label}", [_build_coverage_table(study, completeness)]
    )
    section.blocks += _describe_coverage(study, completeness)
    if completeness.overlaps:
        section.blocks += _build_overlap_tables(completeness)
    section.blocks.append(create_method_note(_METHOD))
    if _select_plotted_searchers(completeness):
        section.blocks.append(build_saturation_figure(completeness))
    return section


def describe_total(completeness: Completeness) -> str:
    """Return the total as "693 classes", "an estimated 700 [680, 720] classes" or a lower bound."""
    if completeness.true_classes is not None:
        return format_count(completeness.true_classes, "class")
    total = completeness.estimated_classes
    assert total is not None
    prefix = "" if total.value is None else "an estimated "
    return f"{prefix}{format_estimated_count(total)} {'class' if total.low == 1 else 'classes'}"


def build_saturation_figure(completeness: Completeness, log_x: bool = True) -> Figure:
    """Return the figure of distinct classes and states against evaluations."""
    searchers = _select_plotted_searchers(completeness)

    def build_series(coverage: Coverage, counts: Ints) -> Series:
        is_positive = counts > 0
        evaluations = coverage.saturation.evaluations
        return Series(coverage.searcher, evaluations[is_positive], counts[is_positive])

    reference_lines: dict[str, float] = {}
    max_plotted_total = _MAX_PLOTTED_TOTAL_RATIO * completeness.together
    estimate = completeness.estimated_classes
    if completeness.true_classes:
        reference_lines["census"] = completeness.true_classes
    elif estimate and estimate.value and estimate.value < max_plotted_total:
        reference_lines["estimate"] = estimate.value
    class_series = [build_series(coverage, coverage.saturation.classes) for coverage in searchers]
    panels = [
        Plot(
            "classes",
            "evaluations",
            "classes",
            class_series,
            log_x,
            reference_lines=reference_lines,
        )
    ]
    if searchers[0].states is not None:
        state_series = [
            build_series(coverage, coverage.saturation.states) for coverage in searchers
        ]
        panels.append(Plot("states", "evaluations", "states", state_series, log_x, log_y=log_x))
    caption = (
        "Saturation. A curve that levels off shows that a searcher finds no more, not that there "
        "is no more."
    )
    return Figure(caption, panels)


def _select_plotted_searchers(completeness: Completeness) -> list[Coverage]:
    """Return the searchers that have a curve, with the most classes first."""
    searchers = [
        coverage for coverage in completeness.searchers if coverage.evaluations and coverage.classes
    ]
    return sorted(searchers, key=lambda coverage: -coverage.classes)


def _build_coverage_table(study: Study, completeness: Completeness) -> Table:
    searchers = completeness.searchers
    columns: dict[str, list[Cell]] = {
        "searcher": [
            create_name_cell(item.searcher, study.get_searcher_kind(item.searcher))
            for item in searchers
        ],
        "evaluations": [_format_count_cell(item.evaluations or None) for item in searchers],
        "states": [_format_count_cell(item.states) for item in searchers],
        "classes": [_format_count_cell(item.classes) for item in searchers],
        "recall": [_format_recall_cell(item) for item in searchers],
        "total at least (Chao)": [_format_bound_cell(item.chao) for item in searchers],
        "known found": [_format_percent_cell(item.known_recall) for item in searchers],
        "beyond known": [_format_count_cell(item.discoveries) for item in searchers],
        "next is new": [_format_percent_cell(item.new_class_probability) for item in searchers],
    }
    columns = {
        name: cells
        for name, cells in columns.items()
        if name == "evaluations" or any(cell is not None for cell in cells)
    }
    notes = [_CHAO_NOTE] if any(coverage.chao for coverage in searchers) else []
    rows = list(zip(*columns.values(), strict=True))
    if "next is new" in columns:
        notes.append("Next is new: the chance that the next solution is of a new class.")
    if any(coverage.runs > 1 for coverage in searchers):
        notes.insert(0, "Each row is the union of a searcher's runs.")
    return Table(list(columns), rows, legend=_LEGEND, notes=notes)


def _format_count_cell(count: float | None) -> Cell:
    return None if count is None else Text(format_integer(count), numbers=(count,))


def _format_percent_cell(fraction: float | None) -> Cell:
    return None if fraction is None else Text(format_percent(fraction), numbers=(fraction,))


def _format_bound_cell(bound: Estimate | None) -> Cell:
    return _format_count_cell(bound.low) if bound else None


def _format_recall_cell(coverage: Coverage) -> Cell:
    if coverage.recall is None:
        return None
    if coverage.recall_low is None:
        tone: Tone = "good" if coverage.recall == 1 else "plain"
        return Text(format_percent(coverage.recall), tone, numbers=(coverage.recall,))
    recall = Estimate(coverage.recall, coverage.recall_low, coverage.recall_high)
    return format_estimate_cell(recall, format_percent)


def _describe_coverage(study: Study, completeness: Completeness) -> list[Text]:
    found_count = format_count(completeness.together, "class")
    if completeness.true_classes is None:
        paragraphs = [
            Text(f"Together the runs found {found_count}, of {describe_total(completeness)}.")
        ]
    else:
        inside_count = completeness.together - completeness.outside_census
        amount = "all" if inside_count == completeness.true_classes else f"{inside_count:,} of"
        paragraphs = [
            Text(f"Together the runs found {amount} the census's {describe_total(completeness)}.")
        ]
    if completeness.outside_census:
        text = (
            f"They also hold {format_count(completeness.outside_census, 'class')} that the census "
            "lacks. That is a fault in the problem: its census_plan misses solutions, or "
            "`canonical` merges states that differ in being solutions."
        )
        paragraphs.append(Text(text, "bad"))
    if known_solutions := study.known_solutions:
        text = (
            f"The {known_solutions.description} cover "
            f"{format_count(len(known_solutions.class_keys), 'class')}, and need not be all. "
            f"The runs discovered {completeness.discoveries:,} beyond them."
        )
        paragraphs.append(Text(text))
    return paragraphs + _describe_source(study, completeness)


def _describe_source(study: Study, completeness: Completeness) -> list[Text]:
    total = completeness.estimated_classes
    if total is None:
        census = study.truth.census if study.truth else None
        return describe_census_date(census)
    estimate = study.estimate
    if estimate and total.value is not None:
        text = (
            f"The estimate was computed on {estimate.date}, from {estimate.replicas} replicas of "
            "population annealing. It omits any region that no replica reached."
        )
        return [Text(text, "note")]
    paragraphs = [Text("Nothing shows how many more there are.")]
    if estimate and estimate.classes.value is not None:
        text = f"The estimate of {estimate.date} is discarded: more classes exist than it allows."
        paragraphs.append(Text(text))
    return paragraphs + describe_next_step(study)


def _build_overlap_tables(completeness: Completeness) -> list[Table]:
    overlaps = {}
    for overlap in completeness.overlaps:
        overlaps[overlap.first, overlap.second] = overlap
        overlaps[overlap.second, overlap.first] = overlap
    compared_searchers = {first for first, _ in overlaps}
    searchers = [item for item in completeness.searchers if item.searcher in compared_searchers]
    common_notes = []
    if len(searchers) < len(completeness.searchers):
        common_notes.append(
            f"Only the {MAX_COMPARED_SEARCHERS} with the most classes are compared."
        )

    def build_matrix(
        title: str, format_cell: Callable[[Overlap], Cell], detail: bool, note: str = ""
    ) -> Table:
        rows: list[Row] = []
        for number, coverage in enumerate(searchers, 1):
            diagonal = Text("", numbers=(None,))
            if not detail:
                diagonal = Text(
                    format_integer(coverage.classes), "note", numbers=(coverage.classes,)
                )
            cells = [
                diagonal
                if other is coverage
                else format_cell(overlaps[coverage.searcher, other.searcher])
                for other in searchers
            ]
            rows.append([Text(f"{number} {coverage.searcher}", value=coverage.searcher), *cells])
        columns = ["searcher", *(str(number) for number in range(1, len(searchers) + 1))]
        notes = [*common_notes, note] if note else common_notes
        return Table(columns, rows, "l", title, detail, notes=notes)

    tables = [
        build_matrix(
            "Classes that two searchers share",
            lambda pair: _format_count_cell(pair.shared),
            detail=False,
        ),
        build_matrix(
            "Jaccard index",
            lambda pair: Text(format_float(pair.jaccard, 2), numbers=(pair.jaccard,)),
            detail=True,
        ),
    ]
    if any(overlap.capture_recapture for overlap in completeness.overlaps):
        tables.append(
            build_matrix(
                "Total at least, by capture-recapture",
                lambda pair: _format_bound_cell(pair.capture_recapture),
                detail=True,
                note="These are lower bounds, unless the two searchers favour different classes.",
            )
        )
    return tables
