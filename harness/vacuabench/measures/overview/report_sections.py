"""Assembly of a report: the summary, the measures' sections, and the overview of the runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from vacuabench.analysis.display_names import name_varying_parameters
from vacuabench.analysis.pipeline import Analysis
from vacuabench.analysis.selection import format_names
from vacuabench.analysis.study import Study
from vacuabench.core.budget import Status
from vacuabench.core.document import Block, Cell, Figure, Plot, Section, Table, Text
from vacuabench.measures.overview.runs_section import build_runs_section
from vacuabench.measures.overview.summary import build_summary_section
from vacuabench.utils.grouping import group_by

_MAX_NAMED_BUDGET_COUNT = 3


def build_report_sections(analysis: Analysis) -> list[Section]:
    """Build all sections of a report.

    Each searcher gets one colour and one display name in all sections, and the caption of each
    table gets the seeds and the budget of its runs.
    """
    study = analysis.study
    searchers = {
        study.labels.get_searcher_label(result.record): result.record.searcher
        for result in study.results
    }
    display_names = name_varying_parameters(searchers)
    color_order = [display_names.get(label, label) for label in searchers]
    sections = []
    for output in analysis.outputs:
        conditions = "" if output.measure.scope == "all" else _describe_conditions(output.study)
        for section in output.sections:
            blocks = [
                _apply_names_and_legend(block, conditions, display_names, color_order)
                for block in section.blocks
            ]
            sections.append(replace(section, blocks=blocks))
    return [build_summary_section(analysis), *sections, build_runs_section(study)]


def _describe_conditions(study: Study) -> str:
    """State the number of seeds and the budget of the runs of `study`."""
    records = [
        result.record
        for result in study.results
        if result.status not in (Status.SKIPPED, Status.IMPORTED)
    ]
    if not records:
        return ""
    groups = group_by(records, lambda record: (record.searcher.spec, record.problem.spec))
    seed_counts = sorted({len({record.seed for record in group}) for group in groups.values()})
    seeds = str(seed_counts[0])
    if len(seed_counts) > 1:
        seeds += f" to {seed_counts[-1]}"
    noun = "seed" if seed_counts == [1] else "seeds"
    distinct_budgets = dict.fromkeys(record.budget for record in records)
    budgets = dict.fromkeys(map(str, distinct_budgets))
    return f"Runs: {seeds} {noun} each. Budget: {format_names(budgets, _MAX_NAMED_BUDGET_COUNT)}."


def _apply_names_and_legend(
    block: Block, conditions: str, display_names: Mapping[str, str], color_order: Sequence[str]
) -> Block:
    if isinstance(block, Table):
        rows = [[_rename_cell(cell, display_names) for cell in row] for row in block.rows]
        return replace(block, rows=rows, legend=f"{block.legend} {conditions}".strip())
    if isinstance(block, Figure):
        panels = [
            _rename_series(panel, display_names) if isinstance(panel, Plot) else panel
            for panel in block.panels
        ]
        return replace(block, panels=panels, palette=color_order)
    return block


def _rename_cell(cell: Cell, display_names: Mapping[str, str]) -> Cell:
    """Change the display text of a cell from `create_name_cell`. `cell.value` is unchanged."""
    if isinstance(cell, Text) and isinstance(cell.value, str) and cell.value in display_names:
        return replace(cell, text=cell.text.replace(cell.value, display_names[cell.value], 1))
    return cell


def _rename_series(plot: Plot, display_names: Mapping[str, str]) -> Plot:
    series = [
        replace(item, label=display_names[item.label]) if item.label in display_names else item
        for item in plot.series
    ]
    return replace(plot, series=series)
