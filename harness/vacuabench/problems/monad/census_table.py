"""The table of line bundles that can occur in a perfect monad, and of their sums."""

import itertools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from vacuabench import Array, Bools, Ints, kernel
from vacuabench.problems.monad.parameters import MonadParameters
from vacuabench.problems.monad.sections import MonadGeometry


@dataclass(frozen=True)
class LineBundleTable:
    """The non-trivial line bundles of a box, sorted by descending index."""

    invariants: Ints
    """A row for each line bundle: k, ind(k), -d_ijl k^j k^l, h⁰(k) and h⁰(-k).

    In a perfect monad, C determines the sums over B of the first h + 1 columns, and bounds the sums
    of the others from above.
    """
    block_sizes: Ints
    """The smallest multiplicity for which |Γ| divides the index. It divides every multiplicity."""

    @classmethod
    def from_box(cls, parameters: MonadParameters, low: int, high: int, rank: int) -> Self:
        """List the line bundles with degrees from `low` to `high` that fit in a sum of `rank`."""
        h = parameters.h
        degrees = np.indices([high - low + 1] * h).reshape(h, -1).T + low
        invariants = np.zeros((len(degrees), 2 * h + 3), np.int64)
        invariants[:, :h] = degrees
        _fill_invariants(parameters.manifold.geometry, invariants)
        invariants = invariants[np.argsort(-invariants[:, h], kind="stable")]
        block_sizes = parameters.gamma // np.gcd(invariants[:, h], parameters.gamma)
        is_usable = (block_sizes <= rank) & invariants[:, :h].any(axis=1)
        return cls(invariants[is_usable], block_sizes[is_usable])

    def select_rows(self, mask: Bools) -> Self:
        """Return the table of the line bundles that `mask` selects."""
        return type(self)(self.invariants[mask], self.block_sizes[mask])

    def count_sums(self, rank: int) -> int:
        """Return the number of rows of `list_sums(rank)`, without listing them."""
        counts_by_rank = [1] + [0] * rank
        for block_size, bundle_count in enumerate(np.bincount(self.block_sizes).tolist()):
            if bundle_count:
                counts_by_rank = [
                    sum(
                        math.comb(bundle_count + block_count - 1, block_count)
                        * counts_by_rank[total_rank - block_count * block_size]
                        for block_count in range(total_rank // block_size + 1)
                    )
                    for total_rank in range(rank + 1)
                ]
        return counts_by_rank[rank]

    def list_sums(self, rank: int) -> Array:
        """Return each equivariant sum of `rank` line bundles, as a sorted list of table rows."""
        sums = np.zeros((self.count_sums(rank), rank), np.uint16)
        if rank:
            _write_sums(self.block_sizes, np.zeros(rank + 1, np.int64), sums)
        return sums

    def select_orbit_representatives(self, sums: Array, h: int) -> Array:
        """Return one of `sums` from each orbit under the permutations of the `h` factors."""
        degrees = self.invariants[:, :h]
        row_by_degrees = {tuple(k): row for row, k in enumerate(degrees.tolist())}
        key_weights = len(degrees) ** np.arange(sums.shape[1])
        for permutation in itertools.permutations(range(h)):
            images = degrees[:, permutation].tolist()
            image_rows = np.array([row_by_degrees[tuple(k)] for k in images], np.int64)
            sums = sums[sums @ key_weights <= np.sort(image_rows[sums], axis=1) @ key_weights]
        return sums


@kernel
def _fill_invariants(geometry: MonadGeometry, invariants: Ints) -> None:
    h = geometry.h
    for row in range(len(invariants)):
        k = invariants[row, :h]
        invariants[row, h] = geometry.chern.compute_index(k)
        for factor in range(h):
            invariants[row, h + 1 + factor] = -geometry.chern.compute_square(k, factor)
        invariants[row, -2] = geometry.count_sections(k, 1)
        invariants[row, -1] = geometry.count_sections(k, -1)


@kernel
def _write_sums(block_sizes: Ints, current_sum: Ints, out: Array) -> None:
    """Enumerate depth first. `current_sum[depth]` is the table row that is tried at each depth."""
    rank = out.shape[1]
    depth = 0
    count = 0
    while True:
        if depth == rank:
            for i in range(rank):
                out[count, i] = current_sum[i]
            count += 1
        if depth == rank or current_sum[depth] == len(block_sizes):
            if depth == 0:
                return
            depth -= block_sizes[current_sum[depth - 1]]
            current_sum[depth] += 1
        elif depth + block_sizes[current_sum[depth]] > rank:
            current_sum[depth] += 1
        else:
            next_depth = depth + block_sizes[current_sum[depth]]
            current_sum[depth : next_depth + 1] = current_sum[depth]
            depth = next_depth
