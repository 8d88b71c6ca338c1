"""`BestValue`, which tracks the highest value that a run has evaluated."""

import sys
from typing import Self

import numpy as np

from vacuabench.engine.counter import EvaluationCounter
from vacuabench.engine.curves import Curve
from vacuabench.jit.kernel import kernel
from vacuabench.jit.struct import Struct, Var
from vacuabench.utils.arrays import Floats, Ints
from vacuabench.utils.errors import ContractError

_LARGEST_NEGATIVE_VALUE = -sys.float_info.min
_SPACING_DIVISOR = 32
"""The evaluation counts of consecutive points of the curve differ by a factor of about 1 + 1/32."""
_MAX_POINT_COUNT = 1500
"""At that spacing, this many points cover more than 2⁶³ evaluations."""


class BestValue(Struct):
    """The curve of improvements. One comparison detects both an improvement and a solution."""

    counter: EvaluationCounter
    evaluations: Ints
    values: Floats
    threshold: Var[float] = -np.inf
    """A value up to this is neither an improvement nor a solution."""
    point_count: Var[int] = 0
    next_point_evaluations: Var[int] = 0
    """An improvement before this evaluation count replaces the last point."""

    @classmethod
    def create(cls, counter: EvaluationCounter) -> Self:
        """Create an empty curve, whose points are stamped by `counter`."""
        return cls(
            counter=counter,
            evaluations=np.empty(_MAX_POINT_COUNT, np.int64),
            values=np.empty(_MAX_POINT_COUNT),
        )

    def get_curve(self) -> Curve:
        """Return the improvements. If several lie within 3% in evaluations, the last is kept."""
        count = self.point_count
        return Curve(self.evaluations[:count].copy(), self.values[:count].copy())

    @kernel(inline=True)
    def exceeds_threshold(self, value: float) -> bool:
        """Return whether `value` is an improvement, a solution or NaN, and so needs `update`."""
        return not value <= self.threshold

    @kernel
    def update(self, value: float) -> bool:
        """Record a value that has just been counted, and return whether it is an improvement."""
        if not value <= 0:
            raise ContractError(
                "The problem returned a value above 0, or NaN. Expected value <= 0."
            )
        if self.point_count and value <= self.values[self.point_count - 1]:
            return False
        evaluation_count = self.counter.evaluations
        if evaluation_count >= self.next_point_evaluations:
            self.point_count += 1
            spacing = 1 + evaluation_count // _SPACING_DIVISOR
            self.next_point_evaluations = evaluation_count + spacing
        self.evaluations[self.point_count - 1] = evaluation_count
        self.values[self.point_count - 1] = value
        self.threshold = min(value, _LARGEST_NEGATIVE_VALUE)
        return True
