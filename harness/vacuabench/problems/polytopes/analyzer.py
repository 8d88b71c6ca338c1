"""A Python interface to the compiled hull, for one polytope at a time."""

import numpy as np

from vacuabench import InputError, Ints
from vacuabench.problems.polytopes.constants import MAX_POINTS
from vacuabench.problems.polytopes.hull import NORMAL, OFFSET, Hull
from vacuabench.problems.polytopes.lattice_points import enumerate_lattice_points
from vacuabench.problems.polytopes.normal_form import NormalForm


class PolytopeAnalyzer:
    """Computes properties of the polytope that was loaded last. It is not thread-safe."""

    def __init__(self, dimension: int) -> None:
        self._dimension = dimension
        self._hull = Hull.create(dimension, MAX_POINTS)
        self._normal_form = NormalForm.from_hull(self._hull)

    def load(self, points: Ints) -> None:
        """Compute the convex hull of any number of points.

        Args:
            points: One point in each row.

        Raises:
            InputError: If a partial hull has `MAX_POINTS` vertices or more.
        """
        if len(points) > MAX_POINTS:
            # Distant points are the likely vertices, so taking them first keeps the hulls small.
            points = points[np.argsort(-(points**2).sum(axis=1), kind="stable")]
        while True:
            self._hull.build(np.ascontiguousarray(points[:MAX_POINTS], np.int64).ravel())
            if len(points) <= MAX_POINTS:
                return
            vertices = self.find_vertices()
            if len(vertices) == MAX_POINTS:
                raise InputError(f"The points have more than the limit of {MAX_POINTS} vertices.")
            points = np.concatenate([vertices, points[MAX_POINTS:]])

    @property
    def codimension(self) -> int:
        """The dimension of the lattice minus that of the polytope."""
        return self._hull.equation_count

    @property
    def normals(self) -> Ints:
        """The primitive a of each facet a·x + c >= 0. Requires `codimension` 0."""
        return self._hull.facets[: self._hull.facet_count, NORMAL:].copy()

    @property
    def offsets(self) -> Ints:
        """The c of each facet, which is its distance from the origin. Requires `codimension` 0."""
        return self._hull.facets[: self._hull.facet_count, OFFSET].copy()

    @property
    def is_reflexive(self) -> bool:
        """Whether the polytope is full-dimensional, with each facet at distance 1."""
        return not self.codimension and bool((self.offsets == 1).all())

    def find_vertices(self) -> Ints:
        """Return the vertices, one in each row, in the order of the points."""
        indices = np.empty(MAX_POINTS, np.int64)
        return self._hull.points[indices[: self._hull.find_vertices(indices)]]

    def count_lattice_points(self) -> int:
        """Return the number of lattice points. Requires `codimension` 0."""
        return enumerate_lattice_points(self._hull, np.empty((0, self._dimension), np.int64))

    def list_lattice_points(self) -> Ints:
        """Return the lattice points, one in each row. Requires `codimension` 0."""
        points = np.empty((self.count_lattice_points(), self._dimension), np.int64)
        enumerate_lattice_points(self._hull, points)
        return points

    def compute_normal_form(self) -> Ints:
        """Return the vertices of the normal form under GL(d, Z), one in each row."""
        form = np.empty((self._hull.point_count, self._dimension), np.int64)
        return form[: self._normal_form.compute(form.ravel())]


def pad_vertices(vertices: Ints, point_count: int) -> Ints:
    """Return the flat state that lists `vertices` and repeats the last up to `point_count`."""
    return vertices[np.minimum(np.arange(point_count), len(vertices) - 1)].ravel()
