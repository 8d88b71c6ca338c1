"""The scaling tables, which reports and leaderboards share."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from vacuabench.analysis.cells import format_cost_cell, format_estimate_cell
from vacuabench.analysis.ranking_text import format_ratio
from vacuabench.core.document import Cell, Row, Table, Text, create_name_cell
from vacuabench.formats import numbers
from vacuabench.measures.scaling.size_series import ProblemSize
from vacuabench.measures.scaling.text import (
    format_exponent,
    format_rate,
    has_known_ratio,
    is_slope_determined,
    is_trend_internal,
)
from vacuabench.statistics.estimates import Estimate
from vacuabench.statistics.growth import Growth, SizeCost
from vacuabench.statistics.growth_fits import GrowthFit

type Growths = Mapping[str, Mapping[str, Growth]]
"""For each searcher, the growth of each cost by the cost's name. All have the same unit."""

FIRST_COST = "first solution"
LATER_COST = "per further solution"
_MIN_LOG10_DENSITY = -300
_INTERNAL_TREND_NOTE = (
    "A trend is tested on all sizes, so it can be shown where the interval of the ratio contains 1."
)


def build_cost_table(
    growths: Growths, size_name: str, get_kind: Callable[[str], str] = lambda searcher: ""
) -> Table:
    """Build the table of costs and local exponents, with a row for each searcher and size.

    Args:
        growths: The growths. Each searcher has a `FIRST_COST`.
        size_name: The name of the size.
        get_kind: Returns the kind of a searcher: see `Study.get_searcher_kind`.
    """
    first_growths = [by_cost[FIRST_COST] for by_cost in growths.values()]
    unit = first_growths[0].unit
    has_instances = any(growth.has_instances for growth in first_growths)
    cost_names = list(dict.fromkeys(name for by_cost in growths.values() for name in by_cost))
    rows: list[Row] = []
    for searcher, by_cost in growths.items():
        points = {
            (name, point.size): point for name, growth in by_cost.items() for point in growth.points
        }
        for first_point in by_cost[FIRST_COST].points:
            row: list[Cell] = [
                create_name_cell(searcher, get_kind(searcher)),
                first_point.size,
                _format_solved_cell(first_point, has_instances),
            ]
            for name in cost_names:
                row += _format_point_cells(points.get((name, first_point.size)), unit)
            rows.append(row)
    columns = ["searcher", size_name, "solved"]
    for name in cost_names:
        columns += [name, "p"]
    if has_instances:
        title = f"Median cost over instances in {unit}, and the local exponent p"
        cost_legend = "the median over instances of the expected running time"
    else:
        title = f"Cost in {unit}, and the local exponent p"
        cost_legend = "an expected running time"
    return Table(
        columns,
        rows,
        "lrr" + "lr" * len(cost_names),
        title,
        legend=(
            f"A cost is {cost_legend}, with its 95% interval. p is the slope of ln cost against "
            f"ln {size_name}, from the previous solved size."
        ),
        key_column_count=2,
    )


def build_trend_table(growths: Growths, size_name: str) -> Table:
    """Build the table of trends, ratios, fits and laws, with a row for each searcher and cost."""
    has_cost_column = len({name for by_cost in growths.values() for name in by_cost}) > 1
    all_growths = [growth for by_cost in growths.values() for growth in by_cost.values()]
    rows: list[Row] = []
    for searcher, by_cost in growths.items():
        for name, growth in by_cost.items():
            rows.append(
                [
                    create_name_cell(searcher),
                    *([name] if has_cost_column else []),
                    growth.trend,
                    _format_ratio_cell(growth.ratio),
                    _format_slope_cell(growth.power, format_exponent),
                    _format_slope_cell(growth.exponential, format_rate),
                    growth.law,
                ]
            )
    columns = [
        "searcher",
        *(["cost"] if has_cost_column else []),
        "trend",
        "ratio",
        "p",
        "c",
        "law",
    ]
    return Table(
        columns,
        rows,
        "l" * len(columns),
        f"Trends and fits in {all_growths[0].unit}",
        legend=(
            "The ratio is the cost at the largest size over that at the smallest. p and c are from "
            f"the fits a + b·{size_name}^p and a + b·exp(c {size_name}). Intervals are 95%."
        ),
        notes=[_INTERNAL_TREND_NOTE] if any(map(is_trend_internal, all_growths)) else [],
        key_column_count=columns.index("trend"),
    )


def build_scatter_table(growths: Growths, size_name: str) -> Table:
    """Build the table of the quantiles of the first solution's cost over instances."""
    rows: list[Row] = []
    for searcher, by_cost in growths.items():
        unit = by_cost[FIRST_COST].unit
        for point in by_cost[FIRST_COST].points:
            costs = list(point.instance_costs.values())
            quantiles = np.quantile(costs, [0, 0.25, 0.75, 1], method="nearest")
            cells = [_format_instance_cost_cell(float(cost), unit) for cost in quantiles]
            rows.append([create_name_cell(searcher), point.size, len(costs), *cells])
    return Table(
        ["searcher", size_name, "instances", "minimum", "25%", "75%", "maximum"],
        rows,
        "l",
        f"Scatter between instances: the first solution in {unit}",
        legend="Quantiles of the instances' expected running times.",
        key_column_count=2,
    )


def build_size_table(sizes: Sequence[ProblemSize]) -> Table | None:
    """Build the table of each size's facts and density. Return None if there are none."""
    fact_names = dict.fromkeys(name for size in sizes for name in size.facts)
    columns: dict[str, list[Cell]] = {}
    has_instances = any(size.instances + size.empty_instances > 1 for size in sizes)
    if has_instances:
        columns["instances"] = [size.instances for size in sizes]
    if any(size.empty_instances for size in sizes):
        columns["empty, left out"] = [size.empty_instances for size in sizes]
    columns |= {name: [size.facts.get(name) for size in sizes] for name in fact_names}
    if any(size.log10_density is not None for size in sizes):
        columns["density of solutions"] = list(map(_format_density_cell, sizes))
    if not columns:
        return None
    size_name = sizes[0].problem.size_name
    notes = []
    if len({str(size.facts) for size in sizes}) > 1:
        notes.append(
            f"These change with the size too, so a trend is not the effect of {size_name} alone."
        )
    if has_instances and fact_names:
        notes.append("Where the instances of a size differ, the median is shown.")
    rows = list(zip((size.problem.size for size in sizes), *columns.values(), strict=True))
    return Table([size_name, *columns], rows, "r", "The sizes", notes=notes)


def _format_solved_cell(point: SizeCost, has_instances: bool) -> Text:
    if has_instances:
        solved_count = sum(map(math.isfinite, point.instance_costs.values()))
        total_count = len(point.instance_costs)
    else:
        solved_count = point.successes
        total_count = point.runs
    extra = {"instances" if has_instances else "runs": total_count}
    return Text(f"{solved_count}/{total_count}", numbers=(solved_count,), extra=extra)


def _format_point_cells(point: SizeCost | None, unit: str) -> list[Text]:
    exponent_cell = format_estimate_cell(point.local_exponent if point else None, format_exponent)
    # The interval of the exponent stays in the exported numbers, but would make the table too wide.
    exponent_cell = replace(exponent_cell, text=exponent_cell.text.partition(" ")[0])
    return [format_cost_cell(point.cost if point else None, unit), exponent_cell]


def _format_ratio_cell(ratio: Estimate | None) -> Text:
    if ratio is None or not has_known_ratio(ratio):
        return format_estimate_cell(None)
    return replace(format_estimate_cell(ratio), text=format_ratio(ratio))


def _format_slope_cell(fit: GrowthFit | None, format_slope: Callable[[float], str]) -> Text:
    return format_estimate_cell(
        fit.slope if fit and is_slope_determined(fit) else None, format_slope
    )


def _format_instance_cost_cell(cost: float, unit: str) -> Text:
    text = format_cost_cell(Estimate(cost), unit).text if math.isfinite(cost) else "unsolved"
    return Text(text, numbers=(cost,))


def _format_density_cell(size: ProblemSize) -> Text:
    log10_density = size.log10_density
    if log10_density is None:
        return Text(numbers.MISSING, numbers=(None,))
    density = 10**log10_density
    if size.density_is_exact or math.isinf(log10_density):
        text = numbers.format_float(density)
    elif log10_density > _MIN_LOG10_DENSITY:
        text = f"≈ {numbers.format_float(density, 1)}"
    else:
        text = f"≈ 1e{log10_density:.0f}"
    return Text(text, numbers=(density,))
