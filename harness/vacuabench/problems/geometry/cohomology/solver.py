"""The cohomology of a line bundle, from vanishing theorems and ranks in its Koszul complex."""

import contextlib
import functools
from collections.abc import Sequence

import numpy as np

from vacuabench.problems.geometry.cicy import Cicy
from vacuabench.problems.geometry.cohomology.koszul import KoszulComplex
from vacuabench.problems.geometry.cohomology.perturbation import (
    GenericEquations,
    WorkCounter,
    WorkLimitError,
)
from vacuabench.problems.geometry.notation import format_sum

DEFAULT_WORK_LIMIT = 20_000_000

type Cohomology = tuple[int, int, int, int]
"""The dimensions h⁰, h¹, h² and h³."""


class CohomologySolver:
    """Computes and caches the cohomology of line bundles on one manifold."""

    def __init__(self, cicy: Cicy, seed: int = 0) -> None:
        self._cicy = cicy
        self._equations = GenericEquations(cicy, seed)
        self._get_representative = functools.cache(self._find_representative)
        self._cache: dict[tuple[int, ...], tuple[Cohomology | None, int]] = {}
        """The result and the work for each orbit, or None and the work at which it was aborted."""

    def compute_cohomology(
        self, k: Sequence[int], work_limit: int = DEFAULT_WORK_LIMIT
    ) -> Cohomology:
        """Return the cohomology of the line bundle with the degrees `k`.

        Raises:
            WorkLimitError: If it needs more than `work_limit` terms, whether or not it is cached.
        """
        representative, is_dual = self._get_representative(tuple(k))
        cohomology, term_count = self._cache.get(representative, (None, 0))
        if cohomology is None and term_count <= work_limit:
            work = WorkCounter(work_limit)
            with contextlib.suppress(WorkLimitError):
                cohomology = self.solve_complex(representative, work)
            term_count = work.total
            self._cache[representative] = (cohomology, term_count)
        if cohomology is None or term_count > work_limit:
            raise WorkLimitError(
                f"The cohomology of {format_sum([k])} is not computed: it exceeds the work limit "
                f"of {work_limit:,} terms."
            )
        return cohomology[::-1] if is_dual else cohomology

    def solve_complex(self, k: Sequence[int], work: WorkCounter) -> Cohomology:
        """Compute the cohomology of `k` without the cache, Aut(Q) or Serre duality."""
        cube = int(self._cicy.compute_squares(np.array(k)) @ k)
        if min(k) >= 0 and cube > 0:
            # A nef and big line bundle has no higher cohomology (Kawamata-Viehweg), so h⁰ = ind.
            return (2 * cube + int(self._cicy.c2 @ k)) // 12, 0, 0, 0
        complex_ = self.create_complex(k, work)
        dimensions = complex_.dimensions
        # The complex is exact outside the degrees 0 to 3, which determines the ranks there.
        cokernel_dimension = sum(
            (-1) ** -degree * size for degree, size in dimensions.items() if degree <= 0
        )
        kernel_dimension = sum(
            (-1) ** (degree - 3) * size for degree, size in dimensions.items() if degree >= 3
        )
        # An effective divisor has a non-negative degree on each curve class J_j J_l. So a negative
        # degree implies h⁰ = 0, and a positive one implies h³ = 0.
        curve_degrees = self._cicy.directions @ k
        rank0 = cokernel_dimension
        if curve_degrees.min() >= 0:
            rank0 = complex_.compute_rank(0, min(cokernel_dimension, dimensions[1]))
        rank2 = kernel_dimension
        if curve_degrees.max() <= 0:
            rank2 = complex_.compute_rank(2, min(kernel_dimension, dimensions[2]))
        rank1 = complex_.compute_rank(1, min(dimensions[1] - rank0, dimensions[2] - rank2))
        return (
            cokernel_dimension - rank0,
            dimensions[1] - rank0 - rank1,
            dimensions[2] - rank1 - rank2,
            kernel_dimension - rank2,
        )

    def create_complex(self, k: Sequence[int], work: WorkCounter) -> KoszulComplex:
        """Return the Koszul complex of `k`, which counts its terms in `work`."""
        return KoszulComplex(self._cicy, self._equations, k, work)

    def _find_representative(self, k: tuple[int, ...]) -> tuple[tuple[int, ...], bool]:
        """Return the largest image of ±k under Aut(Q), and whether it needs Serre duality."""
        images = np.array(k)[self._cicy.automorphism_group]
        max_image = tuple(max(images.tolist()))
        max_dual_image = tuple(max((-images).tolist()))
        return max(max_image, max_dual_image), max_dual_image > max_image


@functools.lru_cache(maxsize=8)
def get_solver(cicy: Cicy) -> CohomologySolver:
    """Return the solver of `cicy`, so that all problems on one manifold share its cache."""
    return CohomologySolver(cicy)
