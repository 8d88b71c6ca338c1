"""The finite complex that computes the cohomology of one line bundle, and its differentials."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy import flint

from vacuabench import Ints
from vacuabench.problems.geometry.cicy import Cicy
from vacuabench.problems.geometry.cohomology.monomials import (
    count_basis,
    count_block_entries,
    get_block_pattern,
)
from vacuabench.problems.geometry.cohomology.perturbation import (
    PRIME,
    BlockKey,
    GenericEquations,
    WorkCounter,
)


class Summand(NamedTuple):
    """The ambient cohomology of k - Σ q_a, where a runs over a subset of the equations."""

    subset: int
    """A bit mask of the equations."""
    degrees: list[int]
    offset: int
    """The index of the summand's first basis element in the basis of its total degree."""


type Block = tuple[Summand, Summand]
"""A source and a target between which the differential can be non-zero."""


class KoszulComplex:
    """The complex of the line bundle k, graded by the Čech degree minus the number of equations."""

    def __init__(
        self, cicy: Cicy, equations: GenericEquations, k: Sequence[int], work: WorkCounter
    ) -> None:
        self._cicy = cicy
        self._equations = equations
        self._work = work
        self._summands: dict[int, list[Summand]] = defaultdict(list)
        self.dimensions: dict[int, int] = defaultdict(int)
        """The dimension in each total degree."""
        factor_dimensions = cicy.factor_dimensions
        for subset, degrees in self._list_nonzero_subsets(k):
            cech_degree = sum(n for n, d in zip(factor_dimensions, degrees, strict=True) if d < 0)
            total_degree = cech_degree - subset.bit_count()
            offset = self.dimensions[total_degree]
            self._summands[total_degree].append(Summand(subset, degrees, offset))
            self.dimensions[total_degree] += math.prod(
                map(count_basis, factor_dimensions, degrees, strict=True)
            )

    def compute_rank(self, total_degree: int, max_rank: int) -> int:
        """Return the rank of the differential from `total_degree`, known to be at most `max_rank`.

        The differential is block triangular, and its diagonal blocks multiply by one equation. So
        their rank is a lower bound, and the other blocks are needed only if it is below `max_rank`.
        """
        if max_rank == 0:
            return 0
        self._work.add_work(self.dimensions[total_degree] * self.dimensions[total_degree + 1])
        blocks = self.list_blocks(total_degree)
        diagonal_blocks = [
            (source, target)
            for source, target in blocks
            if (source.subset ^ target.subset).bit_count() == 1
        ]
        rank = self.build_matrix(total_degree, diagonal_blocks).rank() if diagonal_blocks else 0
        if rank == max_rank or len(diagonal_blocks) == len(blocks):
            return rank
        return self.build_matrix(total_degree, blocks).rank()

    def list_blocks(self, total_degree: int) -> list[Block]:
        """Return the blocks of the differential from `total_degree`."""
        return [
            (source, target)
            for source in self._summands[total_degree]
            for target in self._summands[total_degree + 1]
            if target.subset & ~source.subset == 0
        ]

    def build_matrix(self, total_degree: int, blocks: list[Block]) -> flint.nmod_mat:
        """Return the sum of some `blocks` of the differential, with a column per source element."""
        row_count = self.dimensions[total_degree + 1]
        matrix = flint.nmod_mat(row_count, self.dimensions[total_degree], PRIME)
        for source, target in blocks:
            for row, column, value in self._compute_entries(source, target).T.tolist():
                matrix[row, column] = value
        return matrix

    def _list_nonzero_subsets(self, k: Sequence[int]) -> list[tuple[int, list[int]]]:
        """Return each subset of the equations that has ambient cohomology, with its degrees."""
        factor_dimensions = np.array(self._cicy.factor_dimensions)
        remaining_degrees = factor_dimensions + 1
        subsets = np.zeros(1, np.int64)
        degrees = np.array([k], np.int64)
        for equation, equation_degrees in enumerate(np.array(self._cicy.equation_degrees)):
            self._work.add_work(degrees.size)
            subsets = np.concatenate([subsets, subsets | (1 << equation)])
            degrees = np.concatenate([degrees, degrees - equation_degrees])
            remaining_degrees -= equation_degrees
            # O(d) on Pⁿ has no cohomology for -n ≤ d < 0. Drop subsets that must end there.
            is_viable = ((degrees >= 0) | (degrees - remaining_degrees < -factor_dimensions)).all(
                axis=1
            )
            subsets = subsets[is_viable]
            degrees = degrees[is_viable]
        return list(zip(subsets.tolist(), degrees.tolist(), strict=True))

    def _compute_entries(self, source: Summand, target: Summand) -> Ints:
        """Return the row, the column and the value of each non-zero entry of one block."""
        factors = list(
            zip(self._cicy.factor_dimensions, source.degrees, target.degrees, strict=True)
        )
        self._work.add_work(math.prod(count_block_entries(*factor) for factor in factors))
        key = _create_block_key(source, target)
        coefficients = self._equations.get_block_coefficients(key, self._work)
        # The pattern of the block is the Kronecker product of the factors' patterns.
        pattern = np.zeros((3, 1), np.int64)
        for (n, source_degree, target_degree), coefficient_count in zip(
            factors, coefficients.shape, strict=True
        ):
            sizes = [
                count_basis(n, target_degree),
                count_basis(n, source_degree),
                coefficient_count,
            ]
            scaled_pattern = (pattern.T * sizes).T
            factor_pattern = get_block_pattern(n, source_degree, target_degree)
            pattern = (scaled_pattern[:, :, None] + factor_pattern[:, None]).reshape(3, -1)
        rows, columns, coefficient_indices = pattern
        sign = self._compute_sign(key, target)
        values = sign * coefficients.ravel()[coefficient_indices] % PRIME
        return np.array([target.offset + rows, source.offset + columns, values])[:, values != 0]

    def _compute_sign(self, key: BlockKey, target: Summand) -> int:
        """Return the sign that the target's equations and Čech degrees add to a block."""
        # Each application of δ passes the target's equations with a lower index.
        exponent = sum((target.subset & ((1 << a) - 1)).bit_count() for a in key.equations)
        # Each of the n applications of H to a factor passes all of them, and the earlier factors.
        preceding_degree = target.subset.bit_count()
        for factor, n in enumerate(self._cicy.factor_dimensions):
            if factor in key.lowered_factors:
                exponent += n * preceding_degree
            elif target.degrees[factor] < 0:
                preceding_degree += n
        return -1 if exponent % 2 else 1


def _create_block_key(source: Summand, target: Summand) -> BlockKey:
    subset = source.subset ^ target.subset
    lowered_factors = tuple(
        factor
        for factor, source_degree in enumerate(source.degrees)
        if source_degree < 0 <= target.degrees[factor]
    )
    return BlockKey(
        equations=tuple(a for a in range(subset.bit_length()) if subset & (1 << a)),
        lowered_factors=lowered_factors,
        source_degrees=tuple(source.degrees[factor] for factor in lowered_factors),
    )
