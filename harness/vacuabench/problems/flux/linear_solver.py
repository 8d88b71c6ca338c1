"""Division-free solution of N p = K, by Berkowitz's algorithm and the Cayley-Hamilton theorem.

Without divisions or pivoting, the same code is exact modulo 2^64 in int64, and has a known error
bound in float64. For h = 4, the default, explicit cofactors are used instead: they compile to
straight-line code that is several times faster.
"""

from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from vacuabench import Array, Const, State, Struct, kernel, stack_array
from vacuabench.problems.flux.geometry import MAX_H, Geometry

DENOMINATOR = 0
"""The index into `results` of ±det N."""
QUADRATIC_FORM = 1
"""The index of K·u, where u = p · denominator = ±adj(N) K."""
NUMERATORS = 2
"""The index of the first entry of u. The entries of Hu follow those of u."""

_MAX_COEFFICIENTS = MAX_H + 1
_MAX_MATRIX_ENTRIES = MAX_H * MAX_H


class LinearSolver(Struct):
    """Solves N p = K in the dtype of its arrays.

    Each slot caches, for one M, the matrix N and its characteristic polynomial. Together they give
    the product of adj(N) with any K.
    """

    h: Const[int]
    hyperplane_count: Const[int]
    """The number of rows of H, or 0 if H is the identity."""
    kappa: Array
    """For each k, the flattened matrix κ_ijk."""
    hyperplanes: Array
    matrices: Array
    coefficients: Array
    results: Array

    @classmethod
    def create(cls, geometry: Geometry, slot_count: int, dtype: DTypeLike) -> Self:
        """Allocate a solver with `slot_count` slots that computes in `dtype`."""
        h = geometry.h
        is_identity = np.array_equal(geometry.hyperplanes, np.eye(h))
        hyperplane_count = 0 if is_identity else len(geometry.hyperplanes)
        return cls(
            h=h,
            hyperplane_count=hyperplane_count,
            kappa=np.ascontiguousarray(geometry.kappa.reshape(h, h * h), dtype),
            hyperplanes=np.ascontiguousarray(geometry.hyperplanes, dtype),
            matrices=np.zeros((slot_count, h * h), dtype),
            coefficients=np.zeros((slot_count, h + 1), dtype),
            results=np.zeros(NUMERATORS + h + hyperplane_count, dtype),
        )

    @kernel(inline=True)
    def solve(self, state: State) -> None:
        """Fill `results` for any state."""
        matrix = stack_array(_MAX_MATRIX_ENTRIES).view(self.results.dtype)
        self._compute_matrix(state, matrix)
        self._solve_with_matrix(matrix, state)

    @kernel(inline=True)
    def load(self, slot: int, state: State) -> None:
        """Cache N and its characteristic polynomial for the M of `state`."""
        matrix = stack_array(_MAX_MATRIX_ENTRIES).view(self.results.dtype)
        coefficients = stack_array(_MAX_COEFFICIENTS).view(self.results.dtype)
        self._compute_matrix(state, matrix)
        for i in range(self.h * self.h):
            self.matrices[np.uint64(slot), i] = matrix[i]
        self._compute_characteristic_polynomial(matrix, coefficients)
        for i in range(self.h + 1):
            self.coefficients[np.uint64(slot), i] = coefficients[i]

    @kernel(inline=True)
    def solve_with_same_m(self, slot: int, state: State) -> None:
        """Fill `results` for a state that has the slot's M."""
        row = np.uint64(slot)
        self._solve_with_polynomial(self.matrices[row], self.coefficients[row], state)

    @kernel(inline=True)
    def solve_with_adjacent_m(self, slot: int, state: State, index: int, step: int) -> None:
        """Fill `results` for the slot's M with `step` added at `index`, and the K of `state`."""
        matrix = stack_array(_MAX_MATRIX_ENTRIES).view(self.results.dtype)
        for i in range(self.h * self.h):
            matrix[i] = self.matrices[np.uint64(slot), i] + step * self.kappa[np.uint64(index), i]
        self._solve_with_matrix(matrix, state)

    @kernel(inline=True)
    def _compute_matrix(self, state: State, out: Array) -> None:
        """Add N = κ·M to `out`."""
        for k in range(self.h):
            for i in range(self.h * self.h):
                out[i] += state[k] * self.kappa[k, i]

    @kernel(inline=True)
    def _solve_with_matrix(self, matrix: Array, state: State) -> None:
        coefficients = stack_array(_MAX_COEFFICIENTS).view(self.results.dtype)
        self._compute_characteristic_polynomial(matrix, coefficients)
        self._solve_with_polynomial(matrix, coefficients, state)

    @kernel(inline=True)
    def _compute_characteristic_polynomial(self, matrix: Array, out: Array) -> None:
        """Write the c_m of det(x - N) = Σ c_m x^(h - m), extending the leading block A by rows."""
        h = self.h
        if h == 4:  # `_apply_cofactors` does not need them
            return
        toeplitz = stack_array(_MAX_COEFFICIENTS).view(out.dtype)
        left = stack_array(MAX_H).view(out.dtype)
        right = stack_array(MAX_H).view(out.dtype)
        out[0] = 1
        for size in range(h):
            toeplitz[0] = matrix[size * h + size]
            for i in range(size):
                right[i] = matrix[size * h + i]
            # With r the new row, r A^n r = (A^⌊n/2⌋ r)·(A^⌈n/2⌉ r), since A is symmetric.
            for power in range(size):
                for i in range(size):
                    left[i] = right[i]
                if power & 1:
                    self._multiply(matrix, size, left, right)
                toeplitz[power + 1] = 0
                for i in range(size):
                    toeplitz[power + 1] += left[i] * right[i]
            out[size + 1] = 0
            for offset in range(size + 1):
                degree = size + 1 - offset
                for i in range(degree):
                    out[degree] -= toeplitz[i] * out[degree - 1 - i]

    @kernel(inline=True)
    def _solve_with_polynomial(self, matrix: Array, coefficients: Array, state: State) -> None:
        """Evaluate u = Σ_{m < h} c_m N^(h - 1 - m) K = -c_h N⁻¹K by Horner's rule."""
        h = self.h
        numerators = stack_array(MAX_H).view(matrix.dtype)
        if h == 4:
            self._write_results(_apply_cofactors(matrix, state[h:], numerators), numerators, state)
            return
        product = stack_array(MAX_H).view(matrix.dtype)
        for i in range(h):
            numerators[i] = state[h + i]
        for degree in range(1, h):
            self._multiply(matrix, h, numerators, product)
            for i in range(h):
                numerators[i] = product[i] + coefficients[degree] * state[h + i]
        self._write_results(-coefficients[h], numerators, state)

    @kernel(inline=True)
    def _multiply(self, matrix: Array, size: int, vector: Array, out: Array) -> None:
        """Multiply the leading block of a flattened symmetric h × h matrix by a vector."""
        for i in range(size):
            out[i] = matrix[i] * vector[0]
        for j in range(1, size):
            for i in range(size):
                out[i] += matrix[j * self.h + i] * vector[j]

    @kernel(inline=True)
    def _write_results(self, denominator: float, numerators: Array, state: State) -> None:
        h = self.h
        quadratic_form = 0
        for i in range(h):
            quadratic_form += state[h + i] * numerators[i]
        self.results[DENOMINATOR] = denominator
        self.results[QUADRATIC_FORM] = quadratic_form
        for i in range(h):
            self.results[NUMERATORS + i] = numerators[i]
        for row in range(self.hyperplane_count):
            total = 0
            for i in range(h):
                total += self.hyperplanes[row, i] * numerators[i]
            self.results[NUMERATORS + h + row] = total


@kernel(inline=True)
def _apply_cofactors(matrix: Array, k: Array, out: Array) -> float:
    """Write adj(N) K for a flattened symmetric 4 × 4 matrix N, and return det N."""
    # Each minor is expanded along its first row, so that the 2 × 2 minors are shared.
    c00 = _compute_minor(matrix, (1, 2, 3), (1, 2, 3))
    c01 = -_compute_minor(matrix, (1, 2, 3), (0, 2, 3))
    c02 = _compute_minor(matrix, (1, 2, 3), (0, 1, 3))
    c03 = -_compute_minor(matrix, (1, 2, 3), (0, 1, 2))
    c11 = _compute_minor(matrix, (0, 2, 3), (0, 2, 3))
    c12 = -_compute_minor(matrix, (0, 2, 3), (0, 1, 3))
    c13 = _compute_minor(matrix, (0, 2, 3), (0, 1, 2))
    c22 = _compute_minor(matrix, (3, 0, 1), (0, 1, 3))
    c23 = -_compute_minor(matrix, (3, 0, 1), (0, 1, 2))
    c33 = _compute_minor(matrix, (2, 0, 1), (0, 1, 2))
    out[0] = (c00 * k[0] + c01 * k[1]) + (c02 * k[2] + c03 * k[3])
    out[1] = (c01 * k[0] + c11 * k[1]) + (c12 * k[2] + c13 * k[3])
    out[2] = (c02 * k[0] + c12 * k[1]) + (c22 * k[2] + c23 * k[3])
    out[3] = (c03 * k[0] + c13 * k[1]) + (c23 * k[2] + c33 * k[3])
    return (c00 * matrix[0] + c01 * matrix[1]) + (c02 * matrix[2] + c03 * matrix[3])


@kernel(inline=True)
def _compute_minor(
    matrix: Array, rows: tuple[int, int, int], columns: tuple[int, int, int]
) -> float:
    """Return a 3 × 3 minor of a flattened 4 × 4 matrix."""
    top = matrix[4 * rows[0] :]
    middle = matrix[4 * rows[1] :]
    bottom = matrix[4 * rows[2] :]
    i, j, k = columns
    return (
        top[i] * (middle[j] * bottom[k] - middle[k] * bottom[j])
        - top[j] * (middle[i] * bottom[k] - middle[k] * bottom[i])
        + top[k] * (middle[i] * bottom[j] - middle[j] * bottom[i])
    )
