"""The census of reflexive polytopes in two and three dimensions.

The number of classes is a theorem, so any search that finds that many inequivalent polytopes is
complete. This one starts from a simplex, and takes duals and subpolytopes.
"""

import functools
import heapq

import numpy as np

from vacuabench import Bools, Classes, InputError, Ints
from vacuabench.problems.polytopes.analyzer import PolytopeAnalyzer, pad_vertices
from vacuabench.problems.polytopes.basis import fit_into_box

CLASS_COUNTS = {2: 16, 3: 4319}
"""By dimension. See Kreuzer and Skarke, "Classification of Reflexive Polyhedra in Three
Dimensions"."""
_COORDINATE_BOUNDS = {2: 2, 3: 6}
"""By dimension: every class has a representative with entries within ± this bound."""
_UNIT_COUNT = 16


class PolytopeCensus:
    """A `CensusPlan`. Each unit filters a part of all classes and brings it into the box.

    Args:
        dimension: The parameter `dimension`.
        max_vertex_count: The parameter `vertices`.
        low: The parameter `low`.
        high: The parameter `high`.
        point_count: The parameter `points`.

    Raises:
        InputError: If there is no census in this dimension or this box.
    """

    units = _UNIT_COUNT

    def __init__(
        self, dimension: int, max_vertex_count: int, low: int, high: int, point_count: int | None
    ) -> None:
        if dimension not in CLASS_COUNTS:
            raise InputError(
                f"polytopes: a census needs dimension=2 or dimension=3, got dimension={dimension}. "
                "Reports give the recall against a best known list, where there is one."
            )
        self._bound = _COORDINATE_BOUNDS[dimension]
        if min(-low, high) < self._bound:
            raise InputError(
                f"polytopes: a census at dimension={dimension} needs low <= -{self._bound} and "
                f"high >= {self._bound}, got low={low} and high={high}."
            )
        self._dimension = dimension
        self._max_vertex_count = max_vertex_count
        self._point_count = point_count
        self._polytopes = enumerate_reflexive_polytopes(dimension)

    def solve(self, unit: int, cancelled: Bools) -> Classes:
        """Return a state for each of the unit's classes that meets `vertices` and `points`."""
        analyzer = PolytopeAnalyzer(self._dimension)
        states = []
        for vertices in self._polytopes[unit :: self.units]:
            if len(vertices) > self._max_vertex_count:
                continue
            if self._point_count is not None:
                analyzer.load(vertices)
                if analyzer.count_lattice_points() != self._point_count:
                    continue
            image = fit_into_box(vertices, -self._bound, self._bound)
            assert image is not None
            states.append(pad_vertices(image, self._max_vertex_count))
        entry_count = self._max_vertex_count * self._dimension
        return Classes(np.array(states, np.int64).reshape(-1, entry_count), None)


@functools.cache
def enumerate_reflexive_polytopes(dimension: int) -> list[Ints]:
    """Return the normal forms of all reflexive polytopes in two or three dimensions."""
    analyzer = PolytopeAnalyzer(dimension)
    reflexive_forms = []
    visited: set[bytes] = set()
    # Ordered by the number of vertices removed since the last reflexive polytope.
    queue: list[tuple[int, int, Ints]] = []

    def visit(points: Ints, removal_count: int) -> None:
        analyzer.load(points)
        if analyzer.codimension or analyzer.offsets.min() <= 0:
            return  # no subpolytope contains the origin in its interior either
        form = analyzer.compute_normal_form()
        if form.tobytes() in visited:
            return
        visited.add(form.tobytes())
        is_reflexive = analyzer.is_reflexive
        heapq.heappush(queue, (0 if is_reflexive else removal_count, len(visited), form))
        if is_reflexive:
            reflexive_forms.append(form)
            visit(analyzer.normals, 0)  # the vertices of the dual polytope

    visit(np.vstack([np.eye(dimension, dtype=np.int64), np.full(dimension, -1)]), 0)
    while len(reflexive_forms) < CLASS_COUNTS[dimension]:
        removal_count, _, vertices = heapq.heappop(queue)
        analyzer.load(vertices)
        lattice_points = analyzer.list_lattice_points()
        if not analyzer.is_reflexive:
            # A reflexive subpolytope lacks at least one vertex of the most distant facet.
            facet = analyzer.offsets.argmax()
            vertices = vertices[vertices @ analyzer.normals[facet] == -analyzer.offsets[facet]]
        for is_remaining in (lattice_points != vertices[:, None]).any(axis=2):
            visit(lattice_points[is_remaining], removal_count + 1)
    return reflexive_forms
