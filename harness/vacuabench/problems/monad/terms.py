"""The definition of the value, term by term as in section 2 of the paper that the package cites.

The arguments `b` and `c` have one line bundle per row. `evaluator.py` computes the same value
incrementally.
"""

from typing import NamedTuple, Self

import numpy as np

from vacuabench import Array, Bools, Ints, Struct, kernel
from vacuabench.problems.geometry.chern import count_copies, is_trivial
from vacuabench.problems.monad.degeneracy import (
    MAX_RANK_B,
    MAX_RANK_C,
    compute_degeneracy_dimension,
    count_splits,
    write_pattern,
)
from vacuabench.problems.monad.parameters import MonadParameters
from vacuabench.problems.monad.sections import MonadGeometry


class Penalties(NamedTuple):
    """Each term's penalty times the common denominator hM³, so that the test for 0 is exact."""

    index: int  # type: ignore[assignment]
    anomaly: int
    bundle: int
    splits: int
    equivariance: int
    trivial: int
    hoppe: int
    range: int


class MonadTerms(Struct):
    """Evaluates the terms for a monad of any ranks."""

    geometry: MonadGeometry
    gamma: int
    c_min: int
    c_max: int
    max_degree: int
    """M, the largest absolute value of a bound of the box."""
    denominator: int
    pattern: Array
    """Scratch space for `write_pattern`."""

    @classmethod
    def from_parameters(cls, parameters: MonadParameters) -> Self:
        """Compute the weights from the box."""
        max_degree = max(
            abs(parameters.b_min), parameters.b_max, abs(parameters.c_min), parameters.c_max
        )
        return cls(
            geometry=parameters.manifold.geometry,
            gamma=parameters.gamma,
            c_min=parameters.c_min,
            c_max=parameters.c_max,
            max_degree=max_degree,
            denominator=parameters.h * max_degree**3,
            pattern=np.zeros((MAX_RANK_C, MAX_RANK_B), np.uint8),
        )

    @kernel
    def compute_index(self, b: Ints, c: Ints) -> int:
        """Return ind(V) = ind(B) - ind(C)."""
        index = 0
        for i in range(len(b)):
            index += self.geometry.chern.compute_index(b[i])
        for a in range(len(c)):
            index -= self.geometry.chern.compute_index(c[a])
        return index

    @kernel
    def compute_c2(self, b: Ints, c: Ints, factor: int) -> int:
        """Return the component of c₂(V) in `factor`."""
        twice_c2 = 0
        for a in range(len(c)):
            twice_c2 += self.geometry.chern.compute_square(c[a], factor)
        for i in range(len(b)):
            twice_c2 -= self.geometry.chern.compute_square(b[i], factor)
        return twice_c2 // 2

    @kernel
    def compute_hoppe_bound(self, b: Ints, c: Ints, sign: int) -> int:
        """Return max(0, h⁰(B) - h⁰(C)), a lower bound on h⁰(V). With `sign` -1, use the duals."""
        excess = 0
        for i in range(len(b)):
            excess += self.geometry.count_sections(b[i], sign)
        for a in range(len(c)):
            excess -= self.geometry.count_sections(c[a], sign)
        return max(0, excess)

    @kernel
    def sum_remainders(self, bundles: Ints) -> int:
        """Return the count of `equivariance`: |Γ| must divide the index of each block of copies."""
        total = 0
        for i in range(len(bundles)):
            if count_copies(bundles[:i], bundles[i]) == 0:
                index = self.geometry.chern.compute_index(bundles[i])
                total += self.compute_remainder(count_copies(bundles, bundles[i]) * index)
        return total

    @kernel(inline=True)
    def compute_remainder(self, block_index: int) -> int:
        """Return the contribution to `equivariance` of a block whose index is `block_index`."""
        return block_index % self.gamma

    @kernel
    def compute_box_distance(self, k: Ints) -> int:
        """Return the L1 distance from its box of `k`, a line bundle of C."""
        distance = 0
        for degree in k:
            distance += max(0, self.c_min - degree, degree - self.c_max)
        return distance

    @kernel(inline=True)
    def compute_index_penalty(self, index: int) -> int:
        """Return the penalty for ind(V) ≠ -3|Γ|, which is the condition for three families."""
        return 2 * abs(index + 3 * self.gamma)

    @kernel(inline=True)
    def compute_anomaly_penalty(self, c2: int, factor: int) -> int:
        """Return the penalty for the excess of `c2` over c₂(TX) in `factor`."""
        return self.max_degree * max(0, c2 - self.geometry.chern.c2[factor])

    @kernel
    def compute_penalties(self, b: Ints, c: Ints) -> Penalties:
        """Return every penalty. This leaves the pattern of the monad in `pattern`."""
        write_pattern(b, c, self.pattern)
        anomaly = 0
        trivial_count = 0
        box_distance = 0
        for factor in range(self.geometry.h):
            anomaly += self.compute_anomaly_penalty(self.compute_c2(b, c, factor), factor)
        for i in range(len(b)):
            trivial_count += is_trivial(b[i])
        for a in range(len(c)):
            trivial_count += is_trivial(c[a])
            box_distance += self.compute_box_distance(c[a])
        dimension = compute_degeneracy_dimension(self.geometry, self.pattern, len(b), len(c))
        return Penalties(
            index=self.compute_index_penalty(self.compute_index(b, c)),
            anomaly=anomaly,
            bundle=self.denominator * (dimension + 1),
            splits=self.denominator * count_splits(self.pattern, len(b), len(c)),
            equivariance=self.denominator * (self.sum_remainders(b) + self.sum_remainders(c)),
            trivial=self.denominator * trivial_count,
            hoppe=self.compute_hoppe_bound(b, c, 1) + self.compute_hoppe_bound(b, c, -1),
            range=self.denominator * box_distance,
        )

    @kernel
    def mark_solutions(self, monads: Ints, rank_b: int, out: Bools) -> None:
        """Write whether each of `monads`, of shape (monads, summands, h), has no penalty."""
        for row in range(len(monads)):
            out[row] = sum(self.compute_penalties(monads[row, :rank_b], monads[row, rank_b:])) == 0
