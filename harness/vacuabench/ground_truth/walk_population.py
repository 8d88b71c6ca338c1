"""A population that makes its Metropolis steps with the problem's compiled walk."""

import math

import numpy as np

from vacuabench.core.space import Space
from vacuabench.engine.landscape import Landscape, Walk
from vacuabench.ground_truth.threads import raise_if_cancelled
from vacuabench.jit.kernel import copy, kernel
from vacuabench.jit.random import Random
from vacuabench.jit.struct import Struct, Var
from vacuabench.utils.arrays import Array, Bools, Floats, Ints, State, States

_MAX_LOSS = 37.0
"""The largest acceptable loss, in units of the temperature. No positive draw is below exp(-37)."""


class WalkPopulation:
    """Uses the starting states and the moves of a landscape whose `is_reversible` is true.

    Args:
        landscape: A landscape that no other thread uses.
        space: The problem's space.
        size: The number of states.
        rng: The source of all randomness.
        cancelled: An array of one flag, which makes `advance` raise `Cancelled`.
    """

    def __init__(
        self,
        landscape: Landscape,
        space: Space,
        size: int,
        rng: np.random.Generator,
        cancelled: Bools,
    ) -> None:
        random = Random.seeded_by(rng)
        self.states: Array = np.zeros((size, space.dimension), space.dtype)
        self.values = np.zeros(size)
        _draw_states(landscape, random, self.states, self.values)
        log_start_count = landscape.log_start_count()
        if log_start_count is None:
            log_start_count = space.log10_size * math.log(10)
        self.log_start_count = log_start_count
        # One walker serves all states in turn, so its data stay in the processor's cache.
        walk = landscape.walk(self.states[:1].copy(), False)  # all moves, not only the actions
        self._cancelled = cancelled
        self._chain = _MetropolisChain(
            walk=walk,
            random=random,
            edits=np.zeros((walk.most_edits, 2), np.int64),
            neighbour_values=np.zeros(walk.moves),
            neighbour_epochs=np.zeros(walk.moves, np.int64),
        )

    def advance(self, inverse_temperature: float, step_count: int) -> int:
        accepted_count = self._chain.advance_states(
            self.states, self.values, inverse_temperature, step_count, self._cancelled
        )
        raise_if_cancelled(self._cancelled)
        return accepted_count


class _MetropolisChain(Struct):
    walk: Walk
    random: Random
    edits: Ints
    neighbour_values: Floats
    """The value after each move. A cold chain proposes the same moves many times."""
    neighbour_epochs: Ints
    """The `epoch` in which each of `neighbour_values` was computed."""
    epoch: Var[int] = 0
    """Increases whenever the walker's state changes."""

    @kernel
    def advance_states(
        self,
        states: States,
        values: Floats,
        inverse_temperature: float,
        step_count: int,
        cancelled: Bools,
    ) -> int:
        accepted_count = 0
        state = self.walk.states[0]
        for row in range(len(states)):
            if cancelled[0]:
                break
            copy(states[row], state)
            self.walk.load(0)
            self.epoch += 1
            value = values[row]
            for _ in range(step_count):
                move = self.random.below(self.walk.moves)
                proposed_value = self.evaluate_move(move)
                if self.is_accepted(inverse_temperature * (value - proposed_value)):
                    self.apply_move(move, state)
                    value = proposed_value
                    accepted_count += 1
            copy(state, states[row])
            values[row] = value
        return accepted_count

    @kernel(inline=True)
    def evaluate_move(self, move: int) -> float:
        if self.neighbour_epochs[move] != self.epoch:
            self.neighbour_epochs[move] = self.epoch
            # A move that is not allowed is a rejected step, which keeps detailed balance.
            self.neighbour_values[move] = -math.inf
            if self.walk.allowed(0, move):
                self.neighbour_values[move] = self.walk.peek(0, move)
        return self.neighbour_values[move]

    @kernel(inline=True)
    def is_accepted(self, loss: float) -> bool:
        if loss <= 0:
            return True
        if loss > _MAX_LOSS:
            return False
        draw = self.random.uniform()
        # The first terms of the series of exp(loss) settle most rejections without calling it.
        return draw * (1 + loss + loss * loss * (0.5 + loss / 6)) < 1 and draw < math.exp(-loss)

    @kernel(inline=True)
    def apply_move(self, move: int, state: State) -> None:
        edit_count = self.walk.edits(0, move, self.edits)
        self.walk.commit(0, move)
        for index in range(edit_count):
            state[self.edits[index, 0]] = self.edits[index, 1]
        self.epoch += 1


@kernel
def _draw_states(landscape: Landscape, random: Random, states: States, values: Floats) -> None:
    for row in range(len(states)):
        landscape.draw(random, states[row])
    landscape.values(states, values)
