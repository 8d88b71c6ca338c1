"""The interfaces through which a problem supplies ground truth: census plans and exact samplers."""

from typing import NamedTuple, Protocol

import numpy as np

from vacuabench.utils.arrays import Array, Bools, Ints, States


class Classes(NamedTuple):
    """The classes of solutions that one unit of a census finds."""

    forms: Array
    """A solution of each class, one in each row. It need not be the canonical form."""
    sizes: Ints | None = None
    """The number of states that each row represents. The sizes of rows in one class are added.
    A problem with `classes_only` may leave it as None."""


class CensusPlan(Protocol):
    """A census divided into independent units, which run on several threads and are checkpointed.

    Example:
        ```python
        class Listed:
            units = 1

            def solve(self, unit, cancelled):
                return vb.Classes(np.array([[3, 4], [0, 5]]), np.array([8, 4]))
        ```
    """

    units: int
    """The number of units."""

    def solve(self, unit: int, cancelled: Bools) -> Classes:
        """Find the classes of one unit.

        Args:
            unit: The index of the unit, from 0.
            cancelled: An array of one flag. Once it is set the result is discarded, so a long unit
                should return early.

        Returns:
            The classes, which the harness then verifies.
        """


class Sampler(Protocol):
    """A source of exactly uniform solutions."""

    def draw(self, rng: np.random.Generator) -> States:
        """Draw independent solutions for a few milliseconds.

        Args:
            rng: The generator to draw from.

        Returns:
            One solution in each row. There may be none.
        """
