"""The figures of the efficiency section."""

from vacuabench.analysis.study import Study
from vacuabench.core.document import Figure, Plot, Series
from vacuabench.measures.efficiency.comparisons import Efficiency


def build_anytime_figure(result: Efficiency) -> Figure | None:
    """Plot the median cost curves and the ECDFs. Return None if no median run has a solution."""
    unit = result.main_unit
    curves = result.anytime[unit]
    if not any(len(curve.cost) for curve in curves.values()):
        return None
    scores = result.scores[unit]
    searchers = [entry.searcher for entry in scores.ranking.places]
    median_series = [
        Series(name, curve.cost, curve.classes, "line", curve.low, curve.high, "x")
        for name in searchers
        if len((curve := curves[name]).cost)
    ]
    ecdfs = result.ecdf[unit]
    ecdf_series = [Series(name, ecdfs[name].cost, ecdfs[name].share) for name in searchers]
    ecdf_plot = Plot("", unit, "fraction of targets reached", ecdf_series, log_x=True)
    if scores.goal == 1:
        caption = "The fraction of runs that have found a solution. Further left is better."
        return Figure(caption, [ecdf_plot])
    caption = (
        "The median cost of each number of classes, with quartiles, and the ECDF over targets "
        f"from 1 to {scores.goal:,}. Further left is better."
    )
    median_plot = Plot("", unit, "classes", median_series, log_x=True, log_y=True)
    return Figure(caption, [median_plot, ecdf_plot])


def build_best_value_figure(study: Study) -> Figure | None:
    """Plot the best value in each searcher's median run. Return None if no run recorded one."""
    series = []
    for searcher, runs in study.searchers.items():
        best_values = {run: value for run in runs if (value := run.best_value) is not None}
        if not best_values:
            continue
        median_run = sorted(best_values, key=best_values.__getitem__)[len(best_values) // 2]
        if curve := median_run.best_curve:
            evaluations = [*curve.evaluations, median_run.evaluations]
            series.append(Series(searcher, evaluations, [*-curve.values, -curve.values[-1]]))
    if not series:
        return None
    plot = Plot("", "evaluations", "minus the best value", series, log_x=True, log_y=True)
    return Figure("The best value so far, in each searcher's median run. Lower is better.", [plot])
