"""The state that the white-box ADK searchers share: weights, window and the current residual."""

from typing import Self

import numpy as np

import vacuabench as vb
from vacuabench.problems.adk import Adk


class SignedSum(vb.Struct):
    """One ADK walker, with its signed sum of weights maintained in exact integers.

    Attributes:
        weights: The weight V_i of each field, in grid units.
        min_residual: The lowest residual of a solution.
        max_residual: The highest residual of a solution.
        residual: Σ η_i V_i of the walker, minus the centre of the window.
    """

    run: vb.Run
    walkers: vb.Walkers
    weights: vb.Ints
    min_residual: int
    max_residual: int
    residual: vb.Var[int]

    @classmethod
    def create(cls, run: vb.Run) -> Self:
        """Create a walker at a random state.

        Raises:
            Skip: If the problem of `run` is not ADK.
        """
        if not isinstance(run.problem, Adk):
            raise vb.Skip(f"it needs the weights of adk, which '{run.problem.name}' does not have")
        instance = run.problem.integer_instance
        walkers = run.walkers()
        signed_sum = int(np.einsum("i,i", instance.weights, walkers.states[0]))
        return cls(
            run=run,
            walkers=walkers,
            weights=instance.weights,
            min_residual=instance.min_residual,
            max_residual=instance.max_residual,
            residual=signed_sum - instance.target_sum,
        )

    @vb.kernel(inline=True)
    def get_term(self, field: int) -> int:
        """Return η_i V_i for the field with index i = `field`."""
        return self.walkers.entry(0, field) * self.weights[field]

    @vb.kernel(inline=True)
    def flip_field(self, field: int) -> None:
        """Negate one field and update `residual`, without an evaluation."""
        self.residual -= 2 * self.get_term(field)
        self.walkers.commit(0, field)

    @vb.kernel(inline=True)
    def is_in_window(self, residual: int) -> bool:
        """Return whether a state with this residual is a solution."""
        return self.min_residual <= residual <= self.max_residual
