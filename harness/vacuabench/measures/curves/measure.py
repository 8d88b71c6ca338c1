"""The curves measure: the values that searchers log with `run.log`, summarised over seeds."""

from dataclasses import dataclass

import numpy as np

from vacuabench.analysis.measure import Measure
from vacuabench.analysis.selection import format_names
from vacuabench.analysis.study import Study
from vacuabench.core.document import Block, Figure, Plot, Section, Series, Text
from vacuabench.engine.curves import Curve
from vacuabench.utils.arrays import Floats, Ints

_MAX_POINT_COUNT = 400
_QUARTILES = (0.25, 0.5, 0.75)
_MIN_RUN_FRACTION = 0.5
"""A curve is drawn only where this fraction of the runs has logged a finite value."""


@dataclass(frozen=True)
class CurveSummary:
    """One logged quantity of one searcher, over its runs.

    Attributes:
        evaluations: The points at which the runs are summarised.
        values: The median over the runs, or NaN where too few have a finite value.
        low: The lower quartile.
        high: The upper quartile.
        runs: The number of runs that logged the quantity.
        non_finite_runs: The number of runs that logged NaN or infinity.
    """

    evaluations: Ints
    values: Floats
    low: Floats
    high: Floats
    runs: int
    non_finite_runs: int


type CurveSummaries = dict[str, dict[str, CurveSummary]]
"""Summaries by the name of the quantity and the label of the searcher."""


class CurvesMeasure(Measure):
    """The median and quartiles over seeds of each number that searchers have logged."""

    name = "curves"

    def compute(self, study: Study) -> CurveSummaries | None:
        summaries: CurveSummaries = {}
        for searcher, runs in study.searchers.items():
            curves: dict[str, list[Curve]] = {}
            for run in runs:
                for name, curve in run.curves.items():
                    if curve.values.ndim == 1 and len(curve.values) > 1:
                        curves.setdefault(name, []).append(_thin_curve(curve))
            for name, run_curves in curves.items():
                summaries.setdefault(name, {})[searcher] = summarize_curves(run_curves)
        return summaries or None

    def section(self, study: Study, found: CurveSummaries) -> Section:
        panels = []
        blocks: list[Block] = []
        for name, summaries in found.items():
            series = [
                Series(searcher, curve.evaluations, curve.values, "line", curve.low, curve.high)
                for searcher, curve in summaries.items()
            ]
            panels.append(Plot("", "evaluations", name, series))
            non_finite_phrases = [
                f"{curve.non_finite_runs} of {curve.runs} runs of {searcher}"
                for searcher, curve in summaries.items()
                if curve.non_finite_runs
            ]
            if non_finite_phrases:
                text = f"'{name}' is NaN or infinite in {format_names(non_finite_phrases)}."
                blocks.append(Text(f"{text} Those points are left out.", "bad"))
        caption = "The values that each searcher logged: the median over its runs, with quartiles."
        return Section(f"Logged curves on {study.label}", [Figure(caption, panels), *blocks])


def summarize_curves(curves: list[Curve]) -> CurveSummary:
    """Compute the quartiles of `curves`, each interpolated within the range that it covers."""
    grid = np.unique(np.concatenate([curve.evaluations for curve in curves]))
    grid = grid[_select_indices(len(grid))]
    values = np.array([_interpolate_curve(curve, grid) for curve in curves])
    is_covered = np.isfinite(values).mean(axis=0) >= _MIN_RUN_FRACTION
    quartiles = np.full((len(_QUARTILES), len(grid)), np.nan)
    if is_covered.any():
        quartiles[:, is_covered] = _compute_quartiles(values[:, is_covered])
    low, median, high = quartiles
    non_finite_count = sum(not np.isfinite(curve.values).all() for curve in curves)
    return CurveSummary(grid, median, low, high, len(curves), non_finite_count)


def _compute_quartiles(values: Floats) -> Floats:
    """Return the quartiles of each column without NaNs. `np.nanquantile` is slow with NaNs."""
    finite_counts = np.isfinite(values).sum(axis=0)
    sorted_values = np.sort(values, axis=0)
    quartiles = np.empty((len(_QUARTILES), values.shape[1]))
    for count in np.unique(finite_counts):
        columns = finite_counts == count
        quartiles[:, columns] = np.quantile(sorted_values[:count, columns], _QUARTILES, axis=0)
    return quartiles


def _thin_curve(curve: Curve) -> Curve:
    """Copy a bounded number of points, which include the first non-finite one."""
    first_non_finite = np.flatnonzero(~np.isfinite(curve.values))[:1]
    indices = np.union1d(_select_indices(len(curve.values)), first_non_finite)
    return Curve(curve.evaluations[indices], curve.values[indices].astype(float))


def _select_indices(length: int) -> Ints:
    return np.linspace(0, length - 1, min(length, _MAX_POINT_COUNT)).round().astype(np.int64)


def _interpolate_curve(curve: Curve, grid: Ints) -> Floats:
    values = np.where(np.isfinite(curve.values), curve.values, np.nan)
    return np.interp(grid, curve.evaluations, values, left=np.nan, right=np.nan)
