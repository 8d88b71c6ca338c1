"""The state space of a problem whose bundle V is built from line bundles, with c₁(V) = 0."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from vacuabench import Array, Ints, Space, States


@dataclass(frozen=True)
class SummandBox:
    """Two lists B and C of line bundles with equal sums, and the bounds of their degrees.

    A state lists the line bundles of B, and then all but the last of C. The last is determined by
    the others, and the state is *in range* if it lies within the bounds. A *row* contains the
    degrees of all summands in one factor. For a direct sum of line bundles, B is empty.
    """

    h: int
    rank_b: int
    rank_c: int
    b_min: int
    b_max: int
    c_min: int
    c_max: int

    @functools.cached_property
    def space(self) -> Space:
        """The set of states."""
        return self._create_space(self.rank_c - 1)

    @property
    def row_widths(self) -> list[int]:
        """The number of possible degrees of each summand in one factor."""
        b_width = self.b_max - self.b_min + 1
        c_width = self.c_max - self.c_min + 1
        return [b_width] * self.rank_b + [c_width] * self.rank_c

    @property
    def offset_sum(self) -> int:
        """The sum of the offsets b - b_min and c_max - c in a row, which c₁(V) = 0 fixes."""
        return self.rank_c * self.c_max - self.rank_b * self.b_min

    @functools.cached_property
    def completion_counts(self) -> Ints:
        """Entry [j, s] counts the choices of the offsets from column j onwards with the sum s."""
        counts = [np.eye(1, self.offset_sum + 1, dtype=np.int64)[0]]
        for width in reversed(self.row_widths):
            convolution = np.convolve(counts[0], np.ones(width, np.int64))
            counts.insert(0, convolution[: self.offset_sum + 1])
        return np.array(counts)

    @property
    def in_range_fraction(self) -> float:
        """The fraction of the states that are in range."""
        return (int(self.completion_counts[0, -1]) / math.prod(self.row_widths[:-1])) ** self.h

    def compute_summands(self, states: Any) -> Ints:
        """Return all line bundles of each state, with shape (states, summands, h)."""
        degrees = self._append_last_bundle(self.space.as_states(states).astype(np.int64))
        return degrees.reshape(len(degrees), self.rank_b + self.rank_c, self.h)

    def compute_features(self, states: Array) -> Array:
        """Return the default features, followed by the features of the last line bundle."""
        return self._extended_space.features(self._append_last_bundle(states))

    def draw_images(
        self, states: States, rng: np.random.Generator, group: Ints | None = None
    ) -> States:
        """Shuffle B and C of each in-range state, and permute its factors.

        Args:
            states: One in-range state per row.
            rng: The random number generator.
            group: The allowed permutations of the factors, one per row. None allows all.
        """
        state_count = len(states)
        b_columns = _draw_permutations(self.rank_b, state_count, rng)
        c_columns = self.rank_b + _draw_permutations(self.rank_c, state_count, rng)
        columns = np.hstack([b_columns, c_columns])[:, :-1, None]
        if group is None:
            factors = _draw_permutations(self.h, state_count, rng)
        else:
            factors = rng.choice(group, state_count)
        rows = np.arange(state_count)[:, None, None]
        images = self.compute_summands(states)[rows, columns, factors[:, None]]
        return images.reshape(states.shape).astype(np.int8)

    def _append_last_bundle(self, states: Ints) -> Ints:
        return np.concatenate([states, states @ self._last_bundle_matrix], axis=1)

    @functools.cached_property
    def _last_bundle_matrix(self) -> Ints:
        """The linear map from a state to its last line bundle."""
        signs = np.repeat([1, -1], [self.rank_b, self.rank_c - 1])
        return np.kron(signs[:, None], np.eye(self.h, dtype=np.int64))

    @functools.cached_property
    def _extended_space(self) -> Space:
        return self._create_space(self.rank_c)

    def _create_space(self, c_bundle_count: int) -> Space:
        entry_counts = [self.h * self.rank_b, self.h * c_bundle_count]
        low = np.repeat([self.b_min, self.c_min], entry_counts)
        high = np.repeat([self.b_max, self.c_max], entry_counts)
        return Space(sum(entry_counts), low, high)


def _draw_permutations(length: int, count: int, rng: np.random.Generator) -> Ints:
    """Return `count` random permutations of `range(length)`, one per row."""
    return rng.permuted(np.tile(np.arange(length), (count, 1)), axis=1)
