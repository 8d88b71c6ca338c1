"""Structs that compute the key of a solution's class inside a kernel.

Each has the kernel `compute_class_key(state, state_key)`, which hashes the canonical form.
"""

from typing import Self

import numpy as np

from vacuabench.core.problem import Problem, has_canonical_kernel, is_compiled
from vacuabench.core.validated_calls import compute_canonical_forms
from vacuabench.engine.landscape import Landscape
from vacuabench.jit.intrinsics import call_python
from vacuabench.jit.kernel import copy, kernel
from vacuabench.jit.random import compute_state_key
from vacuabench.jit.struct import Callback, Struct, Var
from vacuabench.utils.arrays import Ints, State


class NoSymmetry(Struct):
    """The symmetry of a problem in which each state is its own class."""

    @kernel(inline=True)
    def compute_class_key(self, state: State, state_key: int) -> int:
        return state_key


class CompiledSymmetry(Struct):
    """The symmetry that a landscape's kernel `canonical` defines."""

    landscape: Landscape
    form: Ints

    @kernel
    def compute_class_key(self, state: State, state_key: int) -> int:
        self.form[:] = 0
        self.landscape.canonical(state, self.form)  # type: ignore[attr-defined]
        return compute_state_key(self.form)


class NumpySymmetry(Struct):
    """The symmetry that a numpy `Problem.canonical` defines."""

    states: Ints
    """A batch of one state."""
    form: Var[Ints]
    """The canonical form. It is allocated at the first solution, since its width is unknown
    until then: `canonical` may be defined only on solutions."""
    callback: Callback

    @classmethod
    def create(cls, problem: Problem) -> Self:
        """Wrap `problem.canonical` for use in kernels."""
        states = np.zeros((1, problem.space.dimension), np.int64)
        form = np.zeros(0, np.int64)

        def compute_form(symmetry: NumpySymmetry, _: int) -> None:
            nonlocal form
            forms = compute_canonical_forms(problem, states)
            if not len(form):
                form = np.zeros(forms.shape[1], np.int64)
                symmetry.form = form
            form[:] = forms

        return cls(states=states, form=form, callback=Callback(compute_form))

    @kernel
    def compute_class_key(self, state: State, state_key: int) -> int:
        copy(state, self.states[0])
        call_python(self.callback, 0)
        return compute_state_key(self.form)


type Symmetry = NoSymmetry | CompiledSymmetry | NumpySymmetry


def create_symmetry(problem: Problem, landscape: Landscape | None) -> Symmetry:
    """Create the symmetry of `problem`, given the result of its method `landscape`."""
    if landscape and has_canonical_kernel(landscape) and is_compiled(problem, "canonical"):
        form = np.zeros(landscape.get_canonical_width(), np.int64)
        return CompiledSymmetry(landscape=landscape, form=form)
    if type(problem).canonical is Problem.canonical:
        return NoSymmetry()
    return NumpySymmetry.create(problem)
