"""Kernels for the Chern classes and the index of a line bundle."""

import itertools
from typing import Self

import numpy as np

from vacuabench import Ints, Struct, kernel
from vacuabench.problems.geometry.cicy import Cicy


class ChernData(Struct):
    """A manifold's intersection form and c₂(TX). A line bundle k is an array of h degrees."""

    h: int
    c2: Ints
    monomials: Ints
    """A row (j, l, coefficient) for each term of d_ijl k^j k^l with j ≤ l, sorted by i."""
    row_offsets: Ints
    """The first row of `monomials` for each i."""

    @classmethod
    def from_cicy(cls, cicy: Cicy) -> Self:
        """Store the non-zero intersection numbers of `cicy`."""
        pairs = list(itertools.combinations_with_replacement(range(cicy.h), 2))
        terms_by_factor = [
            [(j, m, form[j, m] * (1 if j == m else 2)) for j, m in pairs if form[j, m]]
            for form in cicy.intersections
        ]
        return cls(
            h=cicy.h,
            c2=cicy.c2,
            monomials=np.array(list(itertools.chain(*terms_by_factor)), np.int64),
            row_offsets=np.cumsum([0, *map(len, terms_by_factor)]),
        )

    @kernel
    def compute_square(self, k: Ints, i: int) -> int:
        """Return d_ijl k^j k^l for the factor `i`."""
        total = 0
        for row in range(self.row_offsets[i], self.row_offsets[i + 1]):
            total += self.monomials[row, 2] * k[self.monomials[row, 0]] * k[self.monomials[row, 1]]
        return total

    @kernel
    def compute_index(self, k: Ints) -> int:
        """Return ind(k) = d_ijl k^i k^j k^l / 6 + c₂(TX)·k / 12."""
        twelve_times_index = 0
        for i in range(self.h):
            twelve_times_index += (2 * self.compute_square(k, i) + self.c2[i]) * k[i]
        return twelve_times_index // 12

    def compute_indices(self, bundles: Ints) -> Ints:
        """Return the index of each row of `bundles`."""
        indices = np.empty(len(bundles), np.int64)
        self._write_indices(np.ascontiguousarray(bundles), indices)
        return indices

    @kernel
    def _write_indices(self, bundles: Ints, out: Ints) -> None:
        for row in range(len(bundles)):
            out[row] = self.compute_index(bundles[row])


@kernel
def is_trivial(k: Ints) -> bool:
    """Return whether the line bundle `k` is O_X."""
    for degree in k:  # noqa: SIM110 (numba cannot compile a generator expression)
        if degree:
            return False
    return True


@kernel
def count_copies(bundles: Ints, k: Ints) -> int:
    """Return the number of rows of `bundles` that equal `k`."""
    count = 0
    for row in range(len(bundles)):
        is_equal = True
        for i in range(len(k)):
            is_equal &= bundles[row, i] == k[i]
        count += is_equal
    return count
