"""Structs through which kernels call a problem that is written in numpy."""

from typing import Self

import numpy as np

from vacuabench.core.problem import Problem, is_compiled
from vacuabench.core.validated_calls import require_shape
from vacuabench.engine.box import Box
from vacuabench.engine.landscape import Landscape, Walk
from vacuabench.engine.lookahead import MAX_MOVE_COUNT, BatchFunction, LookaheadWalk
from vacuabench.engine.symmetry import Symmetry, create_symmetry
from vacuabench.jit.intrinsics import call_python
from vacuabench.jit.kernel import copy, kernel
from vacuabench.jit.struct import Callback, Struct
from vacuabench.utils.arrays import Floats, Ints, State, States
from vacuabench.utils.errors import ContractError

_MAX_BATCH_ENTRIES = 1 << 18
_MAX_BATCH_ROWS = 4096


class NumpyFunction(Struct):
    """The buffers through which a kernel calls a numpy function that maps states to numbers."""

    states: Ints
    results: Floats
    callback: Callback

    @classmethod
    def create(cls, function: BatchFunction, label: str, dimension: int) -> Self:
        """Wrap a function for use in kernels.

        Args:
            function: Takes an int64 array of states, and returns a number for each row.
            label: The name of `function`, for error messages.
            dimension: The length of a state.
        """
        capacity = max(1, min(_MAX_BATCH_ROWS, _MAX_BATCH_ENTRIES // dimension))
        states = np.zeros((capacity, dimension), np.int64)
        results = np.zeros(capacity)
        single_row_views = (states[:1], results[:1])  # slicing would add 20% to a walker's call

        def call_function(_: object, row_count: int) -> None:
            if row_count == 1:
                batch, out = single_row_views
            else:
                batch = states[:row_count]
                out = results[:row_count]
            result = function(batch)
            if type(result) is np.ndarray and result.shape == out.shape:
                out[...] = result
            else:
                out[...] = require_shape(result, out.shape, label)

        return cls(states=states, results=results, callback=Callback(call_function))

    @kernel
    def evaluate_state(self, state: State) -> float:
        """Return the function's result for one state."""
        copy(state, self.states[0])
        call_python(self.callback, 1)
        return self.results[0]

    @kernel
    def evaluate_batch(self, states: States, out: Floats) -> None:
        """Write the function's result for each row of `states` into `out`."""
        for start in range(0, len(states), len(self.states)):
            row_count = min(len(states) - start, len(self.states))
            for row in range(row_count):
                copy(states[start + row], self.states[row])
            call_python(self.callback, row_count)
            copy(self.results[:row_count], out[start : start + row_count])


class NumpyLandscape(Landscape):
    """The landscape of a problem whose `value` is not compiled."""

    function: NumpyFunction

    def __init__(self, problem: Problem) -> None:
        self._compute_values = problem.value
        space = problem.space
        function = NumpyFunction.create(problem.value, f"{problem.name}.value", space.dimension)
        Struct.__init__(self, box=Box.of(space), function=function)

    @kernel(inline=True)
    def value(self, state: State) -> float:
        return self.function.evaluate_state(state)

    @kernel(inline=True)
    def values(self, states: States, out: Floats) -> None:
        self.function.evaluate_batch(states, out)

    def is_reversible(self) -> bool:
        return True  # `walk` has the default moves

    def walk(self, states: States, actions_only: bool) -> Walk:
        entry_walk = super().walk(states, actions_only)
        if entry_walk.moves > MAX_MOVE_COUNT:
            return entry_walk
        return LookaheadWalk.create(entry_walk, self, self._compute_values)


def create_landscape_and_symmetry(problem: Problem) -> tuple[Landscape, Symmetry]:
    """Create the structs through which kernels evaluate and classify a problem's states.

    A numpy method in a subclass takes precedence over an inherited kernel.

    Raises:
        ContractError: If `problem.landscape()` returns something other than a `Landscape`.
    """
    compiled = problem.landscape()
    if compiled is not None and not isinstance(compiled, Landscape):
        raise ContractError(
            f"{problem.name}.landscape must return a vb.Landscape or None, got "
            f"{type(compiled).__name__}."
        )
    symmetry = create_symmetry(problem, compiled)
    if compiled is not None and is_compiled(problem, "value"):
        return compiled, symmetry
    return NumpyLandscape(problem), symmetry
