"""The compiled value and walk of the ADK model."""

from typing import Self

import numpy as np

from vacuabench import (
    Bools,
    Box,
    Ints,
    Landscape,
    Random,
    Replay,
    Solutions,
    Space,
    State,
    States,
    Walk,
    kernel,
    prefetch,
)
from vacuabench.problems.adk.instance import IntegerInstance
from vacuabench.problems.adk.proposal_filter import ProposalFilter


class AdkLandscape(Landscape):
    """The value of whole states. `IntegerInstance` documents the fields."""

    weights: Ints
    target_sum: int
    min_residual: int
    max_residual: int
    inverse_half_width: float

    @classmethod
    def from_instance(cls, instance: IntegerInstance, space: Space) -> Self:
        """Create the landscape of an instance whose states are in `space`."""
        return cls(
            box=Box.of(space),
            weights=instance.weights,
            target_sum=instance.target_sum,
            min_residual=instance.min_residual,
            max_residual=instance.max_residual,
            inverse_half_width=1 / instance.half_width,
        )

    @kernel
    def compute_residual(self, state: State) -> int:
        """Return r = Σ η_i V_i - T."""
        total = 0
        for i in range(len(state)):
            total += self.weights[i] if state[i] > 0 else -self.weights[i]
        return total - self.target_sum

    @kernel(inline=True)
    def score_residual(self, residual: int) -> float:
        """Return 0 inside the window and -(r/D)² outside."""
        # One unsigned comparison tests both bounds.
        offset = np.uint64(residual) - np.uint64(self.min_residual)
        if offset <= np.uint64(self.max_residual - self.min_residual):
            return 0.0
        scaled_residual = residual * self.inverse_half_width
        return -scaled_residual * scaled_residual

    @kernel(inline=True)
    def value(self, state: State) -> float:
        return self.score_residual(self.compute_residual(state))

    def is_reversible(self) -> bool:
        return True

    def walk(self, states: States, actions_only: bool) -> FlipWalk:
        walker_count, n = states.shape
        return FlipWalk(
            states=states,
            moves=n,
            actions=n,
            landscape=self,
            proposal_filter=ProposalFilter.from_weights(self.weights, 1 / self.inverse_half_width),
            signed_weights=np.empty((walker_count, n), np.int64),
            residuals=np.zeros(walker_count, np.int64),
        )

    def verify_stored(self, solutions: Solutions) -> Bools:
        is_solution = np.zeros(len(solutions), bool)
        self._verify_replay(solutions.replay(), is_solution)
        return is_solution

    @kernel
    def _verify_replay(self, replay: Replay, out: Bools) -> None:
        """Recompute the residual of a state stored in full, and update it for stored flips."""
        residual = 0
        for index in range(len(out)):
            flip_count = replay.begin()
            if flip_count < 0:
                residual = -self.target_sum
                for field in range(len(self.weights)):
                    residual += (2 * replay.bit(field) - 1) * self.weights[field]
            for _ in range(flip_count):
                field = replay.flip()
                residual += (4 * replay.bit(field) - 2) * self.weights[field]
            out[index] = self.min_residual <= residual <= self.max_residual


class FlipWalk(Walk):
    """Move i flips field i. A step reads one number from memory: η_i V_i."""

    landscape: AdkLandscape
    proposal_filter: ProposalFilter
    signed_weights: Ints
    residuals: Ints

    def move_set(self) -> str:
        return "flip"

    @kernel
    def load(self, walker: int) -> None:
        state = self.states[walker]
        signed_weights = self.signed_weights[walker]
        weights = self.landscape.weights
        total = 0
        for i in range(len(state)):
            signed_weights[i] = weights[i] if state[i] > 0 else -weights[i]
            total += signed_weights[i]
        self.residuals[walker] = total - self.landscape.target_sum

    @kernel(inline=True)
    def value(self, walker: int) -> float:
        return self.landscape.score_residual(self.residuals[walker])

    @kernel(inline=True)
    def peek(self, walker: int, move: int) -> float:
        # An unsigned index avoids numba's check for negative indices.
        change = 2 * self.signed_weights[walker, np.uint64(move)]
        return self.landscape.score_residual(self.residuals[walker] - change)

    @kernel(inline=True)
    def commit(self, walker: int, move: int) -> None:
        self.residuals[walker] -= 2 * self.signed_weights[walker, move]
        self.signed_weights[walker, move] = -self.signed_weights[walker, move]

    @kernel(inline=True)
    def edits(self, walker: int, move: int, out: Ints) -> int:
        out[0, 0] = move
        out[0, 1] = -self.states[walker, move]
        return 1

    @kernel(inline=True)
    def inverse(self, move: int) -> int:
        return move

    @kernel(inline=True)
    def anticipate(self, walker: int, move: int) -> None:
        prefetch(self.signed_weights[walker].ctypes.data + np.uint64(8 * move))

    @kernel(inline=True)
    def can_pass_over(self, walker: int, floor: float) -> bool:
        # A lower bound of |residual| after flipping any field with a large weight.
        min_distance = 2 * self.proposal_filter.min_large_weight - abs(self.residuals[walker])
        if min_distance <= 0:
            return False
        value_above = self.landscape.score_residual(min_distance)
        value_below = self.landscape.score_residual(-min_distance)
        return max(value_above, value_below) < floor

    @kernel(inline=True)
    def pass_over(self, walker: int, proposals: Random, most: int) -> int:
        return self.proposal_filter.skip_large_weights(
            proposals, self.signed_weights[walker], self.states[walker], most
        )
