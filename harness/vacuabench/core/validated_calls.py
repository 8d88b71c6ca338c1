"""Calls of a problem's methods that pass a copy of the states and validate the result."""

import numpy as np

from vacuabench.core.problem import Problem
from vacuabench.utils.arrays import Array, Bools, Floats, Ints, format_state, to_numpy
from vacuabench.utils.errors import ContractError


def compute_values(problem: Problem, states: Array) -> Floats:
    """Return the value of each row of `states`.

    Raises:
        ContractError: If the result has the wrong shape, or a value is above 0 or NaN.
    """
    label = f"{problem.name}.value"
    result = problem.value(states.astype(np.int64))
    values = require_shape(result, (len(states),), label).astype(float)
    is_invalid = ~(values <= 0)
    if is_invalid.any():
        row = is_invalid.argmax()
        raise ContractError(
            f"{label} returned {values[row]} for {format_state(states[row])}. A value must be at "
            "most 0, and never NaN."
        )
    return values


def verify_states(problem: Problem, states: Array) -> Bools:
    """Return whether each row of `states` passes `problem.verify`.

    Raises:
        ContractError: If the result has the wrong shape.
    """
    result = problem.verify(states.astype(np.int64))
    return require_shape(result, (len(states),), f"{problem.name}.verify").astype(bool)


def compute_canonical_forms(problem: Problem, states: Array) -> Ints:
    """Return the canonical form of each row of `states`, as a 2-D array.

    Raises:
        ContractError: If the result is not a row of integers for each state, or if its number of
            columns differs from that of an earlier call.
    """
    label = f"{problem.name}.canonical"
    if not len(states):
        return np.zeros((0, problem._canonical_width or states.shape[1]), np.int64)
    forms = to_numpy(problem.canonical(states.astype(np.int64)))
    if forms.shape == (len(states),):  # a single invariant
        forms = forms[:, None]
    if forms.ndim != 2 or len(forms) != len(states) or not forms.size:
        raise ContractError(
            f"{label} returned shape {forms.shape} for {len(states)} states, expected a row for "
            "each state."
        )
    width = forms.shape[1]
    if problem._canonical_width is None:
        problem._canonical_width = width
    elif width != problem._canonical_width:
        raise ContractError(
            f"{label} returned {width} columns, and {problem._canonical_width} in an earlier "
            "call. The number of columns must be fixed."
        )
    return _require_int64(forms, label)


def compute_orbit_sizes(problem: Problem, states: Array) -> Array | None:
    """Return the number of states in the class of each row, or None if that is unknown.

    Raises:
        ContractError: If the result is not a positive integer for each state.
    """
    label = f"{problem.name}.compute_orbit_sizes"
    result = problem.compute_orbit_sizes(states.astype(np.int64))
    if result is None:
        return None
    sizes = require_shape(result, (len(states),), label)
    sizes = sizes.astype(np.int64 if sizes.dtype.kind in "bi" else float)
    is_invalid = ~((sizes >= 1) & np.isfinite(sizes) & (sizes == np.rint(sizes)))
    if is_invalid.any():
        row = is_invalid.argmax()
        raise ContractError(
            f"{label} returned {sizes[row]} for {format_state(states[row])}, expected an integer "
            "of at least 1."
        )
    return sizes


def require_shape(result: object, shape: tuple[int, ...], label: str) -> Array:
    """Return the result of a problem's method as an array of real numbers.

    Args:
        result: What the method returned.
        shape: The expected shape, whose first axis is the number of states.
        label: The name of the method, for error messages.

    Raises:
        ContractError: If `result` has another shape, or does not contain real numbers.
    """
    array = to_numpy(result)
    if array.shape != shape:
        raise ContractError(
            f"{label} returned shape {array.shape} for {shape[0]} states, expected {shape}."
        )
    if array.dtype.kind not in "biufO":
        raise ContractError(f"{label} returned dtype {array.dtype}, expected real numbers.")
    return array


def _require_int64(array: Array, label: str) -> Ints:
    if array.dtype.kind in "biu":  # uint64 wraps around, which keeps distinct values distinct
        return array.astype(np.int64, copy=False)
    error = ContractError(f"{label} must return integers that fit int64, got {array.dtype} values.")
    if array.dtype.kind not in "fO":
        raise error
    try:
        with np.errstate(invalid="ignore"):
            integers = array.astype(np.int64)
    except OverflowError, TypeError, ValueError:
        raise error from None
    if (integers != array).any():
        raise error
    return integers
