"""Kernels that count the sections of line bundles on the manifolds of the monad problem."""

from typing import Self

from vacuabench import Ints, Struct, kernel, popcount, stack_array
from vacuabench.problems.geometry.chern import ChernData
from vacuabench.problems.geometry.cicy import Cicy
from vacuabench.problems.monad.limits import MAX_H


class MonadGeometry(Struct):
    """The compiled form of a `Manifold`."""

    h: int
    n: int
    flop: int
    chern: ChernData

    @classmethod
    def from_cicy(cls, cicy: Cicy, flop: int) -> Self:
        """Create the geometry of a `cicy` whose factors have equal dimensions, with ρ = `flop`."""
        return cls(
            h=cicy.h, n=cicy.factor_dimensions[0], flop=flop, chern=ChernData.from_cicy(cicy)
        )

    @kernel(inline=True)
    def compute_image_dimension(self, factor_mask: int) -> int:
        """Return κ, the dimension of the projection of X to the factors in `factor_mask`."""
        return min(3, self.n * popcount(factor_mask))

    @kernel
    def count_sections(self, k: Ints, sign: int) -> int:
        """Return h⁰ of O(`sign` · `k`), by flops into the nef cone, where a formula holds."""
        degrees = stack_array(MAX_H)[: self.h]
        for i in range(self.h):
            degrees[i] = sign * k[i]
        while True:
            min_factor = 0
            degree_sum = 0
            for i in range(self.h):
                degree_sum += degrees[i]
                min_factor = i if degrees[i] < degrees[min_factor] else min_factor
            min_degree = degrees[min_factor]
            if min_degree >= 0:
                break
            if not self.flop or degree_sum < 0:
                return 0
            for i in range(self.h):
                degrees[i] += self.flop * min_degree
            degrees[min_factor] = -min_degree
        support_mask = 0
        ambient_count = 1
        for i in range(self.h):
            support_mask |= (degrees[i] > 0) << i
            ambient_count *= self._count_monomials(degrees[i])
        if self.compute_image_dimension(support_mask) == 3:
            return self.chern.compute_index(degrees)
        return ambient_count

    @kernel(inline=True)
    def _count_monomials(self, degree: int) -> int:
        """Return the binomial coefficient C(degree + n, n)."""
        count = 1
        for step in range(1, self.n + 1):
            count = count * (degree + step) // step
        return count
