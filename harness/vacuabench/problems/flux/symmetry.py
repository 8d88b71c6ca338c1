"""The action on states of G and of the sign change (M, K) → (-M, -K)."""

from typing import Self

import numpy as np

from vacuabench import Array, Ints, Struct, copy, int64, kernel
from vacuabench.problems.flux.geometry import Geometry


class Symmetry(Struct):
    """The kernels also take M alone, as an array of h entries."""

    permutations: Ints
    """For each element of G, the permutation of all 2h entries."""

    @classmethod
    def from_geometry(cls, geometry: Geometry) -> Self:
        """Create the symmetry group of a geometry's states."""
        group = geometry.symmetry_group
        return cls(permutations=np.hstack([group, group + geometry.h]))

    @kernel
    def compute_canonical_form(self, state: Array, out: Array) -> int:
        """Write the lexicographically smallest image of `state`, and return the orbit size."""
        copy(state, out)
        stabiliser_order = 0
        for permutation in self.permutations:
            for sign in (1, -1):
                difference = _compare_image(state, permutation, sign, out)
                if difference < 0:
                    for i in range(len(state)):
                        out[i] = sign * state[permutation[i]]
                    stabiliser_order = 0
                stabiliser_order += difference <= 0
        return 2 * len(self.permutations) // stabiliser_order

    @kernel
    def is_canonical(self, state: Array) -> bool:
        """Return whether no image of `state` is lexicographically smaller."""
        for permutation in self.permutations:
            for sign in (-1, 1):
                if _compare_image(state, permutation, sign, state) < 0:
                    return False
        return True

    @kernel
    def compute_orbit_sizes(self, states: Array, form: Ints, out: Ints) -> None:
        """Write the orbit size of each row of `states`, with `form` as scratch space."""
        for row in range(len(states)):
            out[row] = self.compute_canonical_form(states[row], form)


@kernel(inline=True)
def _compare_image(state: Array, permutation: Ints, sign: int, reference: Array) -> int:
    """Return the first non-zero entry of the image minus `reference`, or 0."""
    for i in range(len(state)):
        difference = sign * int64(state[np.uint64(permutation[i])]) - reference[i]
        if difference:
            return difference
    return 0
