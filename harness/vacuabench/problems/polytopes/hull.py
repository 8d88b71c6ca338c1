"""Convex hulls of lattice points by the double description method, in exact integers.

A hyperplane a·x + c = 0 is a row with c in the column `OFFSET`, and a primitive a from `NORMAL` on.
A facet has a·x + c >= 0 on the hull, and its column `INCIDENCE` is a bit mask of the points on it.
A point that was already in the hull when it was added is *redundant*, and is in no mask.
"""

import math
from typing import Any, Self

import numpy as np

from vacuabench import Array, Const, Ints, Struct, Var, kernel, mix, popcount

OFFSET = 0
INCIDENCE = 1
NORMAL = 2
"""The first column of a."""

_TABLE_SIZE = 256
_GCD_TABLE = np.gcd.outer(np.arange(_TABLE_SIZE), np.arange(_TABLE_SIZE)).astype(np.uint8)
# Exact division by 2^s · m, with m odd, is a shift by s and a product with 1/m modulo 2^64.
_SHIFTS = np.array([0, *((k & -k).bit_length() - 1 for k in range(1, _TABLE_SIZE))])
_ODD_INVERSES = np.array(
    [pow(k >> int(shift) or 1, -1, 1 << 64) for k, shift in enumerate(_SHIFTS)], np.uint64
).view(np.int64)
_HASH_BASE = 0x2545F4914F6CDD1D


def compute_max_facet_count(dimension: int, point_count: int) -> int:
    """Return the number of facets of the cyclic polytope, which no other hull exceeds."""
    half_down = dimension // 2
    half_up = dimension - half_down
    return math.comb(point_count - half_up, half_down) + math.comb(
        point_count - half_down - 1, half_up - 1
    )


@kernel(inline=True)
def get_lowest_bit(mask: int) -> int:
    """Return the index of the lowest set bit of a non-zero mask."""
    return popcount((mask & -mask) - 1)


@kernel(inline=True)
def _compute_gcd(first: int, second: int) -> int:
    """Return the gcd of two non-negative integers. A table replaces the last Euclidean steps."""
    while (first | second) >= _TABLE_SIZE:
        if second == 0:
            return first
        first, second = second, np.int64(np.uint64(first) % np.uint64(second))  # type: ignore[assignment]
    return np.int64(_GCD_TABLE[np.uint64(first), np.uint64(second)])  # type: ignore[return-value]


class Hull(Struct):
    """The convex hull of the first `point_count` rows of `points`."""

    dimension: Const[int]
    points: Ints
    facets: Ints
    """Below full dimension, these are the facets within the affine span of the points."""
    equations: Ints
    """The hyperplanes that contain all points."""
    distances: Ints
    visible_facets: Ints
    adjacent_facets: Ints
    point_count: Var[int] = 0
    facet_count: Var[int] = 0
    equation_count: Var[int] = 0
    """The codimension of the hull."""
    added_points: Var[int] = 0
    """A bit mask that includes all points that are not redundant."""

    @classmethod
    def create(cls, dimension: int, max_point_count: int) -> Self:
        """Allocate a hull for up to `max_point_count` points of Z^dimension."""
        # While a point is added, the facets of the old and of the new hull coexist.
        capacity = 2 * compute_max_facet_count(dimension, max_point_count) + 1
        return cls(
            dimension=dimension,
            points=np.zeros((max_point_count, dimension), np.int64),
            facets=np.zeros((capacity, NORMAL + dimension), np.int64),
            equations=np.zeros((dimension, NORMAL + dimension), np.int64),
            distances=np.zeros(capacity, np.int64),
            visible_facets=np.zeros(capacity, np.int64),
            adjacent_facets=np.zeros(capacity, np.int64),
        )

    @kernel(inline=True)
    def set_points(self, coordinates: Array) -> None:
        """Copy the points from a flat array, and leave the facets as they are."""
        entries = self.points.reshape(-1)
        for i in range(len(coordinates)):
            entries[i] = coordinates[i]
        self.point_count = len(coordinates) // self.dimension

    @kernel(inline=True)
    def has_points(self, coordinates: Array) -> bool:
        """Return whether the points equal those of a flat array."""
        entries = self.points.reshape(-1)
        difference = self.point_count * self.dimension - len(coordinates)
        for i in range(len(coordinates)):
            difference |= entries[i] ^ coordinates[i]
        return difference == 0

    @kernel
    def build(self, coordinates: Array) -> None:
        """Compute the hull of the points in a flat array."""
        self.set_points(coordinates)
        self._build_subset((1 << self.point_count) - 1)

    @kernel
    def restore_without(self, old_facets: Ints, index: int) -> None:
        """Compute the hull of all points but one, from the facets of the hull of all of them.

        Only the facets through the omitted point change. Their replacements are the facets of a
        smaller hull that do not have that point strictly inside: the hull of the other points on
        those facets and the points that are on no facet.

        Args:
            old_facets: The facets of a full-dimensional hull of `points`.
            index: The point to omit.
        """
        bit = 1 << index
        other_points = (1 << self.point_count) - 1 - bit
        boundary = 0
        neighbours = 0
        smallest_face = -1
        for facet in range(len(old_facets)):
            incidence = old_facets[facet, INCIDENCE]
            selector = -(incidence >> index & 1)
            boundary |= incidence
            neighbours |= incidence & selector
            smallest_face &= incidence | ~selector
        if smallest_face != bit:  # not a vertex, so the hull is unchanged
            self.facet_count = 0
            self._append_facets(old_facets, 0, other_points)
            return

        duplicate = self._find_duplicate(index, other_points & ~boundary)
        if duplicate >= 0:  # it replaces the vertex, so the hull is unchanged
            self.facet_count = 0
            self._append_facets(old_facets, 0, other_points)
            for facet in range(len(old_facets)):
                is_incident = old_facets[facet, INCIDENCE] >> index & 1
                self.facets[facet, INCIDENCE] |= is_incident << duplicate
            return

        # Neighbours come first, so that a point on the border of an unchanged facet is redundant.
        neighbours -= bit
        self._build_subset(neighbours)
        self._add_points(other_points & ~boundary)
        remaining = boundary & other_points & ~neighbours
        while self.equation_count and remaining:
            self.add_point(get_lowest_bit(remaining))
            remaining &= remaining - 1
        if self.equation_count:
            return

        redundant = neighbours
        count = 0
        for facet in range(self.facet_count):
            redundant &= ~self.facets[facet, INCIDENCE]
            is_replacement = self.compute_distance(self.facets, facet, index) <= 0
            self._copy_row(self.facets, facet, self.facets, count)
            count += is_replacement
        self.facet_count = count
        self._append_facets(old_facets, bit, other_points & ~redundant)

    @kernel
    def add_point(self, index: int) -> None:
        """Extend the hull by one row of `points`."""
        for equation in range(self.equation_count):
            if self.compute_distance(self.equations, equation, index):
                self._increase_dimension(equation, index)
                return
        visible_count = 0
        for facet in range(self.facet_count):
            distance = self.compute_distance(self.facets, facet, index)
            self.distances[facet] = distance
            self.visible_facets[np.uint64(visible_count)] = facet
            visible_count += distance < 0
        if visible_count:
            self._replace_visible_facets(visible_count, index)

    @kernel(inline=True)
    def compute_distance(self, hyperplanes: Ints, row: int, index: int) -> int:
        """Return a·x + c for one row of `hyperplanes` and the point with this `index`."""
        distance = hyperplanes[np.uint64(row), OFFSET]
        for axis in range(self.dimension):
            coordinate = self.points[np.uint64(index), axis]
            distance += hyperplanes[np.uint64(row), NORMAL + axis] * coordinate
        return distance

    @kernel
    def find_vertices(self, out: Ints) -> int:
        """Write the indices of the vertices into `out`, and return their number."""
        count = 0
        for index in range(self.point_count):
            smallest_face = self.added_points
            for facet in range(self.facet_count):
                incidence = self.facets[facet, INCIDENCE]
                smallest_face &= incidence | (incidence >> index & 1) - 1
            if smallest_face == 1 << index:
                out[count] = index
                count += 1
        return count

    @kernel
    def compute_key(self) -> int:
        """Return a 64-bit hash of the facets, which identifies a full-dimensional hull."""
        key = 0
        for facet in range(self.facet_count):
            packed = self.facets[facet, OFFSET]
            for axis in range(self.dimension):
                packed = packed * _HASH_BASE + self.facets[facet, NORMAL + axis]
            key += mix(packed)
        return key

    @kernel
    def _build_subset(self, mask: int) -> None:
        first = get_lowest_bit(mask)
        for row in range(self.dimension):
            for axis in range(self.dimension):
                self.equations[row, NORMAL + axis] = row == axis
            self.equations[row, OFFSET] = -self.points[first, row]
            self.facets[0, NORMAL + row] = 0
        # The only facet of a point is the empty set, 1 >= 0.
        self.facets[0, OFFSET] = 1
        self.facets[0, INCIDENCE] = 0
        self.facet_count = 1
        self.equation_count = self.dimension
        self.added_points = 1 << first
        self._add_points(mask & mask - 1)

    @kernel(inline=True)
    def _find_duplicate(self, index: int, candidates: int) -> int:
        """Return a point in the bit mask `candidates` that equals the point `index`, or -1."""
        duplicate = -1
        while candidates:
            candidate = get_lowest_bit(candidates)
            difference = 0
            for axis in range(self.dimension):
                coordinate = self.points[np.uint64(index), axis]
                difference |= self.points[np.uint64(candidate), axis] ^ coordinate
            duplicate = duplicate if difference else candidate
            candidates &= candidates - 1
        return duplicate

    @kernel(inline=True)
    def _add_points(self, mask: int) -> None:
        while mask:
            self.add_point(get_lowest_bit(mask))
            mask &= mask - 1

    @kernel(inline=True)
    def _append_facets(self, source: Ints, excluded_points: int, retained_points: int) -> None:
        """Append the facets without `excluded_points`, which completes a full-dimensional hull."""
        count = self.facet_count
        for facet in range(len(source)):
            incidence = source[facet, INCIDENCE]
            self._copy_row(source, facet, self.facets, count)
            self.facets[np.uint64(count), INCIDENCE] = incidence & retained_points
            count += incidence & excluded_points == 0
        self.facet_count = count
        self.equation_count = 0
        self.added_points = retained_points

    @kernel
    def _increase_dimension(self, equation: int, index: int) -> None:
        """Form a pyramid whose apex violates `equation`. That equation becomes its base facet."""
        base = self.facet_count
        height = self.compute_distance(self.equations, equation, index)
        sign = 1 if height > 0 else -1
        for column in range(NORMAL + self.dimension):
            self.facets[np.uint64(base), column] = sign * self.equations[equation, column]
        self.facets[base, INCIDENCE] = self.added_points
        self.equation_count -= 1
        self._copy_row(self.equations, self.equation_count, self.equations, equation)
        for row in range(self.equation_count):
            distance = self.compute_distance(self.equations, row, index)
            self._rotate(self.equations, row, distance, base, abs(height), index, row)
        for row in range(base):
            distance = self.compute_distance(self.facets, row, index)
            self._rotate(self.facets, row, distance, base, abs(height), index, row)
            self.facets[row, INCIDENCE] |= 1 << index
        self.facet_count += 1
        self.added_points |= 1 << index

    @kernel(inline=True)
    def _replace_visible_facets(self, visible_count: int, index: int) -> None:
        """Replace the facets that a new point violates by the cone over their border."""
        facets = self.facets
        distances = self.distances
        old_count = self.facet_count
        count = old_count
        min_ridge_size = self.dimension - self.equation_count - 1
        for i in range(visible_count):
            visible: Any = np.uint64(self.visible_facets[i])
            incidence = facets[visible, INCIDENCE]
            # Collecting the candidates without a branch avoids mispredictions.
            candidate_count = 0
            for facet in range(old_count):
                self.adjacent_facets[np.uint64(candidate_count)] = facet
                shared_count = popcount(incidence & facets[facet, INCIDENCE])
                candidate_count += (shared_count >= min_ridge_size) & (distances[facet] > 0)
            for j in range(candidate_count):
                adjacent: Any = np.uint64(self.adjacent_facets[j])
                face = incidence & facets[adjacent, INCIDENCE]
                # In three dimensions, any two distinct points on two facets span a ridge.
                if self.dimension <= 3 or self._is_ridge(face):
                    height = distances[adjacent]
                    self._rotate(
                        facets, visible, distances[visible], adjacent, height, index, count
                    )
                    facets[np.uint64(count), INCIDENCE] = face | 1 << index
                    count += 1
        for facet in range(old_count):
            facets[facet, INCIDENCE] |= (distances[facet] == 0) << index
        for i in range(visible_count):
            count -= 1
            self._copy_row(facets, count, facets, self.visible_facets[visible_count - 1 - i])
        self.facet_count = count
        self.added_points |= 1 << index

    @kernel(inline=True)
    def _is_ridge(self, face: int) -> bool:
        holder_count = 0
        for facet in range(self.facet_count):
            holder_count += self.facets[facet, INCIDENCE] & face == face
        return holder_count == 2

    @kernel(inline=True)
    def _rotate(
        self,
        hyperplanes: Ints,
        row: int,
        distance: int,
        facet: int,
        height: int,
        index: int,
        out_row: int,
    ) -> None:
        """Rotate a hyperplane about its intersection with a facet until it contains a point.

        Args:
            hyperplanes: The array that holds the hyperplane, and receives the result.
            row: The row of the hyperplane.
            distance: The distance of the point from the hyperplane.
            facet: The row of the facet in `facets`.
            height: The distance of the point from the facet, which must be positive.
            index: The index of the point.
            out_row: The row of the result.
        """
        out = hyperplanes[np.uint64(out_row)]
        divisor = 0
        offset = 0
        for axis in range(self.dimension):
            entry = height * hyperplanes[np.uint64(row), NORMAL + axis]
            entry -= distance * self.facets[np.uint64(facet), NORMAL + axis]
            out[NORMAL + axis] = entry
            offset -= entry * self.points[np.uint64(index), axis]
            divisor = _compute_gcd(abs(entry), divisor) if axis else abs(entry)
        out[OFFSET] = _divide_exactly(offset, divisor)
        for axis in range(self.dimension):
            out[NORMAL + axis] = _divide_exactly(out[NORMAL + axis], divisor)

    @kernel(inline=True)
    def _copy_row(self, source: Ints, row: int, target: Ints, target_row: int) -> None:
        for column in range(NORMAL + self.dimension):
            target[np.uint64(target_row), column] = source[np.uint64(row), column]


@kernel(inline=True)
def _divide_exactly(multiple: int, divisor: int) -> int:
    if divisor >= _TABLE_SIZE:
        return multiple // divisor
    return (multiple >> _SHIFTS[np.uint64(divisor)]) * _ODD_INVERSES[np.uint64(divisor)]
