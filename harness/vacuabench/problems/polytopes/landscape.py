"""The compiled value, symmetry and walk of the polytope problem."""

import math
from typing import Self

import numpy as np

from vacuabench import (
    Box,
    EntryWalk,
    Floats,
    Ints,
    Landscape,
    Random,
    Space,
    State,
    States,
    copy,
    kernel,
)
from vacuabench.problems.polytopes.constants import DEGENERATE_PENALTY, START_BOUND
from vacuabench.problems.polytopes.hull import OFFSET, Hull, compute_max_facet_count
from vacuabench.problems.polytopes.lattice_points import enumerate_lattice_points
from vacuabench.problems.polytopes.normal_form import NormalForm

_CACHE_SIZE = 1 << 14


class PolytopeLandscape(Landscape):
    """Evaluates states in `hull`, which always holds the hull of the last state evaluated.

    Most solutions that a walk visits differ from an earlier one only in points that are not
    vertices. So normal forms and numbers of lattice points are cached by `Hull.compute_key`, in
    direct-mapped tables.
    """

    hull: Hull
    normal_form: NormalForm
    distance_scale: int
    """d · (high - low)."""
    required_point_count: int
    """The parameter `points`, or 0 if it is not set."""
    start_low: int
    start_high: int
    form_keys: Ints
    cached_forms: Ints
    point_count_keys: Ints
    cached_point_counts: Ints

    @classmethod
    def create(cls, space: Space, dimension: int, required_point_count: int | None) -> Self:
        """Create the landscape of polytopes in Z^dimension, whose states are in `space`."""
        low = int(space.low[0])
        high = int(space.high[0])
        hull = Hull.create(dimension, space.dimension // dimension)
        return cls(
            box=Box.of(space),
            hull=hull,
            normal_form=NormalForm.from_hull(hull),
            distance_scale=dimension * (high - low),
            required_point_count=required_point_count or 0,
            start_low=max(low, -START_BOUND),
            start_high=min(high, START_BOUND),
            form_keys=np.zeros(_CACHE_SIZE, np.int64),
            cached_forms=np.zeros((_CACHE_SIZE, space.dimension), np.int64),
            point_count_keys=np.zeros(_CACHE_SIZE, np.int64),
            cached_point_counts=np.zeros(_CACHE_SIZE, np.int64),
        )

    @kernel
    def value(self, state: State) -> float:
        self.hull.build(state)
        return self.evaluate_hull()

    @kernel
    def evaluate_hull(self) -> float:
        """Return the value of the polytope in `hull`."""
        hull = self.hull
        if hull.equation_count:
            return -float(DEGENERATE_PENALTY)
        is_origin_outside = False
        total_deviation = 0
        for facet in range(hull.facet_count):
            is_origin_outside |= hull.facets[facet, OFFSET] <= 0
            total_deviation += abs(hull.facets[facet, OFFSET] - 1)
        if total_deviation:
            return -(is_origin_outside + total_deviation / (hull.facet_count * self.distance_scale))
        if self.required_point_count:
            return float(-abs(self._count_lattice_points() - self.required_point_count))
        return 0.0

    @kernel
    def canonical(self, state: State, out: Ints) -> None:
        if not self.hull.has_points(state):
            self.hull.build(state)
        if self.hull.equation_count:
            self.normal_form.compute(out)
            return
        key = self.hull.compute_key()
        slot = key & _CACHE_SIZE - 1
        if self.form_keys[slot] != key:
            self.normal_form.compute(out)
            copy(out, self.cached_forms[slot])
            self.form_keys[slot] = key
        copy(self.cached_forms[slot], out)

    @kernel
    def draw(self, random: Random, out: State) -> None:
        for i in range(len(out)):
            out[i] = self.start_low + random.below(self.start_high - self.start_low + 1)

    def log_start_count(self) -> float:
        return len(self.box.low) * math.log(self.start_high - self.start_low + 1)

    def walk(self, states: States, actions_only: bool) -> HullWalk:
        walker_count, entry_count = states.shape
        max_facet_count = compute_max_facet_count(self.hull.dimension, len(self.hull.points))
        return HullWalk(
            states=states,
            moves=2 * entry_count,
            actions=2 * entry_count,
            landscape=self,
            neighbour=np.empty_like(states[0]),
            facets=np.zeros((walker_count, max_facet_count, self.hull.facets.shape[1]), np.int64),
            facet_counts=np.zeros(walker_count, np.int64),
            values=np.zeros(walker_count),
        )

    @kernel
    def _count_lattice_points(self) -> int:
        key = self.hull.compute_key()
        slot = key & _CACHE_SIZE - 1
        if self.point_count_keys[slot] != key:
            no_rows = self.hull.points[:0]
            self.cached_point_counts[slot] = enumerate_lattice_points(self.hull, no_rows)
            self.point_count_keys[slot] = key
        return self.cached_point_counts[slot]


class HullWalk(EntryWalk):
    """Stores each walker's facets, so that a move recomputes only those near the moved point."""

    landscape: PolytopeLandscape
    facets: Ints
    facet_counts: Ints
    """For each walker, the number of its facets, or 0 if its polytope is not full-dimensional."""
    values: Floats

    @kernel
    def load(self, walker: int) -> None:
        self.landscape.hull.build(self.states[walker])
        self._store_hull(walker)

    @kernel(inline=True)
    def value(self, walker: int) -> float:
        return self.values[walker]

    @kernel
    def peek(self, walker: int, move: int) -> float:
        hull = self.landscape.hull
        if self.facet_counts[walker] == 0:
            return self.evaluate_neighbour(walker, move)
        position, entry = self.decode_move(walker, move)
        index, axis = divmod(position, hull.dimension)
        hull.set_points(self.states[walker])
        hull.restore_without(self.facets[walker, : self.facet_counts[walker]], index)
        hull.points[index, axis] = entry
        hull.add_point(index)
        return self.landscape.evaluate_hull()

    @kernel
    def commit(self, walker: int, move: int) -> None:
        position, entry = self.decode_move(walker, move)
        copy(self.states[walker], self.neighbour)
        self.neighbour[position] = entry
        if not self.landscape.hull.has_points(self.neighbour):
            self.peek(walker, move)
        self._store_hull(walker)

    @kernel
    def _store_hull(self, walker: int) -> None:
        hull = self.landscape.hull
        facet_count = 0 if hull.equation_count else hull.facet_count
        copy(hull.facets[:facet_count].reshape(-1), self.facets[walker].reshape(-1))
        self.facet_counts[walker] = facet_count
        self.values[walker] = self.landscape.evaluate_hull()
