"""The tables of the efficiency section."""

from vacuabench.analysis.cells import (
    RANK_LEGEND,
    format_cost_cell,
    format_estimate_cell,
    format_rank_cell,
    format_rank_cells,
)
from vacuabench.analysis.ranking_text import (
    describe_interval_conflict,
    describe_unseparated_pairs,
    format_difference,
)
from vacuabench.analysis.study import Study
from vacuabench.core.document import Cell, Row, Table, Text, create_name_cell
from vacuabench.formats import numbers
from vacuabench.measures.efficiency.best_values import BestValueComparison
from vacuabench.measures.efficiency.comparisons import Efficiency, FixedTargetComparison
from vacuabench.statistics.costs import UNITS
from vacuabench.statistics.ranking import Place, Ranking

COST_LEGEND = (
    "A cost is an expected running time with its 95% interval: the total cost of the runs, divided "
    "by the number that reached the target."
)
SCORE_LEGEND = (
    "The anytime score, with its 95% interval, is the fraction of the goal that has been found, "
    "averaged over 21 checkpoints from a hundredth of the budget to all of it."
)
_MIN_TWO_DECIMAL_SCORE = 0.01


def format_target(comparison: FixedTargetComparison) -> str:
    """Format the target of a comparison as a noun phrase."""
    return (
        "the first solution"
        if comparison.target == 1
        else f"{comparison.target:,} {comparison.counting}"
    )


def build_target_table(
    study: Study, result: Efficiency, comparison: FixedTargetComparison
) -> Table:
    """Build the table of one of `result.races`. Only the last is shown by default."""
    entries = {
        unit: {entry.searcher: entry for entry in comparison.get_ranking(unit).places}
        for unit in UNITS
    }
    rank_cells = {unit: format_rank_cells(comparison.get_ranking(unit)) for unit in UNITS}
    rows: list[Row] = []
    for searcher in entries["evaluations"] | entries["seconds"] | comparison.unranked_seconds:
        main_entry = entries["evaluations"].get(searcher) or entries["seconds"].get(searcher)
        row: list[Cell] = [_format_name_cell(study, searcher), _format_success_cell(main_entry)]
        for unit in UNITS:
            rank_cell = rank_cells[unit].get(searcher, format_rank_cell(None))
            if entry := entries[unit].get(searcher):
                row += [rank_cell, format_cost_cell(entry.cost, unit, rank_cell.tone)]
            else:
                cost = comparison.unranked_seconds.get(searcher) if unit == "seconds" else None
                row += [rank_cell, format_cost_cell(cost, unit)]
        rows.append(row)
    is_main = comparison is result.races[-1]
    ranking = comparison.get_ranking(result.main_unit)
    conflict_notes = describe_interval_conflict(*map(comparison.get_ranking, UNITS))
    notes = [*conflict_notes, *result.notes, *comparison.notes]
    table_name: str = "first solution" if comparison.target == 1 else comparison.counting
    if is_main:
        table_name = "target"
        notes = [*describe_unseparated_pairs(ranking, result.main_unit), *notes]
    return Table(
        ["searcher", "reached", "#", "evaluations", "#", "time"],
        rows,
        "lrrlrl",
        f"To {format_target(comparison)}",
        detail=not is_main,
        legend=f"{COST_LEGEND} {_describe_ranks(ranking)}",
        name=table_name,
        notes=notes,
    )


def build_score_table(study: Study, result: Efficiency, is_main: bool) -> Table:
    """Build the table of anytime scores.

    Args:
        study: The study.
        result: The efficiency of `study`, with a score in at least one unit.
        is_main: Whether the score gives the main ranking, so that unseparated pairs are listed.
    """
    columns = ["searcher"]
    cells_by_unit: list[dict[str, list[Text]]] = []
    for unit, comparison in result.scores.items():
        columns += ["#", f"in {numbers.format_cost(comparison.last_checkpoint, unit)}"]
        rank_cells = format_rank_cells(comparison.ranking)
        cells_by_unit.append(
            {
                entry.searcher: [
                    rank_cells[entry.searcher],
                    format_estimate_cell(
                        entry.cost, _format_score, rank_cells[entry.searcher].tone
                    ),
                ]
                for entry in comparison.ranking.places
            }
        )
    if "seconds" not in result.scores:
        columns += ["#", "by time"]
        cells_by_unit.append({})
    missing_cells = [format_rank_cell(None), format_estimate_cell(None)]
    searchers = dict.fromkeys(searcher for cells in cells_by_unit for searcher in cells)
    rows: list[Row] = [
        [
            _format_name_cell(study, searcher),
            *(cell for cells in cells_by_unit for cell in cells.get(searcher, missing_cells)),
        ]
        for searcher in searchers
    ]
    main_comparison = result.scores[result.main_unit]
    notes = (
        describe_unseparated_pairs(main_comparison.ranking, "score", format_difference)
        if is_main
        else []
    )
    notes += describe_interval_conflict(*(scores.ranking for scores in result.scores.values()))
    listed_notes = result.races[-1].notes
    for comparison in result.scores.values():
        notes += [note for note in comparison.notes if note not in [*listed_notes, *notes]]
    return Table(
        columns,
        rows,
        "lrlrl",
        f"Anytime score, for {numbers.format_count(main_comparison.goal, 'class')}",
        legend=f"{SCORE_LEGEND} {_describe_ranks(main_comparison.ranking)}",
        name="anytime score",
        notes=notes,
    )


def build_best_value_table(study: Study, comparison: BestValueComparison) -> Table:
    """Build the table of the searchers that found no solution."""
    ranking = comparison.ranking
    rank_cells = format_rank_cells(ranking)
    rows: list[Row] = [
        [
            _format_name_cell(study, entry.searcher),
            rank_cells[entry.searcher],
            format_estimate_cell(entry.cost, tone=rank_cells[entry.searcher].tone),
        ]
        for entry in ranking.places
    ]
    budget = numbers.format_cost(comparison.evaluations, "evaluations")
    return Table(
        ["searcher", "#", "best value"],
        rows,
        "lrl",
        f"Without a solution: the best value in {budget}",
        legend=f"Geometric means, with 95% intervals. {_describe_ranks(ranking)}",
        name="best value",
        notes=[
            *describe_unseparated_pairs(ranking, "best value"),
            *describe_interval_conflict(ranking),
            *comparison.notes,
        ],
    )


def _describe_ranks(ranking: Ranking) -> str:
    return f"Intervals and tests are over {ranking.replicates}. {RANK_LEGEND}"


def _format_name_cell(study: Study, searcher: str) -> Text:
    return create_name_cell(searcher, study.get_searcher_kind(searcher))


def _format_success_cell(entry: Place | None) -> Text:
    if entry is None:
        return Text(numbers.MISSING, numbers=(None,))
    text = f"{entry.successes}/{entry.runs}"
    return Text(text, numbers=(entry.successes,), extra={"runs": entry.runs})


def _format_score(score: float) -> str:
    """Format a score so that a positive one never reads as 0."""
    return numbers.format_float(score, 1) if 0 < score < _MIN_TWO_DECIMAL_SCORE else f"{score:.2f}"
