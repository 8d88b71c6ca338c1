"""The results table: searchers by problems for display, and in long form as data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from vacuabench.analysis.cells import format_estimate_cell
from vacuabench.analysis.selection import format_names
from vacuabench.core.document import Cell, Table, Text, create_name_cell
from vacuabench.formats import numbers
from vacuabench.measures.results.class_means import ProblemResults, SearcherResult
from vacuabench.statistics.best_mean import BEST_MEAN_LEVEL, MIN_SAMPLE_SIZE
from vacuabench.statistics.estimates import Estimate

_MAX_NAMED_COUNT = 4
_SMALL_RECALL = 0.1
_DECIMALS_BY_LIMIT = ((1, 2), (100, 1))
"""The decimals of a column whose largest mean is below each limit. Larger means have none."""
_MAX_SMALL_MEAN = 10


def build_results_table(
    problems: Sequence[ProblemResults], searchers: Sequence[str], headings: Mapping[str, str]
) -> Table:
    """Build the results table.

    Args:
        problems: The results on each problem.
        searchers: The labels of the searchers, in the order of the rows.
        headings: The display name of each problem, by its label.
    """
    results = [result for problem in problems for result in problem.searchers.values()]
    kinds = {result.searcher: result.kind for result in results}
    budgets = dict.fromkeys(map(format_budget, problems))
    sample_sizes = {(result.runs, result.instances) for result in results}
    columns = ["searcher"]
    groups = [""]
    rows: dict[str, list[Cell]] = {
        name: [create_name_cell(name, kinds[name])] for name in searchers
    }
    for problem in problems:
        heading = headings.get(problem.problem, problem.problem)
        if len(budgets) > 1:
            heading += f" at {format_budget(problem)}"
        for column, cells in _build_columns(problem, with_runs=len(sample_sizes) > 1):
            columns.append(column)
            groups.append(heading)
            for name, row in rows.items():
                row.append(cells.get(name))
    title = "Mean classes per run"
    if len(budgets) == 1:
        title += f" at {next(iter(budgets))}"
    else:
        title += f" at {format_names(budgets, _MAX_NAMED_COUNT)}, by problem"
    if len(sample_sizes) == 1:
        title += f" ({_format_sample_size(*sample_sizes.pop())})"
    else:
        title += f" (at least {_format_sample_size(*min(sample_sizes))})"
    return Table(
        columns,
        list(rows.values()),
        "".join("l" if column in ("searcher", "classes") else "r" for column in columns),
        title,
        legend="Intervals are Student's at 95% confidence, with at least the Poisson upper limit "
        "where a run found nothing.",
        notes=list(_list_notes(problems, headings)),
        groups=groups,
        records=build_records(problems),
        key="results",
    )


def build_records(problems: Sequence[ProblemResults]) -> list[dict[str, object]]:
    """Return one flat record for each problem and searcher."""
    return [
        {
            "problem": problem.problem,
            "searcher": result.searcher,
            "runs": result.runs,
            **_flatten_estimate("classes", result.classes),
            **_flatten_estimate("recall", result.recall),
            "best": result.searcher == problem.best_searcher,
            "budget": int(problem.budget) if problem.unit == "evaluations" else problem.budget,
            "unit": problem.unit,
            "instances": result.instances,
            "runs stopped at goal": result.stopped_at_goal,
            "kind": result.kind or "black-box",
        }
        for problem in problems
        for result in problem.searchers.values()
    ]


def format_budget(problem: ProblemResults) -> str:
    """Format the shared budget of `problem` with its unit, without rounding evaluations."""
    if problem.unit == "seconds":
        return numbers.format_duration(problem.budget)
    return numbers.format_count(int(problem.budget), "evaluation")


def _flatten_estimate(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    values = (estimate.value, estimate.low, estimate.high) if estimate else (None, None, None)
    return dict(zip((name, f"{name} low", f"{name} high"), values, strict=True))


def _format_sample_size(run_count: int, instance_count: int) -> str:
    if instance_count == 1:
        return numbers.format_count(run_count, "seed")
    return f"{run_count:,} runs on {instance_count:,} instances"


def _build_columns(
    problem: ProblemResults, with_runs: bool
) -> Iterator[tuple[str, Mapping[str, Cell]]]:
    """Yield the heading of each column of `problem`, and its cell for each searcher."""
    results = problem.searchers
    max_mean = max(result.classes.value for result in results.values())
    decimals = next((digits for limit, digits in _DECIMALS_BY_LIMIT if max_mean < limit), 0)
    yield (
        "classes",
        {name: _format_classes(problem, result, decimals) for name, result in results.items()},
    )
    recalls = {name: result.recall.value for name, result in results.items() if result.recall}
    if recalls:
        recall_decimals = 1 if max(recalls.values()) >= _SMALL_RECALL else 2
        yield (
            "recall",
            {
                name: _format_recall(recall, recall_decimals, bool(results[name].stopped_at_goal))
                for name, recall in recalls.items()
            },
        )
    if with_runs:
        is_single_instance = all(result.instances == 1 for result in results.values())
        heading = "seeds" if is_single_instance else "runs"
        yield heading, {name: result.runs for name, result in results.items()}


def _format_classes(problem: ProblemResults, result: SearcherResult, decimals: int) -> Text:
    def format_number(value: float) -> str:
        # A small mean keeps a decimal, so that it does not read as 0.
        is_small = 0 < result.classes.value < _MAX_SMALL_MEAN
        return f"{value:,.{max(decimals, 1) if is_small else decimals}f}"

    cell = format_estimate_cell(result.classes, format_number)
    if result.stopped_at_goal:
        cell = replace(cell, text=f"≥ {cell.text}")
    if result.searcher == problem.best_searcher:
        cell = replace(cell, text=f"{cell.text} *", tone="best")
    return cell


def _format_recall(recall: float, decimals: int, is_lower_bound: bool) -> Text:
    """Format a percentage that is rounded neither to 0% nor to 100%."""
    step = 10.0 ** -(decimals + 2)
    if recall == 1:
        text = "100%"
    elif is_lower_bound:
        text = f"≥ {min(recall, 1 - step):.{decimals}%}"
    elif 0 < recall < step / 2:
        text = f"< {step:.{decimals}%}"
    else:
        text = f"{min(recall, 1 - step):.{decimals}%}"
    return Text(text, numbers=(recall,))


def _list_notes(problems: Sequence[ProblemResults], headings: Mapping[str, str]) -> Iterator[str]:
    results = [result for problem in problems for result in problem.searchers.values()]
    if any(result.classes.low is not None for result in results):
        has_instances = any(result.instances > 1 for result in results)
        replicates = "instances where there are several, else seeds" if has_instances else "seeds"
        yield f"Brackets are 95% confidence intervals over {replicates}."
        if any(
            result.classes.low == result.classes.value == result.classes.high for result in results
        ):
            yield "A mean has no brackets if all its runs have the same count."
    else:
        yield "One seed gives no confidence interval."
    if any(result.recall for result in results):
        yield "Recall is the mean fraction of all classes that one run finds."
    if any(problem.best_searcher for problem in problems):
        yield f"* Beats every other searcher (two-sided t-tests, p < {BEST_MEAN_LEVEL})."
    if any(result.stopped_at_goal for result in results):
        yield "≥ Runs stopped at their goal, so this is a lower bound. Compare their costs instead."
    if any(problem.unit == "evaluations" for problem in problems) and any(
        result.kind == "white-box" for result in results
    ):
        yield "Evaluations do not measure the work of a white-box searcher, so it is not compared."
    problems_by_note: dict[str, list[str]] = {}
    for problem in problems:
        for note in [*_describe_comparison(problem), *problem.notes]:
            heading = headings.get(problem.problem, problem.problem)
            problems_by_note.setdefault(note, []).append(heading)
    for note, labels in problems_by_note.items():
        is_general = len(labels) == len(problems)
        yield note if is_general else f"{format_names(labels, _MAX_NAMED_COUNT)}: {note}"


def _describe_comparison(problem: ProblemResults) -> Iterator[str]:
    """Say why no searcher is marked, or why the mark seems to contradict the intervals."""
    comparison = problem.comparison
    if comparison is None:
        return
    leader = problem.searchers[comparison.leader]
    rivals = [
        result
        for result in problem.searchers.values()
        if result is not leader and (problem.unit == "seconds" or result.kind != "white-box")
    ]
    overlaps = any((leader.classes.low or 0) <= (rival.classes.high or 0) for rival in rivals)
    replicates = "seeds" if leader.instances == 1 else "instances"
    sample_sizes = [
        result.runs if result.instances == 1 else result.instances for result in (leader, *rivals)
    ]
    if comparison.is_shown:
        if overlaps:
            yield (
                "The best searcher's interval overlaps another. The test uses the difference of "
                "the means, which is more sensitive than the overlap."
            )
    elif min(sample_sizes) < MIN_SAMPLE_SIZE:
        yield f"No searcher is marked as best: that needs {MIN_SAMPLE_SIZE} {replicates} each."
    elif overlaps:
        yield "The runs do not show which searcher is best."
    else:
        yield (
            "No searcher is marked as best: the intervals are apart, but the test is stricter "
            f"than they are with so few {replicates} or such small counts."
        )
