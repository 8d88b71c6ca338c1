"""The figures of the scaling section."""

import math

import numpy as np

from vacuabench.core.document import Figure, Plot, Series
from vacuabench.measures.scaling.tables import FIRST_COST, Growths
from vacuabench.measures.scaling.text import is_wide_range
from vacuabench.statistics.growth import Growth

_FIT_POINT_COUNT = 40
_UNBOUNDED_BAR_FACTOR = 10


def build_growth_series(label: str, growth: Growth) -> list[Series]:
    """Return the series of a growth: its named law, its costs, and its lower bounds."""
    solved_points = [point for point in growth.points if math.isfinite(point.cost.value)]
    unsolved_points = [
        point for point in growth.points if math.isinf(point.cost.value) and point.cost.low
    ]
    series = []
    if growth.fit:
        sizes = np.geomspace(
            max(solved_points[0].size, 1), solved_points[-1].size, _FIT_POINT_COUNT
        )
        series.append(Series(label, sizes, growth.fit.predict(sizes), "guide"))
    if solved_points:
        costs = [point.cost for point in solved_points]
        highs = [cost.high or cost.value for cost in costs]
        max_high = _UNBOUNDED_BAR_FACTOR * max(cost.value for cost in costs)
        series.append(
            Series(
                label,
                [point.size for point in solved_points],
                [cost.value for cost in costs],
                "points",
                [cost.low or cost.value for cost in costs],
                [high if high < math.inf else max_high for high in highs],
            )
        )
    if unsolved_points:
        bounds = [point.cost.low or 0 for point in unsolved_points]
        series.append(Series(label, [point.size for point in unsolved_points], bounds, "bounds"))
    return series


def build_scaling_figure(growths: Growths, size_name: str) -> Figure:
    """Plot each cost against the size, and each instance's cost if there are several."""
    series_by_title: dict[str, list[Series]] = {}
    for searcher, growths_by_cost in growths.items():
        for name, growth in growths_by_cost.items():
            series_by_title.setdefault(name, []).extend(build_growth_series(searcher, growth))
    first_growths = {
        searcher: growths_by_cost[FIRST_COST] for searcher, growths_by_cost in growths.items()
    }
    series_by_title["each solved instance"] = [
        _build_instance_series(searcher, growth)
        for searcher, growth in first_growths.items()
        if growth.has_instances and any(point.successes for point in growth.points)
    ]
    sizes = [point.size for growth in first_growths.values() for point in growth.points]
    log_x = is_wide_range(min(sizes), max(sizes))
    unit = next(iter(first_growths.values())).unit
    panels = [
        Plot(title, size_name, unit, series, log_x=log_x, log_y=True)
        for title, series in series_by_title.items()
        if series
    ]
    caption = "Costs with 95% intervals. A line is a law that the text names, and ↑ a lower bound."
    costs = (
        point.cost
        for growths_by_cost in growths.values()
        for growth in growths_by_cost.values()
        for point in growth.points
    )
    if any(cost.value < math.inf and cost.high == math.inf for cost in costs):
        caption += " An interval without an upper end is cut at ten times the largest cost."
    return Figure(caption, panels)


def _build_instance_series(label: str, growth: Growth) -> Series:
    size_cost_pairs = [
        (point.size, cost)
        for point in growth.points
        for cost in point.instance_costs.values()
        if math.isfinite(cost)
    ]
    sizes, costs = zip(*size_cost_pairs, strict=True)
    return Series(label, sizes, costs, "points")
