"""Curves that a searcher logs during a run, such as its loss or a fitness histogram."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vacuabench.utils.arrays import Array, Ints, to_numpy
from vacuabench.utils.errors import ContractError

MAX_POINTS = 20_000


class Curve(NamedTuple):
    """A quantity as a function of the number of evaluations."""

    evaluations: Ints
    values: Array
    """A number or a vector for each point."""


class CurveLog:
    """A growing curve. Whenever it exceeds `MAX_POINTS`, every second point is dropped."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._chunks: list[Curve] = []
        self._stride = 1
        self._received_count = 0
        self._stored_count = 0

    def extend(self, evaluations: ArrayLike, values: ArrayLike) -> None:
        """Append points.

        Args:
            evaluations: The evaluation count at each point.
            values: A number or a vector for each point.

        Raises:
            ContractError: If the lengths differ, or the vectors differ in shape from earlier ones.
        """
        counts = np.asarray(to_numpy(evaluations), np.int64)
        points = np.asarray(to_numpy(values), np.float32)
        point_shape = self._chunks[0].values.shape[1:] if self._chunks else points.shape[1:]
        expected_shape = (counts.size, *point_shape)
        if counts.ndim != 1 or points.shape != expected_shape:
            raise ContractError(
                f"The values of the curve '{self.name}' have shape {points.shape}, expected "
                f"{expected_shape} for evaluations of shape {counts.shape}."
            )
        selection = slice(-self._received_count % self._stride, None, self._stride)
        chunk = Curve(counts[selection].copy(), points[selection].copy())
        self._received_count += len(counts)
        if len(chunk.values) or not self._chunks:
            self._chunks.append(chunk)
            self._stored_count += len(chunk.values)
        while self._stored_count > MAX_POINTS:
            self._chunks = [Curve(*(column[::2].copy() for column in self.get_curve()))]
            self._stride *= 2
            self._stored_count = len(self._chunks[0].values)

    def get_curve(self) -> Curve:
        """Return the stored points."""
        if not self._chunks:  # the first points were invalid
            return Curve(np.zeros(0, np.int64), np.zeros(0, np.float32))
        return Curve(*(np.concatenate(column) for column in zip(*self._chunks, strict=True)))
