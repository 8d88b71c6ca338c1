"""The compiled form of a refined problem: the original's kernels, with callbacks into numpy."""

from typing import cast

import numpy as np

from vacuabench.core.problem import Problem, has_canonical_kernel, is_compiled
from vacuabench.engine.landscape import Landscape, Walk
from vacuabench.engine.lookahead import BatchFunction
from vacuabench.engine.numpy_landscape import NumpyFunction, create_landscape_and_symmetry
from vacuabench.jit.kernel import copy, kernel
from vacuabench.jit.random import Random, compute_state_key
from vacuabench.utils.arrays import Floats, Ints, State, States

_CACHE_SLOT_COUNT = 1 << 16
_PENALTY_BATCH_SIZE = 4096


def create_refined_landscape(
    problem: Problem, penalty: BatchFunction | None, accepts: BatchFunction, rejection: float
) -> Landscape:
    """Return the landscape of a refined problem.

    Args:
        problem: The original problem.
        penalty: As `Refined.penalty`, or None if there is no penalty.
        accepts: As `Refined.accepts`.
        rejection: As `Refined.rejection`.
    """
    original, _ = create_landscape_and_symmetry(problem)
    dimension = problem.space.dimension
    # A problem that overrides `value` in numpy may still inherit the kernel `canonical`.
    symmetry = original
    if not is_compiled(problem, "value"):
        symmetry = cast(Landscape, problem.landscape() or original)
    has_symmetry = has_canonical_kernel(symmetry)
    landscape_class = SymmetricRefinedLandscape if has_symmetry else RefinedLandscape
    return landscape_class(
        box=original.box,
        original=original,
        symmetry=symmetry,
        has_penalty=penalty is not None,
        penalty=NumpyFunction.create(penalty or accepts, "`penalty`", dimension),
        accepts=NumpyFunction.create(accepts, "`accepts`", dimension),
        rejection=rejection,
        cached_keys=np.zeros(_CACHE_SLOT_COUNT, np.int64),
        cached_values=np.zeros(_CACHE_SLOT_COUNT),
        penalty_buffer=np.zeros(_PENALTY_BATCH_SIZE),
    )


class RefinedLandscape(Landscape):
    """The original's landscape, with the penalty and the test applied to each value."""

    original: Landscape
    symmetry: Landscape
    """The landscape whose kernel `canonical`, if it has one, defines the classes."""
    has_penalty: bool
    penalty: NumpyFunction
    accepts: NumpyFunction
    rejection: float
    cached_keys: Ints
    cached_values: Floats
    """A direct-mapped cache of the outcomes of `accepts`, because searchers revisit solutions."""
    penalty_buffer: Floats

    @kernel
    def value(self, state: State) -> float:
        return self.apply_conditions(self.original.value(state), state)

    @kernel
    def values(self, states: States, out: Floats) -> None:
        self.original.values(states, out)
        for start in range(0, len(states), len(self.penalty_buffer)):
            batch = states[start : start + len(self.penalty_buffer)]
            if self.has_penalty:
                self.penalty.evaluate_batch(batch, self.penalty_buffer)
            for row in range(len(batch)):
                penalised_value = out[start + row] - self.penalty_buffer[row]
                out[start + row] = self._apply_accepts(penalised_value, batch[row])

    @kernel
    def apply_conditions(self, original_value: float, state: State) -> float:
        """Return the refined value of `state`."""
        penalty = self.penalty.evaluate_state(state) if self.has_penalty else 0.0
        return self._apply_accepts(original_value - penalty, state)

    @kernel
    def _apply_accepts(self, value: float, state: State) -> float:
        if value != 0:
            return value
        key = compute_state_key(state)
        slot = key & (_CACHE_SLOT_COUNT - 1)
        if self.cached_keys[slot] != key:
            is_accepted = self.accepts.evaluate_state(state)
            self.cached_values[slot] = 0.0 if is_accepted else -self.rejection
            self.cached_keys[slot] = key
        return self.cached_values[slot]

    @kernel(inline=True)
    def draw(self, random: Random, out: State) -> None:
        self.original.draw(random, out)

    def log_start_count(self) -> float | None:
        return self.original.log_start_count()

    def is_reversible(self) -> bool:
        return self.original.is_reversible()

    def walk(self, states: States, actions_only: bool) -> Walk:
        original_walk = self.original.walk(states, actions_only)
        return RefinedWalk(
            states=states,
            moves=original_walk.moves,
            actions=original_walk.actions,
            most_edits=original_walk.most_edits,
            original_walk=original_walk,
            landscape=self,
            neighbour=np.zeros(states.shape[1], states.dtype),
            edit_buffer=np.zeros((original_walk.most_edits, 2), np.int64),
        )


class SymmetricRefinedLandscape(RefinedLandscape):
    """A `RefinedLandscape` that forwards the compiled canonical form."""

    def get_canonical_width(self) -> int:
        return self.symmetry.get_canonical_width()

    @kernel(inline=True)
    def canonical(self, state: State, out: Ints) -> None:
        self.symmetry.canonical(state, out)  # type: ignore[attr-defined]


class RefinedWalk(Walk):
    """The original's moves, with the penalty and the test applied to each value."""

    original_walk: Walk
    landscape: RefinedLandscape
    neighbour: State
    edit_buffer: Ints

    def move_set(self) -> str:
        return self.original_walk.move_set()

    @kernel
    def value(self, walker: int) -> float:
        return self.landscape.apply_conditions(
            self.original_walk.value(walker), self.states[walker]
        )

    @kernel(inline=True)
    def peek(self, walker: int, move: int) -> float:
        value = self.original_walk.peek(walker, move)
        if value != 0 and not self.landscape.has_penalty:
            return value
        copy(self.states[walker], self.neighbour)
        for edit in range(self.original_walk.edits(walker, move, self.edit_buffer)):
            self.neighbour[self.edit_buffer[edit, 0]] = self.edit_buffer[edit, 1]
        return self.landscape.apply_conditions(value, self.neighbour)

    @kernel(inline=True)
    def edits(self, walker: int, move: int, out: Ints) -> int:
        return self.original_walk.edits(walker, move, out)

    @kernel(inline=True)
    def allowed(self, walker: int, move: int) -> bool:
        return self.original_walk.allowed(walker, move)

    @kernel(inline=True)
    def inverse(self, move: int) -> int:
        return self.original_walk.inverse(move)

    @kernel(inline=True)
    def load(self, walker: int) -> None:
        self.original_walk.load(walker)

    @kernel(inline=True)
    def commit(self, walker: int, move: int) -> None:
        self.original_walk.commit(walker, move)

    @kernel(inline=True)
    def anticipate(self, walker: int, move: int) -> None:
        self.original_walk.anticipate(walker, move)
