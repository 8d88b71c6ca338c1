"""The details of a leaderboard: the anytime figure, the scaling section, and each case."""

from dataclasses import replace

import numpy as np

from vacuabench.core.document import Figure, Plot, Row, Section, Series, Table, Text
from vacuabench.formats import numbers
from vacuabench.leaderboard import definition
from vacuabench.leaderboard.cells import format_score_cell, format_searcher_cell
from vacuabench.leaderboard.entries import get_label
from vacuabench.leaderboard.ranking import TrackRanking
from vacuabench.leaderboard.results import LeaderboardResults
from vacuabench.measures.scaling.figures import build_growth_series
from vacuabench.measures.scaling.tables import FIRST_COST, build_cost_table, build_trend_table
from vacuabench.registry.standard import read_recorded_censuses
from vacuabench.statistics.checkpoints import compute_score_checkpoints
from vacuabench.statistics.growth import Growth
from vacuabench.utils.grouping import group_by

_MAX_POINT_OFFSET = 0.3
"""Series are offset horizontally by up to this much, since their points would hide each other."""


def build_anytime_figure(results: LeaderboardResults, details: bool) -> Figure:
    """Return the fraction of the goal that each searcher has found at each cost, on each track."""
    plots = [
        _build_anytime_plot("by evaluations", [results.evaluations_ranking]),
        _build_anytime_plot("by seconds", [results.seconds_ranking, results.white_box_ranking]),
    ]
    caption = "The fraction of the goal that has been found, as the mean over cases and seeds."
    if not results.leaderboard.rules.ranks_by:
        caption += " A score is the mean height of a curve."
    panels = [plot for plot in plots if plot.series]
    color_order = _list_labels(results)
    return Figure(caption, panels, name="anytime", detail=not details, palette=color_order)


def build_scaling_section(results: LeaderboardResults, details: bool) -> Section:
    """Return each searcher's cost of the first solution, and its growth with the size."""
    size_name = results.leaderboard.rules.scaling_with
    section = Section(f"{results.leaderboard.name}: the cost of the first solution")
    panels = []
    for problem_name, fits in results.scaling.items():
        growths = {get_label(searcher): {FIRST_COST: fit} for searcher, fit in fits.items()}
        trends = build_trend_table(growths, size_name)
        costs = build_cost_table(growths, size_name)
        section.blocks += [
            replace(trends, title=f"{problem_name}: {trends.title}"),
            replace(costs, title=f"{problem_name}: {costs.title}", detail=not details),
        ]
        panels.append(_build_scaling_plot(problem_name, fits, size_name))
    note = f"The manifold changes with {size_name}, so a trend is not its effect alone."
    caption = "The expected cost of the first solution. ↑ is a lower bound."
    color_order = _list_labels(results)
    figure = Figure(caption, panels, name="scaling", detail=not details, palette=color_order)
    section.blocks += [Text(note, "note"), figure]
    return section


def build_case_section(results: LeaderboardResults) -> Section:
    """Return the tables of each case, including those for tuning."""
    section = Section(f"{results.leaderboard.name}, case by case")
    for number, problem in enumerate(results.problems, 1):
        section.blocks.append(_build_case_table(results, number, problem))
        # Metrics describe whole runs, so they cannot be taken at a smaller budget.
        metrics_table = _build_metrics_table(results, number, problem)
        if metrics_table.rows and not results.max_evaluations:
            section.blocks.append(metrics_table)
    return section


def _list_labels(results: LeaderboardResults) -> list[str]:
    return list(map(get_label, results.runs_by_searcher))


def _build_anytime_plot(title: str, rankings: list[TrackRanking]) -> Plot:
    track = rankings[0].track
    runs_by_searcher = {
        searcher: ranking.runs[searcher]
        for ranking in rankings
        for searcher, entry in ranking.entries.items()
        if not ranking.is_partial(entry)
    }
    budgets = {run.budget for runs in runs_by_searcher.values() for run in runs}
    grids = {tuple(track.get_checkpoints(budget)) for budget in budgets}
    x_values = compute_score_checkpoints(1, "seconds")
    x_label = "fraction of the budget"
    if len(grids) == 1:
        x_values = np.array(grids.pop())
        x_label = track.unit
    series = [
        Series(
            get_label(searcher),
            x_values,
            np.mean([*map(track.compute_goal_fractions, runs)], axis=0),
        )
        for searcher, runs in runs_by_searcher.items()
    ]
    return Plot(title, x_label, "fraction of the goal", series, log_x=True)


def _build_scaling_plot(problem_name: str, fits: dict[str, Growth], size_name: str) -> Plot:
    sizes = [point.size for fit in fits.values() for point in fit.points]
    offsets = np.linspace(-_MAX_POINT_OFFSET, _MAX_POINT_OFFSET, len(fits) + 2)[1:-1]
    all_series = [
        replace(series, x=np.add(series.x, offset - min(sizes)))
        for (searcher, fit), offset in zip(fits.items(), offsets, strict=True)
        for series in build_growth_series(get_label(searcher), fit)
    ]
    tick_labels = [str(size) for size in range(min(sizes), max(sizes) + 1)]
    return Plot(problem_name, size_name, "evaluations", all_series, log_y=True, x_names=tick_labels)


def _build_case_table(results: LeaderboardResults, number: int, problem: str) -> Table:
    ranking = results.rank_by_evaluations([problem])
    timed_entries = (
        results.rank_by_seconds([problem], white_box=False).entries
        | results.rank_by_seconds([problem], white_box=True).entries
    )
    columns = ["searcher", "moves", "distance" if ranking.track.metric else "score", "found"]
    if timed_entries:
        columns.append(f"in {definition.TRACK_SECONDS:g} s")
    rows: list[Row] = []
    for searcher in dict.fromkeys([*ranking.entries, *timed_entries]):
        cells: list[str | Text] = [
            format_searcher_cell(searcher),
            _format_moves(results, searcher),
            format_score_cell(ranking.entries.get(searcher)),
            _format_median_count(ranking, searcher),
        ]
        if timed_entries:
            cells.append(format_score_cell(timed_entries.get(searcher), with_interval=False))
        rows.append(cells)
    return Table(columns, rows, "lll", f"{number}. {_describe_case(results, problem)}")


def _describe_case(results: LeaderboardResults, problem: str) -> str:
    rules = results.leaderboard.rules
    target = min(run.target for run in results.runs if run.problem == problem)
    census = read_recorded_censuses().get(problem)
    total = f" of {census.classes:,}" if census else ""
    role = ", for tuning only" if problem in rules.tuning else ""
    return f"{problem}{role}: {target:,}{total} {rules.counting}"


def _format_moves(results: LeaderboardResults, searcher: str) -> str:
    if searcher in results.white_box_searchers:
        return "white-box"
    runs = results.runs_by_searcher[searcher]
    return " / ".join(dict.fromkeys(run.moves for run in runs if run.evaluations))


def _format_median_count(ranking: TrackRanking, searcher: str) -> Text:
    if searcher not in ranking.runs:
        return Text(numbers.MISSING, numbers=(None,))
    track = ranking.track
    counts = [track.compute_goal_fractions(run)[-1] * run.target for run in ranking.runs[searcher]]
    median = float(np.median(counts))
    return Text(numbers.format_integer(median), numbers=(median,))


def _build_metrics_table(results: LeaderboardResults, number: int, problem: str) -> Table:
    runs = [run for run in results.runs if run.problem == problem and run.measured]
    metric_names = list(dict.fromkeys(name for run in runs for name in run.measured))
    rows: list[Row] = []
    for searcher, searcher_runs in group_by(runs, lambda run: run.searcher).items():
        cells = [format_searcher_cell(searcher)]
        for name in metric_names:
            values = [run.measured[name] for run in searcher_runs if name in run.measured]
            median = float(np.median(values)) if values else None
            text = numbers.MISSING if median is None else f"{median:z.2f}"
            cells.append(Text(text, numbers=(median,)))
        rows.append(cells)
    title = f"{number}. Medians of the metrics, over the runs with enough solutions"
    return Table(["searcher", *metric_names], rows, "l", title)
