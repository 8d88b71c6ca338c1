"""The census of flux vacua.

It visits each canonical M that passes the integrality conditions and has det N ≠ 0, and each choice
of all but the last entry x of K. The flatness condition K adj(N) K = 0 is then an equation
a x² + 2 b x + c = 0, whose integer roots are evaluated in full.
"""

import bisect
import functools
import math

import numpy as np

from vacuabench import Bools, Classes, InputError, Ints, Struct, Var, copy, kernel, stack_array
from vacuabench.problems.flux.definition import count_integrality_violations
from vacuabench.problems.flux.evaluator import Evaluator
from vacuabench.problems.flux.geometry import MAX_H, Geometry
from vacuabench.problems.flux.linear_solver import DENOMINATOR, NUMERATORS
from vacuabench.problems.flux.symmetry import Symmetry

MAX_STEPS = 3e11
"""The size limit of a census. A step solves one quadratic equation, in a few nanoseconds."""
_STEPS_PER_M = 10
_STEPS_PER_UNIT = 2 * 10**6
_MAX_UNIT_COUNT = 1 << 14
_SAMPLE_SIZE = 1 << 14
_INITIAL_CAPACITY = 1 << 16
_MAX_LINEAR_COEFFICIENT = 2.0**31
"""If max |adj(N)| · h · bound is below this, the discriminant b² - ac fits int64."""
_MAX_ENTRIES = 2 * MAX_H


class FluxCensus:
    """A `CensusPlan`. Work unit i scans the flux vectors M whose index is i modulo `units`.

    Args:
        geometry: The threefold.
        bound: The largest absolute value of a flux.

    Raises:
        InputError: If the census would take more than `MAX_STEPS` steps.
    """

    def __init__(self, geometry: Geometry, bound: int) -> None:
        step_count = estimate_step_count(geometry, bound)
        if step_count > MAX_STEPS:
            count_steps = functools.partial(estimate_step_count, geometry)
            max_bound = bisect.bisect(range(1, bound), MAX_STEPS, key=count_steps)
            advice = f"Use bound={max_bound} or less, or" if max_bound else "Instead,"
            raise InputError(
                f"flux: a census with h={geometry.h} and bound={bound} takes about "
                f"{step_count:.0e} steps, and the limit is {MAX_STEPS:.0e}. {advice} estimate the "
                "counts with `vacuabench estimate`."
            )
        self._geometry = geometry
        self._bound = bound
        # A power of two is coprime to the odd radix 2 * bound + 1, which balances the units.
        self.units = min(1 << int(step_count / _STEPS_PER_UNIT).bit_length(), _MAX_UNIT_COUNT)

    def solve(self, unit: int, cancelled: Bools) -> Classes:
        """List the solutions with the unit's canonical M, each weighted by the orbit size of M."""
        capacity = _INITIAL_CAPACITY
        while True:
            scan = _Scan(
                evaluator=Evaluator.create(self._geometry, self._bound, slot_count=1),
                symmetry=Symmetry.from_geometry(self._geometry),
                bound=self._bound,
                adjugate=np.empty((self._geometry.h, self._geometry.h), np.int64),
                solutions=np.empty((capacity, 2 * self._geometry.h), np.int64),
                weights=np.empty(capacity, np.int64),
                cancelled=cancelled,
            )
            scan.scan_m(unit, self.units)
            count = scan.solution_count
            if count <= capacity:
                return Classes(scan.solutions[:count].copy(), scan.weights[:count].copy())
            capacity = count


def estimate_step_count(geometry: Geometry, bound: int) -> float:
    """Estimate the number of steps of a census of the fluxes within ±`bound`."""
    level_count = 2.0 * bound + 1
    sample = np.random.default_rng(0).integers(-bound, bound + 1, (_SAMPLE_SIZE, geometry.h))
    integral_fraction = np.mean(count_integrality_violations(geometry, sample) == 0)
    canonical_fraction = 1 / (2 * len(geometry.symmetry_group))
    k_count = level_count ** (geometry.h - 1)
    return level_count**geometry.h * (
        _STEPS_PER_M + integral_fraction * canonical_fraction * k_count
    )


class _Scan(Struct):
    """One unit of the census. Solutions beyond the capacity of the arrays are only counted."""

    evaluator: Evaluator
    symmetry: Symmetry
    bound: int
    adjugate: Ints
    solutions: Ints
    weights: Ints
    cancelled: Bools
    solution_count: Var[int] = 0

    @kernel
    def scan_m(self, first_index: int, stride: int) -> None:
        h = self.evaluator.h
        level_count = 2 * self.bound + 1
        state = stack_array(_MAX_ENTRIES)[: 2 * h]
        canonical_form = stack_array(MAX_H)[:h]
        for index in range(first_index, level_count**h, stride):
            digits = index
            for i in range(h):
                state[i] = digits % level_count - self.bound
                digits //= level_count
            if self.evaluator.count_integrality_violations(state):
                continue
            if not self.symmetry.is_canonical(state[:h]):
                continue
            if self.cancelled[0]:
                return
            self.evaluator.load(0, state)
            self._scan_k(state, self.symmetry.compute_canonical_form(state[:h], canonical_form))

    @kernel
    def _scan_k(self, state: Ints, weight: int) -> None:
        """Scan each K for the M that `evaluator` has loaded. Coefficients are exact modulo 2^64."""
        h = self.evaluator.h
        bound = self.bound
        k = state[h:]
        max_entry = 0.0
        for j in range(h):  # the columns of adj(N) are its products with the unit vectors
            for i in range(h):
                k[i] = i == j
            self.evaluator.evaluate_with_same_m(0, state)
            for i in range(h):
                self.adjugate[j, i] = self.evaluator.get_residue(NUMERATORS + i)
                max_entry = max(max_entry, abs(self.evaluator.get_result(NUMERATORS + i)))
        if self.evaluator.get_result(DENOMINATOR) == 0:
            return
        is_exact = max_entry * h * bound < _MAX_LINEAR_COEFFICIENT

        product = stack_array(MAX_H)  # adj(N) K, with x = 0
        a = self.adjugate[h - 1, h - 1]
        c = 0
        for i in range(h - 1):
            k[i] = 0
            c += self._shift_entry(k, product, i, -bound)
        while True:
            b = product[h - 1]
            first, last, stride = _find_roots(a, b, c, bound) if is_exact else (-bound, bound, 1)
            x = first
            while x <= last:
                if abs(x) <= bound and (a * x + 2 * b) * x + c == 0:
                    k[h - 1] = x
                    self._record_if_solution(state, weight)
                x += stride
            index = 0
            while index < h - 1 and k[index] == bound:
                c += self._shift_entry(k, product, index, -2 * bound)
                index += 1
            if index == h - 1:
                return
            c += self._shift_entry(k, product, index, 1)

    @kernel(inline=True)
    def _shift_entry(self, k: Ints, product: Ints, index: int, step: int) -> int:
        """Add `step` to `k[index]`, update `product`, and return the change of K adj(N) K."""
        h = self.evaluator.h
        row = self.adjugate[np.uint64(index)]
        change = step * (2 * product[index] + step * row[index])
        k[index] += step
        for i in range(h):
            product[i] += step * row[i]
        return change

    @kernel
    def _record_if_solution(self, state: Ints, weight: int) -> None:
        if self.evaluator.evaluate_with_same_m(0, state) != 0:
            return
        if self.solution_count < len(self.solutions):
            copy(state, self.solutions[self.solution_count])
            self.weights[self.solution_count] = weight
        self.solution_count += 1


@kernel(inline=True)
def _find_roots(a: int, b: int, c: int, bound: int) -> tuple[int, int, int]:
    """Return the first, last and stride of a range with the roots of a x² + 2 b x + c in ±bound."""
    if a == 0:
        if b == 0:
            return (-bound, bound, 1) if c == 0 else (1, 0, 1)
        root = round(-0.5 * c / b)
        return root, root, 1
    discriminant = b * b - a * c
    if discriminant < 0:
        return 1, 0, 1
    centre = -b / a
    radius = math.sqrt(discriminant) / abs(a)
    first = round(centre - radius)
    last = round(centre + radius)
    return first, last, max(last - first, 1)
