"""The fixed grids of costs and of counts on which the progress of a run is recorded and scored."""

import functools
import math

import numpy as np

from vacuabench.statistics.costs import MIN_COST, Unit
from vacuabench.utils.arrays import Floats, Ints

SCORE_CHECKPOINT_COUNT = 21
"""An anytime score averages over this many checkpoints, which span two decades."""
DENSE_COUNT_LIMIT = 200
"""`COUNT_GRID` has every count up to this value."""
COUNT_GRID = np.union1d(
    np.arange(1, DENSE_COUNT_LIMIT), np.outer(np.arange(10, 100), 10 ** np.arange(1, 12))
)
"""All small counts, and the larger ones with two significant digits."""
_STEPS_PER_DECADE = 10
_ROUNDING_TOLERANCE = 1e-9


def compute_checkpoints(evaluations: float) -> Floats:
    """Return the checkpoints that score files record: ten per decade, from 10 to `evaluations`."""
    return _compute_grid(_STEPS_PER_DECADE, _find_last_step(evaluations), "evaluations")


def compute_score_checkpoints(budget: float, unit: Unit) -> Floats:
    """Return the costs that an anytime score averages over: the last 21 within `budget`."""
    last_step = _find_last_step(budget)
    return _compute_grid(last_step - SCORE_CHECKPOINT_COUNT + 1, last_step, unit)


def compute_all_checkpoints(max_cost: float, unit: Unit) -> Floats:
    """Return every checkpoint up to `max_cost` that a score at some budget can use."""
    return _compute_grid(_find_last_step(MIN_COST), _find_last_step(max_cost) + 1, unit)


@functools.lru_cache(maxsize=256)
def create_log_spaced_counts(max_count: int, point_count: int) -> Ints:
    """Return up to `point_count` log-spaced counts from `COUNT_GRID`, ending with `max_count`."""
    counts = np.geomspace(1, max_count, point_count).round()
    rounded_counts = COUNT_GRID[np.searchsorted(COUNT_GRID, counts[:-1], "right") - 1]
    grid = np.union1d(rounded_counts, [max_count])
    grid.flags.writeable = False
    return grid


def _find_last_step(cost: float) -> int:
    return math.floor(_STEPS_PER_DECADE * math.log10(max(cost, MIN_COST)) + _ROUNDING_TOLERANCE)


@functools.lru_cache(maxsize=256)
def _compute_grid(first_step: int, last_step: int, unit: Unit) -> Floats:
    costs = 10 ** (np.arange(first_step, last_step + 1) / _STEPS_PER_DECADE)
    grid = np.round(costs) if unit == "evaluations" else costs
    grid.flags.writeable = False
    return grid
