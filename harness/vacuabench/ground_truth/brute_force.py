"""The census plan of any small problem: evaluate every state."""

import math

import numpy as np

from vacuabench.core.ground_truth import CensusPlan, Classes
from vacuabench.core.problem import Problem
from vacuabench.core.validated_calls import compute_values
from vacuabench.jit.kernel import drop_outdated_kernels
from vacuabench.utils.arrays import Bools
from vacuabench.utils.errors import InputError

MAX_STATES = 10**8
_STATES_PER_UNIT = 1 << 16
_ROUNDING_TOLERANCE = 1e-9


def create_census_plan(problem: Problem) -> CensusPlan:
    """Return the problem's own census plan, or else brute force.

    Raises:
        InputError: If the census is infeasible.
    """
    drop_outdated_kernels()
    return problem.census_plan() or BruteForcePlan(problem)


class BruteForcePlan:
    """A census plan whose units are consecutive ranges of states."""

    def __init__(self, problem: Problem) -> None:
        log10_size = problem.space.log10_size
        if log10_size > math.log10(MAX_STATES) + _ROUNDING_TOLERANCE:
            raise InputError(
                f"'{problem.spec}' has 10^{log10_size:.1f} states and no census_plan. Brute force "
                f"is limited to {MAX_STATES:.0e} states: narrow its space, or use `estimate`."
            )
        self._problem = problem
        self.state_count = int(np.prod(problem.space.levels, dtype=np.int64))
        self.units = math.ceil(self.state_count / _STATES_PER_UNIT)

    def solve(self, unit: int, cancelled: Bools) -> Classes:
        space = self._problem.space
        start = unit * _STATES_PER_UNIT
        indices = np.arange(start, min(start + _STATES_PER_UNIT, self.state_count))
        strides = self.state_count // np.cumprod(space.levels, dtype=np.int64)
        states = space.low + space.step * (indices[:, None] // strides % space.levels)
        problem = self._problem.but()  # a copy, because `value` may keep scratch memory
        solutions = states[compute_values(problem, states) == 0].astype(space.dtype)
        return Classes(solutions, np.ones(len(solutions), np.int64))
