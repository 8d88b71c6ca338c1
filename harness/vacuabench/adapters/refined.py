"""`Refined`, a mixin that adds conditions to an existing problem."""

import functools
import threading
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from vacuabench.core.ground_truth import CensusPlan, Classes
from vacuabench.core.problem import Problem
from vacuabench.core.validated_calls import require_shape
from vacuabench.ground_truth.brute_force import create_census_plan
from vacuabench.ground_truth.invariance import InvarianceTest
from vacuabench.utils.arrays import Array, Bools, Floats, State
from vacuabench.utils.errors import ContractError
lazy from vacuabench.adapters.refined_landscape import create_refined_landscape
lazy from vacuabench.engine.landscape import Landscape


class Refined(Problem):
    """Adds conditions to an existing problem, with a `penalty`, a test `accepts`, or both.

    List it before the problem's class. Parameters, compiled moves and classes are inherited, so
    both methods must be constant on each class, which `vacuabench check` and the census test. The
    census is the original problem's, without the classes that these methods exclude.

    Raises:
        TypeError: If a subclass lists the problem's class before `Refined`.

    Example:
        ```python
        class SmallMonad(vb.Refined, Monad):
            def accepts(self, states):
                # `summands` includes the last line bundle, which a state omits.
                return (abs(self.summands(states)) <= 2).all(axis=(1, 2))
        ```
    """

    rejection: ClassVar[float] = 1.0
    """The penalty for a solution of the original that `accepts` rejects."""
    _state_methods = (*Problem._state_methods, "penalty", "accepts")

    def __init_subclass__(cls) -> None:
        for base in cls.__mro__[: cls.__mro__.index(Refined)]:
            if not issubclass(base, Refined) and vars(base).keys() & {"value", "landscape"}:
                raise TypeError(
                    f"{cls.__name__} lists {base.__name__} before vb.Refined, so its `penalty` and "
                    f"`accepts` would be ignored. Write class {cls.__name__}(vb.Refined, "
                    f"{base.__name__})."
                )
        super().__init_subclass__()
        # The refined landscape wraps the original's, so it has no kernel for a numpy `canonical`.
        if "canonical" not in cls._find_original_class()._compiled_methods:
            cls._compiled_methods -= {"canonical"}

    @classmethod
    def _find_original_class(cls) -> type[Problem]:
        bases = cls.__mro__[cls.__mro__.index(Refined) :]
        return next(
            base for base in bases if issubclass(base, Problem) and not issubclass(base, Refined)
        )

    def penalty(self, states: Array) -> Floats:
        """Compute a term that is subtracted from the value. It is called for every evaluation.

        Args:
            states: One state per row.

        Returns:
            A number of 0 or more for each row.
        """
        return np.zeros(len(states))

    def accepts(self, states: Array) -> Bools:
        """Test states that would otherwise be solutions. Its results are cached, so it may be slow.

        Args:
            states: One solution of the original per row, each with a penalty of 0.

        Returns:
            Whether each row is a solution of the refined problem.
        """
        return np.ones(len(states), bool)

    @functools.cached_property
    def original(self) -> Problem:
        """The problem without the new conditions."""
        original_class = self._find_original_class()
        keys = original_class.parameters()
        return original_class(**{key: value for key, value in self.settings.items() if key in keys})

    def value(self, states: Array) -> Floats:
        rows = self.space.as_states(states).astype(np.int64)
        return self._apply_conditions(rows, np.asarray(self.original.value(rows.copy()), float))

    def verify(self, states: Array) -> Bools:
        rows = self.space.as_states(states).astype(np.int64)
        original_values = np.where(self.original.verify(rows.copy()), 0.0, -1.0)
        return self._apply_conditions(rows, original_values) == 0

    def explain(self, state: State) -> Mapping[str, Any]:
        explanation = dict(self.original.explain(state))
        (value,) = self.value(state)
        added_penalty = float(explanation["value"]) - value
        penalties = {**explanation.get("penalties", {}), self.name: added_penalty}
        return explanation | {"penalties": penalties, "value": value, "solution": bool(value == 0)}

    def landscape(self) -> Landscape:
        has_penalty = type(self).penalty is not Refined.penalty
        compute_penalties = self._compute_penalties if has_penalty else None
        return create_refined_landscape(
            self.original, compute_penalties, self.accepts, self.rejection
        )

    def census_plan(self) -> CensusPlan:
        return _FilteredCensusPlan(create_census_plan(self.original), self)

    def _compute_penalties(self, states: Array) -> Floats:
        """Call `penalty`, and validate its result."""
        penalties = require_shape(
            self.penalty(states.copy()), (len(states),), f"{self.name}.penalty"
        )
        penalties = np.asarray(penalties, float)
        if not (penalties >= 0).all():
            raise ContractError(
                f"{self.name}.penalty must return 0 or more for each state, got {penalties.min()}."
            )
        return penalties

    def _apply_conditions(self, states: Array, original_values: Floats) -> Floats:
        values = original_values - self._compute_penalties(states)
        is_candidate = values == 0
        if is_candidate.any():
            is_accepted = self.accepts(states[is_candidate])
            values[is_candidate] = np.where(is_accepted, 0.0, -self.rejection)
        return values


class _FilteredCensusPlan:
    """The census plan of the original problem, without the classes that `problem` excludes."""

    def __init__(self, original_plan: CensusPlan, problem: Refined) -> None:
        self.units = original_plan.units
        self._original_plan = original_plan
        self._problem = problem
        self._lock = threading.Lock()  # `penalty` and `accepts` need not be thread-safe.
        self._invariance_test = InvarianceTest(
            problem.original,
            self._compute_solution_mask,
            f"`accepts` and `penalty` of {problem.name}",
        )

    def solve(self, unit: int, cancelled: Bools) -> Classes:
        states, sizes = self._original_plan.solve(unit, cancelled)
        if not len(states):
            return Classes(states, sizes)
        with self._lock:
            is_solution = self._compute_solution_mask(states)
            self._invariance_test.check_class_invariance(states, is_solution)
        return Classes(states[is_solution], None if sizes is None else sizes[is_solution])

    def _compute_solution_mask(self, states: Array) -> Bools:
        """Return whether each solution of the original problem also solves the refined one."""
        return self._problem._apply_conditions(states.astype(np.int64), np.zeros(len(states))) == 0
