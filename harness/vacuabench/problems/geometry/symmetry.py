"""Enumeration of the permutations that preserve a threefold's topological data."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from vacuabench import InputError, Ints

MAX_GROUP_ORDER = 50_000

type Permutation = tuple[int, ...]


def iterate_symmetries(intersections: Ints, c2: Ints) -> Iterator[Permutation]:
    """Yield the permutations of the h indices that preserve d_ijl and c₂(TX), by backtracking.

    Args:
        intersections: The intersection numbers d_ijl, of shape (h, h, h).
        c2: The vector c₂(TX)·J_i.

    Yields:
        The permutations in lexicographic order, so the identity comes first.
    """

    def extend_prefix(prefix: list[int]) -> Iterator[Permutation]:
        index = len(prefix)
        if index == len(c2):
            yield tuple(prefix)
            return
        expected = intersections[index, : index + 1, : index + 1]
        for image in range(len(c2)):
            if image in prefix or c2[image] != c2[index]:
                continue
            candidate = [*prefix, image]
            if (intersections[image][candidate][:, candidate] == expected).all():
                yield from extend_prefix(candidate)

    return extend_prefix([])


def collect_group(permutations: Iterable[Permutation]) -> Ints:
    """Return an array with one permutation per row.

    Raises:
        InputError: If there are more than `MAX_GROUP_ORDER` permutations.
    """
    group = np.array(list(itertools.islice(permutations, MAX_GROUP_ORDER + 1)))
    if len(group) > MAX_GROUP_ORDER:
        raise InputError(
            f"The manifold's symmetry group exceeds the limit of {MAX_GROUP_ORDER:,} elements."
        )
    return group
