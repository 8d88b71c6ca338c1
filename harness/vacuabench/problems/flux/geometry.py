"""The topological data on which the flux problem depends, and the bounds on its arithmetic."""

import functools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from vacuabench import Ints
from vacuabench.problems.geometry.cicy import Cicy
from vacuabench.problems.geometry.symmetry import collect_group, iterate_symmetries

MAX_H = 12


@dataclass(frozen=True, eq=False)
class Geometry:
    """A Calabi-Yau threefold X, on whose mirror the fluxes are."""

    kappa: Ints
    """The intersection numbers κ_ijk."""
    c2: Ints
    """c₂·J_i."""
    hyperplanes: Ints
    """H: the Kähler cone is the set of p with Hp > 0."""
    h21: int

    @classmethod
    def from_cicy(cls, cicy: Cicy) -> Self:
        """Take a CICY as favourable, with the positive orthant as its Kähler cone."""
        identity = np.eye(cicy.h, dtype=np.int64)
        return cls(cicy.intersections, cicy.c2, identity, cicy.h - cicy.euler_number // 2)

    @property
    def h(self) -> int:
        """h11(X), which is the number of entries of M and of K."""
        return len(self.c2)

    @property
    def tadpole_bound(self) -> int:
        """Q = h11 + h21 + 2."""
        return self.h + self.h21 + 2

    @functools.cached_property
    def symmetry_group(self) -> Ints:
        """G: the permutations, one in each row, that preserve κ, c₂ and the set of rows of H."""

        def to_row_set(matrix: Ints) -> set[tuple[int, ...]]:
            return set(map(tuple, matrix.tolist()))

        rows = to_row_set(self.hyperplanes)
        # The limit on the order also bounds the time for filtering.
        candidates = collect_group(iterate_symmetries(self.kappa, self.c2))
        return candidates[[to_row_set(self.hyperplanes[:, order]) == rows for order in candidates]]

    def compute_intermediate_bound(self, bound: int) -> float:
        """Bound all minors of (N | K), and all intermediate results of `LinearSolver`.

        With all signs aligned, Berkowitz's algorithm gives at most C(2h - 1, h) times a product
        of the spectral norm of N and one other factor for each of det N, K·u and Hu.

        Args:
            bound: The largest absolute value of a flux.
        """
        matrix_norm = np.linalg.norm(bound * np.abs(self.kappa).sum(axis=2), 2)
        k_norm = bound * math.sqrt(self.h)
        hyperplane_norm = np.linalg.norm(self.hyperplanes, axis=1).max()
        last_factor = max(matrix_norm, k_norm * k_norm, k_norm * hyperplane_norm)
        return float(math.comb(2 * self.h - 1, self.h) * matrix_norm ** (self.h - 1) * last_factor)

    def compute_rounding_error_bound(self, bound: int) -> float:
        """Bound the absolute error of `LinearSolver` in float64, for fluxes within ±`bound`."""
        max_rounding_count = 4 * self.h**2
        return self.compute_intermediate_bound(bound) * max_rounding_count * 2.0**-53


P11169 = Geometry(
    kappa=np.array([[[9, 3], [3, 1]], [[3, 1], [1, 0]]]),
    c2=np.array([102, 36]),
    hyperplanes=np.eye(2, dtype=np.int64),
    h21=272,
)
"""The hypersurface of degree 18 in P(1,1,1,6,9)."""
