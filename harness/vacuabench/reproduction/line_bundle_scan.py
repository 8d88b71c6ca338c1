"""Line bundle sums: the census compared with the published scan, and the growth of cost with h."""

import itertools
import math
from dataclasses import replace
from typing import Any

from vacuabench.analysis.cells import format_cost_cell, format_estimate_cell
from vacuabench.analysis.pipeline import analyse_results
from vacuabench.analysis.progress import load_progress
from vacuabench.analysis.ranking_text import format_ratio
from vacuabench.api import census
from vacuabench.core.document import Block, Figure, Plot, Row, Section, Table, Text
from vacuabench.measures.scaling.figures import build_growth_series
from vacuabench.statistics.growth import Growth, SizeCost, fit_growth
from vacuabench.statistics.progress import collect_costs
from vacuabench.storage.result import Result
from vacuabench.utils.grouping import group_by

_SCAN_TITLE = "A Comprehensive Scan for Heterotic SU(5) GUT models"
_PUBLISHED_CLASS_COUNTS = {
    ("cicy7862", 2): 10,
    ("cicy7862", 4): 58,
    ("cicy7447", 2): 93,
    ("cicy7447", 4): 430,
    ("cicy6770", 2): 330,
}
"""The classes among the models of Anderson, Constantin, Gray, Lukas and Palti, by |Γ|."""
_SMALL_BOX_SPEC = "lines:k_min=-2,k_max=2"
_SIZE_SERIES = [f"{_SMALL_BOX_SPEC},manifold=cicy{number}" for number in (7862, 7447, 5302, 2544)]
_MAX_CENSUS_H = 6
"""Up to this h, a census in the small box takes a second or so."""
_HALF_CENSUS = "half a census of line bundles"
_FIRST_SOLUTION = "first line bundle solution"


def list_experiments(quick: bool) -> dict[str, dict[str, Any]]:
    """Return the settings of a suite for each experiment, by its name."""
    half_census_cases = [
        {"problems": spec, "goal": (census(spec).classes + 1) // 2}
        for spec in (_SIZE_SERIES[:-1] if quick else _SIZE_SERIES)
    ]
    if not quick:
        # Each run at h = 7 takes up to a minute, so only the best searcher has that case.
        half_census_cases[-1] |= {"searchers": "tempering", "seeds": 4, "evals": 3e8}
    return {
        _HALF_CENSUS: {
            "cases": half_census_cases,
            "searchers": ["tempering", "metropolis", "ga-compiled"],
            "seeds": 4 if quick else 8,
            "evals": 5e6 if quick else 1e8,
        },
        _FIRST_SOLUTION: {
            "problems": _SMALL_BOX_SPEC,
            "searchers": "tempering",
            "sweep": {"h": list(range(4, 11))},
            "instances": 6 if quick else 30,
            "goal": 1,
            "evals": 1e6 if quick else 4e6,
        },
    }


def build_sections(runs: dict[str, list[Result]]) -> list[Section]:
    """Return the sections on line bundle sums, from the runs of each experiment by its name."""
    return [
        _build_scan_section(),
        _build_first_solution_section(runs[_FIRST_SOLUTION]),
        _build_half_census_section(runs[_HALF_CENSUS]),
    ]


def _build_scan_section() -> Section:
    rows: list[Row] = []
    for (manifold, gamma), published_count in _PUBLISHED_CLASS_COUNTS.items():
        spec = f"lines:manifold={manifold},gamma={gamma}"
        options = (",equivariance=false", "", ",spectrum=true")
        counts = [census(spec + option).classes for option in options]
        rows.append([manifold, gamma, published_count, *counts])
    columns = ["manifold", "|Γ|", "published", "without equivariance", "census", "with spectrum"]
    note = (
        "The scan has no test of equivariance. docs/lines.md describes the further classes, and "
        "the conditions on the spectrum."
    )
    return Section(_SCAN_TITLE, [Table(columns, rows), Text(note, "note")])


def _build_first_solution_section(runs: list[Result]) -> Section:
    # A report computes censuses only within a time limit. With these cached, the instances that
    # it excludes as empty do not depend on the speed of the machine.
    for run in runs:
        if not run.classes and run.record.problem.size <= _MAX_CENSUS_H:
            census(run.record.problem.spec)
    (scaling,) = analyse_results(runs, ["scaling"]).outputs
    (fit,) = (fit for fit in scaling.value.fits if fit.unit == "evaluations")
    section = scaling.measure.section(scaling.study, replace(scaling.value, fits=[fit]))
    assert isinstance(section, Section)
    blocks: list[Block] = [block for block in section.blocks if not isinstance(block, Figure)]
    blocks.append(_build_step_table(fit.first))
    blocks += [
        replace(block, name="lines-first-solution")
        for block in section.blocks
        if isinstance(block, Figure)
    ]
    return Section("How does the cost of the first line bundle sum grow with h?", blocks)


def _build_step_table(growth: Growth) -> Table:
    rows: list[Row] = [
        [f"{previous.size} to {point.size}", _format_step_factor(previous, point)]
        for previous, point in itertools.pairwise(growth.points)
    ]
    legend = "The ratio of the median costs at consecutive h, with its 95% interval."
    return Table(["h", "factor"], rows, "ll", "The factor for each step", legend=legend)


def _format_step_factor(previous: SizeCost, point: SizeCost) -> Text:
    # The local exponent refers to the last size that has a cost, which may be an earlier one.
    if point.local_exponent is None or math.isinf(previous.cost.value):
        return format_estimate_cell(None)
    size_ratio = point.size / previous.size
    factor = point.local_exponent.transform(lambda exponent: size_ratio**exponent)
    return replace(format_estimate_cell(factor), text=format_ratio(factor))


def _build_half_census_section(runs: list[Result]) -> Section:
    goals = {run.record.problem.size: run.record.budget.goal or 0 for run in runs}
    rows: list[Row] = []
    series = []
    for searcher, searcher_runs in group_by(runs, lambda run: run.record.searcher.spec).items():
        costs_by_size = {}
        for h, size_runs in group_by(searcher_runs, lambda run: run.record.problem.size).items():
            progress = [load_progress(run, "evaluations", target=goals[h]) for run in size_runs]
            costs_by_size[h] = collect_costs(progress, goals[h])
        growth = fit_growth(costs_by_size)
        costs = {point.size: point.cost for point in growth.points}
        rows.append([searcher, *(format_cost_cell(costs.get(h), "evaluations") for h in goals)])
        series += build_growth_series(searcher, replace(growth, fit=None))
    table = Table(["searcher", *(f"h = {h}: {goal:,} classes" for h, goal in goals.items())], rows)
    caption = "Expected evaluations for half of the census, in the box ±2. Arrows are lower bounds."
    figure = Figure(
        caption, [Plot("", "h", "evaluations", series, log_y=True)], columns=1, name="lines-ladder"
    )
    return Section("What does half a census of line bundle sums cost?", [table, figure])
