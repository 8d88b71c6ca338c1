"""An ADK instance in fixed-point arithmetic, in which all sums are exact."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from vacuabench import Floats, InputError, Ints

_SUM_BITS = 62
_MIN_HALF_WIDTH = 4
"""The minimum in grid steps. Sums differ by multiples of 2, so a narrower window may be empty."""
_BLOCK_SIZE = 1 << 16


@dataclass(frozen=True)
class IntegerInstance:
    """η is a solution if `min_residual <= Σ η_i weights_i - target_sum <= max_residual`."""

    weights: Ints
    """The weights in grid steps. Their sum is below 2^62, so no residual overflows."""
    grid_step: float
    total_weight: int
    spacing: int
    """Any two sums differ by a multiple of `2 * spacing`."""
    target_sum: int
    min_residual: int
    max_residual: int
    half_width: float
    """D = Nδ, in grid steps."""
    target: float
    """The target of Ṽ. The window is exactly this float ± δ."""

    @property
    def sum_range(self) -> tuple[int, int]:
        """The lowest and the highest sum in the window that `spacing` allows."""
        step = 2 * self.spacing
        total_residual = self.total_weight - self.target_sum
        return (
            self.total_weight - (total_residual - self.min_residual) // step * step,
            self.total_weight + (self.max_residual - total_residual) // step * step,
        )

    @classmethod
    def from_weights(
        cls, weights: Floats, mu: float, delta: float, is_discrete: bool | None
    ) -> Self:
        """Round real weights to the finest grid on which their sum fits 62 bits.

        Args:
            weights: The V_i. The array is overwritten.
            mu: The target as a fraction of the largest energy.
            delta: The half-width of the window.
            is_discrete: Whether to round the target to an attainable sum. With None, it is rounded
                if the weights are integers or their greatest common divisor exceeds D.

        Raises:
            InputError: If `delta` is below the resolution of the grid.
        """
        n = len(weights)
        grid_step = 2.0 ** (math.frexp(float(weights.sum()) * (1 + 1e-9))[1] - _SUM_BITS)
        if is_discrete is None and not (weights % 1).any():
            is_discrete = True
        integer_weights = _round_in_place(weights, grid_step)
        total_weight = int(integer_weights.sum())
        half_width = Fraction(delta) * n / Fraction(grid_step)
        if half_width < _MIN_HALF_WIDTH:
            # The margin of 1% keeps the limit valid after rounding to three digits.
            min_delta = 1.01 * _MIN_HALF_WIDTH * grid_step / n
            raise InputError(
                f"adk: delta={delta:g} is finer than 64-bit sums of these weights can resolve. "
                f"The limit for this instance is {min_delta:.3g}."
            )
        spacing = 1 if is_discrete is False else int(np.gcd.reduce(integer_weights))
        if is_discrete or (is_discrete is None and spacing > half_width):
            step_count = round((1 - mu) * (total_weight // spacing) / 2)
            target_sum = total_weight - 2 * spacing * step_count
            exact_target_sum = Fraction(target_sum)
            target = float(exact_target_sum * Fraction(grid_step) / n)
        else:
            target = mu * (total_weight * grid_step / n)
            exact_target_sum = Fraction(target) * n / Fraction(grid_step)
            target_sum = round(exact_target_sum)
        # No sum lies beyond ±total_weight, and unclamped bounds might not fit 64 bits.
        min_sum = max(math.ceil(exact_target_sum - half_width), min(-total_weight, target_sum))
        max_sum = min(math.floor(exact_target_sum + half_width), max(total_weight, target_sum))
        return cls(
            weights=integer_weights,
            grid_step=grid_step,
            total_weight=total_weight,
            spacing=spacing,
            target_sum=target_sum,
            min_residual=min_sum - target_sum,
            max_residual=max_sum - target_sum,
            half_width=min(delta * n / grid_step, 2.0**64),
            target=target,
        )


def _round_in_place(weights: Floats, grid_step: float) -> Ints:
    """Reuse the memory of `weights`, since a second array takes 800 MB at N = 10^8."""
    integer_weights = weights.view(np.int64)
    for start in range(0, len(weights), _BLOCK_SIZE):
        block = slice(start, start + _BLOCK_SIZE)
        integer_weights[block] = np.rint(weights[block] / grid_step)
    return integer_weights
