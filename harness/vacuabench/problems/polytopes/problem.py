"""The `polytopes` problem."""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from vacuabench import (
    Array,
    Bools,
    Hints,
    InputError,
    Ints,
    LayoutError,
    Problem,
    Space,
    State,
    States,
    parameter,
)
from vacuabench.problems.geometry.layouts import to_float_array
from vacuabench.problems.polytopes.basis import fit_into_box
from vacuabench.problems.polytopes.constants import (
    DEGENERATE_PENALTY,
    MAX_COORDINATE,
    MAX_DIMENSION,
    MAX_POINTS,
)
from vacuabench.problems.polytopes.palp_format import format_matrices, parse_matrices
lazy from vacuabench.problems.polytopes.analyzer import PolytopeAnalyzer, pad_vertices
lazy from vacuabench.problems.polytopes.census import PolytopeCensus
lazy from vacuabench.problems.polytopes.landscape import PolytopeLandscape

_DEFAULT_VERTEX_COUNTS = {2: 6, 3: 14}
_DEFAULT_POINT_COUNT = 8
"""In four and five dimensions."""
_TEMPERATURE_FACTORS = {2: 0.1, 3: 0.04, 4: 0.06, 5: 0.08}
"""By dimension: about 1 / 2F for a typical number F of facets. The temperature is then half the
penalty of one facet at distance 2."""
_MAX_INPUT_COORDINATE = 10**6
_MATRIX_KEYS = ("vertices", "points", "polytope", "matrix", "state")
_KNOWN_LIST_DIRECTORY = Path(__file__).parent / "best_known"


class Polytopes(Problem):
    """Find reflexive lattice polytopes, each of which gives a family of Calabi-Yau hypersurfaces.

    A state lists `vertices` points of Z^dimension, and the polytope is their convex hull.
    """

    results_version = 1
    classes_only = True

    dimension: int = parameter(3, "dimension of the lattice", ge=2, le=MAX_DIMENSION)
    explicit_vertices: int | None = parameter(
        None, "points in a state; auto is 6, 14, or points - 1", key="vertices", le=MAX_POINTS
    )
    explicit_low: int | None = parameter(
        None, "smallest entry; auto is -7 in 3D, else -3", key="low", ge=-MAX_COORDINATE, le=-1
    )
    explicit_high: int | None = parameter(
        None, "largest entry; auto is 8 in 3D, else 4", key="high", ge=1, le=MAX_COORDINATE
    )
    explicit_points: int | None = parameter(
        None,
        "required number of lattice points; auto is 8 from 4D on without vertices, else any",
        key="points",
        le=(2 * MAX_COORDINATE + 1) ** MAX_DIMENSION,
    )

    def check(self) -> None:
        if self.points is not None and self.points <= self.dimension + 1:
            raise InputError(
                f"polytopes: points must exceed dimension + 1 = {self.dimension + 1}, since it "
                f"counts the vertices and the origin, got points={self.points}."
            )
        if self.vertices <= self.dimension:
            raise InputError(
                f"polytopes: vertices must exceed dimension={self.dimension}, got "
                f"vertices={self.vertices}."
            )
        if self.vertices > MAX_POINTS:
            raise InputError(
                f"polytopes: points={self.points} implies vertices={self.vertices}, and the limit "
                f"is {MAX_POINTS}. Set vertices too."
            )
        box_size = (self.high - self.low + 1) ** self.dimension
        if self.points is not None and self.points > box_size:
            raise InputError(
                f"polytopes: points={self.points} exceeds the {box_size:,} lattice points of the "
                f"box from low={self.low} to high={self.high}."
            )

    @property
    def points(self) -> int | None:
        """The number of lattice points that a solution must have, or None for any number."""
        if self.dimension > 3 and self.explicit_points is None and self.explicit_vertices is None:
            return _DEFAULT_POINT_COUNT
        return self.explicit_points

    @property
    def vertices(self) -> int:
        """The number of points in a state."""
        if self.explicit_vertices is not None:
            return self.explicit_vertices
        if self.dimension > 3 and self.points is not None:
            return self.points - 1
        return _DEFAULT_VERTEX_COUNTS[self.dimension]

    @property
    def low(self) -> int:
        """The smallest entry of a state."""
        return self.explicit_low or (-7 if self.dimension == 3 else -3)

    @property
    def high(self) -> int:
        """The largest entry of a state."""
        return self.explicit_high or (8 if self.dimension == 3 else 4)

    @functools.cached_property
    def space(self) -> Space:
        return Space(self.vertices * self.dimension, self.low, self.high)

    def landscape(self) -> PolytopeLandscape:
        return PolytopeLandscape.create(self.space, self.dimension, self.points)

    def explain(self, state: State) -> dict[str, Any]:
        (polytope,) = self._analyze_states(self.space.as_states(state))
        properties: dict[str, Any] = {
            "dimension": self.dimension - polytope.codimension,
            "vertices": polytope.find_vertices().tolist(),
            "reflexive": polytope.is_reflexive,
        }
        penalties = dict.fromkeys(("dimension", "interior", "distance", "points"), Fraction())
        if polytope.codimension:
            penalties["dimension"] = Fraction(DEGENERATE_PENALTY)
        else:
            offsets = polytope.offsets
            properties["facet_normals"] = polytope.normals.tolist()
            properties["facet_distances"] = offsets.tolist()
            scale = len(offsets) * self.dimension * (self.high - self.low)
            penalties["interior"] = Fraction(int(offsets.min() <= 0))
            penalties["distance"] = Fraction(int(np.abs(offsets - 1).sum()), scale)
        if polytope.is_reflexive:
            point_count = polytope.count_lattice_points()
            properties["lattice_points"] = point_count
            properties["normal_form"] = polytope.compute_normal_form().tolist()
            if self.points is not None:
                penalties["points"] = Fraction(abs(point_count - self.points))
        value = -sum(penalties.values(), Fraction())
        return properties | {"value": value, "solution": value == 0, "penalties": penalties}

    def kinds(self, states: Array) -> dict[str, Bools]:
        return {"simplex": self._count_vertices(states) == self.dimension + 1}

    def encode(self, entries: Any, layout: str | None = None) -> State:
        """Convert a flat state, or a matrix with any number of points, to a state.

        Points outside the box are brought into it by a change of basis. A matrix that does not
        have `vertices` points is reduced to its vertices, and the last one is repeated.

        Args:
            entries: The numbers, or a mapping that has them under a key such as "vertices".
            layout: Whether the points are the "rows" or the "columns". By default the shorter side
                of the matrix is the dimension.

        Raises:
            LayoutError: If the numbers are not points of Z^dimension.
            InputError: If the polytope has too many vertices, or no basis fits the box.
        """
        points = fit_into_box(self._read_points(entries, layout), self.low, self.high)
        if points is None:
            raise InputError(
                f"No change of basis was found that brings the points into the box from "
                f"low={self.low} to high={self.high}."
            )
        if len(points) != self.vertices:
            analyzer = PolytopeAnalyzer(self.dimension)
            analyzer.load(points)
            points = analyzer.find_vertices()
        if len(points) > self.vertices:
            raise InputError(
                f"The polytope has {len(points)} vertices, more than vertices={self.vertices}."
            )
        return super().encode(pad_vertices(points, self.vertices))

    def parse(self, text: str) -> State:
        records = self.split_records(text)
        if records is None:
            return super().parse(text)
        if len(records) != 1:
            raise InputError(f"Expected one polytope, got {len(records)} PALP matrices.")
        return self.encode(records[0][1])

    def split_records(self, text: str) -> list[tuple[int, Any]] | None:
        return parse_matrices(text)

    def format_records(self, states: Array) -> str:
        return format_matrices(
            polytope.find_vertices() for polytope in self._analyze_states(states)
        )

    def nest(self, states: States) -> list[Any]:
        return states.reshape(-1, self.vertices, self.dimension).tolist()

    def columns(self) -> list[str]:
        return [f"v{j + 1}_{i + 1}" for j in range(self.vertices) for i in range(self.dimension)]

    def annotate(self, states: Array) -> dict[str, list[object]]:
        columns: dict[str, list[object]] = {
            "vertex_count": [],
            "facet_count": [],
            "point_count": [],
        }
        for polytope in self._analyze_states(states):
            is_solid = not polytope.codimension
            columns["vertex_count"].append(len(polytope.find_vertices()))
            columns["facet_count"].append(len(polytope.offsets) if is_solid else None)
            columns["point_count"].append(polytope.count_lattice_points() if is_solid else None)
        return columns

    @property
    def hints(self) -> Hints:
        scale = self.dimension * (self.high - self.low)
        return Hints(
            temperature=_TEMPERATURE_FACTORS[self.dimension] / scale,
            reshuffle=0,
            restart_every=1000 if self.dimension == 2 else 5000,
            gray_code=True,
            draw_population=True,
        )

    @property
    def size(self) -> tuple[str, int]:
        return "dimension", self.dimension

    @property
    def size_parameters(self) -> tuple[str, ...]:
        return ("dimension",)

    def facts(self) -> dict[str, int]:
        facts = {"vertices": self.vertices, "low": self.low, "high": self.high}
        return facts if self.points is None else facts | {"points": self.points}

    def extras(self) -> dict[str, Any]:
        return {"census_counts": self._count_classes_by_vertices}

    def census_plan(self) -> PolytopeCensus:
        return PolytopeCensus(self.dimension, self.vertices, self.low, self.high, self.points)

    def list_known_solutions(self) -> States | None:
        """Return the classes of the bundled best known list that fit `vertices` and the box."""
        path = _KNOWN_LIST_DIRECTORY / f"{self.dimension}d-{self.points}-points.npz"
        if not path.is_file():
            return None
        with np.load(path) as archive:
            polytopes = archive["polytopes"].astype(np.int64)
        states = []
        for points in polytopes:
            vertices = np.unique(points, axis=0)
            image = fit_into_box(vertices, self.low, self.high)
            if image is not None and len(image) <= self.vertices:
                states.append(pad_vertices(image, self.vertices))
        return self.space.as_states(states) if states else None

    def _read_points(self, entries: Any, layout: str | None) -> Ints:
        if isinstance(entries, Mapping):
            by_key = {str(key).lower(): value for key, value in entries.items()}
            entries = next((by_key[key] for key in _MATRIX_KEYS if key in by_key), None)
        matrix = to_float_array(entries)
        expected = (
            f"Expected {self.space.dimension} entries, or a matrix of points with "
            f"dimension={self.dimension} coordinates each"
        )
        if matrix is None:
            raise LayoutError(f"{expected}.")
        shape = matrix.shape
        if shape in ((self.space.dimension,), (1, self.space.dimension)):
            matrix = matrix.reshape(-1, self.dimension)
        elif len(shape) == 2 and (layout == "columns" if layout else shape[0] < shape[1]):
            matrix = matrix.T
        if matrix.ndim != 2 or matrix.shape[1] != self.dimension or len(matrix) < self.dimension:
            raise LayoutError(f"{expected}, got the shape {shape}.")
        if not (np.abs(matrix) <= _MAX_INPUT_COORDINATE).all() or (matrix % 1).any():
            raise InputError(f"Coordinates must be integers within ±{_MAX_INPUT_COORDINATE:,}.")
        return matrix.astype(np.int64)

    def _analyze_states(self, states: Array) -> Iterator[PolytopeAnalyzer]:
        """Yield one analyzer repeatedly, loaded with each state in turn."""
        analyzer = PolytopeAnalyzer(self.dimension)
        for points in np.reshape(states, (-1, self.vertices, self.dimension)):
            analyzer.load(points)
            yield analyzer

    def _count_vertices(self, states: Array) -> Ints:
        counts = [len(polytope.find_vertices()) for polytope in self._analyze_states(states)]
        return np.array(counts, np.int64)

    def _count_classes_by_vertices(self, states: Array) -> dict[str, int]:
        class_counts = Counter(self._count_vertices(states).tolist())
        return {f"{count} vertices": class_counts[count] for count in sorted(class_counts)}
