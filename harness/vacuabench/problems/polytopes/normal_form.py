"""A normal form of lattice polytopes under GL(d, Z).

An ordered choice of linearly independent vertices fixes a basis of the lattice: the one in which
they are in Hermite normal form. The normal form is the lexicographically smallest list of sorted
vertices over a set of such choices. Vertex colours, which are hashes of invariants, keep that set
small. Its correctness does not depend on the quality of the hashes.
"""

from typing import Self

import numpy as np

from vacuabench import Ints, Struct, Var, copy, kernel, mix, stack_array
from vacuabench.problems.polytopes.constants import MAX_DIMENSION
from vacuabench.problems.polytopes.hull import Hull

_MAX_ENTRY = 2.0**62


class NormalForm(Struct):
    """Scratch memory for the normal form of `hull`. The depth is the number of chosen vertices."""

    hull: Hull
    vertex_indices: Ints
    distance_hashes: Ints
    """For each vertex, a hash of its distance from each facet."""
    colours: Ints
    """For each depth, the colour of each vertex."""
    matrices: Ints
    """For each depth, the vertices as columns, in a basis where the chosen ones are triangular."""
    sorted_vertices: Ints
    vertex_count: Var[int] = 0

    @classmethod
    def from_hull(cls, hull: Hull) -> Self:
        """Allocate the memory for any polytope that `hull` can hold."""
        max_point_count, dimension = hull.points.shape
        return cls(
            hull=hull,
            vertex_indices=np.zeros(max_point_count, np.int64),
            distance_hashes=np.zeros((max_point_count, len(hull.facets)), np.int64),
            colours=np.zeros((dimension + 1, max_point_count), np.int64),
            matrices=np.zeros((dimension + 1, dimension, max_point_count), np.int64),
            sorted_vertices=np.zeros((max_point_count, dimension), np.int64),
        )

    @kernel
    def compute(self, out: Ints) -> int:
        """Write the normal form of the hull's current polytope.

        Args:
            out: A flat array that receives the vertices. The last one is repeated to fill it.

        Returns:
            The number of vertices.

        Raises:
            OverflowError: If an intermediate result would exceed 64 bits.
        """
        self._initialise()
        dimension = self.hull.dimension
        form = out[: self.vertex_count * dimension]
        pivots = stack_array(MAX_DIMENSION)
        has_form = False
        depth = 0
        previous = -1
        while depth >= 0:
            vertex = self._find_next_pivot(depth, previous)
            if vertex >= 0:
                self._choose_pivot(depth, vertex)
                pivots[depth] = vertex
                depth += 1
                previous = -1
                continue
            if previous < 0:  # no vertex is independent of the chosen ones
                self._reduce_and_sort(pivots[:depth])
                candidate = self.sorted_vertices.reshape(-1)[: len(form)]
                if not has_form or _is_less(candidate, form):
                    copy(candidate, form)
                has_form = True
            depth -= 1
            previous = pivots[max(depth, 0)]
        for i in range(len(form), len(out)):
            out[i] = out[i - dimension]
        return self.vertex_count

    @kernel
    def _initialise(self) -> None:
        hull = self.hull
        self.vertex_count = hull.find_vertices(self.vertex_indices)
        for vertex in range(self.vertex_count):
            self.colours[0, vertex] = 0
            for axis in range(hull.dimension):
                self.matrices[0, axis, vertex] = hull.points[self.vertex_indices[vertex], axis]
        for facet in range(hull.facet_count):
            facet_colour = 0
            for vertex in range(self.vertex_count):
                distance = hull.compute_distance(hull.facets, facet, self.vertex_indices[vertex])
                # Below full dimension the scale of a facet's normal is not an invariant.
                distance_hash = mix(min(distance, 1) if hull.equation_count else distance)
                self.distance_hashes[vertex, facet] = distance_hash
                facet_colour += distance_hash
            for vertex in range(self.vertex_count):
                distance_hash = mix(self.distance_hashes[vertex, facet] ^ facet_colour)
                self.distance_hashes[vertex, facet] = distance_hash
                self.colours[0, vertex] += distance_hash

    @kernel
    def _find_next_pivot(self, depth: int, previous: int) -> int:
        """Return the next independent vertex of the smallest colour after `previous`, or -1."""
        colours = self.colours[depth]
        pivot = -1
        for vertex in range(previous + 1, self.vertex_count):
            is_independent = False
            for row in range(depth, self.hull.dimension):
                is_independent |= self.matrices[depth, row, vertex] != 0
            if not is_independent:
                continue
            if previous >= 0:
                if colours[vertex] == colours[previous]:
                    return vertex
            elif pivot < 0 or colours[vertex] < colours[pivot]:
                pivot = vertex
        return pivot

    @kernel
    def _choose_pivot(self, depth: int, pivot: int) -> None:
        """Fill the next depth: refine the colours, and clear the pivot's column below its row."""
        dimension = self.hull.dimension
        if depth + 1 < dimension:
            for vertex in range(self.vertex_count):
                colour = mix(self.colours[depth, vertex])
                for facet in range(self.hull.facet_count):
                    colour += (
                        self.distance_hashes[vertex, facet] * self.distance_hashes[pivot, facet]
                    )
                self.colours[depth + 1, vertex] = colour
        matrix = self.matrices[depth + 1]
        copy(self.matrices[depth].reshape(-1), matrix.reshape(-1))
        is_cleared = False
        while not is_cleared:  # Euclid's algorithm on the rows
            self._move_smallest_entry(matrix, depth, pivot)
            is_cleared = True
            for row in range(depth + 1, dimension):
                self._reduce_row(matrix, row, depth, pivot)
                is_cleared &= matrix[row, pivot] == 0

    @kernel(inline=True)
    def _move_smallest_entry(self, matrix: Ints, target_row: int, column: int) -> None:
        """Make the column's smallest non-zero entry from `target_row` on positive, in that row."""
        smallest = 0
        source_row = target_row
        for row in range(target_row, self.hull.dimension):
            entry = matrix[row, column]
            if entry and (smallest == 0 or abs(entry) < abs(smallest)):
                smallest = entry
                source_row = row
        sign = 1 if smallest > 0 else -1
        for vertex in range(self.vertex_count):
            entry = matrix[source_row, vertex]
            matrix[source_row, vertex] = matrix[target_row, vertex]
            matrix[target_row, vertex] = sign * entry

    @kernel
    def _reduce_row(self, matrix: Ints, row: int, pivot_row: int, column: int) -> None:
        """Subtract the multiple of `pivot_row` that leaves the remainder in `column`."""
        quotient = matrix[row, column] // matrix[pivot_row, column]
        if quotient == 0:
            return
        row_bound = 0
        pivot_bound = 0
        for vertex in range(self.vertex_count):
            row_bound |= abs(matrix[row, vertex])
            pivot_bound |= abs(matrix[pivot_row, vertex])
            matrix[row, vertex] -= quotient * matrix[pivot_row, vertex]
        if row_bound + abs(float(quotient)) * pivot_bound > _MAX_ENTRY:
            raise OverflowError("The normal form of this polytope needs more than 64 bits.")

    @kernel
    def _reduce_and_sort(self, pivots: Ints) -> None:
        """Complete the Hermite normal form, and sort the vertices into `sorted_vertices`."""
        matrix = self.matrices[len(pivots)]
        # From the last row up, only reduced rows are subtracted, which keeps the entries small.
        for row in range(len(pivots) - 2, -1, -1):
            for pivot_row in range(row + 1, len(pivots)):
                self._reduce_row(matrix, row, pivot_row, pivots[pivot_row])
        rows = self.sorted_vertices
        for vertex in range(self.vertex_count):
            position = vertex
            while position > 0 and _is_less(matrix[:, vertex], rows[position - 1]):
                copy(rows[position - 1], rows[position])
                position -= 1
            for axis in range(self.hull.dimension):
                rows[position, axis] = matrix[axis, vertex]


@kernel(inline=True)
def _is_less(first: Ints, second: Ints) -> bool:
    """Compare two arrays of equal length lexicographically."""
    for i in range(len(first)):
        if first[i] != second[i]:
            return first[i] < second[i]
    return False
