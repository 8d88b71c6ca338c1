"""Checks of a problem against its contract, on random states and on solutions."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vacuabench.adapters.refined import Refined
from vacuabench.core.budget import Budget
from vacuabench.core.problem import Problem, has_symmetry
from vacuabench.core.space import Space
from vacuabench.core.validated_calls import (
    compute_canonical_forms,
    compute_orbit_sizes,
    compute_values,
    verify_states,
)
from vacuabench.engine.controller import RunController
from vacuabench.engine.run import Run
from vacuabench.ground_truth.brute_force import BruteForcePlan
from vacuabench.jit.kernel import enable_bounds_checks
from vacuabench.plugin_tools.check_result import CheckResult, run_check
from vacuabench.plugin_tools.solution_search import find_solutions
from vacuabench.utils.arrays import Array, Bools, Floats, Ints, States, format_state
from vacuabench.utils.errors import ContractError

_MAX_SAMPLE_ENTRIES = 1 << 20
_MAX_SAMPLE_STATES = 500
_WALK_STEPS = 300
_IMAGES_PER_STATE = 8
_SINGLE_CALL_COUNT = 20
_MAX_LOG10_ENUMERATED_STATES = 5


class _Check(NamedTuple):
    name: str
    function: Callable[[_ProblemChecker], None]
    advice: str
    is_prerequisite: bool = False
    """Whether the later checks are skipped if this check fails."""


def check_problem(problem: Problem) -> list[CheckResult]:
    """Run each check on a problem, with bounds checks in its kernels."""
    checker = _ProblemChecker(problem)
    results = []
    with enable_bounds_checks():
        for check in _CHECKS:
            function = functools.partial(check.function, checker)
            results.append(run_check(check.name, function, check.advice))
            if check.is_prerequisite and results[-1].error_message:
                break
    return results


class _ProblemChecker:
    """The checks, which raise `ContractError`, and the samples that they share."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @functools.cached_property
    def run(self) -> Run:
        return Run(RunController(self.problem, Budget()), seed=0)

    @functools.cached_property
    def random_states(self) -> States:
        max_count = min(_MAX_SAMPLE_STATES, _MAX_SAMPLE_ENTRIES // self.problem.space.dimension)
        return self.run.random_states(max(2, max_count))

    @functools.cached_property
    def solutions(self) -> States:
        return find_solutions(self.problem, len(self.random_states))

    @functools.cached_property
    def sample(self) -> States:
        """Random states and solutions, including those of a refined problem's original."""
        parts = [self.random_states, self.solutions]
        if isinstance(self.problem, Refined):
            parts.append(find_solutions(self.problem.original, len(self.random_states)))
        return np.concatenate(parts)

    def check_space(self) -> None:
        space = self.problem.space
        if not isinstance(space, Space):
            raise ContractError(f"`space` must be a vb.Space, got {type(space).__name__}.")

    def check_values(self) -> None:
        compute_values(self.problem, self.random_states)

    def check_determinism(self) -> None:
        states = self.random_states
        values = compute_values(self.problem, states)
        single_values = [compute_values(self.problem, state[None]) for state in states]
        repeated_values = {
            "in a second call": compute_values(self.problem, states),
            "alone than in a batch": np.concatenate(single_values),
            "in a new instance": compute_values(self.problem.but(), states),
        }
        for context, other_values in repeated_values.items():
            _reject_rows(
                states, _find_mismatches(values, other_values), f"has another value {context}"
            )

    def check_bounds(self) -> None:
        self.problem.space.as_states(self.random_states)
        walkers = self.run.walkers()
        for _ in range(_WALK_STEPS):
            walkers.commit(0, walkers.propose(0))
            self.problem.space.as_states(walkers.states)

    def check_walk(self) -> None:
        states = self.random_states
        is_different = _find_mismatches(
            self.run.evaluate(states), compute_values(self.problem, states)
        )
        _reject_rows(states, is_different, "has a compiled value that differs from `value`")
        walkers = self.run.walkers(2)
        for step in range(len(states)):
            walker = step % walkers.count
            walkers.peek(walker, walkers.propose(walker))  # Must not change the walker.
            move = walkers.propose(walker)
            peeked_value = walkers.peek(walker, move)
            walkers.commit(walker, move)
            current_value = walkers.value(walker)
            (expected_value,) = compute_values(self.problem, walkers.states[walker][None])
            if _find_mismatches(np.array([peeked_value, current_value]), expected_value).any():
                raise ContractError(
                    f"After move {move}, `value` returns {expected_value}, but the walk returned "
                    f"{peeked_value} from `peek` and then {current_value} from `value`."
                )

    def check_verify(self) -> None:
        states = self.sample
        is_zero = compute_values(self.problem, states) == 0
        is_inconsistent = verify_states(self.problem, states) != is_zero
        _reject_rows(states, is_inconsistent, "has a result of `verify` that contradicts its value")

    def check_canonical(self) -> None:
        if not has_symmetry(self.problem):
            return
        states = self.sample
        forms = compute_canonical_forms(self.problem, states)
        for state, form in zip(
            states[-_SINGLE_CALL_COUNT:], forms[-_SINGLE_CALL_COUNT:], strict=True
        ):
            single_form = compute_canonical_forms(self.problem, state[None])
            is_different = (single_form != form).any(axis=1)
            _reject_rows(state[None], is_different, "has another form alone than in a batch")
        invariants = self._compute_invariants(states)
        _reject_rows(
            states,
            _find_mismatches(invariants[_find_first_of_class(forms)], invariants),
            "has another value than a state with the same canonical form",
        )
        self._check_forms_as_states(states, forms)
        for _ in range(_IMAGES_PER_STATE):
            images = self.problem.random_images(states, self.run.rng)
            if images is None:
                break
            self._check_class_members(states, forms, self.problem.space.as_states(images), "image")

    def check_orbit_sizes(self) -> None:
        states = self.solutions
        sizes = compute_orbit_sizes(self.problem, states) if len(states) else None
        if sizes is None or not has_symmetry(self.problem):
            return
        forms = compute_canonical_forms(self.problem, states)
        is_inconsistent = sizes[_find_first_of_class(forms)] != sizes
        _reject_rows(states, is_inconsistent, "has another orbit size than a state of its class")
        is_exhaustive = self.problem.space.log10_size <= _MAX_LOG10_ENUMERATED_STATES
        if is_exhaustive:
            states = _enumerate_solutions(self.problem)
            forms = compute_canonical_forms(self.problem, states)
            sizes = np.asarray(compute_orbit_sizes(self.problem, states))
        first_rows = _find_first_of_class(forms)
        counts = np.bincount(first_rows)[first_rows]
        is_wrong = sizes != counts if is_exhaustive else sizes < counts
        if is_wrong.any():
            row = is_wrong.argmax()
            raise ContractError(
                f"{format_state(states[row])} has the orbit size {sizes[row]}, but {counts[row]} "
                "states of its class were found."
            )

    def check_features(self) -> None:
        states = self.random_states[:2]
        features = np.asarray(self.problem.features(states), float)
        if features.ndim != 2 or len(features) != len(states):
            raise ContractError(
                f"`features` returned shape {features.shape} for {len(states)} states."
            )
        _reject_rows(states, ~np.isfinite(features).all(axis=1), "has a feature that is not finite")

    def _compute_invariants(self, states: Array) -> Floats:
        """Return the values, or a mask of the solutions if the symmetry changes values."""
        values = compute_values(self.problem, states)
        is_invariant = self.problem.extras().get("value_is_invariant", True)
        return values if is_invariant else (values == 0).astype(float)

    def _check_forms_as_states(self, states: States, forms: Ints) -> None:
        """A form that is a state must be in its class. Any other form only labels the class."""
        if forms.shape != states.shape:
            return
        is_state = self.problem.space.contains(forms)
        if is_state.any():
            self._check_class_members(states[is_state], forms[is_state], forms[is_state], "form")

    def _check_class_members(self, states: States, forms: Ints, members: Array, role: str) -> None:
        """Check that each row of `members` has the value and the form of that row of `states`."""
        mismatches = {
            "value": _find_mismatches(
                self._compute_invariants(states), self._compute_invariants(members)
            ),
            "canonical form": (compute_canonical_forms(self.problem, members) != forms).any(axis=1),
        }
        for quantity, is_different in mismatches.items():
            member = format_state(members[is_different.argmax()])
            _reject_rows(states, is_different, f"has another {quantity} than its {role} {member}")


_CHECKS = (
    _Check(
        "space",
        _ProblemChecker.check_space,
        "Give the class a `space = vb.Space(dimension, low, high)`.",
        is_prerequisite=True,
    ),
    _Check(
        "values",
        _ProblemChecker.check_values,
        "Return one number for each row: minus a penalty, which is 0 on solutions.",
        is_prerequisite=True,
    ),
    _Check(
        "determinism",
        _ProblemChecker.check_determinism,
        "Make each value depend on its own row alone, and seed random data from a parameter.",
        is_prerequisite=True,
    ),
    _Check("bounds", _ProblemChecker.check_bounds, "Keep `draw` and `allowed` within the space."),
    _Check(
        "peek against value",
        _ProblemChecker.check_walk,
        "Make `peek`, `commit` and `edits` describe the same change, and make `peek` leave the "
        "walker unchanged.",
    ),
    _Check(
        "verify", _ProblemChecker.check_verify, "Make `verify` true exactly where the value is 0."
    ),
    _Check(
        "canonical",
        _ProblemChecker.check_canonical,
        "Map all states of a class to one form, by a symmetry of the value. In a vb.Refined "
        "problem, `penalty` and `accepts` must be constant on each class.",
    ),
    _Check(
        "orbit sizes",
        _ProblemChecker.check_orbit_sizes,
        "Make `compute_orbit_sizes` count the states in the space that have the row's form.",
    ),
    _Check(
        "features", _ProblemChecker.check_features, "Return a row of finite numbers for each state."
    ),
)


def _reject_rows(states: Array, is_invalid: Bools, description: str) -> None:
    """Raise `ContractError` about the first row of `states` that `is_invalid` marks, if any."""
    if is_invalid.any():
        raise ContractError(f"{format_state(states[is_invalid.argmax()])} {description}.")


def _find_mismatches(first: Array, second: Array) -> Bools:
    """Compare values. Two orders of summation may round differently, but must agree on 0."""
    return ~np.isclose(first, second, rtol=1e-9, atol=1e-12) | ((first == 0) != (second == 0))


def _find_first_of_class(forms: Ints) -> Ints:
    """Return, for each row, the index of the first row with the same form."""
    _, first_rows, class_numbers = np.unique(forms, axis=0, return_index=True, return_inverse=True)
    return first_rows[class_numbers.ravel()]


def _enumerate_solutions(problem: Problem) -> States:
    plan = BruteForcePlan(problem)
    cancelled = np.zeros(1, bool)
    return np.concatenate([plan.solve(unit, cancelled).forms for unit in range(plan.units)])
