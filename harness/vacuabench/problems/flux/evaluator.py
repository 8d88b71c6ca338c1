"""The compiled value of the flux problem.

Zeros and signs of determinants are exact. In small boxes all intermediate results are integers
that float64 represents exactly. Otherwise each result is also computed modulo 2^64 in int64. The
rounding error stays below 2^63, so only one integer agrees with both.
"""

from typing import Self

import numpy as np

from vacuabench import Const, Ints, State, Struct, int64, kernel, popcount
from vacuabench.problems.flux.definition import C2_MODULUS, SINGULAR_PENALTY, VIOLATIONS_PER_UNIT
from vacuabench.problems.flux.geometry import Geometry
from vacuabench.problems.flux.linear_solver import (
    DENOMINATOR,
    NUMERATORS,
    QUADRATIC_FORM,
    LinearSolver,
)

_MODULUS = 2.0**64
_VIOLATION_PENALTY = 1 / VIOLATIONS_PER_UNIT


class Evaluator(Struct):
    """Evaluates states in full, or incrementally from the M that a slot caches."""

    h: Const[int]
    needs_residues: Const[bool]
    """Whether `float_solver` may round, so that `modular_solver` must run too."""
    float_solver: LinearSolver
    modular_solver: LinearSolver
    parity_masks: Ints
    """For each j, a bit mask of the i at which κ_iij is odd."""
    c2: Ints
    tadpole_bound: int

    @classmethod
    def create(cls, geometry: Geometry, bound: int, slot_count: int) -> Self:
        """Allocate an evaluator with `slot_count` slots for fluxes within ±`bound`."""
        parities = np.einsum("iij->ji", geometry.kappa) % 2
        return cls(
            h=geometry.h,
            needs_residues=geometry.compute_intermediate_bound(bound) >= 2**52,
            float_solver=LinearSolver.create(geometry, slot_count, np.float64),
            modular_solver=LinearSolver.create(geometry, slot_count, np.int64),
            parity_masks=parities @ (1 << np.arange(geometry.h)),
            c2=np.ascontiguousarray(geometry.c2),
            tadpole_bound=geometry.tadpole_bound,
        )

    @kernel
    def evaluate(self, state: State) -> float:
        """Return the value of any state."""
        self.float_solver.solve(state)
        if self.needs_residues:
            self.modular_solver.solve(state)
        return self._compute_value(state)

    @kernel(inline=True)
    def load(self, slot: int, state: State) -> None:
        """Cache the M of `state` in a slot."""
        self.float_solver.load(slot, state)
        if self.needs_residues:
            self.modular_solver.load(slot, state)

    @kernel(inline=True)
    def evaluate_with_same_m(self, slot: int, state: State) -> float:
        """Return the value of a state that has the slot's M."""
        self.float_solver.solve_with_same_m(slot, state)
        if self.needs_residues:
            self.modular_solver.solve_with_same_m(slot, state)
        return self._compute_value(state)

    @kernel(inline=True)
    def evaluate_with_adjacent_m(self, slot: int, state: State, index: int, step: int) -> float:
        """Return the value of a state whose M is the slot's, with `step` added at `index`."""
        self.float_solver.solve_with_adjacent_m(slot, state, index, step)
        if self.needs_residues:
            self.modular_solver.solve_with_adjacent_m(slot, state, index, step)
        return self._compute_value(state)

    @kernel(inline=True)
    def count_integrality_violations(self, state: State) -> int:
        """Return the number of integrality conditions that the M of `state` violates."""
        odd_mask = 0
        c2_product = 0
        for j in range(self.h):
            odd_mask ^= self.parity_masks[j] & -(int64(state[j]) & 1)
            c2_product += self.c2[j] * state[j]
        return popcount(odd_mask) + (c2_product % C2_MODULUS != 0)

    @kernel(inline=True)
    def get_result(self, index: int) -> float:
        """Return an entry of the last state's `LinearSolver.results`, with an exact sign."""
        approximation = self.float_solver.results[index]
        if not self.needs_residues:
            return approximation
        residue = self.modular_solver.results[index]
        return residue + _MODULUS * np.rint((approximation - residue) / _MODULUS)

    @kernel(inline=True)
    def get_residue(self, index: int) -> int:
        """Return an entry of the last state's `LinearSolver.results`, modulo 2^64."""
        if self.needs_residues:
            return self.modular_solver.results[index]
        return int64(self.float_solver.results[index])

    @kernel(inline=True)
    def _compute_value(self, state: State) -> float:
        h = self.h
        tadpole = 0
        flatness_scale = 0.0
        for i in range(h):
            tadpole -= int64(state[i]) * state[h + i]
            flatness_scale += abs(state[h + i] * self.get_result(NUMERATORS + i))
        excess = max(-tadpole, tadpole - self.tadpole_bound, 0)
        penalty = excess / (excess + self.tadpole_bound)
        violation_count = self.count_integrality_violations(state)

        denominator = self.get_result(DENOMINATOR)
        sign = np.copysign(1.0, denominator)
        hyperplane_count = self.float_solver.hyperplane_count
        cone_start = NUMERATORS + h if hyperplane_count else NUMERATORS
        cone_violation_count = 0
        cone_deficit = 0.0
        cone_scale = 0.0
        for row in range(hyperplane_count if hyperplane_count else h):
            distance = sign * self.get_result(cone_start + row)
            cone_violation_count += distance <= 0
            cone_deficit += max(-distance, 0.0)
            cone_scale += abs(distance)
        # H has full rank, so with det N ≠ 0 the scale vanishes only for K = 0.
        if denominator == 0 or cone_scale == 0:
            return -(penalty + violation_count * _VIOLATION_PENALTY + SINGULAR_PENALTY)
        penalty += (violation_count + cone_violation_count) * _VIOLATION_PENALTY
        penalty += cone_deficit / cone_scale
        penalty += abs(self.get_result(QUADRATIC_FORM)) / max(flatness_scale, 1.0)
        return 0.0 - penalty
