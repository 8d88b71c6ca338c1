"""Tests during a census that a condition on solutions is constant on each class."""

from collections.abc import Callable

import numpy as np

from vacuabench.core.problem import Problem, has_symmetry
from vacuabench.ground_truth.class_list import compute_class_keys
from vacuabench.utils.arrays import Array, Bools, format_state
from vacuabench.utils.errors import ContractError

_FULLY_TESTED_COUNT = 5000
_LATER_STRIDE = 16
"""The condition may be slow, so beyond `_FULLY_TESTED_COUNT` only every n-th class is tested."""


class InvarianceTest:
    """Compares a condition on two states of one class. It is not thread-safe.

    A census keeps or drops a whole class by one of its states, which requires this invariance.

    Args:
        problem: The problem that defines the classes.
        condition: Returns whether each of some solutions of `problem` is kept.
        condition_name: The name of `condition`, for the error message.
    """

    def __init__(
        self, problem: Problem, condition: Callable[[Array], Bools], condition_name: str
    ) -> None:
        self._problem = problem
        self._condition = condition
        self._condition_name = condition_name
        self._rng = np.random.default_rng(0)
        self._tested_count = 0
        self._examples: dict[int, tuple[bool, Array]] = {}
        """For each class key, the first result of `condition` and the state that gave it."""

    def check_class_invariance(self, states: Array, is_kept: Bools) -> None:
        """Raise `ContractError` if `condition` differs from `is_kept` on an equivalent state."""
        if not has_symmetry(self._problem):
            return
        stride = 1 if self._tested_count < _FULLY_TESTED_COUNT else _LATER_STRIDE
        states = states[::stride]
        is_kept = is_kept[::stride]
        self._tested_count += len(states)
        images = self._problem.random_images(states, self._rng)
        if images is None:
            self._compare_with_earlier_states(states, is_kept)
            return
        differing_rows = np.flatnonzero(self._condition(images) != is_kept)
        if len(differing_rows):
            row = differing_rows[0]
            raise self._create_error(states[row], images[row])

    def _compare_with_earlier_states(self, states: Array, is_kept: Bools) -> None:
        """Compare with earlier states of the same class, all of which brute force visits."""
        keys = compute_class_keys(self._problem, states).tolist()
        for key, is_state_kept, state in zip(keys, is_kept.tolist(), states, strict=True):
            if len(self._examples) < _FULLY_TESTED_COUNT:
                self._examples.setdefault(key, (is_state_kept, state.copy()))
            is_first_kept, first_state = self._examples.get(key, (is_state_kept, state))
            if is_first_kept != is_state_kept:
                raise self._create_error(first_state, state)

    def _create_error(self, first: Array, second: Array) -> ContractError:
        return ContractError(
            f"{self._condition_name} must be constant on each class, but of the equivalent "
            f"solutions {format_state(first)} and {format_state(second)} only one is kept."
        )
